//! What a caller can say about a file.

use std::collections::BTreeMap;

use pilaster_compute::value::Zone;
use pilaster_data::{Result, bail};
use serde::{Deserialize, Deserializer};

use super::number::Notation;
use super::record::Dialect;

/// Where an option is doubly optional, `Some(None)` is an explicit null.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadOptions {
    #[serde(deserialize_with = "nullable")]
    pub delimiter: Option<Option<char>>,
    #[serde(deserialize_with = "nullable")]
    pub quote: Option<Option<char>>,
    pub comment: Option<String>,
    pub keep_empty_rows: bool,
    pub skip_rows: Option<u64>,
    pub header: Option<bool>,
    pub names: Option<Vec<String>>,
    pub skip_footer: Option<u64>,
    pub on_bad_row: OnBadRow,
    pub encoding: Option<String>,
    pub types: Option<Types>,
    pub trim: Option<bool>,
    pub null_values: Option<Vec<String>>,
    pub decimal_mark: Option<char>,
    #[serde(deserialize_with = "nullable")]
    pub thousands: Option<Option<char>>,
    pub date_format: Option<String>,
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OnBadRow {
    #[default]
    Error,
    Skip,
    Pad,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a type's name, or an object of column names and type names")]
pub enum Types {
    All(String),
    Named(BTreeMap<String, String>),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct WriteOptions {
    pub delimiter: Option<char>,
    pub header: Option<bool>,
    pub spreadsheet: bool,
}

fn nullable<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<char>>, D::Error> {
    Option::deserialize(from).map(Some)
}

/// A character that can give a file its structure.
pub fn structural(option: &str, character: char) -> Result<u8> {
    if !character.is_ascii() || matches!(character, '\r' | '\n' | '\0') {
        bail!(BadInput, "`{option}` must be one ASCII character other than a line break, not {character:?}");
    }
    Ok(character as u8)
}

impl ReadOptions {
    /// The dialect as far as the options give it.
    pub(super) fn dialect(&self) -> Result<Dialect> {
        let delimiter = self.delimiter.flatten().map(|given| structural("delimiter", given)).transpose()?;
        let quote = self.quote.unwrap_or((self.delimiter != Some(None)).then_some('"'));
        let quote = quote.map(|given| structural("quote", given)).transpose()?;
        if delimiter.is_some() && delimiter == quote {
            bail!(BadInput, "`delimiter` and `quote` must differ");
        }
        if self.comment.as_ref().is_some_and(|comment| comment.is_empty() || comment.contains(['\r', '\n'])) {
            bail!(BadInput, "`comment` must be the text that starts a comment line, such as \"#\"");
        }
        let comment = self.comment.as_ref().map(|comment| comment.as_bytes().into());
        Ok(Dialect { delimiter, quote, comment, trim: self.trim.unwrap_or(true) })
    }
}

/// How the text of a cell becomes a value.
#[derive(Debug)]
pub struct Spelling {
    /// With a decimal point, then with a decimal comma, unless the options rule it out.
    pub notations: [Option<Notation>; 2],
    pub null_values: Option<Vec<String>>,
    pub date_format: Option<String>,
    pub zone: Option<Zone>,
}

impl Spelling {
    pub fn new(options: &ReadOptions) -> Result<Spelling> {
        if options.decimal_mark.is_some_and(|mark| !matches!(mark, '.' | ',')) {
            bail!(BadInput, "`decimalMark` must be \".\" or \",\"");
        }
        if options.thousands.flatten().is_some_and(|mark| mark.is_alphanumeric() || Some(mark) == options.decimal_mark)
        {
            bail!(BadInput, "`thousands` must be a mark that differs from `decimalMark`, or null");
        }
        let notations = ['.', ','].map(|mark| {
            let allowed = options.decimal_mark.is_none_or(|given| given == mark);
            (allowed && options.thousands != Some(Some(mark)))
                .then_some(Notation { decimal: mark as u8, thousands: options.thousands })
        });
        if options.date_format.as_ref().is_some_and(|format| !format.contains('%')) {
            bail!(BadInput, "`dateFormat` takes strptime fields, as in \"%d/%m/%Y\"");
        }
        Ok(Spelling {
            notations,
            null_values: options.null_values.clone(),
            date_format: options.date_format.clone(),
            zone: options.time_zone.as_deref().map(Zone::get).transpose()?,
        })
    }

    /// Whether a cell is null in a column that is not text.
    #[inline]
    pub fn is_missing(&self, cell: &[u8]) -> bool {
        match &self.null_values {
            _ if cell.is_empty() => true,
            Some(words) => words.iter().any(|word| word.as_bytes() == cell),
            None => is_null_word(cell),
        }
    }
}

#[inline]
pub fn is_null_word(cell: &[u8]) -> bool {
    matches!(cell, [b'n' | b'N' | b'#' | b'\\', ..])
        && ["NA", "N/A", "#N/A", "null", "\\N"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}
