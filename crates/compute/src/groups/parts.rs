//! Turns a key of any type into integer columns, its parts, and back.

use hashbrown::HashMap;
use pilaster_data::memory::Reservation;
use pilaster_data::{Buf, Column, DType, Heap, Native, Physical, Result, Scalar, Zone, with_native};

use crate::hash::canonical_bits;
use crate::labels::{Labels, PerDictionary};
use crate::select::{NO_ROW, fill_slots};
use crate::simd::vectorized;

/// One integer of each row's key. Rows where the column is null count as equal.
pub struct Part {
    /// `None` is the constant 1: the validity of a key without nulls.
    pub column: Option<Column>,
    /// Bounds that later blocks are expected to fill.
    pub expected: Option<Zone>,
}

impl Part {
    /// The same values, in memory that JavaScript cannot reach.
    pub fn snapshot(self) -> Result<Part> {
        let copy = |column: Column| {
            let slots = fill_slots(column.slots().len(), |target| target.copy_from_slice(column.slots()))?;
            Ok(column.with_slots(slots, column.validity().cloned()))
        };
        Ok(Part { column: self.column.map(copy).transpose()?, ..self })
    }
}

/// What a reader of a shared [`KeyCoder`] remembers between blocks.
pub type Remaps = PerDictionary<Buf<u32>>;

pub enum KeyCoder {
    Integer,
    Float,
    /// Two parts, the upper half last.
    Wide,
    Text(Labels),
    /// Intervals and nested values, numbered one by one.
    Boxed {
        numbers: HashMap<Scalar, u32>,
        values: Vec<Scalar>,
        memory: Reservation,
    },
}

impl KeyCoder {
    pub fn new(dtype: &DType) -> KeyCoder {
        match dtype.physical() {
            _ if dtype.is_bytes() => KeyCoder::Text(Labels::default()),
            Some(Physical::I128) if dtype.is_decimal() => KeyCoder::Wide,
            None | Some(Physical::I128) => {
                KeyCoder::Boxed { numbers: HashMap::new(), values: Vec::new(), memory: Reservation::default() }
            }
            Some(Physical::F32 | Physical::F64) => KeyCoder::Float,
            Some(_) => KeyCoder::Integer,
        }
    }

    /// The value's parts, and one for validity.
    pub fn part_count(&self) -> usize {
        if matches!(self, KeyCoder::Wide) { 3 } else { 2 }
    }

    pub fn hashed(&self) -> usize {
        match self {
            KeyCoder::Text(labels) => labels.hashed(),
            KeyCoder::Boxed { values, .. } => values.len(),
            _ => 0,
        }
    }

    /// Appends the key's parts, giving numbers to new text and nested values.
    pub fn learn(&mut self, key: &Column, parts: &mut Vec<Part>) -> Result<()> {
        match self {
            KeyCoder::Text(labels) => {
                let column = Some(labels.number(key)?);
                parts.push(Part { column, expected: Some(Zone { min: 0, max: labels.len().max(1) as i64 - 1 }) });
                parts.push(validity_part(key));
                return Ok(());
            }
            KeyCoder::Boxed { numbers, values, memory } => {
                for value in (0..key.len()).map(|row| key.scalar_at(row)) {
                    if let hashbrown::hash_map::Entry::Vacant(entry) = numbers.entry(canonical(&value, key.dtype())) {
                        memory.grow(2 * size_of::<Scalar>() * (2 + value.items().len()))?;
                        entry.insert(values.len() as u32);
                        values.push(value);
                    }
                }
            }
            _ => {}
        }
        self.split(key, &mut Remaps::default(), parts)
    }

    /// Appends the key's parts. Text and nested values that were never learnt become [`NO_ROW`].
    pub fn split(&self, key: &Column, remaps: &mut Remaps, parts: &mut Vec<Part>) -> Result<()> {
        let mut push = |column: Column| {
            parts.push(Part { column: Some(column.with_validity(key.validity().cloned())), expected: None });
        };
        match self {
            KeyCoder::Integer if *key.dtype() == DType::U64 => push(key.clone().with_dtype(DType::I64)),
            KeyCoder::Integer => push(key.clone()),
            KeyCoder::Float => {
                let bits = vectorized(
                    #[inline(always)]
                    || match key.dtype() {
                        DType::F32 => {
                            Buf::collect(key.values::<f32>().iter().map(|&value| canonical_bits(value.into())))
                        }
                        _ => Buf::collect(key.values::<f64>().iter().map(|&value| canonical_bits(value))),
                    },
                )?;
                push(Column::new(DType::I64, bits));
            }
            KeyCoder::Wide => {
                for shift in [0, 64] {
                    let half = key.values::<i128>().iter().map(|&value| (value >> shift) as i64);
                    push(Column::new(DType::I64, Buf::collect(half)?));
                }
            }
            KeyCoder::Text(labels) => push(labels.find(key, remaps)?),
            KeyCoder::Boxed { numbers, .. } => {
                let number = |row| numbers.get(&canonical(&key.scalar_at(row), key.dtype())).copied().unwrap_or(NO_ROW);
                push(Column::new(DType::U32, Buf::collect((0..key.len()).map(number))?));
            }
        }
        parts.push(validity_part(key));
        Ok(())
    }

    /// The keys that have these parts. `validity` is `None` where no key was null.
    pub fn join(&mut self, dtype: &DType, parts: &[Buf<i64>], validity: Option<&[i64]>) -> Result<Column> {
        let values = parts[0].iter();
        let column = match self {
            KeyCoder::Integer | KeyCoder::Float => with_native!(dtype.physical().unwrap_or(Physical::I64), T => {
                let value = |&part: &i64| if T::IS_FLOAT { T::from_f64(f64::from_bits(part as u64)) } else { T::from_i64(part) };
                Column::new(dtype.clone(), Buf::collect(values.map(value))?)
            }),
            KeyCoder::Wide => {
                let whole = |(&low, &high): (&i64, &i64)| i128::from(high) << 64 | i128::from(low as u64);
                Column::new(dtype.clone(), Buf::collect(values.zip(parts[1].iter()).map(whole))?)
            }
            KeyCoder::Text(labels) => {
                Column::coded(dtype.clone(), Buf::collect(values.map(|&number| number as u32))?, labels.dictionary()?)?
            }
            KeyCoder::Boxed { values: known, .. } => {
                Column::from_scalars(dtype, &values.map(|&number| known[number as usize].clone()).collect::<Vec<_>>())?
            }
        };
        let validity = validity.map(|validity| Buf::collect(validity.iter().map(|&valid| valid as u8))).transpose()?;
        Ok(column.with_validity(validity.map(Into::into)))
    }
}

fn validity_part(key: &Column) -> Part {
    let column = key.validity().map(|validity| Column::from_parts(DType::U8, 1, validity.clone(), Heap::None));
    Part { column, expected: None }
}

/// The one value that stands for all those equal to `value`.
fn canonical(value: &Scalar, dtype: &DType) -> Scalar {
    match (value, dtype) {
        (Scalar::Float(float), _) => Scalar::Float(f64::from_bits(canonical_bits(*float))),
        (Scalar::Int(packed), DType::Interval) => Scalar::Int(packed >> 64),
        (Scalar::List(items), DType::List(item)) => {
            Scalar::List(items.iter().map(|value| canonical(value, item)).collect())
        }
        (Scalar::List(items), DType::Struct(fields)) => {
            Scalar::List(items.iter().zip(fields.iter()).map(|(value, field)| canonical(value, &field.dtype)).collect())
        }
        (Scalar::List(items), _) => Scalar::List(items.iter().map(|value| canonical(value, &DType::F32)).collect()),
        _ => value.clone(),
    }
}
