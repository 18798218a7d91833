//! In how many steps each link has carried anything. Only a program that asks has this counted.

use super::World;
use crate::ir::model::Offering;
use crate::ir::{NO_LINK, Word};
use crate::machine::base::thresholds::Threshold;
use bytemuck::{Zeroable, zeroed_vec};
use rustc_hash::FxHashMap;

/// The most links of a processor that have places in a list. `complete` has far more than a run can use.
const LISTED: Threshold = Threshold::new(16, 1);

#[derive(Clone, Debug, Default)]
pub struct LinkLoads {
    /// By processor, then by the links below `width`.
    listed: Vec<Load>,
    width: usize,
    others: FxHashMap<(u32, Word), Load>,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct Load {
    steps: u64,
    latest_step: u64,
}

impl LinkLoads {
    #[inline]
    fn place(&self, node: u32, link: Word) -> Option<usize> {
        let link = usize::try_from(link).ok().filter(|&link| link < self.width)?;
        (node as usize).checked_mul(self.width)?.checked_add(link)
    }

    pub fn of(&self, node: u32, link: Word) -> u64 {
        let listed = self.place(node, link).and_then(|place| self.listed.get(place));
        listed.or_else(|| self.others.get(&(node, link))).map_or(0, |load| load.steps)
    }

    pub fn highest(&self) -> u64 {
        self.listed.iter().chain(self.others.values()).map(|load| load.steps).max().unwrap_or(0)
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
            if loads.listed.is_empty() {
                loads.width = self.program.topology.links().min(LISTED.get());
                loads.listed = zeroed_vec(self.program.topology.size() * loads.width);
            }
            let load = match loads.place(from, link) {
                Some(place) => &mut loads.listed[place],
                None => loads.others.entry((from, link)).or_default(),
            };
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
