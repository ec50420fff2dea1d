//! Cuts a feed of text at the ends of records, and decodes them.

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Batch, Buf, Buffer, Result, Schema};

use super::{FeedFormat, Fields, Piece, Rejects, places};
use crate::text::MAX_RECORD_BYTES;
use crate::{csv, json};

pub(super) struct Lines {
    format: FeedFormat,
    schema: Schema,
    fields: Fields,
    awaits_header: bool,
    has_refused_header: bool,
    is_at_start: bool,
    /// Whether the rest of an overlong line is still to come.
    is_skipping: bool,
}

impl Lines {
    pub fn new(format: FeedFormat, schema: Schema, awaits_header: bool) -> Lines {
        let fields = Fields { width: schema.len(), places: (0..schema.len()).collect() };
        Lines {
            format,
            schema,
            fields,
            awaits_header,
            has_refused_header: false,
            is_at_start: true,
            is_skipping: false,
        }
    }

    /// Takes the whole records out of `pending`, whose first `known` bytes held none.
    pub fn cut(&mut self, pending: &mut Buf<u8>, known: usize, last: bool, rejects: &mut Rejects) -> Result<Piece> {
        if last && !pending.is_empty() && !pending.ends_with(b"\n") {
            pending.push(b'\n')?;
        }
        let from = if last { 0 } else { known };
        let Some(end) = memchr::memrchr(b'\n', &pending[from..]).map(|at| from + at + 1) else {
            if pending.len() > MAX_RECORD_BYTES && !std::mem::replace(&mut self.is_skipping, true) {
                rejects.add_line(pending, || "a record is over the limit of 64 MiB".into());
            }
            if self.is_skipping {
                *pending = Buf::default();
            }
            return Ok(Piece::Rows(Vec::new()));
        };
        if std::mem::take(&mut self.is_skipping) {
            let rest = memchr::memchr(b'\n', pending).map_or(0, |at| at + 1);
            take_front(pending, rest)?;
            return self.cut(pending, 0, last, rejects);
        }
        if std::mem::take(&mut self.is_at_start) && pending.starts_with("\u{feff}".as_bytes()) {
            take_front(pending, 3)?;
            return self.cut(pending, 0, last, rejects);
        }
        let mut text = match self.format {
            FeedFormat::Csv => {
                let (len, mended) = csv::whole_records(&pending[..end], last, rejects)?;
                let taken = take_front(pending, len)?;
                mended.map_or(taken, Buffer::from)
            }
            _ => take_front(pending, end)?,
        };
        // After a header that will not do, lines are left out up to one that will.
        while self.awaits_header
            && let Some((names, len)) = csv::header_names(&text)?
        {
            check_cancelled()?;
            match places(&self.schema, "header", names.iter().map(String::as_str)) {
                Ok(places) => (self.fields, self.awaits_header) = (Fields { width: names.len(), places }, false),
                Err(_) if std::mem::replace(&mut self.has_refused_header, true) => rejects.bad_lines += 1,
                Err(error) => rejects.add_break("BAD_HEADER", error.message()),
            }
            text = text.slice(len..text.len());
        }
        Ok(if self.awaits_header { Piece::Rows(Vec::new()) } else { Piece::Text(text, self.fields.clone()) })
    }
}

/// Removes the first `len` bytes.
fn take_front(pending: &mut Buf<u8>, len: usize) -> Result<Buffer> {
    let rest = Buf::copied(&pending[len..])?;
    Ok(Buffer::from(std::mem::replace(pending, rest)).slice(0..len))
}

/// Hands the rows of whole records to `take`, in batches that fit a core's cache.
pub fn decode(
    format: FeedFormat,
    schema: &Schema,
    (mut text, fields): (Buffer, &Fields),
    rejects: &mut Rejects,
    take: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let is_csv = format == FeedFormat::Csv;
    if simdutf8::basic::from_utf8(&text).is_err() {
        let (mut valid, mut rest) = (Buf::with_capacity(text.len())?, &text[..]);
        while !rest.is_empty() {
            let len = if is_csv { csv::record_length(rest) } else { memchr::memchr(b'\n', rest).map(|at| at + 1) };
            let (record, after) = rest.split_at(len.unwrap_or(rest.len()));
            match simdutf8::basic::from_utf8(record) {
                Ok(_) => valid.extend_from_slice(record)?,
                Err(_) => rejects.add_line(record, || "the text is not UTF-8".into()),
            }
            rest = after;
        }
        text = valid.into();
    }
    if is_csv {
        csv::decode_records(text, schema, fields, rejects, take)
    } else {
        json::decode_lines(&text, schema, rejects, take)
    }
}
