//! Giving out links one step at a time, on any machine.
//!
//! Of the messages that wait at a link, only as many as it can carry take part in a step.
//! Where one port serves many links, a message waits at the port that refused it, so that a crowd for
//! one processor costs no more than its first. Once the other port refuses it too, it waits at its link.

use super::Router;
use super::link_queues::{self, LinkQueue};
use super::rank::Bid;
use super::traveller::{Ranked, Table};
use crate::ir::Map;
use crate::ir::{Link, Ports, Span, Topology};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::Ledger;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// A message that has begun to cross its link.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub packet: u32,
    /// In how many more steps it needs the link.
    pub steps: u32,
}

/// Who has been given what in this step.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// How many messages have the link, and the serial of the last.
    links: FxHashMap<Link, (u32, u32)>,
    /// With one port, by processor: the last step in which it sent and received, and what.
    ports: Vec<[(u64, u32); 2]>,
    pub(super) step: u64,
    /// Whether a receiver has turned a message away.
    was_arbitrated: bool,
    /// The port that refused the latest message, if messages wait at ports.
    busy_port: Option<Link>,
    /// The serial, link and far end of each message that was refused, for the trace.
    waits: Vec<(u32, Link, u32)>,
}

/// The sender, the serial, the receiver, the words and the travel to blame.
pub(super) type Overfull = (u32, u32, u32, usize, Span);

pub(super) fn refuse_overfull(world: &mut World, overfull: Vec<Overfull>) -> Outcome {
    let first = overfull.into_iter().min();
    first.map_or(Ok(()), |(from, _, to, words, span)| world.note_link_words(span, from, to, words))
}

/// Stands for the queue of a bid that is not waiting at one.
const NOT_QUEUED: u32 = u32::MAX;

/// Stand for a link's number, in the name of a port's queue.
const SENDING: u32 = u32::MAX;
const RECEIVING: u32 = SENDING - 1;

/// With fewer links than this at a processor, messages wait only at links.
const MANY_LINKS: Threshold = Threshold::new(32, 1);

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

impl Grants {
    pub(super) fn begin(&mut self, topology: &Topology, step: u64) {
        self.links.clear();
        self.step = step;
        if topology.ports == Ports::One {
            self.ports.resize(topology.size(), Default::default());
        }
    }

    #[inline]
    fn port(&self, node: u32, receiving: bool) -> Option<u32> {
        let &(step, serial) = &self.ports.get(node as usize)?[usize::from(receiving)];
        (step == self.step).then_some(serial)
    }

    /// Gives the link to the message, if there is room.
    #[inline]
    pub(super) fn grant(
        &mut self,
        topology: &Topology,
        ledger: &Ledger,
        link: Link,
        far: u32,
        serial: u32,
    ) -> bool {
        if topology.ports == Ports::One {
            let port = |from, number| {
                (topology.links() >= MANY_LINKS.get()).then_some(Link { from, number })
            };
            if self.port(link.from, false).is_some() || ledger.is_sending(link.from) {
                self.busy_port = port(link.from, SENDING);
                return false;
            }
            if self.port(far, true).is_some() || ledger.is_receiving(far) {
                self.was_arbitrated = true;
                self.busy_port = port(far, RECEIVING);
                return false;
            }
            (self.ports[link.from as usize][0], self.ports[far as usize][1]) =
                ((self.step, serial), (self.step, serial));
            return true;
        }
        let room = topology.capacity() as u32
            - ledger.usage(topology, link.from, link.number.into()).packets;
        if room == 0 {
            return false;
        }
        let (given, last) = self.links.entry(link).or_default();
        if *given == room {
            return false;
        }
        (*given, *last) = (*given + 1, serial);
        true
    }

    /// The message that kept another from this link.
    fn obstacle(&self, link: Link, far: u32) -> Option<u32> {
        let on_link = self.links.get(&link).map(|&(_, last)| last);
        on_link.or(self.port(link.from, false)).or(self.port(far, true))
    }
}

impl Router {
    /// Ranks the messages that ask anew, if others want their links too.
    pub fn rank_contested(&mut self, world: &World) -> Outcome {
        let asking = std::mem::take(&mut self.asking);
        let topology = &world.program().topology;
        if topology.ports == Ports::All && topology.buffers.is_none() {
            let mut first = FxHashMap::default();
            first.reserve(asking.len());
            for &packet in &asking {
                let links: SmallVec<[Link; 4]> = match self.travellers.choices_of(packet) {
                    Some(choices) => choices.iter().map(|choice| choice.link).collect(),
                    None => smallvec![self.travellers.link(packet)],
                };
                for link in links {
                    let rival = *first.entry(link).or_insert(packet);
                    if rival != packet || self.link_queues.contains_key(&link) {
                        self.need_rank(rival);
                        self.need_rank(packet);
                    }
                }
            }
        } else {
            asking.iter().for_each(|&packet| self.need_rank(packet));
        }
        self.asking = asking;
        self.rank(world)
    }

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
        let (mut bids, mut losers, mut overfull) =
            (self.collect_bids(topology), Vec::new(), Vec::new());

        let mut transfers = std::mem::take(&mut self.crossing);
        transfers.sort_unstable_by_key(|transfer| self.travellers[transfer.packet].serial);
        let mut begun = transfers.iter().map(|it| ((it.packet, NOT_QUEUED), Some(it.steps)));
        while let Some(((packet, queue), steps)) =
            begun.next().or_else(|| Some((bids.next(&self.travellers.priorities)?, None)))
        {
            let Some((link, far)) = self.win_link(map, ledger, packet, steps.is_none()) else {
                match steps {
                    Some(steps) => self.crossing.push(Transfer { packet, steps }),
                    None if queue == NOT_QUEUED => losers.push((packet, self.grants.busy_port)),
                    None if self.is_held_up_elsewhere(queue) => {
                        self.leave_queue(queue, &mut bids);
                        losers.push((packet, None));
                    }
                    None => continue,
                }
                if world.is_tracing() {
                    self.note_wait(packet, map);
                }
                continue;
            };
            if queue != NOT_QUEUED {
                self.leave_queue(queue, &mut bids);
            }
            world.note_wire(link.from, link.number.into());
            overfull.extend(self.weigh(world, ledger, packet, link, far));
            match steps.unwrap_or_else(|| self.travellers.size(packet)) - 1 {
                0 => self.cross(topology, map, packet, far, crossings),
                steps => self.crossing.push(Transfer { packet, steps }),
            }
        }
        if std::mem::take(&mut self.grants.was_arbitrated) {
            world.tally.figures.barriers += self.routes.note_arbitration();
        }
        refuse_overfull(world, overfull)?;
        if world.is_tracing() {
            let waiters: Vec<u32> = self
                .link_queues
                .values()
                .flat_map(|queue| queue.waiters())
                .map(|bid| bid.packet)
                .collect();
            waiters.into_iter().for_each(|packet| self.note_wait(packet, map));
        }
        losers.into_iter().for_each(|(packet, port)| self.turn_away_at(packet, port));
        link_queues::close_empty(&mut self.link_queues);
        Ok(())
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

    /// Counts the words on the link that a message has been given, unless they are too many.
    #[inline]
    pub(super) fn weigh(
        &self,
        world: &mut World,
        ledger: &Ledger,
        packet: u32,
        link: Link,
        far: u32,
    ) -> Option<Overfull> {
        let topology = &world.program().topology;
        // The parallel wires of a dilated link each carry a packet of their own.
        let shared = topology.capacity() == 1 && !ledger.claims().is_empty();
        let others =
            if shared { ledger.usage(topology, link.from, link.number.into()).words } else { 0 };
        let (stage, serial) = (&self.travellers.site(packet).at, self.travellers[packet].serial);
        let words = (stage.words + others + ledger.offered_along(topology, link, far)) as usize;
        if words > topology.words {
            return Some((link.from, serial, far, words, stage.span));
        }
        world.tally.note_link_words(words);
        None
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
        // Nobody else wants the link of a message without a rank, so any will do.
        let bid = |packet| match travellers[packet].ranked {
            Ranked::No => {
                Bid { rank: super::rank::Rank::of(std::iter::empty()), ..travellers.bid(packet) }
            }
            _ => travellers.bid(packet),
        };
        let mut bids: Vec<_> =
            self.asking.drain(..).map(|packet| (bid(packet), NOT_QUEUED)).collect();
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
        bids.sort_unstable_by(|a, b| b.0.order(&a.0, priorities));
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
        match self.travellers.reach(packet, to, map) {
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
        if travellers.may_queue(packet) {
            let queue = self
                .link_queues
                .entry(port.unwrap_or_else(|| travellers.link(packet)))
                .or_default();
            queue.push(travellers.bid(packet), &travellers.priorities);
        } else {
            self.ask_again(packet);
        }
    }

    pub(super) fn note_wait(&mut self, packet: u32, map: &Map) {
        self.grants.waits.push((
            self.travellers[packet].serial,
            self.travellers.link(packet),
            self.travellers.far_end(packet, map),
        ));
    }

    /// Traces who waited in the step that has just ended.
    pub fn trace_waits(&mut self, world: &mut World) {
        self.grants.waits.sort_unstable_by_key(|&(serial, ..)| serial);
        for (packet, link, far) in std::mem::take(&mut self.grants.waits) {
            if let Some(behind) = self.grants.obstacle(link, far) {
                world.trace(|| Event::Wait { packet, node: link.from, behind });
            }
        }
    }
}
