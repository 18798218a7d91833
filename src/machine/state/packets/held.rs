//! A queue that is *held*: an executor has most of its packets, and counts them as they hop.
//!
//! So that a hop changes only two small numbers, the queue then has a plain total for each processor,
//! and is left out of the loads.

use super::loose::LOOSE;
use super::{List, Load, Packets};
use crate::ir::QueueId;
use crate::machine::base::simd::vectorised;
use fearless_simd::Level;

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
        let listed = || self.lists.get(node).map_or(0, |list| list.count);
        self.totals.get(node).copied().unwrap_or_else(listed)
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
        let bits = vectorised!(Level::new(), _simd => match self.totals {
            [] => narrow(&mut bytes, self.lists.iter().map(|list| list.count)),
            totals => narrow(&mut bytes, totals.iter().copied()),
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
        self.held = Some(queue);
        let queue = &mut self.queues[queue.index()];
        queue.totals = queue.lists.iter().map(|list| list.count).collect();
        for (load, &total) in self.loads.iter_mut().zip(&queue.totals) {
            *load = *load - queue.weight * total;
        }
    }

    /// The packets that the executor still has are then lifted.
    pub fn let_go(&mut self) {
        let Some(queue) = self.held.take().map(|it| &mut self.queues[it.index()]) else { return };
        queue.totals = Vec::new();
        for (load, list) in self.loads.iter_mut().zip(&queue.lists) {
            *load = *load + queue.weight * list.count;
        }
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// For the executor that holds the queue.
    pub fn totals_mut(&mut self, queue: QueueId) -> &mut Vec<u32> {
        &mut self.queues[queue.index()].totals
    }

    /// Takes a packet of the held queue from its list, and leaves the totals to the executor.
    #[inline]
    pub fn unlist(&mut self, packet: u32) {
        self.unlink(packet);
        self.whereabouts[packet as usize].next = LOOSE;
    }

    /// The loads, or none if only the held queue could add to them.
    pub fn other_loads(&self) -> &[Load] {
        let mut others = (0..).zip(&self.queues).filter(|&(it, _)| self.held != Some(QueueId(it)));
        if others.any(|(_, queue)| queue.weight.packets > 0) { &self.loads } else { &[] }
    }

    /// With the held queue.
    #[inline]
    pub fn whole_load(&self, node: u32) -> Load {
        let held = self.held.map(|queue| &self.queues[queue.index()]);
        self.load(node) + held.map_or(Load::default(), |it| it.weight * it.totals[node as usize])
    }
}
