//! The buffers at the ends of links, and the worms in them.
//!
//! A channel is held by one packet from its head to its tail, so flits never mix, and a buffer only
//! counts them. The heads in a buffer stand in a line. When the first leaves, the rest of its worm
//! follows as a [`Stream`], and the next head is at the front once that has ended.
//!
//! The buffers of a link are made when a head first asks for it.

mod contest;
pub mod stays;

use super::rank::Rank;
use crate::ir::{Link, Topology};
use contest::Request;
use std::hint::select_unpredictable;
use std::ops::Range;

/// In place of a packet, a wire or a bid.
const NONE: u32 = u32::MAX;

/// What the buffers know of a routed packet.
#[derive(Clone, Debug, Default)]
pub struct Worm {
    pub flits: u32,
    /// Those of its `toward`.
    pub channels: Range<u8>,
    pub head: Head,
    /// The heads before and after its own in their line.
    ahead: u32,
    behind: u32,
    /// Its place among the packets that are inside.
    place: u32,
    /// The place of the stream that its head has just begun. The next step may move that.
    stream: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Head {
    #[default]
    Outside,
    In(BufferId),
    /// The processor has taken it, and takes the other flits as they arrive.
    Landed,
}

/// The place of its wire among those in use, times the channels of a link, plus its channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(u32);

impl BufferId {
    #[inline(always)]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The heads in a buffer.
#[derive(Clone, Copy, Debug)]
struct Line {
    first: u32,
    last: u32,
    /// Whether a stream leaves the buffer, so that they must wait.
    is_draining: bool,
    is_source: bool,
}

/// The link that leads into some buffers. For a source buffer, only `far` has a meaning.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub link: Link,
    pub far: u32,
}

/// The flits of one packet that go from the front of one buffer to another.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// That of the head, when it asked for this link.
    rank: Rank,
    pub serial: u32,
    pub packet: u32,
    pub from: BufferId,
    pub to: BufferId,
    wire: u32,
    /// The next to go. The head is flit 0.
    pub flit: u32,
    flits: u32,
    /// Whether it is a head that could take another link.
    may_choose: bool,
    /// Whether the head has landed at the far end, so that the flits take no room there.
    pub is_landing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Buffers {
    /// By packet.
    pub worms: Vec<Worm>,
    /// By buffer: its flits. A source buffer counts only those of the stream that leaves it.
    counts: Vec<u32>,
    /// Whether a stream enters it.
    is_held: Vec<bool>,
    lines: Vec<Line>,
    wires: Vec<Wire>,
    /// For each wire of the machine, and for each processor's source: 1 + its place in `wires`, or 0.
    link_places: Vec<u32>,
    source_places: Vec<u32>,
    /// The channels of a link, and the flits that each holds.
    channels: u32,
    depth: u32,
    /// The packets whose heads are not outside.
    inside: Vec<u32>,
    streams: Vec<Stream>,
    /// Of the heads at the front of their buffers: those that know what they ask for.
    requests: Vec<Request>,
    /// The buffers of the others, and perhaps some whose head has just landed.
    due: Vec<BufferId>,
    /// Where senders still count the place of a head that has landed, and in which step.
    unheard: Vec<BufferId>,
    unheard_in: u64,
    seats: contest::Seats,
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

    /// How many heads ask for links.
    pub fn requests(&self) -> usize {
        self.requests.len()
    }

    pub fn holds(&self, packet: u32) -> bool {
        self.worms.get(packet as usize).is_some_and(|worm| worm.head != Head::Outside)
    }

    pub fn packets(&self) -> impl Iterator<Item = u32> + '_ {
        self.inside.iter().copied()
    }

    #[inline]
    pub fn link(&self, stream: &Stream) -> Link {
        self.wires[stream.wire as usize].link
    }

    /// The wire and the channel that end in a buffer.
    pub fn inlet(&self, BufferId(place): BufferId) -> (Wire, u32) {
        (self.wires[(place / self.channels) as usize], place % self.channels)
    }

    /// A channel's buffer, unless its link has never been asked for.
    pub fn find(&self, topology: &Topology, link: Link, channel: u32) -> Option<BufferId> {
        let wire = self.link_places[topology.wire(link.from, link.number.into())].checked_sub(1)?;
        Some(BufferId(wire * self.channels + channel))
    }

    /// Whether a buffer takes a flit that wants this many places.
    pub fn has_room(&self, BufferId(place): BufferId, wanted: u32) -> bool {
        self.counts[place as usize] <= self.depth.saturating_sub(wanted)
    }

    /// Makes the buffers of a wire, and returns 1 + its place.
    #[cold]
    fn add_wire(&mut self, wire: Wire, is_source: bool) -> u32 {
        let buffers = self.lines.len() + self.channels as usize;
        self.counts.resize(buffers, 0);
        self.is_held.resize(buffers, false);
        self.lines.resize(buffers, Line { first: NONE, last: NONE, is_draining: false, is_source });
        self.wires.push(wire);
        self.wires.len() as u32
    }

    /// Puts a whole packet at the back of its processor's source buffer.
    pub fn enter(&mut self, topology: &Topology, packet: u32, node: u32) {
        if let Some(buffers) = topology.buffers.filter(|_| self.wires.is_empty()) {
            (self.channels, self.depth) = (buffers.channels, buffers.depth);
            self.link_places = vec![0; topology.wires()];
            self.source_places = vec![0; topology.size()];
        }
        if self.source_places[node as usize] == 0 {
            let wire = Wire { link: Link { from: node, number: NONE }, far: node };
            self.source_places[node as usize] = self.add_wire(wire, true);
        }
        self.worms[packet as usize].place = self.inside.len() as u32;
        self.inside.push(packet);
        self.join_line(packet, BufferId((self.source_places[node as usize] - 1) * self.channels));
    }

    #[inline(always)]
    fn join_line(&mut self, packet: u32, id: BufferId) {
        let line = &mut self.lines[id.index()];
        let ahead = std::mem::replace(&mut line.last, packet);
        if line.first != NONE {
            self.worms[ahead as usize].behind = packet;
        } else {
            line.first = packet;
            if !line.is_draining {
                self.due.push(id);
            }
        }
        let worm = &mut self.worms[packet as usize];
        (worm.head, worm.ahead, worm.behind) = (Head::In(id), ahead, NONE);
    }

    /// The heads in a buffer, from the front.
    fn line(&self, BufferId(place): BufferId) -> impl Iterator<Item = u32> + '_ {
        let known = |packet| Some(packet).filter(|&packet| packet != NONE);
        let behind = move |&packet: &u32| known(self.worms[packet as usize].behind);
        std::iter::successors(known(self.lines[place as usize].first), behind)
    }

    /// Takes a head into the channel that it has been given.
    #[inline(always)]
    fn move_head(&mut self, stream: Stream) {
        let (from, to) = (stream.from.index(), stream.to.index());
        let (worm, line) = (&mut self.worms[stream.packet as usize], &mut self.lines[from]);
        (line.first, line.is_draining) = (worm.behind, true);
        worm.stream = self.streams.len() as u32;
        self.counts[from] =
            select_unpredictable(line.is_source, stream.flits, self.counts[from]) - 1;
        self.counts[to] += 1;
        self.is_held[to] = true;
        self.join_line(stream.packet, stream.to);
        if stream.flits > 1 {
            self.streams.push(Stream { flit: 1, may_choose: false, ..stream });
        } else {
            self.end_stream(&stream);
        }
    }

    /// Frees both ends of a stream.
    #[inline(always)]
    fn end_stream(&mut self, stream: &Stream) {
        let line = &mut self.lines[stream.from.index()];
        line.is_draining = false;
        if line.first != NONE {
            self.due.push(stream.from);
        }
        self.is_held[stream.to.index()] = false;
    }

    /// Takes out a head that has just arrived in a buffer. The sender hears of that only after step
    /// `unheard_in`, if there is one.
    pub fn land(&mut self, packet: u32, id: BufferId, unheard_in: Option<u64>) {
        let Worm { flits, ahead, stream, .. } = self.worms[packet as usize];
        let line = &mut self.lines[id.index()];
        if line.first == packet {
            line.first = NONE;
        } else {
            line.last = ahead;
            self.worms[ahead as usize].behind = NONE;
        }
        self.counts[id.index()] -= 1;
        self.worms[packet as usize].head = Head::Landed;
        if flits == 1 {
            self.leave(packet);
        } else {
            self.streams[stream as usize].is_landing = true;
        }
        if let Some(step) = unheard_in {
            self.unheard.push(id);
            self.unheard_in = step;
        }
    }

    fn leave(&mut self, packet: u32) {
        self.worms[packet as usize].head = Head::Outside;
        let place = self.worms[packet as usize].place;
        self.inside.swap_remove(place as usize);
        if let Some(&moved) = self.inside.get(place as usize) {
            self.worms[moved as usize].place = place;
        }
    }

    /// Shows `visit` the heads that are at the front of their buffers, and have yet to make requests.
    #[inline]
    pub fn take_due(&mut self, mut visit: impl FnMut(&mut Self, u32)) {
        for index in 0..self.due.len() {
            match self.lines[self.due[index].index()].first {
                NONE => {}
                packet => visit(self, packet),
            }
        }
        self.due.clear();
    }

    /// Has a head that is at the front, and has made no request, try again in the next step.
    pub fn put_off(&mut self, packet: u32) {
        if let Head::In(id) = self.worms[packet as usize].head {
            self.due.push(id);
        }
    }

    /// Has every head make its request anew.
    pub fn forget_requests(&mut self) {
        self.due.extend(self.requests.drain(..).map(|request| request.stream.from));
    }

    /// Takes out every flit of the other packets.
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let stays = self.stays();
        let ended: Vec<Stream> = self.streams.extract_if(.., |it| !keep(it.packet)).collect();
        ended.iter().for_each(|stream| self.end_stream(stream));
        self.requests.clear();
        self.due.clear();
        self.lines.iter_mut().for_each(|line| line.first = NONE);
        for stay in stays {
            let is_head = stay.onward.is_none();
            let is_counted = !(is_head && self.lines[stay.buffer.index()].is_source);
            match keep(stay.packet) {
                true if is_head => self.join_line(stay.packet, stay.buffer),
                false if is_counted => self.counts[stay.buffer.index()] -= stay.flits.len() as u32,
                _ => {}
            }
        }
        let gone: Vec<u32> = self.packets().filter(|&packet| !keep(packet)).collect();
        gone.into_iter().for_each(|packet| self.leave(packet));
    }
}
