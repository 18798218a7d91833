//! The sizes at which the machine changes how it works: task lengths, warm-up counts and the like.
//!
//! No result depends on them. Real ones lie far above what a test can afford, so tests run in thread
//! pools whose thresholds are shrunken, and tiny programs cross them all.

use std::cell::Cell;

#[derive(Clone, Copy)]
pub struct Threshold {
    real: usize,
    /// The least at which the code still works.
    least: usize,
}

thread_local! {
    /// Thresholds are at most this many times their least.
    static SCALE: Cell<usize> = const { Cell::new(usize::MAX) };
}

impl Threshold {
    pub const fn new(real: usize, least: usize) -> Self {
        Self { real, least }
    }

    #[inline]
    pub fn get(self) -> usize {
        self.real.min(self.least.saturating_mul(SCALE.get()))
    }
}

/// Shrinks every threshold on this thread to `scale` times its least. All threads of a pool must agree.
#[cfg(feature = "internals")]
pub fn shrink_thresholds(scale: std::num::NonZeroUsize) {
    SCALE.set(scale.get());
}
