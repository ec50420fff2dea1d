//! Functions of numbers. Those that give floats follow IEEE 754: outside its domain, the result is NaN.

#![expect(clippy::redundant_closure, reason = "a function passed by name is called through a shim that is not inlined")]

use std::f64::consts::PI;

use pilaster_compute::concat::concat;
use pilaster_compute::select::{decode, set_rows, take};
use pilaster_compute::simd::vectorized;
use pilaster_data::function::{Argument, Arguments, BoundScalar, Comparison};
use pilaster_data::{Buf, Buffer, Column, DType, Native, Physical, Result, bail};

use super::arithmetic::change_sign;
use super::compare::{compare, presence};
use super::elementary::{self, BASE_2, BASE_10, BASE_E, atan2, log, other_leg, sin_cos};
use super::exact::store;
use crate::binding::{Properties, bound, functions, signature, unchanged};
use crate::coerce::{common_type, decimal, stored_range};
use crate::kernel::{finish, full, map, map_folding, unary, values, zip};

functions! {
    "abs" ("x") ["abs"] "The absolute value." => absolute;
    "sign" ("x") ["sign"] "-1, 0 or 1, by the sign of `x`." => |a| {
        let sign = |x: f64| i8::from(x > 0.0) - i8::from(x < 0.0);
        bound(signature(a, FLOATS)?, DType::I8, move |call| unary(call, &DType::I8, sign)).cheap()
    };
    "sqrt" ("x") ["sqrt"] "The square root." => |a| inlined(a, f64::sqrt);
    "cbrt" ("x") ["cbrt"] "The cube root."
        => |a| float(a, #[inline(always)] |x| elementary::cbrt(x), f64::cbrt);
    "exp" ("x") ["exp"] "e to the power `x`."
        => |a| float(a, #[inline(always)] |x| elementary::exp(x), f64::exp);
    "log" ("x") ["ln"] "The natural logarithm."
        => |a| float(a, #[inline(always)] |x| log(x, BASE_E), f64::ln);
    "log10" ("x", "y?") ["log", "log10"] "The logarithm to base 10. Given `y`, the logarithm of `y` to base `x`."
        => logarithm;
    "log2" ("x") ["log2"] "The logarithm to base 2."
        => |a| float(a, #[inline(always)] |x| log(x, BASE_2), f64::log2);
    "sin" ("x") ["sin"] "The sine of an angle in radians."
        => |a| float(a, #[inline(always)] |x| sin_cos(x).0, f64::sin);
    "cos" ("x") ["cos"] "The cosine of an angle in radians."
        => |a| float(a, #[inline(always)] |x| sin_cos(x).1, f64::cos);
    "tan" ("x") ["tan"] "The tangent of an angle in radians."
        => |a| float(a, #[inline(always)] |x| quotient(sin_cos(x)), f64::tan);
    "cot" ("x") ["cot"] "The cotangent of an angle in radians."
        => |a| float(a, #[inline(always)] |x| 1.0 / quotient(sin_cos(x)), |x| 1.0 / x.tan());
    "asin" ("x") ["asin"] "The inverse sine, in radians."
        => |a| float(a, #[inline(always)] |x| atan2(x, other_leg(x)), f64::asin);
    "acos" ("x") ["acos"] "The inverse cosine, in radians."
        => |a| float(a, #[inline(always)] |x| atan2(other_leg(x), x), f64::acos);
    "atan" ("x") ["atan"] "The inverse tangent, in radians."
        => |a| float(a, #[inline(always)] |x| atan2(x, 1.0), f64::atan);
    "atan2" ("y", "x") ["atan2"] "The angle of the point (`x`, `y`), in radians." => angle;
    "sinh" ("x") ["sinh"] "The hyperbolic sine."
        => |a| float(a, #[inline(always)] |x| elementary::sinh(x), f64::sinh);
    "cosh" ("x") ["cosh"] "The hyperbolic cosine."
        => |a| float(a, #[inline(always)] |x| elementary::cosh(x), f64::cosh);
    "tanh" ("x") ["tanh"] "The hyperbolic tangent."
        => |a| float(a, #[inline(always)] |x| elementary::tanh(x), f64::tanh);
    "asinh" ("x") ["asinh"] "The inverse hyperbolic sine."
        => |a| float(a, #[inline(always)] |x| elementary::asinh(x), f64::asinh);
    "acosh" ("x") ["acosh"] "The inverse hyperbolic cosine."
        => |a| float(a, #[inline(always)] |x| elementary::acosh(x), f64::acosh);
    "atanh" ("x") ["atanh"] "The inverse hyperbolic tangent."
        => |a| float(a, #[inline(always)] |x| elementary::atanh(x), f64::atanh);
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
        => |a| integer_pair(a, "gcd", |a, b| gcd(a, b).into());
    "lcm" ("a", "b") ["lcm", "least_common_multiple"] "The least common multiple."
        => |a| integer_pair(a, "lcm", lcm);
    "factorial" ("n") ["factorial"] "The product of the integers from 1 to `n`." => factorial;
}

const FLOATS: &[DType] = &[DType::F64, DType::F64];

#[inline(always)]
fn quotient((above, below): (f64, f64)) -> f64 {
    above / below
}

/// `quick` gives NaN for the arguments that it leaves to `general`.
fn float(
    arguments: &[Argument],
    quick: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
    general: fn(f64) -> f64,
) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, move |call| {
        finish(call, &DType::F64, apply(call.columns[0], quick, general)?)
    })
}

#[inline(always)]
fn apply(column: &Column, quick: impl Fn(f64) -> f64 + Copy, general: fn(f64) -> f64) -> Result<Buf<f64>> {
    let x = column.values::<f64>();
    let (results, ()) = map_folding(
        x,
        #[inline(always)]
        move |(), x| quick(x),
    )?;
    fill_gaps(results, column.validity(), &|row| general(x[row]))
}

/// Replaces each NaN in a row that is `live`.
fn fill_gaps(mut results: Buf<f64>, live: Option<&Buffer>, general: &dyn Fn(usize) -> f64) -> Result<Buf<f64>> {
    let gaps = match live {
        Some(live) => zip(&results, live, |result: f64, live: u8| u8::from(result.is_nan()) & live)?,
        None => map(&results, |result| u8::from(result.is_nan()))?,
    };
    if gaps.contains(&1) {
        set_rows(&gaps)?.iter().for_each(|&row| results[row as usize] = general(row as usize));
    }
    Ok(results)
}

fn logarithm(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, |call| {
        let common = |index: usize| {
            apply(
                call.columns[index],
                #[inline(always)]
                |x| log(x, BASE_10),
                f64::log10,
            )
        };
        let results =
            if call.columns.len() == 1 { common(0) } else { zip(&common(1)?, &common(0)?, |x, base| x / base) };
        finish(call, &DType::F64, results?)
    })
}

fn angle(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, FLOATS)?, DType::F64, |call| {
        let (y, x) = (full(call, 0)?, full(call, 1)?);
        let (y, x) = (y.values::<f64>(), x.values::<f64>());
        let mut angles = Buf::for_overwrite(call.len)?;
        let rows = angles.iter_mut().zip(y).zip(x);
        vectorized(
            #[inline(always)]
            move || {
                for ((angle, &y), &x) in rows {
                    *angle = atan2(y, x);
                }
            },
        );
        finish(call, &DType::F64, fill_gaps(angles, call.live, &|row| y[row].atan2(x[row]))?)
    })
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

/// Stein's method, which needs no division.
fn gcd(a: i64, b: i64) -> u64 {
    let (a, b) = (a.unsigned_abs(), b.unsigned_abs());
    let (mut low, mut high) = (a.min(b), a.max(b));
    high = high.checked_rem(low).unwrap_or(high);
    if low == 0 || high == 0 {
        return low | high;
    }
    let twos = (low | high).trailing_zeros();
    low >>= low.trailing_zeros();
    while high != 0 {
        high >>= high.trailing_zeros();
        (low, high) = (low.min(high), low.abs_diff(high));
    }
    low << twos
}

fn lcm(a: i64, b: i64) -> i128 {
    i128::from(a.unsigned_abs() / gcd(a, b).max(1)) * i128::from(b.unsigned_abs())
}

fn integer_pair(arguments: &[Argument], name: &'static str, f: fn(i64, i64) -> i128) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::I64, DType::I64])?, DType::I64, move |call| {
        let (a, b) = (values::<i64>(call, 0), values::<i64>(call, 1));
        let describe = |row| format!("{name}({}, {})", a.at(row), b.at(row));
        store(call, &DType::I64, |row| Ok(Some(f(a.at(row), b.at(row)))), describe)
    })
    .fallible()
}

fn factorial(arguments: &[Argument]) -> Result<BoundScalar> {
    let mut last = 1;
    let products: [i128; 34] = std::array::from_fn(|n| {
        last *= n.max(1) as i128;
        last
    });
    bound(signature(arguments, &[DType::I64])?, decimal(38, 0), move |call| {
        let n = values::<i64>(call, 0);
        let product = |row| match n.at(row) {
            n @ ..0 => bail!(BadInput, "{n} has no factorial, since it is negative"),
            n => Ok(products.get(n as usize).copied()),
        };
        store(call, &decimal(38, 0), product, |row| format!("factorial({})", n.at(row)))
    })
    .fallible()
}
