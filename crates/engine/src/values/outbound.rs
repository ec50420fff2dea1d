//! Packs rows into the packets that `lib/values/packet.ts` reads.
//!
//! A packet is a run of sections, each padded to 8 bytes: the number of rows, and then for each column whether it has a
//! validity mask, that mask, and the sections of its [`Form`]. Packets are small, so that they stay in cache and the
//! event loop can run between them.

use std::ops::Range;

use bytemuck::Pod;
use pilaster_compute::select::{NO_ROW, codes, decode, field, take};
use pilaster_compute::value::{Formatter, Style, decimal_to_f64};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Heap, Native, Result, Schema, Span, bail, error, with_native};
use serde::Serialize;

use super::form::{Array, Form, Forms, items_of, physical_of};

const PACKET_VALUES: usize = 32 * 1024;
const PACKET_BYTES: usize = 1 << 20;
/// Up to this size, a packet's text is decoded as one string, which the values are then cut from.
const JOINED_TEXT_BYTES: usize = 4 << 20;
const MILLIS_PER_DAY: f64 = 86_400_000.0;
const MAX_DATE_MILLIS: f64 = 8.64e15;

/// Hands out any rows of one result.
#[derive(Debug)]
pub struct Reader {
    rows: Batch,
    forms: Vec<Form>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Layout<'a> {
    length: usize,
    names: Vec<&'a str>,
    forms: &'a [Form],
    has_nulls: Vec<bool>,
}

impl Reader {
    pub(crate) fn new(rows: Batch, forms: Forms) -> Result<Reader> {
        let forms = rows.columns.iter().map(|column| Form::choose(column, forms)).collect::<Result<_>>()?;
        Ok(Reader { rows, forms })
    }

    pub(crate) fn layout<'a>(&'a self, schema: &'a Schema) -> impl Serialize {
        Layout {
            length: self.rows.len,
            names: schema.iter().map(|field| &*field.name).collect(),
            forms: &self.forms,
            has_nulls: self.rows.columns.iter().map(|column| column.null_count() > 0).collect(),
        }
    }

    /// As many of the rows as suit one packet, and how many those are.
    pub fn packet(&mut self, rows: Range<usize>) -> Result<(Buffer, usize)> {
        if rows.start > rows.end || rows.end > self.rows.len {
            bail!(Internal, "rows {rows:?} were asked of a result that has {}", self.rows.len);
        }
        let mut len = rows.len().min((PACKET_VALUES / self.forms.len().max(1)).max(16));
        let size =
            |len: usize| self.rows.columns.iter().map(|c| weight(c, rows.start..rows.start + len)).sum::<usize>();
        while len > 1 && size(len) > PACKET_BYTES {
            len = len.div_ceil(4);
        }
        let mut packet = Packet(Buf::with_capacity(64 + self.forms.len() * (32 + len * 8))?);
        packet.number(len)?;
        for (column, form) in self.rows.columns.iter().zip(&mut self.forms) {
            packet.column(&column.slice(rows.start..rows.start + len), form)?;
        }
        Ok((packet.0.into(), len))
    }
}

/// About how many bytes the rows' values take.
fn weight(column: &Column, rows: Range<usize>) -> usize {
    match column.heap() {
        Heap::None => rows.len() * column.width(),
        Heap::Text(_) => column.text().views[rows].iter().map(|view| view.len()).sum(),
        Heap::Dictionary(dictionary) => {
            let labels = dictionary.labels.text().views;
            rows.map(|row| labels[column.code(row)].len()).sum()
        }
        Heap::Items(items) => column.values::<Span>()[rows].iter().map(|span| weight(items, span.range())).sum(),
        Heap::Fields(fields) => {
            let of_row = |&row: &u32| fields.iter().map(move |field| weight(field, row as usize..row as usize + 1));
            column.values::<u32>()[rows].iter().flat_map(of_row).sum()
        }
    }
}

/// `TextLayout` in `lib/values/packet.ts` mirrors this.
enum TextLayout {
    Ascii,
    Utf16Ends,
    ByteEnds,
}

struct Packet(Buf<u8>);

impl Packet {
    fn section<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        self.0.extend_from_slice(bytemuck::cast_slice(values))?;
        self.0.resize(self.0.len().next_multiple_of(8), 0)
    }

    fn number(&mut self, number: usize) -> Result<()> {
        self.section(&[narrow(number)?])
    }

    fn column(&mut self, column: &Column, form: &mut Form) -> Result<()> {
        let validity = column.validity().filter(|validity| validity.contains(&0));
        self.number(validity.is_some().into())?;
        validity.iter().try_for_each(|validity| self.section(validity))?;
        match form {
            Form::Number { array, .. } => self.numbers(column, *array),
            Form::Bool | Form::Vector { .. } => self.section(column.slots()),
            Form::Date => self.section(&milliseconds(column)?),
            Form::Text | Form::BigintText => self.text(column),
            Form::Coded { places, sent } => self.coded(column, places, sent),
            Form::Binary => {
                let (ends, bytes) = joined(column)?;
                self.section(&ends)?;
                self.section(&bytes)
            }
            Form::List { item } => {
                let (ends, items) = items_of(column)?;
                self.section(&ends)?;
                self.column(&items, item)
            }
            Form::Struct { fields, .. } => {
                fields.iter_mut().enumerate().try_for_each(|(at, form)| self.column(&field(column, at)?, form))
            }
        }
    }

    fn numbers(&mut self, column: &Column, array: Array) -> Result<()> {
        with_native!(physical_of(column), T => {
            let values = column.values::<T>().iter();
            match (column.dtype(), array) {
                (&DType::Decimal { scale: scale @ 1.., .. }, _) => {
                    self.section(&Buf::collect(values.map(|value| decimal_to_f64(value.to_i128(), scale)))?)
                }
                (_, Array::F64) if !T::IS_FLOAT => self.section(&Buf::collect(values.map(|value| value.to_f64()))?),
                (_, Array::I32) => self.section(&Buf::collect(values.map(|value| value.to_i64() as i32))?),
                _ => self.section(column.slots()),
            }
        })
    }

    fn coded(&mut self, column: &Column, places: &mut [u32], sent: &mut u32) -> Result<()> {
        let Some(dictionary) = column.dictionary() else { return self.plain_as_coded(column, sent) };
        let mut fresh = Buf::default();
        let codes = codes(column)?;
        let mut placed = Buf::with_capacity(column.len())?;
        for &code in codes.typed::<u32>() {
            let place = &mut places[code as usize];
            if *place == NO_ROW {
                *place = *sent + fresh.len() as u32;
                fresh.push(code)?;
            }
            placed.push(*place)?;
        }
        *sent += fresh.len() as u32;
        self.number(fresh.len())?;
        self.text(&take(&dictionary.labels, &fresh)?)?;
        self.section(&placed)
    }

    /// Gathering no rows, or only nulls, from a nested column need not keep its dictionary.
    fn plain_as_coded(&mut self, column: &Column, sent: &mut u32) -> Result<()> {
        let first = std::mem::replace(sent, narrow(*sent as usize + column.len())?);
        self.number(column.len())?;
        self.text(column)?;
        self.section(&Buf::collect(first..*sent)?)
    }

    fn text(&mut self, column: &Column) -> Result<()> {
        if column.is_empty() {
            return Ok(());
        }
        let (mut ends, bytes) = if *column.dtype() == DType::String { joined(column)? } else { formatted(column)? };
        let layout = if bytes.len() > JOINED_TEXT_BYTES {
            TextLayout::ByteEnds
        } else if bytes.is_ascii() {
            TextLayout::Ascii
        } else {
            let (mut start, mut units) = (0, 0);
            for end in ends.iter_mut() {
                units += bytes[start..*end as usize].iter().copied().map(super::strings::utf16_units).sum::<u32>();
                start = std::mem::replace(end, units) as usize;
            }
            TextLayout::Utf16Ends
        };
        self.section(&ends)?;
        self.number(layout as usize)?;
        self.number(bytes.len())?;
        self.section(&bytes)
    }
}

fn narrow(number: usize) -> Result<u32> {
    u32::try_from(number).map_err(|_| error!(Limit, "one row holds more than 4 GiB, too much to convert"))
}

/// Where each value ends, and all their bytes.
fn joined(column: &Column) -> Result<(Buf<u32>, Buf<u8>)> {
    let column = decode(column)?;
    let text = column.text();
    let mut bytes = Buf::with_capacity(text.views.iter().map(|view| view.len()).sum())?;
    let ends = Buf::try_collect(text.iter().enumerate().map(|(row, value)| {
        // What lies under a null need not be valid UTF-8.
        if column.is_valid(row) {
            bytes.extend_from_slice(value)?;
        }
        narrow(bytes.len())
    }))?;
    Ok((ends, bytes))
}

fn formatted(column: &Column) -> Result<(Buf<u32>, Buf<u8>)> {
    let formatter = Formatter::new(column, Style::Iso);
    let mut text = Vec::new();
    let ends = Buf::try_collect((0..column.len()).map(|row| {
        formatter.write(&mut text, row);
        narrow(text.len())
    }))?;
    Ok((ends, Buf::copied(&text)?))
}

fn milliseconds(column: &Column) -> Result<Buf<f64>> {
    let ticks = || column.values::<i64>().iter();
    let times = match column.dtype() {
        DType::Timestamp(unit) => match unit.per_second() {
            1 => Buf::collect(ticks().map(|&seconds| seconds as f64 * 1000.0)),
            1000 => Buf::collect(ticks().map(|&millis| millis as f64)),
            1_000_000 => Buf::collect(ticks().map(|micros| micros.div_euclid(1000) as f64)),
            _ => Buf::collect(ticks().map(|nanos| nanos.div_euclid(1_000_000) as f64)),
        },
        _ => Buf::collect(column.values::<i32>().iter().map(|&days| f64::from(days) * MILLIS_PER_DAY)),
    }?;
    if (0..times.len()).any(|row| times[row].abs() > MAX_DATE_MILLIS && column.is_valid(row)) {
        bail!(Overflow, "a {} lies outside the range of a JavaScript Date; cast it to string", column.dtype());
    }
    Ok(times)
}
