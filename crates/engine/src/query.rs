//! A fluent query, with the tables, bytes and SQL that it reads.

use std::sync::Arc;

use pilaster_data::{Buffer, Result, Table, error};
use pilaster_exec::TableSource;
use pilaster_frontend::fluent::{self, Origins, Read, Sql};
use pilaster_io::Format;
use pilaster_plan::Plan;
use pilaster_plan::builder::{Builder, Relation};
use serde::Deserialize;

use crate::Resource;
use crate::catalog::{Contents, Snapshot, View};
use crate::run::Run;
use crate::sources::Reading;
use crate::statement::Select;

pub(crate) struct Query {
    steps: fluent::Query,
    inputs: Vec<Resource>,
    bytes: Option<Buffer>,
    selects: Vec<Select>,
    catalog: Snapshot,
}

impl Query {
    /// Its SQL has no catalog yet.
    pub fn parse(run: &Run, steps: fluent::Query, inputs: Vec<Resource>, bytes: Option<Buffer>) -> Result<Query> {
        let select = |sql: &Sql| Select::parse(run, &sql.text, fluent::params(run.library(), &sql.params)?);
        let selects = steps.selects().map(select).collect::<Result<_>>()?;
        Ok(Query { steps, inputs, bytes, selects, catalog: Snapshot::default() })
    }

    /// What the catalog holds for it: its table, or else a view.
    pub fn into_contents(self) -> Contents {
        match self.as_table() {
            Some(table) => Contents::Table(table.clone().into()),
            None => Contents::View(Box::new(self)),
        }
    }

    /// Waits for earlier statements that write to the tables which its SQL names.
    pub async fn new(run: &Run, steps: fluent::Query, inputs: Vec<Resource>, bytes: Option<Buffer>) -> Result<Query> {
        let query = Query::parse(run, steps, inputs, bytes)?;
        Ok(Query { catalog: Select::catalog(run, &query.selects).await?, ..query })
    }

    /// The table, if the query is nothing but one.
    pub fn as_table(&self) -> Option<&Table> {
        self.inputs[self.steps.as_table()?].table().ok()
    }

    pub fn plan(&self, run: &Run) -> Result<Plan> {
        self.build(run, &self.catalog, true)
    }

    fn build(&self, run: &Run, catalog: &Snapshot, has_listeners: bool) -> Result<Plan> {
        Ok(self
            .steps
            .build(Builder::new(run.library()), &Binding { query: self, run, catalog, has_listeners })?
            .finish())
    }

    pub async fn collect(&self, run: &Run) -> Result<Table> {
        match self.as_table() {
            Some(table) => Ok(table.clone()),
            None => run.collect(&|| self.plan(run)).await,
        }
    }
}

impl View for Query {
    fn plan(&self, run: &Run, catalog: &Snapshot) -> Result<Plan> {
        self.build(run, catalog, false)
    }
}

struct Binding<'a> {
    query: &'a Query,
    run: &'a Run,
    catalog: &'a Snapshot,
    has_listeners: bool,
}

impl Origins for Binding<'_> {
    fn table(&self, position: usize) -> Result<Relation> {
        Ok(Relation::scan(Arc::new(TableSource::new(self.query.inputs[position].table()?.clone()))))
    }

    fn read(&self, read: &Read) -> Result<Relation> {
        let format = Format::deserialize(&read.format).map_err(|cause| error!(Internal, "{cause}"))?;
        let reading = Reading { format, paths: read.paths.clone(), options: read.options.clone(), restricted: false };
        let listener = self.has_listeners.then_some(read.listener);
        self.run.open(reading, listener, self.query.bytes.as_ref()).map(Relation::scan)
    }

    fn select(&self, position: usize, sql: &Sql, tables: Vec<Relation>) -> Result<Relation> {
        let tables: Vec<_> = sql.names.iter().cloned().zip(tables.into_iter().map(Relation::finish)).collect();
        self.query.selects[position].bind(self.run, self.catalog, &tables)
    }
}
