//! Letting a rule work on the packets as they were before the step, and adding its changes to those of
//! the rules before it.

use super::Packets;
use crate::ir::{Domain, QueueId};
use rustc_hash::FxHashMap;

impl Packets {
    /// A copy of `before` that numbers new packets as `self` would.
    pub fn fork(&self, before: &Self) -> Self {
        let mut fork = before.clone();
        fork.serials = self.serials;
        fork.recent.history.clear();
        fork
    }

    /// Makes here the changes to these queues that led from `before` to its fork. Returns the handles
    /// that the fork's new packets have here, or else a packet that was changed twice.
    pub fn merge(
        &mut self,
        before: &Self,
        fork: &Self,
        queues: &[QueueId],
        domain: &Domain,
    ) -> Result<FxHashMap<u32, u32>, u32> {
        let mut history = std::mem::take(&mut self.recent.history);
        let mut made = FxHashMap::default();
        for node in domain.nodes() {
            let mut old = queues.iter().flat_map(|&queue| before.iter(queue, node));
            old.try_for_each(|packet| self.merge_packet(before, fork, packet))?;
            for &queue in queues {
                self.merge_list(before, fork, (queue, node), &mut made);
            }
        }
        history.extend(&fork.recent.history);
        self.recent.history = history;
        self.grown.extend(&fork.grown);
        self.serials = fork.serials;
        Ok(made)
    }

    /// Edits or drops an old packet. One that has changed queue is moved with its new list.
    fn merge_packet(&mut self, before: &Self, fork: &Self, packet: u32) -> Result<(), u32> {
        let at = packet as usize;
        let has_left = self.queue(packet) != before.queue(packet);
        for (column, (old, new)) in
            self.columns.iter_mut().zip(before.columns.iter().zip(&fork.columns))
        {
            if new[at] != old[at] {
                if has_left || (column[at] != old[at] && column[at] != new[at]) {
                    return Err(packet);
                }
                column[at] = new[at];
            }
        }
        match fork.queue(packet) {
            queue if queue == before.queue(packet) => {}
            _ if has_left => return Err(packet),
            None => self.drop(packet),
            Some(_) => {}
        }
        Ok(())
    }

    fn merge_list(
        &mut self,
        before: &Self,
        fork: &Self,
        (queue, node): (QueueId, u32),
        made: &mut FxHashMap<u32, u32>,
    ) {
        let is_new = |packet: u32| fork.serial_of(packet) >= before.serials;
        let has_come = |packet: u32| is_new(packet) || before.queue(packet) != Some(queue);
        let stayed = before.iter(queue, node).filter(|&packet| fork.queue(packet) == Some(queue));
        let came = fork.iter(queue, node).filter(|&packet| has_come(packet));
        let is_reordered = !stayed.chain(came.clone()).eq(fork.iter(queue, node));
        for packet in came {
            if !is_new(packet) {
                self.detach(packet);
                self.attach(packet, queue, node);
            } else if let Some(twin) = self.allocate(fork.origin(packet)) {
                self.serial[twin as usize] = fork.serial_of(packet);
                for (own, theirs) in self.columns.iter_mut().zip(&fork.columns) {
                    own[twin as usize] = theirs[packet as usize];
                }
                self.attach(twin, queue, node);
                made.insert(packet, twin);
            }
        }
        if is_reordered {
            // What other rules added keeps its order, at the end.
            let places: FxHashMap<u32, usize> =
                fork.iter(queue, node).map(|it| fork.serial_of(it)).zip(0..).collect();
            let mut list: Vec<u32> = self.iter(queue, node).collect();
            list.sort_by_key(|&packet| {
                places.get(&self.serial_of(packet)).copied().unwrap_or(usize::MAX)
            });
            self.reorder(queue, node, &list);
        }
    }
}
