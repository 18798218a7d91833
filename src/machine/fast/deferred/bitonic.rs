//! A bitonic sort of rows, in which each lane of a vector is sorted by itself.
//!
//! It works depth first, so that most merges fit the first cache, and merges only as far as two
//! halves overlap: lines are often nearly sorted already.

use super::packed::Packed;
use crate::machine::base::simd;
use fearless_simd::prelude::*;

/// This many rows fit in registers.
pub const LEAF: usize = 16;

/// There is a power of two of rows, at least [`LEAF`]. Those after the first `used` sort last.
pub fn sort<S: Simd, T: Packed>(simd: S, rows: &mut [T], used: usize) {
    let half = rows.len() / T::LANES / 2;
    if half < LEAF {
        return simd::with(
            simd,
            #[inline(always)]
            |simd| sort_leaf::<S, T>(simd, rows),
        );
    }
    let (first, second) = rows.split_at_mut(half * T::LANES);
    sort(simd, first, used.min(half));
    if used > half {
        sort(simd, second, used - half);
        let reach = simd::with(
            simd,
            #[inline(always)]
            |simd| overlap::<S, T>(simd, first, second),
        );
        let window = &mut rows[(half - reach) * T::LANES..(half + reach) * T::LANES];
        if reach > 0 {
            merge::<S, T, true>(simd, window, used - (half - reach));
        }
    }
}

/// How many rows on each side of the middle may have to move: none, or a power of two.
#[inline(always)]
fn overlap<S: Simd, T: Packed>(simd: S, first: &[T], second: &[T]) -> usize {
    let (half, mut reach) = (first.len() / T::LANES, 0);
    let (greatest, least) = (row::<S, T>(simd, first, half - 1), row::<S, T>(simd, second, 0));
    while reach < half {
        let before = row::<S, T>(simd, first, half - 1 - reach).simd_le(least);
        if before.all_true() && greatest.simd_le(row::<S, T>(simd, second, reach)).all_true() {
            break;
        }
        reach = (2 * reach).max(LEAF / 2);
    }
    reach
}

/// Sorts a bitonic sequence, or with `FLIP` two sorted halves.
fn merge<S: Simd, T: Packed, const FLIP: bool>(simd: S, rows: &mut [T], used: usize) {
    // Up to four stages run on one load of the registers.
    let count = rows.len() / T::LANES;
    let parts = 2 << ((count.ilog2() - 1) % 4);
    match parts {
        2 => simd::with(
            simd,
            #[inline(always)]
            |simd| pass::<S, T, 2, FLIP>(simd, rows),
        ),
        4 => simd::with(
            simd,
            #[inline(always)]
            |simd| pass::<S, T, 4, FLIP>(simd, rows),
        ),
        8 => simd::with(
            simd,
            #[inline(always)]
            |simd| pass::<S, T, 8, FLIP>(simd, rows),
        ),
        _ => simd::with(
            simd,
            #[inline(always)]
            |simd| pass::<S, T, 16, FLIP>(simd, rows),
        ),
    }
    let (part, used) = (count / parts, used.min(count));
    let parts = rows.chunks_exact_mut(part * T::LANES).take(used.div_ceil(part));
    if part == LEAF {
        simd::with(
            simd,
            #[inline(always)]
            |simd| {
                for rows in parts {
                    pass::<S, T, LEAF, false>(simd, &mut rows[..LEAF * T::LANES]);
                }
            },
        );
    } else if part > LEAF {
        for (index, rows) in parts.enumerate() {
            merge::<S, T, false>(simd, rows, used - index * part);
        }
    }
}

/// The first stages of a merge, after which the rows are `R` parts that are in order of each other.
#[inline(always)]
fn pass<S: Simd, T: Packed, const R: usize, const FLIP: bool>(simd: S, rows: &mut [T]) {
    let part = rows.len() / T::LANES / R;
    for column in 0..part {
        let at = |k: usize| k * part + if FLIP && k >= R / 2 { part - 1 - column } else { column };
        let mut vectors = [T::Vector::<S>::splat(simd, T::LAST); R];
        for (k, vector) in vectors.iter_mut().enumerate() {
            *vector = row::<S, T>(simd, rows, at(k));
        }
        merge_registers::<S, T, R, R, FLIP>(&mut vectors);
        for (k, vector) in vectors.iter().enumerate() {
            vector.store_slice(&mut rows[at(k) * T::LANES..][..T::LANES]);
        }
    }
}

#[inline(always)]
fn sort_leaf<S: Simd, T: Packed>(simd: S, rows: &mut [T]) {
    let (rows, mut vectors) =
        (&mut rows[..LEAF * T::LANES], [SimdBase::splat(simd, T::LAST); LEAF]);
    for (k, vector) in vectors.iter_mut().enumerate() {
        *vector = row::<S, T>(simd, rows, k);
    }
    merge_registers::<S, T, LEAF, 2, true>(&mut vectors);
    merge_registers::<S, T, LEAF, 4, true>(&mut vectors);
    merge_registers::<S, T, LEAF, 8, true>(&mut vectors);
    merge_registers::<S, T, LEAF, 16, true>(&mut vectors);
    for (vector, row) in vectors.iter().zip(rows.chunks_exact_mut(T::LANES)) {
        vector.store_slice(row);
    }
}

/// Merges each run of `RUN` vectors.
#[inline(always)]
fn merge_registers<S: Simd, T: Packed, const R: usize, const RUN: usize, const FLIP: bool>(
    vectors: &mut [T::Vector<S>; R],
) {
    stage::<S, T, R, RUN, FLIP, 8>(vectors);
    stage::<S, T, R, RUN, FLIP, 4>(vectors);
    stage::<S, T, R, RUN, FLIP, 2>(vectors);
    stage::<S, T, R, RUN, FLIP, 1>(vectors);
}

#[inline(always)]
fn stage<
    S: Simd,
    T: Packed,
    const R: usize,
    const RUN: usize,
    const FLIP: bool,
    const GAP: usize,
>(
    vectors: &mut [T::Vector<S>; R],
) {
    for pair in 0..if GAP < RUN { R / 2 } else { 0 } {
        let low = pair / GAP * 2 * GAP + pair % GAP;
        let high = if FLIP && 2 * GAP == RUN { low ^ (RUN - 1) } else { low + GAP };
        let (a, b) = (vectors[low], vectors[high]);
        (vectors[low], vectors[high]) = (a.min(b), a.max(b));
    }
}

#[inline(always)]
fn row<S: Simd, T: Packed>(simd: S, rows: &[T], index: usize) -> T::Vector<S> {
    SimdBase::from_slice(simd, &rows[index * T::LANES..][..T::LANES])
}
