//! Rows from bytes that arrive over time, cut anywhere.
//!
//! A [`Feed`] follows one sender. Of text it gives whole records, which [`decode`] turns into rows on any thread. Binary
//! frames depend on those before them, so it decodes those itself.

mod declared;
mod lines;
mod vectro;

use pilaster_data::{Batch, Buf, Buffer, Code, Result, Schema, bail};
use serde::{Deserialize, Serialize};

pub(crate) use declared::{as_declared, instant, places};
use lines::Lines;
pub use lines::decode;

use crate::arrow::ArrowFrames;

const MAX_FRAME_BYTES: usize = 256 << 20;
/// Bad lines past this many in one piece are only counted.
const LISTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FeedFormat {
    Csv,
    Ndjson,
    Arrow,
    Vectro,
}

/// Where the declared columns are among a CSV line's fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fields {
    pub width: usize,
    pub places: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub code: &'static str,
    pub message: String,
}

/// What was left out, and why.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rejects {
    pub bad_lines: usize,
    pub problems: Vec<Problem>,
    /// Set once nothing more can be made of the sender's bytes.
    pub is_broken: bool,
}

impl Rejects {
    pub fn add(&mut self, cause: impl FnOnce() -> String) {
        self.bad_lines += 1;
        if self.problems.len() < LISTED {
            self.problems.push(Problem { code: "BAD_LINE", message: cause() });
        }
    }

    pub(crate) fn add_line(&mut self, line: &[u8], cause: impl FnOnce() -> String) {
        self.add(|| format!("{}, in the line {}", cause(), crate::csv::shown(line.trim_ascii_end())));
    }
}

pub enum Piece {
    /// Whole records.
    Text(Buffer, Fields),
    Rows(Vec<Batch>),
}

/// A binary format, and what its frames so far have set up.
pub(crate) trait Frames: Send {
    /// The length of the frame that `bytes` starts with, or a lesser one if more of it is needed to tell.
    fn length(&self, bytes: &[u8]) -> Result<usize>;

    fn read(&mut self, frame: Buffer, rows: &mut Vec<Batch>) -> Result<()>;
}

enum Cutter {
    Lines(Lines),
    Frames(Box<dyn Frames>),
}

pub struct Feed {
    format: FeedFormat,
    schema: Schema,
    has_header: bool,
    cutter: Cutter,
    pending: Buf<u8>,
}

impl Feed {
    pub fn new(format: FeedFormat, schema: Schema, has_header: bool) -> Feed {
        let cutter = match format {
            FeedFormat::Arrow => Cutter::Frames(Box::new(ArrowFrames::new(schema.clone()))),
            FeedFormat::Vectro => Cutter::Frames(Box::new(vectro::Vectro::new(schema.clone()))),
            _ => Cutter::Lines(Lines::new(format, schema.clone(), has_header)),
        };
        Feed { format, schema, has_header, cutter, pending: Buf::default() }
    }

    /// What these bytes complete. After the `last` of them, or once it is broken, the feed starts afresh.
    pub fn push(&mut self, chunks: &[Buffer], last: bool, rejects: &mut Rejects) -> Result<Piece> {
        let (mut piece, pending) = (Piece::Rows(Vec::new()), &mut self.pending);
        let outcome = match (&mut self.cutter, &mut piece) {
            (Cutter::Frames(frames), Piece::Rows(rows)) => read_frames(&mut **frames, pending, chunks, last, rows),
            (Cutter::Lines(lines), _) => {
                let known = pending.len();
                pending.reserve(chunks.iter().map(|chunk| chunk.len()).sum())?;
                chunks.iter().try_for_each(|chunk| pending.extend_from_slice(chunk))?;
                lines.cut(pending, known, last, rejects).map(|text| piece = text)
            }
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            if matches!(error.code(), Code::OutOfMemory | Code::Cancelled) {
                return Err(error);
            }
            let code = if let Cutter::Lines(_) = self.cutter { "BAD_HEADER" } else { "BAD_FRAME" };
            rejects.problems.push(Problem { code, message: error.message().into() });
            rejects.is_broken = true;
        }
        if last || rejects.is_broken {
            self.restart();
        }
        Ok(piece)
    }

    pub fn restart(&mut self) {
        *self = Feed::new(self.format, self.schema.clone(), self.has_header);
    }
}

/// Removes the first `len` bytes.
fn take_front(pending: &mut Buf<u8>, len: usize) -> Result<Buffer> {
    let rest = Buf::copied(&pending[len..])?;
    Ok(Buffer::from(std::mem::replace(pending, rest)).slice(0..len))
}

/// A frame that lies within one chunk is read where it is. Others are put together in `pending`.
fn read_frames(
    frames: &mut dyn Frames,
    pending: &mut Buf<u8>,
    chunks: &[Buffer],
    last: bool,
    rows: &mut Vec<Batch>,
) -> Result<()> {
    for chunk in chunks {
        let mut at = 0;
        loop {
            let len = frames.length(if pending.is_empty() { &chunk[at..] } else { pending })?;
            let (missing, left) = (len.saturating_sub(pending.len()), chunk.len() - at);
            if len > MAX_FRAME_BYTES {
                bail!(Limit, "a frame claims {len} bytes, over the limit of 256 MiB");
            } else if missing == 0 {
                frames.read(std::mem::take(pending).into(), rows)?;
            } else if pending.is_empty() && len <= left {
                frames.read(chunk.slice(at..at + len), rows)?;
                at += len;
            } else if left == 0 {
                break;
            } else {
                // The claim is trusted only as far as the next few chunks could bear it out.
                pending.reserve(missing.min(2 * chunk.len()))?;
                pending.extend_from_slice(&chunk[at..at + missing.min(left)])?;
                at += missing.min(left);
            }
        }
    }
    if last && !pending.is_empty() {
        bail!(BadInput, "the bytes end in the middle of a frame");
    }
    Ok(())
}
