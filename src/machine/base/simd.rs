//! Picks vector instructions when the program runs.

/// Evaluates an expression with the widest vectors that the processor has. Only what is inlined into
/// it benefits, and it is compiled once for each width, so wrap single loops.
///
/// This is `fearless_simd::dispatch!` without SSE4.2, which would add a third to the build time.
macro_rules! vectorised {
    ($level:expr, $simd:pat => $work:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some(simd) = level.as_avx512() {
            // Not through `with`, whose copy of the closure would stall a short loop.
            fearless_simd::Simd::vectorize(simd, #[inline(always)] || { let $simd = simd; $work })
        } else if let Some(simd) = level.as_avx2() {
            fearless_simd::Simd::vectorize(simd, #[inline(always)] || { let $simd = simd; $work })
        } else {
            let simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            $crate::machine::base::simd::with(simd, #[inline(always)] |$simd| $work)
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
}
pub(crate) use vectorised;

/// Asks for memory to be brought into the cache, without waiting for it. Any address will do.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    // SAFETY: it reads nothing that the program can see, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast())
    }
}

#[inline(never)]
pub fn with<S: fearless_simd::Simd, T>(simd: S, work: impl FnOnce(S) -> T) -> T {
    simd.vectorize(
        #[inline(always)]
        || work(simd),
    )
}
