//! Cuts a binary feed into frames, without copying those that span its chunks.

use pilaster_data::{Batch, Buf, Buffer, Result, bail};

use crate::Input;

const MAX_FRAME_BYTES: usize = 256 << 20;
/// Both formats start a frame with this much that says what follows.
const PREFIX_BYTES: usize = 8;
/// Waiting chunks are joined up to this size, so that a trickle does not make a long list.
const SMALL_BYTES: usize = 32 << 10;

/// A binary format, and what its frames so far have set up.
pub(crate) trait Frames: Send {
    /// The length of the frame that `bytes` starts with, or a lesser one if more of it is needed to tell.
    fn length(&self, bytes: &Input) -> Result<usize>;

    fn read(&mut self, frame: Input, rows: &mut Vec<Batch>) -> Result<()>;
}

pub(super) struct Framer {
    format: Box<dyn Frames>,
    /// The start of a frame.
    waiting: Vec<Buffer>,
    /// How many more bytes it is known to need.
    missing: usize,
    /// After an error, how many bytes followed those that showed it.
    pub unread: usize,
}

impl Framer {
    pub fn new(format: impl Frames + 'static) -> Framer {
        Framer { format: Box::new(format), waiting: Vec::new(), missing: 0, unread: 0 }
    }

    pub fn cut(&mut self, chunks: &[Buffer], last: bool, rows: &mut Vec<Batch>) -> Result<()> {
        for chunk in chunks {
            self.missing = self.missing.saturating_sub(chunk.len());
            self.hold(chunk.clone())?;
        }
        if self.missing == 0 {
            let mut bytes = Input::from_chunks("the feed", std::mem::take(&mut self.waiting));
            while self.missing == 0 {
                self.unread = (bytes.len() as usize).saturating_sub(PREFIX_BYTES);
                let len = self.format.length(&bytes)?;
                if len > MAX_FRAME_BYTES {
                    bail!(Limit, "a frame claims {len} bytes, over the limit of 256 MiB");
                }
                self.missing = len.saturating_sub(bytes.len() as usize);
                if self.missing == 0 {
                    self.unread = bytes.len() as usize - len;
                    self.format.read(bytes.part(0..len as u64)?, rows)?;
                    bytes = bytes.skip(len as u64);
                }
            }
            bytes.chunks().try_for_each(|chunk| self.hold(chunk))?;
        }
        self.unread = 0;
        if last && !self.waiting.is_empty() {
            bail!(BadInput, "the bytes end in the middle of a frame");
        }
        Ok(())
    }

    fn hold(&mut self, mut chunk: Buffer) -> Result<()> {
        if chunk.is_empty() {
            return Ok(());
        }
        if chunk.len() < SMALL_BYTES {
            let before = self.waiting.pop_if(|before| before.len() < SMALL_BYTES);
            let before = before.as_deref().unwrap_or_default();
            let mut joined = Buf::with_capacity(before.len() + chunk.len())?;
            [before, &chunk[..]].into_iter().try_for_each(|bytes| joined.extend_from_slice(bytes))?;
            chunk = joined.into();
        }
        chunk.keep().map(|()| self.waiting.push(chunk))
    }
}
