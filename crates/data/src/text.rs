//! Text and binary values: Arrow string views, and dictionaries of them.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use crate::{Buf, Buffer, Column, DType, Heap, Result, bail};

/// Arrow's string view. Up to 12 bytes are held inline, zero-padded; longer values keep their first four bytes and
/// point into a [`TextHeap`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct View(pub u128);

impl View {
    pub const MAX_INLINE: usize = 12;

    /// The view of `bytes`, which lie at `offset` in heap buffer number `buffer` if they are too long to be inline.
    #[inline(always)]
    pub fn new(bytes: &[u8], buffer: u32, offset: u32) -> View {
        let len = bytes.len();
        let word = |at: usize| u128::from(u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]));
        // Overlapping loads cover each range of lengths without a call to memcpy.
        let body = match len {
            0 => 0,
            1..4 => {
                let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
                u128::from(byte(0) | byte(len / 2) | byte(len - 1))
            }
            4..=8 => word(0) | u128::from((word(len - 4) as u64) << (8 * (len - 4))),
            9..=12 => word(0) | word(4) << 32 | (word(len - 4) >> (8 * (12 - len))) << 64,
            _ => word(0) | u128::from(buffer) << 32 | u128::from(offset) << 64,
        };
        View(body << 32 | len as u128)
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        self.len() <= View::MAX_INLINE
    }

    /// The length and first four bytes, which equal values share.
    #[inline(always)]
    pub fn head(self) -> u64 {
        self.0 as u64
    }

    #[inline(always)]
    pub fn buffer(self) -> u32 {
        (self.0 >> 64) as u32
    }

    #[inline(always)]
    pub fn offset(self) -> u32 {
        (self.0 >> 96) as u32
    }

    /// A long view of the same value, stored elsewhere.
    #[inline(always)]
    pub fn moved(self, buffer: u32, offset: u32) -> View {
        View(u128::from(self.head()) | u128::from(buffer) << 64 | u128::from(offset) << 96)
    }

    #[inline(always)]
    pub fn bytes<'a>(&'a self, buffers: &'a [impl std::ops::Deref<Target = [u8]>]) -> &'a [u8] {
        if self.is_inline() {
            &bytemuck::bytes_of(self)[4..4 + self.len()]
        } else {
            &buffers[self.buffer() as usize][self.offset() as usize..][..self.len()]
        }
    }
}

/// The bytes behind a column's long views.
#[derive(Debug, Default)]
pub struct TextHeap {
    pub buffers: Vec<Buffer>,
    /// Set on a reader's input, of which the column's values are a small part: whoever keeps them copies them out.
    pub transient: bool,
}

/// A borrowed run of views with their bytes.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub views: &'a [View],
    pub buffers: &'a [Buffer],
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> &'a [u8] {
        self.views[row].bytes(self.buffers)
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.views.iter().map(move |view| view.bytes(self.buffers))
    }

    #[inline(always)]
    pub fn equal(&self, row: usize, other: &Text, other_row: usize) -> bool {
        let (a, b) = (self.views[row], other.views[other_row]);
        if a.is_inline() { a == b } else { a.head() == b.head() && self.get(row) == other.get(other_row) }
    }

    /// Byte order, which for UTF-8 is code point order.
    #[inline(always)]
    pub fn compare(&self, row: usize, other: &Text, other_row: usize) -> Ordering {
        let (a, b) = (self.views[row], other.views[other_row]);
        if a.is_inline() && b.is_inline() {
            let key = |view: View| (view.0 >> 32).swap_bytes() | view.len() as u128;
            return key(a).cmp(&key(b));
        }
        let prefix = |view: View| ((view.0 >> 32) as u32).swap_bytes();
        prefix(a).cmp(&prefix(b)).then_with(|| self.get(row).cmp(other.get(other_row)))
    }
}

/// Builds a column of views. For a `String` column, the caller pushes valid UTF-8.
#[derive(Debug, Default)]
pub struct TextBuilder {
    views: Buf<View>,
    buffers: Vec<Buf<u8>>,
}

impl TextBuilder {
    pub const MAX_VALUE_BYTES: usize = i32::MAX as usize;
    const MAX_BUFFER_BYTES: usize = 8 << 20;

    pub fn with_capacity(rows: usize) -> Result<TextBuilder> {
        Ok(TextBuilder { views: Buf::with_capacity(rows)?, buffers: Vec::new() })
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() <= View::MAX_INLINE {
            return self.views.push(View::new(bytes, 0, 0));
        }
        if self.buffers.last().is_none_or(|buffer| buffer.capacity() - buffer.len() < bytes.len()) {
            self.add_buffer(bytes.len())?;
        }
        let last = self.buffers.len() - 1;
        self.views.push(View::new(bytes, last as u32, self.buffers[last].len() as u32))?;
        self.buffers[last].extend_from_slice(bytes)
    }

    #[cold]
    fn add_buffer(&mut self, needed: usize) -> Result<()> {
        if needed > Self::MAX_VALUE_BYTES {
            bail!(Limit, "a text value of {needed} bytes is over the limit of 2 GiB");
        }
        let expected = match self.buffers.last() {
            Some(last) => last.capacity() * 2,
            None => needed * (self.views.capacity() - self.views.len()),
        };
        self.buffers.push(Buf::with_capacity(expected.clamp(256, Self::MAX_BUFFER_BYTES).max(needed))?);
        Ok(())
    }

    #[inline(always)]
    pub fn views(&self) -> &[View] {
        &self.views
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[u8] {
        self.views[row].bytes(&self.buffers)
    }

    pub fn finish(mut self, dtype: DType) -> Column {
        self.buffers.iter_mut().for_each(Buf::trim);
        let heap = TextHeap { buffers: self.buffers.into_iter().map(Buffer::from).collect(), transient: false };
        Column::from_parts(dtype, size_of::<View>(), self.views.into(), Heap::Text(Arc::new(heap)))
    }
}

/// The labels behind a dictionary-coded column: at least one, as views, and never null.
#[derive(Debug)]
pub struct Dictionary {
    pub labels: Column,
    /// Whether no label is known to repeat, so that equal values have equal codes.
    pub distinct: bool,
    /// Each label's place in sorted order, equal for equal labels. A statistic, computed on first use.
    pub ranks: OnceLock<Buffer>,
    /// Each label's hash, likewise.
    pub hashes: OnceLock<Buffer>,
}

impl Dictionary {
    pub fn new(labels: Column, distinct: bool) -> Arc<Dictionary> {
        assert!(!labels.is_empty() && matches!(labels.heap(), Heap::Text(_)));
        Arc::new(Dictionary {
            labels: labels.with_validity(None),
            distinct,
            ranks: OnceLock::new(),
            hashes: OnceLock::new(),
        })
    }

    /// Codes in slots of `width` bytes, which they fit.
    pub fn narrow(codes: Buf<u32>, width: usize) -> Result<Buffer> {
        Ok(match width {
            1 => Buf::collect(codes.iter().map(|&code| code as u8))?.into(),
            2 => Buf::collect(codes.iter().map(|&code| code as u16))?.into(),
            _ => codes.into(),
        })
    }

    /// Bytes in the narrowest code for this many labels.
    pub fn code_width(labels: usize) -> usize {
        match labels {
            ..=0x100 => 1,
            0x101..=0x1_0000 => 2,
            _ => 4,
        }
    }
}
