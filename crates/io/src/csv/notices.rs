//! Tells the user what the reader decided. Lines are counted only when the notices are asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::{DType, Error, Notice, error};

use super::evidence::Place;
use super::file::CsvFile;
use super::footer::Total;
use super::profile::{Doubt, Kind, Profile, Reading};
use super::rows::{Oddity, Rows};

const LISTED_BAD_ROWS: usize = 1000;

/// A notice that has an offset for a line.
#[derive(Clone, Debug)]
pub struct Note {
    code: &'static str,
    offset: Option<u64>,
    message: String,
    column: Option<String>,
}

impl Note {
    pub fn new(code: &'static str, offset: Option<u64>, message: String) -> Note {
        Note { code, offset, message, column: None }
    }

    pub fn empty_column() -> Note {
        Note::new("EMPTY_COLUMN", None, "dropped the last column, which has no name and no values".into())
    }

    pub fn total(total: &Total, is_dropped: bool) -> Note {
        let (code, message) = match is_dropped {
            true => ("TOTAL_ROW", "left out the last row, which is the total of the others; `skipFooter: 0` keeps it"),
            false => {
                ("TOTAL_ROW_KEPT", "kept the last row, which is labelled as a total; `skipFooter: 1` leaves it out")
            }
        };
        Note::new(code, Some(total.offset), message.into())
    }
}

fn doubt_message(doubt: Doubt, cell: &str) -> String {
    match doubt {
        Doubt::DecimalMark => {
            format!("{cell} may have a decimal comma or a thousands comma; pass `decimalMark: ','` or `thousands: ','`")
        }
        Doubt::DayOrMonth => format!("{cell} may have the day or the month first; pass `dateFormat`, as in '%d/%m/%Y'"),
        Doubt::ShortYear => format!("{cell} may be a date with a two-digit year; pass `dateFormat`, as in '%d/%m/%y'"),
        Doubt::Codes => "its values may be codes; if they are numbers, give its type in `types`".into(),
    }
}

/// For a cell that its column's given type does not hold.
pub fn misfit_error(name: &str, cell: &str, reading: &Reading) -> Error {
    let remedy = match (reading.kind, &reading.dtype) {
        (Kind::Unsure(doubt), _) => return error!(BadInput, "in column \"{name}\", {}", doubt_message(doubt, cell)),
        (Kind::Number(_), _) => ", or pass `nullValues`, `decimalMark` or `thousands`",
        (_, DType::Timestamp(_)) => " ('timestamp(ns)' has nanoseconds), or pass `nullValues` or `dateFormat`",
        (_, DType::Date) => ", or pass `nullValues` or `dateFormat`",
        _ => ", or pass `nullValues`",
    };
    error!(BadInput, "cannot read {cell} in column \"{name}\" as {}; change its type in `types`{remedy}", reading.dtype)
}

/// What there is to say about a column's type, and of which file.
pub fn column_note(
    name: &str,
    profile: &Profile,
    reading: &Reading,
    is_given: bool,
    has_decimal_commas: bool,
    shown: impl Fn(Place) -> String,
) -> Option<(usize, Note)> {
    let (code, place, message) = match reading.kind {
        Kind::Unsure(doubt) => {
            let is_date = matches!(doubt, Doubt::DayOrMonth | Doubt::ShortYear);
            let place = profile.doubtful(doubt);
            let message = format!("stays text, since {}", doubt_message(doubt, &place.map(shown).unwrap_or_default()));
            (if is_date { "AMBIGUOUS_DATE" } else { "AMBIGUOUS_NUMBER" }, place, message)
        }
        Kind::Text if !is_given => {
            let (place, is_date) = profile.spoiler()?;
            let (code, what, remedy) = match is_date {
                true => ("AMBIGUOUS_DATE", "does not have day and month in the order of the dates above", "correct it"),
                false => {
                    ("NEARLY_NUMERIC", "is not a plain number", "list it in `nullValues`, or give a type in `types`")
                }
            };
            (code, Some(place), format!("stays text, since {} {what}; {remedy}", shown(place)))
        }
        Kind::Number(0) if has_decimal_commas && profile.may_have_thousands_points() => {
            let cell = shown(profile.point.0?);
            let message =
                format!("has {cell} read with a decimal point; if that marks thousands, pass `decimalMark: ','`");
            ("AMBIGUOUS_NUMBER", profile.point.0, message)
        }
        _ => return None,
    };
    let (offset, message) = (place.map(|place| place.offset), format!("column \"{name}\" {message}"));
    Some((place.map_or(0, |place| place.file), Note { code, offset, message, column: Some(name.into()) }))
}

/// How often one kind of oddity occurs in a chunk, and where first.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    count: usize,
    first: Option<u64>,
}

/// What scans have come across. Scanning twice changes nothing.
#[derive(Debug, Default)]
pub struct Log(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    columns: BTreeSet<usize>,
    /// By the chunk's start: rows of separators, fields with text after their quotes, and bad rows.
    tallies: BTreeMap<Place, [Tally; 3]>,
    bad_rows: BTreeMap<Place, Oddity>,
    repeated_header: Option<Place>,
}

impl Log {
    pub fn read_columns(&self, columns: &[usize]) {
        self.0.lock().columns.extend(columns);
    }

    pub fn columns(&self) -> BTreeSet<usize> {
        self.0.lock().columns.clone()
    }

    pub fn read_rows(&self, file: usize, rows: &Rows) {
        if rows.oddities.is_empty() {
            return;
        }
        let (mut tallies, mut entries) = ([Tally::default(); 3], self.0.lock());
        for &(offset, oddity) in rows.oddities.iter() {
            let kind = [Oddity::OnlySeparators, Oddity::TextAfterQuote].iter().position(|&kind| kind == oddity);
            let tally = &mut tallies[kind.unwrap_or(2)];
            *tally = Tally { count: tally.count + 1, first: tally.first.or(Some(offset)) };
            if kind.is_none() && tally.count <= LISTED_BAD_ROWS {
                entries.bad_rows.insert(Place { file, offset }, oddity);
                if entries.bad_rows.len() > LISTED_BAD_ROWS {
                    entries.bad_rows.pop_last();
                }
            }
        }
        entries.tallies.insert(Place { file, offset: rows.span.start }, tallies);
    }

    /// Looks for a row that repeats the header, as in a report with pages, or in files that were joined end to end.
    pub fn seek_header(&self, file: usize, rows: &Rows, header: &[String]) {
        let Some(last) = header.last() else { return };
        let repeats = |row: usize, column: usize| {
            let cell = rows.cell(row, column);
            let marked = || cell.strip_prefix("\u{feff}".as_bytes());
            let unmarked =
                marked().map(|rest| rest.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(rest));
            unmarked.unwrap_or(cell).trim_ascii() == header[column].as_bytes()
        };
        let is_header = |&row: &usize| {
            rows.bounds(row, header.len() - 1).0.len() >= last.len()
                && (0..header.len()).all(|column| repeats(row, column))
        };
        if let Some(row) = (0..rows.len).find(is_header) {
            let (first, place) = (&mut self.0.lock().repeated_header, Place { file, offset: rows.offset(row) });
            *first = Some(first.map_or(place, |known| known.min(place)));
        }
    }

    fn notes(&self, files: &[Arc<CsvFile>]) -> Vec<(usize, Note)> {
        let entries = self.0.lock();
        let bad_rows = entries.bad_rows.iter().map(|(&Place { file, offset }, oddity)| {
            let action = if matches!(oddity, Oddity::Padded { .. }) { "padded with nulls" } else { "skipped" };
            (file, Note::new("BAD_ROW", Some(offset), format!("{}, and was {action}", oddity.cause(files[file].width))))
        });
        let mut notes: Vec<_> = bad_rows.collect();
        notes.extend(entries.repeated_header.map(|Place { file, offset }| {
            let remedy = "filter such rows out, or read the files that were joined as a list";
            let message = format!("the header comes again, and is kept as a row; {remedy}");
            (file, Note::new("REPEATED_HEADER", Some(offset), message))
        }));
        for kind in 0..3 {
            let tallies = || entries.tallies.iter().map(|(chunk, tallies)| (chunk.file, tallies[kind]));
            let count: usize = tallies().map(|(_, tally)| tally.count).sum();
            let Some((file, first)) = tallies().find_map(|(file, tally)| Some((file, tally.first?))) else { continue };
            let (code, message) = match kind {
                0 => ("EMPTY_ROWS", "dropped a row of nothing but separators; `keepEmptyRows` keeps such rows"),
                1 => (
                    "IRREGULAR_QUOTES",
                    "dropped the quotes from a field that goes on after them; `quote: null` keeps them",
                ),
                _ if count > LISTED_BAD_ROWS => ("BAD_ROWS", "only the first bad rows are listed"),
                _ => continue,
            };
            let more = if count > 1 { format!(" ({count} in all)") } else { String::new() };
            notes.push((file, Note::new(code, Some(first), format!("{message}{more}"))));
        }
        notes
    }

    /// These notes and the log's own, in the order of the text.
    pub fn notices(&self, files: &[Arc<CsvFile>], mut notes: Vec<(usize, Note)>) -> Vec<Notice> {
        notes.extend(self.notes(files));
        notes.sort_by_key(|(file, note)| (*file, note.offset));
        let mut notices = Vec::new();
        for notes in notes.chunk_by(|a, b| a.0 == b.0) {
            let input = &files[notes[0].0].input;
            let offsets: Vec<u64> = notes.iter().map(|(_, note)| note.offset.unwrap_or(0)).collect();
            let lines = input.lines_at(&offsets).unwrap_or_default();
            for (index, (_, note)) in notes.iter().enumerate() {
                let line = note.offset.and(lines.get(index).copied());
                let at = line.map_or(String::new(), |line| format!(", line {line}"));
                let message = format!("{}{at}: {}", input.name(), note.message);
                notices.push(Notice { code: note.code, message, line, column: note.column.clone() });
            }
        }
        notices
    }
}
