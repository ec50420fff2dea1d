//! Types, columns, errors, memory budgets, and the traits between the other crates.

mod buffer;
mod column;
mod dtype;
mod error;
pub mod function;
pub mod memory;
mod scalar;
pub mod source;
mod table;
mod text;

pub use buffer::{Buf, Buffer, Summary, ZONE_ROWS, Zone};
pub use column::{Column, Heap, Span};
pub use dtype::{DType, Field, Native, Physical, Schema, TimeUnit};
pub use error::{Code, Error, Result, nearest};
pub use scalar::{Interval, Scalar};
pub use table::{Batch, Notice, Table};
pub use text::{Dictionary, Text, TextBuilder, TextHeap, View};

/// Rows in one block: small enough that an expression's temporaries stay in cache.
pub const BLOCK_ROWS: usize = 8192;
/// The most rows in one table, since row numbers are `u32`.
pub const MAX_ROWS: usize = u32::MAX as usize;
pub const MAX_COLUMNS: usize = 65_536;
/// The deepest nesting of expressions and SQL.
pub const MAX_DEPTH: usize = 1000;
