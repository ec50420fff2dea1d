//! Finds the place of many rows among a few sorted ones: a word at a time, going on only with the rows that tie.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use pilaster_data::{Buf, Column, DType, Result};

use super::OrderKey;
use super::words::{TEXT_BYTES, shared_bytes, text_words_from, words_after};
use crate::select::{gather, gather_into, set_rows, take};

/// Rows that still tie after this many words are compared whole.
const MAX_TIERS: usize = 16;

/// Rows in order, at least one. Rows with equal keys are ordered by their positions.
pub struct Boundaries {
    keys: Vec<OrderKey>,
    positions: Buf<u32>,
    tiers: Vec<Tier>,
    index: Index,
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
    /// The most boundaries that a row can pass in this tier.
    reach: u32,
}

impl Boundaries {
    pub fn new(keys: Vec<OrderKey>, positions: Buf<u32>) -> Result<Boundaries> {
        let count = positions.len();
        let (mut tiers, mut ends) = (Vec::new(), Buf::filled(count, count as u32)?);
        for (key, word) in words_of(&keys) {
            let words = word.of(&keys[key], positions.iter().copied())?;
            let reach = ends.iter().zip(0..).map(|(end, start)| end - start).max().unwrap_or(1);
            tiers.push(Tier { key, word, words: Buf::copied(&words)?, ends: Buf::copied(&ends)?, reach });
            for at in (0..count - 1).rev() {
                let is_tied = ends[at] as usize > at + 1 && words[at] == words[at + 1];
                ends[at] = if is_tied { ends[at + 1] } else { at as u32 + 1 };
            }
        }
        let (index, reach) = Index::new(&tiers[0].words)?;
        tiers[0].reach = reach;
        Ok(Boundaries { keys, positions, tiers, index })
    }

    pub fn keys(&self) -> &[OrderKey] {
        &self.keys
    }

    /// How many boundaries precede each row. `columns` are the rows' keys, and `first` is the first row's position.
    pub fn preceding(&self, columns: &[Column], first: u32) -> Result<Buf<u32>> {
        let key_of = |tier: &Tier, column| OrderKey { column, ..self.keys[tier.key] };
        let leading = &self.tiers[0];
        let words = leading.word.of(&key_of(leading, columns[0].clone()), std::iter::empty())?;
        let mut places = Buf::collect(words.iter().map(|&word| self.index.places[self.index.entry(word)]))?;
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
        const PIECE_ROWS: usize = 1024;
        let (ours, last) = (&self.words[..], self.words.len() - 1);
        let (mut ties, mut ends) = (Buf::<u8>::for_overwrite(places.len())?, [0; PIECE_ROWS]);
        let pieces = places.chunks_mut(PIECE_ROWS).zip(words.chunks(PIECE_ROWS)).zip(ties.chunks_mut(PIECE_ROWS));
        for ((places, words), ties) in pieces {
            gather_into(&self.ends, places, &mut ends);
            // All the searches take each step together, which hides the latency of their loads.
            for step in (0..=self.reach.ilog2()).rev().map(|power| 1 << power) {
                for ((place, &word), &end) in places.iter_mut().zip(words).zip(&ends) {
                    let probe = end.min(*place + step);
                    *place = select_unpredictable(ours[probe as usize - 1] < word, probe, *place);
                }
            }
            for (((tie, &place), &word), &end) in ties.iter_mut().zip(&*places).zip(words).zip(&ends) {
                *tie = u8::from((place < end) & (ours[last.min(place as usize)] == word));
            }
        }
        set_rows(&ties)
    }
}

/// Where to start searching the leading words, by the top bits of a word's distance from the least.
struct Index {
    least: u64,
    shift: u32,
    places: Buf<u32>,
}

impl Index {
    /// The index, and the most words that share an entry.
    fn new(words: &[u64]) -> Result<(Index, u32)> {
        const ENTRIES_A_WORD: usize = 16;
        // Nulls lie at an end of the range, and would crowd all values into one entry.
        let mut inner = words.iter().copied().filter(|&word| word != 0 && word != u64::MAX);
        let least = inner.next().unwrap_or(0);
        let entries = (words.len() * ENTRIES_A_WORD).next_power_of_two();
        let span_bits = u64::BITS - (inner.next_back().unwrap_or(least) - least).leading_zeros();
        let mut index =
            Index { least, shift: span_bits.saturating_sub(entries.ilog2()), places: Buf::filled(entries, 0)? };
        for &word in words {
            let entry = index.entry(word);
            index.places[entry] += 1;
        }
        let reach = index.places.iter().copied().max().unwrap_or(1);
        index
            .places
            .iter_mut()
            .fold(0, |start, place| start + std::mem::replace(place, start.min(words.len() as u32 - 1)));
        Ok((index, reach))
    }

    #[inline(always)]
    fn entry(&self, word: u64) -> usize {
        (word.saturating_sub(self.least) >> self.shift).min(self.places.len() as u64 - 1) as usize
    }
}
