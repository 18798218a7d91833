//! The one intermediate form: what the checker produces and the machine runs.
//!
//! By this point parameters are known, functions and procs are inlined, records, tuples and short
//! lists are split into single [`Word`]s, and views have become arithmetic on [`Expr::Here`] plus a
//! [`Domain`]. Nodes and links are absolute. Names remain only for messages, traces and outputs.
//! The comments in this folder are the semantics that every executor must give.

mod algebra;
mod control;
mod domain;
mod features;
pub mod model;
mod operators;
mod pattern;
mod rule;
mod storage;
mod topology;
mod visit;

pub use algebra::{
    Choice, Divider, Evaluator, Moment, Periods, Range, Simpler, Variable, repeats, slope,
};
pub use control::*;
pub use domain::Domain;
pub use features::{Feature, Features, Needs};
pub use operators::{Arithmetic, Binary, Unary};
pub use pattern::{Destinations, PATTERNS, Pattern};
pub use rule::*;
pub use storage::*;
pub use topology::{
    Access, Axis, Buffers, Course, Graph, Kind, Link, Map, NO_LINK, Ports, Topology, Vertex,
};
pub use visit::{Node, Uses};

use crate::source::Sources;
pub use crate::source::Span;
use indexmap::IndexMap;
use std::sync::Arc;

/// Every value is 64 bits: an int, a node, a link's number, 0 or 1, or the bits of a float.
pub type Word = i64;

/// Takes the place of `as usize`, which on a 32-bit computer would make index 2³² index 0.
pub trait ToUsize {
    /// What is negative or does not fit becomes larger than any length.
    fn to_usize(self) -> usize;
}

impl ToUsize for u64 {
    #[inline(always)]
    fn to_usize(self) -> usize {
        usize::try_from(self).unwrap_or(usize::MAX)
    }
}

impl ToUsize for Word {
    #[inline(always)]
    fn to_usize(self) -> usize {
        (self as u64).to_usize()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Float,
    Bool,
    Node,
    Link,
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, bytemuck::Zeroable)]
        pub struct $name(pub u32);

        impl $name {
            #[allow(dead_code, reason = "some kinds are only compared")]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A uniform word of the controller. Branches of a `together` never assign the same one.
    RegisterId,
    /// A word private to one run of a rule; zero until set. Numbered across the whole program.
    LocalId,
    FieldId,
    QueueId,
    MemoryId,
    TableId,
    InputId,
    CollectionId,
    DestinationsId,
    /// Tells apart the verbs and loops of a program, so that executors can cache plans for them.
    OpId,
}

impl LocalId {
    /// One that no program uses, for rules that are put together afterwards.
    pub fn scratch(number: usize) -> Self {
        Self(u32::MAX - number as u32)
    }
}

/// A parameter's value, as reports and listings show it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Parameter {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string or a bare word, such as `weak`.
    Text(String),
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: String,
    pub sources: Sources,
    pub params: IndexMap<String, Parameter>,
    pub topology: Topology,
    /// How many [`RegisterId`]s there are.
    pub registers: usize,
    pub fields: Vec<Field>,
    pub queues: Vec<Queue>,
    pub memories: Vec<Memory>,
    pub tables: Vec<Arc<[Word]>>,
    pub destinations: Vec<Destinations>,
    pub collections: Vec<Collection>,
    /// Whether it may ask for the load of a link.
    pub counts_link_loads: bool,
    pub inputs: Vec<Input>,
    /// The rows of each `input const`, which every processor knows for free.
    pub free_tables: IndexMap<String, usize>,
    pub assumptions: Vec<Assumption>,
    /// Evaluated on the final state.
    pub outputs: Vec<Output>,
    pub body: Block,
    /// See [`Self::packet_words`].
    pub tags: model::Tags,
    /// See [`Self::callers`].
    pub calls: rustc_hash::FxHashMap<OpId, Arc<[Span]>>,
}

impl Program {
    /// The calls that were inlined around a verb, or an op that holds others; outermost first.
    pub fn callers(&self, op: OpId) -> &[Span] {
        self.calls.get(&op).map_or(&[], |calls| calls)
    }
}
