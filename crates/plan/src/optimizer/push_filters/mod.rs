//! Moves each term of a filter as far down as it can go.
//!
//! Terms travel as a list, in the order in which they apply. One that can fail overtakes no other, and passes only
//! nodes that keep all their rows.

mod joins;

use hashbrown::{HashMap, HashSet};
use pilaster_data::function::Library;
use pilaster_data::{MAX_DEPTH, Result};

use super::columns::Columns;
use super::decorrelate;
use super::definitions::{ALLOWED_GROWTH, Definitions};
use super::facts::{has_twins, tested_column};
use crate::{Expr, Plan, Var};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    Pusher { correlated: false }.push(plan, Vec::new());
    Ok(())
}

/// Decorrelation may share a subquery's left side between two readers, and no filter can enter it afterwards.
pub(super) fn apply_ahead_of_decorrelation(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    if decorrelate::is_needed(plan) {
        Pusher { correlated: true }.push(plan, Vec::new());
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Pusher {
    /// Whether terms may read an outer query's columns. Those stay where decorrelation looks for them.
    correlated: bool,
}

/// Parts the terms into those that go below a node and those that stay above it.
fn split(terms: Vec<Expr>, keeps_rows: bool, can_move: impl Fn(&Expr) -> bool) -> (Vec<Expr>, Vec<Expr>) {
    let (mut moved, mut kept) = (Vec::new(), Vec::new());
    for term in terms {
        let moves = can_move(&term) && (keeps_rows && kept.is_empty() || !term.can_fail());
        if moves { moved.push(term) } else { kept.push(term) }
    }
    (moved, kept)
}

/// Whether the term gives one answer for all the rows of a group, provided that it reads only the group's keys.
fn same_for_equal_values(term: &Expr) -> bool {
    tested_column(term).is_some() || !term.reads(&|var| has_twins(&var.dtype))
}

fn split_on_definitions(terms: Vec<Expr>, columns: &[(Var, Expr)], grouped: bool) -> (Vec<Expr>, Vec<Expr>) {
    if terms.is_empty() {
        return (Vec::new(), terms);
    }
    let definitions = Definitions::new(columns);
    let (mut moved, kept) = split(terms, !grouped, |term| {
        let growth = definitions.growth(term);
        let small = growth.nodes <= ALLOWED_GROWTH && growth.depth <= MAX_DEPTH;
        small && definitions.cover(term) && (!grouped || same_for_equal_values(term))
    });
    moved.iter_mut().for_each(|term| definitions.inline(term));
    (moved.into_iter().flat_map(Expr::into_conjuncts).collect(), kept)
}

fn without_repeats(mut terms: Vec<Expr>) -> Vec<Expr> {
    if terms.len() > 1 {
        let mut seen = HashSet::with_capacity(terms.len());
        let mut is_first = terms.iter().map(|term| seen.insert(term)).collect::<Vec<_>>().into_iter();
        drop(seen);
        terms.retain(|_| is_first.next() == Some(true));
    }
    terms
}

impl Pusher {
    /// Filters the plan by the terms.
    fn push(self, plan: &mut Plan, terms: Vec<Expr>) {
        let (moved, kept) = match plan {
            Plan::Filter { input, predicate } => {
                let mut all = predicate.take().into_conjuncts();
                all.extend(terms);
                *plan = input.take();
                let in_scope = self.correlated.then(|| Columns::of(plan));
                let (moved, kept) = split(all, true, |term| in_scope.as_ref().is_none_or(|own| own.cover(term)));
                self.push(plan, moved);
                *plan = plan.take().filtered(kept);
                return;
            }
            Plan::Join(_) => return self.push_into_join(plan, terms),
            Plan::Union { inputs, columns } => {
                for input in inputs {
                    let mut terms = terms.clone();
                    if !terms.is_empty() {
                        let own: HashMap<u64, Var> = columns.iter().map(|var| var.id).zip(input.output()).collect();
                        terms.iter_mut().for_each(|term| term.substitute(&|var| own.get(&var.id).map(Expr::from)));
                    }
                    self.push(input, terms);
                }
                return;
            }
            Plan::With { value, body, .. } => {
                self.push(value, Vec::new());
                return self.push(body, terms);
            }
            _ if terms.is_empty() => (Vec::new(), terms),
            Plan::Project { columns, .. } => split_on_definitions(terms, columns, false),
            Plan::Aggregate { keys, .. } if !keys.is_empty() => split_on_definitions(terms, keys, true),
            Plan::Distinct { keys, .. }
            | Plan::Window { partition: keys, .. }
            | Plan::TopPerGroup { partition: keys, .. } => {
                let keys: Columns = keys.iter().collect();
                split(terms, false, |term| keys.cover(term) && same_for_equal_values(term))
            }
            Plan::Sort { limit: None, .. } => (terms, Vec::new()),
            Plan::Explode { item, .. } => split(terms, false, |term| !term.reads(&|var| var == item)),
            Plan::AsofJoin { left, .. } => {
                let left = Columns::of(left);
                split(terms, false, |term| left.cover(term))
            }
            _ => (Vec::new(), terms),
        };
        let mut moved = Some(moved);
        plan.inputs_mut().for_each(|input| self.push(input, moved.take().unwrap_or_default()));
        if !kept.is_empty() {
            *plan = plan.take().filtered(without_repeats(kept));
        }
    }
}
