//! One step of a pairing on packed items, where they lie. The stages of a bitonic sort are such steps.

use super::packed::Packed;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::{LONG, each_task};
use crate::machine::verbs::exchange::lines::Group;
use fearless_simd::Level;

/// Shorter runs of pairs are not worth a loop of vectors.
const SHORT: usize = 8;

/// Puts each line of two in order, but for its `ignored` bits. Returns whether anything moved.
pub fn step<T: Packed>(words: &mut [T], group: &Group, ignored: T) -> bool {
    assert_eq!(group.line_length(), 2);
    let (words, pairs) = (Disjoint::new(words), group.ranks().as_chunks::<2>().0);
    let (len, offsets) = group.copies().runs();
    let run = |offsets: &[u32]| {
        let mut moved = false;
        vectorised!(Level::new(), _simd => for offset in offsets {
            for [low, high] in pairs {
                // SAFETY: no rank of a group is in two lines, and each copy of a pair is in one task.
                let part = |rank: &u32| unsafe { words.part((rank + offset) as usize, len) };
                moved |= order(part(low), part(high), ignored);
            }
        });
        moved
    };
    let per_task = LONG.get().div_ceil(len * pairs.len().max(1));
    each_task(offsets.chunks(per_task).collect(), run).contains(&true)
}

#[inline(always)]
fn order<T: Packed>(lows: &mut [T], highs: &mut [T], ignored: T) -> bool {
    let trade = |moved: bool, (low, high): (&mut T, &mut T)| {
        let (a, b) = (*low, *high);
        let trades = a > b | ignored;
        (*low, *high) = std::hint::select_unpredictable(trades, (b, a), (a, b));
        moved | trades
    };
    match lows.len() {
        ..SHORT => lows.iter_mut().zip(highs).take(SHORT).fold(false, trade),
        _ => lows.iter_mut().zip(highs).fold(false, trade),
    }
}
