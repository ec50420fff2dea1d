//! One file's text and windows onto it.

use std::ops::Range;
use std::sync::Arc;

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Error, Result, error};

use super::options::OnBadRow;
use super::record::{Dialect, is_break};
use super::tokenize::BLOCK;
use crate::input::Input;

/// A file whose layout is known.
#[derive(Clone, Debug)]
pub struct CsvFile {
    pub input: Input,
    pub dialect: Dialect,
    /// The bytes that hold rows.
    pub body: Range<u64>,
    /// The header's cells, if it has one.
    pub header: Arc<[String]>,
    /// Fields in a row.
    pub width: usize,
    /// Whether rows end with a separator that the header lacks.
    pub trailing_separator: bool,
    pub keep_empty_rows: bool,
    pub on_bad_row: OnBadRow,
}

/// Zeros before a window's text, so that a load may start a little before a cell.
pub const MARGIN: usize = 16;
/// Zeros after it, so that a load may run over a cell's end.
pub const END_MARGIN: usize = 2 * BLOCK;

/// Some of a file's bytes, between margins.
pub struct Window {
    pub bytes: Buf<u8>,
    /// The file offset of the first byte after the margin.
    pub base: u64,
    /// Whether no text follows. Then this text ends with a line break, even if the file does not.
    pub last: bool,
}

impl Window {
    /// Up to `len` bytes from the start of `range`.
    pub fn read(input: &Input, range: Range<u64>, len: usize) -> Result<Window> {
        check_cancelled()?;
        let last = range.end - range.start <= len as u64;
        let mut end = MARGIN + if last { (range.end - range.start) as usize } else { len };
        let mut bytes = Buf::for_overwrite(end + 1 + END_MARGIN)?;
        bytes[..MARGIN].fill(0);
        input.read_at(range.start, &mut bytes[MARGIN..end])?;
        if last && end > MARGIN && !is_break(bytes[end - 1]) {
            bytes[end] = b'\n';
            end += 1;
        } else if !last && bytes[end - 1] == b'\r' {
            // It may be half of a CRLF.
            end -= 1;
        }
        bytes.truncate(end + END_MARGIN);
        bytes[end..].fill(0);
        Ok(Window { bytes, base: range.start, last })
    }

    /// The first margin and the text.
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - END_MARGIN]
    }

    pub fn offset_of(&self, place: usize) -> u64 {
        self.base + (place - MARGIN) as u64
    }

    pub fn place_of(&self, offset: u64) -> usize {
        (offset - self.base) as usize + MARGIN
    }
}

/// An error, with the offset of its cause if that is in the text. Finding the line is slow, so it is put off.
pub struct Fault {
    pub error: Error,
    pub offset: Option<u64>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault { error, offset: None }
    }
}

impl Fault {
    pub fn at(offset: u64, error: Error) -> Fault {
        Fault { error, offset: Some(offset) }
    }

    pub fn too_long(offset: u64) -> Fault {
        let remedy = "if a quote is left open, close it or pass `quote: null`";
        Fault::at(offset, error!(Limit, "the record is over the limit of 64 MiB; {remedy}"))
    }

    /// Names the file and line.
    pub fn locate(self, input: &Input) -> Error {
        match self.offset.map(|offset| input.line_at(offset)) {
            None => self.error,
            Some(Ok(line)) => self.error.context(format_args!("{}, line {line}", input.name())),
            Some(Err(error)) => error,
        }
    }
}

pub fn check_utf8(window: &Window, places: Range<usize>) -> Result<(), Fault> {
    simdutf8::compat::from_utf8(&window.bytes[places.clone()]).map(drop).map_err(|cause| {
        let error = error!(BadInput, "the text is not UTF-8; name its encoding, as in `encoding: 'windows-1252'`");
        Fault::at(window.offset_of(places.start + cause.valid_up_to()), error)
    })
}

/// A cell or line, quoted and cut short for a message.
pub fn shown(text: &[u8]) -> String {
    const SHOWN_BYTES: usize = 60;
    let start = text[..text.len().min(SHOWN_BYTES)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}
