//! Each vertex's edges, side by side.

use std::ops::Range;

use pilaster_compute::select::{NO_ROW, gather_into};
use pilaster_compute::simd::prefetch;
use pilaster_data::{Buf, Result, bail};

use crate::pieces::{PIECE, Scheduler, cut, each};

/// Edges are first grouped by the high bits of their vertex, so that the final scatter stays in cache.
const BUCKET_BITS: u32 = 8;
const AHEAD: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Out,
    In,
    /// Each edge from either end, and a loop once.
    Both,
}

/// A vertex's slots hold its edges in row order.
pub struct Adjacency {
    pub(crate) offsets: Buf<u32>,
    pub(crate) neighbours: Buf<u32>,
    pub(crate) edges: Buf<u32>,
    /// Whether each edge is at both its ends.
    pub(crate) is_symmetric: bool,
}

/// One piece of the edges, as `[vertex, neighbour, edge]` grouped by bucket.
struct Run {
    starts: Vec<usize>,
    entries: Buf<[u32; 3]>,
}

impl Run {
    fn new(from: &[u32], to: &[u32], first_edge: usize, both: bool, shift: u32, buckets: usize) -> Result<Run> {
        let edges = || from.iter().zip(to).zip(first_edge..).filter(|((from, to), _)| **from.max(to) != NO_ROW);
        let mut starts = vec![0; buckets + 2];
        for ((&from, &to), _) in edges() {
            starts[(from >> shift) as usize + 2] += 1;
            if both && from != to {
                starts[(to >> shift) as usize + 2] += 1;
            }
        }
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut entries = Buf::for_overwrite(starts[buckets + 1])?;
        let mut place = |entry: [u32; 3]| {
            let next = &mut starts[(entry[0] >> shift) as usize + 1];
            entries[*next] = entry;
            *next += 1;
        };
        for ((&from, &to), edge) in edges() {
            place([from, to, edge as u32]);
            if both && from != to {
                place([to, from, edge as u32]);
            }
        }
        Ok(Run { starts, entries })
    }

    fn bucket(&self, bucket: usize) -> &[[u32; 3]] {
        &self.entries[self.starts[bucket]..self.starts[bucket + 1]]
    }
}

impl Adjacency {
    /// An edge with [`NO_ROW`] at an end is left out.
    pub(crate) async fn new(
        scheduler: &dyn Scheduler,
        vertices: usize,
        [sources, targets]: [&[u32]; 2],
        direction: Direction,
    ) -> Result<Adjacency> {
        let (from, to) = if direction == Direction::In { (targets, sources) } else { (sources, targets) };
        let shift = vertices.next_power_of_two().ilog2().saturating_sub(BUCKET_BITS).max(BUCKET_BITS);
        let buckets = vertices.div_ceil(1 << shift);
        let pieces: Vec<_> = from.chunks(PIECE).zip(to.chunks(PIECE)).collect();
        let runs = each(scheduler, pieces, |index, (from, to)| {
            Run::new(from, to, index * PIECE, direction == Direction::Both, shift, buckets)
        })
        .await?;
        let sizes: Vec<usize> = (0..buckets).map(|at| runs.iter().map(|run| run.bucket(at).len()).sum()).collect();
        let slots: usize = sizes.iter().sum();
        if slots >= NO_ROW as usize {
            bail!(Limit, "a search can follow {} edges, not {slots}; filter them or give a direction", NO_ROW - 1);
        }
        let mut offsets = Buf::filled(vertices + 1, 0_u32)?;
        let (mut neighbours, mut edges) = (Buf::for_overwrite(slots)?, Buf::for_overwrite(slots)?);
        let outputs =
            cut(&mut neighbours, sizes.iter().copied()).into_iter().zip(cut(&mut edges, sizes.iter().copied()));
        let pieces: Vec<_> = offsets[1..].chunks_mut(1 << shift).zip(outputs).collect();
        each(scheduler, pieces, |bucket, (ends, (neighbours, edges))| {
            let entries = || runs.iter().flat_map(|run| run.bucket(bucket));
            let first = bucket << shift;
            entries().for_each(|entry| ends[entry[0] as usize - first] += 1);
            ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            entries().for_each(|&[vertex, neighbour, edge]| {
                let slot = &mut ends[vertex as usize - first];
                (neighbours[*slot as usize], edges[*slot as usize]) = (neighbour, edge);
                *slot += 1;
            });
            let before = sizes[..bucket].iter().sum::<usize>() as u32;
            ends.iter_mut().for_each(|end| *end += before);
            Ok(())
        })
        .await?;
        Ok(Adjacency { offsets, neighbours, edges, is_symmetric: direction == Direction::Both })
    }

    pub fn vertices(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub(crate) fn slots(&self, vertex: usize) -> Range<usize> {
        self.offsets[vertex] as usize..self.offsets[vertex + 1] as usize
    }

    /// Starts to load the slots of vertices that will soon have their turn, which are first found and then fetched.
    #[inline(always)]
    pub(crate) fn fetch_ahead(&self, queue: &[u32]) {
        if let Some(&[soon, .., later]) = queue.get(AHEAD..2 * AHEAD) {
            prefetch(&self.offsets, later as usize);
            let start = self.offsets[soon as usize] as usize;
            [start, start + 15].into_iter().for_each(|slot| prefetch(&self.neighbours, slot));
        }
    }

    /// Runs of vertices that each make one piece of work.
    pub(crate) fn pieces(&self) -> Vec<Range<usize>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < self.vertices() {
            let candidates = &self.offsets[start..self.vertices().min(start + PIECE)];
            let end = start + candidates.partition_point(|&offset| ((offset - candidates[0]) as usize) < PIECE);
            pieces.push(start..end);
            start = end;
        }
        pieces
    }

    /// The edges' weights, in the order of the slots.
    pub(crate) async fn by_slot(&self, scheduler: &dyn Scheduler, weights: &[f64]) -> Result<Buf<f64>> {
        let mut gathered = Buf::for_overwrite(self.edges.len())?;
        let pieces: Vec<_> = gathered.chunks_mut(PIECE).zip(self.edges.chunks(PIECE)).collect();
        each(scheduler, pieces, |_, (gathered, edges)| {
            gather_into(weights, edges, gathered);
            Ok(())
        })
        .await?;
        Ok(gathered)
    }
}
