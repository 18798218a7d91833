//! A word for each lane.

use super::arithmetic;
use crate::ir::Word;
use crate::machine::base::thresholds::Threshold;
use fearless_simd::Level;

/// Large enough to hide the cost of decoding, small enough for a block's columns to stay in cache.
pub const LANES: usize = 512;

/// How many of its lanes a batch uses.
pub const BATCH: Threshold = Threshold::new(LANES, 2);

/// As wide as a word, since moving a column would wait for a narrower store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Shape {
    /// Every lane has the first word, and the others are not stored.
    Uniform,
    /// Consecutive numbers, so that loads through them are plain copies.
    Ramp,
    Varying,
}

#[derive(Debug)]
pub struct Column {
    pub shape: Shape,
    pub words: Box<[Word; LANES]>,
}

impl Column {
    pub fn new() -> Self {
        Self { shape: Shape::Uniform, words: Box::new([0; LANES]) }
    }

    #[inline(always)]
    pub fn at(&self, lane: usize) -> Word {
        self.words[if self.shape == Shape::Uniform { 0 } else { lane }]
    }

    #[inline]
    pub fn uniform(&self) -> Option<Word> {
        (self.shape == Shape::Uniform).then(|| self.words[0])
    }

    #[inline]
    pub fn set_uniform(&mut self, word: Word) {
        (self.shape, self.words[0]) = (Shape::Uniform, word);
    }

    /// The lanes, to be overwritten.
    #[inline]
    pub fn varying(&mut self, lanes: usize) -> &mut [Word] {
        self.shape = Shape::Varying;
        &mut self.words[..lanes]
    }

    #[inline]
    pub fn fill_with(&mut self, lanes: usize, mut word: impl FnMut(usize) -> Word) {
        self.varying(lanes).iter_mut().enumerate().for_each(|(lane, slot)| *slot = word(lane));
    }

    /// Stores every lane, so that `words` can be read as a slice.
    #[inline]
    pub fn spread(&mut self, level: Level, lanes: usize) {
        if let Some(word) = self.uniform() {
            arithmetic::fill(level, &mut self.words[..lanes], word, 0);
        }
    }

    pub fn copy_from(&mut self, other: &Self, lanes: usize) {
        let stored = if other.shape == Shape::Uniform { 1 } else { lanes };
        self.words[..stored].copy_from_slice(&other.words[..stored]);
        self.shape = other.shape;
    }

    /// Keeps only these lanes, which ascend.
    pub fn keep(&mut self, lanes: &[usize]) {
        if self.shape != Shape::Uniform {
            self.shape = Shape::Varying;
            lanes.iter().enumerate().for_each(|(to, &from)| self.words[to] = self.words[from]);
        }
    }
}
