//! The edit distance between texts, by Myers' method: a column of the table of distances is kept as bits that say
//! where it rises and where it falls.

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result};

use super::{byte_offset, code_points};

pub struct Editor {
    /// For each character, the bits of its places among 64 characters of the first text.
    common: [u64; 256],
    rare: Vec<(u32, u64)>,
    /// For each character of the second text, how the distance changes there along the last row so far.
    changes: Buf<i8>,
}

impl Editor {
    pub fn new() -> Editor {
        Editor { common: [0; 256], rare: Vec::new(), changes: Buf::default() }
    }

    pub fn distance(&mut self, mut first: &[u8], second: &[u8]) -> Result<i64> {
        self.changes.clear();
        self.changes.resize(super::char_count(second), 1)?;
        let mut rows = 0;
        while !first.is_empty() {
            if rows > 0 {
                check_cancelled()?;
            }
            let band;
            (band, first) = first.split_at(byte_offset(first, 64));
            rows += self.add_band(band, second);
        }
        Ok(rows + self.changes.iter().map(|&change| i64::from(change)).sum::<i64>())
    }

    /// Adds the table's rows for 1 to 64 characters, and counts them.
    fn add_band(&mut self, band: &[u8], second: &[u8]) -> i64 {
        let mut rows = 0;
        for (code, _) in code_points(band) {
            match self.common.get_mut(code as usize) {
                Some(places) => *places |= 1 << rows,
                None => self.rare.push((code, 1 << rows)),
            }
            rows += 1;
        }
        let (mut rises, mut falls) = (u64::MAX, 0);
        for ((code, _), change) in code_points(second).zip(self.changes.iter_mut()) {
            let rare = || self.rare.iter().fold(0, |all, &(other, place)| all | if other == code { place } else { 0 });
            let equal = self.common.get(code as usize).copied().unwrap_or_else(rare);
            let (gained, lost) = (u64::from(*change > 0), u64::from(*change < 0));
            let free = (((equal | lost) & rises).wrapping_add(rises) ^ rises) | equal | lost;
            let (gains, losses) = (falls | !(free | rises), rises & free);
            *change = (gains >> (rows - 1) & 1) as i8 - (losses >> (rows - 1) & 1) as i8;
            let (gains, losses) = (gains << 1 | gained, losses << 1 | lost);
            (rises, falls) = (losses | !(equal | falls | gains), gains & (equal | falls));
        }
        code_points(band).for_each(|(code, _)| self.common[code as u8 as usize] = 0);
        self.rare.clear();
        rows
    }
}
