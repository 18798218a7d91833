//! In how many steps each link has carried anything. Only a program that asks has this counted.

use super::World;
use super::network::Network;
use crate::ir::model::Offering;
use crate::ir::{NO_LINK, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use bytemuck::{Zeroable, zeroed_vec};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The most links of a processor that have places in a list. `complete` has far more than a run can use.
const LISTED: Threshold = Threshold::new(16, 1);

#[derive(Clone, Debug, Default)]
pub struct LinkLoads {
    /// By processor, then by the links below `width`.
    listed: Vec<Load>,
    width: usize,
    others: FxHashMap<(u32, Word), Load>,
    offers: Offers,
}

/// What routes send for their `@`s takes the same links step after step, so it is counted once for all.
#[derive(Clone, Debug, Default)]
struct Offers {
    offerings: Vec<Arc<Offering>>,
    links_cut: u64,
    steps: u64,
    latest_step: u64,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct Load {
    /// But for the steps of the [`Offers`], if it `is_offered`.
    steps: u64,
    latest_step: u64,
    is_offered: bool,
}

impl LinkLoads {
    #[inline]
    fn place(&self, node: u32, link: Word) -> Option<usize> {
        let link = usize::try_from(link).ok().filter(|&link| link < self.width)?;
        (node as usize).checked_mul(self.width)?.checked_add(link)
    }

    fn steps(&self, load: &Load) -> u64 {
        load.steps + if load.is_offered { self.offers.steps } else { 0 }
    }

    #[inline]
    fn load_mut(&mut self, topology: &Topology, from: u32, link: Word) -> &mut Load {
        if self.listed.is_empty() {
            self.width = topology.links().min(LISTED.get());
            self.listed = zeroed_vec(topology.size() * self.width);
        }
        match self.place(from, link) {
            Some(place) => &mut self.listed[place],
            None => self.others.entry((from, link)).or_default(),
        }
    }

    /// Marks the links over which neighbours send any words for an offering.
    fn mark_offered(&mut self, topology: &Topology, network: &Network, offering: &Offering) {
        for reader in offering.domain.nodes() {
            for link in 0..topology.links_at(reader) as Word {
                if let Some(neighbour) = network.neighbour(topology, reader, link)
                    && offering.words(reader, link, neighbour) > 0
                    && let back = topology.back(reader, link)
                    && back != NO_LINK
                {
                    self.load_mut(topology, neighbour, back).is_offered = true;
                }
            }
        }
    }

    pub fn of(&self, node: u32, link: Word) -> u64 {
        let listed = self.place(node, link).and_then(|place| self.listed.get(place));
        listed.or_else(|| self.others.get(&(node, link))).map_or(0, |load| self.steps(load))
    }

    pub fn highest(&self) -> u64 {
        self.listed
            .iter()
            .chain(self.others.values())
            .map(|load| self.steps(load))
            .max()
            .unwrap_or(0)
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
            let are_offers_sent = loads.offers.latest_step == step;
            let load = loads.load_mut(&self.program.topology, from, link);
            load.steps +=
                u64::from(load.latest_step != step && !(load.is_offered && are_offers_sent));
            load.latest_step = step;
        }
    }

    /// The link has carried something in this many steps that are over, and were not noted.
    #[inline]
    pub fn add_link_load(&mut self, from: u32, link: Word, steps: u64) {
        if let Some(loads) = &mut self.state.link_loads {
            loads.load_mut(&self.program.topology, from, link).steps += steps;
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

    /// Before anything else leaves in this step: the words that processors send for the `@`s of routes.
    pub fn note_offered_wires(&mut self, offerings: &[Arc<Offering>]) {
        let (step, links_cut, topology) =
            (self.time(), self.tally.figures.links_cut, &self.program.topology);
        let Some(loads) = self.state.link_loads.as_mut().filter(|_| !offerings.is_empty()) else {
            return;
        };
        let is_same =
            loads.offers.offerings.iter().map(Arc::as_ptr).eq(offerings.iter().map(Arc::as_ptr));
        if !is_same || loads.offers.links_cut != links_cut {
            let fresh = Offers { offerings: offerings.to_vec(), links_cut, ..Offers::default() };
            let Offers { steps, .. } = std::mem::replace(&mut loads.offers, fresh);
            for load in loads.listed.iter_mut().chain(loads.others.values_mut()) {
                load.steps += if std::mem::take(&mut load.is_offered) { steps } else { 0 };
            }
            for offering in offerings {
                loads.mark_offered(topology, &self.state.network, offering);
            }
        }
        (loads.offers.steps, loads.offers.latest_step) = (loads.offers.steps + 1, step);
    }
}
