//! The pool's threads, in three groups that each start when first needed.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Plans and expressions are walked recursively. Untouched stack costs no memory.
const STACK_BYTES: usize = 256 << 20;
const SPARE_THREADS: usize = 8;

/// Elsewhere `nice` applies to the whole process.
pub(super) const HAS_BACKGROUND: bool = cfg!(target_os = "linux");

pub(super) static FOREGROUND: LazyLock<ThreadPool> = LazyLock::new(|| start("pilaster", available_threads(), || ()));
pub(super) static SPARES: LazyLock<ThreadPool> = LazyLock::new(|| start("pilaster-spare", SPARE_THREADS, || ()));

/// Threads that give way to all others. They are a group of their own, since a thread cannot regain its priority.
pub(super) static BACKGROUND: LazyLock<ThreadPool> = LazyLock::new(|| {
    // A thread inherits the priority of the one that starts it.
    LazyLock::force(&SPARES);
    start("pilaster-low", available_threads(), lower_priority)
});

fn start(name: &'static str, count: usize, prepare: fn()) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).start_handler(move |_| prepare());
    let builder = builder.thread_name(move |index| format!("{name}-{index}")).panic_handler(drop);
    builder.build().expect("the system refused to start the engine's threads")
}

fn lower_priority() {
    #[cfg(target_os = "linux")]
    {
        /// The lowest priority. At 10, other threads still wait milliseconds for a core.
        const NICENESS: std::ffi::c_int = 19;
        // SAFETY: this is the C library's signature, and the call touches no memory.
        unsafe extern "C" {
            safe fn nice(increment: std::ffi::c_int) -> std::ffi::c_int;
        }
        nice(NICENESS);
    }
}

pub fn available_threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *THREADS
}
