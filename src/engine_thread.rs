//! The thread of one Context, fed by a lock-free queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_queue::SegQueue;
use pilaster_data::{Result, error};
use pilaster_engine::{Reply, Request, Session};

use crate::{allocator, spin};

/// Plans and expressions are walked recursively. Only the pages that are used take memory.
const STACK_BYTES: usize = 256 << 20;
const IDLE: Duration = Duration::from_millis(1500);

/// Requests of all Contexts that have been sent and not answered.
static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);
static EVER_SENT: AtomicUsize = AtomicUsize::new(0);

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
    spin::until(|| is_ready() || IN_FLIGHT.load(Relaxed) > own);
}

fn serve(session: Arc<Session>, mailbox: &Mailbox) {
    loop {
        match mailbox.queue.pop() {
            Some(Message::Run(request, done)) => {
                // While requests overlap, the threads that send them have use for this core.
                if IN_FLIGHT.load(Relaxed) > 1 {
                    spin::hold_off();
                }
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
