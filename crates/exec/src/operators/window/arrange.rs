//! Puts rows in order of partition and then of the order keys, sorting only what is out of order.

use pilaster_compute::groups::Grouper;
use pilaster_compute::order::{OrderKey, counting_sort, is_sorted_between, sorted_rows};
use pilaster_compute::select::{gather, take};
use pilaster_data::{Batch, Buf, Column, Result};
use pilaster_plan::Var;

use super::evaluate::{Arranged, Window};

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
