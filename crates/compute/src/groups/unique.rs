//! Fills a table from several threads at once, on the guess that no key repeats and so each row's number is its own.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use pilaster_data::{Column, Result};

use super::Grouper;
use super::layout::Layout;
use super::parts::{KeyCoder, Remaps};
use super::table::{AHEAD, hashes, home};
use crate::select::NO_ROW;
use crate::simd::prefetch;

pub struct UniqueKeys<'g> {
    coders: Vec<&'g KeyCoder>,
    layout: &'g Layout,
    keys: &'g [AtomicU64],
    slots: &'g [AtomicU32],
    is_direct: bool,
}

impl Grouper {
    /// Makes room for `rows` rows in all, each a group of its own. `None` unless the keys are numbers. The grouper is
    /// of use again only once [`UniqueKeys::insert`] has taken all the rows that it had not seen.
    pub fn unique(&mut self, rows: usize) -> Result<Option<UniqueKeys<'_>>> {
        let coders: Vec<&KeyCoder> = self.keys.iter().map(|(_, coder)| coder).collect();
        let are_numbers = coders.iter().all(|coder| matches!(coder, KeyCoder::Integer | KeyCoder::Float));
        let Some(table) = self.table.as_mut().filter(|_| are_numbers) else { return Ok(None) };
        let is_direct = table.is_direct();
        let (keys, slots) = table.extended(rows)?;
        // SAFETY: atomics have the size and, on 64-bit targets, the alignment of their integers, and the exclusive
        // borrows keep all other access out for as long as these live.
        let (keys, slots) = unsafe {
            (&*(std::ptr::from_mut(keys) as *const [AtomicU64]), &*(std::ptr::from_mut(slots) as *const [AtomicU32]))
        };
        Ok(Some(UniqueKeys { coders, layout: &self.layout, keys, slots, is_direct }))
    }
}

const _: () = assert!(align_of::<AtomicU64>() == align_of::<u64>());

impl UniqueKeys<'_> {
    /// Adds the rows numbered from `first`. `false` if a key repeats or is outside the prepared range.
    pub fn insert(&self, keys: &[Column], first: usize) -> Result<bool> {
        let (len, width, mut parts) = (keys[0].len(), self.layout.words(), Vec::new());
        self.coders
            .iter()
            .zip(keys)
            .try_for_each(|(coder, key)| coder.split(key, &mut Remaps::default(), &mut parts))?;
        let (packed, true) = self.layout.pack::<u64>(&parts, len)? else { return Ok(false) };
        let key = |number: usize| &self.keys[number * width..][..width];
        for (word, values) in packed.chunks(len).enumerate() {
            values.iter().zip(first..).for_each(|(&value, number)| key(number)[word].store(value, Relaxed));
        }
        let hashes =
            (!self.is_direct).then(|| hashes(width, |word| packed[word * len..][..len].iter().copied())).transpose()?;
        let place = |row: usize| {
            hashes.as_ref().map_or((packed[row] as usize, 0), |hashes| home(hashes[row], self.slots.len()))
        };
        let last = self.slots.len() - 1;
        for row in 0..len {
            prefetch(self.slots, place((row + AHEAD).min(len - 1)).0);
            let ((mut at, tag), number) = (place(row), first + row);
            while let Err(taken) = self.slots[at].compare_exchange(NO_ROW, tag | number as u32, Release, Acquire) {
                let other = (taken ^ tag) as usize;
                let is_same = || key(other).iter().zip(key(number)).all(|(a, b)| a.load(Relaxed) == b.load(Relaxed));
                if self.is_direct || (other < last && is_same()) {
                    return Ok(false);
                }
                at = (at + 1) & last;
            }
        }
        Ok(true)
    }
}
