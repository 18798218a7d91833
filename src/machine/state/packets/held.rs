//! A queue that is *held*: an executor has most of its packets, and counts them as they hop.
//!
//! So that a hop changes only two small numbers, the queue then has a plain total for each processor,
//! and is left out of the loads.

use super::loose::LOOSE;
use super::{List, Load, Packets};
use crate::ir::QueueId;
use crate::machine::base::simd::vectorised;
use fearless_simd::Level;

/// Gaps between runs of totals keep the rows of a tile from all falling into one set of the cache.
const RUN: usize = 1024;
const GAP: usize = 16;

#[inline(always)]
pub fn place_of_total(node: u32) -> usize {
    node as usize + node as usize / RUN * GAP
}

/// How many packets a queue has at each processor.
#[derive(Clone, Copy, Default)]
pub struct Counts<'a> {
    lists: &'a [List],
    /// Empty unless the queue is held.
    totals: &'a [u32],
}

impl Counts<'_> {
    /// Zero outside the machine.
    #[inline]
    pub fn at(self, node: usize) -> u32 {
        let count =
            |list: &List| *self.totals.get(place_of_total(node as u32)).unwrap_or(&list.count);
        self.lists.get(node).map_or(0, count)
    }

    /// `None` if one does not fit.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        #[inline(always)]
        fn narrow(bytes: &mut [u8], counts: impl Iterator<Item = u32>) -> u32 {
            let mut bits = 0;
            for (byte, count) in bytes.iter_mut().zip(counts) {
                (*byte, bits) = (count as u8, bits | count);
            }
            bits
        }
        let mut bytes = vec![0; self.lists.len()];
        let mut bits = 0;
        vectorised!(Level::new(), _simd => if self.totals.is_empty() {
            bits = narrow(&mut bytes, self.lists.iter().map(|list| list.count));
        } else {
            for (bytes, totals) in bytes.chunks_mut(RUN).zip(self.totals.chunks(RUN + GAP)) {
                bits |= narrow(bytes, totals.iter().copied());
            }
        });
        (bits <= u8::MAX.into() && !bytes.is_empty()).then_some(bytes)
    }
}

impl Packets {
    #[inline]
    pub fn counts(&self, queue: QueueId) -> Counts<'_> {
        let queue = self.queues.get(queue.index());
        queue.map_or(Counts::default(), |it| Counts { lists: &it.lists, totals: &it.totals })
    }

    /// All its packets must be in their lists.
    pub fn hold(&mut self, queue: QueueId) {
        self.keep_stamps();
        self.held.push(queue);
        let queue = &mut self.queues[queue.index()];
        queue.totals = vec![0; place_of_total(queue.lists.len() as u32)];
        for ((node, load), list) in (0..).zip(&mut self.loads).zip(&queue.lists) {
            queue.totals[place_of_total(node)] = list.count;
            *load = *load - queue.weight * list.count;
        }
    }

    /// All held packets must be back in their lists.
    pub fn let_go(&mut self) {
        for queue in self.held.drain(..) {
            let queue = &mut self.queues[queue.index()];
            queue.totals = Vec::new();
            for (load, list) in self.loads.iter_mut().zip(&queue.lists) {
                *load = *load + queue.weight * list.count;
            }
        }
    }

    pub fn is_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// For the executor that holds the queue.
    pub fn totals_mut(&mut self, queue: QueueId) -> &mut Vec<u32> {
        &mut self.queues[queue.index()].totals
    }

    /// Takes a packet of a held queue from its list, and leaves the totals to the executor.
    #[inline]
    pub fn unlist(&mut self, packet: u32) {
        self.unlink(packet);
        self.whereabouts[packet as usize].next = LOOSE;
    }

    /// The loads, or none if only held queues could add to them.
    pub fn other_loads(&self) -> &[Load] {
        let mut others =
            (0..).zip(&self.queues).filter(|&(it, _)| !self.held.contains(&QueueId(it)));
        if others.any(|(_, queue)| queue.weight.packets > 0) { &self.loads } else { &[] }
    }

    /// With the held queues.
    #[inline]
    pub fn whole_load(&self, node: u32) -> Load {
        let held = self.held.iter().map(|queue| &self.queues[queue.index()]);
        held.fold(self.load(node), |load, it| load + it.weight * it.totals[place_of_total(node)])
    }
}
