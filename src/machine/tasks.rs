//! Sharing plain passes over memory among threads. Small jobs never touch the thread pool, whose
//! start would cost them more than their work.

use super::simd::vectorised;
use bytemuck::Zeroable;
use fearless_simd::Level;
use rayon::prelude::*;

/// Passes over more items than this are shared among threads.
pub const LONG: usize = 1 << 16;

/// The results, in order.
pub fn each_task<A: Send, B: Send>(tasks: Vec<A>, run: impl Fn(A) -> B + Sync + Send) -> Vec<B> {
    match tasks.len() {
        ..=1 => tasks.into_iter().map(run).collect(),
        _ => tasks.into_par_iter().with_max_len(1).map(run).collect(),
    }
}

/// Two passes over this many items.
pub fn both<A: Send, B: Send>(
    items: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if items <= LONG { (a(), b()) } else { rayon::join(a, b) }
}

/// Columns of this many rows, cut into tasks: each has its first row, and its part of every column.
pub fn split_columns<T>(columns: &mut [Vec<T>], rows: usize) -> Vec<(usize, Vec<&mut [T]>)> {
    let mut tasks: Vec<_> = (0..rows).step_by(LONG).map(|first| (first, Vec::new())).collect();
    for column in columns {
        tasks.iter_mut().zip(column.chunks_mut(LONG)).for_each(|(task, part)| task.1.push(part));
    }
    tasks
}

/// Shows `work` each piece of `items`, with the index of its first.
pub fn in_pieces<T: Send>(items: &mut [T], work: impl Fn(usize, &mut [T]) + Sync + Send) {
    if items.len() <= LONG {
        return work(0, items);
    }
    items.par_chunks_mut(LONG).enumerate().for_each(|(index, piece)| work(index * LONG, piece));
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
