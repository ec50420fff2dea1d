//! The type that values of several types convert to implicitly.

use std::sync::Arc;

use pilaster_compute::value::{POWERS_OF_TEN, parse_date};
use pilaster_data::function::Argument;
use pilaster_data::{DType, Field, Native, Result, Scalar, error, with_native};

use crate::binding::text_literal;
use crate::cast;

pub const MAX_PRECISION: u8 = 38;

/// The least and greatest stored value of an integer or decimal type.
pub fn stored_range(dtype: &DType) -> (i128, i128) {
    match (dtype, dtype.physical()) {
        (DType::Decimal { precision, .. }, _) => {
            let limit = POWERS_OF_TEN[usize::from(*precision)] - 1;
            (-limit, limit)
        }
        (DType::Bool | DType::Null, _) | (_, None) => (0, 1),
        (_, Some(physical)) => {
            with_native!(physical, T => (<T as Native>::MIN.to_i128(), <T as Native>::MAX.to_i128()))
        }
    }
}

/// As [`stored_range`], narrowed to a literal's value.
pub fn argument_range(argument: &Argument) -> (i128, i128) {
    argument.literal.and_then(Scalar::as_int).map_or_else(|| stored_range(argument.dtype), |value| (value, value))
}

pub fn scale_of(dtype: &DType) -> u8 {
    if let DType::Decimal { scale, .. } = dtype { *scale } else { 0 }
}

/// The precision and scale of the smallest decimal that holds an integer or decimal argument.
pub fn digits(argument: &Argument) -> (u8, u8) {
    if let DType::Decimal { precision, scale } = *argument.dtype {
        return (precision, scale);
    }
    let (low, high) = argument_range(argument);
    (low.unsigned_abs().max(high.unsigned_abs()).max(1).ilog10() as u8 + 1, 0)
}

pub fn decimal(precision: u8, scale: u8) -> DType {
    DType::Decimal { precision: precision.clamp(1, MAX_PRECISION), scale }
}

/// The type of a column that has no constant value.
pub fn of_type(dtype: &DType) -> Argument<'_> {
    Argument { dtype, literal: None }
}

fn is_instant(dtype: &DType) -> bool {
    matches!(dtype, DType::Date | DType::Timestamp(_))
}

/// A literal as a value of `target`, if both are numbers or both instants and converting it loses nothing.
pub fn converted(argument: &Argument, target: &DType) -> Option<Scalar> {
    let (from, value) = (argument.dtype, argument.literal?);
    if from == target || value.is_null() {
        return Some(value.clone());
    }
    if from.is_integer() && target.is_integer() {
        let (low, high) = stored_range(target);
        return (low..=high).contains(&value.as_int()?).then(|| value.clone());
    }
    if !(from.is_numeric() && target.is_numeric() || is_instant(from) && is_instant(target)) {
        return None;
    }
    let there = cast::scalar(value, from, target).ok()?;
    let back = cast::scalar(&there, target, from).ok()?;
    let same = match (value, &back, &there) {
        // Past 15 digits, several decimals share one float.
        (Scalar::Float(_), _, Scalar::Int(stored)) if scale_of(target) > 0 && stored.abs() >= POWERS_OF_TEN[15] => {
            false
        }
        (Scalar::Float(a), Scalar::Float(b), _) => a.same(*b),
        _ => *value == back,
    };
    same.then_some(there)
}

pub fn fits(argument: &Argument, target: &DType) -> bool {
    converted(argument, target).is_some()
}

/// The type for values that become one column. A literal adapts to the others, but a fraction never to an integer.
pub fn common_type(arguments: &[Argument]) -> Result<DType> {
    let rank = |dtype: &DType| match dtype {
        DType::Decimal { .. } | DType::Timestamp(_) => 1,
        DType::F32 | DType::F64 => 2,
        _ => 0,
    };
    unify_all(arguments, |literal, target| rank(literal.dtype) <= rank(target) && fits(literal, target))
}

/// The type for values that are only compared, where any literal that fits adapts, so that columns need no cast.
pub fn comparison_type(arguments: &[Argument]) -> Result<DType> {
    unify_all(arguments, fits)
}

fn unify_all(arguments: &[Argument], adapts: impl Fn(&Argument, &DType) -> bool) -> Result<DType> {
    let columns = || arguments.iter().filter(|argument| argument.literal.is_none());
    let mut dtype = columns().try_fold(DType::Null, |dtype, column| unify(&dtype, column))?;
    let anchored = dtype != DType::Null;
    let literals = || arguments.iter().filter(|argument| argument.literal.is_some());
    for literal in literals().filter(|literal| *literal.dtype != DType::String) {
        if !(anchored && adapts(literal, &dtype)) {
            dtype = unify(&dtype, literal)?;
        }
    }
    for literal in literals().filter(|literal| *literal.dtype == DType::String) {
        dtype = match dtype {
            DType::Date if text_literal(literal).is_some_and(|text| parse_date(text.trim().as_bytes()).is_none()) => {
                DType::TIMESTAMP
            }
            DType::Date | DType::Timestamp(_) | DType::Time | DType::Interval | DType::Binary => dtype,
            _ => unify(&dtype, literal)?,
        };
    }
    Ok(dtype)
}

fn unify(a: &DType, other: &Argument) -> Result<DType> {
    use DType::*;
    let b = other.dtype;
    let inner = |a: &DType, b: &DType| unify(a, &of_type(b));
    Ok(match (a, b) {
        _ if a == b => a.clone(),
        (Null, known) | (known, Null) => known.clone(),
        (Bool, number) | (number, Bool) if number.is_numeric() => number.clone(),
        _ if a.is_numeric() && b.is_numeric() => unify_numbers(a, other),
        (Date, Timestamp(unit)) | (Timestamp(unit), Date) => Timestamp(*unit),
        (Timestamp(a), Timestamp(b)) => Timestamp(*a.max(b)),
        (List(a), List(b)) => List(Arc::new(inner(a, b)?)),
        (Vector(size), List(item)) | (List(item), Vector(size)) if item.is_numeric() => Vector(*size),
        (Struct(a), Struct(b)) if a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.name == b.name)) => {
            let pairs = a.iter().flat_map(|a| b.iter().find(|b| a.name == b.name).map(|b| (a, b)));
            Struct(
                pairs
                    .map(|(a, b)| Ok(Field::new(a.name.clone(), inner(&a.dtype, &b.dtype)?)))
                    .collect::<Result<_>>()?,
            )
        }
        (Struct(_), Struct(_)) => return Err(error!(Type, "the structs have different fields; cast one to the other")),
        (String, other) | (other, String) => {
            return Err(error!(
                Type,
                "cannot mix text and {other}; cast the text to {other}, or the {other} to string"
            ));
        }
        _ => return Err(error!(Type, "cannot mix {a} and {b}; cast one to the type of the other")),
    })
}

fn unify_numbers(a: &DType, other: &Argument) -> DType {
    use DType::*;
    let b = other.dtype;
    if a.is_float() || b.is_float() {
        let fits_f32 = |dtype: &DType| *dtype == F32 || (dtype.is_integer() && dtype.width() <= 2);
        return if fits_f32(a) && fits_f32(b) { F32 } else { F64 };
    }
    if a.is_integer() && b.is_integer() {
        let ((a_low, a_high), (b_low, b_high)) = (stored_range(a), stored_range(b));
        let holds = |dtype: &DType| {
            let (low, high) = stored_range(dtype);
            low <= a_low.min(b_low) && high >= a_high.max(b_high)
        };
        return [I16, U16, I32, U32, I64, U64].into_iter().find(holds).unwrap_or(decimal(20, 0));
    }
    let ((a_precision, a_scale), (b_precision, b_scale)) = (digits(&of_type(a)), digits(other));
    let scale = a_scale.max(b_scale);
    decimal((a_precision - a_scale).max(b_precision - b_scale) + scale, scale)
}
