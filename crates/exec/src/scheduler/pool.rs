//! The process-wide pool, whose threads each take the next task of the job that has been served least.
//!
//! Some tasks cannot be kept short: unpacking a file, encoding a row group, reading a pipe. While such tasks hold every
//! worker, spare threads serve the other jobs.
//!
//! The system lets a busy thread keep its core for milliseconds, while the event loop or an engine thread waits for it.
//! So once requests have overtaken a long job, its workers move to threads of a lower priority.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pilaster_data::memory::PROCESS_BUDGET;

use super::threads::{BACKGROUND, FOREGROUND, HAS_BACKGROUND, SPARES, available_threads};
use super::{Job, Task};

/// How long a thread without a task waits for a job's next phase, rather than pay to be woken.
const LINGER: Duration = Duration::from_micros(300);
/// Service after which a job counts as large.
const LARGE: Duration = Duration::from_millis(20);
/// How long the workers may go without taking a task before a spare thread steps in.
const STALL: Duration = Duration::from_millis(2);
/// A job is overtaken once it has had this much service, and this many later jobs have started.
const OVERTAKEN: (Duration, u64) = (Duration::from_millis(4), 3);
/// For this long afterwards, more requests are expected, and every job that is not [`SMALL`] gives way to them.
const CROWDED: Duration = Duration::from_millis(100);
const SMALL: Duration = Duration::from_millis(1);

struct Queue {
    /// In order of arrival.
    jobs: Vec<Job>,
    workers: usize,
    /// Counts the tasks that workers have taken.
    claims: u64,
    /// Whether a spare thread is looking out for a stall.
    is_watched: bool,
    last_overtaken: Option<Instant>,
}

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { jobs: Vec::new(), workers: 0, claims: 0, is_watched: false, last_overtaken: None });
/// Copies of the queue's counts, for those who must not wait for its lock.
static JOBS: AtomicUsize = AtomicUsize::new(0);
static RUNNING: AtomicUsize = AtomicUsize::new(0);

pub(super) fn admit(job: Job) {
    job.0.in_pool.store(true, SeqCst);
    let threads = job.threads();
    let mut queue = QUEUE.lock();
    queue.jobs.push(job);
    JOBS.store(queue.jobs.len(), Relaxed);
    drop(queue);
    notify(threads);
}

/// Starts up to `wanted` more workers.
pub(super) fn notify(wanted: usize) {
    let mut queue = QUEUE.lock();
    let more = wanted.min(available_threads() - queue.workers);
    queue.workers += more;
    let needs_watch = queue.is_contended() && !std::mem::replace(&mut queue.is_watched, true);
    drop(queue);
    (0..more).for_each(|_| FOREGROUND.spawn(|| work(false)));
    if needs_watch {
        SPARES.spawn(watch);
    }
}

impl Queue {
    fn is_contended(&self) -> bool {
        self.jobs.len() > 1 && self.workers == available_threads()
    }

    fn claim(&mut self, lane: usize, is_eligible: impl Fn(&Job) -> bool) -> Option<(Job, Task)> {
        // When memory is short, large jobs run in turn, so that each frees its share before the next takes more.
        let in_turn = PROCESS_BUDGET.used() > PROCESS_BUDGET.limit() / 2;
        let mut order: Vec<&Job> = self.jobs.iter().filter(|job| is_eligible(job)).collect();
        order.sort_by_cached_key(|job| match job.time_served() {
            // All that it has left to do is to free its memory and answer.
            _ if job.0.options.scope.cancel.is_cancelled() => Duration::ZERO,
            served if in_turn => served.min(LARGE),
            served => served,
        });
        let (job, task) = order.into_iter().find_map(|job| Some((job, job.claim(lane)?)))?;
        job.0.running.fetch_add(1, Relaxed);
        RUNNING.fetch_add(1, Relaxed);
        Some((job.clone(), task))
    }

    fn belongs_in_background(&mut self, job: &Job) -> bool {
        let (served, later_jobs) = OVERTAKEN;
        if job.time_served() > served && job.later_jobs() >= later_jobs {
            self.last_overtaken = Some(Instant::now());
        }
        HAS_BACKGROUND
            && job.time_served() > SMALL
            && self.last_overtaken.is_some_and(|time| time.elapsed() < CROWDED)
            && !job.0.options.scope.cancel.is_cancelled()
    }

    /// A task of a job that has no thread, if the workers have taken none since their count was `claims`.
    fn claim_in_stall(&mut self, claims: u64) -> Option<(Job, Task)> {
        (self.claims == claims).then(|| self.claim(0, |job| job.0.running.load(Relaxed) == 0))?
    }
}

/// One worker, for as long as there are tasks for a thread of this priority.
fn work(in_background: bool) {
    let lane = rayon::current_thread_index().unwrap_or(0);
    let mut idle_since = None;
    loop {
        let mut queue = QUEUE.lock();
        let Some((job, task)) = queue.claim(lane, |_| true) else {
            if RUNNING.load(Relaxed) == 0 || idle_since.get_or_insert_with(Instant::now).elapsed() > LINGER {
                queue.workers -= 1;
                return;
            }
            drop(queue);
            std::thread::yield_now();
            continue;
        };
        queue.claims += 1;
        let is_misplaced = queue.belongs_in_background(&job) != in_background;
        drop(queue);
        idle_since = None;
        if is_misplaced {
            let other = if in_background { &FOREGROUND } else { &BACKGROUND };
            return other.spawn(move || {
                perform(&job, task);
                work(!in_background);
            });
        }
        perform(&job, task);
    }
}

/// Runs a task that was claimed from the queue.
fn perform(job: &Job, task: Task) {
    let polled = matches!(task, Task::Poll(_));
    let started = Instant::now();
    let later_jobs = job.later_jobs();
    job.run(task, || JOBS.load(Relaxed) == 1 && job.later_jobs() == later_jobs && started.elapsed() < LARGE);
    job.0.running.fetch_sub(1, Relaxed);
    RUNNING.fetch_sub(1, Relaxed);
    if polled && job.is_finished() {
        let mut queue = QUEUE.lock();
        queue.jobs.retain(|queued| !std::sync::Arc::ptr_eq(&queued.0, &job.0));
        JOBS.store(queue.jobs.len(), Relaxed);
    } else if polled {
        notify(job.ready_lanes().saturating_sub(1));
    }
}

/// Waits, for as long as jobs compete, for a stall that leaves one of them without a thread.
fn watch() {
    loop {
        let claims = QUEUE.lock().claims;
        std::thread::sleep(STALL);
        let mut queue = QUEUE.lock();
        if !queue.is_contended() {
            queue.is_watched = false;
            return;
        }
        let Some(first) = queue.claim_in_stall(claims) else { continue };
        drop(queue);
        // This thread's task may be a long one too.
        SPARES.spawn(watch);
        for (job, task) in std::iter::once(first).chain(std::iter::from_fn(|| QUEUE.lock().claim_in_stall(claims))) {
            perform(&job, task);
            // The workers may have left meanwhile, having found no task.
            notify(1);
        }
        return;
    }
}
