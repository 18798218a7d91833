//! Sorting by small whole keys.

use bytemuck::Zeroable;
use std::ops::Range;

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

    pub fn into_items(self) -> Vec<T> {
        self.items
    }
}
