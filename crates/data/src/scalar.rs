//! Single values, for literals and parameters.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Buf, Column, DType, Heap, Native, Result, Span, TextBuilder, error, with_native};

/// A value without its type: integers, decimals, dates, times and intervals are all `Int`, as they are stored.
#[derive(Clone, Debug)]
pub enum Scalar {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    /// The items of a list or vector, or the fields of a struct.
    List(Arc<[Scalar]>),
}

impl Scalar {
    pub fn is_null(&self) -> bool {
        matches!(self, Scalar::Null)
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Scalar::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Scalar::Text(text) = self { Some(text) } else { None }
    }

    /// The items of a list, and none for any other value.
    pub fn items(&self) -> &[Scalar] {
        if let Scalar::List(items) = self { items } else { &[] }
    }

    fn native<T: Native>(&self) -> T {
        match *self {
            Scalar::Bool(value) => T::from_i64(value.into()),
            Scalar::Int(value) => T::from_i128(value),
            Scalar::Float(value) => T::from_f64(value),
            _ => T::default(),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Scalar::Text(text) => text.as_bytes(),
            Scalar::Bytes(bytes) => bytes,
            _ => &[],
        }
    }
}

/// Identity, not SQL equality: null equals null, and floats compare by their bits.
impl PartialEq for Scalar {
    fn eq(&self, other: &Scalar) -> bool {
        match (self, other) {
            (Scalar::Null, Scalar::Null) => true,
            (Scalar::Bool(a), Scalar::Bool(b)) => a == b,
            (Scalar::Int(a), Scalar::Int(b)) => a == b,
            (Scalar::Float(a), Scalar::Float(b)) => a.to_bits() == b.to_bits(),
            (Scalar::Text(a), Scalar::Text(b)) => a == b,
            (Scalar::Bytes(a), Scalar::Bytes(b)) => a == b,
            (Scalar::List(a), Scalar::List(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Scalar::Float(value) => value.to_bits().hash(state),
            Scalar::Text(_) | Scalar::Bytes(_) => self.bytes().hash(state),
            Scalar::List(items) => items.hash(state),
            _ => self.native::<i128>().hash(state),
        }
    }
}

impl Column {
    /// A column of values that already have the type `dtype`.
    pub fn from_scalars(dtype: &DType, values: &[Scalar]) -> Result<Column> {
        let item = |value: &Scalar, index: usize| value.items().get(index).cloned().unwrap_or(Scalar::Null);
        let column = match (dtype.physical(), dtype) {
            (Some(physical), _) => {
                with_native!(physical, T => Column::new(dtype.clone(), Buf::collect(values.iter().map(Scalar::native::<T>))?))
            }
            (_, DType::Vector(dimensions)) => {
                let size = *dimensions as usize;
                let floats = (0..values.len() * size).map(|at| item(&values[at / size], at % size).native::<f32>());
                Column::new(dtype.clone(), Buf::collect(floats)?)
            }
            (_, DType::List(item_type)) => {
                let mut items = Vec::new();
                let spans = Buf::collect(values.iter().map(|value| {
                    let start = items.len() as u32;
                    items.extend_from_slice(value.items());
                    Span { start, len: value.items().len() as u32 }
                }))?;
                Column::with_heap(dtype.clone(), spans, Heap::Items(Arc::new(Column::from_scalars(item_type, &items)?)))
            }
            (_, DType::Struct(fields)) => {
                let fields = fields.iter().enumerate().map(|(index, field)| {
                    Column::from_scalars(
                        &field.dtype,
                        &values.iter().map(|value| item(value, index)).collect::<Vec<_>>(),
                    )
                });
                Column::from_fields(dtype.clone(), values.len(), fields.collect::<Result<_>>()?)?
            }
            _ => {
                let mut text = TextBuilder::with_capacity(values.len())?;
                values.iter().try_for_each(|value| text.push(value.bytes()))?;
                text.finish(dtype.clone())
            }
        };
        if !values.iter().any(Scalar::is_null) {
            return Ok(column);
        }
        Ok(column.with_validity(Some(Buf::collect(values.iter().map(|value| u8::from(!value.is_null())))?.into())))
    }

    pub fn scalar_at(&self, row: usize) -> Scalar {
        let all = |column: &Column| Scalar::List((0..column.len()).map(|row| column.scalar_at(row)).collect());
        match (self.dtype(), self.heap()) {
            _ if !self.is_valid(row) => Scalar::Null,
            (DType::Bool, _) => Scalar::Bool(self.values::<u8>()[row] != 0),
            (DType::String, _) => Scalar::Text(String::from_utf8_lossy(self.bytes_at(row)).into()),
            (DType::Binary, _) => Scalar::Bytes(self.bytes_at(row).into()),
            (_, Heap::Items(items)) => all(&items.slice(self.values::<Span>()[row].range())),
            (_, Heap::Fields(fields)) => {
                Scalar::List(fields.iter().map(|field| field.scalar_at(self.values::<u32>()[row] as usize)).collect())
            }
            (dtype, _) => match dtype.physical() {
                Some(physical) => with_native!(physical, T => {
                    let value = self.values::<T>()[row];
                    if T::IS_FLOAT { Scalar::Float(value.to_f64()) } else { Scalar::Int(value.to_i128()) }
                }),
                None => all(&Column::from_parts(DType::F32, 4, self.slice(row..row + 1).slots().clone(), Heap::None)),
            },
        }
    }
}

/// Months, days and microseconds, kept apart because months and days vary in length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    pub const MICROS_PER_DAY: i64 = 86_400_000_000;

    /// The stored form. Its upper half is the length in microseconds, counting 30 days a month, by which intervals
    /// compare.
    #[inline]
    pub fn pack(self) -> Result<i128> {
        let length = i64::try_from(self.calendar_micros() + i128::from(self.micros))
            .map_err(|_| error!(Overflow, "an interval is longer than 290,000 years"))?;
        Ok(i128::from(length) << 64 | i128::from(self.months as u32) << 32 | i128::from(self.days as u32))
    }

    #[inline]
    pub fn unpack(packed: i128) -> Interval {
        let calendar = Interval { months: (packed >> 32) as i32, days: packed as i32, micros: 0 };
        Interval { micros: ((packed >> 64) - calendar.calendar_micros()) as i64, ..calendar }
    }

    #[inline]
    fn calendar_micros(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * i128::from(Interval::MICROS_PER_DAY)
    }
}
