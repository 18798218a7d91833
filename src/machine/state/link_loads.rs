//! In how many steps each link has carried anything. Only a program that asks has this counted.

use super::World;
use crate::ir::model::Offering;
use crate::ir::{NO_LINK, Word};
use rustc_hash::FxHashMap;

/// By processor and link. A map, since `complete` has far more links than a run can use.
#[derive(Clone, Debug, Default)]
pub struct LinkLoads(FxHashMap<(u32, Word), Load>);

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    steps: u64,
    latest_step: u64,
}

impl LinkLoads {
    pub fn of(&self, node: u32, link: Word) -> u64 {
        self.0.get(&(node, link)).map_or(0, |load| load.steps)
    }

    pub fn highest(&self) -> u64 {
        self.0.values().map(|load| load.steps).max().unwrap_or(0)
    }
}

impl World {
    #[inline]
    pub fn counts_link_loads(&self) -> bool {
        self.state.link_loads.is_some()
    }

    /// Something leaves `from` over its `link` in this step. More calls in one step change nothing.
    #[inline]
    pub fn note_wire(&mut self, from: u32, link: Word) {
        let step = self.time();
        if let Some(loads) = &mut self.state.link_loads {
            let load = loads.0.entry((from, link)).or_default();
            load.steps += u64::from(load.latest_step != step);
            load.latest_step = step;
        }
    }

    /// `reader` gets a word from the `neighbour` over its `link`.
    pub fn note_wire_to(&mut self, reader: u32, link: Word, neighbour: u32) {
        // Against a one-way link, the word leaves by no link of the neighbour's.
        match self.program.topology.back(reader, link) {
            NO_LINK => {}
            back => self.note_wire(neighbour, back),
        }
    }

    /// The words that processors send in this step for the `@`s of a route.
    pub fn note_offered_wires(&mut self, offering: &Offering) {
        if !self.counts_link_loads() {
            return;
        }
        for reader in offering.domain.nodes() {
            for link in 0..self.program.topology.links_at(reader) as Word {
                if let Some(neighbour) =
                    self.state.network.neighbour(&self.program.topology, reader, link)
                    && offering.words(reader, link, neighbour) > 0
                {
                    self.note_wire_to(reader, link, neighbour);
                }
            }
        }
    }
}
