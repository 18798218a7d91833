//! The links that the rules of a step read over, if nothing else uses them.
//!
//! The ledger would find the same in every such step, so it is worked out once.

use super::reads::{LinkRead, has_two_links};
use super::{Ready, may_exceed};
use crate::ir::{Domain, Link, Ports, ToUsize, Topology, Variable, Word, repeats};
use crate::machine::base::tasks::append;
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::BATCH;
use crate::machine::state::World;
use crate::machine::state::link_loads::Wires;
use crate::machine::verbs::exchange::Cuboid;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A run keeps this many, and then starts afresh.
const MOST_KEPT: Threshold = Threshold::new(1024, 2);
/// Likewise once they name each of the machine's wires this often.
const MOST_PER_WIRE: usize = 4;

#[derive(Debug, Default)]
pub struct Footprint {
    /// The most on one link.
    words: usize,
    /// Empty unless link loads are counted.
    wires: Vec<Link>,
}

#[derive(Clone, Default)]
pub struct Footprints {
    /// By the number of links that were cut, and each rule with the turns of its uniform values.
    known: FxHashMap<Vec<Word>, Arc<Footprint>>,
    wires: usize,
    /// For the many steps that can change no figure.
    empty: Arc<Footprint>,
}

/// The rules of a step that read over links.
struct Readers<'a> {
    world: &'a World,
    rules: Vec<&'a Ready<'a>>,
    /// Whether two of them may read over one link.
    overlap: bool,
}

impl Footprints {
    /// `None` if the reads break a limit, which is for the ledger to report. `overlap` says that two
    /// rules may run at one processor.
    pub fn of(&mut self, world: &World, rules: &[Ready], overlap: bool) -> Option<Arc<Footprint>> {
        let rules: Vec<_> = rules.iter().filter(|rule| rule.uses().across).collect();
        let readers = Readers { world, overlap: overlap && rules.len() > 1, rules };
        if readers.rules.is_empty()
            || readers.add_nothing_to(world.tally.figures.max_words.to_usize())
        {
            return Some(self.empty.clone());
        }
        let mut key = vec![world.tally.figures.links_cut as Word];
        for rule in &readers.rules {
            key.push(rule.op.id.0.into());
            key.extend(
                rule.reads_plan(world).periods.turns(&world.state.registers, world.state.now),
            );
        }
        if let Some(known) = self.known.get(&key) {
            return Some(known.clone());
        }
        let most_wires = MOST_PER_WIRE * world.program().topology.wires();
        if self.known.len() >= MOST_KEPT.get() || self.wires > most_wires {
            *self = Self::default();
        }
        let footprint = Arc::new(readers.footprint()?);
        self.wires += footprint.wires.len();
        self.known.insert(key, footprint.clone());
        Some(footprint)
    }
}

impl Readers<'_> {
    /// Whether the form of the rules shows that they break no limit, and change no figure once a link
    /// has had this many words.
    fn add_nothing_to(&self, words: usize) -> bool {
        let Self { world, rules, overlap } = self;
        self.fit_ports() && !world.counts_link_loads() && !may_exceed(rules, *overlap, 0, words)
    }

    /// Whether their form shows that no processor needs more ports than it has.
    fn fit_ports(&self) -> bool {
        let Self { world, rules, overlap } = self;
        world.program().topology.ports == Ports::All
            || !overlap && rules.iter().all(|rule| rule.reads_plan(world).is_one_to_one)
    }

    /// Processors whose reads tell all that matters of the others': on a machine without an edge, one
    /// is enough along each axis on which the reads do not depend.
    fn sample(&self) -> Option<Domain> {
        let Self { world, rules, .. } = self;
        let topology = &world.program().topology;
        let is_symmetric = topology.has_no_edge()
            && world.state.network.is_whole()
            && !world.counts_link_loads()
            && rules.iter().all(|rule| rule.domain().len() == topology.size());
        (is_symmetric && topology.size() > BATCH.get()).then_some(())?;
        let forms: Vec<_> = rules.iter().map(|rule| &rule.reads_plan(world).form).collect();
        let side = |(axis, &side)| {
            let along = Variable::axis(topology, axis);
            if repeats(&forms, along, 1, Some(world.moment())) { 1 } else { side }
        };
        let sides: Vec<_> = topology.dims.iter().enumerate().map(side).collect();
        let sample = Cuboid::of(topology, rules[0].domain())?.corner(topology, &sides);
        // Otherwise two readers of one port may lie on either side of the sample's border.
        (topology.ports != Ports::One || sample.len() == 1 || self.fit_ports()).then_some(sample)
    }

    fn footprint(&self) -> Option<Footprint> {
        let (world, mut footprint) = (self.world, Footprint::default());
        let topology = &world.program().topology;
        let mut is_sending =
            vec![false; if topology.ports == Ports::One { topology.size() } else { 0 }];
        let wire = |read: &LinkRead| topology.wire_to(read.reader, read.link.into(), read.from);
        let all = || Domain::union(self.rules.iter().map(|rule| rule.domain()));
        for nodes in self.sample().unwrap_or_else(all).chunks(BATCH.get()) {
            let (mut reads, before) = (Vec::new(), footprint.words);
            for rule in &self.rules {
                append(&mut reads, rule.reads_at(world, &nodes.within(rule.domain()), true).ok()?);
            }
            // On a graph, a link may have several names.
            if self.rules.len() > 1 || topology.graph.is_some() {
                reads.sort_by_cached_key(|read| (read.reader, wire(read)));
            }
            (topology.ports == Ports::All || !has_two_links(&reads)).then_some(())?;
            for words in reads.chunk_by(|a, b| a.reader == b.reader && wire(a) == wire(b)) {
                let LinkRead { reader, link, from, .. } = words[0];
                footprint.words = footprint.words.max(words.len());
                if let Some(is_sending) = is_sending.get_mut(from as usize) {
                    (!std::mem::replace(is_sending, true)).then_some(())?;
                }
                if world.counts_link_loads() {
                    footprint.wires.extend(topology.way_back(reader, link.into(), from));
                }
            }
            // Usually the first few processors settle it.
            if footprint.words > before && self.add_nothing_to(footprint.words) {
                break;
            }
        }
        (footprint.words <= topology.words).then_some(footprint)
    }
}

impl Footprint {
    /// The rules have taken their step.
    pub fn count(self: Arc<Self>, world: &mut World) {
        world.tally.note_link_words(self.words);
        if !self.wires.is_empty() {
            world.note_wires(self, 1);
        }
    }
}

impl Wires for Footprint {
    fn visit(&self, _: &Topology, visit: &mut dyn FnMut(Link)) {
        self.wires.iter().copied().for_each(visit)
    }
}
