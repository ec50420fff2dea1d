//! Top-k: each lane keeps its best rows, and the last of them is a cutoff that most later rows fail at once.

use pilaster_compute::concat::{compact, concat_batches};
use pilaster_compute::order::{Boundaries, OrderKey, leading_words, may_reach};
use pilaster_compute::select::{gather, set_rows, take, take_batch};
use pilaster_compute::simd::vectorized;
use pilaster_data::{Batch, Buf, Column, DType, Heap, Result};
use pilaster_plan::{SortKey, Var};

use super::sort::Order;
use crate::pipeline::{Morsels, Sink, Stream};
use crate::scheduler::Job;

/// Above this, sorting everything is as quick.
pub const MAX_ROWS: usize = 100_000;

/// The first `limit` rows of a selected stream, in the order of at least one key.
pub async fn top<'a>(job: &Job, stream: Stream<'_>, keys: &[SortKey], limit: usize) -> Result<Stream<'a>> {
    let mut columns = stream.columns().to_vec();
    let top = Top { order: Order::new(&stream, keys), limit };
    let lanes = if limit == 0 { Vec::new() } else { stream.run(job, &top).await? };
    let blocks: Vec<Batch> = lanes.into_iter().flat_map(|lane| lane.blocks).collect();
    let count = blocks.len().min(1);
    // A lane's ties are in input order already, so their morsels settle ties between lanes.
    let morsel = Var::new("", DType::I64);
    let mut order = top.order;
    order.0.push((columns.len(), SortKey { var: morsel.clone(), descending: false, nulls_first: false }));
    columns.push(morsel);
    let best = move |_| order.first_rows(&concat_batches(&blocks)?, limit);
    Ok(Stream::new(Morsels::computed(count, best), columns))
}

struct Top {
    order: Order,
    limit: usize,
}

struct Candidates {
    /// Rows with one more column: their morsel.
    blocks: Vec<Batch>,
    rows: usize,
    /// No row whose leading word is greater can be among the best.
    cutoff: u64,
    /// The last of the best rows so far, which settles what the cutoff cannot.
    last: Option<Boundaries>,
}

impl Top {
    /// The rows of a block that may be among the best.
    fn contenders(&self, candidates: &mut Candidates, block: &Batch) -> Result<Buf<u32>> {
        const FEW_ROWS: usize = 64;
        let key = self.order.first_key(block);
        if !may_reach(&key, candidates.cutoff) {
            return Ok(Buf::default());
        }
        let keys: Vec<Column> = self.order.keys(block).into_iter().map(|key| key.column).collect();
        let before = |last: &Boundaries, keys: &[Column]| {
            set_rows(&Buf::collect(last.preceding(keys, 1)?.iter().map(|&passed| u8::from(passed == 0)))?)
        };
        // Long values often share their leading words.
        if let Some(last) = &candidates.last
            && matches!(key.column.heap(), Heap::Text(heap) if !heap.buffers.is_empty())
        {
            return before(last, &keys);
        }
        let words = leading_words(&key)?;
        // Any `limit` rows give a cutoff. Where rows keep improving, the last ones give the best.
        if let Some(start) = words.len().checked_sub(self.limit) {
            candidates.cutoff = words[start..].iter().fold(0, |most, &word| word.max(most)).min(candidates.cutoff);
        }
        let cutoff = candidates.cutoff;
        let rows = set_rows(&vectorized(
            #[inline(always)]
            || Buf::collect(words.iter().map(|&word| u8::from(word <= cutoff))),
        )?)?;
        let Some(last) = candidates.last.as_ref().filter(|_| rows.len() > FEW_ROWS + self.limit.min(block.len / 32))
        else {
            return Ok(rows);
        };
        gather(&rows, &before(last, &keys.iter().map(|key| take(key, &rows)).collect::<Result<Vec<_>>>()?)?)
    }
}

impl Sink for Top {
    type Local = Candidates;

    fn local(&self) -> Result<Candidates> {
        Ok(Candidates { blocks: Vec::new(), rows: 0, cutoff: u64::MAX, last: None })
    }

    fn consume(&self, candidates: &mut Candidates, block: Batch, morsel: usize) -> Result<()> {
        const MAX_BLOCKS: usize = 64;
        let rows = self.contenders(candidates, &block)?;
        if rows.is_empty() {
            return Ok(());
        }
        let block_rows = block.len;
        let mut block = take_batch(&block, &rows)?;
        block.columns.push(Column::new(DType::I64, Buf::filled(block.len, morsel as i64)?));
        candidates.rows += block.len;
        candidates.blocks.push(block);
        if candidates.rows > self.limit * 2 + block_rows / 8 || candidates.blocks.len() > MAX_BLOCKS + self.limit / 64 {
            let best = self.order.first_rows(&concat_batches(&candidates.blocks)?, self.limit)?;
            if best.len == self.limit {
                let last = self.order.keys(&best.slice(best.len - 1..best.len));
                candidates.cutoff = leading_words(&last[0])?[0].min(candidates.cutoff);
                let own = |key: OrderKey| Ok(OrderKey { column: compact(&key.column)?, ..key });
                let last = last.into_iter().map(own).collect::<Result<_>>()?;
                candidates.last = Some(Boundaries::new(last, Buf::filled(1, 0)?)?);
            }
            let columns = best.columns.iter().map(compact).collect::<Result<_>>()?;
            (candidates.rows, candidates.blocks) = (best.len, vec![Batch::new(columns, best.len)]);
        }
        Ok(())
    }
}
