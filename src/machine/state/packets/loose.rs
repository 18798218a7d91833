//! Packets that travel outside the lists.
//!
//! Linking and unlinking would be most of the cost of a hop. So a routed packet may stand at a
//! processor *loose*: it counts towards the load there, but is in no list. It may also be *lifted*,
//! and count nowhere. A stamp records when each packet joined its queue, so that a loose one can
//! later take the very place that it would have had.

use super::{List, Load, Packets, Whereabouts};
use crate::ir::{QueueId, Word};
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::in_pieces;
use crate::machine::base::thresholds::Threshold;
use fearless_simd::Level;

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

/// How many packets a queue has at each processor.
#[derive(Clone, Copy, Default)]
pub struct Counts<'a> {
    lists: &'a [List],
    loose: &'a [u32],
}

impl Counts<'_> {
    /// Zero outside the machine.
    #[inline]
    pub fn at(self, node: usize) -> u32 {
        self.lists.get(node).map_or(0, |list| list.count) + self.loose.get(node).unwrap_or(&0)
    }

    pub fn fill(self, column: &mut [Word]) {
        in_pieces(column, |first, column| {
            match (self.lists.get(first..), self.loose.get(first..)) {
                (Some(lists), Some(loose @ [_, ..])) => vectorised!(Level::new(), _simd => {
                    for ((word, list), loose) in column.iter_mut().zip(lists).zip(loose) {
                        *word = (list.count + loose).into();
                    }
                }),
                _ => column
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(word, node)| *word = self.at(node).into()),
            }
        })
    }
}

impl Packets {
    #[inline]
    pub fn counts(&self, queue: QueueId) -> Counts<'_> {
        let queue = self.queues.get(queue.index());
        queue.map_or(Counts::default(), |queue| Counts { lists: &queue.lists, loose: &queue.loose })
    }

    /// From now on an executor keeps the counts of this queue's lifted packets, or none does.
    pub fn hold(&mut self, queue: Option<QueueId>) {
        self.keep_stamps();
        if let Some(held) = std::mem::replace(&mut self.held, queue) {
            self.count_loose(held, false);
        }
        queue.into_iter().for_each(|queue| self.count_loose(queue, true));
    }

    /// Those counts, and the loads without them.
    pub fn held_counts(&mut self, queue: QueueId) -> (&mut [u32], &[Load]) {
        (&mut self.queues[queue.index()].loose, &self.loads)
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// With the packets that are counted so.
    #[inline]
    pub fn whole_load(&self, node: u32) -> Load {
        let held = self.held.map(|queue| &self.queues[queue.index()]);
        self.load(node) + held.map_or(Load::default(), |it| it.weight * it.loose[node as usize])
    }

    /// Needed before any packet is lifted.
    pub fn keep_stamps(&mut self) {
        self.joined.resize(self.handles(), Stamp::default());
    }

    /// Whether [`Self::count`] is to include the queue's loose packets, of which there are none yet.
    pub fn count_loose(&mut self, queue: QueueId, counting: bool) {
        let queue = &mut self.queues[queue.index()];
        queue.loose.resize(if counting { queue.lists.len() } else { 0 }, 0);
    }

    #[inline]
    pub fn is_listed(&self, packet: u32) -> bool {
        self.whereabouts[packet as usize].next != LOOSE
    }

    /// Takes a packet, listed or loose, from its processor.
    #[inline]
    pub fn lift(&mut self, packet: u32) {
        self.detach(packet);
        self.whereabouts[packet as usize].next = LOOSE;
    }

    /// Sets a lifted packet down loose, and returns the processor's load.
    #[inline]
    pub fn put(&mut self, packet: u32, node: u32, stamp: Stamp) -> Load {
        let whereabouts = &mut self.whereabouts[packet as usize];
        whereabouts.node = node;
        self.joined[packet as usize] = stamp;
        let (queue, load) =
            (&mut self.queues[whereabouts.queue as usize], &mut self.loads[node as usize]);
        if let Some(loose) = queue.loose.get_mut(node as usize) {
            *loose += 1;
        }
        *load = *load + queue.weight;
        *load
    }

    /// Gives a packet, if it is loose, its place in its list. The latest to join are the cheapest.
    #[inline]
    pub fn list_again(&mut self, packet: u32) {
        let Whereabouts { node, queue, next: LOOSE, .. } = self.whereabouts[packet as usize] else {
            return;
        };
        let (queue, at) = (&mut self.queues[queue as usize], packet as usize);
        if let Some(loose) = queue.loose.get_mut(node as usize) {
            *loose -= 1;
        }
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
        for packet in packets.filter(|&packet| !self.is_listed(packet)).collect::<Vec<_>>() {
            match self.load(self.node(packet)).packets {
                load if load as usize <= CROWD.get() => self.list_again(packet),
                _ => crowded.push((self.joined[packet as usize], packet)),
            }
        }
        crowded.sort_unstable();
        crowded.into_iter().for_each(|(_, packet)| self.list_again(packet));
    }
}
