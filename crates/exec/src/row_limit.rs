//! Refuses at once a result that is certain to have more rows than a table can hold.

use pilaster_data::{Result, Table};
use pilaster_plan::{JoinKind, Plan};

pub fn check(plan: &Plan) -> Result<()> {
    Table::check_size(least_rows(plan), 0)
}

fn least_rows(plan: &Plan) -> usize {
    match plan {
        Plan::Scan { source, .. } => source.exact_rows().unwrap_or(0),
        Plan::Values { rows, .. } => rows.len(),
        Plan::Project { input, .. }
        | Plan::Window { input, .. }
        | Plan::Position { input, .. }
        | Plan::With { body: input, .. } => least_rows(input),
        Plan::Sort { input, limit, .. } => least_rows(input).min(limit.unwrap_or(usize::MAX)),
        Plan::Limit { input, offset, limit } => {
            least_rows(input).saturating_sub(*offset).min(limit.unwrap_or(usize::MAX))
        }
        Plan::Union { inputs, .. } => inputs.iter().map(least_rows).fold(0, usize::saturating_add),
        Plan::Join(join) if join.kind == JoinKind::Inner && join.keys.is_empty() && join.condition.is_none() => {
            least_rows(&join.left).saturating_mul(least_rows(&join.right))
        }
        _ => 0,
    }
}
