//! The fields of dates, times and intervals.

use pilaster_compute::value::calendar::{
    self, Civil, MONTH_NAMES, NANOS_PER_SECOND, SECONDS_PER_DAY, WEEKDAY_NAMES, iso_weekday,
};
use pilaster_compute::value::{IntervalUnit, interval_unit};
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{Buf, Column, DType, Error, Interval, Result, TimeUnit, View, bail};

use super::clock::{days_of, per_day, wall_clock};
use super::{instant_type, is_time, option_and_time, zone_for};
use crate::binding::{Properties, bound, constant_text, functions};
use crate::division::{Divisor, Rounding};
use crate::kernel::{finish, full, map, unary};

functions! {
    "year" ("time", "zone?") ["year"] "The year." => |a| bind(Part::Year, a);
    "quarter" ("time", "zone?") ["quarter"] "The quarter, 1 to 4." => |a| bind(Part::Quarter, a);
    "month" ("time", "zone?") ["month"] "The month, 1 to 12." => |a| bind(Part::Month, a);
    "week" ("time", "zone?") ["week", "weekofyear"] "The ISO week, 1 to 53." => |a| bind(Part::Week, a);
    "day" ("time", "zone?") ["day", "dayofmonth"] "The day of the month." => |a| bind(Part::Day, a);
    "weekday" ("time", "zone?") ["isodow"] "1 for Monday to 7 for Sunday." => |a| bind(Part::IsoWeekday, a);
    "dayOfWeek" ("time", "zone?") ["dayofweek", "dow", "weekday"] "0 for Sunday to 6 for Saturday."
        => |a| bind(Part::DayOfWeek, a);
    "dayOfYear" ("time", "zone?") ["dayofyear", "doy"] "The day of the year, from 1." => |a| bind(Part::DayOfYear, a);
    "isoYear" ("time", "zone?") ["isoyear"] "The year that the ISO week belongs to." => |a| bind(Part::IsoYear, a);
    "yearWeek" ("time", "zone?") ["yearweek"] "The ISO year and week, as in 202409." => |a| bind(Part::YearWeek, a);
    "decade" ("time", "zone?") ["decade"] "The year divided by ten." => |a| bind(Part::Decade, a);
    "century" ("time", "zone?") ["century"] "The century; the 21st starts in 2001." => |a| bind(Part::Century, a);
    "millennium" ("time", "zone?") ["millennium"] "The millennium." => |a| bind(Part::Millennium, a);
    "hour" ("time", "zone?") ["hour"] "The hour, 0 to 23." => |a| bind(Part::Hour, a);
    "minute" ("time", "zone?") ["minute"] "The minute, 0 to 59." => |a| bind(Part::Minute, a);
    "second" ("time", "zone?") ["second"] "The whole seconds, 0 to 59."
        => |a| bind(Part::InMinute(NANOS_PER_SECOND), a);
    "millisecond" ("time", "zone?") ["millisecond"] "Milliseconds into the minute."
        => |a| bind(Part::InMinute(1_000_000), a);
    "microsecond" ("time", "zone?") ["microsecond"] "Microseconds into the minute."
        => |a| bind(Part::InMinute(1_000), a);
    "nanosecond" ("time", "zone?") ["nanosecond"] "Nanoseconds into the minute." => |a| bind(Part::InMinute(1), a);
    "epoch" ("time") ["epoch"] "Seconds since 1970, or in an interval, as a float." => |a| bind(Part::Epoch, a);
    "datePart" ("time", "part", "zone?") ["date_part", "datepart"]
        "The field with a name, such as `'year'` or `'isodow'`. SQL puts the name first." => date_part;
    "dayName" ("time", "zone?") ["dayname"] "The day of the week, in English."
        => |a| name(Part::IsoWeekday, &WEEKDAY_NAMES, a);
    "monthName" ("time", "zone?") ["monthname"] "The month, in English." => |a| name(Part::Month, &MONTH_NAMES, a);
    "date" ("time", "zone?") ["date"] "The date of a timestamp, or of ISO text." => date;
    "lastDay" ("time") ["last_day"] "The last date of the month." => last_day;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Millennium,
    Century,
    Decade,
    Year,
    IsoYear,
    Quarter,
    Month,
    YearWeek,
    Week,
    Day,
    DayOfYear,
    DayOfWeek,
    IsoWeekday,
    Hour,
    Minute,
    /// Units of this many nanoseconds.
    InMinute(i64),
    Epoch,
}

impl Part {
    fn parse(name: &str) -> Result<Part> {
        const KNOWN: &str = "year quarter month week day dow isodow doy isoyear hour minute second epoch";
        Ok(match (name.to_ascii_lowercase().as_str(), interval_unit(name.as_bytes())) {
            (_, Some(IntervalUnit::Months(12_000))) => Part::Millennium,
            (_, Some(IntervalUnit::Months(1200))) => Part::Century,
            (_, Some(IntervalUnit::Months(120))) => Part::Decade,
            (_, Some(IntervalUnit::Months(12))) => Part::Year,
            (_, Some(IntervalUnit::Months(3))) => Part::Quarter,
            (_, Some(IntervalUnit::Months(_))) => Part::Month,
            ("weekofyear" | "isoweek", _) | (_, Some(IntervalUnit::Days(7))) => Part::Week,
            ("dayofmonth", _) | (_, Some(IntervalUnit::Days(_))) => Part::Day,
            (_, Some(IntervalUnit::Micros(3_600_000_000))) => Part::Hour,
            (_, Some(IntervalUnit::Micros(60_000_000))) => Part::Minute,
            (_, Some(IntervalUnit::Micros(micros))) => Part::InMinute(micros * 1000),
            ("nanosecond" | "nanoseconds" | "ns", _) => Part::InMinute(1),
            ("isoyear", _) => Part::IsoYear,
            ("yearweek", _) => Part::YearWeek,
            ("doy" | "dayofyear", _) => Part::DayOfYear,
            ("dow" | "dayofweek" | "weekday", _) => Part::DayOfWeek,
            ("isodow", _) => Part::IsoWeekday,
            ("epoch", _) => Part::Epoch,
            _ => return Err(Error::unknown("part of a date", name, KNOWN.split(' '))),
        })
    }

    fn is_of_clock(self) -> bool {
        matches!(self, Part::Hour | Part::Minute | Part::InMinute(_))
    }

    fn of_days(self, days: &[i32]) -> Result<Buf<i64>> {
        let ordinals = |size: i64| {
            let years = Part::Year.of_days(days)?;
            let mut ordinals = Divisor::new(size).divide(&years, Rounding::Up)?;
            // There is no century 0.
            ordinals.iter_mut().for_each(|ordinal| *ordinal -= i64::from(*ordinal <= 0));
            Ok(ordinals)
        };
        let of_thursdays = |part: Part| part.of_days(&map(days, calendar::thursday)?);
        let divided = |numbers: Buf<i64>, size, rounding| Divisor::new(size).divide(&numbers, rounding);
        match self {
            Part::Year => map(days, |days| i64::from(Civil::from_days(days).year)),
            Part::Quarter => map(days, |days| i64::from(Civil::from_days(days).month.div_ceil(3))),
            Part::Month => map(days, |days| i64::from(Civil::from_days(days).month)),
            Part::Day => map(days, |days| i64::from(Civil::from_days(days).day)),
            Part::DayOfYear => map(days, |days| i64::from(calendar::day_of_year(days))),
            Part::IsoWeekday => map(days, |days| i64::from(iso_weekday(days))),
            Part::DayOfWeek => map(days, |days| i64::from(iso_weekday(days) % 7)),
            Part::Millennium => ordinals(1000),
            Part::Century => ordinals(100),
            Part::Decade => divided(Part::Year.of_days(days)?, 10, Rounding::TowardZero),
            Part::IsoYear => of_thursdays(Part::Year),
            Part::Week => divided(of_thursdays(Part::DayOfYear)?, 7, Rounding::Up),
            Part::YearWeek => {
                let (years, weeks) = (Part::IsoYear.of_days(days)?, Part::Week.of_days(days)?);
                let joined = |(&year, &week): (&i64, &i64)| year * 100 + if year > 0 { week } else { -week };
                Buf::collect(years.iter().zip(weeks.iter()).map(joined))
            }
            _ => Buf::filled(days.len(), 0),
        }
    }

    fn of_clock(self, times: &[i64], unit: TimeUnit) -> Result<Buf<i64>> {
        let (cycle_seconds, nanos) = match self {
            Part::InMinute(nanos) => (60, nanos),
            Part::Minute => (3600, 60 * NANOS_PER_SECOND),
            _ => (SECONDS_PER_DAY, 3600 * NANOS_PER_SECOND),
        };
        let (cycle, size) = (Divisor::new(cycle_seconds * unit.per_second()), Divisor::new(nanos));
        let tick = NANOS_PER_SECOND / unit.per_second();
        Buf::collect(times.iter().map(|&time| size.floor(cycle.split(time).1 * tick)))
    }

    fn of_instants(self, column: &Column) -> Result<Buf<i64>> {
        match *column.dtype() {
            DType::Timestamp(unit) if self.is_of_clock() => self.of_clock(column.values(), unit),
            // A time may be 24:00:00.
            DType::Time if self == Part::Hour => map(column.values(), |nanos: i64| nanos / (3600 * NANOS_PER_SECOND)),
            DType::Time => self.of_clock(column.values(), TimeUnit::Nano),
            _ => per_day(column, |days| self.of_days(days)),
        }
    }

    fn of_interval(self, Interval { months, days, micros }: Interval) -> Option<i64> {
        let months = i64::from(months);
        Some(match self {
            Part::Millennium => months / 12_000,
            Part::Century => months / 1200,
            Part::Decade => months / 120,
            Part::Year => months / 12,
            Part::Quarter => months % 12 / 3 + 1,
            Part::Month => months % 12,
            Part::Day => days.into(),
            Part::Hour => micros / 3_600_000_000,
            Part::Minute => micros / 60_000_000 % 60,
            Part::InMinute(size) => micros % 60_000_000 * 1000 / size,
            _ => return None,
        })
    }
}

fn time_type(part: Part, time: &Argument) -> Result<DType> {
    match time.dtype {
        DType::Time if part.is_of_clock() || part == Part::Epoch => Ok(DType::Time),
        DType::Interval if part.of_interval(Interval::default()).is_some() || part == Part::Epoch => {
            Ok(DType::Interval)
        }
        DType::Time | DType::Interval => bail!(Type, "a value of type {} has no such part", time.dtype),
        _ => instant_type(time),
    }
}

/// The input types of a call whose arguments are all text, apart from number `time`.
fn inputs(arguments: &[Argument], time: usize, dtype: DType) -> Vec<DType> {
    (0..arguments.len()).map(|index| if index == time { dtype.clone() } else { DType::String }).collect()
}

fn bind(part: Part, arguments: &[Argument]) -> Result<BoundScalar> {
    extract(part, arguments, 0, arguments.get(1))
}

fn date_part(arguments: &[Argument]) -> Result<BoundScalar> {
    let (name, time) = option_and_time(arguments, |argument| !is_time(argument));
    extract(Part::parse(constant_text(&arguments[name], "name of the part")?)?, arguments, time, arguments.get(2))
}

fn extract(part: Part, arguments: &[Argument], time: usize, zone: Option<&Argument>) -> Result<BoundScalar> {
    let (inputs, zone) =
        (inputs(arguments, time, time_type(part, &arguments[time])?), zone_for(&arguments[time], zone)?);
    if part == Part::Epoch {
        return bound(inputs, DType::F64, move |call| finish(call, &DType::F64, epoch(call.columns[time])?));
    }
    bound(inputs, DType::I64, move |call| {
        let column = call.columns[time];
        let parts = match column.dtype() {
            DType::Interval => map(column.values(), |packed| part.of_interval(Interval::unpack(packed)).unwrap_or(0)),
            _ => part.of_instants(&wall_clock(column, zone.as_ref())?),
        };
        finish(call, &DType::I64, parts?)
    })
}

fn epoch(column: &Column) -> Result<Buf<f64>> {
    match *column.dtype() {
        DType::Date => map(column.values(), |days: i32| f64::from(days) * SECONDS_PER_DAY as f64),
        DType::Interval => map(column.values(), |packed| {
            let Interval { months, days, micros } = Interval::unpack(packed);
            let days = f64::from(months / 12) * 365.25 + f64::from(months % 12) * 30.0 + f64::from(days);
            days * SECONDS_PER_DAY as f64 + micros as f64 / 1e6
        }),
        ref dtype => {
            let per_second =
                if let DType::Timestamp(unit) = dtype { unit.per_second() } else { NANOS_PER_SECOND } as f64;
            map(column.values(), move |units: i64| units as f64 / per_second)
        }
    }
}

fn name(part: Part, names: &'static [&str], arguments: &[Argument]) -> Result<BoundScalar> {
    let zone = zone_for(&arguments[0], arguments.get(1))?;
    let views: Vec<View> = names.iter().map(|name| View::new(name.as_bytes(), 0, 0)).collect();
    bound(inputs(arguments, 0, instant_type(&arguments[0])?), DType::String, move |call| {
        let numbers = part.of_instants(&wall_clock(&full(call, 0)?, zone.as_ref())?)?;
        let views = Buf::collect(numbers.iter().map(|&number| views[number as usize - 1]))?;
        Ok(Column::with_heap(DType::String, views, pilaster_data::Heap::Text(Default::default())))
    })
}

fn date(arguments: &[Argument]) -> Result<BoundScalar> {
    let zone = zone_for(&arguments[0], arguments.get(1))?;
    let dtype = match arguments[0].dtype {
        DType::String if zone.is_some() => DType::TIMESTAMP,
        DType::String => DType::Date,
        _ => instant_type(&arguments[0])?,
    };
    bound(inputs(arguments, 0, dtype), DType::Date, move |call| days_of(&wall_clock(&full(call, 0)?, zone.as_ref())?))
}

fn last_day(arguments: &[Argument]) -> Result<BoundScalar> {
    instant_type(&arguments[0])?;
    bound([DType::Date], DType::Date, |call| {
        unary(call, &DType::Date, |days: i32| {
            let Civil { year, month, day } = Civil::from_days(days);
            days.saturating_add((calendar::days_in_month(year, month) - day) as i32)
        })
    })
    .cheap()
}
