//! Expression programs, operators, pipelines and the scheduler.

mod explain;
mod lower;
mod operators;
mod pipeline;
mod program;
mod row_limit;
mod scheduler;
mod table_source;

use pilaster_data::source::{Scan, Writer};
use pilaster_data::{Batch, Buffer, Field, Result, Schema, Table};
use pilaster_plan::Plan;

pub use explain::explain;
use lower::Lowering;
pub use operators::aggregate::halves::{Yield, aggregate_rows, merge_states};
pub use operators::deliver::Receiver;
use pipeline::Stream;
pub use scheduler::{Job, JobOptions, available_threads, start};
pub use table_source::TableSource;

/// The names and types of a plan's result.
pub fn schema_of(plan: &Plan) -> Schema {
    plan.output().into_iter().map(|var| Field::new(var.name, var.dtype)).collect()
}

/// Runs a plan into a table with one contiguous buffer a column.
pub async fn collect(job: &Job, plan: &Plan) -> Result<Table> {
    row_limit::check(plan)?;
    let rows = operators::collect::collect(job, Lowering::new(job).open_all(plan).await?).await?;
    let columns = rows.columns.iter().map(pilaster_compute::concat::compact).collect::<Result<_>>()?;
    Table::new(schema_of(plan), vec![Batch::new(columns, rows.len)])
}

/// Runs a plan into a writer, and finishes it. Gives the rows written, and the bytes of a writer to memory.
pub async fn write(job: &Job, plan: &Plan, writer: &dyn Writer) -> Result<(usize, Option<Buffer>)> {
    let rows = operators::deliver::write(job, Lowering::new(job).open_all(plan).await?, writer).await?;
    Ok((rows, writer.finish()?))
}

/// Runs a plan into tables of `rows` rows, the last one shorter. While the receiver is full it holds no thread.
pub async fn stream(job: &Job, plan: &Plan, rows: usize, receiver: &dyn Receiver) -> Result<()> {
    let stream = Lowering::new(job).open_all(plan).await?;
    operators::deliver::send(job, stream, schema_of(plan), rows, receiver).await
}

/// Reads a scan to its end for its side effects, as a types pass needs.
pub async fn drain(job: &Job, scan: &dyn Scan) -> Result<()> {
    operators::collect::discard(job, Stream::borrowing(scan)).await
}
