//! Readers and writers of CSV, JSON, Parquet and Arrow.
//!
//! [`open`] lists the files, unpacks them into [`Input`]s and hands those to the [`Format`]'s
//! [`Reader`](reader::Reader). [`writer`] gives the format an [`Output`].

mod access;
pub mod arrow;
pub mod csv;
pub mod feed;
mod files;
mod format;
mod guard;
pub mod input;
mod json;
mod listing;
mod literal;
mod options;
pub mod output;
mod parquet;
mod partition;
mod range;
pub mod reader;
mod spool;
pub mod text;
mod typed;
mod unify;

use std::path::Path;
use std::sync::Arc;

use pilaster_data::memory::Reservation;
use pilaster_data::source::{Source, Writer};
use pilaster_data::{Buffer, Result, Schema};
use serde_json::Value;

pub use access::Access;
pub use format::Format;
pub use input::Input;
pub use output::Output;

#[derive(Clone, Debug)]
pub enum Location {
    /// Files, globs and folders. `-` and `/dev/stdin` are standard input.
    Paths(Vec<String>),
    Bytes(Buffer),
}

#[derive(Clone, Debug)]
pub enum Destination {
    Path(String),
    Memory,
}

impl Destination {
    fn path(&self) -> Option<&str> {
        if let Destination::Path(path) = self { Some(path) } else { None }
    }

    fn open(&self, access: Access) -> Result<Output> {
        let Some(path) = self.path() else { return Ok(Output::memory()) };
        Output::create(path, &access.resolve(Path::new(path), path)?)
    }
}

/// Reads enough to know the schema, and all of a packed file or a pipe. `options` is an object, or null.
pub fn open(format: Format, location: Location, options: &Value, access: Access) -> Result<Arc<dyn Source>> {
    let mut options = options::Options::new(options)?;
    let file_options = options.take()?;
    let inputs = match location {
        Location::Paths(paths) => listing::open_all(format, &paths, access)?,
        Location::Bytes(bytes) => vec![Input::from_bytes("the input", bytes)],
    };
    let mut excess = Reservation::default();
    let inputs = inputs.iter().map(|input| input.unpacked(&mut excess)).collect::<Result<Vec<_>>>()?;
    drop(excess);
    let reader = format.reader(inputs.clone(), options)?;
    Ok(Arc::new(files::Files::new(format, inputs.into(), file_options, reader)?))
}

/// A file appears, or replaces the old one, only when the writer finishes. `options` is an object, or null.
pub fn writer(
    format: Format,
    schema: &Schema,
    destination: &Destination,
    options: &Value,
    access: Access,
) -> Result<Box<dyn Writer>> {
    format.writer(schema, destination, options::Options::new(options)?, access)
}
