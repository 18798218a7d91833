//! A step on a machine with buffers. Every decision is taken on the state at its start.
//!
//! The flit at the front of each buffer asks for a link: a head for those of its travel, whose priority
//! is then always evaluated, and a later flit for the channel that its head took. In order of priority,
//! serial and nearness to the head, each takes its first choice that has room and whose link is free.

use super::Router;
use super::buffers::{Buffers, Head, Stream, Wire};
use super::plan::Motion;
use super::scales::Scales;
use super::traveller::{Ranked, Travellers};
use crate::ir::{Link, Map};
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::Ledger;

impl Router {
    /// Between steps: the packets that need a link now wait for it in the buffers.
    pub fn enter_buffers(&mut self, world: &mut World) {
        self.hopping.drain(|_, packets| self.asking.extend(packets));
        self.asking.retain(|&packet| !self.buffers.holds(packet));
        self.asking.sort_unstable_by_key(|&packet| self.travellers[packet].serial);
        for packet in self.asking.drain(..) {
            let (serial, node) = (self.travellers[packet].serial, self.travellers[packet].node);
            self.buffers.enter(&world.program().topology, packet, node);
            world.trace(|| Event::Enter {
                packet: serial,
                node,
                flits: self.buffers.worms[packet as usize].flits,
            });
        }
    }

    /// Starts a packet's landing, and returns whether it is over.
    pub(super) fn land(&mut self, world: &World, packet: u32, effects: &mut Effects) -> bool {
        if let Head::In(buffer) = self.buffers.worms[packet as usize].head {
            let is_unheard = self.travellers.site(packet).plan.lands_by_state;
            self.buffers.land(packet, buffer, is_unheard.then_some(world.state.now + 1));
            let (serial, node) = (self.travellers[packet].serial, self.travellers[packet].node);
            effects.events.extend(
                world.is_tracing().then_some((serial, Event::Land { packet: serial, node })),
            );
        }
        !self.buffers.holds(packet)
    }

    /// A step begins: only the heads at the front of their buffers ask for links.
    pub(super) fn call_heads_forward(&mut self, world: &World) {
        let (Some(map), is_steered) = (&self.map, world.needs_steering()) else { return };
        self.buffers.take_due(|buffers, packet| {
            let site = self.travellers.site(packet);
            if site.at.is_hop() || is_steered || !self.travellers.may_queue(packet) {
                let (is_hop, rank_holds) = (site.at.is_hop(), site.rank_holds);
                let traveller = &mut self.travellers[packet];
                traveller.ranked = if rank_holds { traveller.ranked } else { Ranked::No };
                if is_hop {
                    self.hopping.push(traveller.site, packet)
                } else {
                    self.asking.push(packet)
                }
            } else {
                // In the middle of a `toward`, there is nothing to evaluate.
                self.travellers.request(buffers, map, packet);
            }
        });
    }

    /// Moves the flits that can. The clock moves, counts and traces the heads, as `crossings`.
    pub fn move_flits(
        &mut self,
        world: &mut World,
        map: &Map,
        ledger: &Ledger,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        let topology = &map.topology;
        for packet in self.asking.drain(..) {
            self.travellers.request(&mut self.buffers, map, packet);
        }
        // Only `send` and `exchange` keep a flit from a link.
        if ledger.claims().is_empty() {
            self.buffers.contest(world.time(), |_, _| true);
        } else {
            self.buffers.contest(world.time(), |wires, wire| {
                let Link { from, number } = wires[wire as usize].link;
                ledger.usage(topology, from, number.into()).packets == 0
            });
        }
        if world.counts_link_loads() {
            for link in self.buffers.bidders(true).map(|stream| self.buffers.link(stream)) {
                world.note_wire(link.from, link.number.into());
            }
        }
        if world.is_tracing() {
            self.trace_flits(world, map);
        }

        let (travellers, mut scales) = (&mut self.travellers, Scales::new(world, ledger));
        let before = crossings.len();
        crossings.reserve(self.buffers.requests());
        let followers = self.buffers.move_streams(&mut self.arrived);
        self.buffers.move_heads(|packet, Wire { link, far }| {
            if travellers.site(packet).at.is_hop() {
                travellers.turn_to(packet, link, far);
            }
            scales.weigh(topology, travellers.cargo(packet), link, far);
            travellers.note_crossed(topology, packet);
            crossings.push(Crossing { packet, to: far });
            if travellers.advance(packet, far, map) {
                self.arrived.push(packet);
            }
        });
        let moved = followers + (crossings.len() - before) as u64;
        self.is_flowing = moved > 0;
        world.tally.figures.flit_hops += moved;
        scales.read(world)
    }

    /// After the contest: traces the flits that cross, and notes the heads that wait behind them.
    fn trace_flits(&mut self, world: &mut World, map: &Map) {
        self.grants.begin(&map.topology, world.time());
        for stream in self.buffers.winners() {
            let (Wire { link, far }, channel) = self.buffers.inlet(stream.to);
            let Stream { serial: packet, flit, is_landing: lands, .. } = *stream;
            self.grants.last_on.insert(link, packet);
            world.trace(|| Event::Flit { packet, flit, from: link.from, to: far, channel, lands });
        }
        for head in self.buffers.bidders(false).filter(|stream| stream.flit == 0) {
            self.grants.note_wait(&self.travellers, head.packet, map);
        }
    }
}

impl Travellers {
    /// Tells the buffers what a head has chosen, and its rank.
    #[inline(always)]
    fn request(&self, buffers: &mut Buffers, map: &Map, packet: u32) {
        let choices = match self.choices_of(packet) {
            Some([first, others @ ..]) => (first.link, first.channels.clone(), others),
            _ => (self.link(packet), buffers.worms[packet as usize].channels.clone(), &[][..]),
        };
        let wanted = self.room_wanted(buffers, packet);
        buffers.request(
            map,
            (self.bid(packet), &self.priorities),
            choices,
            wanted,
            self.may_queue(packet),
        );
    }

    /// A head that could go elsewhere must not queue behind another worm with its tail outside: escape
    /// channels could then deadlock.
    #[inline]
    pub(super) fn room_wanted(&self, buffers: &Buffers, packet: u32) -> u32 {
        match self.site(packet).at.motion {
            Motion::Choose { is_list: true, .. } => buffers.worms[packet as usize].flits,
            _ => 1,
        }
    }
}
