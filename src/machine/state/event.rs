//! What a traced run reports as it goes.

use super::packets::{Packet, Packets};
use crate::ir::{
    CollectionId, FieldId, MemoryId, Op, OpKind, Program, QueueId, Span, Storage, Word,
};

/// Receives a run's events in order of `t`, the steps completed once the event has happened.
pub trait Sink {
    fn event(&mut self, t: u64, event: &Event);

    /// Whether it wants [`Event::Across`], of which a stencil has several per processor and step.
    fn hears_words(&self) -> bool {
        false
    }
}

/// Packets are named by serial. Within one rule, events come in order of processor; when packets
/// run on in a route, in order of the running packet's serial. Storage that is `Role::Hidden` or
/// `Role::Initial` has no events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A step begins, with each verb that takes part in it.
    Step {
        verbs: Vec<Doing>,
    },
    /// Storage comes into being, zero or empty.
    Declare(Storage),
    Release(Storage),
    Phase {
        name: String,
        open: bool,
    },

    /// An input, made or copied packet appears.
    Place {
        packet: u32,
        node: u32,
        queue: QueueId,
        id: Word,
        values: Vec<Word>,
    },
    /// A step's hops come together, in order of serial.
    Hop {
        packet: u32,
        from: u32,
        to: u32,
    },
    /// A packet joins the back of its processor's source buffer, between steps and in order of serial.
    Enter {
        packet: u32,
        node: u32,
        flits: u32,
    },
    /// A flit leaves the front of its buffer, for that of a channel; the head is flit 0. If it `lands`,
    /// the processor takes it instead. These come before the hops, winners first.
    Flit {
        packet: u32,
        flit: u32,
        from: u32,
        to: u32,
        channel: u32,
        lands: bool,
    },
    /// A head that has just arrived leaves its buffer.
    Land {
        packet: u32,
        node: u32,
    },
    /// The time of an `ongoing` route is up, and all of this packet's flits leave their buffers.
    Withdraw {
        packet: u32,
        node: u32,
    },
    /// Words crossed a link in no packet or swap: read with `@` in a `step`, or compared by an exchange
    /// and not traded. These come before the hops, in order of `from` and `to`.
    Across {
        from: u32,
        to: u32,
        words: u32,
    },
    /// A routed packet lost its link to another in this step. These follow the hops, in order of serial.
    Wait {
        packet: u32,
        node: u32,
        behind: u32,
    },
    Move {
        packet: u32,
        node: u32,
        queue: QueueId,
    },
    Edit {
        packet: u32,
        node: u32,
        queue: QueueId,
        column: usize,
        value: Word,
    },
    Drop {
        packet: u32,
        node: u32,
    },

    /// One direction of a link is gone. A set of cuts comes together, in order of `from` and `link`,
    /// after all else that its `each` or step did before packets run on.
    Cut {
        from: u32,
        to: u32,
        link: Word,
    },

    /// A word changed; `index` is 0 unless the field is an array. Before the first step, changes
    /// are held back: instead every word of every field is then given once, zeros included.
    Set {
        node: u32,
        field: FieldId,
        index: usize,
        value: Word,
    },
    Tick {
        node: u32,
        field: FieldId,
        index: usize,
        value: Word,
    },
    Observe {
        node: u32,
        collection: CollectionId,
        value: Word,
    },
    /// Neighbours traded these words: `a` is the low end. In order of the lower-numbered end.
    Swap {
        a: u32,
        b: u32,
        name: std::sync::Arc<str>,
        words: std::sync::Arc<[(FieldId, usize)]>,
    },

    /// A cell's first value.
    Cell {
        memory: MemoryId,
        cell: usize,
        values: Vec<Word>,
    },
    Read {
        node: u32,
        memory: MemoryId,
        cell: usize,
    },
    /// An access that breaks the PRAM's rule, just before the fault.
    Clash {
        node: u32,
        memory: MemoryId,
        cell: usize,
        writes: bool,
    },
    /// `values` is the whole cell once the step's writes have landed.
    Write {
        node: u32,
        memory: MemoryId,
        cell: usize,
        values: Vec<Word>,
    },
    Multicast {
        node: u32,
        memory: MemoryId,
        cell: usize,
        value: Word,
        terms: usize,
    },
    Decode {
        node: u32,
        memory: MemoryId,
        cell: usize,
        value: Word,
    },
}

/// A verb that takes part in a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doing {
    pub span: Span,
    /// The calls that led to it, outermost first.
    pub callers: Vec<Span>,
    /// Whether it only lets the step pass.
    pub idles: bool,
}

impl Doing {
    pub fn of(program: &Program, op: &Op) -> Self {
        let idles = matches!(&op.kind, OpKind::Step(step) if step.rule.body.is_empty());
        Self { span: op.span, callers: program.callers(op.id).to_vec(), idles }
    }
}

impl Event {
    /// The appearance of a packet, still named by its handle.
    pub fn placing(program: &Program, packets: &Packets, packet: u32) -> Self {
        let queue = packets.queue(packet).expect("a new packet is in a queue");
        let Packet { id, values, .. } =
            packets.describe(packet, program.queues[queue.index()].columns.len());
        Self::Place { packet, node: packets.node(packet), queue, id, values }
    }

    /// Names the event's packet by its serial instead of its handle.
    pub fn with_serial(mut self, packets: &Packets) -> Self {
        if let Self::Place { packet, .. }
        | Self::Move { packet, .. }
        | Self::Edit { packet, .. }
        | Self::Drop { packet, .. } = &mut self
        {
            *packet = packets.serial[*packet as usize];
        }
        self
    }
}
