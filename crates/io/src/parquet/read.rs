//! Reads the wanted columns of the row groups that can match. A morsel is a row group, or part of one of a few large ones.

use std::sync::{Arc, OnceLock};

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use pilaster_data::source::{ColumnRange, Scan, ScanRequest, Statistics};
use pilaster_data::{Batch, Column, DType, Error, MAX_ROWS, Result, Scalar, bail, error};

use super::decode::FlatColumn;
use super::layout::Extras;
use super::pages::Pages;
use super::shared::{Pieces, RUN_ROWS, SharedGroup};
use super::{BATCH_ROWS, read_failure, schema, statistics};
use crate::arrow::{ArrowFile, import};
use crate::guard::guarded;
use crate::range::overlaps;
use crate::reader::{Batches, numbered};
use crate::typed::{Columns, TypedFile, combine};
use crate::{Format, Input};

/// Fewer row groups than this leave threads idle, so large ones are shared.
const FEW_GROUPS: usize = 4;

#[derive(Debug)]
pub(crate) struct ParquetFile {
    input: Input,
    metadata: ArrowReaderMetadata,
    columns: Columns,
    first_leaves: Vec<usize>,
    extras: Extras,
}

fn too_few_rows() -> Error {
    error!(BadInput, "it has fewer rows than its row group")
}

impl ParquetFile {
    pub fn open(input: Input) -> Result<ParquetFile> {
        guarded(Format::Parquet, &input, || {
            let (metadata, columns) = schema::load(&input).map_err(read_failure)?;
            let file = metadata.metadata().file_metadata();
            let counts = || metadata.metadata().row_groups().iter().map(|group| group.num_rows());
            if counts().any(|rows| rows as usize > MAX_ROWS) || counts().sum::<i64>() != file.num_rows() {
                bail!(BadInput, "its row counts do not add up");
            }
            if columns.schema.len() != metadata.parquet_schema().root_schema().get_fields().len() {
                bail!(Unsupported, "it has a column that is a group of nothing");
            }
            let (first_leaves, extras) = (schema::first_leaves(metadata.parquet_schema()), Extras::read(file)?);
            Ok(ParquetFile { input: input.clone(), metadata, columns, first_leaves, extras })
        })
    }

    fn groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    fn dtype(&self, column: usize) -> &DType {
        &self.columns.schema[column].dtype
    }

    /// The column's one chunk, unless it is nested.
    fn flat_chunk<'a>(&self, group: &'a RowGroupMetaData, column: usize) -> Option<&'a ColumnChunkMetaData> {
        let is_nested = matches!(self.dtype(column), DType::List(_) | DType::Struct(_) | DType::Vector(_));
        group.columns().get(self.first_leaves[column]).filter(|_| !is_nested)
    }

    fn may_match(&self, group: &RowGroupMetaData, range: &ColumnRange) -> bool {
        let Some(chunk) = self.flat_chunk(group, range.column) else { return true };
        let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
        let bounds = statistics::bounds(chunk, self.dtype(range.column));
        nulls != Some(group.num_rows() as u64) && bounds.is_none_or(|(min, max)| overlaps(range, &min, &max))
    }

    fn pieces(&self, index: usize, column: usize) -> Result<Pieces> {
        let (group, dtype) = (&self.groups()[index], self.dtype(column).clone());
        if let Some(bytes) = self.extras.exact_copy(index, column) {
            return exact_pieces(Input::from_bytes(self.input.name(), self.input.read(bytes)?), &dtype);
        }
        if let Some(codec @ (Compression::BROTLI(_) | Compression::LZO)) =
            group.columns().get(self.first_leaves[column]).map(ColumnChunkMetaData::compression)
        {
            let codec = if codec == Compression::LZO { "LZO" } else { "Brotli" };
            bail!(Unsupported, "it is compressed with {codec}; write it with snappy, zstd, gzip or lz4");
        }
        if let Some(chunk) = self.flat_chunk(group, column).filter(|chunk| FlatColumn::decodes(chunk, &dtype)) {
            let mut flat = FlatColumn::new(&self.input, chunk, &dtype, group.num_rows() as usize)?;
            return Ok(Box::new(move || flat.next_rows()));
        }
        let pages = Pages::new(&self.input);
        let mut arrays = ParquetRecordBatchReaderBuilder::new_with_metadata(pages.clone(), self.metadata.clone())
            .with_row_groups(vec![index])
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), [column]))
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(read_failure)?;
        Ok(Box::new(move || {
            let batch = arrays.next().ok_or_else(too_few_rows)?.map_err(|cause| pages.failure(cause))?;
            import::column(batch.column(0), &dtype)
        }))
    }

    fn in_column<T>(&self, column: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let name = &self.columns.schema[column].name;
        guarded(Format::Parquet, &self.input, || {
            work().map_err(|error| error.context(format_args!("column \"{name}\"")))
        })
    }

    fn open_group(self: &Arc<Self>, index: usize, columns: &[usize]) -> Result<Vec<Pieces>> {
        let open = |&column: &usize| {
            let (file, mut pieces) = (self.clone(), self.in_column(column, || self.pieces(index, column))?);
            let mut next = move || Some(pieces()?).filter(|piece| !piece.is_empty()).ok_or_else(too_few_rows);
            Ok(Box::new(move || file.in_column(column, &mut next)) as Pieces)
        };
        columns.iter().map(open).collect()
    }
}

/// Cuts the columns' pieces to the same lengths.
fn in_step(mut rows: usize, columns: Vec<Pieces>) -> Result<Batches> {
    let none = Column::nulls(&DType::Null, 0)?;
    let mut readers: Vec<_> = columns.into_iter().map(|pieces| (pieces, none.clone())).collect();
    let mut next = move |most: usize| {
        for (pieces, held) in readers.iter_mut().filter(|(_, held)| held.is_empty()) {
            *held = pieces()?;
        }
        let len = readers.iter().fold(most, |len, (_, held)| len.min(held.len()));
        let columns = readers.iter_mut().map(|(_, held)| {
            let rest = held.slice(len..held.len());
            std::mem::replace(held, rest).slice(0..len)
        });
        Ok(Batch::new(columns.collect(), len))
    };
    Ok(Box::new(std::iter::from_fn(move || {
        let batch: Result<Batch> = (rows > 0).then(|| next(rows))?;
        rows -= batch.as_ref().map_or(rows, |batch| batch.len);
        Some(batch)
    })))
}

/// The one column of an Arrow stream.
fn exact_pieces(input: Input, dtype: &DType) -> Result<Pieces> {
    let file = Arc::new(ArrowFile::open(input)?);
    if file.columns().schema.len() != 1 {
        bail!(BadInput, "its exact copy is damaged");
    }
    let (scan, dtype) = (file.scan(ScanRequest { columns: vec![0], ranges: Vec::new() })?, dtype.clone());
    let mut batches = std::iter::from_fn(move || scan.next_morsel().transpose()).flat_map(|morsel| {
        morsel.map_or_else(|error| Box::new([Err(error)].into_iter()) as Batches, |morsel| morsel.batches)
    });
    Ok(Box::new(move || crate::unify::conform(&batches.next().ok_or_else(too_few_rows)??.columns[0], &dtype)))
}

impl TypedFile for ParquetFile {
    fn name(&self) -> &str {
        self.input.name()
    }

    fn columns(&self) -> &Columns {
        &self.columns
    }

    fn rows(&self) -> usize {
        self.metadata.metadata().file_metadata().num_rows() as usize
    }

    fn statistics(&self, column: usize) -> Statistics {
        let of_group = |group: &RowGroupMetaData| {
            let chunk = self.flat_chunk(group, column)?;
            let range = match statistics::bounds(chunk, self.dtype(column)) {
                Some((Scalar::Int(min), Scalar::Int(max))) => Some((min as f64, max as f64)),
                Some((Scalar::Float(min), Scalar::Float(max))) if min <= max => Some((min, max)),
                _ => None,
            };
            // Only values that repeat a great deal within a group are likely to be the same in all groups.
            let distinct =
                chunk.statistics()?.distinct_count_opt().filter(|&count| count < group.num_rows() as u64 / 8);
            Some(Statistics { distinct: distinct.map(|count| count as f64), range })
        };
        self.groups().iter().map(|group| of_group(group).unwrap_or_default()).reduce(combine).unwrap_or_default()
    }

    fn partition_type(&self, name: &str) -> Option<DType> {
        self.extras.partitions.get(name)?.parse().ok()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn Scan>> {
        let wanted = |&index: &usize| request.ranges.iter().all(|range| self.may_match(&self.groups()[index], range));
        let groups: Vec<usize> = (0..self.groups().len()).filter(wanted).collect();
        let count = groups.len();
        let rows: Vec<usize> = groups.iter().map(|&group| self.groups()[group].num_rows() as usize).collect();
        if count >= FEW_GROUPS || request.columns.is_empty() || rows.iter().all(|&rows| rows <= 2 * RUN_ROWS) {
            let read = move |at: usize| in_step(rows[at], self.open_group(groups[at], &request.columns)?);
            return Ok(numbered(count, read));
        }
        let runs_of = |(at, rows): (usize, &usize)| (0..rows.div_ceil(RUN_ROWS)).map(move |run| (at, run));
        let runs: Vec<_> = rows.iter().enumerate().flat_map(runs_of).collect();
        let shared: Vec<_> = groups.iter().map(|_| OnceLock::new()).collect();
        Ok(numbered(runs.len(), move |morsel| {
            let (at, run) = runs[morsel];
            let open = || self.open_group(groups[at], &request.columns).map(|all| SharedGroup::new(rows[at], all));
            let (len, columns) = shared[at].get_or_init(open).as_ref().map_err(Error::clone)?.take(run)?;
            let replay = |pieces: Vec<Column>| {
                let mut pieces = pieces.into_iter();
                Box::new(move || pieces.next().ok_or_else(too_few_rows)) as Pieces
            };
            in_step(len, columns.into_iter().map(replay).collect())
        }))
    }
}
