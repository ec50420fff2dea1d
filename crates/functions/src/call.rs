//! Calls a bound function outside an expression program.

use pilaster_compute::select::{and_validity, broadcast, decode, with_nulls};
use pilaster_data::function::{Arguments, BoundScalar};
use pilaster_data::{Column, Result, Scalar};

use crate::widen_decimal;

/// Applies a function to columns of its input types, each with `len` rows or one. It decodes dictionaries, adds a
/// strict function's nulls, and gives decimals in their full width.
pub fn call(function: &BoundScalar, columns: &[&Column], len: usize) -> Result<Column> {
    let (mut plain, mut live) = (Vec::with_capacity(columns.len()), None);
    for &column in columns {
        if function.strict && column.len() == len {
            live = and_validity(live.as_ref(), column.validity())?;
        } else if function.strict && !column.is_valid(0) {
            return Column::nulls(&function.output, len);
        }
        plain.push(if function.takes_narrow_decimals { decode(column)? } else { widen_decimal(decode(column)?)? });
    }
    let columns: Vec<&Column> = plain.iter().collect();
    let result = (function.kernel)(&Arguments { columns: &columns, len, live: live.as_ref() })?;
    with_nulls(widen_decimal(broadcast(&result, len)?)?, live.as_ref())
}

pub fn evaluate(function: &BoundScalar, arguments: &[Scalar]) -> Result<Scalar> {
    let column = |(dtype, value)| Column::from_scalars(dtype, std::slice::from_ref(value));
    let columns = function.inputs.iter().zip(arguments).map(column).collect::<Result<Vec<_>>>()?;
    Ok(call(function, &columns.iter().collect::<Vec<_>>(), 1)?.scalar_at(0))
}
