//! Routes.

use super::clock::Crossing;
use super::fault::Outcome;
use super::ledger::Ledger;
use super::world::World;
use crate::ir::{Domain, Op, Route, Uses};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouteId(usize);

/// Every route under way.
#[derive(Clone, Default)]
pub struct Router {}

impl Router {
    /// Picks the packets and runs them on to their first travel.
    pub fn start(&mut self, world: &mut World, op: &Op, _route: &Route) -> Outcome<RouteId> {
        Err(world.fault(op.span, None, "routes are not built yet", ""))
    }

    pub fn is_routing(&self) -> bool {
        false
    }

    /// Between steps: whether the route is over; if so it is forgotten, and its barrier counted.
    pub fn finish(&mut self, _world: &mut World, _route: RouteId) -> Outcome<bool> {
        Ok(true)
    }

    /// When every other branch is idle: takes up to `steps` whole steps, stopping when a route is
    /// over, and returns how many; with 0 the clock takes one step by the three calls below.
    pub fn leap(&mut self, _world: &mut World, _steps: u64) -> Outcome<u64> {
        Ok(0)
    }

    /// A step begins: reads whatever must be read before the other verbs change the state.
    pub fn plan(&mut self, _world: &mut World) -> Outcome {
        Ok(())
    }

    /// Gives out the links that the ledger leaves. The clock moves, counts and traces `crossings`.
    pub fn choose(
        &mut self,
        _world: &mut World,
        _ledger: &Ledger,
        _crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        Ok(())
    }

    /// The crossings are done and measured, and the clock has advanced.
    pub fn run_on(&mut self, _world: &mut World) -> Outcome {
        Ok(())
    }

    /// Code with these uses is about to run on `domain`: makes what it can touch exact.
    pub fn expose(&mut self, _world: &mut World, _domain: &Domain, _uses: &Uses) -> Outcome {
        Ok(())
    }

    /// Makes all state and figures exact.
    pub fn materialise(&mut self, _world: &mut World) -> Outcome {
        Ok(())
    }
}
