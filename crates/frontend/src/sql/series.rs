//! `range` and `generate_series` in FROM: a source of evenly spaced integers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_data::source::{Morsel, Scan, ScanRequest, Source};
use pilaster_data::{BLOCK_ROWS, Batch, Buf, Column, DType, Field, Result, Scalar, Schema, bail};

const MORSEL_ROWS: usize = 32 * BLOCK_ROWS;

#[derive(Clone, Debug)]
pub(super) struct Series {
    schema: Schema,
    start: i64,
    step: i64,
    len: usize,
}

impl Series {
    /// `range` stops before its end, and `generate_series` at it.
    pub fn open(function: &str, arguments: &[Scalar]) -> Result<Arc<dyn Source>> {
        let (start, end, step) = match arguments.iter().map(Scalar::as_int).collect::<Vec<_>>()[..] {
            [Some(end)] => (0, end, 1),
            [Some(start), Some(end)] => (start, end, 1),
            [Some(start), Some(end), Some(step)] if step != 0 => (start, end, step),
            _ => bail!(Type, "{function} takes (end), (start, end) or (start, end, step): integers, the step not 0"),
        };
        let span = (end - start) * step.signum() + i128::from(function != "range");
        let len = (span.max(0) as u128).div_ceil(step.unsigned_abs()).min(isize::MAX as u128) as usize;
        let schema = Arc::new([Field::new(function, DType::I64)]);
        Ok(Arc::new(Series { schema, start: start as i64, step: step as i64, len }))
    }
}

impl Source for Series {
    fn describe(&self) -> String {
        format!("{} of {} integers", self.schema[0].name, self.len)
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn estimated_rows(&self) -> usize {
        self.len
    }

    fn scan(&self, request: ScanRequest) -> Result<Box<dyn Scan>> {
        Ok(Box::new(SeriesScan { series: self.clone(), columns: request.columns.len(), next: AtomicUsize::new(0) }))
    }
}

struct SeriesScan {
    series: Series,
    columns: usize,
    next: AtomicUsize,
}

impl Scan for SeriesScan {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let index = self.next.fetch_add(1, Relaxed);
        let (Series { start, step, len, .. }, columns) = (&self.series, self.columns);
        let (start, step, end) = (*start, *step, (*len).min((index + 1) * MORSEL_ROWS));
        let block = move |first: usize| {
            let rows = first..end.min(first + BLOCK_ROWS);
            let values = Buf::collect(rows.clone().map(|row| start.wrapping_add(step.wrapping_mul(row as i64))))?;
            Ok(Batch::new(vec![Column::new(DType::I64, values); columns], rows.len()))
        };
        let batches = Box::new((index * MORSEL_ROWS..end).step_by(BLOCK_ROWS).map(block));
        Ok((index < self.estimated_morsels()).then_some(Morsel { index, batches }))
    }

    fn estimated_morsels(&self) -> usize {
        self.series.len.div_ceil(MORSEL_ROWS)
    }
}
