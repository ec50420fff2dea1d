//! JSON lines from a feed, read as their declared types. A bad one is left out.

use pilaster_compute::select::{set_rows, take_batch};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Field, Result, Schema};

use super::build::{Plan, Rows};
use super::chunks::CHUNK_BYTES;
use super::cursor::{Cursor, Fault, PADDING};
use super::shape::Kind;
use crate::csv::shown;
use crate::feed::{Rejects, instant};

/// With `is_usual`, the commonest types take only their usual spelling, which is quicker.
fn plan(schema: &Schema, is_usual: bool) -> Plan {
    let kind = |dtype: &DType| match dtype {
        DType::Timestamp(_) => Kind::Any,
        DType::F64 if is_usual => Kind::F64,
        DType::I32 if is_usual => Kind::I32,
        DType::I64 if is_usual => Kind::I64,
        DType::Bool if is_usual => Kind::Bool,
        _ => Kind::Given(dtype.clone()),
    };
    let fields: Vec<_> = schema.iter().map(|field| (field.name.clone(), kind(&field.dtype))).collect();
    Plan::record(&fields, |_| true, true)
}

pub(crate) fn decode_lines(
    mut text: &[u8],
    schema: &Schema,
    rejects: &mut Rejects,
    take: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let usual = plan(schema, true);
    while !text.is_empty() {
        let past = text.get(CHUNK_BYTES..).and_then(|rest| memchr::memchr(b'\n', rest));
        let (lines, rest) = text.split_at(past.map_or(text.len(), |at| CHUNK_BYTES + at + 1));
        let chunk = super::chunks::pad(Buf::copied(lines)?)?;
        let batch = match records(&chunk, &usual, None)? {
            Some(batch) => Some(batch),
            None => records(&chunk, &plan(schema, false), Some(rejects))?,
        };
        batch.map_or(Ok(()), |batch| take(with_timestamps(batch, schema, rejects)?))?;
        text = rest;
    }
    Ok(())
}

/// Without `rejects`, it gives up at the first record that does not fit.
fn records(chunk: &Buffer, plan: &Plan, mut rejects: Option<&mut Rejects>) -> Result<Option<Batch>> {
    let text = &chunk[..chunk.len() - PADDING];
    let mut rows = Rows::new(plan, memchr::memchr_iter(b'\n', text).count())?;
    let mut cursor = Cursor { bytes: chunk, at: 0, by_lines: true };
    loop {
        while cursor.peek() == b'\n' {
            cursor.at += 1;
        }
        if cursor.is_done() {
            return rows.finish(chunk).map(Some);
        }
        let start = cursor.at;
        let outcome = if cursor.peek() == b'{' { rows.push(&mut cursor) } else { Err(cursor.expected("an object")) };
        let Err(fault) = outcome else { continue };
        let Some(rejects) = &mut rejects else { return Ok(None) };
        let why = match *fault {
            Fault::Failed(error) => return Err(error),
            Fault::Bad { why, .. } => why,
            Fault::Surprise => "a value is not of its declared type".into(),
        };
        cursor.at = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |len| start + len);
        rejects.add_line(&text[start..cursor.at], || why);
    }
}

/// Timestamps have been read as text, since they come as strings and as numbers.
fn with_timestamps(mut batch: Batch, schema: &Schema, rejects: &mut Rejects) -> Result<Batch> {
    let mut is_good = Buf::filled(batch.len, 1_u8)?;
    for (column, Field { name, dtype }) in batch.columns.iter_mut().zip(&**schema) {
        let &DType::Timestamp(unit) = dtype else { continue };
        let mut values = Buf::filled(batch.len, 0_i64)?;
        for (row, text) in column.text().iter().enumerate().filter(|&(row, _)| column.is_valid(row)) {
            match instant(text, unit) {
                Some(value) => values[row] = value,
                None if std::mem::take(&mut is_good[row]) == 0 => {}
                None => rejects.add(|| format!("under \"{name}\", {} is not a value of type {dtype}", shown(text))),
            }
        }
        *column = Column::new(dtype.clone(), values).with_validity(column.validity().cloned());
    }
    if is_good.contains(&0) { take_batch(&batch, &set_rows(&is_good)?) } else { Ok(batch) }
}
