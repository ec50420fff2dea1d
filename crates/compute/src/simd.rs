//! Chooses the CPU level at run time: the target's baseline (SSE2 or NEON), or AVX2.

use std::sync::LazyLock;

pub use fearless_simd::{Level, Simd};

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
