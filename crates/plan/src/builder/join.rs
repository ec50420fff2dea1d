//! Joins, as the fluent API and SQL name their columns.

use std::sync::Arc;

use pilaster_data::function::Comparison;
use pilaster_data::{Result, bail};

use super::binder::{Additions, extend};
use super::forms::fixed;
use super::{Binder, Builder, Entry, Relation, Scope, Term};
use crate::{AsofDirection, Expr, Join, JoinKey, JoinKind, Plan, Var};

pub enum JoinColumns {
    /// Names that both sides have. Each comes out once.
    Shared(Vec<String>),
    /// A term over each side.
    Pairs(Vec<(Term, Term)>),
}

/// A fluent join. A cross join is an inner one without keys.
pub struct JoinSpec {
    pub kind: JoinKind,
    pub on: JoinColumns,
    /// A further test of each pair, over the names of the result.
    pub condition: Option<Term>,
    /// Added to a right column's name if the left side has it.
    pub suffix: String,
    pub ordered: bool,
    pub unique_left: bool,
    pub unique_right: bool,
}

pub struct AsofSpec {
    pub on: String,
    pub by: Vec<String>,
    pub direction: AsofDirection,
    /// The greatest distance at which rows match.
    pub tolerance: Option<Term>,
    pub suffix: String,
}

/// The positions of each name on both sides.
fn shared_positions(left: &Scope, right: &Scope, names: &[String]) -> Result<Vec<(usize, usize)>> {
    let find = |scope: &Scope, name, side| scope.position(name).map_err(|error| error.context(side));
    let both =
        |name| Ok((find(left, name, "on the left of the join")?, find(right, name, "on the right of the join")?));
    names.iter().map(|name| both(name.as_str())).collect()
}

fn shared_keys(builder: Builder, left: &Scope, right: &Scope, shared: &[(usize, usize)]) -> Result<Vec<JoinKey>> {
    let key = |&(a, b): &(usize, usize)| {
        let (a, b) = (&left.entries()[a], &right.entries()[b]);
        let key = builder.join_key(Expr::from(&a.var), Expr::from(&b.var));
        key.map_err(|error| error.context(format_args!("the join key \"{}\"", a.name)))
    };
    shared.iter().map(key).collect()
}

/// The left columns, then the right ones that are not shared keys.
fn suffixed(left: &Scope, right: &Scope, shared: &[(usize, usize)], suffix: &str) -> Vec<Entry> {
    let rename = |(_, entry): (usize, &Entry)| match left.lookup(None, &entry.name) {
        Ok(None) => entry.clone(),
        _ if left.visible().all(|other| other.name != entry.name) => entry.clone(),
        _ => Entry { name: format!("{}{suffix}", entry.name).into(), ..entry.clone() },
    };
    let others = right.entries().iter().enumerate().filter(|(at, _)| shared.iter().all(|(_, key)| key != at));
    left.entries().iter().cloned().chain(others.map(rename)).collect()
}

/// The one column that stands for a shared key. A full join needs it `added`.
fn merged_key(builder: Builder, kind: &JoinKind, left: &Var, right: &Var, added: &mut Vec<(Var, Expr)>) -> Result<Var> {
    Ok(match kind {
        JoinKind::Right => right.clone(),
        JoinKind::Full => {
            let mut both = vec![left.into(), right.into()];
            builder.adapt_for_comparison(&mut both)?;
            let value = builder.call("coalesce", both)?;
            let var = Var::new(left.name.clone(), value.dtype().clone());
            added.push((var.clone(), value));
            var
        }
        _ => left.clone(),
    })
}

fn keeps_left_only(kind: &JoinKind) -> bool {
    matches!(kind, JoinKind::Semi | JoinKind::Anti)
}

/// The parts of an as-of join, before they are columns.
struct Asof {
    keys: Vec<JoinKey>,
    on: [Expr; 2],
    direction: AsofDirection,
    strict: bool,
    tolerance: Option<Expr>,
    outer: bool,
}

impl Asof {
    fn plan(self, builder: Builder, left: Plan, right: Plan) -> Result<Plan> {
        let (mut on_left, mut on_right) = (Additions::default(), Additions::default());
        let mut columns = |a, b| (on_left.var(builder, a), on_right.var(builder, b));
        let keys = self.keys.into_iter().map(|key| columns(key.left, key.right)).collect();
        let [a, b] = fixed(builder.unify(self.on.into())?);
        let (left_on, right_on) = columns(a, b);
        let within = |tolerance: Expr| {
            let moved = |function| builder.call(function, vec![Expr::from(&left_on), tolerance.clone()]);
            builder.call("between", vec![Expr::from(&right_on), moved("sub")?, moved("add")?])
        };
        let accept = self.tolerance.map(within).transpose().map_err(|error| error.context("the tolerance"))?;
        let (left, right) = (Box::new(on_left.add_to(left)), Box::new(on_right.add_to(right)));
        let Asof { direction, strict, outer, .. } = self;
        Ok(Plan::AsofJoin { left, right, keys, left_on, right_on, direction, strict, accept, outer })
    }
}

impl Relation {
    pub fn join(self, builder: Builder, right: Relation, spec: &JoinSpec) -> Result<Relation> {
        let (mut on_left, mut on_right) = (Binder::new(builder, &self.scope), Binder::new(builder, &right.scope));
        let (shared, keys) = match &spec.on {
            JoinColumns::Shared(names) => {
                let shared = shared_positions(&self.scope, &right.scope, names)?;
                let keys = shared_keys(builder, &self.scope, &right.scope, &shared)?;
                (shared, keys)
            }
            JoinColumns::Pairs(pairs) => {
                let key = |(a, b): &(Term, Term)| builder.join_key(on_left.value(a)?, on_right.value(b)?);
                (Vec::new(), pairs.iter().map(key).collect::<Result<_>>()?)
            }
        };
        if keys.is_empty() && (spec.unique_left || spec.unique_right) {
            bail!(BadInput, "validate needs a join with keys");
        }
        let (mut left_plan, mut right_plan) = (on_left.finish(self.plan)?, on_right.finish(right.plan)?);
        let mut entries = suffixed(&self.scope, &right.scope, &shared, &spec.suffix);
        let mut condition = None;
        if let Some(term) = &spec.condition {
            let scope = entries.iter().cloned().collect();
            let mut binder = Binder::new(builder, &scope);
            condition = Some(binder.condition(term)?);
            (left_plan, right_plan) = binder.finish_sides(left_plan, right_plan)?;
        }
        let mut added = Vec::new();
        for (a, b) in shared {
            entries[a].var =
                merged_key(builder, &spec.kind, &entries[a].var, &right.scope.entries()[b].var, &mut added)?;
        }
        if keeps_left_only(&spec.kind) {
            entries.truncate(self.scope.entries().len());
        }
        let JoinSpec { ordered, unique_left, unique_right, .. } = *spec;
        let join = Join::new(spec.kind.clone(), left_plan, right_plan, condition);
        let join = Join { keys, ordered, unique_left, unique_right, ..join };
        Relation::with_entries(extend(Plan::Join(Box::new(join)), added), entries)
    }

    pub fn join_asof(self, builder: Builder, right: Relation, spec: &AsofSpec) -> Result<Relation> {
        let mut shared = shared_positions(&self.scope, &right.scope, &spec.by)?;
        let keys = shared_keys(builder, &self.scope, &right.scope, &shared)?;
        let (a, b) = shared_positions(&self.scope, &right.scope, std::slice::from_ref(&spec.on))?[0];
        shared.push((a, b));
        let on = [Expr::from(&self.scope.entries()[a].var), Expr::from(&right.scope.entries()[b].var)];
        let tolerance = spec.tolerance.as_ref().map(|term| Binder::new(builder, &Scope::default()).value(term));
        let tolerance = tolerance.transpose()?;
        let asof = Asof { keys, on, direction: spec.direction, strict: false, tolerance, outer: true };
        let entries = suffixed(&self.scope, &right.scope, &shared, &spec.suffix);
        Relation::with_entries(asof.plan(builder, self.plan, right.plan)?, entries)
    }

    /// SQL's join on a condition, or its cross join.
    pub fn join_on(self, builder: Builder, right: Relation, kind: JoinKind, on: Option<&Term>) -> Result<Relation> {
        let width = self.scope.entries().len();
        let mut scope: Scope = self.scope.into_entries().into_iter().chain(right.scope.into_entries()).collect();
        let mut binder = Binder::new(builder, &scope);
        binder.forbid_windows(Some("a join condition"));
        let join = |kind, left, right, condition| Plan::Join(Box::new(Join::new(kind, left, right, condition)));
        let plan = match on {
            Some(on) if kind == JoinKind::Inner && super::subquery::has_subquery(on) => {
                binder.filter(on)?;
                binder.finish(join(JoinKind::Inner, self.plan, right.plan, None))?
            }
            _ => {
                let condition = builder.all(on.map(|on| binder.condition(on)).into_iter().collect::<Result<_>>()?)?;
                let (left, right) = binder.finish_sides(self.plan, right.plan)?;
                join(kind.clone(), left, right, condition)
            }
        };
        if keeps_left_only(&kind) {
            scope = scope.into_entries().into_iter().take(width).collect();
        }
        Ok(Relation { plan, scope })
    }

    /// SQL's `USING`. As in DuckDB, each shared column takes its place among the left side's.
    pub fn join_using(self, builder: Builder, right: Relation, kind: JoinKind, names: &[String]) -> Result<Relation> {
        let shared = shared_positions(&self.scope, &right.scope, names)?;
        let keys = shared_keys(builder, &self.scope, &right.scope, &shared)?;
        let (mut entries, mut others) = (self.scope.into_entries(), right.scope.into_entries());
        let mut added = Vec::new();
        for (a, b) in shared {
            let var = merged_key(builder, &kind, &entries[a].var, &others[b].var, &mut added)?;
            others[b].hidden = true;
            if var != entries[a].var {
                let name: Arc<str> = entries[a].name.clone();
                let qualified = std::mem::replace(&mut entries[a], Entry { name, ..var.into() });
                entries.push(Entry { hidden: true, ..qualified });
            }
        }
        if !keeps_left_only(&kind) {
            entries.extend(others);
        }
        let join = Join { keys, ..Join::new(kind, self.plan, right.plan, None) };
        Ok(Relation { plan: extend(Plan::Join(Box::new(join)), added), scope: entries.into_iter().collect() })
    }

    /// SQL's `ASOF JOIN`, whose condition is any number of equalities and one inequality between the sides.
    pub fn join_asof_on(self, builder: Builder, right: Relation, on: &Term, outer: bool) -> Result<Relation> {
        let left_vars = self.plan.output();
        let scope: Scope = self.scope.into_entries().into_iter().chain(right.scope.into_entries()).collect();
        let mut binder = Binder::new(builder, &scope);
        let condition = binder.condition(on)?;
        let (left, right) = binder.finish_sides(self.plan, right.plan)?;
        let reads_only = |value: &Expr, left: bool| {
            let mut only = true;
            value.for_each_var(&mut |var| only &= left_vars.contains(var) == left);
            only
        };
        let (mut keys, mut inequalities) = (Vec::new(), Vec::new());
        for term in condition.conjuncts() {
            let (comparison, a, b) = match term.as_comparison() {
                Some((comparison, a, b)) if reads_only(a, true) && reads_only(b, false) => (comparison, a, b),
                Some((comparison, b, a)) if reads_only(a, true) && reads_only(b, false) => (comparison.flipped(), a, b),
                _ => bail!(Unsupported, "each term of an ASOF join's condition must compare its two sides"),
            };
            match comparison {
                Comparison::Eq => keys.push(builder.join_key(a.clone(), b.clone())?),
                _ => inequalities.push((comparison, [a.clone(), b.clone()])),
            }
        }
        let (direction, strict, on) = match &inequalities[..] {
            [(Comparison::Ge, on)] => (AsofDirection::Backward, false, on),
            [(Comparison::Gt, on)] => (AsofDirection::Backward, true, on),
            [(Comparison::Le, on)] => (AsofDirection::Forward, false, on),
            [(Comparison::Lt, on)] => (AsofDirection::Forward, true, on),
            _ => bail!(Syntax, "an ASOF join needs exactly one of <, <=, > and >=, beside its equalities"),
        };
        let asof = Asof { keys, on: on.clone(), direction, strict, tolerance: None, outer };
        Ok(Relation { plan: asof.plan(builder, left, right)?, scope })
    }
}
