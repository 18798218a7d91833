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
            $crate::machine::base::simd::with(simd, #[inline(always)] |$simd| $work)
        } else if let Some(simd) = level.as_avx2() {
            $crate::machine::base::simd::with(simd, #[inline(always)] |$simd| $work)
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

#[inline(never)]
pub fn with<S: fearless_simd::Simd, T>(simd: S, work: impl FnOnce(S) -> T) -> T {
    simd.vectorize(
        #[inline(always)]
        || work(simd),
    )
}
