//! Between the machine's words and a plane's lanes.

use super::geometry::Geometry;
use super::tiles::Tile;
use crate::ir::Word;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::{LONG, each_task};
use crate::machine::fast::stencil::graph::pairs::{HALF, HALF_BITS};
use crate::machine::fast::stencil::graph::source::Strided;
use crate::machine::vectors::lane::{Buffer, Lane};
use fearless_simd::Level;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// A plane of these words, of one bit of them, or of a pair of words; and its ghost.
pub fn pack_plane<T: Lane>(
    geometry: &Geometry,
    tiles: &[Tile],
    halves: &[Strided<&[Word]>],
    bit: usize,
    ghost: Word,
) -> (Buffer, Word) {
    let ghost = if T::IS_BITS { -(ghost >> bit & 1) } else { ghost };
    let mut plane = Buffer::filled(geometry.len, T::saturate(ghost));
    let lanes = Disjoint::new(plane.lanes_mut::<T>());
    each_piece(
        geometry,
        #[inline(always)]
        |start, nodes, band| {
            // SAFETY: a piece's lanes are in one task, whatever the band.
            let lanes = unsafe { lanes.part(start, nodes.len()) };
            for (half, &Strided { words, stride }) in halves.iter().enumerate() {
                let put = |(lane, &word): (&mut T, &Word)| {
                    *lane = T::wrap(match T::IS_BITS {
                        true => lane.word() & !(1 << band) | (word >> bit & 1) << band,
                        false if half == 1 => lane.word() | word << HALF_BITS,
                        false => word,
                    });
                };
                let (lanes, words) = (lanes.iter_mut(), &words[nodes.start * stride..]);
                match stride {
                    0 => lanes.for_each(|lane| put((lane, &words[0]))),
                    1 => lanes.zip(words).for_each(put),
                    _ => lanes.zip(words.iter().step_by(stride)).for_each(put),
                }
            }
        },
    );
    let lanes = Disjoint::new(plane.lanes_mut::<T>());
    for stack in tiles.chunks(geometry.stack()).filter(|_| T::IS_BITS) {
        // SAFETY: no other thread has the plane.
        unsafe { geometry.refold(&lanes, stack[0].start as usize, ghost) };
    }
    geometry.wrap(plane.lanes_mut::<T>());
    (plane, ghost)
}

/// Fills words from one plane, from a half of it, or from a plane for each of their bits.
pub fn unpack_planes<T: Lane>(
    geometry: &Geometry,
    planes: &[&[T]],
    half: Option<u32>,
    Strided { words, stride }: Strided<&mut [Word]>,
) {
    let words = Disjoint::new(words);
    let (shift, mask) = half.map_or((0, !0), |half| (half * HALF_BITS, HALF.most));
    each_piece(
        geometry,
        #[inline(always)]
        |start, nodes, band| {
            // SAFETY: no processor is in two pieces.
            let words = unsafe { words.part(nodes.start * stride, (nodes.len() - 1) * stride + 1) };
            for (bit, plane) in planes.iter().enumerate() {
                let take = |(word, lane): (&mut Word, &T)| {
                    *word = match T::IS_BITS {
                        true => *word & ((1 << bit) - 1) | (lane.word() >> band & 1) << bit,
                        false => lane.word() >> shift & mask,
                    }
                };
                match stride {
                    1 => words.iter_mut().zip(&plane[start..]).for_each(take),
                    _ => words.iter_mut().step_by(stride).zip(&plane[start..]).for_each(take),
                }
            }
        },
    );
}

/// In no order, the processors that have 1 in `marks`, each with its word of `planes`.
pub fn find_marked<T: Lane>(geometry: &Geometry, marks: &[T], planes: &[&[T]]) -> Vec<(u32, Word)> {
    let all = Mutex::new(Vec::new());
    each_piece(
        geometry,
        #[inline(always)]
        |start, nodes, band| {
            let marks = &marks[start..][..nodes.len()];
            if marks.iter().fold(0, |any, lane| any | lane.word()) >> band & 1 == 0 {
                return;
            }
            let word = |lane: usize| match T::IS_BITS {
                true => planes.iter().rfold(0, |word, it| 2 * word + (it[lane].word() >> band & 1)),
                false => planes[0][lane].word(),
            };
            let marked = (0..nodes.len()).filter(|&at| marks[at].word() >> band & 1 == 1);
            let found = marked.map(|at| ((nodes.start + at) as u32, word(start + at)));
            all.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        },
    );
    all.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Visits the machine in pieces of rows, each with its first lane, its processors and its band.
fn each_piece(geometry: &Geometry, visit: impl Fn(usize, Range<usize>, usize) + Sync) {
    let (rows, columns) = (geometry.rows(), geometry.columns());
    let per_task = (LONG.get() / geometry.bands(0) / columns).max(1);
    let pieces = |row| (0..columns).step_by(LONG.get()).map(move |column| (row, column));
    each_task((0..rows).step_by(per_task).flat_map(pieces).collect(), |(first, column)| {
        vectorised!(Level::new(), _simd => for row in first..rows.min(first + per_task) {
            for band in 0..geometry.bands(row) {
                let node = (row + band * rows) * columns + column;
                visit(geometry.row_start(row) + column, node..node + LONG.get().min(columns - column), band);
            }
        })
    });
}
