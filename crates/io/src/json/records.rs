//! Walks the records of a chunk, and deals with the bad ones.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use pilaster_data::{Code, Error, Notice, Result, error};

use super::chunks::{Chunk, Framing, JsonFile};
use super::cursor::{Cursor, Fault, Parsed};

/// Skipped records past this many are only counted.
const LISTED: usize = 100;

/// The records that `onBadRow: 'skip'` has left out, by file and offset, so that a second scan adds nothing.
#[derive(Debug, Default)]
pub(super) struct Skipped(Mutex<SkipLog>);

#[derive(Debug, Default)]
struct SkipLog {
    first: BTreeMap<(usize, u64), String>,
    in_chunk: BTreeMap<(usize, u64), usize>,
}

impl Skipped {
    fn add(&self, file: usize, chunk: u64, count: usize, record: u64, why: String) {
        let log = &mut *self.0.lock();
        log.in_chunk.entry((file, chunk)).and_modify(|known| *known = count.max(*known)).or_insert(count);
        log.first.insert((file, record), why);
        if log.first.len() > LISTED {
            log.first.pop_last();
        }
    }

    pub fn notices(&self, files: &[JsonFile]) -> Vec<Notice> {
        let log = self.0.lock();
        let notice = |message, line| Notice { code: "BAD_ROW", message, line, column: None };
        let (mut notices, mut last) = (Vec::new(), (0, 0, 1));
        for (&(file, offset), why) in &log.first {
            let (input, (_, from, line)) = (&files[file].input, if last.0 == file { last } else { (file, 0, 1) });
            let line = input.skip(from).line_at(offset - from).map_or(line, |further| line + further - 1);
            notices.push(notice(format!("{}, line {line} is skipped: {why}", input.name()), Some(line)));
            last = (file, offset, line);
        }
        let unlisted = log.in_chunk.values().sum::<usize>().saturating_sub(notices.len());
        let rest = Notice { code: "BAD_ROWS", ..notice(format!("{unlisted} more bad records are skipped"), None) };
        notices.extend((unlisted > 0).then_some(rest));
        notices
    }
}

/// Calls `read` at the brace of each record. It moves past the record and calls [`Cursor::end_record`].
#[inline(always)]
pub(super) fn each_record<'a>(
    file: &JsonFile,
    chunk: &'a Chunk,
    skipped: Option<&Skipped>,
    mut read: impl FnMut(&mut Cursor<'a>) -> Parsed,
) -> Result<()> {
    let mut cursor = Cursor { bytes: &chunk.bytes, at: chunk.start, by_lines: file.framing == Framing::Lines };
    let (mut is_first, mut bad_count) = (chunk.offset == 0, 0);
    loop {
        let found = match file.framing {
            Framing::Array => next_item(&mut cursor, std::mem::take(&mut is_first), chunk.is_last),
            _ => {
                while cursor.peek() == b'\n' {
                    cursor.at += 1;
                }
                Ok(!cursor.is_done())
            }
        };
        if !found.map_err(|fault| report(file, chunk, *fault, false))? {
            return Ok(());
        }
        let (is_object, start) = (cursor.peek() == b'{', cursor.at);
        let Err(fault) = (if is_object { read(&mut cursor) } else { Err(cursor.expected("an object")) }) else {
            continue;
        };
        cursor.at = start;
        let can_go_on = if cursor.by_lines {
            let rest = &chunk.bytes[start..chunk.bytes.len() - super::cursor::PADDING];
            cursor.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            true
        } else {
            cursor.skip(0).is_ok()
        };
        match (*fault, skipped) {
            (Fault::Bad { why, .. }, Some(skipped)) if can_go_on => {
                bad_count += 1;
                skipped.add(file.number, chunk.offset, bad_count, chunk.offset + start as u64, why);
            }
            (fault, _) => return Err(report(file, chunk, fault, can_go_on)),
        }
    }
}

/// Moves to the outer array's next item, if this chunk has one.
fn next_item(cursor: &mut Cursor, is_first: bool, is_last: bool) -> Parsed<bool> {
    cursor.peek();
    if cursor.is_done() && !is_last {
        return Ok(false);
    }
    let more = if is_first { cursor.open(b']', 0)? } else { cursor.more(b']')? };
    cursor.peek();
    if more || cursor.is_done() { Ok(more) } else { Err(cursor.expected("nothing after the array")) }
}

#[cold]
fn report(file: &JsonFile, chunk: &Chunk, fault: Fault, can_skip: bool) -> Error {
    match fault {
        Fault::Failed(error) => error,
        Fault::Surprise => error!(Rebind, "{} has a value that its sample did not suggest", file.input.name()),
        Fault::Bad { code, at, why } => {
            let remedy =
                if can_skip && code != Code::Limit { "; onBadRow: 'skip' leaves such records out" } else { "" };
            let line_start =
                memchr::memrchr(b'\n', &chunk.bytes[..at]).map(|at| at + 1).or((chunk.offset == 0).then_some(0));
            let column = line_start.map(|start| String::from_utf8_lossy(&chunk.bytes[start..at]).chars().count() + 1);
            let column = column.map_or(String::new(), |column| format!(" at column {column}"));
            file.place(Error::new(code, format!("{why}{column}{remedy}")), chunk.offset + at as u64)
        }
    }
}
