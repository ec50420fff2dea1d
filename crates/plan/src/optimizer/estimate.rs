//! Guesses how many rows a plan yields, from its sources' statistics.

use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_data::Result;
use pilaster_data::source::{Source, Statistics};

use crate::graph::{GraphRun, Task};
use crate::{Expr, Join, JoinKey, JoinKind, Plan, SharedId, Var};

/// Keeps products of many row counts finite.
pub(super) const MOST_ROWS: f64 = 1e100;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub rows: f64,
    /// The rows there would be with no filter. The values of a key are drawn from at most this many.
    pub unfiltered: f64,
    /// The rows that go into aggregates, of which a join's filter on the group keys can spare a share.
    pub aggregated: f64,
}

impl Estimate {
    fn of(rows: f64) -> Estimate {
        Estimate { rows: rows.max(1.0), unfiltered: rows.max(1.0), aggregated: 0.0 }
    }

    fn with_rows(self, rows: f64) -> Estimate {
        Estimate { rows: rows.clamp(1.0, MOST_ROWS), ..self }
    }
}

/// Where a column's statistics come from. They are fetched only when asked for, since a source may have to sample.
#[derive(Clone)]
enum Origin {
    Source(Arc<dyn Source>, usize),
    Copy(Var),
    Computed(Vec<Var>),
    Known(Statistics),
}

#[derive(Default)]
pub(super) struct Estimator {
    origins: HashMap<u64, Origin>,
    shared: HashMap<SharedId, (Estimate, Vec<Var>)>,
}

impl Estimator {
    pub fn share(&mut self, id: SharedId, value: &Plan) {
        let estimate = Estimate { aggregated: 0.0, ..self.plan(value) };
        self.shared.insert(id, (estimate, value.output()));
    }

    /// Visits every node after its inputs, knowing the shared plans in scope.
    pub fn walk_up(
        &mut self,
        plan: &mut Plan,
        visit: &mut dyn FnMut(&mut Plan, &mut Estimator) -> Result<()>,
    ) -> Result<()> {
        if let Plan::With { id, value, body } = plan {
            self.walk_up(value, visit)?;
            self.share(*id, value);
            return self.walk_up(body, visit);
        }
        plan.inputs_mut().try_for_each(|input| self.walk_up(input, visit))?;
        visit(plan, self)
    }

    pub fn plan(&mut self, plan: &Plan) -> Estimate {
        match plan {
            Plan::Scan { source, columns } => {
                for (var, index) in columns {
                    self.origins.entry(var.id).or_insert_with(|| Origin::Source(source.clone(), *index));
                }
                Estimate::of(source.estimated_rows() as f64)
            }
            Plan::Values { rows, .. } => Estimate::of(rows.len() as f64),
            Plan::Filter { input, predicate } => {
                let input = self.plan(input);
                input.with_rows(input.rows * self.selectivity(predicate))
            }
            Plan::Project { input, columns } => {
                self.define(columns);
                self.plan(input)
            }
            Plan::Aggregate { input, keys, .. } => {
                self.define(keys);
                let input = self.plan(input);
                self.grouped(input, keys.iter().map(|(_, expr)| expr))
            }
            Plan::Distinct { input, keys, .. } => {
                let input = self.plan(input);
                self.grouped(input, keys.iter().map(Expr::from).collect::<Vec<_>>().iter())
            }
            Plan::TopPerGroup { input, partition, limit, .. } => {
                let input = self.plan(input);
                let groups = self.grouped(input, partition.iter().map(Expr::from).collect::<Vec<_>>().iter());
                input.with_rows(input.rows.min(groups.rows * *limit as f64))
            }
            Plan::Sort { input, limit: Some(rows), .. }
            | Plan::Limit { input, limit: Some(rows), .. }
            | Plan::Tail { input, rows } => {
                let input = Estimate { aggregated: 0.0, ..self.plan(input) };
                input.with_rows(input.rows.min(*rows as f64))
            }
            Plan::Union { inputs, columns } => {
                if let Some(first) = inputs.first() {
                    columns.iter().zip(first.output()).for_each(|(var, from)| self.copy(var, &from));
                }
                Estimate::of(inputs.iter().map(|input| self.plan(input).rows).sum())
            }
            Plan::Join(join) => self.join(join),
            Plan::With { id, value, body } => {
                self.share(*id, value);
                self.plan(body)
            }
            Plan::Read { id, columns } => {
                // Only a recursive step's own rows are unknown. A round is usually small.
                let Some((estimate, output)) = self.shared.get(id).cloned() else { return Estimate::of(100.0) };
                columns.iter().for_each(|(var, at)| self.copy(var, &output[*at]));
                estimate
            }
            Plan::Graph(run) => self.graph(run),
            Plan::Triangle(triangle) => {
                let sides = triangle.sides.each_ref().map(|side| self.plan(side));
                let share =
                    |at: usize| sides[at].rows / self.key_values(&triangle.corners[at], sides[at], sides[(at + 1) % 3]);
                Estimate::of((0..3).map(share).product::<f64>().min(MOST_ROWS))
            }
            Plan::Explode { input, .. } | Plan::Recursive { seed: input, .. } => {
                Estimate::of(self.plan(input).rows * 10.0)
            }
            Plan::Sort { input, .. }
            | Plan::Limit { input, .. }
            | Plan::Window { input, .. }
            | Plan::Position { input, .. }
            | Plan::AsofJoin { left: input, .. } => self.plan(input),
        }
    }

    /// A search from every vertex is taken to be large, so that it streams past the joins, whose keys then narrow it.
    fn graph(&mut self, run: &GraphRun) -> Estimate {
        let Task::Paths(search) = &run.task else { return Estimate::of(self.plan(&run.inputs[0]).rows) };
        let [first, last] = search.tables.map(|table| self.plan(&run.inputs[table]).rows);
        let keys =
            search.tables.iter().flat_map(|&at| run.inputs[at].output().into_iter().take(run.vertex_tables[at].1));
        run.columns.iter().zip(keys).for_each(|(var, key)| self.copy(var, &key));
        Estimate::of(if search.limited == [false; 2] { first * last } else { first.max(last) })
    }

    fn copy(&mut self, var: &Var, from: &Var) {
        if var != from {
            self.origins.entry(var.id).or_insert_with(|| Origin::Copy(from.clone()));
        }
    }

    fn define(&mut self, columns: &[(Var, Expr)]) {
        for (var, expr) in columns {
            match expr {
                Expr::Column(from) => self.copy(var, from),
                _ => _ = self.origins.entry(var.id).or_insert_with(|| Origin::Computed(vars_of(expr))),
            }
        }
    }

    pub fn statistics(&mut self, var: &Var) -> Statistics {
        // The entry is blank meanwhile, so that even a column defined from itself ends the search.
        let statistics = match self.origins.insert(var.id, Origin::Known(Statistics::default())) {
            None => Statistics::default(),
            Some(Origin::Known(statistics)) => statistics,
            Some(Origin::Copy(from)) => self.statistics(&from),
            Some(Origin::Computed(from)) => {
                Statistics { distinct: from.iter().map(|var| self.statistics(var).distinct).product(), range: None }
            }
            Some(Origin::Source(source, index)) => {
                let Statistics { distinct, range } = source.statistics(index);
                let whole_values = range.filter(|_| !var.dtype.is_float()).map(|(low, high)| high - low + 1.0);
                let most = whole_values.unwrap_or(f64::MAX).min(source.estimated_rows() as f64);
                Statistics { distinct: distinct.or(whole_values).map(|distinct| distinct.min(most)), range }
            }
        };
        self.origins.insert(var.id, Origin::Known(statistics.clone()));
        statistics
    }

    /// The values that the expression takes on `unfiltered` rows. Knowing nothing, it takes them all to differ.
    pub fn distinct(&mut self, expr: &Expr, unfiltered: f64) -> f64 {
        let each = vars_of(expr).into_iter().map(|var| self.statistics(&var).distinct.unwrap_or(unfiltered));
        each.product::<f64>().min(unfiltered).max(1.0)
    }

    pub fn grouped<'a>(&mut self, input: Estimate, keys: impl Iterator<Item = &'a Expr>) -> Estimate {
        let groups: f64 = keys.map(|key| self.distinct(key, input.unfiltered)).product();
        Estimate {
            rows: groups.min(input.rows),
            unfiltered: groups.min(input.unfiltered),
            aggregated: input.aggregated + input.rows,
        }
    }

    /// One pair of rows in this many has equal keys.
    pub fn key_values(&mut self, keys: &[JoinKey], left: Estimate, right: Estimate) -> f64 {
        let each = keys
            .iter()
            .map(|key| self.distinct(&key.left, left.unfiltered).max(self.distinct(&key.right, right.unfiltered)));
        combined_values(each, left, right)
    }

    /// The share of the left rows that have a match.
    pub fn matched_share(&mut self, join: &Join, left: Estimate, right: Estimate) -> f64 {
        let present = self.grouped(right, join.keys.iter().map(|key| &key.right)).rows;
        let share = (present / self.key_values(&join.keys, left, right)).min(1.0);
        // Even where the statistics say that all rows match, a query would not ask if it were so.
        share.min(0.9) * if join.condition.is_some() { 0.75 } else { 1.0 }
    }

    fn join(&mut self, join: &Join) -> Estimate {
        let (left, right) = (self.plan(&join.left), self.plan(&join.right));
        let unfiltered = left.unfiltered.max(right.unfiltered);
        let passing = join.condition.as_ref().map_or(1.0, |condition| self.selectivity(condition));
        let pairs = left.rows * right.rows * passing / self.key_values(&join.keys, left, right);
        let rows = match join.kind {
            JoinKind::Inner => pairs,
            JoinKind::Left => pairs.max(left.rows),
            JoinKind::Right => pairs.max(right.rows),
            JoinKind::Full => pairs.max(left.rows).max(right.rows),
            JoinKind::Single | JoinKind::Mark { .. } => return left,
            JoinKind::Semi => return left.with_rows(left.rows * self.matched_share(join, left, right)),
            JoinKind::Anti => return left.with_rows(left.rows * (1.0 - self.matched_share(join, left, right))),
            JoinKind::RightSemi => return right.with_rows(pairs.min(right.rows)),
            JoinKind::RightAnti => return right.with_rows((right.rows - pairs).max(right.rows * 0.1)),
        };
        Estimate { rows, unfiltered: unfiltered.max(rows).min(MOST_ROWS), aggregated: 0.0 }.with_rows(rows)
    }
}

/// The values that a key of several columns takes. Its columns are seldom independent: it usually refers to the rows
/// of the smaller side.
pub(super) fn combined_values(each: impl Iterator<Item = f64>, left: Estimate, right: Estimate) -> f64 {
    let (product, most) = each.fold((1.0, 1.0_f64), |(product, most), values| (product * values, most.max(values)));
    most.max(left.unfiltered.min(right.unfiltered).min(product))
}

fn vars_of(expr: &Expr) -> Vec<Var> {
    let mut vars = Vec::new();
    expr.for_each_var(&mut |var| vars.push(var.clone()));
    vars.sort_unstable_by_key(|var| var.id);
    vars.dedup();
    vars
}
