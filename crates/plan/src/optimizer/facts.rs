//! What can be proved about plans and expressions. `false` always means "not proved".

use pilaster_data::function::{Comparison, Role};
use pilaster_data::{DType, Scalar};

use super::columns::Columns;
use crate::{Expr, Join, JoinKind, Plan, Var};

/// Whether the expression is null wherever all of the `nulls` are.
pub(super) fn is_null_with(expr: &Expr, nulls: &impl Fn(&Var) -> bool) -> bool {
    match expr {
        Expr::Column(var) => nulls(var),
        Expr::Call(function, arguments) => function.strict && arguments.iter().any(|expr| is_null_with(expr, nulls)),
        _ => false,
    }
}

/// Whether the condition holds of no row where all of the `nulls` are null.
pub(super) fn rejects_nulls(condition: &Expr, nulls: &impl Fn(&Var) -> bool) -> bool {
    match condition {
        Expr::And(terms) => terms.iter().any(|term| rejects_nulls(term, nulls)),
        Expr::Or(terms) => terms.iter().all(|term| rejects_nulls(term, nulls)),
        Expr::Call(function, arguments) if function.role == Role::IsNotNull => is_null_with(&arguments[0], nulls),
        _ => is_null_with(condition, nulls),
    }
}

/// Whether the expression has a value on every row, when its columns come from the `inputs`.
pub(super) fn never_null(expr: &Expr, inputs: &[&Plan]) -> bool {
    match expr {
        Expr::Column(var) => inputs.iter().any(|input| column_never_null(var, input)),
        Expr::Literal(literal) => !literal.value.is_null(),
        Expr::Coalesce(terms) => terms.iter().any(|term| never_null(term, inputs)),
        Expr::Call(function, arguments) => {
            let total = match function.role {
                Role::IsNull | Role::IsNotNull | Role::Compare(Comparison::Same) => return true,
                Role::Compare(_) | Role::Not => true,
                Role::Cast => widens(arguments[0].dtype(), &function.output),
                Role::InList | Role::Other => false,
            };
            total && arguments.iter().all(|argument| never_null(argument, inputs))
        }
        _ => expr.children().iter().all(|term| never_null(term, inputs)),
    }
}

fn column_never_null(var: &Var, plan: &Plan) -> bool {
    match plan {
        Plan::Scan { source, columns } => {
            let (Some(table), Some(&index)) = (source.as_table(), definition(columns, var)) else { return false };
            var.dtype != DType::Null && table.segments().iter().all(|rows| rows.columns[index].validity().is_none())
        }
        Plan::Filter { input, predicate } => {
            rejects_nulls(predicate, &|other| other == var) || column_never_null(var, input)
        }
        Plan::Project { input, columns } | Plan::Aggregate { input, keys: columns, .. } => {
            definition(columns, var).is_some_and(|expr| never_null(expr, &[input]))
        }
        Plan::Join(join) => {
            let (left_padded, right_padded) = join.kind.pads();
            !left_padded && column_never_null(var, &join.left) || !right_padded && column_never_null(var, &join.right)
        }
        Plan::Distinct { input, .. }
        | Plan::Sort { input, .. }
        | Plan::Limit { input, .. }
        | Plan::Window { input, .. }
        | Plan::With { body: input, .. } => column_never_null(var, input),
        _ => false,
    }
}

fn definition<'a, T>(columns: &'a [(Var, T)], var: &Var) -> Option<&'a T> {
    columns.iter().find(|(defined, _)| defined == var).map(|(_, definition)| definition)
}

/// Whether no two rows agree on all of these columns.
pub(super) fn unique_on(plan: &Plan, columns: &Columns) -> bool {
    match plan {
        Plan::Values { rows, .. } => rows.len() <= 1,
        Plan::Limit { limit: Some(..=1), .. } | Plan::Sort { limit: Some(..=1), .. } => true,
        Plan::Aggregate { keys, .. } => keys.iter().all(|(var, _)| columns.has(var)),
        Plan::Distinct { keys, .. } => keys.iter().all(|var| columns.has(var)),
        Plan::Project { input, columns: defined } => {
            let sources = defined.iter().filter(|(var, _)| columns.has(var)).filter_map(|(_, expr)| expr.as_column());
            unique_on(input, &sources.collect())
        }
        Plan::Join(join) => match join.kind {
            JoinKind::Semi | JoinKind::Anti | JoinKind::Single | JoinKind::Mark { .. } => {
                unique_on(&join.left, columns)
            }
            _ => false,
        },
        Plan::Filter { input, .. }
        | Plan::Sort { input, .. }
        | Plan::Limit { input, .. }
        | Plan::Window { input, .. }
        | Plan::With { body: input, .. } => unique_on(input, columns),
        _ => false,
    }
}

pub(super) fn has_one_row(plan: &Plan) -> bool {
    match plan {
        Plan::Values { rows, .. } => rows.len() == 1,
        Plan::Aggregate { keys, .. } => keys.is_empty(),
        Plan::Project { input, .. } => has_one_row(input),
        _ => false,
    }
}

/// Whether a cast keeps every value that it accepts exactly, and so keeps their order.
pub(super) fn widens(from: &DType, to: &DType) -> bool {
    let signed = |dtype: &DType| matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64);
    let digits = |dtype: &DType| match dtype {
        DType::Decimal { precision, scale } => (precision - scale, *scale),
        DType::I64 => (19, 0),
        integer => ([3, 5, 10, 20][integer.width().ilog2() as usize], 0),
    };
    match to {
        DType::Timestamp(_) => *from == DType::Date,
        DType::F64 => from.is_integer() && from.width() <= 4,
        DType::Decimal { .. } if from.is_integer() || from.is_decimal() => {
            digits(from).0 <= digits(to).0 && digits(from).1 <= digits(to).1
        }
        _ => from.is_integer() && to.is_integer() && from.width() < to.width() && (signed(to) || !signed(from)),
    }
}

/// A test of one column against constants, which gives one answer for all values that are equal.
pub(super) fn tested_column(term: &Expr) -> Option<&Var> {
    match term {
        Expr::Call(function, arguments) if matches!(function.role, Role::Compare(_) | Role::InList) => {
            arguments[1].as_literal().and(arguments[0].as_column())
        }
        _ => None,
    }
}

/// Whether equal values can be told apart, as 0 and -0 can, or a month and 30 days.
pub(super) fn has_twins(dtype: &DType) -> bool {
    matches!(dtype, DType::F32 | DType::F64 | DType::Interval | DType::Vector(_) | DType::List(_) | DType::Struct(_))
}

/// Whether a condition is a constant that holds, or one that does not.
pub(super) fn verdict(condition: &Expr) -> Option<bool> {
    condition.as_literal().map(|value| *value == Scalar::Bool(true))
}

impl JoinKind {
    /// Whether the left side's columns, and the right side's, are filled with nulls for rows without a match.
    pub(super) fn pads(&self) -> (bool, bool) {
        let full = *self == JoinKind::Full;
        (full || *self == JoinKind::Right, full || matches!(self, JoinKind::Left | JoinKind::Single))
    }
}

impl Join {
    /// Whether it checks for repeated keys, and so must see its sides as they were written.
    pub(super) fn is_validated(&self) -> bool {
        self.unique_left || self.unique_right
    }
}
