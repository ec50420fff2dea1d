//! Numbers packed keys in the order first seen.

use pilaster_data::{Buf, MAX_ROWS, Result, bail};

use crate::hash::{fold, mix, table_seed};
use crate::select::NO_ROW;
use crate::simd::prefetch;

/// Rows between a slot's prefetch and its use.
const AHEAD: usize = 16;
const CACHED_SLOTS: usize = 1 << 17;

#[derive(Default)]
pub struct KeyTable {
    width: usize,
    /// `width` words for each number.
    keys: Buf<u64>,
    /// Numbers, or [`NO_ROW`].
    slots: Buf<u32>,
    /// Whether a key is its own slot, with no hashing and no collisions.
    direct: bool,
}

impl KeyTable {
    /// A table for keys of `width` words, which indexes directly if it is given their domain.
    pub fn new(width: usize, domain: Option<usize>) -> Result<KeyTable> {
        let slots = Buf::filled(domain.unwrap_or(0), NO_ROW)?;
        Ok(KeyTable { width, keys: Buf::default(), slots, direct: domain.is_some() })
    }

    pub fn len(&self) -> usize {
        self.keys.len() / self.width.max(1)
    }

    pub fn is_direct(&self) -> bool {
        self.direct
    }

    #[inline(always)]
    pub fn word(&self, number: u32, word: usize) -> u64 {
        self.keys[number as usize * self.width + word]
    }

    /// Each row's first slot.
    fn homes(&self, len: usize, word: impl Fn(usize, usize) -> u64) -> Result<Buf<u32>> {
        let (seed, shift) = (table_seed(), 64 - self.slots.len().trailing_zeros());
        let home = |hash: u64| (hash >> shift) as u32;
        match self.width {
            1 => Buf::collect((0..len).map(|row| home(fold(seed ^ word(row, 0), 0x9e37_79b9_7f4a_7c15)))),
            width => Buf::collect((0..len).map(|row| home((0..width).fold(seed, |hash, at| mix(hash, word(row, at)))))),
        }
    }

    /// Makes room for `more` new keys.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let needed = self.len() + more;
        if needed >= MAX_ROWS / 2 {
            bail!(Limit, "more than {} distinct keys cannot be held at once", MAX_ROWS / 2);
        }
        if self.direct || needed * 2 <= self.slots.len() {
            return Ok(());
        }
        // A collision costs a mispredicted branch, so a table that fits in cache is kept emptier.
        let size = (needed * 4).min(CACHED_SLOTS).max(needed * 2).next_power_of_two().max(16);
        self.slots = Buf::filled(size, NO_ROW)?;
        let homes = self.homes(self.len(), |number, at| self.word(number as u32, at))?;
        for (number, &home) in homes.iter().enumerate() {
            let mut at = home as usize;
            while self.slots[at] != NO_ROW {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = number as u32;
        }
        Ok(())
    }

    /// Numbers keys that are their own slots, in place.
    pub fn insert_direct(&mut self, rows: &mut [u32]) -> Result<()> {
        self.keys.reserve(rows.len().min(self.slots.len()))?;
        let distant = self.slots.len() > CACHED_SLOTS;
        for row in 0..rows.len() {
            if distant && let Some(&later) = rows.get(row + AHEAD) {
                prefetch(&self.slots, later as usize);
            }
            let slot = &mut self.slots[rows[row] as usize];
            if *slot == NO_ROW {
                *slot = self.keys.len() as u32;
                self.keys.push(rows[row].into())?;
            }
            rows[row] = *slot;
        }
        Ok(())
    }

    /// The slots of a direct table: each packed key's number, or [`NO_ROW`].
    pub fn direct_slots(&self) -> &[u32] {
        &self.slots
    }

    #[inline(always)]
    fn search<const ONE_WORD: bool>(&self, packed: &[u64], homes: &[u32], row: usize) -> Result<u32, usize> {
        let len = homes.len();
        if self.slots.len() > CACHED_SLOTS
            && let Some(&later) = homes.get(row + AHEAD)
        {
            prefetch(&self.slots, later as usize);
            prefetch(&self.keys, self.slots[homes[row + AHEAD / 2] as usize].wrapping_add(1) as usize * self.width);
        }
        let mut at = homes[row] as usize;
        loop {
            let number = self.slots[at];
            if number == NO_ROW {
                return Err(at);
            }
            let equal = if ONE_WORD {
                self.keys[number as usize] == packed[row]
            } else {
                (0..self.width).all(|word| self.word(number, word) == packed[word * len + row])
            };
            if equal {
                return Ok(number);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// Numbers keys by hashing. `packed` holds all first words first.
    pub fn insert(&mut self, packed: &[u64]) -> Result<Buf<u32>> {
        let len = packed.len() / self.width;
        self.reserve(len)?;
        self.keys.reserve(packed.len())?;
        let homes = self.homes(len, |row, word| packed[word * len + row])?;
        if self.width == 1 { self.insert_at::<true>(packed, &homes) } else { self.insert_at::<false>(packed, &homes) }
    }

    fn insert_at<const ONE_WORD: bool>(&mut self, packed: &[u64], homes: &[u32]) -> Result<Buf<u32>> {
        let mut numbers = Buf::<u32>::for_overwrite(homes.len())?;
        let mut next = self.len() as u32;
        for (row, number) in numbers.iter_mut().enumerate() {
            *number = match self.search::<ONE_WORD>(packed, homes, row) {
                Ok(number) => number,
                Err(free) => {
                    for word in 0..if ONE_WORD { 1 } else { self.width } {
                        self.keys.push(packed[word * homes.len() + row])?;
                    }
                    self.slots[free] = next;
                    next += 1;
                    next - 1
                }
            };
        }
        Ok(numbers)
    }

    /// Each key's number, or [`NO_ROW`].
    pub fn find(&self, packed: &[u64]) -> Result<Buf<u32>> {
        let len = packed.len() / self.width;
        let homes = self.homes(len, |row, word| packed[word * len + row])?;
        match self.width {
            1 => Buf::collect((0..len).map(|row| self.search::<true>(packed, &homes, row).unwrap_or(NO_ROW))),
            _ => Buf::collect((0..len).map(|row| self.search::<false>(packed, &homes, row).unwrap_or(NO_ROW))),
        }
    }
}
