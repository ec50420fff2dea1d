//! Dates, times and timestamps in ISO form.

use pilaster_data::TimeUnit;

use super::Style;
use super::calendar::{self, Civil, NANOS_PER_DAY, NANOS_PER_SECOND, SECONDS_PER_DAY};
use super::number::{POWERS_OF_TEN, digit_bytes, short_digits, split_digits, split_sign, write_padded};

/// A date with perhaps a time of day and an offset, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub days: i32,
    /// Nanoseconds since midnight.
    pub time: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// Units since 1970 in UTC, rounded down. No offset means UTC.
    #[inline]
    pub fn timestamp(self, unit: TimeUnit) -> Option<i64> {
        let (seconds, nanos) = calendar::split_seconds(self.time.unwrap_or(0), TimeUnit::Nano);
        let seconds = i64::from(self.days) * SECONDS_PER_DAY + seconds - i64::from(self.offset.unwrap_or(0));
        calendar::join_seconds(seconds, nanos, unit)
    }
}

/// One or two digits, and what follows them.
#[inline(always)]
fn take_small(text: &[u8]) -> Option<(u32, &[u8])> {
    match text {
        [a @ b'0'..=b'9', b @ b'0'..=b'9', rest @ ..] => Some((u32::from((a - b'0') * 10 + (b - b'0')), rest)),
        [a @ b'0'..=b'9', rest @ ..] => Some((u32::from(a - b'0'), rest)),
        _ => None,
    }
}

#[inline(always)]
fn take_two(text: &[u8]) -> Option<(u32, &[u8])> {
    take_small(text).filter(|(_, rest)| rest.len() + 2 == text.len())
}

#[inline(always)]
fn take_date(text: &[u8]) -> Option<(i32, &[u8])> {
    let (year, rest) = match text {
        [b'+' | b'-', unsigned @ ..] => {
            let (digits, rest) = split_digits(unsigned);
            let year = (4..=7).contains(&digits.len()).then(|| short_digits(digits))?? as i32;
            (if text[0] == b'-' { -year } else { year }, rest)
        }
        _ => (short_digits(text.get(..4)?)? as i32, &text[4..]),
    };
    let [separator @ (b'-' | b'/'), rest @ ..] = rest else { return None };
    let (month, rest) = take_small(rest)?;
    let (day, rest) = take_small(rest.strip_prefix(&[*separator])?)?;
    Some((calendar::date(year, month, day)?, rest))
}

/// `:MM[:SS[.fraction]]` as nanoseconds. Digits past the ninth are dropped.
#[inline(always)]
pub(super) fn take_past_hour(text: &[u8]) -> Option<(i64, &[u8])> {
    let (minute, mut rest) = take_small(text.strip_prefix(b":")?)?;
    let (mut second, mut nanos) = (0, 0);
    if let [b':', after @ ..] = rest {
        (second, rest) = take_small(after)?;
        if let [b'.' | b',', after @ ..] = rest {
            let digits;
            (digits, rest) = split_digits(after);
            let digits = digits.get(..digits.len().clamp(1, 9))?;
            nanos = short_digits(digits)? as i64 * POWERS_OF_TEN[9 - digits.len()] as i64;
        }
    }
    (minute < 60 && second < 60).then(|| (i64::from(minute * 60 + second) * NANOS_PER_SECOND + nanos, rest))
}

#[inline(always)]
fn take_time(text: &[u8]) -> Option<(i64, &[u8])> {
    let (hour, rest) = take_small(text)?;
    let (past_hour, rest) = take_past_hour(rest)?;
    let nanos = i64::from(hour) * 3600 * NANOS_PER_SECOND + past_hour;
    (nanos <= NANOS_PER_DAY).then_some((nanos, rest))
}

/// `Z`, `UTC`, `GMT` or `±HH[[:]MM[[:]SS]]`, as seconds east of UTC.
#[inline]
pub fn parse_offset(text: &[u8]) -> Option<i32> {
    if !matches!(text, [b'+' | b'-', ..]) {
        return matches!(text, b"Z" | b"z" | b"UTC" | b"utc" | b"GMT").then_some(0);
    }
    let (negative, text) = split_sign(text);
    let (hours, mut rest) = take_two(text).filter(|&(hours, _)| hours < 24)?;
    let mut seconds = hours * 3600;
    for size in [60, 1] {
        if !rest.is_empty() {
            let count;
            (count, rest) = take_two(rest.strip_prefix(b":").unwrap_or(rest)).filter(|&(count, _)| count < 60)?;
            seconds += count * size;
        }
    }
    rest.is_empty().then_some(if negative { -(seconds as i32) } else { seconds as i32 })
}

/// `YYYY-MM-DD` or `YYYY/MM/DD`, as days since 1970. A year outside 0 to 9999 has a sign.
#[inline]
pub fn parse_date(text: &[u8]) -> Option<i32> {
    take_date(text).and_then(|(days, rest)| rest.is_empty().then_some(days))
}

/// `HH:MM[:SS[.fraction]]`, as nanoseconds since midnight.
#[inline]
pub fn parse_time(text: &[u8]) -> Option<i64> {
    take_time(text).and_then(|(nanos, rest)| rest.is_empty().then_some(nanos))
}

/// A date; then perhaps `T` or a space, and a time; then perhaps an offset.
#[inline]
pub fn parse_moment(text: &[u8]) -> Option<Moment> {
    let (days, rest) = take_date(text)?;
    let (time, rest) = match rest {
        [] => return Some(Moment { days, time: None, offset: None }),
        [b'T' | b't' | b' ', rest @ ..] => take_time(rest)?,
        _ => return None,
    };
    let offset = if rest.is_empty() { None } else { Some(parse_offset(rest.trim_ascii_start())?) };
    Some(Moment { days, time: Some(time), offset })
}

/// What [`parse_moment`] reads, as units since 1970 in UTC.
#[inline]
pub fn parse_timestamp(text: &[u8], unit: TimeUnit) -> Option<i64> {
    parse_moment(text)?.timestamp(unit)
}

/// A template with digits in place of its zeros. Elsewhere the digits are zero.
#[inline(always)]
fn filled(template: &[u8; 8], digits: u64) -> [u8; 8] {
    (u64::from_le_bytes(*template) + digits).to_le_bytes()
}

#[inline]
pub fn write_date(out: &mut Vec<u8>, days: i32) {
    let Civil { year, month, day } = Civil::from_days(days);
    if let year @ 0..=9999 = year as u32 {
        out.extend_from_slice(&filled(b"0000-00-", digit_bytes((year * 10_000 + month * 10).into())));
    } else {
        out.push(if year < 0 { b'-' } else { b'+' });
        write_padded(out, year.unsigned_abs().into(), 6);
        out.extend_from_slice(&filled(b"0000-00-", digit_bytes((month * 10).into()))[4..]);
    }
    out.extend_from_slice(&(0x3030 + (day / 10 + ((day % 10) << 8)) as u16).to_le_bytes());
}

/// Nothing for zero, or else a point and the digits, less their trailing zeros.
#[inline]
pub(super) fn write_fraction(out: &mut Vec<u8>, nanos: u32) {
    if nanos != 0 {
        out.extend_from_slice(&[b'.', b'0' + (nanos / 100_000_000) as u8]);
        write_padded(out, (nanos % 100_000_000).into(), 8);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

#[inline]
pub(super) fn write_clock(out: &mut Vec<u8>, seconds: u64, nanos: u32) {
    let hours = seconds / 3600;
    if hours >= 100 {
        write_padded(out, hours / 100, 1);
    }
    let spaced = hours % 100 * 1_000_000 + seconds / 60 % 60 * 1000 + seconds % 60;
    out.extend_from_slice(&filled(b"00:00:00", digit_bytes(spaced)));
    write_fraction(out, nanos);
}

#[inline]
pub fn write_time(out: &mut Vec<u8>, nanos: i64) {
    let (seconds, nanos) = calendar::split_seconds(nanos, TimeUnit::Nano);
    write_clock(out, seconds.unsigned_abs(), nanos);
}

#[inline]
pub fn write_timestamp(out: &mut Vec<u8>, timestamp: i64, unit: TimeUnit, style: Style) {
    let (seconds, nanos) = calendar::split_seconds(timestamp, unit);
    write_date(out, seconds.div_euclid(SECONDS_PER_DAY).clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    out.push(if style == Style::Sql { b' ' } else { b'T' });
    write_clock(out, seconds.rem_euclid(SECONDS_PER_DAY) as u64, nanos);
    if style != Style::Sql {
        out.push(b'Z');
    }
}
