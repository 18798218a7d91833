//! Compare-exchange: who is paired with whom, and which pairs trade.

mod cache;
pub mod evaluate;
pub mod lines;
pub mod pairing;
mod plan;
mod tiling;
mod trades;

pub use cache::{Pairings, SharedPairings};
pub use plan::{ExchangePlan, Subject, pair_rule, swap_local};
pub use tiling::Cuboid;
pub use trades::Trades;

use crate::ir::{Exchange, Op, ToUsize};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use pairing::Pairing;
use std::sync::Arc;

/// An exchange that has started.
#[derive(Clone)]
pub struct Exchanging {
    pub plan: Arc<ExchangePlan>,
    /// How many steps it takes.
    pub slots: usize,
    pub taken: usize,
    /// Fixed in the first step.
    pub pairing: Option<Arc<Pairing>>,
}

/// An exchange that waits for a step.
pub type Running<'a, 'b> = (&'a Op, &'a Exchange, &'b mut Exchanging);

impl Exchanging {
    pub fn start(world: &World, op: &Op, plan: Arc<ExchangePlan>) -> Outcome<Self> {
        let slots = plan.slots.value(world)?;
        if slots < 1 {
            return Err(world.fault(
                op.span,
                None,
                format!("`slots` is {slots}"),
                "an exchange needs at least one slot",
            ));
        }
        Ok(Self { plan, slots: slots.to_usize(), taken: 0, pairing: None })
    }

    pub fn is_done(&self) -> bool {
        self.taken == self.slots
    }

    /// Works out the next step from the state before it. `is_shared` says that another verb of the
    /// step runs on its processors.
    pub fn decide<'a>(
        &mut self,
        world: &mut World,
        pairings: &mut Pairings,
        (op, exchange): (&'a Op, &'a Exchange),
        is_shared: bool,
    ) -> Outcome<Trades<'a>> {
        let pairing = self.pairing(world, pairings, op, exchange)?;
        self.taken += 1;
        Trades::decide(world, (op, exchange), self, pairing, is_shared)
    }

    pub fn pairing(
        &mut self,
        world: &World,
        pairings: &mut Pairings,
        op: &Op,
        exchange: &Exchange,
    ) -> Outcome<Arc<Pairing>> {
        match &self.pairing {
            Some(pairing) => Ok(pairing.clone()),
            None => {
                Ok(self.pairing.insert(self.plan.pairing(world, pairings, op, exchange)?).clone())
            }
        }
    }
}
