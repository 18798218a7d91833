//! A machine's directed links in one list, by processor and then by their number there.

use crate::ir::{Kind, Topology};
use std::ops::Range;

/// Beyond this many directed links, none is drawn, and a processor shows its busiest link's load.
const MAX_WIRES: usize = 1 << 19;
/// Beyond these, links would hide the picture.
pub const MAX_WIRED_DIMENSIONS: usize = 7;
const MAX_WIRED_COMPLETE: usize = 32;

const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub struct Links {
    /// By processor: its first link. A last entry ends the list.
    pub first: Vec<u32>,
    far: Vec<u32>,
}

impl Links {
    pub fn new(topology: &Topology) -> Self {
        let mut links = Self { first: vec![0], far: Vec::with_capacity(Self::count(topology)) };
        for node in 0..topology.size() as u32 {
            let numbers = 0..topology.links_at(node) as i64;
            links.far.extend(numbers.map(|link| topology.neighbour(node, link).unwrap_or(ABSENT)));
            links.first.push(links.far.len() as u32);
        }
        links
    }

    /// The length of the list, which has a place for each link that an edge of a mesh lacks.
    pub fn count(topology: &Topology) -> usize {
        topology.graph.as_ref().map_or(topology.size() * topology.links(), |graph| graph.arcs())
    }

    /// Whether pictures of this machine show its links, as wires.
    pub fn are_drawn(topology: &Topology) -> bool {
        match topology.kind {
            Kind::Hypercube if topology.dims.len() > MAX_WIRED_DIMENSIONS => false,
            Kind::Complete if topology.size() > MAX_WIRED_COMPLETE => false,
            _ => (1..=MAX_WIRES).contains(&Self::count(topology)),
        }
    }

    pub fn of(&self, node: usize) -> Range<usize> {
        self.first[node] as usize..self.first[node + 1] as usize
    }

    pub fn far(&self, link: usize) -> Option<u32> {
        Some(self.far[link]).filter(|&far| far != ABSENT)
    }

    pub fn between(&self, from: u32, to: u32) -> Option<usize> {
        self.of(from as usize).find(|&link| self.far[link] == to)
    }
}
