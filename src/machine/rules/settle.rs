//! Before and after a run of kernels: what they may touch, and taking in what they did.

use super::env::{Effects, Env, Observed, Offers, Reach};
use crate::machine::base::counting::sort_by_small_key;
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Failure, Halt, Outcome};
use std::sync::Arc;

impl World {
    /// An empty record of what kernels do, for [`Self::env`] and then [`Self::settle`].
    pub fn effects(&self) -> Effects {
        let mut effects = Effects::default();
        (effects.tracing, effects.tracing_fields) =
            (self.is_tracing(), self.is_tracing() && self.announced);
        effects
    }

    /// Lets kernels read and change anything.
    pub fn env<'a>(&'a mut self, offers: &'a Offers, effects: &'a mut Effects) -> Env<'a> {
        let (program, settings) = (&self.program, &self.settings);
        Env {
            program,
            settings,
            stream: self.stream,
            reach: Reach::Whole(&mut self.state),
            offers,
            effects,
        }
    }

    /// Lets kernels that change nothing read anything, from any thread.
    pub fn read_only_env<'a>(&'a self, offers: &'a Offers, effects: &'a mut Effects) -> Env<'a> {
        let reach = Reach::Part { state: &self.state, first: 0, owned: Vec::new() };
        Env {
            program: self.program(),
            settings: &self.settings,
            stream: self.stream,
            reach,
            offers,
            effects,
        }
    }

    /// Ends a run of kernels: reports the first failure, numbers new packets, counts and traces.
    /// Handles of dropped packets may be reused afterwards, or after the step.
    pub fn settle(&mut self, effects: &mut Effects) -> Outcome {
        if !self.state.packets.is_settled() {
            let is_stepping = self.stepping;
            let packets = self.state.packets_mut();
            packets.number();
            // The other verbs of a step may still name a packet that this one has dropped.
            if !is_stepping {
                packets.recycle();
            }
        }
        self.check(effects)?;
        let figures = &mut self.tally.figures;
        figures.random_draws += std::mem::take(&mut effects.random_draws);
        figures.decodes += std::mem::take(&mut effects.decodes);
        figures.rom_reads += std::mem::take(&mut effects.rom_reads);
        self.collect(&mut effects.observed);
        effects.events.sort_by_key(|&(order, _)| order);
        for (_, event) in effects.events.drain(..) {
            let event = event.with_serial(&self.state.packets);
            self.trace(|| event);
        }
        Ok(())
    }

    /// Empties `observed` into the collections, in order of rank.
    pub fn collect(&mut self, observed: &mut Vec<Observed>) {
        if !observed.is_sorted_by_key(|it| it.rank) {
            sort_by_small_key(observed, |it| it.rank);
        }
        for alike in observed.chunk_by(|a, b| a.collection == b.collection) {
            let collection = &mut self.state.collections[alike[0].collection.index()];
            Arc::make_mut(collection).extend(alike.iter().map(|it| it.value));
        }
        observed.clear();
    }

    /// Fails with the failure of the lowest processor, and there of the lowest packet.
    pub fn check(&self, effects: &Effects) -> Outcome {
        let serial = |failure: &Failure| {
            failure.packet.map(|packet| self.state.packets.serial[packet as usize])
        };
        let Some(failure) =
            effects.failures.iter().min_by_key(|failure| (failure.node, serial(failure)))
        else {
            return Ok(());
        };
        if effects.failures.iter().any(|failure| matches!(failure.cause, Cause::Interrupted)) {
            return Err(Halt::Interrupted);
        }
        let (message, hint) = failure.cause.explain(self.program());
        let packet =
            serial(failure).map_or(String::new(), |serial| format!(" for packet {serial}"));
        let message =
            format!("{message}, at {}{packet}", self.program().topology.describe(failure.node));
        Err(self.fault(failure.span, Some(failure.node), message, hint))
    }
}
