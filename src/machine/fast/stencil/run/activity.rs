//! Which tiles a stage has to run on. Where nothing nearby has changed since it last ran, it would
//! only give the same values again.

use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::stencil::layout::geometry::Geometry;
use crate::machine::fast::stencil::layout::tiles::Tile;
use std::sync::Arc;

/// When most tiles change, noting changes costs more than it saves: stop for this many runs.
const REST: Threshold = Threshold::new(24, 1);

/// A set of the parts of a tile: anywhere, and its first and last row and column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides(u8);

impl Sides {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(anywhere: bool, [top, bottom, left, right]: [bool; 4]) -> Self {
        let bit = |holds: bool, at: u8| u8::from(holds) << at;
        Self(bit(top, 0) | bit(bottom, 1) | bit(left, 2) | bit(right, 3) | bit(anywhere, 4))
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub tile: u32,
    pub sides: Sides,
}

#[derive(Clone)]
pub struct Activity {
    /// By stage: a bit for each tile that is due; `None` when all are.
    due: Vec<Option<Vec<u64>>>,
    resting: u32,
    /// By tile: the tiles before and after it along each axis, of which there are at least two.
    /// Where there is none, the tile itself.
    beside: Arc<[u32]>,
    per_tile: usize,
    /// By tile: the sides that count as changed if anything has. Where a short tile wraps round,
    /// its last processors are not in its last row or column.
    ragged: Arc<[Sides]>,
    diagonals: bool,
}

impl Activity {
    pub fn new(geometry: &Geometry, stages: usize, diagonals: bool) -> Self {
        let mut counts = geometry.tiles();
        let is_short = |axis: usize| !geometry.dims[axis].is_multiple_of(geometry.tile[axis]);
        let mut short: Vec<bool> = (0..counts.len()).map(is_short).collect();
        if counts.len() == 1 {
            (counts, short) = (vec![1, counts[0]], vec![false, short[0]]);
        }
        let (tiles, per_tile) = (counts.iter().product::<usize>(), 2 * counts.len());
        let (mut beside, mut ragged) = (vec![0; tiles * per_tile], vec![Sides::NONE; tiles]);
        let mut stride = tiles;
        for (axis, &count) in counts.iter().enumerate() {
            stride /= count;
            let far_side = [false, axis + 2 == counts.len(), false, axis + 1 == counts.len()];
            for (tile, beside) in beside.chunks_mut(per_tile).enumerate() {
                let at = tile / stride % count;
                let places = match geometry.wraps {
                    true => [(at + count - 1) % count, (at + 1) % count],
                    false => [at.saturating_sub(1), (at + 1).min(count - 1)],
                };
                beside[2 * axis..][..2]
                    .copy_from_slice(&places.map(|to| (tile - at * stride + to * stride) as u32));
                if short[axis] && at == count - 1 {
                    ragged[tile] = ragged[tile].or(Sides::new(true, far_side));
                }
            }
        }
        let (due, beside, ragged) = (vec![None; stages], beside.into(), ragged.into());
        Self { due, resting: 0, beside, per_tile, ragged, diagonals }
    }

    pub fn is_noting(&self) -> bool {
        self.resting == 0
    }

    pub fn wake_all(&mut self) {
        self.due.fill(None);
    }

    pub fn wake_stage(&mut self, stage: usize) {
        self.due[stage] = None;
    }

    /// The tiles that are due for `stage`, or `None` for all. Afterwards none are.
    pub fn take(&mut self, stage: usize, all: &[Tile]) -> Option<Vec<Tile>> {
        let Some(due) = &mut self.due[stage] else {
            self.due[stage] = self.is_noting().then(|| vec![0; all.len().div_ceil(64)]);
            return None;
        };
        let mut tiles = Vec::with_capacity(due.iter().map(|bits| bits.count_ones() as usize).sum());
        for (word, bits) in due.iter_mut().enumerate() {
            while *bits != 0 {
                tiles.push(all[word * 64 + bits.trailing_zeros() as usize]);
                *bits &= *bits - 1;
            }
        }
        Some(tiles)
    }

    /// Makes tiles that were taken due again.
    pub fn put_back(&mut self, stage: usize, tiles: &[Tile]) {
        if let Some(due) = &mut self.due[stage] {
            tiles.iter().for_each(|it| due[it.number as usize / 64] |= 1 << (it.number % 64));
        }
    }

    /// Takes note of a run that stored something.
    pub fn note(&mut self, changes: &[Change]) {
        if !self.is_noting() || 2 * changes.len() > self.ragged.len() {
            self.resting = self.resting.checked_sub(1).unwrap_or(REST.get() as u32);
            return self.wake_all();
        }
        for due in self.due.iter_mut().flatten() {
            let mut wake = |tile: u32| due[tile as usize / 64] |= 1 << (tile % 64);
            let beside = |tile: u32| {
                let all = &self.beside[tile as usize * self.per_tile..][..self.per_tile];
                all.split_last_chunk::<4>().expect("there are at least two axes")
            };
            for &Change { tile, sides } in changes {
                let sides = sides.or(self.ragged[tile as usize]).0;
                let across = |from: u32, side: usize| {
                    std::hint::select_unpredictable(
                        sides >> side & 1 == 1,
                        beside(from).1[side],
                        from,
                    )
                };
                wake(tile);
                beside(tile).0.iter().for_each(|&outer| wake(outer));
                (0..4).for_each(|side| wake(across(tile, side)));
                if self.diagonals {
                    for (row, column) in [(0, 2), (0, 3), (1, 2), (1, 3)] {
                        wake(across(across(tile, row), column));
                    }
                }
            }
        }
    }
}
