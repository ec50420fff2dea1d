//! PageRank by power iteration. Each vertex pulls from its sources, so pieces write to nothing in common.

use pilaster_data::{Buf, Result, bail};

use super::weights;
use crate::pieces::{Pace, Scheduler, cut, each};
use crate::{Direction, Topology};

/// Runs until the ranks, which sum to 1, change by less than `tolerance` in all.
pub async fn pagerank(
    scheduler: &dyn Scheduler,
    graph: &Topology,
    damping: f64,
    tolerance: f64,
    max_iterations: usize,
) -> Result<Buf<f64>> {
    let incoming = graph.adjacency(scheduler, Direction::In).await?;
    let weights = weights(scheduler, graph, &incoming).await?;
    let (count, ranges) = (graph.vertices(), incoming.pieces());
    let (mut leaving, mut pace) = (Buf::filled(count, 0.0_f64)?, Pace::default());
    for (slot, &source) in incoming.neighbours.iter().enumerate() {
        leaving[source as usize] += weights.as_ref().map_or(1.0, |weights| weights[slot]);
        if pace.is_due(0) {
            scheduler.pause().await?;
        }
    }
    let even = 1.0 / count as f64;
    let mut ranks = Buf::filled(count, even)?;
    // What a vertex sends along each unit of weight. One that no edge leaves spreads its rank over all.
    let mut shares = Buf::collect(leaving.iter().map(|&weight| even / weight.max(f64::MIN_POSITIVE)))?;
    let mut next_shares = Buf::for_overwrite(count)?;
    let mut stranded = leaving.iter().filter(|&&weight| weight == 0.0).count() as f64 * even;
    for _ in 0..max_iterations {
        let base = (1.0 - damping + damping * stranded) * even;
        let pieces: Vec<_> = {
            let lengths = || ranges.iter().map(|range| range.len());
            cut(&mut ranks, lengths()).into_iter().zip(cut(&mut next_shares, lengths())).collect()
        };
        let sums = each(scheduler, pieces, |index, (ranks, next_shares)| {
            let (shares, mut change, mut stranded) = (&shares[..], 0.0, 0.0);
            for ((vertex, rank), share) in ranges[index].clone().zip(ranks).zip(next_shares) {
                let slots = incoming.slots(vertex);
                let pulled = incoming.neighbours[slots.clone()].iter().map(|&source| shares[source as usize]);
                let pulled: f64 = match &weights {
                    Some(weights) => pulled.zip(&weights[slots]).map(|(share, weight)| share * weight).sum(),
                    None => pulled.sum(),
                };
                let new = base + damping * pulled;
                change += (new - std::mem::replace(rank, new)).abs();
                *share = new / leaving[vertex].max(f64::MIN_POSITIVE);
                stranded += if leaving[vertex] == 0.0 { new } else { 0.0 };
            }
            Ok((change, stranded))
        })
        .await?;
        if sums.iter().map(|sums| sums.0).sum::<f64>() < tolerance {
            return Ok(ranks);
        }
        stranded = sums.iter().map(|sums| sums.1).sum();
        std::mem::swap(&mut shares, &mut next_shares);
    }
    bail!(Limit, "pagerank has not converged after {max_iterations} iterations; raise max_iterations or tolerance")
}
