//! The messages that wait for links, and whose rank cannot change while they do.

use super::rank::Bid;
use super::traveller::Table;
use crate::ir::Link;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// Only links with waiters are present. With one port, [stepping](super::stepping) also has queues at ports.
pub type LinkQueues = IndexMap<Link, LinkQueue, FxBuildHasher>;

/// A binary heap with the winner on top. The standard one cannot consult a table to break ties.
#[derive(Clone, Debug, Default)]
pub struct LinkQueue(SmallVec<[Bid; 2]>);

impl LinkQueue {
    #[inline]
    pub fn waiters(&self) -> &[Bid] {
        &self.0
    }

    #[inline]
    pub fn push(&mut self, bid: Bid, priorities: &Table) {
        let mut hole = self.0.len();
        self.0.push(bid);
        let heap = &mut self.0[..];
        while hole > 0 && bid.beats(&heap[(hole - 1) / 2], priorities) {
            heap[hole] = heap[(hole - 1) / 2];
            hole = (hole - 1) / 2;
        }
        heap[hole] = bid;
    }

    #[inline]
    pub fn pop(&mut self, priorities: &Table) -> Option<Bid> {
        let last = self.0.pop()?;
        Some(if self.0.is_empty() { last } else { self.replace_best(last, priorities) })
    }

    /// Takes the best waiter, of which there is one, and lets `bid` wait instead.
    #[inline]
    pub fn replace_best(&mut self, bid: Bid, priorities: &Table) -> Bid {
        let (heap, mut hole) = (&mut self.0[..], 0);
        let best = heap[0];
        loop {
            let mut child = 2 * hole + 1;
            child += usize::from(
                child + 1 < heap.len() && heap[child + 1].beats(&heap[child], priorities),
            );
            if child >= heap.len() || bid.beats(&heap[child], priorities) {
                heap[hole] = bid;
                return best;
            }
            heap[hole] = heap[child];
            hole = child;
        }
    }
}

/// Forgets the links at which nobody waits any more.
pub fn close_empty(link_queues: &mut LinkQueues) {
    for index in (0..link_queues.len()).rev() {
        if link_queues[index].0.is_empty() {
            link_queues.swap_remove_index(index);
        }
    }
}
