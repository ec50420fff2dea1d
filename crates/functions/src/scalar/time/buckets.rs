//! Time cut into calendar units or equal widths: rounding down to them, and counting them.

use pilaster_compute::bounds;
use pilaster_compute::value::calendar::{Civil, add_interval, days_in_month};
use pilaster_compute::value::{IntervalUnit, Zone, interval_unit};
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{Buf, Column, DType, Error, Interval, Result, TimeUnit, bail};

use super::clock::{day_of, days_of, from_wall_clock, per_day, units_per_day, wall_clock};
use super::{fine_unit, is_time, option_and_time, out_of_range, zone_for};
use crate::binding::{Properties, accept, bound, constant_text, functions, signature, types_of};
use crate::cast;
use crate::division::{Divisor, Rounding};
use crate::kernel::{finish, full, map, row_mask, rows, values, zip};

functions! {
    "dateTrunc" ("time", "unit", "zone?") ["date_trunc", "datetrunc"]
        "The start of the year, month, week, day or other unit, as a timestamp. SQL puts the unit first." => truncate;
    "timeBucket" ("time", "width", "origin?") ["time_bucket"]
        "The start of the interval-wide bucket. `origin` is a timestamp, an offset or a zone. SQL puts the width first."
        => bucket;
    "dateDiff" ("start", "end", "unit", "zone?") ["date_diff", "datediff"]
        "How many boundaries of a unit lie between two times. SQL puts the unit first." => |a| difference(a, false);
    "dateSub" ("start", "end", "unit", "zone?") ["date_sub", "datesub"]
        "How many whole units fit between two times. SQL puts the unit first." => |a| difference(a, true);
    "age" ("end", "start") ["age"] "The time from `start` to `end`, in years, months, days and the rest." => age;
}

/// Buckets of months start from January 2000, and all others from Monday the 3rd of that month.
const ORIGIN_MONTH: i64 = 2000 * 12;
const ORIGIN_DAY: i64 = 10_959;

fn unit_of(argument: &Argument) -> Result<IntervalUnit> {
    const KNOWN: &str = "century decade year quarter month week day hour minute second millisecond microsecond";
    let name = constant_text(argument, "unit")?;
    interval_unit(name.as_bytes()).ok_or_else(|| Error::unknown("unit of time", name, KNOWN.split(' ')))
}

struct Buckets {
    unit: TimeUnit,
    /// In months if `by_month`, else in the timestamps' unit, like `origin`.
    width: i64,
    origin: i64,
    by_month: bool,
    /// Moves every boundary.
    offset: Option<Interval>,
    zone: Option<Zone>,
}

impl Buckets {
    fn new(width: IntervalUnit, unit: TimeUnit) -> Result<Buckets> {
        let day = units_per_day(&DType::Timestamp(unit));
        let (scaled, by_month) = match width {
            IntervalUnit::Months(months) => (Some(months), true),
            IntervalUnit::Days(days) => (days.checked_mul(day), false),
            IntervalUnit::Micros(micros) => (micros.checked_mul(unit.per_second() / 1_000_000), false),
        };
        let Some(width @ 1..) = scaled else {
            bail!(BadInput, "the width must be positive, and within a timestamp's range")
        };
        let origin = if by_month { ORIGIN_MONTH } else { ORIGIN_DAY * day };
        Ok(Buckets { unit, width, origin, by_month, offset: None, zone: None })
    }

    fn floor(&self, column: &Column) -> Result<Buf<i64>> {
        let (day, width, phase) =
            (units_per_day(column.dtype()), Divisor::new(self.width), self.origin.rem_euclid(self.width));
        let floor = move |value: i64| value.saturating_sub(width.split(value.saturating_sub(phase)).1);
        if self.by_month {
            return per_day(column, |days| {
                Buf::collect(days.iter().map(|&days| {
                    let month = floor(Civil::from_days(days).month_number());
                    let first =
                        Civil { year: month.div_euclid(12) as i32, month: month.rem_euclid(12) as u32 + 1, day: 1 };
                    first.to_days().saturating_mul(day)
                }))
            });
        }
        match bounds::exact(column) {
            Some(zone) if floor(zone.min) == floor(zone.max) => Buf::filled(column.len(), floor(zone.min)),
            _ => Buf::collect(column.values().iter().map(|&time| floor(time))),
        }
    }

    fn starts(&self, column: &Column) -> Result<Buf<i64>> {
        let unit = self.unit;
        if let Some(offset) = self.offset {
            let back = Interval {
                months: offset.months.saturating_neg(),
                days: offset.days.saturating_neg(),
                micros: offset.micros.saturating_neg(),
            };
            let moved = |times: &[i64], by| map(times, move |time| add_interval(time, unit, by).unwrap_or(time));
            return moved(&self.floor(&Column::new(column.dtype().clone(), moved(column.values(), back)?))?, offset);
        }
        let local = wall_clock(column, self.zone.as_ref())?;
        let mut starts = self.floor(&local)?;
        let Some(mut zone) = self.zone.clone() else { return Ok(starts) };
        let within_day = !self.by_month && self.width < units_per_day(column.dtype());
        for ((start, &utc), &local) in starts.iter_mut().zip(column.values::<i64>()).zip(local.values::<i64>()) {
            // The row's own offset tells apart the two runs of an hour that a change of clocks repeats.
            let own_offset = utc.saturating_sub(local.saturating_sub(*start));
            let by_rules = from_wall_clock(*start, unit, &mut zone);
            let same_offset = within_day
                && zone.offset_at(own_offset.div_euclid(unit.per_second())) * unit.per_second() == local - utc;
            *start = if same_offset || by_rules > utc { own_offset } else { by_rules };
        }
        Ok(starts)
    }

    fn bind(self, mut inputs: Vec<DType>, time: usize, as_date: bool) -> Result<BoundScalar> {
        let dtype = DType::Timestamp(self.unit);
        inputs[time] = dtype.clone();
        bound(inputs, if as_date { DType::Date } else { dtype.clone() }, move |call| {
            let starts = Column::new(dtype.clone(), self.starts(&full(call, time)?)?);
            if as_date { days_of(&starts) } else { Ok(starts) }
        })
    }
}

fn truncate(arguments: &[Argument]) -> Result<BoundScalar> {
    let (unit, time) = option_and_time(arguments, |argument| !is_time(argument));
    let buckets = Buckets::new(unit_of(&arguments[unit])?, fine_unit(&arguments[time])?)?;
    Buckets { zone: zone_for(&arguments[time], arguments.get(2))?, ..buckets }.bind(types_of(arguments), time, false)
}

fn constant(argument: &Argument, dtype: &DType, what: &str) -> Result<i128> {
    accept(argument, dtype)?;
    match argument.literal.map(|value| cast::scalar(value, argument.dtype, dtype)).transpose()?.and_then(|v| v.as_int())
    {
        Some(value) => Ok(value),
        None => bail!(Type, "the {what} must be a constant {dtype}"),
    }
}

fn bucket(arguments: &[Argument]) -> Result<BoundScalar> {
    let (width, time) = option_and_time(arguments, |argument| *argument.dtype == DType::Interval || !is_time(argument));
    let packed = constant(&arguments[width], &DType::Interval, "width")?;
    let width = match Interval::unpack(packed) {
        Interval { months: 0, .. } => IntervalUnit::Micros((packed >> 64) as i64),
        Interval { months, days: 0, micros: 0 } => IntervalUnit::Months(months.into()),
        _ => bail!(BadInput, "a width is either whole months, or days and less"),
    };
    let mut buckets = Buckets::new(width, fine_unit(&arguments[time])?)?;
    match arguments.get(2) {
        Some(offset) if *offset.dtype == DType::Interval => {
            buckets.offset = Some(Interval::unpack(constant(offset, &DType::Interval, "offset")?));
        }
        Some(origin) if is_time(origin) => {
            let origin = constant(origin, &DType::Timestamp(buckets.unit), "origin")? as i64;
            let month = Civil::from_days(day_of(origin, buckets.unit)).month_number();
            buckets.origin = if buckets.by_month { month } else { origin };
        }
        zone => buckets.zone = zone_for(&arguments[time], zone)?,
    }
    buckets.bind(types_of(arguments), time, *arguments[time].dtype == DType::Date)
}

fn difference(arguments: &[Argument], whole_units: bool) -> Result<BoundScalar> {
    let place = arguments[..3].iter().position(|argument| !is_time(argument)).unwrap_or(2);
    let unit = unit_of(&arguments[place])?;
    let [start, end] = [usize::from(place == 0), if place == 2 { 1 } else { 2 }];
    let mut inputs = types_of(arguments);
    let is_clock =
        inputs[start] == DType::Time && inputs[end] == DType::Time && matches!(unit, IntervalUnit::Micros(_));
    if !is_clock {
        inputs[start] = accept(&arguments[start], &DType::TIMESTAMP)?;
        inputs[end] = accept(&arguments[end], &DType::TIMESTAMP)?;
    }
    // Hours and less are elapsed time, which no change of clocks alters.
    let zone = |time: usize| {
        zone_for(&arguments[time], arguments.get(3))
            .map(|zone| zone.filter(|_| !matches!(unit, IntervalUnit::Micros(_))))
    };
    let zones = [zone(start)?, zone(end)?];
    let unit = if let (true, IntervalUnit::Micros(size)) = (is_clock, unit) {
        IntervalUnit::Micros(size * 1000)
    } else {
        unit
    };
    bound(inputs, DType::I64, move |call| {
        let (start, end) =
            (wall_clock(call.columns[start], zones[0].as_ref())?, wall_clock(call.columns[end], zones[1].as_ref())?);
        if !whole_units && unit != IntervalUnit::Micros(1) {
            return finish(call, &DType::I64, boundaries_between(&start, &end, unit)?);
        }
        let (a, b, a_mask, b_mask) = (start.values::<i64>(), end.values::<i64>(), row_mask(&start), row_mask(&end));
        rows(call, &DType::I64, |row| {
            whole_between(a[row & a_mask], b[row & b_mask], unit).ok_or_else(|| out_of_range(&DType::Interval))
        })
    })
    .fails_if(unit == IntervalUnit::Micros(1))
}

fn civil(micros: i64) -> Civil {
    Civil::from_days(day_of(micros, TimeUnit::Micro))
}

fn boundaries_between(start: &Column, end: &Column, unit: IntervalUnit) -> Result<Buf<i64>> {
    let passed = |times: &Column| match unit {
        IntervalUnit::Months(size) => per_day(times, |days| {
            Divisor::new(size).divide(&map(days, |days| Civil::from_days(days).month_number())?, Rounding::Down)
        }),
        IntervalUnit::Days(_) => Divisor::new(Interval::MICROS_PER_DAY).divide(times.values(), Rounding::Down),
        IntervalUnit::Micros(size) => Divisor::new(size).divide(times.values(), Rounding::Down),
    };
    let counts = zip(&passed(end)?, &passed(start)?, i64::wrapping_sub)?;
    match unit {
        IntervalUnit::Days(size @ 2..) => Divisor::new(size).divide(&counts, Rounding::TowardZero),
        _ => Ok(counts),
    }
}

fn whole_between(start: i64, end: i64, unit: IntervalUnit) -> Option<i64> {
    let elapsed = |size: i64| match end.checked_sub(start) {
        Some(elapsed) => Some(elapsed / size),
        None => ((i128::from(end) - i128::from(start)) / i128::from(size)).try_into().ok(),
    };
    match unit {
        IntervalUnit::Months(_) if end < start => whole_between(end, start, unit).map(|count| -count),
        IntervalUnit::Months(size) => {
            let (from, to) = (civil(start), civil(end));
            let due = (from.day.min(days_in_month(to.year, to.month)), start.rem_euclid(Interval::MICROS_PER_DAY));
            let is_short = (to.day, end.rem_euclid(Interval::MICROS_PER_DAY)) < due;
            Some((to.month_number() - from.month_number() - i64::from(is_short)) / size)
        }
        IntervalUnit::Days(size) => elapsed(size * Interval::MICROS_PER_DAY),
        IntervalUnit::Micros(size) => elapsed(size),
    }
}

fn age(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::TIMESTAMP, DType::TIMESTAMP])?, DType::Interval, |call| {
        let (end, start) = (values::<i64>(call, 0), values::<i64>(call, 1));
        rows(call, &DType::Interval, |row| {
            let sign = if end.at(row) < start.at(row) { -1 } else { 1 };
            let (early, late) = (start.at(row).min(end.at(row)), start.at(row).max(end.at(row)));
            let (from, to) = (civil(early), civil(late));
            let micros = late.rem_euclid(Interval::MICROS_PER_DAY) - early.rem_euclid(Interval::MICROS_PER_DAY);
            let days = to.day as i32 - from.day as i32 - i32::from(micros < 0);
            Interval {
                months: sign * ((to.month_number() - from.month_number()) as i32 - i32::from(days < 0)),
                days: sign * (days + if days < 0 { days_in_month(from.year, from.month) as i32 } else { 0 }),
                micros: i64::from(sign) * micros.rem_euclid(Interval::MICROS_PER_DAY),
            }
            .pack()
        })
    })
    .fallible()
}
