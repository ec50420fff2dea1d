//! Derives a filter for each table from a join condition that is an OR of ANDs.
//!
//! `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` cannot be tested before the join, but `a.x = 1 OR a.x = 3` can.

use pilaster_data::Result;
use pilaster_data::function::Library;

use super::columns::Columns;
use super::push_filters;
use crate::{Expr, JoinKind, Plan};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.try_walk_up(&mut |node| {
        let Plan::Join(join) = node else { return Ok(()) };
        let (JoinKind::Inner | JoinKind::Semi, Some(condition)) = (&join.kind, &join.condition) else { return Ok(()) };
        let mut implied = Vec::new();
        for term in condition.conjuncts() {
            if let Expr::Or(choices) = term {
                for side in [&join.left, &join.right] {
                    for_each_table(side, &mut |table| implied.extend(weakened(choices, &Columns::of(table))));
                }
            }
        }
        if implied.is_empty() || join.is_validated() {
            return Ok(());
        }
        implied.extend(join.condition.take());
        join.condition = Expr::all(implied);
        push_filters::apply(node, library)
    })
}

fn for_each_table(plan: &Plan, visit: &mut dyn FnMut(&Plan)) {
    match plan {
        Plan::Join(join) => [&join.left, &join.right].into_iter().for_each(|side| for_each_table(side, visit)),
        _ => visit(plan),
    }
}

/// The choices with only their terms about one table, if each has some.
fn weakened(choices: &[Expr], table: &Columns) -> Option<Expr> {
    let about_table = |choice: &Expr| {
        Expr::all(choice.conjuncts().iter().filter(|term| table.cover(term) && !term.can_fail()).cloned().collect())
    };
    choices.iter().map(about_table).collect::<Option<_>>().map(Expr::Or)
}
