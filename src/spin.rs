//! Waking a parked thread costs about as much as a small query, so a thread may first wait a little while awake.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

const SPIN: Duration = Duration::from_micros(250);
const MAX_SKIPS: u32 = 16;
const HOLD_OFF_SKIPS: u32 = 4;

static HAS_SPARE_CORE: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

thread_local! {
    /// Waits in a row that ran out: what was awaited is slow, or needs this very core.
    static MISSES: Cell<u32> = const { Cell::new(0) };
    /// Coming waits that will not be tried.
    static SKIPS: Cell<u32> = const { Cell::new(0) };
}

/// Leaves the core to other threads for this one's next few waits.
pub fn hold_off() {
    SKIPS.set(HOLD_OFF_SKIPS);
}

/// Waits briefly for `is_over` without sleeping, unless such waits have lately been in vain.
pub fn until(is_over: impl Fn() -> bool) {
    if SKIPS.replace(SKIPS.get().saturating_sub(1)) > 0 || !*HAS_SPARE_CORE {
        return;
    }
    let start = Instant::now();
    while !is_over() {
        if start.elapsed() > SPIN {
            let misses = MISSES.get();
            MISSES.set(misses.saturating_add(1));
            return SKIPS.set(misses.saturating_sub(1).min(MAX_SKIPS));
        }
        std::hint::spin_loop();
    }
    MISSES.set(0);
}
