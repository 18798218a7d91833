//! A route that has started, but has not taken a step, as a departure.
//!
//! Each itinerary is rehearsed for as long as it does not matter when its statements run. Its
//! `toward`s then make one trip, if all packets agree on an order of the axes. What is left after the
//! last is its *ending*, which runs once the times of arrival are known.

use super::{Arrival, Departure, NOT_ALONE, STAYS, peak::MOST_AXES, rank_lanes};
use crate::ir::{Leg, Word};
use crate::machine::base::counting::Grouped;
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::executor::require;
use crate::machine::rules::{BATCH, Batch, Effects, Kernel, Offers, Onward};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::{Motion, RoutePlan};
use crate::machine::verbs::route::sleep::Alarms;
use crate::machine::verbs::route::traveller::Table;
use std::sync::Arc;

const UNFORESEEABLE: &str = "its `wait` does not end at a near step that is known beforehand";
const TANGLED: &str = "its packets take an axis twice, or take the axes in different orders";
const FAILS: &str = "it fails on the way";

/// Each line keeps a timetable, so packets may wait only for this many times the diameter.
const LONGEST_WAIT: Threshold = Threshold::new(16, 2);
/// A `wait` may be tested this often, on average, before its end is given up as unforeseeable.
const MOST_TESTS: Threshold = Threshold::new(3, 1);

pub struct Rehearsal {
    /// While it is being made, its targets are where the packets have got to.
    pub departure: Departure,
    plan: Arc<RoutePlan>,
    /// By stop.
    onward: Vec<Onward>,
    locals: Table,
    /// By handle: one more than the stop where its ending begins, or 0. Empty if none has one.
    endings: Vec<u32>,
    /// By handle: a bit for each axis that it has taken. Empty if there is only one `toward`.
    taken: Vec<u8>,
    /// By axis: a bit for each that some packet takes before it.
    before: [u8; MOST_AXES],
    may_keep: bool,
}

impl Rehearsal {
    /// The router is left as it is.
    pub fn of(router: &Router, world: &mut World, index: usize) -> Result<Self, Refusal> {
        require(router.routes.running == [index], NOT_ALONE)?;
        let (route, travellers) = (&router.routes[index], &router.travellers);
        let mut this = Self::blank(world, &route.plan, index)?;
        this.departure.count = route.under_way;
        this.departure.check_worthwhile(world)?;
        this.locals = travellers.locals.clone();
        for packet in router.asking.iter().copied().chain(router.sleepers.messages()) {
            let is_in_place = world.state.packets.queue(packet) == Some(this.departure.queue);
            require(is_in_place, "its packets change queue before they set out")?;
            this.departure.targets[packet as usize] = travellers[packet].node;
        }
        let parties = router.asking.chunk_by(|&a, &b| travellers[a].site == travellers[b].site);
        for packets in parties.flat_map(|party| party.chunks(BATCH.get())) {
            let targets: Vec<u32> = packets.iter().map(|&it| travellers[it].target).collect();
            this.travel(world, travellers.site(packets[0]).stop, packets, &targets)?;
        }
        let now = world.state.now;
        let foreseen = this.wait(router, world);
        world.state.now = now;
        foreseen?;
        require(!(this.departure.drops && this.may_keep), "it drops only some of its packets")?;
        this.order_axes()?;
        this.departure.take_in_residents(world);
        let serials = &world.state.packets.serial;
        let in_order = this.departure.packets().all(|it| serials[it.0 as usize] == it.0);
        this.departure.in_order = in_order;
        Ok(this)
    }

    fn blank(world: &World, plan: &Arc<RoutePlan>, route: usize) -> Result<Self, Refusal> {
        let onward: Vec<_> = (0..plan.stops.len()).map(|it| plan.itinerary.onward(it)).collect();
        let (is_grid, towards) = (plan.map.topology.is_grid(), plan.towards().count());
        require(plan.stops.len() <= towards + usize::from(is_grid), UNFORESEEABLE)?;
        for (stop, onward) in plan.stops.iter().zip(&onward) {
            let waits = matches!(stop.motion, Motion::Wait { .. });
            let is_free = onward.is_timeless(plan, waits) && (is_grid || !onward.travels);
            let reason = match () {
                _ if onward.needs_others => {
                    "it looks at a queue, or adds to one, after setting out"
                }
                _ if onward.travels && !is_free => "what it does between travels depends on when",
                _ if onward.moves_to.contains(&plan.route.queue) => "it moves packets to its queue",
                _ if onward.may_drop && !is_grid => "it drops packets on a hypercube",
                _ => continue,
            };
            return Err(Refusal { reason, span: Some(stop.span) });
        }
        let departure = Departure::blank(world, plan, route)?;
        let is_alike = |legs: &[Leg]| match is_grid && legs.len() <= MOST_AXES {
            true => legs.iter().all(|leg| departure.legs.contains(leg)),
            false => legs == departure.legs && (towards == 1 || !is_grid),
        };
        require(plan.towards().all(|(_, legs)| is_alike(legs)), TANGLED)?;
        Ok(Self {
            taken: vec![0; if is_grid && towards > 1 { departure.targets.len() } else { 0 }],
            departure,
            plan: plan.clone(),
            onward,
            locals: Table::default(),
            endings: Vec::new(),
            before: [0; MOST_AXES],
            may_keep: false,
        })
    }

    /// Begins a batch with packets that are at one stop.
    fn load(&self, batch: &mut Batch, kernel: &Kernel, stop: usize, packets: &[u32]) {
        batch.begin(kernel, packets.iter().map(|&it| self.departure.targets[it as usize]));
        batch.set(kernel, self.plan.route.packet, packets.iter().map(|&it| it.into()));
        for (index, &local) in self.plan.itinerary.stops[stop].live.iter().enumerate() {
            batch.set(kernel, local, packets.iter().map(|&it| self.locals.row(it)[index]));
        }
    }

    /// Takes packets through a `toward`, and on from there.
    fn travel(
        &mut self,
        world: &World,
        stop: usize,
        packets: &[u32],
        targets: &[u32],
    ) -> Result<(), Refusal> {
        let plan = self.plan.clone();
        let Motion::Toward(legs) = &plan.stops[stop].motion else { return refuse(UNFORESEEABLE) };
        self.rank(world, stop, packets)?;
        let trips = || packets.iter().map(|&packet| packet as usize).zip(targets.iter().copied());
        for leg in legs.iter().filter(|_| !self.taken.is_empty()).collect::<Vec<_>>() {
            let axis = plan.map.axes[leg.axis];
            for (packet, target) in trips() {
                let moves = axis.position(self.departure.targets[packet]) != axis.position(target);
                self.before[leg.axis] |= self.taken[packet] * u8::from(moves);
                self.taken[packet] |= u8::from(moves) << leg.axis;
            }
        }
        let mut moves = false;
        for (packet, target) in trips() {
            moves |= std::mem::replace(&mut self.departure.targets[packet], target) != target;
        }
        self.departure.words = self.departure.words.max(plan.stops[stop].words * u32::from(moves));
        let onward = &self.onward[stop];
        if onward.travels {
            return self.run_on(world, stop, packets).map(drop);
        }
        self.may_keep |= onward.may_keep;
        self.departure.drops |= onward.may_drop;
        if onward.goes_on {
            self.departure.needs_times = true;
            self.endings.resize(self.departure.targets.len(), 0);
            packets.iter().for_each(|&packet| self.endings[packet as usize] = stop as u32 + 1);
        }
        Ok(())
    }

    /// A packet has one rank for all its trip.
    fn rank(&mut self, world: &World, stop: usize, packets: &[u32]) -> Result<(), Refusal> {
        let Some((mut ranks, slope)) = self.departure.ranks.take() else { return Ok(()) };
        let (priority, mut effects) = (&self.plan.stops[stop].priority, Effects::default());
        let run = |batch: &mut Batch, left: Word| {
            self.load(batch, &priority.kernel, stop, packets);
            batch.set(&priority.kernel, priority.left, std::iter::repeat(left));
            batch.run(&priority.kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            effects.failures.is_empty().then_some(())
        };
        let mut is_kept = true;
        let note = |lane: usize, rank| {
            let packet = packets[lane] as usize;
            let has_moved = self.taken.get(packet).is_some_and(|&taken| taken > 0);
            is_kept &= std::mem::replace(&mut ranks[packet], rank) == rank || !has_moved;
        };
        let ranked = Batch::with(|batch| rank_lanes(&self.plan, priority, batch, run, note));
        self.departure.ranks = Some((ranks, slope));
        require(ranked.is_some(), "its priority is too large, or may fail")?;
        require(is_kept, "its priority changes from one `toward` to the next")
    }

    /// Runs on from a stop, through any later `toward`s. Returns those that go on waiting there.
    fn run_on(&mut self, world: &World, from: usize, packets: &[u32]) -> Result<Vec<u32>, Refusal> {
        let (plan, mut effects, mut waiting) = (self.plan.clone(), Effects::default(), Vec::new());
        let kernel = &plan.itinerary;
        Batch::with(|batch| {
            self.load(batch, kernel, from, packets);
            batch.resume(kernel, from, &mut world.read_only_env(Offers::NONE, &mut effects));
            require(effects.failures.is_empty(), FAILS)?;
            self.may_keep |= batch.stopped.len() < packets.len();
            for party in batch.stopped.chunk_by(|a, b| a.1 == b.1) {
                let (stop, lanes) = (party[0].1 as usize, party.iter().map(|it| it.0 as usize));
                let party: Vec<u32> = lanes.clone().map(|lane| packets[lane]).collect();
                let live = &kernel.stops[stop].live;
                for (index, &local) in live.iter().enumerate() {
                    let value = batch.locals(kernel, local);
                    for lane in lanes.clone() {
                        self.locals.row_mut(packets[lane], live.len())[index] = value(lane);
                    }
                }
                if stop == from && matches!(plan.stops[stop].motion, Motion::Wait { .. }) {
                    waiting.extend(party);
                    continue;
                }
                require(stop > from, "it travels in a loop")?;
                let targets: Vec<_> = lanes.map(|it| batch.output(kernel, 0)[it] as u32).collect();
                self.travel(world, stop, &party, &targets)?;
            }
            Ok(waiting)
        })
    }

    /// Finds when each sleeper sets out, by turning the clock forward.
    fn wait(&mut self, router: &Router, world: &mut World) -> Result<(), Refusal> {
        let (start, mut sleepers) = (world.state.now, Alarms::new());
        for (alarm, packets) in router.sleepers.alarms() {
            sleepers.entry(alarm).or_default().extend(packets);
        }
        let horizon = start + LONGEST_WAIT.get() as u64 * u64::from(self.plan.map.diameter + 1);
        let mut tests = 0;
        while let Some((alarm, packets)) = sleepers.pop_first() {
            tests += packets.len();
            let is_near = start < alarm && alarm <= horizon;
            require(is_near && tests <= MOST_TESTS.get() * self.departure.count, UNFORESEEABLE)?;
            world.state.now = alarm;
            self.departure.releases.resize(self.departure.targets.len(), 0);
            for packets in packets.chunks(BATCH.get()) {
                let release = (alarm - start) as u32;
                packets.iter().for_each(|&it| self.departure.releases[it as usize] = release);
                let waiting =
                    self.run_on(world, router.travellers.site(packets[0]).stop, packets)?;
                if !waiting.is_empty() {
                    sleepers.entry(alarm + 1).or_default().extend(waiting);
                }
            }
        }
        Ok(())
    }

    fn order_axes(&mut self) -> Result<(), Refusal> {
        let legs = &mut self.departure.legs;
        for next in 0..if self.taken.is_empty() { 0 } else { legs.len() } {
            let later = legs[next..].iter().fold(0, |later, leg| later | 1 << leg.axis);
            let free = (next..legs.len()).find(|&it| self.before[legs[it].axis] & later == 0);
            legs[next..=free.map_or(refuse(TANGLED), Ok)?].rotate_right(1);
        }
        Ok(())
    }

    /// Runs the endings, step by step, on packets that have yet to be delivered. If one fails, nothing
    /// has changed.
    pub fn end(&self, world: &mut World, arrival: &Arrival) -> Result<(), Refusal> {
        if self.endings.is_empty() {
            return Ok(());
        }
        let before = (world.state.clone(), world.tally.clone());
        let outcome = self.run_endings(world, arrival);
        world.state.now = before.0.now;
        outcome.or_else(|_| {
            (world.state, world.tally) = before;
            refuse(FAILS)
        })
    }

    fn run_endings(&self, world: &mut World, arrival: &Arrival) -> Outcome {
        let mut times = vec![0; self.endings.len()];
        arrival.times.iter().for_each(|&(packet, time)| times[packet as usize] = time);
        // Packets that reach one processor in one step take turns.
        let mut turns = vec![0; if arrival.in_turn.is_empty() { 0 } else { times.len() }];
        let when = |packet: u32| (self.departure.targets[packet as usize], times[packet as usize]);
        for rivals in arrival.in_turn.chunk_by(|&a, &b| when(a) == when(b)) {
            (0..).zip(rivals).for_each(|(turn, &packet)| turns[packet as usize] = turn);
        }
        let ends = (0..).zip(self.endings.iter().zip(&times)).filter(|(_, it)| *it.0 > 0);
        let ends = ends.map(|(packet, (&ending, &time))| {
            (time as usize, [turns.get(packet as usize).copied().unwrap_or(0), ending, packet])
        });
        let mut by_time = Grouped::default();
        by_time.sort(arrival.steps as usize + 1, ends);

        let (kernel, start, mut effects) = (&self.plan.itinerary, world.state.now, world.effects());
        for time in 0..=arrival.steps as usize {
            let mut ends = by_time.with_keys(time..time + 1).to_vec();
            ends.sort_unstable();
            world.state.now = start + time as u64;
            let parties = ends.chunk_by(|a, b| (a[0], a[1]) == (b[0], b[1]));
            for party in parties.flat_map(|party| party.chunks(BATCH.get())) {
                let (stop, packets) = (party[0][1] as usize - 1, party.iter().map(|it| it[2]));
                Batch::with(|batch| {
                    self.load(batch, kernel, stop, &packets.collect::<Vec<_>>());
                    batch.resume(kernel, stop, &mut world.env(Offers::NONE, &mut effects));
                });
            }
            world.settle(&mut effects)?;
        }
        Ok(())
    }

    /// Has the router forget its messages.
    pub fn dismiss(self, router: &mut Router, world: &mut World) -> Departure {
        let packets = world.state.packets_mut();
        packets.routed.fill(false);
        // The peak covers whatever the endings moved.
        packets.grown.clear();
        router.asking.clear();
        router.sleepers.clear();
        self.departure
    }
}

impl Onward {
    /// Whether it does the same at any step, or at the one where a wait ends.
    fn is_timeless(&self, plan: &RoutePlan, waits: bool) -> bool {
        let may_change = |field| plan.uses.fields_written.contains(field);
        !self.acts && (waits || !self.reads_now) && !self.fields_read.iter().any(may_change)
    }
}

impl Departure {
    /// A few packets that stay cost less as trips without a hop.
    fn take_in_residents(&mut self, world: &World) {
        let (packets, handles) = (&world.state.packets, self.targets.len());
        let are_few = world.program().topology.is_grid() && handles - self.count <= handles / 8;
        if are_few && !self.drops && packets.are_all_in(self.queue, 0, handles) {
            for (packet, target) in (0..).zip(&mut self.targets).filter(|it| *it.1 == STAYS) {
                *target = packets.node(packet);
            }
            self.count = handles;
        }
    }
}
