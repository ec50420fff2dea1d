//! Depth-first search for every path.

use pilaster_data::{Buf, Result};

use super::{Found, Goal, Search};
use crate::Adjacency;
use crate::bits::Bits;

/// What a path may pass more than once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Anything,
    Vertices,
    /// It may end where it starts.
    Start,
    Nothing,
}

#[derive(Clone, Copy)]
struct Frame {
    vertex: u32,
    /// The edge that led here.
    edge: u32,
    /// The slots that are still to try.
    next: usize,
    end: usize,
}

/// Narrows the goal to paths of one length, to some of its ends.
pub(super) struct Round {
    pub length: usize,
    /// Whether each end gets all its paths, or one.
    pub all: bool,
    pub ends: Bits,
    pub reached: Bits,
    /// Whether any path is that long, wherever it ends.
    pub has_paths: bool,
}

impl Round {
    fn accepts(&mut self, end: u32, length: usize) -> bool {
        self.has_paths |= length == self.length;
        length == self.length && self.ends.has(end) && (self.reached.insert(end) || self.all)
    }
}

pub struct EveryPath<'s> {
    adjacency: &'s Adjacency,
    goal: &'s Goal,
    repeats: Repeats,
    /// The edges on the stack if vertices may repeat, and otherwise its vertices.
    used: Bits,
    stack: Buf<Frame>,
    start: Option<u32>,
    pub(super) round: Option<Round>,
}

impl<'s> EveryPath<'s> {
    pub fn new(adjacency: &'s Adjacency, edges: usize, goal: &'s Goal, repeats: Repeats) -> Result<EveryPath<'s>> {
        let used = Bits::new(if repeats == Repeats::Vertices { edges + 1 } else { adjacency.vertices() })?;
        Ok(EveryPath { adjacency, goal, repeats, used, stack: Buf::default(), start: None, round: None })
    }

    fn enter(&mut self, vertex: u32, edge: u32, goes_on: bool, found: &mut Found) -> Result<()> {
        let length = self.stack.len();
        let max = self.round.as_ref().map_or(self.goal.max, |round| round.length);
        let slots = if goes_on && length < max { self.adjacency.slots(vertex as usize) } else { 0..0 };
        self.stack.push(Frame { vertex, edge, next: slots.start, end: slots.end })?;
        if !self.round.as_mut().map_or_else(|| self.goal.accepts(vertex, length), |round| round.accepts(vertex, length))
        {
            return Ok(());
        }
        let hops = self.stack.windows(2).map(|pair| [pair[0].vertex, pair[1].edge, pair[1].vertex]);
        found.add([self.stack[0].vertex, vertex], length, hops)
    }
}

impl Search for EveryPath<'_> {
    fn begin(&mut self, start: u32) -> Result<()> {
        self.start = Some(start).filter(|_| self.goal.end_count > 0);
        Ok(())
    }

    fn resume(&mut self, found: &mut Found) -> Result<bool> {
        if let Some(start) = self.start.take() {
            self.enter(start, 0, true, found)?;
        }
        while !found.is_full() {
            found.steps += 1;
            let Some(top) = self.stack.last_mut() else { return Ok(true) };
            if top.next == top.end {
                let left = if self.repeats == Repeats::Vertices { top.edge } else { top.vertex };
                self.used.remove(left);
                self.stack.pop();
                continue;
            }
            let (vertex, edge) = (self.adjacency.neighbours[top.next], self.adjacency.edges[top.next]);
            top.next += 1;
            let closes = vertex == self.stack[0].vertex;
            let allowed = match self.repeats {
                Repeats::Anything => true,
                Repeats::Vertices => self.used.insert(edge),
                repeats if closes => repeats == Repeats::Start,
                _ => self.used.insert(vertex),
            };
            if allowed {
                self.enter(vertex, edge, !(closes && self.repeats == Repeats::Start), found)?;
            }
        }
        Ok(false)
    }
}
