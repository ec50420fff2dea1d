//! A window's totals: the aggregate operator's states, whose first key is the start of a time slice.

use std::ops::RangeInclusive;

use pilaster_compute::concat::concat_batches;
use pilaster_data::{Batch, Result, Table, bail};
use pilaster_exec::Yield;
use pilaster_plan::split::{Grouping, cut};

use super::store::{compacted, rows_where};
use super::time::millis;
use crate::query::Query;
use crate::run::Run;
use crate::split;

fn grouping(run: &Run, query: &Query) -> Result<Grouping> {
    let Some(grouping) = cut(query.plan(run)?)?.grouping else {
        bail!(
            Unsupported,
            "these totals cannot be kept per time slice; open the window on the stream or a filter of it"
        )
    };
    Ok(grouping)
}

fn slices(states: &Batch, test: impl Fn(f64) -> bool) -> Result<Batch> {
    rows_where(states, &millis(&states.columns[0])?, test)
}

pub(super) async fn open(run: &Run, query: &Query) -> Result<Table> {
    grouping(run, query)?;
    split::partial(run, query).await
}

/// Slices before the earliest that has new rows are not merged again.
pub(super) async fn fold(run: &Run, query: &Query, states: &Table, added: Vec<Table>, from: f64) -> Result<Table> {
    let (old, is_kept) = (&states.segments()[0], |slice: f64| slice >= from && slice.is_finite());
    let (mut changing, mut changed_from) = (Vec::new(), f64::INFINITY);
    for batch in added.iter().flat_map(Table::segments) {
        let batch = slices(batch, is_kept)?;
        changed_from = batch.columns[0].values().iter().copied().fold(changed_from, f64::min);
        changing.push(batch);
    }
    changing.push(slices(old, |slice| slice >= changed_from)?);
    changing.retain(|batch| batch.len > 0);
    let changing = Table::new(states.schema().clone(), changing)?;
    let merged = pilaster_exec::merge_states(&run.job, &changing, &grouping(run, query)?, Yield::States).await?;
    let settled = slices(old, |slice| is_kept(slice) && slice < changed_from)?;
    let all = concat_batches(&[compacted(&settled)?, merged.segments()[0].clone()])?;
    Table::new(states.schema().clone(), vec![compacted(&all)?])
}

/// Unless it is for the `series`, the query lacks the first key, and so merges the slices.
pub(super) async fn read(
    run: &Run,
    query: &Query,
    states: &Table,
    shown: RangeInclusive<f64>,
    series: bool,
) -> Result<Table> {
    let columns: Vec<usize> = (usize::from(!series)..states.schema().len()).collect();
    let rows = slices(&states.segments()[0], |slice| shown.contains(&slice))?.select(&columns);
    split::merge(run, query, vec![Table::new(states.schema()[columns[0]..].into(), vec![rows])?]).await
}
