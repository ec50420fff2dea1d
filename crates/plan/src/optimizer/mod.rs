//! Rewrites a plan into one that gives the same rows sooner.
//!
//! Every rule keeps the plan's output columns, and none lets an expression that can fail see a row that a filter or a
//! join kept from it. Rules rely on each [`Var`](crate::Var) having one meaning throughout a plan.

mod check;
mod columns;
mod join_keys;

use pilaster_data::Result;
use pilaster_data::function::Library;

use crate::Plan;

struct Rule {
    name: &'static str,
    /// Whether plans need it to run at all.
    required: bool,
    apply: fn(&mut Plan, &dyn Library) -> Result<()>,
}

const RULES: &[Rule] = &[Rule { name: "join_keys", required: true, apply: join_keys::apply }];

/// Prepares a plan to run. Unless `enabled`, it only turns subqueries into joins and finds the keys of joins.
pub fn optimize(mut plan: Plan, library: &dyn Library, enabled: bool) -> Result<Plan> {
    let output = cfg!(debug_assertions).then(|| plan.output());
    for rule in RULES.iter().filter(|rule| enabled || rule.required) {
        (rule.apply)(&mut plan, library)?;
        if let Some(output) = &output {
            check::plan(&mut plan, output).map_err(|error| error.context(format!("after the rule {}", rule.name)))?;
        }
    }
    Ok(plan)
}
