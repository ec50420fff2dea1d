//! Turns the equalities between a join's sides into its keys.

use pilaster_data::Result;
use pilaster_data::function::{Comparison, Library};

use super::columns::Columns;
use crate::builder::Builder;
use crate::{Expr, Join, JoinKey, JoinKind, Plan};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.try_walk_up(&mut |node| {
        if let Plan::Filter { input, predicate } = node
            && let Plan::Join(join) = &mut **input
            && join.kind == JoinKind::Inner
            && join.keys.is_empty()
            && !join.is_validated()
        {
            join.condition = Expr::all(join.condition.take().into_iter().chain([predicate.take()]).collect());
            *node = input.take();
        }
        if let Plan::Join(join) = node {
            add_mixed_keys(join, library)?;
            pick(join);
        }
        Ok(())
    })
}

/// A 64-bit integer and a float are compared as they are, but a key needs both in one type.
fn add_mixed_keys(join: &mut Join, library: &dyn Library) -> Result<()> {
    let is_mixed =
        |term: &&Expr| matches!(term.as_comparison(), Some((Comparison::Eq, a, b)) if a.dtype() != b.dtype());
    for term in join.condition.iter().flat_map(Expr::conjuncts).filter(is_mixed).filter(|term| !term.can_fail()) {
        if let Some(key) = by_side(term, &Columns::of(&join.left), &Columns::of(&join.right))
            && !join.is_validated()
        {
            join.keys.push(Builder::new(library).join_key(key.left, key.right)?);
        }
    }
    Ok(())
}

pub(super) fn pick(join: &mut Join) {
    // More keys would change what counts as a repeated one.
    if join.is_validated() {
        return;
    }
    let Some(condition) = join.condition.take() else { return };
    let (left, right) = (Columns::of(&join.left), Columns::of(&join.right));
    let mut rest = condition.into_conjuncts();
    rest.retain(|term| {
        let key = as_key(term, &left, &right).filter(|_| !term.can_fail());
        key.map(|key| join.keys.push(key)).is_none()
    });
    // Keys are computed for every row, which a term that can fail may be only if nothing comes before it.
    if join.keys.is_empty()
        && let Some(key) = rest.first().and_then(|term| as_key(term, &left, &right))
    {
        join.keys.push(key);
        rest.remove(0);
    }
    join.condition = Expr::all(rest);
}

pub(super) fn as_key(term: &Expr, left: &Columns, right: &Columns) -> Option<JoinKey> {
    by_side(term, left, right).filter(|key| key.left.dtype() == key.right.dtype())
}

fn by_side(term: &Expr, left: &Columns, right: &Columns) -> Option<JoinKey> {
    let (comparison @ (Comparison::Eq | Comparison::Same), a, b) = term.as_comparison()? else { return None };
    let over = |side: &Columns, expr: &Expr| side.feed(expr) && side.cover(expr);
    let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| over(left, a) && over(right, b))?;
    let nulls_match = comparison == Comparison::Same;
    Some(JoinKey { left: a.clone(), right: b.clone(), nulls_match })
}
