//! What binding one statement needs, and the way in.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use hashbrown::HashSet;
use pilaster_data::function::Library;
use pilaster_data::source::Source;
use pilaster_data::{Error, MAX_DEPTH, Result, bail, error};
use pilaster_plan::Plan;
use pilaster_plan::builder::{Builder, Entry, Kind, Outer, Place, Relation, Subqueries, SubqueryUse, Term};
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::files::FileOptions;
use super::tokens::{locate, place, too_deep};
use super::with::Named;
use crate::Params;

/// What the engine supplies to a query.
pub trait Tables {
    /// A table or view of the catalog, with columns that no other plan has.
    fn table(&self, name: &str) -> Result<Option<Relation>>;

    fn graph(&self, name: &str) -> Result<Arc<super::pgq::Graph>>;

    fn names(&self) -> Vec<String>;

    /// `format` is named as an extension, and is `None` where the paths must tell.
    fn files(&self, format: Option<&str>, paths: &[String], options: FileOptions) -> Result<Arc<dyn Source>>;

    /// When the statement began, in microseconds since 1970.
    fn now(&self) -> i64;
}

#[derive(Clone, Copy)]
pub struct Environment<'e> {
    pub library: &'e dyn Library,
    pub tables: &'e dyn Tables,
    pub params: &'e Params,
}

/// A parsed query, which can be bound any number of times.
#[derive(Debug)]
pub struct Query {
    pub(super) text: Arc<str>,
    pub(super) tree: Box<ast::Query>,
    /// New names for its first columns.
    pub(super) columns: Vec<Arc<str>>,
}

impl Query {
    /// `tables` are further names, which hide those of the catalog.
    pub fn bind(&self, environment: Environment, tables: &[(String, Plan)]) -> Result<Relation> {
        let planner = Planner::new(environment, &self.text);
        planner.named.borrow_mut().extend(tables.iter().map(|(name, plan)| Named::new(name, plan.clone())));
        let relation = planner.query(&self.tree, None)?;
        Ok(with_distinct_names(renamed(planner.close_names(0, relation), None, &self.columns)?))
    }
}

pub(super) struct Planner<'q> {
    pub environment: Environment<'q>,
    pub text: &'q Arc<str>,
    /// The queries that terms refer to by number.
    pub subqueries: RefCell<Vec<&'q ast::Query>>,
    /// The common table expressions in reach, innermost last.
    pub named: RefCell<Vec<Named>>,
    /// The WINDOW clause of the SELECT being read.
    pub windows: Cell<&'q [ast::NamedWindowDefinition]>,
    depth: Cell<usize>,
}

impl Subqueries for Planner<'_> {
    fn plan(&self, number: usize, outer: &Outer) -> Result<Plan> {
        let query = self.subqueries.borrow()[number];
        Ok(self.query(query, Some(outer))?.finish())
    }
}

impl<'q> Planner<'q> {
    pub fn new(environment: Environment<'q>, text: &'q Arc<str>) -> Planner<'q> {
        let (subqueries, named, windows, depth) = Default::default();
        Planner { environment, text, subqueries, named, windows, depth }
    }

    pub fn builder<'b>(&'b self, outer: Option<&'b Outer<'b>>) -> Builder<'b> {
        Builder::for_sql(self.environment.library, self, outer)
    }

    pub fn place(&self, span: Span) -> Option<Place> {
        place(self.text, span.start)
    }

    pub fn locate(&self, error: Error, span: Span) -> Error {
        locate(error, self.text, span.start)
    }

    pub fn subquery(&self, query: &'q ast::Query, usage: SubqueryUse) -> Term {
        let mut subqueries = self.subqueries.borrow_mut();
        subqueries.push(query);
        let start =
            if let ast::SetExpr::Select(select) = &*query.body { select.select_token.0.span } else { Span::empty() };
        Term::from(Kind::Subquery(subqueries.len() - 1, usage)).at(self.place(start))
    }

    /// Counts a level of recursion. One pair of brackets can make two, with the operator that it holds.
    pub fn nested<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = if depth > 3 * MAX_DEPTH { Err(too_deep()) } else { read() };
        self.depth.set(depth);
        result
    }
}

/// Refuses the first of these pieces of syntax that is present.
pub(super) fn refuse(pieces: &[(bool, &str)]) -> Result<()> {
    match pieces.iter().find(|(present, _)| *present) {
        Some((_, what)) => Err(unsupported(what)),
        None => Ok(()),
    }
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Error {
    let what = what.to_string();
    let shown = &what[..what.floor_char_boundary(80)];
    error!(Unsupported, "{shown}{} is not supported", if shown.len() < what.len() { "…" } else { "" })
}

/// The one name of an object. There are no schemas, but DuckDB's default one may be written.
pub(super) fn plain_name(name: &ast::ObjectName) -> Result<&ast::Ident> {
    use ast::ObjectNamePart::Identifier;
    match &name.0[..] {
        [Identifier(name)] => Ok(name),
        [Identifier(schema), Identifier(name)] if schema.value.eq_ignore_ascii_case("main") => Ok(name),
        _ => Err(unsupported(format_args!("the qualified name {name}"))),
    }
}

/// Gives a relation a table name, and its first columns new names.
pub(super) fn renamed(relation: Relation, table: Option<&str>, columns: &[Arc<str>]) -> Result<Relation> {
    let table = table.map(Arc::from);
    let mut entries = relation.scope.into_entries();
    entries.retain(|entry| !entry.hidden);
    if columns.len() > entries.len() {
        bail!(Type, "{} column names are given, but there are only {} columns", columns.len(), entries.len());
    }
    let rename = |(position, entry): (usize, Entry)| Entry {
        table: table.clone(),
        name: columns.get(position).cloned().unwrap_or(entry.name),
        ..entry
    };
    Ok(Relation { plan: relation.plan, scope: entries.into_iter().enumerate().map(rename).collect() })
}

/// Numbers repeated names, as in `a`, `a_1`, since rows become objects.
pub(super) fn with_distinct_names(relation: Relation) -> Relation {
    let mut entries = relation.scope.into_entries();
    let mut taken = HashSet::with_capacity(entries.len());
    let repeats: Vec<&mut Entry> = entries.iter_mut().filter(|entry| !taken.insert(entry.name.clone())).collect();
    let mut counts = hashbrown::HashMap::new();
    for entry in repeats {
        let (stem, count) = (entry.name.clone(), counts.entry(entry.name.clone()).or_insert(0));
        while !taken.insert(entry.name.clone()) {
            *count += 1;
            entry.name = format!("{stem}_{count}").into();
        }
    }
    Relation { plan: relation.plan, scope: entries.into_iter().collect() }
}
