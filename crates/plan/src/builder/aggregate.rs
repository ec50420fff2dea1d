//! Aggregates, group keys and grouping sets.

use hashbrown::HashMap;
use pilaster_data::function::Bind;
use pilaster_data::{DType, Error, Result, bail, error};

use super::binder::{Additions, find_alias};
use super::relation::Shared;
use super::typed::{integer, null};
use super::window::{Key, number_rows, sort_keys};
use super::{Binder, Builder, Call, Kind, Term};
use crate::{AggregateCall, Expr, Join, JoinKey, JoinKind, Plan, Var};

pub(super) const KEYS: &str = "a group key";

/// An aggregate's function, arguments and filter.
type Signature = (&'static str, Vec<Expr>, Option<Expr>);

pub(super) struct Grouping {
    pub keys: Vec<(Var, Expr)>,
    /// Each lists positions among the keys.
    sets: Vec<Vec<usize>>,
    calls: Vec<Aggregated>,
    /// Positions among the calls.
    alike: HashMap<Signature, Vec<usize>>,
    /// The calls of `grouping()`, each with the positions of its keys.
    masks: Vec<(Var, Vec<usize>)>,
    ordered: bool,
}

#[derive(Clone)]
struct Aggregated {
    var: Var,
    call: AggregateCall,
    distinct: bool,
    order: Vec<Key>,
}

pub(super) fn ungrouped(var: &Var) -> Error {
    let name = &var.name;
    error!(Type, "the column \"{name}\" must be a group key, or be inside an aggregate such as first({name})")
}

impl Builder<'_> {
    /// Whether the term makes its query an aggregation. Names may stand for the `aliases`.
    pub fn has_aggregate(self, term: &Term, aliases: &[Term], scope: &super::Scope) -> bool {
        match &term.kind {
            Kind::Call(call) if call.name == "over" => return false,
            Kind::Call(call) if call.over.is_none() => {
                let bind = self.library.function(&call.name).map(|function| &function.bind);
                if call.name == "grouping" || matches!(bind, Some(Bind::Aggregate(_))) {
                    return true;
                }
            }
            Kind::Column(name) if !aliases.is_empty() && matches!(scope.find(None, name), Ok(None)) => {
                return matches!(find_alias(aliases, name), Ok(Some(_)));
            }
            _ => {}
        }
        term.children().into_iter().any(|child| self.has_aggregate(child, aliases, scope))
    }
}

impl Binder<'_> {
    /// From here on, terms are bound over groups. `sets` lists positions among the keys, and by default is the one
    /// set of them all. Gives each key's column.
    pub fn group_by(&mut self, terms: &[Term], sets: Option<Vec<Vec<usize>>>, ordered: bool) -> Result<Vec<Var>> {
        let windowless = self.windowless.replace(KEYS);
        let mut keys: Vec<(Var, Expr)> = Vec::new();
        let mut positions = Vec::new();
        for term in terms {
            let value = self.bind(term)?;
            positions.push(keys.iter().position(|(_, key)| key == &value).unwrap_or_else(|| {
                keys.push((Var::new(self.builder.name_of(term, &value), value.dtype().clone()), value));
                keys.len() - 1
            }));
        }
        let sets = match sets {
            Some(sets) => sets.iter().map(|set| set.iter().map(|&term| positions[term]).collect()).collect(),
            None => vec![(0..keys.len()).collect()],
        };
        let vars = positions.iter().map(|&position| keys[position].0.clone()).collect();
        self.grouping =
            Some(Grouping { keys, sets, calls: Vec::new(), alike: HashMap::new(), masks: Vec::new(), ordered });
        self.windowless = windowless;
        Ok(vars)
    }

    /// Whether an input column can still be part of a valid term.
    pub(super) fn is_reachable(&self, var: &Var) -> bool {
        let Some(grouping) = self.grouping.as_ref().filter(|_| !self.in_aggregate) else { return true };
        let mut found = false;
        grouping.keys.iter().for_each(|(_, key)| key.for_each_var(&mut |read| found |= read == var));
        found
    }

    /// Over groups, replaces each key's expression with its column, and refuses any other use of an input column.
    pub(super) fn lift(&self, mut value: Expr) -> Result<Expr> {
        if let Some(grouping) = self.grouping.as_ref().filter(|_| !self.in_aggregate) {
            self.lift_within(&mut value, &grouping.keys)?;
        }
        Ok(value)
    }

    fn lift_within(&self, value: &mut Expr, keys: &[(Var, Expr)]) -> Result<()> {
        if let Some((var, _)) = keys.iter().find(|(_, key)| key == value && key.as_literal().is_none()) {
            *value = var.into();
        } else if let Some((var, place)) = value.as_column().and_then(|var| self.named.get_key_value(var)) {
            return Err(place.iter().fold(ungrouped(var), |error, place| place.locate(error)));
        } else if let Some((var, rest)) = keys.iter().find_map(|(var, key)| Some((var, after_prefix(value, key)?))) {
            let terms = [Expr::from(var)].into_iter().chain(rest.iter().cloned()).collect();
            *value = if matches!(value, Expr::And(_)) { Expr::And(terms) } else { Expr::Or(terms) };
        }
        value.children_mut().iter_mut().try_for_each(|child| self.lift_within(child, keys))
    }

    /// The name and bound arguments of an aggregate or window call, with the spellings that depend on them.
    pub(super) fn resolve_call<'c>(&mut self, call: &'c Call) -> Result<(&'c str, Vec<Expr>, bool)> {
        let arguments = call.arguments.iter().map(|argument| self.bind(argument)).collect::<Result<Vec<_>>>()?;
        let is_test = |term: &Term| match &term.kind {
            Kind::Call(call) => !matches!(
                &*call.name,
                "cast" | "tryCast" | "field" | "element" | "when" | "coalesce" | "fillNull" | "nullIf"
            ),
            kind => matches!(kind, Kind::Chain(..)),
        };
        Ok(match (&*call.name, &arguments[..]) {
            ("count", [_]) if call.distinct => ("countDistinct", arguments, false),
            ("count", [value])
                if !self.builder.is_sql()
                    && value.dtype() == &DType::Bool
                    && is_test(call.arguments[0].unaliased()) =>
            {
                ("countIf", arguments, false)
            }
            (name, _) => (name, arguments, call.distinct),
        })
    }

    pub(super) fn aggregate(&mut self, call: &Call) -> Result<Expr> {
        let name = &call.name;
        if self.in_aggregate {
            bail!(Type, "the aggregate {name} cannot be inside another; aggregate in two steps");
        }
        if self.grouping.is_none() && self.builder.is_sql() {
            bail!(Type, "the aggregate {name} cannot be in {}", self.windowless.unwrap_or("this clause"));
        }
        if self.grouping.is_none() {
            bail!(Type, "the aggregate {name} cannot go here; use agg(), or give it a window with over()");
        }
        self.in_aggregate = true;
        let windowless = self.windowless;
        if self.builder.is_sql() {
            self.windowless = Some("an aggregate");
        }
        let mut bound = self.bind_aggregate(call)?;
        (self.in_aggregate, self.windowless) = (false, windowless);
        let Grouping { calls, alike, .. } = self.grouping.as_mut().expect("checked above");
        let AggregateCall { function, arguments, filter } = bound.call.clone();
        let alike = alike.entry((function.name, arguments, filter)).or_default();
        let is_same = |known: &&Aggregated| (known.distinct, &known.order) == (bound.distinct, &bound.order);
        match alike.iter().map(|&position| &calls[position]).find(is_same) {
            Some(known) => bound.var = known.var.clone(),
            None => {
                alike.push(calls.len());
                calls.push(bound.clone());
            }
        }
        Ok(Expr::Column(bound.var))
    }

    fn bind_aggregate(&mut self, written: &Call) -> Result<Aggregated> {
        let (name, arguments, distinct) = self.resolve_call(written)?;
        let mut call = self.builder.aggregate(name, arguments)?;
        call.filter = written.filter.as_ref().map(|filter| self.condition(filter)).transpose()?;
        if let Some(outer) = self.builder.outer {
            let mut from_outside = Vec::new();
            for value in call.arguments.iter().chain(&call.filter) {
                value.for_each_var(&mut |var| from_outside.push(outer.supplied(var)));
            }
            if !from_outside.is_empty() && !from_outside.contains(&false) {
                bail!(Unsupported, "an aggregate of only an outer query's columns; compute it in that query");
            }
        }
        let mut order = self.order_keys(&written.order)?;
        if !call.function.ordered {
            order.clear();
        }
        let var = Var::new(name, call.function.output.clone());
        Ok(Aggregated { var, distinct: distinct && !call.function.ignores_repeats, call, order })
    }

    /// `grouping(a, b)`: a bit for each key, set where the row's grouping set leaves it out.
    pub(super) fn grouping_mask(&mut self, terms: &[Term]) -> Result<Expr> {
        let values = terms.iter().map(|term| self.bind(term)).collect::<Result<Vec<_>>>()?;
        let misuse = || error!(Type, "grouping() takes from 1 to 63 keys of the query's GROUP BY");
        let usable = !self.in_aggregate && (1..64).contains(&terms.len());
        let grouping = self.grouping.as_mut().filter(|_| usable).ok_or_else(misuse)?;
        let position = |value| grouping.keys.iter().position(|(_, key)| key == value).ok_or_else(misuse);
        let positions = values.iter().map(position).collect::<Result<_>>()?;
        if grouping.sets.len() == 1 {
            return Ok(integer(0));
        }
        let var = Var::new("grouping", DType::I64);
        grouping.masks.push((var.clone(), positions));
        Ok(Expr::Column(var))
    }
}

/// The later terms of an `And` or `Or` that starts with all the terms of `key`, which flattening has hidden.
fn after_prefix<'e>(value: &'e Expr, key: &Expr) -> Option<&'e [Expr]> {
    match (value, key) {
        (Expr::And(terms), Expr::And(prefix)) | (Expr::Or(terms), Expr::Or(prefix)) => terms.strip_prefix(&prefix[..]),
        _ => None,
    }
}

fn substitute(value: &mut Expr, renamed: &HashMap<Var, Var>) {
    match value {
        Expr::Column(var) => *var = renamed.get(var).unwrap_or(var).clone(),
        _ => value.children_mut().iter_mut().for_each(|child| substitute(child, renamed)),
    }
}

impl Grouping {
    pub fn aggregate(self, builder: Builder, input: Plan) -> Result<Plan> {
        let mut orders: Vec<&[Key]> = Vec::new();
        for call in self.calls.iter().filter(|call| !call.order.is_empty()) {
            if !orders.contains(&&call.order[..]) {
                orders.push(&call.order);
            }
        }
        if self.sets.len() == 1 && orders.len() <= 1 {
            return aggregate_once(builder, input, self.keys, self.calls, self.ordered);
        }
        let shared = Shared::new(input);
        let inputs = self.sets.iter().map(|set| self.aggregate_set(builder, &shared, set, &orders));
        let inputs = inputs.collect::<Result<_>>()?;
        let keys = self.keys.iter().map(|(var, _)| var);
        let columns = keys.chain(self.calls.iter().map(|call| &call.var)).chain(self.masks.iter().map(|(var, _)| var));
        Ok(shared.around(Plan::Union { inputs, columns: columns.cloned().collect() }))
    }

    /// One grouping set's rows. Aggregates that need different orders are computed apart and joined by key.
    fn aggregate_set(&self, builder: Builder, input: &Shared, set: &[usize], orders: &[&[Key]]) -> Result<Plan> {
        let results: Vec<Var> = self.calls.iter().map(|call| call.var.renewed()).collect();
        let present: Vec<usize> = (0..self.keys.len()).filter(|position| set.contains(position)).collect();
        let part = |number: usize| {
            let (read, vars) = input.read();
            let renamed: HashMap<Var, Var> = input.columns.iter().cloned().zip(vars).collect();
            let mut keys: Vec<(Var, Expr)> =
                present.iter().map(|&at| (self.keys[at].0.renewed(), self.keys[at].1.clone())).collect();
            let mut calls: Vec<Aggregated> = (self.calls.iter().zip(&results))
                .filter(|(call, _)| orders.iter().position(|order| *order == call.order).unwrap_or(0) == number)
                .map(|(call, var)| Aggregated { var: var.clone(), ..call.clone() })
                .collect();
            keys.iter_mut().for_each(|(_, key)| substitute(key, &renamed));
            for Aggregated { call, order, .. } in &mut calls {
                let values = call.arguments.iter_mut().chain(&mut call.filter);
                values.chain(order.iter_mut().map(|key| &mut key.value)).for_each(|value| substitute(value, &renamed));
            }
            let vars: Vec<Var> = keys.iter().map(|(var, _)| var.clone()).collect();
            Ok::<_, Error>((aggregate_once(builder, read, keys, calls, false)?, vars))
        };
        let (mut plan, vars) = part(0)?;
        for number in 1..orders.len() {
            let (right, others) = part(number)?;
            let pair = |(a, b): (&Var, &Var)| JoinKey { left: a.into(), right: b.into(), nulls_match: true };
            let keys = vars.iter().zip(&others).map(pair).collect();
            plan = Plan::Join(Box::new(Join { keys, ..Join::new(JoinKind::Inner, plan, right, None) }));
        }
        let keys = self.keys.iter().enumerate().map(|(position, (var, _))| {
            (var, present.binary_search(&position).map_or_else(|_| null(&var.dtype), |at| Expr::from(&vars[at])))
        });
        let masks = self.masks.iter().map(|(var, positions)| {
            (var, integer(positions.iter().fold(0, |mask, position| mask << 1 | i64::from(!set.contains(position)))))
        });
        let columns = keys.chain(results.iter().map(|var| (var, var.into()))).chain(masks);
        Ok(Plan::Project {
            input: Box::new(plan),
            columns: columns.map(|(var, value)| (var.renewed(), value)).collect(),
        })
    }
}

/// Aggregates calls that agree on their order.
fn aggregate_once(
    builder: Builder,
    mut input: Plan,
    keys: Vec<(Var, Expr)>,
    calls: Vec<Aggregated>,
    ordered: bool,
) -> Result<Plan> {
    if keys.is_empty() && calls.is_empty() {
        return Ok(Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] });
    }
    if let Some(call) = calls.iter().find(|call| !call.order.is_empty()) {
        let mut additions = Additions::default();
        let keys = sort_keys(builder, &mut additions, call.order.clone());
        input = Plan::Sort { input: Box::new(additions.add_to(input)), keys, limit: None };
    }
    let mut aggregates = Vec::with_capacity(calls.len());
    for Aggregated { var, mut call, distinct, .. } in calls {
        if distinct {
            // Rows that the filter drops must neither evaluate an argument nor count as its first occurrence.
            let guard = |value: &Expr| match &call.filter {
                Some(filter) => builder.call("when", vec![filter.clone(), value.clone()]),
                None => Ok(value.clone()),
            };
            let mut partition = call.arguments.iter().map(guard).collect::<Result<Vec<_>>>()?;
            partition.extend(keys.iter().map(|(_, key)| key).chain(&call.filter).cloned());
            let number;
            (input, number) = number_rows(builder, input, partition)?;
            let first = builder.call("eq", vec![Expr::Column(number), integer(1)])?;
            call.filter = builder.all(call.filter.into_iter().chain([first]).collect())?;
        }
        aggregates.push((var, call));
    }
    Ok(Plan::Aggregate { input: Box::new(input), keys, aggregates, ordered })
}
