//! The allocator keeps freed pages while queries keep coming, since touching a fresh page costs more than most kernels.

use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_purge_delay};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_DELAY_MS: std::ffi::c_long = 10_000;
/// Freed blocks of any smaller size wait out the delay. By default, those over 32 MiB go back to the system at once.
const KEPT_BLOCK_KIB: std::ffi::c_long = 1 << 30;

pub fn tune() {
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MS);
    mimalloc::option_set(mi_option_arena_purge_immediate_size, KEPT_BLOCK_KIB);
}

/// mimalloc has no thread of its own, so an idle engine thread calls this.
pub fn return_free_pages() {
    mimalloc::collect(true);
}
