//! Reads an IPC file or stream, one record batch a morsel.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::ipc::reader::{read_dictionary, read_record_batch};
use arrow::ipc::{MetadataVersion, RecordBatch};
use parking_lot::Mutex;
use pilaster_data::memory::Reservation;
use pilaster_data::source::{Morsel, Scan, ScanRequest};
use pilaster_data::{Batch, Result, bail, error};

use super::flat::FlatColumn;
use super::import;
use super::messages::{self, Message};
use crate::guard::{damaged, guarded};
use crate::reader::{Batches, deferred};
use crate::typed::{Columns, TypedFile};
use crate::{Format, Input};

const BATCH_ROWS: usize = 1 << 16;

pub(super) type Dictionaries = HashMap<i64, ArrayRef>;

#[derive(Debug)]
pub(crate) struct ArrowFile {
    pub(super) input: Input,
    arrow_schema: SchemaRef,
    columns: Columns,
    messages: Vec<Message>,
}

impl ArrowFile {
    pub fn open(input: Input) -> Result<ArrowFile> {
        let (schema, messages) = guarded(Format::Arrow, &input, || messages::list(&input))?;
        Ok(ArrowFile::new(input, Arc::new(schema), messages))
    }

    pub(super) fn new(input: Input, schema: SchemaRef, messages: Vec<Message>) -> ArrowFile {
        let columns = Columns::new(schema.fields().iter().map(|f| (f.name().as_str(), import::dtype(f.data_type()))));
        ArrowFile { input, arrow_schema: schema, columns, messages }
    }

    /// A message's body with only the `wanted` of its buffers filled in, and the charge for them once unpacked.
    fn body(
        &self,
        message: &Message,
        batch: RecordBatch,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<(arrow::buffer::Buffer, Reservation)> {
        let len = (message.body.end - message.body.start) as usize;
        let (mut ranges, mut charge, mut end) = (Vec::new(), Reservation::default(), 0);
        for (index, buffer) in batch.buffers().into_iter().flatten().enumerate().filter(|(_, b)| b.length() != 0) {
            let range = buffer.offset() as usize..(buffer.offset() as usize).saturating_add(buffer.length() as usize);
            // JavaScript can write to numbers, so they must not share bytes with text.
            if range.start < std::mem::replace(&mut end, range.end) || range.end > len {
                bail!(BadInput, "a batch's buffers overlap or are cut short");
            }
            if wanted(index) {
                charge.grow(range.len())?;
                ranges.push(range);
            }
        }
        // Zeroed pages cost nothing until they are touched.
        let mut words = vec![0_u128; len.div_ceil(16)];
        for range in ranges {
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[range.clone()];
            self.input.read_at(message.body.start + range.start as u64, bytes)?;
            if let Some(unpacked) = bytes.first_chunk().filter(|_| batch.compression().is_some()) {
                charge.grow(i64::from_le_bytes(*unpacked).max(0) as usize)?;
            }
        }
        Ok((arrow::buffer::Buffer::from_vec(words).slice_with_length(0, len), charge))
    }

    pub(super) fn add_dictionary(&self, message: &Message, dictionaries: &mut Dictionaries) -> Result<()> {
        let header = message.header()?;
        let batch = header.header_as_dictionary_batch().and_then(|batch| Some((batch, batch.data()?)));
        let (batch, data) = batch.ok_or_else(|| error!(BadInput, "a dictionary is missing"))?;
        let (body, _charge) = self.body(message, data, |_| true)?;
        read_dictionary(&body, batch, &self.arrow_schema, dictionaries, &header.version()).map_err(damaged)
    }

    pub(super) fn read(&self, message: &Message, dictionaries: &Dictionaries, columns: &[usize]) -> Result<Batches> {
        let header = message.header()?;
        let (version, rows) = (header.version(), message.rows.unwrap_or(0));
        let batch = header.header_as_record_batch().ok_or_else(|| error!(BadInput, "a batch is missing"))?;
        let extents = self.extents(batch, version)?;
        let flat = columns.iter().map(|&column| self.flat(message, batch, column, &extents[column]));
        let flat = flat.collect::<Result<Vec<_>>>()?;
        let others = columns.iter().zip(&flat).filter(|(_, flat)| flat.is_none()).map(|(&column, _)| column);
        let others: Vec<usize> = others.collect();
        let (mut arrays, mut charge) = (Vec::new().into_iter(), Reservation::default());
        if !others.is_empty() {
            let mut wanted = vec![false; extents.last().map_or(0, |extent| extent.buffers.end)];
            others.iter().for_each(|&column| wanted[extents[column].buffers.clone()].fill(true));
            let body;
            (body, charge) = self.body(message, batch, |buffer| wanted.get(buffer) == Some(&true))?;
            let read =
                read_record_batch(&body, batch, self.arrow_schema.clone(), dictionaries, Some(&others), &version);
            arrays = read.map_err(damaged)?.into_parts().1.into_iter();
        }
        let mut sources = Vec::new();
        for (flat, &column) in flat.into_iter().zip(columns) {
            let field = self.columns.schema[column].clone();
            let source = match flat {
                Some(flat) => Stored::Flat(flat),
                None => match arrays.next().ok_or_else(|| error!(BadInput, "a column is missing"))? {
                    array if matches!(array.data_type(), DataType::Dictionary(..)) => {
                        Stored::Coded(import::labels(&array, &field.dtype)?, array)
                    }
                    array => Stored::Array(array),
                },
            };
            sources.push((source, field));
        }
        let convert = move |rows: Range<usize>| {
            let _ = &charge;
            let columns = sources.iter().map(|(source, field)| {
                let column = match source {
                    Stored::Flat(flat) => flat.read(rows.clone()),
                    Stored::Coded(labels, array) => import::coded(&array.slice(rows.start, rows.len()), labels),
                    Stored::Array(array) => import::column(&array.slice(rows.start, rows.len()), &field.dtype),
                };
                column.map_err(|error| error.context(format_args!("column \"{}\"", field.name)))
            });
            Ok(Batch::new(columns.collect::<Result<_>>()?, rows.len()))
        };
        let input = self.input.clone();
        let starts = (0..rows).step_by(BATCH_ROWS);
        Ok(Box::new(starts.map(move |at| guarded(Format::Arrow, &input, || convert(at..rows.min(at + BATCH_ROWS))))))
    }

    fn extents(&self, batch: RecordBatch, version: MetadataVersion) -> Result<Vec<Extent>> {
        let mut variadic = batch.variadicBufferCounts().into_iter().flatten();
        let (mut extents, mut used) = (Vec::new(), Counts::default());
        for field in self.arrow_schema.fields() {
            let before = used;
            used.add(field.data_type(), version, &mut variadic);
            extents.push(Extent { node: before.nodes, buffers: before.buffers..used.buffers });
        }
        let (nodes, buffers) = (batch.nodes().map_or(0, |all| all.len()), batch.buffers().map_or(0, |all| all.len()));
        if used.nodes > nodes || used.buffers > buffers {
            bail!(BadInput, "a buffer is missing");
        }
        Ok(extents)
    }

    /// `None` for a column that needs Arrow's own decoder.
    fn flat(
        &self,
        message: &Message,
        batch: RecordBatch,
        column: usize,
        extent: &Extent,
    ) -> Result<Option<FlatColumn>> {
        let is_flat = batch.compression().is_none() && FlatColumn::reads(self.arrow_schema.field(column).data_type());
        let Some((nodes, buffers)) = batch.nodes().zip(batch.buffers()).filter(|_| is_flat) else { return Ok(None) };
        let (node, body) = (nodes.get(extent.node), self.input.part(message.body.clone())?);
        if node.length() != batch.length() {
            bail!(BadInput, "a column is not as long as its batch");
        }
        let buffer = |number: usize| {
            let buffer = buffers.get(extent.buffers.start + number);
            body.part(buffer.offset() as u64..(buffer.offset() as u64).saturating_add(buffer.length() as u64))
        };
        let dtype = self.columns.schema[column].dtype.clone();
        Ok(Some(FlatColumn {
            validity: (node.null_count() != 0).then(|| buffer(0)).transpose()?,
            slots: buffer(1)?,
            text: dtype.is_bytes().then(|| buffer(2)).transpose()?,
            dtype,
        }))
    }
}

enum Stored {
    Flat(FlatColumn),
    Coded(import::Labels, ArrayRef),
    Array(ArrayRef),
}

/// A field's first node, and its buffers, among those of a batch.
struct Extent {
    node: usize,
    buffers: Range<usize>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    nodes: usize,
    buffers: usize,
}

impl Counts {
    fn add(&mut self, data_type: &DataType, version: MetadataVersion, variadic: &mut impl Iterator<Item = i64>) {
        use DataType::*;
        let (own, children): (usize, Vec<_>) = match data_type {
            Null => (0, vec![]),
            Utf8 | LargeUtf8 | Binary | LargeBinary => (3, vec![]),
            Utf8View | BinaryView => (2_usize.saturating_add(variadic.next().unwrap_or(0) as usize), vec![]),
            List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
            ListView(item) | LargeListView(item) => (3, vec![item]),
            FixedSizeList(item, _) => (1, vec![item]),
            Struct(fields) => (1, fields.iter().collect()),
            RunEndEncoded(ends, values) => (0, vec![ends, values]),
            Union(fields, mode) => {
                let own = 1 + usize::from(*mode == arrow::datatypes::UnionMode::Dense);
                (own + usize::from(version < MetadataVersion::V5), fields.iter().map(|(_, field)| field).collect())
            }
            _ => (2, vec![]),
        };
        (self.nodes, self.buffers) = (self.nodes + 1, self.buffers.saturating_add(own));
        children.iter().for_each(|child| self.add(child.data_type(), version, variadic));
    }
}

impl TypedFile for ArrowFile {
    fn name(&self) -> &str {
        self.input.name()
    }

    fn columns(&self) -> &Columns {
        &self.columns
    }

    fn rows(&self) -> usize {
        self.messages.iter().filter_map(|message| message.rows).sum()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn Scan>> {
        Ok(Box::new(ArrowScan { file: self, columns: request.columns.into(), progress: Mutex::default() }))
    }
}

struct ArrowScan {
    file: Arc<ArrowFile>,
    columns: Arc<[usize]>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    messages: usize,
    morsels: usize,
    /// As they stand at this point, since a stream may replace or extend them.
    dictionaries: Dictionaries,
}

impl Scan for ArrowScan {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let progress = &mut *self.progress.lock();
        while let Some(message) = self.file.messages.get(progress.messages) {
            let at = progress.messages;
            progress.messages += 1;
            if message.rows.is_none() {
                guarded(Format::Arrow, &self.file.input, || {
                    self.file.add_dictionary(message, &mut progress.dictionaries)
                })?;
                continue;
            }
            let (file, columns, dictionaries) =
                (self.file.clone(), self.columns.clone(), progress.dictionaries.clone());
            let read =
                move || guarded(Format::Arrow, &file.input, || file.read(&file.messages[at], &dictionaries, &columns));
            progress.morsels += 1;
            return Ok(Some(Morsel { index: progress.morsels - 1, batches: deferred(read) }));
        }
        Ok(None)
    }

    fn estimated_morsels(&self) -> usize {
        self.file.messages.iter().filter(|message| message.rows.is_some()).count()
    }
}
