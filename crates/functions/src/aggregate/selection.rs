//! Finds the values at given ranks of groups and of window frames, without sorting each.

use pilaster_compute::order::{OrderKey, sort_rows, sorted_rows};
use pilaster_compute::select::{NO_ROW, take_or_null};
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Column, DType, Physical, Result, Span, with_native};

use super::bags::{Bags, pack, span_rows};
use super::extreme::{from_order_key, order_key};
use super::frames::{Tally, sweep};

/// The ranks that are wanted of each group or frame, `each` apiece, counting from 0. Those of an empty one are ignored.
pub struct Ranks {
    pub ranks: Buf<u32>,
    pub each: usize,
}

impl Ranks {
    fn chunks(&self) -> impl Iterator<Item = &[u32]> {
        self.ranks.chunks(self.each.max(1))
    }
}

/// The machine type of values that have `i64` order keys.
fn keyed(dtype: &DType) -> Option<Physical> {
    dtype.physical().filter(|physical| !matches!(physical, Physical::U64 | Physical::I128))
}

pub fn of_groups(dtype: &DType, bags: &mut Bags, groups: &[u32], ranks: &Ranks) -> Result<Column> {
    let Some(physical) = keyed(dtype) else {
        let (columns, spans) = bags.gathered(groups)?;
        return by_sorting(&columns[0], &spans, ranks);
    };
    by_selecting(dtype, physical, ranks, &|index, keys| {
        let pieces = || bags.pieces(groups[index]);
        keys.reserve(pieces().map(|(_, rows)| rows.len()).sum())?;
        pieces().try_for_each(|(layer, rows)| append_keys(physical, &layer.columns[0], rows, keys))
    })
}

pub fn of_frames(values: &Column, frames: &[Span], ranks: &Ranks) -> Result<Column> {
    /// Frames that cover a row no more often than this are taken one by one.
    const OVERLAP: usize = 4;
    if frames.iter().map(|frame| frame.len as usize).sum::<usize>() > OVERLAP * values.len() {
        return by_sliding(values, frames, ranks);
    }
    match keyed(values.dtype()) {
        Some(physical) => by_selecting(values.dtype(), physical, ranks, &|index, keys| {
            append_keys(physical, values, frames[index].range(), keys)
        }),
        None => by_sorting(values, frames, ranks),
    }
}

fn append_keys(physical: Physical, column: &Column, rows: std::ops::Range<usize>, keys: &mut Buf<i64>) -> Result<()> {
    with_native!(physical, T => keys.extend(column.values::<T>()[rows].iter().map(|&value| order_key::<T, i64>(value))))
}

/// `load(i, keys)` appends the order keys of set `i`.
fn by_selecting(
    dtype: &DType,
    physical: Physical,
    ranks: &Ranks,
    load: &dyn Fn(usize, &mut Buf<i64>) -> Result<()>,
) -> Result<Column> {
    /// For more ranks than this, one sort is quicker.
    const FEW_RANKS: usize = 16;
    let (mut found, mut keys) = (Buf::with_capacity(ranks.ranks.len())?, Buf::default());
    for (index, ranks) in ranks.chunks().enumerate() {
        check_cancelled()?;
        keys.clear();
        load(index, &mut keys)?;
        let sorted = ranks.len() > FEW_RANKS;
        if sorted {
            keys.sort_unstable();
        }
        // Once a rank is in its place, another lies wholly to one side of it.
        let mut placed = None;
        for rank in ranks.iter().map(|&rank| rank as usize) {
            match placed.replace(rank) {
                _ if sorted || keys.is_empty() => {}
                Some(last) if last == rank => {}
                Some(last) if last < rank => _ = keys[last + 1..].select_nth_unstable(rank - last - 1),
                Some(last) => _ = keys[..last].select_nth_unstable(rank),
                None => _ = keys.select_nth_unstable(rank),
            }
            found.push(keys.get(rank).copied().unwrap_or(0))?;
        }
    }
    with_native!(physical, T => {
        Ok(Column::new(dtype.clone(), Buf::collect(found.iter().map(|&key| from_order_key::<T, i64>(key)))?))
    })
}

fn by_sorting(values: &Column, spans: &[Span], ranks: &Ranks) -> Result<Column> {
    let (mut rows, mut spans) = (span_rows(spans)?, Buf::copied(spans)?);
    pack(&mut spans);
    let order = [OrderKey::ascending(values.clone())];
    let mut found = Buf::with_capacity(ranks.ranks.len())?;
    for (span, ranks) in spans.iter().zip(ranks.chunks()) {
        let rows = &mut rows[span.range()];
        sort_rows(&order, rows)?;
        found.extend(ranks.iter().map(|&rank| rows.get(rank as usize).copied().unwrap_or(NO_ROW)))?;
    }
    take_or_null(values, &found)
}

fn by_sliding(values: &Column, frames: &[Span], ranks: &Ranks) -> Result<Column> {
    let sorted = sorted_rows(&[OrderKey::ascending(values.clone())], values.len())?;
    let (mut found, mut wanted) = (Buf::with_capacity(ranks.ranks.len())?, ranks.chunks());
    sweep(frames, PlaceSet::new(&sorted)?, |set, frame| {
        let row = |&rank: &u32| if frame.len == 0 { NO_ROW } else { sorted[set.nth(rank)] };
        found.extend(wanted.next().unwrap_or_default().iter().map(row))
    })?;
    take_or_null(values, &found)
}

/// A set of rows, as one bit for each place in sorted order, under a binary tree that counts the bits.
struct PlaceSet {
    places: Buf<u32>,
    words: Buf<u64>,
    /// Node `i` has the children `2i` and `2i + 1`, and the leaves, one a word, start at `words.len()`.
    counts: Buf<u32>,
}

impl PlaceSet {
    fn new(sorted: &[u32]) -> Result<PlaceSet> {
        let mut places = Buf::for_overwrite(sorted.len())?;
        sorted.iter().enumerate().for_each(|(place, &row)| places[row as usize] = place as u32);
        let words = sorted.len().div_ceil(64).next_power_of_two();
        Ok(PlaceSet { places, words: Buf::filled(words, 0)?, counts: Buf::filled(2 * words, 0)? })
    }

    fn toggle(&mut self, row: usize, change: i32) {
        let place = self.places[row] as usize;
        self.words[place / 64] ^= 1 << (place % 64);
        let mut node = self.words.len() + place / 64;
        while node > 1 {
            self.counts[node] = self.counts[node].wrapping_add_signed(change);
            node /= 2;
        }
    }

    /// The place of the member with `rank` members before it.
    fn nth(&self, mut rank: u32) -> usize {
        let mut node = 1;
        while node < self.words.len() {
            let left = self.counts[2 * node];
            let right = rank >= left;
            rank -= left * u32::from(right);
            node = 2 * node + usize::from(right);
        }
        let index = node - self.words.len();
        let word = (0..rank).fold(self.words[index], |word, _| word & (word - 1));
        index * 64 + word.trailing_zeros() as usize
    }
}

impl Tally for PlaceSet {
    fn add(&mut self, row: usize) {
        self.toggle(row, 1);
    }

    fn remove(&mut self, row: usize) {
        self.toggle(row, -1);
    }
}
