//! A source whose morsels an operator computes on demand.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_data::source::{Morsel, Scan};
use pilaster_data::{Batch, Result};

use crate::scheduler::Job;

pub struct Morsels {
    count: usize,
    next: AtomicUsize,
    compute: Arc<dyn Fn(usize) -> Result<Batch> + Send + Sync>,
}

impl Morsels {
    /// Blocks in a morsel of stored rows.
    const BLOCKS: usize = 8;

    pub fn rows_in_one(job: &Job) -> usize {
        job.block_rows().saturating_mul(Morsels::BLOCKS)
    }

    /// `compute(i)` gives morsel number `i`, and runs in parallel with the others.
    pub fn computed(count: usize, compute: impl Fn(usize) -> Result<Batch> + Send + Sync + 'static) -> Box<Morsels> {
        Box::new(Morsels { count, next: AtomicUsize::new(0), compute: Arc::new(compute) })
    }

    /// `compute` gives the morsel for a range of `0..len`.
    pub fn ranges(
        job: &Job,
        len: usize,
        compute: impl Fn(std::ops::Range<usize>) -> Result<Batch> + Send + Sync + 'static,
    ) -> Box<Morsels> {
        let rows = Morsels::rows_in_one(job);
        Morsels::computed(len.div_ceil(rows), move |index| compute(index * rows..len.min((index + 1) * rows)))
    }

    pub fn of(job: &Job, batch: Batch) -> Box<Morsels> {
        Morsels::ranges(job, batch.len, move |rows| Ok(batch.slice(rows)))
    }
}

impl Scan for Morsels {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let (index, compute) = (self.next.fetch_add(1, Relaxed), self.compute.clone());
        Ok((index < self.count)
            .then(|| Morsel { index, batches: Box::new(std::iter::once_with(move || compute(index))) }))
    }

    fn estimated_morsels(&self) -> usize {
        self.count
    }
}
