//! Text columns from JavaScript strings, which arrive joined, with their lengths in UTF-16 units.

use std::sync::Arc;

use pilaster_compute::labels::Interner;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Column, DType, Dictionary, Heap, Result, Text, TextHeap, View, bail};
use serde::Deserialize;

/// Offsets in views have 31 bits.
const HEAP_BUFFER_BYTES: usize = i32::MAX as usize;
/// Rows between checks of whether a dictionary is paying off.
const PIECE_ROWS: usize = 65_536;
/// A dictionary is kept if its labels repeat this often on average.
const MIN_REPEATS: usize = 4;

/// Buffers are named by their position among the request's.
#[derive(Debug, Deserialize)]
pub(super) struct JoinedText {
    lengths: usize,
    bytes: usize,
    /// The bytes and the values in each run.
    runs: Vec<(usize, usize)>,
}

/// The UTF-16 units of the character that this UTF-8 byte starts.
#[inline(always)]
pub(super) fn utf16_units(byte: u8) -> u32 {
    u32::from(byte & 0xc0 != 0x80) + u32::from(byte >= 0xf0)
}

impl JoinedText {
    /// Views into the joined bytes themselves: the first `labels` values by their `codes`, and then the others.
    pub(super) fn column(&self, buffers: &[Buffer], codes: &[u16], labels: usize) -> Result<Column> {
        let mut lengths = buffers[self.lengths].typed::<u32>().iter();
        let mut views = Buf::with_capacity(codes.len() + lengths.len() - labels)?;
        views.resize(codes.len(), View::default())?;
        let mut label_views = Vec::with_capacity(labels);
        let mut heap = TextHeap::default();
        let bytes = &buffers[self.bytes];
        // Where the heap buffer being filled begins, and where the next value does.
        let (mut base, mut start) = (0, 0);
        let mut has_long = false;
        for &(size, values) in &self.runs {
            let end = start + size;
            if end - base > HEAP_BUFFER_BYTES {
                heap.buffers.push(bytes.slice(std::mem::replace(&mut base, start)..start));
            }
            let is_ascii = bytes[start..end].is_ascii();
            for &units in lengths.by_ref().take(values) {
                let len = if is_ascii { units as usize } else { utf8_length(&bytes[start..end], units) };
                let view = View::new(&bytes[start..start + len], heap.buffers.len() as u32, (start - base) as u32);
                if label_views.len() < labels {
                    label_views.push(view)
                } else {
                    views.push(view)?
                }
                has_long |= len > View::MAX_INLINE;
                start += len;
            }
            if start != end {
                bail!(Internal, "joined text does not match its lengths");
            }
        }
        if has_long {
            heap.buffers.push(bytes.slice(base..start))
        } else {
            heap.buffers.clear()
        }
        views.iter_mut().zip(codes).for_each(|(view, &code)| *view = label_views[usize::from(code)]);
        Ok(Column::with_heap(DType::String, views, Heap::Text(Arc::new(heap))))
    }
}

/// The bytes that the first `units` UTF-16 units take.
fn utf8_length(bytes: &[u8], units: u32) -> usize {
    let mut seen = 0;
    let is_beyond = |&byte: &u8| {
        seen += utf16_units(byte);
        seen > units
    };
    bytes.iter().position(is_beyond).unwrap_or(bytes.len())
}

/// The column as dictionary codes if its values repeat, and else as it is.
pub(super) fn coded_if_repetitive(column: Column) -> Result<Column> {
    let text = column.text();
    let most_labels = column.len() / MIN_REPEATS;
    let mut interner = Interner::default();
    let mut codes = Buf::default();
    for views in text.views.chunks(PIECE_ROWS) {
        check_cancelled()?;
        codes.extend_from_slice(&interner.intern(Text { views, ..text })?)?;
        // Among n draws from d labels, about n² / 2d repeat; far fewer than that means too many labels.
        let repeats = codes.len() - interner.len();
        let too_few_repeats = codes.len() == PIECE_ROWS && repeats * 8 * most_labels < PIECE_ROWS * PIECE_ROWS;
        if interner.len() > most_labels || (too_few_repeats && repeats < PIECE_ROWS / 2) {
            return Ok(column);
        }
    }
    if column.is_empty() {
        return Ok(column);
    }
    Column::coded(DType::String, codes, Dictionary::new(interner.values_from(0)?, true))
}

/// A dictionary of the labels, and whether none of them repeats.
pub(super) fn dictionary_of(labels: Column) -> Result<Arc<Dictionary>> {
    if labels.is_empty() {
        return Ok(Dictionary::new(Column::nulls(&DType::String, 1)?, true));
    }
    let mut interner = Interner::default();
    interner.intern(labels.text())?;
    let distinct = interner.len() == labels.len();
    Ok(Dictionary::new(labels, distinct))
}
