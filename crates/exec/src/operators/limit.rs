//! The first or last rows of a stream.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pilaster_data::{Batch, Result};
use pilaster_plan::Plan;

use crate::lower::{Demand, Lowering};
use crate::pipeline::{Flow, InOrder, Morsels, OrderedSink, Stream};

/// Stops reading as soon as it has its rows.
pub async fn head<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    offset: usize,
    limit: Option<usize>,
    demand: Demand,
) -> Result<Stream<'a>> {
    let end = if limit == Some(0) { 0 } else { offset.saturating_add(limit.unwrap_or(usize::MAX)) };
    keep(lowering, input, offset..end, usize::MAX, demand).await
}

pub async fn tail<'a>(lowering: &Lowering<'a>, input: &'a Plan, rows: usize, demand: Demand) -> Result<Stream<'a>> {
    keep(lowering, input, 0..usize::MAX, rows, demand).await
}

async fn keep<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    wanted: Range<usize>,
    last: usize,
    demand: Demand,
) -> Result<Stream<'a>> {
    let columns = demand.among(input);
    let window = Window { wanted, last, seen: AtomicUsize::new(0), kept: Mutex::default() };
    if window.flow() != Flow::Done {
        let stream = lowering.open_columns(input, columns.clone()).await?;
        stream.run(lowering.job, &InOrder::new(lowering.job, &window)).await?;
    }
    let (blocks, _) = window.kept.into_inner();
    Ok(Stream::new(Morsels::computed(blocks.len(), move |index| Ok(blocks[index].clone())), columns))
}

/// Keeps the `last` of the rows whose numbers are `wanted`.
struct Window {
    wanted: Range<usize>,
    last: usize,
    seen: AtomicUsize,
    /// The blocks, and their rows.
    kept: Mutex<(VecDeque<Batch>, usize)>,
}

impl OrderedSink for Window {
    type Local = ();
    type Item = Batch;
    type Accepted = ();

    fn local(&self) {}

    fn prepare(&self, (): &mut (), block: Batch) -> Result<Batch> {
        Ok(block)
    }

    fn accept(&self, blocks: Vec<Batch>, _: Option<usize>) -> Result<()> {
        let (kept, rows) = &mut *self.kept.lock();
        for block in blocks {
            let first = self.seen.fetch_add(block.len, Relaxed);
            let within = |row: usize| row.saturating_sub(first).min(block.len);
            let wanted = within(self.wanted.start)..within(self.wanted.end);
            if !wanted.is_empty() {
                block.keep()?;
                *rows += wanted.len();
                kept.push_back(block.slice(wanted));
            }
            while *rows > self.last
                && let Some(oldest) = kept.pop_front()
            {
                let dropped = (*rows - self.last).min(oldest.len);
                *rows -= dropped;
                if dropped < oldest.len {
                    kept.push_front(oldest.slice(dropped..oldest.len));
                }
            }
        }
        Ok(())
    }

    fn complete(&self, (): ()) -> Result<()> {
        Ok(())
    }

    fn flow(&self) -> Flow {
        if self.seen.load(Relaxed) >= self.wanted.end { Flow::Done } else { Flow::NeedsInput }
    }
}
