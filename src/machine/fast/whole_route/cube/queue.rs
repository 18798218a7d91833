//! The keys of the packets that wait at one link.
//!
//! A heap takes a load and a guess for each level. A short sorted array takes a vector for each
//! sixteen keys.

use crate::machine::base::thresholds::Threshold;
use fearless_simd::{prelude::*, u32x16};
use std::collections::binary_heap::{BinaryHeap, PeekMut};

/// Beyond this, shifting the array would cost more than a heap does.
const MOST_SORTED: Threshold = Threshold::new(512, 2);
/// Larger than any key.
const FREE: u32 = u32::MAX;

#[derive(Default)]
pub struct Queue {
    /// 0 if it is empty.
    pub best: u32,
    len: usize,
    /// The others ascend, and are followed by free slots.
    sorted: Vec<Line>,
    overflow: BinaryHeap<u32>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u32; 16]);

impl Queue {
    /// Removes the best.
    #[inline(always)]
    pub fn pop(&mut self) {
        self.best = 0;
        if let Some(last) = self.len.checked_sub(1) {
            (self.best, self.len) =
                (std::mem::replace(&mut self.sorted[last / 16].0[last % 16], FREE), last);
        }
        if let Some(mut rival) = self.overflow.peek_mut().filter(|rival| **rival > self.best) {
            match std::mem::replace(&mut self.best, *rival) {
                0 => _ = PeekMut::pop(rival),
                other => *rival = other,
            }
        }
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, key: u32) {
        let other = key.min(self.best);
        self.best = key.max(self.best);
        if other == 0 {
            return;
        } else if self.len == MOST_SORTED.get() {
            return self.overflow.push(other);
        } else if self.len == 16 * self.sorted.len() {
            self.sorted.push(Line([FREE; 16]));
        }
        // Each slot gets the middle one of the new key, its own and the one below.
        let (key, mut below) = (u32x16::splat(simd, other), u32x16::splat(simd, 0));
        for Line(line) in &mut self.sorted[..=self.len / 16] {
            let own = u32x16::load_array(simd, *line);
            own.min(key).max(below.slide::<15>(own)).store_array(line);
            below = own;
        }
        self.len += 1;
    }
}
