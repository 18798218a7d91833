//! Takes a set of lines through all their odd-even steps while they are in cache.
//!
//! Even and odd positions lie in separate planes, one for each slot, with the lanes side by side.
//! So every comparison is one loop over two slices.

use super::packed::{LineSet, Packed};
use crate::ir::ToUsize;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::vectorised;
use fearless_simd::Level;

#[derive(Clone, Copy)]
pub struct Rounds<'a, T> {
    pub steps: u64,
    pub slots: usize,
    pub starts_even: bool,
    /// Whether every step takes both pairings, which needs two slots or more.
    pub at_once: bool,
    /// The bits that comparisons between processors ignore.
    pub ignored: T,
    /// By rank: the most slots that each processor has had in use.
    pub peaks: Option<&'a Disjoint<'a, u32>>,
}

/// Returns how often an item crossed a link.
///
/// # Safety
/// The set's words have `rounds.slots` for each rank, and the peaks of its ranks are this task's.
pub unsafe fn run<T: Packed>(set: &mut LineSet<T>, rounds: Rounds<T>, buffer: &mut Vec<T>) -> u64 {
    let (lanes, slots) = (set.lanes().len(), rounds.slots);
    let plane = set.line_length().div_ceil(2) * lanes;
    let place =
        |lane: usize, position: usize| position % 2 * slots * plane + position / 2 * lanes + lane;
    buffer.clear();
    buffer.resize(2 * slots * plane, T::LAST);
    for position in 0..set.line_length() {
        for lane in 0..lanes {
            // SAFETY: the slots of one of the set's ranks.
            let words = unsafe { set.run(set.rank(lane, position) * slots, slots) };
            for (slot, &word) in words.iter().enumerate() {
                buffer[place(lane, position) + slot * plane] = word;
            }
        }
    }
    // The bits that all words in each slot have had, which make a free one only if it always was.
    let mut common = if rounds.peaks.is_some() { buffer.clone() } else { Vec::new() };
    let len = set.line_length();
    let hops = vectorised!(Level::new(), _simd => match rounds.at_once {
        true => steps_at_once(buffer, &mut common, len, lanes, rounds),
        false => steps(buffer, &mut common, len, lanes, rounds),
    });
    for position in (0..set.line_length()).filter(|_| hops > 0) {
        for lane in 0..lanes {
            let (rank, at) = (set.rank(lane, position), place(lane, position));
            // SAFETY: as above.
            let words = unsafe { set.run(rank * slots, slots) };
            for (slot, word) in words.iter_mut().enumerate() {
                *word = buffer[at + slot * plane];
            }
            if let Some(peaks) = rounds.peaks {
                let used = (0..slots).filter(|slot| common[at + slot * plane] != T::LAST).count();
                // SAFETY: this rank is in this set's lines alone.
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
    common: &mut [T],
    len: usize,
    lanes: usize,
    rounds: Rounds<T>,
) -> u64 {
    let (slots, plane) = (rounds.slots, buffer.len() / 2 / rounds.slots);
    let (mut left, mut even, mut hops, mut quiet) = (rounds.steps, rounds.starts_even, 0, 0);
    // Once neither pairing trades, nothing ever will again.
    while left > 0 && quiet < 2 {
        let (evens, odds) = buffer.split_at_mut(slots * plane);
        let (lows, highs, count) =
            if even { (evens, odds, len / 2) } else { (odds, &mut evens[lanes..], (len - 1) / 2) };
        let (count, taken, before) = (count * lanes, left.min(slots as u64), hops);
        // Step k faces the low end's k-th largest with the high end's k-th smallest: what came over
        // in earlier steps can never go back.
        for step in 0..taken.to_usize() {
            hops += trade(
                &mut lows[(slots - 1 - step) * plane..][..count],
                &mut highs[step * plane..][..count],
                rounds.ignored,
            );
        }
        if hops > before {
            order_slots(lows, slots, plane, count, true);
            order_slots(highs, slots, plane, count, false);
            note_use(common, buffer);
        }
        quiet = if hops > before { 0 } else { quiet + 1 };
        (left, even) = (left - taken, !even);
    }
    hops
}

/// Each step faces every processor's largest with the next one's smallest.
#[inline(always)]
fn steps_at_once<T: Packed>(
    buffer: &mut [T],
    common: &mut [T],
    len: usize,
    lanes: usize,
    rounds: Rounds<T>,
) -> u64 {
    let (last, plane) = (rounds.slots - 1, buffer.len() / 2 / rounds.slots);
    let (even_pairs, odd_pairs) = (len / 2 * lanes, (len - 1) / 2 * lanes);
    let mut hops = 0;
    for _ in 0..rounds.steps {
        let (evens, odds) = buffer.split_at_mut(rounds.slots * plane);
        let crossed = trade(&mut evens[last * plane..][..even_pairs], odds, rounds.ignored)
            + trade(&mut odds[last * plane..][..odd_pairs], &mut evens[lanes..], rounds.ignored);
        if crossed == 0 {
            break;
        }
        // Only the first slot and the last are new: one rises to its place, and the other sinks.
        for words in [evens, odds] {
            for slot in (0..last - 1).chain((0..last).rev()) {
                order_planes(&mut words[slot * plane..], plane, plane);
            }
        }
        note_use(common, buffer);
        hops += crossed;
    }
    hops
}

#[inline(always)]
fn note_use<T: Packed>(common: &mut [T], buffer: &[T]) {
    common.iter_mut().zip(buffer).for_each(|(common, &word)| *common = word & *common);
}

#[inline(always)]
fn trade<T: Packed>(lows: &mut [T], highs: &mut [T], ignored: T) -> u64 {
    // Otherwise the compiler asks once for all slots whether the two overlap, cannot rule it out,
    // and does without vectors.
    let (lows, highs) = std::hint::black_box((lows, highs));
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
            order_planes(&mut words[slot * plane..], gap * plane, count);
        }
    }
}

/// Puts each of the first `count` words in order with the one that is `apart` from it.
#[inline(always)]
fn order_planes<T: Packed>(words: &mut [T], apart: usize, count: usize) {
    let (lower, upper) = words.split_at_mut(apart);
    for (a, b) in lower[..count].iter_mut().zip(upper) {
        (*a, *b) = ((*a).min(*b), (*a).max(*b));
    }
}
