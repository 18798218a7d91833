//! Compare-exchange: who is paired with whom, and which pairs trade.

mod backlog;
mod bitonic;
mod cache;
mod evaluate;
mod items;
mod lines;
mod network;
mod once;
mod packed;
mod pairing;
mod plan;
mod stream;
mod symmetry;
mod tiling;
mod trades;
mod wave;

pub use backlog::Backlog;
pub use cache::Pairings;
pub use plan::{pair_rule, swap_local};
pub use trades::Trades;

use super::fault::Outcome;
use super::world::World;
use crate::ir::{Exchange, Items, Op, Uses};
use pairing::Pairing;
use plan::Plan;
use std::sync::Arc;

/// An exchange that has started.
#[derive(Clone)]
pub struct Exchanging {
    plan: Arc<Plan>,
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
        Ok(Self {
            plan: Plan::of(world, op, exchange),
            slots: slots as usize,
            taken: 0,
            pairing: None,
        })
    }

    pub fn is_done(&self) -> bool {
        self.taken == self.slots
    }

    pub fn uses(&self) -> &Uses {
        &self.plan.uses
    }

    /// Whether its steps must be taken one by one, but who is paired is known beforehand.
    pub fn suits_lattice(world: &World, op: &Op, exchange: &Exchange) -> bool {
        let plan = Plan::of(world, op, exchange);
        !plan.may_run_behind && !plan.reads_items && plan.words <= world.program().topology.words
    }

    /// What the pairing depends on.
    pub fn pairing_uses(&self) -> &Uses {
        &self.plan.ends.uses
    }

    /// The words on a link in the next step, or `None` if the step will fail.
    pub fn link_words(&mut self, world: &mut World, op: &Op, exchange: &Exchange) -> Option<usize> {
        let pairing = self.pairing(world, op, exchange).ok()?;
        Some(if pairing.tile.is_empty() { 0 } else { self.plan.words })
    }

    /// Counts a step that was taken elsewhere.
    pub fn count_step(&mut self) {
        self.taken += 1;
    }

    /// Works out the next step from the state before it.
    pub fn decide<'a>(
        &mut self,
        world: &mut World,
        op: &'a Op,
        exchange: &'a Exchange,
    ) -> Outcome<Trades<'a>> {
        let pairing = self.pairing(world, op, exchange)?;
        self.taken += 1;
        Trades::decide(world, op, exchange, self.plan.clone(), pairing, self.slots, self.taken == 1)
    }

    fn pairing(
        &mut self,
        world: &mut World,
        op: &Op,
        exchange: &Exchange,
    ) -> Outcome<Arc<Pairing>> {
        match &self.pairing {
            Some(pairing) => Ok(pairing.clone()),
            None => Ok(self.pairing.insert(self.plan.pairing(world, op, exchange)?).clone()),
        }
    }
}
