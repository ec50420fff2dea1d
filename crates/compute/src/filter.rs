//! Keeps the rows of a mask. Where many are kept, whole vectors are compacted; where few, they are gathered.

use std::sync::OnceLock;

use pilaster_data::{Batch, Buf, Buffer, Column, DType, Heap, Result};

use crate::select::{count_set, gather_slots, set_rows};
use crate::simd::copy_bytes;

/// A vector is stored whole, however few of its rows are kept.
const SPARE_BYTES: usize = 128;

/// When a step's output is filtered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filtering {
    Now,
    /// A [`TableBuilder`](crate::concat::TableBuilder) takes the batch next, and can filter as it copies. Columns that
    /// are longer than the batch are left to it, and their mask follows as one more column.
    WhenCopied,
}

/// The rows to keep, in the forms that the kernels have asked for.
pub struct Selection {
    mask: Buffer,
    count: usize,
    rows: OnceLock<Buf<u32>>,
    /// One bit a row.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    bits: OnceLock<Buf<u8>>,
}

impl Selection {
    pub fn new(mask: Buffer) -> Selection {
        Selection::counted(count_set(&mask), mask)
    }

    /// `count` is the number of set rows.
    pub fn counted(count: usize, mask: Buffer) -> Selection {
        Selection { mask, count, rows: OnceLock::new(), bits: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The numbers of the kept rows.
    pub fn rows(&self) -> Result<&[u32]> {
        cached(&self.rows, || set_rows(&self.mask))
    }

    /// The kept rows of a column as long as the mask, sharing its heap.
    pub fn filter(&self, column: &Column) -> Result<Column> {
        if self.count == self.mask.len() {
            return Ok(column.clone());
        }
        let validity = column.validity().map(|validity| self.filter_slots(validity, 1)).transpose()?;
        Ok(column.with_slots(self.filter_slots(column.slots(), column.width())?, validity))
    }

    /// The kept rows of the columns `whole`, beside columns that are `filtered` already.
    pub fn batch(&self, whole: &[Column], filtered: Vec<Column>, filtering: Filtering) -> Result<Batch> {
        let defers =
            filtering == Filtering::WhenCopied && (self.mask.len().div_ceil(3)..self.mask.len()).contains(&self.count);
        let column = |column: &Column| if defers { Ok(column.clone()) } else { self.filter(column) };
        let mut columns = whole.iter().map(column).collect::<Result<Vec<_>>>()?;
        columns.extend(filtered);
        columns.extend(defers.then(|| Column::from_parts(DType::Bool, 1, self.mask.clone(), Heap::None)));
        Ok(Batch { columns, len: self.count })
    }

    /// Writes the kept slots to a part of `whole` bytes, as [`copy_bytes`] would once they were filtered.
    pub fn filter_into(&self, slots: &Buffer, width: usize, target: &mut [u8], whole: usize) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.vectors(width).filter(|_| whole > crate::simd::CACHED_BYTES) {
            // Short turns at reading and at writing keep both under way.
            const TURN_BYTES: usize = 2048;
            let bits = cached(&self.bits, || avx2::pack_bits(avx2, &self.mask))?;
            let (mut pending, mut filled, mut written) = ([0; TURN_BYTES + 64 + SPARE_BYTES], 0, 0);
            for (rows, bits) in slots.chunks(TURN_BYTES).zip(bits.chunks(TURN_BYTES / width / 8)) {
                filled += avx2::compact(avx2, rows, width, bits, &mut pending[filled..]);
                let lines = filled.saturating_sub((target.as_ptr().addr() + written + filled) % 64);
                crate::simd::stream(&pending[..lines], &mut target[written..written + lines]);
                pending.copy_within(lines..lines + 64, 0);
                (filled, written) = (filled - lines, written + lines);
            }
            target[written..written + filled].copy_from_slice(&pending[..filled]);
            self.copy_rows_from(bits.len() * 8, slots, width, &mut target[written + filled..]);
            crate::simd::end_streaming();
            return Ok(());
        }
        copy_bytes(&self.filter_slots(slots, width)?, target, whole);
        Ok(())
    }

    pub fn filter_slots(&self, slots: &Buffer, width: usize) -> Result<Buffer> {
        let bytes = self.count * width;
        let mut words = Buf::<u128>::for_overwrite((bytes + SPARE_BYTES).div_ceil(16))?;
        let target: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        if !self.compact(slots, width, target)? {
            gather_slots(slots, width, self.rows()?, &mut target[..bytes]);
        }
        Ok(Buffer::from_words(words, bytes))
    }

    /// The means to compact a vector at a time, if the CPU has them and enough rows are kept.
    #[cfg(target_arch = "x86_64")]
    fn vectors(&self, width: usize) -> Option<fearless_simd::Avx2> {
        let is_dense = self.count * 48 >= self.mask.len() * width.max(4);
        crate::simd::level().as_avx2().filter(|_| is_dense && width <= 16 && width.is_power_of_two())
    }

    #[cfg(target_arch = "x86_64")]
    fn copy_rows_from(&self, first: usize, slots: &[u8], width: usize, target: &mut [u8]) {
        for (row, slot) in (first..self.mask.len()).filter(|&row| self.mask[row] != 0).zip(target.chunks_mut(width)) {
            slot.copy_from_slice(&slots[row * width..][..width]);
        }
    }

    /// Fills `target`, unless gathering is quicker.
    #[cfg(target_arch = "x86_64")]
    fn compact(&self, slots: &[u8], width: usize, target: &mut [u8]) -> Result<bool> {
        let Some(avx2) = self.vectors(width) else { return Ok(false) };
        let bits = cached(&self.bits, || avx2::pack_bits(avx2, &self.mask))?;
        let end = avx2::compact(avx2, slots, width, bits, target);
        self.copy_rows_from(bits.len() * 8, slots, width, &mut target[end..]);
        Ok(true)
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn compact(&self, _: &[u8], _: usize, _: &mut [u8]) -> Result<bool> {
        Ok(false)
    }
}

fn cached<T>(cell: &OnceLock<Buf<T>>, compute: impl FnOnce() -> Result<Buf<T>>) -> Result<&[T]> {
    if cell.get().is_none() {
        let _ = cell.set(compute()?);
    }
    Ok(cell.get().map_or(&[], |values| values))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m128i, __m256i, _mm_cvtsi64_si128, _mm_cvtsi128_si64, _mm_shuffle_epi8, _mm256_movemask_epi8,
        _mm256_permutevar8x32_epi32, _mm256_slli_epi16,
    };

    use bytemuck::{bytes_of, cast, pod_read_unaligned as load};
    use pilaster_data::{Buf, Result};

    use crate::select::{SET_PLACES, places_of_parts};
    use crate::simd::prefetch;

    /// Shuffles that bring the kept rows to the front, for rows of one byte, two bytes, and two 32-bit lanes.
    static BYTES: [[u8; 8]; 256] = places_of_parts(1);
    static SHORTS: [[u8; 16]; 256] = places_of_parts(2);
    static LONGS: [[u32; 8]; 16] = crate::select::widened(places_of_parts(2));

    /// Far enough ahead that a line arrives from memory before it is read.
    const PREFETCH_BYTES: usize = 2048;

    fearless_simd::kernel!(
        /// One bit for each row of the mask's whole runs of 32.
        pub fn pack_bits(avx2: Avx2, mask: &[u8]) -> Result<Buf<u8>> {
            let runs = mask.as_chunks::<32>().0;
            let mut bits = Buf::<u8>::for_overwrite(runs.len() * 4)?;
            for (bits, run) in bits.as_chunks_mut::<4>().0.iter_mut().zip(runs) {
                *bits = _mm256_movemask_epi8(_mm256_slli_epi16::<7>(cast(*run))).to_le_bytes();
            }
            Ok(bits)
        }
    );

    fearless_simd::kernel!(
        /// Compacts the rows that `bits` covers, and gives the bytes written.
        pub fn compact(avx2: Avx2, slots: &[u8], width: usize, bits: &[u8], target: &mut [u8]) -> usize {
            let lanes =
                |rows: &[u8], places: [u32; 8]| _mm256_permutevar8x32_epi32(load::<__m256i>(rows), cast(places));
            match width {
                1 => each_eight::<8>(slots, bits, target, |rows, bits, target| {
                    let kept = _mm_shuffle_epi8(_mm_cvtsi64_si128(load(rows)), _mm_cvtsi64_si128(cast(BYTES[bits])));
                    target[..8].copy_from_slice(&_mm_cvtsi128_si64(kept).to_le_bytes());
                }),
                2 => each_eight::<16>(slots, bits, target, |rows, bits, target| {
                    target[..16]
                        .copy_from_slice(bytes_of(&_mm_shuffle_epi8(load::<__m128i>(rows), cast(SHORTS[bits]))));
                }),
                4 => each_eight::<32>(slots, bits, target, |rows, bits, target| {
                    target[..32].copy_from_slice(bytes_of(&lanes(rows, SET_PLACES[bits])));
                }),
                8 => each_eight::<64>(slots, bits, target, |rows, bits, target| {
                    let middle = (bits & 15).count_ones() as usize * 8;
                    target[..32].copy_from_slice(bytes_of(&lanes(&rows[..32], LONGS[bits & 15])));
                    target[middle..middle + 32].copy_from_slice(bytes_of(&lanes(&rows[32..], LONGS[bits >> 4])));
                }),
                _ => each_eight::<128>(slots, bits, target, |rows, bits, target| {
                    let mut end = 0;
                    for (index, row) in rows.as_chunks::<16>().0.iter().enumerate() {
                        target[end..end + 16].copy_from_slice(row);
                        end += (bits >> index & 1) * 16;
                    }
                }),
            }
        }
    );

    /// Calls `compact` with each eight rows, which take `N` bytes, their bits, and room for all of them.
    #[inline(always)]
    fn each_eight<const N: usize>(
        slots: &[u8],
        bits: &[u8],
        target: &mut [u8],
        compact: impl Fn(&[u8], usize, &mut [u8; N]),
    ) -> usize {
        let mut end = 0;
        for (rows, &bits) in slots.as_chunks::<N>().0.iter().zip(bits) {
            (0..N / 32).step_by(2).for_each(|half| prefetch(rows, PREFETCH_BYTES + half * 32));
            compact(rows, bits.into(), target[end..].first_chunk_mut().expect("the target has spare room"));
            end += bits.count_ones() as usize * (N / 8);
        }
        end
    }
}
