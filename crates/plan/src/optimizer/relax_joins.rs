//! Gives a join a freer kind where its right side provably has at most one match, or exactly one.

use pilaster_data::Result;
use pilaster_data::function::Library;

use super::columns::Columns;
use super::facts::{has_one_row, unique_on};
use crate::{Join, JoinKind, Plan};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        let Plan::Join(join) = node else { return };
        if join.kind == JoinKind::Single && matches_at_most_once(join) {
            join.kind = JoinKind::Left;
        }
        if join.kind == JoinKind::Left && join.keys.is_empty() && join.condition.is_none() && has_one_row(&join.right) {
            join.kind = JoinKind::Inner;
        }
    });
    Ok(())
}

pub(super) fn matches_at_most_once(join: &Join) -> bool {
    unique_on(&join.right, &join.keys.iter().filter_map(|key| key.right.as_column()).collect::<Columns>())
}
