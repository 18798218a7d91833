//! A whole bit-fixing route on a hypercube, a step at a time.
//!
//! Paths are too short for belts to help, so the aim is to stay in cache. A packet is one word, and
//! is kept with the others in its block of processors. In each step a block takes in what it and
//! its neighbours sent, finds the best key at each link in a small table, and sends on the winners.

use super::{Arrival, Departure, Peak};
use crate::ir::Leg;
use crate::machine::packets::Packets;
use crate::machine::route::rank::Slope;
use crate::machine::simd::vectorised;
use crate::machine::world::World;
use fearless_simd::Level;
use rayon::prelude::*;
use std::collections::BinaryHeap;
use std::sync::{Mutex, PoisonError};

/// The blocks that one task covers.
const TASK: usize = 8;

const BLOCK_BITS: u32 = 11;
const MOST_DIMENSIONS: u32 = 26;
const PLACE_BITS: u32 = 64 - MOST_DIMENSIONS - BLOCK_BITS;
const LAST_PLACE: u32 = (1 << PLACE_BITS) - 1;

/// From the top: a packet's place in the order of ties, its wrong bits, and where it is in its block.
#[derive(Clone, Copy)]
struct Flit(u64);

impl Flit {
    #[inline(always)]
    fn new(place: u32, wrong: u32, at: u32) -> Self {
        Self(
            (u64::from(place) << MOST_DIMENSIONS | u64::from(wrong)) << BLOCK_BITS
                | u64::from(at % (1 << BLOCK_BITS)),
        )
    }

    #[inline(always)]
    fn place(self) -> u32 {
        (self.0 >> (64 - PLACE_BITS)) as u32
    }

    #[inline(always)]
    fn wrong(self) -> u32 {
        (self.0 >> BLOCK_BITS) as u32 % (1 << MOST_DIMENSIONS)
    }

    #[inline(always)]
    fn at(self) -> u32 {
        self.0 as u32 % (1 << BLOCK_BITS)
    }
}

/// What is the same for all blocks.
#[derive(Clone, Copy)]
struct Cube {
    dimensions: u32,
    /// There are 2 to this power processors in a block.
    block_bits: u32,
    /// What each wrong bit adds to a key, and what a key with none has.
    weight: u32,
    base: u32,
}

#[derive(Default)]
struct Block {
    loads: Vec<u32>,
    /// Lost their links once. Most win the next time, so they are not worth a heap yet.
    losers: Vec<Flit>,
    /// Links with a queue: each packet's key, then its wrong bits.
    gates: Vec<(u32, BinaryHeap<u64>)>,
    /// For each 64 processors: which are the target of a packet, and which of several.
    targets: [[u64; 2]; 1 << (BLOCK_BITS - 6)],
    /// The packets that have reached the latter, with their steps.
    delivered: Vec<(Flit, u32)>,
    hops: u64,
    peak: Peak,
}

/// What a block sent in one step: first to itself, then across each higher dimension.
#[derive(Clone, Default)]
struct Post {
    flits: Vec<Flit>,
    ends: Vec<u32>,
}

/// One thread's scratch space. The tables are by link within a block, and zero between uses.
struct Desk {
    best: Vec<u32>,
    gate: Vec<u32>,
    outboxes: Vec<Vec<Flit>>,
    retrying: Vec<Flit>,
    spare_heaps: Vec<BinaryHeap<u64>>,
}

pub fn solve(world: &World, departure: &Departure, legs: &[Leg], floor: u32) -> Option<Arrival> {
    let (packets, dimensions) = (&*world.state.packets, world.program().topology.dims.len() as u32);
    let ascending = legs.iter().enumerate().all(|(bit, leg)| leg.axis == bit);
    (ascending && dimensions <= MOST_DIMENSIONS && packets.handles() < LAST_PLACE as usize)
        .then_some(())?;
    let (places, gain) = places(departure, packets)?;
    let base = if gain < 0 { LAST_PLACE | MOST_DIMENSIONS << PLACE_BITS } else { LAST_PLACE };
    let cube = Cube {
        dimensions,
        block_bits: dimensions.min(BLOCK_BITS),
        weight: (gain << PLACE_BITS) as u32,
        base,
    };
    let packet_at = |place: u32| places.get(place as usize).copied().unwrap_or(place);

    let start = |loads: &[_]| Block {
        loads: loads.iter().map(|load: &super::Load| load.packets).collect(),
        ..Block::default()
    };
    let mut blocks: Vec<Block> = packets.loads.chunks(1 << cube.block_bits).map(start).collect();
    let mut posts = [vec![Post::default(); blocks.len()], vec![Post::default(); blocks.len()]];
    let usual = departure.count / blocks.len();
    posts.iter_mut().flatten().for_each(|post| post.flits.reserve(usual + usual / 8));
    for place in 0..if places.is_empty() { departure.targets.len() } else { places.len() } as u32 {
        let (node, target) =
            (packets.node(packet_at(place)), departure.targets[packet_at(place) as usize]);
        if target != super::STAYS {
            let block = (node >> cube.block_bits) as usize;
            blocks[block].loads[node as usize % (1 << BLOCK_BITS)] -= 1;
            let ([one, several], bit) = (
                &mut blocks[(target >> cube.block_bits) as usize].targets
                    [target as usize % (1 << BLOCK_BITS) / 64],
                1 << (target % 64),
            );
            (*one, *several) = (*one | bit, *several | *one & bit);
            posts[0][block].flits.push(Flit::new(place, node ^ target, node));
        }
    }
    posts[0].iter_mut().for_each(|post| post.ends.push(post.flits.len() as u32));

    let threads = rayon::current_num_threads().min(blocks.len().div_ceil(TASK));
    let desks: Vec<Mutex<Desk>> = (0..threads).map(|_| Mutex::new(Desk::new(cube))).collect();
    let (level, mut step) = (Level::new(), 0);
    loop {
        let [sent, sending] = &mut posts;
        let run = |task: usize, blocks: &mut [Block], posts: &mut [Post]| {
            let desk = &desks[rayon::current_thread_index().unwrap_or(0) % threads];
            let desk = &mut *desk.lock().unwrap_or_else(PoisonError::into_inner);
            for (index, (block, post)) in (task * TASK..).zip(blocks.iter_mut().zip(posts)) {
                vectorised!(level, _simd => block.step(cube, index, step, sent, post, desk));
            }
        };
        if threads == 1 {
            run(0, &mut blocks, sending);
        } else {
            let tasks = blocks.par_chunks_mut(TASK).zip(sending.par_chunks_mut(TASK)).enumerate();
            tasks.with_max_len(1).for_each(|(task, (blocks, posts))| run(task, blocks, posts));
        }
        if sending.iter().all(|post| post.flits.is_empty()) {
            break;
        }
        (!world.settings.is_interrupted()).then_some(())?;
        posts.swap(0, 1);
        step += 1;
    }

    let mut arrival = Arrival {
        steps: step,
        peak: Peak { packets: floor, step: 0, node: 0 },
        ..Arrival::default()
    };
    for block in &blocks {
        (arrival.hops, arrival.peak) = (arrival.hops + block.hops, arrival.peak.higher(block.peak));
        let in_turn = block.delivered.iter().map(|&(flit, step)| (step, packet_at(flit.place())));
        let mut in_turn: Vec<_> =
            in_turn.map(|(step, packet)| (step, packets.serial_of(packet), packet)).collect();
        in_turn.sort_unstable();
        arrival.in_turn.extend(in_turn.into_iter().map(|(.., packet)| packet));
    }
    Some(arrival)
}

/// The packets in the order in which they win ties, or nothing if that is by handle; and the sign
/// with which `left` comes before that order. `None` if the priority does not fit this form.
fn places(departure: &Departure, packets: &Packets) -> Option<(Vec<u32>, i32)> {
    let by = |rank: &(dyn Fn(u32) -> _ + Sync)| {
        let keyed = departure.packets().map(|(packet, _)| {
            (std::cmp::Reverse(rank(packet)), packets.serial_of(packet), packet)
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.par_sort_unstable();
        keyed.into_iter().map(|(.., packet)| packet).collect()
    };
    let by_serial = || if departure.in_order { Vec::new() } else { by(&|_| Default::default()) };
    let Some((ranks, slope)) = &departure.ranks else { return Some((by_serial(), 1)) };
    if *slope == Slope::default() {
        return Some((by(&|packet| ranks[packet as usize]), 0));
    }
    let mut ranks = departure.packets().map(|(packet, _)| ranks[packet as usize]);
    let first = ranks.next()?;
    ranks
        .all(|rank| rank == first)
        .then(|| (by_serial(), first.with_left(*slope, 1).cmp(&first) as i32))
}

impl Cube {
    /// Never zero; the larger wins.
    #[inline(always)]
    fn key(self, flit: Flit) -> u32 {
        (self.base - flit.place()).wrapping_add(self.weight.wrapping_mul(flit.wrong().count_ones()))
    }

    /// A packet that has arrived has a link past the real ones.
    #[inline(always)]
    fn link(self, flit: Flit) -> usize {
        ((flit.wrong() | 1 << self.dimensions).trailing_zeros() << self.block_bits | flit.at())
            as usize
    }
}

impl Desk {
    fn new(cube: Cube) -> Self {
        let table = vec![0; (cube.dimensions as usize + 1) << cube.block_bits];
        let outboxes = vec![Vec::new(); (1 + cube.dimensions - cube.block_bits) as usize];
        Self {
            best: table.clone(),
            gate: table,
            outboxes,
            retrying: Vec::new(),
            spare_heaps: Vec::new(),
        }
    }

    #[inline(always)]
    fn send(&mut self, flit: Flit, loads: &mut [u32]) {
        let bit = flit.wrong() & flit.wrong().wrapping_neg();
        loads[flit.at() as usize] -= 1;
        let crossed = Flit(flit.0 ^ Flit::new(0, bit, bit).0);
        self.outboxes[(bit.trailing_zeros() + 1).saturating_sub(BLOCK_BITS) as usize].push(crossed);
    }
}

impl Block {
    /// Takes in the packets of step `step`, and sends those of the next.
    #[inline(always)]
    fn step(
        &mut self,
        cube: Cube,
        index: usize,
        step: u32,
        sent: &[Post],
        post: &mut Post,
        desk: &mut Desk,
    ) {
        let inboxes = (0..desk.outboxes.len()).filter_map(|outbox| {
            let Post { flits, ends } = &sent[index ^ (1 << outbox >> 1)];
            let end = *ends.get(outbox)? as usize;
            Some(&flits[outbox.checked_sub(1).map_or(0, |before| ends[before] as usize)..end])
        });
        let mut retrying = std::mem::replace(&mut self.losers, std::mem::take(&mut desk.retrying));
        let mut fullest = 0;
        for inbox in inboxes.clone() {
            for &flit in inbox {
                let (load, best) =
                    (&mut self.loads[flit.at() as usize], &mut desk.best[cube.link(flit)]);
                (*load, *best) = (*load + 1, cube.key(flit).max(*best));
                fullest = fullest.max(u64::from(*load) << 32 | u64::from(!flit.at()));
            }
        }
        let node = (index as u32) << cube.block_bits | !(fullest as u32);
        self.peak = self.peak.higher(Peak { packets: (fullest >> 32) as u32, step, node });
        for &flit in &retrying {
            let best = &mut desk.best[cube.link(flit)];
            *best = cube.key(flit).max(*best);
        }

        for (number, (link, queue)) in (1..).zip(&mut self.gates) {
            desk.gate[*link as usize] = number;
            if let Some(&first) =
                queue.peek().filter(|&first| (first >> 32) as u32 > desk.best[*link as usize])
            {
                queue.pop();
                desk.best[*link as usize] = 0;
                let at = *link % (1 << cube.block_bits);
                desk.send(
                    Flit::new(LAST_PLACE - ((first >> 32) as u32 & LAST_PLACE), first as u32, at),
                    &mut self.loads,
                );
            }
        }
        for (flits, is_retry) in inboxes.map(|inbox| (inbox, false)).chain([(&retrying[..], true)])
        {
            for &flit in flits {
                let best = &mut desk.best[cube.link(flit)];
                if flit.wrong() == 0 {
                    if self.targets[flit.at() as usize / 64][1] >> (flit.at() % 64) & 1 == 1 {
                        self.delivered.push((flit, step));
                    }
                } else if *best == cube.key(flit) {
                    *best = 0;
                    desk.send(flit, &mut self.loads);
                } else {
                    self.hold(cube, flit, is_retry, desk);
                }
            }
        }
        retrying.clear();
        desk.retrying = retrying;
        self.gates.retain_mut(|(link, queue)| {
            desk.gate[*link as usize] = 0;
            let is_open = !queue.is_empty();
            desk.spare_heaps.extend((!is_open).then(|| std::mem::take(queue)));
            is_open
        });

        post.flits.clear();
        post.ends.clear();
        post.flits.reserve(desk.outboxes.iter().map(Vec::len).sum());
        for outbox in &mut desk.outboxes {
            post.flits.append(outbox);
            post.ends.push(post.flits.len() as u32);
        }
        self.hops += post.flits.len() as u64;
    }

    #[inline(always)]
    fn hold(&mut self, cube: Cube, flit: Flit, is_retry: bool, desk: &mut Desk) {
        let gate = &mut desk.gate[cube.link(flit)];
        if *gate == 0 && !is_retry {
            return self.losers.push(flit);
        }
        if *gate == 0 {
            self.gates.push((cube.link(flit) as u32, desk.spare_heaps.pop().unwrap_or_default()));
            *gate = self.gates.len() as u32;
        }
        self.gates[*gate as usize - 1]
            .1
            .push(u64::from(cube.key(flit)) << 32 | u64::from(flit.wrong()));
    }
}
