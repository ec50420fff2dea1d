//! Numbers distinct text values.

use pilaster_data::{Buf, Column, DType, Result, Text, TextBuilder, View, bail};

use crate::hash::{fold, hash_text, table_seed};
use crate::select::NO_ROW;
use crate::simd::{prefetch, prefetch_text};

/// An inline view's length needs four of its 32 bits. In a slot, the others hold the value's number plus one.
const NUMBER_BITS: u128 = 0xffff_fff0;
const MAX_VALUES: usize = (NUMBER_BITS >> 4) as usize;
/// Stands for the length of every long value.
const LONG: u128 = 15;
/// Rows between a slot's prefetch and its use.
const AHEAD: usize = 24;
const CACHED_SLOTS: usize = 1 << 13;

/// Numbers distinct values from 0, in the order first seen, keeping a copy of each.
#[derive(Default)]
pub struct Interner {
    values: TextBuilder,
    /// Open addressing, with 0 for free. A slot holds a key and a number, so a short value needs no second load.
    slots: Buf<u128>,
}

/// A short value itself, and a long one's hash.
#[inline(always)]
fn key(text: &Text, row: usize, seed: u64) -> u128 {
    let view = text.views[row];
    if view.is_inline() { view.0 } else { u128::from(hash_text(text, row, seed)) << 64 | LONG }
}

#[inline(always)]
fn home(key: u128, seed: u64, slots: usize) -> usize {
    let hash = fold(key as u64 ^ seed, (key >> 64) as u64 ^ seed.rotate_left(32) ^ 0xbe54_66cf_34e9_0c6c);
    // The top bits, so that growing the table reads and writes it in order.
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (slots.leading_zeros() + 1 + 64 - usize::BITS)) as usize
}

impl Interner {
    pub fn len(&self) -> usize {
        self.values.views().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value's number, or the free slot where it belongs.
    #[inline(always)]
    fn search(&self, text: &Text, row: usize, key: u128, mut at: usize) -> Result<u32, usize> {
        loop {
            let slot = self.slots[at];
            if slot & NUMBER_BITS == 0 {
                return Err(at);
            }
            let number = (slot as u32 >> 4) - 1;
            if slot & !NUMBER_BITS == key
                && (key as u32 != LONG as u32 || self.values.get(number as usize) == text.get(row))
            {
                return Ok(number);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// Asks for the view that one long key will be compared with, and for the bytes of a sooner one.
    #[inline(always)]
    fn prefetch_values(&self, later: u128, sooner: u128, seed: u64) {
        let likely = |key: u128| {
            let at = home(key, seed, self.slots.len());
            let (first, second) = (self.slots[at], self.slots[(at + 1) & (self.slots.len() - 1)]);
            let slot = std::hint::select_unpredictable(first >> 64 == key >> 64, first, second);
            std::hint::select_unpredictable(slot >> 64 == key >> 64, slot as u32 >> 4, 1).max(1) as usize - 1
        };
        prefetch(self.values.views(), likely(later));
        let bytes = self.values.get(likely(sooner));
        prefetch(bytes, 0);
        prefetch(bytes, bytes.len().saturating_sub(1));
    }

    /// Numbers the rows from `first` on, up to one that is missing, and gives that row and its free slot.
    fn look_up(&self, text: &Text, keys: &[u128], first: usize, numbers: &mut [u32]) -> Option<(usize, usize)> {
        let (seed, slots) = (table_seed(), self.slots.len());
        for row in first..keys.len() {
            if slots > CACHED_SLOTS
                && let Some(&later) = keys.get(row + AHEAD)
            {
                // A search often runs on into the next cache line.
                let at = home(later, seed, slots);
                prefetch(&self.slots, at);
                prefetch(&self.slots, at + 3);
                if later as u32 == LONG as u32 {
                    prefetch_text(text, row);
                    self.prefetch_values(keys[row + AHEAD * 2 / 3], keys[row + AHEAD / 3], seed);
                }
            }
            match self.search(text, row, keys[row], home(keys[row], seed, slots)) {
                Ok(number) => numbers[row] = number,
                Err(free) => return Some((row, free)),
            }
        }
        None
    }

    pub fn intern(&mut self, text: Text) -> Result<Buf<u32>> {
        if self.slots.is_empty() {
            self.grow()?;
        }
        with_keys(&text, |keys, numbers| {
            let mut first = 0;
            while let Some((row, free)) = self.look_up(&text, keys, first, numbers) {
                numbers[row] = self.add(text.get(row), keys[row], free)?;
                first = row + 1;
            }
            Ok(())
        })
    }

    /// Each value's number, or [`NO_ROW`].
    pub fn find(&self, text: Text) -> Result<Buf<u32>> {
        if self.is_empty() {
            return Buf::filled(text.views.len(), NO_ROW);
        }
        with_keys(&text, |keys, numbers| {
            let mut first = 0;
            while let Some((row, _)) = self.look_up(&text, keys, first, numbers) {
                (numbers[row], first) = (NO_ROW, row + 1);
            }
            Ok(())
        })
    }

    fn add(&mut self, bytes: &[u8], key: u128, free: usize) -> Result<u32> {
        if self.len() == MAX_VALUES {
            bail!(Limit, "more than {MAX_VALUES} distinct text keys cannot be held at once");
        }
        self.values.push(bytes)?;
        self.slots[free] = key | (self.len() as u128) << 4;
        // A collision costs a mispredicted branch, so a table that fits in cache is kept nearly empty.
        let sparseness = if self.slots.len() < CACHED_SLOTS { 16 } else { 2 };
        if self.len() * sparseness > self.slots.len() {
            self.grow()?;
        }
        Ok(self.len() as u32 - 1)
    }

    fn grow(&mut self) -> Result<()> {
        let size = if self.slots.len() < 1 << 18 { self.slots.len() * 4 } else { self.slots.len() * 2 }.max(64);
        let old = std::mem::replace(&mut self.slots, Buf::filled(size, 0)?);
        let seed = table_seed();
        for &slot in old.iter().filter(|&&slot| slot != 0) {
            let mut at = home(slot & !NUMBER_BITS, seed, size);
            while self.slots[at] != 0 {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = slot;
        }
        Ok(())
    }

    /// A copy of the values from number `first` on.
    pub fn values_from(&self, first: usize) -> Result<Column> {
        let mut copy = TextBuilder::with_capacity(self.len() - first)?;
        (first..self.len()).try_for_each(|number| copy.push(self.values.get(number)))?;
        Ok(copy.finish(DType::String))
    }
}

/// Has `number` fill in a number for each row's key.
fn with_keys(text: &Text, number: impl FnOnce(&[u128], &mut [u32]) -> Result<()>) -> Result<Buf<u32>> {
    let mut numbers = Buf::for_overwrite(text.views.len())?;
    if text.buffers.is_empty() {
        number(bytemuck::cast_slice::<View, u128>(text.views), &mut numbers)?;
    } else {
        let seed = table_seed();
        number(&Buf::collect((0..text.views.len()).map(|row| key(text, row, seed)))?, &mut numbers)?;
    }
    Ok(numbers)
}
