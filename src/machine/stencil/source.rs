//! The words behind a graph's planes: state, and values that depend only on position.

use super::graph::{Graph, Id, Node, Source};
use crate::ir::{Storage, Topology, Word};
use crate::machine::kernel::arithmetic::{self, Side};
use crate::machine::world::World;
use fearless_simd::Level;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A word for each processor, every `stride` words.
#[derive(Clone, Copy)]
pub struct Strided<W> {
    pub words: W,
    pub stride: usize,
}

impl Source {
    pub fn storage(self) -> Storage {
        match self {
            Self::Field(field) => Storage::Field(field),
            Self::Cells(memory, _) => Storage::Memory(memory),
        }
    }

    pub fn words(self, world: &World) -> Strided<&[Word]> {
        match self {
            Self::Field(field) => Strided { words: &world.state.fields[field.index()], stride: 1 },
            Self::Cells(memory, column) => {
                let stride = world.program().memories[memory.index()].columns.len();
                Strided { words: &world.state.memories[memory.index()].words[column..], stride }
            }
        }
    }

    /// The caller writes them all.
    pub fn words_mut(self, world: &mut World) -> Strided<&mut [Word]> {
        let stride = self.words(world).stride;
        let words = match self {
            Self::Field(field) => world.state.field_to_overwrite(field),
            Self::Cells(memory, column) => {
                &mut Arc::make_mut(&mut world.state.memories[memory.index()]).words[column..]
            }
        };
        Strided { words, stride }
    }
}

/// The nodes that depend on position alone. They are evaluated once, and then read like state.
pub struct Positional<'a> {
    topology: &'a Topology,
    /// By node, as far as the graph had got.
    is_positional: Vec<bool>,
    columns: FxHashMap<Id, Arc<Vec<Word>>>,
}

impl<'a> Positional<'a> {
    pub fn new(graph: &Graph, topology: &'a Topology) -> Self {
        let mut is_positional = Vec::new();
        for node in &graph.nodes {
            let is_state = matches!(
                node,
                Node::Scalar(_) | Node::Present(_) | Node::Load { .. } | Node::Gather { .. }
            );
            is_positional.push(!is_state && node.operands().all(|operand| is_positional[operand]));
        }
        Self { topology, is_positional, columns: FxHashMap::default() }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.is_positional.get(id) == Some(&true)
    }

    /// `None` if the node fails anywhere, even where its rule would not evaluate it.
    pub fn column(&mut self, graph: &Graph, id: Id) -> Option<Arc<Vec<Word>>> {
        if let Some(column) = self.columns.get(&id) {
            return Some(column.clone());
        }
        let (level, size) = (Level::new(), self.topology.size());
        let mut out = vec![0; size];
        let mut operand = |id| self.column(graph, id);
        match graph.nodes[id] {
            Node::Const(word) => out.fill(word),
            Node::Neighbour(nodes, link) => {
                let nodes = operand(nodes)?;
                arithmetic::neighbours(level, self.topology, &mut out, &nodes, &vec![link; size]);
            }
            Node::Unary(op, a) => {
                (!arithmetic::unary(level, op, &mut out, &operand(a)?)).then_some(())?
            }
            Node::Binary(op, a, b) => {
                let (a, constant) = (operand(a)?, graph.value(b));
                let lanes = if constant.is_none() { operand(b)? } else { Arc::default() };
                (!arithmetic::binary(
                    level,
                    op,
                    &mut out,
                    &a,
                    constant.map_or(Side::Lanes(&lanes), Side::Uniform),
                ))
                .then_some(())?;
            }
            Node::Select(condition, a, b) => arithmetic::select(
                level,
                &mut out,
                &operand(condition)?,
                &operand(a)?,
                &operand(b)?,
            ),
            _ => out.iter_mut().zip(0..).for_each(|(out, node)| *out = node),
        }
        Some(self.columns.entry(id).or_insert(Arc::new(out)).clone())
    }
}
