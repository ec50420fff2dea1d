//! Windows. Rows are dealt by partition key into buckets that fit in cache; each bucket is arranged and evaluated on
//! its own; and only the results travel back, to be set beside the input, which never moves.

mod arrange;
mod evaluate;
mod frames;
mod shuffle;
mod totals;

use std::ops::Range;
use std::sync::Arc;

use pilaster_compute::hash::{hash_rows, mix};
use pilaster_compute::order::{run_starts, sorted_rows};
use pilaster_compute::select::{count_set, take, take_batch};
use pilaster_data::{Batch, Buf, Column, Result};
use pilaster_plan::{FrameBound, Plan, SortKey, Var, WindowCall};

use super::collect::{collect, concat_in_parallel};
use super::partition::{gather_partition, run_rows};
use super::sort::{Splitters, is_sorted};
use crate::lower::{Demand, Lowering};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;
use arrange::{arrange, inverse};
use evaluate::{Arranged, Window};
pub use frames::gallop;
use shuffle::shuffle;
use totals::Totals;

const MAX_BUCKETS: usize = 2048;

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    partition: &[Var],
    order: &[SortKey],
    calls: &[(Var, WindowCall)],
    demand: Demand,
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let (outputs, calls): (Vec<Var>, Vec<WindowCall>) =
        calls.iter().filter(|(var, _)| demand.wants(var)).cloned().unzip();
    if calls.is_empty() {
        return lowering.open(input, demand).await;
    }
    let read = partition.iter().chain(order.iter().map(|key| &key.var)).chain(calls.iter().flat_map(vars_of));
    let (read, passed) = (Demand::of(read).among(input), demand.among(input));
    let columns = demand.and(&read).among(input);
    let places = |vars: &[Var]| -> Vec<usize> { vars.iter().map(|var| place_of(&columns, var)).collect() };
    let rows = collect(job, lowering.open_columns(input, columns.clone()).await?).await?;
    let (passing, rows) = (rows.select(&places(&passed)), rows.select(&places(&read)));

    let window = Window { columns: read, partition: partition.to_vec(), order: order.to_vec(), calls };
    if rows.len > run_rows(job)
        && let Some(totals) = Totals::new(job, &window, &rows, &outputs).await?
    {
        let keyed = Batch::new([passing.columns, window.partition_keys(&rows)].concat(), rows.len);
        let stream = Stream::new(Morsels::of(job, keyed), [&passed, partition].concat());
        return Ok(stream.then(Arc::new(totals), [passed, outputs].concat()));
    }
    let beside = move |rows: Range<usize>, results: Vec<Column>| {
        Batch::new([passing.slice(rows.clone()).columns, results].concat(), rows.len())
    };
    let morsels = if rows.len == 0 {
        Morsels::of(job, Batch::default())
    } else if partition.is_empty() || rows.len <= run_rows(job) {
        let results = match rows.len <= run_rows(job) {
            true => job.map(1, |_| evaluate_bucket(&window, &rows)).await?.remove(0),
            false => evaluate_partition(job, &window, rows.clone()).await?,
        };
        Morsels::ranges(job, rows.len, move |rows| Ok(beside(rows.clone(), results.slice(rows).columns)))
    } else {
        let (dealt, results) = evaluate_partitions(job, &window, rows).await?;
        Morsels::computed(dealt.runs(), move |run| Ok(beside(dealt.rows(run), dealt.collect_run(run, &results)?)))
    };
    Ok(Stream::new(morsels, [passed, outputs].concat()))
}

fn vars_of(call: &WindowCall) -> impl Iterator<Item = &Var> {
    let bounds = [&call.frame.start, &call.frame.end].into_iter();
    let bounds = bounds.filter_map(|bound| if let FrameBound::Value(var) = bound { Some(var) } else { None });
    call.arguments.iter().chain(&call.filter).chain(bounds)
}

pub fn place_of(columns: &[Var], var: &Var) -> usize {
    columns.iter().position(|column| column == var).expect("an operator selects the columns that it reads")
}

/// The results for some whole partitions, in the order of their rows.
fn evaluate_bucket(window: &Window, rows: &Batch) -> Result<Batch> {
    let (arranged, order) = arrange(window, rows)?;
    let places = inverse(&order)?;
    let results = window.calls.iter().map(|call| take(&arranged.evaluate(call, 0..rows.len)?, &places));
    let results = Batch::new(results.collect::<Result<_>>()?, rows.len);
    results.keep()?;
    Ok(results)
}

/// A partition with more rows than this is shared among threads.
fn large_rows(job: &Job) -> usize {
    run_rows(job).saturating_mul(8)
}

async fn evaluate_partitions(job: &Job, window: &Window, rows: Batch) -> Result<(shuffle::Dealt, Vec<Batch>)> {
    let keys = Batch::new(window.partition_keys(&rows), rows.len);
    let buckets = Buckets::new(job, &keys)?;
    let (runs, dealt) = shuffle(job, &rows, buckets.count, |run| buckets.of(&keys.slice(run))).await?;
    drop((rows, keys));
    let evaluate_unless_large = |bucket| {
        let rows = gather_partition(&runs, bucket)?;
        let is_one = || Ok(count_set(&run_starts(&window.partition_keys(&rows), rows.len)?) == 1);
        match rows.len {
            0 => Ok(Some(rows)),
            len if len > large_rows(job) && is_one()? => Ok(None),
            _ => evaluate_bucket(window, &rows).map(Some),
        }
    };
    let mut results = Vec::new();
    for (bucket, done) in job.map(buckets.count, evaluate_unless_large).await?.into_iter().enumerate() {
        results.push(match done {
            Some(done) => done,
            None => evaluate_partition(job, window, gather_partition(&runs, bucket)?).await?,
        });
    }
    Ok((dealt, results))
}

/// Deals rows by the hash of their keys. A key that a sample shows to be very frequent has a bucket to itself.
struct Buckets {
    count: usize,
    /// For each ordinary bucket, a hash that goes elsewhere, and where. Their number is a power of two.
    diverted: Vec<(u64, u32)>,
}

impl Buckets {
    fn new(job: &Job, keys: &Batch) -> Result<Buckets> {
        const SAMPLES_IF_LARGE: usize = 16;
        let mut count = (keys.len * 3 / 2 / run_rows(job)).next_power_of_two().min(MAX_BUCKETS);
        let mut diverted: Vec<(u64, u32)> = (0..count as u32).map(|bucket| (0, bucket)).collect();
        let samples = (keys.len * SAMPLES_IF_LARGE / large_rows(job)) as u32;
        let sample = Buf::collect((0..samples).map(|index| (mix(0, index.into()) % keys.len as u64) as u32))?;
        let mut hashes = hash_rows(&take_batch(keys, &sample)?.columns)?;
        hashes.sort_unstable();
        for frequent in hashes.chunk_by(u64::eq).filter(|equal| equal.len() >= SAMPLES_IF_LARGE / 2).take(MAX_BUCKETS) {
            let bucket = (frequent[0] >> 32) as usize & (diverted.len() - 1);
            diverted[bucket] = (frequent[0], count as u32);
            count += 1;
        }
        Ok(Buckets { count, diverted })
    }

    fn of(&self, keys: &Batch) -> Result<Buf<u32>> {
        Buf::collect(hash_rows(&keys.columns)?.iter().map(|&hash| {
            let bucket = (hash >> 32) as usize & (self.diverted.len() - 1);
            let (frequent, own) = self.diverted[bucket];
            std::hint::select_unpredictable(hash == frequent, own, bucket as u32)
        }))
    }
}

/// The results for one large partition, in the order of its rows.
async fn evaluate_partition(job: &Job, window: &Window, rows: Batch) -> Result<Batch> {
    let keys = window.order_keys(&rows);
    if is_sorted(job, &keys).await? {
        return evaluate_sorted(job, window, rows).await;
    }
    let splitters = Splitters::new(job, keys).await?;
    let ranges = splitters.ranges;
    let (runs, dealt) = shuffle(job, &rows, ranges, |run| splitters.ranges_of(run)).await?;
    let sort_range = |range| {
        let rows = gather_partition(&runs, range)?;
        let order = if rows.len == 0 { Buf::default() } else { sorted_rows(&window.order_keys(&rows), rows.len)? };
        let sorted = take_batch(&rows, &order)?;
        sorted.keep()?;
        Ok((sorted, inverse(&order)?))
    };
    let (sorted, places): (Vec<Batch>, Vec<Buf<u32>>) = job.map(ranges, sort_range).await?.into_iter().unzip();
    drop((runs, rows, splitters));
    let results = evaluate_sorted(job, window, concat_in_parallel(job, sorted).await?).await?;

    let starts: Vec<usize> =
        places.iter().scan(0, |end, places| Some(std::mem::replace(end, *end + places.len()))).collect();
    let unsort =
        |range: usize| take_batch(&results.slice(starts[range]..starts[range] + places[range].len()), &places[range]);
    let unsorted = job.map(ranges, unsort).await?;
    drop(results);
    let collect_run = |run| Ok(Batch::new(dealt.collect_run(run, &unsorted)?, dealt.rows(run).len()));
    concat_in_parallel(job, job.map(dealt.runs(), collect_run).await?).await
}

async fn evaluate_sorted(job: &Job, window: &Window, rows: Batch) -> Result<Batch> {
    let len = rows.len;
    let arranged = Arranged::whole(job, window, rows).await?;
    let mut tasks = Vec::new();
    for (index, call) in window.calls.iter().enumerate() {
        let piece = arranged.piece_rows(call)?.max(run_rows(job));
        tasks.extend((0..len).step_by(piece).map(|start| (index, start..len.min(start + piece))));
    }
    let pieces =
        job.map(tasks.len(), |task| arranged.evaluate(&window.calls[tasks[task].0], tasks[task].1.clone())).await?;
    let mut results = Vec::new();
    for call in 0..window.calls.len() {
        let of_call = tasks.iter().zip(&pieces).filter(|(task, _)| task.0 == call);
        let batches = of_call.map(|(_, piece)| Batch::new(vec![piece.clone()], piece.len()));
        results.extend(concat_in_parallel(job, batches.collect()).await?.columns);
    }
    Ok(Batch::new(results, len))
}
