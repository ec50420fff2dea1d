//! A run of rows, as bytes and the places where their cells end.

use std::ops::Range;

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, MAX_COLUMNS, Result, error};

use super::file::{CsvFile, END_MARGIN, Fault, MARGIN, Window, check_utf8};
use super::options::OnBadRow;
use super::record::{Dialect, Quoting, RawField, Split, Unquoter, is_break};
use super::tokenize::{Outcome, Tokens, tokenize};

/// A row that was not read just as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oddity {
    OnlySeparators,
    TextAfterQuote,
    Unclosed,
    BackslashQuote,
    Skipped { fields: usize },
    Padded { fields: usize },
}

pub struct Rows {
    /// Has a window's margins.
    pub bytes: Buffer,
    /// Cell `c` of row `r` lies between the marks at `r * stride + c` and the next.
    marks: Buf<u32>,
    stride: usize,
    pub len: usize,
    pub dialect: Dialect,
    /// Whether no cell has quotes or spaces to lose.
    is_bare: bool,
    has_padding: bool,
    pub has_escapes: bool,
    /// The part of the file that they take up, with the lines passed over.
    pub span: Range<u64>,
    /// Where each row starts in `span`, if `bytes` is not the file's own text.
    starts: Option<Buf<u32>>,
    pub oddities: Buf<(u64, Oddity)>,
}

/// One column's cells, without their quotes and trimmed spaces.
pub struct Cells<'a> {
    rows: &'a Rows,
    column: usize,
    /// Two marks a cell, unless the rows are bare.
    own_marks: Buf<u32>,
}

impl Cells<'_> {
    /// Marks, how many of them a row has, and which of those comes before the cell.
    #[inline(always)]
    fn grid(&self) -> (&[u32], usize, usize) {
        if self.rows.is_bare { (&self.rows.marks, self.rows.stride, self.column) } else { (&self.own_marks, 2, 0) }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> (usize, usize) {
        let (marks, stride, column) = self.grid();
        (marks[row * stride + column] as usize + 1, marks[row * stride + column + 1] as usize)
    }

    /// The start and end of each.
    #[inline(always)]
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.bounds_of(0..self.rows.len)
    }

    #[inline(always)]
    pub fn bounds_of(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = (usize, usize)> {
        let (marks, stride, column) = self.grid();
        let shifted = |by: usize| marks.get(rows.start * stride + by..rows.end * stride + by).unwrap_or_default();
        let pairs = shifted(0).chunks_exact(stride).zip(shifted(1).chunks_exact(stride));
        pairs.map(move |(before, after)| (before[column] as usize + 1, after[column] as usize))
    }
}

impl Rows {
    pub fn none(file: &CsvFile, at: u64) -> Rows {
        Rows {
            bytes: Buf::<u8>::default().into(),
            marks: Buf::default(),
            stride: file.width.max(1),
            len: 0,
            dialect: file.dialect.clone(),
            is_bare: true,
            has_padding: false,
            has_escapes: false,
            span: at..at,
            starts: None,
            oddities: Buf::default(),
        }
    }

    /// The rows that start in `places`, or else the offset from which a larger window is needed.
    pub fn split(file: &CsvFile, window: Window, places: Range<usize>) -> Result<Result<Rows, u64>, Fault> {
        let outcome = tokenize(&window.bytes, places.start, places.end, &file.dialect)?;
        // While the window is small, a larger one is cheaper than making sure that it is needed.
        if matches!(outcome, Outcome::Unfinished) && !window.last && window.bytes.len() < places.end + (64 << 10) {
            return Ok(Err(window.offset_of(places.start)));
        }
        if let Outcome::Tokens(tokens) = outcome
            && let Some((stride, len)) = even_rows(file, &window.bytes, &tokens)
        {
            let end = tokens.marks[stride * len] as usize + 1;
            check_utf8(&window, places.start..end)?;
            return Ok(Ok(Rows {
                stride,
                len,
                is_bare: !(tokens.has_quotes || tokens.has_padding && file.dialect.trim),
                has_padding: tokens.has_padding,
                has_escapes: tokens.has_escapes,
                span: window.offset_of(places.start)..window.offset_of(end),
                marks: tokens.marks,
                bytes: window.bytes.into(),
                ..Rows::none(file, 0)
            }));
        }
        Rows::rewrite(file, &window, places)
    }

    /// Splits record by record, and copies the rows that are kept into the regular form.
    fn rewrite(file: &CsvFile, window: &Window, places: Range<usize>) -> Result<Result<Rows, u64>, Fault> {
        let (text, dialect) = (window.text(), &file.dialect);
        let mut rows = Rows::none(file, window.offset_of(places.start));
        let (mut bytes, mut starts) = (Buf::with_capacity(window.bytes.len())?, Buf::default());
        bytes.resize(MARGIN, 0)?;
        rows.marks.push(MARGIN as u32 - 1)?;
        let (mut fields, mut unquoter, mut at) = (Vec::new(), Unquoter::new(dialect), places.start);
        while at < places.end {
            let (start, offset) = (at, window.offset_of(at));
            let split = dialect.split(text, window.last, start, &mut fields);
            let (Split::Record(next) | Split::Comment(next) | Split::Unclosed(next)) = split else {
                return Ok(Err(offset));
            };
            at = next;
            let (is_kept, oddity) = match split {
                Split::Record(_) if escapes_quote(dialect, text, &fields) => (false, Some(Oddity::BackslashQuote)),
                Split::Record(_) => judge(file, &text[start..next], &mut fields),
                Split::Unclosed(_) => (false, Some(Oddity::Unclosed)),
                _ => (false, None),
            };
            if let Some(oddity) = oddity {
                check_cancelled()?;
                let is_bad = matches!(oddity, Oddity::Unclosed | Oddity::BackslashQuote | Oddity::Skipped { .. });
                if is_bad && file.on_bad_row == OnBadRow::Error {
                    check_utf8(window, places.start..next)?;
                    return Err(Fault::at(offset, error!(BadInput, "{}", oddity.refusal(file.width))));
                }
                rows.oddities.push((offset, oddity))?;
            }
            if !is_kept {
                continue;
            }
            starts.push((start - places.start) as u32)?;
            for column in 0..file.width {
                match (fields.get(column), dialect.quote) {
                    (Some(field), Some(quote)) if field.quoting == Quoting::Irregular => {
                        rows.oddities.push((offset, Oddity::TextAfterQuote))?;
                        push_quoted(&mut bytes, unquoter.value(text, field)?, quote)?;
                    }
                    (Some(field), _) => bytes.extend_from_slice(&text[field.range.clone()])?,
                    (None, _) => {}
                }
                rows.marks.push(bytes.len() as u32)?;
                bytes.push(b'\n')?;
            }
            rows.is_bare &= fields.iter().all(|field| field.quoting == Quoting::None);
        }
        check_utf8(window, places.start..at)?;
        bytes.resize(bytes.len() + END_MARGIN, 0)?;
        rows.span.end = window.offset_of(at);
        Ok(Ok(Rows {
            bytes: bytes.into(),
            len: starts.len(),
            starts: Some(starts),
            has_escapes: !rows.is_bare,
            ..rows
        }))
    }

    /// Where a row starts in the file.
    pub fn offset(&self, row: usize) -> u64 {
        let within = self.starts.as_ref().map_or_else(|| self.marks[row * self.stride] - self.marks[0], |at| at[row]);
        self.span.start + u64::from(within)
    }

    /// A cell's bounds, and whether it was quoted. Quotes inside it are still doubled.
    #[inline(always)]
    pub fn bounds(&self, row: usize, column: usize) -> (Range<usize>, bool) {
        let at = row * self.stride + column;
        let (mut start, mut end) = (self.marks[at] as usize + 1, self.marks[at + 1] as usize);
        if Some(self.bytes[start]) == self.dialect.quote {
            return (start + 1..end - 1, true);
        }
        while start < end && self.dialect.is_padding(self.bytes[start]) {
            start += 1;
        }
        while start < end && self.dialect.is_padding(self.bytes[end - 1]) {
            end -= 1;
        }
        (start..end, false)
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &[u8] {
        &self.bytes[self.bounds(row, column).0]
    }

    pub fn cells(&self, column: usize) -> Result<Cells<'_>> {
        let mut own_marks = Buf::for_overwrite(if self.is_bare { 0 } else { 2 * self.len + 1 })?;
        let (bytes, quote) = (&self.bytes[..], self.dialect.quote.unwrap_or(0xff));
        let raw = self.marks.windows(2).skip(column).step_by(self.stride);
        for (row, (pair, raw)) in own_marks.as_chunks_mut().0.iter_mut().zip(raw).enumerate() {
            let quotes = u32::from(bytes[raw[0] as usize + 1] == quote);
            *pair = [raw[0] + quotes, raw[1] - quotes];
            if self.has_padding && (bytes[raw[0] as usize + 1] <= b' ' || bytes[raw[1] as usize - 1] <= b' ') {
                let (cell, _) = self.bounds(row, column);
                *pair = [cell.start as u32 - 1, cell.end as u32];
            }
        }
        Ok(Cells { rows: self, column, own_marks })
    }
}

/// Marks in a row and the number of rows, if all are of the right width, end alike, and are to be kept.
fn even_rows(file: &CsvFile, bytes: &[u8], tokens: &Tokens) -> Option<(usize, usize)> {
    let Tokens { marks, line_feeds, returns, .. } = tokens;
    let is_crlf = *line_feeds > 0 && *returns > 0;
    let fields = file.width + usize::from(file.trailing_separator);
    let (stride, len) = (fields + usize::from(is_crlf), *line_feeds.max(returns));
    if marks.len() != stride * len + 1 || is_crlf && line_feeds != returns {
        return None;
    }
    let shortest = if fields == 1 || file.keep_empty_rows { 0 } else { fields as u32 + 1 };
    let mut before = marks[0];
    let is_even = marks[1..].chunks_exact(stride).all(|row| {
        let (start, end) = (std::mem::replace(&mut before, row[stride - 1]), row[fields - 1]);
        let rest = &bytes[end as usize..];
        (if is_crlf { rest.starts_with(b"\r\n") } else { is_break(rest[0]) })
            && end - start >= shortest
            && (!file.trailing_separator || row[fields - 2] + 1 == end)
            && !file.dialect.is_comment(&bytes[start as usize + 1..])
    });
    is_even.then_some((stride, len))
}

/// Whether a field goes on after a quote that a backslash was meant to escape. Unquoting it would garble the text.
fn escapes_quote(dialect: &Dialect, text: &[u8], fields: &[RawField]) -> bool {
    let Some(quote) = dialect.quote else { return false };
    let mut irregular = fields.iter().filter(|field| field.quoting == Quoting::Irregular);
    irregular.any(|field| memchr::memmem::find(&text[field.range.clone()], &[b'\\', quote]).is_some())
}

/// Whether a record is a row of the table, and what is odd about it.
fn judge(file: &CsvFile, line: &[u8], fields: &mut Vec<RawField>) -> (bool, Option<Oddity>) {
    let is_blank = fields.len() == 1 && line.trim_ascii().is_empty();
    if is_blank && (file.width > 1 || file.trailing_separator) {
        return (false, None);
    }
    let is_only_separators = fields.len() > 1 && line.iter().all(|&byte| file.dialect.ends_field(byte));
    if is_only_separators {
        return (file.keep_empty_rows, (!file.keep_empty_rows).then_some(Oddity::OnlySeparators));
    }
    if file.trailing_separator && fields.len() == file.width + 1 {
        fields.pop_if(|last| last.range.is_empty());
    }
    match fields.len() {
        fields if fields == file.width => (true, None),
        fields if fields < file.width && file.on_bad_row == OnBadRow::Pad => (true, Some(Oddity::Padded { fields })),
        fields => (false, Some(Oddity::Skipped { fields })),
    }
}

/// Appends `text` in quotes, with those inside it doubled.
pub fn push_quoted(out: &mut Buf<u8>, text: &[u8], quote: u8) -> Result<()> {
    out.push(quote)?;
    let mut done = 0;
    for at in memchr::memchr_iter(quote, text) {
        out.extend_from_slice(&text[done..=at])?;
        done = at;
    }
    out.extend_from_slice(&text[done..])?;
    out.push(quote)
}

impl Oddity {
    /// What is wrong with a bad row.
    pub fn cause(self, width: usize) -> String {
        match self {
            Oddity::Skipped { fields } if fields > MAX_COLUMNS => format!("the row has over {MAX_COLUMNS} fields"),
            Oddity::Skipped { fields } | Oddity::Padded { fields } => {
                format!("the row has {fields} field{} instead of {width}", if fields == 1 { "" } else { "s" })
            }
            Oddity::BackslashQuote => "a quote is escaped with a backslash".into(),
            _ => "a quote is not closed".into(),
        }
    }

    pub fn refusal(self, width: usize) -> String {
        let remedy = match self {
            Oddity::Skipped { fields } if fields < width => "pass `onBadRow: 'skip'` or `'pad'`",
            Oddity::Skipped { .. } => "quote values that hold the separator, or pass `onBadRow: 'skip'`",
            _ => "double the quotes inside a quoted value, or pass `quote: null` or `onBadRow: 'skip'`",
        };
        format!("{}; {remedy}", self.cause(width))
    }
}
