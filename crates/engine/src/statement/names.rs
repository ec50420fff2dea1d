//! Resolves the names in a query: tables, views and files.

use std::cell::Cell;
use std::sync::Arc;
use std::time::SystemTime;

use pilaster_data::source::Source;
use pilaster_data::{Error, MAX_DEPTH, Result, bail, error};
use pilaster_exec::TableSource;
use pilaster_frontend::Params;
use pilaster_frontend::sql::{Environment, FileOptions, Tables};
use pilaster_io::Format;
use pilaster_plan::builder::Relation;

use crate::catalog::{Contents, Snapshot};
use crate::run::Run;
use crate::sources::Reading;

/// Views that each read the one before twice would otherwise make a plan of any size.
const MOST_EXPANSIONS: usize = 20_000;

thread_local! {
    /// How deep in views this thread is, and how many it has expanded within the outermost. A view may lead through a
    /// fluent query and back into SQL, so no argument could carry these.
    static EXPANDING: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

struct Expansion;

impl Expansion {
    fn enter(view: &str) -> Result<Expansion> {
        let (depth, count) = EXPANDING.get();
        let count = if depth == 0 { 0 } else { count };
        if depth >= MAX_DEPTH || count >= MOST_EXPANSIONS {
            bail!(Limit, "the view \"{view}\" reads itself, or is built on too many other views");
        }
        EXPANDING.set((depth + 1, count + 1));
        Ok(Expansion)
    }
}

impl Drop for Expansion {
    fn drop(&mut self) {
        let (depth, count) = EXPANDING.get();
        EXPANDING.set((depth - 1, count));
    }
}

pub(super) struct Names<'a> {
    pub run: &'a Run,
    pub catalog: &'a Snapshot,
    now: SystemTime,
}

impl<'a> Names<'a> {
    pub fn new(run: &'a Run, catalog: &'a Snapshot) -> Names<'a> {
        Names { run, catalog, now: SystemTime::now() }
    }

    pub fn environment<'e>(&'e self, params: &'e Params) -> Environment<'e> {
        Environment { library: self.run.library(), tables: self, params }
    }
}

/// The format of this name, or else the one that the path's ending names. The standard streams are CSV.
pub(super) fn format_of(name: Option<&str>, path: &str) -> Result<Format> {
    match name {
        Some(name) => Format::from_name(&format!("file.{name}"))
            .ok_or_else(|| Error::unknown("format", name, ["csv", "json", "parquet", "arrow"])),
        None if matches!(path, "-" | "/dev/stdin" | "/dev/stdout") => Ok(Format::Csv),
        None => Format::from_name(path).ok_or_else(|| {
            error!(BadInput, "the ending of '{path}' names no format; use read_csv or its like, or FORMAT in COPY")
        }),
    }
}

impl Tables for Names<'_> {
    fn table(&self, name: &str) -> Result<Option<Relation>> {
        let Some(entry) = self.catalog.get(name) else { return Ok(None) };
        Ok(Some(match &entry.contents {
            Contents::Table(stored) => Relation::scan(Arc::new(TableSource::new(stored.table.clone()))),
            Contents::SqlView { query, params, .. } => {
                let _expansion = Expansion::enter(name)?;
                query.bind(self.environment(params), &[])?
            }
            Contents::Graph { .. } => bail!(Type, "\"{name}\" is a graph, not a table; read it with GRAPH_TABLE"),
            Contents::View(view) => {
                let _expansion = Expansion::enter(name)?;
                Relation::new(view.plan(self.run, self.catalog)?)
            }
        }))
    }

    fn graph(&self, name: &str) -> Result<Arc<pilaster_frontend::sql::pgq::Graph>> {
        let contents = |name: &str| self.catalog.get(name).map(|entry| &entry.contents);
        match contents(name) {
            Some(Contents::Graph { graph, .. }) => Ok(graph.clone()),
            Some(_) => bail!(Type, "\"{name}\" is a table or view, not a graph"),
            None => {
                let names = self.catalog.names();
                let graphs = names.iter().filter(|name| matches!(contents(name), Some(Contents::Graph { .. })));
                Err(Error::unknown("graph", name, graphs.map(String::as_str)))
            }
        }
    }

    fn names(&self) -> Vec<String> {
        self.catalog.names()
    }

    fn files(&self, format: Option<&str>, paths: &[String], options: FileOptions) -> Result<Arc<dyn Source>> {
        let format = format_of(format, paths.first().map_or("", String::as_str))?;
        let reading = Reading { format, paths: Some(paths.to_vec()), options: options.into(), restricted: true };
        self.run.open(reading, None, None)
    }

    fn now(&self) -> i64 {
        self.now.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_micros() as i64)
    }
}
