//! What crosses between the binding and the engine.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pilaster_data::memory::CancelToken;
use pilaster_data::{Buffer, Result, Table, bail};
use pilaster_exec::Job;
use pilaster_io::feed::Feed;

use crate::batches::Batches;
use crate::live::Store;
use crate::{Reader, Staging};

pub struct Request {
    /// `Message` in `lib/wire.ts` writes it. It names inputs and buffers by their positions.
    pub json: String,
    pub inputs: Vec<Resource>,
    pub buffers: Vec<Buffer>,
    pub control: Arc<Control>,
}

/// `Reply` in `lib/platform.ts` mirrors this.
#[derive(Default)]
pub struct Reply {
    pub text: Option<String>,
    pub bytes: Option<Buffer>,
    pub resource: Option<Resource>,
    pub notices: Option<String>,
}

/// Something that JavaScript holds by a handle.
#[derive(Clone)]
pub enum Resource {
    /// It has one segment.
    Table(Table),
    Reader(Arc<Mutex<Reader>>),
    Batches(Arc<Batches>),
    /// As a request's first input, it holds the starts of the request's buffers.
    Staging(Arc<Staging>),
    Feed(Arc<Mutex<Feed>>),
    Store(Arc<Mutex<Store>>),
}

impl Resource {
    pub fn table(&self) -> Result<&Table> {
        let Resource::Table(table) = self else { bail!(Internal, "the handle is not a table") };
        Ok(table)
    }

    /// Lets go, and stops any work that was being done for the holder.
    pub fn close(self) {
        if let Resource::Batches(batches) = self {
            batches.stop();
        }
    }
}

/// The caller's side of a job, which exists before the job does.
#[derive(Default)]
pub struct Control {
    pub(crate) token: CancelToken,
    pub(crate) job: OnceLock<Job>,
    /// The bits of an `f64`.
    pub(crate) fraction: Arc<AtomicU64>,
}

impl Control {
    pub fn cancel(&self) {
        self.token.cancel();
        self.job.get().iter().for_each(|job| job.cancel());
    }

    /// How much of the running scan is done, from 0 to 1.
    pub fn progress(&self) -> f64 {
        f64::from_bits(self.fraction.load(Relaxed))
    }
}
