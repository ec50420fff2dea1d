//! What is known of a list of files before their types are, and the profiles from which those follow.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pilaster_data::memory::check_cancelled;
use pilaster_data::{DType, Error, Result, bail};

use super::evidence::Place;
use super::file::CsvFile;
use super::footer::{Sums, Total, trim_end};
use super::layout::Layout;
use super::notices::Note;
use super::options::{ReadOptions, Spelling, Types};
use super::profile::{Lens, Profile};
use super::rows::Rows;
use crate::input::Input;

/// A file of up to this size is surveyed whole when it is opened.
const SMALL_FILE: u64 = 96 << 10;
const HEAD_SAMPLE: u64 = 48 << 10;
const SPOT_SAMPLE: u64 = 8 << 10;
const SPOTS: u64 = 6;
const SAMPLED_BYTES: u64 = 512 << 10;

#[derive(Debug)]
pub struct Sheet {
    pub file: Arc<CsvFile>,
    /// The field that holds each column.
    pub fields: Vec<usize>,
    pub total: Option<Total>,
    pub notes: Vec<Note>,
}

impl Sheet {
    /// The file as far as a row that may be a total.
    pub fn above_total(&self) -> Arc<CsvFile> {
        let Some(total) = &self.total else { return self.file.clone() };
        Arc::new(CsvFile { body: self.file.body.start..total.offset, ..(*self.file).clone() })
    }
}

#[derive(Debug)]
pub struct Outline {
    pub sheets: Vec<Sheet>,
    pub names: Vec<String>,
    /// How many of the last columns are left out if they prove empty.
    pub unnamed: usize,
    pub given: Vec<Option<DType>>,
    pub spelling: Spelling,
}

impl Outline {
    pub fn new(inputs: Vec<Input>, options: &ReadOptions) -> Result<Outline> {
        let spelling = Spelling::new(options)?;
        let detect = |input: Input| Layout::detect(input.decoded(options.encoding.as_deref())?, options);
        let layouts = inputs.into_iter().map(detect).collect::<Result<Vec<_>>>()?;
        let model = layouts.iter().find(|layout| !layout.names.is_empty());
        let (names, unnamed) = model.map_or((Vec::new(), 0), |model| (model.names.clone(), model.unnamed));
        let model = model.map_or(String::new(), |model| model.file.input.name().into());
        let given = given_types(options.types.as_ref(), &names)?;
        let is_by_name = matches!(options.types, Some(Types::Named(_)));
        let unnamed = given.iter().rev().take(unnamed).take_while(|given| given.is_none() || !is_by_name).count();
        let mut outline = Outline { sheets: Vec::new(), names, unnamed, given, spelling };
        for Layout { mut file, names, mut notes, .. } in layouts {
            let fields = match_columns(&outline.names, &model, &names, file.input.name())?;
            let total = trim_end(&mut file, options.skip_footer, &outline.spelling)?;
            // Rows are handed out before any sum is known when the caller gives every type.
            notes.extend(total.as_ref().filter(|_| outline.is_all_given()).map(|total| Note::total(total, false)));
            let total = total.filter(|_| !outline.is_all_given());
            outline.sheets.push(Sheet { file: Arc::new(file), fields, total, notes });
        }
        Ok(outline)
    }

    pub fn is_all_given(&self) -> bool {
        self.given[..self.given.len() - self.unnamed].iter().all(Option::is_some)
    }

    pub fn lens(&self, file: usize, column: usize) -> Lens<'_> {
        Lens { spelling: &self.spelling, given: self.given[column].as_ref(), file }
    }
}

fn given_types(types: Option<&Types>, names: &[String]) -> Result<Vec<Option<DType>>> {
    let parse = |name: &str| name.parse::<DType>().map_err(|error| error.context("`types`"));
    let named = match types {
        Some(Types::All(name)) => return Ok(vec![Some(parse(name)?); names.len()]),
        Some(Types::Named(named)) if !names.is_empty() => named,
        _ => return Ok(vec![None; names.len()]),
    };
    let (places, mut given) = (places(names), vec![None; names.len()]);
    for (name, dtype) in named {
        let column = places.get(name.as_str()).copied().or_else(|| {
            let mut alike = (0..names.len()).filter(|&column| names[column].to_lowercase() == name.to_lowercase());
            alike.next().filter(|_| alike.next().is_none())
        });
        let unknown = || Error::unknown("column", name, names.iter().map(String::as_str)).context("`types`");
        given[column.ok_or_else(unknown)?] = Some(parse(dtype)?);
    }
    Ok(given)
}

fn places(names: &[String]) -> HashMap<&str, usize> {
    names.iter().map(String::as_str).zip(0..).collect()
}

/// Where a file has each of the `columns` of the file `model`.
fn match_columns(columns: &[String], model: &str, names: &[String], file: &str) -> Result<Vec<usize>> {
    if names.is_empty() || names == columns {
        return Ok((0..columns.len()).collect());
    }
    let (wanted, found) = (places(columns), places(names));
    let missing = columns.iter().find(|name| !found.contains_key(name.as_str())).map(|name| (name, model, file));
    let extra = names.iter().find(|name| !wanted.contains_key(name.as_str())).map(|name| (name, file, model));
    if let Some((name, with, without)) = missing.or(extra) {
        bail!(BadInput, "{with} has a column \"{name}\" that {without} lacks; read them separately, or pass `names`");
    }
    Ok(columns.iter().map(|name| found[name.as_str()]).collect())
}

/// What some of the rows have shown.
#[derive(Clone, Debug)]
pub struct Survey {
    pub profiles: Vec<Profile>,
    /// For the files that may end in a total.
    pub sums: BTreeMap<usize, Sums>,
    pub rows: u64,
    pub bytes: u64,
}

/// The limits of a survey that passed over some rows.
#[derive(Debug)]
pub struct Gaps {
    /// Every row before this one was seen.
    pub first: Place,
    /// Places taken for the starts of rows. Should one prove not to be, the survey saw rows that do not exist.
    pub assumed: Vec<Place>,
}

impl Survey {
    pub fn new(outline: &Outline) -> Survey {
        Survey { profiles: vec![Profile::default(); outline.names.len()], sums: BTreeMap::new(), rows: 0, bytes: 0 }
    }

    /// Surveys the heads of the first files, and spots spread through them up to their ends.
    pub fn sample(outline: &Outline) -> Result<(Survey, Option<Gaps>)> {
        let (mut survey, mut first_gap, mut assumed) = (Survey::new(outline), None, Vec::new());
        for (index, sheet) in outline.sheets.iter().enumerate() {
            let file = sheet.above_total();
            let (start, len) = (file.body.start, file.body.end - file.body.start);
            if survey.bytes > SAMPLED_BYTES {
                first_gap.get_or_insert(Place { file: index, offset: start });
                break;
            }
            let head = file.rows_from(start..start + if len <= SMALL_FILE { len } else { HEAD_SAMPLE })?;
            survey.add(outline, index, &head)?;
            if head.span.end >= file.body.end {
                continue;
            }
            first_gap.get_or_insert(Place { file: index, offset: head.span.end });
            let room = (file.body.end - head.span.end).saturating_sub(SPOT_SAMPLE);
            for spot in (1..=SPOTS).map(|spot| head.span.end + room * spot / SPOTS) {
                if let Some(rows) = file.guess_rows(spot..spot + SPOT_SAMPLE)?.filter(|rows| rows.len > 0) {
                    assumed.push(Place { file: index, offset: rows.offset(0) });
                    survey.add(outline, index, &rows)?;
                }
            }
        }
        Ok((survey, first_gap.map(|first| Gaps { first, assumed })))
    }

    pub fn add(&mut self, outline: &Outline, file: usize, rows: &Rows) -> Result<()> {
        let sheet = &outline.sheets[file];
        for (column, profile) in self.profiles.iter_mut().enumerate().filter(|_| rows.len > 0) {
            let is_given_text = outline.given[column].as_ref().is_some_and(DType::is_bytes) && profile.is_filled;
            if !is_given_text && !profile.is_prose() {
                profile.add_column(rows, sheet.fields[column], outline.lens(file, column))?;
            }
        }
        if let Some(total) = &sheet.total {
            self.add_sums(file, &total.sum(rows, &outline.spelling));
        }
        self.rows += rows.len as u64;
        self.bytes += rows.span.end - rows.span.start;
        check_cancelled()
    }

    fn add_sums(&mut self, file: usize, more: &Sums) {
        let sums = self.sums.entry(file).or_insert_with(|| vec![[0.0; 2]; more.len()]);
        sums.as_flattened_mut().iter_mut().zip(more.as_flattened()).for_each(|(sum, more)| *sum += more);
    }

    pub fn merge(&mut self, other: &Survey) {
        self.profiles.iter_mut().zip(&other.profiles).for_each(|(profile, other)| profile.merge(other));
        other.sums.iter().for_each(|(&file, sums)| self.add_sums(file, sums));
        self.rows += other.rows;
        self.bytes += other.bytes;
    }
}
