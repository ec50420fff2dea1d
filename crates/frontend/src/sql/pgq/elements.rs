//! A graph's tables as plans.

use std::sync::Arc;

use pilaster_data::{DType, Error, Result, Scalar, bail};
use pilaster_plan::builder::{Binder, Builder, Entry, Relation, Term, Window};
use pilaster_plan::graph::{GraphRun, Task};
use pilaster_plan::{Expr, Plan, Var};

use super::definition::{Element, Graph, Properties};
use super::words::same_name;
use crate::Params;
use crate::sql::Environment;
use crate::sql::planner::{Planner, renamed, unsupported};

pub type Named = (Arc<str>, Expr);

/// One reading of a vertex or edge table.
pub struct Rows(pub Relation);

impl Rows {
    pub fn columns(&self, names: &[String]) -> Result<Vec<Expr>> {
        names.iter().map(|name| self.0.scope.var(name).map(Expr::from)).collect()
    }

    fn value(&mut self, builder: Builder, term: &Term) -> Result<Expr> {
        let mut binder = Binder::new(builder, &self.0.scope);
        let value = binder.value(term)?;
        self.0.plan = binder.finish(std::mem::replace(&mut self.0.plan, Relation::unit().plan))?;
        Ok(value)
    }

    /// What stands for a row in a path: its key, as a struct if that has several columns, or else its number.
    pub fn identity(&mut self, builder: Builder, element: &Element) -> Result<Expr> {
        let field = |name: &String| [Term::text(name.as_str()), Term::column(name.as_str())];
        let term = match &element.key[..] {
            [] => Term::call("rowNumber", Vec::new()).over(Window::default()),
            [column] => Term::column(column.as_str()),
            columns => Term::call("makeStruct", columns.iter().flat_map(field).collect()),
        };
        self.value(builder, &term)
    }

    /// A row's number, set apart from those of other tables.
    pub fn mark(&mut self, builder: Builder, table: usize) -> Result<Expr> {
        let row = self.value(builder, &Term::call("rowNumber", Vec::new()).over(Window::default()))?;
        builder.call("add", vec![row, Expr::literal(DType::I64, Scalar::Int((table as i128) << 40))])
    }

    /// The properties as columns that `variable.name` reaches, and then further columns that no name does.
    pub fn project(self, variable: Option<&str>, properties: Vec<Named>, further: Vec<Expr>) -> (Relation, Vec<Var>) {
        let define = |(name, value): Named| (Var::new(name, value.dtype().clone()), value);
        let mut columns: Vec<_> = properties.into_iter().map(define).collect();
        let named = columns.len();
        columns.extend(further.into_iter().map(|value| define((name_of(&value), value))));
        let scope = columns[..named].iter().map(|(var, _)| qualified(variable, var)).collect();
        let further = columns[named..].iter().map(|(var, _)| var.clone()).collect();
        (Relation { plan: Plan::Project { input: Box::new(self.0.plan), columns }, scope }, further)
    }
}

fn name_of(value: &Expr) -> Arc<str> {
    value.as_column().map_or_else(|| "key".into(), |var| var.name.clone())
}

pub fn qualified(variable: Option<&str>, var: &Var) -> Entry {
    Entry { table: variable.map(Arc::from), hidden: true, ..var.clone().into() }
}

/// The tables that have any of the labels, or all if there are no labels.
pub fn labelled(tables: &[Element], labels: &[String], what: &str) -> Result<Vec<usize>> {
    let has = |table: &Element, label: &String| table.labels.iter().any(|own| same_name(own, label));
    if let Some(label) = labels.iter().find(|label| !tables.iter().any(|table| has(table, label))) {
        return Err(Error::unknown(what, label, tables.iter().flat_map(|table| &table.labels).map(String::as_str)));
    }
    Ok((0..tables.len())
        .filter(|&at| labels.is_empty() || labels.iter().any(|label| has(&tables[at], label)))
        .collect())
}

#[derive(Clone, Copy)]
pub struct Elements<'e> {
    pub graph: &'e Graph,
    pub environment: Environment<'e>,
}

/// A table on its way into a [`GraphRun`].
pub struct Input {
    /// Its position among the graph's vertex or edge tables.
    pub table: usize,
    pub rows: Rows,
    pub columns: Vec<Expr>,
}

pub struct Inputs {
    pub vertices: Vec<Input>,
    pub edges: Vec<Input>,
    /// The graph's vertex tables at the ends of each of the edges.
    pub ends: Vec<[usize; 2]>,
}

impl Elements<'_> {
    pub fn builder(&self) -> Builder<'_> {
        Builder::new(self.environment.library)
    }

    pub fn open(&self, element: &Element) -> Result<Rows> {
        let tables = self.environment.tables;
        match tables.table(&element.table)? {
            Some(relation) => Ok(Rows(renamed(relation, Some(&element.alias), &[])?)),
            None => Err(Error::unknown("table", &element.table, tables.names().iter().map(String::as_str))),
        }
    }

    pub fn properties(&self, element: &Element, rows: &mut Rows) -> Result<Vec<Named>> {
        let params = Params::default();
        let planner = Planner::new(Environment { params: &params, ..self.environment }, &self.graph.text);
        let mut properties: Vec<Named> = Vec::new();
        for list in &element.properties {
            let mut listed: Vec<Named> = Vec::new();
            match list {
                Properties::AllExcept(names) => {
                    let excepted = rows.columns(names)?;
                    listed.extend(rows.0.scope.visible().map(|entry| (entry.name.clone(), Expr::from(&entry.var))));
                    listed.retain(|(_, value)| !excepted.contains(value));
                }
                Properties::Listed(values) => {
                    for (name, value) in values {
                        let term = planner.term(value)?;
                        if !planner.subqueries.borrow().is_empty() {
                            return Err(unsupported("a subquery in a property"));
                        }
                        listed.push((name.as_str().into(), rows.value(planner.builder(None), &term)?));
                    }
                }
            }
            for (name, value) in listed {
                match properties.iter().find(|(known, _)| *known == name) {
                    Some((_, known)) if *known == value => {}
                    Some(_) => bail!(Syntax, "\"{}\" defines the property \"{name}\" in two ways", element.alias),
                    None => properties.push((name, value)),
                }
            }
        }
        Ok(properties)
    }

    /// The properties of one of the candidates, in an order common to all and with nulls for those that only others have.
    pub fn shared_properties(&self, candidates: &[&Element], element: &Element, rows: &mut Rows) -> Result<Vec<Named>> {
        let own = self.properties(element, rows)?;
        if candidates.len() == 1 {
            return Ok(own);
        }
        let mut all: Vec<Named> = Vec::new();
        for candidate in candidates {
            for (name, value) in self.properties(candidate, &mut self.open(candidate)?)? {
                if !all.iter().any(|(known, _)| same_name(known, &name)) {
                    let null = || Expr::literal(value.dtype().clone(), Scalar::Null);
                    let value =
                        own.iter().find(|(own, _)| same_name(own, &name)).map_or_else(null, |(_, own)| own.clone());
                    all.push((name, value));
                }
            }
        }
        Ok(all)
    }

    fn input(&self, table: usize, element: &Element, names: &[String]) -> Result<Input> {
        let rows = self.open(element)?;
        let columns = rows.columns(names).map_err(|error| error.context(format_args!("in \"{}\"", element.alias)))?;
        Ok(Input { table, rows, columns })
    }

    /// The keys of these edge tables, and of these vertex tables and any that they reference, cast to match.
    pub fn tables(&self, vertices: Vec<usize>, edges: &[usize]) -> Result<Inputs> {
        let edge = |&at: &usize| {
            let references = &self.graph.edges[at].references;
            self.input(at, &self.graph.edges[at], &[&references[0].columns[..], &references[1].columns].concat())
        };
        let ends = edges.iter().map(|&edge| self.graph.ends[edge]).collect();
        self.with_vertices(vertices, edges.iter().map(edge).collect::<Result<_>>()?, ends)
    }

    /// As [`Elements::tables`], for any rows that start with the keys of their `ends`.
    pub fn with_vertices(&self, mut vertices: Vec<usize>, edges: Vec<Input>, ends: Vec<[usize; 2]>) -> Result<Inputs> {
        let graph = self.graph;
        vertices.extend(ends.as_flattened());
        vertices.sort_unstable();
        vertices.dedup();
        let vertex = |&at: &usize| self.input(at, &graph.vertices[at], &graph.vertices[at].key);
        let mut inputs = Inputs { vertices: vertices.iter().map(vertex).collect::<Result<_>>()?, edges, ends };
        for Input { table, columns, .. } in &mut inputs.vertices {
            for (part, key) in columns.iter_mut().enumerate() {
                let mut uses = vec![key];
                for (edge, &ends) in inputs.edges.iter_mut().zip(&inputs.ends) {
                    let (source, destination) = edge.columns.split_at_mut(graph.vertices[ends[0]].key.len());
                    let referencing = [source, destination].into_iter().zip(ends).filter(|(_, end)| end == table);
                    uses.extend(referencing.map(|(columns, _)| &mut columns[part]));
                }
                self.unify(uses)
                    .map_err(|error| error.context(format_args!("the key of \"{}\"", graph.vertices[*table].alias)))?;
            }
        }
        Ok(inputs)
    }

    pub fn unify(&self, values: Vec<&mut Expr>) -> Result<()> {
        let unified = self.builder().unify(values.iter().map(|value| (**value).clone()).collect())?;
        values.into_iter().zip(unified).for_each(|(value, unified)| *value = unified);
        Ok(())
    }

    pub fn run(&self, inputs: Inputs, task: Task, own_inputs: Vec<Plan>, columns: Vec<Var>) -> Plan {
        let graph = self.graph;
        let named =
            |input: &Input| (graph.vertices[input.table].alias.as_str().into(), graph.vertices[input.table].key.len());
        let vertex_tables = inputs.vertices.iter().map(named).collect();
        let edge_tables = inputs.ends.iter().map(|ends| ends.map(|end| inputs.position(end))).collect();
        let plan = |input: Input| input.rows.project(None, Vec::new(), input.columns).0.plan;
        let inputs = inputs.vertices.into_iter().chain(inputs.edges).map(plan).chain(own_inputs).collect();
        Plan::Graph(Box::new(GraphRun {
            inputs,
            vertex_tables,
            edge_tables,
            task,
            columns,
            cache: graph.cache.clone(),
        }))
    }
}

impl Inputs {
    /// Where one of the graph's vertex tables is among these.
    pub fn position(&self, table: usize) -> usize {
        self.vertices.partition_point(|input| input.table < table)
    }

    /// The types of a vertex table's columns, which start with its key.
    pub fn key_types(&self, table: usize) -> Vec<DType> {
        self.vertices[self.position(table)].columns.iter().map(|key| key.dtype().clone()).collect()
    }
}
