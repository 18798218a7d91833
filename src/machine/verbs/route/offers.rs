//! The values that a route's processors send for the `@`s of its `hop`s.

use super::Router;
use crate::ir::Word;
use crate::machine::rules::Offers;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::ledger::Ledger;
use crate::machine::verbs::offerings::Offerings;
use std::sync::Arc;

impl Router {
    /// Takes note of the offers for the next step, and puts their words on the links in this one.
    pub fn send_offers(&mut self, world: &mut World, ledger: &mut Ledger) -> Outcome {
        let running = self.routes.running.iter().copied();
        let offering: Vec<usize> =
            running.filter(|&index| self.routes[index].is_offering()).collect();
        // Mostly, the same routes put the same words on the links as in the step before.
        let is_new = !offering.iter().eq(&self.offering);
        if is_new {
            let all = offering.iter().map(|&index| self.routes[index].plan.offering.clone());
            (ledger.offerings, self.offering) = (Arc::new(Offerings::new(all.collect())), offering);
        }
        self.take_offers(world, &ledger.offerings)?;
        world.note_offered_wires(&ledger.offerings.all);
        if is_new { self.note_offered_words(world, &ledger.offerings) } else { Ok(()) }
    }

    /// Steps without routes do not ask for offers.
    pub fn withdraw_offers_if_idle(&mut self, ledger: &mut Ledger) {
        if !self.is_routing() {
            (ledger.offerings, self.offering) = Default::default();
        }
    }

    /// The routes that have their processors to themselves share their columns.
    fn take_offers(&mut self, world: &mut World, offerings: &Offerings) -> Outcome {
        let mut apart = Vec::new();
        for (&index, overlaps) in self.offering.iter().zip(offerings.overlapping()) {
            let route = &mut self.routes[index];
            route.offers = Offers::default();
            match overlaps {
                true => {
                    route.offers = world.offers(&route.plan.offers, &route.plan.route.domain)?
                }
                false => apart.push(index),
            }
        }
        let plans = apart.iter().map(|&index| &self.routes[index].plan);
        let wanted: Vec<_> = plans.map(|plan| (&plan.offers[..], &plan.route.domain)).collect();
        for (index, offers) in apart.iter().zip(world.offers_apart(&wanted)?) {
            self.routes[*index].offers = offers;
        }
        Ok(())
    }

    /// Finds the fullest link, were there nothing else on it.
    fn note_offered_words(&self, world: &mut World, offerings: &Offerings) -> Outcome {
        let program = world.program.clone();
        let topology = &program.topology;
        for (offering, &index) in offerings.all.iter().zip(&self.offering) {
            for reader in offering.domain.nodes() {
                if world.tally.figures.max_words >= offerings.most_words.into() {
                    return Ok(());
                }
                for link in 0..topology.links_at(reader) as Word {
                    if let Some(neighbour) = world.state.network.neighbour(topology, reader, link) {
                        let words = offerings.words(reader, link, neighbour) as usize;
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
