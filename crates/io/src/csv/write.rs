//! The writer. A block of rows is spelled column by column, and the cells are then dealt into lines.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_compute::select;
use pilaster_compute::simd::vectorized;
use pilaster_compute::value::{Formatter, Style, write_date, write_decimal, write_float, write_int};
use pilaster_data::memory::{Reservation, check_cancelled};
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Dictionary, Native, Result, Schema, Span, Text, bail, error};

use super::layout::DELIMITERS;
use super::options::{WriteOptions, structural};
use crate::output::Output;

/// Cells of up to this size are copied with one fixed move, so their bytes have this many to spare at the end.
const MOVE: usize = 32;
const BLOCK_CELLS: usize = 8192;
const PART_CELLS: usize = 128 << 10;

pub fn writer(
    schema: &Schema,
    options: &WriteOptions,
    output: impl FnOnce() -> Result<Output>,
) -> Result<Box<dyn Writer>> {
    let delimiter = structural("delimiter", options.delimiter.unwrap_or(','))?;
    if delimiter == b'"' || delimiter.is_ascii_alphanumeric() || b".+-:".contains(&delimiter) {
        bail!(BadInput, "`delimiter` cannot be {:?}, which is part of values", char::from(delimiter));
    }
    let mut head = if options.spreadsheet { "\u{feff}".into() } else { Vec::new() };
    // A reader finds the separator from the header; in a lone column, from any line.
    let wary = Quoter::new(&[&DELIMITERS[..], &[delimiter]].concat(), options.spreadsheet);
    if options.header != Some(false) && !schema.is_empty() {
        for field in schema.iter() {
            wary.write(&mut head, field.name.as_bytes());
            head.push(delimiter);
        }
        head.pop();
        head.push(b'\n');
    }
    let quoter = if schema.len() == 1 { wary } else { Quoter::new(&[delimiter], options.spreadsheet) };
    let mut output = output()?;
    output.write(&head)?;
    let labels = schema.iter().map(|_| Mutex::default()).collect();
    Ok(Box::new(CsvWriter { delimiter, quoter, labels, output: Mutex::new(Some(output)) }))
}

struct Quoter {
    is_special: [bool; 256],
    delimiters: Vec<u8>,
    spreadsheet: bool,
}

impl Quoter {
    fn new(delimiters: &[u8], spreadsheet: bool) -> Quoter {
        let mut is_special = [false; 256];
        delimiters.iter().chain(b"\"\r\n").for_each(|&byte| is_special[usize::from(byte)] = true);
        Quoter { is_special, delimiters: delimiters.into(), spreadsheet }
    }

    /// Whether some byte of `bytes` would need quotes, in a loop that vectorises.
    fn may_be_special(&self, bytes: &[u8]) -> bool {
        let any = |a: u8, b: u8| bytes.iter().fold(false, |any, &byte| any | (byte == a) | (byte == b));
        any(b'\r', b'\n') || self.delimiters.iter().any(|&delimiter| any(b'"', delimiter))
    }

    /// Whether a reader would take the text for null, trim it or take its start for a byte-order mark; or whether a
    /// spreadsheet would run it.
    #[inline(always)]
    fn has_odd_edge(&self, text: &[u8]) -> bool {
        let (Some(first), Some(last)) = (text.first(), text.last()) else { return true };
        matches!(first, b' ' | b'\t')
            || matches!(last, b' ' | b'\t')
            || text.starts_with("\u{feff}".as_bytes())
            || self.is_formula(text)
    }

    #[inline(always)]
    fn is_formula(&self, text: &[u8]) -> bool {
        self.spreadsheet
            && (matches!(text, [b'\t' | b'\r', ..])
                || matches!(text.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]))
    }

    fn write(&self, out: &mut Vec<u8>, text: &[u8]) {
        if !self.has_odd_edge(text) && !text.iter().any(|&byte| self.is_special[usize::from(byte)]) {
            return out.extend_from_slice(text);
        }
        out.extend_from_slice(if self.is_formula(text) { b"\"'" } else { b"\"" });
        for piece in text.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(piece);
            out.extend(piece.ends_with(b"\"").then_some(b'"'));
        }
        out.push(b'"');
    }
}

/// The text of some cells.
#[derive(Default)]
struct Spelled {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    reservation: Reservation,
}

impl Spelled {
    #[inline(always)]
    fn fill(&mut self, column: &Column, mut write: impl FnMut(&mut Vec<u8>, usize)) -> Result<()> {
        let (bytes, validity) = (&mut self.bytes, column.validity().map(|validity| &validity[..]));
        bytes.clear();
        self.spans.resize(column.len(), Span::default());
        for (row, span) in self.spans.iter_mut().enumerate() {
            let start = bytes.len();
            if validity.is_none_or(|validity| validity[row] != 0) {
                write(bytes, row);
            }
            *span = Span { start: start as u32, len: (bytes.len() - start) as u32 };
        }
        if bytes.len() > u32::MAX as usize {
            bail!(Limit, "a few rows of one column have over 4 GiB of text, which is too much to write as CSV");
        }
        bytes.extend_from_slice(&[0; MOVE]);
        self.reservation.resize(self.reservation.bytes().max(bytes.capacity()))
    }

    #[inline(always)]
    fn fill_with<T: bytemuck::Pod>(&mut self, column: &Column, write: impl Fn(&mut Vec<u8>, T)) -> Result<()> {
        let values = column.values::<T>();
        self.fill(column, |out, row| write(out, values[row]))
    }

    /// Short numbers that are not negative go in slots of eight bytes, by a loop that vectorises.
    fn fill_integers<T: Native + itoa::Integer>(&mut self, column: &Column) -> Result<()> {
        const SHORT: u64 = 100_000_000;
        let values = column.values::<T>();
        self.bytes.resize(8 * values.len() + MOVE, 0);
        self.spans.resize(values.len(), Span::default());
        let (slots, spans) = (self.bytes.as_chunks_mut::<8>().0, &mut self.spans[..]);
        let are_short = vectorized(
            #[inline(always)]
            || {
                let mut are_short = true;
                for (row, ((slot, span), value)) in slots.iter_mut().zip(spans).zip(values).enumerate() {
                    let value = value.to_i64() as u64;
                    are_short &= value < SHORT;
                    let (digits, len) = spell_short((value as u32).min(SHORT as u32 - 1));
                    (*slot, *span) = (digits.to_le_bytes(), Span { start: 8 * row as u32 + 8 - len, len });
                }
                are_short
            },
        );
        self.blank_nulls(column);
        if are_short { Ok(()) } else { self.fill_with::<T>(column, write_int) }
    }

    fn blank_nulls(&mut self, column: &Column) {
        for (span, &valid) in self.spans.iter_mut().zip(column.validity().map_or(&[][..], |mask| mask)) {
            span.len *= u32::from(valid != 0);
        }
    }

    fn fill_text(&mut self, column: &Column, quoter: &Quoter) -> Result<()> {
        let text @ Text { views, .. } = column.text();
        let bytes: usize = views.iter().map(|view| view.len()).sum();
        self.reservation.resize(self.reservation.bytes().max(bytes))?;
        // Text seldom needs quotes, so it is copied first and searched all at once.
        let mut has_odd_edge = false;
        self.fill(column, |out, row| {
            let value = text.get(row);
            has_odd_edge |= quoter.has_odd_edge(value);
            if views[row].is_inline() {
                let end = out.len() + value.len();
                out.extend_from_slice(&bytemuck::bytes_of(&views[row])[4..]);
                out.truncate(end);
            } else {
                out.extend_from_slice(value);
            }
        })?;
        if has_odd_edge || quoter.may_be_special(&self.bytes) {
            self.fill(column, |out, row| quoter.write(out, text.get(row)))?;
        }
        Ok(())
    }

    fn fill_any(&mut self, column: &Column, quoter: &Quoter) -> Result<()> {
        match *column.dtype() {
            DType::String => self.fill_text(&select::decode(column)?, quoter),
            DType::I32 => self.fill_integers::<i32>(column),
            DType::I64 => self.fill_integers::<i64>(column),
            DType::F64 => self.fill_with(column, |out, value: f64| write_float(out, value, Style::Iso)),
            DType::Date => self.fill_with(column, write_date),
            DType::Decimal { scale, .. } if column.width() == 8 => {
                self.fill_with(column, |out, value: i64| write_decimal(out, value.into(), scale))
            }
            DType::Binary | DType::Vector(_) | DType::List(_) | DType::Struct(_) => {
                let (formatter, mut text) = (Formatter::new(column, Style::Iso), Vec::new());
                self.fill(column, |out, row| {
                    text.clear();
                    formatter.write(&mut text, row);
                    quoter.write(out, &text);
                })
            }
            _ => {
                let formatter = Formatter::new(column, Style::Iso);
                self.fill(column, |out, row| formatter.write(out, row))
            }
        }
    }
}

/// The digits of a number below 10^8 in one word, and how many there are, with no branch on their number.
#[inline(always)]
fn spell_short(value: u32) -> (u64, u32) {
    // Each step splits every lane in two by a multiplication that stands for a division.
    let four = |value: u32| {
        let hundreds = (value * 10_486) >> 20;
        let pairs = hundreds | (value - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f;
        tens | (pairs - 10 * tens) << 8 | u32::from_le_bytes(*b"0000")
    };
    let len = [1, 2, 3, 4, 5, 6, 7].iter().fold(1, |len, &power| len + u32::from(value >= 10_u32.pow(power)));
    (u64::from(four(value / 10_000)) | u64::from(four(value % 10_000)) << 32, len)
}

/// A column's latest dictionaries, with their labels as they are written.
type Labels = Vec<(Arc<Dictionary>, Arc<Spelled>)>;

struct CsvWriter {
    delimiter: u8,
    quoter: Quoter,
    labels: Vec<Mutex<Labels>>,
    output: Mutex<Option<Output>>,
}

impl CsvWriter {
    /// The spelled labels of a dictionary-coded column, unless there are too many to be worth it.
    fn labels_of(&self, index: usize, column: &Column) -> Result<Option<Arc<Spelled>>> {
        const KEPT: usize = 8;
        let is_worth = |dictionary: &&Arc<Dictionary>| dictionary.labels.len() <= 64 * column.len().min(4096);
        let Some(dictionary) = column.dictionary().filter(|_| *column.dtype() == DType::String) else {
            return Ok(None);
        };
        let mut known = self.labels[index].lock();
        if let Some((_, labels)) = known.iter().find(|(other, _)| Arc::ptr_eq(other, dictionary)) {
            return Ok(Some(labels.clone()));
        }
        if !is_worth(&dictionary) {
            return Ok(None);
        }
        let mut labels = Spelled::default();
        labels.fill_text(&dictionary.labels, &self.quoter)?;
        known.insert(0, (dictionary.clone(), Arc::new(labels)));
        known.truncate(KEPT);
        Ok(Some(known[0].1.clone()))
    }

    fn encode_batch(&self, batch: &Batch, scratch: &mut [Spelled], out: &mut Buf<u8>) -> Result<()> {
        let labels = batch.columns.iter().enumerate().map(|(index, column)| self.labels_of(index, column));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let (width, block_rows) = (batch.columns.len(), (BLOCK_CELLS / batch.columns.len()).clamp(16, 1024));
        for start in (0..batch.len).step_by(block_rows) {
            check_cancelled()?;
            let block = batch.slice(start..batch.len.min(start + block_rows));
            for ((column, cells), labels) in block.columns.iter().zip(&mut *scratch).zip(&labels) {
                let Some(labels) = labels else {
                    cells.fill_any(column, &self.quoter)?;
                    continue;
                };
                cells.spans.resize(block.len, Span::default());
                select::gather_into(&labels.spans, select::codes(column)?.typed(), &mut cells.spans);
                cells.blank_nulls(column);
            }
            let columns = scratch.iter().zip(&labels).enumerate().map(|(index, (cells, labels))| Cells {
                bytes: &labels.as_deref().unwrap_or(cells).bytes,
                spans: &cells.spans,
                end: if index + 1 == width { b'\n' } else { self.delimiter },
            });
            let columns: Vec<_> = columns.collect();
            vectorized(
                #[inline(always)]
                || deal(&columns, block.len, out),
            )?;
        }
        Ok(())
    }
}

struct Cells<'a> {
    bytes: &'a [u8],
    spans: &'a [Span],
    end: u8,
}

#[inline(always)]
fn deal(columns: &[Cells], rows: usize, out: &mut Buf<u8>) -> Result<()> {
    let bytes: usize =
        columns.iter().map(|cells| cells.spans.iter().map(|span| span.len as usize + 1).sum::<usize>()).sum();
    let mut at = out.len();
    out.resize_for_overwrite(at + bytes + MOVE)?;
    let text = &mut out[..];
    for row in 0..rows {
        for cells in columns {
            let (start, len) = (cells.spans[row].start as usize, cells.spans[row].len as usize);
            if len < MOVE {
                let target = &mut text[at..at + MOVE];
                target.copy_from_slice(&cells.bytes[start..start + MOVE]);
                target[len] = cells.end;
            } else {
                text[at..at + len].copy_from_slice(&cells.bytes[start..start + len]);
                text[at + len] = cells.end;
            }
            at += len + 1;
        }
    }
    out.truncate(at);
    Ok(())
}

impl Writer for CsvWriter {
    fn part_rows(&self) -> usize {
        (PART_CELLS / self.labels.len().max(1)).clamp(16, 16 << 10)
    }

    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>> {
        let mut scratch: Vec<Spelled> = self.labels.iter().map(|_| Spelled::default()).collect();
        let cells: usize = part.iter().map(|batch| batch.len * batch.columns.len()).sum();
        let mut out = Buf::<u8>::with_capacity(cells * 8)?;
        for batch in part.iter().filter(|batch| !batch.columns.is_empty()) {
            self.encode_batch(batch, &mut scratch, &mut out)?;
        }
        Ok(Box::new(out))
    }

    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()> {
        let (Some(text), Some(output)) = (encoded.downcast_ref::<Buf<u8>>(), &mut *self.output.lock()) else {
            bail!(Internal, "a CSV writer was given a foreign part, or is finished");
        };
        output.write(text)
    }

    fn finish(&self) -> Result<Option<Buffer>> {
        self.output.lock().take().ok_or_else(|| error!(Internal, "a CSV writer was finished twice"))?.finish()
    }
}
