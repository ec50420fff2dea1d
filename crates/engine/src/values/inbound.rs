//! Builds a table from the buffers that `lib/values/encoder.ts` fills.

use std::sync::Arc;

use pilaster_compute::select::{decode, with_nulls};
use pilaster_compute::value::parse_timestamp;
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Error, Field, Heap, Native, Result, Schema, Span, Table};
use pilaster_data::{TextBuilder, TimeUnit, bail, error, with_native};
use serde::Deserialize;

use super::MAX_SAFE_INTEGER;
use super::strings::{JoinedText, coded_if_repetitive, dictionary_of};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Import {
    length: usize,
    columns: Vec<(String, Encoded)>,
    floats: Option<Floats>,
    dates: Vec<String>,
    nan_as_null: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Floats {
    F32,
    F64,
}

#[derive(Debug, Deserialize)]
struct Encoded {
    /// One byte a row, set for a null.
    nulls: Option<usize>,
    values: Values,
}

/// Each `usize` is the position of a buffer among the request's. Booleans, times and lengths come as `f64`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Values {
    Nulls,
    Typed(Typed),
    Numbers(usize),
    Booleans(usize),
    Dates(usize),
    /// As `i128`.
    Bigints(usize),
    /// The first rows are `u16` codes into the first `labels` values, and each later value is a row.
    Text {
        codes: usize,
        labels: usize,
        values: JoinedText,
    },
    Coded {
        codes: Typed,
        labels: JoinedText,
    },
    Binary {
        lengths: usize,
        bytes: usize,
    },
    /// The rows that are not null.
    Vectors {
        size: u32,
        floats: usize,
    },
    Lists {
        lengths: usize,
        items: Box<Encoded>,
    },
    Structs(Vec<(String, Encoded)>),
}

#[derive(Debug, Deserialize)]
struct Typed {
    dtype: String,
    buffer: usize,
}

impl Typed {
    fn column(&self, buffers: &[Buffer]) -> Result<Column> {
        let dtype: DType = self.dtype.parse()?;
        Ok(Column::from_parts(dtype.clone(), dtype.width(), buffers[self.buffer].clone(), Heap::None))
    }
}

impl Import {
    pub(crate) fn table(&self, buffers: &[Buffer]) -> Result<Table> {
        Table::check_size(self.length, self.columns.len())?;
        let names = || self.columns.iter().map(|(name, _)| name.as_str());
        if let Some(unknown) = self.dates.iter().find(|date| names().all(|name| name != *date)) {
            return Err(Error::unknown("column", unknown, names()).context("dates"));
        }
        let columns = self.columns.iter().map(|(name, encoded)| {
            let column = self.column(encoded, self.length, buffers);
            let is_date = self.dates.contains(name);
            let column = column.and_then(|column| if is_date { timestamps(&column) } else { self.floats(column) });
            column.map_err(|error| error.context(format_args!("column \"{name}\"")))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        Table::new(schema_of(&self.columns, &columns), vec![Batch::new(columns, self.length)])
    }

    fn column(&self, encoded: &Encoded, len: usize, buffers: &[Buffer]) -> Result<Column> {
        let validity = encoded.nulls.map(|at| validity_of(&buffers[at], len)).transpose()?;
        let is_valid = |row: usize| validity.as_ref().is_none_or(|validity| validity[row] != 0);
        let numbers = |at: usize| buffers[at].typed::<f64>();
        let column = match &encoded.values {
            Values::Nulls => Column::nulls(&DType::Null, len)?,
            Values::Typed(typed) => typed.column(buffers)?,
            Values::Numbers(at) => self.plain_numbers(&buffers[*at])?,
            Values::Booleans(at) => Column::new(DType::Bool, Buf::collect(numbers(*at).iter().map(|&n| n as u8))?),
            Values::Dates(at) => {
                Column::new(DType::TIMESTAMP, Buf::collect(numbers(*at).iter().map(|&millis| millis as i64 * 1000))?)
            }
            Values::Bigints(at) => bigints(&buffers[*at])?,
            Values::Text { codes, labels, values } => {
                coded_if_repetitive(values.column(buffers, buffers[*codes].typed(), *labels)?)?
            }
            Values::Coded { codes, labels } => {
                coded(&codes.column(buffers)?.with_validity(validity.clone()), labels.column(buffers, &[], 0)?)?
            }
            Values::Binary { lengths, bytes } => {
                let mut values = TextBuilder::with_capacity(len)?;
                spans(numbers(*lengths))?.0.iter().try_for_each(|span| values.push(&buffers[*bytes][span.range()]))?;
                values.finish(DType::Binary)
            }
            Values::Vectors { size, floats } => {
                let mut given = buffers[*floats].typed::<f32>().chunks(*size as usize);
                let mut all = Buf::filled(len * *size as usize, 0_f32)?;
                let rows = all.chunks_mut(*size as usize).enumerate().filter(|(row, _)| is_valid(*row));
                rows.zip(&mut given).for_each(|((_, target), vector)| target.copy_from_slice(vector));
                Column::new(format!("vector({size})").parse()?, all)
            }
            Values::Lists { lengths, items } => {
                let (spans, count) = spans(numbers(*lengths))?;
                let items = self.floats(self.column(items, count, buffers)?)?;
                Column::with_heap(DType::List(Arc::new(items.dtype().clone())), spans, Heap::Items(Arc::new(items)))
            }
            Values::Structs(fields) => {
                let columns = fields.iter().map(|(_, field)| self.floats(self.column(field, len, buffers)?));
                let columns = columns.collect::<Result<Vec<_>>>()?;
                Column::from_fields(DType::Struct(schema_of(fields, &columns)), len, columns)?
            }
        };
        if column.len() != len {
            bail!(BadInput, "it has {} values where {len} are expected; it changed while it was read", column.len());
        }
        with_nulls(column, validity.as_ref())
    }

    /// Whole numbers become the narrowest of `i32` and `i64`, as in a CSV file.
    fn plain_numbers(&self, buffer: &Buffer) -> Result<Column> {
        let values = buffer.typed::<f64>();
        // Comparing bits leaves -0 a float.
        let all = |is_exact: fn(f64) -> bool| values.iter().all(|&value| is_exact(value));
        Ok(match self.floats != Some(Floats::F64) {
            true if all(|value| f64::from(value as i32).to_bits() == value.to_bits()) => {
                Column::new(DType::I32, Buf::collect(values.iter().map(|&value| value as i32))?)
            }
            true if all(|value| {
                value.abs() <= MAX_SAFE_INTEGER as f64 && (value as i64 as f64).to_bits() == value.to_bits()
            }) =>
            {
                Column::new(DType::I64, Buf::collect(values.iter().map(|&value| value as i64))?)
            }
            _ => Column::from_parts(DType::F64, size_of::<f64>(), buffer.clone(), Heap::None),
        })
    }

    /// Applies the options for floats.
    fn floats(&self, mut column: Column) -> Result<Column> {
        if let (DType::F64, Some(Floats::F32)) = (column.dtype(), self.floats) {
            let narrowed = Buf::collect(column.values::<f64>().iter().map(|&value| value as f32))?;
            column = Column::new(DType::F32, narrowed).with_validity(column.validity().cloned());
        }
        if !self.nan_as_null || !column.dtype().is_float() {
            return Ok(column);
        }
        let numbers = as_floats(&column)?;
        let validity = Buffer::from(Buf::collect(numbers.iter().map(|value| u8::from(!value.is_nan())))?);
        with_nulls(column, validity.contains(&0).then_some(&validity))
    }
}

fn schema_of(named: &[(String, Encoded)], columns: &[Column]) -> Schema {
    named.iter().zip(columns).map(|((name, _), column)| Field::new(name.as_str(), column.dtype().clone())).collect()
}

fn validity_of(bytes: &Buffer, len: usize) -> Result<Buffer> {
    if bytes.len() != len {
        bail!(BadInput, "its validity has {} bytes for {len} rows; it needs one byte a row", bytes.len());
    }
    Ok(Buf::collect(bytes.iter().map(|&byte| u8::from(byte == 0)))?.into())
}

/// Consecutive spans of these lengths, and their total.
fn spans(lengths: &[f64]) -> Result<(Buf<Span>, usize)> {
    let total = lengths.iter().sum::<f64>() as usize;
    Table::check_size(total, 1)?;
    let mut end = 0;
    let spans = Buf::collect(lengths.iter().map(|&len| {
        end += len as u32;
        Span { start: end - len as u32, len: len as u32 }
    }))?;
    Ok((spans, total))
}

fn bigints(buffer: &Buffer) -> Result<Column> {
    let values = buffer.typed::<i128>();
    Ok(if values.iter().all(|&value| i64::try_from(value).is_ok()) {
        Column::new(DType::I64, Buf::collect(values.iter().map(|&value| value as i64))?)
    } else if values.iter().all(|&value| u64::try_from(value).is_ok()) {
        Column::new(DType::U64, Buf::collect(values.iter().map(|&value| value as u64))?)
    } else {
        Column::from_parts(DType::decimal(38, 0)?, size_of::<i128>(), buffer.clone(), Heap::None)
    })
}

fn as_floats(column: &Column) -> Result<Buf<f64>> {
    let physical = super::form::physical_of(column);
    with_native!(physical, T => Buf::collect(column.values::<T>().iter().map(|value| value.to_f64())))
}

fn coded(given: &Column, labels: Column) -> Result<Column> {
    let count = labels.len();
    let mut codes = Buf::<u32>::for_overwrite(given.len())?;
    let mut validity = Buf::filled(given.len(), 1_u8)?;
    with_native!(super::form::physical_of(given), T => {
        for (row, (value, code)) in given.values::<T>().iter().zip(codes.iter_mut()).enumerate() {
            *code = value.to_i64() as u32;
            if (*code as usize) < count && f64::from(*code) == value.to_f64() {
                continue;
            }
            if given.is_valid(row) && (value.to_f64() >= 0.0 || value.is_nan()) {
                bail!(BadInput, "row {row} has the code {value:?}, but there are {count} labels, counted from 0");
            }
            (*code, validity[row]) = (0, 0);
        }
    });
    let validity = validity.contains(&0).then(|| validity.into());
    Ok(Column::coded(DType::String, codes, dictionary_of(labels)?)?.with_validity(validity))
}

/// Reads milliseconds or ISO text. NaN is a missing time.
fn timestamps(column: &Column) -> Result<Column> {
    let mut validity = Buf::collect((0..column.len()).map(|row| u8::from(column.is_valid(row))))?;
    let micros = match column.dtype() {
        DType::Timestamp(_) => return Ok(column.clone()),
        DType::Null => return Column::nulls(&DType::TIMESTAMP, column.len()),
        DType::String => Buf::try_collect(decode(column)?.text().iter().enumerate().map(|(row, text)| {
            let micros = if column.is_valid(row) { parse_timestamp(text, TimeUnit::Micro) } else { Some(0) };
            micros.ok_or_else(|| error!(BadInput, "row {row}: {:?} is not an ISO date", String::from_utf8_lossy(text)))
        }))?,
        dtype if dtype.is_numeric() => {
            Buf::try_collect(as_floats(column)?.iter().enumerate().map(|(row, &millis)| {
                validity[row] &= u8::from(!millis.is_nan());
                let micros = (millis.floor() as i64).checked_mul(1000).filter(|_| millis.abs() <= 8.64e15);
                match micros {
                    Some(micros) => Ok(micros + ((millis - millis.floor()) * 1000.0).round() as i64),
                    None if validity[row] == 0 => Ok(0),
                    None => Err(error!(Overflow, "row {row}: {millis} milliseconds is not a valid time")),
                }
            }))?
        }
        dtype => bail!(Type, "dates takes columns of milliseconds or ISO text, not {dtype}"),
    };
    Ok(Column::new(DType::TIMESTAMP, micros).with_validity(validity.contains(&0).then(|| validity.into())))
}
