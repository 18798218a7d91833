//! Messages at one processor run on in order of serial, but mostly any order gives the same.
//!
//! Those at different processors cannot affect each other. So where the order matters, the first at
//! every processor run together, then the second, and so on.

use super::Router;
use crate::machine::rules::Kernel;
use crate::machine::rules::code::{Code, Exit, FieldCode, QueueCode};
use crate::machine::state::World;

/// What itineraries do between their travels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conduct {
    /// They write variables, make packets or sort.
    leaves_marks: bool,
    /// They edit, move or drop packets.
    changes_packets: bool,
    pub looks_at_queues: bool,
}

impl Conduct {
    pub fn of(itinerary: &Kernel) -> Self {
        use QueueCode::*;
        let blocks = &itinerary.blocks;
        let copies = blocks.iter().any(|block| matches!(block.exit, Exit::Copy { .. }));
        let mut conduct = Self { leaves_marks: copies, ..Self::default() };
        for instruction in blocks.iter().flat_map(|block| &block.code) {
            match instruction.code {
                Code::Field(FieldCode::Store(_) | FieldCode::Tick(..))
                | Code::Queue(Push(_) | Sort(..)) => conduct.leaves_marks = true,
                Code::Queue(Edit(_) | Move(_) | Drop) => conduct.changes_packets = true,
                Code::Queue(Count(_) | First(_) | Next | Nth(..) | Gather(..) | Holds(_)) => {
                    conduct.looks_at_queues = true
                }
                _ => {}
            }
        }
        conduct
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            leaves_marks: self.leaves_marks || other.leaves_marks,
            changes_packets: self.changes_packets || other.changes_packets,
            looks_at_queues: self.looks_at_queues || other.looks_at_queues,
        }
    }

    /// If not, only the places of those that move depend on the order: see [`line_up`].
    pub fn needs_turns(self) -> bool {
        self.leaves_marks || self.changes_packets && self.looks_at_queues
    }
}

/// Puts packets that have just moved, in no order, where they would stand had they taken turns.
pub fn line_up(world: &mut World, moved: &mut [u32]) {
    let packets = &world.state.packets;
    if moved.is_sorted_by_key(|&packet| packets.serial_of(packet)) {
        return;
    }
    moved.sort_unstable_by_key(|&packet| packets.serial_of(packet));
    let packets = world.state.packets_mut();
    for &packet in &*moved {
        if let Some(queue) = packets.queue(packet) {
            packets.detach(packet);
            packets.link(packet, queue, packets.node(packet));
        }
    }
}

impl Router {
    /// Leaves in `packets` those that are alone at their processors, and returns the others in
    /// order, each with its turn.
    pub(super) fn take_turns(&mut self, world: &World, packets: &mut Vec<u32>) -> Vec<(u32, u32)> {
        let (travellers, marks) = (&self.travellers, &mut self.scratch.marks);
        marks.resize(world.state.packets.loads.len().div_ceil(64), [0; 2]);
        let nodes: Vec<u32> = packets.iter().map(|&packet| travellers[packet].node).collect();
        for &node in &nodes {
            let ([once, twice], bit) = (&mut marks[node as usize / 64], 1 << (node % 64));
            *twice |= *once & bit;
            *once |= bit;
        }
        let (mut crowded, mut at) = (Vec::new(), nodes.iter());
        packets.retain(|&packet| {
            let node =
                at.next().filter(|&node| marks[*node as usize / 64][1] >> (node % 64) & 1 == 1);
            crowded.extend(node.map(|&node| {
                (u64::from(node) << 32 | u64::from(travellers[packet].serial), packet)
            }));
            node.is_none()
        });
        nodes.iter().for_each(|&node| marks[node as usize / 64] = [0; 2]);
        crowded.sort_unstable();
        let crowds = crowded.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32);
        let mut turns: Vec<_> =
            crowds.flat_map(|crowd| (0..).zip(crowd.iter().map(|&(_, packet)| packet))).collect();
        turns.sort_by_key(|&(turn, _)| turn);
        turns
    }
}
