//! In how many steps each link has carried anything. Only a program that asks has this counted.

use super::World;
use super::network::Network;
use crate::ir::model::Offering;
use crate::ir::{Link, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use bytemuck::{Zeroable, zeroed_vec};
use rustc_hash::FxHashMap;
use std::fmt::Debug;
use std::sync::Arc;

/// The most links of a processor that have places in a list. `complete` has far more than a run can use.
const LISTED: Threshold = Threshold::new(16, 1);

/// The most sets of links whose steps are put off.
const MOST_OWED: Threshold = Threshold::new(64, 2);

/// Links that are used together, step after step.
pub trait Wires: Debug + Send + Sync {
    fn visit(&self, topology: &Topology, visit: &mut dyn FnMut(Link));
}

#[derive(Clone, Debug, Default)]
pub struct LinkLoads {
    /// By processor, then by the links below `width`.
    listed: Vec<Load>,
    width: usize,
    others: FxHashMap<(u32, Word), Load>,
    offers: Offers,
    /// Each with the steps that have yet to be added to its links.
    owed: Vec<(Arc<dyn Wires>, u64)>,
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
                    && let Some(back) = topology.way_back(reader, link, neighbour)
                {
                    self.load_mut(topology, back.from, back.number.into()).is_offered = true;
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

    /// These links are used in this many steps, in which nothing else notes them.
    pub fn note_wires(&mut self, wires: Arc<dyn Wires>, steps: u64) {
        let Some(LinkLoads { owed, .. }) = &mut self.state.link_loads else { return };
        match owed.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &wires)) {
            Some((_, so_far)) => *so_far += steps,
            None => owed.push((wires, steps)),
        }
        // Links that nobody else remembers will not come again, and take much memory.
        if owed.len() > MOST_OWED.get() || owed.iter().any(|it| Arc::strong_count(&it.0) == 1) {
            self.settle_link_loads();
        }
    }

    /// Needed before the loads are read.
    pub fn settle_link_loads(&mut self) {
        let (Some(loads), topology) = (&mut self.state.link_loads, &self.program.topology) else {
            return;
        };
        for (wires, steps) in std::mem::take(&mut loads.owed) {
            wires.visit(topology, &mut |link| {
                loads.load_mut(topology, link.from, link.number.into()).steps += steps
            });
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
