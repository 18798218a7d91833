//! Counting what stands at processors and what crosses links.

use crate::ir::{Kind, Topology};
use rustc_hash::FxHashMap;

/// The longest queue, kept up to date in constant time as packets come and go.
pub struct QueueLengths {
    lengths: Vec<u32>,
    /// How many processors hold each number of packets; the last entry is never zero.
    census: Vec<u32>,
}

impl QueueLengths {
    pub fn new(processors: usize) -> Self {
        Self { lengths: vec![0; processors], census: vec![processors as u32] }
    }

    pub fn enter(&mut self, node: u32) {
        let length = &mut self.lengths[node as usize];
        self.census[*length as usize] -= 1;
        *length += 1;
        match self.census.get_mut(*length as usize) {
            Some(count) => *count += 1,
            None => self.census.push(1),
        }
    }

    pub fn leave(&mut self, node: u32) {
        let length = &mut self.lengths[node as usize];
        self.census[*length as usize] -= 1;
        *length -= 1;
        self.census[*length as usize] += 1;
        if self.census.last() == Some(&0) {
            self.census.pop();
        }
    }

    pub fn longest(&self) -> u32 {
        self.census.len() as u32 - 1
    }

    /// The first processor with the longest queue.
    pub fn fullest(&self) -> u32 {
        self.lengths.iter().position(|&length| length == self.longest()).unwrap_or(0) as u32
    }
}

/// How often each directed link has been crossed.
pub enum Crossings {
    /// For each processor and link, the far end and the count.
    Table { degree: usize, links: Vec<(u32, u32)> },
    /// A complete network has too many links to list.
    Sparse(FxHashMap<(u32, u32), u32>),
}

impl Crossings {
    /// How many words [`Self::new`] takes.
    pub fn words(topology: &Topology) -> usize {
        if topology.kind == Kind::Complete { 0 } else { topology.size() * topology.links() }
    }

    pub fn new(topology: &Topology) -> Self {
        if topology.kind == Kind::Complete {
            return Self::Sparse(FxHashMap::default());
        }
        let degree = topology.links();
        let links = (0..topology.size() as u32).flat_map(|node| {
            (0..degree as i64).map(move |k| (topology.neighbour(node, k).unwrap_or(u32::MAX), 0))
        });
        Self::Table { degree, links: links.collect() }
    }

    /// Counts one crossing. Gives the link's number at `from` and its count, if there is a link.
    pub fn cross(&mut self, from: u32, to: u32) -> Option<(usize, u32)> {
        let (link, count) = match self {
            Self::Table { degree, links } => {
                let own = &mut links[from as usize * *degree..][..*degree];
                let link = own.iter().position(|&(far, _)| far == to)?;
                (link, &mut own[link].1)
            }
            Self::Sparse(counts) => (to as usize, counts.entry((from, to)).or_default()),
        };
        *count = count.saturating_add(1);
        Some((link, *count))
    }
}
