//! Stops nodes from keeping an order that nothing above them can see.

use hashbrown::HashSet;
use pilaster_data::Result;
use pilaster_data::function::{Library, Ranking};

use super::columns::Columns;
use super::facts::unique_on;
use crate::{FrameBound, JoinKind, Plan, SharedId, SortKey, Var, WindowCall, WindowFunction};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    visit(plan, true, &mut HashSet::new());
    Ok(())
}

/// `seen` says whether the order of the plan's rows matters, and `seen_shared` collects the shared plans whose does.
fn visit(plan: &mut Plan, seen: bool, seen_shared: &mut HashSet<SharedId>) {
    while let (Plan::Sort { input, limit: None, .. }, false) = (&mut *plan, seen) {
        *plan = input.take();
    }
    let (first, others) = match plan {
        Plan::Read { id, .. } => return seen_shared.extend(seen.then_some(*id)),
        Plan::With { id, value, body } => {
            visit(body, seen, seen_shared);
            return visit(value, seen_shared.contains(id), seen_shared);
        }
        Plan::Sort { input, keys, limit } => {
            if limit.is_some() {
                let sorted: Columns = keys.iter().map(|key| &key.var).collect();
                keys.extend(group_order(input).into_iter().filter(|key| !sorted.has(&key.var)));
            }
            (can_tie(input, &[], keys), false)
        }
        Plan::Limit { .. } | Plan::Tail { .. } | Plan::Position { .. } | Plan::Recursive { .. } | Plan::Graph(_) => {
            (true, true)
        }
        Plan::AsofJoin { .. } => (seen, true),
        Plan::Aggregate { aggregates, ordered, .. } => {
            *ordered &= seen;
            (aggregates.iter().any(|(_, call)| call.function.ordered), false)
        }
        Plan::Distinct { input, keys, ordered } => {
            *ordered &= seen;
            let keys: Columns = keys.iter().collect();
            (*ordered || !input.output().iter().all(|var| keys.has(var)), false)
        }
        Plan::Window { input, partition, order, calls, ordered } => {
            *ordered &= seen;
            (*ordered || calls.iter().any(|(_, call)| sees_ties(call)) && can_tie(input, partition, order), false)
        }
        Plan::TopPerGroup { input, partition, order, ordered, .. } => {
            *ordered &= seen;
            (*ordered || can_tie(input, partition, order), false)
        }
        Plan::Join(join) => {
            join.ordered &= seen;
            let one_at_most = matches!(join.kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. });
            (join.ordered, join.ordered && !one_at_most)
        }
        _ => (seen, seen),
    };
    for (index, input) in plan.inputs_mut().enumerate() {
        visit(input, if index == 0 { first } else { others }, seen_shared);
    }
}

/// The keys that sorted groups come in. A top-k can break its ties by them, and spare the sort of all groups.
fn group_order(plan: &Plan) -> Vec<SortKey> {
    match plan {
        Plan::Aggregate { keys, ordered: true, .. } => {
            keys.iter().map(|(var, _)| SortKey { var: var.clone(), descending: false, nulls_first: false }).collect()
        }
        Plan::Filter { input, .. } => group_order(input),
        Plan::Project { input, columns } => {
            let renamed = |key: SortKey| {
                let (var, _) = columns.iter().find(|(_, expr)| expr.as_column() == Some(&key.var))?;
                Some(SortKey { var: var.clone(), ..key })
            };
            group_order(input).into_iter().map(renamed).collect::<Option<_>>().unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

fn can_tie(input: &Plan, partition: &[Var], order: &[SortKey]) -> bool {
    !unique_on(input, &partition.iter().chain(order.iter().map(|key| &key.var)).collect())
}

/// Whether the result depends on the order of rows with equal keys.
fn sees_ties(call: &WindowCall) -> bool {
    match &call.function {
        WindowFunction::Window(function) => !matches!(function.ranking, Some(Ranking::Rank | Ranking::DenseRank)),
        WindowFunction::Aggregate(function) => {
            function.ordered
                || [&call.frame.start, &call.frame.end].iter().any(|end| matches!(end, FrameBound::Rows(_)))
        }
    }
}
