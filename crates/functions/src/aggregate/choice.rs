//! Aggregates that choose one row of each group: `first`, `last`, `argMin`, and the extremes of text and nested values.

use std::cmp::Ordering;

use pilaster_compute::bounds;
use pilaster_compute::concat::{compact, concat_batches};
use pilaster_compute::order::{OrderKey, compare_values, leading_words};
use pilaster_compute::select::{NO_ROW, decode, gather, set_rows, take, take_or_null};
use pilaster_compute::simd::prefetch;
use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::{Batch, Buf, Column, DType, Result, Span};

use super::bags::retained;
use super::binding::plain;
use super::ends::End;
use super::frames::slide;
use crate::kernel::mask;

pub const FIRST: Function = Function {
    name: "first",
    sql_names: &["first", "arbitrary"],
    parameters: &["value"],
    summary: "The value in the first row, even if it is null.",
    bind: Bind::Aggregate(|arguments| Ok(bind_end("first", arguments, End::First))),
};

pub const LAST: Function = Function {
    name: "last",
    sql_names: &["last"],
    parameters: &["value"],
    summary: "The value in the last row, even if it is null.",
    bind: Bind::Aggregate(|arguments| Ok(bind_end("last", arguments, End::Last))),
};

pub const ANY_VALUE: Function = Function {
    name: "anyValue",
    sql_names: &["any_value"],
    parameters: &["value"],
    summary: "The first value that is not null.",
    bind: Bind::Aggregate(|arguments| Ok(bind_end("anyValue", arguments, End::FirstPresent))),
};

pub const ARG_MIN: Function = Function {
    name: "argMin",
    sql_names: &["arg_min", "argmin", "min_by"],
    parameters: &["value", "by"],
    summary: "The value in the first row where `by` is least, among the rows where neither is null.",
    bind: Bind::Aggregate(|arguments| Ok(bind_arg("argMin", arguments, false))),
};

pub const ARG_MAX: Function = Function {
    name: "argMax",
    sql_names: &["arg_max", "argmax", "max_by"],
    parameters: &["value", "by"],
    summary: "The value in the first row where `by` is greatest, among the rows where neither is null.",
    bind: Bind::Aggregate(|arguments| Ok(bind_arg("argMax", arguments, true))),
};

fn bind_end(name: &'static str, arguments: &[Argument], end: End) -> BoundAggregate {
    let rule = Rule { key: 1, greatest: end == End::Last, end: Some(end) };
    let over_frames = move |arguments: &[Column], frames: &[Span]| end.of_frames(&arguments[0], frames);
    BoundAggregate { skips_nulls: false, ..bind(name, vec![arguments[0].dtype.clone()], true, rule, over_frames) }
}

fn bind_arg(name: &'static str, arguments: &[Argument], greatest: bool) -> BoundAggregate {
    let inputs = arguments.iter().map(|argument| argument.dtype.clone()).collect();
    let rule = Rule { key: 1, greatest, end: None };
    bind(name, inputs, true, rule, move |arguments, frames| rule.over_frames(arguments, frames))
}

pub fn bind_extreme_value(name: &'static str, dtype: &DType, greatest: bool) -> BoundAggregate {
    let rule = Rule { key: 0, greatest, end: None };
    bind(name, vec![dtype.clone()], false, rule, move |arguments, frames| rule.over_frames(arguments, frames))
}

/// The state is the chosen row itself, with its position if `ordered`, and nulls if there is none.
fn bind(
    name: &'static str,
    inputs: Vec<DType>,
    ordered: bool,
    rule: Rule,
    over_frames: impl Fn(&[Column], &[Span]) -> Result<Column> + Send + Sync + 'static,
) -> BoundAggregate {
    let state: Vec<DType> = inputs.iter().cloned().chain(ordered.then_some(DType::I64)).collect();
    let (output, types) = (inputs[0].clone(), state.clone());
    let create = move || Choice {
        rule,
        types: types.clone(),
        best: Buf::default(),
        sequels: Buf::default(),
        kept: Vec::new(),
        kept_cost: 0,
        flat: false,
    };
    BoundAggregate { ordered, ..plain(name, inputs, output, state, create, over_frames) }
}

/// Prefers the row with the least or greatest value in column `key`, and then the least in any later column.
#[derive(Clone, Copy)]
struct Rule {
    key: usize,
    greatest: bool,
    /// Set if the key is the position.
    end: Option<End>,
}

impl Rule {
    /// A row with a smaller word is preferred.
    fn words(self, columns: &[Column]) -> Result<Buf<u64>> {
        let column = columns[self.key].clone().with_validity(None);
        leading_words(&OrderKey { column, descending: self.greatest, nulls_first: false })
    }

    /// The bytes of text that follow those in its word, as a number of which the smaller is preferred.
    #[inline(always)]
    fn sequel(self, text: &[u8]) -> u128 {
        const END: usize = 7 + 16;
        let padded = || std::array::from_fn(|at| text.get(END - 16 + at).copied().unwrap_or(0));
        let bytes = match text[..text.len().min(END)].last_chunk() {
            _ if text.len() <= END - 16 => 0,
            Some(&last) => u128::from_be_bytes(last) << (8 * END.saturating_sub(text.len())),
            None => u128::from_be_bytes(padded()),
        };
        if self.greatest { !bytes } else { bytes }
    }

    fn prefers(self, ours: &[Column], our_row: usize, theirs: &[Column], their_row: usize) -> bool {
        let compare = |column: usize| compare_values(&ours[column], our_row, &theirs[column], their_row);
        let by_key = if self.greatest { compare(self.key).reverse() } else { compare(self.key) };
        (self.key + 1..ours.len()).fold(by_key, |order, column| order.then_with(|| compare(column))).is_lt()
    }

    fn over_frames(self, columns: &[Column], frames: &[Span]) -> Result<Column> {
        let words = self.words(columns)?;
        let better = |earlier: (u64, u32), later: (u64, u32)| match later.0.cmp(&earlier.0) {
            Ordering::Less => later,
            Ordering::Equal if earlier.1 == NO_ROW => later,
            Ordering::Equal
                if later.1 != NO_ROW && self.prefers(columns, later.1 as usize, columns, earlier.1 as usize) =>
            {
                later
            }
            _ => earlier,
        };
        let rows = slide(frames, (u64::MAX, NO_ROW), |row| (words[row], row as u32), better, |(_, row)| row)?;
        take_or_null(&columns[0], &rows)
    }
}

#[derive(Clone, Copy)]
struct Best {
    word: u64,
    /// An index of [`Choice::kept`], or one past them for the block being read.
    batch: u32,
    row: u32,
}

const NO_BEST: Best = Best { word: u64::MAX, batch: u32::MAX, row: NO_ROW };

/// What a kept batch costs beside its rows, counted in rows.
const BATCH_COST: usize = 64;

const CACHED_GROUPS: usize = 1 << 14;
const AHEAD: usize = 24;

struct Choice {
    rule: Rule,
    types: Vec<DType>,
    best: Buf<Best>,
    /// For a text key, the [`Rule::sequel`] of each best. It settles most ties without a visit to the kept row.
    sequels: Buf<u128>,
    /// Every row that has been the best of its group at the end of a block, since the last flattening.
    kept: Vec<Batch>,
    kept_cost: usize,
    /// Whether `kept` is one batch, of current choices only.
    flat: bool,
}

impl Choice {
    fn flatten(&mut self) -> Result<&[Column]> {
        if self.kept.is_empty() {
            self.kept
                .push(Batch::new(self.types.iter().map(|dtype| Column::nulls(dtype, 0)).collect::<Result<_>>()?, 0));
        } else if !self.flat {
            let starts: Vec<u32> =
                self.kept.iter().scan(0, |end, batch| Some(std::mem::replace(end, *end + batch.len as u32))).collect();
            let mut rows = Buf::default();
            for best in self.best.iter_mut().filter(|best| best.row != NO_ROW) {
                rows.push(starts[best.batch as usize] + best.row)?;
                (best.batch, best.row) = (0, rows.len() as u32 - 1);
            }
            let all = concat_batches(&std::mem::take(&mut self.kept))?;
            let columns = all.columns.iter().map(|column| compact(&take(column, &rows)?)).collect::<Result<_>>()?;
            (self.kept, self.kept_cost) = (vec![Batch::new(columns, rows.len())], rows.len());
        }
        self.flat = true;
        Ok(&self.kept[0].columns)
    }

    fn consider(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let (rule, kept, all) = (self.rule, &self.kept, &mut self.best[..]);
        let (words, batch) = (rule.words(arguments)?, kept.len() as u32);
        let mut changed = Buf::<u32>::for_overwrite(words.len())?;
        let mut count = 0;
        let decoded = arguments[rule.key].dtype().is_bytes().then(|| decode(&arguments[rule.key])).transpose()?;
        let (text, sequels) = (decoded.as_ref().map(Column::text), &mut self.sequels[..]);
        let ahead = match groups {
            Groups::Each(groups) if all.len() > CACHED_GROUPS => groups.get(AHEAD..).unwrap_or_default(),
            _ => &[],
        };
        let mut offer = |row: usize, group: usize| {
            // The tests below are hard to predict, so without this each row would wait for memory in turn.
            if let Some(&later) = ahead.get(row) {
                prefetch(all, later as usize);
                if text.is_some() {
                    prefetch(sequels, later as usize);
                }
            }
            let (best, word) = (&mut all[group], words[row]);
            if word > best.word {
                return;
            }
            let sequel = text.map(|text| rule.sequel(text.get(row)));
            let rival = || kept.get(best.batch as usize).map_or(arguments, |batch| &batch.columns);
            let wins = match sequel.map_or(Ordering::Equal, |sequel| sequel.cmp(&sequels[group])) {
                _ if word < best.word || best.row == NO_ROW => true,
                Ordering::Equal => rule.prefers(arguments, row, rival(), best.row as usize),
                order => order.is_lt(),
            };
            if wins {
                if let Some(sequel) = sequel {
                    sequels[group] = sequel;
                }
                changed[count] = group as u32;
                count += usize::from(best.batch != batch);
                *best = Best { word, batch, row: row as u32 };
            }
        };
        match groups {
            Groups::One { group, .. } => {
                let least = bounds::measure(&words, None).min as u64;
                let rows = set_rows(&mask(&words, &[least], 0, |word, least| word == least)?)?;
                rows.iter().for_each(|&row| offer(row as usize, group as usize));
            }
            Groups::Each(groups) => {
                for (row, &group) in groups.iter().enumerate() {
                    offer(row, group as usize);
                }
            }
        }
        if count == 0 {
            return Ok(());
        }
        let place = |(index, &group): (usize, &u32)| std::mem::replace(&mut all[group as usize].row, index as u32);
        let rows = Buf::collect(changed[..count].iter().enumerate().map(place))?;
        let columns = arguments.iter().map(|column| retained(&take(column, &rows)?)).collect::<Result<_>>()?;
        self.kept.push(Batch::new(columns, count));
        (self.kept_cost, self.flat) = (self.kept_cost + count + BATCH_COST, false);
        if self.kept_cost > 3 * self.best.len() + 64 * BATCH_COST {
            self.flatten()?;
        }
        Ok(())
    }

    fn consider_rows(&mut self, groups: Groups, columns: &[Column], rows: &[u32]) -> Result<()> {
        let columns: Vec<Column> = columns.iter().map(|column| take(column, rows)).collect::<Result<_>>()?;
        match groups {
            Groups::One { group, .. } => self.consider(Groups::One { group, len: rows.len() }, &columns),
            Groups::Each(groups) => self.consider(Groups::Each(&gather(groups, rows)?), &columns),
        }
    }

    fn chosen(&mut self, groups: &[u32], columns: usize) -> Result<Vec<Column>> {
        let kept = self.flatten()?[..columns].to_vec();
        let rows = Buf::collect(groups.iter().map(|&group| self.best[group as usize].row))?;
        kept.iter().map(|column| take_or_null(column, &rows)).collect()
    }
}

impl Accumulator for Choice {
    fn resize(&mut self, groups: usize) -> Result<()> {
        if self.types[self.rule.key].is_bytes() {
            self.sequels.resize(groups, 0)?;
        }
        self.best.resize(groups, NO_BEST)
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        match self.rule.end.map(|end| end.candidates(groups, self.best.len(), arguments)).transpose()?.flatten() {
            Some(rows) => self.consider_rows(groups, arguments, &rows),
            None => self.consider(groups, arguments),
        }
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        self.chosen(groups, self.types.len())
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        match state[self.rule.key].validity() {
            Some(present) => self.consider_rows(Groups::Each(groups), state, &set_rows(present)?),
            None => self.consider(Groups::Each(groups), state),
        }
    }

    fn finish(&mut self, groups: &[u32], _: &[i64]) -> Result<Column> {
        Ok(self.chosen(groups, 1)?.remove(0))
    }
}
