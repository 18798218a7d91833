//! Which flits stand in which buffer.

use super::Track;
use crate::ir::{Topology, Word};
use crate::tools::view::links::Links;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Of a deeper buffer, only the front is shown.
const MAX_CELLS: usize = 16;
/// Beyond this many cells in all, buffers are not shown.
const MAX_SHOWN: usize = 1 << 22;

/// The shape of the flits' track: by wire, then channel, then place from the buffer's front.
#[derive(Clone, Copy, Serialize)]
pub struct Buffering {
    pub channels: usize,
    pub cells: usize,
    pub depth: usize,
}

impl Buffering {
    /// `None` unless pictures of this machine show buffers.
    pub fn of(topology: &Topology) -> Option<Self> {
        let buffers = topology.buffers.filter(|_| Links::are_drawn(topology))?;
        let depth = buffers.depth as usize;
        let shape =
            Self { channels: buffers.channels as usize, cells: depth.min(MAX_CELLS), depth };
        (1..=MAX_SHOWN).contains(&shape.words(topology)).then_some(shape)
    }

    pub fn words(self, topology: &Topology) -> usize {
        Links::count(topology).saturating_mul(self.channels).saturating_mul(self.cells)
    }
}

/// A packet's slot, and the number of one of its flits.
type Flit = (usize, u32);

pub struct Flits {
    shape: Buffering,
    /// By wire and channel; the front comes first.
    buffers: FxHashMap<usize, Vec<Flit>>,
    /// By slot: the buffer of each flit that is in one.
    worms: FxHashMap<usize, FxHashMap<u32, usize>>,
}

impl Flits {
    pub fn new(shape: Buffering) -> Self {
        Self { shape, buffers: FxHashMap::default(), worms: FxHashMap::default() }
    }

    pub fn enter(&mut self, flit: Flit, wire: usize, channel: u32, track: &mut Track) {
        let buffer = wire * self.shape.channels + channel as usize;
        self.worms.entry(flit.0).or_default().insert(flit.1, buffer);
        self.buffers.entry(buffer).or_default().push(flit);
        self.show(buffer, track);
    }

    /// A flit that comes from its source is in no buffer here.
    pub fn leave(&mut self, flit: Flit, track: &mut Track) {
        if let Some(buffer) = self.worms.get_mut(&flit.0).and_then(|worm| worm.remove(&flit.1)) {
            self.remove(flit, buffer, track);
        }
    }

    pub fn withdraw(&mut self, slot: usize, track: &mut Track) {
        for (number, buffer) in self.worms.remove(&slot).unwrap_or_default() {
            self.remove((slot, number), buffer, track);
        }
    }

    fn remove(&mut self, flit: Flit, buffer: usize, track: &mut Track) {
        self.buffers.entry(buffer).or_default().retain(|&other| other != flit);
        self.show(buffer, track);
    }

    fn show(&self, buffer: usize, track: &mut Track) {
        let flits = &self.buffers[&buffer];
        for cell in 0..self.shape.cells {
            let word = flits.get(cell).map_or(0, |&(slot, _)| slot as Word + 1);
            track.set(buffer * self.shape.cells + cell, word);
        }
    }
}
