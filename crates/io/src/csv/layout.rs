//! Finds a file's separator, header and first row.

use std::collections::{HashMap, HashSet};

use pilaster_data::{MAX_COLUMNS, Result, error};

use super::file::{CsvFile, Fault, MARGIN, Window, check_utf8, shown};
use super::header::Head;
use super::notices::Note;
use super::options::{OnBadRow, ReadOptions};
use super::record::{Dialect, Unquoter, is_break, next_line};
use super::rows::Oddity;
use crate::input::Input;
use crate::text::MAX_RECORD_BYTES;

/// The later wins a tie: a comma is the likeliest to be part of a value.
pub const DELIMITERS: [u8; 4] = *b",|;\t";

pub struct Layout {
    pub file: CsvFile,
    /// Distinct, and not empty.
    pub names: Vec<String>,
    /// How many of the last names are made up.
    pub unnamed: usize,
    pub notes: Vec<Note>,
}

impl Layout {
    pub fn detect(input: Input, options: &ReadOptions) -> Result<Layout> {
        let (start, mut len) = (skip_lines(&input, options.skip_rows.unwrap_or(0))?, 32 << 10);
        loop {
            let window = Window::read(&input, start..input.len(), len)?;
            let is_final = window.last || len > MAX_RECORD_BYTES;
            let (head, header) = choose_dialect(&window, options)?;
            // Long records leave fewer lines to judge by.
            if is_final || head.lines.len() >= if len < 1 << 20 { 24 } else { 2 } {
                let layout = Layout::from_head(&input, &window, &head, header, options);
                return layout.map_err(|fault| fault.locate(&input));
            }
            len = (len * 8).min(MAX_RECORD_BYTES + 2);
        }
    }

    fn from_head(
        input: &Input,
        window: &Window,
        head: &Head,
        at: usize,
        options: &ReadOptions,
    ) -> Result<Layout, Fault> {
        let (text, has_header) = (window.text(), options.header != Some(false));
        let mut file = CsvFile {
            input: input.clone(),
            dialect: head.dialect.clone(),
            body: input.len()..input.len(),
            header: Default::default(),
            width: 0,
            trailing_separator: false,
            keep_empty_rows: options.keep_empty_rows,
            on_bad_row: options.on_bad_row,
        };
        let Some(line) = head.lines.get(at) else {
            if let Some(start) = head.unfinished {
                return Err(Fault::too_long(window.offset_of(start)));
            }
            let notes = vec![Note::new("EMPTY_FILE", None, "it has no header and no rows".into())];
            let names = options.names.clone().unwrap_or_default();
            file.width = names.len();
            return Ok(Layout { file, names: distinct_names(names), unnamed: 0, notes });
        };
        let refuse = |error| Err(Fault::at(window.offset_of(line.start), error));
        if text[line.start..line.next].contains(&0) && (has_header || text[MARGIN..].starts_with(b"PK\x03\x04")) {
            let remedy = match &text[MARGIN..] {
                [b'P', b'A', b'R', b'1', ..] => "it looks like Parquet, so read it as that",
                [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                    "it looks like Arrow, so read it as that"
                }
                [b'P', b'K', 3, 4, ..] => "it looks like a workbook or a zip archive, so save it as CSV or unpack it",
                _ => "if it is UTF-16 text, pass `encoding: 'utf-16le'`",
            };
            return refuse(error!(BadInput, "the header has NUL bytes, so this is not CSV in UTF-8; {remedy}"));
        }
        check_utf8(window, line.start..line.next)?;
        match line.width() {
            0 => return refuse(error!(BadInput, "{}", Oddity::Unclosed.refusal(0))),
            width if width > MAX_COLUMNS => return refuse(error!(Limit, "a table can hold {MAX_COLUMNS} columns")),
            _ => {}
        }

        let (mut unquoter, mut names) = (Unquoter::new(&head.dialect), vec![String::new(); line.width()]);
        for (name, field) in names.iter_mut().zip(&line.fields).filter(|_| has_header) {
            *name = String::from_utf8_lossy(unquoter.value(text, field)?).trim().into();
        }
        let rows = &head.lines[at + 1..];
        let all_rows_have = |width| !rows.is_empty() && rows.iter().all(|row| row.width() == width);
        if has_header && line.ends_empty() && all_rows_have(names.len() - 1) {
            names.pop();
        }
        file.trailing_separator = all_rows_have(names.len() + 1) && head.rows_end_empty(line.start);
        let mut header = if has_header { names.clone() } else { Vec::new() };
        if let Some(given) = &options.names {
            file.trailing_separator |= given.len() + 1 == names.len() && line.ends_empty();
            if given.len() != names.len() && !(file.trailing_separator && given.len() + 1 == names.len()) {
                return refuse(error!(BadInput, "`names` has {} names for {} columns", given.len(), names.len()));
            }
            names.clone_from(given);
        }
        header.truncate(names.len());
        (file.width, file.header) = (names.len(), header.into());
        let start = if has_header { line.next } else { sep_line(window, options).map_or(MARGIN, |(_, next)| next) };
        file.body.start = window.offset_of(start).min(input.len());

        let mut notes = head_notes(input, window, head, at, options)?;
        if file.trailing_separator {
            notes.push(Note::empty_column());
        }
        let unnamed = names.iter().skip(1).rev().take_while(|name| name.is_empty()).count();
        Ok(Layout { file, names: distinct_names(names), unnamed, notes })
    }
}

/// The offset after so many lines.
fn skip_lines(input: &Input, mut count: u64) -> Result<u64> {
    let mut offset = 0;
    while count > 0 && offset < input.len() {
        let (window, mut at) = (Window::read(input, offset..input.len(), 64 << 10)?, MARGIN);
        while count > 0 && at < window.text().len() {
            let next = next_line(window.text(), at);
            (at, count) = (next.unwrap_or(window.text().len()), count - u64::from(next.is_some()));
        }
        offset = window.offset_of(at).min(input.len());
    }
    Ok(offset)
}

/// The separator that a first line such as `sep=;` names, and the start of the next.
fn sep_line(window: &Window, options: &ReadOptions) -> Option<(u8, usize)> {
    let line = &window.text()[MARGIN..];
    let (prefix, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let ([delimiter, b'"', end, ..] | [delimiter, end, ..]) = *rest else { return None };
    let names_one = delimiter.is_ascii() && !is_break(delimiter) && is_break(end);
    (prefix.eq_ignore_ascii_case(b"sep=") && names_one && options.delimiter != Some(None))
        .then_some((delimiter, next_line(window.text(), MARGIN)?))
}

/// The first lines as split by the best dialect, and which of them is the header.
fn choose_dialect(window: &Window, options: &ReadOptions) -> Result<(Head, usize)> {
    let (given, named) = (options.dialect()?, sep_line(window, options));
    let split = |delimiter| {
        let head = Head::split(window, named.map_or(MARGIN, |(_, next)| next), Dialect { delimiter, ..given.clone() });
        let is_told = options.header.is_some() || options.skip_rows.is_some();
        let header = if is_told { 0 } else { head.table_start(window.text()) };
        (head, header)
    };
    if options.delimiter.is_some() || named.is_some() {
        return Ok(split(given.delimiter.or(named.map(|(delimiter, _)| delimiter))));
    }
    let splits_table = |(head, header): &(Head, usize)| match &head.lines[*header..] {
        [] => false,
        [first, rows @ ..] => {
            let may_be_ragged = rows.is_empty() || options.on_bad_row != OnBadRow::Error;
            first.width() > 1 && (may_be_ragged || rows.iter().any(|row| row.width() != 1))
        }
    };
    let heads = candidates(window, &given).map(Some).map(split).filter(splits_table);
    let best = heads.max_by_key(|(head, header)| (head.evenness(*header), *header == 0, head.value_count()));
    Ok(best.unwrap_or_else(|| split(None)))
}

fn candidates<'a>(window: &'a Window, dialect: &'a Dialect) -> impl Iterator<Item = u8> + 'a {
    DELIMITERS.into_iter().filter(|&delimiter| Some(delimiter) != dialect.quote && window.text().contains(&delimiter))
}

fn head_notes(input: &Input, window: &Window, head: &Head, at: usize, options: &ReadOptions) -> Result<Vec<Note>> {
    let offset = |line: usize| window.offset_of(head.lines[line].start);
    let line_number = |line: usize| input.line_at(offset(line));
    let quoted = |line: usize| shown(window.text()[head.lines[line].start..head.lines[line].next].trim_ascii());
    let mut notes = Vec::new();
    let mut note = |code, line: usize, message| notes.push(Note::new(code, Some(offset(line)), message));
    if at > 0 {
        let (title, header) = (quoted(0), line_number(at)?);
        let remedy = "`skipRows` says how many lines to skip";
        note("SKIPPED_TITLE", 0, format!("skipped {title} and all else above the header on line {header}; {remedy}"));
    }
    if options.header.is_none() && head.looks_like_data(at) {
        let message = format!("the header {} looks like data; if it is, pass `header: false`", quoted(at));
        note("HEADER_LIKE_DATA", at, message);
    } else if options.header != Some(false) && head.looks_like_header(at + 1) {
        let (row, line) = (quoted(at + 1), line_number(at + 1)?);
        let remedy = format!("to take it as the header pass `skipRows: {}`, and to leave it out add `names`", line - 1);
        note("SECOND_HEADER", at + 1, format!("{row} looks like units or a second header, but is kept; {remedy}"));
    }
    if options.delimiter.is_none() && head.dialect.delimiter.is_none() {
        let is_likely = |&delimiter: &u8| {
            let dialect = Dialect { delimiter: Some(delimiter), ..head.dialect.clone() };
            let lines = Head::split(window, head.lines[at].start, dialect).lines;
            let splits_most = 2 * lines.iter().filter(|line| line.width() > 1).count() > lines.len();
            lines.first().is_some_and(|header| header.width() > 1) || splits_most && !head.has_only_values(at + 1)
        };
        if let Some(delimiter) = candidates(window, &head.dialect).find(is_likely).map(char::from) {
            let remedy = "pass `delimiter`, and `skipRows` for any lines above the header";
            note(
                "ONE_COLUMN",
                at,
                format!("read as one column, since {delimiter:?} splits the lines unevenly; {remedy}"),
            );
        }
    }
    Ok(notes)
}

/// Gives each empty or repeated name one that no other column has.
fn distinct_names(mut names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let (mut seen, mut suffixes) = (HashSet::new(), HashMap::new());
    for (index, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("column{}", index + 1);
        } else if seen.insert(name.clone()) {
            continue;
        }
        let (stem, suffix) = (name.clone(), suffixes.entry(name.clone()).or_insert(1));
        while !taken.insert(name.clone()) {
            *suffix += 1;
            *name = format!("{stem}_{suffix}");
        }
    }
    names
}
