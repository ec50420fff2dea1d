//! Repeats each row for every item of a list, a block at a time however long the lists are.

use std::sync::Arc;

use pilaster_compute::select::{NO_ROW, take_batch, take_or_null};
use pilaster_data::{Batch, Buf, Column, Heap, Result, Span, bail};
use pilaster_plan::{Plan, Var};

use crate::lower::{Demand, Lowering};
use crate::pipeline::{Operator, Step, Stream};

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    input: &'a Plan,
    list: &Var,
    item: &Var,
    keep_empty: bool,
    demand: Demand,
) -> Result<Stream<'a>> {
    let passed = demand.among(input);
    let ending_in = |last: &Var| [&passed[..], std::slice::from_ref(last)].concat();
    let stream = lowering.open_columns(input, ending_in(list)).await?;
    Ok(stream.then(Arc::new(Explode { keep_empty, block_rows: lowering.job.block_rows() }), ending_in(item)))
}

/// The last column holds the lists, and gives way to their items.
struct Explode {
    keep_empty: bool,
    block_rows: usize,
}

impl Operator for Explode {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(Cursor { explode: self, block: Batch::default(), lists: None, row: 0, done: 0 })
    }
}

struct Cursor<'e> {
    explode: &'e Explode,
    block: Batch,
    lists: Option<Column>,
    row: usize,
    /// How many items of that row have gone out.
    done: usize,
}

impl Step for Cursor<'_> {
    fn apply(&mut self, mut block: Batch) -> Result<Batch> {
        (self.lists, self.row, self.done) = (block.columns.pop(), 0, 0);
        self.block = block;
        Ok(self.more()?.unwrap_or_default())
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        let Some(lists) = self.lists.as_ref().filter(|lists| self.row < lists.len()) else {
            (self.block, self.lists) = (Batch::default(), None);
            return Ok(None);
        };
        let Heap::Items(items) = lists.heap() else { bail!(Internal, "cannot explode {}", lists.dtype()) };
        let (spans, limit) = (lists.values::<Span>(), self.explode.block_rows);
        let (mut rows, mut chosen) = (Buf::default(), Buf::default());
        while self.row < spans.len() && rows.len() < limit {
            let span = if lists.is_valid(self.row) { spans[self.row] } else { Span::default() };
            if span.len == 0 && self.explode.keep_empty {
                chosen.push(NO_ROW)?;
            }
            let piece = span.range().skip(self.done).take(limit - rows.len());
            self.done += piece.len();
            chosen.extend(piece.map(|item| item as u32))?;
            rows.resize(chosen.len(), self.row as u32)?;
            if self.done == span.len as usize {
                (self.row, self.done) = (self.row + 1, 0);
            }
        }
        let mut output = take_batch(&self.block, &rows)?;
        output.columns.push(take_or_null(items, &chosen)?);
        Ok(Some(output))
    }
}
