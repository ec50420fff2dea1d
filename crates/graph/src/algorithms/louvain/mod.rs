//! Louvain's communities, ignoring direction: vertices move while that raises modularity, each community becomes one
//! vertex, and so on until nothing moves. Only the neighbours of a vertex that moved are looked at again.

use pilaster_data::{Buf, Result};

use super::{renumber, weights};
use crate::bits::Bits;
use crate::pieces::{Pace, Scheduler};
use crate::{Direction, Topology};

/// A move must gain this share of the vertex's strength, so that rounding cannot make moves go round in circles.
const LEAST_GAIN: f64 = 1e-10;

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

/// Side by side, since a vertex that looks at a community needs both.
#[derive(Clone, Copy, Default)]
struct Community {
    strength: f64,
    /// The weight that leads here from the vertex in hand.
    link: f64,
}

impl Level<'_> {
    fn neighbours(&self, vertex: usize) -> &[u32] {
        &self.neighbours[self.offsets[vertex] as usize..self.offsets[vertex + 1] as usize]
    }

    fn weight(&self, vertex: usize, position: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[self.offsets[vertex] as usize + position])
    }

    /// Adds the vertex's edges to the links of their communities, and lists those that had none.
    #[inline]
    fn link(&self, vertex: usize, labels: &[u32], communities: &mut [Community], linked: &mut Buf<u32>) -> Result<()> {
        let (neighbours, mut len) = (self.neighbours(vertex), linked.len());
        linked.resize_for_overwrite(len + neighbours.len())?;
        for (position, &neighbour) in neighbours.iter().enumerate().filter(|(_, other)| **other as usize != vertex) {
            let (label, weight) = (labels[neighbour as usize], self.weight(vertex, position));
            let link = &mut communities[label as usize].link;
            linked[len] = label;
            len += usize::from((*link == 0.0) & (weight > 0.0));
            *link += weight;
        }
        linked.truncate(len);
        Ok(())
    }

    async fn settle(self, scheduler: &dyn Scheduler, resolution: f64) -> Result<Buf<u32>> {
        let count = self.strengths.len();
        let scale = resolution / self.strengths.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut labels = Buf::collect(0..count as u32)?;
        let mut communities = Buf::collect(self.strengths.iter().map(|&strength| Community { strength, link: 0.0 }))?;
        let (mut settled, mut linked, mut pace) = (Bits::new(count)?, Buf::default(), Pace::default());
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for vertex in 0..count {
                if !settled.insert(vertex as u32) {
                    continue;
                }
                let (own, strength) = (labels[vertex], self.strengths[vertex]);
                self.link(vertex, &labels, &mut communities, &mut linked)?;
                communities[own as usize].strength -= strength;
                let gain = |community: Community| community.link - community.strength * strength * scale;
                let mut best = (gain(communities[own as usize]) + strength * LEAST_GAIN, own);
                for &label in linked.iter() {
                    let gain = gain(communities[label as usize]);
                    best = if gain > best.0 { (gain, label) } else { best };
                    communities[label as usize].link = 0.0;
                }
                linked.clear();
                communities[best.1 as usize].strength += strength;
                if best.1 != own {
                    (labels[vertex], has_moved) = (best.1, true);
                    let outside = self.neighbours(vertex).iter().filter(|&&other| labels[other as usize] != best.1);
                    outside.for_each(|&other| settled.remove(other));
                }
                if pace.is_due(self.neighbours(vertex).len()) {
                    scheduler.pause().await?;
                }
            }
        }
        Ok(labels)
    }

    /// The graph whose vertices are the `count` communities.
    async fn merge(self, scheduler: &dyn Scheduler, labels: &[u32], count: usize) -> Result<Merged> {
        let mut members =
            Buf::collect((0..labels.len()).map(|vertex| u64::from(labels[vertex]) << 32 | vertex as u64))?;
        members.sort_unstable();
        let mut merged = Merged { strengths: Buf::filled(count, 0.0)?, ..Merged::default() };
        let mut communities = Buf::filled(count, Community::default())?;
        let (mut linked, mut pace) = (Buf::default(), Pace::default());
        merged.offsets.push(0)?;
        for (position, &member) in members.iter().enumerate() {
            let (label, vertex) = (member >> 32, member as u32 as usize);
            merged.strengths[label as usize] += self.strengths[vertex];
            self.link(vertex, labels, &mut communities, &mut linked)?;
            if members.get(position + 1).is_none_or(|next| next >> 32 != label) {
                merged.neighbours.extend_from_slice(&linked)?;
                merged.weights.extend(linked.iter().map(|&at| std::mem::take(&mut communities[at as usize].link)))?;
                merged.offsets.push(merged.neighbours.len() as u32)?;
                linked.clear();
            }
            if pace.is_due(self.neighbours(vertex).len()) {
                scheduler.pause().await?;
            }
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
    let strengths = Buf::collect((0..graph.vertices()).map(|vertex| {
        let ends = |other: u32| if other as usize == vertex { 2.0 } else { 1.0 };
        level.neighbours(vertex).iter().enumerate().map(|(at, &other)| ends(other) * level.weight(vertex, at)).sum()
    }))?;
    level.strengths = &strengths;
    let mut communities = Buf::collect(0..graph.vertices() as u32)?;
    let mut merged;
    loop {
        let mut labels = level.settle(scheduler, resolution).await?;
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
