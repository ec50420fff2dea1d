//! A recursive CTE: its step runs on the previous round's rows until a round finds none.

use pilaster_compute::groups::Grouper;
use pilaster_compute::select::take_batch;
use pilaster_data::memory::Reservation;
use pilaster_data::{Batch, Column, Result};
use pilaster_plan::{Plan, SharedId, Var};

use super::collect::collect;
use super::top_per_group::first_seen;
use crate::lower::Lowering;
use crate::pipeline::{Morsels, Stream};

/// About what a column costs besides its slots, which adds up over many rounds of one row.
const COLUMN_OVERHEAD: usize = size_of::<Column>() + 256;

pub async fn open<'a>(
    lowering: &Lowering<'a>,
    id: SharedId,
    seed: &'a Plan,
    step: &'a Plan,
    distinct: bool,
    columns: &[Var],
) -> Result<Stream<'a>> {
    let job = lowering.job;
    let mut seen = (distinct && !columns.is_empty()).then(|| Grouper::new(columns.iter().map(|var| var.dtype.clone())));
    let mut rounds: Vec<Batch> = Vec::new();
    let mut overhead = Reservation::default();
    let outer_builds = lowering.builds.lock().replace(Default::default());
    loop {
        let mut round = collect(job, lowering.open_all(if rounds.is_empty() { seed } else { step }).await?).await?;
        if let Some(seen) = &mut seen {
            round = unseen(seen, &round)?;
        }
        if round.len == 0 {
            break;
        }
        overhead.grow(columns.len().max(1) * COLUMN_OVERHEAD)?;
        lowering.share(id, round.clone());
        rounds.push(round);
    }
    *lowering.builds.lock() = outer_builds;
    Ok(Stream::new(Morsels::computed(rounds.len(), move |index| Ok(rounds[index].clone())), columns.to_vec()))
}

fn unseen(seen: &mut Grouper, rows: &Batch) -> Result<Batch> {
    let known = seen.len();
    let fresh = take_batch(rows, &first_seen(&seen.assign(&rows.columns)?, known)?)?;
    fresh.keep().map(|()| fresh)
}
