//! The links that a rule reads over, in a step in which nothing else uses them.
//!
//! The ledger would find the same in every such step, so it is worked out once.

use super::Ready;
use super::reads::{LinkRead, has_two_links};
use crate::ir::{Link, OpId, Ports, ToUsize, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::BATCH;
use crate::machine::state::World;
use crate::machine::state::link_loads::Wires;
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
    /// By rule, the number of links that were cut, and the turns of the uniform values.
    known: FxHashMap<(OpId, u64, Vec<Word>), Arc<Footprint>>,
    wires: usize,
    /// For the many rules that can change no figure.
    empty: Arc<Footprint>,
}

impl Footprints {
    /// `None` if the reads break a limit, which is for the ledger to report.
    pub fn of(&mut self, world: &World, rule: &Ready) -> Option<Arc<Footprint>> {
        let (record, topology) = (world.tally.figures.max_words, &world.program().topology);
        if !rule.uses().across
            || rule.plan.most_words <= record.to_usize() && do_only_words_matter(world, rule)
        {
            return Some(self.empty.clone());
        }
        let turns = rule.reads_plan(world).periods.turns(&world.state.registers, world.state.now);
        let key = (rule.op.id, world.tally.figures.links_cut, turns.collect());
        if let Some(known) = self.known.get(&key) {
            return Some(known.clone());
        }
        if self.known.len() >= MOST_KEPT.get() || self.wires > MOST_PER_WIRE * topology.wires() {
            *self = Self::default();
        }
        let footprint = Arc::new(Footprint::new(world, rule)?);
        self.wires += footprint.wires.len();
        self.known.insert(key, footprint.clone());
        Some(footprint)
    }
}

fn do_only_words_matter(world: &World, rule: &Ready) -> bool {
    let ports = world.program().topology.ports;
    !world.counts_link_loads() && (ports == Ports::All || rule.reads_plan(world).is_one_to_one)
}

impl Footprint {
    fn new(world: &World, rule: &Ready) -> Option<Self> {
        let (topology, mut footprint) = (&world.program().topology, Self::default());
        let only_words = do_only_words_matter(world, rule);
        let has_one_port = topology.ports == Ports::One && !only_words;
        // By sender: who reads it.
        let mut readers = vec![None; if has_one_port { topology.size() } else { 0 }];
        for nodes in rule.domain().chunks(BATCH.get()) {
            let mut reads = rule.reads_at(world, &nodes, true).ok()?;
            (topology.ports == Ports::All || !has_two_links(&reads)).then_some(())?;
            if topology.graph.is_some() {
                // There a link may have several names.
                reads.sort_by_key(|read| (read.reader, read.from));
            }
            let wire = |read: &LinkRead| topology.wire_to(read.reader, read.link.into(), read.from);
            for words in reads.chunk_by(|a, b| a.reader == b.reader && wire(a) == wire(b)) {
                let LinkRead { reader, link, from, .. } = words[0];
                footprint.words = footprint.words.max(words.len());
                if has_one_port {
                    readers[from as usize].replace(reader).is_none().then_some(())?;
                }
                if world.counts_link_loads() {
                    footprint.wires.extend(topology.way_back(reader, link.into(), from));
                }
            }
            // Usually the first few processors settle it.
            if only_words && footprint.words == rule.plan.most_words {
                break;
            }
        }
        (footprint.words <= topology.words).then_some(footprint)
    }

    /// The rule has taken its step.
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
