//! Makes a subquery yield its rows for all outer rows at once, each labelled with the outer values it belongs to.
//!
//! This is the method of Neumann and Kemper, "Unnesting Arbitrary Queries": a join with the domain, the distinct outer
//! values, is pushed down until what is beneath it reads no outer column.

use hashbrown::HashMap;
use pilaster_data::function::Library;
use pilaster_data::{Result, bail};

use super::{limit, node_reads, same_values};
use crate::optimizer::columns::Columns;
use crate::optimizer::facts::has_twins;
use crate::optimizer::join_keys::as_key;
use crate::traverse::passed_through;
use crate::{AggregateCall, Expr, Join, JoinKey, JoinKind, Plan, SharedId, Var};

enum Labels {
    /// Outer columns, with their positions in the shared left side.
    Rows { left: SharedId, columns: Vec<(Var, usize)> },
    /// The subquery's own equalities, once found. Their inner halves label the rows, so no domain is computed.
    Keys(Vec<JoinKey>),
}

pub(super) struct Domain<'a> {
    library: &'a dyn Library,
    outer: Columns,
    labels: Labels,
    /// For each shared plan that depends on outer columns, the position of its first label.
    labelled: HashMap<SharedId, usize>,
}

impl<'a> Domain<'a> {
    pub fn of_rows(left: SharedId, output: &[Var], outer: Columns, library: &'a dyn Library) -> Domain<'a> {
        let mut unseen = outer.clone();
        let columns = output.iter().cloned().zip(0..).filter(|(var, _)| unseen.remove(var)).collect();
        Domain { library, outer, labels: Labels::Rows { left, columns }, labelled: HashMap::new() }
    }

    pub fn of_keys(outer: Columns, library: &'a dyn Library) -> Domain<'a> {
        Domain { library, outer, labels: Labels::Keys(Vec::new()), labelled: HashMap::new() }
    }

    /// The keys that match outer rows with the rows that carry these labels.
    pub fn into_keys(self, labels: &[Var]) -> Vec<JoinKey> {
        match self.labels {
            Labels::Rows { .. } => same_values(&self.outer_vars(), labels).collect(),
            Labels::Keys(keys) => {
                keys.into_iter().zip(labels).map(|(key, label)| JoinKey { right: label.into(), ..key }).collect()
            }
        }
    }

    fn outer_vars(&self) -> Vec<Var> {
        match &self.labels {
            Labels::Rows { columns, .. } => columns.iter().map(|(var, _)| var.clone()).collect(),
            Labels::Keys(_) => Vec::new(),
        }
    }

    fn fresh_labels(&self) -> Vec<Var> {
        self.outer_vars().iter().map(Var::renewed).collect()
    }

    /// The distinct outer values.
    fn values(&self) -> (Plan, Vec<Var>) {
        let Labels::Rows { left, columns } = &self.labels else { unreachable!("keys come from a filter") };
        let labels = self.fresh_labels();
        let columns = labels.iter().cloned().zip(columns.iter().map(|&(_, position)| position)).collect();
        let rows = Plan::Read { id: *left, columns };
        // Such labels come with a row number, so they are distinct already.
        if labels.iter().any(|label| has_twins(&label.dtype)) {
            return (rows, labels);
        }
        (Plan::Distinct { input: Box::new(rows), keys: labels.clone(), ordered: false }, labels)
    }

    fn is_correlated(&self, plan: &mut Plan) -> bool {
        matches!(plan, Plan::Read { id, .. } if self.labelled.contains_key(id))
            || node_reads(plan, &self.outer)
            || plan.inputs_mut().any(|input| self.is_correlated(input))
    }

    fn read_labels_for_outer(&self, node: &mut Plan, labels: &[Var]) {
        node.rename_reads(&self.outer_vars().iter().map(|var| var.id).zip(labels.iter().cloned()).collect());
    }

    /// Rewrites the plan, and gives the columns that hold its labels.
    pub fn push(&mut self, plan: &mut Plan) -> Result<Vec<Var>> {
        if !self.is_correlated(plan) {
            let (values, labels) = self.values();
            *plan =
                Plan::Join(Box::new(Join { ordered: true, ..Join::new(JoinKind::Inner, plan.take(), values, None) }));
            return Ok(labels);
        }
        match plan {
            Plan::Filter { input, predicate }
                if matches!(self.labels, Labels::Keys(_)) && self.outer.feed(predicate) =>
            {
                let inner = Columns::of(input);
                let (mut keys, mut kept) = (Vec::new(), predicate.take().into_conjuncts());
                kept.retain(|term| as_key(term, &self.outer, &inner).map(|key| keys.push(key)).is_none());
                let columns: Vec<_> = keys.iter().map(|key| (key.right.to_var("key"), key.right.clone())).collect();
                let labels = columns.iter().map(|(label, _)| label.clone()).collect();
                self.labels = Labels::Keys(keys);
                *plan = input.take().filtered(kept).extended(columns);
                Ok(labels)
            }
            Plan::Values { columns, rows } => {
                let row_plan = |row: Vec<Expr>| {
                    let one_row = Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] };
                    one_row.projected(columns.iter().map(Var::renewed).zip(row).collect())
                };
                *plan = Plan::Union { inputs: rows.drain(..).map(row_plan).collect(), columns: columns.clone() };
                self.push(plan)
            }
            Plan::Read { id, columns } => {
                let labels = self.fresh_labels();
                columns.extend(labels.iter().cloned().zip(self.labelled[id]..));
                Ok(labels)
            }
            Plan::With { id, value, body } => {
                if self.is_correlated(value) {
                    self.labelled.insert(*id, value.output().len());
                    self.push_appending(value)?;
                }
                self.push(body)
            }
            Plan::Union { .. } | Plan::Recursive { .. } => {
                if let Plan::Recursive { id, columns, .. } = plan {
                    self.labelled.insert(*id, columns.len());
                }
                plan.inputs_mut().try_for_each(|input| self.push_appending(input))?;
                let labels = self.fresh_labels();
                if let Plan::Union { columns, .. } | Plan::Recursive { columns, .. } = plan {
                    columns.extend_from_slice(&labels);
                }
                Ok(labels)
            }
            Plan::Join(_) => self.push_through_join(plan),
            Plan::AsofJoin { left, right, .. } => {
                if self.is_correlated(right) {
                    bail!(Unsupported, "the right side of an as-of join cannot read an outer query's columns");
                }
                let labels = self.push(left)?;
                self.read_labels_for_outer(plan, &labels);
                Ok(labels)
            }
            _ => self.push_through_step(plan),
        }
    }

    /// For a plan whose columns are known by position: the labels come last.
    fn push_appending(&mut self, plan: &mut Plan) -> Result<()> {
        let mut output = plan.output();
        output.extend(self.push(plan)?);
        *plan = plan.take().narrowed(&output);
        Ok(())
    }

    fn push_through_step(&mut self, plan: &mut Plan) -> Result<Vec<Var>> {
        let labels = self.push(plan.inputs_mut().next().expect("a step has an input"))?;
        self.read_labels_for_outer(plan, &labels);
        match plan {
            Plan::Project { columns, .. } => columns.extend(passed_through(&labels)),
            Plan::Aggregate { keys, aggregates, .. } => {
                let yields_row_for_no_input = keys.is_empty();
                keys.splice(..0, passed_through(&labels));
                if yields_row_for_no_input {
                    let results = fill_empty_groups(aggregates);
                    let (values, all) = self.values();
                    let keys = same_values(&all, &labels).collect();
                    let join = Join { keys, ..Join::new(JoinKind::Left, values, plan.take(), None) };
                    *plan = Plan::Join(Box::new(join)).projected(passed_through(&all).chain(results).collect());
                    return Ok(all);
                }
            }
            Plan::Distinct { keys, .. }
            | Plan::Window { partition: keys, .. }
            | Plan::TopPerGroup { partition: keys, .. } => keys.extend_from_slice(&labels),
            Plan::Limit { .. } | Plan::Sort { limit: Some(_), .. } => limit::per_group(plan, &labels, self.library)?,
            Plan::Tail { .. } => bail!(Unsupported, "tail cannot be part of a correlated subquery"),
            _ => {}
        }
        Ok(labels)
    }

    fn push_through_join(&mut self, plan: &mut Plan) -> Result<Vec<Var>> {
        let Plan::Join(join) = plan else { unreachable!() };
        let (left, right) = if !join.kind.keeps_right_rows() && !self.is_correlated(&mut join.right) {
            (self.push(&mut join.left)?, Vec::new())
        } else if join.kind == JoinKind::Inner && !self.is_correlated(&mut join.left) {
            (self.push(&mut join.right)?, Vec::new())
        } else {
            (self.push(&mut join.left)?, self.push(&mut join.right)?)
        };
        join.keys.extend(same_values(&left, &right));
        let kind = join.kind.clone();
        self.read_labels_for_outer(plan, &left);
        if kind != JoinKind::Full {
            return Ok(if kind.keeps_right_rows() { right } else { left });
        }
        let labels = self.fresh_labels();
        let either = left.iter().zip(&right).map(|(left, right)| Expr::Coalesce(vec![left.into(), right.into()]));
        *plan = plan.take().extended(labels.iter().cloned().zip(either).collect());
        Ok(labels)
    }
}

/// Gives the aggregates new columns, and defines the old ones from them for after an outer join, where a missing group
/// must have the result for no rows: 0 for a count.
pub(super) fn fill_empty_groups(aggregates: &mut [(Var, AggregateCall)]) -> Vec<(Var, Expr)> {
    let results = aggregates.iter_mut().map(|(var, call)| {
        let result = std::mem::replace(var, var.renewed());
        (result, call.or_empty((&*var).into()))
    });
    results.collect()
}
