//! The heads that stand still in buffers. Events tell only of those that lose a link to another packet,
//! and most wait behind one, or for a channel.

use crate::machine::Event;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Buffer {
    Source(u32),
    Channel { from: u32, to: u32, channel: u32 },
}

struct Worm {
    flits: u32,
    /// Those that it passes through, from its tail to its head.
    buffers: VecDeque<Buffer>,
    has_landed: bool,
}

#[derive(Default)]
pub struct Heads {
    /// By serial.
    worms: FxHashMap<u32, Worm>,
    /// The serials of the worms in each buffer; the front comes first.
    lines: FxHashMap<Buffer, VecDeque<u32>>,
    /// The heads of which this step has told nothing yet, each with the packet that it stands behind.
    silent: BTreeMap<u32, Option<u32>>,
}

impl Heads {
    pub fn follow(&mut self, event: &Event) {
        match *event {
            Event::Step { .. } => {
                let heads = self.worms.iter().filter(|(_, worm)| !worm.has_landed);
                let front = |worm: &Worm| self.lines.get(worm.buffers.back()?)?.front().copied();
                let behind = |(&packet, worm)| (packet, front(worm).filter(|&it| it != packet));
                self.silent = heads.map(behind).collect();
            }
            Event::Enter { packet, node, flits } => {
                let worm = Worm { flits, buffers: VecDeque::new(), has_landed: false };
                self.worms.insert(packet, worm);
                self.cross(packet, 0, Buffer::Source(node));
            }
            Event::Flit { packet, flit, from, to, channel, .. } => {
                self.cross(packet, flit, Buffer::Channel { from, to, channel });
            }
            Event::Wait { packet, .. } => _ = self.silent.remove(&packet),
            Event::Land { packet, .. } => {
                let Some(worm) = self.worms.get_mut(&packet) else { return };
                worm.has_landed = true;
                let last = worm.buffers.pop_back();
                self.leave(packet, last);
            }
            Event::Withdraw { packet, .. } => {
                for buffer in self.worms.remove(&packet).into_iter().flat_map(|worm| worm.buffers) {
                    self.leave(packet, Some(buffer));
                }
            }
            _ => {}
        }
    }

    /// At the end of a step: the heads that have neither moved nor lost a link. Each stood behind a
    /// packet in its buffer, or else found no free channel.
    pub fn take_held_up(&mut self) -> BTreeMap<u32, Option<u32>> {
        std::mem::take(&mut self.silent)
    }

    fn cross(&mut self, packet: u32, flit: u32, into: Buffer) {
        let Some(worm) = self.worms.get_mut(&packet) else { return };
        let is_tail = worm.flits.checked_sub(1) == Some(flit);
        let left = if is_tail { worm.buffers.pop_front() } else { None };
        if flit == 0 {
            worm.buffers.push_back(into);
            self.lines.entry(into).or_default().push_back(packet);
            self.silent.remove(&packet);
        }
        self.leave(packet, left);
    }

    fn leave(&mut self, packet: u32, buffer: Option<Buffer>) {
        if self.worms.get(&packet).is_some_and(|worm| worm.buffers.is_empty()) {
            self.worms.remove(&packet);
        }
        if let Some(line) = buffer.and_then(|it| self.lines.get_mut(&it))
            && let Some(place) = line.iter().position(|&other| other == packet)
        {
            line.remove(place);
        }
    }
}
