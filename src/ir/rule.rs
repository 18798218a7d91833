//! Code that runs at a processor or for a packet.
//!
//! A packet is named by a *handle*: a word that is valid within one run of a rule, or for as long
//! as a route carries that packet. Handles are never stored in fields or packets.

use super::{
    Binary, CollectionId, DestinationsId, FieldId, LocalId, MemoryId, QueueId, RegisterId, Span,
    TableId, Type, Unary, Word,
};
use std::sync::Arc;

/// A shared subexpression. It is evaluated afresh wherever it stands, operands left to right.
pub type Operand = Arc<Expr>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Const(Word),
    Register(RegisterId),
    Local(LocalId),
    /// The steps completed so far; inside a `step`, those before it.
    Now,
    /// This processor's number.
    Here,
    Unary(Unary, Operand, Span),
    Binary(Binary, Operand, Operand, Span),
    /// Evaluates only the branch that the condition picks.
    If(Operand, Operand, Operand),
    /// Runs the statements, then gives the value. `Break` never leaves it; it never travels.
    Block(Vec<Stmt>, Operand),
    Field(Place),
    /// Fails outside the table.
    Table(TableId, Operand, Span),
    /// A part of the packet with this handle.
    Packet(Operand, Slot),
    /// How many packets the queue holds here.
    Count(QueueId),
    /// The handle of `q[i]`. Fails outside the queue.
    Nth(QueueId, Operand, Span),
    /// Whether the machine has this link at this processor.
    HasLink(Operand),
    /// What the network says about the operand, as seen from this processor.
    Network(Query, Operand, Span),
    /// The value that the neighbour over `link` gave to entry `offer` of the verb's `offers`. If the
    /// link is absent (or, in a `hop`, during the route's first step), `otherwise`; without one
    /// that fails. Each distinct offer that might be read over a link is one word on it.
    Across {
        offer: usize,
        link: Operand,
        otherwise: Option<Operand>,
        span: Span,
    },
    /// Uniform on `0..bound`; fails unless bound ≥ 1. In an itinerary the packet draws, else the
    /// processor.
    Random(Operand, Span),
    /// What a pattern gives the processor with this `id` in its part. Whatever the pattern draws, it
    /// draws once for the run, and as it would for the first input.
    Destination(DestinationsId, Operand),
    /// Observers only: the value at this position of a collection, which has one there.
    Observed(CollectionId, Operand),
    /// Observers only: the steps in which anything left this processor over the link. It comes after
    /// an [`OpKind::MaxLinkLoad`](super::OpKind).
    LinkLoad(Operand),
    /// Observers only: the second operand as evaluated at the node that the first names.
    At(Operand, Operand, Span),
    /// Observers only: one word of a cell, free of charge.
    Cell {
        memory: MemoryId,
        index: Operand,
        column: usize,
        span: Span,
    },
}

/// Links that were cut are absent for all but `Port` and `Opposite`. Where a graph's link has names,
/// `NthLink`, `Opposite` and `ShortestLink` give the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The far end of a link, or −1.
    Neighbour,
    /// The lowest link that begins a shortest path to a node, or `NO_LINK`. Fails unless it is a node.
    ShortestLink,
    /// Graphs only: how many links the processor has. The operand is not used.
    Degree,
    /// Graphs only: the link that has this many before it, or `NO_LINK`.
    NthLink,
    /// Graphs only: the port that a link's name stands for; any other link stays as it is. Every link
    /// of a graph that has names goes through this, wherever else the IR takes one.
    Port,
    /// Graphs that are not directed: the link that leads back from a link's far end, or `NO_LINK`.
    Opposite,
}

impl Query {
    pub const COUNT: usize = Self::Opposite as usize + 1;

    pub fn ignores_cuts(self) -> bool {
        matches!(self, Self::Port | Self::Opposite)
    }
}

/// One word of this processor's state. An index outside the array fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub field: FieldId,
    /// Present exactly when the field is an array.
    pub index: Option<Operand>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Column(usize),
    /// The packet's row in its input, kept by copies; −1 for a made packet.
    Id,
    /// The node where it entered or was made, kept by copies.
    Src,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    Set(LocalId, Expr),
    /// Evaluates the index, then the value.
    Store(Place, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Repeats until `Break`.
    Loop(Vec<Stmt>, Span),
    /// Leaves the innermost `Loop` or `ForPackets`.
    Break,
    /// Stops the run with an error; the machine adds the step, processor and packet.
    Fail {
        message: Text,
        hint: String,
        span: Span,
    },
    /// Adds `by` to a counter, modulo `modulus`, and puts the new value in `into`.
    Tick {
        place: Place,
        by: Expr,
        modulus: Option<Word>,
        into: LocalId,
    },
    /// Adds a value to the end of a collection. Values come in the order of a trace's events: within
    /// one rule by processor, and when packets run on by serial.
    Observe {
        collection: CollectionId,
        value: Expr,
        span: Span,
    },

    /// Visits the packets that the queue holds at the start, in order, skipping any that have left
    /// it by their turn. In an itinerary, the body does not travel.
    ForPackets {
        queue: QueueId,
        packet: LocalId,
        body: Vec<Stmt>,
    },
    StorePacket {
        packet: Expr,
        column: usize,
        value: Expr,
    },
    /// Makes a packet at the end of the queue. With `like`, it keeps that packet's `id` and `src`.
    Push {
        queue: QueueId,
        values: Vec<Expr>,
        like: Option<Expr>,
        span: Span,
    },
    /// To the end of the queue, even if it was in that one.
    Move {
        packet: Expr,
        queue: QueueId,
        span: Span,
    },
    Drop {
        packet: Expr,
        span: Span,
    },
    /// Sorts stably by the keys, which are ints, compared in turn, and evaluated once per packet.
    Sort {
        queue: QueueId,
        packet: LocalId,
        keys: Vec<Expr>,
        span: Span,
    },

    /// `Each` and steps only. The link, if it is there, and the one that leads back are absent from
    /// the end of the `Each`, or from when the step's packets have crossed. A bundle or an exchange
    /// that has begun to use it goes on. An `Each` or step that removes any link counts a barrier if
    /// there is a routing table, or if one of its rules [`cuts_by_state`](super::model::cuts_by_state).
    Cut {
        link: Expr,
        span: Span,
    },

    /// Steps only. The packet stays put until every rule of the step has run; then it crosses and
    /// joins the same queue there. An absent link fails.
    Send {
        packet: Expr,
        link: Expr,
        span: Span,
    },
    /// Steps only: the processor's one read; reading the same cell again is free. One local per column.
    Read {
        memory: MemoryId,
        index: Expr,
        into: Vec<LocalId>,
        span: Span,
    },
    /// Steps only: the processor's one write, which lands after all reads. One value per column;
    /// `None` leaves the column alone. Writes to one cell by one processor merge.
    Write {
        memory: MemoryId,
        index: Expr,
        values: Vec<Option<Expr>>,
        span: Span,
    },
    /// Adds a word to this processor's list of terms, which `Multicast` and `Decode` use up.
    Term(Expr),
    /// A write of the XOR of the terms, to a memory of one column. The cell remembers its terms.
    Multicast {
        memory: MemoryId,
        index: Expr,
        span: Span,
    },
    /// A read of the cell's one term that is not among this processor's terms, as multisets; fails
    /// unless exactly one is missing and none is foreign.
    Decode {
        memory: MemoryId,
        index: Expr,
        into: LocalId,
        span: Span,
    },

    /// Itineraries only.
    Travel(Travel),
    /// Itineraries only. A copy joins the end of the packet's queue and runs just `body`, with its
    /// handle in `packet` and the other locals as they are. Copies run on after the packets that
    /// were running, and are numbered by processor, then in order of making.
    Copy {
        packet: LocalId,
        body: Vec<Stmt>,
        span: Span,
    },

    /// Listings only: adds a row.
    Emit {
        index: Option<Expr>,
        values: Vec<Expr>,
    },
}

/// The statements of an itinerary that take time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Travel {
    pub way: Way,
    /// Larger wins, compared in turn and padded with zeros; then the smaller serial. Ints.
    pub priority: Vec<Expr>,
    /// Gets the hops left along this axis (bits on a hypercube, hops on a butterfly, else 1) before
    /// `priority` is evaluated.
    pub left: LocalId,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    /// `target` is evaluated once, and fails unless it is a node. `axes` lists every axis of a grid
    /// in the order of travel, with whether the shorter way may wrap; for a hypercube, every bit.
    /// A butterfly sets one bit per hop until row and level are right; `complete` takes one hop.
    /// On a graph each hop takes `Query::ShortestLink`, and `left` is the distance. It fails if the
    /// link that it is about to ask for is absent.
    /// `channels`, present exactly with buffers, is evaluated with the target.
    Toward { target: Expr, axes: Vec<Leg>, channels: Option<Channels> },
    /// Evaluated before every step until the packet wins its link. With [`NO_LINK`](super::NO_LINK) it
    /// stays; any other absent link fails. Never on a machine with buffers.
    Hop { link: Expr },
    /// A hop over the first of several links that is free, evaluated likewise.
    Choose(Box<Choices>),
    /// Leaves the buffers, and stays until the tail has arrived.
    Land,
    /// Stays while the condition holds: tested now, and again after each step.
    Wait { condition: Expr },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choices {
    /// Evaluated first, for the locals that it sets.
    pub prelude: Expr,
    pub options: Vec<(Expr, Channels)>,
    /// Whether it was written as a list: then absent links are passed over, and a channel must be
    /// empty or have room for the whole packet.
    pub is_list: bool,
    /// Gets the link that was crossed.
    pub crossed: Option<LocalId>,
}

/// The channels `from..to` of a link. Any that the machine lacks fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Channels {
    pub from: Expr,
    pub to: Expr,
}

impl Way {
    /// In order of evaluation.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Toward { target, channels, .. } => [target]
                .into_iter()
                .chain(channels.iter().flat_map(|it| [&it.from, &it.to]))
                .collect(),
            Self::Hop { link: only } | Self::Wait { condition: only } => vec![only],
            Self::Choose(choices) => {
                let options =
                    choices.options.iter().flat_map(|(link, it)| [link, &it.from, &it.to]);
                [&choices.prelude].into_iter().chain(options).collect()
            }
            Self::Land => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leg {
    pub axis: usize,
    pub wrap: bool,
}

/// A string with values in it.
pub type Text = Vec<Piece>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Literal(String),
    Value(Expr, Type),
}
