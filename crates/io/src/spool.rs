//! Turns bytes that come in order into an [`Input`].

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Result, error};

use crate::input::{COPY_BYTES, Input, read_error};

/// Collects a stream so that it can be read by offset: in memory while it is small, then in an unnamed temporary file.
#[derive(Default)]
pub(crate) struct Spool {
    pending: Buf<u8>,
    file: Option<File>,
    len: u64,
}

impl Spool {
    /// Reads a pipe to its end on a thread of its own, since it may stay silent for longer than the job lasts.
    pub fn of_pipe<R: Read>(name: &str, open: impl FnOnce() -> io::Result<R> + Send + 'static) -> Result<Input> {
        const PATIENCE: Duration = Duration::from_millis(20);
        let (sender, blocks) = mpsc::sync_channel(4);
        let pump = move || {
            let mut pipe = match open() {
                Ok(pipe) => pipe,
                Err(cause) => return drop(sender.send(Err(cause))),
            };
            let mut block = vec![0; COPY_BYTES];
            loop {
                let read = match pipe.read(&mut block) {
                    Ok(0) => return,
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.map(|len| block[..len].to_vec()),
                };
                if sender.send(read).is_err() {
                    return;
                }
            }
        };
        thread::Builder::new().name("pilaster-pipe".into()).spawn(pump).map_err(|cause| read_error(name, cause))?;
        let mut spool = Spool::default();
        loop {
            match blocks.recv_timeout(PATIENCE) {
                Ok(block) => spool.write(&block.map_err(|cause| read_error(name, cause))?)?,
                Err(RecvTimeoutError::Timeout) => check_cancelled()?,
                Err(RecvTimeoutError::Disconnected) => return spool.finish(name),
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        check_cancelled()?;
        self.len += bytes.len() as u64;
        if self.pending.len() + bytes.len() <= COPY_BYTES {
            return self.pending.extend_from_slice(bytes);
        }
        self.spill(bytes)
    }

    fn spill(&mut self, more: &[u8]) -> Result<()> {
        let failed = |cause| {
            let folder = std::env::temp_dir();
            error!(Io, "cannot write a temporary file in {}: {cause}; TMPDIR names another folder", folder.display())
        };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(failed)?),
        };
        file.write_all(&self.pending).and_then(|()| file.write_all(more)).map_err(failed)?;
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self, name: &str) -> Result<Input> {
        if self.file.is_some() {
            self.spill(&[])?;
        }
        Ok(match self.file {
            Some(file) => Input::from_file(name, file, self.len),
            None => Input::from_bytes(name, self.pending.into()),
        })
    }
}
