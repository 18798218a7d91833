//! Compiled rules.

use crate::ir::{Binary, FieldId, LocalId, MemoryId, QueueId, RegisterId, Slot, Span, TableId};
use crate::ir::{CollectionId, DestinationsId, Query, Text, Travel, Unary, Uses, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// A column with a word for each lane that is running the current block.
pub type Temp = u32;
/// A column with a word for each lane of the batch, which lasts from block to block.
pub type Var = u32;
/// A list of words for each lane of the batch.
pub type List = u32;

/// The lane's processor.
pub const NODE: Var = 0;
/// In an itinerary, the handle of the lane's packet.
pub const TRAVELLER: Var = 1;
/// The list of a multicast's or decode's terms.
pub const TERMS: List = 0;

#[derive(Debug, Default)]
pub struct Kernel {
    pub uses: Uses,
    /// An itinerary's travels and copies, in written order.
    pub stops: Vec<Stop>,
    pub(super) is_itinerary: bool,
    /// Whether an instruction that fails gives 0 instead.
    pub(super) is_lenient: bool,
    /// Whether each lane is a routed packet, named by [`TRAVELLER`].
    pub(super) carries_packets: bool,
    pub blocks: Vec<BasicBlock>,
    pub locals: FxHashMap<LocalId, Var>,
    pub outputs: Vec<Var>,
    pub temps: usize,
    pub(super) vars: usize,
    pub(super) lists: usize,
    /// Whether any of them is ever filled.
    pub(super) uses_lists: bool,
}

/// A point where an itinerary can be taken up again.
#[derive(Debug)]
pub struct Stop {
    /// `None` at the start of a `copy` block. After a `Wait`, the kernel tests the condition itself.
    pub travel: Option<Travel>,
    /// The locals that the travel or the rest of the itinerary needs, but for the packet's handle
    /// and `left`.
    pub live: Vec<LocalId>,
    pub block: usize,
}

#[derive(Debug, Default)]
pub struct BasicBlock {
    pub code: Vec<Instruction>,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    End,
    Jump(usize),
    /// Into a loop within another. A few lanes take the detour instead, which leads there too but lies
    /// after the outer loop, so that they wait for those that enter in other rounds.
    Enter {
        start: usize,
        detour: usize,
    },
    /// A jump back, which may repeat for ever.
    Repeat(usize, Span),
    Branch {
        condition: Temp,
        then: usize,
        otherwise: usize,
    },
    /// The lanes leave the batch at this stop.
    Travel(usize),
    /// Copies start at this stop; the originals go on.
    Copy {
        stop: usize,
        next: usize,
        span: Span,
    },
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub code: Code,
    pub result: Temp,
    pub args: Args,
    /// Lanes where this is 0 neither fail nor have effects.
    pub guard: Option<Temp>,
    pub span: Span,
    /// Whether nothing needs the first argument afterwards.
    pub consumes: bool,
}

pub type Args = SmallVec<[Temp; 4]>;

/// Arguments are in brackets. A handle or node of −1 means none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Const(Word),
    Register(RegisterId),
    Now,
    Get(Var),
    /// \[value]
    Put(Var),
    Unary(Unary),
    Binary(Binary),
    /// \[condition, then, otherwise]
    Select,
    /// \[index]
    Table(TableId),
    /// \[node, link]
    Neighbour,
    /// \[node, operand]
    Network(Query),
    /// \[link, neighbour]
    Cut,
    /// \[value]: fails unless it is a node.
    RequireNode,
    /// \[neighbour, link]: fails if there is no neighbour.
    RequireLink,
    /// \[values of the text]
    Fail(Arc<(Text, String)>),
    Field(FieldCode),
    Queue(QueueCode),
    Shared(SharedCode),
    /// False in a route's first step.
    HasOffers,
    /// \[neighbour, link]
    Offer(usize),
    /// \[node, bound]
    Random,
    /// \[id]
    Destination(DestinationsId),
    /// \[value]
    Observe(CollectionId),
    /// \[position]
    Observed(CollectionId),
    /// \[node, link]
    LinkLoad,
    /// \[values]
    Append(List),
    /// \[position]: the word there, or −1 past the end.
    Listed(List),
    /// \[node, index, values]
    Emit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldCode {
    /// \[node, index]
    Load(FieldId),
    /// \[node, index, value]
    Store(FieldId),
    /// \[node, index, by]
    Tick(FieldId, Option<Word>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueueCode {
    /// \[packet]
    Part(Slot),
    /// \[node]
    Count(QueueId),
    /// \[node]: nonsense if there is none.
    First(QueueId),
    /// \[packet]: wraps round to the first.
    Next,
    /// \[node, index]; the list remembers the queue between calls.
    Nth(QueueId, List),
    /// \[node]: fills the list with the queue's handles.
    Gather(QueueId, List),
    /// \[packet]
    Holds(QueueId),
    /// \[packet, value]
    Edit(usize),
    /// \[packet]: it cannot leave in this step.
    Hold,
    /// \[node, like, values]: gives the packet.
    Push(QueueId),
    /// \[packet]
    Move(QueueId),
    /// \[packet]
    Drop,
    /// \[node]: the list holds this many keys and then a handle, for each packet.
    Sort(QueueId, List, usize),
    /// \[packet, link, neighbour, node]
    Send,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SharedCode {
    /// \[cell]: fails outside the memory.
    Cell(MemoryId, usize),
    /// \[cell, the lane's earlier access or 0]: gives this access, and fails if it is a second one.
    Claim { memory: MemoryId, writing: bool },
    /// \[node, cell, the lane's earlier read or 0]
    NoteRead(MemoryId),
    /// \[node, cell, value]
    Write { memory: MemoryId, column: usize, is_first: bool },
    /// \[node, cell]
    Multicast(MemoryId),
    /// \[node, cell]
    Decode(MemoryId),
    /// \[whether the lane read or wrote]
    NoteWork,
}

impl Kernel {
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Whether it reads a column of packets that it also changes.
    pub(super) fn reads_its_edits(&self) -> bool {
        let codes = || self.blocks.iter().flat_map(|block| &block.code).map(|it| &it.code);
        let is_read =
            |column| codes().any(|it| *it == Code::Queue(QueueCode::Part(Slot::Column(column))));
        codes().any(|code| matches!(*code, Code::Queue(QueueCode::Edit(column)) if is_read(column)))
    }

    /// Whether `other` is the same code, with `its_inputs` in place of `inputs`.
    pub fn computes_as(&self, inputs: &[LocalId], other: &Self, its_inputs: &[LocalId]) -> bool {
        let same_step = |(a, b): (&Instruction, &Instruction)| {
            (&a.code, a.result, &a.args, a.guard) == (&b.code, b.result, &b.args, b.guard)
        };
        let same_block = |(a, b): (&BasicBlock, &BasicBlock)| {
            a.exit == b.exit
                && a.code.len() == b.code.len()
                && a.code.iter().zip(&b.code).all(same_step)
        };
        let same_inputs = inputs
            .iter()
            .map(|input| self.locals.get(input))
            .eq(its_inputs.iter().map(|input| other.locals.get(input)));
        same_inputs
            && self.outputs == other.outputs
            && self.blocks.len() == other.blocks.len()
            && self.blocks.iter().zip(&other.blocks).all(same_block)
    }
}

impl Code {
    /// Whether the result depends on the arguments alone, within one run of a kernel.
    pub fn is_function(&self) -> bool {
        use Code::*;
        matches!(
            self,
            Const(_)
                | Register(_)
                | Now
                | Unary(_)
                | Binary(_)
                | Select
                | Table(_)
                | Destination(_)
                | Observed(_)
                | LinkLoad
                | Neighbour
                | Network(_)
                | RequireNode
                | RequireLink
                | HasOffers
                | Offer(_)
                | Shared(SharedCode::Cell(..))
        )
    }

    /// Whether the instruction reads state that others change, and changes none itself.
    pub fn is_load(&self) -> bool {
        use QueueCode::*;
        matches!(
            self,
            Code::Field(FieldCode::Load(_))
                | Code::Queue(Part(_) | Count(_) | First(_) | Next | Nth(..) | Holds(_))
        )
    }

    /// Whether the instruction can be left out when nothing uses its result.
    pub fn is_removable(&self) -> bool {
        use QueueCode::*;
        match self {
            Code::Unary(op) => !op.can_fail(),
            Code::Binary(op) => !op.can_fail(),
            Code::Const(_)
            | Code::Register(_)
            | Code::Now
            | Code::Get(_)
            | Code::Select
            | Code::Neighbour
            | Code::HasOffers => true,
            Code::Queue(code) => matches!(code, Part(_) | Count(_) | First(_) | Next | Holds(_)),
            _ => false,
        }
    }
}

impl BasicBlock {
    pub fn successors(&self, stops: &[Stop]) -> SmallVec<[usize; 2]> {
        match self.exit {
            Exit::End => SmallVec::new(),
            Exit::Jump(next) | Exit::Repeat(next, _) | Exit::Enter { start: next, .. } => {
                smallvec::smallvec![next]
            }
            Exit::Branch { then, otherwise, .. } => smallvec::smallvec![then, otherwise],
            Exit::Travel(stop) => smallvec::smallvec![stops[stop].block],
            Exit::Copy { stop, next, .. } => smallvec::smallvec![stops[stop].block, next],
        }
    }
}

impl Instruction {
    pub fn operands(&mut self) -> impl Iterator<Item = &mut Temp> {
        self.args.iter_mut().chain(&mut self.guard)
    }
}
