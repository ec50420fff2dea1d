//! Implicit conversions: text literals read as other types, and operands brought to one type.

use pilaster_data::{DType, Result, Scalar, bail, error};

use super::Builder;
use super::forms::copy;
use super::typed::arguments_of;
use crate::{Expr, JoinKey, Literal};

fn as_text(value: &Expr) -> Option<&str> {
    value.as_literal()?.as_text()
}

fn is_instant(dtype: &DType) -> bool {
    matches!(dtype, DType::Date | DType::Timestamp(_))
}

/// The type that text among these operands is read as.
fn other_type(operands: &[Expr]) -> Option<DType> {
    operands.iter().map(Expr::dtype).find(|dtype| !matches!(dtype, DType::String | DType::Null)).cloned()
}

/// Digits with an optional sign and point, as the integer or decimal that holds them exactly.
pub fn exact_number(text: &str) -> Option<Literal> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let value: i128 =
        if fraction.is_empty() { whole.parse().ok()? } else { [whole, fraction].concat().parse().ok()? };
    let dtype = if !text.contains('.') && i64::try_from(value).is_ok() {
        DType::I64
    } else {
        let digits = whole.trim_start_matches(['+', '-', '0']).len().max(1) + fraction.len();
        DType::decimal(digits as u64, fraction.len() as u64).ok()?
    };
    Some(Literal { dtype, value: Scalar::Int(value) })
}

impl Builder<'_> {
    /// Reads text as a value to set beside one of `dtype`. Nothing is rounded away, so the type may be a wider one.
    fn read_text(self, text: &str, dtype: &DType) -> Option<Expr> {
        let cast = |value: Expr, dtype: &DType| self.cast(value, dtype).ok().filter(|cast| cast.as_literal().is_some());
        let literal = Expr::literal(DType::String, Scalar::Text(text.into()));
        match dtype {
            DType::Decimal { .. } => exact_number(text.trim()).map(Expr::Literal),
            _ if dtype.is_integer() => exact_number(text.trim()).filter(|_| !text.contains('.')).map(Expr::Literal),
            DType::Date | DType::Timestamp(_) => {
                let Some(instant) = cast(literal.clone(), &DType::TIMESTAMP) else { return cast(literal, dtype) };
                let own = cast(literal, dtype);
                let exact = own.filter(|own| cast(own.clone(), &DType::TIMESTAMP).as_ref() == Some(&instant));
                exact.or(Some(instant))
            }
            _ => cast(literal, dtype),
        }
    }

    /// Converts the text literals among the operands to the type of the others.
    pub(super) fn adapt_text(self, operands: &mut [Expr]) -> Result<()> {
        let Some(dtype) = other_type(operands) else { return Ok(()) };
        for operand in operands {
            if let Some(text) = as_text(operand) {
                *operand = self.read_text(text, &dtype).ok_or_else(|| {
                    let remedy = if is_instant(&dtype) { "write it in ISO form" } else { "cast one side" };
                    error!(Type, "the text '{text}' is not a value of the other operand's type, {dtype}; {remedy}")
                })?;
            }
        }
        Ok(())
    }

    /// As `adapt_text`, and a text column beside a date or timestamp is read as ISO.
    pub(super) fn adapt_for_comparison(self, operands: &mut [Expr]) -> Result<()> {
        if operands.iter().all(|operand| operand.dtype() != &DType::String) {
            return Ok(());
        }
        self.adapt_text(operands)?;
        if operands.iter().any(|operand| is_instant(operand.dtype())) {
            for operand in operands.iter_mut().filter(|operand| operand.dtype() == &DType::String) {
                *operand = self.cast(operand.clone(), &DType::TIMESTAMP)?;
            }
        }
        Ok(())
    }

    /// Other ways to read a call's arguments, with text literals as values of likely types.
    pub(super) fn readings(self, arguments: &[Expr]) -> Vec<Vec<Expr>> {
        if !arguments.iter().any(|argument| as_text(argument).is_some()) {
            return Vec::new();
        }
        let likely = [DType::I64, DType::F64, DType::Interval, DType::Date];
        let read_as = |dtype: DType| {
            let read = |argument: &Expr| as_text(argument).and_then(|text| self.read_text(text, &dtype));
            arguments.iter().map(|argument| read(argument).unwrap_or_else(|| argument.clone())).collect()
        };
        other_type(arguments).into_iter().chain(likely).map(read_as).collect()
    }

    /// Casts the values to the one type that holds them all.
    pub fn unify(self, mut values: Vec<Expr>) -> Result<Vec<Expr>> {
        if values.iter().all(|value| value.dtype() == values[0].dtype()) {
            return Ok(values);
        }
        self.adapt_text(&mut values)?;
        let dtype = self.library.common_type(&arguments_of(&values))?;
        values.into_iter().map(|value| self.cast(value, &dtype)).collect()
    }

    /// A value that decides whether a row is taken. SQL also takes a number, as true unless it is 0.
    pub(super) fn condition(self, value: Expr) -> Result<Expr> {
        match value.dtype() {
            DType::Bool => Ok(value),
            dtype if dtype == &DType::Null || (self.is_sql() && dtype.is_numeric()) => self.cast(value, &DType::Bool),
            dtype => match as_text(&value).and_then(|text| self.read_text(text, &DType::Bool)) {
                Some(truth) => Ok(truth),
                None => bail!(Type, "a condition must be true or false, not {dtype}; compare it with something"),
            },
        }
    }

    /// Two expressions of one type that are equal where the given ones are equal by value.
    pub fn join_key(self, left: Expr, right: Expr) -> Result<JoinKey> {
        let is_wide = |value: &Expr| matches!(value.dtype(), DType::I64 | DType::U64);
        let mut pair = vec![left, right];
        for (whole, float) in [(0, 1), (1, 0)] {
            // A float cannot hold every 64-bit integer, so it is the float that converts, where it is whole.
            if is_wide(&pair[whole]) && pair[float].dtype().is_float() {
                let converted = self.convert(copy(&pair[float])?, pair[whole].dtype(), true)?;
                let back = self.cast(converted.clone(), pair[float].dtype())?;
                let exact = self.call("eq", vec![back, pair[float].clone()])?;
                pair[float] = self.call("when", vec![exact, converted])?;
            }
        }
        self.adapt_for_comparison(&mut pair)?;
        let [left, right] = super::forms::fixed(self.unify(pair)?);
        Ok(JoinKey { left, right, nulls_match: false })
    }
}
