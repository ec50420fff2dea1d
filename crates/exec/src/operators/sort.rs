//! A stable sample sort: rows are split into key ranges, and each range is sorted in cache as it is read.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::order::{
    Boundaries, OrderKey, is_sorted_between, leading_words, rank_labels, ranked, sorted_rows,
};
use pilaster_compute::select::{take, take_batch};
use pilaster_data::{Batch, Buf, Column, Result};
use pilaster_plan::{Plan, SortKey};

use super::collect::collect;
use super::partition::{Run, gather_partition, run_rows};
use super::top;
use crate::lower::{Demand, Lowering};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;

const MAX_RANGES: usize = 2048;
const SAMPLES_A_RANGE: usize = 16;

/// Sort keys by their place in a block.
#[derive(Clone)]
pub struct Order(pub Vec<(usize, SortKey)>);

impl Order {
    /// The stream has been selected, and holds the keys.
    pub fn new(stream: &Stream, keys: &[SortKey]) -> Order {
        let place =
            |key: &SortKey| stream.columns().iter().position(|var| *var == key.var).expect("sort keys are selected");
        Order(keys.iter().map(|key| (place(key), key.clone())).collect())
    }

    pub fn keys(&self, rows: &Batch) -> Vec<OrderKey> {
        self.0.iter().map(|key| Order::key(key, rows)).collect()
    }

    pub fn first_key(&self, rows: &Batch) -> OrderKey {
        Order::key(&self.0[0], rows)
    }

    fn key((place, key): &(usize, SortKey), rows: &Batch) -> OrderKey {
        OrderKey { column: rows.columns[*place].clone(), descending: key.descending, nulls_first: key.nulls_first }
    }

    /// The first `limit` rows in this order.
    pub fn first_rows(&self, rows: &Batch, limit: usize) -> Result<Batch> {
        if rows.len == 0 {
            return Ok(rows.clone());
        }
        let (sorted, len) = (sorted_rows(&self.keys(rows), rows.len)?, limit.min(rows.len));
        if sorted.is_sorted() { Ok(rows.slice(0..len)) } else { take_batch(rows, &sorted[..len]) }
    }
}

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    keys: &[SortKey],
    limit: Option<usize>,
    demand: Demand,
) -> Result<Stream<'a>> {
    let mut inner = demand.and(keys.iter().map(|key| &key.var));
    if limit.is_none() {
        inner.key_filters = demand.key_filters;
    }
    let columns = inner.among(input);
    let stream = lowering.open(input, inner).await?.select(columns);
    match limit {
        Some(limit) if limit <= top::MAX_ROWS && !keys.is_empty() => top::top(lowering.job, stream, keys, limit).await,
        _ => sort(lowering.job, stream, keys, limit.unwrap_or(usize::MAX)).await,
    }
}

/// The first `limit` rows of a selected stream, in order.
pub async fn sort<'a>(job: &Job, stream: Stream<'_>, keys: &[SortKey], limit: usize) -> Result<Stream<'a>> {
    let (order, columns) = (Order::new(&stream, keys), stream.columns().to_vec());
    let rows = collect(job, stream).await?;
    let (keys, len, wanted) = (order.keys(&rows), rows.len, rows.len.min(limit));
    let morsels = if is_sorted(job, &keys).await? {
        Morsels::of(job, rows.slice(0..wanted))
    } else if len <= run_rows(job) {
        let sorted = job.map(1, |_| sorted_rows(&keys, len)).await?.remove(0);
        Morsels::ranges(job, wanted, move |range| take_batch(&rows, &sorted[range]))
    } else if is_reversed(job, &keys).await? {
        let backward = move |range: Range<usize>| Buf::collect(range.map(|row| (len - 1 - row) as u32));
        Morsels::ranges(job, wanted, move |range| take_batch(&rows, &backward(range)?))
    } else {
        by_ranges(job, order, rows, limit).await?
    };
    Ok(Stream::new(morsels, columns))
}

async fn by_ranges(job: &Job, order: Order, rows: Batch, limit: usize) -> Result<Box<Morsels>> {
    let (splitters, run_rows) = (Splitters::new(job, order.keys(&rows)).await?, run_rows(job));
    let ranges = splitters.ranges;
    let run = |index: usize| {
        let run = index * run_rows..rows.len.min((index + 1) * run_rows);
        Run::new(&rows.slice(run.clone()), &splitters.ranges_of(run)?, ranges)
    };
    let runs = job.map(rows.len.div_ceil(run_rows), run).await?;
    let mut wanted = limit;
    let quotas: Vec<usize> = (0..ranges)
        .map(|range| {
            let quota = wanted.min(runs.iter().map(|run| run.range(range).len()).sum());
            wanted -= quota;
            quota
        })
        .collect();
    Ok(Morsels::computed(ranges, move |range| match quotas[range] {
        0 => Ok(Batch::default()),
        quota => order.first_rows(&gather_partition(&runs, range)?, quota),
    }))
}

pub async fn is_sorted(job: &Job, keys: &[OrderKey]) -> Result<bool> {
    holds_throughout(job, keys, |keys| is_sorted_between(keys, &[0, keys[0].column.len() as u32])).await
}

/// Whether the rows are in the opposite order, without ties.
async fn is_reversed(job: &Job, keys: &[OrderKey]) -> Result<bool> {
    holds_throughout(job, keys, |keys| Ok(leading_words(&keys[0])?.is_sorted_by(|a, b| a > b))).await
}

/// Whether `test` holds for runs of the keys that overlap by a row.
async fn holds_throughout(job: &Job, keys: &[OrderKey], test: fn(&[OrderKey]) -> Result<bool>) -> Result<bool> {
    const FIRST_ROWS: usize = 32;
    let Some(first) = keys.first() else { return Ok(true) };
    let (len, step, has_failed) = (first.column.len(), run_rows(job), AtomicBool::new(false));
    let holds = |start: usize, rows: usize| {
        let slice = |key: &OrderKey| OrderKey { column: key.column.slice(start..len.min(start + rows + 1)), ..*key };
        if !has_failed.load(Relaxed) && !test(&keys.iter().map(slice).collect::<Vec<_>>())? {
            has_failed.store(true, Relaxed);
        }
        Ok(())
    };
    // Most rows that are out of order show it at once.
    holds(0, FIRST_ROWS)?;
    if len > FIRST_ROWS && !has_failed.load(Relaxed) {
        job.map(len.div_ceil(step), |run| holds(run * step, step.min(len))).await?;
    }
    Ok(!has_failed.into_inner())
}

/// Sampled rows that cut the order into ranges that fit in cache. Ties go by row number, so equal keys cannot
/// unbalance them.
pub struct Splitters {
    keys: Vec<Column>,
    boundaries: Boundaries,
    pub ranges: usize,
}

impl Splitters {
    pub async fn new(job: &Job, keys: Vec<OrderKey>) -> Result<Splitters> {
        let len = keys[0].column.len();
        // One more than the boundaries, which then take a whole number of halvings to search.
        let ranges = (len * 2 / run_rows(job)).next_power_of_two().clamp(2, MAX_RANGES);
        Ok(job.map(1, |_| Splitters::sampled(&keys, len, ranges)).await?.remove(0))
    }

    fn sampled(keys: &[OrderKey], len: usize, ranges: usize) -> Result<Splitters> {
        let count = ranges * SAMPLES_A_RANGE;
        // One row from each stretch, at an irregular place, so that periodic data cannot bias the sample.
        let jitter = |at: usize| pilaster_compute::hash::mix(0, at as u64) as usize % (len / count).max(1);
        let sample = Buf::collect((0..count).map(|at| (at * len / count + jitter(at)).min(len - 1) as u32))?;
        keys.iter().try_for_each(|key| rank_labels(&key.column))?;
        let of_rows = |rows: &[u32]| -> Result<Vec<OrderKey>> {
            keys.iter().map(|key| Ok(OrderKey { column: ranked(take(&key.column, rows)?)?, ..*key })).collect()
        };
        let sorted = sorted_rows(&of_rows(&sample)?, count)?;
        let rows = Buf::collect((1..ranges).map(|range| sample[sorted[range * SAMPLES_A_RANGE] as usize]))?;
        let boundaries = Boundaries::new(of_rows(&rows)?, rows)?;
        Ok(Splitters { keys: keys.iter().map(|key| key.column.clone()).collect(), boundaries, ranges })
    }

    pub fn ranges_of(&self, rows: Range<usize>) -> Result<Buf<u32>> {
        // Another query may rank a dictionary at any time, so the boundaries' types say which keys are ranks.
        let keys = self.keys.iter().zip(self.boundaries.keys()).map(|(key, boundary)| {
            let key = key.slice(rows.clone());
            if key.dtype() == boundary.column.dtype() { Ok(key) } else { ranked(key) }
        });
        self.boundaries.preceding(&keys.collect::<Result<Vec<_>>>()?, rows.start as u32)
    }
}
