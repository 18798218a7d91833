//! The bounds of loops' counters, which prove that shifts by them cannot fail.

use super::{Graph, Id, Node};
use crate::ir::{Expr, Op, OpKind, Range};
use crate::machine::state::World;

impl Graph {
    /// Outer loops must come first. The bounds need not be right, since each step tests them.
    pub fn bound_counter(&mut self, world: &World, op: &Op) {
        if let OpKind::For { counter, from, to, .. } = &op.kind
            && let [Some(from), Some(to)] = [from, to].map(|end| self.bounds(world, end))
            && from.least < to.most
        {
            self.varying.insert(*counter, Range { least: from.least, most: to.most - 1 });
        }
    }

    fn bounds(&self, world: &World, expr: &Expr) -> Option<Range> {
        match expr {
            Expr::Const(word) => Some(Range::of(*word)),
            Expr::Register(it) => {
                Some(self.varying.get(it).copied().unwrap_or(Range::of(world.scalar(Some(*it)))))
            }
            Expr::Binary(op, a, b, _) => {
                op.on_ranges(self.bounds(world, a)?, self.bounds(world, b)?)
            }
            _ => None,
        }
    }

    /// As much of a range as a scalar can reach.
    pub fn confine(&self, scalar: Id, range: Range) -> Range {
        let Node::Scalar(Some(register)) = self.nodes[scalar] else { return range };
        let bounds = self.varying[&register];
        let [least, most] = [range.least, range.most].map(|it| it.clamp(bounds.least, bounds.most));
        Range { least, most }
    }
}
