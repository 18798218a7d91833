//! Every packet of a run, and the queues that hold them.
//!
//! A packet's handle indexes flat columns. Each queue at each processor is a circular doubly linked
//! list through those columns, so joining and leaving cost the same however long it is.

mod bulk;
mod held;
mod loose;
mod merge;
mod passing;

pub use held::{Counts, place_of_total};
pub use loose::Stamp;

use crate::ir::{Program, QueueId, Role, Word};
use bytemuck::{Zeroable, zeroed_vec};
use rustc_hash::FxHashSet;

/// Handles and serials are 32 bits, and this many packets already take over 10 GB.
pub const MAX_PACKETS: usize = 1 << 28;

/// The `queue` of a packet that was dropped.
const GONE: u32 = u32::MAX;

/// A packet in a queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub serial: u32,
    pub id: Word,
    pub src: u32,
    pub values: Vec<Word>,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Whereabouts {
    pub node: u32,
    queue: u32,
    next: u32,
    previous: u32,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct List {
    first: u32,
    count: u32,
}

/// What one processor holds in all its queues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Zeroable)]
pub struct Load {
    pub packets: u32,
    pub words: u32,
}

impl Load {
    /// The larger in each respect.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self { packets: self.packets.max(other.packets), words: self.words.max(other.words) }
    }

    /// The lowest processor with the most packets, and the most in each respect.
    pub fn fullest(loads: impl Iterator<Item = (u32, Self)>) -> (u32, Self) {
        let mut fullest = 0;
        let mut most = Self::default();
        for (node, load) in loads {
            if (load.packets, fullest) > (most.packets, node) {
                fullest = node;
            }
            most = most.max(load);
        }
        (fullest, most)
    }
}

impl std::ops::Add for Load {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { packets: self.packets + other.packets, words: self.words + other.words }
    }
}

impl std::ops::Sub for Load {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { packets: self.packets - other.packets, words: self.words - other.words }
    }
}

impl std::ops::Mul<u32> for Load {
    type Output = Self;

    #[inline]
    fn mul(self, count: u32) -> Self {
        Self { packets: self.packets * count, words: self.words * count }
    }
}

#[derive(Clone, Debug, Default)]
struct Queue {
    /// By processor; empty while the queue is not declared.
    lists: Vec<List>,
    /// While the queue is [`held`]: how many packets each processor has, in its list or not.
    totals: Vec<u32>,
    /// What each packet adds to its processor's load.
    weight: Load,
}

impl Queue {
    /// Counts a packet that has come to a processor.
    #[inline(always)]
    fn count_in(&mut self, loads: &mut [Load], node: u32) {
        match self.totals.get_mut(place_of_total(node)) {
            Some(total) => *total += 1,
            None => loads[node as usize] = loads[node as usize] + self.weight,
        }
    }

    #[inline(always)]
    fn count_out(&mut self, loads: &mut [Load], node: u32, count: u32) {
        match self.totals.get_mut(place_of_total(node)) {
            Some(total) => *total -= count,
            None => loads[node as usize] = loads[node as usize] - self.weight * count,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Packets {
    pub columns: Vec<Vec<Word>>,
    pub id: Vec<i32>,
    pub src: Vec<u32>,
    pub serial: Vec<u32>,
    /// Whether a route is carrying the packet, so that nothing else may move it.
    pub routed: Vec<bool>,
    pub whereabouts: Vec<Whereabouts>,
    /// By processor.
    pub loads: Vec<Load>,
    /// Processors that gained a packet since the figures last looked.
    pub grown: Vec<u32>,
    /// Changes whenever a list does.
    pub version: u64,
    /// The queues of the `ongoing` routes.
    pub watched: Vec<QueueId>,
    /// Pushed or moved into one of those, and not yet offered to its route.
    pub newcomers: FxHashSet<u32>,
    /// For packets that join a queue now.
    pub stamp: Stamp,
    /// The queues whose packets are not in `loads`.
    held: Vec<QueueId>,
    /// When each packet joined its queue, or earlier; empty until a packet is lifted.
    joined: Vec<Stamp>,
    draws: Vec<u32>,
    queues: Vec<Queue>,
    serials: u32,
    recent: passing::Recent,
    /// Made by the running rule, and still without serials.
    unnumbered: Vec<u32>,
    /// Dropped by the running rule, which may still read them.
    dropped: Vec<u32>,
    free: Vec<u32>,
}

impl Packets {
    pub fn declare(&mut self, program: &Program, queue: QueueId) {
        let (declared, size) = (&program.queues[queue.index()], program.topology.size());
        let words = declared.columns.len();
        if self.queues.len() < program.queues.len() {
            self.queues.resize(program.queues.len(), Queue::default());
        }
        while self.columns.len() < words {
            self.columns.push(vec![0; self.handles()]);
        }
        if self.loads.is_empty() {
            self.loads = zeroed_vec(size);
        }
        let weight = match declared.role {
            Role::Initial { .. } => Load::default(),
            _ => Load { packets: 1, words: words as u32 },
        };
        self.queues[queue.index()] = Queue { lists: zeroed_vec(size), totals: Vec::new(), weight };
    }

    /// Forgets a queue that has been emptied.
    pub fn release(&mut self, queue: QueueId) {
        self.queues[queue.index()] = Queue::default();
    }

    pub fn is_declared(&self, queue: QueueId) -> bool {
        self.queues.get(queue.index()).is_some_and(|queue| !queue.lists.is_empty())
    }

    /// Handles are below this.
    pub fn handles(&self) -> usize {
        self.whereabouts.len()
    }

    #[inline]
    pub fn node(&self, packet: u32) -> u32 {
        self.whereabouts[packet as usize].node
    }

    /// `None` once dropped.
    #[inline]
    pub fn queue(&self, packet: u32) -> Option<QueueId> {
        Some(self.whereabouts[packet as usize].queue).filter(|&queue| queue != GONE).map(QueueId)
    }

    /// Whether `count` handles from `first` on are all in the queue.
    pub fn are_all_in(&self, queue: QueueId, first: u32, count: usize) -> bool {
        let handles = &self.whereabouts[first as usize..][..count];
        handles.iter().fold(0, |others, it| others | it.queue ^ queue.0) == 0
    }

    #[inline]
    pub fn weight(&self, queue: QueueId) -> Load {
        self.queues[queue.index()].weight
    }

    #[inline]
    fn list(&self, queue: QueueId, node: u32) -> List {
        let lists = self.queues.get(queue.index()).map_or(&[][..], |queue| &queue.lists);
        lists.get(node as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn count(&self, queue: QueueId, node: u32) -> usize {
        self.counts(queue).at(node as usize) as usize
    }

    #[inline]
    pub fn first(&self, queue: QueueId, node: u32) -> Option<u32> {
        let list = self.list(queue, node);
        (list.count > 0).then_some(list.first)
    }

    /// The packet behind this one; after the last comes the first.
    #[inline]
    pub fn next(&self, packet: u32) -> u32 {
        self.whereabouts[packet as usize].next
    }

    #[inline]
    pub fn previous(&self, packet: u32) -> u32 {
        self.whereabouts[packet as usize].previous
    }

    #[inline]
    pub fn iter(
        &self,
        queue: QueueId,
        node: u32,
    ) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
        let List { first: mut packet, count } = self.list(queue, node);
        (0..count).map(move |position| {
            if position > 0 {
                packet = self.next(packet);
            }
            packet
        })
    }

    pub fn describe(&self, packet: u32, words: usize) -> Packet {
        let at = packet as usize;
        let values = self.columns[..words].iter().map(|column| column[at]).collect();
        Packet { serial: self.serial[at], id: self.id[at].into(), src: self.src[at], values }
    }

    /// Puts a packet that is in no list at the end of one.
    #[inline]
    pub fn attach(&mut self, packet: u32, queue: QueueId, node: u32) {
        self.link(packet, queue, node);
        self.grown.push(node);
        if let Some(joined) = self.joined.get_mut(packet as usize) {
            *joined = self.stamp;
        }
    }

    /// Like [`Self::attach`], for callers that report the loads to the figures themselves.
    #[inline(always)]
    pub fn link(&mut self, packet: u32, queue: QueueId, node: u32) {
        let own = &mut self.queues[queue.index()];
        own.count_in(&mut self.loads, node);
        let list = &mut own.lists[node as usize];
        let (mut next, mut previous) = (packet, packet);
        if list.count == 0 {
            list.first = packet;
        } else {
            next = list.first;
            previous = std::mem::replace(&mut self.whereabouts[next as usize].previous, packet);
            self.whereabouts[previous as usize].next = packet;
        }
        list.count += 1;
        self.whereabouts[packet as usize] = Whereabouts { node, queue: queue.0, next, previous };
        self.version += 1;
    }

    /// Takes a packet out of its list. It still names its queue and node.
    #[inline(always)]
    pub fn detach(&mut self, packet: u32) {
        let Whereabouts { node, queue, .. } = self.whereabouts[packet as usize];
        self.queues[queue as usize].count_out(&mut self.loads, node, 1);
        self.unlink(packet);
    }

    /// The same, but it goes on counting there.
    #[inline(always)]
    fn unlink(&mut self, packet: u32) {
        let Whereabouts { node, queue, next, previous } = self.whereabouts[packet as usize];
        if next != loose::LOOSE {
            let list = &mut self.queues[queue as usize].lists[node as usize];
            list.count -= 1;
            if list.count > 0 {
                if list.first == packet {
                    list.first = next;
                }
                self.whereabouts[next as usize].previous = previous;
                self.whereabouts[previous as usize].next = next;
            }
        }
        self.version += 1;
    }

    /// Puts a whole list in the order of `packets`.
    pub fn reorder(&mut self, queue: QueueId, node: u32, packets: &[u32]) {
        let Some(&last) = packets.last() else { return };
        self.queues[queue.index()].lists[node as usize].first = packets[0];
        let mut previous = last;
        for &packet in packets {
            self.whereabouts[previous as usize].next = packet;
            self.whereabouts[packet as usize].previous = previous;
            previous = packet;
        }
        self.version += 1;
    }

    pub fn is_routed(&self, packet: u32) -> bool {
        self.routed[packet as usize]
    }

    pub fn serial_of(&self, packet: u32) -> u32 {
        self.serial[packet as usize]
    }

    pub fn load(&self, node: u32) -> Load {
        self.loads[node as usize]
    }

    /// Replaces a whole list. The caller refills every list that it takes packets from.
    pub fn refill(&mut self, queue: QueueId, node: u32, packets: impl Iterator<Item = u32>) {
        let own = &mut self.queues[queue.index()];
        let count = std::mem::take(&mut own.lists[node as usize]).count;
        own.count_out(&mut self.loads, node, count);
        packets.for_each(|packet| self.link(packet, queue, node));
    }

    #[inline]
    pub fn note_newcomer(&mut self, packet: u32, queue: QueueId) {
        if self.watched.contains(&queue) {
            self.newcomers.insert(packet);
        }
    }

    pub fn drop(&mut self, packet: u32) {
        if !self.newcomers.is_empty() {
            self.newcomers.remove(&packet);
        }
        self.note_unmaking(packet);
        self.detach(packet);
        let whereabouts = &mut self.whereabouts[packet as usize];
        (whereabouts.queue, whereabouts.next) = (GONE, packet);
        self.dropped.push(packet);
    }

    /// A new packet at the end of a queue, or `None` past [`MAX_PACKETS`]. The caller fills its
    /// columns; [`Self::number`] gives it a serial.
    pub fn make(&mut self, queue: QueueId, node: u32, like: Option<u32>) -> Option<u32> {
        if self.serials as usize + self.unnumbered.len() >= u32::MAX as usize {
            return None;
        }
        let packet = self.allocate(like.map_or((-1, node), |like| self.origin(like)))?;
        self.attach(packet, queue, node);
        self.serial[packet as usize] = u32::MAX;
        self.unnumbered.push(packet);
        self.note_making(packet);
        Some(packet)
    }

    /// A new packet with the columns of `original`, in its queue and at its processor.
    pub fn copy(&mut self, original: u32) -> Option<u32> {
        let packet = self.make(self.queue(original)?, self.node(original), Some(original))?;
        self.copy_columns(original, packet);
        Some(packet)
    }

    /// Fills `twin`, which is declared and counts for nothing, with copies of the packets of `queue`.
    pub fn remember(&mut self, queue: QueueId, twin: QueueId) -> Option<()> {
        let mut originals = Vec::new();
        for node in 0..self.loads.len() as u32 {
            originals.clear();
            originals.extend(self.iter(queue, node));
            for &original in &originals {
                let packet = self.allocate(self.origin(original))?;
                self.serial[packet as usize] = self.serial[original as usize];
                self.copy_columns(original, packet);
                self.link(packet, twin, node);
            }
        }
        Some(())
    }

    /// Gives the packets made since the last call their serials: by processor, then as made.
    pub fn number(&mut self) {
        let mut made = std::mem::take(&mut self.unnumbered);
        made.sort_by_key(|&packet| self.node(packet));
        for packet in made.drain(..) {
            self.serial[packet as usize] = self.serials;
            self.serials += 1;
        }
        self.unnumbered = made;
    }

    /// Lets the handles of dropped packets be used again.
    pub fn recycle(&mut self) {
        self.free.append(&mut self.dropped);
    }

    /// Whether [`Self::number`], [`Self::recycle`] or the figures have anything to do.
    pub fn is_settled(&self) -> bool {
        self.unnumbered.is_empty() && self.dropped.is_empty() && self.grown.is_empty()
    }

    /// How often the packet has drawn a random number.
    pub fn draws(&self, packet: u32) -> u32 {
        self.draws.get(packet as usize).copied().unwrap_or(0)
    }

    pub fn draws_mut(&mut self, packet: u32) -> &mut u32 {
        self.draws.resize(self.handles(), 0);
        &mut self.draws[packet as usize]
    }

    fn origin(&self, packet: u32) -> (i32, u32) {
        (self.id[packet as usize], self.src[packet as usize])
    }

    fn copy_columns(&mut self, from: u32, to: u32) {
        self.columns.iter_mut().for_each(|column| column[to as usize] = column[from as usize]);
    }

    fn allocate(&mut self, (id, src): (i32, u32)) -> Option<u32> {
        if let Some(packet) = self.free.pop() {
            let at = packet as usize;
            (self.id[at], self.src[at], self.routed[at]) = (id, src, false);
            self.draws.get_mut(at).into_iter().for_each(|draws| *draws = 0);
            return Some(packet);
        }
        if self.handles() >= MAX_PACKETS {
            return None;
        }
        self.columns.iter_mut().for_each(|column| column.push(0));
        self.id.push(id);
        self.src.push(src);
        self.serial.push(0);
        self.routed.push(false);
        if !self.joined.is_empty() {
            self.joined.push(Stamp::default());
        }
        self.whereabouts.push(Whereabouts::default());
        Some(self.handles() as u32 - 1)
    }
}
