//! The rows at the ends of groups and frames, for `first`, `last` and `anyValue`.

use std::hint::select_unpredictable;

use pilaster_compute::select::{NO_ROW, set_rows, take_or_null};
use pilaster_compute::simd::vectorized;
use pilaster_data::function::Groups;
use pilaster_data::{Buf, Column, Result, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    First,
    FirstPresent,
    Last,
}

impl End {
    /// The mask of the rows that count, if not all do.
    fn eligible(self, values: &Column) -> Option<&[u8]> {
        values.validity().filter(|_| self == End::FirstPresent).map(|validity| &validity[..])
    }

    /// The rows of a block of values and positions that may be at the end of their group, or `None` for all.
    pub fn candidates(self, groups: Groups, domain: usize, block: &[Column]) -> Result<Option<Buf<u32>>> {
        let (eligible, positions) = (self.eligible(&block[0]), block[1].values::<i64>());
        if domain * 4 >= positions.len() || !is_ascending(positions) {
            return eligible.map(set_rows).transpose();
        }
        let (rows, mut ends) = (0..positions.len() as u32, Buf::filled(domain + 1, NO_ROW)?);
        let places = &mut ends[..];
        match (groups, eligible) {
            (Groups::One { .. }, _) if self == End::Last => places[0] = rows.end - 1,
            (Groups::One { .. }, _) => {
                places[0] = eligible.map_or(Some(0), |mask| memchr::memchr(1, mask)).map_or(NO_ROW, |row| row as u32);
            }
            (Groups::Each(groups), _) if self == End::Last => {
                rows.zip(groups).for_each(|(row, &group)| places[group as usize] = row);
            }
            (Groups::Each(groups), None) => {
                rows.zip(groups).rev().for_each(|(row, &group)| places[group as usize] = row)
            }
            (Groups::Each(groups), Some(mask)) => {
                for ((row, &group), &counts) in rows.zip(groups).zip(mask).rev() {
                    places[select_unpredictable(counts != 0, group as usize, domain)] = row;
                }
            }
        }
        Buf::try_collect(ends[..domain].iter().filter(|&&row| row != NO_ROW).map(|&row| Ok(row))).map(Some)
    }

    pub fn of_frames(self, values: &Column, frames: &[Span]) -> Result<Column> {
        let eligible = self.eligible(values).map(set_rows).transpose()?;
        let end = |frame: &Span| {
            let row = match &eligible {
                Some(rows) => rows.get(rows.partition_point(|&row| row < frame.start)).copied(),
                None if self == End::Last => (frame.start + frame.len).checked_sub(1),
                None => Some(frame.start),
            };
            row.filter(|&row| frame.range().contains(&(row as usize))).unwrap_or(NO_ROW)
        };
        take_or_null(values, &Buf::collect(frames.iter().map(end))?)
    }
}

/// Positions are never negative.
fn is_ascending(positions: &[i64]) -> bool {
    vectorized(
        #[inline(always)]
        || positions.iter().zip(&positions[1..]).fold(0, |any, (row, next)| any | next.wrapping_sub(*row)) >= 0,
    )
}
