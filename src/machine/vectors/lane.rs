//! The words that planes are made of.

use crate::ir::Word;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdInt, SimdIntElement, i8x64, i16x32, i32x16, i64x8, u8x64, u64x8};

/// A tile is this many rows of this many vectors: enough to hide the cost of finding it, and few
/// enough to skip idle ones.
pub const TILE_ROWS: usize = 4;
pub const ROW_VECTORS: usize = 4;
pub const TILE_BYTES: usize = TILE_ROWS * ROW_VECTORS * 64;

pub trait Lane: SimdIntElement + Pod + Eq + Send + Sync {
    /// Whether each bit is a processor of its own.
    const IS_BITS: bool;
    const PER_VECTOR: usize = 64 / size_of::<Self>();
    const PER_ROW: usize = ROW_VECTORS * Self::PER_VECTOR;
    const PER_TILE: usize = TILE_ROWS * Self::PER_ROW;
    /// 512 bits of lanes.
    type Vector<S: Simd>: SimdInt<S, Element = Self, ByteVector = u8x64<S>>;

    /// Keeps the low bits.
    fn wrap(word: Word) -> Self;
    /// Stops at the ends of the lane's range.
    fn saturate(word: Word) -> Self;
    fn word(self) -> Word;
}

macro_rules! lanes {
    ($($lane:ty, $vector:ident: $bits:literal;)*) => {$(
        impl Lane for $lane {
            const IS_BITS: bool = $bits;
            type Vector<S: Simd> = $vector<S>;

            #[inline(always)]
            fn wrap(word: Word) -> Self {
                word as Self
            }

            fn saturate(word: Word) -> Self {
                word.try_into().unwrap_or(if word < 0 && !$bits { Self::MIN } else { Self::MAX })
            }

            #[inline(always)]
            fn word(self) -> Word {
                self as Word
            }
        }
    )*};
}

lanes! {
    u64, u64x8: true;
    i8, i8x64: false;
    i16, i16x32: false;
    i32, i32x16: false;
    i64, i64x8: false;
}

/// Calls a function that is generic over the lane.
macro_rules! on_lanes {
    ($bits:expr, $($function:ident)::+ ($($argument:expr),*)) => {
        match $bits {
            1 => $($function)::+::<u64>($($argument),*),
            8 => $($function)::+::<i8>($($argument),*),
            16 => $($function)::+::<i16>($($argument),*),
            32 => $($function)::+::<i32>($($argument),*),
            _ => $($function)::+::<i64>($($argument),*),
        }
    };
}
pub(crate) use on_lanes;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u64; 8]);

// SAFETY: plain integers that fill the alignment exactly, so there is no padding.
unsafe impl Zeroable for CacheLine {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for CacheLine {}

/// Lanes of any kind, starting on a cache line.
#[derive(Clone, Default)]
pub struct Buffer(Vec<CacheLine>);

impl Buffer {
    pub fn filled<T: Lane>(len: usize, lane: T) -> Self {
        let mut line = CacheLine::zeroed();
        bytemuck::cast_slice_mut(&mut line.0).fill(lane);
        Self(vec![line; (len * size_of::<T>()).div_ceil(size_of::<CacheLine>())])
    }

    #[inline(always)]
    pub fn lanes<T: Lane>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn lanes_mut<T: Lane>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
