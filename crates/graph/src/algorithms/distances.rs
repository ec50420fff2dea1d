//! Dijkstra's algorithm.

use pilaster_data::{Buf, Result};

use super::weights;
use crate::pieces::{Pace, Scheduler};
use crate::{Direction, Topology};

/// A queue for keys that never fall below the last one taken, filed by the highest bit in which they differ from it.
/// Floats that are not negative sort as their bits do.
struct RadixHeap {
    buckets: [Buf<(u64, u32)>; 65],
    last: u64,
}

impl RadixHeap {
    #[inline(always)]
    fn push(&mut self, key: u64, vertex: u32) -> Result<()> {
        self.buckets[64 - (key ^ self.last).leading_zeros() as usize].push((key, vertex))
    }

    fn pop(&mut self) -> Result<Option<(u64, u32)>> {
        if let Some(index @ 1..) = self.buckets.iter().position(|bucket| !bucket.is_empty()) {
            let mut nearest = std::mem::take(&mut self.buckets[index]);
            self.last = nearest.iter().map(|entry| entry.0).min().unwrap_or(self.last);
            nearest.iter().try_for_each(|&(key, vertex)| self.push(key, vertex))?;
            nearest.clear();
            self.buckets[index] = nearest;
        }
        Ok(self.buckets[0].pop())
    }
}

/// NaN for a vertex that no path from the source reaches.
pub async fn distances(scheduler: &dyn Scheduler, graph: &Topology, source: u32) -> Result<Buf<f64>> {
    let outgoing = graph.adjacency(scheduler, Direction::Out).await?;
    let weights = weights(scheduler, graph, &outgoing).await?;
    let mut best = Buf::filled(graph.vertices(), f64::NAN.to_bits())?;
    let (mut heap, mut pace) =
        (RadixHeap { buckets: std::array::from_fn(|_| Buf::default()), last: 0 }, Pace::default());
    best[source as usize] = 0;
    heap.push(0, source)?;
    while let Some((key, vertex)) = heap.pop()? {
        let slots = if key == best[vertex as usize] { outgoing.slots(vertex as usize) } else { 0..0 };
        for slot in slots.clone() {
            let through = (f64::from_bits(key) + weights.as_ref().map_or(1.0, |weights| weights[slot])).to_bits();
            let neighbour = outgoing.neighbours[slot];
            if through < best[neighbour as usize] {
                best[neighbour as usize] = through;
                heap.push(through, neighbour)?;
            }
        }
        if pace.is_due(slots.len()) {
            scheduler.pause().await?;
        }
    }
    Buf::collect(best.iter().map(|&bits| f64::from_bits(bits)))
}
