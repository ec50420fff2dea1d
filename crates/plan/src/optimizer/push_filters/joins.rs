//! What a filter does at a join: it may simplify the join's kind, enter its sides or become its condition.

use hashbrown::HashMap;
use pilaster_data::function::{Comparison, Role};

use super::{Pusher, split, without_repeats};
use crate::optimizer::columns::Columns;
use crate::optimizer::facts::{is_null_with, never_null, rejects_nulls, tested_column};
use crate::optimizer::join_keys::as_key;
use crate::{Expr, Join, JoinKind, Plan, Var};

/// The terms bound for each place around a join.
#[derive(Default)]
struct Destinations {
    left: Vec<Expr>,
    right: Vec<Expr>,
    condition: Vec<Expr>,
    above: Vec<Expr>,
}

impl JoinKind {
    /// Whether left rows that can match nothing may be dropped beforehand, and whether right rows may.
    fn drops_unmatched(&self) -> (bool, bool) {
        use JoinKind::*;
        (matches!(self, Inner | Right | Semi | RightSemi | RightAnti), !matches!(self, Right | Full | RightAnti))
    }
}

impl Pusher {
    pub(super) fn push_into_join(self, plan: &mut Plan, mut terms: Vec<Expr>) {
        let Plan::Join(join) = plan else { unreachable!() };
        if let Some(mark) = mark_as_filter(join, &mut terms) {
            *plan = plan.take().extended(vec![mark]);
            return self.push(plan, terms);
        }
        let mut to = Destinations::default();
        if join.is_validated() || terms.is_empty() && join.condition.is_none() {
            to.above = terms;
        } else {
            let (left, right) = (Columns::of(&join.left), Columns::of(&join.right));
            drop_padding(join, &|side| terms.iter().any(|term| rejects_nulls(term, &|var| side.has(var))));
            let condition = join.condition.take().map(Expr::into_conjuncts).unwrap_or_default();
            if join.kind == JoinKind::Inner {
                to.sort_inner(condition.into_iter().chain(terms), join.keys.is_empty(), &left, &right);
            } else {
                to.sort_other(&join.kind, condition, terms, &left, &right);
            }
            to.copy_across_keys(join, &left, &right);
            join.condition = Expr::all(without_repeats(to.condition));
        }
        drop_padding_below(join);
        self.push(&mut join.left, to.left);
        self.push(&mut join.right, to.right);
        *plan = plan.take().filtered(without_repeats(to.above));
    }
}

/// Makes a mark join whose mark must be true, or false, do the filtering itself. Gives the mark's constant value.
fn mark_as_filter(join: &mut Join, terms: &mut Vec<Expr>) -> Option<(Var, Expr)> {
    let JoinKind::Mark { mark, test } = &mut join.kind else { return None };
    let is_mark = |term: &Expr| term.as_column() == Some(mark);
    let is_negation = |term: &Expr| matches!(term, Expr::Call(f, of) if f.role == Role::Not && is_mark(&of[0]));
    let (at, value) = match terms.iter().position(is_mark) {
        Some(at) => (at, true),
        None => (terms.iter().position(is_negation)?, false),
    };
    // One null among the tests makes NOT IN null, which an anti join would take for no match.
    if !value && test.as_ref().is_some_and(|test| !never_null(test, &[&join.left, &join.right])) {
        return None;
    }
    terms.remove(at);
    join.condition = Expr::all(join.condition.take().into_iter().chain(test.take()).collect());
    let mark = mark.clone();
    join.kind = if value { JoinKind::Semi } else { JoinKind::Anti };
    Some((mark, Expr::boolean(value)))
}

/// Stops an outer join from making rows that are `rejected` for the nulls in one side's columns.
fn drop_padding(join: &mut Join, rejected: &dyn Fn(&Columns) -> bool) {
    if !matches!(join.kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
        return;
    }
    let (left, right) = join.kind.pads();
    join.kind = match (left && !rejected(&Columns::of(&join.left)), right && !rejected(&Columns::of(&join.right))) {
        (false, false) => JoinKind::Inner,
        (false, true) => JoinKind::Left,
        (true, false) => JoinKind::Right,
        (true, true) => JoinKind::Full,
    };
}

/// A join's own keys and condition reject nulls as a filter does.
fn drop_padding_below(join: &mut Join) {
    if join.is_validated() {
        return;
    }
    let Join { kind, left, right, keys, condition, .. } = join;
    let rejected = |side: &Columns| {
        let nulls = |var: &Var| side.has(var);
        let mut keys = keys.iter().filter(|key| !key.nulls_match).flat_map(|key| [&key.left, &key.right]);
        keys.any(|key| is_null_with(key, &nulls)) || condition.iter().any(|term| rejects_nulls(term, &nulls))
    };
    for (side, droppable) in [(left, kind.drops_unmatched().0), (right, kind.drops_unmatched().1)] {
        if droppable && let Plan::Join(below) = side {
            drop_padding(below, &rejected);
        }
    }
}

impl Destinations {
    fn sort_inner(&mut self, terms: impl Iterator<Item = Expr>, keyless: bool, left: &Columns, right: &Columns) {
        for term in terms {
            // A cross join hides no row from the next term. An equality goes on, since it may be another join's key.
            let unguarded = keyless && self.condition.is_empty() && self.above.is_empty();
            if term.can_fail() && !(unguarded && equates_columns(&term)) {
                self.above.push(term);
            } else if left.cover(&term) {
                self.left.push(term);
            } else if right.cover(&term) {
                self.right.push(term);
            } else {
                self.condition.push(term);
            }
        }
    }

    fn sort_other(&mut self, kind: &JoinKind, condition: Vec<Expr>, terms: Vec<Expr>, left: &Columns, right: &Columns) {
        use JoinKind::*;
        let (into_left, into_right) = kind.drops_unmatched();
        let rest;
        (self.right, rest) = split(condition, false, |term| into_right && right.cover(term));
        (self.left, self.condition) = split(rest, false, |term| into_left && left.cover(term));
        let (side, columns) = match kind {
            Full => return self.above = terms,
            Right | RightSemi | RightAnti => (&mut self.right, right),
            _ => (&mut self.left, left),
        };
        let moved;
        (moved, self.above) = split(terms, matches!(kind, Left | Single | Mark { .. }), |term| columns.cover(term));
        side.extend(moved);
    }

    /// From `a.k = b.k` and `a.k < 5`, it follows that `b.k < 5`.
    fn copy_across_keys(&mut self, join: &Join, left: &Columns, right: &Columns) {
        if !self.left.iter().chain(&self.right).any(|term| tested_column(term).is_some()) {
            return;
        }
        let implicit: Vec<_> = self.condition.iter().filter_map(|term| as_key(term, left, right)).collect();
        let pairs = join.keys.iter().chain(&implicit).filter_map(|key| key.left.as_column().zip(key.right.as_column()));
        let partners: HashMap<&Var, &Var> = pairs.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        let copies = |terms: &[Expr], allowed: bool| -> Vec<Expr> {
            let copy = |term: &Expr| {
                let partner = *partners.get(tested_column(term)?)?;
                let mut copy = term.clone();
                copy.children_mut()[0] = partner.into();
                Some(copy)
            };
            terms.iter().filter(|term| allowed && !term.can_fail()).filter_map(copy).collect()
        };
        let (into_left, into_right) = join.kind.drops_unmatched();
        let (for_left, for_right) = (copies(&self.right, into_left), copies(&self.left, into_right));
        self.left.extend(for_left);
        self.right.extend(for_right);
    }
}

fn equates_columns(term: &Expr) -> bool {
    matches!(term.as_comparison(), Some((Comparison::Eq, a, b)) if a.reads(&|_| true) && b.reads(&|_| true))
}
