//! What a scalar function's record is made of.

use pilaster_data::function::{Argument, Arguments, BoundScalar, Role};
use pilaster_data::{Column, DType, Result, bail};

/// Defines `FUNCTIONS` from records of the form `name(parameters) [SQL names] summary => binder;`.
macro_rules! functions {
    ($($name:literal ($($parameter:literal),*) [$($sql:literal),*] $summary:literal => $bind:expr;)*) => {
        pub static FUNCTIONS: &[pilaster_data::function::Function] = &[$(pilaster_data::function::Function {
            name: $name,
            sql_names: &[$($sql),*],
            parameters: &[$($parameter),*],
            summary: $summary,
            bind: pilaster_data::function::Bind::Scalar(|arguments| $crate::binding::named($name, $bind, arguments)),
        }),*];
    };
}
pub(crate) use functions;

pub fn named(
    name: &'static str,
    bind: fn(&[Argument]) -> Result<BoundScalar>,
    arguments: &[Argument],
) -> Result<BoundScalar> {
    bind(arguments).map(|bound| BoundScalar { name, ..bound }).map_err(|error| error.context(name))
}

/// A strict function that cannot fail and is not cheap, until [`Properties`] says otherwise.
pub fn bound(
    inputs: impl Into<Vec<DType>>,
    output: DType,
    kernel: impl Fn(&Arguments) -> Result<Column> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    Ok(BoundScalar {
        name: "",
        inputs: inputs.into(),
        output,
        kernel: Box::new(kernel),
        role: Role::Other,
        strict: true,
        can_fail: false,
        cheap: false,
        takes_narrow_decimals: false,
    })
}

/// A function that gives its first argument, as `dtype`.
pub fn unchanged(inputs: impl Into<Vec<DType>>, dtype: DType) -> Result<BoundScalar> {
    bound(inputs, dtype.clone(), move |call| Ok(crate::kernel::full(call, 0)?.with_dtype(dtype.clone()))).cheap()
}

pub trait Properties: Sized {
    fn with(self, change: impl FnOnce(&mut BoundScalar)) -> Self;

    fn cheap(self) -> Self {
        self.with(|function| function.cheap = true)
    }

    fn fails_if(self, can_fail: bool) -> Self {
        self.with(|function| function.can_fail = can_fail)
    }

    fn fallible(self) -> Self {
        self.fails_if(true)
    }

    fn sees_nulls(self) -> Self {
        self.with(|function| function.strict = false)
    }

    fn takes_narrow_decimals(self) -> Self {
        self.with(|function| function.takes_narrow_decimals = true)
    }

    fn role(self, role: Role) -> Self {
        self.with(|function| function.role = role)
    }
}

impl Properties for Result<BoundScalar> {
    fn with(mut self, change: impl FnOnce(&mut BoundScalar)) -> Self {
        self.iter_mut().next().map(change);
        self
    }
}

/// The leading `wanted` types, one for each argument, if the arguments convert to them implicitly.
pub fn signature(arguments: &[Argument], wanted: &[DType]) -> Result<Vec<DType>> {
    arguments.iter().zip(wanted).map(|(argument, dtype)| accept(argument, dtype)).collect()
}

pub fn accept(argument: &Argument, wanted: &DType) -> Result<DType> {
    let given = argument.dtype;
    let (converts, kind) = match wanted {
        DType::F64 => (given.is_numeric(), "a number"),
        DType::I64 => {
            let whole = given.is_integer() || matches!(given, DType::Decimal { scale: 0, .. });
            (whole || (given.is_numeric() && crate::coerce::fits(argument, wanted)), "an integer")
        }
        DType::String => (false, "text"),
        DType::Bool => (false, "a boolean"),
        DType::Interval => (is_text_literal(argument), "an interval"),
        DType::Date | DType::Timestamp(_) => {
            (matches!(given, DType::Date | DType::Timestamp(_)) || is_text_literal(argument), "a date or timestamp")
        }
        _ => (false, "another type"),
    };
    if !converts && given != wanted && *given != DType::Null {
        bail!(Type, "expected {kind}, not {given}; cast the argument to {wanted}");
    }
    Ok(wanted.clone())
}

pub fn is_text_literal(argument: &Argument) -> bool {
    *argument.dtype == DType::String && argument.literal.is_some()
}

pub fn text_literal<'a>(argument: &Argument<'a>) -> Option<&'a str> {
    argument.literal?.as_text()
}

/// The text of an argument that must be constant.
pub fn constant_text<'a>(argument: &Argument<'a>, what: &str) -> Result<&'a str> {
    match text_literal(argument) {
        Some(text) => Ok(text),
        None => bail!(Type, "the {what} must be constant text: write it in quotes, or pass it as a parameter"),
    }
}

/// The value of a constant that is a whole number.
pub fn integer_literal(argument: &Argument) -> Option<i64> {
    crate::coerce::converted(argument, &DType::I64)?.as_int().map(|value| value as i64)
}

pub fn types_of(arguments: &[Argument]) -> Vec<DType> {
    arguments.iter().map(|argument| argument.dtype.clone()).collect()
}
