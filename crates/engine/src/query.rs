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
use crate::run::Run;
use crate::sources::Reading;

pub(crate) struct Query {
    steps: fluent::Query,
    inputs: Vec<Resource>,
    bytes: Option<Buffer>,
}

impl Query {
    /// Waits for earlier statements that write to the tables which its SQL names.
    pub async fn new(_run: &Run, steps: fluent::Query, inputs: Vec<Resource>, bytes: Option<Buffer>) -> Result<Query> {
        Ok(Query { steps, inputs, bytes })
    }

    /// The table, if the query is nothing but one.
    pub fn as_table(&self) -> Option<&Table> {
        self.inputs[self.steps.as_table()?].table().ok()
    }

    pub fn plan(&self, run: &Run) -> Result<Plan> {
        self.build(run, true)
    }

    fn build(&self, run: &Run, has_listeners: bool) -> Result<Plan> {
        Ok(self.steps.build(Builder::new(run.library()), &Binding { query: self, run, has_listeners })?.finish())
    }

    pub async fn collect(&self, run: &Run) -> Result<Table> {
        match self.as_table() {
            Some(table) => Ok(table.clone()),
            None => run.collect(&|| self.plan(run)).await,
        }
    }
}

struct Binding<'a> {
    query: &'a Query,
    run: &'a Run,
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

    fn select(&self, _: usize, _: &Sql, _: Vec<Relation>) -> Result<Relation> {
        Err(error!(Unsupported, "SQL is not part of this build"))
    }
}
