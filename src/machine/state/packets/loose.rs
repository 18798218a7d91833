//! Packets that travel outside the lists.
//!
//! Linking and unlinking would be most of the cost of a hop. So a routed packet may stand at a
//! processor *loose*: it counts towards the load there, but is in no list. It may also be *lifted*,
//! and count nowhere. A stamp records when each packet joined its queue, so that a loose one can
//! later take the very place that it would have had.

use super::{Packets, Whereabouts};
use crate::machine::base::simd::prefetch;
use crate::machine::base::thresholds::Threshold;

/// The `next` of a packet that is in no list.
pub(super) const LOOSE: u32 = u32::MAX;

/// Among more packets than this, finding each one's place from the end could take quadratic time.
const CROWD: Threshold = Threshold::new(8, 1);

/// Later is larger. Packets with the same stamp stand in order of serial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

impl Stamp {
    /// For packets that cross a link in this step.
    pub fn crossing(step: u64) -> Self {
        Self(2 * step)
    }

    /// For packets that are made or moved after this step, or by the rules of the next.
    pub fn after(step: u64) -> Self {
        Self(2 * step + 1)
    }
}

impl Packets {
    /// Needed before any packet is lifted.
    pub fn keep_stamps(&mut self) {
        self.joined.resize(self.handles(), Stamp::default());
    }

    /// Takes a packet, listed or loose, from its processor.
    #[inline]
    pub fn lift(&mut self, packet: u32) {
        self.detach(packet);
        self.whereabouts[packet as usize].next = LOOSE;
    }

    /// Sets a lifted packet down loose.
    #[inline]
    pub fn put(&mut self, packet: u32, node: u32, stamp: Stamp) {
        self.set_down(packet, node, stamp);
        self.queues[self.whereabouts[packet as usize].queue as usize]
            .count_in(&mut self.loads, node);
    }

    /// The same for a packet that is counted there already.
    #[inline]
    pub fn set_down(&mut self, packet: u32, node: u32, stamp: Stamp) {
        self.whereabouts[packet as usize].node = node;
        self.joined[packet as usize] = stamp;
    }

    /// Asks for the memory that it takes to lift a packet from a processor, or to put it there.
    #[inline]
    pub fn prefetch(&self, packet: u32, node: u32) {
        prefetch(self.whereabouts.as_ptr().wrapping_add(packet as usize));
        prefetch(self.joined.as_ptr().wrapping_add(packet as usize));
        prefetch(self.loads.as_ptr().wrapping_add(node as usize));
    }

    /// Gives a packet, if it is loose, its place in its list. The latest to join are the cheapest.
    #[inline]
    pub fn list_again(&mut self, packet: u32) {
        let Whereabouts { node, queue, next: LOOSE, .. } = self.whereabouts[packet as usize] else {
            return;
        };
        let (queue, at) = (&mut self.queues[queue as usize], packet as usize);
        let list = &mut queue.lists[node as usize];
        let (mut next, mut previous, mut passed) = (packet, packet, 0);
        if list.count > 0 {
            let place = |packet: u32| (self.joined[packet as usize], self.serial[packet as usize]);
            (next, previous) = (list.first, self.whereabouts[list.first as usize].previous);
            while passed < list.count && place(previous) > place(packet) {
                (next, previous) = (previous, self.whereabouts[previous as usize].previous);
                passed += 1;
            }
            self.whereabouts[next as usize].previous = packet;
            self.whereabouts[previous as usize].next = packet;
        }
        if passed == list.count {
            list.first = packet;
        }
        list.count += 1;
        (self.whereabouts[at].next, self.whereabouts[at].previous) = (next, previous);
        self.version += 1;
    }

    /// Like [`Self::list_again`] for each, but never slow.
    pub fn list_all_again(&mut self, packets: impl Iterator<Item = u32>) {
        let mut crowded = Vec::new();
        for packet in packets {
            let Whereabouts { node, queue, next: LOOSE, .. } = self.whereabouts[packet as usize]
            else {
                continue;
            };
            match self.queues[queue as usize].lists[node as usize].count {
                listed if (listed as usize) < CROWD.get() => self.list_again(packet),
                _ => crowded.push((self.joined[packet as usize], self.serial_of(packet), packet)),
            }
        }
        crowded.sort_unstable();
        crowded.into_iter().for_each(|(.., packet)| self.list_again(packet));
    }
}
