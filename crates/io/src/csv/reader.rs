//! A list of CSV files with a schema: its scans, and the pass that settles a schema guessed from a sample.

use std::iter::{empty, once};
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::source::{Morsel, Scan, ScanRequest};
use pilaster_data::{Batch, Column, Error, Field, Notice, Result, Schema, error};

use super::chunks::Chunks;
use super::decode::Decoder;
use super::evidence::Place;
use super::file::{CsvFile, Fault, shown};
use super::notices::{Log, Note, column_note, misfit_error};
use super::options::ReadOptions;
use super::profile::{Kind, Reading};
use super::rows::Rows;
use super::survey::{Gaps, Outline, Survey};
use crate::input::Input;
use crate::reader::{Batches, Chain, Reader, ReaderPass, numbered};

/// Reads each file's header and a sample of the rows.
pub fn open(inputs: Vec<Input>, options: ReadOptions) -> Result<Arc<dyn Reader>> {
    let outline = Arc::new(Outline::new(inputs, &options)?);
    let (survey, gaps) = Survey::sample(&outline)?;
    CsvReader::bind(outline, survey, gaps)
}

#[derive(Clone, Debug)]
struct CsvReader(Arc<Binding>);

#[derive(Debug)]
struct Binding {
    outline: Arc<Outline>,
    /// Without the totals that are left out.
    files: Vec<Arc<CsvFile>>,
    survey: Survey,
    /// `None` once every row has been surveyed.
    gaps: Option<Gaps>,
    /// Those past the schema's end are of unnamed columns that are empty.
    readings: Vec<Reading>,
    schema: Schema,
    /// Whether a types pass is on offer.
    can_rebind: bool,
    notes: Vec<(usize, Note)>,
    log: Log,
}

impl CsvReader {
    fn bind(outline: Arc<Outline>, mut survey: Survey, gaps: Option<Gaps>) -> Result<Arc<dyn Reader>> {
        let (mut files, mut notes) = (Vec::new(), Vec::new());
        for (index, sheet) in outline.sheets.iter().enumerate() {
            notes.extend(sheet.notes.iter().map(|note| (index, note.clone())));
            files.push(sheet.above_total());
            if let Some(total) = sheet.total.as_ref().filter(|_| gaps.is_none()) {
                let is_sum = survey.sums.get(&index).is_some_and(|sums| total.is_sum(sums));
                notes.push((index, Note::total(total, is_sum)));
                if !is_sum {
                    files[index] = sheet.file.clone();
                    survey.add(&outline, index, &sheet.file.rows_from(total.offset..sheet.file.body.end)?)?;
                }
            }
        }
        let profiles = survey.profiles.iter().enumerate();
        let readings: Vec<_> = profiles.map(|(column, profile)| profile.reading(outline.lens(0, column))).collect();
        let empty = survey.profiles.iter().rev().take(outline.unnamed).take_while(|column| !column.is_filled).count();
        notes.extend((empty > 0).then(|| (0, Note::empty_column())));
        let fields = outline.names.iter().zip(&readings).take(readings.len() - empty);
        let schema = fields.map(|(name, reading)| Field::new(name.as_str(), reading.dtype.clone())).collect();
        let is_unsure = readings.iter().any(|reading| matches!(reading.kind, Kind::Unsure(_)));
        let is_covered = outline.given[..readings.len() - empty].iter().all(Option::is_some) && !is_unsure;
        let can_rebind = gaps.is_some() && !is_covered;
        let binding =
            Binding { outline, files, survey, gaps, readings, schema, can_rebind, notes, log: Log::default() };
        Ok(Arc::new(CsvReader(Arc::new(binding))))
    }
}

fn rebind() -> Error {
    error!(Rebind, "a row of a CSV file disagrees with the types guessed from a sample")
}

impl Binding {
    /// Fails if the column cannot be read before all rows are surveyed, or at all.
    fn check_readable(&self, column: usize) -> Result<()> {
        let (profile, reading) = (&self.survey.profiles[column], &self.readings[column]);
        match (reading.kind, &self.outline.given[column], &self.gaps) {
            (Kind::Unsure(_), Some(_), Some(_)) => Err(rebind()),
            (Kind::Unsure(doubt), Some(_), None) => profile.doubtful(doubt).map_or(Ok(()), |place| {
                let error = misfit_error(&self.outline.names[column], &self.shown_cell(place, column)?, reading);
                Err(Fault::at(place.offset, error).locate(&self.files[place.file].input))
            }),
            // The notice must name the very first cell that is no number.
            (Kind::Text, None, Some(gaps)) if profile.spoiler().is_some_and(|(place, _)| place >= gaps.first) => {
                Err(rebind())
            }
            _ => Ok(()),
        }
    }

    fn shown_cell(&self, place: Place, column: usize) -> Result<String> {
        let rows = self.files[place.file].rows_from(place.offset..place.offset + 1)?;
        Ok(shown(if rows.len == 0 { b"" } else { rows.cell(0, self.outline.sheets[place.file].fields[column]) }))
    }

    /// A place in this chunk that the sample took for the start of a row must be one.
    fn check_assumed(&self, file: usize, rows: &Rows) -> Result<()> {
        let assumed = self.gaps.iter().flat_map(|gaps| &gaps.assumed);
        let mut here = assumed.filter(|place| place.file == file && rows.span.contains(&place.offset));
        let is_right = here.all(|place| (0..rows.len).any(|row| rows.offset(row) == place.offset));
        if is_right || !self.can_rebind { Ok(()) } else { Err(rebind()) }
    }

    fn batch(&self, file: usize, rows: &Rows, columns: &[usize]) -> Result<Batch> {
        let fields = &self.outline.sheets[file].fields;
        for &field in &fields[self.schema.len()..] {
            if let Some(row) = rows.cells(field)?.bounds().position(|(start, end)| start < end) {
                let error = error!(BadInput, "the last column has a value but no name; give it one with `names`");
                return Err(self.disagreement(file, rows.offset(row), error));
            }
        }
        let decode = |&column: &usize| -> Result<Column> {
            let (reading, lens) = (&self.readings[column], self.outline.lens(file, column));
            let guess = self.gaps.as_ref().map(|_| &self.survey.profiles[column]);
            Decoder { rows, column: fields[column], reading, lens, guess, misfits: None }.decode()?.map_err(|row| {
                let error = misfit_error(&self.outline.names[column], &shown(rows.cell(row, fields[column])), reading);
                self.disagreement(file, rows.offset(row), error)
            })
        };
        Ok(Batch::new(columns.iter().map(decode).collect::<Result<_>>()?, rows.len))
    }

    fn disagreement(&self, file: usize, offset: u64, error: Error) -> Error {
        if self.can_rebind { rebind() } else { Fault::at(offset, error).locate(&self.files[file].input) }
    }
}

impl Reader for CsvReader {
    fn schema(&self) -> &Schema {
        &self.0.schema
    }

    fn estimated_rows(&self) -> usize {
        let bytes: u64 = self.0.files.iter().map(|file| file.body.end - file.body.start).sum();
        (bytes as f64 * self.0.survey.rows as f64 / self.0.survey.bytes.max(1) as f64).round() as usize
    }

    fn scan(&self, file: usize, request: &ScanRequest) -> Result<Box<dyn Scan>> {
        let (binding, columns) = (self.0.clone(), request.columns.clone());
        if binding.gaps.is_some() && binding.outline.sheets[file].total.is_some() {
            return Err(rebind());
        }
        columns.iter().try_for_each(|&column| binding.check_readable(column))?;
        binding.log.read_columns(&columns);
        let chunks = Chunks::new(binding.files[file].clone(), binding.files[file].chunk_bytes());
        // In a column of another type, a name would not go unnoticed.
        let is_all_text = columns.iter().all(|&column| binding.readings[column].dtype.is_bytes());
        Ok(numbered(chunks.count(), move |chunk| {
            let rows = chunks.rows(chunk)?;
            binding.check_assumed(file, &rows)?;
            binding.log.read_rows(file, &rows);
            if is_all_text {
                binding.log.seek_header(file, &rows, &binding.files[file].header);
            }
            Ok(match rows.len {
                0 => Box::new(empty()),
                _ => Box::new(once(binding.batch(file, &rows, &columns))) as Batches,
            })
        }))
    }

    fn settle(&self) -> Result<Option<Box<dyn ReaderPass>>> {
        if !self.0.can_rebind {
            return Ok(None);
        }
        let outline = &self.0.outline;
        let survey = Arc::new(Mutex::new(Survey::new(outline)));
        let scan_of = |(index, file): (usize, &Arc<CsvFile>)| {
            let (outline, survey, chunks) =
                (outline.clone(), survey.clone(), Chunks::new(file.clone(), file.chunk_bytes()));
            numbered(chunks.count(), move |chunk| {
                let mut part = Survey::new(&outline);
                part.add(&outline, index, &chunks.rows(chunk)?)?;
                survey.lock().merge(&part);
                Ok(Box::new(empty()))
            })
        };
        let scans = Chain::new(self.0.files.iter().enumerate().map(scan_of).collect());
        Ok(Some(Box::new(Pass { scans, outline: outline.clone(), survey })))
    }

    fn notices(&self) -> Vec<Notice> {
        let Binding { outline, files, survey, readings, notes, log, .. } = &*self.0;
        let mut notes = notes.clone();
        let has_decimal_commas = readings.iter().any(|reading| reading.kind == Kind::Number(1))
            || files.first().is_some_and(|file| file.dialect.delimiter == Some(b';'));
        for column in log.columns() {
            let shown = |place| self.0.shown_cell(place, column).unwrap_or_default();
            let (name, profile) = (&outline.names[column], &survey.profiles[column]);
            let is_given = outline.given[column].is_some();
            notes.extend(column_note(name, profile, &readings[column], is_given, has_decimal_commas, shown));
        }
        log.notices(files, notes)
    }
}

struct Pass {
    scans: Chain,
    outline: Arc<Outline>,
    survey: Arc<Mutex<Survey>>,
}

impl Scan for Pass {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        self.scans.next_morsel()
    }

    fn estimated_morsels(&self) -> usize {
        self.scans.estimated_morsels()
    }
}

impl ReaderPass for Pass {
    fn settled(&self) -> Result<Arc<dyn Reader>> {
        CsvReader::bind(self.outline.clone(), self.survey.lock().clone(), None)
    }
}
