//! Rewrites a plan into one that gives the same rows sooner.
//!
//! Every rule keeps the plan's output columns, and none lets an expression that can fail see a row that a filter or a
//! join kept from it. Rules rely on each [`Var`](crate::Var) having one meaning throughout a plan.

mod aggregate_early;
mod calls;
mod check;
mod columns;
mod decorrelate;
mod definitions;
mod distinct_aggregates;
mod drop_orders;
mod estimate;
mod facts;
mod imply_filters;
mod inline_shared;
mod join_keys;
mod join_order;
mod merge_projections;
mod prune_columns;
mod push_filters;
mod push_limits;
mod relax_joins;
mod selectivity;
mod share_repeats;
mod simplify;
mod top_per_group;
mod triangles;
mod trim_aggregates;

use pilaster_data::Result;
use pilaster_data::function::Library;
use pilaster_data::memory::check_cancelled;

use crate::graph::{GraphRun, Task};
use crate::{Plan, SharedId};

#[derive(Clone, Copy)]
enum When {
    Enabled,
    /// Plans without joins skip the rule, which keeps small queries quick.
    EnabledWithJoins,
    /// Joins cannot run without the rule.
    WithJoins,
}

type Rule = fn(&mut Plan, &dyn Library) -> Result<()>;

const RULES: &[(&str, When, Rule)] = &[
    ("simplify", When::Enabled, simplify::apply),
    ("inline_shared", When::Enabled, inline_shared::apply),
    ("push_limits", When::EnabledWithJoins, push_limits::apply),
    ("push_filters", When::EnabledWithJoins, push_filters::apply_ahead_of_decorrelation),
    ("decorrelate", When::WithJoins, decorrelate::apply),
    ("trim_aggregates", When::EnabledWithJoins, trim_aggregates::apply),
    ("relax_joins", When::EnabledWithJoins, relax_joins::apply),
    ("push_filters", When::Enabled, push_filters::apply),
    ("imply_filters", When::EnabledWithJoins, imply_filters::apply),
    ("push_limits", When::Enabled, push_limits::apply),
    ("join_keys", When::WithJoins, join_keys::apply),
    ("prune_columns", When::Enabled, prune_columns::apply),
    ("merge_projections", When::Enabled, merge_projections::apply),
    ("simplify", When::Enabled, simplify::apply),
    ("top_per_group", When::Enabled, top_per_group::apply),
    ("drop_orders", When::Enabled, drop_orders::apply),
    ("trim_aggregates", When::Enabled, trim_aggregates::apply),
    ("share_repeats", When::EnabledWithJoins, share_repeats::apply),
    ("distinct_aggregates", When::Enabled, distinct_aggregates::apply),
    ("dependent_keys", When::EnabledWithJoins, join_order::dependent_keys::apply),
    ("count_early", When::EnabledWithJoins, join_order::count_early::apply),
    ("aggregate_early", When::EnabledWithJoins, aggregate_early::apply),
    ("join_order", When::EnabledWithJoins, join_order::apply),
    ("prune_columns", When::EnabledWithJoins, prune_columns::apply),
    ("triangles", When::EnabledWithJoins, triangles::apply),
    ("merge_projections", When::Enabled, merge_projections::apply),
];

/// Prepares a plan to run. Unless `enabled`, it only turns subqueries into joins and finds the keys of joins.
pub fn optimize(mut plan: Plan, library: &dyn Library, enabled: bool) -> Result<Plan> {
    let output = cfg!(debug_assertions).then(|| plan.output());
    let (mut has_joins, mut decorrelated) = (false, false);
    let mut checks = Vec::new();
    plan.walk_up(&mut |node| {
        has_joins |= matches!(node, Plan::Join(_));
        checks.extend(take_key_check(node));
    });
    for (name, when, rule) in RULES {
        let applies = match when {
            When::Enabled => enabled,
            When::EnabledWithJoins => enabled && has_joins,
            When::WithJoins => has_joins,
        };
        if !applies {
            continue;
        }
        check_cancelled()?;
        rule(&mut plan, library)?;
        decorrelated |= matches!(when, When::WithJoins);
        if let Some(output) = &output {
            check::plan(&mut plan, output, decorrelated)
                .map_err(|error| error.context(format!("after the rule {name}")))?;
        }
    }
    Ok(checks.into_iter().fold(plan, |body, (id, value)| Plan::With { id, value, body: Box::new(body) }))
}

/// A check of a graph's keys runs ahead of the whole plan, where it stands between no joins and no rule can drop it.
fn take_key_check(node: &mut Plan) -> Option<(SharedId, Box<Plan>)> {
    let Plan::With { id, value, body } = node else { return None };
    let is_check = matches!(&**value, Plan::Graph(run) if matches!(**run, GraphRun { task: Task::CheckKeys, .. }));
    let check = is_check.then(|| (*id, Box::new(value.take())))?;
    *node = body.take();
    Some(check)
}
