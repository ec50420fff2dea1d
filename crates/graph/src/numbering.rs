//! Numbers for keys of any type.

use parking_lot::Mutex;
use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::select::NO_ROW;
use pilaster_data::{Column, Result};

use crate::pieces::{PIECE, Scheduler, each};

pub(crate) struct Numbering(Grouper);

fn piece_of(keys: &[Column], index: usize) -> Vec<Column> {
    keys.iter().map(|key| key.slice(index * PIECE..key.len().min((index + 1) * PIECE))).collect()
}

impl Numbering {
    /// Writes each row's number. They count from 0 in the order first seen, and keys with nulls get one too.
    pub async fn new(scheduler: &dyn Scheduler, keys: &[Column], numbers: &mut [u32]) -> Result<Numbering> {
        let mut grouper = Grouper::new(keys.iter().map(|key| key.dtype().clone())).expecting(numbers.len());
        for (index, numbers) in numbers.chunks_mut(PIECE).enumerate() {
            numbers.copy_from_slice(&grouper.assign(&piece_of(keys, index))?);
            scheduler.pause().await?;
        }
        grouper.seal()?;
        Ok(Numbering(grouper))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Writes each row's number as `adjust` changes it, or [`NO_ROW`] if its key is unknown or has a null.
    pub async fn find(
        &self,
        scheduler: &dyn Scheduler,
        keys: &[Column],
        found: &mut [u32],
        adjust: &(dyn Fn(&mut [u32]) + Sync),
    ) -> Result<()> {
        let pieces: Vec<_> = found.chunks_mut(PIECE).collect();
        // A finder remembers how a dictionary's labels map, which is too dear to learn again for each piece.
        let finders = Mutex::new(Vec::<Finder>::new());
        each(scheduler, pieces, |index, found| {
            let (keys, mut finder) = (piece_of(keys, index), finders.lock().pop().unwrap_or_default());
            found.copy_from_slice(&self.0.find(&keys, &mut finder)?);
            finders.lock().push(finder);
            for validity in keys.iter().filter_map(Column::validity) {
                found
                    .iter_mut()
                    .zip(validity.iter())
                    .for_each(|(at, &valid)| *at = if valid == 0 { NO_ROW } else { *at });
            }
            adjust(found);
            Ok(())
        })
        .await
        .map(drop)
    }
}
