//! The loops that make new text. Values are written end to end, in the buffer where they stay. Their views are made
//! afterwards, since reading bytes straight after writing them stalls the CPU.

use std::hint::select_unpredictable;

use pilaster_data::function::Arguments;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Column, DType, Heap, Result, TextBuilder, TextHeap, View, bail};

/// Text that `write` appends for each live row.
#[inline(always)]
pub fn build_text(call: &Arguments, mut write: impl FnMut(usize, &mut Buf<u8>) -> Result<()>) -> Result<Column> {
    build(
        call,
        #[inline(always)]
        |row, out, _| write(row, out),
    )
}

/// As [`build_text`], for the writers of values, which append to a `Vec`.
#[inline(always)]
pub fn format_text(call: &Arguments, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Result<Column> {
    build(
        call,
        #[inline(always)]
        |row, _, out| {
            write(row, out);
            Ok(())
        },
    )
}

#[inline(always)]
fn build(call: &Arguments, mut write: impl FnMut(usize, &mut Buf<u8>, &mut Vec<u8>) -> Result<()>) -> Result<Column> {
    let mut text = Draft { views: Buf::for_overwrite(call.len)?, ..Draft::default() };
    let (live, mut start, mut next_review) = (call.live.map(|live| &live[..]), 0, 2048);
    for row in 0..call.len {
        if live.is_none_or(|live| live[row] != 0) {
            write(row, &mut text.open, &mut text.pending)?;
        }
        let end = text.open.len() + text.pending.len();
        text.views[row] = bytemuck::cast([(end - start) as u64, start as u64]);
        start = if end < next_review { end } else { text.review(row + 1, end - start, &mut next_review)? };
    }
    text.close(call.len)?;
    let heap = TextHeap { buffers: text.closed, transient: false };
    Ok(Column::with_heap(DType::String, text.views, Heap::Text(heap.into())))
}

#[derive(Default)]
struct Draft {
    /// From `first_open` on, each holds only its value's length and its place in `open`.
    views: Buf<View>,
    first_open: usize,
    closed: Vec<Buffer>,
    open: Buf<u8>,
    /// Bytes that are yet to be appended to `open`.
    pending: Vec<u8>,
}

impl Draft {
    const FULL_BYTES: usize = 8 << 20;

    /// Makes room for the rows after the first `done`, and gives the place of the next.
    #[cold]
    fn review(&mut self, done: usize, last_len: usize, next_review: &mut usize) -> Result<usize> {
        check_cancelled()?;
        if last_len > TextBuilder::MAX_VALUE_BYTES {
            bail!(Limit, "a text value of {last_len} bytes is over the limit of 2 GiB");
        }
        let len = self.open.len() + self.pending.len();
        let expected = (len * (self.views.len() - self.first_open) / (done - self.first_open)).min(Self::FULL_BYTES);
        if len >= Self::FULL_BYTES {
            self.close(done)?;
        } else if self.open.capacity() < expected {
            self.open.reserve(expected + expected / 8 - self.open.len())?;
        }
        self.flush()?;
        *next_review = self.open.len() + (16 << 10);
        Ok(self.open.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.open.extend_from_slice(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    /// Finishes the views of the first `done` rows, and keeps the open buffer if one of them needs it.
    fn close(&mut self, done: usize) -> Result<()> {
        const KEPT_BITS: [u128; 14] = {
            let (mut masks, mut len) = ([u32::MAX as u128; 14], 0);
            while len <= View::MAX_INLINE {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        self.flush()?;
        let (mut bytes, buffer, mut longest) = (std::mem::take(&mut self.open), self.closed.len() as u64, 0);
        for view in &mut self.views[self.first_open..done] {
            let (len, rest) = (view.len(), &bytes[view.buffer() as usize..]);
            let place = select_unpredictable(view.is_inline(), 0, u64::from(view.buffer()) << 32 | buffer);
            *view = match rest.first_chunk() {
                Some(&start) => View(
                    u128::from(place) << 64 | (u128::from_le_bytes(start) & KEPT_BITS[len.min(13)]) << 32 | len as u128,
                ),
                None => View::new(&rest[..len], buffer as u32, view.buffer()),
            };
            longest = longest.max(len);
        }
        self.first_open = done;
        if longest > View::MAX_INLINE {
            bytes.trim();
            self.closed.push(bytes.into());
        }
        Ok(())
    }
}

/// As `extend_from_slice`, with two overlapping moves in place of a call for a short piece.
#[inline(always)]
pub fn append(out: &mut Buf<u8>, piece: &[u8]) -> Result<()> {
    fn ends<const N: usize>(target: &mut [u8], piece: &[u8]) {
        let last = piece.len() - N;
        target[..N].copy_from_slice(&piece[..N]);
        target[last..][..N].copy_from_slice(&piece[last..][..N]);
    }
    let start = out.len();
    out.resize_for_overwrite(start + piece.len())?;
    let target = &mut out[start..];
    match piece.len() {
        0 => {}
        len @ 1..4 => [0, len / 2, len - 1].into_iter().for_each(|at| target[at] = piece[at]),
        4..8 => ends::<4>(target, piece),
        8..=16 => ends::<8>(target, piece),
        _ => target.copy_from_slice(piece),
    }
    Ok(())
}
