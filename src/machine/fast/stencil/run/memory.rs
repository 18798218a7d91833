//! The memory that a stage's code addresses.
//!
//! Passes and machine code check no address, since that would cost more than their work. Instead the
//! farthest that the code reaches is known when it is compiled, and checked here once for all tiles.

use crate::machine::fast::stencil::code::program::{Address, Extents};
use crate::machine::fast::stencil::layout::geometry::Geometry;
use std::ops::RangeInclusive;

pub struct Memory<'a, T> {
    pub(super) geometry: &'a Geometry,
    /// As [`Address::base`] numbers them.
    pub(super) bases: Vec<*mut T>,
    /// The first lanes of the tiles for which the addresses have been checked.
    pub(super) starts: RangeInclusive<usize>,
}

impl<'a, T> Memory<'a, T> {
    /// Panics unless code with these extents stays inside the `slices`, on every tile that starts
    /// in `starts`.
    pub fn new(
        geometry: &'a Geometry,
        slices: impl Iterator<Item = *mut [T]>,
        extents: &Extents,
        starts: RangeInclusive<usize>,
    ) -> Self {
        let mut bases = Vec::with_capacity(extents.by_base.len());
        for (base, slice) in slices.enumerate() {
            if let Some(Some(extent)) = extents.by_base.get(base) {
                let moves = base >= Address::Plane(0, 0).base();
                let first = if moves { *starts.start() as isize } else { 0 };
                let last = if moves { *starts.end() as isize } else { 0 };
                assert!(first + extent.start >= 0 && last + extent.end <= slice.len() as isize);
            }
            if extents.gathered.contains(&base) {
                assert!(geometry.len <= slice.len());
            }
            bases.push(slice.cast());
        }
        assert!(bases.len() >= extents.by_base.len());
        Self { geometry, bases, starts }
    }
}
