//! Searches from one vertex, which yield their paths a few at a time.

mod every;
mod restricted;
mod shortest;

use std::ops::Range;

use pilaster_data::{Buf, Result, Span};

use crate::bits::Bits;
pub use every::{EveryPath, Repeats};
pub use restricted::ShortestRestricted;
pub use shortest::ShortestPaths;

/// Edges that a search follows before it returns.
const STEPS: usize = 1 << 14;

pub trait Search: Send {
    /// The previous search must have ended.
    fn begin(&mut self, start: u32) -> Result<()>;

    /// Adds paths until `found` is full or has used its steps. Gives whether the search has ended.
    fn resume(&mut self, found: &mut Found) -> Result<bool>;
}

/// The paths that are wanted.
pub struct Goal {
    min: usize,
    max: usize,
    ends: Bits,
    end_count: usize,
}

impl Goal {
    /// `ends` are distinct, and below `vertices`.
    pub fn new(lengths: Range<usize>, vertices: usize, ends: impl ExactSizeIterator<Item = u32>) -> Result<Goal> {
        let mut goal =
            Goal { min: lengths.start, max: lengths.end - 1, ends: Bits::new(vertices)?, end_count: ends.len() };
        ends.for_each(|end| _ = goal.ends.insert(end));
        Ok(goal)
    }

    #[inline(always)]
    fn accepts(&self, end: u32, length: usize) -> bool {
        length >= self.min && self.ends.has(end)
    }
}

/// Which steps of each path are recorded.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Record {
    #[default]
    Nothing,
    /// From the start to the end.
    Forwards,
    Backwards,
}

/// One block of paths.
#[derive(Default)]
pub struct Found {
    pub starts: Buf<u32>,
    pub ends: Buf<u32>,
    pub lengths: Buf<i64>,
    /// Each path's steps: the edges taken, and the vertices that they lead to.
    pub spans: Buf<Span>,
    pub vertices: Buf<u32>,
    pub edges: Buf<u32>,
    record: Record,
    rows: usize,
    steps: usize,
}

impl Found {
    pub fn new(rows: usize, record: Record) -> Found {
        Found { rows, record, ..Found::default() }
    }

    pub fn is_full(&self) -> bool {
        self.ends.len() >= self.rows || self.steps >= STEPS
    }

    /// `hops` leads from the start, as `[from, edge, to]`.
    #[inline(always)]
    fn add(
        &mut self,
        [start, end]: [u32; 2],
        length: usize,
        hops: impl DoubleEndedIterator<Item = [u32; 3]>,
    ) -> Result<()> {
        self.starts.push(start)?;
        self.ends.push(end)?;
        self.lengths.push(length as i64)?;
        if self.record == Record::Nothing {
            return Ok(());
        }
        self.steps += length;
        self.spans.push(Span { start: self.edges.len() as u32, len: length as u32 })?;
        let mut step = |edge, vertex| self.edges.push(edge).and_then(|()| self.vertices.push(vertex));
        match self.record {
            Record::Backwards => hops.rev().try_for_each(|[from, edge, _]| step(edge, from)),
            _ => { hops }.try_for_each(|[_, edge, to]| step(edge, to)),
        }
    }
}
