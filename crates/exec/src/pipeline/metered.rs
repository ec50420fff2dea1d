//! Counts and times the parts of a stream, for `explain({ analyze: true })`.

use std::sync::Arc;

use pilaster_data::source::{Morsel, Scan};
use pilaster_data::{Batch, Result};

use super::{Input, Operator, Pipeline, Step, Stream};
use crate::explain::Meter;

impl Stream<'_> {
    /// Charges the meter for the parts that have none yet, and has it count the rows that they yield.
    pub fn meter(&mut self, meter: &Arc<Meter>) {
        let metered = self.pipelines.drain(..).map(|Pipeline { mut input, mut operators, metered }| {
            if metered == 0 {
                input = Input::Owned(Box::new(Timed { inner: input, meter: meter.clone() }));
            }
            for operator in &mut operators[metered..] {
                *operator = Arc::new(Timed { inner: operator.clone(), meter: meter.clone() });
            }
            operators.push(Arc::new(Counter(meter.clone())));
            Pipeline { input, metered: operators.len(), operators }
        });
        self.pipelines = metered.collect();
    }

    /// As [`Stream::meter`], once the pass under construction is complete, so that measuring does not part it.
    pub fn meter_pass(&mut self, meter: Arc<Meter>) {
        self.pass_meter = Some(meter);
    }

    pub fn has_pass(&self) -> bool {
        self.pass.is_some()
    }
}

struct Timed<T> {
    inner: T,
    meter: Arc<Meter>,
}

impl Scan for Timed<Input<'_>> {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        Ok(self.meter.time(|| self.inner.scan().next_morsel())?.map(|Morsel { index, mut batches }| {
            let meter = self.meter.clone();
            Morsel { index, batches: Box::new(std::iter::from_fn(move || meter.time(|| batches.next()))) }
        }))
    }

    fn estimated_morsels(&self) -> usize {
        self.inner.scan().estimated_morsels()
    }

    fn finish(&self) -> Result<()> {
        self.inner.scan().finish()
    }
}

impl Operator for Timed<Arc<dyn Operator + '_>> {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(Timed { inner: self.inner.step(), meter: self.meter.clone() })
    }
}

impl Step for Timed<Box<dyn Step + '_>> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        self.meter.time(|| self.inner.apply(block))
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        self.meter.time(|| self.inner.more())
    }

    fn begin_morsel(&mut self, index: usize) {
        self.inner.begin_morsel(index);
    }

    fn end_morsel(&mut self) -> Result<Option<Batch>> {
        self.meter.time(|| self.inner.end_morsel())
    }
}

#[derive(Clone)]
struct Counter(Arc<Meter>);

impl Operator for Counter {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(self.clone())
    }
}

impl Step for Counter {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        self.0.count(block.len);
        Ok(block)
    }
}
