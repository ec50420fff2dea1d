//! From a file's bytes to UTF-8 text: unpacking and decoding.

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use pilaster_data::{Result, bail, error};

use crate::input::{COPY_BYTES, Input, Spool};

/// The longest record of a text file.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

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
    /// Unpacks gzip or zstd, known by the file's name or first bytes.
    pub(crate) fn unpacked(&self) -> Result<Input> {
        let (name, mut magic) = (self.name(), [0; 4]);
        self.read_at(0, &mut magic)?;
        let packing = match magic {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] => Some(Packing::Zstd),
            _ => Packing::split_name(name).0,
        };
        let damaged = |cause| error!(BadInput, "cannot unpack {name}, which is cut short or damaged: {cause}");
        match packing {
            None => Ok(self.clone()),
            Some(_) if self.is_empty() => Err(damaged(std::io::ErrorKind::UnexpectedEof.into())),
            Some(Packing::Gzip) => Spool::drain(name, flate2::read::MultiGzDecoder::new(self.stream()), damaged),
            Some(Packing::Zstd) => Spool::drain(name, zstd::Decoder::new(self.stream()).map_err(damaged)?, damaged),
        }
    }

    /// The text as UTF-8 without a byte-order mark, which overrides `encoding`. Input that claims to be UTF-8 already is
    /// passed on unchecked, for the reader to check as it goes.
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
        if encoding == UTF_8 { Ok(text) } else { text.transcoded(encoding) }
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
        let (mut block, mut line) = (vec![0; COPY_BYTES], 1);
        for start in (0..offset).step_by(COPY_BYTES) {
            let len = self.read_at(start, &mut block[..(offset - start).min(COPY_BYTES as u64) as usize])?;
            line += memchr::memchr_iter(b'\n', &block[..len]).count() as u64;
        }
        Ok(line)
    }
}
