//! One scan of a source whose morsels are dealt to the workers, each of which decodes its own.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::source::{Morsel, Scan, ScanRequest, Source};
use pilaster_data::{Batch, Buf, Code, Column, DType, Field, Result, Schema, Table, bail};
use pilaster_exec::Job;
use pilaster_plan::split::POSITION;

use super::scan_of;

/// A row's position has its morsel's index above this many bits of its number within the morsel.
const ROW_BITS: u32 = 32;

pub(crate) struct DealtScan {
    pub source: Arc<dyn Source>,
    scan: Box<dyn Scan>,
    /// Each worker's morsels, until it takes them.
    hands: Mutex<Vec<Option<Vec<Morsel>>>>,
}

/// The schema of a worker's part.
pub(crate) fn with_position(schema: &Schema) -> Schema {
    schema.iter().cloned().chain([Field::new(POSITION, DType::I64)]).collect()
}

/// `None` if a row disagreed with the types that were guessed.
pub(super) fn unless_misguessed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code() == Code::Rebind => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl DealtScan {
    pub fn new(source: Arc<dyn Source>, workers: usize) -> Result<DealtScan> {
        let scan = source.scan(ScanRequest { columns: (0..source.schema().len()).collect(), ranges: Vec::new() })?;
        let mut hands: Vec<Vec<Morsel>> = (0..workers).map(|_| Vec::new()).collect();
        while let Some(morsel) = scan.next_morsel()? {
            hands[morsel.index % workers].push(morsel);
        }
        Ok(DealtScan { source, scan, hands: Mutex::new(hands.into_iter().map(Some).collect()) })
    }

    pub async fn read(&self, job: &Job, worker: usize) -> Result<Table> {
        let morsels = Mutex::new(self.hands.lock()[worker].take());
        let hand = Hand { schema: with_position(self.source.schema()), morsels };
        pilaster_exec::collect(job, &scan_of(Arc::new(hand))).await
    }

    /// For when every worker has read its morsels.
    pub fn finish(&self) -> Result<()> {
        self.scan.finish()
    }
}

/// One worker's morsels, as a source that is scanned once and whole.
struct Hand {
    schema: Schema,
    morsels: Mutex<Option<Vec<Morsel>>>,
}

impl fmt::Debug for Hand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe())
    }
}

impl Source for Hand {
    fn describe(&self) -> String {
        "a worker's share of a scan".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn estimated_rows(&self) -> usize {
        0
    }

    fn scan(&self, _: ScanRequest) -> Result<Box<dyn Scan>> {
        let Some(morsels) = self.morsels.lock().take() else { bail!(Internal, "a share of a scan was read twice") };
        Ok(Box::new(HandScan { count: morsels.len(), morsels: Mutex::new(morsels.into_iter()) }))
    }
}

struct HandScan {
    count: usize,
    morsels: Mutex<std::vec::IntoIter<Morsel>>,
}

impl Scan for HandScan {
    fn next_morsel(&self) -> Result<Option<Morsel>> {
        let mut morsels = self.morsels.lock();
        let index = self.count - morsels.len();
        Ok(morsels.next().map(|morsel| {
            let mut next = (morsel.index as i64) << ROW_BITS;
            let positioned = move |batch: Result<Batch>| {
                let (mut batch, first) = (batch?, next);
                next += batch.len as i64;
                batch
                    .columns
                    .push(Column::new(DType::I64, Buf::collect((0..batch.len).map(|row| first + row as i64))?));
                Ok(batch)
            };
            Morsel { index, batches: Box::new(morsel.batches.map(positioned)) }
        }))
    }

    fn estimated_morsels(&self) -> usize {
        self.count
    }
}
