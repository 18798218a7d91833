//! Who wants which link or port in a step, and who has been given it.

use super::Router;
use super::traveller::Travellers;
use crate::ir::{Link, Map, Ports, Topology};
use crate::machine::base::simd::prefetch;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::ledger::Ledger;
use rustc_hash::FxHashMap;

/// Stands for the messages that wait at a link.
const QUEUED: u32 = u32::MAX;

/// Stand for a link's number, in the name of a port's queue.
const SENDING: u32 = u32::MAX;
pub(super) const RECEIVING: u32 = SENDING - 1;

/// With fewer links than this at a processor, messages wait only at links.
const MANY_LINKS: Threshold = Threshold::new(32, 1);

/// The wires on a page of a [`ByWire`].
const PAGE: usize = 32;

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
    pub(super) was_arbitrated: bool,
    /// The port that refused the latest message, if messages wait at ports.
    pub(super) busy_port: Option<Link>,
    /// The serial, link and far end of each message that was refused, for the trace.
    waits: Vec<(u32, Link, u32)>,
}

/// A number for each wire. It has only the pages in use, so that a few packets on a large machine cost little.
#[derive(Clone, Debug, Default)]
struct ByWire {
    /// By page: where it ends in `numbers`, or 0.
    ends: Vec<u32>,
    numbers: Vec<u32>,
    used: Vec<usize>,
}

impl ByWire {
    /// Sets all to 0.
    fn begin(&mut self, topology: &Topology) {
        self.used.drain(..).for_each(|page| self.ends[page] = 0);
        self.ends.resize(topology.wires().div_ceil(PAGE), 0);
        self.numbers.clear();
    }

    #[inline]
    fn at(&mut self, topology: &Topology, link: Link) -> &mut u32 {
        let wire = topology.wire(link.from, link.number.into());
        let end = &mut self.ends[wire / PAGE];
        if *end == 0 {
            self.used.push(wire / PAGE);
            self.numbers.extend([0; PAGE]);
            *end = self.numbers.len() as u32;
        }
        &mut self.numbers[*end as usize - PAGE + wire % PAGE]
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

    #[inline]
    pub(super) fn prefetch(&self, from: u32, far: impl Fn() -> u32) {
        if !self.ports.is_empty() {
            prefetch(self.ports.as_ptr().wrapping_add(from as usize));
            prefetch(self.ports.as_ptr().wrapping_add(far() as usize));
        }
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
                let Some(choices) = self.travellers.choices_of(packet) else {
                    self.meet_rivals(topology, packet, self.travellers.link(packet));
                    continue;
                };
                for index in 0..choices.len() {
                    let link = self.travellers.choices.of(packet)[index].link;
                    self.meet_rivals(topology, packet, link);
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
