//! Parsers for columns of short numbers, several cells at once.
//!
//! One loop copies each cell's bytes into words, and a second, which has no branches and so vectorises, converts them.
//! They leave all else to [`quick`](super::quick).

use pilaster_compute::value::{ZEROS, non_digits};

use super::quick::word;

/// Cells converted together.
pub const RUN: usize = 64;

/// Eight digits, the first in the lowest byte. Vector units multiply 32-bit lanes, but not wider ones.
#[inline(always)]
fn combine(digits: u64) -> u32 {
    let four = |digits: u32| {
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff;
        pairs.wrapping_mul(100 << 16 | 1) >> 16
    };
    four(digits as u32) * 10_000 + four((digits >> 32) as u32)
}

/// The digits of the whole number in a word's first `len` bytes, moved to its end; its sign; and whether it is one.
#[inline(always)]
fn whole(word: u64, len: u64) -> (u64, bool, bool) {
    let negative = word & 0xff == u64::from(b'-');
    let unsigned = (if negative { word >> 8 } else { word }) ^ ZEROS;
    let count = len as i64 - i64::from(negative);
    let digits = unsigned << (count.wrapping_mul(-8) & 63);
    let is_padded = (unsigned & 0xff == 0) & (count > 1);
    (digits, negative, (count > 0) & (len as i64 <= 8) & (non_digits(digits) == 0) & !is_padded)
}

/// Fills `values` from a run of cells, and returns for each whether it is an integer of up to eight characters.
#[inline(always)]
pub fn integers(bytes: &[u8], cells: impl Iterator<Item = (usize, usize)>, values: &mut [i32; RUN]) -> [u32; RUN] {
    let (mut words, mut lens, mut is_read) = ([0; RUN], [0; RUN], [0; RUN]);
    for (at, (start, end)) in (0..RUN).zip(cells) {
        (words[at], lens[at]) = (word(bytes, start), (end - start) as u64);
    }
    for at in 0..RUN {
        let (digits, negative, is_number) = whole(words[at], lens[at]);
        let magnitude = combine(digits) as i32;
        (values[at], is_read[at]) = (if negative { -magnitude } else { magnitude }, is_number.into());
    }
    is_read
}

/// As [`integers`], for up to seven characters, then perhaps `mark` and up to eight digits.
#[inline(always)]
pub fn floats(
    bytes: &[u8],
    cells: impl Iterator<Item = (usize, usize)>,
    values: &mut [f64; RUN],
    mark: u8,
) -> [u32; RUN] {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    /// By the length of the mark and fraction.
    static DIVISORS: [f64; 16] = [1., 1., 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1., 1., 1., 1., 1., 1.];
    let (mut heads, mut tails, mut whole_lens, mut rest_lens) = ([0; RUN], [0; RUN], [0; RUN], [0; RUN]);
    let mut is_read = [0; RUN];
    for (at, (start, end)) in (0..RUN).zip(cells) {
        (heads[at], tails[at]) = (word(bytes, start), word(bytes, end - 8));
        let others = heads[at] ^ (ONES * u64::from(mark));
        let marks = others.wrapping_sub(ONES) & !others & ONES << 7;
        let whole_len = (marks.trailing_zeros() as usize / 8).min(end - start);
        (whole_lens[at], rest_lens[at]) = (whole_len as u64, (end - start - whole_len) as i64);
        values[at] = DIVISORS[(end - start - whole_len) % 16];
    }
    for at in 0..RUN {
        let (digits, negative, is_number) = whole(heads[at], whole_lens[at]);
        let kept = u64::MAX << ((rest_lens[at] - 1).wrapping_mul(-8) & 63);
        let fraction = if rest_lens[at] > 1 { (tails[at] ^ ZEROS) & kept } else { 0 };
        // All is exact up to the division, which rounds correctly.
        let scaled = f64::from(combine(digits) as i32) * values[at] + f64::from(combine(fraction) as i32);
        values[at] = f64::from_bits((scaled / values[at]).to_bits() | u64::from(negative) << 63);
        let fits = ((whole_lens[at] as i64) < 8) & (rest_lens[at] <= 9) & (non_digits(fraction) == 0);
        is_read[at] = (is_number & fits).into();
    }
    is_read
}
