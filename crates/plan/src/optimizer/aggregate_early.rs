//! Aggregates one side of a join by its join keys first, where that leaves far fewer rows to join.
//!
//! The aggregate above the join stays, and rolls up the partial results, so nothing need be known about unique keys.

use pilaster_data::Result;
use pilaster_data::function::Library;

use super::columns::Columns;
use super::estimate::Estimator;
use super::facts::is_null_with;
use super::join_order::build_smaller_side;
use crate::builder::Builder;
use crate::{AggregateCall, Expr, Join, JoinKey, JoinKind, Plan, Var};

/// Below this, the extra aggregate costs more to set up than it saves.
const FEWEST_ROWS: f64 = 10_000.0;
const FEWEST_ROWS_PER_GROUP: f64 = 4.0;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.try_walk_up(&mut |node| {
        let Plan::Aggregate { input, keys, aggregates, .. } = node else { return Ok(()) };
        let Plan::Join(join) = &**input else { return Ok(()) };
        let mut estimator = Estimator::default();
        let mut sides = [Side::Left, Side::Right].into_iter();
        let Some(side) =
            sides.find(|&side| is_equal(join, side, keys, aggregates) && pays(input, side, &mut estimator))
        else {
            return Ok(());
        };
        let mut results: Vec<_> = keys.iter().map(|(var, _)| (var.clone(), var.into())).collect();
        let mut partials = Vec::with_capacity(aggregates.len());
        for (var, call) in aggregates {
            let partial = var.renewed();
            let roll_up = Builder::new(library)
                .aggregate(call.function.rolls_up_with.unwrap_or_default(), vec![(&partial).into()])?;
            let total = Var::new(var.name.clone(), roll_up.function.output.clone());
            let result = call.or_empty(Builder::new(library).cast((&total).into(), &var.dtype)?);
            results.push((std::mem::replace(var, total), result));
            partials.push((partial, std::mem::replace(call, roll_up)));
        }
        if let Plan::Join(join) = &mut **input {
            aggregate_side(join, side, partials);
        }
        build_smaller_side(input, &mut estimator);
        *node = node.take().projected(results);
        Ok(())
    })
}

impl Side {
    fn of<T>(self, left: T, right: T) -> T {
        if self == Side::Left { left } else { right }
    }

    fn key(self, key: &JoinKey) -> &Expr {
        self.of(&key.left, &key.right)
    }
}

fn is_equal(join: &Join, side: Side, keys: &[(Var, Expr)], aggregates: &[(Var, AggregateCall)]) -> bool {
    let plain = matches!(join.kind, JoinKind::Inner | JoinKind::Left | JoinKind::Right);
    if !plain || join.ordered || join.is_validated() || join.keys.is_empty() || join.condition.is_some() {
        return false;
    }
    let columns = Columns::of(side.of(&join.left, &join.right));
    let padded = side.of(join.kind.pads().0, join.kind.pads().1);
    let moves = |call: &AggregateCall| {
        // A padded row has no partial result, so it must be one that the aggregate would have skipped.
        let skips_padding = call.function.skips_nulls
            && call.arguments.iter().any(|value| is_null_with(value, &|var| columns.has(var)));
        call.function.rolls_up_with.is_some()
            && call.arguments.iter().chain(&call.filter).all(|expr| columns.cover(expr) && !expr.can_fail())
            && (!padded || skips_padding)
    };
    !keys.iter().any(|(_, key)| columns.feed(key)) && aggregates.iter().all(|(_, call)| moves(call))
}

/// Whether the side shrinks a lot, and most of its rows would have come out of the join.
fn pays(plan: &Plan, side: Side, estimator: &mut Estimator) -> bool {
    let Plan::Join(join) = plan else { return false };
    let input = estimator.plan(side.of(&join.left, &join.right));
    input.rows >= FEWEST_ROWS
        && estimator.grouped(input, join.keys.iter().map(|key| side.key(key))).rows * FEWEST_ROWS_PER_GROUP
            <= input.rows
        && estimator.plan(plan).rows >= input.rows * 0.7
}

fn aggregate_side(join: &mut Join, side: Side, aggregates: Vec<(Var, AggregateCall)>) {
    let keys = join.keys.iter_mut().map(|key| {
        let expr = side.of(&mut key.left, &mut key.right);
        let var = expr.to_var("key");
        (var.clone(), std::mem::replace(expr, Expr::Column(var)))
    });
    let keys = keys.collect();
    let input = side.of(&mut join.left, &mut join.right);
    *input = Plan::Aggregate { input: Box::new(input.take()), keys, aggregates, ordered: false };
}
