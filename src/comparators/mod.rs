//! Comparator networks: read from files, or found in oblivious programs.

mod claim;
mod extract;
mod file;
mod follow;
mod oblivious;
mod queues;
mod rewrite;

pub use extract::{Refusal, Sort, extract, extract_sort};
#[cfg(feature = "internals")]
pub use file::parse;
pub use file::{is_network_file, read};

/// Four times the widest sort that has been proved, which is bitonic sort on 1,024 inputs.
pub const MAX_WIRES: usize = 1 << 12;

/// Twice the comparators of odd-even transposition sort on [`MAX_WIRES`].
pub const MAX_COMPARATORS: usize = 1 << 24;

/// Leaves the smaller of two values on wire `low`, and the larger on `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparator {
    pub low: u32,
    pub high: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub wires: usize,
    /// No layer is empty or uses a wire twice.
    pub layers: Vec<Vec<Comparator>>,
    /// Every wire once: the network sorts if values ascend in this order.
    pub order: Vec<u32>,
}

impl Network {
    /// Puts each comparator in the earliest layer that it can go in.
    pub fn packed(wires: usize, comparators: impl IntoIterator<Item = Comparator>) -> Self {
        let mut layers: Vec<Vec<Comparator>> = Vec::new();
        let mut free_from = vec![0; wires];
        for comparator in comparators {
            let ends = [comparator.low as usize, comparator.high as usize];
            let layer = free_from[ends[0]].max(free_from[ends[1]]);
            if layer == layers.len() {
                layers.push(Vec::new());
            }
            layers[layer].push(comparator);
            ends.into_iter().for_each(|wire| free_from[wire] = layer + 1);
        }
        Self { wires, layers, order: (0..wires as u32).collect() }
    }

    pub fn comparators(&self) -> impl Iterator<Item = Comparator> + '_ {
        self.layers.iter().flatten().copied()
    }

    pub fn size(&self) -> usize {
        self.layers.iter().map(Vec::len).sum()
    }

    /// The most comparators that one value can pass through.
    pub fn depth(&self) -> usize {
        Self::packed(self.wires, self.comparators()).layers.len()
    }
}
