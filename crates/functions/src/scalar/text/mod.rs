//! Functions of text. Positions and lengths count code points.

pub mod build;
pub mod like;
pub mod measure;
pub mod regex;
pub mod slice;
pub mod template;

use std::ops::Range;

use pilaster_data::DType;

const TEXTS: &[DType] = &[DType::String, DType::String, DType::String, DType::String];

#[inline(always)]
fn starts_char(byte: u8) -> bool {
    byte as i8 >= -0x40
}

#[inline]
fn char_count(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().filter(|&&byte| starts_char(byte)).count() }
}

/// The bytes in the first `chars` characters, or in all of them if there are fewer.
#[inline]
fn byte_offset(text: &[u8], chars: usize) -> usize {
    if chars >= text.len() || text[..chars].is_ascii() {
        return chars.min(text.len());
    }
    (0..text.len()).filter(|&at| starts_char(text[at])).nth(chars).unwrap_or(text.len())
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
