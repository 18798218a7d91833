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
//! packet leads, and gives the message its serial. Then its messages run on, as after a step.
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
//!    have reached their target or made their `hop`, and those at a `wait` that no other message can
//!    end. Copies follow. Then the other waits are tested, and those that are over run on in the same
//!    way, until none is. Queues are measured again. Only then does the controller go on.
//!
//! A link that carries a message in a step has on it the words of one packet, the live locals,
//! one for a `toward`'s target, and what is sent for `@`. More than the machine's `words` is an error, then and not before.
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
//! **Choosing.** A message whose `hop` has a list takes, at its turn in *Grant*, the first of its links
//! that is there and that it would be given. It counts as asking for all of them, and waits for the first.
//!
//! **Buffers** replace *Choose*, *Grant* and *Cross*: see [`buffers`] and [`flits`]. For routes that take
//! packets as they come, see [`ongoing`].
//!
//! **The end.** A route ends when all its messages have ended and owe nothing, which may be at once,
//! and counts a barrier. With `lasting T` it ends after exactly T steps, and anything left is an error.
//! It then counts a barrier only if, with one port, a busy receiver turned a message away meanwhile: no
//! sender could have known that.

mod ask;
pub mod buffers;
pub mod changing;
mod choices;
mod deadlock;
mod flits;
mod grants;
pub mod link_queues;
mod offers;
mod ongoing;
pub mod plan;
pub mod rank;
mod routes;
mod run_on;
pub mod scales;
pub mod sleep;
mod start;
mod steer;
mod stepping;
mod stuck;
pub mod traveller;
mod turns;
mod watchers;
mod weak;

pub use plan::RoutePlan;
pub use routes::RouteId;

use super::ledger::Ledger;
use crate::ir::{Domain, Map, Ports, Span, Topology};
use crate::machine::rules::Observed;
use crate::machine::state::World;
use crate::machine::state::fault::{Halt, Outcome};
use crate::machine::state::packets::Stamp;
use crate::machine::state::profile::{Refusal, refuse};
use std::sync::Arc;
use traveller::BySite;

/// Every route under way, and its messages.
#[derive(Clone, Default)]
pub struct Router {
    pub routes: routes::Routes,
    pub map: Option<Arc<Map>>,
    pub changing: changing::Changing,
    pub travellers: traveller::Travellers,
    /// Changes whenever messages have run on, and so may stand elsewhere.
    pub version: u64,

    // Between steps, each message is in one of these, unless a fast executor holds it.
    /// Will ask for the link that they have chosen.
    pub asking: Vec<u32>,
    /// Will choose a link, and ask for it.
    pub hopping: BySite,
    pub link_queues: link_queues::LinkQueues,
    pub crossing: Vec<stepping::Transfer>,
    pub sleepers: sleep::Sleepers,
    pub debts: weak::Debts,
    pub buffers: buffers::Buffers,

    /// During a step: those whose travel it has ended.
    pub arrived: Vec<u32>,
    /// Likewise, what has been observed by those that an executor has run on.
    pub observed: Vec<Observed>,
    /// The routes that sent offers in the last step.
    offering: Vec<usize>,
    grants: grants::Grants,
    scratch: Scratch,
    circles: stuck::CircleFinder,
    /// Whether a flit crossed in the last step.
    is_flowing: bool,
    /// For how many steps nothing at all has happened.
    still_steps: u64,
}

/// Empty between uses, and kept for its memory.
#[derive(Clone, Default)]
struct Scratch {
    /// Messages that have just stopped at a `wait`.
    drowsy: BySite,
    /// Those of them whose waits cannot end before the next step.
    settled: BySite,
    unranked: BySite,
    /// Messages that run on in this round, and in the next.
    ready: [BySite; 2],
    /// For each 64 processors: which have a message, and which have two.
    marks: Vec<[u64; 2]>,
}

/// How a route stands between steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Going,
    Over,
    /// Its time is up, and it has messages left.
    Late,
}

impl Router {
    pub fn is_routing(&self) -> bool {
        !self.routes.running.is_empty()
    }

    pub fn progress(&self, world: &World, RouteId(index): RouteId) -> Progress {
        let route = &self.routes[index];
        let is_busy = route.under_way + self.debts.lingering(index) > 0;
        match route.deadline {
            Some(deadline) if world.state.now < deadline => Progress::Going,
            Some(_) if is_busy && !route.is_open => Progress::Late,
            None if is_busy || route.is_open => Progress::Going,
            _ => Progress::Over,
        }
    }

    /// Forgets a route that is over, and counts its barrier. If it is `ongoing`, no executor may hold a message.
    pub fn finish(&mut self, world: &mut World, RouteId(index): RouteId) {
        if self.routes[index].deadline.is_none() {
            world.tally.figures.barriers += 1;
        }
        if self.routes[index].plan.route.is_ongoing {
            self.close(world, index);
        }
        self.routes.retire(index);
        self.still_steps = 0;
        self.circles = stuck::CircleFinder::default();
        self.stop_watching();
    }

    /// The fault of a route that is late. No executor may hold a message.
    pub fn late(&self, world: &World, RouteId(route): RouteId) -> Halt {
        let travellers = &self.travellers;
        let messages = self.messages().filter(|&packet| travellers.site(packet).route == route);
        let places = messages.map(|packet| (travellers[packet].serial, travellers[packet].node));
        let (serial, node) = places.chain(self.debts.lingerers(route)).min().unwrap_or_default();
        let place = world.program().topology.describe(node);
        let left = self.routes[route].under_way + self.debts.lingering(route);
        let others =
            if left > 1 { format!(", and so are {} more", left - 1) } else { String::new() };
        let message = format!(
            "the route's time is up, but packet {serial} is still under way at {place}{others}"
        );
        let hint = "allow more steps after `lasting`, or leave it out to wait for the last packet";
        world.fault(self.routes[route].plan.span, Some(node), message, hint)
    }

    /// When every other branch is idle and no message moves: skips up to `steps` steps in which none
    /// will. Returns whether there were any.
    pub fn skip_quiet_steps(&mut self, world: &mut World, steps: u64) -> bool {
        let now = world.state.now;
        let is_offering = self.routes.under_way().any(|route| route.is_offering());
        if !world.may_skip_steps() || self.is_moving() || is_offering {
            return false;
        }
        let last_quiet = self.sleepers.next_alarm().map(|alarm| alarm - 1);
        let ends = self.routes.under_way().filter_map(|route| route.deadline).chain(last_quiet);
        world.state.now = ends.fold(now.saturating_add(steps), u64::min);
        if world.state.now > now {
            self.circles.skip_to(world.state.now);
        }
        world.state.now > now
    }

    /// A step begins: with buffers and on weak nodes, only those messages ask for links that are first in line.
    pub fn call_forward(&mut self, world: &World) {
        if world.program().topology.buffers.is_some() {
            return self.call_heads_forward(world);
        }
        if world.program().topology.ports != Ports::Weak {
            return;
        }
        self.asking.retain(|&packet| !self.debts.hold(packet));
        let mut free = Vec::new();
        self.hopping.drain(|_, packets| {
            free.extend(packets.iter().filter(|&&packet| !self.debts.hold(packet)))
        });
        free.extend(self.debts.call_forward());
        free.into_iter().for_each(|packet| self.ask_again(packet));
    }

    /// The other verbs have made their claims, and links are about to be given out.
    pub fn prepare_to_cross(&mut self, world: &mut World, ledger: &Ledger) {
        if world.program().topology.ports == Ports::Weak {
            self.debts.act(ledger);
            if !ledger.claims().is_empty() {
                self.asking.retain(|&packet| !self.debts.hold(packet));
            }
        }
        world.state.packets_mut().stamp = Stamp::crossing(world.time());
    }

    /// The crossings are done and measured, and the clock has advanced. Returns the route to blame
    /// for any loads that have grown.
    pub fn run_on(&mut self, world: &mut World) -> Outcome<Option<Span>> {
        world.state.packets_mut().stamp = Stamp::after(world.state.now);
        self.version += 1;
        self.trace_waits(world);
        self.sleepers.wake(world.state.now, &mut self.arrived);
        let mut arrived = std::mem::take(&mut self.arrived);
        let span = arrived.first().map(|&packet| self.travellers.site(packet).plan.span);
        self.hold_back_dependants(&mut arrived);
        let outcome = self.run(world, &mut arrived, None);
        self.arrived = arrived;
        outcome.map(|()| span)
    }

    /// Whether any message here does more than wait for its condition.
    pub fn is_moving(&self) -> bool {
        let still =
            self.asking.is_empty() && self.hopping.is_empty() && self.link_queues.is_empty();
        !(still && self.buffers.is_empty() && self.crossing.is_empty() && self.debts.is_idle())
    }

    /// How many messages have not ended.
    pub fn under_way(&self) -> usize {
        self.routes.under_way().map(|route| route.under_way).sum()
    }

    /// Whether links can be given out without looking at queues or at the words on each link.
    pub fn is_plain(&self, topology: &Topology) -> Result<(), Refusal> {
        let offerings = || self.routes.under_way().map(|route| &route.plan.offering);
        let exceeds = |offered: usize| self.changing.link_words as usize + offered > topology.words;
        if !self.changing.visited.is_disjoint(&self.changing.carried) {
            refuse("an itinerary walks the queue that it travels in")
        } else if exceeds(offerings().map(|it| it.most_words()).sum())
            && exceeds(Domain::heaviest(offerings().map(|it| (&it.domain, it.most_words()))))
        {
            // Stepping reports it.
            refuse("it may put too many words on a link")
        } else {
            Ok(())
        }
    }

    /// Between steps: the messages that will ask for a link, unless an executor holds them.
    pub fn askers(&self) -> impl Iterator<Item = u32> + '_ {
        let queues = self.link_queues.values();
        let waiters = queues.flat_map(|queue| queue.waiters()).map(|bid| bid.packet);
        self.asking.iter().copied().chain(self.hopping.packets()).chain(waiters)
    }

    /// An executor has taken them.
    pub fn forget_askers(&mut self) {
        self.asking.clear();
        self.hopping.drain(|_, _| {});
        self.link_queues.clear();
    }

    /// Between steps: every message that has not ended, and that no executor holds.
    pub fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        let crossing = self.crossing.iter().map(|transfer| transfer.packet);
        self.askers()
            .chain(crossing)
            .chain(self.sleepers.messages())
            .chain(self.debts.messages())
            .chain(self.buffers.packets())
    }
}
