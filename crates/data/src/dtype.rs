//! Logical types, and the machine types that store them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TimeUnit {
    Second,
    Milli,
    Micro,
    Nano,
}

impl TimeUnit {
    pub fn per_second(self) -> i64 {
        1000_i64.pow(self as u32)
    }

    pub fn symbol(self) -> &'static str {
        ["s", "ms", "us", "ns"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    /// The type of a bare null, which casts to any other.
    Null,
    /// One byte, 0 or 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// Scaled integers: `i64` up to 18 digits, else `i128`.
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Binary,
    /// Days since 1970, as `i32`.
    Date,
    /// Units since 1970 in UTC, as `i64`.
    Timestamp(TimeUnit),
    /// Nanoseconds since midnight, as `i64`.
    Time,
    /// An [`Interval`](crate::Interval), packed in an `i128`.
    Interval,
    /// This many `f32` a row.
    Vector(u32),
    List(Arc<DType>),
    Struct(Schema),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Arc<str>,
    pub dtype: DType,
}

impl Field {
    pub fn new(name: impl Into<Arc<str>>, dtype: DType) -> Field {
        Field { name: name.into(), dtype }
    }
}

pub type Schema = Arc<[Field]>;

/// The machine types that kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Physical {
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

/// `with_native!(physical, T => body)` evaluates `body` with `T` as the [`Native`] type.
#[macro_export]
macro_rules! with_native {
    ($physical:expr, $T:ident => $body:expr) => {
        $crate::with_native!($physical, $T, $body, I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    };
    ($physical:expr, $T:ident, $body:expr, $($variant:ident $native:ty),*) => {
        match $physical {
            $($crate::Physical::$variant => {
                type $T = $native;
                $body
            })*
        }
    };
}

/// A machine type of [`Physical`]. The conversions are those of `as`.
pub trait Native: bytemuck::Pod + PartialOrd + Default + Send + Sync + fmt::Debug {
    const PHYSICAL: Physical;
    const IS_FLOAT: bool = matches!(Self::PHYSICAL, Physical::F32 | Physical::F64);
    const MIN: Self;
    const MAX: Self;

    fn to_i64(self) -> i64;
    fn to_i128(self) -> i128;
    fn to_f64(self) -> f64;
    fn from_i64(value: i64) -> Self;
    fn from_i128(value: i128) -> Self;
    fn from_f64(value: f64) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// Equality under which NaN equals itself.
    #[inline(always)]
    fn same(self, other: Self) -> bool {
        (self == other) | (self.is_nan() & other.is_nan())
    }

    /// The order under which NaN is above every number.
    #[inline(always)]
    fn before(self, other: Self) -> bool {
        (self < other) | (!self.is_nan() & other.is_nan())
    }
}

macro_rules! native {
    ($($variant:ident $native:ty),*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Native for $native {
            const PHYSICAL: Physical = Physical::$variant;
            const MIN: Self = <$native>::MIN;
            const MAX: Self = <$native>::MAX;

            #[inline(always)]
            fn to_i64(self) -> i64 { self as i64 }
            #[inline(always)]
            fn to_i128(self) -> i128 { self as i128 }
            #[inline(always)]
            fn to_f64(self) -> f64 { self as f64 }
            #[inline(always)]
            fn from_i64(value: i64) -> Self { value as Self }
            #[inline(always)]
            fn from_i128(value: i128) -> Self { value as Self }
            #[inline(always)]
            fn from_f64(value: f64) -> Self { value as Self }
        }
    )*};
}
native!(I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64);

const PLAIN_NAMES: [(&str, DType); 18] = [
    ("null", DType::Null),
    ("bool", DType::Bool),
    ("i8", DType::I8),
    ("i16", DType::I16),
    ("i32", DType::I32),
    ("i64", DType::I64),
    ("u8", DType::U8),
    ("u16", DType::U16),
    ("u32", DType::U32),
    ("u64", DType::U64),
    ("f32", DType::F32),
    ("f64", DType::F64),
    ("string", DType::String),
    ("binary", DType::Binary),
    ("date", DType::Date),
    ("timestamp", DType::TIMESTAMP),
    ("time", DType::Time),
    ("interval", DType::Interval),
];

impl DType {
    /// The timestamp that text, Dates and casts give by default.
    pub const TIMESTAMP: DType = DType::Timestamp(TimeUnit::Micro);

    pub fn decimal(precision: u64, scale: u64) -> Result<DType> {
        if !(1..=38).contains(&precision) || scale > precision {
            bail!(Type, "decimal({precision},{scale}) needs a precision of 1 to 38 and a scale no larger");
        }
        Ok(DType::Decimal { precision: precision as u8, scale: scale as u8 })
    }

    /// `None` for text, binary and nested types.
    #[inline]
    pub fn physical(&self) -> Option<Physical> {
        Some(match self {
            DType::I8 => Physical::I8,
            DType::I16 => Physical::I16,
            DType::I32 | DType::Date => Physical::I32,
            DType::I64 | DType::Timestamp(_) | DType::Time | DType::Decimal { precision: ..=18, .. } => Physical::I64,
            DType::Decimal { .. } | DType::Interval => Physical::I128,
            DType::U8 | DType::Bool | DType::Null => Physical::U8,
            DType::U16 => Physical::U16,
            DType::U32 => Physical::U32,
            DType::U64 => Physical::U64,
            DType::F32 => Physical::F32,
            DType::F64 => Physical::F64,
            DType::String | DType::Binary | DType::Vector(_) | DType::List(_) | DType::Struct(_) => return None,
        })
    }

    /// Bytes in one row's slot, for a column that is not dictionary-coded.
    pub fn width(&self) -> usize {
        match (self.physical(), self) {
            (Some(physical), _) => with_native!(physical, T => size_of::<T>()),
            (_, DType::Vector(dimensions)) => 4 * *dimensions as usize,
            (_, DType::List(_)) => size_of::<crate::Span>(),
            (_, DType::Struct(_)) => size_of::<u32>(),
            _ => size_of::<crate::View>(),
        }
    }

    pub fn is_integer(&self) -> bool {
        use DType::*;
        matches!(self, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
    }

    pub fn is_float(&self) -> bool {
        matches!(self, DType::F32 | DType::F64)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, DType::Decimal { .. })
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_float() || self.is_decimal()
    }

    /// Whether values are stored as [`View`](crate::View)s or dictionary codes.
    pub fn is_bytes(&self) -> bool {
        matches!(self, DType::String | DType::Binary)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DType::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            DType::Timestamp(_) => f.write_str("timestamp"),
            DType::Vector(dimensions) => write!(f, "vector({dimensions})"),
            DType::List(_) => f.write_str("list"),
            DType::Struct(_) => f.write_str("struct"),
            plain => f.write_str(PLAIN_NAMES.iter().find(|(_, dtype)| dtype == plain).map_or("", |(name, _)| name)),
        }
    }
}

/// Reads the names of the public API, and `timestamp(s|ms|us|ns)`.
impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<DType> {
        let (name, arguments) = text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
        let numbers: Vec<u32> =
            arguments.split(',').map(|n| n.trim().parse()).collect::<Result<_, _>>().unwrap_or_default();
        let units = [TimeUnit::Second, TimeUnit::Milli, TimeUnit::Micro, TimeUnit::Nano];
        let found = match (name, &numbers[..]) {
            ("decimal", &[precision]) => Some(DType::decimal(precision.into(), 0)?),
            ("decimal", &[precision, scale]) => Some(DType::decimal(precision.into(), scale.into())?),
            ("vector", &[dimensions @ 1..=65_536]) => Some(DType::Vector(dimensions)),
            _ if arguments.is_empty() => PLAIN_NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, t)| t),
            ("timestamp", _) => units.into_iter().find(|unit| unit.symbol() == arguments).map(DType::Timestamp),
            _ => None,
        };
        let known = PLAIN_NAMES.map(|(name, _)| name).into_iter().chain(["decimal(18,2)", "vector(3)"]);
        found.ok_or_else(|| Error::unknown("type", text, known))
    }
}
