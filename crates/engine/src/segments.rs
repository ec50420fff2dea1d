//! Keeps a growing table's segments few.

use pilaster_compute::concat::{compact, concat_batches};
use pilaster_data::{Batch, Result};

/// Joins the last segments, short of any with `full` rows. Small ones at least halve in length towards the end, so a
/// row is copied a bounded number of times.
pub(crate) fn merge_tail(segments: &mut Vec<Batch>, full: usize) -> Result<()> {
    let mut merged = 0;
    let joins = |part: &&Batch| {
        let joins = merged == 0 || (part.len < 2 * merged && part.len.max(merged) < full);
        merged += part.len;
        joins
    };
    let first = segments.len() - segments.iter().rev().take_while(joins).count();
    if first + 1 < segments.len() {
        let tail = concat_batches(&segments[first..])?;
        // Otherwise the text of each small part would stay a buffer of its own.
        let tail = Batch::new(tail.columns.iter().map(compact).collect::<Result<_>>()?, tail.len);
        segments.splice(first.., [tail]);
    }
    Ok(())
}
