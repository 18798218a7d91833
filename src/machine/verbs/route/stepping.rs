//! Giving out links one step at a time, on any machine.
//!
//! Of the messages that wait at a link, only as many as it can carry take part in a step.
//! Where one port serves many links, a message waits at the port that refused it, so that a crowd for
//! one processor costs no more than its first. Once the other port refuses it too, it waits at its link.

use super::Router;
use super::grants::RECEIVING;
use super::link_queues::{self, LinkQueue};
use super::rank::{Bid, sort_winners_last};
use super::scales::Scales;
use super::traveller::{Ranked, Table};
use crate::ir::{Link, Map, Ports, Topology};
use crate::machine::base::simd::prefetch;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::Ledger;
use rustc_hash::FxHashMap;

/// A message that has begun to cross its link.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub packet: u32,
    serial: u32,
    /// In how many more steps it needs the link.
    pub steps: u32,
}

/// Stands for the queue of a bid that is not waiting at one.
const NOT_QUEUED: u32 = u32::MAX;

/// About as many bids are settled while one waits for memory.
const AHEAD: usize = 8;

/// The bids of one step, winners first, each with the queue at whose head it stands.
struct Bids {
    /// Winners last.
    sorted: Vec<(Bid, u32)>,
    /// Those that have come to the head of a port's queue during the step, and their queues by packet.
    late: LinkQueue,
    queues: FxHashMap<u32, u32>,
}

impl Bids {
    #[inline]
    fn next(&mut self, priorities: &Table) -> Option<(u32, u32)> {
        let is_next =
            |late: &Bid| self.sorted.last().is_none_or(|it| late.beats(&it.0, priorities));
        if self.late.waiters().first().is_some_and(is_next) {
            return self.late.pop(priorities).map(|bid| (bid.packet, self.queues[&bid.packet]));
        }
        self.sorted.pop().map(|(bid, queue)| (bid.packet, queue))
    }
}

impl Router {
    /// Gives out the links that the ledger leaves. The clock moves, counts and traces `crossings`.
    pub fn grant(
        &mut self,
        world: &mut World,
        map: &Map,
        ledger: &Ledger,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        let program = world.program.clone();
        let topology = &program.topology;
        self.grants.begin(topology, world.time());
        let (mut bids, mut losers, mut scales) =
            (self.collect_bids(topology), Vec::new(), Scales::new(world, ledger));

        let mut transfers = std::mem::take(&mut self.crossing);
        transfers.sort_unstable_by_key(|transfer| transfer.serial);
        let mut begun = transfers.iter().map(|it| ((it.packet, NOT_QUEUED), Some(it.steps)));
        while let Some(((packet, queue), steps)) =
            begun.next().or_else(|| Some((bids.next(&self.travellers.priorities)?, None)))
        {
            self.look_ahead(map, &bids);
            let serial = self.travellers[packet].serial;
            let Some((link, far)) = self.win_link(map, ledger, packet, steps.is_none()) else {
                match steps {
                    Some(steps) => self.crossing.push(Transfer { packet, serial, steps }),
                    None if queue == NOT_QUEUED => losers.push((packet, self.grants.busy_port)),
                    None if self.is_held_up_elsewhere(queue) => {
                        self.leave_queue(queue, &mut bids);
                        losers.push((packet, None));
                    }
                    None => continue,
                }
                if world.is_tracing() {
                    self.grants.note_wait(&self.travellers, packet, map);
                }
                continue;
            };
            if queue != NOT_QUEUED {
                self.leave_queue(queue, &mut bids);
            }
            if world.is_tracing() && topology.ports != Ports::One {
                self.grants.last_on.insert(link, serial);
            }
            world.note_wire(link.from, link.number.into());
            scales.weigh(topology, self.travellers.cargo(packet), link, far);
            match steps.unwrap_or_else(|| self.travellers.size(packet)) - 1 {
                0 => self.cross(topology, map, packet, far, crossings),
                steps => self.crossing.push(Transfer { packet, serial, steps }),
            }
        }
        if std::mem::take(&mut self.grants.was_arbitrated) {
            world.tally.figures.barriers += self.routes.note_arbitration();
        }
        scales.read(world)?;
        if world.is_tracing() {
            for bid in self.link_queues.values().flat_map(|queue| queue.waiters()) {
                self.grants.note_wait(&self.travellers, bid.packet, map);
            }
        }
        losers.into_iter().for_each(|(packet, port)| self.turn_away_at(packet, port));
        link_queues::close_empty(&mut self.link_queues);
        Ok(())
    }

    /// Bids come by rank, and so from all over the machine. This asks for the memory that later ones need.
    #[inline]
    fn look_ahead(&self, map: &Map, bids: &Bids) {
        let Some(&[(far_off, queue), .., _]) = bids.sorted.last_chunk::<{ 2 * AHEAD }>() else {
            return;
        };
        prefetch(&self.travellers[far_off.packet]);
        self.link_queues.get_index(queue as usize).inspect(|(_, queue)| prefetch(*queue));
        let near = bids.sorted[bids.sorted.len() - AHEAD].0.packet;
        self.grants
            .prefetch(self.travellers.link(near).from, || self.travellers.far_end(near, map));
    }

    /// Gives a message its link, or the first of its choices that is free if it `may_choose`.
    #[inline]
    fn win_link(
        &mut self,
        map: &Map,
        ledger: &Ledger,
        packet: u32,
        may_choose: bool,
    ) -> Option<(Link, u32)> {
        let serial = self.travellers[packet].serial;
        let mut grant = |link, far| self.grants.grant(&map.topology, ledger, link, far, serial);
        let Some(choices) = self.travellers.choices_of(packet).filter(|_| may_choose) else {
            let (link, far) = (self.travellers.link(packet), self.travellers.far_end(packet, map));
            return grant(link, far).then_some((link, far));
        };
        let choice = choices.iter().find(|choice| grant(choice.link, choice.far))?.clone();
        self.travellers.turn_to(packet, choice.link, choice.far);
        Some((choice.link, choice.far))
    }

    /// Whether this is a port's queue, and it was the other port that has just refused its head.
    #[inline]
    fn is_held_up_elsewhere(&self, queue: u32) -> bool {
        let place = self.link_queues.get_index(queue as usize).map(|(&place, _)| place);
        place.is_some_and(|it| it.number >= RECEIVING) && place != self.grants.busy_port
    }

    /// Takes the head from a queue. At a port, the next may want another link, and so has a chance.
    #[inline]
    fn leave_queue(&mut self, index: u32, bids: &mut Bids) {
        let Some((place, queue)) = self.link_queues.get_index_mut(index as usize) else { return };
        queue.pop(&self.travellers.priorities);
        if let Some(&next) = queue.waiters().first().filter(|_| place.number >= RECEIVING) {
            bids.late.push(next, &self.travellers.priorities);
            bids.queues.insert(next.packet, index);
        }
    }

    /// The bids that have a chance.
    fn collect_bids(&mut self, topology: &Topology) -> Bids {
        let (travellers, priorities) = (&self.travellers, &self.travellers.priorities);
        let (mut bids, mut unrivalled) = (Vec::with_capacity(self.asking.len()), Vec::new());
        for packet in self.asking.drain(..) {
            // Nobody else wants the link of a message without a rank, so it may have any turn.
            let list =
                if travellers[packet].ranked == Ranked::No { &mut unrivalled } else { &mut bids };
            list.push((travellers.bid(packet), NOT_QUEUED));
        }
        for (index, queue) in (0..).zip(self.link_queues.values_mut()) {
            match topology.capacity() {
                room if room == 1 || topology.ports == Ports::One => {
                    bids.push((queue.waiters()[0], index))
                }
                room => bids.extend(
                    std::iter::from_fn(|| queue.pop(priorities))
                        .take(room)
                        .map(|bid| (bid, NOT_QUEUED)),
                ),
            }
        }
        sort_winners_last(&mut bids, priorities);
        bids.append(&mut unrivalled);
        Bids { sorted: bids, late: LinkQueue::default(), queues: FxHashMap::default() }
    }

    fn cross(
        &mut self,
        topology: &Topology,
        map: &Map,
        packet: u32,
        to: u32,
        crossings: &mut Vec<Crossing>,
    ) {
        self.travellers.note_crossed(topology, packet);
        let followers = self.travellers.followers.get(&packet).into_iter().flatten();
        crossings
            .extend([&packet].into_iter().chain(followers).map(|&packet| Crossing { packet, to }));
        match self.travellers.advance(packet, to, map) {
            true => self.arrived.push(packet),
            false => self.asking.push(packet),
        }
        if topology.ports == Ports::Weak {
            self.debts.arrive(self.travellers.site(packet).route, packet, &self.travellers[packet]);
        }
    }

    /// A message did not get its link.
    #[inline]
    pub fn turn_away(&mut self, packet: u32) {
        self.turn_away_at(packet, None);
    }

    #[inline]
    fn turn_away_at(&mut self, packet: u32, port: Option<Link>) {
        let travellers = &self.travellers;
        // A message with choices waits at no one link.
        if travellers.may_queue(packet) && travellers.choices_of(packet).is_none() {
            let queue = self
                .link_queues
                .entry(port.unwrap_or_else(|| travellers.link(packet)))
                .or_default();
            queue.push(travellers.bid(packet), &travellers.priorities);
        } else {
            self.ask_again(packet);
        }
    }
}
