//! Builds the expressions that rules add to a plan.

use pilaster_data::function::{Comparison, Library};
use pilaster_data::{Result, Scalar};

use crate::builder::Builder;
use crate::{AggregateCall, Expr, Var};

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
    Builder::new(library).call(name, vec![left, right])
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
