//! Fits what a sender has to the columns that were declared.

use pilaster_compute::simd::vectorized;
use pilaster_compute::value::parse_f64;
use pilaster_data::{Buf, Buffer, Column, DType, Field, Heap, Native, Result, Scalar, Schema, TimeUnit, bail, error};

use crate::arrow::export::{self, Target};
use crate::literal;
use crate::unify::{common_type, conform};

/// The place of each declared column among the names in the sender's `source`.
pub(crate) fn places<'a>(
    schema: &Schema,
    source: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<Vec<usize>> {
    let place = |field: &Field| {
        let lacking = || {
            let sent = names.clone().take(12).collect::<Vec<_>>().join(", ");
            error!(BadInput, "the {source} lacks the column \"{}\"; it has: {sent}", field.name)
        };
        names.clone().position(|name| name == &*field.name).ok_or_else(lacking)
    };
    schema.iter().map(place).collect()
}

/// Whether the digits may be a year, month and day, as in 20260102, rather than a few hours in milliseconds.
#[inline]
pub(crate) fn is_compact_date(number: i64) -> bool {
    (19_000_101..=21_001_231).contains(&number)
        && (1..=12).contains(&(number / 100 % 100))
        && (1..=31).contains(&(number % 100))
}

/// A timestamp from ISO text, or from a number of milliseconds since 1970.
pub(crate) fn instant(text: &[u8], unit: TimeUnit) -> Option<i64> {
    if let Some(millis) = parse_f64(text) {
        return from_millis(millis, unit).filter(|_| text.len() != 8 || !is_compact_date(millis as i64));
    }
    match literal::parse(text, &DType::Timestamp(unit))? {
        Scalar::Int(value) => value.try_into().ok(),
        _ => None,
    }
}

fn from_millis(millis: f64, unit: TimeUnit) -> Option<i64> {
    /// That of a JavaScript Date.
    const RANGE: f64 = 8.64e15;
    let whole = Some(millis as i64).filter(|_| millis.abs() <= RANGE)?;
    let fraction = millis - whole as f64;
    match unit.per_second() / 1000 {
        0 => (whole % 1000 == 0 && fraction == 0.0).then_some(whole / 1000),
        scale if fraction == 0.0 => whole.checked_mul(scale),
        scale => whole.checked_mul(scale)?.checked_add((fraction * scale as f64).round() as i64),
    }
}

/// Little-endian floats as a column of integers or times. `None` leaves them to the general conversion.
pub(super) fn whole_numbers(floats: &[u8], validity: Option<&Buffer>, dtype: &DType) -> Result<Option<Column>> {
    let floats = floats.as_chunks().0;
    let column = match dtype {
        DType::I32 => converted(floats, validity, i32::MAX.into(), |integer| integer as i32)?.map(Buffer::from),
        DType::I64 | DType::Timestamp(TimeUnit::Micro) => {
            let scale = if *dtype == DType::I64 { 1 } else { 1000 };
            converted(floats, validity, 1e15, |integer| integer.wrapping_mul(scale))?.map(Buffer::from)
        }
        _ => None,
    };
    let column = column.map(|slots| Column::from_parts(dtype.clone(), dtype.width(), slots, Heap::None));
    Ok(column.map(|column| column.with_validity(validity.cloned())))
}

/// `None` if a value that is not null has a fraction, or is beyond `most`, which is under 2^51.
fn converted<T: Native>(
    floats: &[[u8; 8]],
    validity: Option<&Buffer>,
    most: f64,
    store: impl Fn(i64) -> T,
) -> Result<Option<Buf<T>>> {
    /// Adding it leaves the nearest integer in the low bits, without the branches of a saturating cast.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let fits = |value: f64| (value + SHIFT - SHIFT == value) & (value.abs() <= most);
    let mut integers = Buf::<T>::for_overwrite(floats.len())?;
    let misfits = vectorized(
        #[inline(always)]
        || {
            let mut misfits = 0_u64;
            for (integer, value) in integers.iter_mut().zip(floats.iter().map(|&bytes| f64::from_le_bytes(bytes))) {
                *integer = store((value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64);
                misfits = misfits.wrapping_add(u64::from(!fits(value)));
            }
            misfits
        },
    );
    for row in (0..if misfits == 0 { 0 } else { floats.len() }).filter(|&row| !fits(f64::from_le_bytes(floats[row]))) {
        if validity.is_none_or(|validity| validity[row] != 0) {
            return Ok(None);
        }
        integers[row] = T::default();
    }
    Ok(Some(integers))
}

/// The column with the field's type. A value that would change is an error, except in rounding to `f32`.
pub(crate) fn as_declared(column: &Column, Field { name, dtype }: &Field) -> Result<Column> {
    let from = column.dtype();
    if from == dtype {
        return Ok(column.clone());
    }
    if *from == DType::F64
        && let Some(converted) = whole_numbers(column.slots(), column.validity(), dtype)?
    {
        return Ok(converted);
    }
    let refuse = || bail!(Type, "the column \"{name}\" is declared as {dtype}, which cannot hold these {from} values");
    if let (true, &DType::Timestamp(unit)) = (from.is_numeric(), dtype) {
        let Ok(millis) = conform(column, &DType::F64) else { return refuse() };
        let mut values = Buf::<i64>::for_overwrite(column.len())?;
        for (row, (value, &millis)) in values.iter_mut().zip(millis.values::<f64>()).enumerate() {
            let Some(found) = from_millis(millis, unit).or_else(|| (!column.is_valid(row)).then_some(0)) else {
                return refuse();
            };
            *value = found;
        }
        return Ok(Column::new(dtype.clone(), values).with_validity(column.validity().cloned()));
    }
    let Some(common) = common_type(from, dtype) else { return refuse() };
    let Ok(converted) = conform(column, dtype) else { return refuse() };
    if common != *dtype && *dtype != DType::F32 {
        let array = |column: &Column| export::array(column, Target::Arrow).ok();
        if conform(&converted, from).ok().and_then(|back| array(&back)) != array(column) {
            return refuse();
        }
    }
    Ok(converted)
}
