//! The thread of one Context, fed by a lock-free queue.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_queue::SegQueue;
use pilaster_data::{Result, error};
use pilaster_engine::{Reply, Request, Session};

use crate::allocator;

/// Plans and expressions are walked recursively. Only the pages that are used take memory.
const STACK_BYTES: usize = 256 << 20;
/// Waking a parked thread costs about as much as a small query, so both sides wait this long awake.
const SPIN: Duration = Duration::from_micros(250);
const IDLE: Duration = Duration::from_millis(1500);

/// Requests of all Contexts that have been sent and not answered.
static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);
static EVER_SENT: AtomicUsize = AtomicUsize::new(0);
static HAS_SPARE_CORE: LazyLock<bool> = LazyLock::new(|| thread::available_parallelism().is_ok_and(|n| n.get() > 1));

type Done = Box<dyn FnOnce(Result<Reply>) + Send>;

enum Message {
    Run(Request, Done),
    Stop,
}

#[derive(Default)]
struct Mailbox {
    queue: SegQueue<Message>,
    /// Whether memory may have been freed since the pages were last returned.
    is_dirty: AtomicBool,
}

/// The thread starts with the first request, and ends when this is dropped.
pub struct EngineThread {
    session: Arc<Session>,
    mailbox: Arc<Mailbox>,
    thread: Option<Thread>,
}

impl EngineThread {
    pub fn new(session: Arc<Session>) -> EngineThread {
        EngineThread { session, mailbox: Arc::default(), thread: None }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// `done` is called exactly once, on any thread.
    pub fn send(&mut self, request: Request, done: impl FnOnce(Result<Reply>) + Send + 'static) {
        if let Err(error) = self.start() {
            return done(Err(error));
        }
        IN_FLIGHT.fetch_add(1, Relaxed);
        EVER_SENT.fetch_add(1, Relaxed);
        let done = Box::new(move |reply| {
            IN_FLIGHT.fetch_sub(1, Relaxed);
            done(reply);
        });
        self.mailbox.queue.push(Message::Run(request, done));
        self.restart_idle_timer();
    }

    fn start(&mut self) -> Result<()> {
        if self.thread.is_none() {
            let (session, mailbox) = (self.session.clone(), self.mailbox.clone());
            let builder = thread::Builder::new().name("pilaster-engine".into()).stack_size(STACK_BYTES);
            let started = builder.spawn(move || serve(session, &mailbox));
            let started = started.map_err(|cause| error!(OutOfMemory, "cannot start an engine thread: {cause}"))?;
            self.thread = Some(started.thread().clone());
        }
        Ok(())
    }

    pub fn restart_idle_timer(&self) {
        self.mailbox.is_dirty.store(true, Relaxed);
        self.thread.iter().for_each(Thread::unpark);
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.mailbox.queue.push(Message::Stop);
        self.restart_idle_timer();
    }
}

/// Waits briefly for `is_ready` without sleeping, unless more than `own` requests need the cores.
pub fn spin_until(own: usize, is_ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_ready() && *HAS_SPARE_CORE && IN_FLIGHT.load(Relaxed) <= own && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}

fn serve(session: Arc<Session>, mailbox: &Mailbox) {
    loop {
        match mailbox.queue.pop() {
            Some(Message::Run(request, done)) => {
                session.start(request, done);
                spin_until(0, || !mailbox.queue.is_empty());
            }
            Some(Message::Stop) => break,
            None if mailbox.is_dirty.swap(false, Relaxed) => rest(mailbox),
            None => thread::park(),
        }
    }
    drop(session);
    if IN_FLIGHT.load(Relaxed) == 0 {
        allocator::return_free_pages();
    }
}

/// Sleeps until there is work, or returns free pages once the whole process has been idle for a while.
fn rest(mailbox: &Mailbox) {
    let (start, sent, was_busy) = (Instant::now(), EVER_SENT.load(Relaxed), IN_FLIGHT.load(Relaxed) > 0);
    thread::park_timeout(IDLE);
    if start.elapsed() >= IDLE && !was_busy && EVER_SENT.load(Relaxed) == sent {
        allocator::return_free_pages();
    } else {
        mailbox.is_dirty.store(true, Relaxed);
    }
}
