//! Decides, once for a whole column, what JavaScript values it becomes.

use pilaster_compute::select::{NO_ROW, field, take};
use pilaster_data::{Buf, Column, DType, Heap, Native, Physical, Result, Span, bail, with_native};
use serde::{Deserialize, Serialize};

use super::MAX_SAFE_INTEGER;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Spelling {
    Number,
    Bigint,
    String,
}

/// The caller's choices.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Forms {
    int64: Option<Spelling>,
    decimal: Option<Spelling>,
    /// For printing: everything but floats is text.
    display: bool,
}

/// A JavaScript typed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Array {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

/// `Form` in `lib/values/packet.ts` mirrors this.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Form {
    /// Sent in `array`, and kept in `column` by `toColumns()`.
    Number {
        array: Array,
        column: Array,
    },
    Bool,
    Date,
    Text,
    /// Integers that no typed array holds, sent as text.
    BigintText,
    /// Codes into the labels sent so far, so that each label becomes a string once.
    Coded {
        /// For each code of the dictionary, its place among those labels, or [`NO_ROW`].
        #[serde(skip)]
        places: Buf<u32>,
        #[serde(skip)]
        sent: u32,
    },
    Binary,
    Vector {
        size: u32,
    },
    List {
        item: Box<Form>,
    },
    Struct {
        names: Vec<String>,
        fields: Vec<Form>,
    },
}

impl Form {
    fn number(array: Array) -> Form {
        Form::Number { array, column: array }
    }

    pub(super) fn choose(column: &Column, forms: Forms) -> Result<Form> {
        Ok(match column.dtype() {
            DType::F32 => Form::number(Array::F32),
            DType::F64 => Form::number(Array::F64),
            _ if forms.display => Form::Text,
            DType::Null | DType::Bool => Form::Bool,
            DType::I8 => Form::number(Array::I8),
            DType::I16 => Form::number(Array::I16),
            DType::I32 => Form::number(Array::I32),
            DType::U8 => Form::number(Array::U8),
            DType::U16 => Form::number(Array::U16),
            DType::U32 => Form::number(Array::U32),
            DType::Decimal { .. } if forms.decimal == Some(Spelling::String) => Form::Text,
            DType::I64 | DType::U64 | DType::Decimal { scale: 0, .. } => wide_integers(column, forms.int64),
            DType::Decimal { .. } => Form::number(Array::F64),
            DType::String => match column.dictionary().map(|dictionary| dictionary.labels.len()) {
                Some(labels) if labels <= column.len() => Form::Coded { places: Buf::filled(labels, NO_ROW)?, sent: 0 },
                _ => Form::Text,
            },
            DType::Binary => Form::Binary,
            DType::Date | DType::Timestamp(_) => Form::Date,
            DType::Time | DType::Interval => Form::Text,
            DType::Vector(size) => Form::Vector { size: *size },
            DType::List(_) => Form::List { item: Box::new(Form::choose(&items_of(column)?.1, forms)?) },
            DType::Struct(fields) => Form::Struct {
                names: fields.iter().map(|field| field.name.to_string()).collect(),
                fields: (0..fields.len()).map(|at| Form::choose(&field(column, at)?, forms)).collect::<Result<_>>()?,
            },
        })
    }
}

fn wide_integers(column: &Column, spelling: Option<Spelling>) -> Form {
    let bigints = match physical_of(column) {
        Physical::I64 => Form::number(Array::I64),
        Physical::U64 => Form::number(Array::U64),
        _ => Form::BigintText,
    };
    match spelling {
        Some(Spelling::String) => Form::Text,
        Some(Spelling::Bigint) => bigints,
        _ => match largest_magnitude(column) {
            // V8 keeps small integers unboxed, but only if they come from an integer array.
            ..=0x7fff_ffff => Form::Number { array: Array::I32, column: Array::F64 },
            largest if largest <= MAX_SAFE_INTEGER as u128 => Form::number(Array::F64),
            _ => bigints,
        },
    }
}

/// The type of the slots of a column of numbers. A wide decimal may be in narrow slots.
pub(super) fn physical_of(column: &Column) -> Physical {
    match column.dtype().physical() {
        Some(Physical::I128) if column.width() == size_of::<i64>() => Physical::I64,
        physical => physical.unwrap_or(Physical::U8),
    }
}

fn largest_magnitude(column: &Column) -> u128 {
    with_native!(physical_of(column), T => {
        let magnitudes = column.values::<T>().iter().map(|value| value.to_i128().unsigned_abs());
        match column.validity() {
            Some(validity) => magnitudes.zip(validity.iter()).map(|(size, &valid)| if valid == 0 { 0 } else { size }).max(),
            None => magnitudes.max(),
        }
    })
    .unwrap_or(0)
}

/// The items of a list column in row order, and where each row's end.
pub(super) fn items_of(lists: &Column) -> Result<(Buf<u32>, Column)> {
    let Heap::Items(items) = lists.heap() else { bail!(Internal, "a list column has no items") };
    let mut rows = Buf::<u32>::default();
    let ends = lists.values::<Span>().iter().enumerate().map(|(row, span)| {
        if lists.is_valid(row) {
            rows.extend(span.start..span.start + span.len)?;
        }
        pilaster_data::Table::check_size(rows.len(), 1)?;
        Ok(rows.len() as u32)
    });
    let ends = Buf::try_collect(ends)?;
    Ok((ends, take(items, &rows)?))
}
