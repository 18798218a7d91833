//! A whole bit-fixing route on a hypercube.
//!
//! Paths are too short for belts to help, so the aim is to stay in cache. A packet is one word, and
//! is kept with the others in its block of processors. First each block takes all the hops
//! [`inside`] it, by itself. Then the blocks go through the steps together: each takes in what its
//! neighbours sent, and holds a [`contest`] for its links. Last, each counts its [`loads`] by itself.

mod block;
mod contest;
mod inside;
mod loads;
mod parcel;
mod parcels;
mod queue;

use super::{Arrival, Departure, Peak, STAYS};
use crate::ir::Leg;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::{both, each_task, sort};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::packets::Packets;
use crate::machine::verbs::route::rank::Slope;
use block::{Outbox, Subcube};
use contest::Scratch;
use fearless_simd::Level;
use inside::History;
use parcel::{BLOCK_BITS, Cube, LAST_PLACE, MOST_DIMENSIONS, PLACE_BITS, Parcel};
use parcels::Parcels;

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A block has 2 to this power processors.
const USED_BLOCK_BITS: Threshold = Threshold::new(BLOCK_BITS as usize, 2);

/// The blocks that one task covers.
const TASK: Threshold = Threshold::new(4, 1);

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
    // An outbox has room for only so many dimensions outside the block.
    let fewest_bits = dimensions.saturating_sub(MOST_DIMENSIONS - BLOCK_BITS);
    let block_bits = dimensions.min(USED_BLOCK_BITS.get() as u32).max(fewest_bits);
    let weight = (gain << PLACE_BITS) as u32;
    let cube = Cube { targets: &targets, dimensions, block_bits, weight, base };

    let (starting, shared) = both(
        departure.count,
        || set_out(cube, packets, packet_at),
        || shared_targets(departure, 1 << dimensions),
    );
    let threads = if starting.len() > 1 { rayon::current_num_threads() } else { 1 };
    let scratches = Scratches((0..threads).map(|_| Mutex::new(Scratch::new(cube))).collect());
    let start = |(index, parcels): (usize, Parcels)| {
        let (first, scratch) = (index << block_bits, &mut *scratches.own());
        let inside = vectorised!(Level::new(), simd => {
            History::of(simd, cube, (first as u32, parcels), scratch, &world.settings)
        })?;
        let mut own = shared[first / 64..][..(1usize << block_bits).div_ceil(64)].to_vec();
        // A small block is only part of a word.
        own[0] >>= first % 64;
        Some(Subcube::new(cube, inside, own))
    };
    let blocks = each_task(starting.into_iter().enumerate().collect(), start);
    let mut blocks: Vec<Subcube> = blocks.into_iter().collect::<Option<_>>()?;
    let step = step_together(world, cube, &mut blocks, &scratches)?;

    let count = |(index, (block, loads)): (usize, (&Subcube, _))| {
        loads::peak(cube, (index << block_bits) as u32, loads, &block.inside, &block.border)
    };
    let peaks = each_task(
        blocks.iter().zip(packets.loads.chunks(1 << block_bits)).enumerate().collect(),
        count,
    );
    let peak = peaks.into_iter().fold(Peak { packets: floor, step: 0, node: 0 }, Peak::higher);
    let mut arrival = Arrival { steps: step, peak, ..Arrival::default() };
    for block in &blocks {
        arrival.hops += block.hops;
        let in_turn =
            block.delivered.iter().map(|&(parcel, step)| (step, packet_at(parcel.place())));
        let mut in_turn: Vec<_> =
            in_turn.map(|(step, packet)| (step, packets.serial_of(packet), packet)).collect();
        in_turn.sort_unstable();
        if departure.needs_times {
            arrival.times.extend(in_turn.iter().map(|&(step, _, packet)| (packet, step)));
            // The endings want each target's packets side by side.
            in_turn.sort_by_key(|&(.., packet)| departure.targets[packet as usize]);
        }
        arrival.in_turn.extend(in_turn.into_iter().map(|(.., packet)| packet));
    }
    Some(arrival)
}

/// One for each thread.
struct Scratches(Vec<Mutex<Scratch>>);

impl Scratches {
    fn own(&self) -> MutexGuard<'_, Scratch> {
        let scratch = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        scratch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns the steps, or `None` if the run is interrupted.
fn step_together(
    world: &World,
    cube: Cube,
    blocks: &mut [Subcube],
    scratches: &Scratches,
) -> Option<u32> {
    let inside = blocks.iter().map(|block| block.inside.steps()).max()?;
    let [mut sent, mut sending] = [(); 2].map(|()| vec![Outbox::default(); blocks.len()]);
    for step in (0..).take_while(|_| !world.settings.is_interrupted()) {
        let run = |(task, (blocks, outboxes)): (usize, (&mut [Subcube], &mut [Outbox]))| {
            let scratch = &mut *scratches.own();
            for (index, (block, outbox)) in
                (task * TASK.get()..).zip(blocks.iter_mut().zip(outboxes))
            {
                vectorised!(Level::new(), simd => block.step(simd, cube, (index, step), &sent, outbox, scratch));
            }
        };
        let tasks = blocks.chunks_mut(TASK.get()).zip(sending.chunks_mut(TASK.get()));
        each_task(tasks.enumerate().collect(), run);
        if step >= inside && sending.iter().all(|outbox| outbox.parcels.is_empty()) {
            return Some(step);
        }
        std::mem::swap(&mut sent, &mut sending);
    }
    None
}

/// By block, the packets that take part.
fn set_out(cube: Cube, packets: &Packets, packet_at: impl Fn(u32) -> u32) -> Vec<Parcels> {
    let blocks = 1 << (cube.dimensions - cube.block_bits);
    let mut parcels: Vec<_> =
        (0..blocks).map(|_| Parcels::with_room(cube.targets.len() / blocks)).collect();
    for (place, &target) in (0..).zip(cube.targets).filter(|(_, target)| **target != STAYS) {
        let node = packets.node(packet_at(place));
        parcels[(node >> cube.block_bits) as usize].push(Parcel::new(
            place,
            node ^ target,
            node & cube.last_node(),
        ));
    }
    parcels
}

/// A bit for each processor: whether the times at which packets reach it matter, as where several do.
fn shared_targets(departure: &Departure, size: usize) -> Vec<u64> {
    let mut targets =
        vec![[0, if departure.needs_times { u64::MAX } else { 0 }]; size.div_ceil(64)];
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
        sort(&mut keyed);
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
