//! What the engines of a SplitEngine do for a StreamTable. `lib/stream/` sends these steps.
//!
//! A feed's bytes are cut into pieces, and a worker decodes each into its [`Store`], where it waits. Once the pieces
//! before it are decoded too, it is given its row numbers and published, so all workers show the same moment.

mod store;
mod time;
mod window;

use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::{Batch, Buffer, Column, DType, Field, Heap, Result, Schema, Table, bail};
use pilaster_frontend::fluent;
use pilaster_io::feed::{Feed, FeedFormat, Fields, Piece, Rejects};
use serde::Deserialize;
use serde_json::json;

use crate::actions::held;
use crate::query::Query;
use crate::run::Run;
use crate::split::parcel::{pack, receive};
use crate::{Reply, Resource};
use store::Publication;
pub use store::Store;
use time::Timing;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Definition {
    columns: Vec<(String, String)>,
    format: FeedFormat,
    header: bool,
    /// Set if rows are kept by their time.
    timing: Option<Timing>,
}

impl Definition {
    fn schema(&self) -> Result<Schema> {
        let field = |(name, dtype): &(String, String)| match dtype.parse() {
            Ok(dtype) => Ok(Field::new(&**name, dtype)),
            Err(error) => Err(pilaster_data::Error::context(error, format_args!("column \"{name}\""))),
        };
        self.columns.iter().map(field).collect()
    }
}

/// Most steps act on the first input that is not staged bytes. They stay on the engine thread, which takes them in order.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    /// A worker's part without rows.
    Template(Definition),
    OpenFeed(Definition),
    OpenStore(Definition),
    /// Gives the feed the request's buffers, and packs the piece that they complete for the receiver.
    Cut {
        /// Where pushes start in the bytes.
        #[serde(default)]
        starts: Vec<usize>,
        last: bool,
        receiver: u64,
    },
    /// Forgets what the feed has of an unfinished record.
    Restart,
    /// Puts a piece in the store. It is text if it has `fields`.
    Decode {
        parcel: Option<u64>,
        fields: Option<Fields>,
    },
    /// Gives the store's rows.
    Publish(Publication),
    /// Gives the rows that were published last, or all that are kept, and their times.
    Watch {
        timing: Timing,
        whole: bool,
    },
    /// The query's states over its own input, which has no rows.
    OpenWindow,
    /// A window's states with those in the parcels, and without the slices before `from`.
    Fold {
        parcels: Vec<Option<u64>>,
        from: Option<f64>,
    },
    /// The query's result from some slices of a window's states.
    Read {
        from: f64,
        to: f64,
        series: bool,
    },
}

pub(crate) async fn perform(
    run: &Run,
    step: Step,
    steps: fluent::Query,
    inputs: Vec<Resource>,
    buffers: Vec<Buffer>,
) -> Result<Reply> {
    let reply =
        |resource, text: serde_json::Value| Reply { resource, text: Some(text.to_string()), ..Reply::default() };
    let query = || Query::parse(run, steps, inputs.clone(), None);
    Ok(match (step, inputs.iter().find(|input| !matches!(input, Resource::Staging(_)))) {
        (Step::Template(definition), _) => held(Store::new(definition)?.table()?)?,
        (Step::OpenFeed(definition), _) => {
            let feed = Feed::new(definition.format, definition.schema()?, definition.header);
            reply(Some(Resource::Feed(Arc::new(Mutex::new(feed)))), json!(null))
        }
        (Step::OpenStore(definition), _) => {
            reply(Some(Resource::Store(Arc::new(Mutex::new(Store::new(definition)?)))), json!(null))
        }
        (Step::Cut { starts, last, receiver }, Some(Resource::Feed(feed))) => {
            let mut rejects = Rejects::default();
            let piece = feed.lock().push(&buffers, &starts, last, &mut rejects)?;
            let (table, fields) = as_table(piece)?;
            let packed = if table.is_empty() { Reply::default() } else { pack(run, table, receiver).await? };
            let text = json!({ "rejects": rejects, "fields": fields, "token": packed.text });
            Reply { bytes: packed.bytes, ..reply(None, text) }
        }
        (Step::Restart, Some(Resource::Feed(feed))) => {
            feed.lock().restart();
            Reply::default()
        }
        (Step::Decode { parcel, fields }, Some(Resource::Store(store))) => {
            let piece = receive(run, parcel, &mut buffers.into_iter()).await?.into_table()?;
            reply(None, json!(store.lock().decode(&piece, fields.as_ref())?))
        }
        (Step::Publish(publication), Some(Resource::Store(store))) => {
            let table = store.lock().publish(&publication)?;
            let rows = json!(table.len());
            reply(Some(Resource::Table(table)), rows)
        }
        (Step::Watch { timing, whole }, Some(Resource::Store(store))) => {
            let table = if whole { store.lock().table()? } else { store.lock().fresh()? };
            let runs = json!(timing.runs(&table)?);
            reply(Some(Resource::Table(table)), runs)
        }
        (Step::OpenWindow, _) => held(window::open(run, &query()?).await?)?,
        (Step::Fold { parcels, from }, Some(states)) => {
            let (mut buffers, mut added) = (buffers.into_iter(), Vec::new());
            for parcel in parcels {
                added.push(receive(run, parcel, &mut buffers).await?.into_table()?);
            }
            held(window::fold(run, &query()?, states.table()?, added, from.unwrap_or(f64::MIN)).await?)?
        }
        (Step::Read { from, to, series }, Some(states)) => {
            held(window::read(run, &query()?, states.table()?, from..=to, series).await?)?
        }
        _ => bail!(Internal, "the handle does not suit the step"),
    })
}

/// Text travels as a column of bytes.
fn as_table(piece: Piece) -> Result<(Table, Option<Fields>)> {
    let (batches, fields) = match piece {
        Piece::Rows(batches) => (batches, None),
        Piece::Text(text, fields) => {
            let len = text.len();
            (vec![Batch::new(vec![Column::from_parts(DType::U8, 1, text, Heap::None)], len)], Some(fields))
        }
    };
    let columns = batches.iter().take(1).flat_map(|batch| &batch.columns).enumerate();
    let schema = columns.map(|(number, column)| Field::new(number.to_string(), column.dtype().clone())).collect();
    Ok((Table::new(schema, batches)?, fields))
}
