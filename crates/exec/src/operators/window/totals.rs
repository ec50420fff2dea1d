//! Aggregates over whole partitions that are few enough to stay in cache: a group-by, and a look-up for each row.

use pilaster_compute::groups::Finder;
use pilaster_compute::hash::{hash_rows, mix};
use pilaster_compute::select::take_batch;
use pilaster_data::{Batch, Buf, Result};
use pilaster_plan::{AggregateCall, Expr, Var, WindowCall, WindowFunction};

use super::evaluate::Window;
use crate::operators::aggregate::aggregate;
use crate::operators::collect::collect;
use crate::operators::join::KeyIndex;
use crate::operators::partition::run_rows;
use crate::pipeline::{Morsels, Operator, Step, Stream};
use crate::scheduler::Job;

/// Turns blocks that end in the partition keys into blocks that end in the results.
pub struct Totals {
    index: KeyIndex,
    key_count: usize,
    results: Batch,
}

impl Totals {
    /// `None` unless every call is an aggregate of whole partitions, of which there are few.
    pub async fn new(job: &Job, window: &Window, rows: &Batch, outputs: &[Var]) -> Result<Option<Totals>> {
        let total = |(output, call): (&Var, &WindowCall)| match &call.function {
            WindowFunction::Aggregate(function)
                if window.spans_partition(call) && (window.order.is_empty() || !function.ordered) =>
            {
                let (arguments, filter) = (call.arguments.iter().map(Expr::from).collect(), call.filter.as_ref());
                Some((
                    output.clone(),
                    AggregateCall { function: function.clone(), arguments, filter: filter.map(Expr::from) },
                ))
            }
            _ => None,
        };
        let Some(calls) = outputs.iter().zip(&window.calls).map(total).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let key_count = window.partition.len();
        if key_count > 0 && estimate_distinct(&Batch::new(window.partition_keys(rows), rows.len))? > 4 * run_rows(job) {
            return Ok(None);
        }
        let keys: Vec<(Var, Expr)> = window.partition.iter().map(|key| (key.clone(), key.into())).collect();
        let stream = Stream::new(Morsels::of(job, rows.clone()), window.columns.clone());
        let mut results =
            collect(job, aggregate(job, stream, &keys, &calls.iter().collect::<Vec<_>>(), rows.len).await?).await?;
        let keys: Vec<_> = results.columns.drain(..key_count).collect();
        let index = KeyIndex::new(job, &keys, vec![true; key_count], results.len).await?;
        Ok(Some(Totals { index, key_count, results }))
    }
}

/// Chao's estimate from a sample: values seen once, against those seen twice, tell how many were missed.
fn estimate_distinct(keys: &Batch) -> Result<usize> {
    let samples = (keys.len / 4).min(4096) as u32;
    let sample = Buf::collect((0..samples).map(|index| (mix(0, index.into()) % keys.len as u64) as u32))?;
    let mut hashes = hash_rows(&take_batch(keys, &sample)?.columns)?;
    hashes.sort_unstable();
    let seen = |times: usize| hashes.chunk_by(u64::eq).filter(|equal| equal.len() == times).count();
    Ok(hashes.chunk_by(u64::eq).count() + seen(1).pow(2) / (2 * seen(2) + 2))
}

impl Operator for Totals {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new((self, Finder::default()))
    }
}

impl Step for (&Totals, Finder) {
    fn apply(&mut self, mut block: Batch) -> Result<Batch> {
        let (totals, finder) = self;
        let keys = block.columns.split_off(block.columns.len() - totals.key_count);
        block.columns.extend(take_batch(&totals.results, &totals.index.find(&keys, block.len, finder)?)?.columns);
        Ok(block)
    }
}
