//! Folds a projection into the projection or aggregate above it, so that one pass sees each whole expression.

use pilaster_data::function::Library;
use pilaster_data::{MAX_DEPTH, Result};

use super::definitions::{ALLOWED_GROWTH, Definitions};
use crate::Plan;

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        absorb_input(node);
        if let Plan::Project { input, columns } = node
            && columns.iter().all(|(var, expr)| expr.as_column() == Some(var))
            && input.output().iter().eq(columns.iter().map(|(var, _)| var))
        {
            *node = input.take();
        }
    });
    Ok(())
}

fn absorb_input(node: &mut Plan) {
    let (Plan::Project { input, .. } | Plan::Aggregate { input, .. }) = node else { return };
    if !matches!(**input, Plan::Project { .. }) {
        return;
    }
    let mut below = input.take();
    if let Plan::Project { input, columns } = &mut below {
        let definitions = Definitions::new(columns);
        let (mut nodes, mut depth) = (0, 0);
        node.for_each_expr(&mut |expr| {
            let growth = definitions.growth(expr);
            (nodes, depth) = (nodes + growth.nodes, depth.max(growth.depth));
        });
        if nodes <= definitions.nodes() + ALLOWED_GROWTH && depth <= MAX_DEPTH {
            node.for_each_expr(&mut |expr| definitions.inline(expr));
            drop(definitions);
            below = input.take();
        }
    }
    node.inputs_mut().for_each(|input| *input = below.take());
}
