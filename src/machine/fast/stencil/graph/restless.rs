//! Letting tiles settle although their rule reads the clock or a loop's counter.
//!
//! In `if is_reached { when = now }`, the clock matters only where the condition holds. Processors where
//! it does are *restless*: they flip a bit in every step, so that their tiles do not count as settled.

use super::{Graph, Id, Node, Stage};
use crate::ir::Binary;

impl Graph {
    pub(super) fn keep_restless_awake(&mut self, stage: &mut Stage) {
        let depends = self.dependence(stage);
        let mut is_restless = self.constant(0);
        for root in stage.roots(false) {
            is_restless = self.either(is_restless, depends[root]);
        }
        for &(risk, guard) in &stage.risks {
            let may_fail = self.both(guard, depends[risk]);
            let is_unsure = self.either(may_fail, depends[guard]);
            is_restless = self.either(is_restless, is_unsure);
        }
        stage.follows_scalars = self.value(is_restless) == Some(1);
        if self.value(is_restless).is_none() {
            let source = self.new_note();
            let bit = self.nodes.insert_full(Node::Load { source, link: None }).0;
            stage.stores.insert(source, self.binary(Binary::Xor, bit, is_restless));
        }
    }

    /// By node that the stage needs: where its value may depend on a scalar.
    fn dependence(&mut self, stage: &Stage) -> Vec<Id> {
        let [never, always] = [0, 1].map(|word| self.constant(word));
        let mut depends: Vec<Id> = Vec::new();
        for (id, users) in self.users(stage.roots(true), |_| false).into_iter().enumerate() {
            depends.push(match self.nodes[id] {
                _ if users == 0 => never,
                Node::Scalar(_) => always,
                Node::Select(condition, a, b) => {
                    let chosen = self.select(condition, depends[a], depends[b]);
                    self.either(depends[condition], chosen)
                }
                node => {
                    node.operands().fold(never, |any, operand| self.either(any, depends[operand]))
                }
            });
        }
        depends
    }
}
