//! Masks, row numbers and gathers. A mask has one byte a row, 0 or 1.

use bytemuck::Pod;
use pilaster_data::{Batch, Buf, Buffer, Column, Heap, Result};

use crate::simd::{prefetch, vectorized};

/// The row number for which [`take_or_null`] gives null.
pub const NO_ROW: u32 = u32::MAX;

pub fn count_set(mask: &[u8]) -> usize {
    vectorized(
        #[inline(always)]
        || {
            // Byte-wide partial sums fill a whole vector; 224 ones cannot overflow them.
            let (runs, rest) = mask.as_chunks::<224>();
            let sum = |run: &[u8]| usize::from(run.iter().fold(0_u8, |sum, &set| sum.wrapping_add(set)));
            runs.iter().map(|run| sum(run)).sum::<usize>() + sum(rest)
        },
    )
}

pub fn and_masks(a: &[u8], b: &[u8]) -> Result<Buffer> {
    vectorized(
        #[inline(always)]
        || Ok(Buf::collect(a.iter().zip(b).map(|(a, b)| a & b))?.into()),
    )
}

pub fn invert_mask(mask: &[u8]) -> Result<Buffer> {
    Ok(Buf::collect(mask.iter().map(|set| set ^ 1))?.into())
}

/// The rows that are valid in both.
pub fn and_validity(a: Option<&Buffer>, b: Option<&Buffer>) -> Result<Option<Buffer>> {
    match (a, b) {
        (Some(a), Some(b)) => and_masks(a, b).map(Some),
        _ => Ok(a.or(b).cloned()),
    }
}

/// Where a boolean column is true, rather than false or null.
pub fn true_mask(column: &Column) -> Result<Buffer> {
    column.validity().map_or_else(|| Ok(column.slots().clone()), |validity| and_masks(column.slots(), validity))
}

/// For each pattern of eight mask bits, the places of the set ones.
pub(crate) static SET_PLACES: [[u32; 8]; 256] = widened(places_of_parts(1));

/// For each pattern of mask bits, the places of the set rows' parts, where a row has `parts` of them.
pub(crate) const fn places_of_parts<const N: usize, const PATTERNS: usize>(parts: usize) -> [[u8; N]; PATTERNS] {
    let mut table = [[0; N]; PATTERNS];
    let mut bits = 0;
    while bits < PATTERNS {
        let (mut place, mut count) = (0, 0);
        while place < N {
            if bits >> (place / parts) & 1 == 1 {
                table[bits][count] = place as u8;
                count += 1;
            }
            place += 1;
        }
        bits += 1;
    }
    table
}

pub(crate) const fn widened<const PATTERNS: usize>(table: [[u8; 8]; PATTERNS]) -> [[u32; 8]; PATTERNS] {
    let mut wide = [[0; 8]; PATTERNS];
    let mut at = 0;
    while at < PATTERNS * 8 {
        wide[at / 8][at % 8] = table[at / 8][at % 8] as u32;
        at += 1;
    }
    wide
}

/// The numbers of the set rows, ascending.
pub fn set_rows(mask: &[u8]) -> Result<Buf<u32>> {
    let mut rows = Buf::<u32>::for_overwrite(mask.len() + 8)?;
    let count = vectorized(
        #[inline(always)]
        || {
            let rows = &mut rows[..];
            let (words, rest) = mask.as_chunks::<8>();
            let mut count = 0;
            for (index, word) in words.iter().enumerate() {
                // The product collects the low bit of each byte in its top byte.
                let bits = (u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
                rows[count..count + 8].copy_from_slice(&SET_PLACES[bits].map(|place| place + index as u32 * 8));
                count += bits.count_ones() as usize;
            }
            for (row, &set) in (words.len() as u32 * 8..).zip(rest) {
                rows[count] = row;
                count += usize::from(set & 1);
            }
            count
        },
    );
    rows.truncate(count);
    Ok(rows)
}

/// `target[i] = values[rows[i]]`. A row past the end gives the last value, which suits [`NO_ROW`].
#[inline(always)]
pub fn gather_into<T: Copy>(values: &[T], rows: &[u32], target: &mut [T]) {
    const CACHED_BYTES: usize = 1 << 20;
    const AHEAD: usize = 24;
    let Some(last) = values.len().checked_sub(1) else { return assert!(rows.is_empty()) };
    let mut done = 0;
    if size_of_val(values) > CACHED_BYTES && rows.len() > AHEAD {
        for ((slot, &row), &later) in target.iter_mut().zip(rows).zip(&rows[AHEAD..]) {
            prefetch(values, later as usize);
            *slot = values[(row as usize).min(last)];
        }
        done = rows.len() - AHEAD;
    }
    let (quads, last_slots) = target[done..rows.len()].as_chunks_mut::<4>();
    let (row_quads, last_rows) = rows[done..].as_chunks::<4>();
    for (slots, rows) in quads.iter_mut().zip(row_quads) {
        for at in 0..4 {
            slots[at] = values[(rows[at] as usize).min(last)];
        }
    }
    last_slots.iter_mut().zip(last_rows).for_each(|(slot, &row)| *slot = values[(row as usize).min(last)]);
}

pub fn gather<T: Pod>(values: &[T], rows: &[u32]) -> Result<Buf<T>> {
    let mut gathered = Buf::for_overwrite(rows.len())?;
    gather_into(values, rows, &mut gathered);
    Ok(gathered)
}

/// Gathers slots of any width into `target`, which is aligned for them.
pub fn gather_slots(slots: &Buffer, width: usize, rows: &[u32], target: &mut [u8]) {
    use bytemuck::cast_slice_mut as typed;
    match width {
        _ if rows.is_empty() => {}
        1 => gather_into::<u8>(slots, rows, target),
        2 => gather_into::<u16>(slots.typed(), rows, typed(target)),
        4 => gather_into::<[u8; 4]>(slots.typed(), rows, typed(target)),
        8 => gather_into::<[u8; 8]>(slots.typed(), rows, typed(target)),
        16 => gather_into::<[u8; 16]>(slots.typed(), rows, typed(target)),
        _ => {
            let last = slots.len() / width - 1;
            for (slot, &row) in target.chunks_exact_mut(width).zip(rows) {
                slot.copy_from_slice(&slots[(row as usize).min(last) * width..][..width]);
            }
        }
    }
}

/// `bytes` bytes, aligned for any slot, that `fill` overwrites.
#[inline]
pub fn fill_slots(bytes: usize, fill: impl FnOnce(&mut [u8])) -> Result<Buffer> {
    let mut slots = Buf::<u128>::for_overwrite(bytes.div_ceil(16))?;
    fill(&mut bytemuck::cast_slice_mut(&mut slots)[..bytes]);
    Ok(Buffer::from_words(slots, bytes))
}

/// The given rows, sharing the column's heap.
pub fn take(column: &Column, rows: &[u32]) -> Result<Column> {
    let slots =
        fill_slots(rows.len() * column.width(), |target| gather_slots(column.slots(), column.width(), rows, target))?;
    let validity = column.validity().map(|validity| gather::<u8>(validity, rows)).transpose()?;
    Ok(column.with_slots(slots, validity.map(Buffer::from)))
}

/// As [`take`], with null for [`NO_ROW`].
pub fn take_or_null(column: &Column, rows: &[u32]) -> Result<Column> {
    if column.is_empty() {
        return Column::nulls(column.dtype(), rows.len());
    }
    Ok(null_where_absent(vec![take(column, rows)?], rows)?.remove(0))
}

/// Columns that were taken at these rows, with null for [`NO_ROW`].
pub fn null_where_absent(taken: Vec<Column>, rows: &[u32]) -> Result<Vec<Column>> {
    let present = present_rows(rows)?;
    let present = (count_set(&present) < rows.len()).then(|| Buffer::from(present));
    taken.into_iter().map(|column| with_nulls(column, present.as_ref())).collect()
}

/// A mask of the row numbers that are not [`NO_ROW`].
pub fn present_rows(rows: &[u32]) -> Result<Buf<u8>> {
    vectorized(
        #[inline(always)]
        || Buf::collect(rows.iter().map(|&row| u8::from(row != NO_ROW))),
    )
}

pub fn take_batch(batch: &Batch, rows: &[u32]) -> Result<Batch> {
    Ok(Batch::new(batch.columns.iter().map(|column| take(column, rows)).collect::<Result<_>>()?, rows.len()))
}

/// The column, null as well wherever `validity` is unset.
pub fn with_nulls(column: Column, validity: Option<&Buffer>) -> Result<Column> {
    if validity.is_none() {
        return Ok(column);
    }
    let validity = and_validity(column.validity(), validity)?;
    Ok(column.with_validity(validity))
}

/// `len` rows of a column that has either that many, or one that is repeated.
pub fn broadcast(column: &Column, len: usize) -> Result<Column> {
    if column.len() == len {
        return Ok(column.clone());
    }
    // Each copy doubles what is filled.
    let repeated = |slot: &[u8]| {
        fill_slots(len * slot.len(), |target| {
            let mut filled = slot.len().min(target.len());
            target[..filled].copy_from_slice(&slot[..filled]);
            while filled < target.len() {
                let more = filled.min(target.len() - filled);
                target.copy_within(..more, filled);
                filled += more;
            }
        })
    };
    let validity = column.validity().map(|validity| repeated(&validity[..1])).transpose()?;
    Ok(column.with_slots(repeated(&column.slots()[..column.width()])?, validity))
}

/// A dictionary-coded column's codes, widened.
pub fn codes(column: &Column) -> Result<Buffer> {
    if column.width() == 4 {
        Ok(column.slots().clone())
    } else {
        Ok(widen_codes(column.slots(), column.width())?.into())
    }
}

pub fn widen_codes(slots: &[u8], width: usize) -> Result<Buf<u32>> {
    vectorized(
        #[inline(always)]
        || match width {
            1 => Buf::collect(slots.iter().map(|&code| u32::from(code))),
            2 => Buf::collect(slots.as_chunks().0.iter().map(|&code| u32::from(u16::from_ne_bytes(code)))),
            _ => Buf::collect(slots.as_chunks().0.iter().map(|&code| u32::from_ne_bytes(code))),
        },
    )
}

/// Dictionary-coded text as views, and any other column as it is.
pub fn decode(column: &Column) -> Result<Column> {
    let Some(dictionary) = column.dictionary() else { return Ok(column.clone()) };
    let views = take(&dictionary.labels, codes(column)?.typed())?;
    Ok(views.with_dtype(column.dtype().clone()).with_validity(column.validity().cloned()))
}

/// One field of a struct column, null where the struct is.
pub fn field(column: &Column, index: usize) -> Result<Column> {
    let Heap::Fields(fields) = column.heap() else { panic!("a column of {} has no fields", column.dtype()) };
    with_nulls(take(&fields[index], column.values())?, column.validity())
}
