//! Batches, which operators pass along, and tables, which users hold.

use std::ops::Range;
use std::sync::Arc;

use crate::{Column, MAX_COLUMNS, MAX_ROWS, Result, Schema, bail};

/// Columns of equal length. It has a length even with no columns.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub len: usize,
}

impl Batch {
    #[inline]
    pub fn new(columns: Vec<Column>, len: usize) -> Batch {
        debug_assert!(columns.iter().all(|column| column.len() == len));
        Batch { columns, len }
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        Batch::new(self.columns.iter().map(|column| column.slice(rows.clone())).collect(), rows.len())
    }

    pub fn select(&self, columns: &[usize]) -> Batch {
        Batch::new(columns.iter().map(|&column| self.columns[column].clone()).collect(), self.len)
    }

    /// See [`Column::keep`].
    pub fn keep(&self) -> Result<()> {
        self.columns.iter().try_for_each(Column::keep)
    }
}

/// Something that a reader decided about a file, which its user should know.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Notice {
    pub code: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

/// Named, immutable columns. Reads and queries give one segment; a table that grows has several.
#[derive(Clone, Debug)]
pub struct Table {
    schema: Schema,
    segments: Arc<[Batch]>,
    len: usize,
}

impl Table {
    /// Charges the columns to the running job's budget.
    pub fn new(schema: Schema, mut segments: Vec<Batch>) -> Result<Table> {
        let len = segments.iter().map(|segment| segment.len).sum();
        Table::check_size(len, schema.len())?;
        if segments.is_empty() {
            segments
                .push(Batch::new(schema.iter().map(|field| Column::nulls(&field.dtype, 0)).collect::<Result<_>>()?, 0));
        }
        segments.iter().try_for_each(Batch::keep)?;
        Ok(Table { schema, segments: segments.into(), len })
    }

    pub fn check_size(rows: usize, columns: usize) -> Result<()> {
        if rows > MAX_ROWS {
            bail!(Limit, "a table can hold {MAX_ROWS} rows, not {rows}; aggregate or filter first, or use batches()");
        }
        if columns > MAX_COLUMNS {
            bail!(Limit, "a table can hold {MAX_COLUMNS} columns, not {columns}");
        }
        Ok(())
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// At least one.
    pub fn segments(&self) -> &[Batch] {
        &self.segments
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
