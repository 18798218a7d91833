//! Whose flits lie where. Steps need only counts, so this is worked out for those who look.

use super::{BufferId, Buffers, NONE, Wire};
use crate::ir::{Link, Word};
use crate::machine::verbs::route::Router;
use std::ops::Range;

/// The flits of one packet that lie in one buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldFlits {
    /// Its serial.
    pub packet: u32,
    /// The head is flit 0.
    pub flits: Range<u32>,
    /// The flits of the whole packet.
    pub length: u32,
    pub node: u32,
    /// Nothing for the source buffer.
    pub inlet: Option<Inlet>,
}

/// The channel that ends in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inlet {
    pub from: u32,
    /// As `from` numbers it.
    pub link: u32,
    pub channel: u32,
}

/// A packet on its way through a buffer.
#[derive(Clone, Debug)]
pub struct Stay {
    pub buffer: BufferId,
    pub packet: u32,
    /// The numbers of the flits that are here now.
    pub flits: Range<u32>,
    /// Where the head went, once it has left.
    pub onward: Option<BufferId>,
}

impl Buffers {
    /// By buffer, and from the front.
    pub(super) fn stays(&self) -> Vec<Stay> {
        let mut leaving: Vec<Stay> = self.leaving().collect();
        leaving.sort_unstable_by_key(|stay| stay.buffer);
        let mut leaving = leaving.into_iter().peekable();
        let mut stays = Vec::new();
        for (id, line) in (0..).map(BufferId).zip(&self.lines) {
            let front = leaving.next_if(|stay| stay.buffer == id);
            let mut rest =
                self.counts[id.index()] - front.as_ref().map_or(0, |stay| stay.flits.len() as u32);
            stays.extend(front);
            for packet in self.line(id) {
                let length = self.worms[packet as usize].flits;
                let here = if line.is_source { length } else { length.min(rest) };
                rest = rest.saturating_sub(here);
                stays.push(Stay { buffer: id, packet, flits: 0..here, onward: None });
            }
        }
        stays
    }

    /// The stays whose heads have left.
    fn leaving(&self) -> impl Iterator<Item = Stay> + '_ {
        self.streams.iter().map(|stream| {
            let here = self.counts[stream.from.index()].min(stream.flits - stream.flit);
            let flits = stream.flit..stream.flit + here;
            Stay { buffer: stream.from, packet: stream.packet, flits, onward: Some(stream.to) }
        })
    }

    /// Between steps: the flit at the front of each buffer that has any, as the first of its `flits`.
    pub fn fronts(&self) -> impl Iterator<Item = Stay> + '_ {
        let asking = self.requests.iter().map(|request| request.stream.from);
        let heads = asking.chain(self.due.iter().copied()).map(|buffer| Stay {
            buffer,
            packet: self.lines[buffer.index()].first,
            flits: 0..1,
            onward: None,
        });
        self.leaving().chain(heads).filter(|stay| stay.packet != NONE && !stay.flits.is_empty())
    }

    /// Equal for equal contents.
    pub fn describe(&self) -> impl Iterator<Item = Word> + '_ {
        let words = self.stays().into_iter().flat_map(|Stay { buffer, packet, flits, onward }| {
            let Range { start, end } = self.worms[packet as usize].channels;
            let onward = onward.map_or(NONE, |to| to.0);
            [buffer.0, packet, flits.start, flits.end, onward, start.into(), end.into()]
        });
        words.map(Word::from)
    }
}

impl Router {
    /// By processor and inlet, and within a buffer from the front.
    pub fn held_flits(&self) -> Vec<HeldFlits> {
        let mut held = Vec::new();
        for stay in self.buffers.stays().into_iter().filter(|stay| !stay.flits.is_empty()) {
            let (Wire { link: Link { from, number }, far }, channel) =
                self.buffers.inlet(stay.buffer);
            let is_source = self.buffers.lines[stay.buffer.index()].is_source;
            held.push(HeldFlits {
                packet: self.travellers[stay.packet].serial,
                flits: stay.flits,
                length: self.buffers.worms[stay.packet as usize].flits,
                node: far,
                inlet: (!is_source).then_some(Inlet { from, link: number, channel }),
            });
        }
        held.sort_by_key(|it| (it.node, it.inlet));
        held
    }
}
