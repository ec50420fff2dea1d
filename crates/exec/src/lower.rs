//! Turns a plan into a stream, running on the way every operator that needs all of its input first.

use std::ops::Bound;
use std::pin::Pin;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use pilaster_compute::bounds;
use pilaster_data::function::Comparison;
use pilaster_data::source::{ColumnRange, ScanRequest, Source};
use pilaster_data::{Batch, Column, MAX_DEPTH, Result, Scalar};
use pilaster_plan::{Expr, Plan, SharedId, Var};

use crate::explain::Profile;
use crate::operators::join::KeyFilter;
use crate::operators::{
    aggregate, asof, collect, explode, graph, join, limit, recursive, sort, top_per_group, values, window,
};
use crate::pipeline::{Morsels, Stream};
use crate::scheduler::Job;
use crate::table_source::scan_table;

/// What the consumer of a plan's rows wants from them.
#[derive(Clone, Default)]
pub struct Demand {
    columns: HashSet<u64>,
    /// Rows that fail one of these will be dropped by a join, so they may be dropped sooner.
    pub key_filters: Vec<(Var, Arc<KeyFilter>)>,
    /// Rows outside one of these will be dropped by the filter directly above.
    ranges: Vec<(Var, Bound<Scalar>, Bound<Scalar>)>,
    /// A column that [`ascending_source`] has found, whose equal values must come in one morsel.
    pub whole_runs_of: Option<Var>,
}

impl Demand {
    pub fn of<'v>(vars: impl IntoIterator<Item = &'v Var>) -> Demand {
        Demand { columns: vars.into_iter().map(|var| var.id).collect(), ..Demand::default() }
    }

    pub fn wants(&self, var: &Var) -> bool {
        self.columns.contains(&var.id)
    }

    /// The plan's output columns that are wanted.
    pub fn among(&self, plan: &Plan) -> Vec<Var> {
        let mut seen = HashSet::new();
        plan.output().into_iter().filter(|var| self.wants(var) && seen.insert(var.id)).collect()
    }

    /// The same columns and these, with no rows that may be dropped.
    pub fn and<'v>(&self, vars: impl IntoIterator<Item = &'v Var>) -> Demand {
        let mut demand = Demand::of(vars);
        demand.columns.extend(&self.columns);
        demand
    }

    pub fn reading<'e>(mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Demand {
        exprs.into_iter().for_each(|expr| expr.for_each_var(&mut |var| _ = self.columns.insert(var.id)));
        self
    }

    /// Takes over the key filters of `outer` on those columns that merely rename another.
    pub fn filtered_through(mut self, outer: &Demand, columns: &[(Var, Expr)]) -> Demand {
        for (var, filter) in &outer.key_filters {
            let source = columns.iter().find(|(output, _)| output == var).and_then(|(_, expr)| expr.as_column());
            self.key_filters.extend(source.map(|source| (source.clone(), filter.clone())));
        }
        self
    }
}

pub struct Lowering<'a> {
    pub job: &'a Job,
    /// The rows of each [`Plan::With`] and [`Plan::Recursive`] in scope.
    shared: Mutex<HashMap<SharedId, Batch>>,
    /// While a recursive CTE runs: by each join's address, the right side that it would build alike in every round.
    pub builds: Mutex<Option<HashMap<usize, join::Built>>>,
    profile: Option<&'a Profile>,
}

type Opening<'s, 'a> = Pin<Box<dyn Future<Output = Result<Stream<'a>>> + Send + 's>>;

impl<'a> Lowering<'a> {
    pub fn new(job: &'a Job) -> Lowering<'a> {
        Lowering { job, shared: Mutex::default(), builds: Mutex::default(), profile: None }
    }

    pub fn profiled(job: &'a Job, profile: &'a Profile) -> Lowering<'a> {
        Lowering { profile: Some(profile), ..Lowering::new(job) }
    }

    pub fn share(&self, id: SharedId, rows: Batch) {
        self.shared.lock().insert(id, rows);
    }

    /// A stream whose blocks hold exactly the plan's output.
    pub async fn open_all(&self, plan: &'a Plan) -> Result<Stream<'a>> {
        self.open_columns(plan, plan.output()).await
    }

    /// A stream whose blocks hold exactly these columns of the plan.
    pub async fn open_columns(&self, plan: &'a Plan, columns: Vec<Var>) -> Result<Stream<'a>> {
        Ok(self.open(plan, Demand::of(&columns)).await?.select(columns))
    }

    /// A stream from which the wanted columns can be selected.
    pub fn open<'s>(&'s self, plan: &'a Plan, demand: Demand) -> Opening<'s, 'a> {
        match self.profile {
            Some(profile) => Box::pin(profile.open(self, plan, demand)),
            None => self.open_node(plan, demand),
        }
    }

    pub fn open_node<'s>(&'s self, plan: &'a Plan, demand: Demand) -> Opening<'s, 'a> {
        match plan {
            Plan::Scan { source, columns } => Box::pin(std::future::ready(self.scan(&**source, columns, demand))),
            Plan::Values { columns, rows } => Box::pin(async move { values::open(self.job, columns, rows) }),
            Plan::Filter { input, predicate } => Box::pin(self.filter(input, predicate, demand)),
            Plan::Project { input, columns } => Box::pin(self.project(input, columns, demand)),
            Plan::Aggregate { input, keys, aggregates, ordered } => {
                Box::pin(aggregate::open(self, input, keys, aggregates, *ordered, demand))
            }
            Plan::Distinct { input, keys, ordered } => {
                Box::pin(top_per_group::distinct(self, input, keys, *ordered, demand))
            }
            Plan::TopPerGroup { input, partition, order, limit, row_number, ordered } => {
                let top = top_per_group::Top {
                    partition,
                    order,
                    limit: *limit,
                    row_number: row_number.clone(),
                    ordered: *ordered,
                };
                Box::pin(top_per_group::open(self, input, top, &[], demand))
            }
            Plan::Sort { input, keys, limit } => Box::pin(sort::open(self, input, keys, *limit, demand)),
            Plan::Limit { input, offset, limit } => Box::pin(limit::head(self, input, *offset, *limit, demand)),
            Plan::Tail { input, rows } => Box::pin(limit::tail(self, input, *rows, demand)),
            Plan::Union { inputs, columns } => Box::pin(self.union(inputs, columns, demand)),
            Plan::Join(join) => Box::pin(join::open(self, join, demand)),
            Plan::Position { input, row } => {
                Box::pin(async move { Ok(self.open_columns(input, demand.among(input)).await?.numbered(row)) })
            }
            Plan::With { id, value, body } => Box::pin(async move {
                self.share(*id, collect::collect(self.job, self.open_all(value).await?).await?);
                self.open(body, demand).await
            }),
            Plan::Read { id, columns } => Box::pin(std::future::ready(Ok(self.read(*id, columns, demand)))),
            Plan::Recursive { id, seed, step, distinct, columns } => {
                Box::pin(recursive::open(self, *id, seed, step, *distinct, columns))
            }
            Plan::Window { input, partition, order, calls, .. } => {
                Box::pin(window::open(self, input, partition, order, calls, demand))
            }
            Plan::Graph(run) => Box::pin(graph::open(self, run, demand)),
            Plan::Triangle(triangle) => Box::pin(graph::triangle::open(self, triangle, demand)),
            Plan::AsofJoin { .. } => Box::pin(asof::open(self, plan, demand)),
            Plan::Explode { input, list, item, keep_empty } => {
                Box::pin(explode::open(self, input, list, item, *keep_empty, demand))
            }
        }
    }

    fn scan(&self, source: &dyn Source, columns: &[(Var, usize)], demand: Demand) -> Result<Stream<'a>> {
        let (vars, indexes): (Vec<Var>, Vec<usize>) =
            columns.iter().filter(|(var, _)| demand.wants(var)).cloned().unzip();
        let key_ranges = demand.key_filters.iter().map(|(var, filter)| {
            let (low, high) = filter.range();
            (var.clone(), Bound::Included(low), Bound::Included(high))
        });
        let ranges = demand.ranges.iter().cloned().chain(key_ranges).filter_map(|(var, low, high)| {
            columns.iter().find(|(scanned, _)| *scanned == var).map(|&(_, column)| ColumnRange { column, low, high })
        });
        let request = ScanRequest { columns: indexes, ranges: ranges.collect() };
        let whole_runs_of =
            columns.iter().find(|(var, _)| demand.whole_runs_of.as_ref() == Some(var)).map(|&(_, column)| column);
        let scan = match source.as_table() {
            Some(table) => {
                scan_table(table, request, Morsels::rows_in_one(self.job), self.job.block_rows(), whole_runs_of)
            }
            None => source.scan(request)?,
        };
        Ok(with_key_filters(Stream::new(scan, vars), demand))
    }

    fn read(&self, id: SharedId, columns: &[(Var, usize)], demand: Demand) -> Stream<'a> {
        let (vars, indexes): (Vec<Var>, Vec<usize>) =
            columns.iter().filter(|(var, _)| demand.wants(var)).cloned().unzip();
        let rows = self.shared.lock()[&id].select(&indexes);
        with_key_filters(Stream::new(Morsels::of(self.job, rows), vars), demand)
    }

    async fn filter(&self, input: &'a Plan, predicate: &'a Expr, demand: Demand) -> Result<Stream<'a>> {
        let mut demand = demand.reading([predicate]);
        demand.ranges.extend(predicate.conjuncts().iter().filter_map(range_of));
        if !matches!(input, Plan::Scan { .. } | Plan::Filter { .. }) {
            demand.ranges.clear();
        }
        let mut stream = self.open(input, demand).await?;
        stream.pass().filter(predicate)?;
        Ok(stream)
    }

    async fn project(&self, input: &'a Plan, columns: &'a [(Var, Expr)], demand: Demand) -> Result<Stream<'a>> {
        let wanted: Vec<(&Var, &Expr)> =
            columns.iter().filter(|(var, _)| demand.wants(var)).map(|(var, expr)| (var, expr)).collect();
        let mut inner =
            Demand::default().reading(wanted.iter().map(|&(_, expr)| expr)).filtered_through(&demand, columns);
        inner.whole_runs_of = demand.whole_runs_of;
        let mut stream = self.open(input, inner.clone()).await?;
        // Projections fuse into one expression, so a long run of them is cut before it can outgrow the stack.
        if stream.pass().program.depth > MAX_DEPTH {
            stream = stream.select(inner.among(input));
        }
        stream.pass().project(wanted)?;
        Ok(stream)
    }

    async fn union(&self, inputs: &'a [Plan], columns: &[Var], demand: Demand) -> Result<Stream<'a>> {
        let wanted: Vec<Var> = columns.iter().filter(|var| demand.wants(var)).cloned().collect();
        let mut union = Stream::new(Morsels::of(self.job, Batch::default()), wanted.clone());
        for input in inputs {
            let renames: Vec<(Var, Expr)> =
                columns.iter().cloned().zip(input.output().iter().map(Expr::from)).collect();
            let sources =
                renames.iter().filter(|(var, _)| demand.wants(var)).filter_map(|(_, source)| source.as_column());
            let sources: Vec<Var> = sources.cloned().collect();
            let stream = self.open(input, Demand::of(&sources).filtered_through(&demand, &renames)).await?;
            union = union.chain(stream.select(sources));
        }
        Ok(union)
    }
}

fn with_key_filters(mut stream: Stream<'_>, demand: Demand) -> Stream<'_> {
    for (var, filter) in demand.key_filters {
        if stream.columns().contains(&var) {
            stream.pass().filter_keys(&var, filter);
        }
    }
    stream
}

/// The range to which a comparison with a constant confines a column.
fn range_of(term: &Expr) -> Option<(Var, Bound<Scalar>, Bound<Scalar>)> {
    let (comparison, var, literal) = match term.as_comparison()? {
        (comparison, Expr::Column(var), Expr::Literal(literal)) => (comparison, var, literal),
        (comparison, Expr::Literal(literal), Expr::Column(var)) => (comparison.flipped(), var, literal),
        _ => return None,
    };
    let value = Some(literal.value.clone()).filter(|value| literal.dtype == var.dtype && !value.is_null())?;
    let (low, high) = match comparison {
        Comparison::Eq => (Bound::Included(value.clone()), Bound::Included(value)),
        Comparison::Lt => (Bound::Unbounded, Bound::Excluded(value)),
        Comparison::Le => (Bound::Unbounded, Bound::Included(value)),
        Comparison::Gt => (Bound::Excluded(value), Bound::Unbounded),
        Comparison::Ge => (Bound::Included(value), Bound::Unbounded),
        Comparison::Ne | Comparison::Same => return None,
    };
    Some((var.clone(), low, high))
}

/// The rows of the largest source under a plan: a rough size for what the plan reads.
pub fn largest_source(plan: &Plan) -> usize {
    match plan {
        Plan::Scan { source, .. } => source.estimated_rows(),
        _ => plan.inputs().into_iter().map(largest_source).max().unwrap_or(0),
    }
}

/// The scanned column that `var` renames, if only filters and projections lie between and a table holds it in ascending
/// order. It comes with the stored column.
pub fn ascending_source<'p>(plan: &'p Plan, var: &'p Var) -> Option<(&'p Var, &'p Column)> {
    match plan {
        Plan::Filter { input, .. } => ascending_source(input, var),
        Plan::Project { input, columns } => {
            ascending_source(input, columns.iter().find(|(output, _)| output == var)?.1.as_column()?)
        }
        Plan::Scan { source, columns } => {
            let [rows] = source.as_table()?.segments() else { return None };
            let column = &rows.columns[columns.iter().find(|(scanned, _)| scanned == var)?.1];
            bounds::is_ascending(column).then_some((var, column))
        }
        _ => None,
    }
}
