//! What each statement does. One that writes changes the catalog last, in one step.

use std::sync::Arc;

use pilaster_data::{Batch, Column, DType, Error, Field, Result, Scalar, Table, bail};
use pilaster_frontend::Params;
use pilaster_frontend::sql::{IfExists, Query, Script, Statement, Tables};
use pilaster_io::Destination;
use pilaster_plan::builder::Builder;

use super::names::{Names, format_of};
use crate::catalog::{Contents, Entry, Snapshot, Stored};
use crate::run::Run;

/// Reads the catalog as it is now, unless given a `snapshot`.
pub(super) async fn apply(
    run: &Run,
    snapshot: Option<&Snapshot>,
    statement: &Statement,
    script: &Script,
    params: &Params,
) -> Result<Option<Table>> {
    let catalog = snapshot.cloned().unwrap_or_else(|| run.session.catalog.snapshot());
    let names = Names::new(run, &catalog);
    let bind = |query: &Query| query.bind(names.environment(params), &[]);
    let plan = |query: &Query| Ok(bind(query)?.finish());
    let (name, contents) = match statement {
        Statement::Query(query) => return run.collect(&|| plan(query)).await.map(Some),
        Statement::Summarize(query) => {
            return run.collect(&|| Ok(bind(query)?.describe(Builder::new(run.library()))?.finish())).await.map(Some);
        }
        Statement::Describe(query) => {
            let schema = run.schema(&|| plan(query)).await?;
            let names = schema.iter().map(|field| field.name.to_string()).collect();
            let types = schema.iter().map(|field| field.dtype.to_string()).collect();
            return text_table([("column_name", names), ("column_type", types)]);
        }
        Statement::ShowTables => return text_table([("name", catalog.names())]),
        Statement::Explain { query, analyze } => {
            let text = run.explain(&|| plan(query), *analyze).await?;
            return text_table([("plan", text.lines().map(str::to_owned).collect())]);
        }
        Statement::Copy(copy) => {
            let (path, format, options) = copy.destination(names.environment(params))?;
            let format = format_of(format.as_deref(), &path)?;
            run.write(&|| plan(&copy.query), format, &Destination::Path(path), &options.into(), true).await?;
            return Ok(None);
        }
        Statement::Drop { names, views, if_exists } => {
            for name in names.iter().filter(|name| !if_exists || catalog.get(name).is_some()) {
                check_kind(find(&catalog, name)?, *views)?;
            }
            run.session.catalog.remove(names);
            return Ok(None);
        }
        Statement::CreateTable { name, existing, .. }
        | Statement::CreateTableAs { name, existing, .. }
        | Statement::CreateView { name, existing, .. }
            if !may_create(&catalog, name, *existing, matches!(statement, Statement::CreateView { .. }))? =>
        {
            return Ok(None);
        }
        Statement::CreateTable { name, columns, .. } => {
            (name.clone(), Contents::Table(Stored::empty(columns.bind(names.environment(params))?)?))
        }
        Statement::CreateTableAs { name, query, .. } => {
            (name.clone(), Contents::Table(run.collect(&|| plan(query)).await?.into()))
        }
        Statement::CreateView { name, query, .. } => {
            run.names(&|| plan(query)).await?;
            let words = script.words.clone();
            (name.clone(), Contents::SqlView { query: query.clone(), params: params.clone(), words })
        }
        Statement::CreateGraph { name, graph, existing } => {
            match (catalog.get(name), existing) {
                (None, _) => {}
                (Some(_), IfExists::Replace) => drop(names.graph(name)?),
                _ if !may_create(&catalog, name, *existing, true)? => return Ok(None),
                _ => {}
            }
            graph.check(names.environment(params))?;
            (name.clone(), Contents::Graph { graph: graph.instance(), words: script.words.clone() })
        }
        Statement::DropGraph { name, if_exists } => {
            if !if_exists || catalog.get(name).is_some() {
                names.graph(name)?;
                run.session.catalog.remove(std::slice::from_ref(name));
            }
            return Ok(None);
        }
        Statement::Change(change) => {
            let Entry { name, contents } = find(&catalog, &change.table)?;
            let Contents::Table(stored) = contents else {
                bail!(Type, "\"{name}\" is a view, whose rows cannot be changed")
            };
            let rows = run.collect(&|| change.bind(names.environment(params), &stored.columns)).await?;
            (name.clone(), Contents::Table(stored.with_rows(&rows, change.appends())?))
        }
    };
    // While a snapshot is held, a write must copy the whole map.
    drop(catalog);
    run.session.catalog.insert(&name, contents);
    Ok(None)
}

fn find<'c>(catalog: &'c Snapshot, name: &str) -> Result<&'c Entry> {
    catalog.get(name).ok_or_else(|| Error::unknown("table", name, catalog.names().iter().map(String::as_str)))
}

fn check_kind(Entry { name, contents }: &Entry, view: bool) -> Result<()> {
    match (matches!(contents, Contents::Table(_)), view) {
        _ if matches!(contents, Contents::Graph { .. }) => {
            bail!(Type, "\"{name}\" is a graph; DROP PROPERTY GRAPH removes it")
        }
        (true, true) => bail!(Type, "\"{name}\" is a table, not a view; DROP TABLE removes it"),
        (false, false) => bail!(Type, "\"{name}\" is a view, not a table; DROP VIEW removes it"),
        _ => Ok(()),
    }
}

fn may_create(catalog: &Snapshot, name: &str, existing: IfExists, view: bool) -> Result<bool> {
    match (catalog.get(name), existing) {
        (None, _) => Ok(true),
        (Some(_), IfExists::Keep) => Ok(false),
        (Some(entry), IfExists::Replace) => check_kind(entry, view).map(|()| true),
        (Some(_), IfExists::Fail) => bail!(BadInput, "\"{name}\" already exists; use OR REPLACE or IF NOT EXISTS"),
    }
}

fn text_table<const N: usize>(columns: [(&str, Vec<String>); N]) -> Result<Option<Table>> {
    let schema: Arc<[Field]> = columns.iter().map(|(name, _)| Field::new(*name, DType::String)).collect();
    let column = |(_, values): &(_, Vec<String>)| {
        let values: Vec<Scalar> = values.iter().map(|value| Scalar::Text(value.as_str().into())).collect();
        Column::from_scalars(&DType::String, &values)
    };
    let rows = Batch::new(columns.iter().map(column).collect::<Result<_>>()?, columns[0].1.len());
    Table::new(schema, vec![rows]).map(Some)
}
