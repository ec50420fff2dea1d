//! Counts before joining, where an aggregate's joins would multiply their rows.
//!
//! A part of the joins is replaced by its groups: the values that the rest reads, and how many rows have them. That is
//! repeated while it pays, which folds a chain or a tree of joins from its ends. The aggregate weighs each row by the
//! product of its counts.

use hashbrown::HashMap;
use pilaster_data::function::Library;
use pilaster_data::{DType, Result};

use super::graph::{Graph, Set};
use super::region::{Region, can_dissolve};
use super::search::best_tree;
use crate::builder::Builder;
use crate::optimizer::columns::Columns;
use crate::optimizer::estimate::Estimator;
use crate::optimizer::facts::has_twins;
use crate::{AggregateCall, Expr, Plan, Var};

/// If the joins yield fewer, an extra aggregate costs more to set up than it saves.
const FEWEST_ROWS: f64 = 20_000.0;
/// A part must have this many rows for each group, and the whole this many for each of the part's.
const LEAST_GAIN: f64 = 2.0;

pub(in crate::optimizer) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    Estimator::default().walk_up(plan, &mut |node, estimator| {
        let Plan::Aggregate { input, aggregates, .. } = node else { return Ok(()) };
        if !matches!(&**input, Plan::Join(join) if can_dissolve(join))
            || !aggregates.iter().all(|(_, call)| can_weigh(call))
            || estimator.plan(input).rows < FEWEST_ROWS
        {
            return Ok(());
        }
        let region = Region::of((**input).clone());
        let mut read = Vec::new();
        node.for_each_var_read(&mut |var| read.push((var.id, region.current(var.clone()))));
        let mut folding = Folding { read, counts: Vec::new(), builder: Builder::new(library) };
        let mut graph = Graph::new(region, estimator, library)?;
        while let Some((set, keys)) = folding.next_part(&graph, estimator) {
            graph = Graph::new(folding.fold(graph, set, keys)?, estimator, library)?;
        }
        let Some(weight) = folding.product(&folding.counts)? else { return Ok(()) };
        node.rename_reads(&folding.read.into_iter().collect());
        let mut results: Vec<_> = node.output().into_iter().map(|var| (var.clone(), Expr::Column(var))).collect();
        let Plan::Aggregate { input, keys, aggregates, .. } = node else { unreachable!() };
        let tree = best_tree(&graph);
        **input = graph.into_plan(&tree);
        for ((var, call), (_, result)) in aggregates.iter_mut().zip(&mut results[keys.len()..]) {
            let weighed = weighed(folding.builder, call, &weight)?;
            let total = Var::new(var.name.clone(), weighed.function.output.clone());
            *result = call.or_empty(folding.builder.cast((&total).into(), &var.dtype)?);
            (*var, *call) = (total, weighed);
        }
        *node = node.take().projected(results);
        Ok(())
    })
}

fn can_weigh(call: &AggregateCall) -> bool {
    match call.function.name {
        "count" => true,
        "sum" => call.arguments[0].dtype().is_numeric(),
        _ => call.function.ignores_repeats && !call.function.ordered,
    }
}

/// The aggregate over rows that each stand for `weight` equal ones.
fn weighed(builder: Builder, call: &AggregateCall, weight: &Expr) -> Result<AggregateCall> {
    let mut conditions: Vec<Expr> = call.filter.iter().cloned().collect();
    let value = match (call.function.name, call.arguments.first().cloned()) {
        ("count", counted) => {
            conditions.extend(counted.map(|value| builder.call("isNotNull", vec![value])).transpose()?);
            weight.clone()
        }
        ("sum", Some(value)) => {
            // Products that overflow an integer may still sum to one.
            let dtype = match *value.dtype() {
                DType::F32 | DType::F64 => DType::F64,
                DType::Decimal { scale, .. } => DType::Decimal { precision: 38, scale },
                _ => DType::Decimal { precision: 38, scale: 0 },
            };
            builder.call("mul", vec![builder.cast(value, &dtype)?, weight.clone()])?
        }
        _ => return Ok(call.clone()),
    };
    Ok(AggregateCall { filter: Expr::all(conditions), ..builder.aggregate("sum", vec![value])? })
}

struct Folding<'b> {
    /// Each column that the aggregate reads, and the one that now holds its values.
    read: Vec<(u64, Var)>,
    /// The counts of the parts that are not within another.
    counts: Vec<Var>,
    builder: Builder<'b>,
}

impl Folding<'_> {
    fn product(&self, counts: &[Var]) -> Result<Option<Expr>> {
        let Some((first, rest)) = counts.split_first() else { return Ok(None) };
        rest.iter()
            .try_fold(first.into(), |product, count| self.builder.call("mul", vec![product, count.into()]))
            .map(Some)
    }

    /// The smallest part that is worth counting, and the keys of its groups.
    fn next_part(&self, graph: &Graph, estimator: &mut Estimator) -> Option<(Set, Vec<Expr>)> {
        let whole = graph.rows(graph.all());
        let mut parts: Vec<(f64, Set)> = graph.neighbourhoods().map(|set| (graph.rows(set), set)).collect();
        parts.retain(|&(rows, _)| whole >= FEWEST_ROWS && rows * LEAST_GAIN <= whole);
        parts.sort_by(|a, b| a.0.total_cmp(&b.0));
        parts.into_iter().find_map(|(rows, set)| {
            let keys = graph.boundary(set, self.read.iter().map(|(_, var)| var));
            let groups: f64 = keys.iter().map(|key| estimator.distinct(key, graph.unfiltered(set))).product();
            let is_exact = !keys.is_empty() && !keys.iter().any(|key| has_twins(key.dtype()));
            (is_exact && groups * LEAST_GAIN <= rows).then_some((set, keys))
        })
    }

    fn fold(&mut self, mut graph: Graph, set: Set, keys: Vec<Expr>) -> Result<Region> {
        let input = graph.take_part(set);
        let columns = Columns::of(&input);
        let within: Vec<Var> = self.counts.extract_if(.., |count| columns.has(count)).collect();
        let call = match self.product(&within)? {
            Some(weight) => self.builder.aggregate("sum", vec![weight])?,
            None => self.builder.aggregate("count", Vec::new())?,
        };
        let count = Var::new("rows", DType::I64);
        self.counts.push(count.clone());
        let keys: Vec<(Var, Expr)> = keys.into_iter().map(|key| (key.to_var("key"), key)).collect();
        let renamed: HashMap<Expr, Var> = keys.iter().map(|(var, key)| (key.clone(), var.clone())).collect();
        for (_, var) in &mut self.read {
            *var = renamed.get(&Expr::from(&*var)).unwrap_or(var).clone();
        }
        let groups = Plan::Aggregate { input: Box::new(input), keys, aggregates: vec![(count, call)], ordered: false };
        Ok(graph.replace_part(set, groups, &renamed))
    }
}
