//! Cuts a plan over a split table in two: what each worker does with its own rows, and what is done with their answers.
//!
//! The split table is the plan's leftmost scan, and its last column holds each row's position in the whole table. Any
//! other table is whole on every worker.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use pilaster_data::source::Source;
use pilaster_data::{Result, bail};

use crate::traverse::passed_through;
use crate::{AggregateCall, Expr, JoinKind, Plan, SortKey, Var};

/// The name of the column of positions. They rise within a worker's rows, and no two rows have the same.
pub const POSITION: &str = "\u{1}position";
/// Its name once a join may have repeated rows. Those with one position are on one worker, in their order.
const REPEATED_POSITION: &str = "\u{1}repeated position";

/// An aggregation whose states the workers make from the rows of [`Cut::partial`].
pub struct Grouping {
    pub keys: Vec<(Var, Expr)>,
    pub aggregates: Vec<(Var, AggregateCall)>,
    /// The rows' positions, if an aggregate depends on order.
    pub position: Option<Var>,
}

pub struct Cut {
    pub partial: Plan,
    pub grouping: Option<Grouping>,
    pub rest: Rest,
}

/// The final half, whose leftmost leaf stands for what the workers give.
pub struct Rest(Plan);

impl Rest {
    /// `source` has the finished groups if there is a grouping, or else the rows of all workers.
    pub fn over(mut self, source: Arc<dyn Source>) -> Plan {
        let depth = spine(&self.0).len() - 1;
        let leaf = descend(&mut self.0, depth, &mut HashSet::new());
        *leaf = Plan::Scan { source, columns: leaf.output().into_iter().zip(0..).collect() };
        self.0
    }
}

pub fn cut(mut plan: Plan) -> Result<Cut> {
    let output = plan.output();
    let mut needed: HashSet<u64> = output.iter().map(|var| var.id).collect();
    let Some(depth) = meeting_depth(&plan)? else {
        let (partial, rest) = in_table_order(plan, &needed, |rows| rows)?;
        return Ok(Cut { partial, grouping: None, rest: Rest(rest.narrowed(&output)) });
    };
    let node = descend(&mut plan, depth, &mut needed);
    let (partial, grouping) = match cut_aggregate(node)? {
        Some((partial, grouping)) => (partial, Some(grouping)),
        None => (cut_rows(node, &mut needed)?, None),
    };
    Ok(Cut { partial, grouping, rest: Rest(plan.narrowed(&output)) })
}

/// The plan with the positions as one more column, or `None` if its rows depend on those of other workers.
pub fn positioned(mut plan: Plan) -> Result<Option<Plan>> {
    if meeting_depth(&plan)?.is_some() {
        return Ok(None);
    }
    let mut columns: Vec<(Var, Expr)> = passed_through(&plan.output()).collect();
    let name = if repeats_rows(&plan) { REPEATED_POSITION } else { POSITION };
    let position = carry_position(&mut plan, true)?;
    columns.push((Var::new(name, position.dtype.clone()), Expr::Column(position)));
    Ok(Some(plan.projected(columns)))
}

/// The nodes from the root to the leftmost leaf.
fn spine(plan: &Plan) -> Vec<&Plan> {
    std::iter::successors(Some(plan), |node| node.inputs().first().copied()).collect()
}

/// The node at a depth of the spine. `read` gains the columns that those above it read.
fn descend<'p>(mut plan: &'p mut Plan, depth: usize, read: &mut HashSet<u64>) -> &'p mut Plan {
    for _ in 0..depth {
        plan.for_each_var_read(&mut |var| _ = read.insert(var.id));
        plan = plan.inputs_mut().next().expect("the spine is that deep");
    }
    plan
}

/// The depth of the first node from the scan that needs the rows of all workers.
fn meeting_depth(plan: &Plan) -> Result<Option<usize>> {
    for (depth, node) in spine(plan).into_iter().enumerate().rev() {
        match node {
            Plan::Scan { .. } | Plan::Filter { .. } | Plan::Project { .. } => {}
            Plan::Join(join) if matches!(join.kind, JoinKind::Right | JoinKind::Full) => {
                bail!(Unsupported, "a split table has no right or full join; use 'inner', 'left', 'semi' or 'anti'")
            }
            Plan::Join(join) if !join.unique_left => {}
            Plan::Window { .. } => bail!(
                Unsupported,
                "a window needs the rows of other workers, so a split table has none; use groupBy(), or a Table"
            ),
            Plan::Values { .. } => bail!(BadInput, "a split table needs at least one aggregate to compute"),
            _ => return Ok(Some(depth)),
        }
    }
    Ok(None)
}

fn repeats_rows(plan: &Plan) -> bool {
    spine(plan).into_iter().any(|node| match node {
        Plan::Scan { columns, .. } => columns.last().is_some_and(|(var, _)| &*var.name == REPEATED_POSITION),
        Plan::Join(join) => matches!(join.kind, JoinKind::Inner | JoinKind::Left) && !join.unique_right,
        _ => false,
    })
}

/// Makes the plan yield the column of positions, and its rows come in their order if `in_order`.
fn carry_position(plan: &mut Plan, in_order: bool) -> Result<Var> {
    let Some(input) = plan.inputs_mut().next() else {
        let Some(position) = plan.output().pop() else { bail!(Internal, "a split table lacks its positions") };
        return Ok(position);
    };
    let position = carry_position(input, in_order)?;
    match plan {
        Plan::Project { columns, .. } if columns.iter().all(|(var, _)| *var != position) => {
            columns.push((position.clone(), Expr::from(&position)));
        }
        Plan::Join(join) => join.ordered = in_order,
        _ => {}
    }
    Ok(position)
}

fn ascending(var: &Var) -> SortKey {
    SortKey { var: var.clone(), descending: false, nulls_first: false }
}

/// The workers' half, which sends the `needed` columns of the rows that `shorten` leaves, and the half that sorts them.
fn in_table_order(mut rows: Plan, needed: &HashSet<u64>, shorten: impl FnOnce(Plan) -> Plan) -> Result<(Plan, Plan)> {
    let position = carry_position(&mut rows, true)?;
    let mut columns = rows.output();
    columns.retain(|var| needed.contains(&var.id) || *var == position);
    let partial = shorten(rows).narrowed(&columns);
    Ok((partial, Plan::Sort { input: Box::new(Plan::empty(columns)), keys: vec![ascending(&position)], limit: None }))
}

/// Gives the workers' half, and leaves the node to read what they send.
fn cut_rows(node: &mut Plan, needed: &mut HashSet<u64>) -> Result<Plan> {
    let rows = descend(node, 1, needed).take();
    let (partial, received) = in_table_order(rows, needed, |rows| match &*node {
        Plan::Sort { keys, limit: limit @ Some(_), .. } => {
            Plan::Sort { input: Box::new(rows), keys: keys.clone(), limit: *limit }
        }
        Plan::Limit { offset, limit: Some(limit), .. } => {
            Plan::Limit { input: Box::new(rows), offset: 0, limit: Some(offset.saturating_add(*limit)) }
        }
        _ => rows,
    })?;
    *descend(node, 1, needed) = received;
    Ok(partial)
}

/// As [`cut_rows`], for an aggregate that can be merged from states.
fn cut_aggregate(node: &mut Plan) -> Result<Option<(Plan, Grouping)>> {
    let output = node.output();
    let Plan::Aggregate { input, keys, aggregates, ordered } = node else { return Ok(None) };
    let needs_order = aggregates.iter().any(|(_, call)| call.function.ordered);
    if needs_order && repeats_rows(input) || aggregates.iter().any(|(_, call)| call.filter.is_some()) {
        return Ok(None);
    }
    let position = Some(carry_position(input, false)?).filter(|_| needs_order);
    let mut grouping = Grouping { keys: std::mem::take(keys), aggregates: std::mem::take(aggregates), position };

    // The expressions move into a projection, where the optimizer sees them.
    let mut columns: Vec<(Var, Expr)> = passed_through(grouping.position.as_slice()).collect();
    let mut known: HashMap<Expr, Var> = HashMap::new();
    let arguments = grouping.aggregates.iter_mut().flat_map(|(_, call)| {
        let reads = call.function.reads;
        call.arguments.iter_mut().take(reads)
    });
    for expr in grouping.keys.iter_mut().map(|(_, key)| key).chain(arguments) {
        let var = known.entry(expr.take()).or_insert_with_key(|value| {
            let var = Var::new("", value.dtype().clone());
            columns.push((var.clone(), value.clone()));
            var
        });
        *expr = Expr::from(&*var);
    }
    let partial = input.take().projected(columns);

    let order: Vec<SortKey> = grouping.keys.iter().filter(|_| *ordered).map(|(var, _)| ascending(var)).collect();
    *node = Plan::empty(output);
    if !order.is_empty() {
        *node = Plan::Sort { input: Box::new(node.take()), keys: order, limit: None };
    }
    Ok(Some((partial, grouping)))
}
