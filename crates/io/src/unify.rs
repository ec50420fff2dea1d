//! One type for a column that files store in different ways.

use std::sync::Arc;

use pilaster_data::{Column, DType, Field, Heap, Result, bail};

use crate::arrow::export::{self, Target};
use crate::arrow::import;

/// A type for the values of both, if they are of one kind.
pub(crate) fn common_type(a: &DType, b: &DType) -> Option<DType> {
    use DType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Timestamp(a), Timestamp(b)) => Timestamp(*a.max(b)),
        (Date, Timestamp(unit)) | (Timestamp(unit), Date) => Timestamp(*unit),
        (List(a), List(b)) => List(common_type(a, b)?.into()),
        (Struct(a), Struct(b)) => {
            let mut fields: Vec<Field> = a.to_vec();
            for field in b.iter() {
                match fields.iter_mut().find(|known| known.name == field.name) {
                    Some(known) => known.dtype = common_type(&known.dtype, &field.dtype)?,
                    None => fields.push(field.clone()),
                }
            }
            Struct(fields.into())
        }
        _ if !a.is_numeric() || !b.is_numeric() => return None,
        _ if a.is_float() || b.is_float() => F64,
        _ => {
            let ((a_low, a_high, a_scale), (b_low, b_high, b_scale)) = (whole_range(a), whole_range(b));
            let (low, high, scale) = (a_low.min(b_low), a_high.max(b_high), a_scale.max(b_scale));
            let holds = |dtype: &DType| whole_range(dtype).0 <= low && high <= whole_range(dtype).1;
            let integer = [U8, I8, U16, I16, U32, I32, U64, I64].into_iter().find(holds);
            let digits = high.checked_ilog10().map_or(0, |log| log as u8 + 1);
            let decimal = Decimal { precision: (digits + scale).clamp(1, 38), scale };
            integer.filter(|_| a.is_integer() && b.is_integer()).unwrap_or(decimal)
        }
    })
}

/// The least and greatest whole part of an integer or decimal type, and its scale.
pub(crate) fn whole_range(dtype: &DType) -> (i128, i128, u8) {
    let values = 1_i128 << (8 * dtype.width().min(8));
    match *dtype {
        DType::Decimal { precision, scale } => {
            let most = 10_i128.pow((precision - scale).into()) - 1;
            (-most, most, scale)
        }
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => (0, values - 1, 0),
        _ => (-values / 2, values / 2 - 1, 0),
    }
}

/// The column as its [`common_type`] with others. A value that would change is an error.
pub(crate) fn conform(column: &Column, dtype: &DType) -> Result<Column> {
    let heap = match (column.dtype(), column.heap(), dtype) {
        (from, ..) if from == dtype => return Ok(column.clone()),
        (DType::Null, ..) => return Column::nulls(dtype, column.len()),
        (_, Heap::Items(items), DType::List(item)) => Heap::Items(Arc::new(conform(items, item)?)),
        (DType::Struct(from), Heap::Fields(columns), DType::Struct(fields)) => {
            let len = column.values::<u32>().iter().max().map_or(0, |&last| last as usize + 1);
            let fields = fields.iter().map(|field| match from.iter().position(|known| known.name == field.name) {
                Some(place) => conform(&columns[place].slice(0..len), &field.dtype),
                None => Column::nulls(&field.dtype, len),
            });
            Heap::Fields(fields.collect::<Result<_>>()?)
        }
        (from, ..) => {
            let array = export::array(column, Target::Arrow)?;
            let cast = import::cast(&array, &export::data_type(dtype, Target::Arrow))?;
            if dtype.is_float() && !from.is_float() && import::cast(&cast, array.data_type()).ok() != Some(array) {
                bail!(
                    Type,
                    "a value of type {from} would be rounded to match the other files' floats; read them apart"
                );
            }
            return import::column(&cast, dtype);
        }
    };
    let slots = Column::from_parts(dtype.clone(), column.width(), column.slots().clone(), heap);
    Ok(slots.with_validity(column.validity().cloned()))
}
