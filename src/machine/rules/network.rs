//! Instructions that ask the network, or cut it.

use super::arithmetic;
use super::column::Shape;
use super::env::Env;
use super::frame::Frame;
use crate::ir::{Link, Query, ToUsize};
use crate::machine::base::simd::vectorised;

impl Frame<'_> {
    pub(super) fn neighbours(&mut self, env: &Env) {
        let (topology, nodes, links) =
            (&env.program.topology, self.operands.slice(0), self.operands.slice(1));
        let out = self.out.varying(self.lanes);
        let are_in_turn = self.operands.get(0).shape == Shape::Ramp && topology.is_grid();
        match self.operands.get(1).uniform().map(|link| link.to_usize()) {
            Some(link) if are_in_turn && link < topology.links() => {
                vectorised!(self.level, _simd => topology.neighbours_in_turn(out, nodes[0].to_usize(), link))
            }
            _ => arithmetic::neighbours(self.level, topology, out, nodes, links),
        }
        let network = &env.reach.state().network;
        if network.is_whole() {
            return;
        }
        for ((far, &node), &link) in out.iter_mut().zip(nodes).zip(links) {
            if network.is_cut(Link { from: node as u32, number: link as u32 }) {
                *far = -1;
            }
        }
    }

    #[inline(never)]
    pub(super) fn ask_network(&mut self, query: Query, env: &Env) {
        let (topology, network) = (&env.program.topology, &env.reach.state().network);
        let (nodes, operands) = (self.operands.slice(0), self.operands.slice(1));
        let graph = topology.graph.as_deref().filter(|_| network.is_whole());
        match (query, graph) {
            (Query::Degree | Query::NthLink | Query::Port, Some(graph)) => {
                graph.ask_all(query, self.out.varying(self.lanes), nodes, operands)
            }
            _ => self.try_each(|lane| {
                // On a large graph, the searches of one rule can take minutes.
                env.settings.overdue(0).map_or(Ok(()), Err)?;
                network.answer(topology, query, nodes[lane] as u32, operands[lane])
            }),
        }
    }

    pub(super) fn cut(&mut self, env: &mut Env) {
        let operands = self.operands;
        for lane in (0..self.lanes).filter(|&lane| self.is_on(lane)) {
            if operands.get(1).at(lane) >= 0 {
                let number = operands.get(0).at(lane) as u32;
                env.effects.cuts.push(Link { from: operands.node(lane), number });
            }
        }
    }
}
