//! Routes that end in their only `toward`, and have the machine to themselves.
//!
//! Nothing can look at such a route before it ends, so it need not be run in order of time. When the
//! clock leaps, its whole outcome is worked out without touching the state, and applied. If anything
//! intervenes, or a limit would be broken, it is run as usual.
//!
//! A plain route's start is put off after a [`survey`]. One that draws, carries locals or waits
//! first starts as usual, and is then [taken over](takeover).

mod cube;
mod grid;
mod line;
mod peak;
mod survey;
mod takeover;
mod track;
mod trips;

use super::Router;
use super::plan::{Motion, Plan, Priority};
use super::rank::{Rank, Slope};
use super::traveller::Traveller;
use crate::ir::{Kind, Ports, QueueId, Stmt, Word};
use crate::machine::kernel::Batch;
use crate::machine::packets::{Load, Packets};
use crate::machine::tasks::tabulate;
use crate::machine::world::World;

/// The target of a packet that takes no part.
const STAYS: u32 = u32::MAX;

/// The work is in proportion to the machine, so it needs a packet for every so many processors.
const SPARSEST: usize = 64;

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
    /// By handle: the steps that it waits before it sets out. Empty if none does.
    releases: Vec<u32>,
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

impl Departure {
    /// A departure in which no packet takes part yet. `None` unless the route's last travel suits.
    fn blank(world: &World, plan: &Plan, route: usize) -> Option<Self> {
        let (topology, handles) = (&world.program().topology, world.state.packets.handles());
        let stage = plan.stages.last().filter(|stage| matches!(stage.motion, Motion::Toward(_)))?;
        let is_last = ends_in_travel(&plan.route.body);
        let is_pure = !(plan.is_ordered() || plan.uses.edits_packets);
        let suits = matches!(topology.kind, Kind::Grid { .. } | Kind::Hypercube)
            && topology.ports == Ports::All;
        let is_dense =
            plan.route.domain.len() * 4 >= handles.max(topology.size()).min(4 * topology.size());
        let is_plain = plan.route.bundles.is_none() && stage.words as usize <= topology.words;
        (world.may_leap() && is_pure && is_last && suits && is_dense && is_plain).then_some(())?;
        let ranks = match (&stage.priority.slopes, stage.priority.is_left) {
            (_, true) => None,
            (Some(_), _) => Some((vec![Rank::default(); handles], stage.priority.slope)),
            (None, _) => return None,
        };
        let (queue, targets, releases) =
            (plan.route.queue, tabulate(handles, |_| STAYS), Vec::new());
        Some(Self { route, queue, targets, count: 0, in_order: true, ranks, releases })
    }

    fn is_worthwhile(&self, world: &World) -> bool {
        self.count * SPARSEST >= world.program().topology.size()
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

/// Whether some way through these statements has a travel as the last thing on it.
fn ends_in_travel(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::If(_, then, otherwise)) => ends_in_travel(then) || ends_in_travel(otherwise),
        last => matches!(last, Some(Stmt::Travel(_))),
    }
}

/// Gives `note` each lane's rank with no hops left. `run` evaluates the priority with some left.
/// `None` unless the ranks are exact all the way.
fn rank_lanes(
    plan: &Plan,
    batch: &mut Batch,
    mut run: impl FnMut(&mut Batch, &Priority, Word) -> Option<()>,
    mut note: impl FnMut(usize, Rank),
) -> Option<()> {
    let priority = &plan.stages.last()?.priority;
    // A rank that is exact at both extremes is so in between.
    for left in [2 * Word::from(plan.map.diameter) + 2, 0] {
        run(batch, priority, left)?;
        for lane in 0..batch.nodes().len() {
            let parts = (0..priority.parts).map(|part| batch.output(&priority.kernel, part)[lane]);
            note(lane, Some(Rank::of(parts)).filter(|rank| rank.is_exact())?);
        }
    }
    Some(())
}

impl Router {
    /// Takes all the steps of the only route, if it suits and they are no more than `steps`.
    pub(super) fn run_express(&mut self, world: &mut World, steps: u64) -> u64 {
        let is_put_off = self.departure.is_some();
        let Some(departure) = self.departure.take().or_else(|| self.take_over(world)) else {
            return 0;
        };
        let (plan, deadline) =
            (self.routes[departure.route].plan.clone(), self.routes[departure.route].deadline);
        let steps = deadline.map_or(steps, |deadline| steps.min(deadline - world.state.now));
        let (stage, most) = (
            &plan.stages[plan.stages.len() - 1],
            world.program().topology.queue.unwrap_or(usize::MAX),
        );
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
            arrival.hops > 0
                && u64::from(arrival.steps) <= steps
                && arrival.peak.packets as usize <= most
        }) else {
            self.departure = is_put_off.then_some(departure);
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
        if !is_put_off {
            self.dismiss(world, &departure);
        }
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
