//! The values that a route's processors send for the `@`s of its `hop`s.

use super::Router;
use crate::ir::Word;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::ledger::Ledger;

impl Router {
    /// Takes note of the offers for the next step, and puts their words on the links in this one.
    pub fn send_offers(&mut self, world: &mut World, ledger: &mut Ledger) -> Outcome {
        let running = self.routes.running.iter().copied();
        let offering: Vec<usize> =
            running.filter(|&index| self.routes[index].is_offering()).collect();
        for &index in &offering {
            let route = &mut self.routes[index];
            route.offers = world.offers(&route.plan.offers, &route.plan.route.domain)?;
            ledger.offerings.push(route.plan.offering.clone());
        }
        world.note_offered_wires(&ledger.offerings);
        // The same routes put the same words on the links as in the step before.
        if !offering.iter().eq(&self.offering) {
            self.offering = offering;
            self.note_offered_words(world, ledger)?;
        }
        Ok(())
    }

    /// Finds the fullest link, were there nothing else on it.
    fn note_offered_words(&self, world: &mut World, ledger: &Ledger) -> Outcome {
        let program = world.program.clone();
        let topology = &program.topology;
        let most: usize = ledger.offerings.iter().map(|offering| offering.most_words()).sum();
        for (offering, &index) in ledger.offerings.iter().zip(&self.offering) {
            for reader in offering.domain.nodes() {
                if world.tally.figures.max_words >= most as u64 {
                    return Ok(());
                }
                for link in 0..topology.links_at(reader) as Word {
                    if let Some(neighbour) = world.state.network.neighbour(topology, reader, link) {
                        let words = ledger.offered_to(reader, link, neighbour) as usize;
                        world.note_link_words(
                            self.routes[index].plan.span,
                            neighbour,
                            reader,
                            words,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}
