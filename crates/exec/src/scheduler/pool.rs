//! The process-wide pool, whose threads each take the next task of the job that has been served least.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pilaster_data::memory::PROCESS_BUDGET;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Job, Task};

/// Plans and expressions are walked recursively. Untouched stack costs no memory.
const STACK_BYTES: usize = 256 << 20;
/// How long a thread without a task waits for a job's next phase, rather than pay to be woken.
const LINGER: Duration = Duration::from_micros(300);
/// Service after which a job counts as large.
const LARGE: Duration = Duration::from_millis(20);

struct Queue {
    /// In order of arrival.
    jobs: Vec<Job>,
    workers: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { jobs: Vec::new(), workers: 0 });
/// Copies of the queue's counts, for those who must not wait for its lock.
static JOBS: AtomicUsize = AtomicUsize::new(0);
static RUNNING: AtomicUsize = AtomicUsize::new(0);

static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let builder = ThreadPoolBuilder::new().num_threads(available_threads()).stack_size(STACK_BYTES);
    let builder = builder.thread_name(|index| format!("pilaster-{index}")).panic_handler(drop);
    builder.build().expect("the system refused to start the engine's threads")
});

pub fn available_threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *THREADS
}

/// Whether spinning would take a core from a running task.
pub fn pool_is_busy() -> bool {
    RUNNING.load(Relaxed) > 0
}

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
    drop(queue);
    (0..more).for_each(|_| POOL.spawn(work));
}

impl Queue {
    fn claim(&mut self, lane: usize) -> Option<(Job, Task)> {
        // When memory is short, large jobs run in turn, so that each frees its share before the next takes more.
        let in_turn = PROCESS_BUDGET.used() > PROCESS_BUDGET.limit() / 2;
        let mut order: Vec<&Job> = self.jobs.iter().collect();
        order.sort_by_cached_key(|job| if in_turn { job.time_served().min(LARGE) } else { job.time_served() });
        order.into_iter().find_map(|job| Some((job.clone(), job.claim(lane)?)))
    }
}

fn work() {
    let lane = rayon::current_thread_index().unwrap_or(0);
    let mut idle_since = None;
    loop {
        let mut queue = QUEUE.lock();
        let Some((job, task)) = queue.claim(lane) else {
            if RUNNING.load(Relaxed) == 0 || idle_since.get_or_insert_with(Instant::now).elapsed() > LINGER {
                queue.workers -= 1;
                return;
            }
            drop(queue);
            std::thread::yield_now();
            continue;
        };
        RUNNING.fetch_add(1, Relaxed);
        drop(queue);
        idle_since = None;
        let polled = matches!(task, Task::Poll(_));
        let started = Instant::now();
        job.run(task, || JOBS.load(Relaxed) == 1 && started.elapsed() < LARGE);
        RUNNING.fetch_sub(1, Relaxed);
        if polled && job.is_finished() {
            let mut queue = QUEUE.lock();
            queue.jobs.retain(|queued| !std::sync::Arc::ptr_eq(&queued.0, &job.0));
            JOBS.store(queue.jobs.len(), Relaxed);
        } else if polled {
            notify(job.ready_lanes().saturating_sub(1));
        }
    }
}
