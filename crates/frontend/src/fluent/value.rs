//! JavaScript values as literals (`WireValue` in `lib/wire.ts`).

use std::sync::Arc;

use pilaster_data::function::{Argument, Library};
use pilaster_data::{DType, Result, Scalar, bail, error};
use pilaster_plan::Literal;
use serde_json::Value;

use crate::Params;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// From an array, an object or null.
pub fn params(library: &dyn Library, values: &Value) -> Result<Params> {
    let positional = values.as_array().into_iter().flatten().map(|value| literal(library, value));
    let named = values.as_object().into_iter().flatten().map(|(name, value)| {
        let value = literal(library, value).map_err(|error| error.context(format_args!("parameter \"{name}\"")))?;
        Ok((name.clone(), value))
    });
    Ok(Params { positional: positional.collect::<Result<_>>()?, named: named.collect::<Result<_>>()? })
}

pub(super) fn literal(library: &dyn Library, value: &Value) -> Result<Literal> {
    let (dtype, value) = match value {
        Value::Null => (DType::Null, Scalar::Null),
        Value::Bool(value) => (DType::Bool, Scalar::Bool(*value)),
        Value::String(text) => (DType::String, Scalar::Text(text.as_str().into())),
        Value::Number(number) => match number.as_i64().filter(|whole| whole.unsigned_abs() <= MAX_SAFE_INTEGER) {
            Some(whole) => (DType::I64, Scalar::Int(whole.into())),
            None => (DType::F64, Scalar::Float(float(value))),
        },
        Value::Array(items) => return list(library, items),
        Value::Object(tagged) => match tagged.iter().next().map(|(tag, inner)| (tag.as_str(), inner)) {
            Some(("float", _)) => (DType::F64, Scalar::Float(float(value))),
            Some(("bigint", Value::String(digits))) => return bigint(digits),
            Some(("date", millis)) => (DType::TIMESTAMP, Scalar::Int(float(millis) as i128 * 1000)),
            Some(("bytes", Value::Array(bytes))) => {
                (DType::Binary, Scalar::Bytes(bytes.iter().map(|byte| float(byte) as u8).collect()))
            }
            Some(("vector", Value::Array(items))) => (
                format!("vector({})", items.len()).parse()?,
                Scalar::List(items.iter().map(|item| Scalar::Float(float(item))).collect()),
            ),
            _ => bail!(Internal, "{value} is not a literal"),
        },
    };
    Ok(Literal { dtype, value })
}

/// JSON has no NaN, infinities or -0, so those come as text.
fn float(value: &Value) -> f64 {
    value.as_f64().or_else(|| value["float"].as_str()?.parse().ok()).unwrap_or(f64::NAN)
}

fn bigint(digits: &str) -> Result<Literal> {
    let value = digits.parse::<i128>().ok().filter(|value| value.unsigned_abs() < 10_u128.pow(38));
    let value = value.ok_or_else(|| error!(Overflow, "a bigint can have at most 38 digits"))?;
    let dtype = match (i64::try_from(value), u64::try_from(value)) {
        (Ok(_), _) => DType::I64,
        (_, Ok(_)) => DType::U64,
        _ => DType::decimal(38, 0)?,
    };
    Ok(Literal { dtype, value: Scalar::Int(value) })
}

/// The items are converted to one type.
fn list(library: &dyn Library, items: &[Value]) -> Result<Literal> {
    let items = items.iter().map(|item| literal(library, item)).collect::<Result<Vec<_>>>()?;
    let mut types: Vec<Argument> = Vec::new();
    for Literal { dtype, .. } in &items {
        if *dtype != DType::Null && types.iter().all(|known| known.dtype != dtype) {
            types.push(Argument { dtype, literal: None });
        }
    }
    let common = match &types[..] {
        [] => DType::Null,
        [only] => only.dtype.clone(),
        _ => library.common_type(&types).map_err(|error| error.context("the items of an array"))?,
    };
    let convert = |item: Literal| match item.dtype == common || item.value.is_null() {
        true => Ok(item.value),
        false => library.evaluate(&library.cast(&item.dtype, &common, false)?, &[item.value]),
    };
    let value = Scalar::List(items.into_iter().map(convert).collect::<Result<_>>()?);
    Ok(Literal { dtype: DType::List(Arc::new(common)), value })
}
