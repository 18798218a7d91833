//! Sharing work among threads. Small jobs never touch the thread pool, whose start would cost them
//! more than their work.

use super::disjoint::as_task;
use super::simd::vectorised;
use super::thresholds::Threshold;
use bytemuck::Zeroable;
use fearless_simd::Level;
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Passes over more items than this are shared among threads.
pub const LONG: Threshold = Threshold::new(1 << 16, 4);

/// Starting the thread pool would cost a smaller run more than its sort.
const LONG_SORT: Threshold = Threshold::new(1 << 15, 4);

/// A thread waits about as long for others to end their last tasks as sleeping and waking would take.
const MOST_SPINS: usize = 4096;

/// The results, in order.
pub fn each_task<A: Send, B: Send>(tasks: Vec<A>, run: impl Fn(A) -> B + Sync) -> Vec<B> {
    if tasks.len() <= 1 {
        return tasks.into_iter().map(run).collect();
    }
    let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new((Some(task), None))).collect();
    each_index(slots.len(), &|index| {
        let (task, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        *result = task.take().map(&run);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// The caller works too, since waking a sleeper and being woken by it costs as much as a short task.
/// Each thread begins with its own share, so that repeated work stays in its cache.
///
/// It is not generic, so that the pool's machinery is compiled only once.
fn each_index(count: usize, run: &(dyn Fn(usize) + Sync)) {
    let threads = rayon::current_num_threads().min(count);
    let taken: Vec<AtomicBool> = (0..count).map(|_| AtomicBool::new(false)).collect();
    let work = |thread: usize| {
        let [first, end] = [thread, thread + 1].map(|it| it * count / threads);
        let others = (end..count).chain(0..first).rev();
        for index in (first..end).chain(others) {
            if !taken[index].swap(true, Ordering::Relaxed) {
                as_task(|| run(index));
            }
        }
    };
    let helping = &AtomicUsize::new(0);
    rayon::in_place_scope(|scope| {
        for thread in 1..threads {
            scope.spawn(move |_| {
                helping.fetch_add(1, Ordering::Relaxed);
                work(thread);
                helping.fetch_sub(1, Ordering::Relaxed);
            });
        }
        work(0);
        let spins = (0..MOST_SPINS).take_while(|_| helping.load(Ordering::Relaxed) > 0);
        spins.for_each(|_| std::hint::spin_loop());
    });
}

/// Joins what two tasks have made. Copies nothing if `items` is empty.
pub fn append<T>(items: &mut Vec<T>, mut more: Vec<T>) {
    if items.is_empty() { *items = more } else { items.append(&mut more) }
}

/// Two passes over this many items.
pub fn both<A: Send, B: Send>(
    items: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if items <= LONG.get() { (a(), b()) } else { rayon::join(a, b) }
}

pub fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() < LONG_SORT.get() { items.sort_unstable() } else { items.par_sort_unstable() }
}

/// Columns of this many rows, cut into tasks: each has its rows, and its part of every column.
pub fn split_columns<T>(
    columns: &mut [Vec<T>],
    rows: usize,
) -> Vec<(std::ops::Range<usize>, Vec<&mut [T]>)> {
    let long = LONG.get();
    let task = |first: usize| (first..rows.min(first + long), Vec::new());
    let mut tasks: Vec<_> = (0..rows).step_by(long).map(task).collect();
    for column in columns {
        tasks.iter_mut().zip(column.chunks_mut(long)).for_each(|(task, part)| task.1.push(part));
    }
    tasks
}

/// Shows `work` each piece of `items`, with the index of its first.
pub fn in_pieces<T: Send>(items: &mut [T], work: impl Fn(usize, &mut [T]) + Sync + Send) {
    let long = LONG.get();
    if items.len() <= long {
        return work(0, items);
    }
    let pieces = items.chunks_mut(long).enumerate().collect();
    each_task(pieces, |(index, piece)| work(index * long, piece));
}

/// The items that `item` gives for each index.
pub fn tabulate<T: Zeroable + Send>(len: usize, item: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut items = bytemuck::zeroed_vec(len);
    in_pieces(&mut items, |first, items| {
        vectorised!(Level::new(), _simd => for (index, slot) in items.iter_mut().enumerate() {
            *slot = item(first + index);
        })
    });
    items
}

/// Fills `to` from the start of `from`.
pub fn convert<A: Copy + Sync, B: Send>(to: &mut [B], from: &[A], convert: impl Fn(A) -> B + Sync) {
    in_pieces(to, |first, to| {
        to.iter_mut().zip(&from[first..]).for_each(|(to, &from)| *to = convert(from))
    });
}

/// Reads words only to bring them into the cache. Misses overlap in so plain a loop, whereas in the
/// loop that needs the words each mispredicted branch would wait for its own.
#[inline]
pub fn warm(words: impl Iterator<Item = u32>) {
    std::hint::black_box(words.fold(0, |all, word| all ^ word));
}
