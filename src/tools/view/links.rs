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
    /// Whether each processor's links are in order of their far ends, as a graph's are.
    is_sorted: bool,
}

impl Links {
    pub fn new(topology: &Topology) -> Self {
        let far = Vec::with_capacity(Self::count(topology));
        let mut links = Self { first: vec![0], far, is_sorted: topology.kind == Kind::Graph };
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

    /// Along a torus's side of two, two links join the same processors, and only `number` tells which.
    pub fn find(&self, from: u32, to: u32, number: i64) -> Option<usize> {
        let numbered = usize::try_from(number).ok().and_then(|k| self.of(from as usize).nth(k));
        numbered.filter(|&link| self.far[link] == to).or_else(|| self.between(from, to))
    }

    pub fn between(&self, from: u32, to: u32) -> Option<usize> {
        let own = self.of(from as usize);
        let fars = &self.far[own.clone()];
        let place = if self.is_sorted {
            fars.binary_search(&to).ok()
        } else {
            fars.iter().position(|&far| far == to)
        };
        place.map(|place| own.start + place)
    }
}
