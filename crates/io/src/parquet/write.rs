//! Writes one row group a part.

use std::any::Any;
use std::io::{BufWriter, Write};

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::SchemaDescPtr;
use pilaster_compute::concat::concat;
use pilaster_data::memory::Reservation;
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Buffer, Column, DType, Field, Heap, Interval, Result, Schema, bail};
use serde::Deserialize;

use super::layout::{Chunk, Layout, RowGroup};
use super::{encode, folders, schema, write_failure};
use crate::arrow::export::{self, Target};
use crate::output::{part_rows, write_error};
use crate::{Access, Destination, Output};

const GROUP_ROWS: usize = 1 << 17;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WriteOptions {
    compression: Codec,
    partition_by: Option<Names>,
    row_group_size: Option<std::num::NonZeroU32>,
    /// Lets `partition_by` replace the `key=value` folders that are there.
    pub(super) overwrite: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Codec {
    #[default]
    Snappy,
    Zstd,
    Gzip,
    #[serde(alias = "lz4_raw")]
    Lz4,
    #[serde(alias = "uncompressed")]
    None,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a column name or a list of them")]
enum Names {
    One(String),
    Many(Vec<String>),
}

pub(crate) fn writer(
    schema: &Schema,
    destination: &Destination,
    options: &WriteOptions,
    access: Access,
) -> Result<Box<dyn Writer>> {
    let keys = match &options.partition_by {
        Some(Names::One(name)) => std::slice::from_ref(name),
        Some(Names::Many(names)) => names,
        None => &[],
    };
    if !keys.is_empty() {
        return folders::writer(schema, keys, destination, options, access);
    }
    let (encoder, layout) = Encoder::new(schema.clone(), options)?;
    let file = Mutex::new(Some((layout, BufWriter::new(destination.open(access)?))));
    Ok(Box::new(FileWriter { encoder, file }))
}

pub(super) struct Encoder {
    fields: Schema,
    leaves: SchemaDescPtr,
    first_leaves: Vec<usize>,
    compression: Compression,
    pub group_rows: usize,
}

impl Encoder {
    /// Also the layout of an empty file.
    pub fn new(fields: Schema, options: &WriteOptions) -> Result<(Encoder, Layout)> {
        if fields.is_empty() {
            bail!(Unsupported, "a Parquet file needs at least one column, besides those of partitionBy");
        }
        let arrow_schema = export::schema(&fields, Target::Parquet);
        let leaves = schema::describe(&arrow_schema).map_err(write_failure)?;
        let compression = match options.compression {
            Codec::Snappy => Compression::SNAPPY,
            Codec::Zstd => Compression::ZSTD(ZstdLevel::default()),
            Codec::Gzip => Compression::GZIP(GzipLevel::default()),
            Codec::Lz4 => Compression::LZ4_RAW,
            Codec::None => Compression::UNCOMPRESSED,
        };
        let group_rows = options.row_group_size.map_or(part_rows(&fields, GROUP_ROWS), |rows| rows.get() as usize);
        let (layout, first_leaves) = (Layout::new(leaves.clone(), &arrow_schema), schema::first_leaves(&leaves));
        Ok((Encoder { fields, leaves, first_leaves, compression, group_rows }, layout))
    }

    /// Row groups of at most `group_rows`, and a little more if that saves a small one.
    pub fn encode(&self, part: &[Batch]) -> Result<Vec<RowGroup>> {
        let rows: usize = part.iter().map(|batch| batch.len).sum();
        let size = if rows <= self.group_rows + self.group_rows / 8 { rows } else { self.group_rows };
        let (mut groups, mut batches, mut room) = (Vec::new(), Vec::new(), size);
        for batch in part {
            let mut start = 0;
            while start < batch.len {
                let len = room.min(batch.len - start);
                batches.push(batch.slice(start..start + len));
                (start, room) = (start + len, room - len);
                if room == 0 {
                    groups.push(self.encode_group(&std::mem::take(&mut batches))?);
                    room = size;
                }
            }
        }
        if !batches.is_empty() {
            groups.push(self.encode_group(&batches)?);
        }
        Ok(groups)
    }

    fn encode_group(&self, batches: &[Batch]) -> Result<RowGroup> {
        let rows = batches.iter().map(|batch| batch.len).sum();
        let mut group = RowGroup { rows, chunks: Vec::new(), exact: Vec::new(), charge: Reservation::default() };
        for (index, field) in self.fields.iter().enumerate() {
            let columns: Vec<&Column> = batches.iter().map(|batch| &batch.columns[index]).collect();
            let leaf = self.leaves.column(self.first_leaves[index]);
            let chunks = if encode::encodes(&field.dtype, &leaf) {
                vec![encode::encode(&columns, &leaf, self.compression)?]
            } else {
                let column = concat(&columns.into_iter().cloned().collect::<Vec<_>>())?;
                if has_fine_intervals(&column) {
                    group.exact.extend(exact_copy(field, &column)?.map(|bytes| (index, bytes)));
                }
                self.encode_through_arrow(field, column)?
            };
            group.charge.grow(chunks.iter().map(|chunk| chunk.bytes.len()).sum())?;
            group.chunks.extend(chunks);
        }
        Ok(group)
    }

    /// Has the library write a file of this one column, and cuts the chunks out of it.
    fn encode_through_arrow(&self, field: &Field, column: Column) -> Result<Vec<Chunk>> {
        let (schema, rows) = (export::schema(std::slice::from_ref(field), Target::Parquet), column.len());
        let batch = export::record_batch(&Batch::new(vec![column], rows), &schema, Target::Parquet)?;
        let _charge = Reservation::new(batch.get_array_memory_size())?;
        let has_order = !has_intervals(&field.dtype);
        let properties = WriterProperties::builder()
            .set_compression(self.compression)
            .set_statistics_enabled(if has_order { EnabledStatistics::Chunk } else { EnabledStatistics::None })
            .set_offset_index_disabled(true)
            .set_max_row_group_row_count(None);
        let mut file = Vec::new();
        let metadata = ArrowWriter::try_new(&mut file, schema, Some(properties.build()))
            .and_then(|mut writer| writer.write(&batch).and_then(|()| writer.close()))
            .map_err(write_failure)?;
        let file = Bytes::from(file);
        let chunks = metadata.row_group(0).columns().iter().map(|metadata| {
            let (start, len) = metadata.byte_range();
            Chunk { bytes: file.slice(start as usize..(start + len) as usize), metadata: metadata.clone() }
        });
        Ok(chunks.collect())
    }
}

fn has_intervals(dtype: &DType) -> bool {
    match dtype {
        DType::List(item) => has_intervals(item),
        DType::Struct(fields) => fields.iter().any(|field| has_intervals(&field.dtype)),
        _ => dtype == &DType::Interval,
    }
}

/// Whether some interval may not be whole, unsigned 32-bit milliseconds.
fn has_fine_intervals(column: &Column) -> bool {
    let fits = |micros: i64| micros % 1000 == 0 && u32::try_from(micros / 1000).is_ok();
    match (column.dtype(), column.heap()) {
        (DType::Interval, _) => !column.values::<i128>().iter().all(|&packed| fits(Interval::unpack(packed).micros)),
        (_, Heap::Items(items)) => has_fine_intervals(items),
        (_, Heap::Fields(fields)) => fields.iter().any(has_fine_intervals),
        _ => false,
    }
}

fn exact_copy(field: &Field, column: &Column) -> Result<Option<Buffer>> {
    let writer = crate::arrow::writer(&[field.clone()].into(), Output::memory(), &Default::default())?;
    writer.append(writer.encode(&[Batch::new(vec![column.clone()], column.len())])?)?;
    writer.finish()
}

struct FileWriter {
    encoder: Encoder,
    file: Mutex<Option<(Layout, BufWriter<Output>)>>,
}

fn write(output: &mut BufWriter<Output>, bytes: &[u8]) -> Result<()> {
    output.write_all(bytes).map_err(|cause| write_error(output.get_ref().name(), cause))
}

impl Writer for FileWriter {
    fn part_rows(&self) -> usize {
        self.encoder.group_rows
    }

    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>> {
        Ok(Box::new(self.encoder.encode(part)?))
    }

    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()> {
        let mut file = self.file.lock();
        let (layout, output) = file.as_mut().expect("not finished");
        let groups = encoded.downcast::<Vec<RowGroup>>().expect("the result of encode");
        groups.into_iter().try_for_each(|group| layout.append(group, |bytes| write(output, bytes)))
    }

    fn finish(&self) -> Result<Option<Buffer>> {
        let (layout, mut output) = self.file.lock().take().expect("finished once");
        layout.finish(|bytes| write(&mut output, bytes))?;
        crate::output::finish_buffered(output)
    }
}
