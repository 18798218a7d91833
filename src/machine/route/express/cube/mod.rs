//! A whole bit-fixing route on a hypercube, a step at a time.
//!
//! Paths are too short for belts to help, so the aim is to stay in cache. A packet is one word, and
//! is kept with the others in its block of processors. In each step a block takes in what it and
//! its neighbours sent, finds the best key at each link in a small table, and sends on the winners.

mod block;
mod flit;
mod flits;
mod queue;

use super::{Arrival, Departure, Peak, STAYS};
use crate::ir::Leg;
use crate::machine::packets::{Load, Packets};
use crate::machine::route::rank::Slope;
use crate::machine::simd::vectorised;
use crate::machine::tasks::both;
use crate::machine::world::World;
use block::{Block, Desk, Post};
use fearless_simd::Level;
use flit::{BLOCK_BITS, Cube, Flit, LAST_PLACE, MOST_DIMENSIONS, PLACE_BITS};
use flits::Flits;
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

/// The blocks that one task covers.
const TASK: usize = 4;

pub fn solve(world: &World, departure: &Departure, legs: &[Leg], floor: u32) -> Option<Arrival> {
    let (packets, dimensions) = (&*world.state.packets, world.program().topology.dims.len() as u32);
    let ascending = legs.iter().enumerate().all(|(bit, leg)| leg.axis == bit);
    (ascending && dimensions <= MOST_DIMENSIONS && packets.handles() < LAST_PLACE as usize)
        .then_some(())?;
    let (places, gain) = places(departure, packets)?;
    let base = if gain < 0 { LAST_PLACE | MOST_DIMENSIONS << PLACE_BITS } else { LAST_PLACE };
    let packet_at = |place: u32| places.get(place as usize).copied().unwrap_or(place);
    let targets: Cow<[u32]> = match places.is_empty() {
        true => Cow::Borrowed(&departure.targets),
        false => places.iter().map(|&packet| departure.targets[packet as usize]).collect(),
    };
    let (block_bits, weight) = (dimensions.min(BLOCK_BITS), (gain << PLACE_BITS) as u32);
    let cube = Cube { targets: &targets, dimensions, block_bits, weight, base };

    let ((mut blocks, starting), shared) = both(
        departure.count,
        || set_out(cube, packets, packet_at),
        || shared_targets(departure, 1 << dimensions),
    );
    for (block, shared) in blocks.iter_mut().zip(shared.chunks(1 << (BLOCK_BITS - 6))) {
        block
            .shared
            .extend(shared.iter().any(|&bits| bits != 0).then_some(shared).unwrap_or_default());
    }
    let mut posts = [starting, vec![Post::default(); blocks.len()]];
    let threads = rayon::current_num_threads().min(blocks.len().div_ceil(TASK));
    let desks: Vec<Mutex<Desk>> = (0..threads).map(|_| Mutex::new(Desk::new(cube))).collect();
    let (level, mut step) = (Level::new(), 0);
    loop {
        let [sent, sending] = &mut posts;
        let run = |task: usize, blocks: &mut [Block], posts: &mut [Post]| {
            let desk = &desks[rayon::current_thread_index().unwrap_or(0) % threads];
            let desk = &mut *desk.lock().unwrap_or_else(PoisonError::into_inner);
            for (index, (block, post)) in (task * TASK..).zip(blocks.iter_mut().zip(posts)) {
                vectorised!(level, simd => block.step(simd, cube, (index, step), sent, post, desk));
            }
        };
        if threads == 1 {
            run(0, &mut blocks, sending);
        } else {
            let tasks = blocks.par_chunks_mut(TASK).zip(sending.par_chunks_mut(TASK)).enumerate();
            tasks.for_each(|(task, (blocks, posts))| run(task, blocks, posts));
        }
        if sending.iter().all(|post| post.sent() == 0) {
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

/// Each block without the packets that take part, and a post that brings them.
fn set_out(
    cube: Cube,
    packets: &Packets,
    packet_at: impl Fn(u32) -> u32,
) -> (Vec<Block>, Vec<Post>) {
    let start = |loads: &[Load]| Block::new(loads.iter().map(|load| load.packets));
    let mut blocks: Vec<Block> = packets.loads.chunks(1 << cube.block_bits).map(start).collect();
    let usual = cube.targets.len() / blocks.len();
    let mut flits: Vec<_> = blocks.iter().map(|_| Flits::with_room(usual + usual / 8)).collect();
    for (place, &target) in (0..).zip(cube.targets).filter(|(_, target)| **target != STAYS) {
        let node = packets.node(packet_at(place));
        let (block, flit) =
            ((node >> cube.block_bits) as usize, Flit::new(place, node ^ target, node));
        blocks[block].loads[flit.at() as usize] -= 1;
        flits[block].push(flit);
    }
    (blocks, flits.into_iter().map(Post::starting).collect())
}

/// A bit for each processor: whether it is the target of several packets.
fn shared_targets(departure: &Departure, size: usize) -> Vec<u64> {
    let mut targets = vec![[0u64; 2]; size.div_ceil(64)];
    for (_, target) in departure.packets() {
        let ([one, several], bit) = (&mut targets[target as usize / 64], 1 << (target % 64));
        (*one, *several) = (*one | bit, *several | *one & bit);
    }
    targets.into_iter().map(|[_, several]| several).collect()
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
