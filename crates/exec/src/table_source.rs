//! A table as a source: its statistics, and a scan that skips rows by their ranges.

use std::ops::{Bound, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_compute::groups::Grouper;
use pilaster_compute::{bounds, select};
use pilaster_data::source::{ColumnRange, Morsel, Scan, ScanRequest, Source, Statistics};
use pilaster_data::{
    BLOCK_ROWS, Batch, Buf, Column, Native, Physical, Result, Scalar, Schema, Table, ZONE_ROWS, with_native,
};

#[derive(Debug)]
pub struct TableSource(Table);

impl TableSource {
    pub fn new(table: Table) -> TableSource {
        TableSource(table)
    }
}

impl Source for TableSource {
    fn describe(&self) -> String {
        format!("table of {} rows", self.0.len())
    }

    fn schema(&self) -> &Schema {
        self.0.schema()
    }

    fn estimated_rows(&self) -> usize {
        self.0.len()
    }

    fn statistics(&self, column: usize) -> Statistics {
        let largest =
            self.0.segments().iter().max_by_key(|segment| segment.len).map(|segment| &segment.columns[column]);
        let Some(column) = largest.filter(|column| !column.is_empty()) else { return Statistics::default() };
        let range = bounds::cached(column).map(|zone| (zone.min as f64, zone.max as f64));
        let rows = self.0.len() as f64;
        let distinct = match (column.dictionary(), range) {
            (Some(dictionary), _) => Some(dictionary.labels.len() as f64),
            // Integers that could fill their range many times over mostly do.
            (_, Some((min, max))) if (max - min) * 8.0 < rows => Some(max - min + 1.0),
            _ => sampled_distinct(column).ok().map(|distinct| {
                let values = range.map_or(rows, |(min, max)| max - min + 1.0);
                (distinct * rows / column.len() as f64).min(values)
            }),
        };
        Statistics { distinct: distinct.map(|distinct| distinct.clamp(1.0, rows)), range }
    }

    fn as_table(&self) -> Option<&Table> {
        Some(&self.0)
    }

    fn scan(&self, request: ScanRequest) -> Result<Box<dyn Scan>> {
        Ok(scan_table(&self.0, request, 8 * BLOCK_ROWS, BLOCK_ROWS, None))
    }
}

/// Estimates from short runs of rows: repeats within a run show clustering, and repeats across runs a small domain.
fn sampled_distinct(column: &Column) -> Result<f64> {
    const RUNS: usize = 64;
    const RUN_ROWS: usize = 16;
    let (len, sampled) = (column.len(), column.len().min(RUNS * RUN_ROWS));
    let rows = Buf::collect(
        (0..sampled).map(|at| if sampled == len { at } else { at / RUN_ROWS * (len / RUNS) + at % RUN_ROWS } as u32),
    )?;
    let mut grouper = Grouper::new([column.dtype().clone()]);
    let groups = grouper.assign(&[select::take(column, &rows)?])?;
    let (runs, distinct) = (groups.chunk_by(|a, b| a == b).count() as f64, grouper.len() as f64);
    let unrepeated = len as f64 * runs / sampled as f64;
    Ok(match runs - distinct {
        _ if sampled == len || distinct * 4.0 < runs => distinct,
        0.0 => unrepeated,
        collisions => (runs * runs / (2.0 * collisions)).clamp(distinct, unrepeated),
    })
}

/// With `whole_runs_of`, equal neighbours in that column are never in different morsels of a segment.
pub fn scan_table(
    table: &Table,
    request: ScanRequest,
    morsel_rows: usize,
    block_rows: usize,
    whole_runs_of: Option<usize>,
) -> Box<dyn Scan> {
    // A column of vectors is far wider than others, and would make blocks outgrow the cache.
    let widest = request.columns.iter().map(|&column| table.schema()[column].dtype.width()).max().unwrap_or(0);
    let shrink = (widest / 128).max(1);
    let (morsel_rows, block_rows) = (morsel_rows.div_ceil(shrink), block_rows.div_ceil(shrink));
    let cut = |(segment, batch): (usize, &Batch)| {
        let mut morsels = Vec::new();
        let mut start = 0;
        while start < batch.len {
            let least = batch.len.min(start + morsel_rows);
            let end = whole_runs_of.map_or(least, |column| end_of_run(&batch.columns[column], least - 1));
            morsels.push((segment, start..end));
            start = end;
        }
        morsels
    };
    let morsels = table.segments().iter().enumerate().flat_map(cut).collect();
    Box::new(TableScan { shared: Arc::new((table.clone(), request)), morsels, block_rows, next: AtomicUsize::new(0) })
}

/// The row after the last one that equals `row`, in an ascending column.
fn end_of_run(column: &Column, row: usize) -> usize {
    with_native!(column.dtype().physical().unwrap_or(Physical::I64), T => {
        let rest = &column.values::<T>()[row..];
        let reach = (0..).map(|power| 16 << power).find(|&reach| rest.get(reach) != rest.first()).unwrap_or(0);
        row + rest[..rest.len().min(reach)].partition_point(|value| value.same(rest[0])).max(1)
    })
}

struct TableScan {
    shared: Arc<(Table, ScanRequest)>,
    morsels: Vec<(usize, Range<usize>)>,
    block_rows: usize,
    next: AtomicUsize,
}

impl Scan for TableScan {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let index = self.next.fetch_add(1, Relaxed);
        let Some((segment, mut rows)) = self.morsels.get(index).cloned() else { return Ok(None) };
        let (shared, block_rows) = (self.shared.clone(), self.block_rows);
        let batch = &shared.0.segments()[segment];
        if batch.len > ZONE_ROWS
            && shared.1.ranges.iter().any(|range| excludes(range, &batch.columns[range.column].slice(rows.clone())))
        {
            rows.end = rows.start;
        }
        let block = move |start: usize| {
            let (batch, rows) = (&shared.0.segments()[segment], start..rows.end.min(start + block_rows));
            Ok(Batch::new(
                shared.1.columns.iter().map(|&column| batch.columns[column].slice(rows.clone())).collect(),
                rows.len(),
            ))
        };
        Ok(Some(Morsel { index, batches: Box::new((rows.start..rows.end).step_by(block_rows).map(block)) }))
    }

    fn estimated_morsels(&self) -> usize {
        self.morsels.len()
    }
}

fn excludes(range: &ColumnRange, column: &Column) -> bool {
    let Some(zone) = bounds::cached(column) else { return false };
    let (min, max) = (i128::from(zone.min), i128::from(zone.max));
    let below = match range.low {
        Bound::Included(Scalar::Int(low)) => max < low,
        Bound::Excluded(Scalar::Int(low)) => max <= low,
        _ => false,
    };
    let above = match range.high {
        Bound::Included(Scalar::Int(high)) => min > high,
        Bound::Excluded(Scalar::Int(high)) => min >= high,
        _ => false,
    };
    below || above
}
