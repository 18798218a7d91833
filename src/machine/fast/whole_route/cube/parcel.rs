//! A packet on a hypercube, as one word.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u64x8};

pub const BLOCK_BITS: u32 = 12;
pub const MOST_DIMENSIONS: u32 = 26;
pub const PLACE_BITS: u32 = 64 - MOST_DIMENSIONS - BLOCK_BITS;
pub const LAST_PLACE: u32 = (1 << PLACE_BITS) - 1;

/// From the top: a packet's place in the order of ties, its wrong bits, and where it is in its block.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Parcel(u64);

impl Parcel {
    #[inline(always)]
    pub fn new(place: u32, wrong: u32, at: u32) -> Self {
        Self((u64::from(place) << MOST_DIMENSIONS | u64::from(wrong)) << BLOCK_BITS | u64::from(at))
    }

    #[inline(always)]
    pub fn place(self) -> u32 {
        (self.0 >> (64 - PLACE_BITS)) as u32
    }

    #[inline(always)]
    pub fn wrong(self) -> u32 {
        (self.0 >> BLOCK_BITS) as u32 % (1 << MOST_DIMENSIONS)
    }

    #[inline(always)]
    pub fn at(self) -> u32 {
        self.0 as u32 % (1 << BLOCK_BITS)
    }

    /// Packets after their next hops, and a bit for each whose hop is along one of the lowest `dimensions`.
    #[inline(always)]
    pub fn cross<S: Simd>(parcels: u64x8<S>, cube: Cube, dimensions: u32) -> (u64x8<S>, u64) {
        let wrong = parcels >> BLOCK_BITS & ((1 << dimensions) - 1);
        let bit = wrong & !(wrong - 1);
        (
            parcels ^ (bit << BLOCK_BITS) ^ (bit & u64::from(cube.last_node())),
            wrong.simd_ne(0).to_bitmask(),
        )
    }
}

/// What is the same for all blocks.
#[derive(Clone, Copy)]
pub struct Cube<'a> {
    /// By place.
    pub targets: &'a [u32],
    pub dimensions: u32,
    /// There are 2 to this power processors in a block.
    pub block_bits: u32,
    /// What each wrong bit adds to a key, and what a key with none has.
    pub weight: u32,
    pub base: u32,
}

impl Cube<'_> {
    #[inline(always)]
    pub fn last_node(self) -> u32 {
        (1 << self.block_bits) - 1
    }

    /// Never zero; the larger wins.
    #[inline(always)]
    pub fn key(self, parcel: Parcel) -> u32 {
        (self.base - parcel.place())
            .wrapping_add(self.weight.wrapping_mul(parcel.wrong().count_ones()))
    }

    /// By dimension, then processor of the block.
    #[inline(always)]
    pub fn link(self, parcel: Parcel) -> u32 {
        // Few vectors can count zeros, but a float's exponent tells as much.
        let lowest = (parcel.wrong() & parcel.wrong().wrapping_neg()) as i32 as f32;
        (lowest.to_bits() >> 23).wrapping_sub(127) << self.block_bits | parcel.at()
    }

    /// The packet with this key, at this processor.
    #[inline(always)]
    pub fn parcel_with(self, key: u32, node: u32) -> Parcel {
        let place = LAST_PLACE - (key & LAST_PLACE);
        Parcel::new(place, node ^ self.targets[place as usize], node & self.last_node())
    }
}
