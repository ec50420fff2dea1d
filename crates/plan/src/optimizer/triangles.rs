//! Joins three relations at once where their keys form a cycle, and joining two of them first would multiply their rows.

use pilaster_data::Result;
use pilaster_data::function::Library;

use super::columns::Columns;
use super::estimate::Estimator;
use crate::graph::Triangle;
use crate::{Join, JoinKey, JoinKind, Plan};

/// Below this, indexing all three sides costs more to set up than it saves.
const FEWEST_PAIRS: f64 = 10_000.0;
const FEWEST_PAIRS_PER_ROW: f64 = 1.5;
/// The first side is held in memory rather than streamed, so it may be only this many times the other two.
const MOST_HELD: f64 = 2.0;

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    Estimator::default().walk_up(plan, &mut |node, estimator| {
        let Plan::Join(outer) = node else { return Ok(()) };
        if outer.keys.len() < 2 || !is_plain(outer) {
            return Ok(());
        }
        let Join { left, right, keys, .. } = &**outer;
        let (is_left, corners) = match corners(left, right, keys.iter().cloned(), estimator) {
            Some(corners) => (true, corners),
            None => match corners(right, left, keys.iter().cloned().map(flipped), estimator) {
                Some(corners) => (false, corners),
                None => return Ok(()),
            },
        };
        let output = node.output();
        let Plan::Join(outer) = node.take() else { unreachable!() };
        let (pair, third) = if is_left { (outer.left, outer.right) } else { (outer.right, outer.left) };
        let Plan::Join(inner) = pair else { unreachable!() };
        let triangle = Plan::Triangle(Box::new(Triangle { sides: [inner.left, inner.right, third], corners }));
        *node = triangle.filtered(inner.condition.into_iter().chain(outer.condition).collect()).narrowed(&output);
        Ok(())
    })
}

fn is_plain(join: &Join) -> bool {
    join.kind == JoinKind::Inner
        && !join.ordered
        && !join.is_validated()
        && !join.keys.iter().any(|key| key.nulls_match || key.left.can_fail() || key.right.can_fail())
}

fn flipped(key: JoinKey) -> JoinKey {
    JoinKey { left: key.right, right: key.left, ..key }
}

/// The keys between each side and the next, if `keys` close a cycle from a join to a third relation, and that pays.
fn corners(
    pair: &Plan,
    third: &Plan,
    keys: impl Iterator<Item = JoinKey>,
    estimator: &mut Estimator,
) -> Option<[Vec<JoinKey>; 3]> {
    let Plan::Join(inner) = pair else { return None };
    let (first, second) = (Columns::of(&inner.left), Columns::of(&inner.right));
    let (onward, back): (Vec<_>, Vec<_>) = keys.partition(|key| second.cover(&key.left));
    let corners = [inner.keys.clone(), onward, back.into_iter().map(flipped).collect()];
    if !is_plain(inner) || corners.iter().any(Vec::is_empty) || !corners[2].iter().all(|key| first.cover(&key.right)) {
        return None;
    }
    let [a, b, c] = [&inner.left, &inner.right, third].map(|side| estimator.plan(side));
    let pairs = a.rows * b.rows / estimator.key_values(&inner.keys, a, b);
    let pays = pairs >= FEWEST_PAIRS.max(FEWEST_PAIRS_PER_ROW * a.rows.max(b.rows));
    (pays && a.rows <= MOST_HELD * (b.rows + c.rows)).then_some(corners)
}
