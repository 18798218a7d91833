//! Takes a bundle of lines through all their odd-even steps while they are in cache.
//!
//! Even and odd positions lie in separate planes, one for each slot, with the lanes side by side.
//! So every comparison is one loop over two slices.

use super::packed::{Bundle, Packed};
use crate::machine::disjoint::Disjoint;
use crate::machine::simd::vectorised;
use fearless_simd::Level;

#[derive(Clone, Copy)]
pub struct Wave<'a, T> {
    pub steps: u64,
    pub slots: usize,
    pub starts_even: bool,
    /// The bits that comparisons between processors ignore.
    pub ignored: T,
    /// By rank: the most slots that each processor has had in use.
    pub peaks: Option<Disjoint<'a, u32>>,
}

/// Returns how often an item crossed a link.
pub fn run<T: Packed>(bundle: &mut Bundle<T>, wave: Wave<T>, buffer: &mut Vec<T>) -> u64 {
    let (lanes, slots) = (bundle.lanes.len(), wave.slots);
    let plane = bundle.len.div_ceil(2) * lanes;
    let place =
        |lane: usize, position: usize| position % 2 * slots * plane + position / 2 * lanes + lane;
    buffer.clear();
    buffer.resize(2 * slots * plane, T::LAST);
    for position in 0..bundle.len {
        for lane in 0..lanes {
            bundle.with(bundle.rank(lane, position) * slots, slots, |words| {
                words
                    .iter()
                    .enumerate()
                    .for_each(|(slot, &word)| buffer[place(lane, position) + slot * plane] = word);
            });
        }
    }
    // The least word that each slot has held, which is free only if it always was.
    let mut least = if wave.peaks.is_some() { buffer.clone() } else { Vec::new() };
    let hops =
        vectorised!(Level::new(), _simd => steps(buffer, &mut least, bundle.len, lanes, wave));
    for position in (0..bundle.len).filter(|_| hops > 0) {
        for lane in 0..lanes {
            let (rank, at) = (bundle.rank(lane, position), place(lane, position));
            bundle.with(rank * slots, slots, |words| {
                words
                    .iter_mut()
                    .enumerate()
                    .for_each(|(slot, word)| *word = buffer[at + slot * plane]);
            });
            if let Some(peaks) = wave.peaks {
                let used = (0..slots).filter(|slot| least[at + slot * plane] != T::LAST).count();
                // SAFETY: this rank is in this bundle's lines alone.
                let peak = unsafe { &mut peaks.part(rank, 1)[0] };
                *peak = (used as u32).max(*peak);
            }
        }
    }
    hops
}

#[inline(always)]
fn steps<T: Packed>(
    buffer: &mut [T],
    least: &mut [T],
    len: usize,
    lanes: usize,
    wave: Wave<T>,
) -> u64 {
    let (slots, plane) = (wave.slots, buffer.len() / 2 / wave.slots);
    let (mut left, mut even, mut hops, mut quiet) = (wave.steps, wave.starts_even, 0, 0);
    // Once neither pairing trades, nothing ever will again.
    while left > 0 && quiet < 2 {
        let (evens, odds) = buffer.split_at_mut(slots * plane);
        let (lows, highs, count) =
            if even { (evens, odds, len / 2) } else { (odds, &mut evens[lanes..], (len - 1) / 2) };
        let (count, taken, before) = (count * lanes, left.min(slots as u64), hops);
        // Step k faces the low end's k-th largest with the high end's k-th smallest: what came over
        // in earlier steps can never go back.
        for step in 0..taken as usize {
            hops += trade(
                &mut lows[(slots - 1 - step) * plane..][..count],
                &mut highs[step * plane..][..count],
                wave.ignored,
            );
        }
        if hops > before {
            order_slots(lows, slots, plane, count, true);
            order_slots(highs, slots, plane, count, false);
            least.iter_mut().zip(&*buffer).for_each(|(least, &word)| *least = word.min(*least));
        }
        quiet = if hops > before { 0 } else { quiet + 1 };
        (left, even) = (left - taken, !even);
    }
    hops
}

#[inline(always)]
fn trade<T: Packed>(lows: &mut [T], highs: &mut [T], ignored: T) -> u64 {
    let mut hops = 0;
    for (low, high) in lows.iter_mut().zip(highs) {
        let (a, b) = (*low, *high);
        let trades = a > b | ignored;
        (*low, *high) = (if trades { b } else { a }, if trades { a } else { b });
        hops += u64::from(trades) + u64::from(trades & (a != T::LAST));
    }
    hops
}

/// Sorts each processor's slots by a bitonic merge. At a low end they rise and then fall, so the
/// slots that a power of two lacks count as smallest ones below; at a high end, as largest above.
#[inline(always)]
fn order_slots<T: Packed>(
    words: &mut [T],
    slots: usize,
    plane: usize,
    count: usize,
    low_end: bool,
) {
    for gap in (0..slots.next_power_of_two().ilog2()).rev().map(|level| 1 << level) {
        for first in (0..slots - gap).filter(|first| first & gap == 0) {
            let slot = if low_end { slots - 1 - first - gap } else { first };
            let (lower, upper) = words.split_at_mut((slot + gap) * plane);
            for (a, b) in lower[slot * plane..][..count].iter_mut().zip(upper) {
                (*a, *b) = ((*a).min(*b), (*a).max(*b));
            }
        }
    }
}
