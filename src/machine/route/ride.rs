//! A step on the belts: the fast way to give out links that carry one packet each.
//!
//! It has the outcome of [`Router::grant`], but spends time only on messages that set out, turn,
//! arrive or wait. Priorities are compared only at contested seats, so it assumes nothing of them.

use super::Router;
use super::belts::{Ride, Seat, warm};
use super::gates::{self, Link};
use super::map::Map;
use super::plan::Motion;
use crate::ir::{Kind, Ports};
use crate::machine::fault::Outcome;
use crate::machine::ledger::{Cargo, Ledger};
use crate::machine::packets::{Packets, Stamp};
use crate::machine::world::World;

/// With fewer messages than one to this many processors, seats cost more to set up than they save.
const SPARSEST: usize = 256;

/// How many messages' worth of memory is warmed at a time.
const WARMED: usize = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Every packet is in its list.
    #[default]
    Plain,
    /// Packets are loose, but counted where they are, since routes read the lengths of their queues.
    Counted,
    /// Packets are loose or riding.
    Belts,
}

impl Router {
    pub(super) fn choose_mode(&mut self, world: &mut World, map: &Map) {
        let (topology, changing) = (&world.program().topology, &self.changing);
        let seated =
            topology.ports == Ports::All && topology.capacity() == 1 && self.followers.is_empty();
        let unseen = !self.is_watched && changing.visited.is_disjoint(&changing.carried);
        let under_way =
            || self.running.iter().map(|&index| self.routes[index].under_way).sum::<usize>();
        let worthwhile = self.mode != Mode::Plain || under_way() * SPARSEST >= topology.size();
        // Where a limit will be broken, the plain way reports it.
        let mode = if world.may_leap()
            && seated
            && unseen
            && worthwhile
            && changing.link_words as usize <= topology.words
        {
            self.belts.prepare(topology, map);
            if changing.counted.is_disjoint(&changing.carried) {
                Mode::Belts
            } else {
                Mode::Counted
            }
        } else {
            Mode::Plain
        };
        self.switch_to(world, mode);
    }

    pub(super) fn switch_to(&mut self, world: &mut World, mode: Mode) {
        if mode != self.mode {
            self.materialise(world);
            world.state.packets_mut().keep_stamps();
            self.census.forget();
            self.mode = mode;
        }
        for &queue in self.changing.counted.intersection(&self.changing.carried) {
            world.state.packets_mut().count_loose(queue, mode == Mode::Counted);
        }
    }

    /// Leaves in each seat the best of those who want it.
    pub(super) fn contest_seats(&mut self, world: &mut World, map: &Map) -> Outcome {
        let (now, mut asking) = (world.state.now, std::mem::take(&mut self.asking));
        let mut rivals = Vec::new();
        let mut wanted = Vec::with_capacity(WARMED);
        for packets in asking.chunks(WARMED) {
            let links = packets.iter().map(|&packet| (packet, self.travellers.link(packet, map)));
            wanted.extend(links.map(|(packet, link)| (packet, link, self.belts.seat(link, now))));
            warm(wanted.iter().map(|&(.., seat)| self.belts.holder(seat).unwrap_or(u32::MAX)));
            for (packet, link, seat) in wanted.drain(..) {
                match self.belts.holder(seat) {
                    None => self.reserve(seat, packet),
                    Some(holder) => rivals.push((packet, holder, link, seat)),
                }
            }
        }
        asking.clear();
        self.asking = asking;
        let held =
            self.gates.keys().map(|&link| (self.belts.holder(self.belts.seat(link, now)), link));
        let held: Vec<(Option<u32>, Link)> = held.collect();
        let holders = held.iter().map(|&(holder, _)| holder.unwrap_or(0));
        warm(
            holders
                .chain(rivals.iter().map(|&(_, holder, ..)| holder))
                .map(|holder| self.travellers[holder].node),
        );
        for &(holder, link) in &held {
            holder.into_iter().for_each(|holder| self.challenge(holder, link, map));
        }
        for &(packet, holder, link, _) in &rivals {
            self.need_rank(packet);
            self.challenge(holder, link, map);
        }
        self.rank(world)?;

        let packets = world.state.packets_mut();
        for (index, (holder, link)) in held.into_iter().enumerate() {
            let (gate, priorities) = (&mut self.gates[index], &self.travellers.priorities);
            let best = gate.waiters()[0];
            if holder.is_none_or(|holder| best.beats(&self.travellers.bid(holder), priorities)) {
                gate.pop(priorities);
                let seat = self.belts.seat(link, now);
                match self.unseat(packets, now, map, link) {
                    Some(loser) if self.travellers.may_queue(loser) => {
                        self.gates[index]
                            .push(self.travellers.bid(loser), &self.travellers.priorities);
                    }
                    loser => loser.into_iter().for_each(|loser| self.ask_again(loser)),
                }
                self.reserve(seat, best.packet);
            }
        }
        for (packet, _, link, seat) in rivals {
            let (bid, travellers) = (self.travellers.bid(packet), &self.travellers);
            if self
                .belts
                .holder(seat)
                .is_some_and(|holder| travellers.bid(holder).beats(&bid, &travellers.priorities))
            {
                self.turn_away(packet, map);
            } else {
                self.unseat(packets, now, map, link)
                    .into_iter()
                    .for_each(|loser| self.turn_away(loser, map));
                self.reserve(seat, packet);
            }
        }
        Ok(())
    }

    #[inline]
    fn reserve(&mut self, seat: Seat, packet: u32) {
        self.belts.reserve(seat, packet);
        self.boarding.push((packet, seat));
    }

    /// Has the holder of the seat at `link` ranked as it stands there.
    #[inline]
    fn challenge(&mut self, holder: u32, link: Link, map: &Map) {
        if self.travellers[holder].node != link.from {
            self.travellers.reach(holder, link.from, map);
        }
        self.need_rank(holder);
    }

    /// Turns the holder, if any, out of the seat at `link`, and returns it.
    #[inline]
    fn unseat(&mut self, packets: &mut Packets, now: u64, map: &Map, link: Link) -> Option<u32> {
        let seat = self.belts.seat(link, now);
        let holder = self.belts.holder(seat)?;
        let was_riding = std::mem::take(&mut self.travellers[holder].riding);
        self.belts.vacate(seat, was_riding);
        if was_riding {
            self.census.note(link.from, packets.put(holder, link.from, Stamp::crossing(now)));
        }
        if self.travellers[holder].node != link.from {
            self.travellers.reach(holder, link.from, map);
        }
        Some(holder)
    }

    /// The holders of seats cross their links, but for those that the ledger has taken.
    pub(super) fn ride(&mut self, world: &mut World, map: &Map, ledger: &Ledger) -> Outcome {
        self.has_loose = true;
        self.yield_to_claims(world, map, ledger)?;
        gates::close_empty(&mut self.gates);
        let (now, packets, mut words) = (world.state.now, world.state.packets_mut(), 0);
        let straight = self.mode == Mode::Belts && matches!(map.kind, Kind::Grid { .. });
        for (index, &(packet, seat)) in self.boarding.iter().enumerate() {
            if index % WARMED == 0 {
                let next = self.boarding[index..].iter().take(WARMED);
                warm(next.map(|&(packet, _)| {
                    packets.node(packet) ^ packets.load(self.travellers[packet].node).packets
                }));
            }
            if self.belts.holder(seat) != Some(packet) {
                continue;
            }
            let (link, stage) =
                (self.travellers.link(packet, map), &self.travellers.site(packet).stage);
            words = words.max(stage.words);
            packets.lift(packet);
            self.census.note(link.from, packets.load(link.from));
            match stage.motion {
                Motion::Toward(_) => match self.travellers[packet].left.min(if straight {
                    map.room(link)
                } else {
                    1
                }) {
                    ..=1 => self.belts.hop(Ride { packet, to: map.across(link), seat }),
                    hops => {
                        self.belts.board(packet, link, seat, hops, now);
                        self.travellers[packet].riding = true;
                    }
                },
                _ => self.belts.hop(Ride { packet, to: self.travellers[packet].target, seat }),
            }
        }
        self.boarding.clear();
        world.tally.figures.hops += self.belts.crossing() as u64;
        world.tally.note_link_words(words as usize);

        let (rides, unremarkable) = (self.belts.alight(now + 1), world.tally.unremarkable_load());
        let packets = world.state.packets_mut();
        for (index, &Ride { packet, to, .. }) in rides.iter().enumerate() {
            if index % WARMED == 0 {
                let next = rides[index..].iter().take(WARMED);
                warm(next.map(|ride| {
                    self.travellers[ride.packet].node
                        ^ packets.node(ride.packet)
                        ^ packets.load(ride.to).packets
                }));
            }
            let load = packets.put(packet, to, Stamp::crossing(now + 1));
            self.census.note(to, load);
            if load.max(unremarkable) != unremarkable {
                packets.grown.push(to);
            }
            self.travellers[packet].riding = false;
            match self.travellers.reach(packet, to, map) {
                true => self.arrived.push(packet),
                false => self.asking.push(packet),
            }
        }
        self.belts.recycle(rides);
        Ok(())
    }

    fn yield_to_claims(&mut self, world: &mut World, map: &Map, ledger: &Ledger) -> Outcome {
        let (executable, mut overfull) = (world.executable.clone(), Vec::new());
        let topology = &executable.program.topology;
        for claim in ledger.claims() {
            let number = if claim.cargo == Cargo::Offer {
                topology.back(claim.to, claim.link)
            } else {
                claim.link
            };
            let Ok(link) = u32::try_from(number).map(|number| Link { from: claim.from, number })
            else {
                continue;
            };
            let seat = self.belts.seat(link, world.state.now);
            let Some(holder) = self.belts.holder(seat) else { continue };
            let (usage, stage) =
                (ledger.usage(topology, link.from, number), &self.travellers.site(holder).stage);
            match (stage.words + usage.words) as usize {
                _ if usage.packets > 0 => {
                    let now = world.state.now;
                    self.unseat(world.state.packets_mut(), now, map, link);
                    self.turn_away(holder, map);
                }
                words if words <= topology.words => world.tally.note_link_words(words),
                words => overfull.push((
                    link.from,
                    self.travellers[holder].serial,
                    claim.to,
                    words,
                    stage.span,
                )),
            }
        }
        overfull.into_iter().min().map_or(Ok(()), |(from, _, to, words, span)| {
            world.note_link_words(span, from, to, words)
        })
    }

    /// Between steps: sets every rider down where it is.
    pub(super) fn land_riders(&mut self, world: &mut World) {
        let Some(map) = self.map.as_ref().filter(|_| self.mode == Mode::Belts) else { return };
        let (now, packets) = (world.state.now, world.state.packets_mut());
        for Ride { packet, to, .. } in self.belts.stop(now) {
            self.census.note(to, packets.put(packet, to, Stamp::crossing(now)));
            self.travellers[packet].riding = false;
            self.travellers.reach(packet, to, map);
            self.asking.push(packet);
        }
    }
}
