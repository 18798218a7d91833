//! Packets that are made and dropped again before the figures look.
//!
//! They stood at their processor all the same, or a queue would be free memory. So the most that were
//! there at once count, on top of what the processor holds afterwards.

use super::{Load, Packets};
use rustc_hash::FxHashMap;

/// What has been made since the figures last looked.
#[derive(Clone, Debug, Default)]
pub(super) struct Recent {
    /// The serial of the first.
    first: u32,
    /// In order: a processor, a packet's weight, and whether it was made rather than dropped.
    pub(super) history: Vec<(u32, Load, bool)>,
}

/// By processor: what its new packets came to at their most, beyond those that are left.
#[derive(Default)]
pub struct Passing(FxHashMap<u32, Load>);

impl Passing {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn at(&self, node: u32) -> Load {
        if self.is_empty() {
            Load::default()
        } else {
            self.0.get(&node).copied().unwrap_or_default()
        }
    }
}

impl Packets {
    pub(super) fn note_making(&mut self, packet: u32) {
        self.note_recent(packet, true);
    }

    pub(super) fn note_unmaking(&mut self, packet: u32) {
        if self.serial[packet as usize] >= self.recent.first {
            self.note_recent(packet, false);
        }
    }

    fn note_recent(&mut self, packet: u32, is_made: bool) {
        let weight = self.queue(packet).map_or(Load::default(), |queue| self.weight(queue));
        self.recent.history.push((self.node(packet), weight, is_made));
    }

    /// The figures are looking.
    pub fn take_passing(&mut self) -> Passing {
        self.recent.first = self.serials;
        let mut passing = Passing::default();
        for (node, weight, is_made) in self.recent.history.drain(..) {
            // What has gone is made up for by what comes after it.
            if !is_made {
                let gone = passing.0.entry(node).or_default();
                *gone = *gone + weight;
            } else if let Some(gone) = passing.0.get_mut(&node) {
                gone.packets = gone.packets.saturating_sub(weight.packets);
                gone.words = gone.words.saturating_sub(weight.words);
            }
        }
        passing
    }
}
