//! Judges the first lines of a file, split at one separator: which is the header, and how well the rest agree.

use std::collections::BTreeMap;

use pilaster_compute::value::parse_bool;

use super::date;
use super::file::Window;
use super::number::{COMMA, POINT};
use super::options::is_null_word;
use super::record::{Dialect, Quoting, RawField, Split};

/// Enough for the table to outweigh whatever stands above it.
const LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Empty,
    Null,
    /// A number, date or boolean.
    Value,
    Label,
}

/// A record that is not blank. One with an unclosed quote has no fields.
pub struct Line {
    pub start: usize,
    pub next: usize,
    pub fields: Vec<RawField>,
    contents: Vec<Content>,
    follows_blank: bool,
}

impl Line {
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    pub fn ends_empty(&self) -> bool {
        self.width() > 1 && self.fields.last().is_some_and(|field| field.range.is_empty())
    }

    fn count(&self, content: Content) -> usize {
        self.contents.iter().filter(|&&cell| cell == content).count()
    }

    fn filled(&self) -> usize {
        self.width() - self.count(Content::Empty)
    }

    fn has_only_labels(&self) -> bool {
        self.count(Content::Label) == self.filled()
    }

    /// A separator at the end of the header alone, or of the rows alone, makes no difference.
    fn fits(&self, width: usize) -> bool {
        self.width() == width || self.ends_empty() && self.width() == width + 1
    }
}

fn content(text: &[u8], field: &RawField, scratch: &mut Vec<u8>) -> Content {
    let raw = &text[field.range.clone()];
    let cell = if field.quoting == Quoting::Regular { &raw[1..raw.len() - 1] } else { raw };
    let is_number = [POINT, COMMA].iter().any(|notation| notation.respell_amount(cell, scratch).is_some());
    match cell {
        [] => Content::Empty,
        _ if is_null_word(cell) => Content::Null,
        _ if is_number || parse_bool(cell).is_some() || date::read(cell, None).is_some() => Content::Value,
        _ => Content::Label,
    }
}

pub struct Head {
    pub dialect: Dialect,
    pub lines: Vec<Line>,
    /// The start of a record that the window cut short.
    pub unfinished: Option<usize>,
}

impl Head {
    pub fn split(window: &Window, mut at: usize, dialect: Dialect) -> Head {
        let (text, mut lines, mut scratch, mut follows_blank) = (window.text(), Vec::new(), Vec::new(), false);
        let mut fields = Vec::new();
        while at < text.len() && lines.len() < LINES {
            let split = dialect.split(text, window.last, at, &mut fields);
            let (Split::Record(next) | Split::Comment(next) | Split::Unclosed(next)) = split else {
                return Head { dialect, lines, unfinished: Some(at) };
            };
            let start = std::mem::replace(&mut at, next);
            match split {
                Split::Comment(_) => continue,
                Split::Unclosed(_) => fields.clear(),
                _ if fields.iter().all(|field| field.range.is_empty()) => {
                    follows_blank = true;
                    continue;
                }
                _ => {}
            }
            let contents = fields.iter().map(|field| content(text, field, &mut scratch)).collect();
            let follows_blank = std::mem::take(&mut follows_blank);
            lines.push(Line { start, next, fields: fields.clone(), contents, follows_blank });
        }
        Head { dialect, lines, unfinished: None }
    }

    /// The commonest width of two or more, if there is one.
    fn usual_width(&self) -> usize {
        let mut counts = BTreeMap::new();
        for line in self.lines.iter().filter(|line| line.width() > 1) {
            *counts.entry(line.width()).or_insert(0) += 1;
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width)
    }

    /// The share of the lines from `header` on that have its width, in percent.
    pub fn evenness(&self, header: usize) -> usize {
        let (first, table) = (&self.lines[header], &self.lines[header..]);
        100 * table.iter().filter(|line| line.fits(first.width()) || first.fits(line.width())).count() / table.len()
    }

    pub fn value_count(&self) -> usize {
        self.lines.iter().map(|line| line.count(Content::Value)).sum()
    }

    /// What line `at` has in each column that holds values, and next to no labels, further down.
    fn above_values(&self, at: usize) -> Vec<Content> {
        let is_typed = |column: &usize| {
            let count = |content| self.lines[at + 1..].iter().filter(|l| l.contents.get(*column) == content).count();
            count(Some(&Content::Value)) > 2 * count(Some(&Content::Label))
        };
        (0..self.lines[at].width()).filter(is_typed).map(|column| self.lines[at].contents[column]).collect()
    }

    fn heads_values(&self, at: usize) -> bool {
        self.lines[at].has_only_labels() && self.above_values(at).contains(&Content::Label)
    }

    /// The table's first line. Lines are passed over only on good evidence, since the alternative is an error.
    pub fn table_start(&self, text: &[u8]) -> usize {
        let (lines, width) = (&self.lines, self.usual_width());
        let fits = |line: &Line| line.fits(width) || line.width() + 1 == width && self.rows_end_empty(line.start);
        let fullest = lines.iter().filter(|line| fits(line)).map(Line::filled).max().unwrap_or(0);
        // Spreadsheets pad a title, or a key and its value, to the table's width.
        let is_padded_title =
            |line: &Line| line.filled() < fullest.min(3) && !line.contents[..line.filled()].contains(&Content::Empty);
        let Some(first) = lines.iter().position(|line| fits(line) && !is_padded_title(line)) else { return 0 };

        // Keys and values may be as wide as the table, but then a blank line sets them apart.
        let has_key = lines[first].fields.first().is_some_and(|key| text[key.range.clone()].ends_with(b":"));
        let reach = if has_key || !lines[first].has_only_labels() { 20 } else { 1 };
        let set_apart = (first + 1..lines.len() - 1).take(reach).find(|&at| lines[at].follows_blank).filter(|&at| {
            fits(&lines[at]) && !lines[at + 1].follows_blank && self.heads_values(at) && self.evenness(at) >= 75
        });
        set_apart.unwrap_or(if first > 0 && self.is_under_titles(first, text) { first } else { 0 })
    }

    fn is_under_titles(&self, at: usize, text: &[u8]) -> bool {
        let (above, line, below) = (&self.lines[..at], &self.lines[at], self.lines.len() - at - 1);
        let widest = above.iter().map(Line::filled).max().unwrap_or(0);
        let (is_wider, is_apart) = (line.filled() > widest, line.follows_blank);
        let are_remarks = above.iter().all(|line| text[line.start] == b'#');
        let is_convincing = match () {
            () if self.heads_values(at) => is_wider || is_apart,
            () if above.len() > below + 4 => false,
            () if line.has_only_labels() => is_wider && (is_apart || are_remarks || widest <= 1 && line.filled() > 2),
            // Columns may be named for years.
            () => is_apart && widest <= 1 && line.contents[0] != Content::Value,
        };
        is_convincing && below > 0 && self.evenness(at) >= 60
    }

    /// Whether there are lines after the one at `start`, and all end with a separator.
    pub fn rows_end_empty(&self, start: usize) -> bool {
        let mut rows = self.lines.iter().filter(|line| line.start > start).peekable();
        rows.peek().is_some() && rows.all(Line::ends_empty)
    }

    pub fn looks_like_data(&self, at: usize) -> bool {
        let tops = if at + 1 == self.lines.len() { self.lines[at].contents.clone() } else { self.above_values(at) };
        tops.contains(&Content::Value) && (at + 1 == self.lines.len() || !tops.contains(&Content::Label))
    }

    /// Whether the line has units or more names where the rest have values, or names where the header has gaps.
    pub fn looks_like_header(&self, at: usize) -> bool {
        let Some(line) = self.lines.get(at).filter(|line| line.count(Content::Value) == 0) else { return false };
        let mut pairs = self.lines[at - 1].contents.iter().zip(&line.contents).skip(1);
        let fills_gap = line.has_only_labels() && pairs.any(|pair| pair == (&Content::Empty, &Content::Label));
        fills_gap || self.above_values(at).contains(&Content::Label)
    }

    pub fn has_only_values(&self, from: usize) -> bool {
        self.lines[from..].iter().all(|line| line.count(Content::Label) == 0)
    }
}
