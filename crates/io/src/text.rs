//! From a file's bytes to UTF-8 text: unpacking and decoding.

use std::io::Read;

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use pilaster_data::memory::{Reservation, check_cancelled};
use pilaster_data::{Result, bail, error};

use crate::input::{COPY_BYTES, Input};
use crate::spool::Spool;

/// The longest record of a text file.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// A file may unpack to this many times its size, which real data seldom nears.
const PLAUSIBLE_GROWTH: u64 = 100;
/// The most that the files of one read may unpack to beyond that.
const MAX_EXCESS_BYTES: usize = 1 << 30;
/// Ctrl-Z, with which some DOS programs end a file.
const END_MARK: u8 = 0x1a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    /// The packing that a file's name promises, and the name without that ending.
    pub(crate) fn split_name(name: &str) -> (Option<Packing>, &str) {
        match name.rsplit_once('.') {
            Some((stem, ending)) if ending.eq_ignore_ascii_case("gz") => (Some(Packing::Gzip), stem),
            Some((stem, ending)) if ending.eq_ignore_ascii_case("zst") => (Some(Packing::Zstd), stem),
            _ => (None, name),
        }
    }
}

impl Input {
    /// Unpacks gzip or zstd, known by the file's name or first bytes. Implausible growth is charged to `excess` as if it
    /// were memory, so that a small file cannot fill the disk.
    pub(crate) fn unpacked(&self, excess: &mut Reservation) -> Result<Input> {
        let (name, mut magic) = (self.name(), [0; 4]);
        self.read_at(0, &mut magic)?;
        let packing = match magic {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] => Some(Packing::Zstd),
            _ => Packing::split_name(name).0,
        };
        let damaged = |cause| error!(BadInput, "cannot unpack {name}, which is cut short or damaged: {cause}");
        let mut stream: Box<dyn Read> = match packing {
            None => return Ok(self.clone()),
            Some(_) if self.is_empty() => return Err(damaged(std::io::ErrorKind::UnexpectedEof.into())),
            Some(Packing::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(self.stream())),
            Some(Packing::Zstd) => Box::new(zstd::Decoder::new(self.stream()).map_err(damaged)?),
        };
        let (mut spool, mut block) = (Spool::default(), vec![0; COPY_BYTES]);
        let mut allowed = self.len().saturating_mul(PLAUSIBLE_GROWTH);
        let grown =
            || format!("{name} unpacks to over {PLAUSIBLE_GROWTH} times its size; if it is sound, unpack it first");
        loop {
            let read = stream.read(&mut block);
            check_cancelled()?;
            let len = read.map_err(damaged)?;
            if len == 0 {
                return spool.finish(name);
            }
            let over = (len as u64).saturating_sub(allowed) as usize;
            allowed -= (len - over) as u64;
            if excess.bytes() + over > MAX_EXCESS_BYTES {
                bail!(Limit, "{}", grown());
            }
            excess.grow(over).map_err(|error| error.context(grown()))?;
            spool.write(&block[..len])?;
        }
    }

    /// The text as UTF-8 without an end mark or a byte-order mark, which overrides `encoding`. Input that claims to be
    /// UTF-8 already is passed on unchecked, for the reader to check as it goes.
    pub fn decoded(&self, encoding: Option<&str>) -> Result<Input> {
        let named = encoding.map_or(Ok(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                error!(BadInput, "unknown encoding \"{label}\"; use a label such as utf-8, utf-16le or windows-1252")
            })
        })?;
        let mut first = [0; 3];
        let len = self.read_at(0, &mut first)?;
        let (encoding, mark) = Encoding::for_bom(&first[..len]).unwrap_or((named, 0));
        let text = self.skip(mark as u64);
        let (text, mut last) = (if encoding == UTF_8 { text } else { text.transcoded(encoding)? }, [0]);
        text.read_at(text.len().saturating_sub(1), &mut last)?;
        text.part(0..text.len() - u64::from(last == [END_MARK]))
    }

    fn transcoded(&self, encoding: &'static Encoding) -> Result<Input> {
        let mut decoder = encoding.new_decoder_without_bom_handling();
        let (mut source, mut target) = (vec![0; COPY_BYTES], vec![0; COPY_BYTES]);
        let (mut spool, mut offset) = (Spool::default(), 0);
        loop {
            let len = self.read_at(offset, &mut source)?;
            let last = offset + len as u64 == self.len();
            let (outcome, read, written) =
                decoder.decode_to_utf8_without_replacement(&source[..len], &mut target, last);
            offset += read as u64;
            spool.write(&target[..written])?;
            match outcome {
                DecoderResult::InputEmpty if last => return spool.finish(self.name()),
                DecoderResult::Malformed(..) => {
                    let before = spool.finish(self.name())?;
                    let (name, line, encoding) = (self.name(), before.line_at(before.len())?, encoding.name());
                    bail!(
                        BadInput,
                        "{name}, line {line}: the text is not {encoding}; name its encoding with `encoding`"
                    )
                }
                _ => {}
            }
        }
    }

    /// The number of the line that holds byte `offset`, from 1. It reads all that comes before.
    pub fn line_at(&self, offset: u64) -> Result<u64> {
        Ok(self.lines_at(&[offset])?[0])
    }

    /// The line numbers of ascending offsets, in one pass. LF, CRLF and CR each end a line.
    pub fn lines_at(&self, offsets: &[u64]) -> Result<Vec<u64>> {
        let mut block = vec![0; offsets.last().map_or(0, |&last| last.min(COPY_BYTES as u64) as usize)];
        let (mut at, mut line, mut previous) = (0, 1, 0);
        let mut line_of = |offset: u64| {
            while at < offset.min(self.len()) {
                let len = self.read_at(at, &mut block[..(offset - at).min(COPY_BYTES as u64) as usize])?;
                let starts_break =
                    |before: u8, byte: u8| u32::from((byte == b'\r') | (byte == b'\n') & (before != b'\r'));
                let later: u32 =
                    block.iter().zip(&block[1..len]).map(|(&before, &byte)| starts_break(before, byte)).sum();
                line += u64::from(starts_break(previous, block[0]) + later);
                (at, previous) = (at + len as u64, block[len - 1]);
            }
            Ok(line)
        };
        offsets.iter().map(|&offset| line_of(offset)).collect()
    }
}
