//! Upper and lower case. One character maps to one, so that lengths do not change.

use std::sync::LazyLock;

use pilaster_data::{Buf, Result};

use super::{EACH, code_points, first_char};
use crate::text_kernel::append;

/// A mapping, with its results for all the characters of up to two bytes.
struct Mapping {
    map: fn(char) -> char,
    common: Vec<char>,
}

impl Mapping {
    fn new(map: fn(char) -> char) -> Mapping {
        Mapping { map, common: ('\0'..'\u{800}').map(map).collect() }
    }

    #[inline(always)]
    fn of(&self, code: u32) -> char {
        self.common.get(code as usize).copied().unwrap_or_else(|| match char::from_u32(code).unwrap_or_default() {
            // Chinese, Japanese and Korean have no case.
            same @ ('\u{2e00}'..'\u{a640}' | '\u{ac00}'..'\u{d7a4}') => same,
            other => (self.map)(other),
        })
    }

    /// Maps the other characters of `text`, with which `out` ends once its ASCII letters are mapped.
    fn finish(&self, text: &[u8], out: &mut Buf<u8>) -> Result<()> {
        let (start, mut at) = (out.len() - text.len(), 0);
        while let Some(skipped) = text[at..].iter().position(|byte| !byte.is_ascii()) {
            at += skipped;
            let (code, len) = first_char(&text[at..]);
            let mapped = self.of(code);
            if mapped.len_utf8() != len {
                out.truncate(start + at);
                return code_points(&text[at..]).try_for_each(|(code, _)| write_char(out, self.of(code)));
            }
            mapped.encode_utf8(&mut out[start + at..]);
            at += len;
        }
        Ok(())
    }
}

#[inline]
pub fn write_char(out: &mut Buf<u8>, character: char) -> Result<()> {
    append(out, character.encode_utf8(&mut [0; 4]).as_bytes())
}

pub fn write_upper(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    static UPPER: LazyLock<Mapping> = LazyLock::new(|| {
        Mapping::new(|c| {
            let mut upper = c.to_uppercase();
            if upper.len() == 1 { upper.next() } else { (c == 'ß').then_some('ẞ') }.unwrap_or(c)
        })
    });
    if write_ascii_flipped(text, out, b'a')? { Ok(()) } else { UPPER.finish(text, out) }
}

pub fn write_lower(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    static LOWER: LazyLock<Mapping> = LazyLock::new(|| Mapping::new(|c| c.to_lowercase().next().unwrap_or(c)));
    if write_ascii_flipped(text, out, b'A')? { Ok(()) } else { LOWER.finish(text, out) }
}

/// Appends the text with the 26 letters from `first` in their other case, and says whether it is all ASCII.
#[inline(always)]
fn write_ascii_flipped(text: &[u8], out: &mut Buf<u8>, first: u8) -> Result<bool> {
    let mut all_bits = 0;
    let mut flip = |word: u64| {
        all_bits |= word;
        let reaches = |letter: u8| (word & (0x7f * EACH)) + u64::from(0x80 - letter) * EACH;
        word ^ (reaches(first) & !reaches(first + 26) & !word & (0x80 * EACH)) >> 2
    };
    let start = out.len();
    out.resize_for_overwrite(start + text.len())?;
    let target = &mut out[start..];
    if let (Some(last), Some(last_target)) = (text.last_chunk(), target.last_chunk_mut()) {
        *last_target = flip(u64::from_le_bytes(*last)).to_le_bytes();
        for (word, target) in text.as_chunks().0.iter().zip(target.as_chunks_mut().0) {
            *target = flip(u64::from_le_bytes(*word)).to_le_bytes();
        }
    } else {
        text.iter().zip(target).for_each(|(&byte, target)| *target = flip(byte.into()) as u8);
    }
    Ok(all_bits & (0x80 * EACH) == 0)
}
