//! What the targets do with their input. Any error is a fair answer, except `INTERNAL`; a panic is not.

use std::sync::{Arc, LazyLock};

use pilaster_data::memory::{Budget, CancelToken, Scope};
use pilaster_data::source::{Scan, ScanRequest, Source};
use pilaster_data::{Buf, Code, Result, bail};
use pilaster_frontend::sql::pgq::Graph;
use pilaster_frontend::sql::{Environment, FileOptions, Script, Statement, Tables};
use pilaster_frontend::{Params, text};
use pilaster_functions::library;
use pilaster_io::{Access, Format, Location};
use pilaster_plan::builder::{Builder, Relation};
use pilaster_plan::optimizer::optimize;
use serde_json::Value;

const MEMORY_BYTES: usize = 256 << 20;
/// As much as the engine's own threads have.
const STACK_BYTES: usize = 256 << 20;
const ROW: &str = r#"{"i":1,"f":1.5,"s":"a","b":true,"d":"2024-01-31","t":"2024-01-31T10:00:00Z","l":[1],"o":{"x":1}}"#;

/// Runs `work` as a job would be run.
pub fn check(work: impl FnOnce() -> Result<()> + Send) {
    let scope = Scope { budget: Arc::new(Budget::new(MEMORY_BYTES)), cancel: CancelToken::default() };
    let outcome = std::thread::scope(|threads| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn_scoped(threads, || scope.enter(work)).unwrap().join().unwrap()
    });
    if let Err(error) = outcome {
        assert!(!matches!(error.code(), Code::Internal | Code::Rebind), "{error:?}");
    }
}

fn open(format: Format, bytes: &[u8], options: &Value) -> Result<Arc<dyn Source>> {
    pilaster_io::open(format, Location::Bytes(Buf::copied(bytes)?.into()), options, Access::Anywhere)
}

fn drain(scan: &dyn Scan) -> Result<()> {
    while let Some(mut morsel) = scan.next_morsel()? {
        morsel.batches.try_for_each(|batch| batch.map(drop))?;
    }
    scan.finish()
}

/// Reads every value. The first byte chooses among `options`.
pub fn read(format: Format, input: &[u8], options: &[Value]) -> Result<()> {
    let Some((&choice, bytes)) = input.split_first() else { return Ok(()) };
    let mut source = open(format, bytes, &options[usize::from(choice) % options.len()])?;
    if let Some(pass) = source.settle()? {
        drain(&*pass)?;
        source = pass.settled()?;
    }
    drain(&*source.scan(ScanRequest { columns: (0..source.schema().len()).collect(), ranges: Vec::new() })?)
}

/// A table with a column of each common type.
fn sample() -> Relation {
    static SOURCE: LazyLock<Arc<dyn Source>> =
        LazyLock::new(|| open(Format::Json, ROW.as_bytes(), &Value::Null).unwrap());
    Relation::scan(SOURCE.clone())
}

pub fn plan_expression(expression: &str) -> Result<()> {
    let term = text::parse(expression, &Params::default())?;
    let relation = sample().select(Builder::new(library()), &[term])?;
    optimize(relation.finish(), library(), true).map(drop)
}

const GRAPH: &str = "CREATE PROPERTY GRAPH g VERTEX TABLES (v KEY (i))
    EDGE TABLES (e SOURCE KEY (i) REFERENCES v (i) DESTINATION KEY (i) REFERENCES v (i))";

/// Every name is the sample table or a graph over it, and there are no files.
struct Catalog;

impl Tables for Catalog {
    fn table(&self, _: &str) -> Result<Option<Relation>> {
        Ok(Some(sample()))
    }

    fn graph(&self, _: &str) -> Result<Arc<Graph>> {
        match &Script::parse(GRAPH)?.statements[..] {
            [Statement::CreateGraph { graph, .. }] => Ok(graph.clone()),
            other => unreachable!("{other:?}"),
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn files(&self, _: Option<&str>, _: &[String], _: FileOptions) -> Result<Arc<dyn Source>> {
        bail!(Forbidden, "no files")
    }

    fn now(&self) -> i64 {
        0
    }
}

pub fn plan_sql(text: &str) -> Result<()> {
    let environment = Environment { library: library(), tables: &Catalog, params: &Params::default() };
    for statement in Script::parse(text)?.statements {
        match statement {
            Statement::Query(query) | Statement::CreateTableAs { query, .. } => {
                optimize(query.bind(environment, &[])?.finish(), library(), true)?;
            }
            Statement::CreateTable { columns, .. } => drop(columns.bind(environment)?),
            Statement::CreateGraph { graph, .. } => graph.check(environment)?,
            _ => {}
        }
    }
    Ok(())
}
