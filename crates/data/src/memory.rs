//! Memory budgets and cancellation. Both belong to the job that a thread is running, so kernels need no context.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Result, bail};

/// The bytes that one Context may hold.
#[derive(Debug)]
pub struct Budget {
    used: AtomicUsize,
    limit: AtomicUsize,
}

/// What all budgets together may hold.
pub static PROCESS_BUDGET: Budget = Budget::new(usize::MAX);

impl Budget {
    pub const fn new(limit: usize) -> Budget {
        Budget { used: AtomicUsize::new(0), limit: AtomicUsize::new(limit) }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
    }

    fn take(&self, bytes: usize, limit_name: &str) -> Result<()> {
        let limit = self.limit();
        let within = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
        if let Err(used) = self.used.fetch_update(Relaxed, Relaxed, within) {
            bail!(
                OutOfMemory,
                "out of memory: {bytes} more bytes are needed, and {used} of the {limit} that {limit_name} allows are \
                 in use; dispose of tables, or select fewer rows and columns"
            );
        }
        Ok(())
    }

    fn give_back(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// Bytes taken from the running job's budget, and given back on drop.
#[derive(Debug, Default)]
pub struct Reservation {
    budget: Option<Arc<Budget>>,
    bytes: usize,
}

impl Reservation {
    pub fn new(bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation::default();
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.resize(self.bytes.saturating_add(bytes))
    }

    /// Shrinking never fails.
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes {
            self.release(self.bytes - bytes);
            return Ok(());
        }
        if self.bytes == 0 {
            self.budget = CURRENT.with_borrow(|scope| scope.as_ref().map(|scope| scope.budget.clone()));
        }
        let more = bytes - self.bytes;
        if let Some(budget) = &self.budget {
            budget.take(more, "memoryLimit")?;
        }
        PROCESS_BUDGET
            .take(more, "this machine")
            .inspect_err(|_| self.budget.iter().for_each(|b| b.give_back(more)))?;
        self.bytes = bytes;
        Ok(())
    }

    fn release(&mut self, bytes: usize) {
        if bytes > 0 {
            self.budget.iter().for_each(|budget| budget.give_back(bytes));
            PROCESS_BUDGET.give_back(bytes);
            self.bytes -= bytes;
        }
    }
}

impl Drop for Reservation {
    #[inline]
    fn drop(&mut self) {
        self.release(self.bytes);
    }
}

#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The budget and cancel token of one job.
#[derive(Clone, Debug)]
pub struct Scope {
    pub budget: Arc<Budget>,
    pub cancel: CancelToken,
}

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

impl Scope {
    /// Runs `work` with its allocations charged to this scope.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Scope>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }
}

/// Fails once the running job is cancelled. The scheduler calls it between tasks; so should any longer loop.
pub fn check_cancelled() -> Result<()> {
    if CURRENT.with_borrow(|scope| scope.as_ref().is_some_and(|scope| scope.cancel.is_cancelled())) {
        bail!(Cancelled, "the work was cancelled");
    }
    Ok(())
}
