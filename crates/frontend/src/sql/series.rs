//! `range` and `generate_series` in FROM: a source of evenly spaced integers, and the timestamps made from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pilaster_data::source::{Morsel, Scan, ScanRequest, Source};
use pilaster_data::{BLOCK_ROWS, Batch, Buf, Column, DType, Field, Interval, Result, Scalar, Schema, bail};
use pilaster_plan::builder::{Binder, Relation, Scope, Term};

use super::planner::{Planner, refuse};

const MORSEL_ROWS: usize = 32 * BLOCK_ROWS;

impl Planner<'_> {
    pub fn series(&self, function: &str, arguments: &[Term]) -> Result<Relation> {
        if let [start, end, step] = arguments
            && Binder::new(self.builder(None), &Scope::default()).value(step)?.dtype() == &DType::Interval
        {
            return self.timestamps(function, start, end, step);
        }
        let bounds = arguments.iter().map(|bound| self.constant(bound, &DType::I64));
        Ok(Relation::scan(Series::open(function, &bounds.collect::<Result<Vec<_>>>()?)?))
    }

    fn timestamps(&self, function: &str, start: &Term, end: &Term, step: &Term) -> Result<Relation> {
        let number = |term: &Term, dtype: &DType| match self.constant(term, dtype)?.as_int() {
            Some(number) => Ok(number),
            None => bail!(Type, "{function} takes no null"),
        };
        let (first, last) = (number(start, &DType::TIMESTAMP)?, number(end, &DType::TIMESTAMP)?);
        let packed = number(step, &DType::Interval)?;
        let [start, end] = [first, last].map(|micros| Term::value(DType::TIMESTAMP, Scalar::Int(micros)));
        let Interval { months, days, micros } = Interval::unpack(packed);
        let (span, stride) = if months == 0 {
            (last - first, i128::from(days) * i128::from(Interval::MICROS_PER_DAY) + i128::from(micros))
        } else {
            // In these cases, adding a step several times differs from adding its multiple.
            refuse(&[
                (days != 0 || micros != 0, "a step that mixes months with days or times"),
                (
                    number(&Term::call("day", vec![start.clone()]), &DType::I64)? > 28,
                    "a step of months from after the 28th",
                ),
            ])?;
            let span = Term::call("dateDiff", vec![start.clone(), end.clone(), Term::text("month")]);
            (number(&span, &DType::I64)?, months.into())
        };
        if stride == 0 {
            bail!(Type, "the step of {function} cannot be 0");
        }
        let counts = Relation::scan(Series::open("range", &[Scalar::Int(span / stride + 1)])?);
        let offset = Term::call("mul", vec![Term::value(DType::Interval, Scalar::Int(packed)), Term::column("range")]);
        let times = counts.select(self.builder(None), &[Term::call("add", vec![start, offset]).alias(function)])?;
        let comparison = match (function, stride > 0) {
            ("range", true) => "lt",
            ("range", false) => "gt",
            (_, true) => "le",
            (_, false) => "ge",
        };
        times.filter(self.builder(None), &Term::call(comparison, vec![Term::column(function), end]))
    }
}

#[derive(Clone, Debug)]
struct Series {
    schema: Schema,
    start: i64,
    step: i64,
    len: usize,
}

impl Series {
    /// `range` stops before its end, and `generate_series` at it.
    fn open(function: &str, arguments: &[Scalar]) -> Result<Arc<dyn Source>> {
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

    fn exact_rows(&self) -> Option<usize> {
        Some(self.len)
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
