//! Where rows come from and go to: the contract between readers and writers and the crates that plan and run.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Bound;
use std::sync::Arc;

use crate::{Batch, Notice, Result, Scalar, Schema, Table};

/// Rows that can be scanned any number of times: a table, or files.
pub trait Source: Debug + Send + Sync {
    /// A few words for `explain()`.
    fn describe(&self) -> String;

    fn schema(&self) -> &Schema;

    /// Exact for a table, and a guess for text files.
    fn estimated_rows(&self) -> usize;

    /// The number of rows, if it is certain without a scan.
    fn exact_rows(&self) -> Option<usize> {
        self.as_table().map(Table::len)
    }

    /// A quick estimate, for the optimizer.
    fn statistics(&self, _column: usize) -> Statistics {
        Statistics::default()
    }

    fn as_table(&self) -> Option<&Table> {
        None
    }

    fn scan(&self, request: ScanRequest) -> Result<Box<dyn Scan>>;

    /// `Some` while the schema is a guess from a sample. A scan that meets a row which disagrees with the guess fails
    /// with [`Code::Rebind`](crate::Code::Rebind); the engine then runs this pass and plans again on its result.
    fn settle(&self) -> Result<Option<Box<dyn TypesPass>>> {
        Ok(None)
    }

    /// What the reader has decided so far. Complete once a scan has reached the end.
    fn notices(&self) -> Vec<Notice> {
        Vec::new()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub distinct: Option<f64>,
    /// The least and greatest stored number.
    pub range: Option<(f64, f64)>,
}

#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// The schema's columns that batches hold, in this order. It may be empty.
    pub columns: Vec<usize>,
    /// A hint: rows that are null or outside any of these ranges will be dropped, so the scan may skip them.
    pub ranges: Vec<ColumnRange>,
}

#[derive(Clone, Debug)]
pub struct ColumnRange {
    /// A column of the schema. The bounds have its type.
    pub column: usize,
    pub low: Bound<Scalar>,
    pub high: Bound<Scalar>,
}

/// A run of consecutive rows, of about a millisecond's work. One thread drains it, in parallel with other morsels.
pub struct Morsel {
    /// Its place in the source. A scan hands out 0, 1, 2 and so on, in that order.
    pub index: usize,
    /// Of any size; the pipeline cuts them into blocks.
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + Send>,
}

/// One pass over a source, called from several threads at once.
pub trait Scan: Send + Sync {
    /// Claims the next morsel, leaving the real work to its iterator.
    fn next_morsel(&self) -> Result<Option<Morsel>>;

    /// About how many morsels there are in all. It sizes results, chooses the number of threads and shows progress.
    fn estimated_morsels(&self) -> usize;

    /// Called once after every morsel has been drained, for checks that need all rows.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// A scan that yields no rows, but learns each column's type from all of them.
pub trait TypesPass: Scan {
    /// The source with its final schema, after [`Scan::finish`].
    fn settled(&self) -> Result<Arc<dyn Source>>;
}

/// Writes rows in a file format. Dropping it before `finish` leaves nothing behind.
pub trait Writer: Send + Sync {
    /// The rows to gather for one part, such as a row group.
    fn part_rows(&self) -> usize;

    /// Encodes one part. Called from several threads at once.
    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>>;

    /// Writes a result of `encode`. Called in row order, one at a time.
    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()>;

    /// Completes the output. A writer to memory returns its bytes.
    fn finish(&self) -> Result<Option<crate::Buffer>>;
}
