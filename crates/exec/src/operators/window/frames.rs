//! Finds each row's frame.

use std::ops::Range;

use pilaster_compute::order::{OrderKey, leading_words, words_decide};
use pilaster_data::{Buf, Result, Span};
use pilaster_plan::{Frame, FrameBound, Var};

use super::evaluate::Arranged;

impl Arranged<'_> {
    /// The frames of these rows, which are not none.
    pub fn frames(&self, frame: &Frame, rows: Range<usize>) -> Result<Buf<Span>> {
        let (starts, ends) = (self.edges(&frame.start, false, rows.clone())?, self.edges(&frame.end, true, rows)?);
        Buf::collect(
            starts.iter().zip(ends.iter()).map(|(&start, &end)| Span { start, len: end.saturating_sub(start) }),
        )
    }

    /// For each row, the first row of its frame or, if `is_end`, the first one after it.
    fn edges(&self, bound: &FrameBound, is_end: bool, rows: Range<usize>) -> Result<Buf<u32>> {
        let mut edges = Buf::for_overwrite(rows.len())?;
        let of_run = |run: Range<u32>, _, edges: &mut [u32]| edges.fill(if is_end { run.end } else { run.start });
        match bound {
            FrameBound::Unbounded => for_each_run(&self.partitions, rows, &mut edges, of_run),
            FrameBound::Peers if self.peers.len() > self.rows.len => {
                let first = rows.start as u32 + u32::from(is_end);
                edges.iter_mut().enumerate().for_each(|(index, edge)| *edge = first + index as u32);
            }
            FrameBound::Peers => for_each_run(&self.peers, rows, &mut edges, of_run),
            FrameBound::Rows(offset) => {
                let offset = *offset.clamp(&-(1 << 32), &(1 << 32)) + i64::from(is_end);
                for_each_run(&self.partitions, rows, &mut edges, |partition, first, edges| {
                    let (low, high) = (i64::from(partition.start), i64::from(partition.end));
                    for (index, edge) in edges.iter_mut().enumerate() {
                        *edge = ((first + index) as i64 + offset).max(low).min(high) as u32;
                    }
                });
            }
            FrameBound::Value(limit) => self.value_edges(limit, is_end, rows, &mut edges)?,
        }
        Ok(edges)
    }

    fn value_edges(&self, limit: &Var, is_end: bool, rows: Range<usize>, edges: &mut [u32]) -> Result<()> {
        let (key, limits) = (self.window.order_keys(&self.rows).remove(0), self.window.column(&self.rows, limit));
        let limit_words = leading_words(&OrderKey { column: limits.slice(rows.clone()), ..key })?;
        let (key_words, decisive, offset) =
            (&self.key_words[..], words_decide(&key.column) && words_decide(limits), rows.start);
        let is_before_edge = |candidate: usize, row: usize| {
            let order = key_words[candidate].cmp(&limit_words[row - offset]);
            let order = if decisive { order } else { order.then_with(|| key.compare(candidate, limits, row)) };
            if is_end { order.is_le() } else { order.is_lt() }
        };
        for_each_run(&self.partitions, rows, edges, |partition, first, edges| {
            let (partition, mut edge) = (partition.start as usize..partition.end as usize, first);
            for (row, slot) in (first..).zip(edges) {
                edge = gallop(partition.clone(), edge, |candidate| is_before_edge(candidate, row));
                *slot = edge as u32;
            }
        });
        Ok(())
    }
}

/// For each run that has some of `rows`: the whole run, the first of those rows, and their part of `edges`.
#[inline(always)]
fn for_each_run(
    starts: &[u32],
    rows: Range<usize>,
    edges: &mut [u32],
    mut visit: impl FnMut(Range<u32>, usize, &mut [u32]),
) {
    let first = starts.partition_point(|&start| start as usize <= rows.start) - 1;
    for run in starts[first..].windows(2).take_while(|run| (run[0] as usize) < rows.end) {
        let (start, end) = (rows.start.max(run[0] as usize), rows.end.min(run[1] as usize));
        visit(run[0]..run[1], start, &mut edges[start - rows.start..end - rows.start]);
    }
}

/// The first of `rows` that is not `before`, or their end, in time logarithmic in its distance from `hint`.
#[inline(always)]
pub fn gallop(rows: Range<usize>, hint: usize, before: impl Fn(usize) -> bool) -> usize {
    let hint = hint.clamp(rows.start, rows.end);
    let (mut low, mut high, mut step) = (hint, hint, 1);
    while high < rows.end && before(high) {
        (low, high, step) = (high + 1, rows.end.min(high + step), step * 2);
    }
    while step == 1 && low > rows.start && !before(low - 1) {
        (low, high) = (low.saturating_sub(2 * (hint - low) + 1).max(rows.start), low - 1);
    }
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = std::hint::select_unpredictable(before(middle), (middle + 1, high), (low, middle));
    }
    low
}
