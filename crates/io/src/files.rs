//! A list of files as one [`Source`]: a format's reader, with folder columns added and the caller's columns chosen.

use std::sync::Arc;

use pilaster_data::source::{ColumnRange, Morsel, Scan, ScanRequest, Source, Statistics, TypesPass};
use pilaster_data::{Batch, Buf, Column, DType, Error, Field, Notice, Result, Schema, Table, bail};
use serde::Deserialize;

use crate::partition::{Partition, repeat};
use crate::range::overlaps;
use crate::reader::{Chain, Reader, ReaderPass, mapped};
use crate::{Format, Input};

/// The options of every format's reader.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FileOptions {
    columns: Option<Vec<String>>,
    #[serde(rename = "type")]
    floats: Floats,
    hive_partitioning: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Floats {
    F32,
    #[default]
    F64,
}

#[derive(Clone, Debug)]
enum Origin {
    Stored(usize),
    /// Stored as `f64`, and wanted as `f32`.
    Narrowed(usize),
    /// A value for each file.
    Folder(Column),
}

#[derive(Clone, Debug)]
pub(crate) struct Files {
    format: Format,
    inputs: Arc<[Input]>,
    options: FileOptions,
    reader: Arc<dyn Reader>,
    schema: Schema,
    origins: Arc<[Origin]>,
}

impl Files {
    pub fn new(format: Format, inputs: Arc<[Input]>, options: FileOptions, reader: Arc<dyn Reader>) -> Result<Files> {
        let stored = reader.schema().iter().enumerate().map(|(index, field)| match (&field.dtype, options.floats) {
            (DType::F64, Floats::F32) => (Field::new(field.name.clone(), DType::F32), Origin::Narrowed(index)),
            _ => (field.clone(), Origin::Stored(index)),
        });
        let mut all: Vec<(Field, Origin)> = stored.collect();
        if options.hive_partitioning != Some(false) {
            let partitions = Partition::find(&inputs, &*reader)?;
            all.extend(partitions.into_iter().map(|partition| (partition.field, Origin::Folder(partition.values))));
        }
        if let Some(names) = &options.columns {
            all = match choose(&all, names) {
                // A key that the sample lacks may yet turn up.
                Err(_) if reader.may_gain_columns() => return Files::new(format, inputs, options, settle_now(reader)?),
                chosen => chosen?,
            };
        }
        Table::check_size(0, all.len())?;
        let (schema, origins): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        Ok(Files { format, inputs, options, reader, schema: schema.into(), origins: origins.into() })
    }

    fn may_match(&self, file: usize, range: &ColumnRange) -> bool {
        let Origin::Folder(values) = &self.origins[range.column] else { return true };
        let value = values.scalar_at(file);
        !value.is_null() && overlaps(range, &value, &value)
    }

    fn scan_file(&self, file: usize, request: &ScanRequest, stored: &ScanRequest) -> Result<Box<dyn Scan>> {
        let origins: Vec<Origin> = request.columns.iter().map(|&column| self.origins[column].clone()).collect();
        Ok(mapped(self.reader.scan(file, stored)?, move |Batch { columns, len }| {
            let mut stored = columns.into_iter();
            let mut next = || stored.next().expect("a reader gives the columns asked for");
            let columns = origins.iter().map(|origin| match origin {
                Origin::Stored(_) => Ok(next()),
                Origin::Narrowed(_) => narrow(&next()),
                Origin::Folder(values) => repeat(&values.slice(file..file + 1), len),
            });
            Ok(Batch::new(columns.collect::<Result<_>>()?, len))
        }))
    }
}

/// Takes the types pass on this thread.
fn settle_now(reader: Arc<dyn Reader>) -> Result<Arc<dyn Reader>> {
    let Some(pass) = reader.settle()? else { return Ok(reader) };
    while let Some(mut morsel) = pass.next_morsel()? {
        pilaster_data::memory::check_cancelled()?;
        morsel.batches.try_for_each(|batch| batch.map(drop))?;
    }
    pass.finish()?;
    pass.settled()
}

/// The column of that name, or else its only match in another case.
pub(crate) fn find_column(fields: &[Field], name: &str) -> Result<usize> {
    let mut alike = (0..fields.len()).filter(|&at| fields[at].name.to_lowercase() == name.to_lowercase());
    let exact = fields.iter().position(|field| *field.name == *name);
    let found = exact.or_else(|| alike.next().filter(|_| alike.next().is_none()));
    found.ok_or_else(|| Error::unknown("column", name, fields.iter().map(|field| &*field.name)))
}

fn choose(all: &[(Field, Origin)], names: &[String]) -> Result<Vec<(Field, Origin)>> {
    let fields: Vec<Field> = all.iter().map(|(field, _)| field.clone()).collect();
    let mut taken = vec![false; all.len()];
    let chosen = names.iter().map(|name| {
        let column = find_column(&fields, name)?;
        if std::mem::replace(&mut taken[column], true) {
            bail!(BadInput, "the option `columns` names \"{name}\" twice");
        }
        Ok(all[column].clone())
    });
    chosen.collect()
}

fn narrow(column: &Column) -> Result<Column> {
    let floats = Buf::collect(column.values::<f64>().iter().map(|&value| value as f32))?;
    Ok(Column::new(DType::F32, floats).with_validity(column.validity().cloned()))
}

impl Source for Files {
    fn describe(&self) -> String {
        let (format, first) = (self.format.title(), self.inputs[0].name());
        match self.inputs.len() - 1 {
            0 => format!("{format} {first}"),
            more => format!("{format} {first} and {more} more"),
        }
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn estimated_rows(&self) -> usize {
        self.reader.estimated_rows()
    }

    fn statistics(&self, column: usize) -> Statistics {
        match self.origins[column] {
            Origin::Stored(stored) | Origin::Narrowed(stored) => self.reader.statistics(stored),
            Origin::Folder(_) => Statistics { distinct: Some(self.inputs.len() as f64), range: None },
        }
    }

    fn scan(&self, request: ScanRequest) -> Result<Box<dyn Scan>> {
        let columns = request.columns.iter().filter_map(|&column| match self.origins[column] {
            Origin::Stored(stored) | Origin::Narrowed(stored) => Some(stored),
            Origin::Folder(_) => None,
        });
        let ranges = request.ranges.iter().filter_map(|range| match self.origins[range.column] {
            Origin::Stored(column) => Some(ColumnRange { column, ..range.clone() }),
            _ => None,
        });
        let stored = ScanRequest { columns: columns.collect(), ranges: ranges.collect() };
        let is_wanted = |&file: &usize| request.ranges.iter().all(|range| self.may_match(file, range));
        // Every file has a say in types that are still a guess.
        let is_guess = !(0..self.inputs.len()).all(|file| is_wanted(&file)) && self.reader.settle()?.is_some();
        let files = (0..self.inputs.len()).filter(|file| is_guess || is_wanted(file));
        let scans = files.map(|file| self.scan_file(file, &request, &stored));
        Ok(Box::new(Chain::new(scans.collect::<Result<_>>()?)))
    }

    fn settle(&self) -> Result<Option<Box<dyn TypesPass>>> {
        Ok(self.reader.settle()?.map(|pass| Box::new(Pass { files: self.clone(), pass }) as _))
    }

    fn notices(&self) -> Vec<Notice> {
        self.reader.notices()
    }
}

struct Pass {
    files: Files,
    pass: Box<dyn ReaderPass>,
}

impl Scan for Pass {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        self.pass.next_morsel()
    }

    fn estimated_morsels(&self) -> usize {
        self.pass.estimated_morsels()
    }

    fn finish(&self) -> Result<()> {
        self.pass.finish()
    }
}

impl TypesPass for Pass {
    fn settled(&self) -> Result<Arc<dyn Source>> {
        let Files { format, inputs, options, .. } = self.files.clone();
        Ok(Arc::new(Files::new(format, inputs, options, self.pass.settled()?)?))
    }
}
