//! Runs a stage on a list of tiles, on several threads if that pays.

use super::activity::{Change, Sides};
use super::cube;
use crate::ir::Word;
use crate::machine::base::disjoint::{Disjoint, as_task};
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::stencil::code::routines::Routine;
use crate::machine::fast::stencil::layout::geometry::Geometry;
use crate::machine::fast::stencil::layout::tiles::Tile;
use crate::machine::vectors::lane::{Buffer, Lane, ROW_VECTORS, TILE_ROWS};
use crate::machine::vectors::memory::{Memory, Outside};
use crate::machine::vectors::native::Native;
use crate::machine::vectors::passes::{TileMemory, gather};
use crate::machine::vectors::program::{Address, COUNTED};
use fearless_simd::{Level, prelude::*};
use std::cell::RefCell;

/// Less work than this, in instructions times tiles, is not worth handing to another thread.
const SHARE: Threshold = Threshold::new(2000, 8);
/// Fetching a tile costs about as much as this many instructions.
const TILE_COST: usize = 10;

#[derive(Default)]
pub struct Findings {
    pub failed: bool,
    pub count: u64,
    /// The first tile that counted anything.
    pub first_counted: Option<u32>,
    pub changes: Vec<Change>,
}

/// A routine, with the memory that it was compiled for.
#[derive(Clone, Copy)]
pub struct StageRun<'a, T> {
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
    /// The processors, if gathers follow the links of a hypercube.
    pub cube_size: Option<usize>,
    pub noting_changes: bool,
    /// Whether to stop at the first tile that counts anything.
    pub any_will_do: bool,
}

thread_local! {
    static TEMPS: RefCell<Buffer> = RefCell::default();
}

impl<T: Lane> StageRun<'_, T> {
    /// # Safety
    /// The machine code was made for the routine and this geometry.
    /// The tiles are of this geometry, in whole stacks, and none is listed twice.
    pub unsafe fn run(self, tiles: &[Tile], threads: usize) -> Findings {
        let stack = self.geometry.stack();
        let cost = self.routine.cost + if self.noting_changes { 2 * TILE_COST } else { TILE_COST };
        if threads > 1 && tiles.len() > stack && tiles.len() * cost >= 2 * SHARE.get() {
            let (first, second) = tiles.split_at(tiles.len() / stack / 2 * stack);
            // SAFETY: as for the whole list.
            let run = |half| as_task(|| unsafe { self.run(half, threads.div_ceil(2)) });
            let (mut found, later) = rayon::join(|| run(first), || run(second));
            (found.failed, found.count) = (found.failed | later.failed, found.count + later.count);
            found.first_counted = found.first_counted.or(later.first_counted);
            found.changes.extend(later.changes);
            return found;
        }
        TEMPS.with_borrow_mut(|temps| {
            let lanes = self.native.map_or(self.routine.temps, |native| native.temps) * T::PER_TILE;
            if temps.lanes::<T>().len() < lanes {
                *temps = Buffer::filled(lanes, T::zeroed());
            }
            let read_only = |lanes: &[T]| std::ptr::from_ref(lanes).cast_mut();
            let planes = self.planes.iter().flat_map(|(now, next)| [read_only(now), next.raw()]);
            let slices = [&raw mut *temps.lanes_mut(), read_only(self.patterns)].into_iter().chain(planes);
            let starts = || tiles.iter().map(|tile| tile.start as usize);
            let (Some(first), Some(last)) = (starts().min(), starts().max()) else {
                return Findings::default();
            };
            let gather = |plane: usize, start: usize, out: &mut [T], indices: &[T]| {
                let (origin, lanes) = (self.geometry.origin, self.planes[plane].0);
                match self.cube_size {
                    Some(size) => cube::gather(out, &lanes[origin..], (size, start - origin), indices),
                    None => gather(out, &lanes[origin..], indices, |lane| lane),
                }
            };
            let (spacing, outside) = (self.geometry.spacing(), Outside { random: self.random, gather: &gather });
            let all = Memory::new(spacing, slices, &self.routine.extents, first..=last, outside);
            let mut found = Findings::default();
            found.changes.reserve(if self.noting_changes { tiles.len() } else { 0 });
            vectorised!(Level::new(), simd => for stack in tiles.chunks(stack) {
                for &tile in stack {
                    if cfg!(debug_assertions) {
                        self.claim(tile);
                    }
                    // SAFETY: the caller's promise; the temps are this thread's, and so is the tile.
                    let memory = unsafe { TileMemory::new(&all, tile.start as usize) };
                    self.run_tile(simd, tile, memory, &mut found);
                }
                for &plane in self.routine.stored.iter().filter(|_| T::IS_BITS) {
                    if let Some(ghost) = self.borders[plane] {
                        // SAFETY: the stack is this thread's.
                        unsafe { self.geometry.refold(&self.planes[plane].1, stack[0].start as usize, ghost) };
                    }
                }
                if found.failed || (self.any_will_do && found.count > 0) {
                    break;
                }
            });
            found
        })
    }

    /// Notes that this task writes the tile's next states.
    fn claim(self, tile: Tile) {
        for &plane in &self.routine.stored {
            for row in 0..TILE_ROWS {
                self.planes[plane]
                    .1
                    .claim(tile.start as usize + row * self.geometry.pitch, T::PER_ROW);
            }
        }
    }

    #[inline(always)]
    fn run_tile<S: Simd>(
        self,
        simd: S,
        tile: Tile,
        mut memory: TileMemory<T>,
        found: &mut Findings,
    ) {
        let program = &self.routine.programs[tile.shape as usize];
        // SAFETY: as promised to `run`, which made room for the temps.
        found.failed |=
            unsafe { memory.run(simd, &self.routine.programs, self.native, tile.shape as usize) };
        if program.counts {
            // On bit planes, all that matters is whether the count is zero.
            let sums = fold(vectors(simd, &memory, COUNTED), !T::IS_BITS);
            let sum = || sums.as_slice().iter().map(|lane| lane.word() as u32).sum::<u32>();
            found.count += u64::from(if T::IS_BITS { any(sums).into() } else { sum() });
            found.first_counted = found.first_counted.or((found.count > 0).then_some(tile.number));
        }
        if self.noting_changes {
            let mut sides = Sides::NONE;
            for &plane in &self.routine.stored {
                sides = sides.or(changes(simd, &memory, plane));
            }
            if sides != Sides::NONE {
                found.changes.push(Change { tile: tile.number, sides });
            }
        }
    }
}

type Vectors<V> = [[V; ROW_VECTORS]; TILE_ROWS];

#[inline(always)]
fn vectors<S: Simd, T: Lane>(
    simd: S,
    memory: &TileMemory<T>,
    address: Address,
) -> Vectors<T::Vector<S>> {
    let mut tile = [[SimdBase::splat(simd, T::zeroed()); ROW_VECTORS]; TILE_ROWS];
    for (row, vectors) in tile.iter_mut().enumerate() {
        let lanes = &memory.row(address, row)[..T::PER_ROW];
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
fn changes<S: Simd, T: Lane>(simd: S, memory: &TileMemory<T>, plane: usize) -> Sides {
    let (old, new) = (
        vectors(simd, memory, Address::Plane(plane, 0)),
        vectors(simd, memory, Address::Next(plane)),
    );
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
