//! The fast executors, and the one place that chooses among them.
//!
//! Each gives the state and figures that stepping would, and leaves to stepping whatever might fail.
//! The clock offers its work to [`Executors`], and does by stepping what is declined.

mod belts;
mod deferred;
mod executor;
mod loose;
mod stencil;
mod tiles;
mod whole_route;

pub use executor::Need;
pub use stencil::Stretch;

use crate::ir::{Domain, Exchange, Items, Needs, Op, OpKind, Ports, RegisterId, Span, Storage};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::Refusal;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::exchange::{Exchanging, Running};
use crate::machine::verbs::route::RouteId;
use crate::machine::verbs::{Stepper, Verb, Waiting};
use belts::Belts;
use deferred::Deferred;
use executor::Executor;
use loose::Loose;
use std::ops::Range;
use std::sync::Arc;
use stencil::Stencils;
use tiles::{Company, Tiles};
use whole_route::WholeRoute;

/// To be counted, riders must leave their belts. More often than every so many steps, tiles are faster.
const SELDOM_COUNTED: u64 = 8;

/// What the verbs of a step that are no routes may do to links.
#[derive(Clone, Copy)]
pub struct Others {
    pub send: bool,
    pub exchange: bool,
    pub cut: bool,
}

/// What the executors compile for a program. Its runs share it.
#[derive(Default)]
pub struct SharedCode {
    stencils: Arc<stencil::CompiledLoops>,
}

#[derive(Clone, Default)]
pub struct Executors {
    stencils: Stencils,
    deferred: Deferred,
    whole_route: WholeRoute,
    tiles: Tiles,
    belts: Belts,
    loose: Loose,
    /// The last two times at which another branch counted packets under way.
    counted: [Option<u64>; 2],
}

impl Executors {
    pub fn use_code(&mut self, code: &SharedCode) {
        self.stencils.compiled = code.stencils.clone();
    }

    /// Makes exact what is needed, whoever holds it or has put it off.
    pub fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        let now = Some(stepper.world.state.now);
        if let Need::Code { domain, uses } = need
            && self.counted[1] != now
            && stepper.router.changing.is_only_counted_by(uses)
            && !self.is_clear_of(stepper, domain)
        {
            self.counted = [self.counted[1], now];
        }
        self.stencils.give_back(stepper, need);
        self.deferred.give_back(stepper, need);
        self.whole_route.give_back(stepper, need);
        self.tiles.give_back(stepper, need);
        self.belts.give_back(stepper, need);
        self.loose.give_back(stepper, need);
    }

    /// Whether an executor has declared the storage in its own way.
    pub fn declare(&mut self, stepper: &mut Stepper, storage: Storage) -> bool {
        self.stencils.declare(&mut stepper.world, storage)
    }

    /// Runs an `each` or a barrier, and returns whether the barrier's condition holds anywhere.
    pub fn run_at_once(&mut self, stepper: &mut Stepper, op: &Op) -> Option<bool> {
        let holds = self.stencils.run(stepper, op);
        // Outside a loop that was tried, there is no faster way to be kept from.
        if let (Err(refusal), true) = (holds, self.stencils.has_tried(op)) {
            stepper.world.profile.refused(op.span, refusal);
        }
        let holds = holds.ok()?;
        stepper.world.profile.ran(op.span, Stencils::NAME, 1);
        Some(holds)
    }

    /// Whether an executor has taken over a route that has just been enrolled.
    pub fn start_route(&mut self, stepper: &mut Stepper, route: RouteId) -> bool {
        let span = stepper.router.routes[route.0].plan.span;
        let started = self.whole_route.start(stepper, route);
        note_refusal(&mut stepper.world, span, started) == Some(true)
    }

    pub fn route_finished(&mut self, stepper: &mut Stepper) {
        if !stepper.router.is_routing() {
            self.tiles.stop(stepper, "");
            self.belts.stop(stepper);
            self.loose.stop(stepper);
        }
    }

    /// How many rounds a loop round this verb must have to go, to be worth showing to
    /// [`Self::take_steps`].
    pub fn fewest_rounds(world: &World, verb: &Verb) -> Option<u64> {
        Stencils::fewest_rounds(world, verb)
    }

    /// Takes between 1 and `most` whole steps, or returns false. `within` is the loop round the verbs.
    pub fn take_steps(
        &mut self,
        stepper: &mut Stepper,
        verbs: &mut Waiting,
        within: Option<&Stretch>,
        most: u64,
    ) -> bool {
        if stepper.router.is_routing() {
            // Routed packets may be about to enter where exchanges are owed.
            let is_unknown = self.whole_route.is_holding() || self.tiles.is_holding();
            let belts = &mut self.belts;
            self.deferred.pay_unless(stepper, |stepper, domain| {
                !is_unknown && belts.is_clear_of(stepper, domain)
            });
            return self.take_whole_route(stepper, verbs, most);
        }
        self.take_stencils(stepper, verbs, within)
    }

    /// If it returns false, it may still have done the first few of several rules.
    fn take_stencils(
        &mut self,
        stepper: &mut Stepper,
        verbs: &mut Waiting,
        within: Option<&Stretch>,
    ) -> bool {
        let Some((first, _)) = verbs.iter().find(|(op, verb)| is_for_stencils(op, verb)) else {
            return false;
        };
        // The last rounds of a loop stay where the others ran.
        let footprint = match within.is_some() || self.stencils.serves(first) {
            true => Stencils::may_take_in_turn(stepper, verbs),
            false => Err(stencil::NOT_IN_A_LOOP),
        };
        let mut taken = footprint.as_ref().map(drop).map_err(|&refusal| refusal);
        for (op, verb) in verbs.iter_mut().filter(|(op, verb)| is_for_stencils(op, verb)) {
            stepper.world.profile.turn_to(op.span);
            taken = taken.and_then(|()| match within {
                Some(within) => self.step_on_stencil(stepper, op, verb, within),
                None => self.stencils.step(stepper, op, verb),
            });
            if note_refusal(&mut stepper.world, op.span, taken).is_some() {
                stepper.world.profile.ran(op.span, Stencils::NAME, 1);
            }
        }
        if let Ok(footprint) = taken.and(footprint) {
            footprint.count(&mut stepper.world);
            for (_, verb) in verbs {
                if let Verb::Step { done, .. } = verb {
                    *done = true;
                }
            }
            stepper.world.state.now += 1;
        }
        taken.is_ok()
    }

    fn take_whole_route(&mut self, stepper: &mut Stepper, verbs: &Waiting, most: u64) -> bool {
        let Some(span) = self.whole_route.candidate(stepper) else { return false };
        let steps = self.whole_route.run(stepper, verbs.len() == 1, most);
        let Some(steps) = note_refusal(&mut stepper.world, span, steps) else { return false };
        stepper.world.profile.ran(span, WholeRoute::NAME, steps);
        true
    }

    fn step_on_stencil(
        &mut self,
        stepper: &mut Stepper,
        op: &Op,
        verb: &mut Verb,
        within: &Stretch,
    ) -> Result<(), Refusal> {
        let needs = match &*verb {
            Verb::Step { plan, .. } => &plan.needs,
            Verb::Exchange(exchanging) => &exchanging.plan.needs,
            Verb::Route(_) => return Err(stencil::NOT_IN_A_LOOP),
        };
        Stencils::admit(&stepper.world, needs)?;
        if self.stencils.wants(op, within) {
            self.give_back(stepper, Need::Everything);
            self.stencils.open(stepper, verb, within);
        }
        self.stencils.step(stepper, op, verb)
    }

    /// Whether two verbs are exchanges that order the same slots of one queue alike, and began
    /// together. Such *twins* can be deferred as one.
    pub fn are_twins(world: &World, verbs: [&(&Op, &mut Verb); 2]) -> bool {
        let [Some((queue, domain, first)), Some((its_queue, its_domain, second))] =
            verbs.map(|(op, verb)| match (&op.kind, &**verb) {
                (
                    OpKind::Exchange(exchange),
                    Verb::Exchange(exchanging @ Exchanging { slots: 2.., .. }),
                ) => {
                    let Items::Packets { queue, .. } = exchange.items else { return None };
                    Some((queue, &exchange.domain, exchanging))
                }
                _ => None,
            })
        else {
            return false;
        };
        (queue, first.slots, first.taken) == (its_queue, second.slots, second.taken)
            && domain == its_domain
            && first.plan.has_keys_of(&second.plan)
            && world.program().topology.ports == Ports::All
    }

    /// Whether an executor has counted the next step of one exchange or of twins, and will do it
    /// later. `is_shared` says that another verb of the step runs on their processors.
    pub fn defer(
        &mut self,
        stepper: &mut Stepper,
        running: &mut [Running],
        is_shared: bool,
    ) -> Outcome<bool> {
        let (exchange, plan) = (running[0].1, running[0].2.plan.clone());
        let admit = |(.., it): &Running| Deferred::admit(&stepper.world, &it.plan.needs);
        let mut deferred = running.iter().try_for_each(admit);
        if deferred.is_ok() && (is_shared || !self.is_clear_of(stepper, &exchange.domain)) {
            deferred = Err(deferred::SHARED);
        }
        if deferred.is_ok() {
            self.loose.stop(stepper);
            for (.., exchanging) in running.iter() {
                let need = Need::Code { domain: &exchange.domain, uses: &exchanging.plan.uses };
                self.stencils.give_back(stepper, need);
                self.belts.give_back(stepper, need);
            }
            deferred = self.deferred.owe(stepper, running)?;
        }
        let profile = &mut stepper.world.profile;
        for (op, ..) in running {
            match deferred {
                Ok(()) => profile.ran(op.span, Deferred::NAME, 1),
                // For the others, the stencil's reason is the one that helps.
                Err(refusal) if plan.only_reorders => profile.refused(op.span, refusal),
                Err(_) => {}
            }
        }
        Ok(deferred.is_ok())
    }

    /// A loop over `counter` has just ended a round that has one exchange. Takes as many of the
    /// `rounds` to come as it can, and returns how many. The loop has taken `steps.start` steps, and
    /// may take `steps.end`.
    pub fn repeat_exchange(
        &mut self,
        world: &mut World,
        (exchange, exchanging): (&Exchange, &Exchanging),
        counter: RegisterId,
        steps: Range<u64>,
        rounds: u64,
    ) -> u64 {
        self.deferred.repeat(world, exchange, exchanging, counter, steps, rounds)
    }

    /// A step begins. Whether an executor will give out the links in it, by [`Self::contest_links`]
    /// and [`Self::cross_links`].
    pub fn takes_links(&mut self, stepper: &mut Stepper, others: Others) -> bool {
        let is_often_counted = self.counted[0]
            .is_some_and(|time| stepper.world.state.now <= time + 2 * SELDOM_COUNTED);
        let has_rival = !is_often_counted
            && (others.exchange || self.belts.may_pay(stepper))
            && Belts::admit_routes(stepper).is_ok();
        let on_tiles = (!has_rival || Tiles::are_for(&stepper.router))
            .then(|| self.take_tiles(stepper, Company { others, has_rival }));
        let (name, taken) = match on_tiles {
            Some(Ok(())) => (Tiles::NAME, Ok(())),
            _ => {
                let reason = on_tiles.and_then(Result::err).map_or("", |it| it.reason);
                self.tiles.stop(stepper, reason);
                (Belts::NAME, self.belts.begin_step(stepper))
            }
        };
        let Stepper { world, router, .. } = stepper;
        for route in router.routes.under_way().filter(|route| route.under_way > 0) {
            for result in [taken].into_iter().chain(on_tiles) {
                note_refusal(world, route.plan.span, result);
            }
            if taken.is_ok() {
                world.profile.ran(route.plan.span, name, 1);
            }
        }
        taken.is_ok()
    }

    fn take_tiles(&mut self, stepper: &mut Stepper, company: Company) -> Result<(), Refusal> {
        self.tiles.suits(stepper, company)?;
        if !self.tiles.is_holding() {
            self.belts.stop(stepper);
            self.loose.stop(stepper);
            // Paying moves packets in bulk, which tiles could not count.
            self.deferred.pay_unless(stepper, |_, _| false);
        }
        self.tiles.contest(stepper, company)
    }

    /// On the state before the step.
    pub fn contest_links(&mut self, stepper: &mut Stepper) -> Outcome {
        if self.tiles.is_holding() {
            return Ok(());
        }
        self.belts.contest_seats(&mut stepper.router, &mut stepper.world)
    }

    /// Once the other verbs have made their claims.
    pub fn cross_links(&mut self, stepper: &mut Stepper) -> Outcome {
        if self.tiles.is_holding() {
            return self.tiles.cross(stepper);
        }
        self.belts.ride(&mut stepper.router, &mut stepper.world, &stepper.ledger)
    }

    /// Stepping has given these routed packets their links. Whether they have been moved and counted.
    pub fn carry(&mut self, stepper: &mut Stepper, crossings: &[Crossing]) -> bool {
        // Belts could take the next step unannounced, and paying moves packets in bulk. Neither can
        // count a held queue.
        let may_hold = Belts::admit(&stepper.world, &Needs::default()).is_err();
        may_hold && self.deferred.is_idle() && self.loose.carry(stepper, crossings)
    }

    /// The step has ended well, and messages are about to run on.
    pub fn end_step(&mut self, stepper: &mut Stepper) {
        self.tiles.commit(stepper);
    }

    /// Whether an executor is moving messages that are in none of the router's lists.
    pub fn is_carrying(&self) -> bool {
        self.tiles.is_carrying() || self.belts.is_carrying()
    }

    /// Whether no message stands in `domain`, or can after the coming step.
    pub fn is_clear_of(&mut self, stepper: &Stepper, domain: &Domain) -> bool {
        let is_unknown = self.whole_route.is_holding() || self.tiles.is_holding();
        !is_unknown && self.belts.is_clear_of(stepper, domain)
    }

    /// [`World::measure_loads`], with the packets that executors hold.
    pub fn measure_grown_loads(&mut self, stepper: &mut Stepper, span: Span) -> Outcome {
        self.belts.measure_loads(&stepper.router, &mut stepper.world, span)
    }

    /// The same, also where nothing has grown but the packets that executors hold have moved, or
    /// must meet a lower record.
    pub fn measure_all_loads(&mut self, stepper: &mut Stepper, span: Span) -> Outcome {
        self.belts.find_crowds(&stepper.router, &mut stepper.world);
        self.measure_grown_loads(stepper, span)
    }
}

/// Whether a stencil is the fastest way for this verb. Idling needs none, and an exchange that only
/// reorders its items is better deferred.
fn is_for_stencils(op: &Op, verb: &Verb) -> bool {
    match (&op.kind, verb) {
        (OpKind::Step(step), _) => !step.rule.body.is_empty(),
        (_, Verb::Exchange(exchanging)) => !exchanging.plan.only_reorders,
        _ => false,
    }
}

fn note_refusal<T>(world: &mut World, span: Span, result: Result<T, Refusal>) -> Option<T> {
    result.inspect_err(|&refusal| world.profile.refused(span, refusal)).ok()
}
