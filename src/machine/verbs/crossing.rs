//! The moment of a step at which packets cross their links.

use crate::ir::Span;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;

/// A packet that crosses a link in this step.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub packet: u32,
    pub to: u32,
}

impl World {
    /// Moves packets over their links, in order of serial.
    pub fn cross(&mut self, span: Span, crossings: &mut [Crossing]) -> Outcome {
        if crossings.is_empty() {
            return Ok(());
        }
        let packets = &self.state.packets;
        crossings.sort_unstable_by_key(|crossing| packets.serial[crossing.packet as usize]);
        let twice =
            crossings.windows(2).find(|pair| pair[0].packet == pair[1].packet).map(|pair| &pair[0]);
        if let Some(&Crossing { packet, .. }) = twice
            .or_else(|| crossings.iter().find(|crossing| packets.queue(crossing.packet).is_none()))
        {
            let (serial, node) = (packets.serial[packet as usize], packets.node(packet));
            let message = format!(
                "two claims on packet {serial} at {}",
                self.program().topology.describe(node)
            );
            return Err(self.fault(span, Some(node), message, "in one step a packet is sent once, exchanged or dropped; `push` a copy to send it twice"));
        }
        let time = self.time();
        self.tally.figures.hops += crossings.len() as u64;
        let packets = self.state.packets_mut();
        for &mut Crossing { packet, to } in crossings {
            if let Some(events) = &mut self.events {
                events.push((
                    time,
                    Event::Hop {
                        packet: packets.serial[packet as usize],
                        from: packets.node(packet),
                        to,
                    },
                ));
            }
            packets.carry(packet, to);
        }
        Ok(())
    }
}
