//! How a machine is cut into tiles.

use crate::ir::{Divider, NO_LINK, Query, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use std::sync::OnceLock;

/// A tile's seats should fit the second cache, beside its lanes.
const TILE_SEATS: Threshold = Threshold::new(1 << 15, 16);

#[derive(Debug)]
pub struct Layout {
    /// A grid's axes. Any other machine is cut as a line.
    pub cuts: Vec<Cut>,
    /// Each processor has 2 to this power seats, of which the first are its links.
    pub link_bits: u32,
    /// By processor, then seat: where the link leads, or −1. Empty where arithmetic tells.
    pub far_ends: Vec<i32>,
    /// The numbers below this may be links of a graph.
    pub ports_and_names: usize,
    /// By query, once it is asked.
    answers: [OnceLock<Vec<i32>>; Query::COUNT],
}

#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub side: u32,
    pub stride: u32,
    /// A tile's side is 2 to this power.
    pub bits: u32,
    by_stride: Divider,
}

impl Cut {
    pub fn tiles(&self) -> u32 {
        ((self.side - 1) >> self.bits) + 1
    }
}

impl Layout {
    pub fn new(world: &World) -> Self {
        let (topology, network) = (&world.program().topology, &world.state.network);
        let cut = |side: usize, stride: usize| Cut {
            side: side as u32,
            stride: stride as u32,
            bits: 0,
            by_stride: Divider::new(stride),
        };
        let axes = topology.dims.iter().enumerate();
        let mut cuts: Vec<Cut> = match topology.is_grid() {
            true => axes.map(|(axis, &side)| cut(side, topology.stride(axis))).collect(),
            false => vec![cut(topology.size(), 1)],
        };
        // The nearer a tile is to a cube, the fewer hops leave it.
        let link_bits = topology.links().next_power_of_two().ilog2();
        for _ in link_bits..TILE_SEATS.get().ilog2() {
            let growing = cuts.iter_mut().rev().filter(|cut| cut.tiles() > 1);
            growing.min_by_key(|cut| cut.bits).into_iter().for_each(|cut| cut.bits += 1);
        }
        let far_end = |seat: usize| {
            let (node, link) = (seat >> link_bits, seat % (1 << link_bits));
            network.neighbour(topology, node as u32, link as Word).map_or(-1, |far| far as i32)
        };
        let is_arithmetic = topology.links_follow_axes() && network.is_whole();
        let tabled = if is_arithmetic { 0 } else { topology.size() };
        let far_ends = (0..tabled << link_bits).map(far_end).collect();
        let names = topology.graph.as_ref().map_or(0, |graph| graph.names.len());
        let ports_and_names = topology.links() + names;
        Self { cuts, link_bits, far_ends, ports_and_names, answers: Default::default() }
    }

    /// The operands for which [`Self::answers`] has an entry.
    pub fn operands(&self, query: Query) -> usize {
        if query == Query::Degree { 1 } else { self.ports_and_names }
    }

    /// What a graph says of its links: by processor, then operand.
    pub fn answers(&self, world: &World, query: Query) -> &[i32] {
        let (topology, operands) = (&world.program().topology, self.operands(query));
        let answer = |at: usize| {
            let (node, operand) = ((at / operands) as u32, (at % operands) as Word);
            world.state.network.answer(topology, query, node, operand).unwrap_or(NO_LINK) as i32
        };
        let all = || (0..topology.size() * operands).map(answer).collect();
        self.answers[query as usize].get_or_init(all)
    }

    /// Whether links must be looked up in `far_ends`.
    pub fn is_tabled(&self) -> bool {
        !self.far_ends.is_empty()
    }

    pub fn tiles(&self) -> usize {
        self.cuts.iter().map(|cut| cut.tiles() as usize).product()
    }

    pub fn seats_per_tile(&self) -> usize {
        1 << self.cuts.iter().fold(self.link_bits, |bits, cut| bits + cut.bits)
    }

    #[inline]
    pub fn tile_of(&self, mut node: u32) -> usize {
        let mut tile = 0;
        for cut in &self.cuts {
            let position = cut.by_stride.quotient(node);
            node -= position * cut.stride;
            tile = tile * cut.tiles() + (position >> cut.bits);
        }
        tile as usize
    }

    #[inline]
    pub fn link_of(&self, seat: i32) -> u32 {
        seat as u32 & ((1 << self.link_bits) - 1)
    }
}
