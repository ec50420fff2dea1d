//! Comparisons, negation and tests for null.

use std::cmp::Ordering;

use pilaster_compute::order::compare_values;
use pilaster_compute::select::{broadcast, invert_mask, set_rows};
use pilaster_data::function::{Argument, Arguments, BoundScalar, Comparison, Role};
use pilaster_data::{Buf, Column, DType, Heap, Native, Result, Scalar, Span, Text, View, with_native};

use crate::binding::{Properties, bound, functions, signature, types_of};
use crate::cast::{as_i64, as_i128};
use crate::coerce::{argument_range, comparison_type};
use crate::kernel::{finish, full, map, mask, row_mask, unary, zip};

functions! {
    "eq" ("a", "b") [] "Whether `a` equals `b`. NaN equals itself." => |a| bind(Comparison::Eq, a);
    "ne" ("a", "b") [] "Whether `a` differs from `b`." => |a| bind(Comparison::Ne, a);
    "lt" ("a", "b") [] "Whether `a` is less than `b`. NaN is above every number." => |a| bind(Comparison::Lt, a);
    "le" ("a", "b") [] "Whether `a` is at most `b`." => |a| bind(Comparison::Le, a);
    "gt" ("a", "b") [] "Whether `a` is greater than `b`." => |a| bind(Comparison::Gt, a);
    "ge" ("a", "b") [] "Whether `a` is at least `b`." => |a| bind(Comparison::Ge, a);
    "same" ("a", "b") [] "Whether `a` equals `b` or both are null: SQL's `IS NOT DISTINCT FROM`."
        => |a| bind(Comparison::Same, a).sees_nulls();
    "not" ("x") [] "The opposite of a boolean." => |a| {
        bound(signature(a, &[DType::Bool])?, DType::Bool, |call| unary(call, &DType::Bool, |x: u8| x ^ 1))
            .cheap().role(Role::Not)
    };
    "isNull" ("x") [] "Whether the value is null." => |a| null_test(a, true).role(Role::IsNull);
    "isNotNull" ("x") [] "Whether the value is not null." => |a| null_test(a, false).role(Role::IsNotNull);
    "isMissing" ("x") ["is_missing"] "Whether the value is null or NaN." => is_missing;
    "typeOf" ("x") ["typeof"] "The name of the value's type." => |a| {
        let name = Column::from_scalars(&DType::String, &[Scalar::Text(a[0].dtype.to_string().into())])?;
        bound(types_of(a), DType::String, move |call| broadcast(&name, call.len)).sees_nulls()
    };
}

/// Floats hold every integer below this exactly.
const EXACT_IN_F64: u64 = 1 << 53;

fn bind(comparison: Comparison, arguments: &[Argument]) -> Result<BoundScalar> {
    let dtype = comparison_type(arguments)?;
    let rounds = |index: usize| {
        let (low, high) = argument_range(&arguments[index]);
        let is_small = matches!(arguments[1 - index].literal, Some(Scalar::Float(x)) if x.abs() < EXACT_IN_F64 as f64);
        arguments[index].dtype.is_integer() && low.abs().max(high) > EXACT_IN_F64.into() && !is_small
    };
    let input = |index| if dtype.is_float() && rounds(index) { arguments[index].dtype.clone() } else { dtype.clone() };
    bound([input(0), input(1)], DType::Bool, move |call| {
        let holds = finish(call, &DType::Bool, compare(comparison, call.columns[0], call.columns[1])?)?;
        if comparison == Comparison::Same { with_nulls_equal(call, holds) } else { Ok(holds) }
    })
    .role(Role::Compare(comparison))
    .takes_narrow_decimals()
    .with(|function| function.cheap = dtype.physical().is_some())
}

/// A mask of the slots for which the comparison holds, whether null or not. Either column may have one row.
pub fn compare(comparison: Comparison, left: &Column, right: &Column) -> Result<Buf<u8>> {
    let (equality, invert) = match comparison {
        Comparison::Eq | Comparison::Same => (true, 0),
        Comparison::Ne => (true, 1),
        Comparison::Lt => (false, 0),
        Comparison::Ge => (false, 1),
        Comparison::Gt | Comparison::Le => return compare(comparison.flipped(), right, left),
    };
    let (left_mask, right_mask) = (row_mask(left), row_mask(right));
    let wanted = if equality { Ordering::Equal } else { Ordering::Less };
    let test = move |order: Ordering| u8::from(order == wanted) ^ invert;
    let pairs =
        (0..if left.len() == 1 { right.len() } else { left.len() }).map(|row| (row & left_mask, row & right_mask));
    match (left.dtype(), right.dtype()) {
        (DType::Interval, _) => {
            let length = |column: &Column| map(column.values(), |packed: i128| (packed >> 64) as i64);
            natives(&length(left)?, &length(right)?, equality, invert)
        }
        (DType::Decimal { .. }, _) => match (as_i64(left)?, as_i64(right)?) {
            (Some(a), Some(b)) => natives::<i64>(a.typed(), b.typed(), equality, invert),
            _ => natives::<i128>(as_i128(left)?.typed(), as_i128(right)?.typed(), equality, invert),
        },
        (DType::I64, DType::F64) => zip(left.values(), right.values(), |a: i64, b| test(by_value(a, b))),
        (DType::U64, DType::F64) => zip(left.values(), right.values(), |a: u64, b| test(by_value(a, b))),
        (DType::F64, DType::I64) => zip(left.values(), right.values(), |a, b: i64| test(by_value(b, a).reverse())),
        (DType::F64, DType::U64) => zip(left.values(), right.values(), |a, b: u64| test(by_value(b, a).reverse())),
        (DType::String | DType::Binary, _) if equality => equal_texts(left.text(), right.text(), invert),
        (DType::String | DType::Binary, _) => {
            let (left, right) = (left.text(), right.text());
            Buf::collect(pairs.map(|(a, b)| test(left.compare(a, &right, b))))
        }
        (DType::List(_), _) if equality => {
            let (left_spans, right_spans) = (left.values::<Span>(), right.values::<Span>());
            let same_length = zip(left_spans, right_spans, |a, b| u8::from(a.len == b.len))?;
            let mut answers = Buf::filled(same_length.len(), invert)?;
            for row in set_rows(&same_length)?.iter().map(|&row| row as usize) {
                answers[row] = test(compare_values(left, row & left_mask, right, row & right_mask));
            }
            Ok(answers)
        }
        (dtype, _) => match dtype.physical() {
            Some(physical) => {
                with_native!(physical, T => natives::<T>(left.values(), right.values(), equality, invert))
            }
            None => Buf::collect(pairs.map(|(a, b)| test(compare_values(left, a, right, b)))),
        },
    }
}

fn natives<T: Native>(left: &[T], right: &[T], equality: bool, invert: u8) -> Result<Buf<u8>> {
    // Against a float constant that is not NaN, one machine comparison is enough.
    match (left, right) {
        _ if equality => mask(left, right, invert, T::same),
        (_, &[b]) if T::IS_FLOAT && !b.is_nan() => mask(left, right, invert, |a, b| a < b),
        (&[a], _) if T::IS_FLOAT && !a.is_nan() => mask(left, right, invert ^ 1, |a, b| b <= a),
        _ => mask(left, right, invert, T::before),
    }
}

#[inline(always)]
fn by_value<T: Native>(integer: T, float: f64) -> Ordering {
    match integer.to_f64().partial_cmp(&float) {
        Some(Ordering::Equal) if float.abs() >= EXACT_IN_F64 as f64 => integer.to_i128().cmp(&(float as i128)),
        order => order.unwrap_or(Ordering::Less),
    }
}

fn equal_texts(left: Text, right: Text, invert: u8) -> Result<Buf<u8>> {
    match (left.views, right.views) {
        (_, &[constant]) if constant.is_inline() => {
            map(left.views, move |view: View| u8::from(view == constant) ^ invert)
        }
        (_, [_]) => Buf::collect((0..left.views.len()).map(|row| u8::from(right.equal(0, &left, row)) ^ invert)),
        ([_], _) => equal_texts(right, left, invert),
        _ => Buf::collect((0..left.views.len()).map(|row| u8::from(left.equal(row, &right, row)) ^ invert)),
    }
}

fn with_nulls_equal(call: &Arguments, equal: Column) -> Result<Column> {
    if call.columns.iter().all(|column| column.validity().is_none()) {
        return Ok(equal);
    }
    let (left, right) = (presence(call.columns[0], call.len)?, presence(call.columns[1], call.len)?);
    let rows = equal.values::<u8>().iter().zip(left.values::<u8>()).zip(right.values::<u8>());
    Ok(Column::new(DType::Bool, Buf::collect(rows.map(|((equal, a), b)| (equal & a & b) | ((a | b) ^ 1)))?))
}

/// Which of `len` rows are not null.
pub fn presence(column: &Column, len: usize) -> Result<Column> {
    match column.validity() {
        Some(validity) => broadcast(&Column::from_parts(DType::Bool, 1, validity.clone(), Heap::None), len),
        None => Ok(Column::new(DType::Bool, Buf::filled(len, 1_u8)?)),
    }
}

fn null_test(arguments: &[Argument], wants_null: bool) -> Result<BoundScalar> {
    bound(types_of(arguments), DType::Bool, move |call| {
        let present = presence(call.columns[0], call.len)?;
        Ok(if wants_null { present.with_slots(invert_mask(present.slots())?, None) } else { present })
    })
    .sees_nulls()
    .cheap()
    .takes_narrow_decimals()
}

fn is_missing(arguments: &[Argument]) -> Result<BoundScalar> {
    if !arguments[0].dtype.is_float() {
        return null_test(arguments, true).role(Role::IsNull);
    }
    bound([DType::F64], DType::Bool, |call| {
        let (floats, present) = (full(call, 0)?, presence(call.columns[0], call.len)?);
        let missing =
            zip(floats.values(), present.values(), |x: f64, present: u8| u8::from(x.is_nan()) | (present ^ 1));
        finish(call, &DType::Bool, missing?)
    })
    .sees_nulls()
    .cheap()
}
