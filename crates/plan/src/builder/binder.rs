//! Resolves terms against a scope, gathering the plan nodes that they need beneath them.

use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_data::function::Bind;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{DType, MAX_DEPTH, Result, Scalar, bail};

use super::aggregate::Grouping;
use super::subquery::Attachment;
use super::window::{Windowed, add_windows};
use super::{Builder, Call, Kind, Place, Scope, Term, Window, find_name};
use crate::{Expr, Plan, Var};

/// Something to add to the plan before the bound expressions can be evaluated.
pub(super) enum Step {
    Filter(Expr),
    /// Part of a long chain, which would otherwise be deeper than a stack allows.
    Define(Var, Expr),
    Attach(Box<Attachment>),
    Window(Box<Windowed>),
}

/// Binds the terms of one verb or SELECT. [`Binder::finish`] gives the plan over which the results are valid.
pub struct Binder<'a> {
    pub(super) builder: Builder<'a>,
    pub(super) scope: &'a Scope,
    /// The steps below the aggregation, which are all of them if there is none.
    pub(super) row_steps: Vec<Step>,
    pub(super) group_steps: Vec<Step>,
    pub(super) grouping: Option<Grouping>,
    pub(super) in_aggregate: bool,
    /// The clause being bound, if it cannot hold a window.
    pub(super) windowless: Option<&'static str>,
    /// The window of an enclosing [`Term::over`], and whether a function has taken it.
    pub(super) offered: Option<(Window, bool)>,
    /// Where input columns were named outside any aggregate.
    pub(super) named: HashMap<Var, Option<Place>>,
    /// The results of subqueries among the group keys, by number.
    pub(super) key_subqueries: Vec<(usize, Expr)>,
    aliases: &'a [Term],
    depth: usize,
    /// The most links of chains on one path within the term being bound.
    links: usize,
    alias_terms: usize,
    in_alias: bool,
}

impl<'a> Binder<'a> {
    pub fn new(builder: Builder<'a>, scope: &'a Scope) -> Binder<'a> {
        Binder {
            builder,
            scope,
            row_steps: Vec::new(),
            group_steps: Vec::new(),
            grouping: None,
            in_aggregate: false,
            windowless: None,
            offered: None,
            named: HashMap::new(),
            key_subqueries: Vec::new(),
            aliases: &[],
            depth: 0,
            links: 0,
            alias_terms: 0,
            in_alias: false,
        }
    }

    /// Lets the aliases among these terms stand in for names that no column has.
    pub fn see_aliases(&mut self, terms: &'a [Term]) {
        self.aliases = terms;
    }

    /// Names the clause that follows if it cannot hold a window.
    pub fn forbid_windows(&mut self, clause: Option<&'static str>) {
        self.windowless = clause;
    }

    /// Binds a term over the rows or, after [`Binder::group_by`], over the groups.
    pub fn value(&mut self, term: &Term) -> Result<Expr> {
        let value = self.bind(term)?;
        self.lift(value)
    }

    pub fn condition(&mut self, term: &Term) -> Result<Expr> {
        let value = self.value(term)?;
        self.builder.condition(value).map_err(|error| term.locate(error))
    }

    pub fn finish(self, input: Plan) -> Result<Plan> {
        let mut plan = apply(self.builder, input, self.row_steps);
        if let Some(grouping) = self.grouping {
            plan = grouping.aggregate(self.builder, plan)?;
        }
        Ok(apply(self.builder, plan, self.group_steps))
    }

    pub(super) fn is_over_groups(&self) -> bool {
        self.grouping.is_some() && !self.in_aggregate
    }

    pub(super) fn steps(&mut self) -> &mut Vec<Step> {
        if self.is_over_groups() { &mut self.group_steps } else { &mut self.row_steps }
    }

    /// As [`Binder::value`], but group keys are still spelled with the input's columns.
    pub(super) fn bind(&mut self, term: &Term) -> Result<Expr> {
        check_cancelled()?;
        // The parsers apply the limit itself; one level of their syntax can make several terms.
        if self.depth > 4 * MAX_DEPTH {
            bail!(Limit, "an expression is nested more than {MAX_DEPTH} deep; compute parts of it as columns first");
        }
        self.alias_terms += usize::from(self.in_alias);
        if self.alias_terms > 1_000_000 {
            bail!(Limit, "aliases refer to each other too many times; compute some in a subquery");
        }
        self.depth += 1;
        let beside = std::mem::take(&mut self.links);
        let bound = self.bind_kind(term);
        self.links = self.links.max(beside);
        self.depth -= 1;
        bound.map_err(|error| term.locate(error))
    }

    fn bind_kind(&mut self, term: &Term) -> Result<Expr> {
        match &term.kind {
            Kind::Column(name) => self.path(std::slice::from_ref(name), term),
            Kind::Path(names) => self.path(names, term),
            Kind::Resolved(var) => Ok(self.local(var, term)),
            Kind::Parameter { bare: Some(name), .. } if self.scope.find(None, name)?.is_some() => {
                bail!(Syntax, "\"{name}\" is both a column and a parameter; write `{name}` or ${name}")
            }
            Kind::Literal(value) | Kind::Parameter { value, .. } => Ok(Expr::Literal(value.clone())),
            Kind::Call(call) => self.call(call),
            Kind::Chain(first, rest) => {
                let mut value = self.bind(first)?;
                for (index, (name, operand)) in rest.iter().enumerate() {
                    if index == 0 {
                        self.check_quoted_column(name, first, operand)?;
                    }
                    let operands = vec![value, self.bind(operand)?];
                    value = self.scalar(name, operands).map_err(|error| operand.locate(error))?;
                    value = self.shorten(value)?;
                }
                Ok(value)
            }
            Kind::Cast { value, dtype, null_on_failure } => {
                let value = self.bind(value)?;
                self.builder.convert(value, dtype, *null_on_failure)
            }
            Kind::Alias(value, _) => self.bind(value),
            Kind::Subquery(number, usage) => self.subquery(*number, usage),
        }
    }

    /// Counts a link of a chain, and turns the chain so far into a column once it is long.
    fn shorten(&mut self, value: Expr) -> Result<Expr> {
        self.links = if value.as_literal().is_some() { 0 } else { self.links + 1 };
        if self.links < MAX_DEPTH {
            return Ok(value);
        }
        self.links = 0;
        let var = Var::new("partial", value.dtype().clone());
        let step = Step::Define(var.clone(), self.lift(value)?);
        self.steps().push(step);
        Ok(Expr::Column(var))
    }

    fn local(&mut self, var: &Var, term: &Term) -> Expr {
        if self.is_over_groups() {
            self.named.insert(var.clone(), term.place.clone());
        }
        var.into()
    }

    fn path(&mut self, names: &[Arc<str>], term: &Term) -> Result<Expr> {
        let qualified = match names {
            [table, name, ..] => self.resolve(Some(table), name, term)?,
            _ => None,
        };
        let (mut value, fields) = match qualified {
            Some(value) => (value, &names[2..]),
            None => match (self.resolve(None, &names[0], term)?, names.get(1)) {
                (Some(value), _) => (value, &names[1..]),
                (None, Some(name)) => return Err(self.scope.unknown(Some(&names[0]), name)),
                (None, None) => return Err(self.scope.unknown(None, &names[0])),
            },
        };
        for field in fields {
            value =
                self.builder.call("field", vec![value, Expr::literal(DType::String, Scalar::Text(field.clone()))])?;
        }
        Ok(value)
    }

    /// A column comes before an alias, unless grouping has put it out of reach. Outer queries come last.
    fn resolve(&mut self, table: Option<&str>, name: &str, term: &Term) -> Result<Option<Expr>> {
        let column = self.scope.lookup(table, name);
        if let Ok(Some(var)) = column
            && (self.aliases.is_empty() || self.is_reachable(var))
        {
            return Ok(Some(self.local(var, term)));
        }
        let aliases = self.aliases;
        if let (None, Some(position)) = (table, find_alias(aliases, name)?) {
            let outside = std::mem::replace(&mut self.in_alias, true);
            self.aliases = &aliases[..position];
            let value = self.bind(&aliases[position]);
            (self.aliases, self.in_alias) = (aliases, outside);
            return value.map(Some);
        }
        match (column?, self.builder.outer) {
            (Some(var), _) => Ok(Some(self.local(var, term))),
            (None, Some(outer)) => Ok(outer.lookup(table, name)?.map(Expr::Column)),
            (None, None) => Ok(None),
        }
    }

    fn call(&mut self, call: &Call) -> Result<Expr> {
        let name = &*call.name;
        match (self.builder.library.function(name).map(|function| &function.bind), &call.over) {
            (None, Some(window)) if name == "over" => return self.offer(window, &call.arguments[0]),
            (Some(Bind::Aggregate(_) | Bind::Window(_)), Some(window)) => return self.window(call, window),
            (Some(Bind::Aggregate(_) | Bind::Window(_)), None) if self.offered.is_some() => {
                return self.take_offered(call);
            }
            (Some(Bind::Aggregate(_)), None) => return self.aggregate(call),
            (Some(Bind::Window(_)), None) if self.builder.is_sql() => bail!(Syntax, "{name} needs an OVER clause"),
            (Some(Bind::Window(_)), None) => return self.window(call, &Window::default()),
            _ if !call.is_plain() => {
                bail!(Type, "{name} is not an aggregate, so it takes no DISTINCT, FILTER, ORDER BY or OVER")
            }
            (None, _) if name == "grouping" => return self.grouping_mask(&call.arguments),
            _ => {}
        }
        if let [left, right] = &call.arguments[..] {
            self.check_quoted_column(name, left, right)?;
        }
        let mut arguments = Vec::with_capacity(call.arguments.len());
        for argument in &call.arguments {
            let known_steps = self.steps().len();
            let value = self.bind(argument)?;
            self.guard_subqueries(known_steps, name, &arguments)?;
            arguments.push(value);
        }
        self.scalar(name, arguments)
    }

    fn scalar(&self, name: &str, mut arguments: Vec<Expr>) -> Result<Expr> {
        let is_null = |value: &Expr| value.dtype() == &DType::Null && value.as_literal().is_some();
        if !self.builder.is_sql()
            && matches!((name, arguments.len()), ("eq" | "ne", 2))
            && let Some(null) = arguments.iter().position(is_null)
        {
            arguments.remove(null);
            return self.builder.call(if name == "eq" { "isNull" } else { "isNotNull" }, arguments);
        }
        self.builder.call(name, arguments)
    }

    /// `'region' == 'north'` is always false, and never what was meant.
    fn check_quoted_column(&self, name: &str, left: &Term, right: &Term) -> Result<()> {
        if self.builder.is_sql() || !matches!(name, "eq" | "ne" | "lt" | "le" | "gt" | "ge") {
            return Ok(());
        }
        for (quoted, other) in [(left, right), (right, left)] {
            if let (Kind::Literal(quoted), Kind::Literal(other) | Kind::Parameter { value: other, .. }) =
                (&quoted.kind, &other.kind)
                && let (Some(text), Some(_)) = (quoted.value.as_text(), other.value.as_text())
                && self.scope.find(None, text)?.is_some()
            {
                bail!(Type, "this compares two pieces of text; to mean the column, use backticks: `{text}`");
            }
        }
        Ok(())
    }
}

/// The position of the term with this alias.
pub(super) fn find_alias(terms: &[Term], name: &str) -> Result<Option<usize>> {
    let aliases = terms.iter().enumerate().filter_map(|(position, term)| match &term.kind {
        Kind::Alias(_, alias) => Some((&**alias, position)),
        _ => None,
    });
    find_name("alias", name, aliases)
}

fn apply(builder: Builder, mut plan: Plan, steps: Vec<Step>) -> Plan {
    let mut windows = Vec::new();
    for step in steps {
        match step {
            Step::Window(window) => windows.push(*window),
            Step::Define(var, value) => {
                plan = extend(add_windows(builder, plan, std::mem::take(&mut windows)), vec![(var, value)]);
            }
            Step::Filter(predicate) => {
                let input = Box::new(add_windows(builder, plan, std::mem::take(&mut windows)));
                plan = Plan::Filter { input, predicate };
            }
            Step::Attach(attachment) => {
                plan = attachment.join(add_windows(builder, plan, std::mem::take(&mut windows)))
            }
        }
    }
    add_windows(builder, plan, windows)
}

/// Columns to add to a plan, for nodes that take columns rather than expressions.
#[derive(Default)]
pub(super) struct Additions(Vec<(Var, Expr)>);

impl Additions {
    /// The column that will hold the value.
    pub fn var(&mut self, builder: Builder, value: Expr) -> Var {
        match value {
            Expr::Column(var) if !builder.outer.is_some_and(|outer| outer.supplied(&var)) => var,
            value => {
                self.0.iter().find(|(_, known)| known == &value).map(|(var, _)| var.clone()).unwrap_or_else(|| {
                    let var = Var::new("value", value.dtype().clone());
                    self.0.push((var.clone(), value));
                    var
                })
            }
        }
    }

    pub fn add_to(self, plan: Plan) -> Plan {
        extend(plan, self.0)
    }
}

/// Adds columns after those that a plan has.
pub(super) fn extend(plan: Plan, added: Vec<(Var, Expr)>) -> Plan {
    if added.is_empty() {
        return plan;
    }
    let columns = plan.output().into_iter().map(|var| (var.clone(), Expr::Column(var))).chain(added).collect();
    Plan::Project { input: Box::new(plan), columns }
}
