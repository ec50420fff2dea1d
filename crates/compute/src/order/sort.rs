//! A stable sort of row numbers: by radix on one word of a key at a time, going on only where rows tie.

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result};

use super::words::Level;
use super::{OrderKey, compare_rows};
use crate::simd::{prefetch, vectorized};

/// Fewer rows than this are compared one by one.
const FEW_ROWS: usize = 12;
/// Text that ties for more bytes than this is compared whole, which bounds the recursion.
const MAX_DEPTH: usize = 384;
const RADIX_BITS: u32 = 11;
/// Rows between checks for cancellation.
const STRETCH_ROWS: usize = 1 << 17;

/// Sorts row numbers by the keys. Ties keep their order.
pub fn sort_rows(keys: &[OrderKey], rows: &mut [u32]) -> Result<()> {
    let Some(key) = keys.first() else { return Ok(()) };
    let Some(validity) = key.column.validity().filter(|_| rows.len() >= FEW_ROWS) else {
        return sort_valid(keys, rows, 0);
    };
    let comes_last = Buf::collect(rows.iter().map(|&row| u32::from((validity[row as usize] != 0) == key.nulls_first)))?;
    let (places, starts) = counting_sort(&comes_last, 2)?;
    rows.copy_from_slice(&crate::select::gather(rows, &places)?);
    let (first, last) = rows.split_at_mut(starts[1] as usize);
    let (nulls, values) = if key.nulls_first { (first, last) } else { (last, first) };
    sort_rows(&keys[1..], nulls)?;
    sort_valid(keys, values, 0)
}

/// Sorts rows whose first key is equal in the bytes before `depth` and, unless they are few, not null.
fn sort_valid(keys: &[OrderKey], rows: &mut [u32], depth: usize) -> Result<()> {
    let by_words = rows.len() >= FEW_ROWS && depth < MAX_DEPTH;
    let Some(level) = by_words.then(|| Level::new(&keys[0], rows, depth)).transpose()?.flatten() else {
        rows.sort_by(|&a, &b| compare_rows(keys, a as usize, b as usize));
        return Ok(());
    };
    check_cancelled()?;
    let (is_sorted, is_last) = (level.words.is_sorted(), keys.len() == 1 && level.is_last());
    if is_sorted && is_last {
        return Ok(());
    }
    let mut entries = Buf::collect(level.words.iter().zip(rows.iter()).map(|(&word, &row)| Entry { word, row }))?;
    if !is_sorted {
        let mut scratch = Buf::<Entry>::for_overwrite(entries.len())?;
        sort_entries(&mut entries, &mut scratch);
        rows.iter_mut().zip(entries.iter()).for_each(|(row, entry)| *row = entry.row);
    }
    if is_last {
        return Ok(());
    }
    let mut start = 0;
    for ties in entries.chunk_by(|a, b| ({ a.word }) == ({ b.word })) {
        let tied = &mut rows[start..start + ties.len()];
        start += ties.len();
        match tied.len() {
            1 => {}
            _ if level.goes_deeper(ties[0].word) => sort_valid(keys, tied, level.end)?,
            _ => sort_rows(&keys[1..], tied)?,
        }
    }
    Ok(())
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(4))]
struct Entry {
    word: u64,
    row: u32,
}

/// A stable radix sort on the highest bits that differ, which goes on within the runs that those bits leave tied.
fn sort_entries(entries: &mut [Entry], scratch: &mut [Entry]) {
    if entries.len() <= 64 {
        return entries.sort_by_key(|entry| entry.word);
    }
    let (min, max) = vectorized(
        #[inline(always)]
        || entries.iter().fold((u64::MAX, 0), |(min, max), entry| (min.min(entry.word), max.max(entry.word))),
    );
    if min == max {
        return;
    }
    let range_bits = 64 - (max - min).leading_zeros();
    // Two passes with a few more buckets than rows leave hardly any ties among distinct words.
    let digit_bits = (entries.len().ilog2() / 2 + 3).min(RADIX_BITS);
    let shift = range_bits.saturating_sub(2 * digit_bits);
    let top = |entry: &Entry| ((entry.word - min) >> shift) as usize;
    let digit_mask = (1 << digit_bits) - 1;
    let mut counts = [[0_u32; 1 << RADIX_BITS]; 2];
    for entry in entries.iter() {
        counts[0][top(entry) & digit_mask & 2047] += 1;
        counts[1][top(entry) >> digit_bits & 2047] += 1;
    }
    let [low, high] = &mut counts;
    scatter(entries, scratch, &mut low[..=digit_mask], |entry| top(entry) & digit_mask);
    if range_bits <= digit_bits {
        return entries.copy_from_slice(scratch);
    }
    scatter(scratch, entries, &mut high[..=digit_mask], |entry| top(entry) >> digit_bits);
    if shift == 0 {
        return;
    }
    let mut next = 1;
    while let Some(disorder) = (next..entries.len()).find(|&at| ({ entries[at - 1].word }) > ({ entries[at].word })) {
        let tied = top(&entries[disorder]);
        let start = disorder - entries[..disorder].iter().rev().take_while(|entry| top(entry) == tied).count();
        next = disorder + entries[disorder..].iter().take_while(|entry| top(entry) == tied).count();
        sort_entries(&mut entries[start..next], &mut scratch[start..next]);
    }
}

#[inline(always)]
fn scatter(source: &[Entry], target: &mut [Entry], counts: &mut [u32], digit: impl Fn(&Entry) -> usize) {
    counts_to_starts(counts);
    for entry in source {
        let place = &mut counts[digit(entry)];
        target[*place as usize] = *entry;
        *place += 1;
    }
}

fn counts_to_starts(counts: &mut [u32]) {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
}

/// Row numbers ordered by bucket and otherwise ascending, and where each of the `count` buckets starts among them,
/// with their total last.
pub fn counting_sort(buckets: &[u32], count: usize) -> Result<(Buf<u32>, Buf<u32>)> {
    const CACHED_BUCKETS: usize = 1 << 15;
    if count > CACHED_BUCKETS {
        count_and_place::<true>(buckets, count)
    } else {
        count_and_place::<false>(buckets, count)
    }
}

fn count_and_place<const PREFETCHES: bool>(buckets: &[u32], count: usize) -> Result<(Buf<u32>, Buf<u32>)> {
    const AHEAD: usize = 32;
    let ahead = |stretch: &[u32], at: usize| (PREFETCHES && at < stretch.len()).then(|| stretch[at] as usize);
    let mut starts = Buf::filled(count + 1, 0_u32)?;
    // Shifted by one, each cursor ends as the start of the next bucket.
    let cursors = &mut starts[1..];
    for stretch in buckets.chunks(STRETCH_ROWS) {
        check_cancelled()?;
        for (offset, &bucket) in stretch.iter().enumerate() {
            if let Some(later) = ahead(stretch, offset + AHEAD) {
                prefetch(cursors, later);
            }
            cursors[bucket as usize] += 1;
        }
    }
    counts_to_starts(cursors);
    let mut rows = Buf::<u32>::for_overwrite(buckets.len())?;
    let target = &mut rows[..];
    for (index, stretch) in buckets.chunks(STRETCH_ROWS).enumerate() {
        check_cancelled()?;
        for (offset, &bucket) in stretch.iter().enumerate() {
            if let Some(later) = ahead(stretch, offset + AHEAD) {
                prefetch(cursors, later);
                prefetch(target, cursors[stretch[offset + AHEAD / 2] as usize] as usize);
            }
            let cursor = &mut cursors[bucket as usize];
            target[*cursor as usize] = (index * STRETCH_ROWS + offset) as u32;
            *cursor += 1;
        }
    }
    Ok((rows, starts))
}
