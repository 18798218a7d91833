//! One step of one block of processors, in short passes without unpredictable branches.

use super::super::Peak;
use super::flit::{BLOCK_BITS, Cube, Flit, MOST_DIMENSIONS};
use super::flits::{BATCH, Flits};
use super::queue::Queue;
use fearless_simd::{prelude::*, u32x16};
use std::ops::Range;

const NODES: usize = 1 << BLOCK_BITS;

/// A step sorts packets into trays: for the block itself, for the blocks across each higher
/// dimension, and last for those that lose their links. Most of these win the next time, so they
/// are not worth a queue yet.
const LOST: usize = (1 + MOST_DIMENSIONS - BLOCK_BITS) as usize;

pub struct Block {
    pub loads: Box<[u32; NODES]>,
    /// Links with a queue.
    gates: Vec<(u32, Queue)>,
    /// For each 64 processors: which are the target of several packets. Empty if none is.
    pub shared: Vec<u64>,
    /// The packets that have reached those, with their steps.
    pub delivered: Vec<(Flit, u32)>,
    pub hops: u64,
    pub peak: Peak,
}

/// A block's trays after a step, one after the other.
#[derive(Clone, Default)]
pub struct Post {
    flits: Flits,
    starts: [u32; LOST + 2],
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Desk {
    /// By link within a block, and zero between uses: the best key, and the number of its gate.
    best: Vec<u32>,
    gate: Vec<u32>,
    /// The packets that ask for links, with their links and keys, and the best keys there.
    flits: Flits,
    links: Vec<u32>,
    keys: Vec<u32>,
    rivals: Vec<u32>,
    winners: Flits,
    losers: Flits,
    spare_queues: Vec<Queue>,
}

impl Post {
    /// Packets that are about to set out.
    pub fn starting(flits: Flits) -> Self {
        let mut starts = [flits.len() as u32; _];
        starts[0] = 0;
        Self { flits, starts }
    }

    pub fn sent(&self) -> u32 {
        self.starts[LOST]
    }

    #[inline(always)]
    fn tray(&self, tray: usize) -> Range<usize> {
        self.starts[tray] as usize..self.starts[tray + 1] as usize
    }
}

impl Desk {
    pub fn new(cube: Cube) -> Self {
        let links = (cube.dimensions as usize + 1) << cube.block_bits;
        Self { best: vec![0; links], gate: vec![0; links], ..Self::default() }
    }
}

impl Block {
    pub fn new(loads: impl Iterator<Item = u32>) -> Self {
        let (gates, shared, delivered, hops, peak) = Default::default();
        let mut block = Self { loads: Box::new([0; NODES]), gates, shared, delivered, hops, peak };
        block.loads.iter_mut().zip(loads).for_each(|(own, load)| *own = load);
        block
    }

    /// Takes in the packets of step `step` from the posts that were `sent`, and sends the next.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        cube: Cube,
        (index, step): (usize, u32),
        sent: &[Post],
        post: &mut Post,
        desk: &mut Desk,
    ) {
        let trays = (1 + cube.dimensions - cube.block_bits) as usize;
        desk.flits.clear();
        for tray in 0..trays {
            let from = &sent[index ^ (1 << tray >> 1)];
            desk.flits.append(&from.flits, from.tray(tray));
        }
        let first_node = (index as u32) << cube.block_bits;
        self.take_in(&desk.flits, step, first_node);
        let arrivals = desk.flits.len();
        desk.flits.append(&sent[index].flits, sent[index].tray(LOST));
        self.bid(cube, first_node, desk);
        let newcomers = self.judge(simd, cube, arrivals, desk);

        post.flits.clear();
        for tray in 0..trays {
            desk.winners.send(simd, BLOCK_BITS + tray as u32, &mut post.flits);
            post.starts[tray + 1] = post.flits.len() as u32;
        }
        post.starts[LOST] = post.flits.len() as u32;
        self.hops += u64::from(post.sent());
        self.hold(simd, cube, newcomers, desk, &mut post.flits);
        post.starts[LOST + 1] = post.flits.len() as u32;
    }

    #[inline(always)]
    fn take_in(&mut self, arrivals: &[Flit], step: u32, first_node: u32) {
        let (loads, mut packets) = (&mut *self.loads, 0);
        for flit in arrivals {
            let load = &mut loads[flit.at() as usize];
            *load += 1;
            packets = packets.max(*load);
        }
        if packets > self.peak.packets {
            let fullest = arrivals.iter().filter(|flit| loads[flit.at() as usize] == packets);
            let at = fullest.map(|flit| flit.at()).min().unwrap_or(0);
            self.peak = Peak { packets, step, node: first_node | at };
        }
        if !self.shared.is_empty() {
            let is_shared = |at: u32| self.shared[at as usize / 64] >> (at % 64) & 1 == 1;
            let sharing = arrivals.iter().filter(|it| is_shared(it.at()) & (it.wrong() == 0));
            self.delivered.extend(sharing.map(|&flit| (flit, step)));
        }
    }

    /// Finds the best key at each link. The first of a queue joins in only if it is going to win.
    #[inline(always)]
    fn bid(&mut self, cube: Cube, first_node: u32, desk: &mut Desk) {
        let Desk { best, gate, flits, links, keys, rivals, .. } = desk;
        let (count, room) = (flits.len(), flits.len() + self.gates.len() + BATCH);
        for list in [&mut *links, keys, rivals].into_iter().filter(|list| list.len() < room) {
            list.resize(room, 0);
        }
        let (best, links, keys) = (&mut best[..], &mut links[..], &mut keys[..]);
        for ((link, key), &flit) in links.iter_mut().zip(&mut *keys).zip(flits.batches()) {
            (*link, *key) = (cube.link(flit), cube.key(flit));
        }
        for (&link, &key) in links.iter().zip(&keys[..count]) {
            best[link as usize] = key.max(best[link as usize]);
        }
        // Queues are out of cache. Without a branch between them, their misses overlap.
        let (opening, mut opened) = (&mut rivals[..], 0);
        for (number, &(link, ref queue)) in (0..).zip(&self.gates) {
            (gate[link as usize], opening[opened]) = (number + 1, number);
            opened += usize::from(queue.best > best[link as usize]);
        }
        for (at, &number) in (count..).zip(&opening[..opened]) {
            let (link, ref mut queue) = self.gates[number as usize];
            flits.push(cube.flit_with(queue.best, first_node | link & cube.last_node()));
            (links[at], keys[at], best[link as usize]) = (link, queue.best, queue.best);
            queue.pop();
        }
    }

    /// Parts the winners from the losers. Returns how many of the first `arrivals` lose.
    #[inline(always)]
    fn judge<S: Simd>(&mut self, simd: S, cube: Cube, arrivals: usize, desk: &mut Desk) -> usize {
        let Desk { best, flits, links, keys, rivals, winners, losers, .. } = desk;
        let (best, loads, arrived) =
            (&mut best[..], &mut *self.loads, cube.dimensions << cube.block_bits);
        for ((rival, &link), &key) in rivals.iter_mut().zip(&links[..flits.len()]).zip(&keys[..]) {
            *rival = best[link as usize];
            loads[(link & cube.last_node()) as usize % NODES] -=
                u32::from((*rival == key) & (link < arrived));
        }
        links[..flits.len()].iter().for_each(|&link| best[link as usize] = 0);
        winners.clear();
        losers.clear();
        let mut newcomers = 0;
        for first in (0..flits.len()).step_by(BATCH) {
            let batch = first..first + BATCH;
            let (links, keys) = (
                u32x16::from_slice(simd, &links[batch.clone()]),
                u32x16::from_slice(simd, &keys[batch.clone()]),
            );
            let rivals = u32x16::from_slice(simd, &rivals[batch]);
            let before = |end: usize| (1 << end.saturating_sub(first).min(BATCH)) - 1;
            let (asks, wins) = (
                links.simd_lt(arrived).to_bitmask() & before(flits.len()),
                keys.simd_eq(rivals).to_bitmask(),
            );
            winners.pick(simd, flits, first, asks & wins);
            losers.pick(simd, flits, first, asks & !wins);
            newcomers += (asks & !wins & before(arrivals)).count_ones() as usize;
        }
        newcomers
    }

    /// Puts the losers in their queues, but for `newcomers` at links that have none.
    #[inline(always)]
    fn hold<S: Simd>(
        &mut self,
        simd: S,
        cube: Cube,
        newcomers: usize,
        desk: &mut Desk,
        lost: &mut Flits,
    ) {
        for (index, &flit) in desk.losers.iter().enumerate() {
            let gate = &mut desk.gate[cube.link(flit) as usize];
            if *gate == 0 && index < newcomers {
                lost.push(flit);
                continue;
            } else if *gate == 0 {
                self.gates.push((cube.link(flit), desk.spare_queues.pop().unwrap_or_default()));
                *gate = self.gates.len() as u32;
            }
            self.gates[*gate as usize - 1].1.push(simd, cube.key(flit));
        }
        let mut open = 0;
        while let Some((link, queue)) = self.gates.get(open) {
            desk.gate[*link as usize] = 0;
            match queue.best {
                0 => desk.spare_queues.push(self.gates.swap_remove(open).1),
                _ => open += 1,
            }
        }
    }
}
