//! Bitwise operations on integers, as `i64` or `u64`.

use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{DType, Result, bail};

use crate::binding::{Properties, bound, functions, signature};
use crate::kernel::{binary, rows, unary, values};

functions! {
    "bitAnd" ("a", "b") [] "The bits set in both: SQL's `&`." => |a| bitwise(a, |a, b| a & b);
    "bitOr" ("a", "b") [] "The bits set in either: SQL's `|`." => |a| bitwise(a, |a, b| a | b);
    "bitXor" ("a", "b") ["xor"] "The bits set in exactly one." => |a| bitwise(a, |a, b| a ^ b);
    "bitNot" ("x") [] "Every bit flipped: SQL's `~`." => |a| {
        let dtype = word_type(a)?;
        let used = if matches!(a[0].dtype, DType::U8 | DType::U16 | DType::U32) { own_bits(&a[0]) } else { u64::MAX };
        bound([dtype.clone()], dtype.clone(), move |call| unary(call, &dtype, |x: u64| x ^ used)).cheap()
    };
    "bitCount" ("x") ["bit_count"] "How many bits are set." => |a| {
        let used = own_bits(&a[0]);
        bound([word_type(a)?], DType::I8, move |call| unary(call, &DType::I8, |x: u64| (x & used).count_ones() as i8))
    };
    "shiftLeft" ("x", "bits") [] "`x` times 2 to the power `bits`: SQL's `<<`." => shift_left;
    "shiftRight" ("x", "bits") [] "`x` without its last bits: SQL's `>>`." => |a| {
        let dtype = word_type(&a[..1])?;
        bound([dtype.clone(), crate::binding::accept(&a[1], &DType::I64)?], dtype.clone(), move |call| match dtype {
            DType::U64 => binary(call, &dtype, |x: u64, bits: u64| if bits < 64 { x >> bits } else { 0 }),
            _ => binary(call, &dtype, |x: i64, bits: u64| if bits < 64 { x >> bits } else { 0 }),
        })
        .cheap()
    };
}

fn word_type(arguments: &[Argument]) -> Result<DType> {
    signature(arguments, &[DType::I64, DType::I64])?;
    Ok(if arguments.iter().any(|argument| *argument.dtype == DType::U64) { DType::U64 } else { DType::I64 })
}

/// The bits that an argument had before it was widened.
fn own_bits(argument: &Argument) -> u64 {
    u64::MAX >> (64 - 8 * argument.dtype.width().min(8))
}

fn bitwise(arguments: &[Argument], f: impl Fn(u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Result<BoundScalar> {
    let dtype = word_type(arguments)?;
    bound([dtype.clone(), dtype.clone()], dtype.clone(), move |call| binary(call, &dtype, f)).cheap()
}

fn shift_left(arguments: &[Argument]) -> Result<BoundScalar> {
    word_type(arguments)?;
    let dtype = word_type(&arguments[..1])?;
    let sign_bits = u32::from(dtype == DType::I64);
    bound([dtype.clone(), DType::I64], dtype.clone(), move |call| {
        let (x, bits) = (values::<u64>(call, 0), values::<i64>(call, 1));
        rows(call, &dtype, |row| match (x.at(row), bits.at(row)) {
            (_, bits @ ..0) => bail!(BadInput, "cannot shift by {bits} bits; shift right instead"),
            (0, _) => Ok(0),
            (x, bits) if bits <= i64::from(x.leading_zeros()) - i64::from(sign_bits) => Ok(x << bits),
            (x, bits) => bail!(Overflow, "{} << {bits} overflows {dtype}; multiply a decimal instead", x as i64),
        })
    })
    .fallible()
}
