//! Hands a stream on in parts of a fixed number of rows: to a file's writer, or to a reader of batches.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use pilaster_compute::concat::{compact, concat_batches};
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Result, Schema, Table};

use crate::pipeline::{Flow, InOrder, OrderedSink, Sequencer, Stream};
use crate::scheduler::Job;

/// Takes the tables of [`stream`](crate::stream), in order.
pub trait Receiver: Sync {
    /// It may be called a few more times after the receiver is full.
    fn send(&self, table: Table);

    /// While this holds the job waits. Whoever ends it calls [`Job::wake`].
    fn is_full(&self) -> bool;
}

/// Gives the number of rows written.
pub async fn write(job: &Job, stream: Stream<'_>, writer: &dyn Writer) -> Result<usize> {
    Parts::new(writer.part_rows(), &|part| writer.encode(part), &|encoded| writer.append(encoded), &|| false)
        .run(job, stream)
        .await
}

pub async fn send(job: &Job, stream: Stream<'_>, schema: Schema, rows: usize, receiver: &dyn Receiver) -> Result<()> {
    let table = |part: &[Batch]| {
        let rows = concat_batches(part)?;
        Table::new(schema.clone(), vec![Batch::new(rows.columns.iter().map(compact).collect::<Result<_>>()?, rows.len)])
    };
    let send = |table| {
        receiver.send(table);
        Ok(())
    };
    Parts::new(rows, &table, &send, &|| receiver.is_full()).run(job, stream).await.map(drop)
}

#[derive(Default)]
struct Filling {
    blocks: Vec<Batch>,
    rows: usize,
    parts: usize,
}

impl Filling {
    fn cut(&mut self) -> (usize, Vec<Batch>) {
        (self.rows, self.parts) = (0, self.parts + 1);
        (self.parts - 1, std::mem::take(&mut self.blocks))
    }
}

/// Parts are encoded in parallel and delivered in order.
struct Parts<'a, T> {
    part_rows: usize,
    encode: &'a (dyn Fn(&[Batch]) -> Result<T> + Sync),
    deliver: &'a (dyn Fn(T) -> Result<()> + Sync),
    is_full: &'a (dyn Fn() -> bool + Sync),
    filling: Mutex<Filling>,
    encoded: Mutex<Sequencer<T>>,
    total_rows: AtomicUsize,
}

impl<'a, T: Send> Parts<'a, T> {
    fn new(
        part_rows: usize,
        encode: &'a (dyn Fn(&[Batch]) -> Result<T> + Sync),
        deliver: &'a (dyn Fn(T) -> Result<()> + Sync),
        is_full: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let (filling, encoded, total_rows) = Default::default();
        Parts { part_rows: part_rows.max(1), encode, deliver, is_full, filling, encoded, total_rows }
    }

    async fn run(self, job: &Job, stream: Stream<'_>) -> Result<usize> {
        stream.run(job, &InOrder::new(job, &self)).await?;
        let last = self.filling.lock().cut();
        if !last.1.is_empty() {
            self.complete(vec![last])?;
        }
        Ok(self.total_rows.into_inner())
    }
}

impl<T: Send> OrderedSink for Parts<'_, T> {
    type Local = ();
    type Item = Batch;
    type Accepted = Vec<(usize, Vec<Batch>)>;

    fn local(&self) {}

    fn prepare(&self, (): &mut (), block: Batch) -> Result<Batch> {
        block.keep().map(|()| block)
    }

    fn accept(&self, blocks: Vec<Batch>, _: Option<usize>) -> Result<Self::Accepted> {
        let mut filling = self.filling.lock();
        let mut parts = Vec::new();
        for block in blocks {
            self.total_rows.fetch_add(block.len, Relaxed);
            let mut start = 0;
            while start < block.len {
                let taken = (block.len - start).min(self.part_rows - filling.rows);
                filling.blocks.push(block.slice(start..start + taken));
                filling.rows += taken;
                start += taken;
                if filling.rows == self.part_rows {
                    parts.push(filling.cut());
                }
            }
        }
        Ok(parts)
    }

    fn complete(&self, parts: Self::Accepted) -> Result<()> {
        for (number, part) in parts {
            let encoded = (self.encode)(&part)?;
            drop(part);
            let mut turn = self.encoded.lock();
            turn.complete(number, vec![encoded]).into_iter().try_for_each(self.deliver)?;
        }
        Ok(())
    }

    fn flow(&self) -> Flow {
        if (self.is_full)() { Flow::Blocked } else { Flow::NeedsInput }
    }
}
