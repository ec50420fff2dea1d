//! Rounding, which is exact for integers and decimals.

use pilaster_compute::value::POWERS_OF_TEN;
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Column, DType, Native, Result, bail};

use super::exact::store;
use crate::binding::{Properties, bound, functions, integer_literal, signature, unchanged};
use crate::cast::{as_i64, as_i128};
use crate::coerce::{decimal, digits, of_type, scale_of};
use crate::division::{Divisor, Rounding};
use crate::kernel::{binary, finish, integers_or, map_folding, row_mask, unary};

functions! {
    "round" ("x", "places?") ["round"] "Rounds to a number of decimal places, halves away from zero."
        => |a| bind(a, |x| x.round(), Rounding::HalfAway);
    "roundEven" ("x", "places?") ["round_even", "roundbankers"] "As `round`, with halves going to the even neighbour."
        => |a| bind(a, |x| x.round_ties_even(), Rounding::HalfEven);
    "trunc" ("x", "places?") ["trunc"] "Rounds toward zero." => |a| bind(a, |x| x.trunc(), Rounding::TowardZero);
    "floor" ("x") ["floor"] "Rounds down to a whole number." => |a| bind(a, |x| x.floor(), Rounding::Down);
    "ceil" ("x") ["ceil", "ceiling"] "Rounds up to a whole number."
        => |a| bind(a, |x| x.ceil(), Rounding::Up);
}

fn bind(
    arguments: &[Argument],
    round: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
    rounding: Rounding,
) -> Result<BoundScalar> {
    let mut inputs = signature(arguments, &[DType::F64, DType::I64])?;
    match arguments[0].dtype {
        DType::F64 | DType::Null => bound(inputs, DType::F64, move |call| floats::<f64>(call, round)).cheap(),
        dtype => {
            inputs[0] = dtype.clone();
            if *dtype == DType::F32 {
                return bound(inputs, DType::F32, move |call| floats::<f32>(call, round)).cheap();
            }
            exact(arguments, inputs, rounding)
        }
    }
}

fn floats<T: Native>(call: &Arguments, round: impl Fn(f64) -> f64 + Copy) -> Result<Column> {
    let dtype = call.columns[0].dtype();
    let factor = |places: i64| 10_f64.powf(places.unsigned_abs() as f64);
    let after_point = move |x: T, factor: f64| {
        let rounded = round(x.to_f64() * factor) / factor;
        if rounded.is_finite() { T::from_f64(rounded) } else { x }
    };
    match call.columns.get(1).map_or(&[0][..], |places| places.values::<i64>()) {
        [0] => unary(call, dtype, move |x: T| T::from_f64(round(x.to_f64()))),
        &[places @ (1..)] => {
            let factor = factor(places);
            unary(call, dtype, move |x| after_point(x, factor))
        }
        _ => binary(call, dtype, |x: T, places: i64| match factor(places) {
            factor if places >= 0 => after_point(x, factor),
            _ if !x.to_f64().is_finite() => x,
            f64::INFINITY => T::default(),
            factor => T::from_f64(round(x.to_f64() / factor) * factor),
        }),
    }
}

fn exact(arguments: &[Argument], inputs: Vec<DType>, rounding: Rounding) -> Result<BoundScalar> {
    let from = inputs[0].clone();
    let (precision, scale) = digits(&of_type(&from));
    let places = match arguments.get(1) {
        Some(places) if places.literal.is_some() => Some(integer_literal(places).unwrap_or(0)),
        Some(_) if scale > 0 => bail!(Type, "a decimal needs a constant number of places; cast it to f64 first"),
        Some(_) => None,
        None => Some(0),
    };
    if places.is_some_and(|places| places >= scale.into()) {
        return unchanged(inputs, from);
    }
    let output = match places.unwrap_or(-1) {
        _ if from.is_integer() => DType::I64,
        places @ 0.. => decimal(precision, places as u8),
        _ => decimal(precision + u8::from(scale == 0), 0),
    };
    let can_fail = if from.is_integer() { from.width() == 8 } else { precision == 38 && scale == 0 };
    bound(inputs, output.clone(), move |call| {
        if let Some(places) = places.filter(|places| i64::from(scale) - 18 <= *places)
            && let Some(x) = as_i64(call.columns[0])?
        {
            let power = |exponent: u8| POWERS_OF_TEN[(i64::from(exponent) - places) as usize] as i64;
            let (steps, factor) = (Divisor::new(power(scale)).divide(x.typed(), rounding)?, power(scale_of(&output)));
            let most = (i64::MAX / factor).unsigned_abs();
            let (rounded, overflow) = map_folding(&steps, move |overflow: &mut u64, steps: i64| {
                *overflow |= u64::from(steps.unsigned_abs() > most);
                steps.wrapping_mul(factor)
            })?;
            if overflow == 0 {
                return finish(call, &output, rounded);
            }
        }
        let (x, mask, places) = (as_i128(call.columns[0])?, row_mask(call.columns[0]), integers_or(call, 1, &0));
        let x = x.typed::<i128>();
        let round = |row| {
            let places = places.at(row).clamp(-100, scale.into());
            Ok(match POWERS_OF_TEN.get((i64::from(scale) - places) as usize) {
                Some(&step) => rounding
                    .divide_wide(x[row & mask], step)
                    .checked_mul(POWERS_OF_TEN[(i64::from(scale_of(&output)) - places) as usize]),
                None => Some(0),
            })
        };
        store(call, &output, round, |row| format!("rounding {}", x[row & mask]))
    })
    .fails_if(can_fail)
    .takes_narrow_decimals()
}
