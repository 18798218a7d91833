//! Lanes side by side, a column for each of their words.

use crate::ir::Word;
use crate::machine::base::bits::ones_from_top;
use crate::machine::base::simd::vectorised;
use crate::machine::vectors::lane::Lane;
use fearless_simd::{Level, i32x16, prelude::*};
use std::ops::Range;

/// Code runs on this many lanes at a time.
pub const BATCH: usize = <i32 as Lane>::PER_TILE;

#[derive(Clone, Default)]
pub struct Columns {
    /// Padded with nonsense to whole batches.
    words: Vec<Vec<i32>>,
    len: usize,
}

impl Columns {
    pub fn new(width: usize) -> Self {
        Self { words: vec![Vec::new(); width], len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Makes room for this many lanes of nonsense.
    pub fn reshape(&mut self, width: usize, len: usize) {
        self.words.resize(self.words.len().max(width), Vec::new());
        for column in self.words[..width].iter_mut().filter(|column| column.len() < len) {
            column.resize(len.next_multiple_of(BATCH), 0);
        }
        self.len = len;
    }

    pub fn padded(&self, column: usize) -> &[i32] {
        &self.words[column][..self.len.next_multiple_of(BATCH)]
    }

    pub fn padded_mut(&mut self) -> impl Iterator<Item = &mut [i32]> {
        self.words.iter_mut().map(|column| &mut column[..])
    }

    pub fn row(&self, lane: usize) -> impl Iterator<Item = i32> {
        self.words.iter().map(move |column| column[lane])
    }

    #[inline]
    pub fn push(&mut self, row: impl Iterator<Item = i32>) {
        let lane = self.len;
        if lane.is_multiple_of(BATCH) {
            self.reshape(self.words.len(), lane + 1);
        }
        self.words.iter_mut().zip(row).for_each(|(column, word)| column[lane] = word);
        self.len = lane + 1;
    }

    pub fn extend(&mut self, other: &Self, lanes: Range<usize>) {
        let first = self.len;
        self.reshape(self.words.len(), first + lanes.len());
        for (column, words) in self.words.iter_mut().zip(&other.words) {
            column[first..self.len].copy_from_slice(&words[lanes.clone()]);
        }
    }

    /// Makes these lanes, which descend, those of `taken`. The last lanes take their places.
    pub fn take(&mut self, lanes: &[u32], taken: &mut Self) {
        taken.reshape(self.words.len(), lanes.len());
        // A column at a time, so that the cache misses overlap.
        for (column, taken) in self.words.iter_mut().zip(&mut taken.words) {
            for ((taken, &lane), last) in taken.iter_mut().zip(lanes).zip((0..self.len).rev()) {
                (*taken, column[lane as usize]) = (column[lane as usize], column[last]);
            }
        }
        self.len -= lanes.len();
    }

    /// Gives a column the words of one of `results`, which is left with nonsense.
    pub fn replace(&mut self, column: usize, results: &mut Self, result: usize) {
        let (old, new) = (&mut self.words[column], &mut results.words[result]);
        // Swapping is free, but in the end would give every tile the memory of the fullest.
        if new.len() <= 2 * self.len + 32 * BATCH {
            std::mem::swap(old, new)
        } else {
            old[..self.len].copy_from_slice(&new[..self.len])
        }
    }

    /// With their padding.
    pub fn several(&self, columns: Range<usize>) -> &[Vec<i32>] {
        &self.words[columns]
    }

    /// The first column, and the others with their padding.
    pub fn split_first_mut(&mut self) -> (&mut [i32], &[Vec<i32>]) {
        let (first, others) = self.words.split_at_mut(1);
        (&mut first[0][..self.len], others)
    }

    /// Lists the lanes, last first, where a column is not zero. It is quick if they are few.
    pub fn find(&self, column: usize, lanes: &mut Vec<u32>) {
        self.find_by(column, 0, |equal| !equal, lanes)
    }

    /// Likewise, where it has this word.
    pub fn find_word(&self, column: usize, word: i32, lanes: &mut Vec<u32>) {
        self.find_by(column, word, |equal| equal, lanes)
    }

    #[inline(always)]
    fn find_by(&self, column: usize, word: i32, pick: impl Fn(u64) -> u64, lanes: &mut Vec<u32>) {
        let blocks = self.padded(column).as_chunks::<64>().0[..self.len.div_ceil(64)].iter();
        lanes.clear();
        vectorised!(Level::new(), simd => for (block, words) in blocks.enumerate().rev() {
            let mut equal = 0;
            for (at, words) in (0..).step_by(16).zip(words.chunks_exact(16)) {
                equal |= i32x16::from_slice(simd, words).simd_eq(word).to_bitmask() << at;
            }
            let found = pick(equal) & u64::MAX >> (64 * block + 64).saturating_sub(self.len);
            ones_from_top(found, 64 * block).for_each(|lane| lanes.push(lane as u32));
        })
    }
}

impl std::ops::Index<usize> for Columns {
    type Output = [i32];

    #[inline]
    fn index(&self, column: usize) -> &[i32] {
        &self.words[column][..self.len]
    }
}

impl std::ops::IndexMut<usize> for Columns {
    #[inline]
    fn index_mut(&mut self, column: usize) -> &mut [i32] {
        &mut self.words[column][..self.len]
    }
}

/// The places of the columns that hold a word. Only a wide one has an upper half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Halves {
    pub lower: usize,
    pub upper: Option<usize>,
}

impl Halves {
    #[inline]
    pub fn word(self, columns: &Columns, lane: usize) -> Word {
        let lower = columns.words[self.lower][lane];
        let join =
            |upper: usize| Word::from(columns.words[upper][lane]) << 32 | Word::from(lower as u32);
        self.upper.map_or(lower.into(), join)
    }
}

/// The compiler unrolls no loop that tests bounds.
#[inline(always)]
pub fn in_fours(words: &[i32], mut visit: impl FnMut(i32)) {
    let (fours, rest) = words.as_chunks::<4>();
    fours.iter().for_each(|four| four.iter().for_each(|&word| visit(word)));
    rest.iter().for_each(|&word| visit(word));
}
