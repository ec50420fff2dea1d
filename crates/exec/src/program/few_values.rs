//! Text computed from a block's few distinct values, which is made once a value and comes out dictionary-coded.

use pilaster_compute::bounds;
use pilaster_compute::select::decode;
use pilaster_data::function::{Arguments, BoundScalar};
use pilaster_data::{Buf, Buffer, Code, Column, DType, Dictionary, Heap, Native, Result, with_native};

use super::evaluate::Value;

/// In a shorter block, making a dictionary costs more than it saves.
const MIN_ROWS: usize = 256;
const MIN_ROWS_A_VALUE: usize = 16;
/// Rows that are measured first, which rules out most columns.
const PROBED_ROWS: usize = 16;

fn is_worth_coding(dtype: &DType, values: usize, rows: usize) -> bool {
    *dtype == DType::String && rows >= MIN_ROWS && values <= rows / MIN_ROWS_A_VALUE
}

/// The rows of `values` at `places` as codes, if they are text that repeats and has no nulls.
pub fn coded(values: &Column, places: &[u32]) -> Result<Option<Column>> {
    if !is_worth_coding(values.dtype(), values.len(), places.len()) || values.null_count() > 0 {
        return Ok(None);
    }
    Column::coded(DType::String, Buf::copied(places)?, Dictionary::new(decode(values)?, false)).map(Some)
}

/// A strict function's text, if only one of its arguments varies, and that one is coded or a narrow range of integers.
pub fn call(function: &BoundScalar, arguments: &[Value], len: usize) -> Result<Option<Column>> {
    if !function.strict || !is_worth_coding(&function.output, 1, len) {
        return Ok(None);
    }
    let mut others = arguments.iter().filter(|argument| argument.len() > 1 || !argument.is_valid(0));
    let (Some(varying), None) = (others.next(), others.next()) else { return Ok(None) };
    let Some((values, codes)) = values_and_codes(varying)? else { return Ok(None) };
    let of_values = |argument: &Value| if argument.len() > 1 { Ok(values.clone()) } else { decode(argument) };
    let columns: Vec<Column> = arguments.iter().map(of_values).collect::<Result<_>>()?;
    let arguments = Arguments { columns: &columns.iter().collect::<Vec<_>>(), len: values.len(), live: None };
    let labels = match (function.kernel)(&arguments) {
        Ok(labels) if labels.len() == values.len() && labels.null_count() == 0 => decode(&labels)?,
        Err(error) if error.code() == Code::Cancelled => return Err(error),
        // The value at fault may be one that no row has.
        _ => return Ok(None),
    };
    let heap = Heap::Dictionary(Dictionary::new(labels, false));
    let column = Column::from_parts(DType::String, codes.len() / len, codes, heap);
    Ok(Some(column.with_validity(varying.validity().cloned())))
}

/// Few values that include all of the column's, and each row's place among them.
fn values_and_codes(column: &Column) -> Result<Option<(Column, Buffer)>> {
    let are_few = |values: usize| is_worth_coding(&DType::String, values, column.len());
    if let Some(Dictionary { labels, .. }) = column.dictionary().map(|dictionary| &**dictionary) {
        let values = labels.clone().with_dtype(column.dtype().clone());
        return Ok(are_few(labels.len()).then(|| (values, column.slots().clone())));
    }
    let is_integer = (column.dtype().is_integer() || *column.dtype() == DType::Date) && bounds::has_bounds(column);
    let Some(physical) = column.dtype().physical().filter(|_| is_integer) else { return Ok(None) };
    let span_of = |column: &Column| {
        let zone = bounds::exact(column)?;
        let last = u8::try_from(zone.max.abs_diff(zone.min)).ok()?;
        are_few(usize::from(last) + 1).then_some((zone.min, last))
    };
    let probed = span_of(&column.slice(0..PROBED_ROWS.min(column.len())));
    let Some((min, last)) = probed.and_then(|_| span_of(column)) else { return Ok(None) };
    with_native!(physical, T => {
        let values = Buf::collect((0..=last).map(|code| T::from_i64(min + i64::from(code))))?;
        // Slots under nulls hold anything, and JavaScript may have overwritten others since they were measured.
        let code = |value: &T| (value.to_i64().wrapping_sub(min) as u8).min(last);
        let codes = Buf::collect(column.values::<T>().iter().map(code))?;
        Ok(Some((Column::new(column.dtype().clone(), values), codes.into())))
    })
}
