//! Counting what stands at processors and what crosses links.

use super::codec::Pairs;
use crate::ir::{Kind, Topology};
use crate::tools::view::links::Links;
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

/// How often each directed link has been crossed, and which were in this step.
pub struct Crossings {
    /// A complete network with too many links to list has none here, and `sparse` counts.
    pub links: Option<Links>,
    counts: Vec<u32>,
    sparse: FxHashMap<(u32, u32), u32>,
    /// By wire, if links are drawn: what it did in this step.
    uses: Vec<u8>,
    used: Vec<u32>,
}

impl Crossings {
    /// How many words [`Self::new`] takes.
    pub fn words(topology: &Topology) -> usize {
        let is_sparse = topology.kind == Kind::Complete && !Links::are_drawn(topology);
        if is_sparse { 0 } else { Links::count(topology) }
    }

    pub fn new(topology: &Topology) -> Self {
        let count = Self::words(topology);
        Self {
            links: (count > 0).then(|| Links::new(topology)),
            counts: vec![0; count],
            sparse: FxHashMap::default(),
            uses: vec![0; if Links::are_drawn(topology) { count } else { 0 }],
            used: Vec::new(),
        }
    }

    /// Counts one crossing of this kind, if there is such a link. Gives the link's count, and the
    /// word of the load's track that shows it.
    pub fn cross(&mut self, from: u32, to: u32, kind: u8) -> Option<(usize, u32)> {
        let mut shown_at = from as usize;
        let count = match &self.links {
            None => self.sparse.entry((from, to)).or_default(),
            Some(links) => {
                let link = links.between(from, to)?;
                if let Some(uses) = self.uses.get_mut(link) {
                    if *uses == 0 {
                        self.used.push(link as u32);
                    }
                    *uses |= kind;
                    shown_at = link;
                }
                &mut self.counts[link]
            }
        };
        *count = count.saturating_add(1);
        Some((shown_at, *count))
    }

    /// What each wire did in this step.
    pub fn moves(&mut self) -> Pairs {
        self.used.sort_unstable();
        let mut moves = Pairs::default();
        for &wire in &self.used {
            moves.push(wire, self.uses[wire as usize].into());
        }
        moves
    }

    pub fn forget_step(&mut self) {
        for wire in self.used.drain(..) {
            self.uses[wire as usize] = 0;
        }
    }
}
