//! Giving out links one step at a time, on any machine.
//!
//! Of the messages that wait at a link, only as many as it can carry take part in a step.
//! Where one port serves many links, a message waits at the port that refused it, so that a crowd for
//! one processor costs no more than its first. Once the other port refuses it too, it waits at its link.

use super::Router;
use super::link_queues::{self, LinkQueue};
use super::rank::{Bid, sort_winners_last};
use super::traveller::{Ranked, Table, Travellers};
use crate::ir::Map;
use crate::ir::{Link, Ports, Span, Topology};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::Ledger;
use rustc_hash::FxHashMap;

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
    /// How many messages have each wire. Before that: 1 + the first that asks for it, or [`QUEUED`].
    wires: ByWire,
    /// For the trace: the serial of the last message that got each link.
    pub(super) last_on: FxHashMap<Link, u32>,
    /// With one port, by processor: the last step in which it sent and received, and what.
    ports: Vec<[(u64, u32); 2]>,
    step: u64,
    /// Whether a receiver has turned a message away.
    was_arbitrated: bool,
    /// The port that refused the latest message, if messages wait at ports.
    busy_port: Option<Link>,
    /// The serial, link and far end of each message that was refused, for the trace.
    waits: Vec<(u32, Link, u32)>,
}

/// A number for each wire, which is 0 between uses.
#[derive(Debug, Default)]
struct ByWire {
    numbers: Vec<u32>,
    used: Vec<usize>,
}

impl Clone for ByWire {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl ByWire {
    fn begin(&mut self, topology: &Topology) {
        if self.numbers.is_empty() {
            self.numbers = vec![0; topology.wires()];
        }
        self.used.drain(..).for_each(|wire| self.numbers[wire] = 0);
    }

    #[inline]
    fn at(&mut self, topology: &Topology, link: Link) -> &mut u32 {
        let wire = topology.wire(link.from, link.number.into());
        self.used.push(wire);
        &mut self.numbers[wire]
    }
}

/// Stands for the messages that wait at a link.
const QUEUED: u32 = u32::MAX;

/// The sender, the serial, the receiver, the words and the travel to blame.
pub(super) type Overfull = (u32, u32, u32, usize, Span);

impl Travellers {
    /// Like [`Self::reach`], after one hop.
    #[inline(always)]
    pub(super) fn advance(&mut self, packet: u32, node: u32, map: &Map) -> bool {
        let traveller = &mut self[packet];
        // On a grid, `left` says how far the way runs straight.
        if traveller.left > 1 && map.topology.is_grid() {
            traveller.ranked =
                if traveller.ranked == Ranked::Here { Ranked::No } else { traveller.ranked };
            (traveller.node, traveller.left) = (node, traveller.left - 1);
            return false;
        }
        self.reach(packet, node, map)
    }

    /// Counts the words on the link that a message has been given, unless they are too many.
    #[inline(always)]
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
        let (stage, serial) = (&self.site(packet).at, self[packet].serial);
        let words = (stage.words + others + ledger.offered_along(topology, link, far)) as usize;
        if words > topology.words {
            return Some((link.from, serial, far, words, stage.span));
        }
        world.tally.note_link_words(words);
        None
    }
}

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
        self.last_on.clear();
        self.step = step;
        if topology.ports == Ports::One {
            self.ports.resize(topology.size(), Default::default());
        } else if topology.buffers.is_none() {
            self.wires.begin(topology);
        }
    }

    #[inline]
    fn port(&self, node: u32, receiving: bool) -> Option<u32> {
        let &(step, serial) = &self.ports.get(node as usize)?[usize::from(receiving)];
        (step == self.step).then_some(serial)
    }

    /// Gives the link to the message, if there is room.
    #[inline]
    fn grant(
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
        let given = self.wires.at(topology, link);
        let has_room = *given < room;
        *given += u32::from(has_room);
        has_room
    }

    pub(super) fn note_wait(&mut self, travellers: &Travellers, packet: u32, map: &Map) {
        let far = travellers.far_end(packet, map);
        self.waits.push((travellers[packet].serial, travellers.link(packet), far));
    }

    /// The message that kept another from this link.
    fn obstacle(&self, link: Link, far: u32) -> Option<u32> {
        let on_link = self.last_on.get(&link).copied();
        on_link.or(self.port(link.from, false)).or(self.port(far, true))
    }
}

impl Router {
    /// Ranks the messages that ask anew, if others want their links too.
    pub fn rank_contested(&mut self, world: &World) -> Outcome {
        let asking = std::mem::take(&mut self.asking);
        let topology = &world.program().topology;
        if topology.ports == Ports::All && topology.buffers.is_none() {
            self.grants.wires.begin(topology);
            for &link in self.link_queues.keys() {
                *self.grants.wires.at(topology, link) = QUEUED;
            }
            for &packet in &asking {
                match self.travellers.choices_of(packet).map(<[_]>::len) {
                    Some(count) => (0..count).for_each(|index| {
                        self.meet_rivals(
                            topology,
                            packet,
                            self.travellers.choices.of(packet)[index].link,
                        )
                    }),
                    None => self.meet_rivals(topology, packet, self.travellers.link(packet)),
                }
            }
        } else {
            asking.iter().for_each(|&packet| self.need_rank(packet));
        }
        self.asking = asking;
        self.rank(world)
    }

    #[inline]
    fn meet_rivals(&mut self, topology: &Topology, packet: u32, link: Link) {
        let first = self.grants.wires.at(topology, link);
        match *first {
            0 => *first = 1 + packet,
            QUEUED => self.need_rank(packet),
            rival if rival != 1 + packet => {
                self.need_rank(rival - 1);
                self.need_rank(packet);
            }
            _ => {}
        }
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
                    self.grants.note_wait(&self.travellers, packet, map);
                }
                continue;
            };
            if queue != NOT_QUEUED {
                self.leave_queue(queue, &mut bids);
            }
            if world.is_tracing() && topology.ports != Ports::One {
                self.grants.last_on.insert(link, self.travellers[packet].serial);
            }
            world.note_wire(link.from, link.number.into());
            overfull.extend(self.travellers.weigh(world, ledger, packet, link, far));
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
            for bid in self.link_queues.values().flat_map(|queue| queue.waiters()) {
                self.grants.note_wait(&self.travellers, bid.packet, map);
            }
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
