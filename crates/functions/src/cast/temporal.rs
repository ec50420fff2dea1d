//! Casts between dates, timestamps and times.

use pilaster_compute::value::calendar::{NANOS_PER_SECOND, SECONDS_PER_DAY, split_seconds};
use pilaster_data::function::BoundScalar;
use pilaster_data::{Column, DType, Result, TimeUnit};

use super::{as_i64, checked, converter};
use crate::binding::Properties;
use crate::division::{Divisor, Rounding};
use crate::kernel::map;
use crate::scalar::time::clock::{days_of, units_per_day};

pub fn bind(from: &DType, to: &DType) -> Result<BoundScalar> {
    let (coarse, fine) = (units_per_day(from), units_per_day(to));
    match (from, to) {
        (DType::Timestamp(TimeUnit::Second | TimeUnit::Milli), DType::Date) => {
            converter(from, to, move |column, to| {
                checked(column.values(), to, |value: i64| match value.unsigned_abs() == i64::MAX as u64 {
                    true => Some(value.signum() as i32 * i32::MAX),
                    false => i32::try_from(value.div_euclid(coarse)).ok(),
                })
            })
            .fails_if(true)
        }
        (_, DType::Date) => converter(from, to, |column, _| days_of(column)),
        (&DType::Timestamp(unit), DType::Time) => converter(from, to, move |column, _| {
            let time = |value| {
                let (seconds, nanos) = split_seconds(value, unit);
                seconds.rem_euclid(SECONDS_PER_DAY) * NANOS_PER_SECOND + i64::from(nanos)
            };
            Ok(Column::new(DType::Time, map(column.values(), time)?))
        }),
        _ if fine < coarse => converter(from, to, move |column, to| {
            Ok(Column::new(to.clone(), Divisor::new(coarse / fine).divide(column.values(), Rounding::HalfAway)?))
        }),
        _ => converter(from, to, move |column, to| {
            let (values, factor) = (as_i64(column)?.expect("instants fit i64"), fine / coarse);
            let values: &[i64] = values.typed();
            let most = (i64::MAX / factor).unsigned_abs();
            if values.iter().fold(true, |fits, value| fits & (value.unsigned_abs() <= most)) {
                return Ok(Column::new(to.clone(), map(values, move |value: i64| value.wrapping_mul(factor))?));
            }
            // Files write infinity as the greatest value of a type.
            let infinity = if *column.dtype() == DType::Date { i32::MAX as u64 } else { i64::MAX as u64 };
            checked(values, to, |value: i64| match value.unsigned_abs() == infinity {
                true => Some(value.signum() * i64::MAX),
                false => value.checked_mul(factor),
            })
        })
        .fails_if(true),
    }
}

/// Whether the cast fails only for instants over 290,000 years away. Plans treat it as safe, so that a date and a
/// timestamp can still be the keys of a join.
pub fn is_all_but_safe(from: &DType, to: &DType) -> bool {
    let is_instant = |dtype: &DType| matches!(dtype, DType::Date | DType::Timestamp(_));
    is_instant(from) && is_instant(to) && *to != DType::Timestamp(TimeUnit::Nano)
}
