//! Sorts whole lines at once. Enough odd-even steps leave a line stably sorted, so any sort will do:
//! here a bitonic network, with a line in each lane of a vector.

use super::bitonic;
use super::packed::{LineSet, Packed, TAG};
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use fearless_simd::{Level, prelude::*};

/// Longer lines would leave the cache a vector at a time, and go to the library's sort instead.
pub const LONGEST: Threshold = Threshold::new(1 << 14, 8);

/// Lines that run across memory are fetched this many positions ahead. Rows are often a power of two
/// apart, and then the first cache holds hardly more of them.
const AHEAD: usize = 6;

/// Returns whether anything moved. `tagged` words are compared by their high halves.
pub fn sort_set<T: Packed>(set: &mut LineSet<T>, tagged: bool, buffer: &mut Vec<T>) -> bool {
    if set.lanes().len() < 3 || set.line_length() > LONGEST.get() {
        return (0..set.lanes().len())
            .fold(false, |moved, lane| moved | sort_line(set, lane, tagged, buffer));
    }
    let size = set.line_length().next_power_of_two().max(bitonic::LEAF) * T::LANES;
    buffer.resize(size + T::LANES, T::LAST);
    let aligned = buffer.as_ptr().align_offset(64).min(T::LANES);
    let rows = &mut buffer[aligned..aligned + size];
    rows[set.line_length() * T::LANES..].fill(T::LAST);
    vectorised!(Level::new(), simd => sort_lanes(simd, set, tagged, rows))
}

fn sort_line<T: Packed>(
    set: &mut LineSet<T>,
    lane: usize,
    tagged: bool,
    line: &mut Vec<T>,
) -> bool {
    line.clear();
    line.extend((0..set.line_length()).map(|position| *set.word(lane, position)));
    let key = |word: &T| if tagged { word.bits() | TAG } else { word.bits() };
    if line.is_sorted_by_key(key) {
        return false;
    }
    if tagged {
        line.sort_by_key(key)
    } else {
        line.sort_unstable()
    }
    for (position, &sorted) in line.iter().enumerate() {
        *set.word(lane, position) = sorted;
    }
    true
}

#[inline(always)]
fn sort_lanes<S: Simd, T: Packed>(
    simd: S,
    set: &mut LineSet<T>,
    tagged: bool,
    rows: &mut [T],
) -> bool {
    let used = set.line_length() * T::LANES;
    transfer::<S, T, true>(simd, set, rows);
    let ignored = T::from_bits(if tagged { TAG } else { 0 });
    let pairs = rows[..used].chunks(16 * T::LANES).zip(rows[T::LANES..used].chunks(16 * T::LANES));
    let mut in_order = true;
    for (lows, highs) in pairs {
        in_order = in_order
            && lows
                .iter()
                .zip(highs)
                .fold(true, |all, (&low, &high)| all & (low <= high | ignored));
    }
    if in_order {
        return false;
    }
    // The position takes the tag's place for a while, which makes the sort stable.
    let tags: Vec<u32> = if tagged {
        rows[..used].iter().map(|word| word.bits() as u32).collect()
    } else {
        Vec::new()
    };
    for (at, word) in rows[..tags.len()].iter_mut().enumerate() {
        *word = T::from_bits(word.bits() & !TAG | at as u64);
    }
    bitonic::sort::<S, T>(simd, rows, set.line_length());
    for word in &mut rows[..tags.len()] {
        *word = T::from_bits(word.bits() & !TAG | u64::from(tags[word.bits() as u32 as usize]));
    }
    transfer::<S, T, false>(simd, set, rows);
    true
}

/// How a set's lines lie in memory.
#[derive(Clone, Copy)]
enum Layout {
    /// Side by side, as columns are.
    Abreast,
    /// Each in one piece, as rows are.
    Lengthwise {
        backwards: bool,
    },
    /// Alike but for where they start, as every other column is.
    Parallel,
    Scattered,
}

impl Layout {
    fn of<T: Packed>(set: &LineSet<T>) -> Self {
        let (line, offset) = set.lanes()[0];
        let steps = |by: u32| {
            line.iter().zip(&line[1..]).fold(true, |all, (&a, &b)| all & (b == a.wrapping_add(by)))
        };
        if set.lanes().len() < T::LANES
            || !set.lanes().iter().all(|lane| std::ptr::eq(lane.0, line))
        {
            Self::Scattered
        } else if set.lanes().iter().zip(offset..).all(|(lane, offset)| lane.1 == offset) {
            Self::Abreast
        } else if steps(1) || steps(u32::MAX) {
            Self::Lengthwise { backwards: line[1] < line[0] }
        } else {
            Self::Parallel
        }
    }
}

/// Copies the set into `rows`, a vector for each position, or back.
#[inline(always)]
fn transfer<S: Simd, T: Packed, const IN: bool>(simd: S, set: &mut LineSet<T>, rows: &mut [T]) {
    let layout = Layout::of(set);
    let (len, mut done) = (set.line_length(), 0);
    match layout {
        Layout::Abreast => {
            for (position, row) in rows.chunks_exact_mut(T::LANES).take(len).enumerate() {
                let vector = T::Vector::<S>::from_slice(simd, row);
                // SAFETY: the lines lie abreast, so these are their words at this position.
                let words = unsafe { set.run(set.rank(0, position), T::LANES) };
                // Loads that miss the cache overlap, where stores would wait for each other.
                let there = T::Vector::<S>::from_slice(simd, words);
                if IN {
                    there.store_slice(row)
                } else if there.simd_ne(vector).any_true() {
                    vector.store_slice(words)
                }
            }
            return;
        }
        Layout::Lengthwise { backwards } => {
            for square in rows[..len * T::LANES].chunks_exact_mut(T::LANES * T::LANES) {
                let first = if backwards { done + T::LANES - 1 } else { done };
                let row = |k: usize| T::LANES * if backwards { T::LANES - 1 - k } else { k };
                let mut vectors = [T::Vector::<S>::splat(simd, T::LAST); 16];
                for (k, vector) in vectors[..T::LANES].iter_mut().enumerate() {
                    *vector = match IN {
                        // SAFETY: each line is in one piece, and has a vector's worth from here on.
                        true => SimdBase::from_slice(simd, unsafe {
                            set.run(set.rank(k, first), T::LANES)
                        }),
                        false => SimdBase::from_slice(simd, &square[row(k)..][..T::LANES]),
                    };
                }
                for (k, vector) in transposed::<S, T>(vectors)[..T::LANES].iter().enumerate() {
                    match IN {
                        true => vector.store_slice(&mut square[row(k)..][..T::LANES]),
                        // SAFETY: as above.
                        false => {
                            vector.store_slice(unsafe { set.run(set.rank(k, first), T::LANES) })
                        }
                    }
                }
                done += T::LANES;
            }
        }
        Layout::Parallel => {
            let line = set.lanes()[0].0;
            let offsets: [usize; 16] =
                std::array::from_fn(|lane| set.lanes()[lane % T::LANES].1 as usize);
            let last = offsets.into_iter().max().unwrap_or(0);
            for (position, row) in rows.chunks_exact_mut(T::LANES).enumerate().take(len) {
                let coming = line[(position + AHEAD).min(len - 1)] as usize;
                for offset in [offsets[0], offsets[T::LANES / 2], offsets[T::LANES - 1]] {
                    set.prefetch(coming + offset);
                }
                // SAFETY: each rank of the line, with a lane's offset, is one of that lane's.
                let words = unsafe { set.across(line[position] as usize, &offsets, last) };
                for (slot, word) in row.iter_mut().zip(words) {
                    if IN { *slot = *word } else { *word = *slot }
                }
            }
            return;
        }
        Layout::Scattered => {}
    }
    for (position, row) in rows.chunks_exact_mut(T::LANES).enumerate().take(len).skip(done) {
        if IN {
            row.fill(T::LAST);
        }
        for (lane, slot) in row.iter_mut().enumerate().take(set.lanes().len()) {
            let word = set.word(lane, position);
            if IN { *slot = *word } else { *word = *slot }
        }
    }
}

/// Transposes the square in the first `T::LANES` vectors, by perfect shuffles.
#[inline(always)]
fn transposed<S: Simd, T: Packed>(vectors: [T::Vector<S>; 16]) -> [T::Vector<S>; 16] {
    #[inline(always)]
    fn shuffle<S: Simd, T: Packed>(from: [T::Vector<S>; 16]) -> [T::Vector<S>; 16] {
        let mut to = from;
        for k in 0..T::LANES / 2 {
            (to[2 * k], to[2 * k + 1]) = from[k].interleave(from[k + T::LANES / 2]);
        }
        to
    }
    let thrice = shuffle::<S, T>(shuffle::<S, T>(shuffle::<S, T>(vectors)));
    if T::LANES == 16 { shuffle::<S, T>(thrice) } else { thrice }
}
