//! Items packed into machine words, and the lines of them that one thread works on.

use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::prefetch;
use crate::machine::verbs::exchange::lines::Group;
use fearless_simd::{Simd, SimdBase, u32x16, u64x8};
use std::ops::{BitAnd, BitOr, Range};

/// An item whose order is that of the word.
pub trait Packed:
    Copy + Ord + Default + Send + Sync + BitOr<Output = Self> + BitAnd<Output = Self> + 'static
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

/// Some lines of one group, which one task has to itself. Each is a lane.
pub struct LineSet<'a, T> {
    words: &'a Disjoint<'a, T>,
    len: usize,
    /// Each lane's ranks in the first tile, and the offset of its own tile.
    lanes: Vec<(&'a [u32], u32)>,
}

impl<'a, T: Copy> LineSet<'a, T> {
    /// The group's lines with these numbers, which run through the `offsets` of its copies first.
    ///
    /// # Safety
    /// While the set exists, nothing else may use the words of these lines. `offsets` are the group's.
    pub unsafe fn new(
        words: &'a Disjoint<'a, T>,
        group: &'a Group,
        offsets: &[u32],
        lines: Range<usize>,
    ) -> Self {
        let len = group.line_length();
        let mut lanes = Vec::with_capacity(lines.len());
        let mut line = lines.start / offsets.len();
        let mut copy = lines.start % offsets.len();
        for _ in lines {
            lanes.push((&group.ranks()[line * len..][..len], offsets[copy]));
            copy += 1;
            if copy == offsets.len() {
                copy = 0;
                line += 1;
            }
        }
        Self { words, len, lanes }
    }

    #[inline(always)]
    pub fn line_length(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[(&'a [u32], u32)] {
        &self.lanes
    }

    #[inline(always)]
    pub fn rank(&self, lane: usize, position: usize) -> usize {
        (self.lanes[lane].0[position] + self.lanes[lane].1) as usize
    }

    /// The one word at a position of a line.
    #[inline(always)]
    pub fn word(&mut self, lane: usize, position: usize) -> &mut T {
        // SAFETY: that rank is in this set's lines.
        unsafe { &mut self.run(self.rank(lane, position), 1)[0] }
    }

    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        prefetch(self.words.raw().cast::<T>().wrapping_add(at));
    }

    /// The words at these offsets from `at`, with one test of bounds for all.
    ///
    /// # Safety
    /// Those that are taken must be different words of this set's lines, none at an offset past `last`.
    #[inline(always)]
    pub unsafe fn across(
        &mut self,
        at: usize,
        offsets: &[usize],
        last: usize,
    ) -> impl Iterator<Item = &mut T> {
        let (words, first) = (self.words, self.words.raw().cast::<T>().wrapping_add(at));
        words.claim(at + last, 1);
        offsets.iter().map(move |&offset| {
            if cfg!(debug_assertions) {
                words.claim(at + offset, 1);
            }
            // SAFETY: in bounds by the first claim, and otherwise as for `run`.
            unsafe { &mut *first.add(offset) }
        })
    }

    /// # Safety
    /// All of `at..at + len` must be words of this set's lines.
    #[inline(always)]
    pub unsafe fn run(&mut self, at: usize, len: usize) -> &mut [T] {
        // SAFETY: the lines are this set's alone, and `&mut self` admits one slice at a time.
        unsafe { self.words.part(at, len) }
    }
}
