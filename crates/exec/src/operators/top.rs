//! Top-k: each lane keeps its best rows, and the last of them is a cutoff that most later rows fail at once.

use pilaster_compute::concat::concat_batches;
use pilaster_compute::order::{leading_words, may_reach};
use pilaster_compute::select::{set_rows, take_batch};
use pilaster_compute::simd::vectorized;
use pilaster_data::{Batch, Buf, Column, DType, Result};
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
    // A lane's ties are in input order already, so their morsels settle ties between lanes.
    let morsel = Var::new("", DType::I64);
    let mut order = top.order;
    order.0.push((columns.len(), SortKey { var: morsel.clone(), descending: false, nulls_first: false }));
    columns.push(morsel);
    let best = if blocks.is_empty() { Batch::default() } else { order.first_rows(&concat_batches(&blocks)?, limit)? };
    Ok(Stream::new(Morsels::of(job, best), columns))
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
}

impl Sink for Top {
    type Local = Candidates;

    fn local(&self) -> Result<Candidates> {
        Ok(Candidates { blocks: Vec::new(), rows: 0, cutoff: u64::MAX })
    }

    fn consume(&self, candidates: &mut Candidates, block: Batch, morsel: usize) -> Result<()> {
        const MAX_BLOCKS: usize = 64;
        let (key, cutoff) = (self.order.first_key(&block), candidates.cutoff);
        if !may_reach(&key, cutoff) {
            return Ok(());
        }
        let words = leading_words(&key)?;
        let rows = set_rows(&vectorized(
            #[inline(always)]
            || Buf::collect(words.iter().map(|&word| u8::from(word <= cutoff))),
        )?)?;
        if rows.is_empty() {
            return Ok(());
        }
        let mut block = take_batch(&block, &rows)?;
        block.columns.push(Column::new(DType::I64, Buf::filled(block.len, morsel as i64)?));
        candidates.rows += block.len;
        candidates.blocks.push(block);
        if candidates.rows > self.limit * 2 || candidates.blocks.len() > MAX_BLOCKS + self.limit / 64 {
            let best = self.order.first_rows(&concat_batches(&candidates.blocks)?, self.limit)?;
            if best.len == self.limit {
                candidates.cutoff = leading_words(&self.order.first_key(&best.slice(best.len - 1..best.len)))?[0];
            }
            let columns = best.columns.iter().map(pilaster_compute::concat::compact).collect::<Result<_>>()?;
            (candidates.rows, candidates.blocks) = (best.len, vec![Batch::new(columns, best.len)]);
        }
        Ok(())
    }
}
