//! As-of joins. The right rows are laid out by key and then in order, and each left row searches those of its key.

use std::ops::Range;
use std::sync::Arc;

use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::order::{OrderKey, compare_values, counting_sort, leading_words, words_decide};
use pilaster_compute::select::{NO_ROW, and_validity, set_rows, take, take_batch, take_or_null};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Native, Result, bail, with_native};
use pilaster_plan::{AsofDirection, Plan, SortKey, Var};

use super::collect::collect;
use super::join::pairs::PairTest;
use super::partition::run_rows;
use super::sort::{is_sorted, sort};
use super::spans::Pairs;
use super::window::{gallop, place_of};
use crate::lower::{Demand, Lowering};
use crate::pipeline::{Morsels, Operator, Step, Stream};
use crate::program::PassRunner;
use crate::scheduler::Job;

pub async fn open<'a>(lowering: &Lowering<'a>, plan: &'a Plan, demand: Demand) -> Result<Stream<'a>> {
    let Plan::AsofJoin { left, right, keys, left_on, right_on, direction, strict, accept, outer } = plan else {
        bail!(Internal, "an as-of join was expected");
    };
    if *direction == AsofDirection::Nearest && left_on.dtype.physical().is_none() {
        bail!(
            Type,
            "values of {} have no nearest one; join backward or forward, or on a number or time",
            left_on.dtype
        );
    }
    let (left_keys, right_keys): (Vec<Var>, Vec<Var>) = keys.iter().cloned().unzip();
    let inner = demand.and(left_keys.iter().chain(&right_keys).chain([left_on, right_on])).reading(accept);
    let tested = Demand::default().reading(accept);
    let side = |plan: &Plan, keys: &[Var], on: &Var| {
        let columns = inner.among(plan);
        let places = |vars: &[Var]| vars.iter().map(|var| place_of(&columns, var)).collect();
        let (tested, output) = (places(&tested.among(plan)), places(&demand.among(plan)));
        Side { keys: places(keys), on: place_of(&columns, on), tested, output, columns }
    };
    let (left_side, right_side) = (side(left, &left_keys, left_on), side(right, &right_keys, right_on));
    let right_rows = collect(lowering.job, lowering.open_columns(right, right_side.columns.clone()).await?).await?;
    let stream = lowering.open_columns(left, left_side.columns.clone()).await?;
    let join = AsofJoin {
        index: Index::new(lowering.job, right_rows, &right_side).await?,
        accept: PairTest::new([tested.among(left), tested.among(right)].concat(), accept.as_ref(), None)?,
        left: left_side,
        right: right_side,
        direction: *direction,
        strict: *strict,
        outer: *outer,
    };
    Ok(stream.then(Arc::new(join), [demand.among(left), demand.among(right)].concat()))
}

/// One side's columns, and the places among them of those that have each use.
struct Side {
    columns: Vec<Var>,
    keys: Vec<usize>,
    on: usize,
    tested: Vec<usize>,
    output: Vec<usize>,
}

impl Side {
    /// A mask of the rows that can match, or `None` for all.
    fn matchable(&self, rows: &Batch) -> Result<Option<Buffer>> {
        let mut places = self.keys.iter().chain([&self.on]);
        places.try_fold(None, |mask, &place| and_validity(mask.as_ref(), rows.columns[place].validity()))
    }

    fn on(&self, rows: &Batch) -> OrderKey {
        OrderKey::ascending(rows.columns[self.on].clone().with_validity(None))
    }
}

struct Index {
    rows: Batch,
    /// `None` without keys.
    grouper: Option<Grouper>,
    /// Row numbers by key and then in order, and where each key starts among them.
    order: Buf<u32>,
    starts: Buf<u32>,
    /// The [`leading_words`] of the ordered rows.
    words: Buf<u64>,
}

impl Index {
    async fn new(job: &Job, mut rows: Batch, side: &Side) -> Result<Index> {
        if let Some(matchable) = side.matchable(&rows)? {
            rows = take_batch(&rows, &set_rows(&matchable)?)?;
        }
        if !is_sorted(job, &[side.on(&rows)]).await? {
            let key = SortKey { var: side.columns[side.on].clone(), descending: false, nulls_first: false };
            let unsorted = Stream::new(Morsels::of(job, rows), side.columns.clone());
            rows = collect(job, sort(job, unsorted, &[key], usize::MAX).await?).await?;
        }
        let keys = rows.select(&side.keys);
        let types = keys.columns.iter().map(|key| key.dtype().clone());
        let mut grouper = (!side.keys.is_empty()).then(|| Grouper::new(types).expecting(rows.len));
        let mut groups = Buf::with_capacity(rows.len)?;
        if let Some(grouper) = &mut grouper {
            for start in (0..rows.len).step_by(run_rows(job)) {
                groups.extend_from_slice(
                    &grouper.assign(&keys.slice(start..rows.len.min(start + run_rows(job))).columns)?,
                )?;
                job.yield_now().await;
            }
            grouper.seal()?;
        }
        groups.resize(rows.len, 0)?;
        let (order, starts) = counting_sort(&groups, grouper.as_ref().map_or(1, Grouper::len))?;
        job.yield_now().await;
        let words = leading_words(&OrderKey::ascending(take(&side.on(&rows).column, &order)?))?;
        Ok(Index { rows, grouper, order, starts, words })
    }
}

struct AsofJoin {
    index: Index,
    accept: Option<PairTest>,
    left: Side,
    right: Side,
    direction: AsofDirection,
    strict: bool,
    outer: bool,
}

impl Operator for AsofJoin {
    fn step(&self) -> Box<dyn Step + '_> {
        let accept = self.accept.as_ref().map(PairTest::runner);
        Box::new(Probe { join: self, accept, finder: Finder::default(), hints: Buf::default() })
    }
}

struct Probe<'j> {
    join: &'j AsofJoin,
    accept: Option<PassRunner<'j>>,
    finder: Finder,
    /// Where each key's last search ended. Left rows mostly come in order, so the next one ends nearby.
    hints: Buf<u32>,
}

impl Probe<'_> {
    /// Each left row that has a nearest right row, with that row.
    fn nearest(&mut self, block: &Batch) -> Result<Pairs> {
        let AsofJoin { index, left, right, direction, strict, .. } = self.join;
        let groups = match &index.grouper {
            Some(grouper) => grouper.find(&block.select(&left.keys).columns, &mut self.finder)?,
            None => Buf::filled(block.len, 0)?,
        };
        if self.hints.is_empty() {
            self.hints = Buf::copied(&index.starts)?;
        }
        let (ours, theirs, matchable) = (left.on(block), &index.rows.columns[right.on], left.matchable(block)?);
        let (words, decisive) = (leading_words(&ours)?, words_decide(&ours.column));
        let mut pairs = Pairs { left: Buf::with_capacity(block.len)?, right: Buf::with_capacity(block.len)? };
        for (row, &group) in groups.iter().enumerate() {
            if group == NO_ROW || matchable.as_ref().is_some_and(|matchable| matchable[row] == 0) {
                continue;
            }
            let (group, word) = (group as usize, words[row]);
            let places: Range<usize> = index.starts[group] as usize..index.starts[group + 1] as usize;
            let hint = &mut self.hints[group];
            let mut first_after = |passing_equal: bool| {
                *hint = gallop(places.clone(), *hint as usize, |place| {
                    let order = index.words[place].cmp(&word);
                    let exactly = || compare_values(theirs, index.order[place] as usize, &ours.column, row);
                    let order = if decisive { order } else { order.then_with(exactly) };
                    if passing_equal { order.is_le() } else { order.is_lt() }
                }) as u32;
                *hint as usize
            };
            let right_row = |place: usize| places.contains(&place).then(|| index.order[place]);
            let earlier =
                (*direction != AsofDirection::Forward).then(|| right_row(first_after(!strict).wrapping_sub(1)));
            let later = (*direction != AsofDirection::Backward).then(|| right_row(first_after(*strict)));
            let chosen = match (earlier.flatten(), later.flatten()) {
                (Some(earlier), Some(later)) if is_later_nearer(&ours.column, row, theirs, earlier, later) => later,
                (Some(only), _) | (_, Some(only)) => only,
                (None, None) => continue,
            };
            pairs.left.push(row as u32)?;
            pairs.right.push(chosen)?;
        }
        Ok(pairs)
    }
}

fn is_later_nearer(ours: &Column, row: usize, theirs: &Column, earlier: u32, later: u32) -> bool {
    let Some(physical) = ours.dtype().physical() else { return false };
    let shift = if *ours.dtype() == DType::Interval { 64 } else { 0 };
    with_native!(physical, T => {
        let (ours, theirs) = (ours.values::<T>(), theirs.values::<T>());
        let values = [theirs[earlier as usize], ours[row], theirs[later as usize]];
        if T::IS_FLOAT {
            let [earlier, value, later] = values.map(T::to_f64);
            later - value < value - earlier
        } else {
            let [earlier, value, later] = values.map(|value| value.to_i128() >> shift);
            later.abs_diff(value) < value.abs_diff(earlier)
        }
    })
}

impl Step for Probe<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        let AsofJoin { index, left, right, outer, .. } = self.join;
        let mut pairs = self.nearest(&block)?;
        if let Some(accept) = &mut self.accept {
            let (ours, theirs) = (block.select(&left.tested), index.rows.select(&right.tested));
            pairs = pairs.tested(accept, &ours.columns, &theirs.columns)?.0;
        }
        let mut output = block.select(&left.output);
        if pairs.left.len() < block.len && *outer {
            let mut matches = Buf::filled(block.len, NO_ROW)?;
            pairs.left.iter().zip(pairs.right.iter()).for_each(|(&row, &matched)| matches[row as usize] = matched);
            pairs.right = matches;
        } else if pairs.left.len() < block.len {
            output = take_batch(&output, &pairs.left)?;
        }
        for &place in &right.output {
            output.columns.push(take_or_null(&index.rows.columns[place], &pairs.right)?);
        }
        Ok(output)
    }
}
