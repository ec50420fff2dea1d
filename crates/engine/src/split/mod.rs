//! What the engines of a SplitEngine do for it. `lib/split/` sends these steps to the workers and to the local engine.
//!
//! All of them build the same plan from the same query, the workers over their parts and the local engine over a table
//! with that schema and no rows, and each runs its own half of `pilaster_plan::split::cut`.

mod deal;
pub(crate) mod parcel;
mod reading;

use std::sync::Arc;

use pilaster_data::source::Source;
use pilaster_data::{Buffer, Result, Table, bail};
use pilaster_exec::{TableSource, Yield};
use pilaster_frontend::fluent;
use pilaster_plan::Plan;
use pilaster_plan::builder::Relation;
use pilaster_plan::split::{Cut, cut, positioned};
use serde::Deserialize;

use crate::actions::{Action, held, on_query};
use crate::query::Query;
use crate::run::Run;
use crate::{Reply, Resource};
use parcel::{Parcel, pack, receive};
pub(crate) use reading::with_position;
use reading::{DealtScan, unless_misguessed};

/// A step that cannot be taken as asked gives an empty reply: see each.
#[derive(Deserialize)]
pub(crate) struct Request {
    step: Step,
    /// Each is a token, or else the request's next buffer.
    #[serde(default)]
    parcels: Vec<Option<u64>>,
    #[serde(default)]
    give: Give,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    /// The parcel's table, or else the input's.
    Pass,
    /// A part without rows, for the parcel or else the input.
    Template,
    /// One worker's part of the same.
    Deal { worker: usize, workers: usize },
    /// A worker's answer to the query. The parcels are the query's further tables.
    Partial,
    /// A worker's part of the query's rows, likewise. Empty if the rows depend on other workers'.
    Keep,
    /// The query's result, from the workers' answers.
    Merge,
    /// Posts a scan of the files that the query reads. With a parcel, an earlier scan whose types proved wrong.
    Open { workers: usize },
    /// One worker's part of the scan. Empty if the types prove wrong.
    Read { worker: usize },
    /// Ends a scan that has been read, with its notices and a blank text. Empty if the types prove wrong.
    Close,
}

/// What becomes of a step's table.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Give {
    #[default]
    Handle,
    /// For the process with this key.
    Parcel(u64),
    Action(Box<Action>),
}

pub(crate) async fn perform(
    run: &Run,
    request: Request,
    steps: fluent::Query,
    mut inputs: Vec<Resource>,
    buffers: Vec<Buffer>,
) -> Result<Reply> {
    let mut buffers = buffers.into_iter();
    let mut parcels = Vec::with_capacity(request.parcels.len());
    for token in request.parcels {
        parcels.push(receive(run, token, &mut buffers).await?);
    }
    let scan = if let [Parcel::Scan(scan)] = &parcels[..] { Some(scan.clone()) } else { None };
    let tables = parcels.into_iter().filter(|_| scan.is_none()).map(Parcel::into_table);
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let subject = || tables.first().map_or_else(|| inputs[0].table(), Ok);
    let table = match (request.step, scan) {
        (Step::Pass, _) => Some(subject()?.clone()),
        (Step::Template, Some(scan)) => Some(Table::new(with_position(scan.source.schema()), Vec::new())?),
        (Step::Template, None) => Some(Table::new(with_position(subject()?.schema()), Vec::new())?),
        (Step::Deal { worker, workers }, _) => Some(deal::deal(&run.job, subject()?, worker, workers).await?),
        (step @ (Step::Partial | Step::Keep), _) => {
            inputs.extend(tables.into_iter().map(Resource::Table));
            let query = Query::parse(run, steps, inputs, None)?;
            if matches!(step, Step::Keep) { keep(run, &query).await? } else { Some(partial(run, &query).await?) }
        }
        (Step::Merge, _) => Some(merge(run, &Query::parse(run, steps, inputs, None)?, tables).await?),
        (Step::Open { workers }, None) => {
            let query = Query::parse(run, steps, inputs, buffers.next())?;
            return open(run, run.source(&|| query.plan(run)).await?, workers).await;
        }
        (Step::Open { workers }, Some(scan)) => return open(run, settled(run, &*scan.source).await?, workers).await,
        (Step::Read { worker }, Some(scan)) => unless_misguessed(scan.read(&run.job, worker).await)?,
        (Step::Close, Some(scan)) => {
            run.job.move_to_pool().await;
            let Some(()) = unless_misguessed(scan.finish())? else { return Ok(Reply::default()) };
            run.sources.announce(&*scan.source, Some(0));
            return Ok(Reply { text: Some(String::new()), ..Reply::default() });
        }
        (Step::Read { .. } | Step::Close, None) => bail!(Internal, "the parcel is not a scan"),
    };
    match (table, request.give) {
        (None, _) => Ok(Reply::default()),
        (Some(table), Give::Handle) => held(table),
        (Some(table), Give::Parcel(receiver)) => pack(run, table, receiver).await,
        (Some(table), Give::Action(action)) => {
            let query = Query::parse(run, fluent::Query::of_table(0), vec![Resource::Table(table)], None)?;
            on_query(run, *action, query).await
        }
    }
}

fn scan_of(source: Arc<dyn Source>) -> Plan {
    Relation::scan(source).finish()
}

/// Runs a plan that reads no files.
async fn collect(run: &Run, plan: Plan) -> Result<Table> {
    pilaster_exec::collect(&run.job, &run.optimize(plan)?).await
}

/// One worker's answer: the states of its groups, or the rows that may be part of the result.
pub(crate) async fn partial(run: &Run, query: &Query) -> Result<Table> {
    match cut(query.plan(run)?)? {
        Cut { partial, grouping: None, .. } => collect(run, partial).await,
        Cut { partial, grouping: Some(grouping), .. } => {
            pilaster_exec::aggregate_rows(&run.job, &run.optimize(partial)?, &grouping).await
        }
    }
}

/// The result, from the answers of all workers.
pub(crate) async fn merge(run: &Run, query: &Query, answers: Vec<Table>) -> Result<Table> {
    let Cut { grouping, rest, .. } = cut(query.plan(run)?)?;
    let mut table = stacked(answers)?;
    if let Some(grouping) = grouping {
        table = pilaster_exec::merge_states(&run.job, &table, &grouping, Yield::Results).await?;
    }
    collect(run, rest.over(Arc::new(TableSource::new(table)))).await
}

fn stacked(tables: Vec<Table>) -> Result<Table> {
    let Some(first) = tables.first() else { bail!(Internal, "there are no answers to merge") };
    let segments = tables.iter().flat_map(Table::segments).filter(|segment| segment.len > 0);
    Table::new(first.schema().clone(), segments.cloned().collect())
}

async fn keep(run: &Run, query: &Query) -> Result<Option<Table>> {
    let Some(plan) = positioned(query.plan(run)?)? else { return Ok(None) };
    collect(run, plan).await.map(Some)
}

async fn open(run: &Run, source: Arc<dyn Source>, workers: usize) -> Result<Reply> {
    run.job.move_to_pool().await;
    let scan = match unless_misguessed(DealtScan::new(source.clone(), workers))? {
        Some(scan) => scan,
        None => DealtScan::new(settled(run, &*source).await?, workers)?,
    };
    Ok(Parcel::Scan(Arc::new(scan)).post(run))
}

/// The source with the types that all its rows agree on.
async fn settled(run: &Run, source: &dyn Source) -> Result<Arc<dyn Source>> {
    run.job.move_to_pool().await;
    let Some(pass) = source.settle()? else { bail!(BadInput, "the input changed while it was being read") };
    pilaster_exec::drain(&run.job, &*pass).await?;
    pass.settled()
}
