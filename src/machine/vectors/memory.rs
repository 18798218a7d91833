//! The memory that code addresses.
//!
//! Passes and machine code check no address, since that would cost more than their work. Instead the
//! farthest that the code reaches is known when it is compiled, and checked here once for all tiles.

use super::program::{Address, Extents, Spacing};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// What code reads besides its planes.
#[derive(Clone, Copy)]
pub struct Outside<'a, T> {
    /// The seed and the stream that lanes draw from.
    pub random: (u64, u32),
    pub gather: &'a Gather<'a, T>,
}

/// Given the number in an [`Action::Gather`](super::code::Action::Gather) and a tile's first lane, fills
/// the tile with what lies at these indices. Some may be nonsense.
pub type Gather<'a, T> = dyn Fn(usize, usize, &mut [T], &[T]) + 'a;

pub struct Memory<'a, T> {
    pub(super) spacing: Spacing,
    pub(super) outside: Outside<'a, T>,
    /// As [`Address::base`] numbers them.
    pub(super) bases: SmallVec<[*mut T; 32]>,
    /// The first lanes of the tiles for which the addresses have been checked.
    pub(super) starts: RangeInclusive<usize>,
}

impl<'a, T> Memory<'a, T> {
    /// Panics unless code with these extents stays inside the `slices`, on every tile that starts
    /// in `starts`.
    pub fn new(
        spacing: Spacing,
        slices: impl Iterator<Item = *mut [T]>,
        extents: &Extents,
        starts: RangeInclusive<usize>,
        outside: Outside<'a, T>,
    ) -> Self {
        let mut bases = SmallVec::new();
        slices.enumerate().for_each(|(base, slice)| {
            if let Some(Some(extent)) = extents.by_base.get(base) {
                let moves = base >= Address::Plane(0, 0).base();
                let first = if moves { *starts.start() as isize } else { 0 };
                let last = if moves { *starts.end() as isize } else { 0 };
                assert!(first + extent.start >= 0 && last + extent.end <= slice.len() as isize);
            }
            bases.push(slice.cast());
        });
        assert!(bases.len() >= extents.by_base.len());
        Self { spacing, outside, bases, starts }
    }
}
