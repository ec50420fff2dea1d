//! Numbers packed keys in the order first seen.

use std::hint::select_unpredictable;

use pilaster_data::{Buf, MAX_ROWS, Result, bail};

use crate::hash::{fold, table_seed};
use crate::select::{NO_ROW, present_rows, set_rows};
use crate::simd::prefetch;

/// Rows between a slot's prefetch and its use.
pub const AHEAD: usize = 24;
const CACHED_SLOTS: usize = 1 << 17;

/// The keys' hashes, where `word(i)` gives every key's word number `i`.
pub fn hashes<I: ExactSizeIterator<Item = u64>>(width: usize, word: impl Fn(usize) -> I) -> Result<Buf<u32>> {
    let (seed, mix) = (table_seed(), |hash: u64, word: u64| fold(hash ^ word, 0x9e37_79b9_7f4a_7c15));
    if width == 1 {
        return Buf::collect(word(0).map(|word| (mix(seed, word) >> 32) as u32));
    }
    let mut hashes = Buf::filled(word(0).len(), seed)?;
    for at in 0..width {
        hashes.iter_mut().zip(word(at)).for_each(|(hash, word)| *hash = mix(*hash, word));
    }
    Buf::collect(hashes.iter().map(|&hash| (mix(hash, 0) >> 32) as u32))
}

/// A hash's first slot, and its tag.
#[inline(always)]
pub fn home(hash: u32, slots: usize) -> (usize, u32) {
    let split = u64::from(hash) * slots as u64;
    ((split >> 32) as usize, split as u32)
}

#[derive(Default)]
pub struct KeyTable {
    width: usize,
    /// `width` words for each number.
    keys: Buf<u64>,
    /// Numbers, or [`NO_ROW`]. When hashing, the bits that no number needs hold a tag: more bits of the key's hash.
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

    fn hashes_of_packed(&self, packed: &[u64]) -> Result<Buf<u32>> {
        let len = packed.len() / self.width;
        hashes(self.width, |word| packed[word * len..][..len].iter().copied())
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> (usize, u32) {
        home(hash, self.slots.len())
    }

    #[inline(always)]
    fn prefetch_home(&self, hashes: &[u32], row: usize) {
        if let Some(&hash) = hashes.get(row) {
            // A search may run on into the next cache line.
            prefetch(&self.slots, self.home(hash).0);
            prefetch(&self.slots, self.home(hash).0 + 3);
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
        let hashes = hashes(self.width, |word| self.keys.chunks_exact(self.width.max(1)).map(move |key| key[word]))?;
        for (number, &hash) in hashes.iter().enumerate() {
            self.prefetch_home(&hashes, number + AHEAD);
            let (mut at, tag) = self.home(hash);
            while self.slots[at] != NO_ROW {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = tag | number as u32;
        }
        Ok(())
    }

    /// The keys and slots of a table that is to have `len` numbers, for the caller to fill in the new ones.
    pub fn extended(&mut self, len: usize) -> Result<(&mut [u64], &mut [u32])> {
        self.reserve(len - self.len())?;
        self.keys.resize_for_overwrite(len * self.width)?;
        Ok((&mut self.keys, &mut self.slots))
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
    fn is_key<const ONE_WORD: bool>(&self, number: u32, packed: &[u64], len: usize, row: usize) -> bool {
        if ONE_WORD {
            self.keys[number as usize] == packed[row]
        } else {
            (0..self.width).all(|word| self.word(number, word) == packed[word * len + row])
        }
    }

    /// The key's number, or the free slot where it belongs.
    #[inline(always)]
    fn search<const ONE_WORD: bool>(&self, packed: &[u64], hashes: &[u32], row: usize) -> Result<u32, usize> {
        let ((mut at, tag), last) = (self.home(hashes[row]), self.slots.len() - 1);
        loop {
            // Without its tag, a slot is a number only if the tags match and it is not free.
            let number = self.slots[at] ^ tag;
            if (number as usize) < last && self.is_key::<ONE_WORD>(number, packed, hashes.len(), row) {
                return Ok(number);
            }
            if self.slots[at] == NO_ROW {
                return Err(at);
            }
            at = (at + 1) & last;
        }
    }

    /// Numbers keys by hashing. `packed` holds all first words first.
    pub fn insert(&mut self, packed: &[u64]) -> Result<Buf<u32>> {
        let len = packed.len() / self.width;
        self.reserve(len)?;
        self.keys.reserve(packed.len())?;
        let hashes = self.hashes_of_packed(packed)?;
        if self.width == 1 { self.insert_at::<true>(packed, &hashes) } else { self.insert_at::<false>(packed, &hashes) }
    }

    fn insert_at<const ONE_WORD: bool>(&mut self, packed: &[u64], hashes: &[u32]) -> Result<Buf<u32>> {
        let mut numbers = Buf::<u32>::for_overwrite(hashes.len())?;
        let (mut next, is_distant) = (self.len() as u32, self.slots.len() > CACHED_SLOTS);
        for (row, number) in numbers.iter_mut().enumerate() {
            if is_distant && row + AHEAD < hashes.len() {
                self.prefetch_home(hashes, row + AHEAD);
                let (at, tag) = self.home(hashes[row + AHEAD / 2]);
                prefetch(&self.keys, (self.slots[at] ^ tag).min(next) as usize * self.width);
            }
            *number = match self.search::<ONE_WORD>(packed, hashes, row) {
                Ok(number) => number,
                Err(free) => {
                    for word in 0..if ONE_WORD { 1 } else { self.width } {
                        self.keys.push(packed[word * hashes.len() + row])?;
                    }
                    self.slots[free] = self.home(hashes[row]).1 | next;
                    next += 1;
                    next - 1
                }
            };
        }
        Ok(numbers)
    }

    /// Each key's number, or [`NO_ROW`].
    pub fn find(&self, packed: &[u64]) -> Result<Buf<u32>> {
        let hashes = self.hashes_of_packed(packed)?;
        if self.width == 1 { self.find_at::<true>(packed, &hashes) } else { self.find_at::<false>(packed, &hashes) }
    }

    /// Guesses, checks the guesses, and searches only where neither settles it. The first two steps have no branch to
    /// mispredict, so their cache misses overlap.
    fn find_at<const ONE_WORD: bool>(&self, packed: &[u64], hashes: &[u32]) -> Result<Buf<u32>> {
        let (mut numbers, mut doubts) = self.guess(hashes)?;
        let guessed = set_rows(&present_rows(&numbers)?)?;
        for (at, &row) in guessed.iter().enumerate() {
            if let Some(&later) = guessed.get(at + 2 * AHEAD) {
                prefetch(&self.keys, numbers[later as usize] as usize * self.width);
            }
            let row = row as usize;
            doubts[row] = u8::from(!self.is_key::<ONE_WORD>(numbers[row], packed, hashes.len(), row));
        }
        for &row in set_rows(&doubts)?.iter() {
            numbers[row as usize] = self.search::<ONE_WORD>(packed, hashes, row as usize).unwrap_or(NO_ROW);
        }
        Ok(numbers)
    }

    /// For each hash, a number with its tag among its first slots, and a mask of those whose key may lie further on.
    fn guess(&self, hashes: &[u32]) -> Result<(Buf<u32>, Buf<u8>)> {
        let (mut numbers, mut doubts) = (Buf::for_overwrite(hashes.len())?, Buf::for_overwrite(hashes.len())?);
        let last = self.slots.len() as u32 - 1;
        for (row, (number, doubt)) in numbers.iter_mut().zip(doubts.iter_mut()).enumerate() {
            self.prefetch_home(hashes, row + 2 * AHEAD);
            let (at, tag) = self.home(hashes[row]);
            (*number, *doubt) = self.slots[at..].first_chunk().map_or((NO_ROW, 1), |&[a, b, c, d]| {
                let best = (a ^ tag).min(b ^ tag).min((c ^ tag).min(d ^ tag));
                let is_full = a.max(b).max(c.max(d)) != NO_ROW;
                (select_unpredictable(best < last, best, NO_ROW), u8::from((best >= last) & is_full))
            });
        }
        Ok((numbers, doubts))
    }
}
