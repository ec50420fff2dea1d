//! Gathers a stream into contiguous columns, in order, without holding its rows twice.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_compute::concat::{Placed, Staged, Stager, TableBuilder};
use pilaster_compute::filter::Filtering;
use pilaster_data::{Batch, Result};
use pilaster_plan::Var;

use crate::pipeline::{InOrder, Morsels, OrderedSink, Sink, Stream};
use crate::scheduler::Job;

/// Rows after which the rate at which they come is trusted.
const RATE_ROWS: usize = 16_384;
/// So many morsels make a result that outgrows the cache, and is best filtered straight into its place.
const MANY_MORSELS: usize = 16;

/// The columns are charged to the job's budget.
pub async fn collect(job: &Job, stream: Stream<'_>) -> Result<Batch> {
    let builder = TableBuilder::new(stream.columns().iter().map(|var| var.dtype.clone()));
    let (rows, expected_rows) = Default::default();
    let collector = Collector { builder, total_morsels: stream.estimated_morsels(), rows, expected_rows };
    stream.run(job, &InOrder::new(job, &collector)).await?;
    let batch = collector.builder.finish()?;
    batch.keep()?;
    Ok(batch)
}

/// The batches one after another. One at least has rows, and the others need have no columns.
pub async fn concat_in_parallel(job: &Job, mut batches: Vec<Batch>) -> Result<Batch> {
    batches.retain(|batch| batch.len > 0);
    let columns = batches[0].columns.iter().map(|column| Var::new("", column.dtype().clone())).collect();
    collect(job, Stream::new(Morsels::computed(batches.len(), move |at| Ok(batches[at].clone())), columns)).await
}

struct Collector {
    builder: TableBuilder,
    total_morsels: usize,
    rows: AtomicUsize,
    expected_rows: AtomicUsize,
}

impl OrderedSink for Collector {
    type Local = Stager;
    type Item = Staged;
    type Accepted = Placed;

    fn local(&self) -> Stager {
        self.builder.stager()
    }

    fn filtering(&self) -> Filtering {
        if self.total_morsels >= MANY_MORSELS { Filtering::WhenCopied } else { Filtering::Now }
    }

    fn prepare(&self, stager: &mut Stager, block: Batch) -> Result<Staged> {
        self.builder.stage(stager, &block)
    }

    fn accept(&self, blocks: Vec<Staged>, morsels: Option<usize>) -> Result<Placed> {
        let added = blocks.iter().map(Staged::rows).sum();
        let rows = self.rows.fetch_add(added, Relaxed) + added;
        // The rate so far, with a little to spare, usually makes one allocation hold the rest. Rounding lets a
        // repeated query ask for the very memory that it freed.
        if let Some(morsels) = morsels.filter(|_| rows >= RATE_ROWS) {
            let expected = (rows as f64 * 1.03 * self.total_morsels as f64 / morsels as f64) as usize + 1;
            self.expected_rows.store(expected.next_multiple_of(1 << expected.ilog2().saturating_sub(4)), Relaxed);
        }
        self.builder.place(blocks, self.expected_rows.load(Relaxed))
    }

    fn complete(&self, placed: Placed) -> Result<()> {
        self.builder.fill(placed)
    }
}

pub async fn discard(job: &Job, stream: Stream<'_>) -> Result<()> {
    stream.run(job, &Discard).await.map(drop)
}

struct Discard;

impl Sink for Discard {
    type Local = ();

    fn local(&self) -> Result<()> {
        Ok(())
    }

    fn consume(&self, (): &mut (), _: Batch, _: usize) -> Result<()> {
        Ok(())
    }
}
