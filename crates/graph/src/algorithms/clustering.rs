//! Local clustering coefficients, ignoring direction, loops and parallel edges.
//!
//! Each edge is kept only at its end of lower degree, so no list is long and each triangle is found once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result};

use crate::bits::Bits;
use crate::pieces::{Pace, Scheduler, cut, each};
use crate::{Direction, Topology};

pub async fn clustering(scheduler: &dyn Scheduler, graph: &Topology) -> Result<Buf<f64>> {
    let both = graph.adjacency(scheduler, Direction::Both).await?;
    let (count, ranges) = (graph.vertices(), both.pieces());
    let rank = |vertex: usize| (both.slots(vertex).len(), vertex);
    let (mut degrees, mut kept) = (Buf::filled(count, 0_u32)?, Buf::filled(count + 1, 0_u32)?);
    let pieces: Vec<_> = {
        let lengths = || ranges.iter().map(|range| range.len());
        cut(&mut degrees, lengths()).into_iter().zip(cut(&mut kept[1..], lengths())).collect()
    };
    let lists = each(scheduler, pieces, |index, (degrees, kept)| {
        let (mut seen, mut upward) = (Bits::new(count)?, Buf::default());
        for ((vertex, degree), kept) in ranges[index].clone().zip(degrees).zip(kept) {
            let (neighbours, before, own) = (&both.neighbours[both.slots(vertex)], upward.len(), rank(vertex));
            for &neighbour in neighbours.iter().filter(|&&other| other as usize != vertex && seen.insert(other)) {
                *degree += 1;
                if rank(neighbour as usize) > own {
                    upward.push(neighbour)?;
                }
            }
            neighbours.iter().for_each(|&neighbour| seen.remove(neighbour));
            *kept = (upward.len() - before) as u32;
        }
        Ok(upward)
    })
    .await?;
    (0..count).for_each(|vertex| kept[vertex + 1] += kept[vertex]);
    let mut upward = Buf::with_capacity(kept[count] as usize)?;
    lists.into_iter().try_for_each(|list| upward.extend_from_slice(&list))?;
    let above = |vertex: usize| &upward[kept[vertex] as usize..kept[vertex + 1] as usize];
    let triangles = Buf::collect((0..count).map(|_| AtomicU64::new(0)))?;
    each(scheduler, ranges, |_, vertices| {
        let (mut marked, mut pace) = (Bits::new(count)?, Pace::default());
        for first in vertices {
            above(first).iter().for_each(|&vertex| _ = marked.insert(vertex));
            for &second in above(first) {
                for &third in above(second as usize).iter().filter(|&&third| marked.has(third)) {
                    [first, second as usize, third as usize]
                        .iter()
                        .for_each(|&at| _ = triangles[at].fetch_add(1, Relaxed));
                }
                if pace.is_due(above(second as usize).len()) {
                    check_cancelled()?;
                }
            }
            above(first).iter().for_each(|&vertex| marked.remove(vertex));
        }
        Ok(())
    })
    .await?;
    Buf::collect(degrees.iter().zip(triangles.iter()).map(|(&degree, triangles)| match f64::from(degree) {
        ..2.0 => 0.0,
        degree => 2.0 * triangles.load(Relaxed) as f64 / (degree * (degree - 1.0)),
    }))
}
