//! The proleptic Gregorian calendar, over days since 1970. The year before 1 is 0.

use pilaster_data::{Interval, TimeUnit};

pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;

pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Counting from March puts the leap day last.
const DAYS_BEFORE_EPOCH: i64 = 719_468;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
}

impl Civil {
    /// Branch-free and all in 32 bits, so that a loop over it vectorises.
    #[inline(always)]
    pub fn from_days(days: i32) -> Civil {
        const LOWEST: i64 = i32::MIN as i64 + DAYS_BEFORE_EPOCH;
        const ERA: u32 = DAYS_PER_ERA as u32;
        let above_lowest = days as u32 ^ 1 << 31;
        let era = (above_lowest / ERA) as i32 + LOWEST.div_euclid(DAYS_PER_ERA) as i32;
        let quarters = 4 * (above_lowest % ERA + LOWEST.rem_euclid(DAYS_PER_ERA) as u32) + 3;
        let (century, in_century) = (quarters / ERA, (quarters % ERA) | 3);
        let (year, in_year) = (in_century / 1461, in_century % 1461 / 4);
        let month = (2141 * in_year + 197_913) >> 16;
        let next_year = u32::from(month > 12);
        Civil {
            year: era * 400 + (century * 100 + year + next_year) as i32,
            month: month - 12 * next_year,
            day: in_year - ((979 * month - 2919) >> 5) + 1,
        }
    }

    /// The month is 1 to 12.
    #[inline(always)]
    pub fn to_days(self) -> i64 {
        let early = self.month <= 2;
        let year = i64::from(self.year) - i64::from(early);
        let in_year = (979 * (self.month + 12 * u32::from(early)) - 2919) >> 5;
        let century = year.div_euclid(100);
        year * 365 + (year >> 2) - century + (century >> 2) + i64::from(in_year + self.day) - 1 - DAYS_BEFORE_EPOCH
    }

    /// Months since January of year 0.
    #[inline(always)]
    pub fn month_number(self) -> i64 {
        i64::from(self.year) * 12 + i64::from(self.month) - 1
    }
}

/// Days since 1970, if there is such a date.
#[inline]
pub fn date(year: i32, month: u32, day: u32) -> Option<i32> {
    let exists = (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day);
    date_from_days(exists.then(|| Civil { year, month, day }.to_days())?)
}

/// A date is refused unless a timestamp in microseconds reaches it, so that widening one never fails.
#[inline]
pub fn date_from_days(days: i64) -> Option<i32> {
    (days.unsigned_abs() <= (i64::MAX / Interval::MICROS_PER_DAY) as u64).then_some(days as i32)
}

#[inline(always)]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    let leap = year & if year % 25 == 0 { 15 } else { 3 } == 0;
    if month == 2 { 28 + u32::from(leap) } else { 30 + ((month ^ month >> 3) & 1) }
}

/// 1 for Monday to 7 for Sunday.
#[inline(always)]
pub fn iso_weekday(days: i32) -> i32 {
    (days % 7 + 10) % 7 + 1
}

/// From 1.
#[inline(always)]
pub fn day_of_year(days: i32) -> i32 {
    let Civil { year, month, day } = Civil::from_days(days);
    let with_30_in_february = (367 * month - 362) / 12 + day;
    (with_30_in_february - u32::from(month > 2) * (30 - days_in_month(year, 2))) as i32
}

/// The ISO year and week: those of the week's Thursday.
#[inline(always)]
pub fn iso_week(days: i32) -> (i32, i32) {
    (Civil::from_days(thursday(days)).year, (day_of_year(thursday(days)) + 6) / 7)
}

/// The Thursday of the same ISO week.
#[inline(always)]
pub fn thursday(days: i32) -> i32 {
    days.saturating_add(4 - iso_weekday(days))
}

/// The same day of a later month, or that month's last.
#[inline]
pub fn add_months(days: i32, months: i64) -> Option<i32> {
    let start = Civil::from_days(days);
    let number = start.month_number().checked_add(months)?;
    let (year, month) = (number.div_euclid(12).try_into().ok()?, number.rem_euclid(12) as u32 + 1);
    Civil { year, month, day: start.day.min(days_in_month(year, month)) }.to_days().try_into().ok()
}

/// Adds months, then days, then the rest. The unit is no coarser than microseconds.
#[inline]
pub fn add_interval(timestamp: i64, unit: TimeUnit, interval: Interval) -> Option<i64> {
    let per_day = unit.per_second() * SECONDS_PER_DAY;
    let mut days = i64::from(interval.days);
    if interval.months != 0 {
        let day = timestamp.div_euclid(per_day);
        days += i64::from(add_months(day.try_into().ok()?, interval.months.into())?) - day;
    }
    let rest = i128::from(interval.micros) * i128::from(unit.per_second() / 1_000_000);
    (i128::from(timestamp) + i128::from(days) * i128::from(per_day) + rest).try_into().ok()
}

/// Whole seconds, rounded down, and the nanoseconds left.
#[inline(always)]
pub fn split_seconds(timestamp: i64, unit: TimeUnit) -> (i64, u32) {
    let split = |per_second: i64| {
        (timestamp.div_euclid(per_second), (timestamp.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second)) as u32)
    };
    // Constant divisors become multiplications.
    match unit {
        TimeUnit::Second => (timestamp, 0),
        TimeUnit::Milli => split(1_000),
        TimeUnit::Micro => split(1_000_000),
        TimeUnit::Nano => split(NANOS_PER_SECOND),
    }
}

/// The reverse of [`split_seconds`], rounding down.
#[inline(always)]
pub fn join_seconds(seconds: i64, nanos: u32, unit: TimeUnit) -> Option<i64> {
    let (per_second, part) = match unit {
        TimeUnit::Second => (1, 0),
        TimeUnit::Milli => (1_000, nanos / 1_000_000),
        TimeUnit::Micro => (1_000_000, nanos / 1_000),
        TimeUnit::Nano => (NANOS_PER_SECOND, nanos),
    };
    (i128::from(seconds) * i128::from(per_second) + i128::from(part)).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_agree_with_jiff() {
        let mut expected = jiff::civil::date(-801, 1, 1);
        let first = date(-801, 1, 1).unwrap();
        for days in first..first + 1_200_000 {
            let civil = Civil::from_days(days);
            let parts = (expected.year().into(), expected.month() as u32, expected.day() as u32);
            assert_eq!((civil.year, civil.month, civil.day), parts);
            assert_eq!(date(civil.year, civil.month, civil.day), Some(days));
            assert_eq!(iso_weekday(days), i32::from(expected.weekday().to_monday_one_offset()));
            expected = expected.tomorrow().unwrap();
        }
        for days in [i32::MIN, 0, i32::MAX] {
            assert_eq!(Civil::from_days(days).to_days(), i64::from(days));
        }
        assert_eq!(date(1970, 1, 1), Some(0));
    }
}
