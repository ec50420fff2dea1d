//! Louvain's communities, ignoring direction: vertices move while that raises modularity, each community becomes one
//! vertex, and so on until nothing moves. The result does not depend on the number of threads.

mod moves;

use std::ops::Range;

use parking_lot::Mutex;
use pilaster_compute::order::counting_sort;
use pilaster_compute::simd::prefetch;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result};

use super::{renumber, weights};
use crate::bits::Bits;
use crate::pieces::{PIECE, Scheduler, cut, each};
use crate::{Direction, Topology};

#[derive(Clone, Copy)]
struct Level<'l> {
    offsets: &'l [u32],
    neighbours: &'l [u32],
    weights: Option<&'l [f64]>,
    /// The weight at each vertex, in which a loop counts twice.
    strengths: &'l [f64],
}

#[derive(Default)]
struct Merged {
    offsets: Buf<u32>,
    neighbours: Buf<u32>,
    weights: Buf<f64>,
    strengths: Buf<f64>,
}

/// The weight that leads to each community from the vertices in hand, and lastly that of their loops. Whoever reads a
/// weight puts it back to 0. There is a set for each piece that is running.
struct Links {
    communities: usize,
    idle: Mutex<Vec<Buf<f64>>>,
}

impl Links {
    fn new(communities: usize) -> Links {
        Links { communities, idle: Mutex::default() }
    }

    fn take(&self) -> Result<Buf<f64>> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| Buf::filled(self.communities + 1, 0.0), Ok)
    }

    fn put_back(&self, links: Buf<f64>) {
        self.idle.lock().push(links);
    }
}

impl Level<'_> {
    #[inline(always)]
    fn slots(&self, vertex: usize) -> Range<usize> {
        self.offsets[vertex] as usize..self.offsets[vertex + 1] as usize
    }

    /// Lists the community that each edge of these vertices leads to, or `looped` for a loop. As a pass of its own it
    /// waits for many loads at once, and lets the next pass see what it will need.
    fn reach(&self, vertices: &[u32], labels: &[u32], looped: u32, reached: &mut Buf<u32>) -> Result<()> {
        let slots = Buf::collect(vertices.iter().map(|&vertex| self.slots(vertex as usize)))?;
        reached.resize_for_overwrite(slots.iter().map(Range::len).sum())?;
        let mut rest = &mut reached[..];
        for (at, (&vertex, own)) in vertices.iter().zip(slots.iter()).enumerate() {
            if let Some(later) = slots.get(at + 8) {
                [0, 16].into_iter().for_each(|slot| prefetch(self.neighbours, later.start + slot));
            }
            let targets = rest.split_off_mut(..own.len()).expect("the lengths fit");
            for (target, &neighbour) in targets.iter_mut().zip(&self.neighbours[own.clone()]) {
                *target = if neighbour == vertex { looped } else { labels[neighbour as usize] };
            }
        }
        Ok(())
    }

    /// Adds a vertex's edges to the links of the communities that they have `reached`.
    #[inline(always)]
    fn link(&self, vertex: usize, reached: &[u32], links: &mut [f64]) {
        match self.weights {
            Some(weights) => {
                reached.iter().zip(&weights[self.slots(vertex)]).for_each(|(&to, weight)| links[to as usize] += weight)
            }
            None => reached.iter().for_each(|&to| links[to as usize] += 1.0),
        }
    }

    /// The graph whose vertices are the `count` communities.
    async fn merge(self, scheduler: &dyn Scheduler, labels: &[u32], count: usize) -> Result<Merged> {
        let (members, starts) = counting_sort(labels, count)?;
        let members_in_piece = (PIECE * labels.len() / self.neighbours.len().max(1)).clamp(1, PIECE);
        let (mut pieces, mut first) = (Vec::new(), 0);
        while first < count {
            let end =
                starts[..count].partition_point(|&start| (start as usize) < starts[first] as usize + members_in_piece);
            pieces.push(std::mem::replace(&mut first, end)..end);
        }
        let spare = Links::new(count);
        let parts = each(scheduler, pieces, |_, communities| {
            let (mut part, mut links, mut reached) = (Merged::default(), spare.take()?, Buf::default());
            let mut linked = Bits::new(count + 1)?;
            linked.insert(count as u32);
            for community in communities {
                let (members, first) =
                    (&members[starts[community] as usize..starts[community + 1] as usize], part.neighbours.len());
                for members in members.chunks(members_in_piece) {
                    self.reach(members, labels, count as u32, &mut reached)?;
                    let mut rest = &reached[..];
                    for &vertex in members {
                        let own = rest.split_off(..self.slots(vertex as usize).len()).expect("the lengths fit");
                        self.link(vertex as usize, own, &mut links);
                    }
                    linked.insert_all(&reached, &mut part.neighbours)?;
                    check_cancelled()?;
                }
                part.neighbours[first..].iter().for_each(|&to| linked.remove(to));
                part.weights
                    .extend(part.neighbours[first..].iter().map(|&to| std::mem::take(&mut links[to as usize])))?;
                part.offsets.push(part.neighbours.len() as u32)?;
                part.strengths.push(members.iter().map(|&vertex| self.strengths[vertex as usize]).sum())?;
            }
            spare.put_back(links);
            Ok(part)
        })
        .await?;
        let slots = parts.iter().map(|part| part.neighbours.len()).sum();
        let (neighbours, weights) = (Buf::with_capacity(slots)?, Buf::with_capacity(slots)?);
        let mut merged = Merged { offsets: Buf::filled(1, 0)?, neighbours, weights, strengths: Buf::default() };
        for part in parts {
            let before = merged.neighbours.len() as u32;
            merged.offsets.extend(part.offsets.iter().map(|end| before + end))?;
            merged.neighbours.extend_from_slice(&part.neighbours)?;
            merged.weights.extend_from_slice(&part.weights)?;
            merged.strengths.extend_from_slice(&part.strengths)?;
            scheduler.pause().await?;
        }
        Ok(merged)
    }
}

/// Numbered from 0, in the order of their first vertices.
pub async fn louvain(scheduler: &dyn Scheduler, graph: &Topology, resolution: f64) -> Result<Buf<u32>> {
    let both = graph.adjacency(scheduler, Direction::Both).await?;
    let weights = weights(scheduler, graph, &both).await?;
    let mut level =
        Level { offsets: &both.offsets, neighbours: &both.neighbours, weights: weights.as_deref(), strengths: &[] };
    let (ranges, mut strengths) = (both.pieces(), Buf::for_overwrite(graph.vertices())?);
    let pieces = cut(&mut strengths, ranges.iter().map(|range| range.len()));
    each(scheduler, pieces, |index, strengths| {
        for (vertex, strength) in ranges[index].clone().zip(strengths) {
            let ends = level.neighbours[level.slots(vertex)].iter().map(|&other| 1 + u32::from(other == vertex as u32));
            *strength = match level.weights {
                Some(weights) => {
                    ends.zip(&weights[level.slots(vertex)]).map(|(ends, weight)| f64::from(ends) * weight).sum()
                }
                None => ends.map(u64::from).sum::<u64>() as f64,
            };
        }
        Ok(())
    })
    .await?;
    level.strengths = &strengths;
    let mut communities = Buf::collect(0..graph.vertices() as u32)?;
    let mut merged;
    loop {
        let mut labels = moves::settle(scheduler, level, resolution).await?;
        let count = renumber(&mut labels)?;
        if count == labels.len() {
            return Ok(communities);
        }
        communities.iter_mut().for_each(|community| *community = labels[*community as usize]);
        let next = level.merge(scheduler, &labels, count).await?;
        merged = next;
        let Merged { offsets, neighbours, weights, strengths } = &merged;
        level = Level { offsets, neighbours, weights: Some(weights), strengths };
    }
}
