//! A step on a machine with buffers. Every decision is taken on the state at its start.
//!
//! The flit at the front of each buffer asks for a link: a head for those of its travel, whose priority
//! is then always evaluated, and a later flit for the channel that its head took. In order of priority,
//! serial and nearness to the head, each takes its first choice that has room and whose link is free.

use super::Router;
use super::buffers::{BufferId, Buffers, Head};
use super::choices::Choice;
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

use std::cmp::Ordering;

/// The flit at the front of one buffer asks to go to another.
#[derive(Clone, Copy, Debug)]
struct Bid {
    from: BufferId,
    to: BufferId,
    /// For a head: which of its choices this is.
    turn: u32,
}

/// The best bid for each link. A head that loses its seat bids for its next choice. All links rank
/// flits alike, so this ends as choosing in order of rank would.
#[derive(Clone, Debug, Default)]
pub struct Seats {
    /// The buffers at whose front is a flit behind the head.
    followers: Vec<BufferId>,
    bids: Vec<Bid>,
    /// By wire: 1 + the place of its bid, or 0.
    places: Vec<u32>,
}

impl Seats {
    /// Returns the bid that is left without a seat.
    #[inline]
    fn bid(&mut self, buffers: &Buffers, bid: Bid) -> Option<Bid> {
        let place = &mut self.places[buffers[bid.to].wire as usize];
        let Some(held) = place.checked_sub(1).map(|place| &mut self.bids[place as usize]) else {
            self.bids.push(bid);
            *place = self.bids.len() as u32;
            return None;
        };
        Some(if order(buffers, &bid, held).is_lt() { std::mem::replace(held, bid) } else { bid })
    }
}

/// Winners first.
#[inline]
fn order(buffers: &Buffers, a: &Bid, b: &Bid) -> Ordering {
    let (a, b) = (buffers.front(a.from), buffers.front(b.from));
    a.precedence
        .order(&b.precedence)
        .then((a.serial, a.flits.start).cmp(&(b.serial, b.flits.start)))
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
            self.buffers.enter(&world.program().topology, packet, serial, node);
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
        let mut heads = Vec::new();
        self.seats.followers.clear();
        self.buffers.visit_fronts(|id, stay| match stay.onward {
            Some(_) => self.seats.followers.push(id),
            None => heads.push(stay.packet),
        });
        for packet in heads {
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
        self.seat_flits(world, map, ledger);
        let (mut winners, mut overfull) = (std::mem::take(&mut self.seats.bids), Vec::new());
        if world.is_tracing() {
            winners.sort_unstable_by(|a, b| order(&self.buffers, a, b));
        }
        self.is_flowing = !winners.is_empty();
        world.tally.figures.flit_hops += winners.len() as u64;
        for Bid { from, to, .. } in winners.drain(..) {
            let (stay, buffer) = (self.buffers.front(from), &self.buffers[to]);
            let (packet, serial, flit) = (stay.packet, stay.serial, stay.flits.start);
            let (far, lands) = (buffer.node, buffer.is_landing);
            let (link, channel) = buffer.inlet.expect("no flit goes to a source buffer");
            self.seats.places[buffer.wire as usize] = 0;
            if world.is_tracing() {
                // The heads that wait are traced as waiting behind this one.
                self.grants.grant(topology, ledger, link, far, serial);
                world.trace(|| Event::Flit {
                    packet: serial,
                    flit,
                    from: link.from,
                    to: far,
                    channel,
                    lands,
                });
            }
            world.note_wire(link.from, link.number.into());
            if flit == 0 {
                if self.travellers.site(packet).at.is_hop() {
                    self.travellers.turn_to(packet, link, far);
                }
                overfull.extend(self.weigh(world, ledger, packet, link, far));
                self.buffers.front_mut(from).onward = Some(to);
                self.travellers.note_crossed(topology, packet);
                crossings.push(Crossing { packet, to: far });
                if self.travellers.reach(packet, far, map) {
                    self.arrived.push(packet);
                }
            }
            if self.buffers.pass(from, to) {
                self.arrived.push(packet);
            }
        }
        self.seats.bids = winners;
        refuse_overfull(world, overfull)
    }

    /// Decides which flit crosses each link.
    fn seat_flits(&mut self, world: &World, map: &Map, ledger: &Ledger) {
        let topology = &map.topology;
        self.seats.places.resize(topology.wires(), 0);
        for index in 0..self.seats.followers.len() {
            let from = self.seats.followers[index];
            let Some(to) = self.buffers.front(from).onward else { continue };
            let buffer = &self.buffers[to];
            if has_room(topology, buffer.taken(self.grants.step), 1)
                && buffer.inlet.is_some_and(|(link, _)| is_free(topology, ledger, link))
            {
                self.seats.bid(&self.buffers, Bid { from, to, turn: 0 });
            }
        }
        while let Some(packet) = self.asking.pop() {
            let Head::In(from) = self.buffers.worms[packet as usize].head else { continue };
            self.buffers.front_mut(from).precedence =
                Precedence::of(self.travellers.bid(packet), &self.travellers.priorities);
            let mut next = Some((from, 0));
            while let Some((from, turn)) = next {
                let bid = self.lead(map, ledger, from, turn);
                if bid.is_none() && world.is_tracing() {
                    self.note_wait(self.buffers.front(from).packet, map);
                }
                let loser = bid.and_then(|bid| self.seats.bid(&self.buffers, bid));
                let is_head = |bid: &Bid| self.buffers.front(bid.from).onward.is_none();
                next = loser.filter(is_head).map(|bid| (bid.from, bid.turn + 1));
            }
        }
    }

    /// The bid of a head for the first of its choices, from `turn` on, that it may take.
    #[inline]
    fn lead(&mut self, map: &Map, ledger: &Ledger, from: BufferId, turn: u32) -> Option<Bid> {
        let (topology, packet) = (&map.topology, self.buffers.front(from).packet);
        let only;
        let choices = match self.travellers.choices_of(packet) {
            Some(choices) => choices,
            None => {
                only = [self.only_choice(map, packet, self.travellers.link(packet))];
                &only
            }
        };
        let mut free = (turn..)
            .zip(&choices[turn as usize..])
            .filter(|(_, it)| is_free(topology, ledger, it.link));
        let (turn, far, inlet) = free.find_map(|(turn, choice)| {
            Some((turn, choice.far, (choice.link, self.emptiest(topology, packet, choice)?)))
        })?;
        Some(Bid { from, to: self.buffers.open(topology, far, Some(inlet)), turn })
    }

    /// That of a `toward`.
    pub(super) fn only_choice(&self, map: &Map, packet: u32, link: Link) -> Choice {
        let channels = self.buffers.worms[packet as usize].channels.clone();
        Choice { link, far: map.across(link), channels }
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

/// Whether no `send` or `exchange` has the link.
#[inline]
fn is_free(topology: &Topology, ledger: &Ledger, link: Link) -> bool {
    ledger.claims().is_empty() || ledger.usage(topology, link.from, link.number.into()).packets == 0
}

pub(super) fn has_room(topology: &Topology, held: u32, wanted: u32) -> bool {
    held == 0 || topology.buffers.is_some_and(|buffers| wanted <= buffers.depth - held)
}
