//! Dates and timestamps as people write them.

use jiff::fmt::strtime::BrokenDownTime;
use pilaster_compute::value::{Moment, calendar, parse_moment, parse_offset, parse_time};

const NANOS_PER_HOUR: i64 = 3_600_000_000_000;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug)]
pub struct Readings {
    /// With the day before the month, then after it. They are equal where the spelling leaves no doubt.
    pub moments: [Option<Moment>; 2],
    /// The year has two digits, so the moments only show that it is a date.
    pub is_short_year: bool,
}

/// `format` is tried first, and then only spellings that leave no doubt.
pub fn read(cell: &[u8], format: Option<&str>) -> Option<Readings> {
    // No type holds a fraction finer than nanoseconds.
    if cell.len() > 29
        && cell.windows(11).any(|run| !run[0].is_ascii_digit() && run[1..].iter().all(u8::is_ascii_digit))
    {
        return None;
    }
    if let Some(moment) = format.and_then(|format| formatted(cell, format)).or_else(|| parse_moment(cell)) {
        return Some(Readings { moments: [Some(moment); 2], is_short_year: false });
    }
    if format.is_some() { None } else { spelled(cell) }
}

fn formatted(cell: &[u8], format: &str) -> Option<Moment> {
    let parts = BrokenDownTime::parse(format, cell).ok()?;
    let (date, time) = match parts.to_date() {
        Ok(date) => (date, parts.hour().map(|_| parts.to_time()).transpose().ok()?),
        Err(_) => {
            let utc = jiff::tz::Offset::UTC.to_datetime(parts.to_timestamp().ok()?);
            return Some(Moment { offset: Some(0), ..civil_moment(utc.date(), Some(utc.time()))? });
        }
    };
    Some(Moment { offset: parts.offset().map(|offset| offset.seconds()), ..civil_moment(date, time)? })
}

fn civil_moment(date: jiff::civil::Date, time: Option<jiff::civil::Time>) -> Option<Moment> {
    let days = calendar::date(date.year().into(), date.month() as u32, date.day() as u32)?;
    let time = time.map(|time| time.duration_since(jiff::civil::Time::midnight()).as_nanos() as i64);
    Some(Moment { days, time, offset: None })
}

#[derive(Clone, Copy)]
enum Part {
    Number { value: u32, digits: usize },
    Month(u32),
}

fn split_while(text: &[u8], keep: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| keep(byte)).count())
}

/// The place in `names` of the word that starts `text`, whole or cut to three letters or more, and what follows.
fn take_name<'a>(text: &'a [u8], names: &[&str]) -> Option<(u32, &'a [u8])> {
    let (word, rest) = split_while(text, u8::is_ascii_alphabetic);
    let starts = |name: &&str| name.as_bytes().get(..word.len().max(3)).is_some_and(|s| s.eq_ignore_ascii_case(word));
    Some((names.iter().position(starts)? as u32, rest))
}

fn take_part(text: &[u8]) -> Option<(Part, &[u8])> {
    let (digits, rest) = split_while(text, u8::is_ascii_digit);
    if !(1..=4).contains(&digits.len()) {
        return take_name(text, &MONTHS).map(|(month, rest)| (Part::Month(month + 1), rest));
    }
    let value = digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    let is_ordinal = matches!(rest.get(..2), Some(b"st" | b"nd" | b"rd" | b"th"));
    Some((Part::Number { value, digits: digits.len() }, &rest[if is_ordinal { 2 } else { 0 }..]))
}

fn take_gap(text: &[u8]) -> (&[u8], &[u8]) {
    split_while(text, |byte| b" ,./-".contains(byte))
}

fn spelled(cell: &[u8]) -> Option<Readings> {
    use Part::{Month, Number};
    let text = take_name(cell, &WEEKDAYS).map_or(cell, |(_, rest)| take_gap(rest).1);
    let (first, rest) = take_part(text)?;
    let (gap, rest) = take_gap(rest);
    let (second, rest) = take_part(rest)?;
    let (second_gap, rest) = take_gap(rest);
    let (third, rest) = take_part(rest)?;
    let is_even = gap == second_gap && matches!(gap, b"/" | b"-" | b"." | b". ");
    // Each order is a month and a day.
    let (year, year_digits, orders) = match (first, second, third) {
        (Number { value: year, digits: 4 }, Month(month), Number { value: day, digits: ..=2 }) => {
            (year, 4, [(month, day); 2])
        }
        (Number { value: day, digits: ..=2 }, Month(month), Number { value: year, digits })
        | (Month(month), Number { value: day, digits: ..=2 }, Number { value: year, digits }) => {
            (year, digits, [(month, day); 2])
        }
        _ if !is_even => return None,
        // 2024.1.5 is more often a version.
        (Number { value: year, digits: 4 }, Number { value: month, digits: m }, Number { value: day, digits: d })
            if gap != b"." || (m, d) == (2, 2) =>
        {
            (year, 4, [(month, day); 2])
        }
        (
            Number { value: a, digits: m @ ..=2 },
            Number { value: b, digits: d @ ..=2 },
            Number { value: year, digits },
        ) if gap != b"." || (m, d) == (2, 2) || digits == 4 && (1900..2100).contains(&year) => {
            (year, digits, [(b, a), (a, b)])
        }
        _ => return None,
    };
    let (time, offset) = if rest.is_empty() { (None, None) } else { clock(rest)? };
    let is_short_year = year_digits == 2;
    let moments =
        orders.map(|(month, day)| Some(Moment { days: calendar::date(year as i32, month, day)?, time, offset }));
    (is_short_year || year_digits == 4 && moments != [None; 2]).then_some(Readings { moments, is_short_year })
}

/// The time of day and offset that follow a date.
fn clock(text: &[u8]) -> Option<(Option<i64>, Option<i32>)> {
    let text = [&b", "[..], b" ", b"T"].iter().find_map(|gap| text.strip_prefix(*gap))?.trim_ascii_start();
    let (time, rest) = split_while(text, |byte| byte.is_ascii_digit() || b":.,".contains(byte));
    let (mut nanos, mut rest) = (parse_time(time)?, rest.trim_ascii_start());
    if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', after @ ..] = rest {
        if !(1..=12).contains(&(nanos / NANOS_PER_HOUR)) {
            return None;
        }
        nanos = nanos % (12 * NANOS_PER_HOUR) + if half.eq_ignore_ascii_case(&b'p') { 12 * NANOS_PER_HOUR } else { 0 };
        rest = after.trim_ascii_start();
    }
    Some((Some(nanos), if rest.is_empty() { None } else { Some(parse_offset(rest)?) }))
}
