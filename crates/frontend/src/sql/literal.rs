//! Literals and parameters.

use pilaster_data::{DType, Result, Scalar, error};
use pilaster_plan::builder::{Kind, Term, exact_number};
use sqlparser::ast::{self, Value};

use super::planner::{Planner, refuse, unsupported};

/// Digits are exact, as an integer or a decimal. An exponent, or over 38 digits, makes a float.
pub(super) fn number(written: &str) -> Result<Term> {
    let digits = written.replace('_', "");
    let number = exact_number(&digits).map(Term::literal).or_else(|| digits.parse().ok().map(Term::float));
    number.ok_or_else(|| error!(Syntax, "{written} is not a number"))
}

impl<'q> Planner<'q> {
    pub fn literal(&self, ast::ValueWithSpan { value, span }: &ast::ValueWithSpan) -> Result<Term> {
        let term = match value {
            Value::Number(digits, false) => number(digits),
            Value::SingleQuotedString(text)
            | Value::UnicodeStringLiteral(text)
            | Value::NationalStringLiteral(text)
            | Value::DollarQuotedString(ast::DollarQuotedString { value: text, .. }) => Ok(Term::text(text.as_str())),
            Value::Boolean(value) => Ok(Term::boolean(*value)),
            Value::Null => Ok(Term::null()),
            Value::HexStringLiteral(digits) => {
                hexadecimal(digits, self.place(*span).is_some_and(|place| self.text[place.offset()..].starts_with('0')))
            }
            Value::Placeholder(name) => {
                let value = self.environment.params.get(&name[1..]);
                value.map(|value| Kind::Parameter { value: value.clone(), bare: None }.into())
            }
            other => Err(unsupported(format_args!("the literal {other}"))),
        };
        Ok(term.map_err(|error| self.locate(error, *span))?.at(self.place(*span)))
    }

    pub fn interval(&self, interval: &'q ast::Interval) -> Result<Term> {
        // The leading precision only bounds how many digits are written.
        let ast::Interval { value, leading_field, leading_precision: _, last_field, fractional_seconds_precision } =
            interval;
        refuse(&[(
            last_field.is_some() || fractional_seconds_precision.is_some(),
            "an INTERVAL with TO or a precision",
        )])?;
        let amount = self.term(value)?;
        let Some(unit) = leading_field else { return Ok(amount.cast(DType::Interval)) };
        let of_unit = |amount: &str| Term::text(format!("{amount} {}", unit.to_string().to_lowercase()));
        Ok(match &**value {
            ast::Expr::Value(ast::ValueWithSpan {
                value: Value::Number(text, _) | Value::SingleQuotedString(text),
                ..
            }) => of_unit(text).at(amount.place).cast(DType::Interval),
            _ => Term::call("mul", vec![of_unit("1").cast(DType::Interval), amount]),
        })
    }
}

/// `0xff` is a number and `x'ff'` is bytes, but they make the same token.
fn hexadecimal(digits: &str, is_number: bool) -> Result<Term> {
    let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let term = if is_number {
        i64::from_str_radix(digits, 16).ok().map(Term::integer)
    } else {
        let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
        bytes.map(|bytes| Term::value(DType::Binary, Scalar::Bytes(bytes)))
    };
    term.ok_or_else(|| {
        error!(Syntax, "{digits} is not a hexadecimal {}", if is_number { "i64" } else { "byte string" })
    })
}
