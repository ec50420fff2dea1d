//! The shortest paths that repeat no edge or no vertex, where the shortest walks might.
//!
//! A shortest walk with no least length repeats nothing, so it serves each end that is far enough from the start. For
//! nearer ends, every path of one length is tried, and then of the next.

use pilaster_compute::select::NO_ROW;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result};

use super::every::Round;
use super::{EveryPath, Found, Goal, Repeats, Search, ShortestPaths};
use crate::Adjacency;
use crate::bits::Bits;
use crate::pieces::Pace;

pub struct ShortestRestricted<'s> {
    adjacency: &'s Adjacency,
    goal: &'s Goal,
    repeats: Repeats,
    far: ShortestPaths<'s>,
    near: EveryPath<'s>,
    start: u32,
    is_near: bool,
    /// For each vertex, the edge by which the start was left on the way there.
    branches: Buf<u32>,
}

impl<'s> ShortestRestricted<'s> {
    pub fn new(adjacency: &'s Adjacency, edges: usize, goal: &'s Goal, repeats: Repeats, all: bool) -> Result<Self> {
        let (mut far, mut near) =
            (ShortestPaths::new(adjacency, goal, all)?, EveryPath::new(adjacency, edges, goal, repeats)?);
        far.too_near = Some(Buf::default());
        let (ends, reached) = (Bits::new(adjacency.vertices())?, Bits::new(adjacency.vertices())?);
        near.round = Some(Round { length: 0, all, ends, reached, has_paths: false });
        let branches = Buf::filled(adjacency.vertices(), NO_ROW)?;
        Ok(ShortestRestricted { adjacency, goal, repeats, far, near, start: 0, is_near: false, branches })
    }

    /// Whether any path returns to the start. If none does, trying them all would be the only other way to learn it.
    fn can_return(&mut self) -> Result<bool> {
        let (adjacency, start) = (self.adjacency, self.start);
        let (mut queue, mut head, mut pace, mut returns) = (Buf::filled(1, start)?, 0, Pace::default(), false);
        while let Some(&vertex) = queue.get(head).filter(|_| !returns && self.repeats != Repeats::Nothing) {
            head += 1;
            for slot in adjacency.slots(vertex as usize) {
                let (neighbour, edge) = (adjacency.neighbours[slot], adjacency.edges[slot]);
                let branch = if vertex == start { edge } else { self.branches[vertex as usize] };
                if neighbour == start {
                    returns |= vertex == start || edge != branch || self.repeats != Repeats::Vertices;
                } else if self.branches[neighbour as usize] == NO_ROW {
                    self.branches[neighbour as usize] = branch;
                    queue.push(neighbour)?;
                } else {
                    returns |= adjacency.is_symmetric && self.branches[neighbour as usize] != branch;
                }
            }
            if pace.is_due(adjacency.slots(vertex as usize).len()) {
                check_cancelled()?;
            }
        }
        queue.iter().for_each(|&vertex| self.branches[vertex as usize] = NO_ROW);
        Ok(returns)
    }
}

impl Search for ShortestRestricted<'_> {
    fn begin(&mut self, start: u32) -> Result<()> {
        (self.start, self.is_near) = (start, false);
        self.far.begin(start)
    }

    fn resume(&mut self, found: &mut Found) -> Result<bool> {
        if !if self.is_near { self.near.resume(found)? } else { self.far.resume(found)? } {
            return Ok(false);
        }
        let is_first = !std::mem::replace(&mut self.is_near, true);
        let skips_start = is_first && self.goal.ends.has(self.start) && !self.can_return()?;
        let (Some(pending), Some(round)) = (&mut self.far.too_near, &mut self.near.round) else { unreachable!() };
        round.length = if is_first { self.goal.min } else { round.length + 1 };
        let goes_on = (std::mem::take(&mut round.has_paths) || is_first) && round.length <= self.goal.max;
        let mut kept = 0;
        for at in 0..pending.len() {
            let end = pending[at];
            let stays = goes_on && !round.reached.has(end) && !(skips_start && end == self.start);
            round.reached.remove(end);
            round.ends.remove(end);
            if stays {
                round.ends.insert(end);
                (pending[kept], kept) = (end, kept + 1);
            }
        }
        pending.truncate(kept);
        if kept > 0 {
            self.near.begin(self.start)?;
        }
        Ok(kept == 0)
    }
}
