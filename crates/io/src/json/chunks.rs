//! Cuts a file into chunks of whole records.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use pilaster_compute::simd::level;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Error, Result, error};

use super::cursor::{Cursor, PADDING};
use crate::Input;
use crate::text::MAX_RECORD_BYTES;

/// With its columns, a chunk stays in a core's own cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;
/// Read past a chunk's end in the hope of finishing its last line.
const OVERRUN_BYTES: usize = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// One object a line. Any byte offset leads to a record's start.
    Lines,
    /// Objects one after another, on any lines.
    Sequence,
    Array,
}

#[derive(Clone, Debug)]
pub(super) struct JsonFile {
    pub number: usize,
    pub input: Input,
    pub framing: Framing,
}

pub(super) struct Chunk {
    /// The text from `start` on, then padding.
    pub bytes: Buffer,
    pub start: usize,
    /// Of `bytes` in the file.
    pub offset: u64,
    pub is_last: bool,
}

/// A chunk that is claimed. Finding its end was serial work, unless the file is in lines.
pub(super) enum Claim {
    LinesFrom(u64),
    Cut(Result<Chunk>),
}

impl JsonFile {
    pub fn new(number: usize, input: Input, lines: Option<bool>) -> Result<JsonFile> {
        let mut head = Buf::default();
        extend(&input, 0, &mut head, 64 << 10)?;
        let head = pad(head)?;
        let mut cursor = Cursor { bytes: &head, at: 0, by_lines: false };
        let framing = match (lines, cursor.peek()) {
            (Some(true), _) => Framing::Lines,
            (_, b'[') => Framing::Array,
            (Some(false), _) => Framing::Sequence,
            (None, b'{') if !is_on_one_line(cursor) => Framing::Sequence,
            _ => Framing::Lines,
        };
        Ok(JsonFile { number, input, framing })
    }

    pub fn estimated_chunks(&self) -> usize {
        self.input.len().div_ceil(CHUNK_BYTES as u64) as usize
    }

    /// The chunk at `offset`, which moves on to the next.
    pub fn claim(&self, offset: &mut u64) -> Option<Claim> {
        let start = *offset;
        if start >= self.input.len() {
            return None;
        }
        if self.framing == Framing::Lines {
            *offset += CHUNK_BYTES as u64;
            return Some(Claim::LinesFrom(start));
        }
        let chunk = self.records_from(start);
        *offset = chunk.as_ref().map_or(u64::MAX, |chunk| start + (chunk.bytes.len() - PADDING) as u64);
        Some(Claim::Cut(chunk))
    }

    pub fn read(&self, claim: Claim) -> Result<Chunk> {
        let chunk = match claim {
            Claim::LinesFrom(offset) => self.lines_from(offset)?,
            Claim::Cut(chunk) => chunk?,
        };
        let Err(invalid) = simdutf8::compat::from_utf8(&chunk.bytes[chunk.start..]) else { return Ok(chunk) };
        let why =
            error!(BadInput, "the text is not UTF-8; name its encoding with `encoding`, such as \"windows-1252\"");
        Err(self.place(why, chunk.offset + (chunk.start + invalid.valid_up_to()) as u64))
    }

    /// Adds the file and line of byte `offset`.
    pub fn place(&self, error: Error, offset: u64) -> Error {
        match self.input.line_at(offset) {
            Ok(line) => error.context(format_args!("{}, line {line}", self.input.name())),
            Err(unread) => unread,
        }
    }

    fn too_long(&self, offset: u64) -> Error {
        self.place(
            error!(Limit, "a record is over the limit of 64 MiB, or has a quote or bracket that is never closed"),
            offset,
        )
    }

    /// The lines that start within a chunk's length of `from`.
    fn lines_from(&self, from: u64) -> Result<Chunk> {
        let offset = from.saturating_sub(1);
        let last_owned = (from - offset) as usize + CHUNK_BYTES - 1;
        let mut bytes = Buf::default();
        extend(&self.input, offset, &mut bytes, last_owned + OVERRUN_BYTES)?;
        let line_end = |bytes: &[u8], from: usize| Some(from + memchr::memchr(b'\n', bytes.get(from..)?)? + 1);
        let start = if from == 0 { Some(0) } else { line_end(&bytes, 0).filter(|&start| start <= last_owned) };
        let Some(start) = start else {
            return Ok(Chunk { bytes: pad(Buf::default())?, start: 0, offset, is_last: false });
        };
        let end = loop {
            let (len, end) = (bytes.len(), line_end(&bytes, last_owned));
            let last_line = || memchr::memrchr(b'\n', &bytes[..last_owned]).map_or(0, |at| at + 1);
            if end.unwrap_or(len) > MAX_RECORD_BYTES && end.unwrap_or(len) - last_line() > MAX_RECORD_BYTES {
                return Err(self.too_long(offset + last_line() as u64));
            }
            if end.is_some() || extend(&self.input, offset, &mut bytes, len.min(16 << 20))? == 0 {
                break end.unwrap_or(len);
            }
        };
        bytes.truncate(end);
        Ok(Chunk { bytes: pad(bytes)?, start, offset, is_last: offset + end as u64 == self.input.len() })
    }

    fn records_from(&self, offset: u64) -> Result<Chunk> {
        let mut bytes = Buf::default();
        // The first chunk of an array has its opening bracket.
        let depth = -i64::from(offset == 0 && self.framing == Framing::Array);
        loop {
            let len = bytes.len();
            if len >= MAX_RECORD_BYTES {
                return Err(self.too_long(offset + bytes.iter().position(|&byte| byte == b'{').unwrap_or(0) as u64));
            }
            extend(&self.input, offset, &mut bytes, len.max(CHUNK_BYTES))?;
            let is_last = offset + bytes.len() as u64 == self.input.len();
            let end = if is_last {
                Some(bytes.len())
            } else {
                dispatch!(level(), simd => last_record_end(simd, &bytes, depth))
            };
            if let Some(end) = end {
                bytes.truncate(end);
                return Ok(Chunk { bytes: pad(bytes)?, start: 0, offset, is_last });
            }
        }
    }
}

/// At the first object. One that is damaged is taken for a line, unless it has gone on well past the line's end.
fn is_on_one_line(mut cursor: Cursor) -> bool {
    let line = &cursor.bytes[cursor.at..];
    let line = &line[..memchr::memchr(b'\n', line).unwrap_or(line.len())];
    let line_end = cursor.at + line.len();
    if cursor.skip(0).is_err() {
        let next_line = cursor.bytes.get(line_end + 1).copied().unwrap_or(0);
        return line.trim_ascii() != b"{" && (cursor.at <= line_end || matches!(next_line, b'{' | b'\r' | b'\n' | 0));
    }
    let end = cursor.at;
    end <= line_end && (cursor.peek() != b'{' || cursor.at > line_end)
}

/// Reads up to `more` bytes on to `bytes`, which start at `offset`, and says how many there were.
fn extend(input: &Input, offset: u64, bytes: &mut Buf<u8>, more: usize) -> Result<usize> {
    check_cancelled()?;
    let (len, from) = (bytes.len(), offset + bytes.len() as u64);
    let more = input.len().saturating_sub(from).min(more as u64) as usize;
    bytes.reserve(more + PADDING)?;
    bytes.resize_for_overwrite(len + more)?;
    input.read_at(from, &mut bytes[len..])
}

pub(super) fn pad(mut bytes: Buf<u8>) -> Result<Buffer> {
    bytes.extend_from_slice(&[0; PADDING])?;
    Ok(bytes.into())
}

/// The place after the last bracket, outside strings, that brings the depth back to 0.
#[inline(always)]
fn last_record_end<S: Simd>(simd: S, bytes: &[u8], mut depth: i64) -> Option<usize> {
    let (mut end, mut inside, mut first_is_escaped) = (None, 0_u64, false);
    for (index, block) in bytes.as_chunks::<64>().0.iter().enumerate() {
        let block = u8x64::from_slice(simd, block);
        let mut escaped = u64::from(std::mem::take(&mut first_is_escaped));
        let mut backslashes = block.simd_eq(u8x64::splat(simd, b'\\')).to_bitmask() & !escaped;
        while backslashes != 0 {
            let at = backslashes.trailing_zeros();
            escaped |= 2 << at;
            first_is_escaped = at == 63;
            backslashes &= !(3 << at);
        }
        let quotes = block.simd_eq(u8x64::splat(simd, b'"')).to_bitmask() & !escaped;
        let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |parity, shift| parity ^ parity << shift);
        inside = parity ^ (inside as i64 >> 63) as u64;
        // This bit is all that tells square brackets from curly ones.
        let folded = block | u8x64::splat(simd, 0x20);
        let opens = folded.simd_eq(u8x64::splat(simd, b'{')).to_bitmask();
        let mut brackets = (opens | folded.simd_eq(u8x64::splat(simd, b'}')).to_bitmask()) & !inside;
        while brackets != 0 {
            let at = brackets.trailing_zeros();
            let is_open = opens >> at & 1 == 1;
            depth += if is_open { 1 } else { -1 };
            end = if depth == 0 && !is_open { Some(index * 64 + at as usize + 1) } else { end };
            brackets &= brackets - 1;
        }
    }
    end
}
