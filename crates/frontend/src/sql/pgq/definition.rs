//! CREATE and DROP PROPERTY GRAPH.

use std::sync::Arc;

use pilaster_data::{Error, Result, bail};
use pilaster_plan::graph::GraphCache;
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Parsed, accept, expect, list, name, same_name};
use crate::sql::statement::if_exists;
use crate::sql::tokens::syntax_error;
use crate::sql::{Environment, Statement};

/// A view of tables as vertices and edges.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(super) text: Arc<str>,
    pub(super) vertices: Vec<Element>,
    pub(super) edges: Vec<Element>,
    /// The vertex tables of each edge table's sources and destinations.
    pub(super) ends: Vec<[usize; 2]>,
    pub cache: Arc<GraphCache>,
}

/// A vertex or edge table.
#[derive(Clone, Debug)]
pub(super) struct Element {
    pub table: String,
    pub alias: String,
    /// An edge table need have none.
    pub key: Vec<String>,
    /// An edge table's source and destination.
    pub references: Vec<Reference>,
    pub labels: Vec<String>,
    pub properties: Vec<Properties>,
}

#[derive(Clone, Debug)]
pub(super) struct Reference {
    /// In the order of the vertex table's key.
    pub columns: Vec<String>,
    table: String,
    referenced: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Properties {
    AllExcept(Vec<String>),
    Listed(Vec<(String, ast::Expr)>),
}

fn reference(parser: &mut Parser, end: &str) -> Parsed<Reference> {
    expect(parser, end)?;
    let columns = list(parser, name)?;
    expect(parser, "REFERENCES")?;
    let table = name(parser)?;
    let referenced = if parser.peek_token_ref().token == Token::LParen { list(parser, name)? } else { Vec::new() };
    Ok(Reference { columns, table, referenced })
}

fn property(parser: &mut Parser) -> Parsed<(String, ast::Expr)> {
    match parser.parse_expr()? {
        value if accept(parser, "AS") => Ok((name(parser)?, value)),
        ast::Expr::Identifier(column) => Ok((column.value.clone(), ast::Expr::Identifier(column))),
        _ => parser.expected("AS and a name for the property", parser.peek_token()),
    }
}

fn properties(parser: &mut Parser) -> Parsed<Option<Properties>> {
    Ok(Some(if accept(parser, "NO PROPERTIES") {
        Properties::Listed(Vec::new())
    } else if accept(parser, "PROPERTIES ARE ALL COLUMNS") || accept(parser, "PROPERTIES ALL COLUMNS") {
        Properties::AllExcept(if accept(parser, "EXCEPT") { list(parser, name)? } else { Vec::new() })
    } else if accept(parser, "PROPERTIES") {
        Properties::Listed(list(parser, property)?)
    } else {
        return Ok(None);
    }))
}

fn element(parser: &mut Parser, ends: &[&str]) -> Parsed<Element> {
    let table = name(parser)?;
    let alias = if accept(parser, "AS") { name(parser)? } else { table.clone() };
    let key = if accept(parser, "KEY") { list(parser, name)? } else { Vec::new() };
    let references = ends.iter().map(|end| reference(parser, end)).collect::<Parsed<_>>()?;
    let (mut labels, mut lists) = (Vec::new(), Vec::new());
    loop {
        lists.extend(properties(parser)?);
        if accept(parser, "DEFAULT LABEL") {
            labels.push(alias.clone());
        } else if accept(parser, "LABEL") {
            labels.push(name(parser)?);
        } else {
            break;
        }
    }
    if labels.is_empty() {
        labels.push(alias.clone());
    }
    if lists.is_empty() {
        lists.push(Properties::AllExcept(Vec::new()));
    }
    Ok(Element { table, alias, key, references, labels, properties: lists })
}

fn tables(parser: &mut Parser) -> Parsed<(Vec<Element>, Vec<Element>)> {
    if !accept(parser, "NODE TABLES") {
        expect(parser, "VERTEX TABLES")?;
    }
    let vertices = list(parser, |parser| element(parser, &[]))?;
    if !accept(parser, "EDGE TABLES") && !accept(parser, "RELATIONSHIP TABLES") {
        return Ok((vertices, Vec::new()));
    }
    Ok((vertices, list(parser, |parser| element(parser, &["SOURCE KEY", "DESTINATION KEY"]))?))
}

/// The statement that the parser is at, if it is about a property graph.
pub(crate) fn statement(parser: &mut Parser, text: &Arc<str>) -> Result<Option<Statement>> {
    let syntax = |error| syntax_error(text, error);
    if accept(parser, "DROP PROPERTY GRAPH") {
        let if_exists = accept(parser, "IF EXISTS");
        return Ok(Some(Statement::DropGraph { name: name(parser).map_err(syntax)?, if_exists }));
    }
    let or_replace = accept(parser, "CREATE OR REPLACE PROPERTY GRAPH");
    if !or_replace && !accept(parser, "CREATE PROPERTY GRAPH") {
        return Ok(None);
    }
    let existing = if_exists(or_replace, accept(parser, "IF NOT EXISTS"))?;
    let name = name(parser).map_err(syntax)?;
    let (vertices, edges) = tables(parser).map_err(syntax)?;
    Ok(Some(Statement::CreateGraph { name, graph: Arc::new(Graph::new(text.clone(), vertices, edges)?), existing }))
}

impl Reference {
    /// Gives the vertex table, which takes the referenced columns as its key if it has none.
    fn resolve(&mut self, vertices: &mut [Element]) -> Result<usize> {
        let Some(position) = vertices.iter().position(|vertex| same_name(&vertex.alias, &self.table)) else {
            return Err(Error::unknown("vertex table", &self.table, vertices.iter().map(|vertex| &*vertex.alias)));
        };
        let key = &mut vertices[position].key;
        if key.is_empty() {
            key.clone_from(&self.referenced);
        }
        let referenced = if self.referenced.is_empty() { &*key } else { &self.referenced };
        let column =
            |part: &String| self.columns.get(referenced.iter().position(|name| same_name(name, part))?).cloned();
        match key.iter().map(column).collect::<Option<Vec<_>>>() {
            Some(columns) if columns.len() == self.columns.len() && columns.len() == referenced.len() => {
                self.columns = columns;
            }
            _ => bail!(Type, "an edge must reference the whole KEY of \"{}\", and nothing else", self.table),
        }
        Ok(position)
    }
}

impl Graph {
    fn new(text: Arc<str>, mut vertices: Vec<Element>, mut edges: Vec<Element>) -> Result<Graph> {
        let mut aliases = hashbrown::HashSet::new();
        if let Some(repeat) = vertices.iter().chain(&edges).find(|table| !aliases.insert(table.alias.to_lowercase())) {
            bail!(Syntax, "the graph has two tables named \"{}\"; give one another name with AS", repeat.alias);
        }
        let mut ends = Vec::new();
        for edge in &mut edges {
            ends.push([edge.references[0].resolve(&mut vertices)?, edge.references[1].resolve(&mut vertices)?]);
        }
        if let Some(Element { alias, .. }) = vertices.iter().find(|vertex| vertex.key.is_empty()) {
            bail!(Syntax, "the vertex table \"{alias}\" needs a KEY");
        }
        Ok(Graph { text, vertices, edges, ends, cache: Arc::default() })
    }

    /// The same graph with a cache of its own, since the statement that defines it may outlive it.
    pub fn instance(&self) -> Arc<Graph> {
        Arc::new(Graph { cache: Arc::default(), ..self.clone() })
    }

    /// Fails unless the tables are there, with the columns that it names.
    pub fn check(&self, environment: Environment) -> Result<()> {
        let elements = super::elements::Elements { graph: self, environment };
        for element in self.vertices.iter().chain(&self.edges) {
            let mut rows = elements.open(element)?;
            rows.columns(&element.key)?;
            elements.properties(element, &mut rows)?;
        }
        (0..self.edges.len()).try_for_each(|edge| elements.tables(Vec::new(), &[edge]).map(drop))
    }
}
