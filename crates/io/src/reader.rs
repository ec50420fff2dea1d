//! What a format provides: a [`Reader`] of a list of files, which scans one file at a time.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pilaster_data::source::{Morsel, Scan, ScanRequest, Statistics};
use pilaster_data::{Batch, DType, Notice, Result, Schema};

/// As [`Source`](pilaster_data::source::Source), with one schema for all its files.
pub trait Reader: Debug + Send + Sync {
    fn schema(&self) -> &Schema;

    fn estimated_rows(&self) -> usize;

    fn statistics(&self, _column: usize) -> Statistics {
        Statistics::default()
    }

    /// The type that the files record for a column kept in `key=value` folders.
    fn partition_type(&self, _name: &str) -> Option<DType> {
        None
    }

    /// A scan of input number `file`. The scans of all files are made up front, so it should be cheap.
    fn scan(&self, file: usize, request: &ScanRequest) -> Result<Box<dyn Scan>>;

    /// Whether [`Reader::settle`] may add columns, as well as change their types.
    fn may_gain_columns(&self) -> bool {
        false
    }

    /// A pass over all the files.
    fn settle(&self) -> Result<Option<Box<dyn ReaderPass>>> {
        Ok(None)
    }

    fn notices(&self) -> Vec<Notice> {
        Vec::new()
    }
}

/// As [`TypesPass`](pilaster_data::source::TypesPass).
pub trait ReaderPass: Scan {
    fn settled(&self) -> Result<Arc<dyn Reader>>;
}

pub type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// The batches of `start`, which runs when the first is asked for.
pub fn deferred(start: impl FnOnce() -> Result<Batches> + Send + 'static) -> Batches {
    let started = move || start().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    Box::new(std::iter::once_with(started).flatten())
}

/// Scans one after another, as one.
pub struct Chain {
    scans: Vec<Box<dyn Scan>>,
    /// The current scan, and the next morsel's index.
    place: Mutex<(usize, usize)>,
}

impl Chain {
    pub fn new(scans: Vec<Box<dyn Scan>>) -> Chain {
        Chain { scans, place: Mutex::default() }
    }
}

impl Scan for Chain {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let (current, index) = &mut *self.place.lock();
        while let Some(scan) = self.scans.get(*current) {
            if let Some(morsel) = scan.next_morsel()? {
                *index += 1;
                return Ok(Some(Morsel { index: *index - 1, batches: morsel.batches }));
            }
            *current += 1;
        }
        Ok(None)
    }

    fn estimated_morsels(&self) -> usize {
        self.scans.iter().map(|scan| scan.estimated_morsels()).sum()
    }

    fn finish(&self) -> Result<()> {
        self.scans.iter().try_for_each(|scan| scan.finish())
    }
}

/// A scan of `count` independent morsels. `start` runs when a morsel's first batch is asked for.
pub fn numbered(count: usize, start: impl Fn(usize) -> Result<Batches> + Send + Sync + 'static) -> Box<dyn Scan> {
    Box::new(Numbered { count, next: AtomicUsize::new(0), start: Arc::new(start) })
}

struct Numbered {
    count: usize,
    next: AtomicUsize,
    start: Arc<dyn Fn(usize) -> Result<Batches> + Send + Sync>,
}

impl Scan for Numbered {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let (index, start) = (self.next.fetch_add(1, Relaxed), self.start.clone());
        Ok((index < self.count).then(|| Morsel { index, batches: deferred(move || start(index)) }))
    }

    fn estimated_morsels(&self) -> usize {
        self.count
    }
}

/// The scan with `change` applied to every batch.
pub fn mapped(scan: Box<dyn Scan>, change: impl Fn(Batch) -> Result<Batch> + Send + Sync + 'static) -> Box<dyn Scan> {
    Box::new(Mapped { scan, change: Arc::new(change) })
}

struct Mapped {
    scan: Box<dyn Scan>,
    change: Arc<dyn Fn(Batch) -> Result<Batch> + Send + Sync>,
}

impl Scan for Mapped {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let change = self.change.clone();
        Ok(self.scan.next_morsel()?.map(|Morsel { index, batches }| Morsel {
            index,
            batches: Box::new(batches.map(move |batch| change(batch?))),
        }))
    }

    fn estimated_morsels(&self) -> usize {
        self.scan.estimated_morsels()
    }

    fn finish(&self) -> Result<()> {
        self.scan.finish()
    }
}
