//! Deals rows into buckets, and later brings one result for each row back into the first order.

use std::ops::Range;

use pilaster_compute::concat::concat_ranges;
use pilaster_compute::select::take;
use pilaster_data::{Batch, Buf, Buffer, Column, Result};

use crate::operators::partition::{Run, run_rows};
use crate::scheduler::Job;

/// Where the rows went.
pub struct Dealt {
    run_rows: usize,
    /// For each run, each row's bucket as a `u16`.
    buckets: Vec<Buffer>,
    /// For each run and then for their end: how many rows each bucket had before it.
    filled: Buf<u32>,
    bucket_count: usize,
}

/// `buckets_of` gives each of a range of rows a bucket below `count`.
pub async fn shuffle(
    job: &Job,
    rows: &Batch,
    count: usize,
    buckets_of: impl Fn(Range<usize>) -> Result<Buf<u32>> + Send + Sync,
) -> Result<(Vec<Run>, Dealt)> {
    assert!(count <= 1 << u16::BITS);
    let run_rows = run_rows(job);
    let deal = |run: usize| {
        let run = run * run_rows..rows.len.min((run + 1) * run_rows);
        let buckets = buckets_of(run.clone())?;
        let narrow = Buffer::from(Buf::collect(buckets.iter().map(|&bucket| bucket as u16))?);
        Ok((Run::new(&rows.slice(run), &buckets, count)?, narrow))
    };
    let (runs, buckets): (Vec<Run>, _) = job.map(rows.len.div_ceil(run_rows), deal).await?.into_iter().unzip();
    let mut filled = Buf::filled((runs.len() + 1) * count, 0)?;
    for (index, run) in runs.iter().enumerate() {
        for bucket in 0..count {
            filled[(index + 1) * count + bucket] = filled[index * count + bucket] + run.range(bucket).len() as u32;
        }
    }
    Ok((runs, Dealt { run_rows, buckets, filled, bucket_count: count }))
}

impl Dealt {
    pub fn runs(&self) -> usize {
        self.buckets.len()
    }

    pub fn rows(&self, run: usize) -> Range<usize> {
        run * self.run_rows..run * self.run_rows + self.buckets[run].typed::<u16>().len()
    }

    /// The results for one run's rows, given each bucket's. An empty bucket's need have no columns.
    pub fn collect_run(&self, run: usize, results: &[Batch]) -> Result<Vec<Column>> {
        let (before, after) = self.filled[run * self.bucket_count..].split_at(self.bucket_count);
        let (mut pieces, mut cursors, mut total) = (Vec::new(), Vec::with_capacity(results.len()), 0);
        for ((results, &start), &end) in results.iter().zip(before).zip(after) {
            cursors.push(total);
            total += end - start;
            pieces.extend((start < end).then_some((results, start as usize..end as usize)));
        }
        let places = Buf::collect(self.buckets[run].typed::<u16>().iter().map(|&bucket| {
            cursors[usize::from(bucket)] += 1;
            cursors[usize::from(bucket)] - 1
        }))?;
        let column = |index: usize| {
            let pieces: Vec<_> = pieces.iter().map(|(results, rows)| (&results.columns[index], rows.clone())).collect();
            take(&concat_ranges(&pieces)?, &places)
        };
        (0..pieces[0].0.columns.len()).map(column).collect()
    }
}
