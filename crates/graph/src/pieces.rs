//! How long work is handed over in pieces of about a millisecond.

use std::pin::Pin;

use parking_lot::Mutex;
use pilaster_data::Result;

/// Rows or edges in one piece.
pub(crate) const PIECE: usize = 1 << 16;

pub type Pending<'s> = Pin<Box<dyn Future<Output = Result<()>> + Send + 's>>;
pub type Piece<'s> = &'s (dyn Fn(usize) -> Result<()> + Sync);

pub trait Scheduler: Sync {
    /// Runs `piece(0)` to `piece(count - 1)`, in any order or at once.
    fn run<'s>(&'s self, count: usize, piece: Piece<'s>) -> Pending<'s>;

    /// Lets other work run, and fails if this work is cancelled.
    fn pause(&self) -> Pending<'_>;
}

/// Runs one piece for each item, and gives their results in order.
pub(crate) async fn each<T: Send, R: Send>(
    scheduler: &dyn Scheduler,
    items: Vec<T>,
    work: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut slots = Vec::with_capacity(items.len());
    for item in items {
        slots.push(Mutex::new((Some(item), None)));
    }
    let piece = |index: usize| {
        let mut slot = slots[index].lock();
        slot.1 = Some(work(index, slot.0.take().expect("a piece runs once"))?);
        Ok(())
    };
    scheduler.run(slots.len(), &piece).await?;
    Ok(slots.into_iter().filter_map(|slot| slot.into_inner().1).collect())
}

/// Consecutive slices of these lengths.
pub(crate) fn cut<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|len| items.split_off_mut(..len).expect("the lengths fit")).collect()
}

/// Counts the steps of a loop that cannot be split, to tell when it should pause.
#[derive(Default)]
pub(crate) struct Pace(usize);

impl Pace {
    #[inline]
    pub fn is_due(&mut self, steps: usize) -> bool {
        self.0 += steps + 1;
        self.0 >= PIECE && std::mem::take(&mut self.0) > 0
    }
}
