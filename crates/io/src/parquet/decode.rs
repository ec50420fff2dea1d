//! Decodes a flat column from its plain, dictionary and difference pages, keeping text dictionaries as codes.

use std::sync::Arc;

use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use pilaster_compute::select::{count_set, fill_slots, take};
use pilaster_compute::simd::vectorized;
use pilaster_data::{Buf, Buffer, Column, DType, Dictionary, Error, Heap, Result, TextHeap, View, bail, error};

use super::hybrid::Runs;
use super::pages::Pages;
use super::{BATCH_ROWS, delta, read_failure, snappy};
use crate::Input;
use crate::arrow::import::check_range;

enum Values {
    /// The bytes not yet decoded.
    Plain(Buffer),
    Coded(Runs),
}

struct DataPage {
    rows: usize,
    /// 1 for a value and 0 for null.
    levels: Option<Runs>,
    values: Values,
}

pub(super) struct FlatColumn {
    pages: SerializedPageReader<Pages>,
    is_snappy: bool,
    is_nullable: bool,
    dtype: DType,
    physical: Type,
    /// The dictionary page's values, and the same as labels if they are text.
    dictionary: Option<(Column, Option<Arc<Dictionary>>)>,
    page: Option<DataPage>,
    rows_done: usize,
}

fn cut_short() -> Error {
    error!(BadInput, "a page has too few values")
}

fn split(bytes: &Buffer, at: usize) -> Result<(Buffer, Buffer)> {
    if at > bytes.len() { Err(cut_short()) } else { Ok((bytes.slice(0..at), bytes.slice(at..bytes.len()))) }
}

impl FlatColumn {
    pub fn decodes(chunk: &ColumnChunkMetaData, dtype: &DType) -> bool {
        let is_nullable = chunk.column_descr().max_def_level() > 0;
        let is_stored_plainly = match chunk.column_type() {
            Type::INT32 => matches!(dtype, DType::I32 | DType::U32 | DType::Date | DType::Decimal { .. }),
            Type::INT64 => matches!(dtype, DType::I64 | DType::U64 | DType::Timestamp(_) | DType::Decimal { .. }),
            Type::FLOAT | Type::DOUBLE => dtype.is_float(),
            Type::BYTE_ARRAY => dtype.is_bytes(),
            _ => false,
        };
        let has = |wanted: Encoding| chunk.encodings().any(|encoding| encoding == wanted);
        #[allow(deprecated)]
        let is_known = |encoding| match encoding {
            Encoding::DELTA_BINARY_PACKED => matches!(chunk.column_type(), Type::INT32 | Type::INT64),
            // Writers list it for levels that are not there. Without RLE beside it, they may be.
            Encoding::BIT_PACKED => !is_nullable || has(Encoding::RLE),
            _ => matches!(
                encoding,
                Encoding::PLAIN | Encoding::RLE | Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY
            ),
        };
        is_stored_plainly && (dtype.is_bytes() || dtype.width() <= 8) && chunk.encodings().all(is_known)
    }

    pub fn new(input: &Input, chunk: &ColumnChunkMetaData, dtype: &DType, rows: usize) -> Result<FlatColumn> {
        let is_snappy = chunk.compression() == Compression::SNAPPY;
        let left_packed = if is_snappy { Compression::UNCOMPRESSED } else { chunk.compression() };
        let pages = (chunk.clone().into_builder().set_compression(left_packed).build())
            .and_then(|chunk| SerializedPageReader::new(Arc::new(Pages::new(input)), &chunk, rows, None));
        Ok(FlatColumn {
            pages: pages.map_err(read_failure)?,
            is_snappy,
            is_nullable: chunk.column_descr().max_def_level() > 0,
            dtype: dtype.clone(),
            physical: chunk.column_type(),
            dictionary: None,
            page: None,
            rows_done: 0,
        })
    }

    /// The next rows, ending on a multiple of [`BATCH_ROWS`] where they can, so that columns keep in step.
    pub fn next_rows(&mut self) -> Result<Column> {
        let mut page = loop {
            match self.page.take() {
                Some(page) if page.rows > 0 => break page,
                _ => self.page = self.read_page()?,
            }
        };
        let rows = page.rows.min(BATCH_ROWS - self.rows_done % BATCH_ROWS);
        let column = match page.levels.as_mut().map(|levels| validity(levels, rows)).transpose()?.flatten() {
            None => self.values(&mut page.values, rows)?,
            Some(validity) => match count_set(&validity) {
                0 => Column::nulls(&self.dtype, rows)?,
                count => spread(&self.values(&mut page.values, count)?, validity)?,
            },
        };
        page.rows -= rows;
        self.rows_done += rows;
        self.page = Some(page);
        Ok(column)
    }

    /// `None` after a dictionary page.
    fn read_page(&mut self) -> Result<Option<DataPage>> {
        let page = self.pages.get_next_page().map_err(read_failure)?.ok_or_else(cut_short)?;
        let bytes = Buffer::from(arrow::buffer::Buffer::from(page.buffer().clone()));
        let unpack = |bytes: Buffer| match self.physical {
            _ if !self.is_snappy || bytes.is_empty() => Ok(bytes),
            Type::BYTE_ARRAY => snappy::unpack::<32>(&bytes),
            _ => snappy::unpack::<16>(&bytes),
        };
        let rows = page.num_values() as usize;
        let (levels, bytes) = match page {
            Page::DictionaryPage { .. } => {
                let values = self.plain(&mut unpack(bytes)?, rows, false)?;
                let labels = (self.dtype.is_bytes() && rows > 0).then(|| Dictionary::new(values.clone(), false));
                self.dictionary = Some((values, labels));
                return Ok(None);
            }
            Page::DataPage { .. } if !self.is_nullable => (None, unpack(bytes)?),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let (len, rest) = split(&unpack(bytes)?, 4)?;
                let (levels, values) = split(&rest, bytemuck::pod_read_unaligned::<u32>(&len) as usize)?;
                (Some(levels), values)
            }
            Page::DataPage { def_level_encoding, .. } => {
                bail!(Unsupported, "nulls are encoded as {def_level_encoding}")
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, is_compressed, .. } => {
                let (levels, values) =
                    split(&split(&bytes, rep_levels_byte_len as usize)?.1, def_levels_byte_len as usize)?;
                (self.is_nullable.then_some(levels), if is_compressed { unpack(values)? } else { values })
            }
        };
        let values = match page.encoding() {
            Encoding::PLAIN => Values::Plain(bytes),
            Encoding::DELTA_BINARY_PACKED if bytes.is_empty() => Values::Plain(bytes),
            Encoding::DELTA_BINARY_PACKED => Values::Plain(delta::to_plain(&bytes, rows, self.stored_width())?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = bytes.first().copied().unwrap_or(0);
                Values::Coded(Runs::new(split(&bytes, bytes.len().min(1))?.1, width)?)
            }
            other => bail!(BadInput, "a page is encoded as {other}, which its column does not declare"),
        };
        Ok(Some(DataPage { rows, levels: levels.map(|levels| Runs::new(levels, 1)).transpose()?, values }))
    }

    fn values(&self, values: &mut Values, count: usize) -> Result<Column> {
        let codes = match values {
            Values::Plain(bytes) => return self.plain(bytes, count, true),
            Values::Coded(runs) => runs.take(count)?,
        };
        vectorized(
            #[inline(always)]
            || {
                let highest = codes.iter().fold(0, |highest, &code| code.max(highest)) as usize;
                match self.dictionary.as_ref().filter(|(values, _)| highest < values.len()) {
                    Some((_, Some(labels))) => Column::coded(self.dtype.clone(), codes, labels.clone()),
                    Some((values, None)) => take(values, &codes),
                    None => bail!(BadInput, "a code is not in its dictionary"),
                }
            },
        )
    }

    fn stored_width(&self) -> usize {
        if matches!(self.physical, Type::INT32 | Type::FLOAT) { 4 } else { 8 }
    }

    /// Takes `count` values off the front of `bytes`.
    fn plain(&self, bytes: &mut Buffer, count: usize, transient: bool) -> Result<Column> {
        if self.dtype.is_bytes() {
            let (views, len) = views(bytes, count, self.dtype == DType::String)?;
            let text;
            (text, *bytes) = split(bytes, len)?;
            let heap = TextHeap { buffers: vec![text], transient };
            return Ok(Column::with_heap(self.dtype.clone(), views, Heap::Text(Arc::new(heap))));
        }
        let width = self.stored_width();
        let stored;
        (stored, *bytes) = split(bytes, count * width)?;
        let slots = match self.dtype.width() == width {
            true => fill_slots(stored.len(), |slots| slots.copy_from_slice(&stored))?,
            false => {
                Buf::collect(stored.as_chunks().0.iter().map(|&value| i64::from(i32::from_le_bytes(value))))?.into()
            }
        };
        let column = Column::from_parts(self.dtype.clone(), self.dtype.width(), slots, Heap::None);
        check_range(&column)?;
        Ok(column)
    }
}

/// Views of `count` values that each follow their length, and the bytes that they take.
fn views(bytes: &[u8], count: usize, is_text: bool) -> Result<(Buf<View>, usize)> {
    if count > bytes.len() / 4 {
        return Err(cut_short());
    }
    let (mut views, mut at, mut length_bits) = (Buf::<View>::for_overwrite(count)?, 0, 0);
    for view in views.iter_mut() {
        let (len, rest) = bytes[at..].split_first_chunk().ok_or_else(cut_short)?;
        let len = u32::from_le_bytes(*len);
        *view = View::new(rest.get(..len as usize).ok_or_else(cut_short)?, 0, at as u32 + 4);
        length_bits |= len;
        at += 4 + len as usize;
    }
    let is_utf8 = |bytes| simdutf8::basic::from_utf8(bytes).is_ok();
    // Lengths whose bytes are all ASCII can be checked along with the text between them.
    let is_valid = || match length_bits & 0x8080_8080 {
        0 => is_utf8(&bytes[..at]),
        _ => views.iter().all(|view| simdutf8::basic::from_utf8(view.bytes(&[bytes])).is_ok()),
    };
    if is_text && !is_valid() {
        bail!(BadInput, "its text is not valid UTF-8");
    }
    Ok((views, at))
}

/// `None` if a run says that no row is null.
fn validity(levels: &mut Runs, rows: usize) -> Result<Option<Buffer>> {
    if levels.skip_run_of(1, rows)? {
        return Ok(None);
    }
    Ok(Some(Buf::collect(levels.take(rows)?.iter().map(|&level| u8::from(level != 0)))?.into()))
}

/// Moves values apart to make room for nulls.
fn spread(values: &Column, validity: Buffer) -> Result<Column> {
    if values.len() == validity.len() {
        return Ok(values.clone());
    }
    let mut next = 0;
    let rows = Buf::collect(validity.iter().map(|&valid| {
        next += u32::from(valid);
        next - u32::from(valid)
    }))?;
    Ok(take(values, &rows)?.with_validity(Some(validity)))
}
