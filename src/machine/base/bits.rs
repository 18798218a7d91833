//! Words as small sets.

use super::thresholds::Threshold;

/// How many members a word stands for.
pub const WORD: Threshold = Threshold::new(64, 2);

/// The members whose bits are set, the lowest bit standing for `first`. The highest comes first.
#[inline]
pub fn ones_from_top(bits: u64, first: usize) -> impl Iterator<Item = usize> {
    // Clearing the lowest bit is the quicker way on.
    let mut reversed = bits.reverse_bits();
    std::iter::from_fn(move || {
        let highest = (reversed != 0).then(|| first + 63 - reversed.trailing_zeros() as usize);
        reversed &= reversed.wrapping_sub(1);
        highest
    })
}
