//! The verbs, as plainly defined: stepping. It can run any program, and fast executors are held to it.

pub mod crossing;
pub mod exchange;
pub mod ledger;
pub mod memory;
pub mod offerings;
pub mod overlap;
pub mod route;
pub mod step;

use crate::ir::{Exchange, Op, OpId, Route, Step};
use crate::machine::base::memo::Memo;
use crate::machine::state::World;
use exchange::{ExchangePlan, Exchanging, Pairings, SharedPairings};
use ledger::Ledger;
use memory::Arbiter;
use route::{RouteId, RoutePlan, Router};
use std::sync::Arc;
use step::{Footprints, StepPlan};

/// The world, and what the verbs keep from step to step.
#[derive(Clone)]
pub struct Stepper {
    pub world: World,
    pub plans: Arc<Plans>,
    pub pairings: Pairings,
    pub footprints: Footprints,
    pub router: Router,
    pub ledger: Ledger,
    pub arbiter: Arbiter,
}

/// The verbs of one program, each compiled when it is first reached. Its runs share them.
#[derive(Default)]
pub struct Plans {
    steps: Memo<OpId, StepPlan>,
    exchanges: Memo<OpId, ExchangePlan>,
    routes: Memo<OpId, RoutePlan>,
    pairings: SharedPairings,
}

/// A verb that has started.
#[derive(Clone)]
pub enum Verb {
    Step { plan: Arc<StepPlan>, done: bool },
    Exchange(Exchanging),
    Route(RouteId),
}

/// The verbs that wait for a step, in written order.
pub type Waiting<'a> = [(&'a Op, &'a mut Verb)];

impl Stepper {
    pub fn new(world: World, plans: Arc<Plans>) -> Self {
        Self {
            world,
            plans,
            pairings: Pairings::default(),
            footprints: Footprints::default(),
            router: Router::default(),
            ledger: Ledger::default(),
            arbiter: Arbiter::default(),
        }
    }

    pub fn step_plan(&self, op: &Op, step: &Step) -> Arc<StepPlan> {
        self.plans.steps.get(&op.id, || StepPlan::new(&self.world.program, op, step))
    }

    pub fn exchange_plan(&self, op: &Op, exchange: &Exchange) -> Arc<ExchangePlan> {
        let make = || ExchangePlan::new(&self.world.program, op, exchange, &self.plans.pairings);
        self.plans.exchanges.get(&op.id, make)
    }

    pub fn route_plan(&self, op: &Op, route: &Route) -> Arc<RoutePlan> {
        self.plans.routes.get(&op.id, || RoutePlan::new(&self.world.program, op, route))
    }
}
