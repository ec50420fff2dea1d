//! Computes a repeated aggregate once, and drops group keys that the other keys decide.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use pilaster_data::Result;
use pilaster_data::function::Library;

use crate::{AggregateCall, Expr, Plan, Var};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        let Plan::Aggregate { keys, aggregates, .. } = node else { return };
        let mut derived = HashMap::new();
        redundant_keys(keys, &mut derived);
        repeated_calls(aggregates, &mut derived);
        if derived.is_empty() {
            return;
        }
        let output = keys.iter().map(|(var, _)| var).chain(aggregates.iter().map(|(var, _)| var));
        let columns = output.map(|var| (var.clone(), derived.get(&var.id).cloned().unwrap_or(var.into()))).collect();
        keys.retain(|(var, _)| !derived.contains_key(&var.id));
        aggregates.retain(|(var, _)| !derived.contains_key(&var.id));
        *node = node.take().projected(columns);
    });
    Ok(())
}

/// Finds constants and functions of earlier keys. Neither parts a group or changes the groups' order.
fn redundant_keys(keys: &[(Var, Expr)], derived: &mut HashMap<u64, Expr>) {
    // Without any key, no rows would give a row.
    if keys.len() < 2 || keys.iter().all(|(_, expr)| !expr.reads(&|_| true)) {
        return;
    }
    let mut earlier: HashMap<&Var, &Var> = HashMap::new();
    for (var, expr) in keys {
        if !expr.reads(&|column| !earlier.contains_key(column)) {
            let mut value = expr.clone();
            value.substitute(&|column| Some(earlier[column].into()));
            if value.as_column() != Some(var) {
                derived.insert(var.id, value);
            }
        } else if let Some(column) = expr.as_column().filter(|column| !super::facts::has_twins(&column.dtype)) {
            earlier.insert(column, var);
        }
    }
}

fn repeated_calls(aggregates: &[(Var, AggregateCall)], derived: &mut HashMap<u64, Expr>) {
    if aggregates.len() < 2 {
        return;
    }
    let mut first: HashMap<_, &Var> = HashMap::with_capacity(aggregates.len());
    for (var, call) in aggregates {
        // Constants that binding consumed can be compared only if the call still lists them.
        if call.arguments.len() < call.function.inputs.len() {
            continue;
        }
        match first.entry((call.function.name, &call.function.output, &call.arguments, &call.filter)) {
            Entry::Occupied(entry) => _ = derived.insert(var.id, Expr::from(*entry.get())),
            Entry::Vacant(entry) => _ = entry.insert(var),
        }
    }
}
