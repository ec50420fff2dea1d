//! Gathers the build side's output columns, and packs them by row once that promises to pay.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_compute::packed_rows::PackedRows;
use pilaster_compute::select::take;
use pilaster_data::{Column, Result};

use crate::operators::partition::run_rows;
use crate::scheduler::Job;

pub struct Outputs {
    pub columns: Vec<Column>,
    packed: Option<PackedRows>,
    /// Rows that have been gathered far from the one before.
    scattered: AtomicUsize,
    /// Rows this close share their cache lines or pages.
    near: u32,
}

impl Outputs {
    pub fn new(job: &Job, columns: &[Column], probe_rows: usize) -> Outputs {
        let is_probed_enough = columns.first().is_some_and(|column| probe_rows >= column.len() / 2);
        let packed = PackedRows::new(columns, run_rows(job).saturating_mul(16)).filter(|_| is_probed_enough);
        Outputs {
            columns: columns.to_vec(),
            packed,
            scattered: AtomicUsize::new(0),
            near: (job.block_rows() / 32) as u32,
        }
    }

    /// A row past the end gives any value.
    pub fn take(&self, rows: &[u32]) -> Result<Vec<Column>> {
        const CHUNKS_A_BLOCK: usize = 2;
        match &self.packed {
            Some(packed) if packed.is_ready() => return packed.take(rows),
            Some(packed) => {
                let len = self.columns[0].len();
                let is_far = |pair: &&[u32]| pair[0].abs_diff(pair[1]) > self.near && (pair[1] as usize) < len;
                let far = rows.windows(2).filter(is_far).count();
                if far * 2 > rows.len() && self.scattered.fetch_add(far, Relaxed) > len / 32 {
                    (0..CHUNKS_A_BLOCK).take_while(|_| packed.pack_more()).for_each(drop);
                }
            }
            None => {}
        }
        self.columns.iter().map(|column| take(column, rows)).collect()
    }
}
