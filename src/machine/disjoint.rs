//! Words that several threads write at once, each in parts of its own.

use std::marker::PhantomData;

/// The parts interleave in memory, as columns or tiles do, so they cannot be handed out as slices.
#[derive(Clone, Copy)]
pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the words can be reached only by unsafe code, which keeps threads apart.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}
// SAFETY: as for `Sync`.
unsafe impl<T: Send> Send for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(words: &'a mut [T]) -> Self {
        Self { start: words.as_mut_ptr(), len: words.len(), borrow: PhantomData }
    }

    pub fn start(self) -> *mut T {
        self.start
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
