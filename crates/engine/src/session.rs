//! The state of one Context, and the start of each of its jobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pilaster_compute::select::fill_slots;
use pilaster_compute::simd::copy_bytes;
use pilaster_data::memory::{Budget, CancelToken, Scope};
use pilaster_data::{BLOCK_ROWS, Buffer, Result, error};
use pilaster_exec::JobOptions;
use serde::Deserialize;

use crate::catalog::Catalog;
use crate::run::Run;
use crate::statement::Parsed;
use crate::{Control, Reply, Request, Staging, actions};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    threads: Option<usize>,
    memory_limit: Option<usize>,
    allow_files: Vec<PathBuf>,
    optimize: bool,
    block_rows: Option<usize>,
}

pub struct Session {
    /// The folders that SQL text may read and write.
    pub(crate) allow_files: Vec<PathBuf>,
    pub(crate) optimize: bool,
    pub(crate) catalog: Catalog,
    pub(crate) parsed: Parsed,
    budget: Arc<Budget>,
    threads: usize,
    block_rows: usize,
}

impl Session {
    /// `settings` is JSON.
    pub fn new(settings: &str) -> Result<Session> {
        let settings: Settings = serde_json::from_str(settings).map_err(|cause| error!(BadInput, "{cause}"))?;
        // A later change of the working directory must not move the folders.
        let allow_files = settings.allow_files.iter().map(std::path::absolute).collect::<Result<_, _>>();
        let cores = pilaster_exec::available_threads();
        Ok(Session {
            allow_files: allow_files.map_err(|cause| error!(Io, "allowFiles: {cause}"))?,
            optimize: settings.optimize,
            catalog: Catalog::default(),
            parsed: Parsed::default(),
            budget: Arc::new(Budget::new(settings.memory_limit.unwrap_or(usize::MAX))),
            threads: settings.threads.map_or(cores, |threads| threads.min(cores.max(64))),
            block_rows: settings.block_rows.map_or(BLOCK_ROWS, |rows| rows.min(BLOCK_ROWS)),
        })
    }

    pub fn memory_usage(&self) -> usize {
        self.budget.used()
    }

    fn scope(&self, cancel: CancelToken) -> Scope {
        Scope { budget: self.budget.clone(), cancel }
    }

    /// A copy within the budget, aligned for any type.
    pub fn copy_in(&self, bytes: &[u8]) -> Result<Buffer> {
        self.scope(CancelToken::default())
            .enter(|| fill_slots(bytes.len(), |copy| copy_bytes(bytes, copy, bytes.len())))
    }

    /// Copies a piece of a buffer, within the budget. `expected` is the buffer's final size, or 0.
    pub fn stage(&self, staging: &Staging, buffer: usize, bytes: &[u8], expected: usize) -> Result<()> {
        self.scope(CancelToken::default()).enter(|| staging.append(buffer, bytes, expected))
    }

    /// Does a short request on this thread, and hands a longer one to the pool. `done` is called exactly once.
    pub fn start(self: &Arc<Self>, request: Request, done: impl FnOnce(Result<Reply>) + Send + 'static) {
        let Request { json, inputs, buffers, control } = request;
        self.start_job(&control, |run| async move { actions::perform(&run, &json, inputs, buffers).await }, done);
    }

    pub(crate) fn start_job<T, Work>(
        self: &Arc<Self>,
        control: &Control,
        work: impl FnOnce(Run) -> Work,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) where
        T: Send + 'static,
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        let fraction = control.fraction.clone();
        let options = JobOptions {
            scope: self.scope(control.token.clone()),
            threads: self.threads,
            block_rows: self.block_rows,
            on_progress: Some(Box::new(move |done| fraction.store(done.to_bits(), Relaxed))),
        };
        let begin = |job| work(Run::new(control.job.get_or_init(|| job).clone(), self.clone()));
        pilaster_exec::start(options, begin, done);
    }
}
