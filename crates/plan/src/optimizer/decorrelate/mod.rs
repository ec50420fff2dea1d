//! Rewrites each join whose right side reads its left side's columns into joins whose sides are independent.
//!
//! Inner subqueries go first, and treat the columns of queries further out as constants. The cheapest of three ways
//! is taken: correlated filters become the join's condition; or correlated equalities become keys that are carried up
//! through the subquery; or the subquery is computed for each distinct value of the outer columns (see [`domain`]).

mod domain;
mod limit;

use pilaster_data::function::Library;
use pilaster_data::{DType, Result};

use self::domain::{Domain, fill_empty_groups};
use super::columns::Columns;
use super::facts::has_twins;
use super::join_keys::as_key;
use crate::traverse::passed_through;
use crate::{Expr, Join, JoinKey, JoinKind, Plan, SharedId, Var};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.try_walk_up(&mut |node| {
        let Plan::Join(join) = node else { return Ok(()) };
        let outer = outer_columns(join);
        if !outer.is_empty() {
            let output = node.output();
            let Plan::Join(join) = node.take() else { unreachable!() };
            *node = separate(*join, &outer, library)?.narrowed(&output);
        }
        Ok(())
    })
}

pub(super) fn is_needed(plan: &mut Plan) -> bool {
    let mut needed = false;
    plan.walk_up(&mut |node| {
        if !needed && let Plan::Join(join) = node {
            needed = !outer_columns(join).is_empty();
        }
    });
    needed
}

/// The columns of the left side that the right side reads.
fn outer_columns(join: &mut Join) -> Vec<Var> {
    let mut read = Columns::default();
    join.right.walk_up(&mut |node| node.for_each_var_read(&mut |var| _ = read.insert(var)));
    if read.is_empty() {
        return Vec::new();
    }
    join.left.output().into_iter().filter(|var| read.remove(var)).collect()
}

fn node_reads(node: &mut Plan, outer: &Columns) -> bool {
    let mut found = false;
    node.for_each_var_read(&mut |var| found |= outer.has(var));
    found
}

fn plan_reads(plan: &mut Plan, outer: &Columns) -> bool {
    node_reads(plan, outer) || plan.inputs_mut().any(|input| plan_reads(input, outer))
}

fn node_can_fail(node: &mut Plan) -> bool {
    let mut fails = matches!(node, Plan::Join(join) if join.kind == JoinKind::Single);
    node.for_each_expr(&mut |expr| fails |= expr.can_fail());
    fails
}

fn separate(mut join: Join, outer_vars: &[Var], library: &dyn Library) -> Result<Plan> {
    let mut outer: Columns = outer_vars.iter().collect();
    let is_inner = join.kind == JoinKind::Inner;
    let unconditional = matches!(join.kind, JoinKind::Single | JoinKind::Left) && join.condition.is_none();
    if join.keys.is_empty() && (is_inner || unconditional) && starts_from_one_row(&join.right, is_inner) {
        let plan = continue_from_left(join.left, join.right, join.ordered, library)?;
        return Ok(plan.filtered(join.condition.into_iter().collect()));
    }
    if can_lift(&mut join.right, &outer) {
        let mut lifted = Vec::new();
        lift(&mut join.right, &outer, &mut lifted);
        lifted.extend(join.condition.take());
        join.condition = Expr::all(lifted);
        return Ok(Plan::Join(Box::new(join)));
    }
    if is_keyed(&mut join.right, &outer) {
        let mut domain = Domain::of_keys(outer, library);
        let inner = domain.push(&mut join.right)?;
        join.keys.extend(domain.into_keys(&inner));
        return Ok(Plan::Join(Box::new(join)));
    }
    // Equal values that the subquery could tell apart must not share a result.
    if outer_vars.iter().any(|var| has_twins(&var.dtype)) {
        let row = Var::new("row", DType::I64);
        outer.insert(&row);
        join.left = Plan::Position { input: Box::new(join.left.take()), row };
    }
    let (id, left) = (SharedId::fresh(), join.left.output());
    let mut domain = Domain::of_rows(id, &left, outer, library);
    let inner = domain.push(&mut join.right)?;
    join.keys.extend(domain.into_keys(&inner));
    let read = Plan::Read { id, columns: left.into_iter().zip(0..).collect() };
    let value = Box::new(std::mem::replace(&mut join.left, read));
    Ok(Plan::With { id, value, body: Box::new(Plan::Join(Box::new(join))) })
}

/// Whether the plan is row-by-row work on exactly one row. Work that drops or adds rows counts if `any_rows`.
fn starts_from_one_row(plan: &Plan, any_rows: bool) -> bool {
    match plan {
        Plan::Values { rows, .. } => rows.len() == 1,
        Plan::Aggregate { keys, .. } => keys.is_empty(),
        Plan::Project { input, .. } => starts_from_one_row(input, any_rows),
        Plan::Filter { input, .. } | Plan::Explode { input, .. } => any_rows && starts_from_one_row(input, any_rows),
        _ => false,
    }
}

/// Does the work of a plan that [`starts_from_one_row`] on the left side's rows, where the outer columns are at hand.
fn continue_from_left(left: Plan, right: Plan, ordered: bool, library: &dyn Library) -> Result<Plan> {
    match right {
        Plan::Values { columns, mut rows } => Ok(left.extended(columns.into_iter().zip(rows.remove(0)).collect())),
        Plan::Project { input, columns } => {
            let kept = left.output();
            let columns = passed_through(&kept).chain(columns).collect();
            Ok(continue_from_left(left, *input, ordered, library)?.projected(columns))
        }
        Plan::Aggregate { .. } => {
            let mut join = Join { ordered, ..Join::new(JoinKind::Left, left, right, None) };
            let mut results = Vec::new();
            if !outer_columns(&mut join).is_empty()
                && let Plan::Aggregate { keys, aggregates, .. } = &mut join.right
            {
                // With a constant key, no input gives no row, and the left join supplies it. A later rule drops the key.
                keys.push((Var::new("group", DType::Bool), Expr::boolean(true)));
                results = fill_empty_groups(aggregates);
            }
            let mut plan = Plan::Join(Box::new(join));
            apply(&mut plan, library)?;
            Ok(plan.extended(results))
        }
        Plan::Filter { input, predicate } => {
            Ok(continue_from_left(left, *input, ordered, library)?.filtered(vec![predicate]))
        }
        Plan::Explode { input, list, item, keep_empty } => {
            let input = Box::new(continue_from_left(left, *input, ordered, library)?);
            Ok(Plan::Explode { input, list, item, keep_empty })
        }
        _ => unreachable!("the plan starts from one row"),
    }
}

/// Whether only filters read outer columns, and nothing that can fail stands between them and the join.
fn can_lift(plan: &mut Plan, outer: &Columns) -> bool {
    if !plan_reads(plan, outer) {
        return true;
    }
    let transparent = match plan {
        Plan::Filter { input, .. } => return can_lift(input, outer),
        Plan::Join(join) => !join.kind.keeps_right_rows() && !plan_reads(&mut join.right, outer),
        _ => matches!(plan, Plan::Project { .. } | Plan::Sort { limit: None, .. }),
    };
    transparent
        && !node_reads(plan, outer)
        && !node_can_fail(plan)
        && plan.inputs_mut().all(|input| can_lift(input, outer))
}

fn lift(plan: &mut Plan, outer: &Columns, lifted: &mut Vec<Expr>) {
    if !plan_reads(plan, outer) {
        return;
    }
    plan.inputs_mut().for_each(|input| lift(input, outer, lifted));
    match plan {
        Plan::Filter { input, predicate } => {
            let mut kept = Vec::new();
            for term in predicate.take().into_conjuncts() {
                let goes = outer.feed(&term) || !lifted.is_empty() && term.can_fail();
                if goes { lifted.push(term) } else { kept.push(term) }
            }
            *plan = input.take().filtered(kept);
        }
        Plan::Project { input, columns } => {
            let below = Columns::of(input);
            let mut present: Columns = columns.iter().map(|(var, _)| var).collect();
            for term in lifted.iter() {
                term.for_each_var(&mut |var| {
                    if below.has(var) && present.insert(var) {
                        columns.push((var.clone(), var.into()));
                    }
                });
            }
        }
        _ => {}
    }
}

/// Whether the plan reads outer columns only in one filter's equalities, and may as well run for every value of them.
fn is_keyed(plan: &mut Plan, outer: &Columns) -> bool {
    if node_reads(plan, outer) {
        let Plan::Filter { input, predicate } = plan else { return false };
        let inner = Columns::of(input);
        let mut terms = predicate.conjuncts().iter().skip_while(|term| !outer.feed(term));
        return terms.all(|term| !term.can_fail() && (!outer.feed(term) || as_key(term, outer, &inner).is_some()))
            && !plan_reads(input, outer);
    }
    if node_can_fail(plan) {
        return false;
    }
    match plan {
        Plan::Aggregate { input, keys, .. } => !keys.is_empty() && is_keyed(input, outer),
        Plan::Join(join) => {
            !join.kind.keeps_right_rows() && !plan_reads(&mut join.right, outer) && is_keyed(&mut join.left, outer)
        }
        Plan::Filter { input, .. }
        | Plan::Project { input, .. }
        | Plan::Distinct { input, .. }
        | Plan::Sort { input, .. }
        | Plan::Limit { input, .. }
        | Plan::Window { input, .. } => is_keyed(input, outer),
        _ => false,
    }
}

impl JoinKind {
    /// Whether a right row can come out other than as the partner of a left row.
    fn keeps_right_rows(&self) -> bool {
        matches!(self, JoinKind::Right | JoinKind::Full | JoinKind::RightSemi | JoinKind::RightAnti)
    }
}

fn same_values<'a>(left: &'a [Var], right: &'a [Var]) -> impl Iterator<Item = JoinKey> {
    left.iter().zip(right).map(|(left, right)| JoinKey { left: left.into(), right: right.into(), nulls_match: true })
}
