//! Sorting by small whole keys.

use super::thresholds::Threshold;
use bytemuck::Zeroable;
use std::ops::Range;

/// A pass sorts by at most this many bits, and fewer items than it has keys are compared instead.
const DIGIT_BITS: Threshold = Threshold::new(11, 2);

/// Sorts stably, by as many bits as the keys use.
pub fn sort_by_small_key<T: Copy + Zeroable>(items: &mut Vec<T>, key: impl Fn(T) -> u32) {
    let used = items.iter().fold(1, |used, &item| used | key(item));
    sort_by_bits(items, used.ilog2() + 1, key);
}

/// Sorts stably by keys of this many bits.
pub fn sort_by_bits<T: Copy + Zeroable>(items: &mut Vec<T>, bits: u32, key: impl Fn(T) -> u32) {
    if items.len() >> DIGIT_BITS.get() == 0 {
        return items.sort_by_key(|&item| key(item));
    }
    let (passes, mut grouped) =
        (bits.div_ceil(DIGIT_BITS.get() as u32), Grouped { items: Vec::new(), starts: Vec::new() });
    for pass in 0..passes {
        let width = bits.div_ceil(passes);
        let digit = |&item: &T| ((key(item) >> (pass * width) & !(!0 << width)) as usize, item);
        grouped.sort(1 << width, items.iter().map(digit));
        std::mem::swap(items, &mut grouped.items);
    }
}

/// The positions of these keys, which are below `limit`, in stable order of the keys.
pub fn count_out(keys: impl ExactSizeIterator<Item = usize> + Clone, limit: usize) -> Vec<u32> {
    // Usually no key comes twice, and each position can go straight to its place.
    let (mut order, mut found) = (vec![u32::MAX; limit], 0);
    keys.clone().zip(0..).for_each(|(key, position)| order[key] = position);
    for key in 0..limit {
        order[found] = order[key];
        found += usize::from(order[key] != u32::MAX);
    }
    if found == keys.len() {
        order.truncate(found);
        return order;
    }
    let mut grouped = Grouped::default();
    grouped.sort(limit, keys.zip(0..));
    grouped.items
}

/// Items in stable order of their keys. It keeps its memory from one use to the next.
#[derive(Clone, Debug, Default)]
pub struct Grouped<T> {
    items: Vec<T>,
    /// By key: where its items start. One more says where the last key's end.
    starts: Vec<u32>,
}

impl<T: Copy + Zeroable> Grouped<T> {
    /// Holds these items instead, each with a key below `keys`.
    #[inline]
    pub fn sort(&mut self, keys: usize, items: impl Iterator<Item = (usize, T)> + Clone) {
        // Counts stand two places on. After summing, place k + 1 is where key k starts; after
        // filling, it is where key k + 1 does.
        self.starts.clear();
        self.starts.resize(keys + 2, 0);
        let starts = &mut self.starts[..];
        items.clone().for_each(|(key, _)| starts[key + 2] += 1);
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        if self.items.len() < total as usize {
            self.items = bytemuck::zeroed_vec(total as usize);
        }
        self.items.truncate(total as usize);
        let sorted = &mut self.items[..];
        items.for_each(|(key, item)| {
            let next = &mut starts[key + 1];
            sorted[*next as usize] = item;
            *next += 1;
        });
    }

    /// The items with these keys.
    #[inline]
    pub fn with_keys(&self, keys: Range<usize>) -> &[T] {
        &self.items[self.starts[keys.start] as usize..self.starts[keys.end] as usize]
    }
}
