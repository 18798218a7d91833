//! Items packed into machine words, and the lines of them that one thread works on.

use crate::machine::disjoint::Disjoint;
use fearless_simd::{Simd, SimdBase, u32x16, u64x8};

/// An item whose order is that of the word.
pub trait Packed:
    Copy + Ord + Default + Send + Sync + std::ops::BitOr<Output = Self> + 'static
{
    /// Sorts last: a free slot, or padding.
    const LAST: Self;
    /// How many fit in 512 bits.
    const LANES: usize;
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! packed {
    ($word:ty, $vector:ident) => {
        impl Packed for $word {
            const LAST: Self = Self::MAX;
            const LANES: usize = 64 / size_of::<Self>();
            type Vector<S: Simd> = $vector<S>;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.into()
            }
        }
    };
}
packed!(u32, u32x16);
packed!(u64, u64x8);

/// In a tagged word, the low half says which item it is and takes no part in comparisons.
pub const TAG: u64 = u32::MAX as u64;

/// Some lines of one group, which one thread has to itself. Each is a lane.
pub struct Bundle<'a, T> {
    pub words: Disjoint<'a, T>,
    pub len: usize,
    /// Each lane's ranks in the first tile, and the offset of its own tile.
    pub lanes: Vec<(&'a [u32], u32)>,
}

impl<'a, T: Copy> Bundle<'a, T> {
    #[inline(always)]
    pub fn rank(&self, lane: usize, position: usize) -> usize {
        (self.lanes[lane].0[position] + self.lanes[lane].1) as usize
    }

    /// `at..at + len` must lie within this bundle's lines.
    #[inline(always)]
    pub fn with<R>(&mut self, at: usize, len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
        // SAFETY: lines share no rank, each is in one bundle, and `&mut self` admits one slice at a time.
        work(unsafe { self.words.part(at, len) })
    }
}
