//! Takes each step with all the verbs that wait for it.
//!
//! Within a step, every verb first reads the old state. Then rules run in written order, exchanges
//! trade, sends and routes claim links, packets cross, and shared memory is written. Last, routed
//! packets run on.

use super::{Engine, Thread};
use crate::ir::{Domain, Exchange, Items, Op, OpId, OpKind, Ports, Route, Span};
use crate::machine::fast::{Executors, Need};
use crate::machine::rules::Effects;
use crate::machine::state::event::{Doing, Event};
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::STEPPING;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::exchange::{Exchanging, Trades};
use crate::machine::verbs::overlap::{Overlap, refuse_shared_meeting};
use crate::machine::verbs::route::{Progress, RouteId, Router};
use crate::machine::verbs::step::{self, Ready};
use crate::machine::verbs::{Stepper, Verb, Waiting};

/// Who gives out the links to routed packets in a step.
#[derive(Clone, Copy)]
enum Routing {
    None,
    Stepped,
    Fast,
}

impl Engine {
    pub(super) fn start(&mut self, op: &Op) -> Outcome<Verb> {
        Ok(match &op.kind {
            OpKind::Step(step) => {
                Verb::Step { plan: self.stepper.step_plan(op, step), done: false }
            }
            OpKind::Exchange(exchange) => {
                let plan = self.stepper.exchange_plan(op, exchange);
                Verb::Exchange(Exchanging::start(self.world(), op, plan)?)
            }
            OpKind::Route(route) => Verb::Route(self.start_route(op, route)?),
            _ => unreachable!("the controller runs the other ops"),
        })
    }

    fn start_route(&mut self, op: &Op, route: &Route) -> Outcome<RouteId> {
        let plan = self.stepper.route_plan(op, route);
        let clauses = plan.clauses(self.world())?;
        // Other routes need not be disturbed where this one picks nothing.
        let mut picked = None;
        if let Some(filter) = plan.filter_of_processors()
            && self.stepper.router.is_routing()
        {
            self.prepare(&route.domain, &filter.uses);
            picked = plan.picked_processors(self.world(), filter);
        }
        let domain = picked.as_ref().unwrap_or(&route.domain);
        self.prepare(domain, &plan.starting);
        let id = self.stepper.router.enrol(&self.stepper.world, &plan, clauses);
        if !self.executors.start_route(&mut self.stepper, id) {
            self.stepper.router.set_out(&mut self.stepper.world, id, domain, clauses)?;
            self.executors.measure_grown_loads(&mut self.stepper, op.span)?;
        }
        Ok(id)
    }

    /// Whether the verb is over.
    pub(super) fn finish(&mut self, verb: &Verb) -> Outcome<bool> {
        let &route = match verb {
            Verb::Step { done, .. } => return Ok(*done),
            Verb::Exchange(exchanging) => return Ok(exchanging.is_done()),
            Verb::Route(route) => route,
        };
        match self.stepper.router.progress(self.world(), route) {
            Progress::Going => Ok(false),
            Progress::Over => {
                if self.stepper.router.routes[route.0].plan.route.is_ongoing {
                    self.ask_back(Need::Messages);
                }
                self.stepper.router.finish(&mut self.stepper.world, route);
                self.executors.route_finished(&mut self.stepper);
                Ok(true)
            }
            Progress::Late => {
                self.ask_back(Need::Messages);
                Err(self.stepper.router.late(self.world(), route))
            }
        }
    }

    /// Hands the `ongoing` routes the packets that have come. Returns whether there were any.
    pub(super) fn feed_routes(&mut self) -> Outcome<bool> {
        let mut offered = Router::take_newcomers(self.world_mut());
        if offered.is_empty() {
            return Ok(false);
        }
        let mut claims = Vec::new();
        for id in self.stepper.router.open_routes() {
            let plan = self.stepper.router.routes[id.0].plan.clone();
            self.prepare(&plan.route.domain, &plan.starting);
            claims.push((
                id,
                plan.span,
                self.stepper.router.claim(self.world(), id, &mut offered)?,
            ));
        }
        for (id, span, packets) in claims {
            self.stepper.router.admit(&mut self.stepper.world, id, packets)?;
            self.executors.measure_grown_loads(&mut self.stepper, span)?;
        }
        Ok(true)
    }

    /// Takes at least one step, and none past `until`.
    pub fn advance(&mut self, controller: &mut Thread, until: u64) -> Outcome {
        let world = self.world();
        let within = controller.lasting_loop(world, |verb| Executors::fewest_rounds(world, verb));
        let mut verbs = Vec::new();
        controller.verbs(&mut verbs);
        let first = verbs[0].0.span;
        if world.program().topology.buffers.is_some() {
            let Stepper { world, router, .. } = &mut self.stepper;
            router.enter_buffers(world);
            router.refuse_deadlock(world)?;
        }
        let world = self.world();
        let limit = world.settings.max_steps.unwrap_or(u64::MAX);
        if world.state.now >= limit {
            self.ask_back(Need::Everything);
            let message = format!("the run has not ended within its limit of {limit} steps");
            let hint = "look for a loop that never ends, or raise `--max-steps`";
            return Err(self.world().fault(first, None, message, hint));
        }
        let most = until.min(limit) - world.state.now;
        self.world_mut().profile.turn_to(first);
        if self.executors.take_steps(&mut self.stepper, &mut verbs, within.as_ref(), most) {
            return Ok(());
        }
        let only_routes = verbs.iter().all(|(_, verb)| matches!(verb, Verb::Route(_)));
        if only_routes && self.skip_quiet_steps(most)? {
            return Ok(());
        }
        self.step(&mut verbs, first, only_routes)
    }

    /// While only routes are running: refuses them if they can never end, and else skips up to `most`
    /// steps in which nothing happens. Returns whether there were any.
    fn skip_quiet_steps(&mut self, most: u64) -> Outcome<bool> {
        self.turn_to_routes();
        self.reconsider(self.world().state.now + 1);
        let is_carried = self.executors.is_carrying();
        if let Some(suspicion) = self.stepper.router.suspicion(&self.stepper.world, is_carried) {
            self.ask_back(Need::Everything);
            self.stepper.router.refuse_if_stuck(&self.stepper.world, suspicion)?;
        }
        Ok(!is_carried && self.stepper.router.skip_quiet_steps(&mut self.stepper.world, most))
    }

    /// `first` is blamed for what no one verb did.
    fn step(&mut self, verbs: &mut Waiting, first: Span, only_routes: bool) -> Outcome {
        let world = self.world_mut();
        world.stepping = true;
        if world.is_tracing() {
            let verbs = verbs.iter().map(|(op, _)| Doing::of(world.program(), op)).collect();
            world.trace(|| Event::Step { verbs });
        }

        let domains: Vec<_> = verbs.iter().filter_map(|(op, _)| working_domain(op)).collect();
        let mut rules = Vec::new();
        let mut exchanges = Vec::new();
        for (op, verb) in verbs.iter_mut() {
            match (&op.kind, &mut **verb) {
                (OpKind::Step(step), Verb::Step { plan, done }) => {
                    *done = true;
                    if !step.rule.body.is_empty() {
                        rules.push(Ready::new(op, step, plan.clone()));
                    }
                }
                (OpKind::Exchange(exchange), Verb::Exchange(exchanging)) => {
                    self.world_mut().profile.turn_to(op.span);
                    let is_shared = self.shares_processors((op.id, &exchange.domain), &domains);
                    if self.executors.defer(
                        &mut self.stepper,
                        (op, exchange),
                        exchanging,
                        is_shared,
                    )? {
                        self.warn_router(&exchange.domain, &exchanging.plan.uses);
                    } else {
                        self.prepare(&exchange.domain, &exchanging.plan.uses);
                        exchanges.push((*op, &**exchange, exchanging));
                    }
                }
                _ => {}
            }
        }
        rules.iter().for_each(|rule| self.prepare(rule.domain(), rule.uses()));
        self.check_meetings(&rules, &exchanges)?;
        let is_crowded = self.is_crowded(rules.len() + exchanges.len(), &domains);

        // Everything that reads the state before the step.
        let routing = self.choose_links()?;
        let Stepper { world, pairings, .. } = &mut self.stepper;
        for rule in &mut rules {
            world.profile.turn_to(rule.span());
            rule.read_offers(world)?;
        }
        let mut trades = Vec::new();
        for (op, exchange, exchanging) in exchanges {
            world.profile.turn_to(op.span);
            trades.push(exchanging.decide(world, pairings, op, exchange)?);
        }

        let mut crossings = Vec::new();
        let mut effects = self.act(&rules, &trades, is_crowded, &mut crossings)?;
        self.give_out_links(routing, only_routes, &mut crossings)?;
        let Stepper { world, ledger, arbiter, .. } = &mut self.stepper;
        world.cross(first, &mut crossings, &mut effects.held)?;
        trades.iter().try_for_each(|trades| trades.tidy(world))?;
        arbiter.commit(world, &mut effects, is_crowded)?;
        ledger.clear(&world.program().topology);
        self.executors.measure_all_loads(&mut self.stepper, first)?;
        self.cut(&effects.cuts, rules.iter().map(|rule| &rule.step.rule));

        let world = self.world_mut();
        if !world.state.packets.is_settled() {
            world.state.packets_mut().recycle();
        }
        world.stepping = false;
        world.state.now += 1;
        self.run_on()
    }

    /// Runs the rules and makes the trades, and claims their links.
    fn act(
        &mut self,
        rules: &[Ready],
        trades: &[Trades],
        is_crowded: bool,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome<Effects> {
        let Stepper { world, ledger, .. } = &mut self.stepper;
        let mut overlap = Overlap::new(world, rules, trades);
        let mut effects = Effects::default();
        let every_read = is_crowded || world.program().topology.ports != Ports::All;
        for (index, rule) in rules.iter().enumerate() {
            world.profile.turn_to(rule.span());
            world.profile.ran(rule.span(), STEPPING, 1);
            effects.absorb(overlap.run_rule(world, index, rule, every_read)?);
        }
        for trades in trades {
            world.profile.turn_to(trades.span());
            world.profile.ran(trades.span(), STEPPING, 1);
            trades.claim(world, is_crowded.then_some(&mut *ledger))?;
            let apply = |world: &mut _| trades.apply(world, crossings);
            overlap.run(world, trades.span(), trades.domain(), trades.uses(), apply)?;
        }
        step::claim_links(world, ledger, &mut effects, crossings)?;
        if world.tracing_words {
            let reads = effects.link_reads.iter().map(|read| (read.from, read.reader, 1));
            world.trace_words(reads.chain(trades.iter().flat_map(Trades::compared_only)).collect());
        }
        Ok(effects)
    }

    /// No other verb may use the packets of an exchange that has a `meet`.
    fn check_meetings(
        &self,
        rules: &[Ready],
        exchanges: &[(&Op, &Exchange, &mut Exchanging)],
    ) -> Outcome {
        for (op, exchange, _) in exchanges {
            let (Items::Packets { queue, .. }, Some(_)) = (&exchange.items, &exchange.meet) else {
                continue;
            };
            let others = exchanges.iter().filter(|(other, ..)| other.id != op.id);
            let others =
                others.map(|(_, other, exchanging)| (&other.domain, &exchanging.plan.uses));
            let mut others = others.chain(rules.iter().map(|rule| (rule.domain(), rule.uses())));
            if others.any(|(domain, uses)| {
                uses.queues_read.contains(queue) && domain.overlaps(&exchange.domain)
            }) {
                return refuse_shared_meeting(self.world(), op.span, *queue);
            }
        }
        Ok(())
    }

    /// Whether the verbs of this step can get in each other's way. `stepped` counts its rules and
    /// the exchanges that are not deferred.
    fn is_crowded(&mut self, stepped: usize, domains: &[(OpId, &Domain)]) -> bool {
        // Link loads are counted from the ledger, which only a crowded step fills.
        if self.stepper.router.is_routing() || self.world().counts_link_loads() {
            return stepped > 0;
        }
        // Where links follow axes they stay inside a view, so verbs in separate views cannot meet.
        let stay_inside = self.executable.program.topology.links_follow_axes();
        stepped > 1
            && (!stay_inside || domains.iter().any(|&verb| self.shares_processors(verb, domains)))
    }

    /// Whether another of a step's verbs runs on any of this one's processors.
    fn shares_processors(&mut self, (op, own): (OpId, &Domain), verbs: &[(OpId, &Domain)]) -> bool {
        verbs.iter().any(|&(other, domain)| {
            other != op && *self.overlaps.entry([op, other]).or_insert_with(|| domain.overlaps(own))
        })
    }

    fn turn_to_routes(&mut self) {
        let Stepper { world, router, .. } = &mut self.stepper;
        world.profile.share(|| router.routes.shares());
    }

    /// If need be, has the router forget what it evaluated once. Conditions are tested after `step`.
    fn reconsider(&mut self, step: u64) {
        if self.stepper.router.is_stale(&self.stepper.world) {
            self.ask_back(Need::Messages);
            self.stepper.router.reconsider(&self.stepper.world, step);
        }
    }

    /// Has every message choose its link, and ranks those that must compete.
    fn choose_links(&mut self) -> Outcome<Routing> {
        if !self.stepper.router.is_routing() {
            return Ok(Routing::None);
        }
        self.turn_to_routes();
        self.reconsider(self.world().time());
        self.stepper.router.call_forward(&self.stepper.world);
        let is_fast = self.executors.takes_links(&mut self.stepper);
        let Stepper { world, router, ledger, .. } = &mut self.stepper;
        router.choose_hops(world)?;
        router.send_offers(world, ledger)?;
        if is_fast {
            return self.executors.contest_links(&mut self.stepper).map(|()| Routing::Fast);
        }
        for route in router.routes.under_way().filter(|route| route.under_way > 0) {
            world.profile.ran(route.plan.span, STEPPING, 1);
        }
        router.rank_contested(world).map(|()| Routing::Stepped)
    }

    fn give_out_links(
        &mut self,
        routing: Routing,
        only_routes: bool,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        if let Routing::None = routing {
            return Ok(());
        }
        self.turn_to_routes();
        let Stepper { world, router, ledger, .. } = &mut self.stepper;
        router.prepare_to_cross(world, ledger);
        match (routing, router.map.clone()) {
            (Routing::Stepped, Some(map)) if map.topology.buffers.is_some() => {
                router.move_flits(world, &map, ledger, crossings)?;
                router.note_stillness(only_routes);
                Ok(())
            }
            (Routing::Stepped, Some(map)) => router.grant(world, &map, ledger, crossings),
            _ => self.executors.cross_links(&mut self.stepper),
        }
    }

    fn run_on(&mut self) -> Outcome {
        if !self.stepper.router.is_routing() {
            return Ok(());
        }
        self.reconsider(self.world().state.now);
        match self.stepper.router.run_on(&mut self.stepper.world)? {
            Some(span) => self.executors.measure_grown_loads(&mut self.stepper, span),
            None => Ok(()),
        }
    }
}

/// The processors of a rule that does anything, or of an exchange.
fn working_domain(op: &Op) -> Option<(OpId, &Domain)> {
    match &op.kind {
        OpKind::Step(step) if !step.rule.body.is_empty() => Some((op.id, &step.rule.domain)),
        OpKind::Exchange(exchange) => Some((op.id, &exchange.domain)),
        _ => None,
    }
}
