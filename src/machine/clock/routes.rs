//! What the clock does for routes: at their start, between steps, and at three points within each.

use super::Engine;
use crate::ir::{Op, Route};
use crate::machine::fast::{Need, Others};
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::STEPPING;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::route::changing::Change;
use crate::machine::verbs::route::{Progress, RouteId, Router};

/// Who gives out the links to routed packets in a step.
#[derive(Clone, Copy)]
pub(super) enum Routing {
    None,
    Stepped,
    Fast,
}

impl Engine {
    pub(super) fn start_route(&mut self, op: &Op, route: &Route) -> Outcome<RouteId> {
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

    /// Hands the `ongoing` routes the packets that have come. Returns whether there were any.
    pub(super) fn feed_routes(&mut self) -> Outcome<bool> {
        let mut offered = Router::take_newcomers(self.world_mut());
        if offered.is_empty() {
            return Ok(false);
        }
        let mut claims = Vec::new();
        for id in self.stepper.router.open_routes() {
            let plan = self.stepper.router.routes[id.0].plan.clone();
            self.prepare(&plan.route.domain, &plan.admitting);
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

    /// While only routes are running: refuses them if they can never end, and else skips up to `most`
    /// steps in which nothing happens. Returns whether there were any.
    pub(super) fn skip_quiet_steps(&mut self, most: u64) -> Outcome<bool> {
        self.turn_to_routes();
        self.reconsider(self.world().state.now + 1);
        let is_carried = self.executors.is_carrying();
        if let Some(suspicion) = self.stepper.router.suspicion(&self.stepper.world, is_carried) {
            self.ask_back(Need::Everything);
            self.stepper.router.refuse_if_stuck(&self.stepper.world, suspicion)?;
        }
        Ok(!is_carried && self.stepper.router.skip_quiet_steps(&mut self.stepper.world, most))
    }

    fn turn_to_routes(&mut self) {
        let Stepper { world, router, .. } = &mut self.stepper;
        world.profile.share(|| router.routes.shares());
    }

    /// If need be, has the router forget what it evaluated once. Conditions are tested after `step`.
    fn reconsider(&mut self, step: u64) {
        let Some(change) = self.stepper.router.change(&self.stepper.world) else { return };
        if change > Change::Conditions {
            self.ask_back(Need::Choices);
            self.stepper.router.choose_again();
        }
        self.stepper.router.test_again(&self.stepper.world, step, change);
    }

    /// Has every message choose its link, and ranks those that must compete.
    pub(super) fn choose_links(&mut self, others: Others) -> Outcome<Routing> {
        if !self.stepper.router.is_routing() {
            return Ok(Routing::None);
        }
        self.turn_to_routes();
        self.reconsider(self.world().time());
        self.stepper.router.call_forward(&self.stepper.world);
        let is_fast = self.executors.takes_links(&mut self.stepper, others);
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

    pub(super) fn give_out_links(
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
        let sent = crossings.len();
        match (routing, router.map.clone()) {
            (Routing::Stepped, Some(map)) if map.topology.buffers.is_some() => {
                router.move_flits(world, &map, ledger, crossings)?;
                router.note_stillness(only_routes);
            }
            (Routing::Stepped, Some(map)) => router.grant(world, &map, ledger, crossings)?,
            _ => return self.executors.cross_links(&mut self.stepper),
        }
        if self.executors.carry(&mut self.stepper, &crossings[sent..]) {
            crossings.truncate(sent);
        }
        Ok(())
    }

    pub(super) fn run_on(&mut self) -> Outcome {
        if !self.stepper.router.is_routing() {
            return Ok(());
        }
        self.reconsider(self.world().state.now);
        self.executors.end_step(&mut self.stepper);
        match self.stepper.router.run_on(&mut self.stepper.world)? {
            Some(span) => self.executors.measure_grown_loads(&mut self.stepper, span),
            None => Ok(()),
        }
    }

    /// Whether the route is over.
    pub(super) fn finish_route(&mut self, route: RouteId) -> Outcome<bool> {
        match self.stepper.router.progress(self.world(), route) {
            Progress::Going => Ok(false),
            Progress::Over => {
                if self.stepper.router.routes[route.0].plan.route.is_ongoing {
                    self.ask_back(Need::Messages);
                }
                let Stepper { world, router, ledger, .. } = &mut self.stepper;
                router.finish(world, route);
                router.withdraw_offers_if_idle(ledger);
                self.executors.route_finished(&mut self.stepper);
                Ok(true)
            }
            Progress::Late => {
                self.ask_back(Need::Messages);
                Err(self.stepper.router.late(self.world(), route))
            }
        }
    }

    /// Before a step.
    pub(super) fn tend_buffers(&mut self) -> Outcome {
        let Stepper { world, router, .. } = &mut self.stepper;
        if world.program().topology.buffers.is_none() {
            return Ok(());
        }
        router.enter_buffers(world);
        router.refuse_deadlock(world)
    }
}
