//! Routes: packets that follow itineraries, all on one clock and all competing for the same links.
//!
//! # What a route means
//!
//! A *message* is a packet, or with `bundles` several. To **run on** is to execute the itinerary
//! where the message stands, until it ends or reaches a travel that takes time: a `toward` for
//! another node, a `hop`, or a `wait` whose condition holds.
//!
//! **Start.** The filter picks packets from the state as it is; one that is already under way is an
//! error. Bundles are cut from each processor's packets with equal keys, in queue order; the first
//! packet leads, and gives the message its serial. Then the messages run on, in order of serial.
//!
//! **A step**, for all running routes together:
//!
//! 1. *Choose*, on the state before the step, with `now` the steps before it. Each message at a
//!    `toward` or `hop` asks for a link; a `hop` is evaluated anew, in order of serial. `E@link` in it
//!    is E as it stood at this point of the previous step. Messages rank by priority (larger first,
//!    padded with zeros), then smaller serial. A priority is evaluated, and so can fail, only if
//!    another message asks for the same link; with one port or weak nodes, always.
//! 2. *Grant.* A link carries its capacity, less the packets that `send` and `exchange` put on it
//!    (an `exchange` fills it; `@` takes no room). Bundles in mid-crossing come first, by serial,
//!    then the rest by rank. With one port, all are taken in that order, machine-wide, and each goes if its
//!    processor has not yet sent and the far one has not yet received; there `@` uses ports too.
//! 3. *Cross.* A message of k packets crosses in the k-th step in which it has the link. Until then
//!    it stays where it is and asks for nothing anew. Packets join the end of their queue at the far
//!    end in order of serial, sent ones among them. Each is one hop. Queues are measured.
//! 4. *Run on*, in order of serial across all routes, with `now` counting this step: messages that
//!    have reached their target or made their `hop`, and those at a `wait`. Copies follow. Queues
//!    are measured again. Only then does the controller go on.
//!
//! A link that carries a message in a step has on it the words of one packet, the live locals and
//! one for a `toward`'s target. More than the machine's `words` is an error, then and not before.
//! A message that asked for a link and did not get it has a `Wait` event, behind the last message
//! that got that link or, failing that, its sending port, or else the receiving port; there is no
//! event if no routed message did.
//!
//! **`toward`** finishes each axis before the next; `left` is the hops left along it. On a butterfly
//! it takes `cross` whenever the row's bit for this level is wrong, until row and level are right,
//! and `left` is the hops to the target.
//!
//! **Weak nodes** act once per step, between choosing and granting, unless a `send`, `exchange` or `@`
//! of theirs took the action. A message runs on as usual, but owes a *decision* at its source and
//! after every crossing, the last too, and asks for no link until it is first in line; it may cross in
//! the step that pays, and if that step's action is taken, its request is ignored. A message of k > 1 packets first owes k *packings*, and joins the line for
//! decisions after the step of the last. Once it has ended and owes no decision, it owes k
//! *unpackings*, from the next step on. A node decides if it can, else packs, else unpacks. Each of
//! the three lines is served in order of joining, and by serial among those that join between the
//! same two steps. A copy owes a decision where it is made. Debts outlive a `drop`.
//!
//! **The end.** A route ends when all its messages have ended and owe nothing, which may be at once,
//! and counts a barrier. With `lasting T` it ends after exactly T steps, and anything left is an error.
//!
//! # How it is run
//!
//! [`grant`] is the above, word for word, and serves every machine and every traced run. [`ride`]
//! takes the same step on [`belts`], where a packet that goes straight on costs nothing, and
//! [`express`] works out a route's only `toward` as a whole. All three give the same state and figures.

mod ask;
mod belts;
mod census;
mod changing;
mod expose;
mod express;
mod gates;
mod grant;
mod map;
mod plan;
mod presence;
mod rank;
mod ride;
mod run_on;
mod sleep;
mod start;
mod stuck;
mod traveller;
mod weak;

use super::clock::Crossing;
use super::fault::Outcome;
use super::kernel::Offers;
use super::ledger::Ledger;
use super::packets::Stamp;
use super::world::World;
use crate::ir::{OpId, Ports};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use traveller::BySite;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouteId(usize);

/// Every route under way.
#[derive(Clone, Default)]
pub struct Router {
    /// Every route that has been started; `running` and `finished` index it.
    routes: Vec<Running>,
    running: Vec<usize>,
    finished: FxHashMap<OpId, Vec<usize>>,
    map: Option<Arc<map::Map>>,
    changing: changing::Changing,
    travellers: traveller::Travellers,
    /// The packets of each bundle but its first.
    followers: FxHashMap<u32, Vec<u32>>,

    // Between steps, each message is in one of these.
    /// Will ask for the link that they have chosen.
    asking: Vec<u32>,
    /// Will choose a link, and ask for it.
    hopping: BySite,
    gates: gates::Gates,
    crossing: Vec<grant::Transfer>,
    sleepers: sleep::Sleepers,
    desks: weak::Desks,
    belts: belts::Belts,
    departure: Option<express::Departure>,

    // Scratch space, empty between steps.
    arrived: Vec<u32>,
    boarding: Vec<(u32, belts::Seat)>,
    drowsy: BySite,
    unranked: BySite,
    running_on: [BySite; 2],
    marks: run_on::Marks,
    grants: grant::Grants,
    /// The serial, link and far end of each message that was refused, for the trace.
    waits: Vec<(u32, gates::Link, u32)>,

    mode: ride::Mode,
    /// Whether other code looks at the packets under way during this step.
    is_watched: bool,
    /// Whether any packet may be out of its list.
    has_loose: bool,
    census: census::Census,
    presence: presence::Presence,
    vigil: stuck::Vigil,
}

#[derive(Clone)]
struct Running {
    op: OpId,
    plan: Arc<plan::Plan>,
    /// The site of the itinerary's first stop; the others follow.
    first_site: usize,
    /// The step after which `lasting` ends the route.
    deadline: Option<u64>,
    /// When it started, until it has been looked at for taking over.
    untried: Option<u64>,
    /// How many messages have not ended.
    under_way: usize,
    /// Whether a message has entered a loop without an exit.
    is_doomed: bool,
    /// As of the previous step.
    offers: Offers,
}

impl Running {
    fn new(op: OpId, plan: Arc<plan::Plan>, first_site: usize) -> Self {
        Self {
            op,
            plan,
            first_site,
            deadline: None,
            untried: None,
            under_way: 0,
            is_doomed: false,
            offers: Offers::default(),
        }
    }
}

impl Router {
    pub fn is_routing(&self) -> bool {
        !self.running.is_empty()
    }

    /// Between steps: whether the route is over; if so it is forgotten, and its barrier counted.
    pub fn finish(&mut self, world: &mut World, RouteId(index): RouteId) -> Outcome<bool> {
        let route = &self.routes[index];
        let left = route.under_way + self.desks.lingering(index);
        match route.deadline {
            Some(deadline) if world.state.now < deadline => return Ok(false),
            Some(_) if left > 0 => return Err(self.late(world, index)),
            Some(_) => {}
            None if left > 0 => return Ok(false),
            None => world.tally.figures.barriers += 1,
        }
        self.routes[index].offers = Offers::default();
        self.finished.entry(self.routes[index].op).or_default().push(index);
        self.running.retain(|&other| other != index);
        self.vigil = stuck::Vigil::default();
        self.stop_watching(world);
        Ok(true)
    }

    fn late(&mut self, world: &mut World, route: usize) -> super::fault::Halt {
        self.depart(world);
        self.materialise(world);
        let travellers = &self.travellers;
        let messages = self.messages().filter(|&packet| travellers.site(packet).route == route);
        let places = messages.map(|packet| (travellers[packet].serial, travellers[packet].node));
        let (serial, node) = places.chain(self.desks.lingerers(route)).min().unwrap_or_default();
        let place = world.program().topology.describe(node);
        let left = self.routes[route].under_way + self.desks.lingering(route);
        let others =
            if left > 1 { format!(", and so are {} more", left - 1) } else { String::new() };
        let message = format!(
            "the route's time is up, but packet {serial} is still under way at {place}{others}"
        );
        let hint = "allow more steps after `lasting`, or leave it out to wait for the last packet";
        world.fault(self.routes[route].plan.span, Some(node), message, hint)
    }

    /// When every other branch is idle: takes up to `steps` whole steps, stopping when a route is
    /// over, and returns how many; with 0 the clock takes one step by the three calls below.
    pub fn leap(&mut self, world: &mut World, steps: u64) -> Outcome<u64> {
        let (now, taken) = (world.state.now, self.run_express(world, steps));
        if taken > 0 {
            return Ok(taken);
        }
        self.reconsider(world, now + 1);
        self.refuse_if_stuck(world)?;
        let routes = || self.running.iter().map(|&index| &self.routes[index]);
        let offering =
            routes().any(|route| route.under_way > 0 && !route.plan.route.offers.is_empty());
        if !world.may_leap() || self.is_moving() || offering {
            return Ok(0);
        }
        let last_quiet = self.sleepers.keys().next().map(|alarm| alarm - 1);
        let ends = routes().filter_map(|route| route.deadline).chain(last_quiet);
        world.state.now = ends.fold(now.saturating_add(steps), u64::min);
        if world.state.now > now {
            self.vigil.skip_to(world.state.now);
        }
        Ok(world.state.now - now)
    }

    /// A step begins: reads whatever must be read before the other verbs change the state.
    pub fn plan(&mut self, world: &mut World) -> Outcome {
        let Some(map) = self.map.clone().filter(|_| self.is_routing()) else { return Ok(()) };
        self.depart(world);
        self.reconsider(world, world.time());
        if world.program().topology.ports == Ports::Weak {
            self.asking.retain(|&packet| !self.desks.hold(packet));
            let mut free = Vec::new();
            self.hopping.drain(|_, packets| {
                free.extend(packets.iter().filter(|&&packet| !self.desks.hold(packet)))
            });
            free.extend(self.desks.call_forward());
            free.into_iter().for_each(|packet| self.ask_again(packet));
        }
        self.choose_mode(world, &map);
        self.choose_hops(world)?;
        match self.mode {
            ride::Mode::Plain => self.rank_contested(world, &map),
            _ => self.contest_seats(world, &map),
        }
    }

    /// Gives out the links that the ledger leaves. The clock moves, counts and traces `crossings`.
    pub fn choose(
        &mut self,
        world: &mut World,
        ledger: &Ledger,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        let Some(map) = self.map.clone().filter(|_| self.is_routing()) else { return Ok(()) };
        if world.program().topology.ports == Ports::Weak {
            self.desks.act(ledger);
            if !ledger.claims().is_empty() {
                self.asking.retain(|&packet| !self.desks.hold(packet));
            }
        }
        world.state.packets_mut().stamp = Stamp::crossing(world.time());
        match self.mode {
            ride::Mode::Plain => self.grant(world, &map, ledger, crossings),
            _ => self.ride(world, &map, ledger),
        }
    }

    /// The crossings are done and measured, and the clock has advanced.
    pub fn run_on(&mut self, world: &mut World) -> Outcome {
        if !self.is_routing() {
            return Ok(());
        }
        world.state.packets_mut().stamp = Stamp::after(world.state.now);
        self.presence.forget();
        self.is_watched = false;
        self.trace_waits(world);
        self.reconsider(world, world.state.now);
        self.wake(world.state.now);
        let mut arrived = std::mem::take(&mut self.arrived);
        let outcome = self.run(world, &mut arrived, None);
        self.arrived = arrived;
        outcome
    }

    /// How many packets the message has.
    fn size(&self, packet: u32) -> u32 {
        1 + self.followers.get(&packet).map_or(0, Vec::len) as u32
    }

    /// Whether any message does more than wait for its condition.
    fn is_moving(&self) -> bool {
        let still = self.asking.is_empty() && self.hopping.is_empty() && self.gates.is_empty();
        !(still && self.belts.is_empty() && self.crossing.is_empty() && self.desks.is_idle())
    }

    /// Between steps: every message that has not ended, but for those on belts.
    fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        let waiters = self.gates.values().flat_map(|gate| gate.waiters()).map(|bid| bid.packet);
        let asking = self.asking.iter().copied().chain(self.hopping.packets()).chain(waiters);
        let crossing = self.crossing.iter().map(|transfer| transfer.packet);
        asking
            .chain(crossing)
            .chain(self.sleepers.values().flatten().copied())
            .chain(self.desks.messages())
    }
}
