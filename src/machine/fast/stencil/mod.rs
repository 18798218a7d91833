//! The fast path for rules that repeat: stencils and exchanges on grids and hypercubes, and pointer jumping on PRAMs.
//!
//! The rules of a loop become one [`graph`]. The ranges of its values pick the narrowest lanes that
//! hold them, down to single bits, and it is compiled to [`code`] for the tiles of a [`layout`]. The
//! state then stays packed until other code needs it, and each step is [`run`] only where something
//! has changed. A step that would fail, or outgrow its lanes, is left to the interpreter untouched.

mod code;
mod graph;
mod layout;
mod run;

pub use run::CompiledLoops;

use super::executor::{Executor, Need, require};
use crate::ir::{
    Block, Feature, Features, Needs, Op, OpId, OpKind, Range, RegisterId, Span, Storage, Uses, Word,
};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::step::{Footprint, Ready, are_independent};
use crate::machine::verbs::{Stepper, Verb, Waiting};
use graph::{Counts, Graph, Source};
use run::Planes;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub const NOT_IN_A_LOOP: Refusal =
    Refusal { reason: "it is not in a long enough loop", span: None };
const MAY_FAIL: &str = "a value outgrew its lanes, or the step may fail";
const TOO_WIDE: &str = "it asks too much of a link or a port";

/// Packing costs about a step of the interpreter, so a loop must have this many rounds to go.
const FEWEST_ROUNDS: Threshold = Threshold::new(4, 2);
/// A plain exchange is cheap beside the size of its graph, so it needs this many rounds times processors.
const FEWEST_EXCHANGED: Threshold = Threshold::new(1 << 15, 8);
/// It needs that many for each so many nodes of the graph.
const USUAL_NODES: usize = 128;
/// After being packed this often in a row for fewer rounds than that, a loop is packed no more.
const MOST_SETBACKS: Threshold = Threshold::new(4, 2);
/// The most rules of one loop that are packed.
const MOST_STAGES: Threshold = Threshold::new(16, 3);

#[derive(Clone, Default)]
pub struct Stencils {
    pub compiled: Arc<CompiledLoops>,
    current: Option<Current>,
    /// By loop.
    setbacks: FxHashMap<OpId, usize>,
    /// Why the rules of loops that were tried are no stages.
    refusals: FxHashMap<OpId, Refusal>,
}

#[derive(Clone)]
struct Current {
    packed: Planes,
    within: OpId,
    /// The latest op that ran, which pays for unpacking.
    span: Span,
    /// The steps still to be taken before packing has paid.
    owed: u64,
    /// What the loop's own variables start as.
    zeros: Option<Arc<Vec<Word>>>,
}

/// Consecutive ops, of which the last is a loop, or a `together` with one.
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

impl Executor for Stencils {
    const NAME: &str = "stencil";

    const SUPPORTS: Features = {
        use Feature::*;
        Features::of(&[
            Grid, Hypercube, Pram, OnePort, WeakNodes, Cuts, LinkLoads, Network, Tick, Store,
            Random, Observe, Across, Memory, Compare, Swap, Meet, Traded,
        ])
    };

    fn give_back(&mut self, Stepper { world, .. }: &mut Stepper, need: Need) {
        let Some(Current { span, .. }) = self.current else { return };
        let asker = world.profile.turn_to(span);
        match need {
            Need::Everything | Need::AllButTraffic => self.unpack_all(world),
            Need::Code { uses, .. } => self.unpack_for(world, uses),
            Need::Storage(storage) => self.release(world, storage),
            Need::Loads | Need::Words(_) | Need::Messages | Need::Choices => {}
        }
        world.profile.share(|| asker);
    }
}

impl Stencils {
    pub fn fewest_rounds(world: &World, verb: &Verb) -> Option<u64> {
        Self::rounds_to_pay(world, verb, USUAL_NODES)
    }

    fn rounds_to_pay(world: &World, verb: &Verb, nodes: usize) -> Option<u64> {
        let exchanged = FEWEST_EXCHANGED.get() * nodes.div_ceil(USUAL_NODES);
        let rounds = match verb {
            Verb::Step { .. } => 0,
            Verb::Exchange(_) => exchanged / world.program().topology.size(),
            Verb::Route(_) => return None,
        };
        Some(rounds.max(FEWEST_ROUNDS.get()) as u64)
    }

    /// Whether `op` is one of the stages of the packed loop.
    pub fn serves(&self, op: &Op) -> bool {
        let mut stages = self.current.iter().flat_map(|current| &current.packed.graph.stages);
        stages.any(|stage| stage.op == op.id)
    }

    /// Whether to pack the state for the loop that a verb is in.
    pub fn wants(&self, verb: &Op, within: &Stretch) -> bool {
        let is_open = self.serves(verb)
            || self.current.as_ref().is_some_and(|current| current.within == within.id());
        let setbacks = self.setbacks.get(&within.id()).copied().unwrap_or(0);
        !is_open && setbacks < MOST_SETBACKS.get()
    }

    /// Packs the state for the rules of the loop round `verb`. The state must be exact.
    pub fn open(&mut self, stepper: &mut Stepper, verb: &Verb, within: &Stretch) {
        self.close(&mut stepper.world);
        let mut graph =
            Graph { links_cut: stepper.world.tally.figures.links_cut, ..Graph::default() };
        let plain = |storage: &Storage| match *storage {
            Storage::Field(it) if stepper.world.program.fields[it.index()].len.is_none() => {
                Some(it)
            }
            _ => None,
        };
        within.walk(&mut |op| match &op.kind {
            OpKind::Set(register, _)
            | OpKind::For { counter: register, .. }
            | OpKind::Barrier { into: register, .. } => {
                _ = graph.varying.insert(*register, Range::ANY)
            }
            OpKind::Declare { storage, .. } => {
                graph.temporaries.extend(storage.iter().filter_map(plain))
            }
            _ => {}
        });
        within.walk(&mut |op| graph.bound_counter(&stepper.world, op));
        let mut has_step = false;
        let mut stages = Vec::new();
        within.walk(&mut |op| {
            if let Some(suits) = Self::suits(stepper, op) {
                let has_room = graph.stages.len() < MOST_STAGES.get();
                let added = suits
                    .and(require(has_room, "its loop has too many rules"))
                    .and_then(|()| graph.add(&stepper.world, op));
                match added {
                    Ok(()) => {
                        has_step |= takes_a_step(op);
                        stages.push(op.id);
                    }
                    Err(refusal) => _ = self.refusals.insert(op.id, refusal),
                }
            }
        });
        let world = &stepper.world;
        let packed = has_step.then(|| Planes::new(world, graph.paired(world), &self.compiled));
        let Some(Some(packed)) = packed else {
            self.setbacks.insert(within.id(), usize::MAX);
            let reason = match has_step {
                true => "no kind of lane suits its values and the machine's shape",
                false => "no step of its loop runs as a stencil",
            };
            return self
                .refusals
                .extend(stages.into_iter().map(|op| (op, Refusal { reason, span: None })));
        };
        let span = within.block[within.ops.start].span;
        let owed = Self::rounds_to_pay(world, verb, packed.graph.nodes.len()).unwrap_or(0);
        self.current = Some(Current { packed, within: within.id(), span, owed, zeros: None });
    }

    pub fn has_tried(&self, op: &Op) -> bool {
        self.serves(op) || self.refusals.contains_key(&op.id)
    }

    /// `None` for an op that is not meant to be a stage.
    fn suits(stepper: &Stepper, op: &Op) -> Option<Result<(), Refusal>> {
        let world = &stepper.world;
        let admitted = || Self::admit(world, &Needs::of(op));
        match &op.kind {
            OpKind::Step(step) if !step.rule.body.is_empty() => Some(admitted()),
            OpKind::Each(rule) if !rule.body.is_empty() => Some(admitted()),
            OpKind::Barrier { .. } => Some(admitted()),
            OpKind::Exchange(exchange) => {
                let plan = stepper.exchange_plan(op, exchange);
                let is_fixed = require(!plan.reads_items, "its pairs depend on its items");
                let fits = require(plan.words <= world.program.topology.words, TOO_WIDE);
                (!plan.only_reorders).then(|| admitted().and(is_fixed).and(fits))
            }
            _ => None,
        }
    }

    /// Does a verb's part in a step, if [`Self::may_take_in_turn`]. The caller advances the clock.
    pub fn step(&mut self, stepper: &mut Stepper, op: &Op, verb: &mut Verb) -> Result<(), Refusal> {
        match (&op.kind, verb) {
            (_, Verb::Step { done, .. }) => {
                self.run(stepper, op)?;
                *done = true;
            }
            (OpKind::Exchange(exchange), Verb::Exchange(exchanging)) if self.serves(op) => {
                // Stepping's own pairing shows that the ends agree.
                self.unpack_for(&mut stepper.world, &exchanging.plan.ends.uses);
                let pairing =
                    exchanging.pairing(&stepper.world, &mut stepper.pairings, op, exchange);
                let pairing = pairing.or(refuse(MAY_FAIL))?;
                self.run(stepper, op)?;
                let words = if pairing.tile.is_empty() { 0 } else { exchanging.plan.words };
                stepper.world.tally.note_link_words(words);
                stepper.world.note_wires(pairing, 1);
                exchanging.taken += 1;
            }
            _ => return Err(why_no_stage(&self.refusals, op)),
        }
        Ok(())
    }

    /// If the verbs of a step may run one after the other, each as if it were alone: what they read.
    pub fn may_take_in_turn(
        stepper: &mut Stepper,
        verbs: &Waiting,
    ) -> Result<Arc<Footprint>, Refusal> {
        let mut rules = Vec::new();
        for (op, verb) in verbs {
            let (OpKind::Step(step), Verb::Step { plan, .. }) = (&op.kind, &**verb) else {
                require(verbs.len() == 1, "it shares its step with an exchange")?;
                continue;
            };
            Self::admit(&stepper.world, &plan.needs)?;
            rules.extend((!step.rule.body.is_empty()).then(|| Ready::new(op, step, plan.clone())));
            require(rules.len() <= MOST_STAGES.get(), "it shares its step with too many rules")?;
        }
        require(
            are_independent(&rules),
            "another rule of its step uses the same variables or memory",
        )?;
        stepper.footprints.of(&stepper.world, &rules, true).map_or(refuse(TOO_WIDE), Ok)
    }

    /// Runs one of the stages and counts it, and returns whether a barrier's condition holds.
    pub fn run(
        &mut self,
        Stepper { world, router, .. }: &mut Stepper,
        op: &Op,
    ) -> Result<bool, Refusal> {
        let Some(Current { packed, owed, span, .. }) = &mut self.current else {
            return Err(why_no_stage(&self.refusals, op));
        };
        let Some(stage) = packed.graph.stages.iter().position(|stage| stage.op == op.id) else {
            return Err(why_no_stage(&self.refusals, op));
        };
        // The code has been admitted already, but the run may have changed.
        Self::admit(world, &Needs::default())?;
        require(!router.is_routing(), "a route is under way")?;
        *span = op.span;
        let is_current = packed
            .graph
            .fixed
            .iter()
            .all(|(&register, &word)| world.scalar(Some(register)) == word)
            && packed.graph.links_cut == world.tally.figures.links_cut;
        let count = is_current.then(|| packed.run(world, stage)).flatten();
        *owed = owed.saturating_sub(takes_a_step(op).into());
        let Some(count) = count else {
            self.close(world);
            return refuse(MAY_FAIL);
        };
        match packed.graph.stages[stage].counts {
            Counts::Work => world.tally.figures.work += count,
            Counts::Draws => world.tally.figures.random_draws += count,
            Counts::Whether => {}
        }
        world.collect(&mut packed.observed(stage));
        Ok(count > 0)
    }

    /// Makes exact whatever code with these uses can touch.
    fn unpack_for(&mut self, world: &mut World, uses: &Uses) {
        let Some(Current { packed, .. }) = &mut self.current else { return };
        let graph = packed.graph.clone();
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
                    packed.unpack(world, index)
                }
                _ => {}
            }
        }
    }

    /// Makes the state exact for reading.
    fn unpack_all(&mut self, world: &mut World) {
        if let Some(Current { packed, .. }) = &mut self.current {
            (0..packed.graph.sources.len()).for_each(|source| packed.unpack(world, source));
        }
    }

    /// Declares one of the loop's own variables at no cost, if there is a plane for it.
    pub fn declare(&mut self, world: &mut World, storage: Storage) -> bool {
        let (Some(Current { packed, zeros, .. }), Storage::Field(field)) =
            (&mut self.current, storage)
        else {
            return false;
        };
        // A trace needs to see the declaration.
        let is_held = Self::admit(world, &Needs::default()).is_ok()
            && packed.graph.sources.contains_key(&Source::Field(field, 0));
        if is_held {
            let size = world.program().topology.size();
            let zeros = zeros.get_or_insert_with(|| Arc::new(vec![0; size]));
            world.state.replace_field(field, zeros.clone());
        }
        is_held
    }

    /// The storage is about to be freed or filled.
    fn release(&mut self, world: &mut World, storage: Storage) {
        let Some(Current { packed, .. }) = &mut self.current else { return };
        let holds = |source: &Source| source.storage() == Some(storage);
        match packed.graph.sources.keys().position(holds) {
            Some(source) if packed.graph.is_temporary(source) => packed.forget(source),
            Some(_) => self.close(world),
            None => {}
        }
    }

    /// Makes the state exact for changing.
    fn close(&mut self, world: &mut World) {
        self.unpack_all(world);
        if let Some(Current { within, owed, .. }) = self.current.take() {
            let setbacks = self.setbacks.entry(within).or_default();
            *setbacks = if owed > 0 { setbacks.saturating_add(1) } else { 0 };
        }
    }
}

fn why_no_stage(refusals: &FxHashMap<OpId, Refusal>, op: &Op) -> Refusal {
    let reason = "other code in its loop keeps needing the state";
    refusals.get(&op.id).copied().unwrap_or(Refusal { reason, span: None })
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
