//! The CSV reader and writer.
//!
//! [`open`] finds each file's separator and header (`layout`) and last row (`footer`), and guesses the types from a
//! sample (`profile`). A scan cuts a file into chunks at true row starts (`chunks`), indexes each one's separators
//! (`tokenize`, or `record` where the text is irregular) into `rows`, and converts those column by column (`decode`).
//! Common spellings take the parsers in `short` and `quick`; all others go through `number` and `date`.

mod chunks;
pub(crate) mod date;
mod decode;
mod evidence;
mod feed;
mod file;
mod footer;
mod header;
mod layout;
mod notices;
mod number;
mod options;
mod profile;
pub(crate) mod quick;
mod reader;
mod record;
mod rows;
mod short;
mod survey;
#[cfg(test)]
mod tests;
mod tokenize;
mod write;

pub(crate) use feed::{decode_records, header_names, record_length, whole_records};
pub(crate) use file::shown;
pub use options::{ReadOptions, WriteOptions};
pub use reader::open;
pub use write::writer;
