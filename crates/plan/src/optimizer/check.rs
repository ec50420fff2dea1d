//! What must hold of a plan after every rule. Debug builds check it.

use hashbrown::HashMap;
use pilaster_data::{DType, Result, bail};

use super::columns::Columns;
use super::decorrelate;
use crate::{Plan, SharedId, Var};

pub(super) fn plan(plan: &mut Plan, output: &[Var], decorrelated: bool) -> Result<()> {
    if decorrelated && decorrelate::is_needed(plan) {
        bail!(Internal, "a join's right side reads its left side");
    }
    if plan.output() != output {
        bail!(Internal, "the plan's columns have changed");
    }
    node(plan, &Columns::default(), &mut HashMap::new())
}

fn types(vars: &[Var]) -> Vec<DType> {
    vars.iter().map(|var| var.dtype.clone()).collect()
}

/// `outer` holds the columns of enclosing queries, which are in scope until decorrelation.
fn node(plan: &mut Plan, outer: &Columns, shared: &mut HashMap<SharedId, Vec<DType>>) -> Result<()> {
    let mut in_scope = Columns::default();
    let is_join = matches!(plan, Plan::Join(_) | Plan::AsofJoin { .. } | Plan::Triangle(_));
    let inputs: Vec<Vec<Var>> = plan.inputs_mut().map(|input| input.output()).collect();
    for input in &inputs {
        if let Some(var) = input.iter().find(|var| is_join && in_scope.has(var)) {
            bail!(Internal, "both sides of a join yield the column {}", var.name);
        }
        input.iter().for_each(|var| _ = in_scope.insert(var));
    }
    let mut missing = None;
    plan.for_each_var_read(&mut |var| {
        missing = missing.take().or_else(|| (!in_scope.has(var) && !outer.has(var)).then(|| var.clone()))
    });
    if let Some(var) = missing {
        bail!(Internal, "the column {} is read where it is not in scope", var.name);
    }
    let lines_up = match &*plan {
        Plan::Union { columns, .. } | Plan::Recursive { columns, .. } => {
            inputs.iter().all(|input| types(input) == types(columns))
        }
        Plan::Read { id, columns } => {
            shared.get(id).is_some_and(|types| columns.iter().all(|(var, at)| types.get(*at) == Some(&var.dtype)))
        }
        Plan::Project { columns, .. } => columns.iter().all(|(var, expr)| var.dtype == *expr.dtype()),
        Plan::Join(join) => join.keys.iter().all(|key| key.left.dtype() == key.right.dtype()),
        _ => true,
    };
    if !lines_up {
        bail!(Internal, "a node's columns do not have the types of their values");
    }
    if let Plan::With { id, .. } | Plan::Recursive { id, .. } = plan {
        shared.insert(*id, types(&inputs[0]));
    }
    if let Plan::Join(join) = plan {
        node(&mut join.left, outer, shared)?;
        let mut outer = outer.clone();
        inputs[0].iter().for_each(|var| _ = outer.insert(var));
        return node(&mut join.right, &outer, shared);
    }
    plan.inputs_mut().try_for_each(|input| node(input, outer, shared))
}
