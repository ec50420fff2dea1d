//! All the rows of each group, for the aggregates that need them. The exported state is one list a group and column.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use pilaster_compute::concat::{compact, concat, concat_batches, concat_ranges};
use pilaster_compute::order::counting_sort;
use pilaster_compute::select::{NO_ROW, take, take_batch};
use pilaster_data::function::{Accumulator, Groups};
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Heap, Result, Span, Table};

/// The column in a form that may be held: charged to the budget, and not tied to far more memory than it needs.
pub fn retained(column: &Column) -> Result<Column> {
    const WORTH_SHARING: usize = 1024;
    let column = match column.heap() {
        Heap::None | Heap::Dictionary(_) if column.len() >= WORTH_SHARING => column.clone(),
        _ => compact(&concat(std::slice::from_ref(column))?)?,
    };
    column.keep()?;
    Ok(column)
}

pub fn list_type(item: &DType) -> DType {
    DType::List(Arc::new(item.clone()))
}

pub fn lists(items: Column, spans: &[Span]) -> Result<Column> {
    Ok(Column::with_heap(list_type(items.dtype()), Buf::copied(spans)?, Heap::Items(Arc::new(items))))
}

fn items(lists: &Column) -> &Arc<Column> {
    let Heap::Items(items) = lists.heap() else { panic!("a state of {} holds no items", lists.dtype()) };
    items
}

/// The rows that the spans cover, one span after another.
pub fn span_rows(spans: &[Span]) -> Result<Buf<u32>> {
    let mut rows = Buf::with_capacity(spans.iter().map(|span| span.len as usize).sum())?;
    spans.iter().try_for_each(|span| rows.extend(span.start..span.start + span.len))?;
    Ok(rows)
}

/// The items of every list, one list after another.
pub fn flattened(lists: &Column) -> Result<Column> {
    take(items(lists), &span_rows(lists.values())?)
}

/// `groups[i]` once for each item of list `i`.
pub fn item_groups(groups: &[u32], lists: &Column) -> Result<Buf<u32>> {
    let mut repeated = Buf::default();
    for (&group, span) in groups.iter().zip(lists.values::<Span>()) {
        repeated.resize(repeated.len() + span.len as usize, group)?;
    }
    Ok(repeated)
}

const LONG_RUN: usize = 128;

/// Some of one group's rows, side by side in a layer.
#[derive(Clone, Copy)]
struct Run {
    layer: u32,
    rows: Span,
    /// The group's previous run, or [`NO_ROW`].
    previous: u32,
}

pub struct Bags {
    types: Vec<DType>,
    /// Blocks in the order they came, each with its rows' groups.
    unsorted: Vec<(Batch, Buffer)>,
    layers: Vec<Batch>,
    runs: Buf<Run>,
    last_runs: Buf<u32>,
}

impl Bags {
    fn add_run(&mut self, group: usize, layer: usize, rows: Span) -> Result<()> {
        if rows.len == 0 {
            return Ok(());
        }
        let previous = std::mem::replace(&mut self.last_runs[group], self.runs.len() as u32);
        self.runs.push(Run { layer: layer as u32, rows, previous })
    }

    fn chain(&self, group: u32) -> impl Iterator<Item = &Run> {
        std::iter::successors(self.runs.get(self.last_runs[group as usize] as usize), |run| {
            self.runs.get(run.previous as usize)
        })
    }

    /// A group's rows, in no particular order.
    pub fn pieces(&self, group: u32) -> impl Iterator<Item = (&Batch, Range<usize>)> {
        self.chain(group).map(|run| (&self.layers[run.layer as usize], run.rows.range()))
    }

    /// Makes the unsorted blocks one more layer.
    fn sort(&mut self) -> Result<()> {
        if self.unsorted.is_empty() {
            return Ok(());
        }
        let (blocks, count) = (std::mem::take(&mut self.unsorted), self.last_runs.len());
        Table::check_size(blocks.iter().map(|(block, _)| block.len).sum(), 1)?;
        let bare = |column: &Column| matches!(column.heap(), Heap::None) && column.validity().is_none();
        let bare = blocks.iter().all(|(block, _)| matches!(&block.columns[..], [column] if bare(column)));
        let (layer, starts) = match self.types[0].width() {
            4 if bare => scatter_blocks::<u32>(&blocks, count)?,
            8 if bare => scatter_blocks::<u64>(&blocks, count)?,
            _ => {
                let mut groups = Buf::default();
                blocks.iter().try_for_each(|(_, block)| groups.extend_from_slice(block.typed()))?;
                let (rows, starts) = counting_sort(&groups, count)?;
                let batches: Vec<Batch> = blocks.into_iter().map(|(block, _)| block).collect();
                (take_batch(&concat_batches(&batches)?, &rows)?, starts)
            }
        };
        self.layers.push(layer);
        let spans = starts.windows(2).map(|ends| Span { start: ends[0], len: ends[1] - ends[0] });
        spans.enumerate().try_for_each(|(group, rows)| self.add_run(group, self.layers.len() - 1, rows))
    }

    /// Columns, and the span of them that each of these groups has.
    pub fn gathered(&mut self, groups: &[u32]) -> Result<(Vec<Column>, Buf<Span>)> {
        let mut spans = Buf::with_capacity(groups.len())?;
        let mut runs = Buf::<Run>::default();
        let mut in_place = self.layers.len() == 1;
        for &group in groups {
            let first = runs.len();
            self.chain(group).try_for_each(|&run| runs.push(run))?;
            runs[first..].reverse();
            in_place &= runs.len() <= first + 1;
            let len = runs[first..].iter().map(|run| run.rows.len as usize).sum();
            Table::check_size(len, 1)?;
            spans.push(Span { start: runs.get(first).map_or(0, |run| run.rows.start), len: len as u32 })?;
        }
        if in_place {
            return Ok((self.layers[0].columns.clone(), spans));
        }
        let column = |(index, dtype): (usize, &DType)| {
            let piece = |run: &Run| (&self.layers[run.layer as usize].columns[index], run.rows.range());
            if runs.is_empty() {
                Column::nulls(dtype, 0)
            } else {
                concat_ranges(&Buf::collect(runs.iter().map(piece))?)
            }
        };
        let columns = self.types.iter().enumerate().map(column).collect::<Result<_>>()?;
        pack(&mut spans);
        Ok((columns, spans))
    }
}

/// Moves the spans so that they follow one another from row 0.
pub fn pack(spans: &mut [Span]) {
    spans.iter_mut().fold(0, |start, span| {
        span.start = start;
        start + span.len
    });
}

/// A counting sort that moves the values themselves, which saves a gather at random.
fn scatter_blocks<T: Pod + Send + Sync>(blocks: &[(Batch, Buffer)], count: usize) -> Result<(Batch, Buf<u32>)> {
    let mut starts = Buf::filled(count + 1, 0_u32)?;
    // Shifted by one, each cursor ends as the start of the next group.
    let cursors = &mut starts[1..];
    for (_, groups) in blocks {
        groups.typed::<u32>().iter().for_each(|&group| cursors[group as usize] += 1);
    }
    let len = cursors.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start)) as usize;
    let mut sorted = Buf::<T>::for_overwrite(len)?;
    let target = &mut sorted[..];
    for (block, groups) in blocks {
        check_cancelled()?;
        for (&group, &value) in groups.typed::<u32>().iter().zip(block.columns[0].values()) {
            let cursor = &mut cursors[group as usize];
            target[*cursor as usize] = value;
            *cursor += 1;
        }
    }
    let column = blocks[0].0.columns[0].with_slots(sorted.into(), None);
    Ok((Batch::new(vec![column], len), starts))
}

/// An accumulator that keeps every row for `finish`.
pub struct Bagged<Finish> {
    bags: Bags,
    finish: Finish,
}

impl<Finish: Fn(&mut Bags, &[u32], &[i64]) -> Result<Column>> Bagged<Finish> {
    pub fn new(types: Vec<DType>, finish: Finish) -> Self {
        let bags =
            Bags { types, unsorted: Vec::new(), layers: Vec::new(), runs: Buf::default(), last_runs: Buf::default() };
        Bagged { bags, finish }
    }
}

impl<Finish: Fn(&mut Bags, &[u32], &[i64]) -> Result<Column> + Send> Accumulator for Bagged<Finish> {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.bags.last_runs.resize(groups, NO_ROW)
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let bare = |column: &Column| match column.null_count() {
            0 => retained(&column.clone().with_validity(None)),
            _ => retained(column),
        };
        let block = Batch::new(arguments.iter().map(bare).collect::<Result<_>>()?, arguments[0].len());
        match groups {
            Groups::One { group, len } => {
                self.bags.layers.push(block);
                self.bags.add_run(group as usize, self.bags.layers.len() - 1, Span { start: 0, len: len as u32 })
            }
            Groups::Each(groups) => {
                let groups = Buffer::from(Buf::copied(groups)?);
                groups.keep()?;
                // Rows of several columns are sorted by a gather, which is cheap while they are still in cache.
                let has_long_runs = arguments.len() > 1 && self.bags.last_runs.len() * LONG_RUN <= block.len;
                self.bags.unsorted.push((block, groups));
                if has_long_runs { self.bags.sort() } else { Ok(()) }
            }
        }
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        self.bags.sort()?;
        let (columns, spans) = self.bags.gathered(groups)?;
        columns.into_iter().map(|column| lists(column, &spans)).collect()
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        let mut spans = Buf::<Span>::copied(state[0].values())?;
        // Items are shared as they are, with those of other groups, unless the columns have been laid out differently.
        let is_aligned =
            |lists: &Column| lists.slots()[..] == state[0].slots()[..] && items(lists).len() == items(&state[0]).len();
        let columns: Vec<Column> = if state[1..].iter().all(is_aligned) {
            state.iter().map(|lists| Column::clone(items(lists))).collect()
        } else {
            pack(&mut spans);
            state.iter().map(flattened).collect::<Result<_>>()?
        };
        let len = columns[0].len();
        let layer = Batch::new(columns, len);
        layer.keep()?;
        self.bags.layers.push(layer);
        let layer = self.bags.layers.len() - 1;
        groups.iter().zip(spans.iter()).try_for_each(|(&group, &rows)| self.bags.add_run(group as usize, layer, rows))
    }

    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column> {
        self.bags.sort()?;
        (self.finish)(&mut self.bags, groups, counts)
    }
}
