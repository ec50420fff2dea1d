//! Jobs, and the threads that run them. No other module starts a thread or reads a clock.
//!
//! A job is a future. Between its polls it may have lanes: states that are each stepped, about a millisecond at a time,
//! by whichever thread is free. Polls and steps are the scheduler's tasks.

mod lanes;
mod pool;
mod stopwatch;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pilaster_data::memory::{Scope, check_cancelled};
use pilaster_data::{Error, Result};

use lanes::Lanes;
pub(crate) use lanes::Progress;
pub(crate) use stopwatch::timed;
pub use threads::available_threads;

/// How long a job may keep the thread that started it.
const INLINE_TIME: Duration = Duration::from_micros(400);

static JOBS_STARTED: AtomicU64 = AtomicU64::new(0);

pub struct JobOptions {
    pub scope: Scope,
    /// The most threads that run the job at once.
    pub threads: usize,
    pub block_rows: usize,
    /// Told the fraction of the running scan that is done, at most once for each hundredth.
    pub on_progress: Option<Box<dyn Fn(f64) + Send + Sync>>,
}

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

#[derive(Default)]
struct State {
    /// Absent while it is polled, and once it is finished.
    work: Option<Work>,
    lanes: Option<Lanes>,
    /// Whether `work` is due a poll, once no lanes are running.
    woken: bool,
    /// Counts wake-ups, so that a lane which blocks just as one arrives does not miss it.
    wakes: u64,
    finished: bool,
}

struct Shared {
    options: JobOptions,
    /// Its place among all jobs, from 1.
    number: u64,
    state: Mutex<State>,
    in_pool: AtomicBool,
    wants_pool: AtomicBool,
    /// Its tasks that the pool's threads have taken and not finished.
    running: AtomicUsize,
    served_nanos: AtomicU64,
}

#[derive(Clone)]
pub struct Job(Arc<Shared>);

enum Task {
    Poll(Work),
    Step { lane: usize, wakes: u64, step: lanes::Step },
}

/// Starts `work` on this thread, and moves it to the pool if it takes long or has to wait. `done` is called exactly
/// once, on either thread, with the result, a cancellation or a caught panic.
pub fn start<T, F>(
    options: JobOptions,
    work: impl FnOnce(Job) -> F,
    done: impl FnOnce(Result<T>) + Send + 'static,
) -> Job
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let job = Job(Arc::new(Shared {
        options,
        number: JOBS_STARTED.fetch_add(1, Relaxed) + 1,
        state: Mutex::default(),
        in_pool: AtomicBool::new(false),
        wants_pool: AtomicBool::new(false),
        running: AtomicUsize::new(0),
        served_nanos: AtomicU64::new(0),
    }));
    let mut work = Box::pin(work(job.clone()));
    let guarded = async move {
        let mut poll = |context: &mut Context| guard(|| check_cancelled().map(|()| work.as_mut().poll(context)));
        let result =
            std::future::poll_fn(|context| poll(context).unwrap_or_else(|error| Poll::Ready(Err(error)))).await;
        // Memory and temporary files are released before anyone hears the result.
        drop(work);
        done(result);
    };
    *job.0.state.lock() = State { work: Some(Box::pin(guarded)), woken: true, ..State::default() };

    let started = Instant::now();
    while !job.0.wants_pool.load(Relaxed)
        && started.elapsed() < INLINE_TIME
        && let Some(task) = job.claim(0)
    {
        job.run(task, || started.elapsed() < INLINE_TIME);
    }
    if !job.is_finished() {
        pool::admit(job.clone());
    }
    job
}

fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}

impl Job {
    pub fn threads(&self) -> usize {
        self.0.options.threads.max(1)
    }

    pub fn block_rows(&self) -> usize {
        self.0.options.block_rows.max(1)
    }

    pub(crate) fn report_progress(&self, fraction: f64) {
        self.0.options.on_progress.iter().for_each(|report| report(fraction));
    }

    /// The time that threads have spent on the job's finished tasks.
    pub fn time_served(&self) -> Duration {
        Duration::from_nanos(self.0.served_nanos.load(Relaxed))
    }

    fn later_jobs(&self) -> u64 {
        JOBS_STARTED.load(Relaxed) - self.0.number
    }

    pub fn is_finished(&self) -> bool {
        self.0.state.lock().finished
    }

    /// Stops the job at the end of its running tasks, even if it is waiting.
    pub fn cancel(&self) {
        self.0.options.scope.cancel.cancel();
        self.wake();
    }

    /// Lets a job that was waiting look again.
    pub fn wake(&self) {
        let mut state = self.0.state.lock();
        state.woken = true;
        state.wakes += 1;
        state.lanes.iter_mut().for_each(Lanes::unblock);
        drop(state);
        if self.0.in_pool.load(std::sync::atomic::Ordering::SeqCst) {
            pool::notify(self.threads());
        }
    }

    /// Leaves the thread that started the job, before work that may block it.
    pub async fn move_to_pool(&self) {
        if !self.0.in_pool.load(Relaxed) {
            self.0.wants_pool.store(true, Relaxed);
            self.yield_now().await;
        }
    }

    /// Ends the running task, so that other jobs get their turn.
    pub async fn yield_now(&self) {
        let mut yielded = false;
        std::future::poll_fn(|_| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            self.0.state.lock().woken = true;
            Poll::Pending
        })
        .await;
    }

    /// Takes a task, if one is ready. A thread prefers the same lane each time, whose state is in its cache.
    fn claim(&self, preferred_lane: usize) -> Option<Task> {
        let state = &mut *self.0.state.lock();
        // Lanes borrow from `work`, so they run only while it is at rest.
        state.work.as_ref()?;
        match &mut state.lanes {
            Some(lanes) if !lanes.is_over() => {
                lanes.claim(preferred_lane).map(|(lane, step)| Task::Step { lane, wakes: state.wakes, step })
            }
            lanes if lanes.is_some() || state.woken => {
                state.woken = false;
                state.work.take().map(Task::Poll)
            }
            _ => None,
        }
    }

    /// Runs a task. A lane is stepped again for as long as `may_go_on` allows.
    fn run(&self, task: Task, may_go_on: impl Fn() -> bool) {
        let started = Instant::now();
        self.0.options.scope.enter(|| match task {
            Task::Poll(mut work) => {
                let waker = Waker::from(self.0.clone());
                let poll = guard(|| Ok(work.as_mut().poll(&mut Context::from_waker(&waker))));
                let work = matches!(poll, Ok(Poll::Pending)).then_some(work);
                let mut state = self.0.state.lock();
                (state.finished, state.work) = (work.is_none(), work);
            }
            Task::Step { lane, wakes, step } => {
                let mut progress = Ok(Progress::More);
                while let Ok(Progress::More) = progress {
                    progress = guard(|| check_cancelled().and_then(|()| step(lane)));
                    if !may_go_on() || self.0.state.lock().lanes.as_ref().is_some_and(Lanes::has_failed) {
                        break;
                    }
                }
                let state = &mut *self.0.state.lock();
                state.lanes.iter_mut().for_each(|lanes| lanes.release(lane, progress.clone(), state.wakes != wakes));
            }
        });
        self.0.served_nanos.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        Job(self).wake();
    }
}
