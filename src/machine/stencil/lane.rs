//! The words that planes are made of.

use crate::ir::Word;
use bytemuck::{Pod, Zeroable};
use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

pub trait Lane:
    Pod
    + Ord
    + Send
    + Sync
    + From<bool>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// Whether each bit is a processor of its own.
    const IS_BITS: bool;
    /// The lanes in a segment: enough to hide the cost of finding it, few enough to skip idle ones.
    const SEGMENT: usize;

    /// Keeps the low bits.
    fn wrap(word: Word) -> Self;
    /// Stops at the ends of the lane's range.
    fn saturate(word: Word) -> Self;
    fn word(self) -> Word;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! lanes {
    ($($lane:ty: $bits:literal, $segment:literal;)*) => {$(
        impl Lane for $lane {
            const IS_BITS: bool = $bits;
            const SEGMENT: usize = $segment;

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

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }
    )*};
}

lanes! {
    u64: true, 32;
    i8: false, 128;
    i16: false, 64;
    i32: false, 32;
    i64: false, 32;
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
