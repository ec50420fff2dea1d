//! Moves blocks from a source through the steps into a sink, a task at a time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pilaster_compute::filter::Filtering;
use pilaster_data::source::{Morsel, Scan};
use pilaster_data::{Batch, Error, Result};

use super::{Flow, Pipeline, Sink, Step, Stream};
use crate::scheduler::{Job, Progress};

/// Blocks moved in one task.
const TASK_BLOCKS: usize = 16;

impl Stream<'_> {
    /// Runs the stream, which has been selected, and gives each lane's state. There is at least one.
    pub async fn run<S: Sink>(self, job: &Job, sink: &S) -> Result<Vec<S::Local>> {
        assert!(self.pass.is_none());
        let lanes_for = |pipeline: &Pipeline| pipeline.input.scan().estimated_morsels().clamp(1, job.threads());
        let lane_count = self.pipelines.iter().map(lanes_for).max().unwrap_or(1);
        let mut locals: Vec<S::Local> = (0..lane_count).map(|_| sink.local()).collect::<Result<_>>()?;
        let mut first_morsel = 0;
        for pipeline in &self.pipelines {
            let run = Run {
                job,
                sink,
                scan: pipeline.input.scan(),
                first_morsel,
                claimed: AtomicUsize::new(0),
                stop_at: AtomicUsize::new(usize::MAX),
                error: Mutex::new(None),
            };
            let lane = |local| Lane {
                local,
                steps: pipeline.operators.iter().map(|operator| operator.step()).collect(),
                morsel: None,
                rest: Rest::default(),
                depth: 0,
            };
            let mut lanes: Vec<_> = locals.iter_mut().take(lanes_for(pipeline)).map(lane).collect();
            job.run_lanes(&mut lanes, |lane| Ok(run.task(lane))).await?;
            drop(lanes);
            // Rows after the last one that the sink wanted may have failed, but nothing consumes them.
            if sink.flow(&mut locals[0], None)? == Flow::Done {
                break;
            }
            run.error.into_inner().map_or(Ok(()), Err)?;
            pipeline.input.scan().finish()?;
            first_morsel += run.claimed.into_inner();
        }
        Ok(locals)
    }
}

struct Run<'a, S> {
    job: &'a Job,
    sink: &'a S,
    scan: &'a dyn Scan,
    first_morsel: usize,
    claimed: AtomicUsize,
    /// The first morsel that failed. Earlier ones still finish, so the error reported is always the earliest.
    stop_at: AtomicUsize,
    error: Mutex<Option<Error>>,
}

/// What is left of the source's last batch.
#[derive(Default)]
struct Rest {
    batch: Batch,
    taken: usize,
}

struct Lane<'a, L> {
    local: &'a mut L,
    steps: Vec<Box<dyn Step + 'a>>,
    morsel: Option<Morsel>,
    rest: Rest,
    /// How many of the steps may have more output.
    depth: usize,
}

impl<L> Lane<'_, L> {
    /// A block that a step has kept for the end of the morsel.
    fn held_back(&mut self) -> Result<Option<Batch>> {
        for (index, step) in self.steps.iter_mut().enumerate() {
            if let Some(block) = step.end_morsel()? {
                self.depth = index + 1;
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}

impl<S: Sink> Run<'_, S> {
    fn task(&self, lane: &mut Lane<S::Local>) -> Progress {
        self.move_blocks(lane).unwrap_or_else(|error| {
            let index = lane.morsel.take().map_or(usize::MAX - 1, |morsel| morsel.index);
            let mut earliest = self.error.lock();
            if index < self.stop_at.fetch_min(index, Relaxed) {
                *earliest = Some(error);
            }
            self.job.wake();
            Progress::Done
        })
    }

    fn move_blocks(&self, lane: &mut Lane<S::Local>) -> Result<Progress> {
        for _ in 0..TASK_BLOCKS {
            let current = lane.morsel.as_ref().map(|morsel| morsel.index);
            if current.unwrap_or(usize::MAX - 1) >= self.stop_at.load(Relaxed) {
                return Ok(Progress::Done);
            }
            match self.sink.flow(lane.local, current)? {
                Flow::NeedsInput => {}
                Flow::Busy => return Ok(Progress::More),
                Flow::Blocked => return Ok(Progress::Blocked),
                Flow::Done => {
                    self.job.wake();
                    return Ok(Progress::Done);
                }
            }
            let Some(index) = current else {
                if self.claim(lane)? {
                    continue;
                }
                return Ok(Progress::Done);
            };
            match self.next_block(lane)? {
                Some(block) if block.len == 0 => {}
                Some(block) => self.sink.consume(lane.local, block, index)?,
                None => {
                    self.sink.end_morsel(lane.local, index)?;
                    lane.morsel = None;
                }
            }
        }
        Ok(Progress::More)
    }

    fn claim(&self, lane: &mut Lane<S::Local>) -> Result<bool> {
        let Some(mut morsel) = self.scan.next_morsel()? else { return Ok(false) };
        let (claimed, total) = (self.claimed.fetch_add(1, Relaxed), self.scan.estimated_morsels().max(1));
        if (claimed + 1) * 100 / total > claimed * 100 / total {
            self.job.report_progress((claimed as f64 / total as f64).min(1.0));
        }
        morsel.index += self.first_morsel;
        morsel.batches = Box::new(morsel.batches.fuse());
        lane.steps.iter_mut().for_each(|step| step.begin_morsel(morsel.index));
        lane.morsel = Some(morsel);
        Ok(true)
    }

    /// The next block out of the last step, which may be empty, or `None` at the end of the morsel.
    fn next_block(&self, lane: &mut Lane<S::Local>) -> Result<Option<Batch>> {
        let mut block = loop {
            if lane.depth == 0 {
                match self.source_block(lane)? {
                    Some(block) => break block,
                    None => match lane.held_back()? {
                        Some(block) => break block,
                        None => return Ok(None),
                    },
                }
            }
            match lane.steps[lane.depth - 1].more()? {
                Some(block) => break block,
                None => lane.depth -= 1,
            }
        };
        while block.len > 0 && lane.depth < lane.steps.len() {
            let filtering = if lane.depth + 1 == lane.steps.len() { self.sink.filtering() } else { Filtering::Now };
            block = lane.steps[lane.depth].apply_for(block, filtering)?;
            lane.depth += 1;
        }
        Ok(Some(block))
    }

    fn source_block(&self, lane: &mut Lane<S::Local>) -> Result<Option<Batch>> {
        let (rest, rows) = (&mut lane.rest, self.job.block_rows());
        if rest.taken == rest.batch.len {
            *rest = Rest::default();
            let Some(batch) = lane.morsel.as_mut().and_then(|morsel| morsel.batches.next()).transpose()? else {
                return Ok(None);
            };
            if batch.len <= rows + rows / 2 {
                return Ok(Some(batch));
            }
            rest.batch = batch;
        }
        let start = rest.taken;
        rest.taken = rest.batch.len.min(start + rows);
        Ok(Some(rest.batch.slice(start..rest.taken)))
    }
}
