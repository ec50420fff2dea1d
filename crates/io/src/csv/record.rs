//! Splits one record at a time, however it is quoted. The tokeniser is a faster way to the same result.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use pilaster_data::{MAX_COLUMNS, Result, error};

#[derive(Clone, Debug)]
pub struct Dialect {
    /// `None` in a file of one column.
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub comment: Option<Box<[u8]>>,
    pub trim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    None,
    Regular,
    /// Text follows the closing quote.
    Irregular,
}

/// A field with its quotes, and without the spaces that are trimmed.
#[derive(Clone, Debug)]
pub struct RawField {
    pub range: Range<usize>,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// The next record starts here.
    Record(usize),
    Comment(usize),
    /// A quote is not closed as it should be. The line after the record's first starts here.
    Unclosed(usize),
    /// The text ends too soon to tell.
    Unfinished,
}

#[inline(always)]
pub fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The start of the line after the one that holds `from`.
pub fn next_line(text: &[u8], from: usize) -> Option<usize> {
    let end = from + memchr::memchr2(b'\n', b'\r', &text[from..])?;
    Some(end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
}

impl Dialect {
    #[inline(always)]
    pub fn is_padding(&self, byte: u8) -> bool {
        self.trim && matches!(byte, b' ' | b'\t') && Some(byte) != self.delimiter
    }

    #[inline(always)]
    pub fn ends_field(&self, byte: u8) -> bool {
        is_break(byte) || Some(byte) == self.delimiter
    }

    #[inline]
    pub fn is_comment(&self, line: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|comment| line.starts_with(comment))
    }

    /// Splits the record at `start`, keeping at most one field more than a table can have. Text that is the `last` of
    /// its file ends with a line break.
    pub fn split(&self, text: &[u8], last: bool, start: usize, fields: &mut Vec<RawField>) -> Split {
        fields.clear();
        let skip_line = |split: fn(usize) -> Split| next_line(text, start).map_or(Split::Unfinished, split);
        if self.is_comment(&text[start..]) {
            return skip_line(Split::Comment);
        }
        let mut at = start;
        loop {
            at += text[at..].iter().take_while(|&&byte| self.is_padding(byte)).count();
            let first = at;
            if let Some(quote) = self.quote.filter(|quote| text.get(at) == Some(quote)) {
                match past_closing_quote(text, at + 1, quote) {
                    Some(past) => at = past,
                    None if last => return skip_line(Split::Unclosed),
                    None => return Split::Unfinished,
                }
            }
            let Some(len) = text[at..].iter().position(|&byte| self.ends_field(byte)) else { return Split::Unfinished };
            let kept = len - text[at..at + len].iter().rev().take_while(|&&byte| self.is_padding(byte)).count();
            let quoting = match kept {
                _ if at == first => Quoting::None,
                0 => Quoting::Regular,
                // What seems to close it most likely opens a field of a later row, which must not be swallowed.
                _ if text[first..at].iter().any(|&byte| is_break(byte)) => return skip_line(Split::Unclosed),
                _ => Quoting::Irregular,
            };
            if fields.len() <= MAX_COLUMNS {
                fields.push(RawField { range: first..at + kept, quoting });
            }
            at += len;
            if is_break(text[at]) {
                return Split::Record(at + 1 + usize::from(text[at..].starts_with(b"\r\n")));
            }
            at += 1;
        }
    }
}

fn past_closing_quote(text: &[u8], mut at: usize, quote: u8) -> Option<usize> {
    loop {
        at += memchr::memchr(quote, &text[at..])? + 1;
        if *text.get(at)? != quote {
            return Some(at);
        }
        at += 1;
    }
}

/// Reads quoted fields through the `csv` crate, whose reading of irregular ones is the customary one.
pub struct Unquoter {
    quote: u8,
    /// Costly to build, and most chunks never need it.
    reader: Option<csv::Reader<Cursor<Vec<u8>>>>,
    record: csv::ByteRecord,
}

impl Unquoter {
    pub fn new(dialect: &Dialect) -> Unquoter {
        Unquoter { quote: dialect.quote.unwrap_or(b'"'), reader: None, record: csv::ByteRecord::new() }
    }

    pub fn value<'a>(&'a mut self, text: &'a [u8], field: &RawField) -> Result<&'a [u8]> {
        let raw = &text[field.range.clone()];
        if field.quoting == Quoting::None {
            return Ok(raw);
        }
        let reader = self.reader.get_or_insert_with(|| {
            // No UTF-8 text holds this delimiter, so the field stays whole.
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(0xff).quote(self.quote);
            let mut reader = builder.from_reader(Cursor::default());
            reader.set_byte_headers(csv::ByteRecord::new());
            reader
        });
        raw.clone_into(reader.get_mut().get_mut());
        reader
            .seek_raw(SeekFrom::Start(0), csv::Position::new())
            .and_then(|()| reader.read_byte_record(&mut self.record))
            .map_err(|cause| error!(Internal, "cannot unquote a field: {cause}"))?;
        Ok(self.record.as_slice())
    }
}
