//! Functions of numbers. Those that give floats follow IEEE 754: outside its domain, the result is NaN.

use std::f64::consts::PI;

use pilaster_compute::concat::concat;
use pilaster_compute::select::{decode, take};
use pilaster_data::function::{Argument, Arguments, BoundScalar, Comparison};
use pilaster_data::{Buf, Column, DType, Native, Physical, Result, bail};

use super::arithmetic::change_sign;
use super::compare::{compare, presence};
use super::exact::store;
use crate::binding::{Properties, bound, functions, signature, unchanged};
use crate::coerce::{common_type, decimal, stored_range};
use crate::kernel::{binary, finish, full, unary, values, zip};

functions! {
    "abs" ("x") ["abs"] "The absolute value." => absolute;
    "sign" ("x") ["sign"] "-1, 0 or 1, by the sign of `x`." => |a| {
        let sign = |x: f64| i8::from(x > 0.0) - i8::from(x < 0.0);
        bound(signature(a, FLOATS)?, DType::I8, move |call| unary(call, &DType::I8, sign)).cheap()
    };
    "sqrt" ("x") ["sqrt"] "The square root." => |a| inlined(a, f64::sqrt);
    "cbrt" ("x") ["cbrt"] "The cube root." => |a| float(a, f64::cbrt);
    "exp" ("x") ["exp"] "e to the power `x`." => |a| float(a, f64::exp);
    "log" ("x") ["ln"] "The natural logarithm." => |a| float(a, f64::ln);
    "log10" ("x", "y?") ["log", "log10"] "The logarithm to base 10. Given `y`, the logarithm of `y` to base `x`."
        => |a| if a.len() == 1 { float(a, f64::log10) } else { float_pair(a, |base, x| x.log10() / base.log10()) };
    "log2" ("x") ["log2"] "The logarithm to base 2." => |a| float(a, f64::log2);
    "sin" ("x") ["sin"] "The sine of an angle in radians." => |a| float(a, f64::sin);
    "cos" ("x") ["cos"] "The cosine of an angle in radians." => |a| float(a, f64::cos);
    "tan" ("x") ["tan"] "The tangent of an angle in radians." => |a| float(a, f64::tan);
    "cot" ("x") ["cot"] "The cotangent of an angle in radians." => |a| float(a, |x| 1.0 / x.tan());
    "asin" ("x") ["asin"] "The inverse sine, in radians." => |a| float(a, f64::asin);
    "acos" ("x") ["acos"] "The inverse cosine, in radians." => |a| float(a, f64::acos);
    "atan" ("x") ["atan"] "The inverse tangent, in radians." => |a| float(a, f64::atan);
    "atan2" ("y", "x") ["atan2"] "The angle of the point (`x`, `y`), in radians." => |a| float_pair(a, f64::atan2);
    "sinh" ("x") ["sinh"] "The hyperbolic sine." => |a| float(a, f64::sinh);
    "cosh" ("x") ["cosh"] "The hyperbolic cosine." => |a| float(a, f64::cosh);
    "tanh" ("x") ["tanh"] "The hyperbolic tangent." => |a| float(a, f64::tanh);
    "asinh" ("x") ["asinh"] "The inverse hyperbolic sine." => |a| float(a, f64::asinh);
    "acosh" ("x") ["acosh"] "The inverse hyperbolic cosine." => |a| float(a, f64::acosh);
    "atanh" ("x") ["atanh"] "The inverse hyperbolic tangent." => |a| float(a, f64::atanh);
    "degrees" ("radians") ["degrees"] "An angle in degrees." => |a| inlined(a, |x| x * (180.0 / PI));
    "radians" ("degrees") ["radians"] "An angle in radians." => |a| inlined(a, |x| x * (PI / 180.0));
    "pi" () ["pi"] "The number π." => |_| {
        bound([], DType::F64, |call| Ok(Column::new(DType::F64, Buf::filled(call.len, PI)?))).cheap()
    };
    "isNaN" ("x") ["isnan"] "Whether `x` is NaN." => |a| test(a, f64::is_nan);
    "isFinite" ("x") ["isfinite"] "Whether `x` is neither infinite nor NaN." => |a| test(a, f64::is_finite);
    "isInfinite" ("x") ["isinf"] "Whether `x` is infinite." => |a| test(a, f64::is_infinite);
    "least" ("x", "...others") ["least"] "The smallest value that is not null." => |a| extreme(a, Comparison::Lt);
    "greatest" ("x", "...others") ["greatest"] "The largest value that is not null." => |a| extreme(a, Comparison::Gt);
    "gcd" ("a", "b") ["gcd", "greatest_common_divisor"] "The greatest common divisor."
        => |a| integer_pair(a, "gcd", gcd);
    "lcm" ("a", "b") ["lcm", "least_common_multiple"] "The least common multiple."
        => |a| integer_pair(a, "lcm", |a, b| (a * b).abs() / gcd(a, b).max(1));
    "factorial" ("n") ["factorial"] "The product of the integers from 1 to `n`." => factorial;
}

const FLOATS: &[DType] = &[DType::F64, DType::F64];

/// For a function that is a call into the maths library anyway.
fn float(arguments: &[Argument], f: fn(f64) -> f64) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, move |call| unary(call, &DType::F64, f))
}

fn float_pair(arguments: &[Argument], f: fn(f64, f64) -> f64) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, move |call| binary(call, &DType::F64, f))
}

/// For a function that vectorises.
fn inlined(arguments: &[Argument], f: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, move |call| unary(call, &DType::F64, f)).cheap()
}

fn test(arguments: &[Argument], f: impl Fn(f64) -> bool + Copy + Send + Sync + 'static) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::Bool, move |call| unary(call, &DType::Bool, |x| u8::from(f(x)))).cheap()
}

fn absolute(arguments: &[Argument]) -> Result<BoundScalar> {
    match arguments[0].dtype {
        DType::F64 => inlined(arguments, f64::abs),
        DType::F32 => bound([DType::F32], DType::F32, |call| unary(call, &DType::F32, f32::abs)).cheap(),
        dtype if dtype.is_integer() && stored_range(dtype).0 == 0 => unchanged([dtype.clone()], dtype.clone()),
        _ => change_sign(arguments, |negative| negative),
    }
}

fn extreme(arguments: &[Argument], beats: Comparison) -> Result<BoundScalar> {
    let dtype = common_type(arguments)?;
    bound(vec![dtype.clone(); arguments.len()], dtype, move |call| {
        call.columns[1..].iter().try_fold(full(call, 0)?, |best, other| better(call, beats, &best, other))
    })
    .sees_nulls()
}

fn better(call: &Arguments, beats: Comparison, best: &Column, other: &Column) -> Result<Column> {
    fn natives<T: Native>(call: &Arguments, beats: Comparison, best: &Column, other: &Column) -> Result<Column> {
        let (a, b) = (best.values::<T>(), other.values::<T>());
        let chosen = match beats {
            Comparison::Lt => zip(a, b, |a, b| if b.before(a) { b } else { a }),
            _ => zip(a, b, |a, b| if a.before(b) { b } else { a }),
        };
        finish(call, best.dtype(), chosen?)
    }
    match best.dtype().physical().filter(|_| best.validity().is_none() && other.validity().is_none()) {
        Some(Physical::I32) => natives::<i32>(call, beats, best, other),
        Some(Physical::I64) => natives::<i64>(call, beats, best, other),
        Some(Physical::F64) => natives::<f64>(call, beats, best, other),
        _ => {
            let (wins, has_best, has_other) =
                (compare(beats, other, best)?, presence(best, call.len)?, presence(other, call.len)?);
            let rows = wins.iter().zip(has_best.values::<u8>()).zip(has_other.values::<u8>()).enumerate();
            let chosen = Buf::collect(rows.map(|(row, ((wins, has_best), has_other))| {
                (if (wins | (has_best ^ 1)) & has_other != 0 { call.len + row.min(other.len() - 1) } else { row })
                    as u32
            }))?;
            decode(&take(&concat(&[best.clone(), other.clone()])?, &chosen)?)
        }
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs() as u64, b.unsigned_abs() as u64);
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.into()
}

fn integer_pair(arguments: &[Argument], name: &'static str, f: fn(i128, i128) -> i128) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::I64, DType::I64])?, DType::I64, move |call| {
        let (a, b) = (values::<i64>(call, 0), values::<i64>(call, 1));
        let describe = |row| format!("{name}({}, {})", a.at(row), b.at(row));
        store(call, &DType::I64, |row| Ok(Some(f(a.at(row).into(), b.at(row).into()))), describe)
    })
    .fallible()
}

fn factorial(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::I64])?, decimal(38, 0), |call| {
        let n = values::<i64>(call, 0);
        let product = |row| match n.at(row) {
            n @ ..0 => bail!(BadInput, "{n} has no factorial, since it is negative"),
            n => Ok((1..=n).try_fold(1_i128, |product, factor| product.checked_mul(factor.into()))),
        };
        store(call, &decimal(38, 0), product, |row| format!("factorial({})", n.at(row)))
    })
    .fallible()
}
