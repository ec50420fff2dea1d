//! The number of rows in each group.

use pilaster_data::function::Groups;
use pilaster_data::{Buf, Result};

/// Counts in 32 bits, which halves their share of the cache, and spills to 64 before any can overflow.
#[derive(Default)]
pub struct Tally {
    recent: Buf<u32>,
    /// The sum of `recent`.
    recent_rows: usize,
    /// Empty until needed.
    spilled: Buf<i64>,
}

impl Tally {
    pub fn resize(&mut self, groups: usize) -> Result<()> {
        self.recent.resize(groups, 0)?;
        if self.spilled.is_empty() { Ok(()) } else { self.spilled.resize(groups, 0) }
    }

    pub fn copy(&self) -> Result<Tally> {
        Ok(Tally {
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

    pub fn count(&mut self, groups: Groups) -> Result<()> {
        const FEW_GROUPS: usize = 32;
        let groups = match groups {
            Groups::One { group, len } => return self.add(&[group], &[len as i64]),
            Groups::Each(groups) => groups,
        };
        self.make_room(groups.len())?;
        let counts = &mut self.recent[..];
        if counts.len() > FEW_GROUPS {
            groups.iter().for_each(|&group| counts[group as usize] += 1);
            return Ok(());
        }
        // Neighbouring rows often share a group, and separate counters keep them from waiting on each other.
        let mut copies = [[0_u32; FEW_GROUPS]; 4];
        let (quads, rest) = groups.as_chunks::<4>();
        for quad in quads {
            copies.iter_mut().zip(quad).for_each(|(copy, &group)| copy[group as usize % FEW_GROUPS] += 1);
        }
        rest.iter().for_each(|&group| counts[group as usize] += 1);
        copies.iter().for_each(|copy| counts.iter_mut().zip(copy).for_each(|(count, more)| *count += more));
        Ok(())
    }

    pub fn add(&mut self, groups: &[u32], counts: &[i64]) -> Result<()> {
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

    pub fn counts(&self, groups: &[u32]) -> Result<Buf<i64>> {
        Buf::collect(groups.iter().map(|&group| self.of(group as usize)))
    }

    /// The groups that have rows, ascending.
    pub fn occupied(&self) -> Result<Buf<u32>> {
        let mask = match self.spilled.is_empty() {
            true => Buf::collect(self.recent.iter().map(|&count| u8::from(count != 0))),
            false => Buf::collect((0..self.recent.len()).map(|group| u8::from(self.of(group) != 0))),
        };
        pilaster_compute::select::set_rows(&mask?)
    }
}
