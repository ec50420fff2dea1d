//! The arithmetic operators: which kind of arithmetic applies, and that of floats.

use std::ops::{Add, Div, Mul, Rem, Sub};

use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Column, DType, Error, Native, Result, bail, error};

use super::{exact, time};
use crate::binding::{Properties, bound, functions, signature};
use crate::coerce::{argument_range, scale_of};
use crate::kernel::{binary, rows, unary, values};

functions! {
    "add" ("a", "b") ["add", "date_add"] "The sum of two numbers or intervals, or a time moved later."
        => |a| bind(Operator::Add, a);
    "sub" ("a", "b") ["subtract"] "The difference of two numbers, intervals or times, or a time moved earlier."
        => |a| bind(Operator::Sub, a);
    "mul" ("a", "b") ["multiply"] "The product of two numbers, or a multiple of an interval."
        => |a| bind(Operator::Mul, a);
    "div" ("a", "b") [] "The quotient as a float, or a fraction of an interval." => |a| bind(Operator::Div, a);
    "intDiv" ("a", "b") ["divide"] "The quotient of two integers, rounded toward zero."
        => |a| bind(Operator::IntDiv, a);
    "mod" ("a", "b") ["mod"] "The remainder, which has the sign of `a`." => |a| bind(Operator::Mod, a);
    "neg" ("x") [] "The negative of a number or interval." => negate;
    "pow" ("x", "exponent") ["pow", "power"] "`x` to a power, as a float." => power;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    IntDiv,
    Mod,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%"][self as usize]
    }
}

pub fn division_by_zero() -> Error {
    error!(BadInput, "division by zero; nullIf(divisor, 0) gives null for such rows")
}

fn bind(operator: Operator, arguments: &[Argument]) -> Result<BoundScalar> {
    let [a, b] = [arguments[0].dtype, arguments[1].dtype];
    let is_number = |dtype: &DType| dtype.is_numeric() || *dtype == DType::Null;
    if !is_number(a) || !is_number(b) {
        if let Some(function) = time::arithmetic::bind(operator, arguments) {
            return function;
        }
        let remedy = match (a, b) {
            (DType::String, DType::String) if operator == Operator::Add => "; concat joins text",
            (DType::String | DType::Bool, _) | (_, DType::String | DType::Bool) => "; cast it to a number, such as f64",
            _ => "",
        };
        bail!(Type, "cannot compute {a} {} {b}{remedy}", operator.symbol());
    }
    let decimal = a.is_decimal() || b.is_decimal();
    let fractional = scale_of(a) > 0 || scale_of(b) > 0;
    if a.is_float() || b.is_float() || operator == Operator::Div || (operator == Operator::IntDiv && fractional) {
        floats(operator, arguments)
    } else if decimal {
        exact::decimals(operator, arguments)
    } else {
        exact::integers(operator, arguments)
    }
}

fn floats(operator: Operator, arguments: &[Argument]) -> Result<BoundScalar> {
    let keeps_f32 = |argument: &Argument| match argument.dtype {
        DType::F64 => false,
        dtype => *dtype == DType::F32 || dtype.width() <= 2 || argument.literal.is_some(),
    };
    let single = arguments.iter().any(|argument| *argument.dtype == DType::F32) && arguments.iter().all(keeps_f32);
    let dtype = if single { DType::F32 } else { DType::F64 };
    let kernel = if single { float_kernel::<f32> } else { float_kernel::<f64> };
    bound([dtype.clone(), dtype.clone()], dtype, move |call| kernel(operator, call))
        .fails_if(operator == Operator::IntDiv)
        .with(|function| function.cheap = !matches!(operator, Operator::IntDiv | Operator::Mod))
}

fn float_kernel<T>(operator: Operator, call: &Arguments) -> Result<Column>
where
    T: Native + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T> + Rem<Output = T>,
{
    let dtype = call.columns[0].dtype();
    let (a, b) = (values::<T>(call, 0), values::<T>(call, 1));
    match operator {
        Operator::Add => binary(call, dtype, T::add),
        Operator::Sub => binary(call, dtype, T::sub),
        Operator::Mul => binary(call, dtype, T::mul),
        Operator::Div => binary(call, dtype, T::div),
        Operator::Mod => rows(call, dtype, |row| Ok(a.at(row) % b.at(row))),
        Operator::IntDiv => rows(call, dtype, |row| {
            if b.at(row) == T::default() { Err(division_by_zero()) } else { Ok(a.at(row) / b.at(row)) }
        }),
    }
}

fn negate(arguments: &[Argument]) -> Result<BoundScalar> {
    match arguments[0].dtype {
        DType::F32 => bound([DType::F32], DType::F32, |call| unary(call, &DType::F32, |x: f32| -x)).cheap(),
        DType::F64 => bound([DType::F64], DType::F64, |call| unary(call, &DType::F64, |x: f64| -x)).cheap(),
        DType::Interval => time::arithmetic::negate(),
        _ => change_sign(arguments, |_| true),
    }
}

/// Negates the integers or decimals that `chosen` picks.
#[inline(always)]
pub fn change_sign(
    arguments: &[Argument],
    chosen: impl Fn(bool) -> bool + Copy + Send + Sync + 'static,
) -> Result<BoundScalar> {
    signature(arguments, &[DType::F64])?;
    let dtype = if arguments[0].dtype.is_decimal() { arguments[0].dtype.clone() } else { DType::I64 };
    let can_fail = dtype == DType::I64 && argument_range(&arguments[0]).0 == i64::MIN.into();
    bound([dtype.clone()], dtype.clone(), move |call| {
        let column = call.columns[0];
        if column.width() == 16 {
            return unary(call, &dtype, |x: i128| if chosen(x < 0) { x.wrapping_neg() } else { x });
        }
        if column.values::<i64>().contains(&i64::MIN) {
            let x = values::<i64>(call, 0);
            let exact = |row| if chosen(x.at(row) < 0) { -i128::from(x.at(row)) } else { x.at(row).into() };
            return exact::store(call, &dtype, |row| Ok(Some(exact(row))), |row| format!("-({})", x.at(row)));
        }
        unary(call, &dtype, |x: i64| if chosen(x < 0) { x.wrapping_neg() } else { x })
    })
    .cheap()
    .takes_narrow_decimals()
    .fails_if(can_fail)
}

fn power(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::F64, DType::F64])?, DType::F64, |call| match call.columns[1].values::<f64>() {
        [2.0] => unary(call, &DType::F64, |x: f64| x * x),
        _ => {
            let (x, exponent) = (values::<f64>(call, 0), values::<f64>(call, 1));
            rows(call, &DType::F64, |row| Ok(x.at(row).powf(exponent.at(row))))
        }
    })
}
