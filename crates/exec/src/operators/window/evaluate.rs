//! Runs window calls over rows that are in order of partition and then of the order keys.

use std::ops::Range;

use pilaster_compute::order::{OrderKey, leading_words, run_starts};
use pilaster_compute::select::{and_validity, count_set, set_rows, take, true_mask};
use pilaster_data::function::{BoundAggregate, WindowRows};
use pilaster_data::{Batch, Buf, Column, Result, Span};
use pilaster_plan::{FrameBound, SortKey, Var, WindowCall, WindowFunction};

use super::{place_of, vars_of};
use crate::operators::partition::run_rows;
use crate::scheduler::Job;

pub struct Window {
    /// What its batches hold.
    pub columns: Vec<Var>,
    pub partition: Vec<Var>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
}

impl Window {
    pub fn column<'b>(&self, rows: &'b Batch, var: &Var) -> &'b Column {
        &rows.columns[place_of(&self.columns, var)]
    }

    pub fn partition_keys(&self, rows: &Batch) -> Vec<Column> {
        self.partition.iter().map(|var| self.column(rows, var).clone()).collect()
    }

    pub fn order_keys(&self, rows: &Batch) -> Vec<OrderKey> {
        let key = |&SortKey { ref var, descending, nulls_first }: &SortKey| OrderKey {
            column: self.column(rows, var).clone(),
            descending,
            nulls_first,
        };
        self.order.iter().map(key).collect()
    }

    /// Whether every frame of the call is a whole partition.
    pub fn spans_partition(&self, call: &WindowCall) -> bool {
        [&call.frame.start, &call.frame.end].into_iter().all(|bound| match bound {
            FrameBound::Peers => self.order.is_empty(),
            bound => *bound == FrameBound::Unbounded,
        })
    }

    fn bounds(&self) -> impl Iterator<Item = &FrameBound> {
        let framed = |call: &&WindowCall| !matches!(&call.function, WindowFunction::Window(it) if !it.needs_frames);
        self.calls.iter().filter(framed).flat_map(|call| [&call.frame.start, &call.frame.end])
    }

    fn needs_peers(&self) -> bool {
        self.calls.iter().any(|call| matches!(&call.function, WindowFunction::Window(it) if it.needs_peers))
            || self.bounds().any(|bound| *bound == FrameBound::Peers)
    }

    fn needs_key_words(&self) -> bool {
        self.bounds().any(|bound| matches!(bound, FrameBound::Value(_)))
    }

    /// For a range of arranged rows, where peers start and the key's words, each empty unless needed. `partitions` is
    /// where they start, and is given only with all the rows.
    fn peers_and_words(&self, rows: &Batch, range: Range<usize>, partitions: &[u32]) -> Result<(Buf<u32>, Buf<u64>)> {
        let (keys, mut peers) = (self.order_keys(rows), Buf::default());
        if self.needs_peers() {
            let compared = range.start.saturating_sub(1)..range.end;
            let columns: Vec<Column> = keys.iter().map(|key| key.column.slice(compared.clone())).collect();
            let mut starts = run_starts(&columns, compared.len())?;
            partitions.iter().for_each(|&start| starts[start as usize] = 1);
            peers = set_rows(&starts[range.start - compared.start..])?;
            peers.iter_mut().for_each(|row| *row += range.start as u32);
        }
        let words = |key: &OrderKey| leading_words(&OrderKey { column: key.column.slice(range), ..*key });
        Ok((peers, keys.first().filter(|_| self.needs_key_words()).map(words).transpose()?.unwrap_or_default()))
    }

    /// Whether the column is still read once the rows are arranged.
    pub fn reads_arranged(&self, var: &Var) -> bool {
        self.calls.iter().flat_map(vars_of).any(|read| read == var)
            || (self.order.iter().any(|key| key.var == *var) && (self.needs_peers() || self.needs_key_words()))
    }
}

pub struct Arranged<'w> {
    pub window: &'w Window,
    pub rows: Batch,
    /// As in [`WindowRows`].
    pub partitions: Buf<u32>,
    pub peers: Buf<u32>,
    /// The order key's [`leading_words`], if a frame reaches to a value.
    pub key_words: Buf<u64>,
}

impl<'w> Arranged<'w> {
    pub fn new(window: &'w Window, rows: Batch, partitions: Buf<u32>) -> Result<Arranged<'w>> {
        let (mut peers, key_words) = window.peers_and_words(&rows, 0..rows.len, &partitions[..partitions.len() - 1])?;
        peers.push(rows.len as u32)?;
        Ok(Arranged { window, rows, partitions, peers, key_words })
    }

    /// One partition, which may be large.
    pub async fn whole(job: &Job, window: &'w Window, rows: Batch) -> Result<Arranged<'w>> {
        let (len, step) = (rows.len, run_rows(job));
        let piece = |index: usize| window.peers_and_words(&rows, index * step..len.min((index + 1) * step), &[]);
        let (mut peers, mut key_words) = (Buf::default(), Buf::default());
        let pieces = job.map(len.div_ceil(step), piece).await?;
        peers.reserve(pieces.iter().map(|(peers, _)| peers.len()).sum::<usize>() + 1)?;
        key_words.reserve(pieces.iter().map(|(_, words)| words.len()).sum())?;
        for (more_peers, more_words) in pieces {
            peers.extend_from_slice(&more_peers)?;
            key_words.extend_from_slice(&more_words)?;
            job.yield_now().await;
        }
        peers.push(len as u32)?;
        Ok(Arranged { window, rows, partitions: Buf::copied(&[0, len as u32])?, peers, key_words })
    }

    /// How many rows of one partition may be evaluated apart from the rest, without reading many rows beside their own.
    pub fn piece_rows(&self, call: &WindowCall) -> Result<usize> {
        const SAMPLES: usize = 16;
        if matches!(call.function, WindowFunction::Window(_)) {
            return Ok(0);
        }
        (0..=SAMPLES)
            .map(|sample| sample * (self.rows.len - 1) / SAMPLES)
            .try_fold(0, |most, row| Ok(most.max(2 * self.frames(&call.frame, row..row + 1)?[0].len as usize)))
    }

    /// The results for these rows.
    pub fn evaluate(&self, call: &WindowCall, rows: Range<usize>) -> Result<Column> {
        let arguments: Vec<Column> =
            call.arguments.iter().map(|var| self.window.column(&self.rows, var).clone()).collect();
        let function = match &call.function {
            WindowFunction::Aggregate(function) => function,
            WindowFunction::Window(function) => {
                let frames =
                    if function.needs_frames { self.frames(&call.frame, rows.clone())? } else { Buf::default() };
                let (partitions, peers) = (&self.partitions, &self.peers);
                return (function.kernel)(&WindowRows {
                    arguments: &arguments,
                    partitions,
                    peers,
                    wanted: rows,
                    frames: &frames,
                });
            }
        };
        let (arguments, filter) = (&arguments[..function.reads], call.filter.as_ref());
        let filter = filter.map(|var| self.window.column(&self.rows, var));
        if self.window.spans_partition(call) {
            let spans = self.partitions.windows(2).map(|ends| Span { start: ends[0], len: ends[1] - ends[0] });
            let results = aggregate(function, arguments, filter, Buf::collect(spans)?, 0..self.rows.len)?;
            let mut partitions = Buf::with_capacity(rows.len())?;
            self.partitions[1..]
                .iter()
                .zip(0..)
                .try_for_each(|(&end, number)| partitions.resize(end as usize, number))?;
            return take(&results, &partitions[rows]);
        }
        let mut frames = self.frames(&call.frame, rows.clone())?;
        let covered = if rows.len() == self.rows.len { rows } else { rebase(&mut frames) };
        aggregate(function, arguments, filter, frames, covered)
    }
}

/// The rows that the frames cover, from whose start they now count.
fn rebase(frames: &mut [Span]) -> Range<usize> {
    let start = frames.iter().map(|frame| frame.start).min().unwrap_or(0);
    let end = frames.iter().map(|frame| frame.start + frame.len).max().unwrap_or(0);
    frames.iter_mut().for_each(|frame| frame.start -= start);
    start as usize..end as usize
}

/// Aggregates frames of the `covered` rows, once those that the aggregate skips are taken out.
fn aggregate(
    function: &BoundAggregate,
    arguments: &[Column],
    filter: Option<&Column>,
    mut frames: Buf<Span>,
    covered: Range<usize>,
) -> Result<Column> {
    let mut arguments: Vec<Column> = arguments.iter().map(|column| column.slice(covered.clone())).collect();
    let mut mask = filter.map(|filter| true_mask(&filter.slice(covered))).transpose()?;
    for argument in arguments.iter_mut().filter(|_| function.skips_nulls) {
        mask = and_validity(mask.as_ref(), argument.validity())?;
        *argument = argument.clone().with_validity(None);
    }
    if let Some(mask) = mask.filter(|mask| count_set(mask) < mask.len()) {
        let mut taken_before = Buf::filled(mask.len() + 1, 0)?;
        taken_before[1..].iter_mut().zip(mask.iter()).fold(0, |taken, (slot, &set)| {
            *slot = taken + u32::from(set);
            *slot
        });
        for frame in frames.iter_mut() {
            let (start, end) = (taken_before[frame.range().start], taken_before[frame.range().end]);
            *frame = Span { start, len: end - start };
        }
        let taken = set_rows(&mask)?;
        arguments = arguments.iter().map(|column| take(column, &taken)).collect::<Result<_>>()?;
    }
    (function.over_frames)(&arguments, &frames)
}
