//! The words that planes are made of.

use crate::ir::Word;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdInt, SimdIntElement, i8x64, i16x32, i32x16, i64x8, u64x8};

pub trait Lane: SimdIntElement + Pod + Eq + Send + Sync {
    /// Whether each bit is a processor of its own.
    const IS_BITS: bool;
    /// The lanes in a segment: enough to hide the cost of finding it, few enough to skip idle ones.
    const SEGMENT: usize;
    /// 512 bits of lanes.
    type Vector<S: Simd>: SimdInt<S, Element = Self>;

    /// Keeps the low bits.
    fn wrap(word: Word) -> Self;
    /// Stops at the ends of the lane's range.
    fn saturate(word: Word) -> Self;
    fn word(self) -> Word;
}

macro_rules! lanes {
    ($($lane:ty, $vector:ident: $bits:literal, $segment:literal;)*) => {$(
        impl Lane for $lane {
            const IS_BITS: bool = $bits;
            const SEGMENT: usize = $segment;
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
    u64, u64x8: true, 32;
    i8, i8x64: false, 128;
    i16, i16x32: false, 64;
    i32, i32x16: false, 32;
    i64, i64x8: false, 32;
}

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
