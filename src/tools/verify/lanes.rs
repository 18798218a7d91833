//! Many zero-one states at once, one bit of each per wire: a comparator is an AND and an OR.

use super::trades::{Numbered, Trades};
use fearless_simd::{Level, dispatch};
use std::sync::LazyLock;

const WORDS: usize = 8;
pub const LANES: usize = 64 * WORDS;

/// One wire's value in each of [`LANES`] states.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes([u64; WORDS]);

impl Lanes {
    pub fn all(bit: bool) -> Self {
        Self([if bit { u64::MAX } else { 0 }; WORDS])
    }

    pub fn from_fn(bit: impl Fn(usize) -> bool) -> Self {
        let word = |word| (0..64).map(|k| u64::from(bit(64 * word + k)) << k).sum();
        Self(std::array::from_fn(word))
    }

    #[inline(always)]
    fn with(mut self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for k in 0..WORDS {
            self.0[k] = combine(self.0[k], other.0[k]);
        }
        self
    }
}

static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

/// Applies the comparators, and gives the first lane whose values do not then ascend in `order`.
pub fn first_unsorted(
    wires: &mut [Lanes],
    comparators: &[Numbered],
    order: &[u32],
    trades: &Trades,
) -> Option<usize> {
    let descents = dispatch!(*LEVEL, _simd => descents(wires, comparators, order, trades));
    let word = descents.0.iter().position(|&word| word != 0)?;
    Some(64 * word + descents.0[word].trailing_zeros() as usize)
}

#[inline(always)]
fn descents(
    wires: &mut [Lanes],
    comparators: &[Numbered],
    order: &[u32],
    trades: &Trades,
) -> Lanes {
    for &Numbered { number, low, high } in comparators {
        let (a, b) = (wires[low as usize], wires[high as usize]);
        trades.note(number, || a.with(b, |a, b| a & !b).0.iter().fold(0, |all, it| all | it) != 0);
        wires[low as usize] = a.with(b, |a, b| a & b);
        wires[high as usize] = a.with(b, |a, b| a | b);
    }
    let mut descents = Lanes::all(false);
    for pair in order.windows(2) {
        let descent = wires[pair[0] as usize].with(wires[pair[1] as usize], |a, b| a & !b);
        descents = descents.with(descent, |a, b| a | b);
    }
    descents
}
