//! Weakly connected components, by a union-find that all pieces share.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pilaster_compute::select::NO_ROW;
use pilaster_data::{Buf, Result};

use crate::Topology;
use crate::pieces::{PIECE, Scheduler, each};

/// A parent is never above its child, so a stale read still leads towards the root.
#[inline(always)]
fn root(parents: &[AtomicU32], mut vertex: u32) -> u32 {
    let mut parent = parents[vertex as usize].load(Relaxed);
    loop {
        let above = parents[parent as usize].load(Relaxed);
        if above == parent {
            return parent;
        }
        parents[vertex as usize].store(above, Relaxed);
        (vertex, parent) = (parent, above);
    }
}

/// Numbered from 0, in the order of their first vertices.
pub async fn components(scheduler: &dyn Scheduler, graph: &Topology) -> Result<Buf<u32>> {
    let parents = Buf::collect((0..graph.vertices() as u32).map(AtomicU32::new))?;
    let pieces: Vec<_> = graph.ends[0].chunks(PIECE).zip(graph.ends[1].chunks(PIECE)).collect();
    each(scheduler, pieces, |_, (sources, targets)| {
        for (&source, &target) in sources.iter().zip(targets).filter(|(a, b)| **a.max(b) != NO_ROW) {
            loop {
                let (a, b) = (root(&parents, source), root(&parents, target));
                let (low, high) = (a.min(b), a.max(b));
                if a == b || parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                    break;
                }
            }
        }
        Ok(())
    })
    .await?;
    let mut labels = Buf::collect((0..parents.len() as u32).map(|vertex| root(&parents, vertex)))?;
    super::renumber(&mut labels)?;
    Ok(labels)
}
