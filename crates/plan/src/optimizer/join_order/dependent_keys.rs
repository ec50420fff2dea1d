//! Fetches text after grouping rather than before, where another group key decides it.
//!
//! In `GROUP BY c.id, c.name`, a unique `id` names one row of `c`. So the groups are by `id` alone, and are then joined
//! with the table again. A table that is joined on its own unique column to such a row is decided too.

use std::sync::Arc;

use pilaster_data::function::Library;
use pilaster_data::source::Source;
use pilaster_data::{Column, DType, Result};

use super::region::{Region, can_dissolve};
use crate::optimizer::estimate::Estimator;
use crate::{Expr, Join, JoinKey, JoinKind, Plan, Var};

/// Below this, the extra join costs more to set up than it saves.
const FEWEST_ROWS: f64 = 10_000.0;
/// A table is read again only if it has at most this many rows for each that is grouped.
const MOST_PER_ROW: f64 = 4.0;
/// Proving a column unique reads all of it while planning.
const MOST_ROWS: f64 = 4e6;

pub(in crate::optimizer) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    Estimator::default().walk_up(plan, &mut |node, estimator| {
        let Plan::Aggregate { input, keys, ordered: false, .. } = node else { return Ok(()) };
        let has_text = keys.len() > 1 && keys.iter().any(|(var, _)| var.dtype.is_bytes());
        if !has_text || !matches!(&**input, Plan::Join(join) if can_dissolve(join)) {
            return Ok(());
        }
        let rows = estimator.plan(input).rows;
        if rows < FEWEST_ROWS {
            return Ok(());
        }
        let region = Region::of((**input).clone());
        let columns: Vec<_> = keys
            .iter()
            .filter_map(|(var, key)| Some((var.clone(), region.current(key.as_column()?.clone()))))
            .collect();
        let most_rows = MOST_ROWS.min(rows * MOST_PER_ROW);
        let Some(fetches) = columns.iter().find_map(|key| fetches(&region, key, &columns, most_rows)) else {
            return Ok(());
        };
        let output = node.output();
        let Plan::Aggregate { keys, .. } = node else { unreachable!() };
        keys.retain(|(var, _)| !fetches.iter().any(|fetch| fetch.columns.iter().any(|(fetched, _)| fetched == var)));
        let joined = fetches.into_iter().fold(node.take(), |groups, Fetch { source, columns, by, .. }| {
            let keys = vec![JoinKey { left: (&by).into(), right: (&columns[0].0).into(), nulls_match: false }];
            Plan::Join(Box::new(Join {
                keys,
                ..Join::new(JoinKind::Inner, groups, Plan::Scan { source, columns }, None)
            }))
        });
        *node = joined.narrowed(&output);
        Ok(())
    })
}

/// A second reading of one of the region's tables, for the row whose first column equals `by`.
struct Fetch {
    table: usize,
    source: Arc<dyn Source>,
    columns: Vec<(Var, usize)>,
    by: Var,
}

/// The readings for the `keys` that one of them decides, if any of those is text. Each key comes with its column.
fn fetches(region: &Region, (key, column): &(Var, Var), keys: &[(Var, Var)], most_rows: f64) -> Option<Vec<Fetch>> {
    let pairs = region.equalities.iter().filter_map(|key| key.left.as_column().zip(key.right.as_column()));
    let pairs: Vec<(&Var, &Var)> =
        [(column, column)].into_iter().chain(pairs.flat_map(|(a, b)| [(a, b), (b, a)])).collect();
    let find =
        |var: &Var| region.tables.iter().enumerate().find_map(|(table, plan)| Some((table, scanned(plan, var)?)));
    let mut fetches: Vec<Fetch> = Vec::new();
    // Each round follows the equalities from the key, or from the table that was found next.
    let mut round = 0;
    while round <= fetches.len() {
        for &(from, to) in &pairs {
            let Some((table, (source, index))) = find(to) else { continue };
            let from_index = find(from).filter(|(own, _)| round > 0 && *own == fetches[round - 1].table);
            if (round == 0 && from != column) || (round > 0 && from_index.is_none()) {
                continue;
            }
            let is_new = fetches.iter().all(|fetch| fetch.table != table);
            if is_new && source.estimated_rows() as f64 <= most_rows && stored(source, index).is_some_and(rises) {
                let by = from_index.map_or_else(|| key.clone(), |_| from.renewed());
                if let Some((_, (_, index))) = from_index {
                    fetches[round - 1].columns.push((by.clone(), index));
                }
                fetches.push(Fetch { table, source: source.clone(), columns: vec![(to.renewed(), index)], by });
            }
        }
        round += 1;
    }
    let (mut has_text, mut needed) = (false, 0);
    for (var, column) in keys.iter().filter(|(var, _)| var != key) {
        let Some((table, (source, index))) = find(column) else { continue };
        let Some(at) = fetches.iter().position(|fetch| fetch.table == table) else { continue };
        // Coded text is grouped as cheaply as a number.
        has_text |= var.dtype.is_bytes() && stored(source, index).is_some_and(|text| text.dictionary().is_none());
        needed = needed.max(at + 1);
        fetches[at].columns.push((var.clone(), index));
    }
    fetches.truncate(needed);
    has_text.then_some(fetches)
}

/// The source and its column that a column of the plan shows some rows of.
fn scanned<'p>(plan: &'p Plan, var: &Var) -> Option<(&'p Arc<dyn Source>, usize)> {
    match plan {
        Plan::Scan { source, columns } => Some((source, columns.iter().find(|(own, _)| own == var)?.1)),
        Plan::Filter { input, .. } => scanned(input, var),
        Plan::Project { input, columns } => {
            scanned(input, Expr::as_column(&columns.iter().find(|(own, _)| own == var)?.1)?)
        }
        _ => None,
    }
}

fn stored(source: &Arc<dyn Source>, index: usize) -> Option<&Column> {
    let [rows] = source.as_table()?.segments() else { return None };
    Some(&rows.columns[index])
}

/// Whether each value is above the one before, and JavaScript cannot change that.
fn rises(column: &Column) -> bool {
    column.validity().is_none()
        && !column.slots().is_exposed()
        && match column.dtype() {
            DType::I32 => column.values::<i32>().is_sorted_by(|a, b| a < b),
            DType::I64 => column.values::<i64>().is_sorted_by(|a, b| a < b),
            _ => false,
        }
}
