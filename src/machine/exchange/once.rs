//! One step of a pairing on packed items, where they lie. The stages of a bitonic sort are such steps.

use super::lines::Group;
use super::packed::Packed;
use crate::machine::disjoint::Disjoint;
use crate::machine::simd::vectorised;
use crate::machine::tasks::{LONG, each_task};
use fearless_simd::Level;

/// Shorter runs of pairs are not worth a loop of vectors.
const SHORT: usize = 8;

/// Puts each line of two in order, but for its `ignored` bits. Returns whether anything moved.
pub fn step<T: Packed>(words: &mut [T], group: &Group, ignored: T) -> bool {
    let (words, pairs) = (Disjoint::new(words), group.ranks.as_chunks::<2>().0);
    let (len, offsets) = group.copies.runs();
    let order = |low: &mut T, high: &mut T| {
        let (a, b) = (*low, *high);
        let trades = a > b | ignored;
        (*low, *high) = std::hint::select_unpredictable(trades, (b, a), (a, b));
        trades
    };
    let run = |offsets: &[u32]| {
        vectorised!(Level::new(), _simd => {
            let mut moved = false;
            for &offset in offsets { for pair in pairs {
                // SAFETY: no rank is in two pairs, and each copy of a pair is in one task.
                let [lows, highs] = pair.map(|rank| unsafe { words.part((rank + offset) as usize, len) });
                let ends = lows.iter_mut().zip(highs);
                moved |= match len {
                    ..SHORT => ends.take(SHORT).fold(false, |moved, (low, high)| moved | order(low, high)),
                    _ => ends.fold(false, |moved, (low, high)| moved | order(low, high)),
                };
            }}
            moved
        })
    };
    let per_task = LONG.div_ceil(len * pairs.len().max(1));
    each_task(offsets.chunks(per_task).collect(), run).contains(&true)
}
