//! Columns interleaved row by row, so that gathering a row from far memory costs one cache miss for all of them.

use std::sync::OnceLock;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};

use pilaster_data::{Buf, Buffer, Column, Result};

use crate::simd::prefetch;

const CHUNK_ROWS: usize = 1 << 15;
/// Rows that are moved together, few enough to stay in the nearest cache.
const PIECE_ROWS: usize = 128;

/// Packed a chunk at a time, by any thread.
pub struct PackedRows {
    columns: Vec<Column>,
    /// Each column's slots, and then its validity if it has one.
    fields: Vec<Field>,
    stride: usize,
    chunks: Vec<OnceLock<Buf<u8>>>,
    claimed: AtomicUsize,
    done: AtomicUsize,
}

struct Field {
    source: Buffer,
    offset: usize,
    width: usize,
}

/// Evaluates `$body` with the constant `$N` set to a field's width.
macro_rules! with_width {
    ($width:expr, $N:ident => $body:expr) => {
        with_width!($width, $N => $body, 1 2 4 8 16)
    };
    ($width:expr, $N:ident => $body:expr, $($each:literal)*) => {
        match $width {
            $($each => {
                const $N: usize = $each;
                $body
            })*
            width => unreachable!("slots of {width} bytes are not packed"),
        }
    };
}

impl PackedRows {
    /// `None` unless the columns are several, narrow, and together too large for the cache.
    pub fn new(columns: &[Column], cached_rows: usize) -> Option<PackedRows> {
        const MAX_STRIDE: usize = 128;
        let len = columns.first()?.len();
        let (mut fields, mut stride) = (Vec::new(), 0);
        for column in columns {
            for (source, width) in [(column.slots(), column.width())].into_iter().chain(column.validity().zip(Some(1)))
            {
                fields.push(Field { source: source.clone(), offset: stride, width });
                stride += width;
            }
        }
        let are_narrow = fields.iter().all(|field| field.width.is_power_of_two() && field.width <= 16);
        (len > cached_rows && fields.len() >= 3 && are_narrow && stride <= MAX_STRIDE).then(|| {
            let chunks = (0..len.div_ceil(CHUNK_ROWS)).map(|_| OnceLock::new()).collect();
            let (claimed, done) = Default::default();
            PackedRows { columns: columns.to_vec(), fields, stride, chunks, claimed, done }
        })
    }

    pub fn is_ready(&self) -> bool {
        self.done.load(Acquire) == self.chunks.len()
    }

    /// Packs one more chunk, and says whether there was one. Without the memory for it, the rows are never ready.
    pub fn pack_more(&self) -> bool {
        let index = self.claimed.fetch_add(1, Relaxed);
        let Some(slot) = self.chunks.get(index) else { return false };
        let rows = CHUNK_ROWS.min(self.columns[0].len() - index * CHUNK_ROWS);
        let Ok(mut chunk) = Buf::<u8>::for_overwrite(rows * self.stride) else {
            self.claimed.fetch_max(self.chunks.len(), Relaxed);
            return false;
        };
        for (piece, target) in chunk.chunks_mut(PIECE_ROWS * self.stride).enumerate() {
            for Field { source, offset, width } in &self.fields {
                let source = &source[(index * CHUNK_ROWS + piece * PIECE_ROWS) * width..];
                with_width!(*width, N => {
                    for (row, value) in target.chunks_exact_mut(self.stride).zip(source.as_chunks::<N>().0) {
                        row[*offset..][..N].copy_from_slice(value);
                    }
                });
            }
        }
        let _ = slot.set(chunk);
        self.done.fetch_add(1, Release);
        true
    }

    /// As [`take`](crate::select::take) of each column, once they are ready.
    pub fn take(&self, rows: &[u32]) -> Result<Vec<Column>> {
        let room = |field: &Field| Buf::<u128>::for_overwrite((rows.len() * field.width).div_ceil(16));
        let mut targets = self.fields.iter().map(room).collect::<Result<Vec<_>>>()?;
        let last = self.columns[0].len() - 1;
        let mut sources: [&[u8]; PIECE_ROWS] = [&[]; PIECE_ROWS];
        for (piece, rows) in rows.chunks(PIECE_ROWS).enumerate() {
            for (source, &row) in sources.iter_mut().zip(rows) {
                let row = last.min(row as usize);
                *source = &self.chunks[row / CHUNK_ROWS].wait()[row % CHUNK_ROWS * self.stride..];
                prefetch(source, 0);
                prefetch(source, self.stride - 1);
            }
            for (Field { offset, width, .. }, target) in self.fields.iter().zip(&mut targets) {
                let target = &mut bytemuck::cast_slice_mut::<u128, u8>(target)[piece * PIECE_ROWS * width..];
                with_width!(*width, N => {
                    for (value, row) in target.as_chunks_mut::<N>().0.iter_mut().zip(&sources[..rows.len()]) {
                        value.copy_from_slice(&row[*offset..][..N]);
                    }
                });
            }
        }
        let mut buffers = targets
            .into_iter()
            .zip(&self.fields)
            .map(|(words, field)| Buffer::from_words(words, rows.len() * field.width));
        let column =
            |column: &Column| Some(column.with_slots(buffers.next()?, column.validity().and_then(|_| buffers.next())));
        Ok(self.columns.iter().map_while(column).collect())
    }
}
