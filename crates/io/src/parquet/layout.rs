//! Lays encoded row groups out in a file, and ends it with the footer.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescPtr;
use pilaster_data::memory::Reservation;
use pilaster_data::{Buffer, Result};
use serde::{Deserialize, Serialize};

use super::write_failure;
use crate::guard::damaged;

const MAGIC: &[u8] = b"PAR1";
const CREATOR: &str = "pilaster";

/// What the footer says beyond Parquet's own schema, under the key `pilaster`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Extras {
    /// The types of the columns that are in folder names.
    pub partitions: BTreeMap<String, String>,
    /// Parquet's intervals hold neither microseconds nor negative times. A chunk that has such values is followed by an
    /// Arrow stream of them: its row group, column and bytes, in order.
    exact: Vec<(usize, usize, Range<u64>)>,
}

impl Extras {
    pub fn read(file: &FileMetaData) -> Result<Extras> {
        // Other programs carry keys over into the files that they rewrite.
        let is_ours = file.created_by().is_some_and(|creator| creator.starts_with(CREATOR));
        let entry = file.key_value_metadata().into_iter().flatten().find(|entry| is_ours && entry.key == CREATOR);
        let text = entry.and_then(|entry| entry.value.as_deref());
        text.map_or_else(|| Ok(Extras::default()), |text| serde_json::from_str(text).map_err(damaged))
    }

    pub fn exact_copy(&self, group: usize, column: usize) -> Option<Range<u64>> {
        let at = self.exact.binary_search_by_key(&(group, column), |entry| (entry.0, entry.1)).ok()?;
        Some(self.exact[at].2.clone())
    }
}

/// One leaf's pages. The metadata's offsets count from wherever they were first written.
pub(super) struct Chunk {
    pub bytes: Bytes,
    pub metadata: ColumnChunkMetaData,
}

pub(super) struct RowGroup {
    pub rows: usize,
    pub chunks: Vec<Chunk>,
    /// Columns, each with its exact copy.
    pub exact: Vec<(usize, Buffer)>,
    pub charge: Reservation,
}

/// One file's progress.
#[derive(Clone)]
pub(super) struct Layout {
    schema: SchemaDescPtr,
    arrow_schema: std::sync::Arc<str>,
    len: u64,
    groups: Vec<RowGroupMetaData>,
    pub extras: Extras,
}

impl Layout {
    pub fn new(schema: SchemaDescPtr, arrow_schema: &arrow::datatypes::Schema) -> Layout {
        let arrow_schema = parquet::arrow::encode_arrow_schema(arrow_schema).into();
        Layout { schema, arrow_schema, len: 0, groups: Vec::new(), extras: Extras::default() }
    }

    /// Writes `bytes`, and says where.
    fn put(&mut self, bytes: &[u8], write: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<Range<u64>> {
        if self.len == 0 {
            write(MAGIC)?;
            self.len = MAGIC.len() as u64;
        }
        write(bytes)?;
        self.len += bytes.len() as u64;
        Ok(self.len - bytes.len() as u64..self.len)
    }

    pub fn append(&mut self, group: RowGroup, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut columns = Vec::new();
        for Chunk { bytes, metadata } in group.chunks {
            let shift = self.put(&bytes, &mut write)?.start as i64 - metadata.byte_range().0 as i64;
            let (dictionary, data) = (metadata.dictionary_page_offset(), metadata.data_page_offset());
            let moved = metadata.into_builder().set_data_page_offset(data + shift);
            columns.push(
                moved.set_dictionary_page_offset(dictionary.map(|at| at + shift)).build().map_err(write_failure)?,
            );
        }
        for (column, bytes) in group.exact {
            let place = self.put(&bytes, &mut write)?;
            self.extras.exact.push((self.groups.len(), column, place));
        }
        let metadata = RowGroupMetaData::builder(self.schema.clone())
            .set_num_rows(group.rows as i64)
            .set_file_offset(columns[0].byte_range().0 as i64)
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns);
        self.groups.push(metadata.build().map_err(write_failure)?);
        Ok(())
    }

    pub fn finish(mut self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut entries =
            vec![KeyValue::new(parquet::arrow::ARROW_SCHEMA_META_KEY.into(), self.arrow_schema.to_string())];
        if !self.extras.partitions.is_empty() || !self.extras.exact.is_empty() {
            entries.push(KeyValue::new(CREATOR.into(), serde_json::to_string(&self.extras).ok()));
        }
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let creator = format!("{CREATOR} version {}", env!("CARGO_PKG_VERSION"));
        let file = FileMetaData::new(1, rows, Some(creator), Some(entries), self.schema.clone(), None);
        let (metadata, mut footer) = (ParquetMetaData::new(file, std::mem::take(&mut self.groups)), Vec::new());
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish().map_err(write_failure)?;
        self.put(&footer, &mut write).map(drop)
    }
}
