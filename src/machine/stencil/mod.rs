//! The fast path for rules that repeat: stencils and exchanges on grids, and pointer jumping on PRAMs.
//!
//! The rules of a loop become one [`graph`]. The ranges of its values pick the narrowest lanes that
//! hold them, down to single bits, and it is compiled to [`code`] for the tiles of a [`layout`]. The
//! state then stays packed until other code needs it, and each step is [`run`] only where something
//! has changed. A step that would fail, or outgrow its lanes, is left to the interpreter untouched.

mod code;
mod graph;
mod layout;
mod run;

use super::exchange::Exchanging;
use super::world::World;
use crate::ir::{Block, Kind, Op, OpId, OpKind, RegisterId, Storage, Uses, Word};
use graph::{Counts, Graph, Source};
use run::Lattice;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Packing costs about a step of the interpreter, so a loop must have this many rounds to go.
pub const FEWEST_ROUNDS: u64 = 4;
/// A plain exchange is cheap beside the size of its graph, so it needs this many rounds times processors.
pub const FEWEST_EXCHANGED: u64 = 1 << 15;
/// After this many lattices in a row that did not last that long, a loop gets no more.
const MOST_SETBACKS: u32 = 4;

#[derive(Clone, Default)]
pub struct Stencils {
    current: Option<Current>,
    /// By loop.
    setbacks: FxHashMap<OpId, u32>,
}

#[derive(Clone)]
struct Current {
    lattice: Lattice,
    within: OpId,
    steps: u64,
    /// What the loop's own variables start as.
    zeros: Option<Arc<Vec<Word>>>,
}

/// Consecutive ops, of which the last is a loop.
pub struct Stretch {
    pub block: Block,
    pub ops: std::ops::Range<usize>,
}

impl Stretch {
    fn id(&self) -> OpId {
        self.block[self.ops.end - 1].id
    }

    fn walk(&self, visit: &mut impl FnMut(&Op)) {
        self.block[self.ops.clone()].iter().for_each(|op| op.walk(visit));
    }
}

impl Stencils {
    /// Whether `op` is a stage of the lattice.
    pub fn serves(&self, op: &Op) -> bool {
        let stages = self.current.iter().flat_map(|current| &current.lattice.graph.stages);
        stages.into_iter().any(|stage| stage.op == op.id)
    }

    /// Whether a verb calls for a lattice for the loop that it is in.
    pub fn wants(&self, world: &World, verb: &Op, within: &Stretch) -> bool {
        let gains = match &verb.kind {
            OpKind::Step(step) => !step.rule.body.is_empty(),
            OpKind::Exchange(exchange) => Exchanging::suits_lattice(world, verb, exchange),
            _ => false,
        };
        let is_open = self.serves(verb)
            || self.current.as_ref().is_some_and(|current| current.within == within.id());
        let is_regular =
            matches!(world.program().topology.kind, Kind::Grid { .. } | Kind::Pram { .. });
        gains
            && !is_open
            && is_regular
            && self.setbacks.get(&within.id()).is_none_or(|&setbacks| setbacks < MOST_SETBACKS)
    }

    /// Packs the state for the rules of a loop. The state must be exact.
    pub fn open(&mut self, world: &World, within: &Stretch) {
        let (mut graph, mut varying, mut steps) = (Graph::default(), BTreeSet::new(), 0);
        let plain = |storage: &Storage| match *storage {
            Storage::Field(it) if world.program().fields[it.index()].len.is_none() => Some(it),
            _ => None,
        };
        within.walk(&mut |op| match &op.kind {
            OpKind::Set(register, _)
            | OpKind::For { counter: register, .. }
            | OpKind::Barrier { into: register, .. } => _ = varying.insert(*register),
            OpKind::Declare { storage, .. } => {
                graph.temporaries.extend(storage.iter().filter_map(plain))
            }
            _ => {}
        });
        within.walk(&mut |op| {
            if graph.stages.len() < 16 && graph.add(world, op, &varying).is_some() {
                steps += usize::from(takes_a_step(op));
            }
        });
        let lattice = (steps > 0).then(|| Lattice::new(world, graph.paired(world))).flatten();
        self.current =
            lattice.map(|lattice| Current { lattice, within: within.id(), steps: 0, zeros: None });
        if self.current.is_none() {
            self.setbacks.insert(within.id(), MOST_SETBACKS);
        }
    }

    /// Runs one of its stages on the lattice and counts it, and returns whether a barrier's condition
    /// holds. `most_words` is the most that the op might put on a link. With `None`, the interpreter
    /// must run it.
    pub fn run(&mut self, world: &mut World, op: &Op, most_words: usize) -> Option<bool> {
        let Current { lattice, steps, .. } = self.current.as_mut()?;
        let stage = lattice.graph.stages.iter().position(|stage| stage.op == op.id)?;
        let words = lattice.graph.stages[stage].words;
        let is_counted = most_words as u64 <= world.tally.figures.max_words.max(words as u64);
        (is_counted && words <= world.program().topology.words).then_some(())?;
        let is_current = lattice
            .graph
            .fixed
            .iter()
            .all(|(&register, &word)| world.scalar(Some(register)) == word);
        let count = is_current.then(|| lattice.run(world, stage)).flatten();
        *steps += u64::from(takes_a_step(op));
        let Some(count) = count else {
            self.close(world);
            return None;
        };
        match lattice.graph.stages[stage].counts {
            Counts::Work => world.tally.figures.work += count,
            Counts::Draws => world.tally.figures.random_draws += count,
            Counts::Whether => {}
        }
        world.tally.note_link_words(words);
        Some(count > 0)
    }

    /// Makes exact whatever code with these uses can touch.
    pub fn expose(&mut self, world: &mut World, uses: &Uses) {
        let Some(Current { lattice, .. }) = &mut self.current else { return };
        let graph = lattice.graph.clone();
        for (index, source) in graph.sources.keys().enumerate() {
            match source {
                Source::Field(field, _) if uses.fields_written.contains(field) => {
                    return self.close(world);
                }
                Source::Cells(memory, _) if uses.memories.contains(memory) => {
                    return self.close(world);
                }
                Source::Draws if uses.random => return self.close(world),
                Source::Field(field, _) if uses.fields_read.contains(field) => {
                    lattice.unpack(world, index)
                }
                _ => {}
            }
        }
    }

    /// Makes the state exact for reading.
    pub fn catch_up(&mut self, world: &mut World) {
        if let Some(Current { lattice, .. }) = &mut self.current {
            (0..lattice.graph.sources.len()).for_each(|source| lattice.unpack(world, source));
        }
    }

    /// Declares one of the loop's own variables at no cost, if the lattice has a plane for it.
    pub fn declare(&mut self, world: &mut World, storage: Storage) -> bool {
        let (Some(Current { lattice, zeros, .. }), Storage::Field(field)) =
            (&mut self.current, storage)
        else {
            return false;
        };
        let is_held = lattice.graph.sources.contains_key(&Source::Field(field, 0));
        if is_held {
            let size = world.program().topology.size();
            let zeros = zeros.get_or_insert_with(|| Arc::new(vec![0; size]));
            world.state.replace_field(field, zeros.clone());
        }
        is_held
    }

    /// The storage is about to be freed or filled.
    pub fn release(&mut self, world: &mut World, storage: Storage) {
        let Some(Current { lattice, .. }) = &mut self.current else { return };
        let holds = |source: &Source| source.storage() == Some(storage);
        match lattice.graph.sources.keys().position(holds) {
            Some(source) if lattice.graph.is_temporary(source) => lattice.forget(source),
            Some(_) => self.close(world),
            None => {}
        }
    }

    /// Makes the state exact for changing.
    pub fn close(&mut self, world: &mut World) {
        self.catch_up(world);
        if let Some(Current { within, steps, .. }) = self.current.take() {
            let setbacks = self.setbacks.entry(within).or_default();
            *setbacks = if steps < FEWEST_ROUNDS { *setbacks + 1 } else { 0 };
        }
    }
}

fn takes_a_step(op: &Op) -> bool {
    matches!(op.kind, OpKind::Step(_) | OpKind::Exchange(_))
}

impl World {
    /// A register's value, or else the clock's.
    fn scalar(&self, register: Option<RegisterId>) -> Word {
        register.map_or(self.state.now as Word, |register| self.state.registers[register.index()])
    }
}
