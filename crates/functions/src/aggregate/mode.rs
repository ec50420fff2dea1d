//! `mode`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use pilaster_compute::select::{NO_ROW, gather, take, take_or_null};
use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::memory::Reservation;
use pilaster_data::{Buf, Column, DType, Result, Span};

use super::bags::{flattened, item_groups, list_type, lists, pack, span_rows};
use super::binding::plain;
use super::frames::{Tally, sweep};
use super::pairs::{Pairs, number_values};

pub const MODE: Function = Function {
    name: "mode",
    sql_names: &["mode"],
    parameters: &["value"],
    summary: "The most frequent value, and of several, the one that comes first.",
    bind: Bind::Aggregate(bind),
};

fn bind(arguments: &[Argument]) -> Result<BoundAggregate> {
    let dtype = arguments[0].dtype.clone();
    let (inputs, output) = (vec![dtype.clone()], dtype.clone());
    let state = [&dtype, &DType::I64, &DType::I64].map(list_type).into();
    let create = move || Mode { pairs: Pairs::new(&dtype), counts: Buf::default(), firsts: Buf::default() };
    Ok(BoundAggregate { ordered: true, holistic: true, ..plain("mode", inputs, output, state, create, over_frames) })
}

/// For each pair of a group and a value: how many rows have it, and the position of the first.
struct Mode {
    pairs: Pairs,
    counts: Buf<i64>,
    firsts: Buf<i64>,
}

impl Mode {
    fn add(&mut self, groups: Groups, values: &Column, counts: Option<&[i64]>, positions: &[i64]) -> Result<()> {
        let pairs = self.pairs.number(groups, &values.clone().with_validity(None))?;
        self.counts.resize(self.pairs.len(), 0)?;
        self.firsts.resize(self.pairs.len(), i64::MAX)?;
        for (row, pair) in pairs.iter().map(|&pair| pair as usize).enumerate() {
            self.counts[pair] += counts.map_or(1, |counts| counts[row]);
            self.firsts[pair] = self.firsts[pair].min(positions[row]);
        }
        Ok(())
    }
}

impl Accumulator for Mode {
    fn resize(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        self.add(groups, &arguments[0], None, arguments[1].values())
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        let by_group = self.pairs.by_group()?;
        let mut spans = by_group.spans(groups)?;
        let rows = span_rows(&spans)?;
        pack(&mut spans);
        let pairs = gather(&by_group.numbers, &rows)?;
        let numbers = |numbers: &[i64]| lists(Column::new(DType::I64, gather(numbers, &pairs)?), &spans);
        Ok(vec![lists(take(&by_group.values, &rows)?, &spans)?, numbers(&self.counts)?, numbers(&self.firsts)?])
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        let (groups, counts, firsts) = (item_groups(groups, &state[0])?, flattened(&state[1])?, flattened(&state[2])?);
        self.add(Groups::Each(&groups), &flattened(&state[0])?, Some(counts.values()), firsts.values())
    }

    fn finish(&mut self, groups: &[u32], _: &[i64]) -> Result<Column> {
        let by_group = self.pairs.by_group()?;
        let standing = |&row: &usize| {
            let pair = by_group.numbers[row] as usize;
            (Reverse(self.counts[pair]), self.firsts[pair])
        };
        let winner = |span: &Span| span.range().min_by_key(standing).map_or(NO_ROW, |row| row as u32);
        take_or_null(&by_group.values, &Buf::collect(by_group.spans(groups)?.iter().map(winner))?)
    }
}

fn over_frames(arguments: &[Column], frames: &[Span]) -> Result<Column> {
    let (values, count) = number_values(&arguments[0])?;
    let (mut next_same, mut latest) = (Buf::for_overwrite(values.len())?, Buf::filled(count, NO_ROW)?);
    for (row, &value) in values.iter().enumerate().rev() {
        next_same[row] = std::mem::replace(&mut latest[value as usize], row as u32);
    }
    let _tree = Reservation::new(2 * count * size_of::<Standing>())?;
    let tally = League { values, next_same, standings: Buf::filled(count, (Reverse(0), 0))?, table: BTreeSet::new() };
    let mut rows = Buf::with_capacity(frames.len())?;
    sweep(frames, tally, |league, _| rows.push(league.table.first().map_or(NO_ROW, |&(_, first)| first)))?;
    take_or_null(&arguments[0], &rows)
}

/// How many rows of the frame have a value, and the first of them.
type Standing = (Reverse<u32>, u32);

struct League {
    values: Buf<u32>,
    /// For each row, the next one with the same value.
    next_same: Buf<u32>,
    standings: Buf<Standing>,
    table: BTreeSet<Standing>,
}

impl League {
    fn change(&mut self, row: usize, change: impl FnOnce(u32, u32) -> (u32, u32)) {
        let standing = &mut self.standings[self.values[row] as usize];
        self.table.remove(standing);
        let (count, first) = change(standing.0.0, standing.1);
        *standing = (Reverse(count), first);
        if count > 0 {
            self.table.insert(*standing);
        }
    }
}

impl Tally for League {
    fn add(&mut self, row: usize) {
        self.change(row, |count, first| (count + 1, if count == 0 { row as u32 } else { first.min(row as u32) }));
    }

    fn remove(&mut self, row: usize) {
        let next = self.next_same[row];
        self.change(row, |count, first| (count - 1, if first == row as u32 { next } else { first }));
    }
}
