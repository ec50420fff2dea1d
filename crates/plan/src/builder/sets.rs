//! Verbs that stack or compare whole rows.

use std::sync::Arc;

use pilaster_data::{DType, Result, bail};

use super::typed::null;
use super::window::number_rows;
use super::{Builder, Entry, Relation, Scope};
use crate::{Expr, Join, JoinKey, JoinKind, Plan, Var};

/// An input, and what it supplies for each column.
type Supplied = (Plan, Vec<Expr>);

/// Casts the inputs' values to common types. Gives the plans, and columns for their union.
fn align(builder: Builder, names: Vec<Arc<str>>, inputs: Vec<Supplied>) -> Result<(Vec<Plan>, Vec<Var>)> {
    let mut columns = Vec::new();
    let mut outputs = vec![Vec::new(); inputs.len()];
    for (position, name) in names.into_iter().enumerate() {
        let values = inputs.iter().map(|(_, values)| values[position].clone()).collect();
        let values = builder.unify(values).map_err(|error| error.context(format_args!("column \"{name}\"")))?;
        let var = Var::new(name, values[0].dtype().clone());
        outputs.iter_mut().zip(values).for_each(|(output, value)| output.push((var.renewed(), value)));
        columns.push(var);
    }
    let project = |((input, _), columns)| Plan::Project { input: Box::new(input), columns };
    Ok((inputs.into_iter().zip(outputs).map(project).collect(), columns))
}

fn align_by_position(builder: Builder, inputs: Vec<Relation>) -> Result<(Vec<Plan>, Vec<Var>)> {
    let names: Vec<_> = inputs[0].scope.visible().map(|entry| entry.name.clone()).collect();
    let supply = |input: Relation| {
        let values: Vec<Expr> = input.vars().into_iter().map(Expr::Column).collect();
        if values.len() != names.len() {
            bail!(Type, "the queries of a set operation give {} and {} columns", names.len(), values.len());
        }
        Ok((input.plan, values))
    };
    let inputs = inputs.into_iter().map(supply).collect::<Result<_>>()?;
    align(builder, names, inputs)
}

pub(super) fn stack(builder: Builder, names: Vec<Arc<str>>, inputs: Vec<Supplied>) -> Result<Plan> {
    let (inputs, columns) = align(builder, names, inputs)?;
    Ok(Plan::Union { inputs, columns })
}

impl Relation {
    /// Appends the rows of relations that have the same column names, in any order.
    pub fn concat(self, builder: Builder, others: Vec<Relation>) -> Result<Relation> {
        for other in &others {
            for (a, b) in [(&self, other), (other, &self)] {
                if let Some(Entry { name, .. }) = a.scope.visible().find(|entry| !b.has_column(&entry.name)) {
                    bail!(
                        Type,
                        "only some of the tables to concat have the column \"{name}\"; drop or derive it first"
                    );
                }
            }
        }
        Relation::union_by_name(builder, [self].into_iter().chain(others).collect())
    }

    /// Stacks at least one input, with nulls for the columns that one lacks.
    pub fn union_by_name(builder: Builder, inputs: Vec<Relation>) -> Result<Relation> {
        let mut all: Scope = inputs[0].scope.visible().cloned().collect();
        for input in &inputs[1..] {
            let is_new = |entry: &&Entry| matches!(all.find(None, &entry.name), Ok(None));
            let new: Vec<Entry> = input.scope.visible().filter(is_new).cloned().collect();
            if !new.is_empty() {
                all = all.into_entries().into_iter().chain(new).collect();
            }
        }
        let supply = |input: Relation| {
            let value =
                |entry: &Entry| Ok(input.scope.lookup(None, &entry.name)?.map_or(null(&DType::Null), Expr::from));
            let values = all.visible().map(value).collect::<Result<_>>()?;
            Ok((input.plan, values))
        };
        let inputs = inputs.into_iter().map(supply).collect::<Result<_>>()?;
        Ok(Relation::new(stack(builder, all.visible().map(|entry| entry.name.clone()).collect(), inputs)?))
    }

    /// Stacks at least one input, matching columns by position.
    pub fn union(builder: Builder, inputs: Vec<Relation>) -> Result<Relation> {
        let (inputs, columns) = align_by_position(builder, inputs)?;
        Ok(Relation::new(Plan::Union { inputs, columns }))
    }

    pub fn unordered_distinct(self) -> Relation {
        let keys = self.vars();
        self.map_plan(|input| Plan::Distinct { input, keys, ordered: false })
    }

    /// `INTERSECT` as a `Semi` join or `EXCEPT` as an `Anti` join. With `all`, each right row accounts for one left row.
    pub fn compare_rows(self, builder: Builder, right: Relation, kind: JoinKind, all: bool) -> Result<Relation> {
        let (mut plans, _) = align_by_position(builder, vec![self, right])?;
        let scope = plans[0].output().into_iter().map(Entry::from).collect();
        let mut next_side = || {
            let plan = plans.remove(0);
            let keys: Vec<Expr> = plan.output().into_iter().map(Expr::Column).collect();
            if !all {
                return Ok((plan, keys));
            }
            let numbered = number_rows(builder, plan, keys.clone());
            numbered.map(|(plan, number)| (plan, [keys, vec![Expr::Column(number)]].concat()))
        };
        let ((left, left_keys), (right, right_keys)) = (next_side()?, next_side()?);
        let keys =
            left_keys.into_iter().zip(right_keys).map(|(left, right)| JoinKey { left, right, nulls_match: true });
        let plan = Plan::Join(Box::new(Join { keys: keys.collect(), ..Join::new(kind, left, right, None) }));
        let matched = Relation { plan, scope };
        Ok(if all { matched } else { matched.unordered_distinct() })
    }
}
