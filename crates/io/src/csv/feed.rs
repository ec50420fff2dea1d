//! Comma-separated records from a feed, read as their declared types. A bad one is left out.

use std::cell::RefCell;

use pilaster_compute::select::{set_rows, take_batch};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Result, Scalar, Schema};

use super::decode::Decoder;
use super::file::{CsvFile, MARGIN, Window, shown};
use super::options::{OnBadRow, ReadOptions, Spelling};
use super::profile::{Kind, Lens, Reading};
use super::quick;
use super::record::{Dialect, Split, Unquoter, is_break, next_line};
use super::rows::{Oddity, Rows};
use crate::feed::{Fields, Rejects, instant, is_compact_date};
use crate::{Input, literal};

const DIALECT: Dialect = Dialect { delimiter: Some(b','), quote: Some(b'"'), comment: None, trim: true };
const CHUNK_BYTES: usize = 256 << 10;
/// How far past a line's end an open quote may hold up the feed.
const MAX_OPEN_BYTES: usize = 1 << 20;

/// How much of `lines` is whole records; and, if it has any with an unclosed quote, a copy without those.
pub(crate) fn whole_records(lines: &[u8], last: bool, rejects: &mut Rejects) -> Result<(usize, Option<Buf<u8>>)> {
    let (mut at, mut end, mut copied, mut fields) = (0, lines.len(), 0, Vec::new());
    let mut mended = Buf::default();
    while let Some(quote) = memchr::memchr(b'"', &lines[at..]).map(|found| at + found) {
        let start = memchr::memrchr2(b'\n', b'\r', &lines[at..quote]).map_or(at, |found| at + found + 1);
        let line_end = next_line(lines, quote).unwrap_or(lines.len());
        let reach = lines.len().min(line_end + MAX_OPEN_BYTES);
        match DIALECT.split(&lines[..reach], last, start, &mut fields) {
            Split::Record(next) | Split::Comment(next) => at = next,
            Split::Unfinished if reach == lines.len() => {
                end = start;
                break;
            }
            _ => {
                rejects.add_line(&lines[start..line_end], || Oddity::Unclosed.cause(0));
                mended.extend_from_slice(&lines[copied..start])?;
                (at, copied) = (line_end, line_end);
            }
        }
    }
    if copied == 0 {
        return Ok((end, None));
    }
    mended.extend_from_slice(&lines[copied..end])?;
    Ok((end, Some(mended)))
}

pub(crate) fn record_length(records: &[u8]) -> Option<usize> {
    if let Split::Record(len) = DIALECT.split(records, true, 0, &mut Vec::new()) { Some(len) } else { None }
}

/// The fields of the first record, and where it ends.
pub(crate) fn header_names(records: &[u8]) -> Result<Option<(Vec<String>, usize)>> {
    let (start, mut fields) = (records.iter().take_while(|&&byte| is_break(byte)).count(), Vec::new());
    if start == records.len() {
        return Ok(None);
    }
    let Split::Record(end) = DIALECT.split(records, true, start, &mut fields) else { return Ok(None) };
    let mut unquoter = Unquoter::new(&DIALECT);
    let names = fields.iter().map(|field| Ok(String::from_utf8_lossy(unquoter.value(records, field)?).trim().into()));
    Ok(Some((names.collect::<Result<_>>()?, end)))
}

pub(crate) fn decode_records(
    text: Buffer,
    schema: &Schema,
    fields: &Fields,
    rejects: &mut Rejects,
    take: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let file = CsvFile {
        input: Input::from_bytes("the feed", text.clone()),
        dialect: DIALECT,
        body: 0..text.len() as u64,
        header: Default::default(),
        width: fields.width,
        trailing_separator: false,
        keep_empty_rows: true,
        on_bad_row: OnBadRow::Skip,
    };
    let spelling = Spelling::new(&ReadOptions::default())?;
    let line_at = |offset: u64| &text[offset as usize..next_line(&text, offset as usize).unwrap_or(text.len())];
    let (mut at, mut overrun) = (0, 4 << 10);
    while at < file.body.end {
        let window = Window::read(&file.input, at..file.body.end, CHUNK_BYTES + overrun)?;
        let places = MARGIN..window.text().len().min(MARGIN + CHUNK_BYTES);
        let Ok(rows) = Rows::split(&file, window, places).map_err(|fault| fault.error)? else {
            overrun *= 8;
            continue;
        };
        at = rows.span.end;
        for &(offset, oddity) in rows.oddities.iter().filter(|(_, oddity)| *oddity != Oddity::TextAfterQuote) {
            rejects.add_line(line_at(offset), || oddity.cause(fields.width));
        }
        if rows.len == 0 {
            continue;
        }
        let (mut columns, mut is_good) = (Vec::new(), Buf::filled(rows.len, 1_u8)?);
        for (field, &place) in schema.iter().zip(&fields.places) {
            let (column, misfits) = decode_column(&rows, place, &field.dtype, &spelling)?;
            columns.push(column);
            for row in misfits.into_iter().filter(|&row| std::mem::take(&mut is_good[row]) == 1) {
                rejects.add_line(line_at(rows.offset(row)), || {
                    format!(
                        "cannot read {} in column \"{}\" as {}",
                        shown(rows.cell(row, place)),
                        field.name,
                        field.dtype
                    )
                });
            }
        }
        let batch = Batch::new(columns, rows.len);
        take(if is_good.contains(&0) { take_batch(&batch, &set_rows(&is_good)?)? } else { batch })?;
    }
    Ok(())
}

/// The values, and the rows that have none of this type. Dates must be ISO, since no sample tells day from month.
fn decode_column(rows: &Rows, column: usize, dtype: &DType, spelling: &Spelling) -> Result<(Column, Vec<usize>)> {
    let bytes = &rows.bytes[..];
    let kind = match *dtype {
        DType::String | DType::Binary => Kind::Text,
        DType::Timestamp(unit) => {
            return times(rows, column, dtype, spelling, |start, end| {
                let whole_millis = || {
                    quick::integer(bytes, start, end)
                        .filter(|&millis| millis.abs() < 1 << 52 && !is_compact_date(millis))
                };
                quick::timestamp(bytes, start, end, unit, true)
                    .or_else(|| whole_millis()?.checked_mul(Some(unit.per_second() / 1000).filter(|&scale| scale > 0)?))
                    .or_else(|| instant(&bytes[start..end], unit))
            });
        }
        DType::Date => {
            return times(rows, column, dtype, spelling, |start, end| {
                quick::date(bytes, start, end).or_else(|| match literal::parse(&bytes[start..end], dtype)? {
                    Scalar::Int(days) => days.try_into().ok(),
                    _ => None,
                })
            });
        }
        _ if dtype.is_numeric() => Kind::Number(0),
        _ => Kind::Other,
    };
    let (reading, misfits) = (Reading { dtype: dtype.clone(), kind }, RefCell::default());
    let lens = Lens { spelling, given: Some(dtype), file: 0 };
    let decoded = Decoder { rows, column, reading: &reading, lens, guess: None, misfits: Some(&misfits) }.decode()?;
    Ok((decoded.expect("misfits are listed instead"), misfits.take()))
}

fn times<T: pilaster_data::Native>(
    rows: &Rows,
    column: usize,
    dtype: &DType,
    spelling: &Spelling,
    parse: impl Fn(usize, usize) -> Option<T>,
) -> Result<(Column, Vec<usize>)> {
    let (mut values, mut validity) = (Buf::filled(rows.len, T::default())?, Buf::filled(rows.len, 0_u8)?);
    let mut misfits = Vec::new();
    for (row, (start, end)) in rows.cells(column)?.bounds().enumerate() {
        match parse(start, end) {
            Some(value) => (values[row], validity[row]) = (value, 1),
            None if spelling.is_missing(&rows.bytes[start..end]) => {}
            None => misfits.push(row),
        }
    }
    let validity = validity.contains(&0).then(|| validity.into());
    Ok((Column::new(dtype.clone(), values).with_validity(validity), misfits))
}
