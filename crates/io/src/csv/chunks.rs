//! Cuts a file into chunks that threads split into rows at the same time.
//!
//! A chunk has the rows that start within its bytes. Whether a line break ends a row depends on every quote before it,
//! so a thread guesses where its first row starts, splits from there, and then checks the guess against the end of the
//! chunk before. That end is usually known by then; a wrong guess costs a second split of that one chunk.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use pilaster_data::Result;

use super::file::{CsvFile, Fault, MARGIN, Window};
use super::record::{Dialect, is_break, next_line};
use super::rows::Rows;
use crate::text::MAX_RECORD_BYTES;

impl CsvFile {
    /// A chunk, its index and its columns fit the second-level cache; wide files need more for a fair run of rows.
    pub fn chunk_bytes(&self) -> u64 {
        (self.width as u64 * 1024).clamp(256 << 10, 4 << 20)
    }

    /// Bytes read past a chunk's end at first, for the rest of its last row.
    fn overhang(&self) -> usize {
        (self.width * 32).max(4096)
    }

    /// The rows that start in `range`, whose own start is that of a record.
    pub fn rows_from(&self, range: Range<u64>) -> Result<Rows> {
        let limit = range.end.min(self.body.end);
        if range.start >= limit {
            return Ok(Rows::none(self, range.start));
        }
        let mut overhang = self.overhang();
        let fault = loop {
            let len = (limit - range.start) as usize;
            let window = Window::read(&self.input, range.start..self.body.end, len + overhang)?;
            match Rows::split(self, window, MARGIN..MARGIN + len) {
                Ok(Ok(rows)) => match rows.len.checked_sub(1).map(|last| rows.offset(last)) {
                    Some(last) if rows.span.end - last > MAX_RECORD_BYTES as u64 + 2 => break Fault::too_long(last),
                    _ => return Ok(rows),
                },
                Ok(Err(unfinished)) if overhang > MAX_RECORD_BYTES => break Fault::too_long(unfinished),
                Ok(Err(_)) => overhang = (overhang * 16).min(MAX_RECORD_BYTES + 2),
                Err(fault) => break fault,
            }
        };
        Err(fault.locate(&self.input))
    }

    /// The rows that seem to start in `range`, which lies after the first row. `None` if they do not come out cleanly.
    pub fn guess_rows(&self, range: Range<u64>) -> Result<Option<Rows>> {
        let limit = range.end.min(self.body.end);
        for overhang in [self.overhang(), self.chunk_bytes() as usize] {
            let len = (limit - range.start) as usize + 1 + overhang;
            let window = Window::read(&self.input, range.start - 1..self.body.end, len)?;
            let end = window.place_of(limit);
            let Some(start) = likely_start(window.text(), &self.dialect).filter(|&start| start < end) else { break };
            match Rows::split(self, window, start..end) {
                Ok(Ok(rows)) => return Ok(Some(rows)),
                Ok(Err(_)) => {}
                Err(Fault { error, offset: None }) => return Err(error),
                Err(_) => break,
            }
        }
        Ok(None)
    }
}

/// The place after the first line break that seems to be outside quotes.
fn likely_start(text: &[u8], dialect: &Dialect) -> Option<usize> {
    const SEARCHED: usize = 16 << 10;
    let Some(quote) = dialect.quote else { return next_line(text, MARGIN) };
    // A quote with a separator on just one side shows which way it faces.
    let quotes = memchr::memchr_iter(quote, &text[..text.len().saturating_sub(1).min(SEARCHED)]);
    let starts_inside = quotes.enumerate().find_map(|(earlier, at)| {
        let (before, after) = (text[at - 1], text[at + 1]);
        let is_telling = at > MARGIN && dialect.ends_field(before) != dialect.ends_field(after);
        (is_telling && before != quote && after != quote).then(|| dialect.ends_field(after) == (earlier % 2 == 0))
    });
    let mut inside = starts_inside.unwrap_or(false);
    let found = text[MARGIN..].iter().position(|&byte| {
        inside ^= byte == quote;
        !inside && is_break(byte)
    });
    next_line(text, MARGIN + found.unwrap_or(0))
}

#[derive(Clone, Default)]
struct Slot {
    /// Threads that are splitting the chunk now.
    readers: usize,
    guess: Option<Range<u64>>,
}

struct Progress {
    /// The true starts of the first so many chunks.
    starts: Vec<u64>,
    slots: Vec<Slot>,
}

impl Progress {
    /// Records that a chunk which starts as `span` does also ends so, and follows the guesses that this confirms.
    fn record(&mut self, chunk: usize, span: Range<u64>) {
        self.slots[chunk].guess = Some(span);
        while let Some(Slot { guess: Some(guess), .. }) = self.slots.get(self.starts.len() - 1)
            && self.starts.last() == Some(&guess.start)
        {
            self.starts.push(guess.end);
        }
    }
}

/// One pass over a file.
pub struct Chunks {
    file: Arc<CsvFile>,
    size: u64,
    progress: Mutex<Progress>,
    changed: Condvar,
}

/// Counts a thread among a chunk's readers, until it is done or fails.
struct Reading<'a>(&'a Chunks, usize);

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.0.progress.lock().slots[self.1].readers -= 1;
        self.0.changed.notify_all();
    }
}

impl Chunks {
    pub fn new(file: Arc<CsvFile>, size: u64) -> Chunks {
        let slots = vec![Slot::default(); (file.body.end - file.body.start).div_ceil(size) as usize];
        let progress = Mutex::new(Progress { starts: vec![file.body.start], slots });
        Chunks { file, size, progress, changed: Condvar::new() }
    }

    pub fn count(&self) -> usize {
        self.progress.lock().slots.len()
    }

    /// The bytes in which a chunk's rows start.
    pub fn range(&self, chunk: usize) -> Range<u64> {
        let start = self.file.body.start + chunk as u64 * self.size;
        start..start + self.size
    }

    /// Chunks may be asked for in any order, or never.
    pub fn rows(&self, chunk: usize) -> Result<Rows> {
        let progress = self.progress.lock();
        let is_known = chunk < progress.starts.len();
        let _reading = self.join(progress, chunk);
        let guess = if is_known { None } else { self.file.guess_rows(self.range(chunk))? };
        if let Some(rows) = &guess {
            self.record(chunk, rows);
        }
        let start = self.start_of(chunk)?;
        guess.filter(|rows| rows.span.start == start).map_or_else(|| self.split(chunk, start), Ok)
    }

    fn join(&self, mut progress: MutexGuard<Progress>, chunk: usize) -> Reading<'_> {
        progress.slots[chunk].readers += 1;
        Reading(self, chunk)
    }

    fn record(&self, chunk: usize, rows: &Rows) {
        self.progress.lock().record(chunk, rows.span.clone());
        self.changed.notify_all();
    }

    fn split(&self, chunk: usize, start: u64) -> Result<Rows> {
        self.file.rows_from(start..self.range(chunk).end).inspect(|rows| self.record(chunk, rows))
    }

    /// Waits only for threads that are at work. A chunk that nobody is splitting, since its pipeline is paused or it
    /// has failed, is split here; so every later chunk reports the file's first error.
    fn start_of(&self, chunk: usize) -> Result<u64> {
        let mut progress = self.progress.lock();
        while progress.starts.len() <= chunk {
            let first_open = progress.starts.len() - 1;
            if progress.slots[first_open].readers > 0 {
                self.changed.wait(&mut progress);
                continue;
            }
            let start = progress.starts[first_open];
            let reading = self.join(progress, first_open);
            self.split(first_open, start)?;
            drop(reading);
            progress = self.progress.lock();
        }
        Ok(progress.starts[chunk])
    }
}
