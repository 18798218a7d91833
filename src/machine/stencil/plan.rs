//! Chooses a graph's lanes, and turns each of its stages into code for them.

use super::code::{Code, Pattern, Patterns};
use super::geometry::Geometry;
use super::graph::{Graph, Id, Node, Stage};
use super::program::Program;
use super::ranges::{Assumptions, Range, Ranges};
use super::source::{Positional, Strided};
use super::tiles::Shape;
use super::{gates, words};
use crate::ir::{Binary, Word};
use crate::machine::kernel::arithmetic::bounds;
use crate::machine::world::World;
use indexmap::IndexMap;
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

/// Code for every stage, on one kind of lane.
pub struct Plan {
    /// 1 for bit planes.
    pub lane_bits: u32,
    pub routines: Vec<Routine>,
    pub patterns: Patterns,
    /// Where each plane of the analysis starts among those of the code, and then their number.
    pub first_planes: Vec<usize>,
}

/// The code of one stage.
pub struct Routine {
    /// By shape.
    pub programs: Vec<Program>,
    /// The most temps and instructions that any of them has.
    pub temps: usize,
    pub cost: usize,
    pub stored: Vec<usize>,
    /// As in [`Code`].
    pub twins: Vec<(usize, usize)>,
    pub heirs: Vec<(usize, usize)>,
    pub counts: bool,
    pub may_fail: bool,
}

impl Routine {
    /// There is code for each shape, and so for at least one.
    fn new(codes: Vec<Code>, patterns: &Patterns, geometry: &Geometry) -> Self {
        let programs: Vec<_> =
            codes.iter().map(|it| Program::new(it, patterns, geometry)).collect();
        let counts = programs.iter().any(|program| program.counts);
        let may_fail =
            programs.iter().any(|it| it.tests) || codes.iter().any(|it| !it.checks.is_empty());
        let temps = programs.iter().map(|program| program.temps).max().unwrap_or(0);
        let cost = programs.iter().map(|program| program.instructions.len()).max().unwrap_or(0);
        let Code { stores, twins, heirs, .. } = codes.into_iter().next().unwrap_or_default();
        let stored = stores.into_iter().map(|(plane, _)| plane).collect();
        Self { programs, temps, cost, stored, twins, heirs, counts, may_fail }
    }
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

    /// The links whose presence the code asks about.
    pub fn tested_links(&self) -> Vec<usize> {
        let used = self.graph.nodes.iter().zip(&self.users).filter(|(_, users)| **users > 0);
        let tested = |(node, _)| if let &Node::Present(link) = node { Some(link) } else { None };
        used.filter_map(tested).collect()
    }

    /// `None` if the lanes are bits, and not every value is provably a small whole number.
    pub fn plan(&self, lane_bits: u32, geometry: &Geometry, shapes: &[Shape]) -> Option<Plan> {
        let first_planes = match lane_bits {
            1 => self.bit_planes()?,
            _ => (0..=self.graph.sources.len() + self.positional.len()).collect(),
        };
        let bools = [0, if lane_bits == 1 { -1 } else { 1 }];
        let mut patterns = Patterns::from_iter(bools.map(Pattern::Const));
        let routine = |stage| {
            let code = |shape| match lane_bits {
                1 => gates::compile(self, stage, shape, &first_planes, &mut patterns),
                _ => Some(words::compile(self, stage, shape, &mut patterns)),
            };
            let codes = shapes.iter().map(code).collect::<Option<_>>()?;
            Some(Routine::new(codes, &patterns, geometry))
        };
        let routines = self.graph.stages.iter().map(routine).collect::<Option<_>>()?;
        Some(Plan { lane_bits, routines, patterns, first_planes })
    }

    fn bit_planes(&self) -> Option<Vec<usize>> {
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
        Some(first_planes)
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
