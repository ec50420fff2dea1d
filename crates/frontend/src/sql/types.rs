//! SQL's names for types.

use std::sync::Arc;

use pilaster_data::{DType, Field, MAX_DEPTH, Result, TimeUnit, error};
use sqlparser::ast::{ArrayElemTypeDef, DataType, ExactNumberInfo, StructField, TimezoneInfo};
use sqlparser::parser::Parser;

use super::dialect::Syntax;
use super::planner::unsupported;
use super::tokens::too_deep;

pub(super) fn parse_type(name: &str) -> Result<DType> {
    let mut parser = Parser::new(&Syntax).try_with_sql(name).map_err(|error| error!(Syntax, "{error}"))?;
    let written =
        parser.parse_data_type().ok().filter(|_| parser.peek_token_ref().token == sqlparser::tokenizer::Token::EOF);
    dtype(&written.ok_or_else(|| error!(Syntax, "{name} is not a type"))?)
}

/// As in DuckDB, the length of a text type means nothing.
pub(super) fn dtype(written: &DataType) -> Result<DType> {
    nested_dtype(written, 0)
}

fn nested_dtype(written: &DataType, depth: usize) -> Result<DType> {
    use DataType as T;
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    Ok(match written {
        T::Bool | T::Boolean => DType::Bool,
        T::TinyInt(None) => DType::I8,
        T::SmallInt(None) | T::Int2(None) | T::Int16 => DType::I16,
        T::Int(None) | T::Integer(None) | T::Int4(None) | T::Int32 | T::Signed => DType::I32,
        T::BigInt(None) | T::Int8(None) | T::Int64 => DType::I64,
        T::HugeInt | T::Int128 => DType::decimal(38, 0)?,
        T::UTinyInt | T::UInt8 => DType::U8,
        T::USmallInt | T::UInt16 => DType::U16,
        T::UInt32 => DType::U32,
        T::UBigInt | T::UInt64 => DType::U64,
        T::Real | T::Float4 | T::Float32 | T::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(..=24)) => {
            DType::F32
        }
        T::Double(ExactNumberInfo::None) | T::DoublePrecision | T::Float8 | T::Float64 => DType::F64,
        T::Float(ExactNumberInfo::Precision(..=53)) => DType::F64,
        T::Decimal(digits) | T::Numeric(digits) | T::Dec(digits) => match *digits {
            ExactNumberInfo::None => DType::decimal(18, 3)?,
            ExactNumberInfo::Precision(precision) => DType::decimal(precision, 0)?,
            ExactNumberInfo::PrecisionAndScale(precision, scale) => DType::decimal(precision, scale as u64)?,
        },
        T::Text | T::String(_) | T::Varchar(_) | T::Nvarchar(_) | T::Char(_) | T::Character(_) => DType::String,
        T::CharacterVarying(_) | T::CharVarying(_) => DType::String,
        T::Blob(_) | T::Bytea | T::Binary(_) | T::Varbinary(_) => DType::Binary,
        T::Date => DType::Date,
        T::Time(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => DType::Time,
        T::Timestamp(digits, _) | T::Datetime(digits) => DType::Timestamp(match digits {
            Some(0) => TimeUnit::Second,
            Some(1..=3) => TimeUnit::Milli,
            None | Some(4..=6) => TimeUnit::Micro,
            Some(_) => TimeUnit::Nano,
        }),
        T::Interval { fields: None, precision: None } => DType::Interval,
        T::Array(ArrayElemTypeDef::SquareBracket(item, length)) => match (nested_dtype(item, depth + 1)?, length) {
            (item, None) => DType::List(Arc::new(item)),
            (DType::F32, Some(length @ 1..=65_536)) => DType::Vector(*length as u32),
            _ => return Err(unsupported("an array of fixed length other than FLOAT[1] to FLOAT[65536]")),
        },
        T::Struct(fields, _) => {
            let field = |field: &StructField| match field {
                StructField { field_name: Some(name), field_type, options: None } => {
                    Ok(Field::new(name.value.as_str(), nested_dtype(field_type, depth + 1)?))
                }
                _ => Err(unsupported(format_args!("the struct field {field}"))),
            };
            DType::Struct(fields.iter().map(field).collect::<Result<_>>()?)
        }
        T::Custom(..) => match written.to_string().to_lowercase().replace(' ', "").as_str() {
            "uinteger" => DType::U32,
            "long" => DType::I64,
            "timestamp_s" => DType::Timestamp(TimeUnit::Second),
            "timestamp_ms" => DType::Timestamp(TimeUnit::Milli),
            "timestamp_us" => DType::TIMESTAMP,
            "timestamp_ns" => DType::Timestamp(TimeUnit::Nano),
            other => other.parse()?,
        },
        _ => return Err(unsupported(format_args!("the type {written}"))),
    })
}
