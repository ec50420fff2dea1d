//! Encodes a flat column as plain or dictionary pages.

use std::io::Write;

use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use pilaster_compute::select::{decode, set_rows, take};
use pilaster_data::memory::{Reservation, check_cancelled};
use pilaster_data::{BLOCK_ROWS, Column, DType, Result, TimeUnit, bail, error};

use super::layout::Chunk;
use super::{dictionary, hybrid, snappy, statistics, write_failure};
use crate::arrow::export::bits_of_bytes;

/// A page ends at the first block after either.
const PAGE_BYTES: usize = 256 << 10;
const PAGE_ROWS: usize = 32_768;

/// Whether the column's slots are Parquet's values.
pub(super) fn encodes(dtype: &DType, leaf: &ColumnDescPtr) -> bool {
    match (dtype, leaf.physical_type()) {
        (DType::List(_) | DType::Struct(_) | DType::Vector(_) | DType::Timestamp(TimeUnit::Second), _) => false,
        (_, Type::INT32 | Type::FLOAT) => dtype.width() == 4,
        (_, Type::INT64 | Type::DOUBLE | Type::BYTE_ARRAY) => true,
        _ => false,
    }
}

pub(super) fn encode(columns: &[&Column], leaf: &ColumnDescPtr, compression: Compression) -> Result<Chunk> {
    let dtype = columns[0].dtype();
    let blocks = columns.iter().flat_map(|column| {
        (0..column.len()).step_by(BLOCK_ROWS).map(|start| column.slice(start..column.len().min(start + BLOCK_ROWS)))
    });
    let blocks: Vec<Column> = blocks.collect();
    let mut dense = blocks.iter().map(without_nulls).collect::<Result<Vec<_>>>()?;
    let rows: usize = blocks.iter().map(Column::len).sum();
    let nulls = rows - dense.iter().map(Column::len).sum::<usize>();

    let coded = dictionary::find(&dense)?;
    let bytes = match &coded {
        Some(coded) => plain_bytes(&coded.values) + coded.codes.len() * 2,
        None => {
            dense = dense.iter().map(decode).collect::<Result<_>>()?;
            dense.iter().map(plain_bytes).sum()
        }
    };
    let mut pages = Pages::new(compression, bytes + rows / 8)?;
    let mut body = Vec::new();
    if let Some(coded) = &coded {
        write_plain(&mut body, &coded.values);
        pages.add(&body, coded.values.len(), None)?;
    }
    let data_start = pages.sink.bytes_written();
    let encoding = if coded.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
    let (mut first, mut codes_done) = (0, 0);
    while first < blocks.len() {
        check_cancelled()?;
        let (mut end, mut page_rows, mut page_bytes) = (first, 0, 0);
        while end < blocks.len() && page_rows < PAGE_ROWS && page_bytes < PAGE_BYTES {
            page_rows += blocks[end].len();
            page_bytes += if coded.is_none() { plain_bytes(&dense[end]) } else { 0 };
            end += 1;
        }
        let count = dense[first..end].iter().map(Column::len).sum();
        body.clear();
        write_levels(&mut body, &blocks[first..end], page_rows, count)?;
        match &coded {
            Some(coded) => {
                let width = coded.values.len().next_power_of_two().ilog2().max(1);
                body.push(width as u8);
                hybrid::write_codes(&mut body, &coded.codes[codes_done..][..count], width);
            }
            None => dense[first..end].iter().for_each(|values| write_plain(&mut body, values)),
        }
        pages.add(&body, page_rows, Some(encoding))?;
        (first, codes_done) = (end, codes_done + count);
    }

    // Bounds on long text that does not repeat cost much and rule out little.
    let is_cheap = !dtype.is_bytes() || bytes <= rows * 24;
    let measured =
        coded.as_ref().map_or(if is_cheap { &dense[..] } else { &[] }, |coded| std::slice::from_ref(&coded.values));
    let metadata = ColumnChunkMetaData::builder(leaf.clone())
        .set_compression(compression)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_num_values(rows as i64)
        .set_total_compressed_size(pages.sink.bytes_written() as i64)
        .set_total_uncompressed_size(pages.unpacked_bytes as i64)
        .set_dictionary_page_offset(coded.is_some().then_some(0))
        .set_data_page_offset(data_start as i64)
        .set_statistics(statistics::measure(measured, dtype, nulls));
    let bytes = pages.sink.into_inner().map_err(write_failure)?.into();
    Ok(Chunk { bytes, metadata: metadata.build().map_err(write_failure)? })
}

fn without_nulls(column: &Column) -> Result<Column> {
    let values = column.clone().with_validity(None);
    column
        .validity()
        .filter(|valid| valid.contains(&0))
        .map_or(Ok(values.clone()), |valid| take(&values, &set_rows(valid)?))
}

fn plain_bytes(values: &Column) -> usize {
    match values.dtype().is_bytes() {
        true => values.text().views.iter().map(|view| 4 + view.len()).sum(),
        false => values.slots().len(),
    }
}

fn write_plain(out: &mut Vec<u8>, values: &Column) {
    if !values.dtype().is_bytes() {
        return out.extend_from_slice(values.slots());
    }
    let text = values.text();
    for view in text.views {
        if view.is_inline() {
            // An inline view is already a length and then the bytes.
            let end = out.len() + 4 + view.len();
            out.extend_from_slice(bytemuck::bytes_of(view));
            out.truncate(end);
        } else {
            out.extend_from_slice(&(view.len() as u32).to_le_bytes());
            out.extend_from_slice(view.bytes(text.buffers));
        }
    }
}

/// Starts a page with the mask of its `rows`, of which `count` are not null.
fn write_levels(out: &mut Vec<u8>, blocks: &[Column], rows: usize, count: usize) -> Result<()> {
    out.extend_from_slice(&[0; 4]);
    if count == rows || count == 0 {
        hybrid::write_repeated(out, u32::from(count > 0), rows, 1);
    } else {
        let mut mask = Vec::with_capacity(rows);
        for block in blocks {
            match block.validity() {
                Some(validity) => mask.extend_from_slice(validity),
                None => mask.resize(mask.len() + block.len(), 1),
            }
        }
        hybrid::start_packed(out, rows);
        out.extend_from_slice(&bits_of_bytes(&mask)?);
    }
    let len = out.len() as u32 - 4;
    out[..4].copy_from_slice(&len.to_le_bytes());
    Ok(())
}

/// A chunk's compressed pages.
struct Pages {
    sink: TrackedWrite<Vec<u8>>,
    compression: Compression,
    unpacked_bytes: usize,
    /// Set once Snappy has saved under an eighth of a data page, which is not worth its time on the rest.
    is_incompressible: bool,
    _charge: Reservation,
}

impl Pages {
    fn new(compression: Compression, bytes: usize) -> Result<Pages> {
        let _charge = Reservation::new(bytes)?;
        let sink = TrackedWrite::new(Vec::with_capacity(bytes + bytes / 64 + 256));
        Ok(Pages { sink, compression, unpacked_bytes: 0, is_incompressible: false, _charge })
    }

    fn compress(&self, body: &[u8]) -> std::io::Result<Vec<u8>> {
        Ok(match self.compression {
            Compression::SNAPPY if self.is_incompressible => snappy::store(body),
            Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(body)?,
            Compression::ZSTD(level) => zstd::bulk::compress(body, level.compression_level())?,
            Compression::LZ4_RAW => lz4_flex::block::compress(body),
            Compression::GZIP(level) => {
                let level = flate2::Compression::new(level.compression_level());
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
                encoder.write_all(body)?;
                encoder.finish()?
            }
            _ => body.to_vec(),
        })
    }

    /// Adds a data page, or without an `encoding`, the dictionary.
    fn add(&mut self, body: &[u8], values: usize, encoding: Option<Encoding>) -> Result<()> {
        if body.len() > 1 << 30 {
            bail!(Limit, "{values} values take more than a Parquet page's 1 GiB; choose a smaller rowGroupSize");
        }
        let packed = self.compress(body).map_err(|cause| error!(Internal, "cannot compress a page: {cause}"))?;
        self.is_incompressible = encoding.is_some() && body.len() > 4096 && packed.len() > body.len() / 8 * 7;
        let (buf, num_values) = (packed.into(), values as u32);
        let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
        let page = match encoding {
            Some(encoding) => {
                Page::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None }
            }
            None => Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
        };
        let written = SerializedPageWriter::new(&mut self.sink).write_page(CompressedPage::new(page, body.len()));
        self.unpacked_bytes += written.map_err(write_failure)?.uncompressed_size;
        Ok(())
    }
}
