//! Giving out links one step at a time, on any machine.
//!
//! Of the messages that wait at a link, only as many as it can carry take part in a step.

use super::Router;
use super::link_queues;
use super::rank::Bid;
use super::traveller::Ranked;
use crate::ir::Map;
use crate::ir::{Link, Ports, Span, Topology};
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
            if self.port(link.from, false).is_some() || ledger.is_sending(link.from) {
                return false;
            }
            if self.port(far, true).is_some() || ledger.is_receiving(far) {
                self.was_arbitrated = true;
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
        let (bids, mut losers, mut overfull) =
            (self.collect_bids(topology), Vec::new(), Vec::new());

        let mut transfers = std::mem::take(&mut self.crossing);
        transfers.sort_unstable_by_key(|transfer| self.travellers[transfer.packet].serial);
        let begun =
            transfers.iter().map(|transfer| (transfer.packet, Some(transfer.steps), NOT_QUEUED));
        for (packet, steps, queue) in
            begun.chain(bids.iter().map(|&(bid, queue)| (bid.packet, None, queue)))
        {
            let Some((link, far)) = self.win_link(map, ledger, packet, steps.is_none()) else {
                match steps {
                    Some(steps) => self.crossing.push(Transfer { packet, steps }),
                    None if queue == NOT_QUEUED => losers.push(packet),
                    None => continue,
                }
                if world.is_tracing() {
                    self.note_wait(packet, map);
                }
                continue;
            };
            if queue != NOT_QUEUED {
                self.link_queues[queue as usize].pop(&self.travellers.priorities);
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
        losers.into_iter().for_each(|packet| self.turn_away(packet));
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

    /// The bids that have a chance, winners first, each with the queue at whose head it still stands.
    fn collect_bids(&mut self, topology: &Topology) -> Vec<(Bid, u32)> {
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
        bids.sort_unstable_by(|a, b| a.0.order(&b.0, priorities));
        bids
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
        let travellers = &self.travellers;
        if travellers.may_queue(packet) {
            let queue = self.link_queues.entry(travellers.link(packet)).or_default();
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
