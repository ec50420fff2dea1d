//! Arrow: arrays to and from columns, and the IPC format in its file and stream framings.

pub mod export;
mod feed;
mod flat;
pub mod import;
mod messages;
mod read;
mod write;

pub(crate) use feed::ArrowFrames;
pub(crate) use read::ArrowFile;
pub(crate) use write::writer;
