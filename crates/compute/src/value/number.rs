//! Integers, floats, exact decimals and booleans.

use pilaster_data::Native;

use super::Style;

pub static POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Whether the text starts with a minus, and what follows its sign.
#[inline(always)]
pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Eight characters, exclusive-or this, are their digits.
pub const ZEROS: u64 = u64::from_le_bytes(*b"00000000");

/// The top bit of each byte that is over 9. It is exact up to the first such byte.
#[inline(always)]
pub fn non_digits(digits: u64) -> u64 {
    (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080
}

/// Eight digits, the first in the lowest byte. Each product merges neighbouring lanes into one of twice the width.
#[inline(always)]
pub fn combine_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[inline(always)]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    let digits = u64::from_le_bytes(bytes) ^ ZEROS;
    (non_digits(digits) == 0).then(|| combine_digits(digits))
}

/// The value of at most 19 digits.
#[inline(always)]
pub(super) fn short_digits(text: &[u8]) -> Option<u64> {
    let (words, rest) = text.as_chunks::<8>();
    let mut value = 0;
    for word in words {
        value = value * 100_000_000 + eight_digits(*word)?;
    }
    for byte in rest {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        value = value * 10 + u64::from(digit);
    }
    Some(value)
}

/// Digits with an optional sign.
#[inline]
pub fn parse_i64(text: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(text);
    if !(1..=18).contains(&digits.len()) {
        return parse_i128(text)?.try_into().ok();
    }
    let value = short_digits(digits)? as i64;
    Some(if negative { -value } else { value })
}

pub fn parse_i128(text: &[u8]) -> Option<i128> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Also reads `nan`, `inf` and `infinity`, in any case.
#[inline]
pub fn parse_f64(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

#[inline]
pub fn parse_f32(text: &[u8]) -> Option<f32> {
    fast_float2::parse(text).ok()
}

/// `true` or `false`, in any case.
#[inline]
pub fn parse_bool(text: &[u8]) -> Option<bool> {
    if text.eq_ignore_ascii_case(b"true") { Some(true) } else { text.eq_ignore_ascii_case(b"false").then_some(false) }
}

/// A number, perhaps with an exponent, times `10^scale` and rounded half away from zero; and whether that was exact.
/// `None` also if it needs more than `precision` digits.
#[inline]
pub fn parse_decimal(text: &[u8], precision: u8, scale: u8) -> Option<(i128, bool)> {
    let (negative, text) = split_sign(text);
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        _ if whole.is_empty() && fraction.is_empty() => return None,
        [] => 0,
        [b'e' | b'E', exponent @ ..] => i32::try_from(parse_i64(exponent)?).ok()?,
        _ => return None,
    };
    let shift = i64::from(scale) + i64::from(exponent) - fraction.len() as i64;
    let (magnitude, exact) = if whole.len() + fraction.len() <= 18 && (0..=18).contains(&shift) {
        let digits = short_digits(whole)? * POWERS_OF_TEN[fraction.len()] as u64 + short_digits(fraction)?;
        (i128::from(digits) * POWERS_OF_TEN[shift as usize], true)
    } else {
        shift_digits(whole, fraction, shift)?
    };
    (magnitude < POWERS_OF_TEN[usize::from(precision)]).then(|| (if negative { -magnitude } else { magnitude }, exact))
}

#[inline(always)]
pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The digits of both parts, read as one integer, times `10^shift`.
fn shift_digits(whole: &[u8], fraction: &[u8], shift: i64) -> Option<(i128, bool)> {
    let kept = (whole.len() + fraction.len()) as i64 + shift.min(0);
    let (mut value, mut round_up, mut exact) = (0_i128, false, true);
    for (place, digit) in (0..).zip(whole.iter().chain(fraction).map(|byte| byte - b'0')) {
        if place < kept {
            value = value.checked_mul(10)?.checked_add(digit.into())?;
        } else {
            round_up |= place == kept && digit >= 5;
            exact &= digit == 0;
        }
    }
    if shift > 0 && value != 0 {
        value = value.checked_mul(*POWERS_OF_TEN.get(shift as usize)?)?;
    }
    Some((value.checked_add(round_up.into())?, exact))
}

/// `value / divisor`, rounded half away from zero. The divisor is positive.
#[inline]
pub fn divide_rounding(value: i128, divisor: i128) -> i128 {
    let (quotient, remainder) = match (i64::try_from(value), i64::try_from(divisor)) {
        (Ok(value), Ok(divisor)) => (i128::from(value / divisor), i128::from(value % divisor)),
        _ => (value / divisor, value % divisor),
    };
    quotient + if remainder.abs() >= divisor - remainder.abs() { value.signum() } else { 0 }
}

/// The float nearest to a decimal.
#[inline]
pub fn decimal_to_f64(value: i128, scale: u8) -> f64 {
    // One division rounds correctly as long as both its operands are exact.
    if value.unsigned_abs() <= 1 << 53 && scale <= 18 {
        return value as i64 as f64 / POWERS_OF_TEN[usize::from(scale)] as i64 as f64;
    }
    let mut text = [0; 44];
    let len = itoa::Buffer::new().format(value).bytes().zip(&mut text).map(|(byte, slot)| *slot = byte).count();
    text[len..len + 4].copy_from_slice(&[b'e', b'-', b'0' + scale / 10, b'0' + scale % 10]);
    parse_f64(&text[..len + 4]).unwrap_or(f64::NAN)
}

#[inline]
pub fn write_bool(out: &mut Vec<u8>, value: bool) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

#[inline]
pub fn write_int(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The eight digits of a number below 10^8 as the bytes of a little-endian word, each from 0 to 9.
#[inline(always)]
pub(super) fn digit_bytes(value: u64) -> u64 {
    // Each step splits every lane into its two halves: of four digits, then two, then one.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (pairs - 10 * tens) << 8
}

/// At least `width` digits, with zeros in front.
#[inline]
pub fn write_padded(out: &mut Vec<u8>, value: u64, width: usize) {
    if value < 100_000_000 && (1..=8).contains(&width) {
        let digits = digit_bytes(value);
        let unused = (digits.trailing_zeros() as usize / 8).min(8 - width);
        out.extend_from_slice(&(digits >> (8 * unused) | 0x3030_3030_3030_3030).to_le_bytes());
        return out.truncate(out.len() - unused);
    }
    write_long_padded(out, value, width);
}

fn write_long_padded(out: &mut Vec<u8>, value: u64, width: usize) {
    out.resize(out.len() + width.saturating_sub(20), b'0');
    match width.min(20) {
        0 if value < 100_000_000 => write_padded(out, value, 1),
        width => {
            write_padded(out, value / 100_000_000, width.saturating_sub(8).max(1));
            out.extend_from_slice(&(digit_bytes(value % 100_000_000) | 0x3030_3030_3030_3030).to_le_bytes());
        }
    }
}

#[inline]
pub(super) fn write_i64(out: &mut Vec<u8>, value: i64) {
    out.push(b'-');
    out.truncate(out.len() - usize::from(value >= 0));
    write_padded(out, value.unsigned_abs(), 1);
}

/// The shortest text that reads back as the same float. A whole number keeps its `.0`.
#[inline]
pub fn write_float<T: Native + zmij::Float>(out: &mut Vec<u8>, value: T, style: Style) {
    let size = value.to_f64().abs();
    if size.is_finite() && (style != Style::Sql || (1e-3..1e12).contains(&size)) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_unusual_float(out, &format!("{value:?}"), style);
    }
}

#[cold]
fn write_unusual_float(out: &mut Vec<u8>, text: &str, style: Style) {
    match (style, text.split_once('e')) {
        (Style::Json, _) => out.extend_from_slice(b"null"),
        (Style::Iso, _) => out.extend_from_slice(text.replace("inf", "Infinity").as_bytes()),
        (Style::Sql, None) => out.extend(text.bytes().map(|byte| byte.to_ascii_lowercase())),
        (Style::Sql, Some((digits, exponent))) => {
            out.extend_from_slice(format!("{digits}e{:+03}", exponent.parse().unwrap_or(0)).as_bytes());
        }
    }
}

#[inline]
pub fn write_decimal(out: &mut Vec<u8>, value: i128, scale: u8) {
    if value < 0 {
        out.push(b'-');
    }
    let (size, unit) = (value.unsigned_abs(), POWERS_OF_TEN[usize::from(scale)] as u128);
    if let (Ok(size), Ok(unit @ 10..)) = (u64::try_from(size), u64::try_from(unit)) {
        write_padded(out, size / unit, 1);
        out.push(b'.');
        return write_padded(out, size % unit, scale.into());
    }
    write_int(out, size / unit);
    if scale > 0 {
        // The unit's leading 1 keeps the zeros that follow it, and makes room for the point.
        let point = out.len();
        write_int(out, unit + size % unit);
        out[point] = b'.';
    }
}
