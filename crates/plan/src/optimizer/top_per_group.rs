//! Turns a filter on a window's row number into a top-k of each partition.

use pilaster_data::function::{Comparison, Library, Ranking};
use pilaster_data::{MAX_ROWS, Result};

use crate::{Expr, Plan, Var, WindowFunction};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        let Plan::Filter { input: window, predicate } = node else { return };
        let Plan::Window { input, partition, order, calls, ordered } = &mut **window else { return };
        let [(number, call)] = &calls[..] else { return };
        if !matches!(&call.function, WindowFunction::Window(function) if function.ranking == Some(Ranking::RowNumber)) {
            return;
        }
        let Some(limit) = predicate.conjuncts().iter().filter_map(|term| Some(bound(term, number)?.0)).min() else {
            return;
        };
        let mut terms = predicate.take().into_conjuncts();
        terms.retain(|term| !bound(term, number).is_some_and(|(_, exact)| exact));
        let top = Plan::TopPerGroup {
            input: Box::new(input.take()),
            partition: std::mem::take(partition),
            order: std::mem::take(order),
            limit,
            row_number: number.clone(),
            ordered: *ordered,
        };
        *node = if limit == 0 { Plan::empty(top.output()) } else { top.filtered(terms) };
    });
    Ok(())
}

/// The greatest row number that passes the term, and whether all below it pass too.
fn bound(term: &Expr, number: &Var) -> Option<(usize, bool)> {
    let (comparison, value, constant) = term.as_comparison()?;
    let constant = constant.as_literal()?.as_int().filter(|_| value.as_column() == Some(number))?;
    let (last, exact) = match comparison {
        Comparison::Le => (constant, true),
        Comparison::Lt => (constant - 1, true),
        Comparison::Eq => (constant, constant <= 1),
        _ => return None,
    };
    (last < MAX_ROWS as i128).then_some((last.max(0) as usize, exact))
}
