//! Why a run stops early.

use super::packets::MAX_PACKETS;
use crate::ir::{Arithmetic, FieldId, MemoryId, Program, QueueId, Span, Type, Word};
use crate::source::Diagnostic;
use serde::{Deserialize, Serialize};

/// The program broke the model or hit a run-time error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub diagnostic: Diagnostic,
    /// The step under way, from 1; between steps, the steps completed.
    pub step: u64,
    pub node: Option<u32>,
    /// Empty unless this is a deadlock. Each stands in the buffer that the one before it wants.
    pub circle: Vec<Blocked>,
}

/// The packet whose flit is at the front of a buffer at `node`, and the channel to `to` that has no
/// room for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocked {
    pub packet: u32,
    pub node: u32,
    pub to: u32,
    pub channel: u32,
}

#[derive(Clone, Debug)]
pub enum Halt {
    Fault(Box<Fault>),
    Interrupted,
}

pub type Outcome<T = ()> = Result<T, Halt>;

/// What went wrong for one lane of a kernel. Cheap to make, as most are never shown.
#[derive(Clone, Debug)]
pub struct Failure {
    pub node: u32,
    /// The handle of the packet whose itinerary was running.
    pub packet: Option<u32>,
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Arithmetic(Arithmetic),
    ArrayIndex(FieldId, Word),
    TableIndex {
        len: usize,
        index: Word,
    },
    QueueIndex {
        queue: QueueId,
        count: usize,
        index: Word,
    },
    CellIndex(MemoryId, Word),
    NotANode(Word),
    AbsentLink(Word),
    /// The next link of a `toward` was cut.
    CutOff {
        link: Word,
        target: u32,
    },
    Unreachable(u32),
    Channels(Word, Word),
    Flits(Word),
    RandomBound(Word),
    Dropped,
    Routed {
        serial: u32,
    },
    TooManyPackets,
    SecondAccess {
        writing: bool,
    },
    Undecodable {
        memory: MemoryId,
        cell: Word,
        missing: usize,
        foreign: usize,
    },
    /// A neighbour could not evaluate what this processor read from it.
    Neighbour(Box<Failure>),
    Stated {
        message: String,
        hint: String,
    },
    Endless(u64),
    Interrupted,
}

impl Cause {
    /// The fact and the way out.
    pub fn explain(&self, program: &Program) -> (String, String) {
        let outside = |index: &Word, what: String, len: usize| {
            let hint = match len {
                0 => "test that it is not empty first".into(),
                _ => format!("keep the index in 0..{len}"),
            };
            (format!("index {index} is outside {what}"), hint)
        };
        let plain = |message: &str, hint: &str| (message.to_string(), hint.to_string());
        match self {
            Self::Arithmetic(error) => plain(error.message(), error.hint()),
            Self::ArrayIndex(field, index) => {
                let field = &program.fields[field.index()];
                outside(index, format!("`{}`", field.name), field.len.unwrap_or(1))
            }
            Self::TableIndex { len, index } => outside(index, "the table".into(), *len),
            Self::QueueIndex { queue, count, index } => {
                let name = &program.queues[queue.index()].name;
                outside(index, format!("`{name}`, which holds {count} here"), *count)
            }
            Self::CellIndex(memory, index) => {
                let memory = &program.memories[memory.index()];
                outside(index, format!("`{}`", memory.name), memory.cells)
            }
            Self::NotANode(node) => (
                format!("there is no processor {node}"),
                format!("a node is in 0..{}", program.topology.size()),
            ),
            Self::AbsentLink(link) => (
                match program.topology.link_name(*link).as_str() {
                    "none" => "there is no neighbour over this link".into(),
                    name => format!("there is no neighbour over link `{name}`"),
                },
                "use only links in `links`, or give `@` a default with `??`".into(),
            ),
            Self::CutOff { link, target } => (
                format!(
                    "the way to {} takes link `{}`, which was cut",
                    program.topology.describe(*target),
                    program.topology.link_name(*link)
                ),
                "go round with `while here != V { hop shortest_link(V) }`".into(),
            ),
            Self::Unreachable(target) => (
                format!("no path leads to {}", program.topology.describe(*target)),
                "leave out packets whose `shortest_link` is `none`, with `where`".into(),
            ),
            Self::Channels(from, to) => (
 match to.checked_sub(*from) {
  Some(1) => format!("there is no channel {from}"),
  _ => format!("a packet cannot take channels {from}..{to}"),
 },
 format!("name at least one channel, and only those in 0..{}", program.topology.buffers.map_or(1, |buffers| buffers.channels)),
),
Self::Flits(flits) => (format!("a packet cannot be {flits} flits long"), "give `flits` a number from 1 to 2^32 − 1".into()),
Self::RandomBound(bound) => {
                (format!("`random({bound})` has nothing to choose from"), "the bound must be at least 1".into())
            }
            Self::Dropped => plain("this packet was already dropped", "use `else`, so that only one action applies to it"),
            Self::Routed { serial } => (
                format!("two claims on packet {serial}: a route is still carrying it"),
                "move the packets that the route delivers to another queue, and use that one".into(),
            ),
            Self::TooManyPackets => (
                format!("more than {MAX_PACKETS} packets at once, or 2^32 in all, which is the limit"),
                "look for a loop that makes packets without end".into(),
            ),
            Self::SecondAccess { writing } => {
                let access = if *writing { "write" } else { "read" };
                (format!("a second {access} in one step"), format!("a PRAM step allows one {access}: use another `step`"))
            }
            Self::Undecodable { memory, cell, missing, foreign } => {
                let name = &program.memories[memory.index()].name;
                (
                    format!("cannot decode `{name}[{cell}]`: {missing} of its terms are unknown, and {foreign} known terms are not in it"),
                    "pass all of the multicast's terms but one".into(),
                )
            }
            Self::Neighbour(failure) => {
                let (message, hint) = failure.cause.explain(program);
                (format!("{message} at neighbouring {}", program.topology.describe(failure.node)), hint)
            }
            Self::Stated { message, hint } => plain(message, hint),
            Self::Endless(rounds) => (
                format!("this loop ran {rounds} times without taking a step, and the run has a step limit"),
                "make its condition false at some point; if it is just long, run without `--max-steps`".into(),
            ),
            Self::Interrupted => plain("interrupted", ""),
        }
    }
}

/// A value as messages and `print` show it.
pub fn show(program: &Program, value: Word, ty: Type) -> String {
    match ty {
        Type::Int | Type::Node => value.to_string(),
        Type::Float => format!("{:?}", f64::from_bits(value as u64)),
        Type::Bool => (value != 0).to_string(),
        Type::Link => program.topology.link_name(value),
    }
}
