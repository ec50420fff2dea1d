//! Conversions between types. Each gives null for a value that it cannot convert; a strict cast reports the first.

mod nested;
mod number;
mod temporal;
mod text;

use pilaster_compute::value::{Formatter, Style};
use pilaster_data::function::{Arguments, BoundScalar, Role};
use pilaster_data::{Column, DType, Error, Result, Scalar, bail, error};

pub use number::{as_i64, as_i128, widen_decimal};

use crate::binding::{Properties, bound, unchanged};
use crate::call::evaluate;
use crate::kernel::{full, is_live};

pub fn bind(from: &DType, to: &DType, null_on_failure: bool) -> Result<BoundScalar> {
    let mut cast = conversion(from, to, null_on_failure)?;
    if null_on_failure {
        cast.can_fail = false;
    } else if cast.can_fail {
        let convert = cast.kernel;
        cast.can_fail = !temporal::is_all_but_safe(from, to);
        cast.kernel = Box::new(move |call| {
            let result = convert(call)?;
            let given = call.columns[0].validity();
            let is_wanted =
                |row: usize| is_live(call, row) && given.is_none_or(|given| given[row.min(given.len() - 1)] != 0);
            match result.validity().and_then(|valid| (0..call.len).find(|&row| valid[row] == 0 && is_wanted(row))) {
                Some(row) => Err(failure(call, row, result.dtype())),
                None => Ok(result),
            }
        });
    }
    Ok(BoundScalar { name: if null_on_failure { "tryCast" } else { "cast" }, role: Role::Cast, ..cast })
}

pub fn scalar(value: &Scalar, from: &DType, to: &DType) -> Result<Scalar> {
    evaluate(&bind(from, to, false)?, std::slice::from_ref(value))
}

fn conversion(from: &DType, to: &DType, null_on_failure: bool) -> Result<BoundScalar> {
    use DType::*;
    let is_number = |dtype: &DType| dtype.is_numeric() || *dtype == Bool;
    match (from, to) {
        _ if from == to => unchanged([from.clone()], to.clone()).takes_narrow_decimals(),
        (Null, _) => converter(from, to, |column, to| Column::nulls(to, column.len())).cheap(),
        (_, String) => text::to_text(from),
        (String, Null | Struct(_)) => unsupported(from, to),
        (String, _) => text::from_text(to, null_on_failure),
        _ if is_number(from) && is_number(to) => number::bind(from, to).cheap().takes_narrow_decimals(),
        (Date | Timestamp(_), Date | Timestamp(_)) | (Timestamp(_), Time) => temporal::bind(from, to).cheap(),
        (List(_) | Vector(_), List(_) | Vector(_)) | (Struct(_), Struct(_)) => nested::bind(from, to, null_on_failure),
        _ => unsupported(from, to),
    }
}

fn unsupported(from: &DType, to: &DType) -> Result<BoundScalar> {
    let remedy = match (from, to) {
        (DType::Date | DType::Timestamp(_) | DType::Interval, _) if to.is_numeric() => "; use epoch or epoch_ms",
        (_, DType::Date | DType::Timestamp(_)) if from.is_numeric() => "; use fromEpoch, which is to_timestamp in SQL",
        _ => "",
    };
    bail!(Type, "there is no cast from {from} to {to}{remedy}")
}

/// A conversion of whole columns, junk under nulls included.
fn converter(
    from: &DType,
    to: &DType,
    convert: impl Fn(&Column, &DType) -> Result<Column> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let target = to.clone();
    bound([from.clone()], to.clone(), move |call| convert(&full(call, 0)?, &target))
}

#[cold]
fn failure(call: &Arguments, row: usize, to: &DType) -> Error {
    let column = call.columns[0];
    let value = shortened(&Formatter::new(column, Style::Sql).to_text(row.min(column.len() - 1)));
    let remedy = "tryCast (TRY_CAST in SQL) gives null instead";
    match (column.dtype(), to) {
        (DType::String, DType::Date | DType::Timestamp(_)) => {
            error!(BadInput, "cannot read \"{value}\" as an ISO {to}; strptime reads other forms, and {remedy}")
        }
        (DType::String, _) => error!(BadInput, "cannot read \"{value}\" as {to}; {remedy}"),
        (_, DType::Vector(size)) => error!(BadInput, "{value} is not {size} numbers, as {to} needs; {remedy}"),
        _ => error!(Overflow, "{value} is out of range for {to}; cast to a wider type, or {remedy}"),
    }
}

/// The start of a value, for a message.
pub fn shortened(text: &str) -> String {
    const SHOWN: usize = 80;
    if text.len() <= SHOWN { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(SHOWN)]) }
}

/// A column of `convert(value)`, null where that is `None`.
#[inline(always)]
fn checked<A: Copy, T: pilaster_data::Native>(
    values: &[A],
    to: &DType,
    convert: impl Fn(A) -> Option<T>,
) -> Result<Column> {
    let call = Arguments { columns: &[], len: values.len(), live: None };
    crate::kernel::optional_rows(&call, to, |row| Ok(convert(values[row])))
}
