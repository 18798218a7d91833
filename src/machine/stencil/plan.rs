//! Chooses a graph's lanes, and turns each of its stages into code for them.

use super::code::{Action, Code, Operand};
use super::gates;
use super::graph::{Graph, Id, Node, Source, Stage};
use super::ranges::{Assumptions, Range, Ranges};
use super::source::{Positional, Strided};
use crate::ir::{Binary, RegisterId, Word};
use crate::machine::kernel::arithmetic::bounds;
use crate::machine::world::World;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A graph with all that is known about it. Its planes are its sources, then its positional columns.
pub struct Analysis {
    pub graph: Graph,
    pub ranges: Ranges,
    pub positional: IndexMap<Id, Arc<Vec<Word>>>,
    /// How many operands, stores and tests name each node.
    users: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Uniform {
    Const(Word),
    /// A register or else the clock, with the least and most that the code allows.
    Scalar(Option<RegisterId>, Word, Word),
}

/// Code for every stage, on one kind of lane.
pub struct Plan {
    /// 1 for bit planes.
    pub lane_bits: u32,
    pub codes: Vec<Code>,
    pub uniforms: Vec<Uniform>,
    /// Where each plane of the analysis starts among those of the code, and then their number.
    pub first_planes: Vec<usize>,
}

impl Analysis {
    /// `None` if some stage is sure to fail.
    pub fn new(world: &World, mut graph: Graph) -> Option<Self> {
        let topology = &world.program().topology;
        let mut fixed = Positional::new(&graph, topology);
        for index in 0..graph.stages.len() {
            let Stage { fails, risks, .. } = graph.stages[index].clone();
            risks
                .iter()
                .filter(|risk| fixed.contains(risk.0))
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|risk| fixed.column(&graph, risk.0).map(drop))?;
            graph.stages[index].risks.retain(|risk| !fixed.contains(risk.0));
            if fixed.contains(fails) && graph.value(fails) != Some(0) {
                fixed.column(&graph, fails)?.iter().all(|&fails| fails == 0).then_some(())?;
                graph.stages[index].fails = graph.constant(0);
            }
        }
        let range = |Strided { words, stride }: Strided<&[Word]>| {
            let (least, most) = if stride <= 1 {
                bounds(words)
            } else {
                words
                    .iter()
                    .step_by(stride)
                    .fold((words[0], words[0]), |(a, b), &word| (a.min(word), b.max(word)))
            };
            Range { least, most }
        };
        let sources = graph.sources.keys().map(|source| range(source.words(world))).collect();
        let (mut measured, mut positional) =
            (Assumptions { sources, leaves: FxHashMap::default() }, IndexMap::new());
        let needed: Vec<bool> = count_users(&graph, |id| fixed.contains(id), true)
            .into_iter()
            .map(|users| users > 0)
            .collect();
        for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| needed[id]) {
            if let Node::Scalar(register) = node {
                measured.leaves.insert(id, Range::of(world.scalar(*register)));
            } else if fixed.contains(id) && graph.value(id).is_none() {
                let words = fixed.column(&graph, id)?;
                measured.leaves.insert(id, range(Strided { words: &words, stride: 1 }));
                positional.insert(id, words);
            }
        }
        let ranges = Ranges::find(&graph, topology, &needed, measured);
        let users = count_users(&graph, |id| positional.contains_key(&id), ranges.lane_bits == 64);
        Some(Self { graph, ranges, positional, users })
    }

    /// The plane and link that a node reads, if that is all it does.
    pub fn plane_of(&self, id: Id) -> Option<(usize, Option<usize>)> {
        match (self.positional.get_index_of(&id), self.graph.nodes[id]) {
            (Some(index), _) => Some((self.graph.sources.len() + index, None)),
            (_, Node::Load { source, link }) => Some((source, link)),
            _ => None,
        }
    }

    /// The operands of the largest tree of `op` at `id` whose inner nodes nothing else uses.
    pub fn terms(&self, id: Id, op: Binary) -> Vec<Id> {
        let is_inner = |id: Id| {
            self.users[id] == 1
                && self.plane_of(id).is_none()
                && matches!(self.graph.nodes[id], Node::Binary(inner, ..) if inner == op)
        };
        let expand =
            |operand: Id| if is_inner(operand) { self.terms(operand, op) } else { vec![operand] };
        self.graph.nodes[id].operands().flat_map(expand).collect()
    }

    pub fn on_words(&self) -> Plan {
        let mut uniforms = IndexSet::new();
        let compile = |stage| {
            Scheduler {
                analysis: self,
                stage,
                uniforms: &mut uniforms,
                code: Code::default(),
                done: FxHashMap::default(),
            }
            .compile()
        };
        let codes = self.graph.stages.iter().map(compile).collect();
        let first_planes = (0..=self.graph.sources.len() + self.positional.len()).collect();
        Plan {
            lane_bits: self.ranges.lane_bits,
            codes,
            uniforms: uniforms.into_iter().collect(),
            first_planes,
        }
    }

    /// `None` unless every value is provably a small whole number.
    pub fn on_bits(&self) -> Option<Plan> {
        let (graph, assumed) = (&self.graph, &self.ranges.assumed);
        let keeps = |(&source, &value): (&usize, &Id)| {
            assumed.sources[source].contains(self.ranges.nodes[value])
        };
        let is_closed = graph.stages.iter().flat_map(|stage| &stage.stores).all(keeps);
        (is_closed && self.ranges.lane_bits == 8 && assumed.leaves.len() == self.positional.len())
            .then_some(())?;
        let sources = assumed
            .sources
            .iter()
            .zip(graph.sources.values())
            .map(|(range, ghost)| range.join(Range::of(ghost.unwrap_or(0))));
        let mut first_planes = vec![0];
        for range in sources.chain(self.positional.keys().map(|id| assumed.leaves[id])) {
            (range.least >= 0 && range.most < 128).then_some(())?;
            first_planes
                .push(first_planes[first_planes.len() - 1] + gates::width(range.most) as usize);
        }
        let codes = graph
            .stages
            .iter()
            .map(|stage| gates::compile(self, stage, &first_planes))
            .collect::<Option<_>>()?;
        Some(Plan {
            lane_bits: 1,
            codes,
            uniforms: vec![Uniform::Const(0), Uniform::Const(-1)],
            first_planes,
        })
    }
}

/// With `risks`, operators that may fail count as used even if their results are not.
fn count_users(graph: &Graph, is_leaf: impl Fn(Id) -> bool, risks: bool) -> Vec<usize> {
    let mut users = vec![0; graph.nodes.len()];
    for stage in &graph.stages {
        let risks =
            stage.risks.iter().filter(|_| risks).flat_map(|&(result, guard)| [result, guard]);
        stage
            .stores
            .values()
            .copied()
            .chain([stage.fails, stage.counted])
            .chain(risks)
            .for_each(|id| users[id] += 1);
    }
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if users[id] > 0 && !is_leaf(id) {
            node.operands().for_each(|operand| users[operand] += 1);
        }
    }
    users
}

struct Scheduler<'a> {
    analysis: &'a Analysis,
    stage: &'a Stage,
    uniforms: &'a mut IndexSet<Uniform>,
    code: Code,
    done: FxHashMap<Id, Operand>,
}

impl Scheduler<'_> {
    fn is_wide(&self) -> bool {
        self.analysis.ranges.lane_bits == 64
    }

    fn compile(mut self) -> Code {
        let (stage, ranges) = (self.stage, &self.analysis.ranges);
        for (&source, &id) in &stage.stores {
            let (value, assumed, range) =
                (self.operand(id), ranges.assumed.sources[source], ranges.nodes[id]);
            self.store(source, value);
            // A value that leaves its assumed range fails the stage, and the plan is made anew.
            for (leaves, bound, above) in [
                (range.least < assumed.least, assumed.least, false),
                (range.most > assumed.most, assumed.most, true),
            ] {
                if leaves && !self.is_wide() {
                    let bound = self.constant(bound);
                    let outside = self.code.push(
                        Action::Narrow(Binary::Lt),
                        if above { vec![bound, value] } else { vec![value, bound] },
                    );
                    self.code.push(Action::Fail, vec![outside]);
                }
            }
        }
        for &(risk, _) in stage.risks.iter().filter(|_| ranges.lane_bits == 64) {
            self.operand(risk);
        }
        for (action, id) in [(Action::Fail, stage.fails), (Action::Count, stage.counted)] {
            let operand = self.operand(id);
            if operand != self.constant(0) {
                self.code.push(action, vec![operand]);
            }
        }
        self.code.finish()
    }

    /// A PRAM often writes to memory just what it holds itself. Grids need a plane of their own for
    /// everything, with its own ghosts and its own past.
    fn store(&mut self, plane: usize, value: Operand) {
        let is_pram =
            self.analysis.graph.sources.keys().any(|source| matches!(source, Source::Cells(..)));
        let stored = self.code.instructions.iter().find_map(|step| match step.action {
            Action::Store(twin) if step.operands == [value] => Some(twin),
            _ => None,
        });
        match (value, stored) {
            (Operand::Plane { plane: from, .. }, _) if is_pram => {
                self.code.heirs.push((plane, from))
            }
            (_, Some(twin)) if is_pram => self.code.twins.push((plane, twin)),
            _ => _ = self.code.push(Action::Store(plane), vec![value]),
        }
    }

    fn constant(&mut self, word: Word) -> Operand {
        Operand::Uniform(self.uniforms.insert_full(Uniform::Const(word)).0)
    }

    fn operand(&mut self, id: Id) -> Operand {
        if let Some(&operand) = self.done.get(&id) {
            return operand;
        }
        let (analysis, range) = (self.analysis, self.analysis.ranges.nodes[id]);
        let is_ghostly = |id: Id| {
            matches!(
                analysis.graph.nodes[id],
                Node::Load { link: Some(_), .. } | Node::Binary(Binary::Min | Binary::Max, ..)
            )
        };
        let operand = match (analysis.plane_of(id), analysis.graph.nodes[id]) {
            (_, Node::Const(word)) => self.constant(word),
            (_, Node::Scalar(register)) => {
                let Range { least, most } = if self.is_wide() { Range::ANY } else { range };
                Operand::Uniform(
                    self.uniforms.insert_full(Uniform::Scalar(register, least, most)).0,
                )
            }
            _ if range.least == range.most && !self.is_wide() && !is_ghostly(id) => {
                self.constant(range.least)
            }
            (Some((plane, link)), _) => Operand::Plane { plane, link },
            (_, Node::Gather { source, index }) => self.apply(Action::Gather(source), [index]),
            (_, Node::Select(condition, a, b)) => self.apply(Action::Select, [condition, a, b]),
            (_, Node::Unary(op, _)) => self.wide(Action::WideUnary(op), id),
            (_, Node::Binary(op, ..)) if self.is_wide() => self.wide(Action::Wide(op), id),
            (_, Node::Binary(op @ (Binary::Add | Binary::Min | Binary::Max), ..)) => {
                self.fold(op, id)
            }
            (_, Node::Binary(Binary::Rem, a, b)) if self.wraps_once(a, b) => {
                let [a, b] = [a, b].map(|id| self.operand(id));
                let (is_below, rest) = (
                    self.code.push(Action::Narrow(Binary::Lt), vec![a, b]),
                    self.code.push(Action::Narrow(Binary::Sub), vec![a, b]),
                );
                self.code.push(Action::Select, vec![is_below, a, rest])
            }
            (
                _,
                Node::Binary(op @ (Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr), a, b),
            ) => self.apply(Action::By(op, analysis.ranges.nodes[b].least), [a]),
            (_, Node::Binary(op, a, b)) => self.apply(Action::Narrow(op), [a, b]),
            (_, Node::Here | Node::Neighbour(..) | Node::Load { .. }) => {
                unreachable!("these are planes")
            }
        };
        self.done.insert(id, operand);
        operand
    }

    /// Whether `a % b` needs one subtraction at most, as a counter's does.
    fn wraps_once(&self, a: Id, b: Id) -> bool {
        let [a, b] = [a, b].map(|id| self.analysis.ranges.nodes[id]);
        a.least >= 0 && a.most < 2 * b.least && b.least.count_ones() > 1
    }

    fn apply<const K: usize>(&mut self, action: Action, operands: [Id; K]) -> Operand {
        let operands = operands.map(|id| self.operand(id)).to_vec();
        self.code.push(action, operands)
    }

    /// Takes a tree of one operator four operands at a time.
    fn fold(&mut self, op: Binary, id: Id) -> Operand {
        let mut terms: Vec<Operand> =
            self.analysis.terms(id, op).into_iter().map(|term| self.operand(term)).collect();
        while terms.len() > 1 {
            let mut operands: Vec<_> = terms.drain(..terms.len().min(4)).collect();
            if operands.len() == 3 {
                operands.push(if op == Binary::Add { self.constant(0) } else { operands[0] });
            }
            terms.push(self.code.push(Action::Narrow(op), operands));
        }
        terms[0]
    }

    fn wide(&mut self, action: Action, id: Id) -> Operand {
        let inputs = self.analysis.graph.nodes[id].operands();
        let mut operands: Vec<_> = inputs.map(|input| self.operand(input)).collect();
        // Under several guards, or one that is not ready yet, a failure anywhere counts.
        let guards: Vec<Id> =
            self.stage.risks.iter().filter(|risk| risk.0 == id).map(|risk| risk.1).collect();
        let guard = guards
            .first()
            .filter(|&&first| first < id && guards.iter().all(|&guard| guard == first));
        operands.push(match guard {
            Some(&guard) => self.operand(guard),
            None => self.constant(1),
        });
        self.code.push(action, operands)
    }
}
