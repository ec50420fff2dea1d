//! SQL statements, each all or nothing, applied in the order sent.

mod apply;
mod names;
mod parsed;

use std::sync::Arc;

use pilaster_data::{Result, Table, bail};
use pilaster_frontend::Params;
use pilaster_frontend::sql::{Script, Statement};
use pilaster_plan::Plan;
use pilaster_plan::builder::Relation;

use crate::catalog::{Contents, Intent, Snapshot};
use crate::run::Run;
use names::Names;
pub(crate) use parsed::Parsed;

/// The names that a statement makes, changes or drops.
fn targets(statement: &Statement) -> &[String] {
    match statement {
        Statement::CreateTable { name, .. }
        | Statement::CreateTableAs { name, .. }
        | Statement::CreateGraph { name, .. }
        | Statement::DropGraph { name, .. }
        | Statement::CreateView { name, .. } => std::slice::from_ref(name),
        Statement::Change(change) => std::slice::from_ref(&change.table),
        Statement::Drop { names, .. } => names,
        _ => &[],
    }
}

fn intent(script: &Script) -> Intent<'_> {
    let statements = script.statements.iter();
    let views = statements
        .clone()
        .filter(|statement| matches!(statement, Statement::CreateView { .. } | Statement::CreateGraph { .. }));
    Intent {
        reads: script.words.iter().map(String::as_str).collect(),
        writes: statements.clone().flat_map(targets).map(String::as_str).collect(),
        views: views.flat_map(targets).map(String::as_str).collect(),
        reads_all: statements.clone().any(|statement| matches!(statement, Statement::ShowTables)),
    }
}

/// Runs the statements in turn, and gives the last one's rows. Those before a failure stay applied.
pub(crate) async fn execute(run: &Run, text: &str, params: &Params) -> Result<Option<Table>> {
    /// So many small statements leave the engine thread to other requests.
    const LONG_SCRIPT: usize = 8;
    let script = run.session.parsed.get(text)?;
    script.check_params(params)?;
    let catalog = &run.session.catalog;
    let writing = script.statements.iter().rposition(|statement| !targets(statement).is_empty()).map_or(0, |at| at + 1);
    let (writing, reading) = script.statements.split_at(writing);
    let snapshot = if writing.is_empty() {
        catalog.settled(intent(&script)).await?
    } else {
        let turn = catalog.queue(intent(&script));
        turn.wait().await?;
        run.make_room_to_plan(text).await;
        for (position, statement) in writing.iter().enumerate() {
            apply::apply(run, None, statement, &script, params).await?;
            if position % LONG_SCRIPT == LONG_SCRIPT - 1 {
                run.job.yield_now().await;
                pilaster_data::memory::check_cancelled()?;
            }
        }
        catalog.snapshot()
    };
    run.make_room_to_plan(text).await;
    let mut last = None;
    for statement in reading {
        last = apply::apply(run, Some(&snapshot), statement, &script, params).await?;
    }
    Ok(last)
}

/// Names a table or view, in the place of any that has the name.
pub(crate) async fn register(run: &Run, name: &str, contents: Contents) -> Result<()> {
    let views = if matches!(contents, Contents::Table(_)) { Vec::new() } else { vec![name] };
    let turn = run.session.catalog.queue(Intent { writes: vec![name], views, ..Intent::default() });
    turn.wait().await?;
    run.session.catalog.insert(name, contents);
    Ok(())
}

/// The one SELECT of a lazy query.
pub(crate) struct Select {
    script: Arc<Script>,
    params: Params,
}

impl Select {
    pub fn parse(run: &Run, text: &str, params: Params) -> Result<Select> {
        let script = run.session.parsed.get(text)?;
        if !matches!(script.statements[..], [Statement::Query(_)]) {
            bail!(Syntax, "sql() takes exactly one SELECT; use execute() for other statements");
        }
        script.check_params(&params)?;
        Ok(Select { script, params })
    }

    /// The catalog, once the earlier writes to the tables that these queries name are done.
    pub async fn catalog(run: &Run, selects: &[Select]) -> Result<Snapshot> {
        if selects.is_empty() {
            return Ok(Snapshot::default());
        }
        let reads = selects.iter().flat_map(|select| &select.script.words).map(String::as_str).collect();
        run.session.catalog.settled(Intent { reads, ..Intent::default() }).await
    }

    pub fn bind(&self, run: &Run, catalog: &Snapshot, tables: &[(String, Plan)]) -> Result<Relation> {
        let Statement::Query(query) = &self.script.statements[0] else { unreachable!("checked when parsed") };
        // Fluent verbs that follow know nothing of SQL's table names.
        Ok(Relation::new(query.bind(Names::new(run, catalog).environment(&self.params), tables)?.finish()))
    }
}
