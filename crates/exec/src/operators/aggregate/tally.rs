//! The number of rows in each group.

use std::ops::Range;

use pilaster_compute::bounds;
use pilaster_compute::select::set_rows;
use pilaster_data::function::Groups;
use pilaster_data::{Buf, Result, Zone};

pub enum Tally {
    Counts(Counts),
    /// Only whether a group has rows, which is cheaper. Every count is then 0 or 1.
    Presence {
        seen: Buf<u8>,
        /// Groups that are all known to have rows, so a block within them has nothing to add.
        complete: Range<usize>,
    },
}

impl Tally {
    pub fn new(needs_counts: bool) -> Tally {
        if needs_counts {
            Tally::Counts(Counts::default())
        } else {
            Tally::Presence { seen: Buf::default(), complete: 0..0 }
        }
    }

    pub fn resize(&mut self, groups: usize) -> Result<()> {
        match self {
            Tally::Counts(counts) => counts.resize(groups),
            Tally::Presence { seen, .. } => seen.resize(groups, 0),
        }
    }

    pub fn copy(&self) -> Result<Tally> {
        Ok(match self {
            Tally::Counts(counts) => Tally::Counts(counts.copy()?),
            Tally::Presence { seen, complete } => {
                Tally::Presence { seen: Buf::copied(seen)?, complete: complete.clone() }
            }
        })
    }

    pub fn count(&mut self, groups: Groups) -> Result<()> {
        match (self, groups) {
            (Tally::Counts(counts), _) => counts.count(groups)?,
            (Tally::Presence { seen, .. }, Groups::One { group, .. }) => seen[group as usize] = 1,
            (Tally::Presence { seen, complete }, Groups::Each(groups)) => {
                let zone = bounds::measure(groups, None);
                let touched = zone.min as usize..zone.max as usize + 1;
                if touched.start < complete.start || touched.end > complete.end {
                    let seen = &mut seen[..];
                    groups.iter().for_each(|&group| seen[group as usize] = 1);
                    if !seen[touched.clone()].contains(&0) {
                        let overlaps = touched.start <= complete.end && complete.start <= touched.end;
                        *complete = if overlaps {
                            touched.start.min(complete.start)..touched.end.max(complete.end)
                        } else {
                            touched
                        };
                    }
                }
            }
        }
        Ok(())
    }

    pub fn add(&mut self, groups: &[u32], counts: &[i64]) -> Result<()> {
        match self {
            Tally::Counts(own) => own.add(groups, counts)?,
            Tally::Presence { seen, .. } => {
                groups.iter().zip(counts).for_each(|(&group, &count)| seen[group as usize] |= u8::from(count > 0))
            }
        }
        Ok(())
    }

    pub fn counts(&self, groups: &[u32]) -> Result<Buf<i64>> {
        match self {
            Tally::Counts(counts) => counts.counts(groups),
            Tally::Presence { seen, .. } => Buf::collect(groups.iter().map(|&group| seen[group as usize].into())),
        }
    }

    /// The groups that have rows, ascending.
    pub fn occupied(&self) -> Result<Buf<u32>> {
        match self {
            Tally::Counts(counts) => counts.occupied(),
            Tally::Presence { seen, .. } => set_rows(seen),
        }
    }
}

/// Counts in 32 bits, which halves their share of the cache, and spills to 64 before any can overflow.
#[derive(Default)]
pub struct Counts {
    recent: Buf<u32>,
    /// The sum of `recent`.
    recent_rows: usize,
    /// Empty until needed.
    spilled: Buf<i64>,
}

impl Counts {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.recent.resize(groups, 0)?;
        if self.spilled.is_empty() { Ok(()) } else { self.spilled.resize(groups, 0) }
    }

    fn copy(&self) -> Result<Counts> {
        Ok(Counts {
            recent: Buf::copied(&self.recent)?,
            recent_rows: self.recent_rows,
            spilled: Buf::copied(&self.spilled)?,
        })
    }

    fn make_room(&mut self, rows: usize) -> Result<()> {
        if self.recent_rows + rows > u32::MAX as usize {
            self.spilled.resize(self.recent.len(), 0)?;
            self.spilled
                .iter_mut()
                .zip(self.recent.iter_mut())
                .for_each(|(total, recent)| *total += i64::from(std::mem::take(recent)));
            self.recent_rows = 0;
        }
        self.recent_rows += rows;
        Ok(())
    }

    fn count(&mut self, groups: Groups) -> Result<()> {
        const FEW_GROUPS: usize = 32;
        let groups = match groups {
            Groups::One { group, len } => return self.add(&[group], &[len as i64]),
            Groups::Each(groups) => groups,
        };
        // A block of one group, as sorted keys give, needs no counting.
        if groups.first() == groups.last()
            && let Zone { min, max } = bounds::measure(groups, None)
            && min == max
        {
            return self.add(&groups[..1], &[groups.len() as i64]);
        }
        self.make_room(groups.len())?;
        let counts = &mut self.recent[..];
        let (quads, rest) = groups.as_chunks::<4>();
        rest.iter().for_each(|&group| counts[group as usize] += 1);
        if counts.len() > FEW_GROUPS {
            quads.iter().for_each(|quad| quad.iter().for_each(|&group| counts[group as usize] += 1));
            return Ok(());
        }
        // Neighbouring rows often share a group, and separate counters keep them from waiting on each other.
        let mut copies = [[0_u32; FEW_GROUPS]; 4];
        for quad in quads {
            copies.iter_mut().zip(quad).for_each(|(copy, &group)| copy[group as usize % FEW_GROUPS] += 1);
        }
        copies.iter().for_each(|copy| counts.iter_mut().zip(copy).for_each(|(count, more)| *count += more));
        Ok(())
    }

    fn add(&mut self, groups: &[u32], counts: &[i64]) -> Result<()> {
        let rows = counts.iter().sum::<i64>() as usize;
        if rows > u32::MAX as usize {
            self.spilled.resize(self.recent.len(), 0)?;
            groups.iter().zip(counts).for_each(|(&group, count)| self.spilled[group as usize] += count);
        } else {
            self.make_room(rows)?;
            groups.iter().zip(counts).for_each(|(&group, &count)| self.recent[group as usize] += count as u32);
        }
        Ok(())
    }

    fn of(&self, group: usize) -> i64 {
        i64::from(self.recent[group]) + self.spilled.get(group).unwrap_or(&0)
    }

    fn counts(&self, groups: &[u32]) -> Result<Buf<i64>> {
        Buf::collect(groups.iter().map(|&group| self.of(group as usize)))
    }

    fn occupied(&self) -> Result<Buf<u32>> {
        let mask = match self.spilled.is_empty() {
            true => Buf::collect(self.recent.iter().map(|&count| u8::from(count != 0))),
            false => Buf::collect((0..self.recent.len()).map(|group| u8::from(self.of(group) != 0))),
        };
        set_rows(&mask?)
    }
}
