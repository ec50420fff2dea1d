//! Writes the values of a column of any type, choosing how once.

use bytemuck::Pod;
use pilaster_data::{Column, DType, Heap, Interval, Span};

use super::number::write_i64;
use super::{
    Style, write_bool, write_date, write_decimal, write_float, write_int, write_interval, write_time, write_timestamp,
};

type Write<'a> = Box<dyn Fn(&mut Vec<u8>, usize) + 'a>;

/// Takes dictionary-coded text, and wide decimals in narrow slots, too.
pub struct Formatter<'a> {
    column: &'a Column,
    null: &'static [u8],
    value: Write<'a>,
}

impl<'a> Formatter<'a> {
    pub fn new(column: &'a Column, style: Style) -> Formatter<'a> {
        let null: &[u8] = match style {
            Style::Sql => b"NULL",
            Style::Iso => b"",
            Style::Json => b"null",
        };
        Formatter { column, null, value: value_writer(column, style) }
    }

    /// Appends one row. Null is `NULL`, nothing or `null`, by the style.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, row: usize) {
        if self.column.is_valid(row) { (self.value)(out, row) } else { out.extend_from_slice(self.null) }
    }

    pub fn to_text(&self, row: usize) -> String {
        let mut out = Vec::new();
        self.write(&mut out, row);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// For a value inside a list or struct.
    fn nested(column: &'a Column, style: Style) -> Formatter<'a> {
        if style != Style::Sql {
            return Formatter::new(column, Style::Json);
        }
        let plain = Formatter::new(column, style);
        if matches!(column.dtype(), DType::List(_) | DType::Struct(_) | DType::Vector(_)) {
            return plain;
        }
        let value = Box::new(move |out: &mut Vec<u8>, row| {
            let start = out.len();
            (plain.value)(out, row);
            let text = &out[start..];
            if text.is_empty()
                || text.trim_ascii().len() < text.len()
                || text.eq_ignore_ascii_case(b"null")
                || text.iter().any(|byte| b"\"'(),:=[]{}\\".contains(byte))
            {
                let text = out.split_off(start);
                write_sql_string(out, &text);
            }
        });
        Formatter { value, ..plain }
    }
}

fn each<'a, T: Pod>(column: &'a Column, write: impl Fn(&mut Vec<u8>, T) + 'a) -> Write<'a> {
    let values = column.values::<T>();
    Box::new(move |out, row| write(out, values[row]))
}

fn value_writer(column: &Column, style: Style) -> Write<'_> {
    let comma: &[u8] = if style == Style::Sql { b", " } else { b"," };
    let quoted = |write| if style == Style::Json { in_quotes(write) } else { write };
    match (column.dtype(), column.heap()) {
        (DType::Bool, _) => each(column, |out, value: u8| write_bool(out, value != 0)),
        (DType::I8, _) => each::<i8>(column, write_int),
        (DType::I16, _) => each::<i16>(column, write_int),
        (DType::I32, _) => each(column, |out, value: i32| write_i64(out, value.into())),
        (DType::I64, _) => each(column, write_i64),
        (DType::U8, _) => each::<u8>(column, write_int),
        (DType::U16, _) => each::<u16>(column, write_int),
        (DType::U32, _) => each::<u32>(column, write_int),
        (DType::U64, _) => each::<u64>(column, write_int),
        (DType::F32, _) => each(column, move |out, value: f32| write_float(out, value, style)),
        (DType::F64, _) => each(column, move |out, value: f64| write_float(out, value, style)),
        (&DType::Decimal { scale, .. }, _) if column.width() == 8 => {
            each(column, move |out, value: i64| write_decimal(out, value.into(), scale))
        }
        (&DType::Decimal { scale, .. }, _) => each(column, move |out, value| write_decimal(out, value, scale)),
        (DType::Date, _) => quoted(each(column, write_date)),
        (DType::Time, _) => quoted(each(column, write_time)),
        (&DType::Timestamp(unit), _) => {
            quoted(each(column, move |out, value| write_timestamp(out, value, unit, style)))
        }
        (DType::Interval, _) => {
            quoted(each(column, move |out, packed| write_interval(out, Interval::unpack(packed), style)))
        }
        (DType::String, _) if style == Style::Json => Box::new(|out, row| write_json_string(out, column.bytes_at(row))),
        (DType::String, _) => Box::new(|out, row| out.extend_from_slice(column.bytes_at(row))),
        (DType::Binary, _) if style == Style::Json => Box::new(|out, row| {
            let mut text = Vec::new();
            write_binary(&mut text, column.bytes_at(row));
            write_json_string(out, &text);
        }),
        (DType::Binary, _) => Box::new(|out, row| write_binary(out, column.bytes_at(row))),
        (&DType::Vector(size), _) => Box::new(move |out, row| {
            let floats = &column.values::<f32>()[row * size as usize..][..size as usize];
            let style = if style == Style::Sql { style } else { Style::Json };
            write_all(out, b"[]", comma, floats, |out, &value| write_float(out, value, style));
        }),
        (_, Heap::Items(items)) => {
            let items = Formatter::nested(items, style);
            each(column, move |out, span: Span| {
                write_all(out, b"[]", comma, span.range(), |out, at| items.write(out, at))
            })
        }
        (DType::Struct(schema), Heap::Fields(fields)) => {
            let labelled = schema.iter().zip(fields.iter()).map(|(field, column)| {
                let mut label = Vec::new();
                let write_name = if style == Style::Sql { write_sql_string } else { write_json_string };
                write_name(&mut label, field.name.as_bytes());
                label.extend_from_slice(if style == Style::Sql { b": " } else { b":" });
                (label, Formatter::nested(column, style))
            });
            let fields: Vec<_> = labelled.collect();
            each(column, move |out, row: u32| {
                write_all(out, b"{}", comma, &fields, |out, (label, field)| {
                    out.extend_from_slice(label);
                    field.write(out, row as usize);
                });
            })
        }
        _ => Box::new(move |out, _| out.extend_from_slice(if style == Style::Json { b"null" } else { b"" })),
    }
}

fn in_quotes(write: Write<'_>) -> Write<'_> {
    Box::new(move |out, row| {
        out.push(b'"');
        write(out, row);
        out.push(b'"');
    })
}

fn write_all<T>(
    out: &mut Vec<u8>,
    brackets: &[u8; 2],
    comma: &[u8],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Vec<u8>, T),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(comma);
        }
        write(out, item);
    }
    out.push(brackets[1]);
}

fn write_sql_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'\'');
    for &byte in text {
        if matches!(byte, b'\'' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.push(b'\'');
}

fn hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)])
}

/// Printable ASCII as it is, and quotes, backslashes and all other bytes as `\xHH`.
pub fn write_binary(out: &mut Vec<u8>, bytes: &[u8]) {
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && !matches!(byte, b'\\' | b'\'' | b'"') {
            out.push(byte);
        } else {
            out.extend_from_slice([*b"\\x", hex(byte)].as_flattened());
        }
    }
}

/// UTF-8 text, quoted and escaped.
#[inline]
pub fn write_json_string(out: &mut Vec<u8>, text: &[u8]) {
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    out.push(b'"');
    if text.iter().fold(false, |any, &byte| any | is_special(byte)) {
        for &byte in text {
            match byte {
                b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
                b'\n' => out.extend_from_slice(b"\\n"),
                b'\r' => out.extend_from_slice(b"\\r"),
                b'\t' => out.extend_from_slice(b"\\t"),
                ..b' ' => out.extend_from_slice([*b"\\u", *b"00", hex(byte)].as_flattened()),
                _ => out.push(byte),
            }
        }
    } else {
        out.extend_from_slice(text);
    }
    out.push(b'"');
}
