//! Rows from bytes that arrive over time, cut anywhere.
//!
//! A [`Feed`] follows one sender. Of text it gives whole records, which [`decode`] turns into rows on any thread. Binary
//! frames depend on those before them, so it decodes those itself.

mod declared;
mod frames;
mod lines;
mod vectro;

use pilaster_data::{Batch, Buf, Buffer, Code, Result, Schema};
use serde::{Deserialize, Serialize};

pub(crate) use declared::{as_declared, instant, is_compact_date, places};
use frames::Framer;
pub(crate) use frames::Frames;
use lines::Lines;
pub use lines::decode;

use crate::arrow::ArrowFrames;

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

    fn add_break(&mut self, code: &'static str, message: &str) {
        self.is_broken = true;
        if self.problems.len() < LISTED {
            self.problems.push(Problem { code, message: message.into() });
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

enum Cutter {
    /// With the start of a record.
    Lines(Lines, Buf<u8>),
    Frames(Framer),
}

pub struct Feed {
    format: FeedFormat,
    schema: Schema,
    has_header: bool,
    cutter: Cutter,
}

impl Feed {
    pub fn new(format: FeedFormat, schema: Schema, has_header: bool) -> Feed {
        let cutter = match format {
            FeedFormat::Arrow => Cutter::Frames(Framer::new(ArrowFrames::new(schema.clone()))),
            FeedFormat::Vectro => Cutter::Frames(Framer::new(vectro::Vectro::new(schema.clone()))),
            _ => Cutter::Lines(Lines::new(format, schema.clone(), has_header), Buf::default()),
        };
        Feed { format, schema, has_header, cutter }
    }

    /// What these bytes complete. After the `last` of them the feed starts afresh. So it does after a broken frame, at
    /// the next of the `starts`, which are the places in a lone chunk where the sender began a write.
    pub fn push(&mut self, chunks: &[Buffer], starts: &[usize], last: bool, rejects: &mut Rejects) -> Result<Piece> {
        let piece = match &mut self.cutter {
            Cutter::Frames(_) => Piece::Rows(self.cut_frames(chunks, starts, last, rejects)?),
            Cutter::Lines(lines, pending) => {
                let known = pending.len();
                pending.reserve(chunks.iter().map(|chunk| chunk.len()).sum())?;
                chunks.iter().try_for_each(|chunk| pending.extend_from_slice(chunk))?;
                lines.cut(pending, known, last, rejects)?
            }
        };
        if last {
            self.restart();
        }
        Ok(piece)
    }

    fn cut_frames(
        &mut self,
        chunks: &[Buffer],
        starts: &[usize],
        last: bool,
        rejects: &mut Rejects,
    ) -> Result<Vec<Batch>> {
        let (mut rows, mut rest) = (Vec::new(), chunks.to_vec());
        while let Cutter::Frames(framer) = &mut self.cutter
            && let Err(error) = framer.cut(&rest, last, &mut rows)
        {
            if matches!(error.code(), Code::OutOfMemory | Code::Cancelled) {
                return Err(error);
            }
            let unread = framer.unread;
            rejects.add_break("BAD_FRAME", error.message());
            self.restart();
            let ([chunk], [tried]) = (chunks, &rest[..]) else { break };
            let earliest = chunk.len() - unread.min(tried.len().saturating_sub(1));
            let Some(&start) = starts.get(starts.partition_point(|&start| start < earliest)) else { break };
            rest = vec![chunk.slice(start..chunk.len())];
        }
        Ok(rows)
    }

    pub fn restart(&mut self) {
        *self = Feed::new(self.format, self.schema.clone(), self.has_header);
    }
}
