//! Functions of text. Positions and lengths count code points.

pub mod build;
mod case;
mod distance;
pub mod like;
pub mod measure;
pub mod regex;
pub mod slice;
mod swaps;
pub mod template;

use std::ops::Range;

use pilaster_data::{DType, Text};

const TEXTS: &[DType] = &[DType::String, DType::String, DType::String, DType::String];

/// A one in each byte of a word.
const EACH: u64 = 0x0101_0101_0101_0101;

#[inline(always)]
fn starts_char(byte: u8) -> bool {
    byte as i8 >= -0x40
}

/// How many of eight bytes continue a character.
#[inline(always)]
fn continuing(word: u64) -> usize {
    ((word >> 7 & !(word >> 6) & EACH).wrapping_mul(EACH) >> 56) as usize
}

#[inline]
fn char_count(text: &[u8]) -> usize {
    let Some(&last) = text.last_chunk() else { return text.iter().filter(|&&byte| starts_char(byte)).count() };
    let (words, rest) = text.as_chunks();
    let in_rest = continuing(u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32));
    words.iter().fold(text.len() - in_rest, |count, &word| count - continuing(u64::from_le_bytes(word)))
}

/// The bytes in the first `chars` characters, or in all of them if there are fewer.
#[inline]
fn byte_offset(text: &[u8], chars: usize) -> usize {
    let (mut end, mut missing) = (0, chars);
    // Every character has at least one byte, so no step goes too far.
    while missing > 0 {
        let Some(step) = text[end..].get(..missing) else { return text.len() };
        (end, missing) = (end + missing, missing - char_count(step));
    }
    end + text[end..].iter().take_while(|&&byte| !starts_char(byte)).count()
}

/// Whether all the values are known to be ASCII. Those that lie side by side are read as one.
fn is_ascii(text: Text) -> bool {
    let (mut inline, mut buffer, mut run) = (0, 0, 0..0);
    let is_clean = |buffer: u32, run: Range<usize>| run.is_empty() || text.buffers[buffer as usize][run].is_ascii();
    for view in text.views {
        let start = view.offset() as usize;
        if view.is_inline() {
            inline |= view.0 >> 32;
        } else if view.buffer() == buffer && start.wrapping_sub(run.end) < 16 && run.len() < 4096 {
            run.end = start + view.len();
        } else if is_clean(buffer, run) {
            (buffer, run) = (view.buffer(), start..start + view.len());
        } else {
            return false;
        }
    }
    inline.to_le_bytes().is_ascii() && is_clean(buffer, run)
}

/// The code point and the length of the first character of text that is not empty.
#[inline(always)]
fn first_char(text: &[u8]) -> (u32, usize) {
    let bits = |byte: u8| u32::from(byte & 0x3f);
    match *text {
        [a @ 0xc0..0xe0, b, ..] => (bits(a) << 6 | bits(b), 2),
        [a @ 0xe0..0xf0, b, c, ..] => (bits(a & 15) << 12 | bits(b) << 6 | bits(c), 3),
        [a @ 0xf0..=0xff, b, c, d, ..] => (bits(a & 7) << 18 | bits(b) << 12 | bits(c) << 6 | bits(d), 4),
        _ => (text[0].into(), 1),
    }
}

/// The code point and the bytes of each character.
#[inline(always)]
fn code_points(mut text: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (code, len) = if text.first()?.is_ascii() { (text[0].into(), 1) } else { first_char(text) };
            Some((code, text.split_off(..len)?))
        },
    )
}

#[inline]
fn byte_range(text: &[u8], chars: Range<usize>) -> Range<usize> {
    let start = byte_offset(text, chars.start);
    start..start + byte_offset(&text[start..], chars.len())
}

/// The bytes of each character.
fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|_, &next| !starts_char(next))
}

/// In short text, a few words are searched sooner than a call is made.
#[inline(always)]
fn find_byte(byte: u8, text: &[u8]) -> Option<usize> {
    let Some(last) = text.len().checked_sub(8) else { return text.iter().position(|&other| other == byte) };
    for at in [0, 8, 16, 24].map(|at| last.min(at)) {
        let differences = u64::from_le_bytes(*text[at..].first_chunk()?) ^ (u64::from(byte) * EACH);
        match differences.wrapping_sub(EACH) & !differences & (0x80 * EACH) {
            0 if at == last => return None,
            0 => {}
            zeros => return Some(at + zeros.trailing_zeros() as usize / 8),
        }
    }
    memchr::memchr(byte, &text[32..]).map(|found| 32 + found)
}

/// Whether two pieces of one length are equal, without a call if they are short.
#[inline(always)]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    match b.len() {
        0..2 => a.first() == b.first(),
        2..4 => same_ends::<2>(a, b),
        4..8 => same_ends::<4>(a, b),
        8..=16 => same_ends::<8>(a, b),
        _ => a == b,
    }
}
