//! What the verbs of one step put on each link, checked against the machine's limits.

use super::offerings::Offerings;
use crate::ir::{Link, Ports, Span, Topology, Word};
use crate::machine::rules::Sent;
use crate::machine::state::World;
use crate::machine::state::fault::{Halt, Outcome};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub words: u32,
    /// A sent packet or an exchange each count as one.
    pub packets: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cargo {
    /// One word that the far end reads with `@`.
    Offer,
    /// A packet of this many words, named by its serial.
    Packet { words: u32, serial: u32 },
    /// One end of an exchange of items of this many words.
    Exchange { words: u32 },
}

/// One use of a directed link.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub from: u32,
    pub to: u32,
    /// As `from` numbers it; for `Cargo::Offer`, as the reader does.
    pub link: Word,
    pub cargo: Cargo,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Ledger {
    claims: Vec<Claim>,
    /// The wire of each.
    wires: Vec<u32>,
    /// Those of the running routes. They stay from step to step.
    pub offerings: Arc<Offerings>,
    /// By wire.
    usage: Vec<Usage>,
    /// By processor: one more than the index of the claim that took its port or its weak action.
    sending: Vec<u32>,
    receiving: Vec<u32>,
    /// By wire: the low bits of the last step in which [`Self::widest_if_apart`] saw it.
    seen: Vec<u16>,
}

impl Clone for Ledger {
    /// A ledger has no claims between steps, so a checkpoint needs none of its tables.
    fn clone(&self) -> Self {
        Self { offerings: self.offerings.clone(), ..Self::default() }
    }
}

impl Ledger {
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    #[inline]
    pub fn usage(&self, topology: &Topology, from: u32, link: Word) -> Usage {
        self.usage.get(topology.wire(from, link)).copied().unwrap_or_default()
    }

    /// The most words on a link that still has room for a packet.
    pub fn most_read(&self) -> u32 {
        let usages = self.wires.iter().map(|&wire| self.usage[wire as usize]);
        usages.filter(|usage| usage.packets == 0).map(|usage| usage.words).max().unwrap_or(0)
    }

    /// The words for the `@`s of routes, on the wire along which `link` leads to `to`.
    #[inline]
    pub fn offered_along(&self, topology: &Topology, link: Link, to: u32) -> u32 {
        if self.offerings.is_empty() {
            return 0;
        }
        self.offerings.words(to, topology.back(link.from, link.number.into()), link.from)
    }

    /// Whether a one-port node has sent, or a weak node has acted, in this step.
    #[inline]
    pub fn is_sending(&self, node: u32) -> bool {
        self.sending.get(node as usize).is_some_and(|&claim| claim > 0)
    }

    #[inline]
    pub fn is_receiving(&self, node: u32) -> bool {
        self.receiving.get(node as usize).is_some_and(|&claim| claim > 0)
    }

    /// The most words of these packets, if no two take one link. Now and then it wrongly finds two.
    pub fn widest_if_apart(&mut self, world: &World, sends: &[Sent]) -> Option<usize> {
        let (topology, step) = (&world.program().topology, world.time() as u16);
        self.seen.resize(topology.wires(), 0);
        let seen = &mut self.seen[..];
        sends.iter().try_fold(0, |most, sent| {
            let earlier =
                std::mem::replace(&mut seen[topology.wire(sent.from, sent.link.into())], step);
            (earlier != step).then_some(most.max(sent.words as usize))
        })
    }

    pub fn clear(&mut self, topology: &Topology) {
        self.wires.drain(..).for_each(|wire| self.usage[wire as usize] = Usage::default());
        for claim in self.claims.iter().filter(|_| topology.ports != Ports::All) {
            for node in [claim.from, claim.to] {
                (self.sending[node as usize], self.receiving[node as usize]) = (0, 0);
            }
        }
        self.claims.clear();
    }

    #[inline]
    pub fn claim(&mut self, world: &mut World, claim: Claim) -> Outcome {
        match claim.cargo {
            _ if !world.counts_link_loads() => {}
            Cargo::Offer => {
                let back = world.program.topology.way_back(claim.to, claim.link, claim.from);
                back.into_iter().for_each(|back| world.note_wire(back.from, back.number.into()))
            }
            _ => world.note_wire(claim.from, claim.link),
        }
        let topology = &world.program.topology;
        if self.usage.is_empty() {
            let size = topology.size();
            self.usage = vec![Usage::default(); topology.wires()];
            (self.sending, self.receiving) = (vec![0; size], vec![0; size]);
        }
        let wire = claim.wire(topology);
        self.claims.push(claim);
        self.wires.push(wire as u32);
        if topology.ports != Ports::All {
            self.take_ports(world, claim)?;
        }
        let usage = &mut self.usage[wire];
        let (words, packets) = match claim.cargo {
            Cargo::Offer => (1, 0),
            Cargo::Packet { words, .. } | Cargo::Exchange { words } => (words, 1),
        };
        *usage = Usage { words: usage.words + words, packets: usage.packets + packets };
        let (usage, capacity) = (*usage, topology.capacity());
        if usage.packets as usize > capacity {
            return Err(self.taken_twice(world, claim));
        }
        // The parallel wires of a dilated link each carry a packet of their own.
        let words = if capacity > 1 && packets > 0 { words } else { usage.words };
        let offered = match claim.cargo {
            Cargo::Offer => self.offerings.words(claim.to, claim.link, claim.from),
            _ => self.offered_along(
                topology,
                Link { from: claim.from, number: claim.link as u32 },
                claim.to,
            ),
        };
        world.note_link_words(claim.span, claim.from, claim.to, (words + offered) as usize)
    }

    #[cold]
    fn taken_twice(&self, world: &World, claim: Claim) -> Halt {
        let topology = &world.program.topology;
        let same_link = |other: &&Claim| {
            other.cargo != Cargo::Offer && other.wire(topology) == claim.wire(topology)
        };
        let first = self.claims.iter().find(same_link).unwrap_or(&claim);
        let message = format!(
            "{} and {} both claim the link from {} to {}",
            first.cargo.describe(),
            claim.cargo.describe(),
            topology.describe(claim.from),
            topology.describe(claim.to)
        );
        let room = match topology.capacity() {
            1 => "one packet".into(),
            capacity => format!("{capacity} packets"),
        };
        let hint = format!("a link carries {room} per step; `route` lets packets take turns");
        world.fault(claim.span, Some(claim.from), message, hint)
    }

    fn take_ports(&mut self, world: &World, claim: Claim) -> Outcome {
        let topology = &world.program.topology;
        let (claims, number) = (&self.claims, self.claims.len() as u32);
        let take = |taken: &mut u32, node: u32, does: &str, hint: &str| {
            let Some(earlier) = taken.checked_sub(1).map(|index| &claims[index as usize]) else {
                *taken = number;
                return Ok(());
            };
            let same_link =
                earlier.wire(topology) == claim.wire(topology) && earlier.to == claim.to;
            if same_link && (topology.ports == Ports::One || earlier.cargo == claim.cargo) {
                return Ok(());
            }
            let other = |claim: &Claim| if claim.from == node { claim.to } else { claim.from };
            let message = format!(
                "{} {does} processors {} and {} in one step",
                topology.describe(node),
                other(earlier),
                other(&claim)
            );
            let reads = if claim.cargo == Cargo::Offer {
                "; an `@` under a condition on state counts whether or not it is reached"
            } else {
                ""
            };
            Err(world.fault(claim.span, Some(node), message, format!("{hint}{reads}")))
        };
        match topology.ports {
            Ports::All => Ok(()),
            Ports::One => {
                let hint = "this machine allows one send and one receive per step: use two steps";
                take(&mut self.sending[claim.from as usize], claim.from, "sends to", hint)?;
                take(&mut self.receiving[claim.to as usize], claim.to, "receives from", hint)
            }
            Ports::Weak => {
                let node = if claim.cargo == Cargo::Offer { claim.to } else { claim.from };
                let hint = "a weak node makes one decision per step: use two steps";
                take(&mut self.sending[node as usize], node, "makes decisions for", hint)
            }
        }
    }
}

impl Claim {
    #[inline]
    fn wire(&self, topology: &Topology) -> usize {
        match self.cargo {
            Cargo::Offer => topology.wire_to(self.to, self.link, self.from),
            _ => topology.wire(self.from, self.link),
        }
    }
}

impl Cargo {
    fn describe(self) -> String {
        match self {
            Self::Offer => "an `@`".into(),
            Self::Packet { serial, .. } => format!("packet {serial}"),
            Self::Exchange { .. } => "an exchange".into(),
        }
    }
}
