//! JSON's numbers, whose digits are summed while their end is found.

use pilaster_compute::value::{ZEROS, combine_digits, non_digits, parse_f64, parse_i64};

use super::cursor::{Cursor, Parsed};
use crate::csv::quick::POWERS;

/// Floats hold every whole number up to this.
const EXACT_IN_FLOAT: u64 = 1 << 53;

#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    pub text: &'a [u8],
    /// All the digits as one number, if `is_short`.
    digits: u64,
    decimals: usize,
    /// At most 18 digits, and no exponent.
    is_short: bool,
    is_negative: bool,
    /// Written without a fraction or an exponent.
    pub is_whole: bool,
}

impl Number<'_> {
    #[inline(always)]
    pub fn to_i64(self) -> Option<i64> {
        match (self.is_whole, self.is_short) {
            (false, _) => None,
            (true, true) => Some(if self.is_negative { -(self.digits as i64) } else { self.digits as i64 }),
            (true, false) => parse_i64(self.text),
        }
    }

    /// `None` for a whole number that would be rounded, and for one too large for any float.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        if self.is_short && self.digits <= EXACT_IN_FLOAT {
            // Both are exact, so the quotient is rounded once.
            let size = self.digits as i64 as f64 / POWERS[self.decimals] as i64 as f64;
            return Some(if self.is_negative { -size } else { size });
        }
        long_float(self.text, self.is_whole)
    }
}

fn long_float(text: &[u8], is_whole: bool) -> Option<f64> {
    let float = parse_f64(text).filter(|float| !float.is_infinite() || text.ends_with(b"y"))?;
    // JavaScript writes a large float as its shortest digits and then zeros.
    let is_kept = || [format!("{float}"), format!("{float:.0}")].iter().any(|written| written.as_bytes() == text);
    (!is_whole || (text.len() <= 38 && is_kept())).then_some(float)
}

impl<'a> Cursor<'a> {
    /// Adds a run of digits to `sum`, eight at a time, and says how many there were.
    #[inline(always)]
    fn digits(&mut self, sum: &mut u64) -> usize {
        let start = self.at;
        loop {
            let word = u64::from_le_bytes(*self.window(self.at)) ^ ZEROS;
            let count = non_digits(word).trailing_zeros() as usize / 8;
            let eight = combine_digits(word.unbounded_shl(64 - 8 * count as u32));
            *sum = sum.wrapping_mul(POWERS[count]).wrapping_add(eight);
            self.at += count;
            if count < 8 {
                return self.at - start;
            }
        }
    }

    /// Also takes the `NaN` and `Infinity` that Python writes.
    #[inline(always)]
    pub fn number(&mut self) -> Parsed<Number<'a>> {
        let (start, is_negative) = (self.at, self.bytes[self.at] == b'-');
        self.at += usize::from(is_negative);
        let (first, mut digits, mut decimals) = (self.bytes[self.at], 0, 0);
        let wholes = self.digits(&mut digits);
        let mut is_plain = true;
        if wholes == 0 || (first == b'0' && wholes > 1) {
            self.at -= wholes;
            self.named_float()?;
            is_plain = false;
        } else {
            if self.bytes[self.at] == b'.' {
                self.at += 1;
                decimals = self.digits(&mut digits);
                if decimals == 0 {
                    return Err(self.expected("a digit"));
                }
            }
            if self.bytes[self.at] | 0x20 == b'e' {
                self.exponent()?;
                is_plain = false;
            }
        }
        let (is_short, is_whole) = (is_plain && wholes + decimals <= 18, is_plain && decimals == 0);
        Ok(Number { text: &self.bytes[start..self.at], digits, decimals, is_short, is_negative, is_whole })
    }

    #[cold]
    fn named_float(&mut self) -> Parsed {
        match self.bytes[self.at] {
            b'0' => Err(self.expected("a number without leading zeros")),
            b'N' => self.word(b"NaN"),
            _ => self.word(b"Infinity"),
        }
    }

    fn exponent(&mut self) -> Parsed {
        self.at += 1 + usize::from(matches!(self.bytes[self.at + 1], b'+' | b'-'));
        if self.digits(&mut 0) == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }
}
