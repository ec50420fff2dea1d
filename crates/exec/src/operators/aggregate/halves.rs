//! The aggregate operator as two halves, for split tables: one gives states instead of results, and one takes them.

use pilaster_data::source::{ScanRequest, Source};
use pilaster_data::{DType, Field, Result, Schema, Table, bail};
use pilaster_plan::split::Grouping;
use pilaster_plan::{Plan, Var};

use super::state::{Call, Form, Shape};
use super::{Aggregation, with_arguments};
use crate::lower::{Demand, Lowering, largest_source};
use crate::operators::collect::collect;
use crate::pipeline::Stream;
use crate::scheduler::Job;
use crate::table_source::TableSource;

/// What merged states become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    States,
    Results,
}

/// The states of the groups in a plan's rows: the keys, and then columns that only [`merge_states`] reads.
pub async fn aggregate_rows(job: &Job, rows: &Plan, grouping: &Grouping) -> Result<Table> {
    let stream = Lowering::new(job).open(rows, Demand::of(&rows.output())).await?;
    let aggregates: Vec<_> = grouping.aggregates.iter().collect();
    let (stream, shape) = with_arguments(stream, &grouping.keys, &aggregates, grouping.position.as_ref())?;
    run(job, stream, Shape { gives: Form::States, ..shape }, largest_source(rows), state_columns(grouping)).await
}

/// One row for each group of the states, in no order.
pub async fn merge_states(job: &Job, states: &Table, grouping: &Grouping, wanted: Yield) -> Result<Table> {
    let taken = state_columns(grouping);
    if !taken.iter().map(|var| &var.dtype).eq(states.schema().iter().map(|field| &field.dtype)) {
        bail!(Internal, "the states are not those of this aggregation");
    }
    let keys = grouping.keys.iter().map(|(var, _)| var);
    let (gives, columns) = match wanted {
        Yield::States => (Form::States, taken.clone()),
        Yield::Results => {
            (Form::Values, keys.clone().chain(grouping.aggregates.iter().map(|(var, _)| var)).cloned().collect())
        }
    };
    let calls = grouping.aggregates.iter();
    let shape = Shape {
        keys: keys.map(|var| var.dtype.clone()).collect(),
        calls: calls
            .map(|(_, call)| Call { function: call.function.clone(), arguments: vec![], filter: None })
            .collect(),
        position: None,
        takes: Form::States,
        gives,
    };
    let request = ScanRequest { columns: (0..taken.len()).collect(), ranges: Vec::new() };
    let scan = TableSource::new(states.clone()).scan(request)?;
    run(job, Stream::new(scan, taken), shape, states.len(), columns).await
}

async fn run(job: &Job, stream: Stream<'_>, shape: Shape, rows: usize, columns: Vec<Var>) -> Result<Table> {
    let schema: Schema = columns.iter().map(|var| Field::new(var.name.clone(), var.dtype.clone())).collect();
    let groups = Aggregation::new(job, shape, rows, stream.estimated_morsels()).run(stream).await?;
    Table::new(schema, vec![collect(job, Stream::new(groups, columns)).await?])
}

/// The columns of `GroupStates::export`, each named by its number.
fn state_columns(grouping: &Grouping) -> Vec<Var> {
    let mut types: Vec<DType> = grouping.keys.iter().map(|(var, _)| var.dtype.clone()).collect();
    types.push(DType::I64);
    for (_, call) in &grouping.aggregates {
        types.push(DType::I64);
        types.extend(call.function.state.iter().cloned());
    }
    types.into_iter().enumerate().map(|(number, dtype)| Var::new(number.to_string(), dtype)).collect()
}
