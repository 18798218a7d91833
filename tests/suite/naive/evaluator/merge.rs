//! Each rule of a step sees the packets as they were before it.

use super::Failure;
use super::world::{Handle, Packet, World};
use meshlang::ir::QueueId;

#[derive(Clone)]
pub struct Packets {
    packets: Vec<Packet>,
    queues: Vec<Vec<Vec<Handle>>>,
}

impl World<'_> {
    pub fn packets_now(&self) -> Packets {
        Packets { packets: self.packets.clone(), queues: self.queues.clone() }
    }

    /// Runs a rule on the `old` packets, and adds its changes to those of the rules before it.
    pub fn on_old_packets(
        &mut self,
        old: &Packets,
        rule: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut merged = self.packets_now();
        // Packets that earlier rules made keep their handles, but are in no queue meanwhile.
        self.packets[..old.packets.len()].clone_from_slice(&old.packets);
        self.queues = old.queues.clone();
        rule(self)?;

        for ((old, new), merged) in old.packets.iter().zip(&self.packets).zip(&mut merged.packets) {
            let has_left = merged.queue != old.queue;
            let mut clashes = has_left && new.queue != old.queue;
            for ((old, new), merged) in old.values.iter().zip(&new.values).zip(&mut merged.values) {
                if new != old {
                    clashes |= has_left || (merged != old && merged != new);
                    *merged = *new;
                }
            }
            if clashes {
                return Err(self.failure("two branches change one packet"));
            } else if new.queue != old.queue {
                merged.queue = new.queue;
            }
        }
        merged.packets.extend_from_slice(&self.packets[merged.packets.len()..]);

        for (queue, lists) in (0..).map(QueueId).zip(&mut merged.queues) {
            for (node, list) in lists.iter_mut().enumerate() {
                let old = &old.queues[queue.index()][node];
                let new = &self.queues[queue.index()][node];
                let came = new.iter().filter(|packet| !old.contains(packet));
                list.retain(|packet| !old.contains(packet) || new.contains(packet));
                list.extend(came.clone());
                if !old.iter().filter(|packet| new.contains(packet)).chain(came).eq(new) {
                    list.sort_by_key(|packet| {
                        new.iter().position(|it| it == packet).unwrap_or(usize::MAX)
                    });
                }
            }
        }
        self.packets = merged.packets;
        self.queues = merged.queues;
        Ok(())
    }
}
