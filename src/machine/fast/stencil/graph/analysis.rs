//! What has to be known about a graph before it can be compiled.

use super::positional;
use super::ranges::{Assumptions, Range, Ranges};
use super::source::Strided;
use super::uniform::{self, Uniforms};
use super::{Graph, Id, Node, Source};
use crate::ir::{Binary, Word};
use crate::machine::state::World;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// A graph with all that is known about it. Its planes are its sources, then its positional columns.
pub struct Analysis {
    pub graph: Graph,
    pub ranges: Ranges,
    pub positional: IndexMap<Id, Vec<Word>>,
    /// By node.
    pub is_uniform: Vec<bool>,
    /// By stage.
    pub uniforms: Vec<Uniforms>,
    /// How many operands, stores and tests name each node.
    users: Vec<usize>,
}

impl Analysis {
    /// `None` if some stage is sure to fail.
    pub fn new(world: &World, mut graph: Graph) -> Option<Self> {
        let (topology, never) = (&world.program().topology, graph.constant(0));
        let (is_positional, mut risks, mut fails) = (positional::find(&graph), vec![], vec![]);
        for stage in &mut graph.stages {
            risks.extend(
                stage.risks.extract_if(.., |risk| is_positional[risk.0]).map(|risk| risk.0),
            );
            if is_positional[stage.fails] && stage.fails != never {
                fails.push(std::mem::replace(&mut stage.fails, never));
            }
        }
        let is_uniform = uniform::find(&graph);
        let uniforms: Vec<_> =
            graph.stages.iter().map(|it| Uniforms::of(&graph, it, &is_uniform)).collect();
        graph.stages.iter_mut().for_each(|stage| stage.risks.retain(|risk| !is_uniform[risk.0]));
        let roots = |risks| graph.stages.iter().flat_map(move |stage| stage.roots(risks));
        let users = graph.users(roots(true), |id| is_positional[id] || is_uniform[id]);
        let needed: Vec<bool> = users.into_iter().map(|users| users > 0).collect();
        let is_column = |&id: &Id| needed[id] && is_positional[id] && graph.value(id).is_none();
        let wanted: Vec<Id> = (0..needed.len()).filter(is_column).collect();
        let columns = positional::evaluate(&graph, topology, &wanted, [&risks, &fails])?;
        let positional: IndexMap<_, _> = wanted.into_iter().zip(columns).collect();

        let mut leaves = FxHashMap::default();
        for id in uniforms.iter().flat_map(Uniforms::ids) {
            if let Node::Scalar(register) = graph.nodes[id] {
                leaves.insert(id, Range::of(world.scalar(register)));
            }
        }
        for (&id, words) in &positional {
            leaves.insert(id, Strided { words: &words[..], stride: 1 }.range());
        }
        let measure = |(index, source): (usize, &Source)| match graph.pair_of(index) {
            Some(_) => Range { least: 0, most: Word::MAX },
            None if graph.is_temporary(index) => source.words(world).range().join(Range::of(0)),
            None => source.words(world).range(),
        };
        let sources = graph.sources.keys().enumerate().map(measure).collect();
        let ranges = Ranges::find(&graph, topology, &needed, Assumptions { sources, leaves });
        let is_leaf = |id| positional.contains_key(&id) || is_uniform[id];
        let users = graph.users(roots(ranges.lane_bits == 64), is_leaf);
        Some(Self { graph, ranges, positional, is_uniform, uniforms, users })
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
}
