//! Builds the calls that rules add to a plan.

use std::sync::Arc;

use pilaster_data::function::{Argument, Bind, Comparison, Library};
use pilaster_data::{DType, Result, Scalar, bail};

use crate::{AggregateCall, Expr, Frame, FrameBound, Var, WindowCall, WindowFunction};

fn describe(arguments: &[Expr]) -> Vec<Argument<'_>> {
    arguments.iter().map(|expr| Argument { dtype: expr.dtype(), literal: expr.as_literal() }).collect()
}

fn cast_all(library: &dyn Library, arguments: Vec<Expr>, types: &[DType]) -> Result<Vec<Expr>> {
    arguments.into_iter().zip(types).map(|(expr, dtype)| cast(library, expr, dtype)).collect()
}

pub(super) fn cast(library: &dyn Library, expr: Expr, to: &DType) -> Result<Expr> {
    if expr.dtype() == to {
        return Ok(expr);
    }
    Ok(Expr::Call(Arc::new(library.cast(expr.dtype(), to, false)?), vec![expr]))
}

pub(super) fn scalar(library: &dyn Library, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    let Some(Bind::Scalar(bind)) = library.function(name).map(|function| &function.bind) else {
        bail!(Internal, "the function {name} is missing");
    };
    let function = bind(&describe(&arguments))?;
    let arguments = cast_all(library, arguments, &function.inputs)?;
    Ok(Expr::Call(Arc::new(function), arguments))
}

pub(super) fn compare(library: &dyn Library, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    let name = match comparison {
        Comparison::Eq => "eq",
        Comparison::Ne => "ne",
        Comparison::Lt => "lt",
        Comparison::Le => "le",
        Comparison::Gt => "gt",
        Comparison::Ge => "ge",
        Comparison::Same => "same",
    };
    scalar(library, name, vec![left, right])
}

pub(super) fn aggregate(library: &dyn Library, name: &str, argument: Expr) -> Result<AggregateCall> {
    let Some(Bind::Aggregate(bind)) = library.function(name).map(|function| &function.bind) else {
        bail!(Internal, "the aggregate {name} is missing");
    };
    let arguments = vec![argument];
    let function = bind(&describe(&arguments))?;
    let arguments = cast_all(library, arguments, &function.inputs)?;
    Ok(AggregateCall { function: Arc::new(function), arguments, filter: None })
}

pub(super) fn row_number(library: &dyn Library) -> Result<WindowCall> {
    let Some(Bind::Window(bind)) = library.function("rowNumber").map(|function| &function.bind) else {
        bail!(Internal, "the window function rowNumber is missing");
    };
    Ok(WindowCall {
        function: WindowFunction::Window(Arc::new(bind(&[])?)),
        arguments: Vec::new(),
        filter: None,
        frame: Frame { start: FrameBound::Unbounded, end: FrameBound::Peers },
    })
}

impl AggregateCall {
    /// `result`, or where that is null, the aggregate's result for no rows.
    pub(super) fn or_empty(&self, result: Expr) -> Expr {
        match &self.function.empty {
            Scalar::Null => result,
            empty => Expr::Coalesce(vec![result, Expr::literal(self.function.output.clone(), empty.clone())]),
        }
    }
}

impl Expr {
    /// A new column to hold this value, called `name` unless the value is a column already.
    pub(super) fn to_var(&self, name: &str) -> Var {
        self.as_column().map_or_else(|| Var::new(name, self.dtype().clone()), Var::renewed)
    }
}
