//! Chooses the order of joins, and which side of each is built, wherever no row order is promised.

pub(super) mod count_early;
pub(super) mod dependent_keys;
mod graph;
mod region;
mod search;

use pilaster_data::Result;
use pilaster_data::function::Library;

use self::graph::Graph;
use self::region::Region;
use super::estimate::Estimator;
use crate::{Expr, Join, JoinKind, Plan};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    let mut any_free = false;
    plan.walk_up(&mut |node| any_free |= matches!(node, Plan::Join(join) if !join.ordered));
    if any_free { visit(plan, &mut Estimator::default(), library) } else { Ok(()) }
}

fn visit(plan: &mut Plan, estimator: &mut Estimator, library: &dyn Library) -> Result<()> {
    match plan {
        Plan::With { id, value, body } => {
            visit(value, estimator, library)?;
            estimator.share(*id, value);
            visit(body, estimator, library)
        }
        Plan::Join(join) if region::can_dissolve(join) => {
            let output = plan.output();
            let mut region = Region::of(plan.take());
            region.plans_mut().try_for_each(|input| visit(input, estimator, library))?;
            let columns = output.into_iter().map(|var| (var.clone(), Expr::Column(region.current(var)))).collect();
            let graph = Graph::new(region, estimator, library)?;
            let tree = search::best_tree(&graph);
            *plan = graph.into_plan(&tree).projected(columns);
            Ok(())
        }
        _ => {
            plan.inputs_mut().try_for_each(|input| visit(input, estimator, library))?;
            build_smaller_side(plan, estimator);
            Ok(())
        }
    }
}

/// Exchanges the sides of a join whose right side is clearly the larger.
pub(super) fn build_smaller_side(plan: &mut Plan, estimator: &mut Estimator) {
    let Plan::Join(join) = plan else { return };
    let movable = !join.ordered && !join.is_validated() && (!join.keys.is_empty() || join.kind == JoinKind::Inner);
    if movable
        && mirrored(&join.kind).is_some()
        && estimator.plan(&join.right).rows > 2.0 * estimator.plan(&join.left).rows
    {
        let output = plan.output();
        if let Plan::Join(join) = plan {
            swap_sides(join);
        }
        *plan = plan.take().narrowed(&output);
    }
}

fn mirrored(kind: &JoinKind) -> Option<JoinKind> {
    Some(match kind {
        JoinKind::Inner | JoinKind::Full => kind.clone(),
        JoinKind::Left => JoinKind::Right,
        JoinKind::Right => JoinKind::Left,
        JoinKind::Semi => JoinKind::RightSemi,
        JoinKind::Anti => JoinKind::RightAnti,
        JoinKind::RightSemi => JoinKind::Semi,
        JoinKind::RightAnti => JoinKind::Anti,
        JoinKind::Single | JoinKind::Mark { .. } => return None,
    })
}

fn swap_sides(join: &mut Join) {
    join.kind = mirrored(&join.kind).expect("the kind has a mirror image");
    std::mem::swap(&mut join.left, &mut join.right);
    join.keys.iter_mut().for_each(|key| std::mem::swap(&mut key.left, &mut key.right));
}
