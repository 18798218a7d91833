//! A whole bit-fixing route on a hypercube.
//!
//! Paths are too short for belts to help, so the aim is to stay in cache. A packet is one word, and
//! is kept with the others in its block of processors. First each block takes all the hops
//! [`inside`] it, by itself. Then the blocks go through the steps together: each takes in what its
//! neighbours sent, and holds a [`contest`] for its links. Last, each takes a [`census`] by itself.

mod block;
mod census;
mod contest;
mod flit;
mod flits;
mod inside;
mod queue;

use super::{Arrival, Departure, Peak, STAYS};
use crate::ir::Leg;
use crate::machine::packets::Packets;
use crate::machine::route::rank::Slope;
use crate::machine::simd::vectorised;
use crate::machine::tasks::{both, each_task};
use crate::machine::world::World;
use block::{Block, Post};
use contest::Desk;
use fearless_simd::Level;
use flit::{BLOCK_BITS, Cube, Flit, LAST_PLACE, MOST_DIMENSIONS, PLACE_BITS};
use flits::Flits;
use inside::History;
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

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

    let (starting, shared) = both(
        departure.count,
        || set_out(cube, packets, packet_at),
        || shared_targets(departure, 1 << dimensions),
    );
    let threads = if starting.len() > 1 { rayon::current_num_threads() } else { 1 };
    let desks = Desks((0..threads).map(|_| Mutex::new(Desk::new(cube))).collect());
    let start = |(index, flits): (usize, Flits)| {
        let (first, desk) = (index << block_bits, &mut *desks.own());
        let inside = vectorised!(Level::new(), simd => {
            History::of(simd, cube, (first as u32, flits), desk, &world.settings)
        })?;
        let shared = &shared[first / 64..][..(1usize << block_bits).div_ceil(64)];
        Some(Block::new(cube, inside, shared))
    };
    let blocks = each_task(starting.into_iter().enumerate().collect(), start);
    let mut blocks: Vec<Block> = blocks.into_iter().collect::<Option<_>>()?;
    let step = step_together(world, cube, &mut blocks, &desks)?;

    let count = |(index, (block, loads)): (usize, (&Block, _))| {
        census::peak(cube, (index << block_bits) as u32, loads, &block.inside, &block.border)
    };
    let peaks = each_task(
        blocks.iter().zip(packets.loads.chunks(1 << block_bits)).enumerate().collect(),
        count,
    );
    let peak = peaks.into_iter().fold(Peak { packets: floor, step: 0, node: 0 }, Peak::higher);
    let mut arrival = Arrival { steps: step, peak, ..Arrival::default() };
    for block in &blocks {
        arrival.hops += block.hops;
        let in_turn = block.delivered.iter().map(|&(flit, step)| (step, packet_at(flit.place())));
        let mut in_turn: Vec<_> =
            in_turn.map(|(step, packet)| (step, packets.serial_of(packet), packet)).collect();
        in_turn.sort_unstable();
        arrival.in_turn.extend(in_turn.into_iter().map(|(.., packet)| packet));
    }
    Some(arrival)
}

/// One for each thread.
struct Desks(Vec<Mutex<Desk>>);

impl Desks {
    fn own(&self) -> MutexGuard<'_, Desk> {
        let desk = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        desk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns the steps, or `None` if the run is interrupted.
fn step_together(world: &World, cube: Cube, blocks: &mut [Block], desks: &Desks) -> Option<u32> {
    let inside = blocks.iter().map(|block| block.inside.steps()).max()?;
    let [mut sent, mut sending] = [(); 2].map(|()| vec![Post::default(); blocks.len()]);
    for step in (0..).take_while(|_| !world.settings.is_interrupted()) {
        let run = |(task, (blocks, posts)): (usize, (&mut [Block], &mut [Post]))| {
            let desk = &mut *desks.own();
            for (index, (block, post)) in (task * TASK..).zip(blocks.iter_mut().zip(posts)) {
                vectorised!(Level::new(), simd => block.step(simd, cube, (index, step), &sent, post, desk));
            }
        };
        if blocks.len() <= TASK {
            run((0, (blocks, &mut sending)));
        } else {
            blocks.par_chunks_mut(TASK).zip(sending.par_chunks_mut(TASK)).enumerate().for_each(run);
        }
        if step >= inside && sending.iter().all(|post| post.flits.is_empty()) {
            return Some(step);
        }
        std::mem::swap(&mut sent, &mut sending);
    }
    None
}

/// By block, the packets that take part.
fn set_out(cube: Cube, packets: &Packets, packet_at: impl Fn(u32) -> u32) -> Vec<Flits> {
    let blocks = 1 << (cube.dimensions - cube.block_bits);
    let mut flits: Vec<_> =
        (0..blocks).map(|_| Flits::with_room(cube.targets.len() / blocks)).collect();
    for (place, &target) in (0..).zip(cube.targets).filter(|(_, target)| **target != STAYS) {
        let node = packets.node(packet_at(place));
        flits[(node >> cube.block_bits) as usize].push(Flit::new(place, node ^ target, node));
    }
    flits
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
