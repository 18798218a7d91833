//! Words that several threads write at once, each in parts of its own.
//!
//! Builds with debug assertions remember which task took each word, and panic if another does.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

/// The parts interleave in memory, as columns or tiles do, so they cannot be handed out as slices.
pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    /// By word: its task, or 0. Empty without debug assertions.
    owners: Vec<AtomicU64>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the words can be reached only by unsafe code, which keeps threads apart.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}
// SAFETY: as for `Sync`.
unsafe impl<T: Send> Send for Disjoint<'_, T> {}

thread_local! {
    static TASK: Cell<u64> = const { Cell::new(1) };
}

/// Runs work that may be on any thread, so that its parts are told from those of other work.
#[inline]
pub fn as_task<R>(work: impl FnOnce() -> R) -> R {
    static NEXT: AtomicU64 = AtomicU64::new(2);
    if !cfg!(debug_assertions) {
        return work();
    }
    let outer = TASK.replace(NEXT.fetch_add(1, Ordering::Relaxed));
    let result = work();
    TASK.set(outer);
    result
}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(words: &'a mut [T]) -> Self {
        let watched = if cfg!(debug_assertions) { words.len() } else { 0 };
        let owners = (0..watched).map(|_| AtomicU64::new(0)).collect();
        Self { start: words.as_mut_ptr(), len: words.len(), owners, borrow: PhantomData }
    }

    /// All the words, for code that keeps to its own by other means.
    pub fn raw(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.start, self.len)
    }

    /// Notes that this task uses these words.
    #[inline(always)]
    pub fn claim(&self, at: usize, len: usize) {
        assert!(at + len <= self.len);
        if cfg!(debug_assertions) {
            self.watch(at, len);
        }
    }

    fn watch(&self, at: usize, len: usize) {
        let task = TASK.get();
        for owner in &self.owners[at..at + len] {
            let earlier = owner.swap(task, Ordering::Relaxed);
            assert!(earlier == 0 || earlier == task, "two tasks use one word");
        }
    }

    /// # Safety
    /// No other task may use any of these words, and this one only through one slice at a time.
    #[inline(always)]
    pub unsafe fn part(&self, at: usize, len: usize) -> &'a mut [T] {
        self.claim(at, len);
        // SAFETY: in bounds by the claim, and unaliased by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(at), len) }
    }
}
