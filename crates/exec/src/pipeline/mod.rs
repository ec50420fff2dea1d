//! Pipelines: a source, streaming steps and a sink, run by one lane for each thread.

mod driver;
mod metered;
mod morsels;
mod ordered;

use std::sync::Arc;

use pilaster_compute::filter::Filtering;
use pilaster_data::source::Scan;
use pilaster_data::{Batch, Buf, Column, DType, Result};
use pilaster_plan::{Expr, Var};

use crate::explain::Meter;
use crate::program::{Pass, PassBuilder, PassRunner};
pub use morsels::Morsels;
pub use ordered::{InOrder, OrderedSink, Sequencer};

/// A streaming operator, shared by all lanes.
pub trait Operator: Send + Sync {
    fn step(&self) -> Box<dyn Step + '_>;
}

/// One lane's state of a streaming operator.
pub trait Step: Send {
    /// Takes a block that is not empty. An empty result need have no columns.
    fn apply(&mut self, block: Batch) -> Result<Batch>;

    /// As [`Step::apply`], for the last step, whose sink may take over its filtering.
    fn apply_for(&mut self, block: Batch, _: Filtering) -> Result<Batch> {
        self.apply(block)
    }

    /// More output for the last block, or `None` when the step needs input.
    fn more(&mut self) -> Result<Option<Batch>> {
        Ok(None)
    }

    fn begin_morsel(&mut self, _index: usize) {}

    /// Output that was held back until the morsel's end. It is asked until it gives `None`.
    fn end_morsel(&mut self) -> Result<Option<Batch>> {
        Ok(None)
    }
}

/// A sink's answer before each block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    NeedsInput,
    /// It has just done a task's worth of work of its own.
    Busy,
    /// It takes nothing until the job is woken.
    Blocked,
    /// It needs no more rows from any lane.
    Done,
}

/// The end of a pipeline. Each lane fills a state of its own, and the operator combines them afterwards.
pub trait Sink: Sync {
    type Local: Send;

    fn local(&self) -> Result<Self::Local>;

    fn filtering(&self) -> Filtering {
        Filtering::Now
    }

    /// Takes a block that is not empty. One lane gets its morsels in rising order.
    fn consume(&self, local: &mut Self::Local, block: Batch, morsel: usize) -> Result<()>;

    fn end_morsel(&self, _local: &mut Self::Local, _morsel: usize) -> Result<()> {
        Ok(())
    }

    /// `morsel` is the one that the lane is in the middle of.
    fn flow(&self, _local: &mut Self::Local, _morsel: Option<usize>) -> Result<Flow> {
        Ok(Flow::NeedsInput)
    }
}

enum Input<'a> {
    Owned(Box<dyn Scan + 'a>),
    Borrowed(&'a dyn Scan),
}

struct Pipeline<'a> {
    input: Input<'a>,
    operators: Vec<Arc<dyn Operator + 'a>>,
    /// How many of the operators a [`Meter`] measures.
    metered: usize,
}

impl Input<'_> {
    fn scan(&self) -> &dyn Scan {
        match self {
            Input::Owned(scan) => &**scan,
            Input::Borrowed(scan) => *scan,
        }
    }
}

/// Rows that have not been computed yet: pipelines that run one after another into the same sink.
pub struct Stream<'a> {
    pipelines: Vec<Pipeline<'a>>,
    /// The columns that the pipelines yield.
    columns: Vec<Var>,
    /// Filters and projections that will become one step, when something else is added.
    pass: Option<PassBuilder>,
    pass_meter: Option<Arc<Meter>>,
}

impl<'a> Stream<'a> {
    pub fn new(scan: Box<dyn Scan + 'a>, columns: Vec<Var>) -> Stream<'a> {
        Stream::from_input(Input::Owned(scan), columns)
    }

    pub fn borrowing(scan: &'a dyn Scan) -> Stream<'a> {
        Stream::from_input(Input::Borrowed(scan), Vec::new())
    }

    fn from_input(input: Input<'a>, columns: Vec<Var>) -> Stream<'a> {
        let pipeline = Pipeline { input, operators: Vec::new(), metered: 0 };
        Stream { pipelines: vec![pipeline], columns, pass: None, pass_meter: None }
    }

    /// The columns that blocks hold. Filters and projections since the last [`Stream::select`] are not among them.
    pub fn columns(&self) -> &[Var] {
        &self.columns
    }

    pub fn estimated_morsels(&self) -> usize {
        self.pipelines.iter().map(|pipeline| pipeline.input.scan().estimated_morsels()).sum()
    }

    pub fn pass(&mut self) -> &mut PassBuilder {
        self.pass.get_or_insert_with(|| PassBuilder::over(&self.columns))
    }

    /// A column that holds the expression's value.
    pub fn compute(&mut self, expr: &Expr) -> Result<Var> {
        if let Expr::Column(var) = expr {
            return Ok(var.clone());
        }
        let var = Var::new("", expr.dtype().clone());
        self.pass().project([(&var, expr)])?;
        Ok(var)
    }

    /// Makes blocks hold exactly these columns.
    pub fn select(self, columns: Vec<Var>) -> Stream<'a> {
        self.select_narrow(columns, |_| false)
    }

    /// As [`Stream::select`], where `narrow` says which columns may hold wide decimals in `i64` slots.
    pub fn select_narrow(mut self, columns: Vec<Var>, narrow: impl Fn(usize) -> bool) -> Stream<'a> {
        if self.pass.is_none() && self.columns == columns {
            return self;
        }
        let pass = self.pass.take().unwrap_or_else(|| PassBuilder::over(&self.columns)).finish(&columns, narrow);
        self = if pass.changes_nothing() { Stream { columns, ..self } } else { self.then(Arc::new(pass), columns) };
        if let Some(meter) = self.pass_meter.take() {
            self.meter(&meter);
        }
        self
    }

    /// Adds an operator after a [`Stream::select`].
    pub fn then(mut self, operator: Arc<dyn Operator + 'a>, columns: Vec<Var>) -> Stream<'a> {
        assert!(self.pass.is_none());
        self.pipelines.iter_mut().for_each(|pipeline| pipeline.operators.push(operator.clone()));
        Stream { columns, ..self }
    }

    /// Appends a stream whose columns line up with these. Both have been selected.
    pub fn chain(mut self, later: Stream<'a>) -> Stream<'a> {
        assert!(self.pass.is_none() && later.pass.is_none());
        self.pipelines.extend(later.pipelines);
        self
    }

    /// Adds `position`, an `i64` that rises with the order of the rows, after a [`Stream::select`].
    pub fn numbered(self, position: &Var) -> Stream<'a> {
        let columns = [self.columns(), std::slice::from_ref(position)].concat();
        self.then(Arc::new(Positions { next: 0 }), columns)
    }
}

impl Operator for Pass {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(self.runner())
    }
}

impl Step for PassRunner<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        self.run(&block)
    }

    fn apply_for(&mut self, block: Batch, filtering: Filtering) -> Result<Batch> {
        self.run_for(&block, filtering)
    }
}

/// A position holds the morsel's index above the row's number within it.
#[derive(Clone)]
struct Positions {
    next: i64,
}

impl Operator for Positions {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(self.clone())
    }
}

impl Step for Positions {
    fn apply(&mut self, mut block: Batch) -> Result<Batch> {
        let first = self.next;
        self.next += block.len as i64;
        block.columns.push(Column::new(DType::I64, Buf::collect((0..block.len).map(|row| first + row as i64))?));
        Ok(block)
    }

    fn begin_morsel(&mut self, index: usize) {
        self.next = (index as i64) << 36;
    }
}
