//! Sinks that take blocks in row order, although lanes finish them in any.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use pilaster_compute::filter::Filtering;
use pilaster_data::{Batch, Result};

use super::{Flow, Sink};
use crate::scheduler::Job;

/// Releases numbered groups of items in the order of their numbers.
pub struct Sequencer<T> {
    next: usize,
    waiting: BTreeMap<usize, Vec<T>>,
}

impl<T> Default for Sequencer<T> {
    fn default() -> Self {
        Sequencer { next: 0, waiting: BTreeMap::new() }
    }
}

impl<T> Sequencer<T> {
    /// Adds group number `index`, and gives all the items whose turn has now come.
    pub fn complete(&mut self, index: usize, mut items: Vec<T>) -> Vec<T> {
        if index != self.next {
            self.waiting.insert(index, items);
            return Vec::new();
        }
        self.next += 1;
        while let Some(later) = self.waiting.remove(&self.next) {
            items.extend(later);
            self.next += 1;
        }
        items
    }
}

/// The work on a block in three parts, of which only the second is serial.
pub trait OrderedSink: Sync {
    type Local: Send;
    type Item: Send;
    type Accepted;

    fn local(&self) -> Self::Local;

    fn filtering(&self) -> Filtering {
        Filtering::Now
    }

    fn prepare(&self, local: &mut Self::Local, block: Batch) -> Result<Self::Item>;

    /// Called in row order, one call at a time. If the items end a morsel, `morsels` is how many have ended.
    fn accept(&self, items: Vec<Self::Item>, morsels: Option<usize>) -> Result<Self::Accepted>;

    fn complete(&self, accepted: Self::Accepted) -> Result<()>;

    fn flow(&self) -> Flow {
        Flow::NeedsInput
    }
}

pub struct InOrder<'a, S: OrderedSink> {
    job: &'a Job,
    sink: &'a S,
    sequencer: Mutex<Sequencer<S::Item>>,
    /// The morsel whose turn it is.
    head: AtomicUsize,
    /// Morsels that are finished and wait for their turn.
    parked: AtomicUsize,
    someone_waits: AtomicBool,
}

impl<'a, S: OrderedSink> InOrder<'a, S> {
    /// How far a lane may run ahead, which bounds the memory held out of order.
    const HELD_BLOCKS: usize = 256;
    const PARKED_MORSELS_A_THREAD: usize = 16;

    pub fn new(job: &'a Job, sink: &'a S) -> Self {
        let (head, parked, someone_waits) = Default::default();
        InOrder { job, sink, sequencer: Mutex::default(), head, parked, someone_waits }
    }

    fn is_too_far_ahead(&self, held: usize, morsel: Option<usize>) -> bool {
        match morsel {
            Some(morsel) => held >= Self::HELD_BLOCKS && morsel != self.head.load(SeqCst),
            None => self.parked.load(SeqCst) >= Self::PARKED_MORSELS_A_THREAD * self.job.threads(),
        }
    }
}

impl<S: OrderedSink> Sink for InOrder<'_, S> {
    type Local = (S::Local, Vec<S::Item>);

    fn local(&self) -> Result<Self::Local> {
        Ok((self.sink.local(), Vec::new()))
    }

    fn filtering(&self) -> Filtering {
        self.sink.filtering()
    }

    fn consume(&self, (local, held): &mut Self::Local, block: Batch, morsel: usize) -> Result<()> {
        held.push(self.sink.prepare(local, block)?);
        if self.head.load(SeqCst) != morsel {
            return Ok(());
        }
        let turn = self.sequencer.lock();
        let accepted = self.sink.accept(std::mem::take(held), None)?;
        drop(turn);
        self.sink.complete(accepted)
    }

    fn end_morsel(&self, (_, held): &mut Self::Local, morsel: usize) -> Result<()> {
        let mut sequencer = self.sequencer.lock();
        let items = sequencer.complete(morsel, std::mem::take(held));
        let accepted = (sequencer.next > morsel).then(|| self.sink.accept(items, Some(sequencer.next))).transpose()?;
        self.head.store(sequencer.next, SeqCst);
        self.parked.store(sequencer.waiting.len(), SeqCst);
        drop(sequencer);
        if self.someone_waits.swap(false, SeqCst) {
            self.job.wake();
        }
        accepted.map_or(Ok(()), |accepted| self.sink.complete(accepted))
    }

    fn flow(&self, (_, held): &mut Self::Local, morsel: Option<usize>) -> Result<Flow> {
        let flow = self.sink.flow();
        if flow == Flow::NeedsInput && self.is_too_far_ahead(held.len(), morsel) {
            self.someone_waits.store(true, SeqCst);
            // The head may have moved on before it could see the flag.
            if self.is_too_far_ahead(held.len(), morsel) {
                return Ok(Flow::Blocked);
            }
        }
        Ok(flow)
    }
}
