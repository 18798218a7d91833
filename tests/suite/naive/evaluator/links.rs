//! What crosses each link in a step.

use super::Reason;
use super::world::{Handle, World};
use meshlang::ir::model::Offering;
use meshlang::ir::{Kind, OpId, Ports, Word};
use meshlang::machine::Event;
use std::collections::{BTreeMap, BTreeSet};

/// A directed link: the processor that it leaves, and its number there.
pub type Wire = (u32, Word);

/// Empty between steps.
#[derive(Clone, Default)]
pub struct Links {
    /// The reader, its link, the rule and the offer.
    pub reads: BTreeSet<(u32, Word, usize, usize)>,
    pub sends: Vec<(Handle, Word, OpId)>,
    /// Changed by what arrived in this step.
    pub held: Vec<Handle>,
    /// By sender and receiver: the words that cross in no packet or swap.
    pub bare: BTreeMap<(u32, u32), u32>,
    /// The words of each packet or exchanged item.
    pub cargo: BTreeMap<Wire, Vec<usize>>,
    pub crossings: Vec<(Handle, u32)>,
    /// The words read with `@`.
    offered: BTreeMap<Wire, usize>,
    /// With one port, who has sent and received. A weak node's action counts as sending.
    pub sending: BTreeSet<u32>,
    pub receiving: BTreeSet<u32>,
}

impl World<'_> {
    pub fn far_end(&self, (node, link): Wire) -> u32 {
        self.program.topology.neighbour(node, link).unwrap()
    }

    /// The wire on which a processor hears the neighbour over its link.
    fn wire_to(&self, reader: u32, link: Word) -> Wire {
        match self.program.topology.kind {
            // No link leads back, so the words have a wire of their own.
            Kind::Butterfly { .. } => (reader, link + 2),
            Kind::Graph if self.program.topology.back(reader, link) < 0 => (reader, -1 - link),
            _ => (self.far_end((reader, link)), self.program.topology.back(reader, link)),
        }
    }

    /// Puts on the links what a route's processors send for its `@`s.
    pub fn offer(&mut self, offering: &Offering) {
        let topology = &self.program.topology;
        for reader in offering.domain.nodes() {
            for link in 0..topology.links_at(reader) as Word {
                if let Some(neighbour) = self.neighbour(reader, link) {
                    let wire = self.wire_to(reader, link);
                    *self.links.offered.entry(wire).or_default() +=
                        offering.words(reader, link, neighbour);
                }
            }
        }
    }

    pub fn trace_words(&mut self) {
        for ((from, to), words) in std::mem::take(&mut self.links.bare) {
            self.trace(Event::Across { from, to, words });
        }
    }

    /// Checks what `@`, `send` and `exchange` want against the links and ports.
    pub fn claim_links(&mut self) -> Result<(), Reason> {
        let topology = &self.program.topology;
        for (packet, link, op) in std::mem::take(&mut self.links.sends) {
            let wire = (self.packets[packet].node, link);
            let words = self.program.packet_words(
                op,
                self.packets[packet].queue.ok_or("a packet is sent and dropped")?,
            );
            self.links.cargo.entry(wire).or_default().push(words);
            self.links.crossings.push((packet, self.far_end(wire)));
        }
        if self.links.cargo.values().any(|cargo| cargo.len() > topology.capacity()) {
            return Err("two claims on a link");
        }

        // Each use of a port: from whom, to whom, over what, and whether it is an `@`.
        let mut uses: BTreeSet<_> = self
            .links
            .cargo
            .keys()
            .map(|&wire| (wire.0, self.far_end(wire), wire, false))
            .collect();
        for (reader, link, ..) in std::mem::take(&mut self.links.reads) {
            let owner = self.far_end((reader, link));
            let wire = self.wire_to(reader, link);
            *self.links.bare.entry((owner, reader)).or_default() += 1;
            *self.links.offered.entry(wire).or_default() += 1;
            uses.insert((owner, reader, wire, true));
        }
        let Links { cargo, sending, receiving, .. } = &mut self.links;
        let allowed = match topology.ports {
            Ports::All => true,
            Ports::One => {
                let wires: BTreeSet<_> =
                    uses.iter().map(|&(from, to, wire, _)| (from, to, wire)).collect();
                wires.into_iter().all(|(from, to, _)| sending.insert(from) && receiving.insert(to))
            }
            Ports::Weak => {
                let one_each = cargo.values().all(|packets| packets.len() == 1);
                let decide =
                    |(from, to, _, is_read)| sending.insert(if is_read { to } else { from });
                one_each && uses.into_iter().all(decide)
            }
        };
        if allowed { Ok(()) } else { Err("a port is used twice") }
    }

    /// Once for each step in which the wire carries anything.
    pub fn note_wire(&mut self, wire: Wire) {
        // The wires against one-way links are numbered outside all links.
        if (0..self.program.topology.links() as Word).contains(&wire.1) {
            *self.link_loads.entry(wire).or_default() += 1;
        }
    }

    pub fn cross(&mut self) -> Result<(), Reason> {
        let Links { cargo, offered, mut crossings, held, .. } = std::mem::take(&mut self.links);
        let spoken = offered.iter().filter(|(_, words)| **words > 0).map(|(wire, _)| wire);
        for &wire in cargo.keys().chain(spoken).collect::<BTreeSet<_>>() {
            self.note_wire(wire);
        }
        for wire in cargo.keys().chain(offered.keys()) {
            // The packets on a dilated link run side by side.
            let widest = cargo.get(wire).and_then(|cargo| cargo.iter().max());
            let words = widest.unwrap_or(&0) + offered.get(wire).unwrap_or(&0);
            self.figures.max_words = self.figures.max_words.max(words as u64);
            if words > self.program.topology.words {
                return Err("too many words on a link");
            }
        }
        crossings.sort_by_key(|&(packet, _)| self.serial(packet));
        if crossings.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err("two claims on a packet");
        }
        if crossings.iter().any(|(packet, _)| held.contains(packet)) {
            return Err("a packet leaves with what has just arrived");
        }
        for (packet, to) in crossings {
            let queue = self.packets[packet].queue.ok_or("a packet is sent and dropped")?;
            self.trace(Event::Hop {
                packet: self.serial(packet),
                from: self.packets[packet].node,
                to,
            });
            self.put(packet, Some(queue), to);
            self.figures.hops += 1;
        }
        Ok(())
    }
}
