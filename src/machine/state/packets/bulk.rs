//! Placing many packets at once.

use super::{List, Load, Packets, Queue, Whereabouts};
use crate::ir::{QueueId, ToUsize, Word};
use crate::machine::base::tasks::{LONG, append, each_task, in_pieces, tabulate};
use crate::machine::base::thresholds::Threshold;
use bytemuck::zeroed_vec;
use std::ops::Range;

/// Every task of a scatter reads all the packets, so there are few.
const MOST_TASKS: usize = 4;

impl Packets {
    /// Adds an input's packets, numbered in order of row, and returns their handles.
    pub fn insert(
        &mut self,
        queue: QueueId,
        columns: Vec<Vec<Word>>,
        nodes: Vec<u32>,
    ) -> std::ops::Range<u32> {
        let (first, rows) = (self.handles(), nodes.len());
        let mut columns = columns.into_iter();
        for column in &mut self.columns {
            append(column, columns.next().unwrap_or_default());
            column.resize(first + rows, 0);
        }
        append(&mut self.id, tabulate(rows, |row| row as i32));
        let serials = self.serials;
        append(&mut self.serial, tabulate(rows, |row| serials + row as u32));
        self.serials += rows as u32;
        self.take_passing();
        append(&mut self.routed, vec![false; rows]);
        if !self.joined.is_empty() {
            self.joined.resize(first + rows, self.stamp);
        }
        append(&mut self.whereabouts, zeroed_vec(rows));
        let ascend = nodes.iter().zip(nodes.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b));
        if first == 0 && ascend {
            self.place_apart(queue, &nodes, true);
        } else {
            (first as u32..).zip(&nodes).for_each(|(packet, &node)| self.link(packet, queue, node));
        }
        append(&mut self.src, nodes);
        first as u32..(first + rows) as u32
    }

    /// The packets of a queue in order of handle, if they are most of all and no route has any.
    pub fn if_most_are_in(&self, queue: QueueId) -> Option<Vec<u32>> {
        let count: usize =
            self.queues[queue.index()].lists.iter().map(|it| it.count as usize).sum();
        (2 * count > self.handles() && !self.routed.contains(&true)).then(|| {
            let mut packets = Vec::with_capacity(count);
            packets.extend((0..self.handles() as u32).filter(|&it| self.queue(it) == Some(queue)));
            packets
        })
    }

    /// [`Self::first`] at each of these processors, or nonsense where there is none.
    pub fn first_of_all(&self, queue: QueueId, firsts: &mut [Word], nodes: &[Word]) {
        let lists = self.queues.get(queue.index()).map_or(&[][..], |queue| &queue.lists);
        for (first, node) in firsts.iter_mut().zip(nodes) {
            *first = lists.get(node.to_usize()).map_or(0, |list| list.first).into();
        }
    }

    /// Appends the packets of a queue at each of these processors, and where each is.
    pub fn list_all(
        &self,
        queue: QueueId,
        nodes: impl ExactSizeIterator<Item = u32> + Clone,
        packets: &mut Vec<u32>,
        places: &mut Vec<u32>,
    ) {
        let (lists, start, mut others) = (&self.queues[queue.index()].lists[..], packets.len(), 0);
        // Usually there is one at each.
        packets.extend(nodes.clone().map(|node| {
            others |= lists[node as usize].count ^ 1;
            lists[node as usize].first
        }));
        if others == 0 {
            return places.extend(nodes);
        }
        packets.truncate(start);
        for (node, packet) in
            nodes.flat_map(|node| self.iter(queue, node).map(move |it| (node, it)))
        {
            packets.push(packet);
            places.push(node);
        }
    }

    /// Moves each packet of `queue` that is not at its node yet to the end of the list there. The
    /// caller reports the loads. With all gone before any arrives, few branches are mispredicted.
    pub fn carry_all(&mut self, queue: QueueId, moves: impl Iterator<Item = (u32, u32)> + Clone) {
        for (packet, node) in moves.clone() {
            if self.node(packet) != node {
                self.detach(packet);
            }
        }
        for (packet, node) in moves {
            if self.node(packet) != node {
                self.link(packet, queue, node);
            }
        }
    }

    /// Like [`Self::carry_all`] where `queue` has every packet there is, and `nodes`, which are by
    /// handle, all differ. Nothing then has to be read at a random place.
    pub fn scatter(&mut self, queue: QueueId, nodes: &[u32]) {
        self.place_apart(queue, nodes, false);
    }

    fn place_apart(&mut self, queue: QueueId, nodes: &[u32], ascending: bool) {
        in_pieces(&mut self.whereabouts, |first, whereabouts| {
            for ((whereabouts, &node), packet) in
                whereabouts.iter_mut().zip(&nodes[first..]).zip(first as u32..)
            {
                *whereabouts = Whereabouts { node, queue: queue.0, next: packet, previous: packet };
            }
        });
        let Queue { lists, weight, .. } = &mut self.queues[queue.index()];
        let tasks =
            if lists.len() > LONG.get() { rayon::current_num_threads().min(MOST_TASKS) } else { 1 };
        let share = lists.len().div_ceil(tasks);
        let tasks = lists.chunks_mut(share).zip(self.loads.chunks_mut(share)).enumerate();
        each_task(tasks.collect(), |(task, (lists, loads))| {
            let find = |node: usize| nodes.partition_point(|&it| (it as usize) < node);
            let (first, len) = (task * share, lists.len());
            let packets = if ascending { find(first)..find(first + len) } else { 0..nodes.len() };
            let run = 1 << RUN_BITS.get();
            let arrivals = Arrivals::new(nodes, packets, first, len);
            for ((lists, loads), arrivals) in
                lists.chunks_mut(run).zip(loads.chunks_mut(run)).zip(arrivals.runs())
            {
                for ((list, load), &arrival) in lists.iter_mut().zip(loads).zip(arrivals) {
                    let count = u32::from(arrival > 0);
                    *list = List { first: arrival - count, count };
                    *load = Load { packets: count * weight.packets, words: count * weight.words };
                }
            }
        });
        self.version += 1;
    }
}

/// For a range of processors: one more than the packet that is there, or 0.
struct Arrivals(Vec<u32>);

/// Gaps between runs of 2 to this power keep a transposition's stores from all falling into one set
/// of the cache.
const RUN_BITS: Threshold = Threshold::new(10, 2);
const GAP: usize = 16;

impl Arrivals {
    fn new(nodes: &[u32], packets: Range<usize>, first: usize, len: usize) -> Self {
        let bits = RUN_BITS.get();
        let spaced = |at: usize| at + (at >> bits) * GAP;
        // The last slot takes all that are outside the range.
        let mut arrivals = vec![0; spaced(len) + 1];
        for (packet, &node) in (packets.start as u32 + 1..).zip(&nodes[packets]) {
            arrivals[spaced((node as usize).wrapping_sub(first).min(len))] = packet;
        }
        Self(arrivals)
    }

    fn runs(&self) -> impl Iterator<Item = &[u32]> {
        self.0.chunks((1 << RUN_BITS.get()) + GAP)
    }
}
