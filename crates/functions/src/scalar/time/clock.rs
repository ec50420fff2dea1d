//! Blocks of instants as days, and as wall-clock times.

use pilaster_compute::bounds;
use pilaster_compute::value::Zone;
use pilaster_compute::value::calendar::{SECONDS_PER_DAY, split_seconds};
use pilaster_data::{Buf, Column, DType, Result, TimeUnit};

use crate::division::{Divisor, Rounding};
use crate::kernel::map;

pub fn units_per_day(dtype: &DType) -> i64 {
    if let DType::Timestamp(unit) = dtype { unit.per_second() * SECONDS_PER_DAY } else { 1 }
}

#[inline(always)]
pub fn day_of(timestamp: i64, unit: TimeUnit) -> i32 {
    clamped(timestamp.div_euclid(unit.per_second() * SECONDS_PER_DAY))
}

#[inline(always)]
fn clamped(days: i64) -> i32 {
    days.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// The first and last day of a column of dates or timestamps.
fn day_range(column: &Column) -> (i32, i32) {
    let (min, max) = bounds::exact(column).map_or((0, 0), |zone| (zone.min, zone.max));
    match *column.dtype() {
        DType::Timestamp(unit) => (day_of(min, unit), day_of(max, unit)),
        _ => (min as i32, max as i32),
    }
}

pub fn days_of(column: &Column) -> Result<Column> {
    let DType::Timestamp(unit) = *column.dtype() else { return Ok(column.clone()) };
    let days = match day_range(column) {
        (first, last) if first == last => Buf::filled(column.len(), first)?,
        _ => each_day(column, unit)?,
    };
    Ok(Column::new(DType::Date, days))
}

fn each_day(column: &Column, unit: TimeUnit) -> Result<Buf<i32>> {
    map(&Divisor::new(unit.per_second() * SECONDS_PER_DAY).divide(column.values(), Rounding::Down)?, clamped)
}

/// A function of each row's day. Rows that are close in time share few days, which are then computed once each.
pub fn per_day(column: &Column, compute: impl Fn(&[i32]) -> Result<Buf<i64>>) -> Result<Buf<i64>> {
    let (first, last) = day_range(column);
    let is_short = (last.abs_diff(first) as usize) < column.len() / 2;
    let table =
        if is_short { compute(&Buf::collect((0..last - first + 1).map(|day| first + day))?)? } else { Buf::default() };
    if let Some(&only) = table.first().filter(|&only| table.iter().all(|other| other == only)) {
        return Buf::filled(column.len(), only);
    }
    let divided = if let DType::Timestamp(unit) = *column.dtype() { Some(each_day(column, unit)?) } else { None };
    let days = divided.as_deref().unwrap_or_else(|| column.values());
    match table.len().checked_sub(1) {
        Some(end) => Buf::collect(days.iter().map(|day| table[(day.wrapping_sub(first) as usize).min(end)])),
        None => compute(days),
    }
}

/// Timestamps moved so that they read in UTC as clocks in the zone do. With no zone, the column as it is.
pub fn wall_clock(column: &Column, zone: Option<&Zone>) -> Result<Column> {
    let (Some(zone), &DType::Timestamp(unit)) = (zone, column.dtype()) else { return Ok(column.clone()) };
    let (mut zone, per_second) = (zone.clone(), unit.per_second());
    let local = |&utc: &i64| utc.saturating_add(zone.offset_at(split_seconds(utc, unit).0) * per_second);
    let moved = Column::new(column.dtype().clone(), Buf::collect(column.values().iter().map(local))?);
    Ok(moved.with_validity(column.validity().cloned()))
}

/// The instant at which clocks in the zone show `local`.
#[inline]
pub fn from_wall_clock(local: i64, unit: TimeUnit, zone: &mut Zone) -> i64 {
    local.saturating_sub(zone.offset_of_local(split_seconds(local, unit).0) * unit.per_second())
}
