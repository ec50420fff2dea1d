//! Finds the separators and line breaks outside quotes, 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use pilaster_compute::simd::level;
use pilaster_data::{Buf, Result};

use super::record::Dialect;

pub const BLOCK: usize = 64;

#[derive(Debug, Default)]
pub struct Tokens {
    /// The place before the first record, then that of every separator, CR and LF.
    pub marks: Buf<u32>,
    pub line_feeds: usize,
    pub returns: usize,
    pub has_quotes: bool,
    pub has_escapes: bool,
    /// Whether some field may start or end with a space.
    pub has_padding: bool,
}

pub enum Outcome {
    Tokens(Tokens),
    /// A quote is elsewhere than around a whole field or doubled inside one.
    Irregular,
    /// The text seems to end in mid-record.
    Unfinished,
}

/// Indexes the records that start in `start..limit`. `bytes` has a byte before `start`, and ends in a block of zeros.
pub fn tokenize(bytes: &[u8], start: usize, limit: usize, dialect: &Dialect) -> Result<Outcome> {
    dispatch!(level(), simd => tokenize_with(simd, bytes, start, limit, dialect))
}

/// Each bit becomes the parity of the bits up to it.
#[inline(always)]
fn running_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// The bytes that follow those of `bits`, given the same mask for the block before.
#[inline(always)]
fn following(bits: u64, before: u64) -> u64 {
    bits << 1 | before >> 63
}

#[inline(always)]
fn tokenize_with<S: Simd>(simd: S, bytes: &[u8], start: usize, limit: usize, dialect: &Dialect) -> Result<Outcome> {
    let delimiter = u8x64::splat(simd, dialect.delimiter.unwrap_or(b'\n'));
    let quote = u8x64::splat(simd, dialect.quote.unwrap_or(0xff));
    let mut marks = Buf::<u32>::for_overwrite((limit - start) / 4 + 2 * BLOCK)?;
    marks[0] = start as u32 - 1;
    let (mut count, mut line_feeds, mut returns) = (1, 0, 0);
    let (mut all_quotes, mut escapes, mut padding) = (0, 0, 0);
    let (mut inside, mut last_ends, mut last_spaces, mut last_closing) = (0_u64, u64::MAX, 0, 0);

    for (at, block) in (start..).step_by(BLOCK).zip(bytes[start..].as_chunks::<BLOCK>().0) {
        let block = u8x64::from_slice(simd, block);
        let mut feeds = block.simd_eq(u8x64::splat(simd, b'\n')).to_bitmask();
        let mut carriages = block.simd_eq(u8x64::splat(simd, b'\r')).to_bitmask();
        let mut ends = block.simd_eq(delimiter).to_bitmask() | feeds | carriages;
        let spaces = block.simd_le(u8x64::splat(simd, b' ')).to_bitmask() & !ends;
        let quotes = block.simd_eq(quote).to_bitmask();

        let mut misplaced = 0;
        if quotes | (inside | last_closing) >> 63 != 0 {
            inside = running_parity(quotes) ^ (inside as i64 >> 63) as u64;
            (ends, feeds, carriages) = (ends & !inside, feeds & !inside, carriages & !inside);
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let after_closing = following(closing, last_closing);
            misplaced = opening & !(following(ends, last_ends) | after_closing) | after_closing & !(ends | opening);
            escapes |= opening & after_closing;
            all_quotes |= quotes;
            last_closing = closing;
        }

        let mut done = false;
        if at + BLOCK >= limit {
            let final_breaks = (feeds | carriages) & u64::MAX << (limit - 1).saturating_sub(at);
            done = final_breaks != 0;
            let kept = final_breaks ^ final_breaks.wrapping_sub(1);
            (ends, feeds, carriages, misplaced) = (ends & kept, feeds & kept, carriages & kept, misplaced & kept);
        }
        if misplaced != 0 {
            return Ok(Outcome::Irregular);
        }
        padding |= following(spaces, last_spaces) & ends | following(ends, last_ends) & spaces;
        (last_ends, last_spaces) = (ends, spaces);
        line_feeds += feeds.count_ones() as usize;
        returns += carriages.count_ones() as usize;

        if marks.len() < count + BLOCK {
            marks.resize_for_overwrite(2 * marks.len())?;
        }
        count += write_places(ends, at as u32, &mut marks[count..count + BLOCK]);

        if done {
            marks.truncate(count);
            let last = marks[count - 1];
            if bytes[last as usize..].starts_with(b"\r\n") {
                marks.push(last + 1)?;
                line_feeds += 1;
            }
            let (has_quotes, has_escapes, has_padding) = (all_quotes != 0, escapes != 0, padding != 0);
            return Ok(Outcome::Tokens(Tokens { marks, line_feeds, returns, has_quotes, has_escapes, has_padding }));
        }
    }
    Ok(Outcome::Unfinished)
}

/// Writes the places of the set bits, and counts them. Writing a few too many spares a branch for each.
#[inline(always)]
fn write_places(mut bits: u64, base: u32, places: &mut [u32]) -> usize {
    let count = bits.count_ones() as usize;
    for group in places.as_chunks_mut::<7>().0.iter_mut().take(2) {
        for place in group {
            *place = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            return count;
        }
    }
    for group in places[14..].as_chunks_mut::<5>().0 {
        for place in group {
            *place = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}
