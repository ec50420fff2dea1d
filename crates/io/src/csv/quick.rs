//! Parsers for the usual spelling of each type, which read whole words and may look past a cell into the margins.
//!
//! Each gives `None` for anything unusual, and otherwise what the general parsers would.

use pilaster_compute::value::{ZEROS, calendar, combine_digits, non_digits, parse_f64, parse_offset};
use pilaster_data::{TimeUnit, View};

pub static POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline(always)]
pub fn word(bytes: &[u8], at: usize) -> u64 {
    bytemuck::pod_read_unaligned::<u64>(&bytes[at..at + 8]).to_le()
}

/// The first `len` bytes of a word, where `len` is 1 to 8.
#[inline(always)]
fn leading_digits(word: u64, len: usize) -> Option<u64> {
    let digits = (word ^ ZEROS) << (64 - 8 * len);
    (non_digits(digits) == 0).then(|| combine_digits(digits))
}

/// From 1 to 19 digits.
#[inline(always)]
fn digits(bytes: &[u8], start: usize, end: usize) -> Option<u64> {
    let part = |at: usize, len: usize| leading_digits(word(bytes, at), len);
    match end.wrapping_sub(start) {
        len @ 1..=8 => part(start, len),
        len @ 9..=16 => Some(part(start, len - 8)? * POWERS[8] + part(end - 8, 8)?),
        len @ 17..=19 => Some(part(start, len - 16)? * POWERS[16] + part(end - 16, 8)? * POWERS[8] + part(end - 8, 8)?),
        _ => None,
    }
}

#[inline(always)]
pub fn integer(bytes: &[u8], start: usize, end: usize) -> Option<i64> {
    let negative = bytes[start] == b'-';
    let start = start + usize::from(negative);
    let magnitude = i64::try_from(digits(bytes, start, end)?).ok()?;
    let is_padded = (bytes[start] == b'0') & (end - start > 1);
    (!is_padded).then_some(if negative { -magnitude } else { magnitude })
}

#[derive(Clone, Copy)]
pub struct Decimal {
    pub negative: bool,
    /// Below 10^15.
    pub digits: u64,
    pub scale: usize,
}

/// Up to 7 digits, then perhaps `mark` and up to 8 more.
#[inline(always)]
pub fn decimal(bytes: &[u8], start: usize, end: usize, mark: u8) -> Option<Decimal> {
    let negative = bytes[start] == b'-';
    let start = start + usize::from(negative);
    let head = word(bytes, start) ^ ZEROS;
    let whole_len = non_digits(head).trailing_zeros() as usize / 8;
    if !(1..8).contains(&whole_len) | (head as u8 == 0) & (whole_len > 1) {
        return None;
    }
    let (whole, point) = (combine_digits(head << (64 - 8 * whole_len)), start + whole_len);
    let scale = end.wrapping_sub(point + 1);
    if (1..=8).contains(&scale) && bytes[point] == mark {
        let digits = whole * POWERS[scale] + leading_digits(word(bytes, point + 1), scale)?;
        return Some(Decimal { negative, digits, scale });
    }
    (point == end).then_some(Decimal { negative, digits: whole, scale: 0 })
}

#[inline(always)]
pub fn float(bytes: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
    static DIVISORS: [f64; 9] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
    let Some(Decimal { negative, digits, scale }) = decimal(bytes, start, end, mark) else {
        return if mark == b'.' { long_float(&bytes[start..end]) } else { None };
    };
    // Both operands are exact, so the quotient is rounded correctly.
    let magnitude = digits as i64 as f64 / DIVISORS[scale];
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

#[inline(never)]
fn long_float(cell: &[u8]) -> Option<f64> {
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let is_usual = matches!(unsigned, [b'1'..=b'9', ..] | [b'0', b'.', ..]);
    // A longer whole number might be rounded.
    let is_safe = is_usual && (unsigned.len() <= 15 || unsigned.contains(&b'.'));
    is_safe.then(|| parse_f64(cell))?.filter(|value| value.is_normal())
}

#[inline(always)]
pub fn boolean(bytes: &[u8], start: usize, end: usize) -> Option<u8> {
    let lower = word(bytes, start) | 0x2020_2020_2020_2020;
    let is_true = (end - start == 4) & (lower as u32 == u32::from_le_bytes(*b"true"));
    let is_false = (end - start == 5) & (lower << 24 == u64::from_le_bytes(*b"\0\0\0false"));
    (is_true | is_false).then_some(is_true.into())
}

/// If `word` is `pattern` with digits for its zeros: in each byte, the two-digit number that starts there.
#[inline(always)]
fn digit_pairs(word: u64, pattern: [u8; 8]) -> Option<[u8; 8]> {
    let marks = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0 } else { 0xff }));
    let digits = word ^ u64::from_le_bytes(pattern);
    (non_digits(digits) | digits & marks == 0).then(|| (digits * 10 + (digits >> 8)).to_le_bytes())
}

/// The `YYYY-MM-DD` at `start`.
#[inline(always)]
fn days(bytes: &[u8], start: usize) -> Option<i32> {
    let century = digit_pairs(word(bytes, start), *b"0000-00-")?[0];
    let [year, _, _, month, _, _, day, _] = digit_pairs(word(bytes, start + 2), *b"00-00-00")?;
    calendar::date(i32::from(century) * 100 + i32::from(year), month.into(), day.into())
}

#[inline(always)]
pub fn date(bytes: &[u8], start: usize, end: usize) -> Option<i32> {
    if end - start == 10 { days(bytes, start) } else { None }
}

/// `YYYY-MM-DD HH:MM:SS`, then perhaps a fraction and an offset, which only a file that `is_utc` may leave out.
#[inline(always)]
pub fn timestamp(bytes: &[u8], start: usize, end: usize, unit: TimeUnit, is_utc: bool) -> Option<i64> {
    if end - start < 19 || !matches!(bytes[start + 10], b'T' | b' ') {
        return None;
    }
    let [hour, _, _, minute, _, _, second, _] = digit_pairs(word(bytes, start + 11), *b"00:00:00")?;
    if (hour > 23) | (minute > 59) | (second > 59) {
        return None;
    }
    let (places, mut at, mut fraction) = (3 * unit as usize, start + 19, 0);
    if at < end && bytes[at] == b'.' {
        let mut len = non_digits(word(bytes, at + 1) ^ ZEROS).trailing_zeros() as usize / 8;
        len += usize::from(len == 8 && bytes[at + 9].is_ascii_digit());
        fraction = digits(bytes, at + 1, at + 1 + len)?.checked_mul(POWERS[places.checked_sub(len)?])?;
        at += 1 + len;
    }
    let offset = match bytes.get(at..end)? {
        [] => is_utc.then_some(0)?,
        b"Z" => 0,
        offset => parse_offset(offset)?,
    };
    let clock = i32::from(hour) * 3600 + i32::from(minute) * 60 + i32::from(second) - offset;
    let seconds = i64::from(days(bytes, start)?) * 86_400 + i64::from(clock);
    seconds.checked_mul(POWERS[places] as i64)?.checked_add(fraction as i64)
}

/// For each length up to one past the longest inline: the bits of a view that hold text, then those of its offset.
static VIEW_MASKS: [[u64; 4]; View::MAX_INLINE + 2] = {
    let mut masks = [[u64::MAX << 32, 0, u64::MAX << 32, 0]; View::MAX_INLINE + 2];
    let mut len = 0;
    while len <= View::MAX_INLINE {
        let text = ((1_u128 << (8 * len)) - 1) << 32;
        masks[len] = [text as u64, (text >> 64) as u64, 0, 0];
        len += 1;
    }
    masks
};

/// The cell as a view into heap buffer 0, which is `bytes`.
#[inline(always)]
pub fn view(bytes: &[u8], start: usize, end: usize) -> View {
    let (len, around) = (end - start, &bytes[start - 4..start + 12]);
    let [low, high, offset, _] = VIEW_MASKS[len.min(View::MAX_INLINE + 1)];
    let (low, high) = (word(around, 0) & low | len as u64, word(around, 8) & high | (start as u64) << 32 & offset);
    View(u128::from(high) << 64 | u128::from(low))
}
