//! The bytes of one file, pipe or buffer, read by offset from any thread.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Code, Error, Result, bail, error};

use crate::spool::Spool;

pub(crate) const STANDARD_INPUT: &str = "/dev/stdin";
/// The size of one read or write while bytes are copied from a stream.
pub(crate) const COPY_BYTES: usize = 256 << 10;

#[derive(Debug)]
enum Store {
    /// One after another.
    Memory(Vec<Buffer>),
    File(File),
    /// Opened for each read, so that a long list of files does not run out of descriptors.
    Closed(PathBuf),
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Input {
    name: Arc<str>,
    store: Arc<Store>,
    start: u64,
    len: u64,
}

impl Input {
    pub fn from_bytes(name: &str, bytes: Buffer) -> Input {
        Input::from_chunks(name, vec![bytes])
    }

    pub(crate) fn from_chunks(name: &str, chunks: Vec<Buffer>) -> Input {
        Input::new(name, chunks.iter().map(|chunk| chunk.len() as u64).sum(), Store::Memory(chunks))
    }

    /// The bytes, if they are in memory.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Buffer> {
        let chunks = if let Store::Memory(chunks) = &*self.store { &chunks[..] } else { &[] };
        let (mut skipped, mut wanted) = (self.start as usize, self.len as usize);
        chunks.iter().filter_map(move |chunk| {
            let start = skipped.min(chunk.len());
            let len = wanted.min(chunk.len() - start);
            (skipped, wanted) = (skipped - start, wanted - len);
            (len > 0).then(|| chunk.slice(start..start + len))
        })
    }

    pub(crate) fn from_file(name: &str, file: File, len: u64) -> Input {
        Input::new(name, len, Store::File(file))
    }

    fn new(name: &str, len: u64, store: Store) -> Input {
        Input { name: name.into(), store: Arc::new(store), start: 0, len }
    }

    /// Opens a file, or spools a pipe to its end.
    pub(crate) fn open(name: &str, path: &Path, keep_open: bool) -> Result<Input> {
        check_cancelled()?;
        if path == Path::new(STANDARD_INPUT) {
            return Input::standard_input();
        }
        let failed = |cause| read_error(name, cause);
        // Opening a pipe waits for its writer. Files that the kernel makes up on each read claim to be empty.
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() || metadata.len() == 0 {
            let path = path.to_owned();
            return Spool::of_pipe(name, move || File::open(path));
        }
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        Ok(Input::new(name, len, if keep_open { Store::File(file) } else { Store::Closed(path.into()) }))
    }

    /// It can be read only once, so every query shares the first one's copy.
    fn standard_input() -> Result<Input> {
        const NAME: &str = "standard input";
        static COPY: Mutex<Option<Result<Input>>> = Mutex::new(None);
        let mut copy = loop {
            match COPY.try_lock_for(std::time::Duration::from_millis(20)) {
                Some(copy) => break copy,
                None => check_cancelled()?,
            }
        };
        let outcome = copy.get_or_insert_with(|| Spool::of_pipe(NAME, || Ok(io::stdin()))).clone();
        if outcome.as_ref().is_err_and(|error| error.code() == Code::Cancelled) {
            *copy = Some(Err(error!(Io, "cannot read {NAME}: an aborted query has taken part of it")));
        }
        outcome
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// All but the first `bytes` bytes.
    pub fn skip(&self, bytes: u64) -> Input {
        let bytes = bytes.min(self.len);
        Input { start: self.start + bytes, len: self.len - bytes, ..self.clone() }
    }

    /// Exactly these bytes.
    pub fn part(&self, range: Range<u64>) -> Result<Input> {
        if range.start > range.end || range.end > self.len {
            bail!(BadInput, "it is cut short, damaged or in another format");
        }
        Ok(Input { start: self.start + range.start, len: range.end - range.start, ..self.clone() })
    }

    /// Fills `target` from `offset` on, or as much of it as the input has left. Returns the number of bytes.
    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<usize> {
        check_cancelled()?;
        let len = self.len.saturating_sub(offset).min(target.len() as u64) as usize;
        let (target, at) = (&mut target[..len], self.start + offset.min(self.len));
        let outcome = match &*self.store {
            Store::Memory(_) => {
                let mut rest = target;
                let wanted = Input { start: at, len: len as u64, ..self.clone() };
                wanted.chunks().try_for_each(|chunk| io::Write::write_all(&mut rest, &chunk))
            }
            Store::File(file) => read_exact_at(file, target, at),
            Store::Closed(path) => File::open(path).and_then(|file| read_exact_at(&file, target, at)),
        };
        match outcome {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                bail!(Io, "{} became shorter while it was being read", self.name)
            }
            outcome => outcome.map(|()| len).map_err(|cause| read_error(&self.name, cause)),
        }
    }

    /// A copy of exactly these bytes, aligned for any value.
    pub fn read(&self, range: Range<u64>) -> Result<Buffer> {
        let len = self.part(range.clone())?.len as usize;
        let mut words = Buf::<u128>::for_overwrite(len.div_ceil(16))?;
        self.read_at(range.start, &mut bytemuck::cast_slice_mut(&mut words)[..len])?;
        Ok(Buffer::from_words(words, len))
    }

    /// As [`Input::read`], but bytes that lie together in memory are neither copied nor aligned.
    pub fn borrow(&self, range: Range<u64>) -> Result<Buffer> {
        let part = self.part(range.clone())?;
        let whole = part.chunks().next().filter(|chunk| chunk.len() as u64 == part.len);
        whole.map_or_else(|| self.read(range), Ok)
    }

    /// The bytes in order.
    pub fn stream(&self) -> impl Read + Send + use<> {
        Stream(self.clone())
    }
}

struct Stream(Input);

impl Read for Stream {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read_at(0, target).map_err(io::Error::other)?;
        self.0 = self.0.skip(len as u64);
        Ok(len)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, target, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < target.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut target[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            len => done += len,
        }
    }
    Ok(())
}

pub(crate) fn read_error(name: &str, cause: io::Error) -> Error {
    error!(Io, "cannot read {name}: {cause}")
}
