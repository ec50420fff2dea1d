//! A compact set of a join's integer build keys, which lets the probe side's scan drop rows early.

use pilaster_compute::bounds;
use pilaster_compute::select::and_masks;
use pilaster_compute::simd::{prefetch, vectorized};
use pilaster_data::{Buf, Buffer, Column, Native, Physical, Result, Scalar, Zone, with_native};

/// Keys whose range has at most this many values, or 64 for each key, get one exact bit a value.
const SMALL_RANGE: u64 = 1 << 24;

pub struct KeyFilter {
    range: Zone,
    bits: Buf<u64>,
    /// Whether `bits` is a Bloom filter, with three bits of one word for each key.
    hashed: bool,
}

impl KeyFilter {
    /// `None` unless the keys are integers.
    pub fn new(keys: &Column) -> Result<Option<KeyFilter>> {
        if !bounds::has_bounds(keys) {
            return Ok(None);
        }
        let range = bounds::exact(keys).unwrap_or(Zone { min: 0, max: 0 });
        let span = range.max.wrapping_sub(range.min) as u64;
        let hashed = span > SMALL_RANGE.min(keys.len() as u64 * 4096).max(keys.len() as u64 * 64).max(4096);
        let words = if hashed { keys.len().div_ceil(4).next_power_of_two() } else { span as usize / 64 + 2 };
        let mut filter = KeyFilter { range, bits: Buf::filled(words, 0)?, hashed };
        with_native!(physical(keys), T => {
            for (_, key) in keys.values::<T>().iter().enumerate().filter(|&(row, _)| keys.is_valid(row)) {
                let (word, bits) = if hashed { filter.hashed_bits(key.to_i64()) } else { filter.exact_bit(key.to_i64()) };
                filter.bits[word] |= bits;
            }
        });
        Ok(Some(filter))
    }

    pub fn range(&self) -> (Scalar, Scalar) {
        (Scalar::Int(self.range.min.into()), Scalar::Int(self.range.max.into()))
    }

    /// A key outside the range falls in the last word, which stays empty.
    #[inline(always)]
    fn exact_bit(&self, key: i64) -> (usize, u64) {
        let offset = key.wrapping_sub(self.range.min) as u64;
        (((offset / 64) as usize).min(self.bits.len() - 1), 1 << (offset % 64))
    }

    #[inline(always)]
    fn hashed_bits(&self, key: i64) -> (usize, u64) {
        let product = u128::from(key as u64) * 0x9e37_79b9_7f4a_7c15;
        let hash = product as u64 ^ (product >> 64) as u64;
        (
            (hash >> 20) as usize & (self.bits.len() - 1),
            1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63),
        )
    }

    /// A mask that is set for at least the keys in the set.
    pub fn may_contain(&self, keys: &Column) -> Result<Buffer> {
        let mask = with_native!(physical(keys), T => self.test::<T>(keys.values()))?;
        keys.validity()
            .map_or(Ok(None), |validity| and_masks(&mask, validity).map(Some))
            .map(|valid| valid.unwrap_or(mask.into()))
    }

    fn test<T: Native>(&self, keys: &[T]) -> Result<Buf<u8>> {
        let (bits, min) = (&self.bits[..], self.range.min);
        let Some(last) = bits.len().checked_sub(1) else { return Buf::filled(keys.len(), 0) };
        let mut mask = Buf::<u8>::for_overwrite(keys.len())?;
        vectorized(
            #[inline(always)]
            || {
                if self.hashed {
                    return fill(keys, &mut mask, |key| {
                        let (word, wanted) = self.hashed_bits(key);
                        bits[word] & wanted == wanted
                    });
                }
                fill(keys, &mut mask, |key| {
                    let offset = key.wrapping_sub(min) as u64;
                    bits[((offset / 64) as usize).min(last)] >> (offset % 64) & 1 == 1
                });
            },
        );
        Ok(mask)
    }
}

/// Tests a cache line of keys at a time, asking for a later line meanwhile.
#[inline(always)]
fn fill<T: Native>(keys: &[T], mask: &mut [u8], test: impl Fn(i64) -> bool) {
    let ((runs, last_keys), (masks, last_masks)) = (keys.as_chunks::<8>(), mask.as_chunks_mut::<8>());
    for (mask, run) in masks.iter_mut().zip(runs) {
        prefetch(run, 256);
        for at in 0..8 {
            mask[at] = test(run[at].to_i64()).into();
        }
    }
    last_masks.iter_mut().zip(last_keys).for_each(|(mask, key)| *mask = test(key.to_i64()).into());
}

fn physical(keys: &Column) -> Physical {
    keys.dtype().physical().unwrap_or(Physical::I64)
}
