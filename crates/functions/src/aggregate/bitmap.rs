//! Sets of integers in a narrow range: one bit for each group and possible value.

use pilaster_compute::simd::vectorized;
use pilaster_data::function::Groups;
use pilaster_data::{Buf, Column, DType, Native, Physical, Result, Span, Zone, with_native};

use super::bags::lists;
use super::fold::scatter;

/// The words of 64 consecutive integers that a bitmap has for each group.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Words {
    first: i64,
    pub len: usize,
}

impl Words {
    pub fn covering(values: Zone) -> Words {
        Words { first: values.min >> 6, len: ((values.max >> 6) - (values.min >> 6)) as usize + 1 }
    }

    /// These words and `needed`. A side that moves goes half as far again, so that a drifting range is seldom copied.
    pub fn grown(self, needed: Words) -> Words {
        if self.len == 0 {
            return needed;
        }
        let (slack, end, needed_end) =
            (self.len as i64 / 2, self.first + self.len as i64, needed.first + needed.len as i64);
        let first = if needed.first < self.first { (needed.first - slack).max(i64::MIN >> 6) } else { self.first };
        let end = if needed_end > end { (needed_end + slack).min((i64::MAX >> 6) + 1) } else { end };
        Words { first, len: (end - first) as usize }
    }
}

#[derive(Default)]
pub struct Bitmap {
    words: Words,
    bits: Buf<u64>,
}

impl Bitmap {
    pub fn words(&self) -> Words {
        self.words
    }

    pub fn groups(&self) -> usize {
        self.bits.len().checked_div(self.words.len).unwrap_or(0)
    }

    /// Grows to `groups` groups and to `words`, which include the present ones.
    pub fn grow(&mut self, groups: usize, words: Words) -> Result<()> {
        if words != self.words && !self.bits.is_empty() {
            let mut bits = Buf::filled(groups * words.len, 0)?;
            let offset = (self.words.first - words.first) as usize;
            for (old, new) in self.bits.chunks(self.words.len).zip(bits.chunks_mut(words.len)) {
                new[offset..offset + old.len()].copy_from_slice(old);
            }
            self.bits = bits;
        }
        self.words = words;
        self.bits.resize(groups * words.len, 0)
    }

    /// Adds integers that the words cover.
    pub fn insert(&mut self, groups: Groups, values: &Column) {
        let (bits, Words { first, len }) = (&mut self.bits[..], self.words);
        with_native!(physical(values.dtype()), T => scatter(groups, values.values::<T>(), |group, value| {
            // JavaScript may have changed the value since it was measured.
            let word = (((value.to_i64() >> 6) - first) as usize).min(len - 1);
            bits[group * len + word] |= 1 << (value.to_i64() & 63);
        }));
    }

    fn of_group(&self, group: u32) -> &[u64] {
        self.bits.get(group as usize * self.words.len..(group as usize + 1) * self.words.len).unwrap_or_default()
    }

    pub fn counts(&self, groups: &[u32]) -> Result<Buf<i64>> {
        vectorized(
            #[inline(always)]
            || {
                Buf::collect(
                    groups
                        .iter()
                        .map(|&group| self.of_group(group).iter().map(|word| i64::from(word.count_ones())).sum()),
                )
            },
        )
    }

    /// The members of these groups, as one list each.
    pub fn members(&self, groups: &[u32], dtype: &DType) -> Result<Column> {
        let mut members = Buf::with_capacity(self.counts(groups)?.iter().sum::<i64>() as usize)?;
        let mut spans = Buf::with_capacity(groups.len())?;
        for &group in groups {
            let start = members.len() as u32;
            for (index, mut word) in (self.words.first..).zip(self.of_group(group).iter().copied()) {
                while word != 0 {
                    members.push(index << 6 | i64::from(word.trailing_zeros()))?;
                    word &= word - 1;
                }
            }
            spans.push(Span { start, len: members.len() as u32 - start })?;
        }
        let members = with_native!(physical(dtype), T => {
            Column::new(dtype.clone(), Buf::collect(members.iter().map(|&member| T::from_i64(member)))?)
        });
        lists(members, &spans)
    }
}

fn physical(dtype: &DType) -> Physical {
    dtype.physical().expect("a bitmap holds integers")
}
