//! Arithmetic on integers and decimals. A block is first computed in `i64` with one overflow flag; only if that is
//! raised, perhaps by junk under a null, are its live rows computed one by one in `i128`.

use pilaster_compute::value::{Formatter, Style};
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Buffer, Column, DType, Result, bail, error};

use super::arithmetic::{Operator, division_by_zero};
use crate::binding::{Properties, bound};
use crate::cast::{as_i64, as_i128};
use crate::coerce::{MAX_PRECISION, argument_range, decimal, digits, stored_range};
use crate::division::{Divisor, Rounding, all_small, small_to_f64, small_to_i64};
use crate::kernel::{finish, row_mask, rows, zip, zip_folding};

pub fn integers(operator: Operator, arguments: &[Argument]) -> Result<BoundScalar> {
    let ((a_low, a_high), (b_low, b_high)) = (argument_range(&arguments[0]), argument_range(&arguments[1]));
    let fits = |a, b| apply(operator, a, b).is_some_and(|result| i64::try_from(result).is_ok());
    let safe = match operator {
        Operator::Mod => !(b_low..=b_high).contains(&0) && a_high.min(b_high) <= i64::MAX.into(),
        Operator::IntDiv if (b_low..=b_high).contains(&0) => false,
        _ => fits(a_low, b_low) && fits(a_low, b_high) && fits(a_high, b_low) && fits(a_high, b_high),
    };
    let input = |index: usize| if *arguments[index].dtype == DType::U64 { DType::U64 } else { DType::I64 };
    operation(operator, [input(0), input(1)], DType::I64, safe)
}

pub fn decimals(operator: Operator, arguments: &[Argument]) -> Result<BoundScalar> {
    let [(a_precision, a_scale), (b_precision, b_scale)] = [digits(&arguments[0]), digits(&arguments[1])];
    if operator == Operator::Mul {
        let (precision, scale) = (a_precision + b_precision, a_scale + b_scale);
        if scale > MAX_PRECISION {
            bail!(Type, "the product needs {scale} decimal places, over the limit of 38; cast an operand to f64");
        }
        let input = |index: usize| match arguments[index].dtype {
            kept @ (DType::Decimal { .. } | DType::U64) => kept.clone(),
            _ => DType::I64,
        };
        return operation(operator, [input(0), input(1)], decimal(precision, scale), precision <= MAX_PRECISION);
    }
    let scale = a_scale.max(b_scale);
    let (a_digits, b_digits) = (a_precision - a_scale + scale, b_precision - b_scale + scale);
    let (b_low, b_high) = argument_range(&arguments[1]);
    let (precision, safe) = match operator {
        Operator::Add | Operator::Sub => (a_digits.max(b_digits) + 1, a_digits.max(b_digits) < MAX_PRECISION),
        _ => (a_digits.max(b_digits), !(b_low..=b_high).contains(&0)),
    };
    operation(operator, [decimal(a_digits, scale), decimal(b_digits, scale)], decimal(precision, scale), safe)
}

fn operation(operator: Operator, inputs: [DType; 2], output: DType, safe: bool) -> Result<BoundScalar> {
    let dtype = output.clone();
    let unchecked = safe && output.width() == 8 && !inputs.contains(&DType::U64);
    bound(inputs, output, move |call| {
        if let (Some(a), Some(b)) = (as_i64(call.columns[0])?, as_i64(call.columns[1])?)
            && let Some(results) = in_i64(operator, a.typed(), b.typed(), call.columns[1].validity(), unchecked)?
        {
            return finish(call, &dtype, results);
        }
        in_i128(operator, call, &dtype)
    })
    .fails_if(!safe)
    .takes_narrow_decimals()
    .with(|function| function.cheap = matches!(operator, Operator::Add | Operator::Sub | Operator::Mul))
}

/// `None` if some slot may have overflowed or divided by zero.
fn in_i64(
    operator: Operator,
    a: &[i64],
    b: &[i64],
    has_b: Option<&Buffer>,
    unchecked: bool,
) -> Result<Option<Buf<i64>>> {
    let (results, flag) = match operator {
        Operator::Add if unchecked => (zip(a, b, i64::wrapping_add)?, 0),
        Operator::Sub if unchecked => (zip(a, b, i64::wrapping_sub)?, 0),
        Operator::Add => zip_folding(a, b, add_flagging)?,
        Operator::Sub => zip_folding(a, b, |flag: &mut i64, a, b| {
            let difference = a.wrapping_sub(b);
            *flag |= (a ^ b) & (a ^ difference);
            difference
        })?,
        Operator::Mul => return multiply(a, b, unchecked),
        _ => {
            let divisors = has_b.map(|has_b| zip(b, has_b, |b, has_b| b | i64::from(has_b ^ 1))).transpose()?;
            let b = divisors.as_deref().unwrap_or(b);
            let Some(quotients) = divide(a, b)? else { return Ok(None) };
            match operator {
                Operator::Mod => (zip(a, &zip(&quotients, b, i64::wrapping_mul)?, i64::wrapping_sub)?, 0),
                _ => (quotients, 0),
            }
        }
    };
    Ok((flag >= 0).then_some(results))
}

/// The wrapped sum. An overflow makes the flag negative.
#[inline(always)]
pub fn add_flagging(flag: &mut i64, a: i64, b: i64) -> i64 {
    let sum = a.wrapping_add(b);
    *flag |= (a ^ sum) & (b ^ sum);
    sum
}

#[inline(always)]
fn raise(flag: &mut i64) -> i64 {
    *flag = -1;
    0
}

fn divide(a: &[i64], b: &[i64]) -> Result<Option<Buf<i64>>> {
    if let &[divisor @ (1..)] = b {
        return Divisor::new(divisor).divide(a, Rounding::TowardZero).map(Some);
    }
    // The quotient of small integers as floats is never rounded up to a whole number.
    let (quotients, outside) = zip_folding(a, b, |outside: &mut u64, a, b| {
        *outside |= -i64::from(b == 0) as u64;
        small_to_i64((small_to_f64(outside, a) / small_to_f64(outside, b)).trunc())
    })?;
    if all_small(outside) {
        return Ok(Some(quotients));
    }
    let (quotients, flag) = zip_folding(a, b, |flag: &mut i64, a, b| a.checked_div(b).unwrap_or_else(|| raise(flag)))?;
    Ok((flag >= 0).then_some(quotients))
}

fn multiply(a: &[i64], b: &[i64], unchecked: bool) -> Result<Option<Buf<i64>>> {
    if unchecked {
        return zip(a, b, i64::wrapping_mul).map(Some);
    }
    // Vectors have no overflow flag, but a product fits if its operands' significant bits add up to few enough.
    let (products, (a_bits, b_bits)) = zip_folding(a, b, |bits: &mut (i64, i64), a, b| {
        *bits = (bits.0 | (a ^ a >> 63), bits.1 | (b ^ b >> 63));
        a.wrapping_mul(b)
    })?;
    if a_bits.leading_zeros() + b_bits.leading_zeros() > 65 {
        return Ok(Some(products));
    }
    let (products, flag) = zip_folding(a, b, |flag: &mut i64, a, b| a.checked_mul(b).unwrap_or_else(|| raise(flag)))?;
    Ok((flag >= 0).then_some(products))
}

#[inline]
fn apply(operator: Operator, a: i128, b: i128) -> Option<i128> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mul => a.checked_mul(b),
        Operator::Mod => a.checked_rem(b),
        Operator::Div | Operator::IntDiv => a.checked_div(b),
    }
}

fn in_i128(operator: Operator, call: &Arguments, dtype: &DType) -> Result<Column> {
    let [left, right] = [call.columns[0], call.columns[1]];
    let (a, b) = (as_i128(left)?, as_i128(right)?);
    let (a, b, a_mask, b_mask) = (a.typed::<i128>(), b.typed::<i128>(), row_mask(left), row_mask(right));
    let divides = matches!(operator, Operator::Mod | Operator::IntDiv);
    let compute = |row| match b[row & b_mask] {
        0 if divides => Err(division_by_zero()),
        b => Ok(apply(operator, a[row & a_mask], b)),
    };
    let text = |column, row: usize| Formatter::new(column, Style::Sql).to_text(row & row_mask(column));
    store(call, dtype, compute, |row| format!("{} {} {}", text(left, row), operator.symbol(), text(right, row)))
}

/// An `i64` or decimal column of the live rows' results, or an overflow error that quotes `describe(row)`.
pub fn store(
    call: &Arguments,
    dtype: &DType,
    compute: impl Fn(usize) -> Result<Option<i128>>,
    describe: impl Fn(usize) -> String,
) -> Result<Column> {
    let (least, most) = stored_range(dtype);
    let checked = |row| {
        compute(row)?.filter(|result| (least..=most).contains(result)).ok_or_else(|| {
            let wider = if dtype.is_decimal() { "f64" } else { "f64 or a decimal" };
            error!(Overflow, "{} overflows {dtype}; cast an operand to {wider}", describe(row))
        })
    };
    if dtype.width() == 8 { rows(call, dtype, |row| Ok(checked(row)? as i64)) } else { rows(call, dtype, checked) }
}
