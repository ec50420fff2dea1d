//! Reads an unpacked column of numbers or text straight from a batch's buffers, a run of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use pilaster_compute::simd::vectorized;
use pilaster_data::{Buf, Column, DType, Heap, Result, TextHeap, View, bail};

use super::import::bytes_of_bits;
use crate::Input;

pub(super) struct FlatColumn {
    pub dtype: DType,
    /// The bits, if any row is null.
    pub validity: Option<Input>,
    /// The values, or the offsets into `text`.
    pub slots: Input,
    pub text: Option<Input>,
}

impl FlatColumn {
    pub fn reads(data_type: &DataType) -> bool {
        use DataType::*;
        data_type.is_integer() || matches!(data_type, Float32 | Float64 | Date32 | Timestamp(..) | Utf8 | Binary)
    }

    /// `rows` starts at a multiple of 8.
    pub fn read(&self, rows: Range<usize>) -> Result<Column> {
        let bytes =
            |range: Range<usize>, width: usize| range.start as u64 * width as u64..range.end as u64 * width as u64;
        let column = match (&self.text, self.dtype.width()) {
            (Some(text), _) => {
                self.read_text(self.slots.borrow(bytes(rows.start..rows.end + 1, 4))?.as_chunks().0, text)?
            }
            (None, width) => {
                Column::from_parts(self.dtype.clone(), width, self.slots.read(bytes(rows.clone(), width))?, Heap::None)
            }
        };
        let Some(validity) = &self.validity else { return Ok(column) };
        let bits = validity.read(bytes(rows.start / 8..rows.end.div_ceil(8), 1))?;
        Ok(column.with_validity(Some(bytes_of_bits(&BooleanBuffer::new(bits.to_arrow(), 0, rows.len()))?)))
    }

    fn read_text(&self, offsets: &[[u8; 4]], text: &Input) -> Result<Column> {
        let number = |offset: &[u8; 4]| u32::from_le_bytes(*offset);
        let (first, last) = (number(&offsets[0]), number(&offsets[offsets.len() - 1]));
        let bounds = || offsets.iter().zip(&offsets[1..]).map(|(start, end)| (number(start), number(end)));
        // The top bit shows a negative offset or length.
        let longest = vectorized(
            #[inline(always)]
            || bounds().map(|(start, end)| end.wrapping_sub(start) | (start | end) & 1 << 31).fold(0, u32::max),
        );
        if longest >> 31 == 1 {
            bail!(BadInput, "the offsets of its text are damaged");
        }
        let (is_inline, range) = (longest as usize <= View::MAX_INLINE, first.into()..last.into());
        let buffer = if is_inline { text.borrow(range)? } else { text.read(range)? };
        let bytes = &buffer[..];
        let starts_character =
            |offset| bytes.get((number(offset) - first) as usize).is_none_or(|byte| byte & 0xc0 != 0x80);
        let is_utf8 = || simdutf8::basic::from_utf8(bytes).is_ok() && offsets.iter().all(starts_character);
        if self.dtype == DType::String && !bytes.is_ascii() && !is_utf8() {
            bail!(BadInput, "its text is not valid UTF-8");
        }
        let masks: [[u32; 3]; View::MAX_INLINE + 1] =
            std::array::from_fn(|len| std::array::from_fn(|word| (((1_u128 << (8 * len)) - 1) >> (32 * word)) as u32));
        let views = Buf::collect(bounds().map(|(start, end)| {
            let (at, len) = ((start - first) as usize, (end - start) as usize);
            match (bytes.get(at..at + View::MAX_INLINE), masks.get(len)) {
                (Some(loaded), Some(mask)) => {
                    let [a, b, c]: [u32; 3] = bytemuck::pod_read_unaligned(loaded);
                    bytemuck::cast([len as u32, a & mask[0], b & mask[1], c & mask[2]])
                }
                _ => View::new(&bytes[at..at + len], 0, at as u32),
            }
        }))?;
        let buffers = if is_inline { Vec::new() } else { vec![buffer] };
        Ok(Column::with_heap(self.dtype.clone(), views, Heap::Text(Arc::new(TextHeap { buffers, transient: true }))))
    }
}
