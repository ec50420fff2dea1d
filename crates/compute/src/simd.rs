//! Chooses the CPU level at run time: the target's baseline (SSE2 or NEON), or AVX2.

use std::sync::LazyLock;

pub use fearless_simd::{Level, Simd};
use pilaster_data::Text;

/// The level in use. `PILASTER_SIMD=baseline` in the environment turns AVX2 off, for tests.
#[inline(always)]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("PILASTER_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        _ => Level::new(),
    });
    *LEVEL
}

/// Runs `kernel` compiled for the level in use. Mark the closure, and all that it calls, `#[inline(always)]`: code that
/// is not inlined stays at the baseline.
#[inline(always)]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = level().as_avx2() {
        return avx2.vectorize(kernel);
    }
    kernel()
}

/// Asks for the cache line of `items[index]`, which need not exist.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and SSE is part of the baseline.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, index);
}

/// Asks for the bytes of a value some rows after `row`, since views that have been reordered point all over their heap.
#[inline(always)]
pub fn prefetch_text(text: &Text, row: usize) {
    const AHEAD: usize = 12;
    if let Some(view) = text.views.get(row + AHEAD).filter(|view| !view.is_inline())
        && let Some(buffer) = text.buffers.get(view.buffer() as usize)
    {
        prefetch(buffer, view.offset() as usize);
        prefetch(buffer, view.offset() as usize + view.len() - 1);
    }
}

pub(crate) const CACHED_BYTES: usize = 4 << 20;

/// Copies into a part of `whole` bytes that are being filled. If those would push themselves out of the cache, they are
/// written without first being loaded into it.
pub fn copy_bytes(source: &[u8], target: &mut [u8], whole: usize) {
    if whole <= CACHED_BYTES {
        return target.copy_from_slice(source);
    }
    stream(source, target);
    end_streaming();
}

/// Copies past the cache. [`end_streaming`] follows before `target` is used.
#[inline]
pub(crate) fn stream(source: &[u8], target: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_stream_si128};
        // Only whole cache lines are streamed, since a partial one would have to be read after all.
        let head = target.as_ptr().align_offset(64).min(target.len());
        let end = head + (target.len() - head) / 64 * 64;
        if end - head < target.len() {
            target[..head].copy_from_slice(&source[..head]);
            target[end..].copy_from_slice(&source[end..]);
        }
        for (from, to) in source[head..end].as_chunks::<16>().0.iter().zip(target[head..end].as_chunks_mut::<16>().0) {
            // SAFETY: both are 16 bytes, `to` is aligned, and SSE2 is part of the baseline.
            unsafe { _mm_stream_si128(to.as_mut_ptr().cast(), _mm_loadu_si128(from.as_ptr().cast::<__m128i>())) };
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    target.copy_from_slice(source);
}

/// Orders streamed stores before anything that follows.
#[inline]
pub(crate) fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of the baseline.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
