//! Folds constants and rewrites expressions into the forms that other rules and the kernels do best with.

mod comparisons;
mod logic;

use pilaster_data::function::{Library, Role};
use pilaster_data::{Result, Scalar};

use super::facts::verdict;
use crate::{Expr, Plan};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        node.for_each_expr(&mut |expr| expression(expr, library));
        match node {
            Plan::Filter { input, predicate } => match verdict(predicate) {
                Some(true) => *node = input.take(),
                Some(false) => *node = Plan::empty(input.output()),
                None => {}
            },
            Plan::Join(join) => _ = join.condition.take_if(|condition| verdict(condition) == Some(true)),
            Plan::Union { inputs, columns } => {
                inputs.retain(|input| !matches!(input, Plan::Values { rows, .. } if rows.is_empty()));
                if inputs.is_empty() {
                    *node = Plan::empty(std::mem::take(columns));
                }
            }
            _ => {}
        }
    });
    Ok(())
}

fn expression(expr: &mut Expr, library: &dyn Library) {
    expr.children_mut().iter_mut().for_each(|child| expression(child, library));
    top(expr, library);
}

/// Simplifies an expression whose children are simple already.
fn top(expr: &mut Expr, library: &dyn Library) {
    let simpler = match expr {
        Expr::Column(_) | Expr::Literal(_) => None,
        Expr::Call(function, arguments) => {
            let is_null = |argument: &Expr| argument.as_literal().is_some_and(Scalar::is_null);
            if function.strict && arguments.iter().any(is_null) {
                Some(Expr::literal(function.output.clone(), Scalar::Null))
            } else if arguments.iter().all(|argument| argument.as_literal().is_some()) {
                // A call that fails is left for the rows that reach it, if any do.
                let values: Vec<Scalar> = arguments.iter().filter_map(Expr::as_literal).cloned().collect();
                library.evaluate(function, &values).ok().map(|value| Expr::literal(function.output.clone(), value))
            } else {
                match function.role {
                    Role::Not => logic::negation(&arguments[0], library),
                    Role::Compare(comparison) => comparisons::simplified(comparison, arguments, library),
                    _ => None,
                }
            }
        }
        Expr::And(terms) => Some(logic::conjunction(std::mem::take(terms))),
        Expr::Or(terms) => Some(logic::disjunction(std::mem::take(terms), library)),
        Expr::Case(terms) => Some(case(std::mem::take(terms))),
        Expr::Coalesce(terms) => Some(coalesce(std::mem::take(terms))),
    };
    if let Some(simpler) = simpler {
        *expr = simpler;
    }
}

fn case(terms: Vec<Expr>) -> Expr {
    let mut kept = Vec::with_capacity(terms.len());
    let mut terms = terms.into_iter();
    while let Some(first) = terms.next() {
        match (verdict(&first), terms.next()) {
            (_, None) => kept.push(first),
            (None, Some(result)) => kept.extend([first, result]),
            (Some(false), Some(_)) => {}
            (Some(true), Some(result)) => {
                kept.push(result);
                break;
            }
        }
    }
    if kept.len() == 1 { kept.remove(0) } else { Expr::Case(kept) }
}

fn coalesce(mut terms: Vec<Expr>) -> Expr {
    let null = Expr::literal(terms[0].dtype().clone(), Scalar::Null);
    terms.retain(|term| !term.as_literal().is_some_and(Scalar::is_null));
    if let Some(constant) = terms.iter().position(|term| term.as_literal().is_some()) {
        terms.truncate(constant + 1);
    }
    if terms.len() > 1 { Expr::Coalesce(terms) } else { terms.pop().unwrap_or(null) }
}
