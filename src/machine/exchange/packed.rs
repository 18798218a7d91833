//! Items packed into machine words, and threads' shared access to them.

use fearless_simd::{Simd, SimdBase, u32x16, u64x8};
use std::marker::PhantomData;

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

/// Words that several threads work on at once. Lines interleave in memory, so they cannot be handed
/// out as slices; copying them out and back in separate passes would double the cost of a sort.
#[derive(Clone, Copy)]
pub struct Shared<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the only access is `part`, whose callers keep threads apart.
unsafe impl<T: Send> Sync for Shared<'_, T> {}
// SAFETY: as for `Sync`.
unsafe impl<T: Send> Send for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(words: &'a mut [T]) -> Self {
        Self { start: words.as_mut_ptr(), len: words.len(), borrow: PhantomData }
    }

    /// # Safety
    /// While the slice is in use, nothing else may use any of its words.
    #[inline(always)]
    pub unsafe fn part(self, at: usize, len: usize) -> &'a mut [T] {
        assert!(at + len <= self.len);
        // SAFETY: in bounds by the assertion, and unaliased by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(at), len) }
    }
}

/// Some lines of one group, which one thread has to itself. Each is a lane.
pub struct Bundle<'a, T> {
    pub words: Shared<'a, T>,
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
