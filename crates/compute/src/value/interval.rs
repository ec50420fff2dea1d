//! Intervals, as ISO durations (`P1DT2H`) and in SQL's words (`1 day 02:00:00`).

use pilaster_data::Interval;

use super::Style;
use super::number::{divide_rounding, parse_decimal, parse_i64, split_sign, write_int};
use super::temporal::{take_past_hour, write_clock, write_fraction};

/// A unit of time, as a multiple of one of an interval's three parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    Months(i64),
    Days(i64),
    Micros(i64),
}

use IntervalUnit::{Days, Micros, Months};

const HOUR: IntervalUnit = Micros(3_600_000_000);
const MINUTE: IntervalUnit = Micros(60_000_000);
const SECOND: IntervalUnit = Micros(1_000_000);

/// Reads a unit's name or abbreviation, singular or plural, in any case.
pub fn interval_unit(name: &[u8]) -> Option<IntervalUnit> {
    let mut buffer = [0; 16];
    let lower = buffer.get_mut(..name.len())?;
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    let lower = &*lower;
    Some(match lower.strip_suffix(b"s").filter(|singular| singular.len() > 1).unwrap_or(lower) {
        b"millennium" | b"millennia" | b"mil" => Months(12_000),
        b"century" | b"centurie" | b"cent" | b"c" => Months(1200),
        b"decade" | b"dec" => Months(120),
        b"year" | b"yr" | b"y" => Months(12),
        b"quarter" => Months(3),
        b"month" | b"mon" => Months(1),
        b"week" | b"w" => Days(7),
        b"day" | b"d" => Days(1),
        b"hour" | b"hr" | b"h" => HOUR,
        b"minute" | b"min" | b"m" => MINUTE,
        b"second" | b"sec" | b"s" => SECOND,
        b"millisecond" | b"msecond" | b"msec" | b"ms" => Micros(1000),
        b"microsecond" | b"usecond" | b"usec" | b"us" => Micros(1),
        _ => return None,
    })
}

#[derive(Default)]
struct Total {
    months: i128,
    days: i128,
    micros: i128,
}

impl Total {
    /// A fraction of a month spills into days, and of a day into microseconds; one of a year rounds to months.
    fn add(&mut self, number: &[u8], unit: IntervalUnit) -> Option<()> {
        const ONE: i128 = 1_000_000_000;
        let (count, _) = parse_decimal(number, 27, 9)?;
        let (mut days, mut micros) = (0, 0);
        match unit {
            Months(size @ 12..) => self.months += divide_rounding(count * i128::from(size), ONE),
            Months(size) => {
                self.months += count * i128::from(size) / ONE;
                days = count * i128::from(size) % ONE * 30;
                days = if size == 1 { days } else { divide_rounding(days, ONE) * ONE };
            }
            Days(size) => days = count * i128::from(size),
            Micros(size) => micros = count * i128::from(size),
        }
        self.days += days / ONE;
        self.micros += divide_rounding(micros + days % ONE * i128::from(Interval::MICROS_PER_DAY), ONE);
        self.micros.abs().lt(&(1 << 100)).then_some(())
    }

    fn finish(self, negative: bool) -> Option<Interval> {
        let sign = if negative { -1 } else { 1 };
        let interval = Interval {
            months: (sign * self.months).try_into().ok()?,
            days: (sign * self.days).try_into().ok()?,
            micros: (sign * self.micros).try_into().ok()?,
        };
        interval.pack().is_ok().then_some(interval)
    }
}

fn split_while(text: &[u8], keep: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !keep(byte)).unwrap_or(text.len()))
}

fn split_number(text: &[u8]) -> (&[u8], &[u8]) {
    split_while(text, |byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+'))
}

/// Reads either form. What it gives can always be packed.
pub fn parse_interval(text: &[u8]) -> Option<Interval> {
    match split_sign(text) {
        (negative, [b'P', rest @ ..]) if !rest.is_empty() => parse_iso(rest)?.finish(negative),
        _ => {
            let ago = text.len().checked_sub(4).filter(|&at| text[at..].eq_ignore_ascii_case(b" ago"));
            parse_words(&text[..ago.unwrap_or(text.len())])?.finish(ago.is_some())
        }
    }
}

fn parse_iso(mut text: &[u8]) -> Option<Total> {
    let (mut total, mut in_time) = (Total::default(), false);
    while !text.is_empty() {
        if let (false, [b'T', rest @ ..]) = (in_time, text) {
            (in_time, text) = (true, rest);
        }
        let (number, rest) = split_number(text);
        let unit = match (in_time, rest.first()?) {
            (false, b'Y') => Months(12),
            (false, b'M') => Months(1),
            (false, b'W') => Days(7),
            (false, b'D') => Days(1),
            (true, b'H') => HOUR,
            (true, b'M') => MINUTE,
            (true, b'S') => SECOND,
            _ => return None,
        };
        total.add(number, unit)?;
        text = &rest[1..];
    }
    Some(total)
}

fn parse_words(text: &[u8]) -> Option<Total> {
    let whole = text.strip_prefix(b"@").unwrap_or(text).trim_ascii();
    let (mut total, mut text) = (Total::default(), whole);
    loop {
        let (number, rest) = split_number(text);
        if rest.starts_with(b":") {
            let (past_hour, rest) = take_past_hour(rest)?;
            let micros = i128::from(parse_i64(number)?).abs() * 3_600_000_000 + i128::from(past_hour / 1000);
            total.micros += if number.starts_with(b"-") { -micros } else { micros };
            text = rest;
        } else {
            let (name, rest) = split_while(rest.trim_ascii_start(), u8::is_ascii_alphabetic);
            total.add(number, if number.len() == whole.len() { SECOND } else { interval_unit(name)? })?;
            text = rest.strip_prefix(b",").unwrap_or(rest);
        }
        text = text.trim_ascii_start();
        if text.is_empty() {
            return Some(total);
        }
    }
}

pub fn write_interval(out: &mut Vec<u8>, interval: Interval, style: Style) {
    let Interval { months, days, micros } = interval;
    let calendar = [(months / 12, " year", b'Y'), (months % 12, " month", b'M'), (days, " day", b'D')];
    let calendar = calendar.into_iter().filter(|&(count, ..)| count != 0);
    let needs_clock = micros != 0 || (months == 0 && days == 0);
    let sign: &[u8] = if micros < 0 { b"-" } else { b"" };
    let (seconds, nanos) = (micros.unsigned_abs() / 1_000_000, (micros.unsigned_abs() % 1_000_000) as u32 * 1000);
    if style == Style::Sql {
        for (count, word, _) in calendar {
            write_int(out, count);
            out.extend_from_slice(word.as_bytes());
            out.extend_from_slice(if count.unsigned_abs() == 1 { b" " } else { b"s " });
        }
        if needs_clock {
            out.extend_from_slice(sign);
            write_clock(out, seconds, nanos);
        } else {
            out.pop();
        }
        return;
    }
    out.push(b'P');
    for (count, _, letter) in calendar {
        write_int(out, count);
        out.push(letter);
    }
    if needs_clock {
        out.push(b'T');
        for (count, nanos, letter) in
            [(seconds / 3600, 0, b'H'), (seconds / 60 % 60, 0, b'M'), (seconds % 60, nanos, b'S')]
        {
            if count != 0 || nanos != 0 || (micros == 0 && letter == b'S') {
                out.extend_from_slice(sign);
                write_int(out, count);
                write_fraction(out, nanos);
                out.push(letter);
            }
        }
    }
}
