//! A step on the belts: the fast way to give out links that carry one packet each.
//!
//! It has the outcome of stepping, but spends time only on messages that set out, turn,
//! arrive or wait. Priorities are compared only at contested seats, so it assumes nothing of them.

use super::Belts;
use super::seats::{Ride, Seat};
use crate::ir::{Link, Map};
use crate::machine::base::simd::prefetch;
use crate::machine::base::tasks::warm;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::packets::{Packets, Stamp};
use crate::machine::verbs::ledger::{Cargo, Ledger};
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::link_queues;
use crate::machine::verbs::route::plan::Motion;
use crate::machine::verbs::route::scales::Scales;

/// How many messages' worth of memory is warmed at a time.
const WARMED: Threshold = Threshold::new(128, 2);

/// A message's memory is asked for this many turns before its own.
const AHEAD: Threshold = Threshold::new(12, 1);

impl Belts {
    /// Leaves in each seat the best of those who want it.
    pub fn contest_seats(&mut self, router: &mut Router, world: &mut World) -> Outcome {
        let Some(map) = &router.map.clone() else { return Ok(()) };
        let (now, mut asking) = (world.state.now, std::mem::take(&mut router.asking));
        let (mut rivals, ahead) = (Vec::new(), AHEAD.get());
        let mut wanted = Vec::with_capacity(WARMED.get());
        for packets in asking.chunks(WARMED.get()) {
            let links = packets.iter().map(|&packet| (packet, router.travellers.link(packet)));
            wanted.extend(links.map(|(packet, link)| (packet, link, self.seats.seat(link, now))));
            warm(wanted.iter().map(|&(.., seat)| self.seats.holder(seat).unwrap_or(u32::MAX)));
            for (packet, link, seat) in wanted.drain(..) {
                match self.seats.holder(seat) {
                    None => self.reserve(seat, packet),
                    Some(holder) => rivals.push((packet, holder, link, seat)),
                }
            }
        }
        asking.clear();
        router.asking = asking;
        let held = router
            .link_queues
            .keys()
            .map(|&link| (self.seats.holder(self.seats.seat(link, now)), link));
        let held: Vec<(Option<u32>, Link)> = held.collect();
        let holders = held.iter().filter_map(|&(holder, link)| Some((holder?, link)));
        let rivalled = rivals.iter().map(|&(_, holder, link, _)| (holder, link));
        let contested: Vec<(u32, Link)> = holders.chain(rivalled).collect();
        for (index, &(holder, link)) in contested.iter().enumerate() {
            if let Some(&(later, _)) = contested.get(index + ahead) {
                prefetch(&router.travellers[later]);
            }
            Self::challenge(router, holder, link, map);
        }
        rivals.iter().for_each(|&(packet, ..)| router.need_rank(packet));
        router.rank(world)?;

        let packets = world.state.packets_mut();
        for (index, &(holder, link)) in held.iter().enumerate() {
            if let Some(&(holder, link)) = held.get(index + ahead) {
                prefetch(router.link_queues[index + ahead].waiters().as_ptr());
                self.prepare_to_unseat(router, packets, now, holder, link);
            }
            let (best, travellers) = (router.link_queues[index].waiters()[0], &router.travellers);
            if holder.is_some_and(|it| travellers.bid(it).beats(&best, &travellers.priorities)) {
                continue;
            }
            let loser = self.unseat(router, packets, now, map, link);
            let (gate, travellers) = (&mut router.link_queues[index], &router.travellers);
            match loser {
                Some(loser) if travellers.may_queue(loser) => {
                    gate.replace_best(travellers.bid(loser), &travellers.priorities);
                }
                _ => {
                    gate.pop(&travellers.priorities);
                    loser.into_iter().for_each(|loser| router.ask_again(loser));
                }
            }
            self.reserve(self.seats.seat(link, now), best.packet);
        }
        for (index, &(packet, _, link, seat)) in rivals.iter().enumerate() {
            if let Some(&(packet, holder, link, _)) = rivals.get(index + ahead) {
                prefetch(&router.travellers[packet]);
                self.prepare_to_unseat(router, packets, now, Some(holder), link);
            }
            let (bid, travellers) = (router.travellers.bid(packet), &router.travellers);
            if self
                .seats
                .holder(seat)
                .is_some_and(|holder| travellers.bid(holder).beats(&bid, &travellers.priorities))
            {
                router.turn_away(packet);
            } else {
                self.unseat(router, packets, now, map, link)
                    .into_iter()
                    .for_each(|loser| router.turn_away(loser));
                self.reserve(seat, packet);
            }
        }
        Ok(())
    }

    #[inline]
    fn reserve(&mut self, seat: Seat, packet: u32) {
        self.seats.reserve(seat, packet);
        self.boarding.push((packet, seat));
    }

    /// Has the holder of the seat at `link` ranked as it stands there.
    #[inline]
    fn challenge(router: &mut Router, holder: u32, link: Link, map: &Map) {
        if router.travellers[holder].node != link.from {
            router.travellers.reach(holder, link.from, map);
        }
        router.need_rank(holder);
    }

    #[inline(always)]
    fn prepare_to_unseat(
        &self,
        router: &Router,
        packets: &Packets,
        now: u64,
        holder: Option<u32>,
        link: Link,
    ) {
        self.seats.prefetch(self.seats.seat(link, now));
        if let Some(holder) = holder {
            prefetch(&router.travellers[holder]);
            packets.prefetch(holder, link.from);
        }
    }

    /// Turns the holder, if any, out of the seat at `link`, and returns it.
    #[inline]
    fn unseat(
        &mut self,
        router: &mut Router,
        packets: &mut Packets,
        now: u64,
        map: &Map,
        link: Link,
    ) -> Option<u32> {
        let seat = self.seats.seat(link, now);
        let holder = self.seats.holder(seat)?;
        let was_riding = self.seats.is_riding(seat);
        self.seats.vacate(seat, was_riding);
        if was_riding {
            packets.put(holder, link.from, Stamp::crossing(now));
            self.crowding.note(link.from, packets.load(link.from));
        }
        if router.travellers[holder].node != link.from {
            router.travellers.reach(holder, link.from, map);
        }
        Some(holder)
    }

    /// The holders of seats cross their links, but for those that the ledger has taken.
    pub fn ride(&mut self, router: &mut Router, world: &mut World, ledger: &Ledger) -> Outcome {
        let Some(map) = &router.map.clone() else { return Ok(()) };
        self.has_loose = true;
        self.yield_to_claims(router, world, map, ledger)?;
        link_queues::close_empty(&mut router.link_queues);
        let (now, packets, mut words) = (world.state.now, world.state.packets_mut(), 0);
        let most_offered = ledger.offerings.most_words;
        let ahead = AHEAD.get();
        let straight = map.topology.is_grid() && ledger.offerings.is_empty();
        for (index, &(packet, seat)) in self.boarding.iter().enumerate() {
            if let Some(&(packet, seat)) = self.boarding.get(index + 2 * ahead) {
                prefetch(&router.travellers[packet]);
                self.seats.prefetch(seat);
            }
            if let Some(&(packet, _)) = self.boarding.get(index + ahead) {
                packets.prefetch(packet, router.travellers[packet].node);
            }
            if self.seats.holder(seat) != Some(packet) {
                continue;
            }
            let (link, stage) =
                (router.travellers.link(packet), &router.travellers.site(packet).at);
            if stage.words + most_offered > words {
                let offered = |far| ledger.offered_along(&map.topology, link, far);
                words = words.max(
                    stage.words
                        + if most_offered > 0 {
                            offered(router.travellers.far_end(packet, map))
                        } else {
                            0
                        },
                );
            }
            packets.lift(packet);
            self.crowding.note(link.from, packets.load(link.from));
            match stage.motion {
                Motion::Toward(_) => match router.travellers[packet].left.min(if straight {
                    map.room(link)
                } else {
                    1
                }) {
                    ..=1 => self.seats.hop(Ride { packet, to: map.across(link), seat }),
                    hops => self.seats.board(packet, link, seat, hops, now),
                },
                _ => self.seats.hop(Ride { packet, to: router.travellers[packet].target, seat }),
            }
        }
        self.boarding.clear();
        world.tally.figures.hops += self.seats.crossing() as u64;
        world.tally.note_link_words(words as usize);

        let (rides, unremarkable) = (self.seats.alight(now + 1), world.tally.unremarkable_load());
        let packets = world.state.packets_mut();
        for (index, &Ride { packet, to, .. }) in rides.iter().enumerate() {
            if let Some(later) = rides.get(index + ahead) {
                prefetch(&router.travellers[later.packet]);
                packets.prefetch(later.packet, later.to);
            }
            packets.put(packet, to, Stamp::crossing(now + 1));
            let load = packets.load(to);
            self.crowding.note(to, load);
            if load.max(unremarkable) != unremarkable {
                packets.grown.push(to);
            }

            match router.travellers.reach(packet, to, map) {
                true => router.arrived.push(packet),
                false => router.asking.push(packet),
            }
        }
        self.seats.recycle(rides);
        Ok(())
    }

    fn yield_to_claims(
        &mut self,
        router: &mut Router,
        world: &mut World,
        map: &Map,
        ledger: &Ledger,
    ) -> Outcome {
        let (topology, mut scales) = (&map.topology, Scales::new(world, ledger));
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
            let seat = self.seats.seat(link, world.state.now);
            let Some(holder) = self.seats.holder(seat) else { continue };
            if ledger.usage(topology, link.from, number).packets > 0 {
                let now = world.state.now;
                self.unseat(router, world.state.packets_mut(), now, map, link);
                router.turn_away(holder);
            } else {
                scales.weigh(topology, router.travellers.cargo(holder), link, claim.to);
            }
        }
        scales.read(world)
    }

    /// Between steps: sets every rider down where it is.
    pub fn land_riders(&mut self, router: &mut Router, world: &mut World) {
        let Some(map) = router.map.as_ref().filter(|_| self.is_running) else { return };
        let (now, packets) = (world.state.now, world.state.packets_mut());
        for Ride { packet, to, .. } in self.seats.stop(now) {
            packets.put(packet, to, Stamp::crossing(now));
            self.crowding.note(to, packets.load(to));
            router.travellers.reach(packet, to, map);
            router.asking.push(packet);
        }
    }
}
