//! A value of a given type from its text, for the rare values that are not worth a kernel.

use pilaster_compute::value::{self, parse_moment};
use pilaster_data::{DType, Scalar, TimeUnit};

use crate::unify::whole_range;

/// `None` unless the type holds the value exactly. Floats take the nearest.
pub(crate) fn parse(text: &[u8], dtype: &DType) -> Option<Scalar> {
    let int = |value: i64| Scalar::Int(value.into());
    match *dtype {
        DType::Bool => value::parse_bool(text).map(Scalar::Bool),
        DType::F32 => value::parse_f32(text).map(|float| Scalar::Float(float.into())),
        DType::F64 => value::parse_f64(text).map(Scalar::Float),
        DType::String => Some(Scalar::Text(std::str::from_utf8(text).ok()?.into())),
        DType::Binary => unescape_binary(text).map(|bytes| Scalar::Bytes(bytes.into())),
        DType::Date => value::parse_date(text).map(|days| int(days.into())),
        DType::Time => value::parse_time(text).map(int),
        DType::Interval => value::parse_interval(text)?.pack().ok().map(Scalar::Int),
        DType::Timestamp(unit) => {
            let nanos = TimeUnit::Nano.per_second() / unit.per_second();
            parse_moment(text).filter(|moment| moment.time.unwrap_or(0) % nanos == 0)?.timestamp(unit).map(int)
        }
        DType::Decimal { precision, scale } => exact(text, precision, scale).map(Scalar::Int),
        _ if dtype.is_integer() => {
            let (low, high, _) = whole_range(dtype);
            exact(text, 38, 0).filter(|whole| (low..=high).contains(whole)).map(Scalar::Int)
        }
        _ => None,
    }
}

fn exact(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    value::parse_decimal(text, precision, scale).and_then(|(value, is_exact)| is_exact.then_some(value))
}

/// Undoes [`value::write_binary`].
fn unescape_binary(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let (byte, len) = match *text {
            [] => return Some(bytes),
            [b'\\', b'x', high, low, ..] => (hex_byte(high, low)?, 4),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}

pub(crate) fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
