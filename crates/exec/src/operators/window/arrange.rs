//! Puts rows in order of partition and then of the order keys, sorting only what is out of order.

use pilaster_compute::groups::Grouper;
use pilaster_compute::order::{OrderKey, compare_rows, counting_sort, leading_words, sorted_rows};
use pilaster_compute::select::{gather, take};
use pilaster_data::{Batch, Buf, Column, Result};
use pilaster_plan::Var;

use super::evaluate::{Arranged, Window};
use crate::operators::partition::run_rows;
use crate::scheduler::Job;

/// The arranged rows, and the number that each had before.
pub fn arrange<'w>(window: &'w Window, rows: &Batch) -> Result<(Arranged<'w>, Buf<u32>)> {
    let keys = window.partition_keys(rows);
    let (partitions, count) = match keys.is_empty() {
        true => (Buf::filled(rows.len, 0)?, 1),
        false => {
            let mut grouper = Grouper::new(keys.iter().map(|key| key.dtype().clone()));
            (grouper.assign(&keys)?, grouper.len())
        }
    };
    let (mut order, starts) = counting_sort(&partitions, count)?;
    let keys = window.order_keys(rows);
    let moved = |key: &OrderKey| Ok(OrderKey { column: take(&key.column, &order)?, ..*key });
    let mut moved_keys: Vec<OrderKey> = keys.iter().map(moved).collect::<Result<_>>()?;
    if !is_sorted_between(&moved_keys, &starts)? {
        // One radix sort of all rows costs less than a small sort for each partition.
        let sorted = sorted_rows(&keys, rows.len)?;
        order = gather(&sorted, &counting_sort(&gather(&partitions, &sorted)?, count)?.0)?;
        moved_keys.clear();
    }
    let column =
        |(var, column): (&Var, &Column)| match window.order.iter().zip(&moved_keys).find(|(key, _)| key.var == *var) {
            Some((_, moved)) => Ok(moved.column.clone()),
            None if window.reads_arranged(var) => take(column, &order),
            None => Ok(column.clone()),
        };
    let columns = window.columns.iter().zip(&rows.columns).map(column).collect::<Result<_>>()?;
    Ok((Arranged::new(window, Batch::new(columns, rows.len), starts)?, order))
}

/// The place of each row in `order`.
pub fn inverse(order: &[u32]) -> Result<Buf<u32>> {
    let mut places = Buf::for_overwrite(order.len())?;
    let target = &mut places[..];
    order.iter().zip(0..).for_each(|(&row, place)| target[row as usize] = place);
    Ok(places)
}

/// Whether rows with equal [`leading_words`] are equal.
pub fn words_decide(column: &Column) -> bool {
    column.dtype().physical().is_some() && column.width() <= 8 && column.validity().is_none()
}

/// Whether the rows from each start to the next are in order.
fn is_sorted_between(keys: &[OrderKey], starts: &[u32]) -> Result<bool> {
    let Some(first) = keys.first() else { return Ok(true) };
    let (words, decisive) = (leading_words(first)?, keys.len() == 1 && words_decide(&first.column));
    Ok(starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize).all(|rows| {
        let tie_in_order = |row: usize| words[row - 1] < words[row] || compare_rows(keys, row - 1, row).is_le();
        words[rows.clone()].is_sorted() && (decisive || rows.skip(1).all(tie_in_order))
    }))
}

pub async fn is_sorted(job: &Job, keys: &[OrderKey]) -> Result<bool> {
    let (len, step) = (keys.first().map_or(0, |key| key.column.len()), run_rows(job));
    let check = |run: usize| {
        let rows = run * step..len.min((run + 1) * step + 1);
        let keys: Vec<_> = keys.iter().map(|key| OrderKey { column: key.column.slice(rows.clone()), ..*key }).collect();
        is_sorted_between(&keys, &[0, rows.len() as u32])
    };
    // Most rows that are out of order show it at once.
    Ok(check(0)?
        && job.map(len.div_ceil(step).saturating_sub(1), |run| check(run + 1)).await?.into_iter().all(|sorted| sorted))
}
