//! Splits rows into partitions that each fit in cache.
//!
//! Rows are reordered a run at a time, so memory is written once and in sequence. A partition is a slice of every run.

use pilaster_compute::concat::{concat_batches, concat_ranges};
use pilaster_compute::hash::hash_rows;
use pilaster_compute::order::counting_sort;
use pilaster_compute::select::take_batch;
use pilaster_data::{Batch, Buf, Result};

use crate::scheduler::Job;

pub const HASH_PARTITIONS: usize = 256;

/// Rows that are reordered together: few enough that a column of them stays in cache.
pub fn run_rows(job: &Job) -> usize {
    job.block_rows().saturating_mul(8)
}

/// Rows in order of partition, and otherwise in their first order.
pub struct Run {
    rows: Batch,
    starts: Buf<u32>,
}

impl Run {
    pub fn new(rows: &Batch, partitions: &[u32], count: usize) -> Result<Run> {
        let (order, starts) = counting_sort(partitions, count)?;
        let rows = take_batch(rows, &order)?;
        rows.keep()?;
        Ok(Run { rows, starts })
    }

    /// Partitions by the hash of the first `keys` columns.
    pub fn hashed(rows: &Batch, keys: usize) -> Result<Run> {
        let hashes = hash_rows(&rows.columns[..keys])?;
        Run::new(
            rows,
            &Buf::collect(hashes.iter().map(|&hash| (hash >> 32) as u32 % HASH_PARTITIONS as u32))?,
            HASH_PARTITIONS,
        )
    }

    pub fn bytes(&self) -> usize {
        self.rows.columns.iter().map(|column| column.slots().len()).sum()
    }

    pub fn range(&self, partition: usize) -> std::ops::Range<usize> {
        self.starts[partition] as usize..self.starts[partition + 1] as usize
    }
}

/// One partition's rows, in the order of the runs. With no rows, it has no columns.
pub fn gather_partition(runs: &[Run], partition: usize) -> Result<Batch> {
    let runs: Vec<&Run> = runs.iter().filter(|run| !run.range(partition).is_empty()).collect();
    let Some(first) = runs.first() else { return Ok(Batch::default()) };
    let column = |index: usize| {
        concat_ranges(&runs.iter().map(|run| (&run.rows.columns[index], run.range(partition))).collect::<Vec<_>>())
    };
    let columns = (0..first.rows.columns.len()).map(column).collect::<Result<_>>()?;
    Ok(Batch::new(columns, runs.iter().map(|run| run.range(partition).len()).sum()))
}

/// One lane's blocks, on their way into runs by the hash of their first columns.
pub struct Partitioner {
    keys: usize,
    run_rows: usize,
    pending: Vec<Batch>,
    pending_rows: usize,
    pub runs: Vec<Run>,
}

impl Partitioner {
    pub fn new(job: &Job, keys: usize) -> Partitioner {
        Partitioner { keys, run_rows: run_rows(job), pending: Vec::new(), pending_rows: 0, runs: Vec::new() }
    }

    pub fn push(&mut self, block: Batch) -> Result<()> {
        const MAX_PENDING_BLOCKS: usize = 64;
        self.pending_rows += block.len;
        self.pending.push(block);
        if self.pending_rows >= self.run_rows {
            self.flush()?;
        } else if self.pending.len() > MAX_PENDING_BLOCKS {
            // A few rows of a file's chunk would otherwise keep the whole chunk.
            self.pending = vec![concat_batches(&self.pending)?];
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let blocks = self.take_pending();
        if !blocks.is_empty() {
            self.runs.push(Run::hashed(&concat_batches(&blocks)?, self.keys)?);
        }
        Ok(())
    }

    /// The blocks that are in no run yet.
    pub fn take_pending(&mut self) -> Vec<Batch> {
        self.pending_rows = 0;
        std::mem::take(&mut self.pending)
    }
}
