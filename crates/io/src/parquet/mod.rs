//! Parquet. Flat columns of common types are decoded and encoded here, page by page; the `parquet` crate handles
//! metadata, and nested and unusual columns.

mod chunk;
mod decode;
mod delta;
mod dictionary;
mod encode;
mod folders;
mod hybrid;
mod layout;
mod pages;
mod read;
mod schema;
mod shared;
mod snappy;
mod statistics;
mod write;

pub(crate) use read::ParquetFile;
pub(crate) use write::writer;

use parquet::errors::ParquetError;
use pilaster_data::{Error, error};

/// Rows decoded at a time, so that a batch of every column stays in cache.
const BATCH_ROWS: usize = 8192;

/// Gives back our own error, if one passed through the library.
fn read_failure(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => cause.downcast::<Error>().map_or_else(crate::guard::damaged, |ours| *ours),
        ParquetError::NYI(what) => error!(Unsupported, "{what}"),
        cause => crate::guard::damaged(cause),
    }
}

fn write_failure(cause: ParquetError) -> Error {
    error!(Unsupported, "cannot write Parquet: {cause}")
}
