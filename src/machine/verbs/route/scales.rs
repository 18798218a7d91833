//! The words on the links that messages cross.

use super::plan::StopPlan;
use crate::ir::{Link, Span, Topology};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::ledger::Ledger;

/// Weighs the links of one step.
pub struct Scales<'a> {
    ledger: &'a Ledger,
    /// The most words that a link has carried.
    pub most: u32,
    /// For links with too many: the sender, the serial, the receiver, the words and the travel to blame.
    overfull: Vec<(u32, u32, u32, u32, Span)>,
}

impl<'a> Scales<'a> {
    pub fn new(world: &World, ledger: &'a Ledger) -> Self {
        Self { ledger, most: world.tally.figures.max_words as u32, overfull: Vec::new() }
    }

    /// The message with this serial crosses `link` from `stop`.
    #[inline(always)]
    pub fn weigh(
        &mut self,
        topology: &Topology,
        (stop, serial): (&StopPlan, u32),
        link: Link,
        far: u32,
    ) {
        let ledger = self.ledger;
        // The parallel wires of a dilated link each carry a packet of their own.
        let shared = topology.capacity() == 1 && !ledger.claims().is_empty();
        let others =
            if shared { ledger.usage(topology, link.from, link.number.into()).words } else { 0 };
        match stop.words + others + ledger.offered_along(topology, link, far) {
            words if words as usize <= topology.words => self.most = self.most.max(words),
            words => self.overfull.push((link.from, serial, far, words, stop.span)),
        }
    }

    /// Enters the most words in the figures, and enforces `words:`.
    pub fn read(self, world: &mut World) -> Outcome {
        world.tally.note_link_words(self.most as usize);
        let Some((from, _, to, words, span)) = self.overfull.into_iter().min() else {
            return Ok(());
        };
        world.note_link_words(span, from, to, words as usize)
    }
}
