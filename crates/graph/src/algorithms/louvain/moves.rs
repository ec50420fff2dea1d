//! Moves vertices between communities.
//!
//! A small graph's vertices move one at a time, until none can. A large one's take turns: all the vertices of a turn
//! choose at once, and then move in order if that still gains. Few of them are neighbours, so few choices are stale.

use std::hint::select_unpredictable;

use pilaster_compute::simd::prefetch;
use pilaster_data::{Buf, Result};

use super::{Level, Links};
use crate::bits::Bits;
use crate::pieces::{PIECE, Scheduler, each};

/// A move must gain this share of the vertex's strength, so that rounding cannot make moves go round in circles.
const LEAST_GAIN: f64 = 1e-10;
/// Each run of this many vertices has one in every turn of a sweep.
const TURNS: usize = 16;
/// Stale choices can undo each other for ever, so sweeps end here, or once one adds this little modularity.
const MOST_SWEEPS: usize = 32;
const LEAST_SWEEP_GAIN: f64 = 1e-3;
/// If more than one vertex in this many moves, nearly all have a neighbour that did.
const CROWD: usize = 8;

#[derive(Clone, Copy)]
struct Move {
    vertex: u32,
    to: u32,
    /// How much more weight leads there than to its own community.
    link: f64,
}

struct Partition<'l> {
    level: Level<'l>,
    scale: f64,
    labels: Buf<u32>,
    /// Each community's strength, and lastly one for loops that no vertex would join.
    totals: Buf<f64>,
    /// The vertices that have chosen since their neighbours last moved.
    settled: Bits,
}

impl Partition<'_> {
    /// A community that is `reached` again has had its link taken, and so cannot gain more than it did.
    #[inline(always)]
    fn choose(&self, vertex: usize, reached: &[u32], links: &mut [f64]) -> Option<Move> {
        self.level.link(vertex, reached, links);
        let (own, strength, totals) = (self.labels[vertex], self.level.strengths[vertex], &self.totals[..]);
        let (own_link, share) = (links[own as usize], strength * self.scale);
        let (mut best, mut most) = (own, own_link - (totals[own as usize] - strength) * share + strength * LEAST_GAIN);
        for &label in reached {
            let gain = std::mem::take(&mut links[label as usize]) - totals[label as usize] * share;
            best = select_unpredictable(gain > most, label, best);
            most = if gain > most { gain } else { most };
        }
        (best != own).then(|| Move {
            vertex: vertex as u32,
            to: best,
            link: most + totals[best as usize] * share - own_link,
        })
    }

    fn choose_all(&self, vertices: &[u32], links: &mut [f64]) -> Result<Buf<Move>> {
        let (mut reached, mut moves) = (Buf::default(), Buf::default());
        self.level.reach(vertices, &self.labels, self.labels.len() as u32, &mut reached)?;
        let mut rest = &reached[..];
        for (at, &vertex) in vertices.iter().enumerate() {
            if let Some(&later) = vertices.get(at + 4) {
                prefetch(self.level.strengths, later as usize);
                prefetch(self.level.offsets, later as usize);
            }
            let own = rest.split_off(..self.level.slots(vertex as usize).len()).expect("the lengths fit");
            self.choose(vertex as usize, own, links).map_or(Ok(()), |chosen| moves.push(chosen))?;
        }
        Ok(moves)
    }

    /// Gives the gain, if there still is one.
    #[inline(always)]
    fn apply(&mut self, Move { vertex, to, link }: Move, wakes: bool) -> Option<f64> {
        let (own, strength) = (self.labels[vertex as usize] as usize, self.level.strengths[vertex as usize]);
        let gain = link - (self.totals[to as usize] - self.totals[own] + strength) * strength * self.scale;
        // The community may have emptied, as when two lone vertices choose each other.
        if gain <= 0.0 || self.totals[to as usize] <= 0.0 {
            return None;
        }
        self.totals[own] -= strength;
        self.totals[to as usize] += strength;
        self.labels[vertex as usize] = to;
        if wakes {
            for &other in &self.level.neighbours[self.level.slots(vertex as usize)] {
                self.settled.remove_if(other, self.labels[other as usize] != to);
            }
        }
        Some(gain)
    }

    async fn one_by_one(&mut self, scheduler: &dyn Scheduler, mut links: Buf<f64>) -> Result<()> {
        let (count, mut reached, mut has_moved) = (self.labels.len(), Buf::default(), true);
        while std::mem::take(&mut has_moved) {
            for vertex in 0..count {
                if self.settled.insert(vertex as u32) && !self.level.slots(vertex).is_empty() {
                    self.level.reach(&[vertex as u32], &self.labels, count as u32, &mut reached)?;
                    has_moved |=
                        self.choose(vertex, &reached, &mut links).and_then(|chosen| self.apply(chosen, true)).is_some();
                }
            }
            scheduler.pause().await?;
        }
        Ok(())
    }

    async fn in_turns(&mut self, scheduler: &dyn Scheduler, spare: &Links, total: f64) -> Result<()> {
        let (count, runs) = (self.labels.len(), self.labels.len().div_ceil(TURNS));
        let piece = (PIECE / 4 * count / self.level.neighbours.len()).clamp(1, PIECE);
        // Every vertex chooses before this turn, whether it is settled or not.
        let (mut all_until, mut gained) = (TURNS, 0.0);
        for turn in 0..MOST_SWEEPS * TURNS {
            // Each run is rotated by its hash, so that no regular layout puts all neighbours in one turn.
            let member =
                |run: usize| run * TURNS + (turn + ((run as u32).wrapping_mul(0x9e37_79b9) >> 28) as usize) % TURNS;
            let pieces: Vec<usize> = (0..runs).step_by(piece).collect();
            let moves = each(scheduler, pieces, |_, first| {
                let mut due = Buf::with_capacity(piece)?;
                for vertex in (first..runs.min(first + piece)).map(member) {
                    if vertex < count && (turn < all_until || !self.settled.has(vertex as u32)) {
                        due.push(vertex as u32)?;
                    }
                }
                let mut links = spare.take()?;
                let moves = self.choose_all(&due, &mut links)?;
                spare.put_back(links);
                Ok(moves)
            })
            .await?;
            (0..runs)
                .map(member)
                .filter(|&vertex| vertex < count)
                .for_each(|vertex| _ = self.settled.insert(vertex as u32));
            let wakes = moves.iter().map(|moves| moves.len()).sum::<usize>() * CROWD < runs;
            if !wakes {
                all_until = turn + TURNS + 1;
            }
            for &chosen in moves.iter().flat_map(|moves| moves.iter()) {
                match self.apply(chosen, wakes) {
                    Some(gain) => gained += gain,
                    None => self.settled.remove(chosen.vertex),
                }
            }
            if (turn + 1) % TURNS == 0 && 2.0 * std::mem::take(&mut gained) <= LEAST_SWEEP_GAIN * total {
                break;
            }
        }
        Ok(())
    }
}

/// Each vertex's community.
pub(super) async fn settle(scheduler: &dyn Scheduler, level: Level<'_>, resolution: f64) -> Result<Buf<u32>> {
    let (count, total) = (level.strengths.len(), level.strengths.iter().sum::<f64>().max(f64::MIN_POSITIVE));
    let (labels, mut totals) = (Buf::collect(0..count as u32)?, Buf::filled(count + 1, f64::INFINITY)?);
    totals[..count].copy_from_slice(level.strengths);
    let mut partition = Partition { level, scale: resolution / total, labels, totals, settled: Bits::new(count)? };
    let spare = Links::new(count);
    match level.neighbours.len() > PIECE {
        true => partition.in_turns(scheduler, &spare, total).await?,
        false => partition.one_by_one(scheduler, spare.take()?).await?,
    }
    Ok(partition.labels)
}
