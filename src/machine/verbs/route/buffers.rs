//! The buffers at the ends of links, and the worms in them.
//!
//! A channel is held by one packet from its head to its tail, so a buffer is a line of [`Stay`]s, and
//! flits are only counted. A buffer is made when it is first used.

use super::rank::Precedence;
use crate::ir::{Link, Topology, Word};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::ops::Range;

/// What the buffers know of a routed packet.
#[derive(Clone, Debug, Default)]
pub struct Worm {
    pub flits: u32,
    /// Those of its `toward`.
    pub channels: Range<u32>,
    pub head: Head,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Head {
    #[default]
    Outside,
    In(BufferId),
    /// The processor has taken it, and takes the other flits as they arrive.
    Landed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(u32);

#[derive(Clone, Debug)]
pub struct Buffer {
    pub node: u32,
    /// The link and channel that end in it; nothing for a source buffer.
    pub inlet: Option<(Link, u32)>,
    /// The wire of that link.
    pub wire: u32,
    /// The first stay, apart from the others since every step looks at it.
    pub front: Option<Stay>,
    behind: VecDeque<Stay>,
    /// In all its stays; not kept for a source buffer, which always has room.
    pub flits: u32,
    /// The packet whose head has come through the inlet, and whose tail has not.
    pub holder: Option<u32>,
    /// Whether the holder has landed here.
    pub is_landing: bool,
    /// A step in which the sender still counts the place of a head that has landed.
    pub unheard_in: u64,
    is_listed: bool,
}

impl Buffer {
    pub fn stays(&self) -> impl Iterator<Item = &Stay> {
        self.front.iter().chain(&self.behind)
    }
    /// The places that are taken in this step, as far as the sender knows.
    pub fn taken(&self, step: u64) -> u32 {
        self.flits + u32::from(self.unheard_in == step)
    }
}

/// The flits of one packet that pass through a buffer.
#[derive(Clone, Debug)]
pub struct Stay {
    pub packet: u32,
    pub serial: u32,
    /// The numbers of those that are here now.
    pub flits: Range<u32>,
    /// That of the head, when it last asked for a link here.
    pub precedence: Precedence,
    /// Where the head went, once it has left.
    pub onward: Option<BufferId>,
}

#[derive(Clone, Debug, Default)]
pub struct Buffers {
    /// By packet.
    pub worms: Vec<Worm>,
    all: Vec<Buffer>,
    /// For each processor's source, then each channel of each wire: 1 + its place in `all`, or 0.
    places: Vec<u32>,
    /// Every buffer with a stay, and perhaps some that have just lost theirs.
    busy: Vec<BufferId>,
    /// The packets whose heads are not outside.
    inside: FxHashSet<u32>,
}

impl std::ops::Index<BufferId> for Buffers {
    type Output = Buffer;

    fn index(&self, BufferId(place): BufferId) -> &Buffer {
        &self.all[place as usize]
    }
}

impl std::ops::IndexMut<BufferId> for Buffers {
    fn index_mut(&mut self, BufferId(place): BufferId) -> &mut Buffer {
        &mut self.all[place as usize]
    }
}

impl Buffers {
    pub fn make_worm(&mut self, packet: u32, flits: u32) {
        if self.worms.len() <= packet as usize {
            self.worms.resize(packet as usize + 1, Worm::default());
        }
        self.worms[packet as usize] = Worm { flits, ..Worm::default() };
    }

    pub fn is_empty(&self) -> bool {
        self.inside.is_empty()
    }

    pub fn holds(&self, packet: u32) -> bool {
        self.worms.get(packet as usize).is_some_and(|worm| worm.head != Head::Outside)
    }

    pub fn packets(&self) -> impl Iterator<Item = u32> + '_ {
        self.inside.iter().copied()
    }

    /// Every buffer with a stay, and perhaps others.
    pub fn busy(&self) -> impl Iterator<Item = &Buffer> {
        self.busy.iter().map(|&id| &self[id])
    }

    /// Of a buffer that is known to have one.
    #[inline]
    pub fn front(&self, id: BufferId) -> &Stay {
        self[id].front.as_ref().expect("the buffer has a stay")
    }

    #[inline]
    pub fn front_mut(&mut self, id: BufferId) -> &mut Stay {
        self[id].front.as_mut().expect("the buffer has a stay")
    }

    /// The buffers that have a flit, each with the stay at its front.
    pub fn fronts(&self) -> impl Iterator<Item = (BufferId, &Stay)> {
        let fronts = self.busy.iter().filter_map(|&id| Some((id, self[id].front.as_ref()?)));
        fronts.filter(|(_, stay)| !stay.flits.is_empty())
    }

    /// A channel's buffer, unless it has never been used.
    #[inline]
    pub fn find(&self, topology: &Topology, link: Link, channel: u32) -> Option<BufferId> {
        self.places[place_of(topology, link, channel)].checked_sub(1).map(BufferId)
    }

    #[inline]
    pub fn open(&mut self, topology: &Topology, node: u32, inlet: Option<(Link, u32)>) -> BufferId {
        if self.places.is_empty() {
            self.places = vec![0; topology.size() + topology.wires() * channels(topology)];
        }
        let place =
            inlet.map_or(node as usize, |(link, channel)| place_of(topology, link, channel));
        if self.places[place] == 0 {
            self.all.push(Buffer {
                node,
                inlet,
                wire: inlet
                    .map_or(0, |(link, _)| topology.wire(link.from, link.number.into()) as u32),
                front: None,
                behind: VecDeque::new(),
                flits: 0,
                holder: None,
                is_landing: false,
                unheard_in: 0,
                is_listed: false,
            });
            self.places[place] = self.all.len() as u32;
        }
        BufferId(self.places[place] - 1)
    }

    /// Puts a whole packet at the back of its processor's source buffer.
    pub fn enter(&mut self, topology: &Topology, packet: u32, serial: u32, node: u32) {
        let source = self.open(topology, node, None);
        self.inside.insert(packet);
        self.begin_stay(source, packet, serial, self.worms[packet as usize].flits);
    }

    fn begin_stay(&mut self, id: BufferId, packet: u32, serial: u32, flits: u32) {
        self.worms[packet as usize].head = Head::In(id);
        let precedence = Precedence::default();
        let stay = Stay { packet, serial, flits: 0..flits, precedence, onward: None };
        match self[id].front {
            Some(_) => self[id].behind.push_back(stay),
            None => self[id].front = Some(stay),
        }
        if !std::mem::replace(&mut self[id].is_listed, true) {
            self.busy.push(id);
        }
    }

    /// Moves the flit at the front of one buffer to another. Returns whether a landing has ended.
    #[inline]
    pub fn pass(&mut self, from: BufferId, to: BufferId) -> bool {
        let stay = self.front_mut(from);
        let (packet, serial, flit) = (stay.packet, stay.serial, stay.flits.start);
        stay.flits.start += 1;
        let is_tail = flit + 1 == self.worms[packet as usize].flits;
        let buffer = &mut self[from];
        buffer.flits = buffer.flits.saturating_sub(1);
        if is_tail {
            buffer.front = buffer.behind.pop_front();
        }

        self[to].holder = (!is_tail).then_some(packet);
        if self[to].is_landing {
            self[to].is_landing = !is_tail;
            if is_tail {
                self.leave(packet);
            }
            return is_tail;
        }
        self[to].flits += 1;
        let Buffer { front, behind, .. } = &mut self[to];
        match behind.back_mut().or(front.as_mut()) {
            Some(stay) if flit > 0 => stay.flits.end += 1,
            _ => self.begin_stay(to, packet, serial, 1),
        }
        false
    }

    /// Takes out a head that has just arrived in a buffer.
    pub fn land(&mut self, packet: u32, id: BufferId) {
        let is_long = self.worms[packet as usize].flits > 1;
        if self[id].behind.pop_back().is_none() {
            self[id].front = None;
        }
        self[id].flits -= 1;
        self[id].is_landing = is_long;
        self.worms[packet as usize].head = Head::Landed;
        if !is_long {
            self.leave(packet);
        }
    }

    fn leave(&mut self, packet: u32) {
        self.worms[packet as usize].head = Head::Outside;
        self.inside.remove(&packet);
    }

    /// Like [`Self::fronts`], and forgets the buffers that have fallen idle.
    #[inline]
    pub fn visit_fronts(&mut self, mut visit: impl FnMut(BufferId, &Stay)) {
        self.busy.retain(|&id| {
            let buffer = &mut self.all[id.0 as usize];
            buffer
                .front
                .iter()
                .filter(|stay| !stay.flits.is_empty())
                .for_each(|stay| visit(id, stay));
            buffer.is_listed = buffer.front.is_some();
            buffer.is_listed
        });
    }

    /// Takes out every flit of the other packets.
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        for buffer in &mut self.all {
            buffer.behind.retain(|stay| keep(stay.packet));
            let front = buffer.front.take().filter(|stay| keep(stay.packet));
            buffer.front = front.or_else(|| buffer.behind.pop_front());
            buffer.flits = buffer
                .stays()
                .filter(|_| buffer.inlet.is_some())
                .map(|stay| stay.flits.len() as u32)
                .sum();
            buffer.is_landing &= buffer.holder.take_if(|&mut holder| !keep(holder)).is_none();
        }
        let gone: Vec<u32> = self.packets().filter(|&packet| !keep(packet)).collect();
        gone.into_iter().for_each(|packet| self.leave(packet));
    }

    /// Equal for equal contents.
    pub fn describe(&self) -> Vec<Word> {
        let mut words = Vec::new();
        for (place, buffer) in (0..).zip(&self.all) {
            for Stay { packet, flits, onward, .. } in buffer.stays() {
                let (onward, channels) =
                    (onward.map_or(0, |to| to.0), &self.worms[*packet as usize].channels);
                words.extend(
                    [place, *packet, flits.start, flits.end, onward, channels.start, channels.end]
                        .map(Word::from),
                );
            }
        }
        words
    }
}

fn channels(topology: &Topology) -> usize {
    topology.buffers.map_or(0, |buffers| buffers.channels as usize)
}

fn place_of(topology: &Topology, link: Link, channel: u32) -> usize {
    topology.size()
        + topology.wire(link.from, link.number.into()) * channels(topology)
        + channel as usize
}
