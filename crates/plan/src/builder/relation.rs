//! A plan with named columns, and the verbs that work on one relation.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use pilaster_data::source::Source;
use pilaster_data::{Field, Result, Schema, Table, bail};

use super::binder::{Additions, extend};
use super::window::sort_keys;
use super::{Binder, Builder, Entry, Kind, Order, Scope, Term, Window};
use crate::{Expr, Plan, SharedId, Var};

/// The plan may yield more columns than the scope names, and in another order, until [`Relation::finish`].
#[derive(Clone, Debug)]
pub struct Relation {
    pub plan: Plan,
    pub scope: Scope,
}

/// A plan that runs once for several readers.
pub(super) struct Shared {
    id: SharedId,
    plan: Plan,
    pub columns: Vec<Var>,
}

impl Shared {
    pub fn new(plan: Plan) -> Shared {
        Shared { id: SharedId::fresh(), columns: plan.output(), plan }
    }

    pub fn read(&self) -> (Plan, Vec<Var>) {
        self.read_only(0..self.columns.len())
    }

    pub fn read_only(&self, positions: impl IntoIterator<Item = usize>) -> (Plan, Vec<Var>) {
        let columns: Vec<_> = positions.into_iter().map(|at| (self.columns[at].renewed(), at)).collect();
        let vars = columns.iter().map(|(var, _)| var.clone()).collect();
        (Plan::Read { id: self.id, columns }, vars)
    }

    pub fn around(self, body: Plan) -> Plan {
        Plan::With { id: self.id, value: Box::new(self.plan), body: Box::new(body) }
    }
}

impl Builder<'_> {
    /// A result's name: its alias, the column that it is, the text that it was written as, or else its first column
    /// and its function, as in `price_sum`.
    pub(super) fn name_of(self, term: &Term, value: &Expr) -> Arc<str> {
        let function = match (&term.kind, value) {
            (Kind::Alias(_, name), _) => return name.clone(),
            (Kind::Column(_) | Kind::Resolved(_), Expr::Column(var)) if self.is_sql() => return var.name.clone(),
            (Kind::Column(name), _) => return name.clone(),
            (Kind::Call(call), _) if call.name == "over" => return self.name_of(&call.arguments[0], value),
            (Kind::Call(call), _) => &*call.name,
            (Kind::Chain(_, rest), _) => rest[rest.len() - 1].0,
            _ => "",
        };
        let is_aggregate = |function: &pilaster_data::function::Function| {
            matches!(function.bind, pilaster_data::function::Bind::Aggregate(_))
        };
        match (&term.place, term.first_column(), function) {
            (Some(place), ..) if !self.is_sql() && !self.library.function(function).is_some_and(is_aggregate) => {
                place.text.trim().into()
            }
            (_, Some(column), "" | "cast" | "tryCast" | "fillNull") => column.clone(),
            (_, Some(column), _) => format!("{column}_{function}").into(),
            (_, None, "") => "value".into(),
            (_, None, _) => function.into(),
        }
    }
}

impl Relation {
    pub fn new(plan: Plan) -> Relation {
        Relation { scope: plan.output().into_iter().map(Entry::from).collect(), plan }
    }

    pub fn scan(source: Arc<dyn Source>) -> Relation {
        let vars = source.schema().iter().map(|field| Var::new(field.name.clone(), field.dtype.clone()));
        let columns = vars.zip(0..).collect();
        Relation::new(Plan::Scan { source, columns })
    }

    /// One row without columns.
    pub fn unit() -> Relation {
        Relation::new(Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] })
    }

    /// Evaluates named expressions over a plan.
    pub fn project(builder: Builder, input: Plan, values: Vec<(Arc<str>, Expr)>) -> Result<Relation> {
        Table::check_size(0, values.len())?;
        let mut kept = HashSet::new();
        let define = |(name, value): (Arc<str>, Expr)| match &value {
            Expr::Column(var) if builder.outer.is_none() && var.name == name && kept.insert(var.id) => {
                (var.clone(), value)
            }
            _ => (Var::new(name, value.dtype().clone()), value),
        };
        Ok(Relation::new(Plan::Project { input: Box::new(input), columns: values.into_iter().map(define).collect() }))
    }

    /// The plan that yields exactly the named columns, under their names.
    pub fn finish(self) -> Plan {
        let output = self.plan.output();
        let is_named = |entry: &Entry| entry.name == entry.var.name;
        if self.scope.visible().all(is_named) && self.scope.visible().map(|entry| &entry.var).eq(&output) {
            return self.plan;
        }
        let mut kept = HashSet::new();
        let define = |entry: &Entry| match is_named(entry) && kept.insert(entry.var.id) {
            true => (entry.var.clone(), Expr::from(&entry.var)),
            false => (Var::new(entry.name.clone(), entry.var.dtype.clone()), Expr::from(&entry.var)),
        };
        Plan::Project { columns: self.scope.visible().map(define).collect(), input: Box::new(self.plan) }
    }

    pub fn schema(&self) -> Schema {
        self.scope.visible().map(|entry| Field::new(entry.name.clone(), entry.var.dtype.clone())).collect()
    }

    pub fn vars(&self) -> Vec<Var> {
        self.scope.visible().map(|entry| entry.var.clone()).collect()
    }

    pub fn has_column(&self, name: &str) -> bool {
        !matches!(self.scope.find(None, name), Ok(None))
    }

    pub fn map_plan(self, wrap: impl FnOnce(Box<Plan>) -> Plan) -> Relation {
        Relation { plan: wrap(Box::new(self.plan)), scope: self.scope }
    }

    pub(super) fn with_entries(plan: Plan, entries: Vec<Entry>) -> Result<Relation> {
        Table::check_size(0, entries.len())?;
        Relation { plan, scope: entries.into_iter().collect() }.with_unique_names()
    }

    fn with_unique_names(self) -> Result<Relation> {
        let mut seen = HashSet::new();
        if let Some(Entry { name, .. }) = self.scope.visible().find(|entry| !seen.insert(entry.name.clone())) {
            bail!(BadInput, "two columns would be named \"{name}\"; give one of them another name");
        }
        Ok(self)
    }

    pub fn filter(self, builder: Builder, condition: &Term) -> Result<Relation> {
        let mut binder = Binder::new(builder, &self.scope);
        binder.forbid_windows(Some("WHERE"));
        binder.filter(condition)?;
        Ok(Relation { plan: binder.finish(self.plan)?, scope: self.scope })
    }

    /// A column keeps its own spelling, however the term wrote it.
    fn name_of(&self, builder: Builder, term: &Term, value: &Expr) -> Arc<str> {
        match &term.kind {
            Kind::Column(name) if let Ok(at) = self.scope.position(name) => self.scope.entries()[at].name.clone(),
            _ => builder.name_of(term, value),
        }
    }

    fn bind_named(&self, binder: &mut Binder, terms: &[Term]) -> Result<Vec<(Arc<str>, Expr)>> {
        let builder = binder.builder;
        terms.iter().map(|term| binder.value(term).map(|value| (self.name_of(builder, term, &value), value))).collect()
    }

    /// With aggregates among the terms, it gives one row.
    pub fn select(self, builder: Builder, terms: &[Term]) -> Result<Relation> {
        if terms.iter().any(|term| builder.has_aggregate(term, &[], &self.scope)) {
            return self.aggregate(builder, &[], terms, false);
        }
        let mut binder = Binder::new(builder, &self.scope);
        let values = self.bind_named(&mut binder, terms)?;
        Relation::project(builder, binder.finish(self.plan)?, values)?.with_unique_names()
    }

    /// Adds columns. One whose name is taken replaces that column in its place.
    pub fn derive(self, builder: Builder, terms: &[Term]) -> Result<Relation> {
        let mut binder = Binder::new(builder, &self.scope);
        let values = self.bind_named(&mut binder, terms)?;
        let plan = binder.finish(self.plan)?;
        let mut entries = self.scope.into_entries();
        let mut added = Vec::new();
        for (name, value) in values {
            let var = Var::new(name, value.dtype().clone());
            match entries.iter_mut().find(|entry| entry.name == var.name) {
                Some(entry) => entry.var = var.clone(),
                None => entries.push(var.clone().into()),
            }
            added.push((var, value));
        }
        Relation::with_entries(extend(plan, added), entries)
    }

    pub fn drop(self, names: &[impl AsRef<str>]) -> Result<Relation> {
        let dropped = names.iter().map(|name| self.scope.position(name.as_ref())).collect::<Result<HashSet<_>>>()?;
        let kept = self.scope.into_entries().into_iter().enumerate().filter(|(at, _)| !dropped.contains(at));
        Ok(Relation { plan: self.plan, scope: kept.map(|(_, entry)| entry).collect() })
    }

    /// Takes pairs of old and new names.
    pub fn rename(self, names: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Relation> {
        let renamed = names.iter().map(|(old, new)| Ok((self.scope.position(old.as_ref())?, new.as_ref())));
        let renamed = renamed.collect::<Result<HashMap<_, _>>>()?;
        let mut entries = self.scope.into_entries();
        renamed.into_iter().for_each(|(position, name)| entries[position].name = name.into());
        Relation::with_entries(self.plan, entries)
    }

    pub fn sort(self, builder: Builder, order: &[Order]) -> Result<Relation> {
        self.sort_first(builder, order, None)
    }

    /// The first rows of [`Relation::sort`].
    pub fn top(self, builder: Builder, rows: usize, order: &[Order]) -> Result<Relation> {
        self.sort_first(builder, order, Some(rows))
    }

    fn sort_first(self, builder: Builder, order: &[Order], limit: Option<usize>) -> Result<Relation> {
        if order.is_empty() {
            return Ok(self.limit(0, limit));
        }
        let mut binder = Binder::new(builder, &self.scope);
        let mut additions = Additions::default();
        let keys = sort_keys(builder, &mut additions, binder.order_keys(order)?);
        let input = Box::new(additions.add_to(binder.finish(self.plan)?));
        Ok(Relation { plan: Plan::Sort { input, keys, limit }, scope: self.scope })
    }

    pub fn limit(self, offset: usize, limit: Option<usize>) -> Relation {
        if offset == 0 && limit.is_none() { self } else { self.map_plan(|input| Plan::Limit { input, offset, limit }) }
    }

    pub fn head(self, rows: usize) -> Relation {
        self.limit(0, Some(rows))
    }

    pub fn tail(self, rows: usize) -> Relation {
        self.map_plan(|input| Plan::Tail { input, rows })
    }

    /// As `Array.prototype.slice`: a negative position counts from the end.
    pub fn slice(self, builder: Builder, start: i64, end: Option<i64>) -> Result<Relation> {
        let length = |end: i64| end.saturating_sub(start).max(0) as usize;
        match (start, end) {
            (0.., None | Some(0..)) => Ok(self.limit(start as usize, end.map(length))),
            (..0, None) => Ok(self.tail(start.unsigned_abs() as usize)),
            (_, Some(end)) => {
                let whole = |name| Term::call(name, Vec::new()).over(Window::default());
                let resolve = |position: i64| match position {
                    0.. => Term::integer(position),
                    _ => Term::call("add", vec![whole("count"), Term::integer(position)]),
                };
                let after = Term::call("gt", vec![whole("rowNumber"), resolve(start)]);
                let before = Term::call("le", vec![whole("rowNumber"), resolve(end)]);
                self.filter(builder, &Term::call("and", vec![after, before]))
            }
        }
    }

    /// The first row for each value of the keys, which by default are all the columns.
    pub fn distinct(self, builder: Builder, keys: &[Term]) -> Result<Relation> {
        let mut binder = Binder::new(builder, &self.scope);
        let mut additions = Additions::default();
        let keys = match keys {
            [] => self.vars(),
            _ => keys.iter().map(|key| Ok(additions.var(builder, binder.value(key)?))).collect::<Result<_>>()?,
        };
        let input = Box::new(additions.add_to(binder.finish(self.plan)?));
        Ok(Relation { plan: Plan::Distinct { input, keys, ordered: true }, scope: self.scope })
    }

    /// One row for each group: its keys, then the values. If `ordered`, the rows are sorted by key.
    pub fn aggregate(self, builder: Builder, keys: &[Term], values: &[Term], ordered: bool) -> Result<Relation> {
        let mut binder = Binder::new(builder, &self.scope);
        let vars = binder.group_by(keys, None, ordered)?;
        let name = |(key, var): (&Term, Var)| (self.name_of(builder, key, &Expr::from(&var)), Expr::Column(var));
        let mut columns: Vec<_> = keys.iter().zip(vars).map(name).collect();
        columns.extend(self.bind_named(&mut binder, values)?);
        Relation::project(builder, binder.finish(self.plan)?, columns)?.with_unique_names()
    }
}
