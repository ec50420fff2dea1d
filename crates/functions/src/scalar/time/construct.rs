//! Dates, times, timestamps and intervals from numbers, and moves between zones.

use pilaster_compute::value::Zone;
use pilaster_compute::value::calendar::{self, NANOS_PER_DAY};
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Column, DType, Interval, Result, TimeUnit, bail, error};

use super::arithmetic::{pack, scaled, times};
use super::clock::{from_wall_clock, wall_clock};
use super::{fine_unit, is_time, option_and_time, out_of_range};
use crate::binding::{Properties, accept, bound, constant_text, functions, signature, types_of, unchanged};
use crate::division::{Divisor, Rounding, small_to_i64};
use crate::kernel::{full, map, rows, values};

functions! {
    "makeDate" ("year", "month", "day") ["make_date"] "The date with these parts." => |a| {
        bound(signature(a, PARTS)?, DType::Date, |call| rows(call, &DType::Date, dates(call))).fallible()
    };
    "makeTime" ("hour", "minute", "seconds") ["make_time"] "The time of day with these parts." => |a| {
        bound(signature(a, &PARTS[3..])?, DType::Time, |call| rows(call, &DType::Time, clock_times(call, 0))).fallible()
    };
    "makeTimestamp" ("year", "month", "day", "hour", "minute", "seconds") ["make_timestamp"]
        "The timestamp with these parts, in UTC." => make_timestamp;
    "fromEpoch" ("seconds") ["to_timestamp"] "The timestamp that is this many seconds after the start of 1970."
        => from_epoch;
    "epochMs" ("x") ["epoch_ms"] "A timestamp as milliseconds since 1970, or such a number as a timestamp."
        => |a| epoch_in(a, TimeUnit::Milli);
    "epochUs" ("x") ["epoch_us"] "As `epochMs`, in microseconds." => |a| epoch_in(a, TimeUnit::Micro);
    "epochNs" ("x") ["epoch_ns"] "As `epochMs`, in nanoseconds." => |a| epoch_in(a, TimeUnit::Nano);
    "assumeZone" ("time", "zone") ["assume_zone", "timezone"]
        "The instant at which clocks in a zone show this time. A time that they show twice is the later instant."
        => |a| change_zone(a, true);
    "localTime" ("time", "zone") ["local_time"] "What clocks in a zone show at an instant: the reverse of `assumeZone`."
        => |a| change_zone(a, false);
    "toYears" ("count") ["to_years"] "An interval of years." => |a| multiple(a, 12, 0, 0);
    "toMonths" ("count") ["to_months"] "An interval of months." => |a| multiple(a, 1, 0, 0);
    "toWeeks" ("count") ["to_weeks"] "An interval of weeks." => |a| multiple(a, 0, 7, 0);
    "toDays" ("count") ["to_days"] "An interval of days." => |a| multiple(a, 0, 1, 0);
    "toHours" ("count") ["to_hours"] "An interval of hours." => |a| multiple(a, 0, 0, 3_600_000_000);
    "toMinutes" ("count") ["to_minutes"] "An interval of minutes." => |a| multiple(a, 0, 0, 60_000_000);
    "toSeconds" ("count") ["to_seconds"] "An interval of seconds." => |a| multiple(a, 0, 0, 1_000_000);
    "toMilliseconds" ("count") ["to_milliseconds"] "An interval of milliseconds." => |a| multiple(a, 0, 0, 1_000);
    "toMicroseconds" ("count") ["to_microseconds"] "An interval of microseconds." => |a| multiple(a, 0, 0, 1);
}

const PARTS: &[DType] = &[DType::I64, DType::I64, DType::I64, DType::I64, DType::I64, DType::F64];

fn dates(call: &Arguments) -> impl Fn(usize) -> Result<i32> {
    let [years, months, days] = [0, 1, 2].map(|index| values::<i64>(call, index));
    move |row| {
        let (year, month, day) = (years.at(row), months.at(row), days.at(row));
        let date = || calendar::date(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
        date().ok_or_else(|| error!(BadInput, "there is no date with year {year}, month {month} and day {day}"))
    }
}

fn clock_times(call: &Arguments, first: usize) -> impl Fn(usize) -> Result<i64> {
    let (hours, minutes) = (values::<i64>(call, first), values::<i64>(call, first + 1));
    let seconds = values::<f64>(call, first + 2);
    move |row| {
        let (hour, minute, seconds) = (hours.at(row), minutes.at(row), seconds.at(row));
        if (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&seconds) {
            let nanos = ((hour * 60 + minute) * 60_000_000 + (seconds * 1e6 + 0.5) as i64) * 1000;
            if nanos <= NANOS_PER_DAY {
                return Ok(nanos);
            }
        }
        bail!(BadInput, "there is no time with hour {hour}, minute {minute} and second {seconds}")
    }
}

fn make_timestamp(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, PARTS)?, DType::TIMESTAMP, |call| {
        let (date_at, time_at) = (dates(call), clock_times(call, 3));
        rows(call, &DType::TIMESTAMP, |row| {
            let midnight = i64::from(date_at(row)?) * Interval::MICROS_PER_DAY;
            midnight.checked_add(time_at(row)? / 1000).ok_or_else(|| out_of_range(&DType::TIMESTAMP))
        })
    })
    .fallible()
}

fn from_epoch(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::F64])?, DType::TIMESTAMP, |call| {
        let micros = map(full(call, 0)?.values(), |seconds: f64| (seconds * 1e6).round_ties_even())?;
        if micros.iter().fold(true, |small, micros| small & (micros.abs() < 2e15)) {
            return Ok(Column::new(DType::TIMESTAMP, map(&micros, small_to_i64)?));
        }
        rows(call, &DType::TIMESTAMP, |row| match micros[row] {
            micros if micros.abs() < i64::MAX as f64 => Ok(micros as i64),
            _ => Err(out_of_range(&DType::TIMESTAMP)),
        })
    })
    .fallible()
}

fn epoch_in(arguments: &[Argument], unit: TimeUnit) -> Result<BoundScalar> {
    let (input, from, output, to) = match arguments[0].dtype {
        dtype if dtype.is_numeric() => {
            let fine = unit.max(TimeUnit::Micro);
            (accept(&arguments[0], &DType::I64)?, unit, DType::Timestamp(fine), fine)
        }
        DType::Time => (DType::Time, TimeUnit::Nano, DType::I64, unit),
        _ => {
            let fine = fine_unit(&arguments[0])?;
            (DType::Timestamp(fine), fine, DType::I64, unit)
        }
    };
    if from == to {
        return unchanged([input], output);
    }
    bound([input], output.clone(), move |call| {
        let units = full(call, 0)?;
        if to < from {
            let divisor = Divisor::new(from.per_second() / to.per_second());
            return Ok(Column::new(output.clone(), divisor.divide(units.values(), Rounding::Down)?));
        }
        let (units, factor) = (units.values::<i64>(), to.per_second() / from.per_second());
        rows(call, &output, |row| units[row].checked_mul(factor).ok_or_else(|| out_of_range(&DType::Timestamp(to))))
    })
    .fails_if(to > from)
}

fn change_zone(arguments: &[Argument], to_utc: bool) -> Result<BoundScalar> {
    let (zone, time) = option_and_time(arguments, |argument| !is_time(argument));
    let (zone, unit) = (Zone::get(constant_text(&arguments[zone], "time zone")?)?, fine_unit(&arguments[time])?);
    let (mut inputs, dtype) = (types_of(arguments), DType::Timestamp(unit));
    inputs[time] = dtype.clone();
    bound(inputs, dtype.clone(), move |call| {
        if !to_utc {
            return wall_clock(&full(call, time)?, Some(&zone));
        }
        let (local, mut zone) = (values::<i64>(call, time), zone.clone());
        rows(call, &dtype, |row| Ok(from_wall_clock(local.at(row), unit, &mut zone)))
    })
}

fn multiple(arguments: &[Argument], months: i32, days: i32, micros: i64) -> Result<BoundScalar> {
    let one = Interval { months, days, micros };
    let input = accept(&arguments[0], &DType::I64).or_else(|_| accept(&arguments[0], &DType::F64))?;
    let is_whole = input == DType::I64;
    bound([input], DType::Interval, move |call| {
        let count = values::<i64>(call, 0);
        rows(call, &DType::Interval, |row| {
            let count = count.at(row);
            pack(if is_whole { times(one, count) } else { scaled(one, |part| part * f64::from_bits(count as u64)) })
        })
    })
    .fallible()
}
