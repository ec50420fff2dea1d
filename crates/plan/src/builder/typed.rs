//! Typed calls: binding a function to resolved arguments, casting them to its inputs, and folding constants.

use std::sync::Arc;

use pilaster_data::function::{Argument, Bind, BoundScalar, Function, Library};
use pilaster_data::{DType, Error, Result, Scalar, bail, error};

use super::{FORMS, Outer, Subqueries};
use crate::{AggregateCall, Expr, WindowFunction};

/// What every step of building needs: the functions and, in SQL, the surrounding queries.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub library: &'a dyn Library,
    /// Set for SQL, whose rules differ in a few places from those of Exprs and expression text.
    pub(super) sql: Option<&'a dyn Subqueries>,
    pub outer: Option<&'a Outer<'a>>,
}

pub(super) fn arguments_of(values: &[Expr]) -> Vec<Argument<'_>> {
    values.iter().map(|value| Argument { dtype: value.dtype(), literal: value.as_literal() }).collect()
}

pub(super) fn integer(value: i64) -> Expr {
    Expr::literal(DType::I64, Scalar::Int(value.into()))
}

pub(super) fn null(dtype: &DType) -> Expr {
    Expr::literal(dtype.clone(), Scalar::Null)
}

pub(super) fn check_arity(name: &str, parameters: &[&str], given: usize) -> Result<()> {
    let least = parameters.iter().filter(|name| !name.ends_with('?') && !name.starts_with("...")).count();
    let unlimited = parameters.iter().any(|name| name.starts_with("..."));
    if given < least || (given > parameters.len() && !unlimited) {
        let plural = if given == 1 { "" } else { "s" };
        bail!(Type, "{name}({}) cannot take {given} argument{plural}", parameters.join(", "));
    }
    Ok(())
}

impl<'a> Builder<'a> {
    pub fn new(library: &'a dyn Library) -> Builder<'a> {
        Builder { library, sql: None, outer: None }
    }

    pub fn for_sql(library: &'a dyn Library, sql: &'a dyn Subqueries, outer: Option<&'a Outer<'a>>) -> Builder<'a> {
        Builder { library, sql: Some(sql), outer }
    }

    pub(super) fn is_sql(self) -> bool {
        self.sql.is_some()
    }

    pub(super) fn function(self, name: &str) -> Result<&'static Function> {
        self.library.function(name).ok_or_else(|| {
            let lower = name.to_lowercase();
            let form = || FORMS.iter().find(|form| form.sql_names.contains(&&*lower)).map(|form| form.name);
            if let Some(own) = self.library.sql_function(&lower).map(|function| function.name).or_else(form) {
                return error!(UnknownName, "unknown function \"{name}\"; did you mean \"{own}\"?");
            }
            let functions = self.library.functions().iter().map(|function| function.name);
            Error::unknown("function", name, functions.chain(FORMS.iter().map(|form| form.name)))
        })
    }

    /// Calls a scalar function or one of the [`FORMS`].
    pub fn call(self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        match FORMS.iter().find(|form| form.name == name) {
            Some(form) => {
                check_arity(name, form.parameters, arguments.len())?;
                (form.build)(self, arguments)
            }
            None => self.call_function(name, arguments),
        }
    }

    pub(super) fn call_function(self, name: &str, mut arguments: Vec<Expr>) -> Result<Expr> {
        let function = self.function(name)?;
        let Bind::Scalar(bind) = function.bind else { bail!(Type, "{name} reads many rows, so it cannot go here") };
        if matches!(name, "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "same") {
            self.adapt_for_comparison(&mut arguments)?;
        }
        let bound = self.bind_adapting(function, bind, &mut arguments)?;
        let arguments = self.cast_all(arguments, &bound.inputs)?;
        Ok(self.fold(bound, arguments))
    }

    pub fn aggregate(self, name: &str, mut arguments: Vec<Expr>) -> Result<AggregateCall> {
        let function = self.function(name)?;
        let Bind::Aggregate(bind) = function.bind else { bail!(Type, "{name} is not an aggregate") };
        let bound = self.bind_adapting(function, bind, &mut arguments)?;
        let arguments = self.cast_all(arguments, &bound.inputs)?;
        Ok(AggregateCall { function: Arc::new(bound), arguments, filter: None })
    }

    /// Binds a window function or an aggregate, and gives its arguments after their casts.
    pub fn window(self, name: &str, arguments: &[Expr]) -> Result<(WindowFunction, Vec<Expr>)> {
        let function = self.function(name)?;
        let mut arguments = arguments.to_vec();
        let Bind::Window(bind) = function.bind else {
            let call = self.aggregate(name, arguments)?;
            return Ok((WindowFunction::Aggregate(call.function), call.arguments));
        };
        let bound = self.bind_adapting(function, bind, &mut arguments)?;
        let arguments = self.cast_all(arguments, &bound.inputs)?;
        Ok((WindowFunction::Window(Arc::new(bound)), arguments))
    }

    /// Where the arguments do not fit as they are, tries their text literals as values of other types.
    fn bind_adapting<T>(
        self,
        function: &Function,
        bind: fn(&[Argument]) -> Result<T>,
        arguments: &mut Vec<Expr>,
    ) -> Result<T> {
        check_arity(function.name, function.parameters, arguments.len())?;
        bind(&arguments_of(arguments)).or_else(|error| {
            for reading in self.readings(arguments) {
                if let Ok(bound) = bind(&arguments_of(&reading)) {
                    *arguments = reading;
                    return Ok(bound);
                }
            }
            Err(error)
        })
    }

    fn cast_all(self, arguments: Vec<Expr>, inputs: &[DType]) -> Result<Vec<Expr>> {
        let cast = |(index, argument)| match inputs.get(index) {
            Some(dtype) => self.cast(argument, dtype),
            None => Ok(argument),
        };
        arguments.into_iter().enumerate().map(cast).collect()
    }

    pub fn cast(self, value: Expr, dtype: &DType) -> Result<Expr> {
        self.convert(value, dtype, false)
    }

    pub fn convert(self, value: Expr, dtype: &DType, null_on_failure: bool) -> Result<Expr> {
        if value.dtype() == dtype {
            return Ok(value);
        }
        if value.as_literal().is_some_and(Scalar::is_null) {
            return Ok(null(dtype));
        }
        Ok(self.fold(self.library.cast(value.dtype(), dtype, null_on_failure)?, vec![value]))
    }

    /// A constant call that fails stays a call, so that only a row which reaches it raises the error.
    fn fold(self, function: BoundScalar, arguments: Vec<Expr>) -> Expr {
        let constants: Option<Vec<Scalar>> = arguments.iter().map(|value| value.as_literal().cloned()).collect();
        match constants.and_then(|constants| self.library.evaluate(&function, &constants).ok()) {
            Some(value) => Expr::literal(function.output, value),
            None => Expr::Call(Arc::new(function), arguments),
        }
    }

    /// The value of an expression that reads no column, or the error that kept it from folding.
    pub fn evaluate(self, value: &Expr) -> Result<Scalar> {
        match value {
            Expr::Literal(literal) => Ok(literal.value.clone()),
            Expr::Column(var) => bail!(Type, "a constant is needed here, not the column \"{}\"", var.name),
            _ => {
                let values = value.children().iter().map(|child| self.evaluate(child)).collect::<Result<Vec<_>>>()?;
                let Expr::Call(function, _) = value else { bail!(Type, "a constant is needed here") };
                self.library.evaluate(function, &values)
            }
        }
    }
}
