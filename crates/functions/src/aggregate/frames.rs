//! Two ways to move a window frame over rows, each in time linear in the rows when frames move forward.

use bytemuck::Pod;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{BLOCK_ROWS, Buf, Result, Span};

/// Folds each frame with an associative `combine`, which gets the earlier rows first.
///
/// A frame is a stored suffix of older rows plus a running total of newer ones. Nothing is ever subtracted, so a huge
/// value or a NaN leaves no trace once it is out of the frame.
#[inline(always)]
pub fn slide<T: Copy, R: Pod>(
    frames: &[Span],
    identity: T,
    lift: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> R,
) -> Result<Buf<R>> {
    let mut results = Buf::for_overwrite(frames.len())?;
    // `suffixes[i]` covers `first + i..middle`, and `newer` covers `middle..end`.
    let mut suffixes = Buf::default();
    let (mut first, mut middle, mut end, mut newer) = (0, 0, 0, identity);
    for (frames, results) in frames.chunks(BLOCK_ROWS).zip(results.chunks_mut(BLOCK_ROWS)) {
        check_cancelled()?;
        for (frame, result) in frames.iter().map(|frame| frame.range()).zip(results) {
            if frame.is_empty() {
                *result = finish(identity);
                continue;
            }
            if frame.start >= end || frame.end < end || frame.start < first {
                (first, middle, end, newer) = (frame.start, frame.start, frame.start, identity);
            } else if frame.start > middle {
                (first, middle, newer) = (frame.start, end, identity);
                suffixes.resize(middle - first, identity)?;
                let mut suffix = identity;
                for (row, slot) in (first..middle).zip(suffixes.iter_mut()).rev() {
                    suffix = combine(lift(row), suffix);
                    *slot = suffix;
                }
            }
            while end < frame.end {
                newer = combine(newer, lift(end));
                end += 1;
            }
            *result = finish(if frame.start < middle { combine(suffixes[frame.start - first], newer) } else { newer });
        }
    }
    Ok(results)
}

/// A state from which rows can be removed.
pub trait Tally {
    fn add(&mut self, row: usize);
    fn remove(&mut self, row: usize);
}

/// Calls `visit` for each frame, when `tally` holds exactly that frame's rows.
pub fn sweep<T: Tally>(frames: &[Span], mut tally: T, mut visit: impl FnMut(&T, Span) -> Result<()>) -> Result<()> {
    let (mut held, mut unchecked) = (0..0, 0);
    for &span in frames {
        let frame = if span.len == 0 { held.end..held.end } else { span.range() };
        let leaving = (held.start..frame.start.min(held.end)).chain(frame.end.max(held.start)..held.end);
        let entering = (frame.start..held.start.min(frame.end)).chain(held.end.max(frame.start)..frame.end);
        leaving.for_each(|row| tally.remove(row));
        for row in entering {
            tally.add(row);
            unchecked += 1;
            if unchecked == BLOCK_ROWS {
                unchecked = 0;
                check_cancelled()?;
            }
        }
        held = frame;
        visit(&tally, span)?;
    }
    Ok(())
}
