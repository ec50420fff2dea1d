//! Files that carry their own schema, and a list of them as one reader, with columns matched by name.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use pilaster_data::memory::check_cancelled;
use pilaster_data::source::{ColumnRange, Scan, ScanRequest, Statistics};
use pilaster_data::{Batch, Column, DType, Error, Field, Result, Schema, bail};

use crate::Input;
use crate::reader::{Reader, mapped};
use crate::unify::{common_type, conform};

pub(crate) trait TypedFile: Debug + Send + Sync + 'static {
    fn name(&self) -> &str;

    fn columns(&self) -> &Columns;

    fn rows(&self) -> usize;

    fn statistics(&self, _column: usize) -> Statistics {
        Statistics::default()
    }

    fn partition_type(&self, _name: &str) -> Option<DType> {
        None
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn Scan>>;
}

/// A file's columns. One whose type cannot be read is an error only to a scan that wants it.
#[derive(Debug)]
pub(crate) struct Columns {
    pub schema: Schema,
    refusals: Vec<Option<Error>>,
}

impl Columns {
    /// A repeated name gets a number that makes it fresh.
    pub fn new<'a>(columns: impl Iterator<Item = (&'a str, Result<DType>)>) -> Columns {
        let columns: Vec<_> = columns.collect();
        let mut taken: HashSet<String> = columns.iter().map(|&(name, _)| name.to_owned()).collect();
        let mut repeats: HashMap<&str, usize> = HashMap::new();
        let fields = columns.iter().map(|(name, dtype)| {
            let (mut fresh, count) =
                (name.to_string(), repeats.entry(name).and_modify(|count| *count += 1).or_insert(0));
            while *count > 0 && !taken.insert(fresh.clone()) {
                fresh = format!("{name}_{}", *count + 1);
                *count += usize::from(taken.contains(&fresh));
            }
            Field::new(fresh, dtype.clone().unwrap_or(DType::Null))
        });
        Columns { schema: fields.collect(), refusals: columns.into_iter().map(|(_, dtype)| dtype.err()).collect() }
    }
}

#[derive(Debug)]
struct Member {
    file: Arc<dyn TypedFile>,
    /// For each column of the union, its place in the file.
    places: HashMap<usize, usize>,
}

#[derive(Debug)]
struct Union {
    schema: Schema,
    members: Vec<Member>,
}

pub(crate) fn reader<F: TypedFile>(inputs: Vec<Input>, open: fn(Input) -> Result<F>) -> Result<Arc<dyn Reader>> {
    let (mut fields, mut numbers, mut members) = (Vec::<Field>::new(), HashMap::new(), Vec::new());
    for input in inputs {
        check_cancelled()?;
        let (file, mut places) = (open(input)?, HashMap::new());
        for (place, field) in file.columns().schema.iter().enumerate() {
            let column = *numbers.entry(field.name.clone()).or_insert_with(|| {
                fields.push(field.clone());
                fields.len() - 1
            });
            let Some(common) = common_type(&fields[column].dtype, &field.dtype) else {
                let (Field { name, dtype }, earlier, file) = (field, &fields[column].dtype, file.name());
                bail!(
                    Type,
                    "column \"{name}\" is {dtype} in {file}, but {earlier} in the files before it; read them apart"
                )
            };
            fields[column].dtype = common;
            places.insert(column, place);
        }
        members.push(Member { file: Arc::new(file), places });
    }
    Ok(Arc::new(Union { schema: fields.into(), members }))
}

impl Union {
    /// The column's place in the file, if it is there with the union's type.
    fn unchanged(&self, member: &Member, column: usize) -> Option<usize> {
        let same = |&place: &usize| member.file.columns().schema[place].dtype == self.schema[column].dtype;
        member.places.get(&column).copied().filter(same)
    }
}

impl Reader for Union {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn estimated_rows(&self) -> usize {
        self.members.iter().fold(0, |rows, member| rows.saturating_add(member.file.rows()))
    }

    fn statistics(&self, column: usize) -> Statistics {
        let of = |member: &Member| self.unchanged(member, column).map(|place| member.file.statistics(place));
        self.members.iter().map(|member| of(member).unwrap_or_default()).reduce(combine).unwrap_or_default()
    }

    fn partition_type(&self, name: &str) -> Option<DType> {
        self.members[0].file.partition_type(name)
    }

    fn scan(&self, file: usize, request: &ScanRequest) -> Result<Box<dyn Scan>> {
        let member @ Member { file, places } = &self.members[file];
        let mut columns: Vec<usize> = request.columns.iter().filter_map(|column| places.get(column).copied()).collect();
        columns.sort_unstable();
        columns.dedup();
        for &place in &columns {
            if let Some(refusal) = &file.columns().refusals[place] {
                let (name, file) = (&file.columns().schema[place].name, file.name());
                bail!(Unsupported, "cannot read column \"{name}\" of {file}: {refusal}; leave it out with `columns`");
            }
        }
        let position = |column| places.get(column).and_then(|place| columns.binary_search(place).ok());
        let wanted: Vec<_> =
            request.columns.iter().map(|column| (position(column), self.schema[*column].clone())).collect();
        let ranges = request.ranges.iter();
        let ranges = ranges
            .filter_map(|range| Some(ColumnRange { column: self.unchanged(member, range.column)?, ..range.clone() }));
        let name = file.name().to_owned();
        Ok(mapped(file.clone().scan(ScanRequest { columns, ranges: ranges.collect() })?, move |batch| {
            let columns = wanted.iter().map(|(position, field)| match position {
                Some(position) => conform(&batch.columns[*position], &field.dtype)
                    .map_err(|error| error.context(format_args!("column \"{}\" of {name}", field.name))),
                None => Column::nulls(&field.dtype, batch.len),
            });
            Ok(Batch::new(columns.collect::<Result<_>>()?, batch.len))
        }))
    }
}

/// The statistics of two runs of rows together.
pub(crate) fn combine(a: Statistics, b: Statistics) -> Statistics {
    Statistics {
        distinct: a.distinct.zip(b.distinct).map(|(a, b)| a.max(b)),
        range: a.range.zip(b.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
    }
}
