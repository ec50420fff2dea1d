//! The allocator keeps freed pages while queries keep coming, since touching a fresh page costs more than most kernels.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::{Mutex, MutexGuard, PoisonError};

use mimalloc::MiMalloc;
use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_purge_delay};

#[global_allocator]
static ALLOCATOR: Reusing = Reusing;

/// mimalloc, except that a large block goes to the next request of its very size. mimalloc would place that request by
/// the thread that makes it, often on pages that were never touched.
struct Reusing;

const LARGE_BYTES: usize = 4 << 20;

/// The addresses of freed large blocks.
type Spares = [Option<(usize, Layout)>; 32];
static SPARES: Mutex<Spares> = Mutex::new([None; 32]);

fn spares() -> MutexGuard<'static, Spares> {
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees spare blocks of at least `bytes` in all, so that a request which none of them fits can use their pages.
fn free_spares(mut bytes: usize) {
    while bytes > 0 {
        let Some((address, layout)) = spares().iter_mut().find_map(Option::take) else { return };
        // SAFETY: the block came from mimalloc with this layout, and nothing else refers to it.
        unsafe { MiMalloc.dealloc(std::ptr::with_exposed_provenance_mut(address), layout) };
        bytes = bytes.saturating_sub(layout.size());
    }
}

// SAFETY: every block is mimalloc's, and a spare one is handed out once, for the layout that it was freed with.
unsafe impl GlobalAlloc for Reusing {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE_BYTES {
            let spare = spares().iter_mut().find_map(|spare| spare.take_if(|(_, kept)| *kept == layout));
            match spare {
                Some((address, _)) => return std::ptr::with_exposed_provenance_mut(address),
                None => free_spares(layout.size()),
            }
        }
        // SAFETY: the caller's contract is passed on, here and below.
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= LARGE_BYTES
            && let Some(free) = spares().iter_mut().find(|spare| spare.is_none())
        {
            *free = Some((block.expose_provenance(), layout));
            return;
        }
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        free_spares(if layout.size() >= LARGE_BYTES { layout.size() } else { 0 });
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        free_spares(if size >= LARGE_BYTES { size } else { 0 });
        unsafe { MiMalloc.realloc(block, layout, size) }
    }
}

const PURGE_DELAY_MS: std::ffi::c_long = 10_000;
/// Freed blocks of any smaller size wait out the delay. By default, those over 32 MiB go back to the system at once.
const KEPT_BLOCK_KIB: std::ffi::c_long = 1 << 30;

pub fn tune() {
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MS);
    mimalloc::option_set(mi_option_arena_purge_immediate_size, KEPT_BLOCK_KIB);
}

/// mimalloc has no thread of its own, so an idle engine thread calls this.
pub fn return_free_pages() {
    free_spares(usize::MAX);
    mimalloc::collect(true);
}
