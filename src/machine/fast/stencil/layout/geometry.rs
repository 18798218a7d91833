//! Where each processor lies in a plane.
//!
//! A plane is row-major with a border of ghosts, so every neighbour is at a fixed offset, and is
//! padded to whole tiles. On bit planes the first axis is also folded: it is cut into 64 bands, and
//! each is one bit of every word. Any machine but a grid lies in one line.

use crate::ir::{Topology, Word};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::vectors::lane::{Lane, TILE_ROWS};
use crate::machine::vectors::program::Spacing;

#[derive(Clone, Debug)]
pub struct Geometry {
    /// As folded.
    pub dims: Vec<usize>,
    pub strides: Vec<usize>,
    /// By axis: the side of a tile.
    pub tile: Vec<usize>,
    /// The lanes in a row of a tile, and from one row to the next. On a line they lie end to end.
    pub width: usize,
    pub pitch: usize,
    /// The side of the first axis before folding, on bit planes.
    folded: Option<usize>,
    pub wraps: bool,
    /// Where processor 0 lies.
    pub origin: usize,
    pub len: usize,
    /// The lanes of padding before each row.
    pad: usize,
    /// By link.
    pub offsets: Vec<isize>,
}

impl Geometry {
    pub fn new<T: Lane>(topology: &Topology) -> Self {
        let mut dims =
            if topology.is_grid() { topology.dims.clone() } else { vec![topology.size()] };
        let folded = T::IS_BITS.then_some(dims[0]);
        dims[0] = folded.map_or(dims[0], |side| side.div_ceil(64));
        let (last, pad, mut tile) = (dims.len() - 1, T::PER_VECTOR, vec![1; dims.len()]);
        tile[last] = T::PER_ROW;
        tile[last.saturating_sub(1)] *= TILE_ROWS;
        let padded = |axis: usize| dims[axis].next_multiple_of(tile[axis]);
        let (mut strides, mut len) = (vec![1; dims.len()], padded(last) + pad);
        for axis in (0..last).rev() {
            strides[axis] = len;
            len = len.saturating_mul(padded(axis) + 2);
        }
        let pitch = if last == 0 { T::PER_ROW } else { strides[last - 1] };
        let origin = strides[..last]
            .iter()
            .fold(pad, |origin: usize, &stride| origin.saturating_add(stride));
        let offset =
            |link| topology.moves(link).map(|(axis, way)| way * strides[axis] as isize).sum();
        let offsets = (0..topology.links())
            .filter(|_| topology.is_grid() && (len as u64) < 1 << 40 && len < usize::MAX)
            .map(offset)
            .collect();
        let wraps = topology.wraps();
        let len = len.saturating_add(pad);
        Self {
            dims,
            strides,
            tile,
            width: T::PER_ROW,
            pitch,
            folded,
            wraps,
            origin,
            len,
            pad,
            offsets,
        }
    }

    pub fn spacing(&self) -> Spacing {
        Spacing { width: self.width, pitch: self.pitch }
    }

    pub fn columns(&self) -> usize {
        self.dims[self.dims.len() - 1]
    }

    pub fn rows(&self) -> usize {
        self.dims[..self.dims.len() - 1].iter().product()
    }

    /// By axis: how many tiles cover it.
    pub fn tiles(&self) -> Vec<usize> {
        self.dims.iter().zip(&self.tile).map(|(side, &tile)| side.div_ceil(tile)).collect()
    }

    pub fn row_start(&self, mut row: usize) -> usize {
        let mut start = self.origin;
        for axis in (0..self.dims.len() - 1).rev() {
            start += row % self.dims[axis] * self.strides[axis];
            row /= self.dims[axis];
        }
        start
    }

    /// How many of the machine's rows share this row of a plane. Row `row + k * rows()` is bit k.
    pub fn bands(&self, row: usize) -> usize {
        self.folded
            .map_or(1, |side| (side - row / (self.rows() / self.dims[0])).div_ceil(self.dims[0]))
    }

    /// The bands in which there is a processor at this coordinate, and another `way` further on.
    /// An axis that is not folded has the same answer for all.
    pub fn inside(&self, axis: usize, at: usize, way: isize) -> u64 {
        let height = self.dims[axis];
        let (side, bands) = self.folded.filter(|_| axis == 0).map_or((height, 1), |it| (it, 64));
        let holds = |at: usize| at < side && at.wrapping_add_signed(way) < side;
        let inside = (0..bands).filter(|band| at < height && holds(at + band * height));
        inside.fold(0, |all, band| if bands == 1 { !0 } else { all | 1 << band })
    }

    /// Brings the border of a torus up to date, after [`Self::refold`]. Other borders never change.
    pub fn wrap<T: Lane>(&self, plane: &mut [T]) {
        let (last, columns) = (self.dims.len() - 1, self.columns());
        if self.wraps {
            let pitch = if last == 0 { self.len - self.pad } else { self.strides[last - 1] };
            for start in (self.pad..self.len - self.pad).step_by(pitch) {
                (plane[start - 1], plane[start + columns]) =
                    (plane[start + columns - 1], plane[start]);
            }
            // Slabs begin one lane early, to take the ghost before their first row along.
            for axis in (usize::from(T::IS_BITS)..last).rev() {
                let (slab, side) = (self.strides[axis], self.dims[axis]);
                let block = if axis == 0 { self.len - self.pad } else { self.strides[axis - 1] };
                for block in plane[self.pad - 1..].chunks_exact_mut(block) {
                    block.copy_within(side * slab..(side + 1) * slab, 0);
                    block.copy_within(slab..2 * slab, (side + 1) * slab);
                }
            }
        }
    }

    /// How many tiles, one after the other in the list, reach across the fold; 1 without a fold.
    pub fn stack(&self) -> usize {
        self.folded.map_or(1, |_| self.dims[0].div_ceil(self.tile[0]))
    }

    /// Brings the border across the fold up to date, for the stack of tiles that begins at `start`.
    /// Each band lies after the one before it, which is the next bit down.
    ///
    /// # Safety
    /// No other thread may use that stack of the plane, nor the border above and below it.
    #[inline(always)]
    pub unsafe fn refold<T: Lane>(&self, plane: &Disjoint<T>, start: usize, ghost: Word) {
        let Some(side) = self.folded.filter(|_| T::IS_BITS) else { return };
        let (slab, height) = (self.strides[0], self.dims[0]);
        let (last_band, last_slab) = ((side - 1) / height, (side - 1) % height + 1);
        let (wrapped, ghost) = if self.wraps { (1, 0) } else { (0, ghost as u64 & 1) };
        for row in 0..if self.dims.len() > 2 { TILE_ROWS } else { 1 } {
            // Slab 0 is the border before the first.
            let lanes = |index: usize| -> &mut [u64] {
                let at = start + row * self.pitch + index * slab - slab;
                // SAFETY: the caller's promise; the slices that are in use together differ.
                bytemuck::cast_slice_mut(unsafe { plane.part(at, self.width) })
            };
            merge(lanes(0), lanes(height), |_, top| top << 1 | ghost);
            merge(lanes(0), lanes(last_slab), |before, end| before | (end >> last_band & wrapped));
            merge(lanes(height + 1), lanes(1), |_, first| first >> 1);
            merge(lanes(last_slab + 1), lanes(1), |beyond, first| {
                beyond & !(1 << last_band) | (first & wrapped | ghost) << last_band
            });
        }
    }
}

#[inline(always)]
fn merge(to: &mut [u64], from: &[u64], merged: impl Fn(u64, u64) -> u64) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = merged(*to, from));
}
