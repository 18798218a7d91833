//! One searcher's sequence of random choices.

use crate::ir::Word;
use crate::machine::random;

/// Apart from the streams of the program and its inputs.
const STREAM: u32 = u32::MAX;

#[derive(Clone)]
pub struct Dice {
    seed: u64,
    owner: u32,
    thrown: u64,
}

impl Dice {
    pub fn new(seed: u64, owner: u32) -> Self {
        Self { seed, owner, thrown: 0 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.thrown += 1;
        random::draw(self.seed, STREAM, self.owner, self.thrown, bound as Word) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// From 1 to `most`, with every order of magnitude about as likely.
    pub fn magnitude(&mut self, most: usize) -> usize {
        let top = 1 << self.below(most.max(1).ilog2() as usize + 1);
        (top + self.below(top)).min(most.max(1))
    }

    pub fn seed(&mut self) -> u64 {
        self.below(u32::MAX as usize) as u64
    }
}
