//! Algorithms that give each vertex a value.

mod clustering;
mod components;
mod distances;
mod louvain;
mod pagerank;

use pilaster_compute::select::NO_ROW;
use pilaster_data::{Buf, Result, bail};

use crate::pieces::{Scheduler, each};
use crate::{Adjacency, Topology};
pub use clustering::clustering;
pub use components::components;
pub use distances::distances;
pub use louvain::louvain;
pub use pagerank::pagerank;

/// Each slot's weight, if the edges have values.
async fn weights(scheduler: &dyn Scheduler, graph: &Topology, adjacency: &Adjacency) -> Result<Option<Buf<f64>>> {
    let Some(column) = graph.edge_values().first() else { return Ok(None) };
    let weights = adjacency.by_slot(scheduler, column.values()).await?;
    let pieces: Vec<_> =
        weights.chunks(crate::pieces::PIECE).zip(adjacency.edges.chunks(crate::pieces::PIECE)).collect();
    each(scheduler, pieces, |_, (weights, edges)| {
        for (&weight, &edge) in weights.iter().zip(edges) {
            let is_valid = column.is_valid(edge as usize);
            if !is_valid || !(0.0..f64::INFINITY).contains(&weight) {
                let shown = if is_valid { weight.to_string() } else { "null".to_owned() };
                bail!(BadInput, "edge {} has the weight {shown}; weights must be finite, and 0 or more", edge + 1);
            }
        }
        Ok(())
    })
    .await?;
    Ok(Some(weights))
}

/// Numbers the labels, which are below their count, from 0 in the order first seen. Gives how many there are.
fn renumber(labels: &mut [u32]) -> Result<usize> {
    let (mut numbers, mut count) = (Buf::filled(labels.len(), NO_ROW)?, 0);
    for label in labels {
        let number = &mut numbers[*label as usize];
        if *number == NO_ROW {
            (*number, count) = (count, count + 1);
        }
        *label = *number;
    }
    Ok(count as usize)
}
