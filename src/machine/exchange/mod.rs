//! Compare-exchange: who is paired with whom, and which pairs trade.

mod pairing;
mod plan;
mod trades;

pub use plan::Plan;
pub use trades::Trades;

use super::fault::Outcome;
use super::world::World;
use crate::ir::{Exchange, Items, Op};
use pairing::Pairing;
use std::sync::Arc;

/// An exchange that has started.
#[derive(Clone)]
pub struct Exchanging {
    /// How many steps it takes.
    slots: usize,
    taken: usize,
    /// Fixed in the first step.
    pairing: Option<Arc<Pairing>>,
}

impl Exchanging {
    pub fn start(world: &World, op: &Op, exchange: &Exchange) -> Outcome<Self> {
        let slots = match &exchange.items {
            Items::Places { .. } => 1,
            Items::Packets { slots, .. } => world.uniform(op.id, 0, slots)?,
        };
        if slots < 1 {
            return Err(world.fault(
                op.span,
                None,
                format!("`slots` is {slots}"),
                "an exchange needs at least one slot",
            ));
        }
        Ok(Self { slots: slots as usize, taken: 0, pairing: None })
    }

    pub fn is_done(&self) -> bool {
        self.taken == self.slots
    }

    /// Works out the next step from the state before it.
    pub fn decide<'a>(
        &mut self,
        world: &mut World,
        op: &'a Op,
        exchange: &'a Exchange,
    ) -> Outcome<Trades<'a>> {
        let plan = Plan::of(world, op, exchange);
        let pairing = match &self.pairing {
            Some(pairing) => pairing.clone(),
            None => self.pairing.insert(plan.pairing(world, op, exchange)?).clone(),
        };
        self.taken += 1;
        Trades::decide(world, op, exchange, plan, pairing, self.slots, self.taken == 1)
    }
}
