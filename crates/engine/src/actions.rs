//! What a request can ask for, and the reply that each action gives.

use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_compute::concat::concat_batches;
use pilaster_data::{Buffer, Result, Schema, Table, bail, error};
use pilaster_frontend::fluent;
use pilaster_io::{Destination, Format};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::batches::{Batches, Next};
use crate::query::Query;
use crate::run::Run;
use crate::sources::Addressed;
use crate::values::{Forms, Import};
use crate::{Reader, Reply, Resource, live, split, statement};

/// Work on more values than this leaves the engine thread to other requests.
const INLINE_VALUES: usize = 1 << 18;

#[derive(Deserialize)]
struct Body {
    action: Action,
    query: fluent::Query,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Action {
    Collect,
    /// The query's rows, to become JavaScript values.
    Values(Forms),
    /// One column of the first input, likewise. With `random`, no rows come until they are asked for.
    Column {
        index: usize,
        forms: Forms,
        random: bool,
    },
    Schema {
        settled: bool,
    },
    Explain {
        analyze: bool,
    },
    /// To memory, if there is no path.
    Write {
        format: Format,
        path: Option<String>,
        options: Value,
    },
    Stream {
        rows: usize,
    },
    /// The next table of the first input, which is a stream.
    Next,
    Import(Import),
    Execute {
        text: String,
        #[serde(default)]
        params: Value,
    },
    /// Gives the query this name in the catalog.
    Register(String),
    TableNames,
    Split(split::Request),
    Live(live::Step),
}

pub(crate) async fn perform(run: &Run, json: &str, inputs: Vec<Resource>, tails: Vec<Buffer>) -> Result<Reply> {
    let mut parser = serde_json::Deserializer::from_str(json);
    // JavaScript has limited the nesting of values, and expressions and steps are flat.
    parser.disable_recursion_limit();
    let body = Body::deserialize(&mut parser).map_err(|cause| error!(Internal, "a malformed request: {cause}"))?;
    let staging = if let Some(Resource::Staging(staging)) = inputs.first() { Some(staging.clone()) } else { None };
    let mut buffers = if let Some(staging) = &staging { staging.complete(tails)? } else { tails };
    let reply = match body.action {
        Action::Column { index, forms, random } => {
            let table = inputs[0].table()?;
            let column = table.segments()[0].select(&[index]);
            values(run, &Table::new([table.schema()[index].clone()].into(), vec![column])?, forms, random).await?
        }
        Action::Next => {
            let Resource::Batches(batches) = &inputs[0] else { bail!(Internal, "the handle is not a stream") };
            return Ok(match batches.next().await? {
                Next::Table(table) => held(table)?,
                Next::End(notices) => with_notices(Reply::default(), &notices),
            });
        }
        Action::Import(import) => {
            make_room(run, buffers.iter().map(|buffer| buffer.len() / 8).sum()).await;
            held(import.table(&buffers)?)?
        }
        Action::Execute { text, params } => {
            let rows = statement::execute(run, &text, &fluent::params(run.library(), &params)?).await?;
            rows.map(held).transpose()?.unwrap_or_default()
        }
        Action::Register(name) => {
            let query = Query::parse(run, body.query, inputs, buffers.pop())?;
            statement::register(run, &name, query.into_contents()).await?;
            Reply::default()
        }
        Action::TableNames => text(&run.session.catalog.snapshot().names()),
        Action::Live(step) => live::perform(run, step, body.query, inputs, buffers).await?,
        Action::Split(request) => split::perform(run, request, body.query, inputs, buffers).await?,
        action => {
            let query = Query::new(run, body.query, inputs, buffers.pop()).await?;
            run.make_room_to_plan(json).await;
            on_query(run, action, query).await?
        }
    };
    staging.iter().for_each(|staging| staging.clear());
    Ok(with_notices(reply, &run.sources.take_notices()))
}

pub(crate) async fn on_query(run: &Run, action: Action, query: Query) -> Result<Reply> {
    let build = &|| query.plan(run);
    Ok(match action {
        Action::Collect => held(query.collect(run).await?)?,
        Action::Values(forms) => values(run, &query.collect(run).await?, forms, false).await?,
        Action::Schema { settled: true } => text(&fields(&run.schema(build).await?)),
        Action::Schema { settled: false } => text(&fields(&run.names(build).await?)),
        Action::Explain { analyze } => Reply { text: Some(run.explain(build, analyze).await?), ..Reply::default() },
        Action::Write { format, path, options } => {
            let destination = path.map_or(Destination::Memory, Destination::Path);
            Reply { bytes: run.write(build, format, &destination, &options, false).await?.1, ..Reply::default() }
        }
        Action::Stream { rows } => {
            let batches = Batches::start(&run.session, query, rows);
            Reply { resource: Some(Resource::Batches(Arc::new(batches))), ..Reply::default() }
        }
        _ => bail!(Internal, "the action takes no query"),
    })
}

async fn make_room(run: &Run, values: usize) {
    if values > INLINE_VALUES {
        run.job.move_to_pool().await;
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("replies hold only what JSON can")
}

fn text(value: &impl Serialize) -> Reply {
    Reply { text: Some(to_json(value)), ..Reply::default() }
}

fn fields(schema: &Schema) -> Vec<(&str, String)> {
    schema.iter().map(|field| (&*field.name, field.dtype.to_string())).collect()
}

fn with_notices(reply: Reply, notices: &[Addressed]) -> Reply {
    Reply { notices: (!notices.is_empty()).then(|| to_json(&notices)), ..reply }
}

/// A table for JavaScript to hold, whose `.data` needs one segment.
pub(crate) fn held(mut table: Table) -> Result<Reply> {
    if table.segments().len() > 1 {
        table = Table::new(table.schema().clone(), vec![concat_batches(table.segments())?])?;
    }
    let reply = text(&(table.len(), fields(table.schema())));
    Ok(Reply { resource: Some(Resource::Table(table)), ..reply })
}

/// The first packet comes with the reply, so a small result takes one crossing and leaves nothing to free.
async fn values(run: &Run, table: &Table, forms: Forms, random: bool) -> Result<Reply> {
    make_room(run, table.len() * table.schema().len()).await;
    let mut reader = Reader::new(table.segments()[0].clone(), forms)?;
    let mut reply = text(&reader.layout(table.schema()));
    let mut sent = 0;
    if !random {
        let (packet, rows) = reader.packet(0..table.len())?;
        (reply.bytes, sent) = (Some(packet), rows);
    }
    reply.resource = (sent < table.len()).then(|| Resource::Reader(Arc::new(Mutex::new(reader))));
    Ok(reply)
}
