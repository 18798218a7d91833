//! The nodes that depend on scalars alone. They are worked out once in a step, and then read like constants.

use super::{Graph, Id, Node, Stage};
use crate::ir::{Range, ToUsize, Word};
use crate::machine::state::World;

/// What a stage needs of them, operands first.
#[derive(Clone)]
pub struct Uniforms(Vec<Id>);

/// By node.
pub fn find(graph: &Graph) -> Vec<bool> {
    let mut is_uniform: Vec<bool> = Vec::new();
    for node in &graph.nodes {
        is_uniform.push(match node {
            Node::Const(_) | Node::Scalar(_) => true,
            Node::Unary(..) | Node::Binary(..) | Node::Select(..) | Node::Entry(..) => {
                node.operands().all(|operand| is_uniform[operand])
            }
            _ => false,
        });
    }
    is_uniform
}

impl Uniforms {
    pub fn of(graph: &Graph, stage: &Stage, is_uniform: &[bool]) -> Self {
        let users = graph.users(stage.roots(true), |_| false);
        Self((0..users.len()).filter(|&id| users[id] > 0 && is_uniform[id]).collect())
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.0.iter().copied()
    }

    /// Fills in `words`, which are by node. `None` if one fails, even where its rule would not evaluate
    /// it, or if a scalar has left its range: code may count on that without reading the scalar.
    pub fn evaluate(
        &self,
        (graph, ranges): (&Graph, &[Range]),
        world: &World,
        words: &mut [Word],
    ) -> Option<()> {
        for id in self.ids() {
            words[id] = match graph.nodes[id] {
                Node::Const(word) => word,
                Node::Scalar(register) => {
                    Some(world.scalar(register)).filter(|&it| ranges[id].contains(Range::of(it)))?
                }
                Node::Entry(table, index, range) => {
                    let entries = &world.program().tables[table.index()];
                    entries.get(words[index].to_usize()).copied().unwrap_or(range.least)
                }
                Node::Unary(op, a) => op.apply(words[a]).ok()?,
                Node::Binary(op, a, b) => op.apply(words[a], words[b]).ok()?,
                Node::Select(holds, a, b) => words[if words[holds] != 0 { a } else { b }],
                _ => unreachable!("nothing else is uniform"),
            };
        }
        Some(())
    }
}
