//! The moment of a step at which packets cross their links.

use crate::ir::{Span, Word};
use crate::machine::rules::listing::order_by;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::{Halt, Outcome};

/// A packet that crosses a link in this step.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub packet: u32,
    pub to: u32,
}

impl World {
    pub fn claimed_twice(&self, span: Span, serial: u32, node: u32) -> Halt {
        let message =
            format!("two claims on packet {serial} at {}", self.program().topology.describe(node));
        let hint = "in one step a packet is sent once, exchanged or dropped; `push` a copy to send it twice";
        self.fault(span, Some(node), message, hint)
    }

    /// Traces words that cross in no packet or swap, each with the processors that they go from and to.
    pub fn trace_words(&mut self, mut words: Vec<(u32, u32, u32)>) {
        words.sort_unstable();
        for link in words.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (from, to, _) = link[0];
            self.trace(|| Event::Across { from, to, words: link.iter().map(|it| it.2).sum() });
        }
    }

    /// Moves packets over their links, in order of serial. None may be among the `held`.
    pub fn cross(&mut self, span: Span, crossings: &[Crossing], held: &mut [u32]) -> Outcome {
        if crossings.is_empty() {
            return Ok(());
        }
        let packets = &self.state.packets;
        let serials: Vec<Word> =
            crossings.iter().map(|it| packets.serial_of(it.packet).into()).collect();
        let in_order = |order: Vec<u32>| order.iter().map(|&row| crossings[row as usize]).collect();
        let sorted: Option<Vec<_>> = order_by(&serials).map(in_order);
        let crossings = sorted.as_deref().unwrap_or(crossings);
        let twice =
            crossings.windows(2).find(|pair| pair[0].packet == pair[1].packet).map(|pair| &pair[0]);
        if let Some(&Crossing { packet, .. }) = twice
            .or_else(|| crossings.iter().find(|crossing| packets.queue(crossing.packet).is_none()))
        {
            return Err(self.claimed_twice(span, packets.serial_of(packet), packets.node(packet)));
        }
        held.sort_unstable();
        if !held.is_empty()
            && let Some(&Crossing { packet, .. }) =
                crossings.iter().find(|it| held.binary_search(&it.packet).is_ok())
        {
            let node = packets.node(packet);
            let place = self.program().topology.describe(node);
            let message = format!(
                "packet {} leaves {place} with a change that depends on an `@` of the same step",
                packets.serial_of(packet)
            );
            let hint = "a packet leaves while the neighbour's value arrives: change it in one step, and send it in the next";
            return Err(self.fault(span, Some(node), message, hint));
        }
        let time = self.time();
        self.tally.figures.hops += crossings.len() as u64;
        if let Some(events) = &mut self.events {
            events.extend(crossings.iter().map(|&Crossing { packet, to }| {
                (
                    time,
                    Event::Hop {
                        packet: packets.serial_of(packet),
                        from: packets.node(packet),
                        to,
                    },
                )
            }));
        }
        // All leave first, or each would wait for the list that the one before has just joined.
        let packets = self.state.packets_mut();
        crossings.iter().for_each(|crossing| packets.detach(crossing.packet));
        for &Crossing { packet, to } in crossings {
            if let Some(queue) = packets.queue(packet) {
                packets.attach(packet, queue, to);
            }
        }
        Ok(())
    }
}
