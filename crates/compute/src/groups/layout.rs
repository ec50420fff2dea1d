//! Packs the parts of a key into as few words as their ranges allow.

use std::ops::{BitOr, Shl};

use pilaster_data::{Buf, Column, Native, Physical, Result, Zone, with_native};

use super::parts::Part;
use crate::bounds;
use crate::simd::vectorized;

/// Where one part lies: `part - base` takes `bits` bits from `shift` up, in word number `word`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Digit {
    base: i64,
    bits: u32,
    shift: u32,
    word: usize,
}

impl Digit {
    fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits).unwrap_or(0)
    }

    /// A digit that wraps past the greatest `i64` holds the least ones too.
    fn range(self) -> Zone {
        let everything = Zone { min: i64::MIN, max: i64::MAX };
        self.base.checked_add_unsigned(self.mask()).map_or(everything, |max| Zone { min: self.base, max })
    }

    /// The digit for `needed`. One that has to change at least doubles, which bounds how often keys are repacked.
    fn covering(needed: Zone, old: Option<Digit>) -> Digit {
        let bits_for = |base: i64| 64 - (needed.max.wrapping_sub(base) as u64).leading_zeros();
        let exact = bits_for(needed.min);
        let (base, bits) = match old {
            Some(old) if old.bits == 64 => (old.base, 64),
            Some(old) if old.base <= needed.min => (old.base, bits_for(old.base).max(old.bits)),
            _ if needed.min >= 0 && bits_for(0) <= exact.max(old.map_or(0, |old| old.bits + 1)) => (0, bits_for(0)),
            _ => {
                let bits = exact.max(old.map_or(0, |old| old.bits + 1));
                let spare = Digit { bits, ..Digit::default() }.mask() - needed.max.wrapping_sub(needed.min) as u64;
                let base = needed.min.saturating_sub_unsigned(spare / 2);
                (if needed.min >= 0 { base.max(0) } else { base }, bits)
            }
        };
        Digit { base, bits, ..Digit::default() }
    }
}

pub trait Word: Native + BitOr<Output = Self> + Shl<u32, Output = Self> {}
impl Word for u32 {}
impl Word for u64 {}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    digits: Vec<Digit>,
    words: usize,
}

impl Layout {
    pub fn words(&self) -> usize {
        self.words
    }

    /// How many packed values there can be, if they fit in 31 bits.
    pub fn domain(&self) -> Option<usize> {
        let bits: u32 = self.digits.iter().map(|digit| digit.bits).sum();
        (bits < 32 && self.words == 1).then(|| 1 << bits)
    }

    pub fn is_always_one(&self, part: usize) -> bool {
        self.digits[part].bits == 0 && self.digits[part].base == 1
    }

    /// A layout that holds `parts` as well as every value that this one holds.
    pub fn widened(&self, parts: &[Part]) -> Layout {
        let digit = |(index, part): (usize, &Part)| {
            let old = self.digits.get(index).copied();
            let held = old.map(Digit::range);
            let measured = match &part.column {
                Some(column) => part.expected.or_else(|| bounds::exact(column)),
                None => Some(Zone { min: 1, max: 1 }),
            };
            let needed =
                held.into_iter().chain(measured).reduce(|a, b| Zone { min: a.min.min(b.min), max: a.max.max(b.max) });
            Digit::covering(needed.unwrap_or(Zone { min: 0, max: 0 }), old)
        };
        let mut digits: Vec<Digit> = parts.iter().enumerate().map(digit).collect();
        // The first key gets the highest bits, so packed order is key order and that key can grow in place.
        let (mut word, mut shift) = (0, 0);
        for digit in digits.iter_mut().rev().filter(|digit| digit.bits > 0) {
            if shift + digit.bits > 64 {
                (word, shift) = (word + 1, 0);
            }
            (digit.word, digit.shift) = (word, shift);
            shift += digit.bits;
        }
        Layout { digits, words: word + 1 }
    }

    /// Whether every key packs to the same words under `wider`.
    pub fn packs_like(&self, wider: &Layout) -> bool {
        let same =
            |(a, b): (&Digit, &Digit)| a.base == b.base && (a.bits == 0 || (a.shift, a.word) == (b.shift, b.word));
        self.words == wider.words && self.digits.iter().zip(&wider.digits).all(same)
    }

    /// The packed keys, all first words first, and whether every part was in range.
    pub fn pack<W: Word>(&self, parts: &[Part], len: usize) -> Result<(Buf<W>, bool)> {
        let mut packed = Buf::filled(self.words * len, W::default())?;
        let mut fits = !self.digits.is_empty();
        for (digit, part) in self.digits.iter().zip(parts) {
            let target = &mut packed[digit.word * len..][..len];
            let seen = match &part.column {
                Some(column) => with_integers(column, *digit, target),
                None => {
                    let one = 1_i64.wrapping_sub(digit.base);
                    if one != 0 {
                        target.iter_mut().for_each(|word| *word = *word | W::from_i64(one) << digit.shift);
                    }
                    one as u64
                }
            };
            fits &= seen & !digit.mask() == 0;
        }
        Ok((packed, fits))
    }

    /// A mask of the rows whose parts are all in range.
    pub fn rows_in_range(&self, parts: &[Part], len: usize) -> Result<Buf<u8>> {
        let mut in_range = Buf::filled(len, 1_u8)?;
        for (digit, part) in self.digits.iter().zip(parts) {
            let Some(column) = &part.column else {
                if 1_i64.wrapping_sub(digit.base) as u64 > digit.mask() {
                    in_range.fill(0);
                }
                continue;
            };
            with_native!(column.dtype().physical().unwrap_or(Physical::I64), T => keep_within::<T>(column, *digit, &mut in_range));
        }
        Ok(in_range)
    }

    /// One part of each key, where `word(i)` gives every key's word number `i`.
    #[inline(always)]
    pub fn unpack<I: ExactSizeIterator<Item = u64>>(
        &self,
        part: usize,
        word: impl FnOnce(usize) -> I,
    ) -> Result<Buf<i64>> {
        let digit = self.digits[part];
        let mask = digit.mask();
        Buf::collect(word(digit.word).map(|word| digit.base.wrapping_add((word >> digit.shift & mask) as i64)))
    }
}

fn with_integers<W: Word>(column: &Column, digit: Digit, target: &mut [W]) -> u64 {
    match column.dtype().physical() {
        Some(Physical::I8) => add_digit::<i8, W>(column, digit, target),
        Some(Physical::I16) => add_digit::<i16, W>(column, digit, target),
        Some(Physical::I32) => add_digit::<i32, W>(column, digit, target),
        Some(Physical::U8) => add_digit::<u8, W>(column, digit, target),
        Some(Physical::U16) => add_digit::<u16, W>(column, digit, target),
        Some(Physical::U32) => add_digit::<u32, W>(column, digit, target),
        _ => add_digit::<i64, W>(column, digit, target),
    }
}

/// ORs each row's offset from the base into its word, and returns the OR of all offsets.
fn add_digit<T: Native, W: Word>(column: &Column, digit: Digit, target: &mut [W]) -> u64 {
    let rows = target.iter_mut().zip(column.values::<T>());
    // Narrow lanes are twice as fast, and exact while no offset in range can wrap around.
    let (low, high) = (T::MIN.to_i64(), T::MAX.to_i64());
    let top = digit.base.saturating_add_unsigned(digit.mask());
    let narrow = size_of::<T>() <= 4
        && size_of::<W>() == 4
        && top < low.saturating_add(1 << 32)
        && digit.base > high - (1 << 32);
    vectorized(
        #[inline(always)]
        || {
            let (mut seen, mut seen_narrow) = (0_u64, 0_u32);
            let offset = |value: T| value.to_i64().wrapping_sub(digit.base);
            match column.validity() {
                None if narrow => rows.for_each(|(word, &value)| {
                    let offset = (value.to_i64() as u32).wrapping_sub(digit.base as u32);
                    seen_narrow |= offset;
                    *word = *word | W::from_i64(offset.into()) << digit.shift;
                }),
                None => rows.for_each(|(word, &value)| {
                    seen |= offset(value) as u64;
                    *word = *word | W::from_i64(offset(value)) << digit.shift;
                }),
                Some(validity) => rows.zip(validity.iter()).for_each(|((word, &value), &valid)| {
                    let offset = offset(value) & -i64::from(valid);
                    seen |= offset as u64;
                    *word = *word | W::from_i64(offset) << digit.shift;
                }),
            }
            seen | u64::from(seen_narrow)
        },
    )
}

/// Unsets the rows that are neither null nor in the digit's range.
fn keep_within<T: Native>(column: &Column, digit: Digit, in_range: &mut [u8]) {
    let (values, mask, range) = (column.values::<T>(), digit.mask(), digit.range());
    let is_narrow =
        size_of::<T>() <= 4 && range.min <= T::MAX.to_i64() && range.max >= T::MIN.to_i64() && range.min == digit.base;
    let (low, high) = (T::from_i64(range.min.max(T::MIN.to_i64())), T::from_i64(range.max.min(T::MAX.to_i64())));
    let fits = |value: T| u8::from(value.to_i64().wrapping_sub(digit.base) as u64 & !mask == 0);
    let rows = in_range.iter_mut().zip(values);
    vectorized(
        #[inline(always)]
        || match column.validity() {
            None if is_narrow => rows.for_each(|(row, &value)| *row &= u8::from((low <= value) & (value <= high))),
            None => rows.for_each(|(row, &value)| *row &= fits(value)),
            Some(validity) => {
                rows.zip(validity.iter()).for_each(|((row, &value), valid)| *row &= fits(value) | (valid ^ 1))
            }
        },
    );
}
