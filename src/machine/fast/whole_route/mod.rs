//! Routes whose packets take the axes in one order, and have the machine to themselves.
//!
//! Nothing can look at such a route before it ends, so it need not be run in order of time. When the
//! clock leaps, its whole outcome is worked out without touching the state, and applied. If anything
//! intervenes, or a limit would be broken, it is run as usual.
//!
//! A plain route's start is put off once its [`targets`] are known. Any other
//! starts as usual, and is then [taken over](takeover).

mod cube;
mod grid;
mod line;
mod link_loads;
mod peak;
mod takeover;
mod targets;
mod track;
mod trips;
mod windows;

use super::executor::{Executor, Need, require};
use crate::ir::{Feature, Features, Leg, QueueId, Span, Word};
use crate::machine::base::tasks::tabulate;
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::Batch;
use crate::machine::state::World;
use crate::machine::state::packets::{Load, Packets};
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::RouteId;
use crate::machine::verbs::route::plan::{Motion, Priority, RoutePlan, StopPlan};
use crate::machine::verbs::route::rank::{Rank, Slope};
use crate::machine::verbs::route::traveller::Traveller;
use takeover::Rehearsal;

const NOT_ALONE: &str = "it shares the clock with another branch";

/// The target of a packet that takes no part.
const STAYS: u32 = u32::MAX;

/// The work is in proportion to the machine, so it needs a packet for every so many processors.
const SPARSEST: Threshold = Threshold::new(64, 8);
const SPARSE: &str = "it has few packets for so many processors";

#[derive(Clone, Default)]
pub struct WholeRoute {
    /// The route whose start has been put off.
    departure: Option<Departure>,
    /// A route that has started as usual, and has yet to take a step.
    untried: Option<usize>,
}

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
    legs: Vec<Leg>,
    /// The most words on a link.
    words: u32,
    /// Whether all packets are dropped as they arrive, and whether any may go to another queue.
    drops: bool,
    changes_queues: bool,
    needs_times: bool,
}

/// All that is needed to end a route.
#[derive(Default)]
struct Arrival {
    steps: u32,
    hops: u64,
    peak: Peak,
    /// The packets that share their targets with others; those for one target in order of arrival.
    in_turn: Vec<u32>,
    /// If they are needed: packets, each with the step of its arrival.
    times: Vec<(u32, u32)>,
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
    /// A departure in which no packet takes part yet.
    fn blank(world: &World, plan: &RoutePlan, route: usize) -> Result<Self, Refusal> {
        let Some((first, legs)) = plan.towards().next() else {
            return refuse("it has no `toward`");
        };
        let (handles, slope) = (world.state.packets.handles(), first.priority.slope);
        for (StopPlan { priority, span, .. }, _) in plan.towards() {
            let reason = match priority.slopes.is_some() && !priority.kernel.uses.random {
                false => "its priority depends on where the packet is, or when",
                true if priority.slope != slope => "its `toward`s weigh `left` differently",
                true => continue,
            };
            return Err(Refusal { reason, span: Some(*span) });
        }
        let are_left = plan.towards().all(|(stop, _)| stop.priority.is_left);
        Ok(Self {
            route,
            queue: plan.route.queue,
            targets: tabulate(handles, |_| STAYS),
            count: 0,
            in_order: true,
            ranks: (!are_left).then(|| (vec![Rank::default(); handles], slope)),
            releases: Vec::new(),
            legs: legs.into(),
            words: 0,
            drops: false,
            changes_queues: !plan.uses.queues_written.is_empty(),
            needs_times: false,
        })
    }

    fn check_worthwhile(&self, world: &World) -> Result<(), Refusal> {
        require(self.count * SPARSEST.get() >= world.program().topology.size(), SPARSE)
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
        if self.drops {
            return;
        } else if in_turn.is_empty() && self.count == packets.handles() && !self.changes_queues {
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

/// Gives `note` each lane's rank with no hops left. `run` evaluates the priority with some left.
/// `None` unless the ranks are exact all the way.
fn rank_lanes(
    plan: &RoutePlan,
    priority: &Priority,
    batch: &mut Batch,
    mut run: impl FnMut(&mut Batch, Word) -> Option<()>,
    mut note: impl FnMut(usize, Rank),
) -> Option<()> {
    // A rank that is exact at both extremes is so in between.
    for left in [2 * Word::from(plan.map.diameter) + 2, 0] {
        run(batch, left)?;
        for lane in 0..batch.nodes().len() {
            let parts = (0..priority.parts).map(|part| batch.output(&priority.kernel, part)[lane]);
            let rank = Some(Rank::of(parts)).filter(|rank| rank.is_exact())?;
            if left == 0 {
                note(lane, rank);
            }
        }
    }
    Some(())
}

impl RoutePlan {
    fn towards(&self) -> impl Iterator<Item = (&StopPlan, &[Leg])> {
        self.stops.iter().filter_map(|stop| match &stop.motion {
            Motion::Toward(legs) => Some((&**stop, &legs[..])),
            _ => None,
        })
    }
}

impl Executor for WholeRoute {
    const NAME: &str = "whole route";

    const SUPPORTS: Features = {
        use Feature::*;
        Features::of(&[
            Grid,
            Hypercube,
            LinkLoads,
            Loop,
            Random,
            ReadPacket,
            ReadQueue,
            Toward,
            Wait,
            Store,
            Tick,
            Observe,
            EditPacket,
            ChangeQueue,
        ])
    };

    fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        match need {
            Need::Code { .. } | Need::Messages | Need::Choices => self.depart(stepper),
            // Until it departs, every packet is in its place.
            Need::Everything
            | Need::AllButTraffic
            | Need::Storage(_)
            | Need::Loads
            | Need::Words(_) => {}
        }
    }
}

impl WholeRoute {
    pub fn is_holding(&self) -> bool {
        self.departure.is_some()
    }

    /// Returns whether it has put off the start. If not, it may still take the route over.
    pub fn start(
        &mut self,
        Stepper { router, world, .. }: &mut Stepper,
        RouteId(route): RouteId,
    ) -> Result<bool, Refusal> {
        self.untried = None;
        let plan = &router.routes[route].plan;
        Self::admit(world, &plan.needs)?;
        require(router.routes.running.len() == 1, NOT_ALONE)?;
        Self::check_form(world, plan)?;
        self.departure = Departure::prepare(world, plan, route);
        match &self.departure {
            Some(departure) => router.routes[route].under_way = departure.count,
            None => self.untried = Some(route),
        }
        Ok(self.is_holding())
    }

    fn check_form(world: &World, plan: &RoutePlan) -> Result<(), Refusal> {
        let topology = &world.program().topology;
        let fits = plan.towards().all(|(stop, _)| stop.words as usize <= topology.words);
        require(fits, "it may put too many words on a link")?;
        // Its work is in proportion to all processors and all packets, and not only to its own.
        let work = world.state.packets.handles().clamp(topology.size(), 4 * topology.size());
        require(4 * plan.route.domain.len() >= work, "it covers a small part of the machine")
    }

    fn route(&self) -> Option<usize> {
        self.departure.as_ref().map(|departure| departure.route).or(self.untried)
    }

    /// The route that [`Self::run`] would try.
    pub fn candidate(&self, stepper: &Stepper) -> Option<Span> {
        Some(stepper.router.routes[self.route()?].plan.span)
    }

    /// Takes all the steps of the candidate, if they are no more than `most`, and returns how many.
    /// After a refusal the route runs as usual.
    pub fn run(
        &mut self,
        stepper: &mut Stepper,
        is_alone: bool,
        most: u64,
    ) -> Result<u64, Refusal> {
        let steps = require(is_alone, NOT_ALONE).and_then(|()| self.run_alone(stepper, most));
        self.untried = None;
        self.depart(stepper);
        steps
    }

    fn run_alone(
        &mut self,
        Stepper { router, world, .. }: &mut Stepper,
        most: u64,
    ) -> Result<u64, Refusal> {
        // Tracing may have been turned on since the start.
        let route = self.route().map_or(refuse(NOT_ALONE), Ok)?;
        let plan = router.routes[route].plan.clone();
        Self::admit(world, &plan.needs)?;
        let rehearsal =
            self.untried.map(|route| Rehearsal::of(router, world, route)).transpose()?;
        let departure = self.departure.as_ref().or(rehearsal.as_ref().map(|it| &it.departure));
        let departure = departure.map_or(refuse(NOT_ALONE), Ok)?;
        let arrival = departure.solve(world, &plan, router.routes[route].deadline, most)?;
        let path = |(packet, target)| [world.state.packets.node(packet), target];
        let paths = world.counts_link_loads().then(|| departure.packets().map(path).collect());
        rehearsal.iter().try_for_each(|rehearsal| rehearsal.end(world, &arrival))?;
        paths.into_iter().for_each(|paths| link_loads::add(world, departure, &plan.map, paths));

        let Peak { packets, step, node } = arrival.peak;
        if step > 0 {
            let load = Load { packets, words: packets * plan.columns };
            world.tally.note_load(world.state.now + u64::from(step), node, load);
        }
        world.tally.figures.hops += arrival.hops;
        world.tally.note_link_words(departure.words as usize);
        world.state.now += u64::from(arrival.steps);
        router.routes[route].under_way = 0;
        let taken_over = rehearsal.map(|rehearsal| rehearsal.dismiss(router, world));
        if let Some(departure) = self.departure.take().or(taken_over) {
            departure.deliver(world.state.packets_mut(), &arrival.in_turn);
        }
        Ok(arrival.steps.into())
    }

    /// Starts the route that was put off, if there is one, in the usual way.
    fn depart(&mut self, Stepper { router, world, .. }: &mut Stepper) {
        let Some(departure) = self.departure.take() else { return };
        let route = &mut router.routes[departure.route];
        let packets = world.state.packets_mut();
        router.travellers.make_room(packets.handles());
        router.version += 1;
        for (packet, target) in departure.packets() {
            let node = packets.node(packet);
            router.travellers[packet] =
                Traveller::new(packets.serial_of(packet), node, route.first_site as u32);
            router.travellers[packet].target = target;
            if router.travellers.reach(packet, node, &route.plan.map) {
                route.under_way -= 1;
            } else {
                packets.routed[packet as usize] = true;
                router.asking.push(packet);
            }
        }
    }
}

impl Departure {
    /// Works out the whole route, without touching the state.
    fn solve(
        &self,
        world: &World,
        plan: &RoutePlan,
        deadline: Option<u64>,
        most: u64,
    ) -> Result<Arrival, Refusal> {
        const PAUSES: &str = "the run pauses, or its time is up, before it ends";
        let topology = &world.program().topology;
        let most = deadline.map_or(most, |deadline| most.min(deadline - world.state.now));
        // A caller that stops every few steps would only have the work thrown away.
        let runs_to_deadline = Some(world.state.now + most) == deadline;
        require(runs_to_deadline || most > u64::from(plan.map.diameter) / 2, PAUSES)?;
        let Some(residents) = self.residents(&world.state.packets) else {
            return refuse("packets of another size stand in its way");
        };
        let limit = world.tally.unremarkable_load();
        let floor = limit.packets.min(limit.words.checked_div(plan.columns).unwrap_or(u32::MAX));
        let arrival = if topology.is_grid() {
            grid::solve(world, self, &plan.map, &self.legs, &residents, floor)
                .ok_or("the grid has over four axes, or a ring is too crowded")
        } else {
            cube::solve(world, self, &self.legs, floor)
                .ok_or("its `order` or priority does not suit a hypercube")
        };
        let arrival = arrival.or_else(refuse)?;
        require(arrival.hops > 0, "no packet moves")?;
        require(u64::from(arrival.steps) <= most, PAUSES)?;
        // Stepping reports it.
        let overflows = topology.queue.is_some_and(|limit| arrival.peak.packets as usize > limit);
        require(!overflows, "it breaks the machine's `queue:`")?;
        Ok(arrival)
    }
}
