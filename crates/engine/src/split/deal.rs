//! A worker's share of a table's rows.

use pilaster_compute::concat::{compact, concat_ranges};
use pilaster_data::{Batch, Buf, Column, DType, Result, Table};
use pilaster_exec::Job;

use super::reading::with_position;

/// Small enough that any run of rows, such as the last month of sorted data, lies on every worker.
const DEALT_ROWS: usize = 4096;

/// Every `workers`-th block of a table with one segment, and the rows' numbers as their positions.
pub(super) async fn deal(job: &Job, table: &Table, worker: usize, workers: usize) -> Result<Table> {
    let schema = with_position(table.schema());
    let starts = (worker * DEALT_ROWS..table.len()).step_by(workers * DEALT_ROWS);
    let blocks: Vec<_> = starts.map(|start| start..table.len().min(start + DEALT_ROWS)).collect();
    if blocks.is_empty() {
        return Table::new(schema, Vec::new());
    }
    job.move_to_pool().await;
    let mut columns = Vec::with_capacity(schema.len());
    for column in &table.segments()[0].columns {
        let pieces: Vec<_> = blocks.iter().map(|rows| (column, rows.clone())).collect();
        columns.push(compact(&concat_ranges(&pieces)?)?);
        job.yield_now().await;
    }
    let mut positions = Buf::with_capacity(blocks.iter().map(|rows| rows.len()).sum())?;
    blocks.into_iter().try_for_each(|rows| positions.extend(rows.map(|row| row as i64)))?;
    let len = positions.len();
    columns.push(Column::new(DType::I64, positions));
    Table::new(schema, vec![Batch::new(columns, len)])
}
