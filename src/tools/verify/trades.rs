//! Which comparators have been seen to trade. One that trades on some input does so on an input of
//! zeros and ones, so those that a whole proof has not seen never do.

use crate::comparators::Comparator;
use std::sync::atomic::{AtomicBool, Ordering};

/// A comparator with its place in the network, since a proof takes them out of order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbered {
    pub number: u32,
    pub low: u32,
    pub high: u32,
}

impl From<(u32, Comparator)> for Numbered {
    fn from((number, Comparator { low, high }): (u32, Comparator)) -> Self {
        Self { number, low, high }
    }
}

pub struct Trades(Vec<AtomicBool>);

impl Trades {
    pub fn new(comparators: usize) -> Self {
        Self((0..comparators).map(|_| AtomicBool::new(false)).collect())
    }

    /// Most comparators trade early on, and from then on this is one read.
    #[inline(always)]
    pub fn note(&self, number: u32, trades: impl FnOnce() -> bool) {
        let seen = &self.0[number as usize];
        if !seen.load(Ordering::Relaxed) && trades() {
            seen.store(true, Ordering::Relaxed);
        }
    }

    pub fn never_seen(self) -> Vec<usize> {
        (0..self.0.len()).filter(|&number| !self.0[number].load(Ordering::Relaxed)).collect()
    }
}
