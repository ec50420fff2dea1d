//! Casts between booleans, integers, decimals and floats. Integers are treated as decimals of scale 0.

use pilaster_compute::bounds;
use pilaster_compute::value::{POWERS_OF_TEN, decimal_to_f64, divide_rounding};
use pilaster_data::function::BoundScalar;
use pilaster_data::{Buffer, Column, DType, Heap, Native, Physical, Result, Zone, with_native};

use super::{checked, converter};
use crate::binding::Properties;
use crate::coerce::{scale_of, stored_range};
use crate::division::{Divisor, Rounding, all_small, small_to_f64, small_to_i64};
use crate::kernel::{map, map_folding, mask_if_needed};

pub fn bind(from: &DType, to: &DType) -> Result<BoundScalar> {
    match to {
        DType::Bool => converter(from, to, |column, _| {
            Ok(Column::new(DType::Bool, map(to_f64(column)?.values(), |value: f64| u8::from(value != 0.0))?))
        }),
        DType::F64 => converter(from, to, |column, _| to_f64(column)),
        DType::F32 => converter(from, to, |column, to| {
            let floats = to_f64(column)?;
            let fits = |value: f64| u8::from((value as f32).is_finite() == value.is_finite());
            let narrow = Column::new(to.clone(), map(floats.values(), |value: f64| value as f32)?);
            Ok(narrow.with_validity(mask_if_needed(map(floats.values(), fits)?)))
        })
        .fails_if(*from == DType::F64),
        _ if from.is_float() => converter(from, to, from_float).fallible(),
        _ => {
            let ((low, high), (least, most)) = (stored_range(from), stored_range(to));
            let fits = |value| rescale(value, from, to).is_some_and(|value| (least..=most).contains(&value));
            let always_fits = fits(low) && fits(high);
            converter(from, to, move |column, to| between_exact(column, to, always_fits)).fails_if(!always_fits)
        }
    }
}

/// How the slots are stored, which for a wide decimal may be narrower than its type says.
fn stored(column: &Column) -> Physical {
    match column.dtype().physical() {
        Some(Physical::I128) if column.width() == 8 => Physical::I64,
        physical => physical.expect("the column holds numbers"),
    }
}

/// The stored integers as `i64`, unless their slots are too wide for that. A constant is judged by its value.
pub fn as_i64(column: &Column) -> Result<Option<Buffer>> {
    Ok(match stored(column) {
        Physical::I64 => Some(column.slots().clone()),
        Physical::I128 | Physical::U64 if column.len() != 1 => None,
        Physical::I128 if i64::try_from(column.values::<i128>()[0]).is_err() => None,
        Physical::U64 if i64::try_from(column.values::<u64>()[0]).is_err() => None,
        physical => Some(with_native!(physical, T => map(column.values::<T>(), T::to_i64)?).into()),
    })
}

pub fn as_i128(column: &Column) -> Result<Buffer> {
    Ok(match stored(column) {
        Physical::I128 => column.slots().clone(),
        Physical::U64 => map(column.values::<u64>(), i128::from)?.into(),
        _ => map(as_i64(column)?.expect("the slots are narrow").typed::<i64>(), i128::from)?.into(),
    })
}

/// A decimal of over 18 digits in the `i128` slots of its type, and any other column as it is.
pub fn widen_decimal(column: Column) -> Result<Column> {
    if !column.dtype().is_decimal() || column.width() == column.dtype().width() {
        return Ok(column);
    }
    let wide = Column::from_parts(column.dtype().clone(), 16, as_i128(&column)?, Heap::None);
    Ok(wide.with_validity(column.validity().cloned()))
}

fn to_f64(column: &Column) -> Result<Column> {
    let scale = scale_of(column.dtype());
    let floats = match stored(column) {
        Physical::F64 => return Ok(column.clone()),
        Physical::I64 => {
            let values = column.values::<i64>();
            let divisor = POWERS_OF_TEN[usize::from(scale)] as f64;
            let (floats, outside) = match scale {
                0 => map_folding(values, small_to_f64)?,
                _ => map_folding(values, move |outside, value| small_to_f64(outside, value) / divisor)?,
            };
            match scale {
                ..=22 if all_small(outside) => floats,
                0 => map(values, i64::to_f64)?,
                _ => map(values, |value| decimal_to_f64(value.into(), scale))?,
            }
        }
        Physical::I128 => map(column.values(), |value| decimal_to_f64(value, scale))?,
        physical => with_native!(physical, T => map(column.values::<T>(), T::to_f64)?),
    };
    Ok(Column::new(DType::F64, floats))
}

/// Ties go to the even integer, but away from zero for a decimal.
fn from_float(column: &Column, to: &DType) -> Result<Column> {
    let (floats, (least, most)) = (to_f64(column)?, stored_range(to));
    let factor = POWERS_OF_TEN[usize::from(scale_of(to))] as f64;
    let rounded = match to {
        DType::Decimal { .. } => map(floats.values(), move |value: f64| (value * factor).round())?,
        _ => map(floats.values(), f64::round_ties_even)?,
    };
    let (integers, outside) = map_folding(&rounded, |outside: &mut u64, value: f64| {
        *outside |= u64::from(value.abs() < 1e15) ^ 1;
        small_to_i64(value)
    })?;
    if outside == 0 {
        return scaled(integers.into(), 1, to, false);
    }
    let whole = |value: f64| match value.abs() {
        ..9e18 => Some(i128::from(value as i64)),
        _ => value.is_finite().then_some(value as i128),
    };
    with_native!(to.physical().expect("the type is a number"), T => checked(&rounded, to, |value| {
        whole(value).filter(|value| (least..=most).contains(value)).map(T::from_i128)
    }))
}

#[inline]
fn rescale(value: i128, from: &DType, to: &DType) -> Option<i128> {
    let (from, to) = (scale_of(from), scale_of(to));
    let factor = POWERS_OF_TEN[usize::from(from.abs_diff(to))];
    if to >= from { value.checked_mul(factor) } else { Some(divide_rounding(value, factor)) }
}

fn between_exact(column: &Column, to: &DType, always_fits: bool) -> Result<Column> {
    let (from, (least, most)) = (column.dtype(), stored_range(to));
    let physical = to.physical().expect("the type is a number");
    let fits = |zone: Zone| least <= zone.min.into() && i128::from(zone.max) <= most;
    if from.width() <= 4
        && to.width() <= 4
        && (always_fits || bounds::has_bounds(column) && bounds::exact(column).is_some_and(fits))
    {
        // The usual casts between short integers need no detour through i64.
        match (stored(column), to.width()) {
            (Physical::I32, 1) => return Ok(Column::new(to.clone(), map(column.values(), |value: i32| value as u8)?)),
            (Physical::I32, 2) => return Ok(Column::new(to.clone(), map(column.values(), |value: i32| value as u16)?)),
            (Physical::I16, 4) => return Ok(Column::new(to.clone(), map::<i16, _>(column.values(), i32::from)?)),
            (Physical::I8, 4) => return Ok(Column::new(to.clone(), map::<i8, _>(column.values(), i32::from)?)),
            (Physical::U8, 4) => return Ok(Column::new(to.clone(), map::<u8, _>(column.values(), i32::from)?)),
            _ => {}
        }
    }
    if let shift @ ..=18 = scale_of(to).abs_diff(scale_of(from))
        && let Some(values) = as_i64(column)?
    {
        let factor = POWERS_OF_TEN[usize::from(shift)] as i64;
        let result = match scale_of(to) < scale_of(from) {
            true => scaled(Divisor::new(factor).divide(values.typed(), Rounding::HalfAway)?.into(), 1, to, always_fits),
            false => scaled(values, factor, to, always_fits),
        }?;
        // What does not fit an i64 may still fit a wider type.
        if result.validity().is_none() || most <= i64::MAX.into() {
            return Ok(result);
        }
    }
    let values = as_i128(column)?;
    with_native!(physical, T => checked(values.typed(), to, |value| {
        rescale(value, from, to).filter(|value| (least..=most).contains(value)).map(T::from_i128)
    }))
}

/// Integers times `factor` as a column of `to`, null where they overflow that or an `i64`.
fn scaled(mut values: Buffer, factor: i64, to: &DType, always_fits: bool) -> Result<Column> {
    let (least, most) = stored_range(to);
    let (low, high) = (least.max(i64::MIN.into()) as i64 / factor, most.min(i64::MAX.into()) as i64 / factor);
    let mut validity = None;
    if factor > 1 || !always_fits {
        let fits = move |value: i64| (value >= low) & (value <= high);
        let (products, outside) = map_folding(values.typed(), move |outside: &mut i64, value: i64| {
            *outside |= i64::from(!fits(value));
            value.wrapping_mul(factor) & -i64::from(fits(value))
        })?;
        if outside != 0 {
            validity = Some(map(values.typed(), move |value| u8::from(fits(value)))?.into());
        }
        values = products.into();
    }
    let column = match to.width() {
        1 => Column::new(to.clone(), map(values.typed::<i64>(), u8::from_i64)?),
        2 => Column::new(to.clone(), map(values.typed::<i64>(), u16::from_i64)?),
        4 => Column::new(to.clone(), map(values.typed::<i64>(), u32::from_i64)?),
        _ => Column::from_parts(to.clone(), 8, values, Heap::None),
    };
    Ok(column.with_validity(validity))
}
