//! A step on a machine with buffers. Every decision is taken on the state at its start.
//!
//! The flit at the front of each buffer asks for a link: a head for those of its travel, whose priority
//! is then always evaluated, and a later flit for the channel that its head took. In order of priority,
//! serial and nearness to the head, each takes its first choice that has room and whose link is free.

use super::Router;
use super::buffers::{BufferId, Head};
use super::choices::{Choice, Choices};
use super::plan::Motion;
use super::rank::Precedence;
use super::stepping::refuse_overfull;
use super::traveller::Ranked;
use crate::ir::{Link, Map, Topology};
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::Ledger;
use smallvec::smallvec;

/// The flit at the front of a buffer.
struct Request {
    precedence: Precedence,
    serial: u32,
    flit: u32,
    packet: u32,
    from: BufferId,
    /// For a flit behind the head.
    to: Option<BufferId>,
}

impl Router {
    /// Between steps: the packets that need a link now wait for it in the buffers.
    pub fn enter_buffers(&mut self, world: &mut World) {
        let mut entering = std::mem::take(&mut self.asking);
        self.hopping.drain(|_, packets| entering.extend(packets));
        entering.retain(|&packet| !self.buffers.holds(packet));
        entering.sort_unstable_by_key(|&packet| self.travellers[packet].serial);
        for packet in entering {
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
            self.buffers.land(packet, buffer);
            if self.travellers.site(packet).plan.lands_by_state {
                self.buffers[buffer].unheard_in = world.state.now + 1;
            }
            let (serial, node) = (self.travellers[packet].serial, self.travellers[packet].node);
            effects.events.extend(
                world.is_tracing().then_some((serial, Event::Land { packet: serial, node })),
            );
        }
        !self.buffers.holds(packet)
    }

    /// A step begins: only the heads at the front of their buffers ask for links.
    pub(super) fn call_heads_forward(&mut self) {
        self.buffers.forget_idle();
        let heads = self.buffers.fronts().filter(|(_, stay)| stay.onward.is_none());
        for packet in heads.map(|(_, stay)| stay.packet).collect::<Vec<_>>() {
            if !self.travellers.site(packet).rank_holds {
                self.travellers[packet].ranked = Ranked::No;
            }
            self.ask(packet);
        }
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
        self.grants.begin(topology, world.time());
        let (mut granted, mut overfull) = (Vec::new(), Vec::new());
        for request in self.requests() {
            match request.to {
                Some(to) => granted.extend(
                    self.may_follow(topology, ledger, to, request.serial).then_some((request, to)),
                ),
                None => granted
                    .extend(self.lead(world, map, ledger, request.packet).map(|to| (request, to))),
            }
        }
        self.is_flowing = !granted.is_empty();
        world.tally.figures.flit_hops += granted.len() as u64;
        for (Request { precedence, serial, flit, packet, from, .. }, to) in granted {
            let buffer = &self.buffers[to];
            let (far, lands) = (buffer.node, buffer.is_landing);
            let (link, channel) = buffer.inlet.expect("no flit goes to a source buffer");
            world.trace(|| Event::Flit {
                packet: serial,
                flit,
                from: link.from,
                to: far,
                channel,
                lands,
            });
            world.note_wire(link.from, link.number.into());
            if flit == 0 {
                overfull.extend(self.weigh(world, ledger, packet, link, far));
                self.buffers[from].stays[0].onward = Some((to, precedence));
                self.travellers.note_crossed(topology, packet);
                crossings.push(Crossing { packet, to: far });
                self.arrived.extend(self.travellers.reach(packet, far, map).then_some(packet));
            }
            self.arrived.extend(self.buffers.pass(from, to).then_some(packet));
        }
        refuse_overfull(world, overfull)
    }

    /// Winners first.
    fn requests(&mut self) -> Vec<Request> {
        let travellers = &self.travellers;
        let heads = self.asking.drain(..).filter_map(|packet| {
            let Head::In(from) = self.buffers.worms[packet as usize].head else { return None };
            let precedence = Precedence::of(travellers.bid(packet), &travellers.priorities);
            Some(Request {
                precedence,
                serial: travellers[packet].serial,
                flit: 0,
                packet,
                from,
                to: None,
            })
        });
        let followers = self.buffers.fronts().filter_map(|(from, stay)| {
            let ((to, precedence), packet) = (stay.onward.clone()?, stay.packet);
            Some(Request {
                precedence,
                serial: travellers[packet].serial,
                flit: stay.flits.start,
                packet,
                from,
                to: Some(to),
            })
        });
        let mut requests: Vec<Request> = heads.chain(followers).collect();
        requests.sort_unstable_by(|a, b| {
            a.precedence.order(&b.precedence).then((a.serial, a.flit).cmp(&(b.serial, b.flit)))
        });
        requests
    }

    fn may_follow(
        &mut self,
        topology: &Topology,
        ledger: &Ledger,
        to: BufferId,
        serial: u32,
    ) -> bool {
        let (buffer, step) = (&self.buffers[to], self.grants.step);
        let grant = |(link, _)| self.grants.grant(topology, ledger, link, buffer.node, serial);
        has_room(topology, buffer.taken(step), 1) && buffer.inlet.is_some_and(grant)
    }

    /// Gives a head the first of its choices that it may take, and returns the buffer.
    fn lead(&mut self, world: &World, map: &Map, ledger: &Ledger, packet: u32) -> Option<BufferId> {
        let (topology, serial) = (&map.topology, self.travellers[packet].serial);
        let choices = match self.travellers.choices_of(packet) {
            Some(choices) => choices.iter().cloned().collect(),
            None => self.only_choice(map, packet, self.travellers.link(packet)),
        };
        for choice in &choices {
            let Some(channel) = self.emptiest(topology, packet, choice) else { continue };
            if self.grants.grant(topology, ledger, choice.link, choice.far, serial) {
                if self.travellers.site(packet).at.is_hop() {
                    self.travellers.turn_to(packet, choice);
                }
                return Some(self.buffers.open(topology, choice.far, Some((choice.link, channel))));
            }
        }
        if world.is_tracing() {
            self.note_wait(packet, map);
        }
        None
    }

    /// That of a `toward`.
    pub(super) fn only_choice(&self, map: &Map, packet: u32, link: Link) -> Choices {
        smallvec![Choice {
            link,
            far: map.across(link),
            channels: self.buffers.worms[packet as usize].channels.clone()
        }]
    }

    /// Of the channels that a head may take.
    fn emptiest(&self, topology: &Topology, packet: u32, choice: &Choice) -> Option<u32> {
        let open = choice.channels.clone().filter_map(|channel| {
            let Some(id) = self.buffers.find(topology, choice.link, channel) else {
                return Some((0, channel));
            };
            let (buffer, taken) = (&self.buffers[id], self.buffers[id].taken(self.grants.step));
            (buffer.holder.is_none() && has_room(topology, taken, self.room_wanted(packet)))
                .then_some((taken, channel))
        });
        open.min().map(|(_, channel)| channel)
    }

    /// A head that could go elsewhere must not queue behind another worm with its tail outside: escape
    /// channels could then deadlock.
    pub(super) fn room_wanted(&self, packet: u32) -> u32 {
        match self.travellers.site(packet).at.motion {
            Motion::Choose { is_list: true, .. } => self.buffers.worms[packet as usize].flits,
            _ => 1,
        }
    }
}

pub(super) fn has_room(topology: &Topology, held: u32, wanted: u32) -> bool {
    held == 0 || topology.buffers.is_some_and(|buffers| wanted <= buffers.depth - held)
}
