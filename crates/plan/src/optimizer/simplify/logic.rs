//! AND, OR and NOT, under three-valued logic.

use std::sync::Arc;

use hashbrown::HashSet;
use pilaster_data::function::{Comparison, Library, Role};
use pilaster_data::{DType, Scalar};

use crate::Expr;
use crate::builder::Builder;
use crate::optimizer::calls;

/// The fewest equalities that a lookup in a list beats.
const LIST_FROM: usize = 5;

/// Flattens an AND, whose result is decided by a false term, or an OR, by a true one.
fn connective(terms: Vec<Expr>, deciding: bool) -> Expr {
    let mut flat = Vec::with_capacity(terms.len());
    for term in terms {
        match term {
            Expr::And(inner) if !deciding => flat.extend(inner),
            Expr::Or(inner) if deciding => flat.extend(inner),
            _ if term.as_literal() == Some(&Scalar::Bool(deciding)) => return term,
            _ if term.as_literal() == Some(&Scalar::Bool(!deciding)) => {}
            _ => flat.push(term),
        }
    }
    match flat.len() {
        0 => Expr::boolean(!deciding),
        1 => flat.remove(0),
        _ if deciding => Expr::Or(flat),
        _ => Expr::And(flat),
    }
}

pub(super) fn conjunction(terms: Vec<Expr>) -> Expr {
    connective(terms, false)
}

pub(super) fn disjunction(terms: Vec<Expr>, library: &dyn Library) -> Expr {
    let choices = match connective(terms, true) {
        Expr::Or(choices) => choices,
        single => return single,
    };
    if let Some(lookup) = as_list(&choices, library) {
        return lookup;
    }
    let mut factors = common_factors(&choices);
    if factors.is_empty() {
        return Expr::Or(choices);
    }
    let common: HashSet<&Expr> = factors.iter().collect();
    let remainder =
        |choice: Expr| conjunction(choice.into_conjuncts().into_iter().filter(|t| !common.contains(t)).collect());
    let remainders = connective(choices.into_iter().map(remainder).collect(), true);
    drop(common);
    factors.push(remainders);
    conjunction(factors)
}

/// The terms that every choice requires.
fn common_factors(choices: &[Expr]) -> Vec<Expr> {
    let mut common: Vec<&Expr> = choices[0].conjuncts().iter().filter(|term| !term.can_fail()).collect();
    for choice in &choices[1..] {
        if common.is_empty() {
            break;
        }
        let mut present: HashSet<&Expr> = choice.conjuncts().iter().collect();
        common.retain(|term| present.remove(term));
    }
    common.into_iter().cloned().collect()
}

/// `x = 1 OR x = 2 OR …` as `x IN (1, 2, …)`.
fn as_list(choices: &[Expr], library: &dyn Library) -> Option<Expr> {
    let (_, value, _) = choices[0].as_comparison().filter(|_| choices.len() >= LIST_FROM)?;
    let item = |choice: &Expr| match choice.as_comparison()? {
        (Comparison::Eq, left, right) if left == value && right.dtype() == value.dtype() => right.as_literal().cloned(),
        _ => None,
    };
    let items = choices.iter().map(item).collect::<Option<_>>()?;
    let list = Expr::literal(DType::List(Arc::new(value.dtype().clone())), Scalar::List(items));
    Builder::new(library).call("isIn", vec![value.clone(), list]).ok()
}

/// The opposite of a condition, if it can be said without a NOT around the whole.
pub(super) fn negation(condition: &Expr, library: &dyn Library) -> Option<Expr> {
    match condition {
        // This way round only: it yields separate terms for a filter, and cannot undo itself.
        Expr::Or(choices) => {
            let negate = |choice: &Expr| {
                negation(choice, library).or_else(|| Builder::new(library).call("not", vec![choice.clone()]).ok())
            };
            choices.iter().map(negate).collect::<Option<_>>().map(conjunction)
        }
        Expr::Call(function, operands) => {
            let opposite = match function.role {
                Role::Not => return Some(operands[0].clone()),
                Role::IsNull => return Builder::new(library).call("isNotNull", operands.clone()).ok(),
                Role::IsNotNull => return Builder::new(library).call("isNull", operands.clone()).ok(),
                // Values are totally ordered, NaN included.
                Role::Compare(Comparison::Eq) => Comparison::Ne,
                Role::Compare(Comparison::Ne) => Comparison::Eq,
                Role::Compare(Comparison::Lt) => Comparison::Ge,
                Role::Compare(Comparison::Le) => Comparison::Gt,
                Role::Compare(Comparison::Gt) => Comparison::Le,
                Role::Compare(Comparison::Ge) => Comparison::Lt,
                _ => return None,
            };
            calls::compare(library, opposite, operands[0].clone(), operands[1].clone()).ok()
        }
        _ => None,
    }
}
