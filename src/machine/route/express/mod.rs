//! Routes that are one `toward` and nothing else, and have the machine to themselves.
//!
//! Nothing can look at such a route before it ends, so it need not be run in order of time. Its
//! start is put off; if the clock then leaps, its whole outcome is worked out without touching the
//! state, and applied. If anything intervenes, or a limit would be broken, it starts as usual.

mod cube;
mod grid;
mod line;
mod peak;
mod track;
mod trips;

use super::Router;
use super::plan::{Motion, Plan};
use super::rank::{Rank, Slope};
use super::traveller::Traveller;
use crate::ir::{Kind, Ports, QueueId, Stmt, Word};
use crate::machine::kernel::{Batch, Effects, Kernel, LANES, Offers};
use crate::machine::packets::{Load, Packets};
use crate::machine::tasks::each_task;
use crate::machine::world::World;

/// The target of a packet that takes no part.
const STAYS: u32 = u32::MAX;

/// The work is in proportion to the machine, so it needs a packet for every so many processors.
const SPARSEST: usize = 64;

/// The handles that one task covers.
const TASK: usize = 64 * LANES;

/// A route whose packets know their targets, but have not set out.
#[derive(Clone)]
pub struct Departure {
    route: usize,
    queue: QueueId,
    /// By handle.
    targets: Vec<u32>,
    /// How many packets take part.
    count: usize,
    /// Whether they all have their handles as serials.
    in_order: bool,
    /// Unless the priority is `left`: by handle, the rank with no hops left, and its slope.
    ranks: Option<(Vec<Rank>, Slope)>,
}

/// All that is needed to end a route.
#[derive(Default)]
struct Arrival {
    steps: u32,
    hops: u64,
    peak: Peak,
    /// The packets that share their targets with others; those for one target in order of arrival.
    in_turn: Vec<u32>,
}

/// The most packets at one processor, and the first step and processor with that many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Peak {
    packets: u32,
    step: u32,
    node: u32,
}

impl Peak {
    fn higher(self, other: Self) -> Self {
        if (other.packets, self.step, self.node) > (self.packets, other.step, other.node) {
            other
        } else {
            self
        }
    }
}

/// What one task found out about its packets.
struct Survey {
    count: usize,
    in_order: bool,
    moves: bool,
}

impl Departure {
    /// `None` unless the route qualifies and its start cannot fail.
    pub fn prepare(world: &World, plan: &Plan, route: usize) -> Option<Self> {
        let (topology, packets, uses) =
            (&world.program().topology, &world.state.packets, &plan.uses);
        let [stage] = &plan.stages[..] else { return None };
        let is_pure = !(plan.is_ordered() || uses.edits_packets || uses.random);
        let is_last = matches!(plan.route.body.last(), Some(Stmt::Travel(_)))
            && plan.itinerary.stops[0].live.is_empty();
        let suits = matches!(topology.kind, Kind::Grid { .. } | Kind::Hypercube)
            && topology.ports == Ports::All;
        let is_dense = plan.route.domain.len() * 4
            >= packets.handles().max(topology.size()).min(4 * topology.size());
        let is_plain = plan.route.bundles.is_none() && stage.words as usize <= topology.words;
        let is_toward = matches!(stage.motion, Motion::Toward(_));
        (world.may_leap() && is_toward && is_pure && is_last && suits && is_dense && is_plain)
            .then_some(())?;

        let slope = match (&stage.priority.slopes, stage.priority.is_left) {
            (_, true) => None,
            (Some(_), _) => Some(stage.priority.slope),
            (None, _) => return None,
        };
        let mut targets = vec![0; packets.handles()];
        let mut ranks = vec![Rank::default(); if slope.is_some() { targets.len() } else { 0 }];
        let mut shares: Vec<&mut [Rank]> = ranks.chunks_mut(TASK).collect();
        shares.resize_with(targets.len().div_ceil(TASK), Default::default);
        let survey =
            |(task, (targets, ranks))| survey(world, plan, (task * TASK) as u32, targets, ranks);
        let tasks = targets.chunks_mut(TASK).zip(shares).enumerate().collect();
        let surveys: Vec<Survey> = each_task(tasks, survey).into_iter().collect::<Option<_>>()?;
        let count = surveys.iter().map(|survey| survey.count).sum();
        let in_order = surveys.iter().all(|survey| survey.in_order);
        let worthwhile =
            count * SPARSEST >= topology.size() && surveys.iter().any(|survey| survey.moves);
        worthwhile.then(|| Self {
            route,
            queue: plan.route.queue,
            targets,
            count,
            in_order,
            ranks: slope.map(|slope| (ranks, slope)),
        })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    fn serial(&self, packets: &Packets, packet: u32) -> u32 {
        if self.in_order { packet } else { packets.serial_of(packet) }
    }

    /// The packets that take part, with their targets.
    fn packets(&self) -> impl Iterator<Item = (u32, u32)> + Clone + '_ {
        (0..).zip(self.targets.iter().copied()).filter(|&(_, target)| target != STAYS)
    }

    fn deliver(mut self, packets: &mut Packets, in_turn: &[u32]) {
        if in_turn.is_empty() && self.count == packets.handles() {
            return packets.scatter(self.queue, &self.targets);
        }
        let take =
            |&packet: &u32| (packet, std::mem::replace(&mut self.targets[packet as usize], STAYS));
        let in_turn: Vec<_> = in_turn.iter().map(take).collect();
        packets.carry_all(self.queue, self.packets().chain(in_turn.iter().copied()));
    }

    /// By processor, the packets that take no part; empty if there are none. `None` if their sizes
    /// differ from the others', for then the longest queue need not hold the most words.
    fn residents(&self, packets: &Packets) -> Option<Vec<u32>> {
        if self.count == packets.handles() {
            return Some(Vec::new());
        }
        let words = packets.weight(self.queue).words;
        packets.loads.iter().all(|load| load.words == load.packets * words).then_some(())?;
        let mut residents: Vec<u32> = packets.loads.iter().map(|load| load.packets).collect();
        self.packets().for_each(|(packet, _)| residents[packets.node(packet) as usize] -= 1);
        Some(residents)
    }
}

/// Fills in the targets, and the ranks unless that is empty, of the handles from `first` on.
fn survey(
    world: &World,
    plan: &Plan,
    first: u32,
    targets: &mut [u32],
    ranks: &mut [Rank],
) -> Option<Survey> {
    let (packets, route, priority) = (&*world.state.packets, &plan.route, &plan.stages[0].priority);
    let everywhere = route.domain.len() == packets.loads.len();
    let (mut survey, mut effects) =
        (Survey { count: 0, in_order: true, moves: false }, Effects::default());
    let mut picked = Vec::with_capacity(LANES);
    targets.fill(STAYS);
    Batch::with(|batch| {
        let mut run = |batch: &mut Batch, kernel: &Kernel, picked: &[u32], left: Word| {
            batch.begin(kernel, picked.iter().map(|&packet| packets.node(packet)));
            batch.set(kernel, route.packet, picked.iter().map(|&packet| packet.into()));
            batch.set(kernel, priority.left, std::iter::repeat(left));
            batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            effects.failures.is_empty().then_some(())
        };
        let end = first + targets.len() as u32;
        for start in (first..end).step_by(LANES) {
            let takes_part = |&packet: &u32| {
                packets.queue(packet) == Some(route.queue)
                    && (everywhere || route.domain.contains(packets.node(packet)))
            };
            picked.clear();
            picked.extend(start..end.min(start + LANES as u32));
            if !(everywhere && packets.are_all_in(route.queue, start, picked.len())) {
                picked.retain(takes_part);
            }
            if let Some(filter) = plan.filter.as_ref().filter(|_| !picked.is_empty()) {
                run(batch, filter, &picked, 0)?;
                let mut holds = batch.output(filter, 0).iter();
                picked.retain(|_| holds.next() != Some(&0));
            }
            if picked.is_empty() {
                continue;
            }
            run(batch, &plan.itinerary, &picked, 0)?;
            (batch.stopped.len() == picked.len()).then_some(())?;
            let (found, own) =
                (batch.output(&plan.itinerary, 0), &mut targets[(start - first) as usize..]);
            if picked.len() == LANES {
                own.iter_mut().zip(found).for_each(|(own, &target)| *own = target as u32);
                let serials = packets.serial[start as usize..][..LANES].iter();
                survey.in_order &= serials.zip(&picked).fold(true, |all, (a, b)| all & (a == b));
            } else {
                for (&packet, &target) in picked.iter().zip(found) {
                    own[(packet - start) as usize] = target as u32;
                    survey.in_order &= packets.serial_of(packet) == packet;
                }
            }
            survey.moves = survey.moves || found != batch.nodes();
            survey.count += picked.len();
            // A rank that is exact at both extremes is so in between.
            for left in if ranks.is_empty() {
                vec![]
            } else {
                vec![2 * Word::from(plan.map.diameter) + 2, 0]
            } {
                run(batch, &priority.kernel, &picked, left)?;
                for (lane, &packet) in picked.iter().enumerate() {
                    let rank = Rank::of(
                        (0..priority.parts).map(|part| batch.output(&priority.kernel, part)[lane]),
                    );
                    ranks[(packet - first) as usize] = Some(rank).filter(|rank| rank.is_exact())?;
                }
            }
        }
        Some(survey)
    })
}

impl Router {
    /// Takes all the steps of the route that is put off, if they are no more than `steps`.
    pub(super) fn run_express(&mut self, world: &mut World, steps: u64) -> u64 {
        let Some(departure) = self.departure.take() else { return 0 };
        let (plan, deadline) =
            (self.routes[departure.route].plan.clone(), self.routes[departure.route].deadline);
        let steps = deadline.map_or(steps, |deadline| steps.min(deadline - world.state.now));
        let (stage, most) = (&plan.stages[0], world.program().topology.queue.unwrap_or(usize::MAX));
        let solve = || {
            let Motion::Toward(legs) = &stage.motion else { return None };
            let (limit, residents) =
                (world.tally.unremarkable_load(), departure.residents(&world.state.packets)?);
            let floor =
                limit.packets.min(limit.words.checked_div(plan.columns).unwrap_or(u32::MAX));
            match plan.map.kind {
                Kind::Hypercube => cube::solve(world, &departure, legs, floor),
                _ => grid::solve(world, &departure, &plan.map, legs, &residents, floor),
            }
        };
        // A caller that stops every few steps would only have the work thrown away.
        let hopeful = world.may_leap()
            && (Some(world.state.now + steps) == deadline
                || steps > u64::from(plan.map.diameter) / 2);
        let arrival = hopeful.then(solve).flatten();
        let Some(arrival) = arrival.filter(|arrival| {
            u64::from(arrival.steps) <= steps && arrival.peak.packets as usize <= most
        }) else {
            self.departure = Some(departure);
            self.depart(world);
            return 0;
        };

        let Peak { packets, step, node } = arrival.peak;
        if step > 0 {
            world.tally.note_load(
                world.state.now + u64::from(step),
                node,
                Load { packets, words: packets * plan.columns },
            );
        }
        world.tally.figures.hops += arrival.hops;
        world.tally.note_link_words(stage.words as usize);
        world.state.now += u64::from(arrival.steps);
        self.routes[departure.route].under_way = 0;
        departure.deliver(world.state.packets_mut(), &arrival.in_turn);
        arrival.steps.into()
    }

    /// Starts the route that was put off, if there is one, in the usual way.
    pub(super) fn depart(&mut self, world: &mut World) {
        let Some(departure) = self.departure.take() else { return };
        let (route, packets) = (&mut self.routes[departure.route], world.state.packets_mut());
        self.travellers.make_room(packets.handles());
        for (packet, target) in departure.packets() {
            let (serial, node, site) =
                (packets.serial_of(packet), packets.node(packet), route.first_site as u32);
            self.travellers[packet] =
                Traveller { serial, node, target, site, ..Traveller::default() };
            if self.travellers.reach(packet, node, &route.plan.map) {
                route.under_way -= 1;
            } else {
                packets.routed[packet as usize] = true;
                self.asking.push(packet);
            }
        }
    }
}
