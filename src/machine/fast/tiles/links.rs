//! Where links lead, in a form that lanes can look up on any network.

use crate::ir::{Range, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A tile's seats should fit the second cache, beside its lanes.
const TILE_SEATS: Threshold = Threshold::new(1 << 15, 8);

/// Processors whose links add the same to their numbers share a row, so a grid has only a few.
#[derive(Debug)]
pub struct LinkTable {
    /// The links of a processor. It has a seat for each, and they follow those of the one before.
    pub width: usize,
    /// By processor: where its row starts.
    pub rows: Vec<i32>,
    /// What each link adds. An absent one takes every processor below zero.
    pub offsets: Vec<i32>,
    /// A tile is 2 to this power consecutive processors.
    pub tile_bits: u32,
}

impl LinkTable {
    pub fn new(topology: &Topology) -> Self {
        let (size, width) = (topology.size(), topology.links());
        let mut distinct: IndexSet<Vec<i32>, FxBuildHasher> = IndexSet::default();
        let mut row = Vec::new();
        let mut find_row = |node: i32| {
            let offset = |link| topology.neighbour(node as u32, link).map(|far| far as i32 - node);
            row.clear();
            row.extend((0..width as Word).map(|link| offset(link).unwrap_or(-(size as i32))));
            let known = distinct.get_index_of(&row);
            (known.unwrap_or_else(|| distinct.insert_full(row.clone()).0) * width) as i32
        };
        let rows = (0..size as i32).map(&mut find_row).collect();
        let offsets = distinct.into_iter().flatten().collect();
        Self { width, rows, offsets, tile_bits: (TILE_SEATS.get() / width).max(1).ilog2() }
    }

    /// The range of a processor's number plus one of its offsets.
    pub fn far_ends(&self) -> Range {
        let size = self.rows.len();
        let is_whole = !self.offsets.contains(&-(size as i32));
        Range { least: if is_whole { 0 } else { -(size as Word) }, ..Range::below(size) }
    }
}
