//! JSON: an array of objects, or objects one after another.
//!
//! A file is cut into [`chunks`] of whole records. The [`shape`] of a sample gives each key a kind, and [`build`] parses
//! records straight into columns of those kinds. A value that does not fit asks for the shape of every record.

mod build;
mod chunks;
mod cursor;
mod feed;
mod number;
mod read;
mod records;
mod shape;
mod write;

pub(crate) use feed::decode_lines;
pub(crate) use read::reader;
pub(crate) use write::writer;
