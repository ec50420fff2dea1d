//! A table of the catalog, which grows by segments.

use std::sync::Arc;

use pilaster_data::{Field, Result, Scalar, Table, bail};
use pilaster_frontend::sql::ColumnSpec;

use crate::segments::merge_tail;

/// A segment of this many rows is no longer merged.
const FULL_SEGMENT: usize = 1 << 16;

pub(crate) struct Stored {
    pub table: Table,
    pub columns: Arc<[ColumnSpec]>,
}

impl From<Table> for Stored {
    fn from(table: Table) -> Stored {
        let spec = |Field { name, dtype }: &Field| ColumnSpec {
            name: name.clone(),
            dtype: dtype.clone(),
            not_null: false,
            default: Scalar::Null,
        };
        Stored { columns: table.schema().iter().map(spec).collect(), table }
    }
}

impl Stored {
    pub fn empty(columns: Vec<ColumnSpec>) -> Result<Stored> {
        let mut seen = std::collections::HashSet::new();
        if let Some(ColumnSpec { name, .. }) = columns.iter().find(|column| !seen.insert(column.name.to_lowercase())) {
            bail!(Syntax, "the column \"{name}\" is defined twice");
        }
        let schema = columns.iter().map(|column| Field::new(column.name.clone(), column.dtype.clone())).collect();
        Ok(Stored { table: Table::new(schema, Vec::new())?, columns: columns.into() })
    }

    /// The table with these rows after its own or, unless it `appends`, in their place.
    pub fn with_rows(&self, rows: &Table, appends: bool) -> Result<Stored> {
        for (position, ColumnSpec { name, .. }) in self.columns.iter().enumerate().filter(|(_, spec)| spec.not_null) {
            if rows.segments().iter().any(|segment| segment.columns[position].null_count() > 0) {
                bail!(BadInput, "the column \"{name}\" is NOT NULL, so the statement cannot put a null in it");
            }
        }
        let kept = if appends { self.table.segments() } else { &[] };
        let mut segments: Vec<_> = kept.iter().chain(rows.segments()).filter(|part| part.len > 0).cloned().collect();
        merge_tail(&mut segments, FULL_SEGMENT)?;
        Ok(Stored { table: Table::new(self.table.schema().clone(), segments)?, columns: self.columns.clone() })
    }
}
