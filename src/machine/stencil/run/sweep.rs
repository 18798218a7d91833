//! Runs a stage on a list of tiles, on several threads if that pays.

use super::activity::{Change, Sides};
use super::native::{Native, Part};
use super::passes::Site;
use crate::ir::Word;
use crate::machine::disjoint::Disjoint;
use crate::machine::simd::{self, vectorised};
use crate::machine::stencil::code::plan::Routine;
use crate::machine::stencil::code::program::{Address, COUNTED, Instruction};
use crate::machine::stencil::layout::geometry::Geometry;
use crate::machine::stencil::layout::lane::{Buffer, Lane, ROW_VECTORS, TILE_ROWS};
use crate::machine::stencil::layout::tiles::Tile;
use fearless_simd::{Level, prelude::*};
use std::cell::RefCell;

/// Less work than this, in instructions times tiles, is not worth handing to another thread.
const SHARE: usize = 2000;
/// Fetching a tile costs about as much as this many instructions.
const TILE_COST: usize = 10;

#[derive(Default)]
pub struct Tally {
    pub failed: bool,
    pub count: u64,
    /// The first tile that counted anything.
    pub first_counted: Option<u32>,
    pub changes: Vec<Change>,
}

/// A routine, with the memory that it was compiled for.
#[derive(Clone, Copy)]
pub struct Sweep<'a, T> {
    pub routine: &'a Routine,
    pub native: Option<&'a Native>,
    pub geometry: &'a Geometry,
    pub patterns: &'a [T],
    /// Each with its next state, which is empty unless the stage stores to it.
    pub planes: &'a [(&'a [T], Disjoint<'a, T>)],
    /// By plane: its ghost, if it is read over links.
    pub borders: &'a [Option<Word>],
    /// The seed and the stream that processors draw from.
    pub random: (u64, u32),
    pub noting_changes: bool,
    /// Whether to stop at the first tile that counts anything.
    pub any_will_do: bool,
}

thread_local! {
    static TEMPS: RefCell<Buffer> = RefCell::default();
}

impl<T: Lane> Sweep<'_, T> {
    /// # Safety
    /// The routine and its machine code were made for this geometry, these patterns and these
    /// planes. The tiles are of this geometry, in whole stacks, and none is listed twice.
    pub unsafe fn run(self, tiles: &[Tile], threads: usize) -> Tally {
        let stack = self.geometry.stack();
        let cost = self.routine.cost + if self.noting_changes { 2 * TILE_COST } else { TILE_COST };
        if threads > 1 && tiles.len() > stack && tiles.len() * cost >= 2 * SHARE {
            let (first, second) = tiles.split_at(tiles.len() / stack / 2 * stack);
            // SAFETY: as for the whole list.
            let run = |half| unsafe { self.run(half, threads.div_ceil(2)) };
            let (mut tally, later) = rayon::join(|| run(first), || run(second));
            (tally.failed, tally.count) = (tally.failed | later.failed, tally.count + later.count);
            tally.first_counted = tally.first_counted.or(later.first_counted);
            tally.changes.extend(later.changes);
            return tally;
        }
        TEMPS.with_borrow_mut(|temps| {
            let lanes = self.native.map_or(self.routine.temps, |native| native.temps) * T::PER_TILE;
            if temps.lanes::<T>().len() < lanes {
                *temps = Buffer::filled(lanes, T::zeroed());
            }
            let planes =
                self.planes.iter().flat_map(|(now, next)| [now.as_ptr().cast_mut(), next.start()]);
            let scratch = [temps.lanes_mut().as_mut_ptr(), self.patterns.as_ptr().cast_mut()];
            let bases: Vec<*mut T> = scratch.into_iter().chain(planes).collect();
            let mut tally = Tally::default();
            tally.changes.reserve(if self.noting_changes { tiles.len() } else { 0 });
            vectorised!(Level::new(), simd => for stack in tiles.chunks(stack) {
                for &tile in stack {
                    // SAFETY: the caller's promise; the temps are this thread's, and so is the tile.
                    let site = unsafe { Site::new(self.geometry, &bases, tile.start as usize, self.random) };
                    self.run_tile(simd, tile, site, &mut tally);
                }
                for &plane in self.routine.stored.iter().filter(|_| T::IS_BITS) {
                    if let Some(ghost) = self.borders[plane] {
                        // SAFETY: the stack is this thread's.
                        unsafe { self.geometry.refold(self.planes[plane].1, stack[0].start as usize, ghost) };
                    }
                }
                if tally.failed || (self.any_will_do && tally.count > 0) {
                    break;
                }
            });
            tally
        })
    }

    #[inline(always)]
    fn run_tile<S: Simd>(self, simd: S, tile: Tile, mut site: Site<T>, tally: &mut Tally) {
        let program = &self.routine.programs[tile.shape as usize];
        match self.native {
            None => tally.failed |= run_passes(simd, &mut site, &program.instructions),
            Some(native) => {
                for part in native.parts(tile.shape as usize) {
                    match part {
                        Part::Function(at) => {
                            // SAFETY: as promised to `run`, which made room for the temps.
                            tally.failed |= unsafe { native.call(*at, &mut site) }
                        }
                        Part::Passes(range) => {
                            let instructions = &program.instructions[range.clone()];
                            tally.failed |= run_passes(simd, &mut site, instructions)
                        }
                    }
                }
            }
        }
        if program.counts {
            // On bit planes, all that matters is whether the count is zero.
            let sums = fold(vectors(simd, &site, COUNTED), !T::IS_BITS);
            let sum = || sums.as_slice().iter().map(|lane| lane.word() as u32).sum::<u32>();
            tally.count += u64::from(if T::IS_BITS { any(sums).into() } else { sum() });
            tally.first_counted = tally.first_counted.or((tally.count > 0).then_some(tile.number));
        }
        if self.noting_changes {
            let mut sides = Sides::NONE;
            for &plane in &self.routine.stored {
                sides = sides.or(changes(simd, &site, plane));
            }
            if sides != Sides::NONE {
                tally.changes.push(Change { tile: tile.number, sides });
            }
        }
    }
}

#[inline(always)]
fn run_passes<S: Simd, T: Lane>(simd: S, site: &mut Site<T>, instructions: &[Instruction]) -> bool {
    simd::with(
        simd,
        #[inline(always)]
        |_| {
            let mut failed = false;
            for instruction in instructions {
                failed |= site.execute(simd, instruction);
            }
            failed
        },
    )
}

type Vectors<V> = [[V; ROW_VECTORS]; TILE_ROWS];

#[inline(always)]
fn vectors<S: Simd, T: Lane>(simd: S, site: &Site<T>, address: Address) -> Vectors<T::Vector<S>> {
    let mut tile = [[SimdBase::splat(simd, T::zeroed()); ROW_VECTORS]; TILE_ROWS];
    for (row, vectors) in tile.iter_mut().enumerate() {
        let lanes = &site.row(address, row)[..T::PER_ROW];
        for (vector, lanes) in vectors.iter_mut().zip(lanes.chunks_exact(T::PER_VECTOR)) {
            *vector = SimdBase::from_slice(simd, lanes);
        }
    }
    tile
}

/// The sum of all the vectors, or else their union.
#[inline(always)]
fn fold<S: Simd, V: SimdInt<S>>(tile: Vectors<V>, adding: bool) -> V {
    let mut all = tile[0][0];
    for &vector in &tile.as_flattened()[1..] {
        all = if adding { all + vector } else { all | vector };
    }
    all
}

/// A bit for each lane that is not zero.
#[inline(always)]
fn nonzero<S: Simd, V: SimdInt<S>>(vector: V) -> u64 {
    vector.simd_ne(V::Element::default()).to_bitmask()
}

#[inline(always)]
fn any<S: Simd, V: SimdInt<S>>(vector: V) -> bool {
    nonzero(vector) != 0
}

/// Where a tile's next state differs from its present one.
#[inline(always)]
fn changes<S: Simd, T: Lane>(simd: S, site: &Site<T>, plane: usize) -> Sides {
    let (old, new) =
        (vectors(simd, site, Address::Plane(plane, 0)), vectors(simd, site, Address::Next(plane)));
    let zero: T::Vector<S> = SimdBase::splat(simd, T::zeroed());
    let (mut rows, mut columns) = ([zero; TILE_ROWS], [zero; ROW_VECTORS]);
    for row in 0..TILE_ROWS {
        for column in 0..ROW_VECTORS {
            let change = old[row][column] ^ new[row][column];
            (rows[row], columns[column]) = (rows[row] | change, columns[column] | change);
        }
    }
    let ([top, second, third, bottom], [left, .., right]) = (rows, columns);
    let ends = [nonzero(left) & 1 == 1, nonzero(right) >> (T::PER_VECTOR - 1) == 1];
    Sides::new(any(top | second | third | bottom), [any(top), any(bottom), ends[0], ends[1]])
}
