//! A stable sample sort: rows are split into key ranges, and each range is sorted in cache as it is read.

use std::cmp::Ordering;

use pilaster_compute::order::{OrderKey, compare_rows, ranked, sorted_rows, words_after};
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
        take_batch(rows, &sorted_rows(&self.keys(rows), rows.len)?[..limit.min(rows.len)])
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
    let run_rows = run_rows(job);
    if rows.len <= 2 * run_rows || keys.is_empty() {
        let sorted = job.map(1, |_| sorted_rows(&order.keys(&rows), rows.len)).await?.remove(0);
        let morsels = match sorted.is_sorted() {
            true => Morsels::of(job, rows.slice(0..rows.len.min(limit))),
            false => Morsels::ranges(job, rows.len.min(limit), move |range| take_batch(&rows, &sorted[range])),
        };
        return Ok(Stream::new(morsels, columns));
    }
    let splitters =
        Splitters::new(order.keys(&rows), rows.len, (rows.len * 2 / run_rows).next_power_of_two().min(MAX_RANGES))?;
    let ranges = splitters.rows.len() + 1;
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
    let sorted = move |range: usize| match quotas[range] {
        0 => Ok(Batch::default()),
        quota => order.first_rows(&gather_partition(&runs, range)?, quota),
    };
    Ok(Stream::new(Morsels::computed(ranges, sorted), columns))
}

/// Sampled rows that cut the order into equal ranges. Ties go by row number, so equal keys cannot unbalance them.
pub struct Splitters {
    keys: Vec<OrderKey>,
    /// One fewer than the ranges, which are a power of two.
    rows: Buf<u32>,
    words: Buf<u64>,
    /// What all of them start with, if the first key is text. Words would otherwise be spent on it.
    prefix: Vec<u8>,
}

impl Splitters {
    pub fn new(mut keys: Vec<OrderKey>, len: usize, ranges: usize) -> Result<Splitters> {
        if let Some(ranks) = ranked(&keys[0].column)? {
            keys[0].column = ranks;
        }
        let count = ranges * SAMPLES_A_RANGE;
        // One row from each stretch, at an irregular place, so that periodic data cannot bias the sample.
        let jitter = |at: usize| pilaster_compute::hash::mix(0, at as u64) as usize % (len / count).max(1);
        let sample = Buf::collect((0..count).map(|at| (at * len / count + jitter(at)).min(len - 1) as u32))?;
        let of_rows = |key: &OrderKey, rows: &[u32]| Ok(OrderKey { column: take(&key.column, rows)?, ..*key });
        let sampled: Vec<OrderKey> = keys.iter().map(|key| of_rows(key, &sample)).collect::<Result<_>>()?;
        let sorted = sorted_rows(&sampled, count)?;
        let rows = Buf::collect((1..ranges).map(|range| sample[sorted[range * SAMPLES_A_RANGE] as usize]))?;
        let first_key = of_rows(&keys[0], &rows)?;
        let prefix = shared_prefix(&first_key.column);
        Ok(Splitters { words: words_after(&first_key, &prefix)?, keys, rows, prefix })
    }

    pub fn ranges_of(&self, rows: std::ops::Range<usize>) -> Result<Buf<u32>> {
        const TOGETHER: usize = 8;
        let words =
            words_after(&OrderKey { column: self.keys[0].column.slice(rows.clone()), ..self.keys[0] }, &self.prefix)?;
        let mut ranges = Buf::filled(rows.len(), 0_u32)?;
        let splitters = &self.words[..];
        // Several branch-free searches advance together, which hides the latency of each one's loads.
        for (ranges, words) in ranges.chunks_mut(TOGETHER).zip(words.chunks(TOGETHER)) {
            let words: [u64; TOGETHER] = std::array::from_fn(|at| words.get(at).copied().unwrap_or(0));
            let mut below = [0_usize; TOGETHER];
            let mut step = splitters.len().div_ceil(2);
            while step > 0 {
                for (below, &word) in below.iter_mut().zip(&words) {
                    *below += std::hint::select_unpredictable(splitters[*below + step - 1] < word, step, 0);
                }
                step /= 2;
            }
            ranges.iter_mut().zip(below).for_each(|(range, below)| *range = below as u32);
        }
        for ((row, range), &word) in rows.zip(ranges.iter_mut()).zip(words.iter()) {
            let first = *range as usize;
            if splitters.get(first) == Some(&word) {
                let tied = &self.rows[first..first + splitters[first..].partition_point(|&splitter| splitter == word)];
                let precedes = |&splitter: &u32| {
                    compare_rows(&self.keys, splitter as usize, row).then((splitter as usize).cmp(&row))
                        == Ordering::Less
                };
                *range += tied.partition_point(precedes) as u32;
            }
        }
        Ok(ranges)
    }
}

/// Empty unless the column is text.
fn shared_prefix(column: &Column) -> Vec<u8> {
    const LONGEST: usize = 256;
    let values = (0..column.len())
        .filter(|&row| column.dtype().is_bytes() && column.is_valid(row))
        .map(|row| column.bytes_at(row));
    let shared = values.reduce(|shared, value| &shared[..shared.iter().zip(value).take_while(|(a, b)| a == b).count()]);
    shared.unwrap_or_default().iter().copied().take(LONGEST).collect()
}
