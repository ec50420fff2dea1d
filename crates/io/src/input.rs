//! The bytes of one file, pipe or buffer, read by offset from any thread.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Error, Result, bail, error};

pub(crate) const STANDARD_INPUT: &str = "/dev/stdin";
/// The size of one read or write while bytes are copied from a stream.
pub(crate) const COPY_BYTES: usize = 256 << 10;

#[derive(Debug)]
enum Store {
    Memory(Buffer),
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
        Input::new(name, bytes.len() as u64, Store::Memory(bytes))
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
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        // Files that the kernel makes up on each read claim to be empty.
        if !metadata.is_file() || metadata.len() == 0 {
            return Spool::drain(name, file, failed);
        }
        Ok(Input::new(name, metadata.len(), if keep_open { Store::File(file) } else { Store::Closed(path.into()) }))
    }

    /// It can be read only once, so every query shares the first one's copy.
    fn standard_input() -> Result<Input> {
        const NAME: &str = "standard input";
        static COPY: Mutex<Option<Result<Input>>> = Mutex::new(None);
        COPY.lock().get_or_insert_with(|| Spool::drain(NAME, io::stdin(), |cause| read_error(NAME, cause))).clone()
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

    /// Fills `target` from `offset` on, or as much of it as the input has left. Returns the number of bytes.
    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<usize> {
        check_cancelled()?;
        let len = self.len.saturating_sub(offset).min(target.len() as u64) as usize;
        let (target, at) = (&mut target[..len], self.start + offset.min(self.len));
        let outcome = match &*self.store {
            Store::Memory(bytes) => (&bytes[at as usize..]).read_exact(target),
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
        if range.start > range.end || range.end > self.len {
            bail!(BadInput, "it is cut short, damaged or in another format");
        }
        let len = (range.end - range.start) as usize;
        let mut words = Buf::<u128>::for_overwrite(len.div_ceil(16))?;
        self.read_at(range.start, &mut bytemuck::cast_slice_mut(&mut words)[..len])?;
        Ok(Buffer::from_words(words, len))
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

/// Collects a stream so that it can be read by offset: in memory while it is small, then in an unnamed temporary file.
#[derive(Default)]
pub struct Spool {
    pending: Buf<u8>,
    file: Option<File>,
    len: u64,
}

impl Spool {
    pub(crate) fn drain(name: &str, mut stream: impl Read, failed: impl Fn(io::Error) -> Error) -> Result<Input> {
        let (mut spool, mut block) = (Spool::default(), vec![0; COPY_BYTES]);
        loop {
            match stream.read(&mut block) {
                Ok(0) => return spool.finish(name),
                Ok(len) => spool.write(&block[..len])?,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(failed(cause)),
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        check_cancelled()?;
        self.len += bytes.len() as u64;
        self.pending.extend_from_slice(bytes)?;
        if self.pending.len() > COPY_BYTES { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let failed = |cause| {
            let folder = std::env::temp_dir();
            error!(Io, "cannot write a temporary file in {}: {cause}; TMPDIR names another folder", folder.display())
        };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(failed)?),
        };
        io::Write::write_all(file, &self.pending).map_err(failed)?;
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self, name: &str) -> Result<Input> {
        if self.file.is_some() {
            self.spill()?;
        }
        Ok(Input::new(name, self.len, self.file.map_or_else(|| Store::Memory(self.pending.into()), Store::File)))
    }
}
