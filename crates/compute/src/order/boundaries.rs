//! Finds the place of many rows among a few sorted ones: a word at a time, going on only with the rows that tie.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use pilaster_data::{Buf, Column, DType, Result};

use super::OrderKey;
use super::words::{TEXT_BYTES, shared_bytes, text_words_from, words_after};
use crate::select::{gather, set_rows, take};

/// Rows that still tie after this many words are compared whole.
const MAX_TIERS: usize = 16;

/// Rows in order, at least one. Rows with equal keys are ordered by their positions.
pub struct Boundaries {
    keys: Vec<OrderKey>,
    positions: Buf<u32>,
    tiers: Vec<Tier>,
}

/// One word of a key.
enum Word {
    /// With the prefix that all the boundaries have, if they are text.
    Leading(Vec<u8>),
    /// Tells a null from the value whose leading word it shares.
    Validity,
    /// Text from this byte on.
    Further(usize),
    Position,
}

struct Tier {
    key: usize,
    word: Word,
    words: Buf<u64>,
    /// For each boundary, the end of those that equal it in all earlier tiers.
    ends: Buf<u32>,
}

impl Boundaries {
    pub fn new(keys: Vec<OrderKey>, positions: Buf<u32>) -> Result<Boundaries> {
        let count = positions.len();
        let (mut tiers, mut ends) = (Vec::new(), Buf::filled(count, count as u32)?);
        for (key, word) in words_of(&keys) {
            let words = word.of(&keys[key], positions.iter().copied())?;
            tiers.push(Tier { key, word, words: Buf::copied(&words)?, ends: Buf::copied(&ends)? });
            for at in (0..count - 1).rev() {
                let is_tied = ends[at] as usize > at + 1 && words[at] == words[at + 1];
                ends[at] = if is_tied { ends[at + 1] } else { at as u32 + 1 };
            }
        }
        Ok(Boundaries { keys, positions, tiers })
    }

    pub fn keys(&self) -> &[OrderKey] {
        &self.keys
    }

    /// How many boundaries precede each row. `columns` are the rows' keys, and `first` is the first row's position.
    pub fn preceding(&self, columns: &[Column], first: u32) -> Result<Buf<u32>> {
        let key_of = |tier: &Tier, column| OrderKey { column, ..self.keys[tier.key] };
        let leading = &self.tiers[0];
        let words = leading.word.of(&key_of(leading, columns[0].clone()), std::iter::empty())?;
        let mut places = Buf::filled(words.len(), 0)?;
        let mut tied = leading.advance(&mut places, &words)?;
        for tier in &self.tiers[1..] {
            if tied.is_empty() {
                break;
            }
            let column = match tier.word {
                Word::Validity if columns[tier.key].validity().or(self.keys[tier.key].column.validity()).is_none() => {
                    continue;
                }
                Word::Position => columns[0].clone(),
                _ => take(&columns[tier.key], &tied)?,
            };
            let words = tier.word.of(&key_of(tier, column), tied.iter().map(|row| first + row))?;
            let mut advanced = gather(&places, &tied)?;
            let still_tied = tier.advance(&mut advanced, &words)?;
            tied.iter().zip(advanced.iter()).for_each(|(&row, &place)| places[row as usize] = place);
            tied = gather(&tied, &still_tied)?;
        }
        for &row in tied.iter() {
            places[row as usize] = self.compared(columns, row, first, places[row as usize]);
        }
        Ok(places)
    }

    /// The place of a row that ties in every tier with the boundary at `place`.
    fn compared(&self, columns: &[Column], row: u32, first: u32, place: u32) -> u32 {
        let precedes = |boundary: u32| {
            let orders = self.keys.iter().zip(columns);
            let orders = orders.map(|(key, column)| key.compare(boundary as usize, column, row as usize));
            super::first_difference(orders).then(self.positions[boundary as usize].cmp(&(first + row)))
                == Ordering::Less
        };
        let (mut low, mut high) = (place, self.tiers[self.tiers.len() - 1].ends[place as usize]);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if precedes(middle) { (middle + 1, high) } else { (low, middle) };
        }
        low
    }
}

/// The words that order rows, with the key of each, up to a key that words cannot settle.
fn words_of(keys: &[OrderKey]) -> Vec<(usize, Word)> {
    let mut words = Vec::new();
    for (key, OrderKey { column, .. }) in keys.iter().enumerate() {
        let (dtype, prefix) = (column.dtype(), shared_bytes(column, 0).to_vec());
        let second_word = prefix.len() + TEXT_BYTES;
        words.push((key, Word::Leading(prefix)));
        if dtype.is_bytes() || (column.width() == 8 && *dtype != DType::F64) {
            words.push((key, Word::Validity));
        }
        if dtype.is_bytes() {
            let longest = (0..column.len()).map(|row| column.bytes_at(row).len()).max().unwrap_or(0);
            words.extend((second_word..longest).step_by(TEXT_BYTES).take(MAX_TIERS).map(|at| (key, Word::Further(at))));
        }
        if words.len() >= MAX_TIERS || !(dtype.is_bytes() || (dtype.physical().is_some() && column.width() <= 8)) {
            return words;
        }
    }
    words.push((0, Word::Position));
    words
}

impl Word {
    fn of(&self, key: &OrderKey, positions: impl ExactSizeIterator<Item = u32>) -> Result<Buf<u64>> {
        match self {
            Word::Leading(prefix) => words_after(key, prefix),
            Word::Further(skipped) => text_words_from(key, *skipped),
            Word::Validity => {
                Buf::collect((0..key.column.len()).map(|row| u64::from(key.column.is_valid(row) == key.nulls_first)))
            }
            Word::Position => Buf::collect(positions.map(u64::from)),
        }
    }
}

impl Tier {
    /// Moves each row's place past the boundaries with smaller words, among those that it has tied with so far. Gives
    /// the rows that tie again.
    fn advance(&self, places: &mut [u32], words: &[u64]) -> Result<Buf<u32>> {
        const TOGETHER: usize = 8;
        let widest = self.ends.iter().zip(0..).map(|(end, start)| end - start).max().unwrap_or(1);
        let (ours, mut ties) = (&self.words[..], Buf::<u8>::for_overwrite(places.len())?);
        let last = ours.len() - 1;
        // Several branch-free searches advance together, which hides the latency of each one's loads.
        let mut search = |start: usize, mut below: [u32; TOGETHER], words: [u64; TOGETHER]| {
            let ends = below.map(|place| self.ends[place as usize]);
            let mut step = 1 << widest.ilog2();
            while step > 0 {
                for at in 0..TOGETHER {
                    let probe = ends[at].min(below[at] + step);
                    below[at] = select_unpredictable(ours[probe as usize - 1] < words[at], probe, below[at]);
                }
                step /= 2;
            }
            for (at, tie) in ties[start..].iter_mut().take(TOGETHER).enumerate() {
                *tie = u8::from((below[at] < ends[at]) & (ours[last.min(below[at] as usize)] == words[at]));
            }
            below
        };
        let ((runs, last_places), (word_runs, last_words)) = (places.as_chunks_mut(), words.as_chunks());
        for (index, (places, words)) in runs.iter_mut().zip(word_runs).enumerate() {
            *places = search(index * TOGETHER, *places, *words);
        }
        let (mut below, mut padded, rest) = ([0; TOGETHER], [0; TOGETHER], last_words.len());
        below[..rest].copy_from_slice(last_places);
        padded[..rest].copy_from_slice(last_words);
        last_places.copy_from_slice(&search(words.len() - rest, below, padded)[..rest]);
        set_rows(&ties)
    }
}
