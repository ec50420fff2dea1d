//! Puts comparisons with a constant in the form `column op constant`, which ranges and statistics can be applied to.

use pilaster_data::function::{Comparison, Library, Role};

use crate::Expr;
use crate::optimizer::calls;
use crate::optimizer::facts::widens;

pub(super) fn simplified(comparison: Comparison, operands: &[Expr], library: &dyn Library) -> Option<Expr> {
    let [left, right] = operands else { return None };
    if left.as_literal().is_some() {
        let flipped = [right.clone(), left.clone()];
        return simplified(comparison.flipped(), &flipped, library).or_else(|| {
            let [left, right] = flipped;
            calls::compare(library, comparison.flipped(), left, right).ok()
        });
    }
    without_cast(comparison, left, right, library)
}

/// Compares in a value's own type, when it was only widened to meet a constant that its own type holds exactly.
fn without_cast(comparison: Comparison, left: &Expr, right: &Expr, library: &dyn Library) -> Option<Expr> {
    let (Expr::Call(widen, operands), Some(constant)) = (left, right.as_literal()) else { return None };
    let value = operands.first().filter(|value| widen.role == Role::Cast && widens(value.dtype(), &widen.output))?;
    let narrow = library.cast(&widen.output, value.dtype(), false).ok()?;
    let narrowed = library.evaluate(&narrow, std::slice::from_ref(constant)).ok()?;
    if library.evaluate(widen, std::slice::from_ref(&narrowed)).ok()? != *constant {
        return None;
    }
    calls::compare(library, comparison, value.clone(), Expr::literal(value.dtype().clone(), narrowed)).ok()
}
