//! Repeats each row for every item of a list, a block at a time however long the lists are.

use std::sync::Arc;

use pilaster_compute::select::{NO_ROW, take_batch, take_or_null};
use pilaster_data::{Batch, Buf, Column, Heap, Result, Span, bail};
use pilaster_plan::{Plan, Var};

use super::spans::SpanCursor;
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
        Box::new(Exploding { explode: self, listing: None })
    }
}

struct Exploding<'e> {
    explode: &'e Explode,
    /// A block's other columns, its items, and how far they have gone out.
    listing: Option<(Batch, Arc<Column>, SpanCursor)>,
}

impl Step for Exploding<'_> {
    fn apply(&mut self, mut block: Batch) -> Result<Batch> {
        let lists = block.columns.remove(block.columns.len() - 1);
        let Heap::Items(items) = lists.heap() else { bail!(Internal, "cannot explode {}", lists.dtype()) };
        let empty = Span { start: NO_ROW, len: self.explode.keep_empty.into() };
        let spans = lists.values::<Span>().iter().enumerate();
        let spans =
            Buf::collect(spans.map(|(row, &span)| if span.len > 0 && lists.is_valid(row) { span } else { empty }))?;
        self.listing = Some((block, items.clone(), SpanCursor::new(spans)));
        Ok(self.more()?.unwrap_or_default())
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        self.listing.take_if(|(.., cursor)| cursor.is_done());
        let Some((block, items, cursor)) = &mut self.listing else { return Ok(None) };
        let pairs = cursor.next(self.explode.block_rows)?;
        let mut output = take_batch(block, &pairs.left)?;
        output.columns.push(take_or_null(items, &pairs.right)?);
        Ok(Some(output))
    }
}
