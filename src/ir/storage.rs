//! What a machine holds, and how tables go in and out of it.

use super::{Block, FieldId, Listing, MemoryId, QueueId, RegisterId, Span, Type, Word};
use std::sync::Arc;

/// One word, or one array of words, at every processor. A record variable is several fields.
#[derive(Clone, Debug)]
pub struct Field {
    /// As traces show it: `key`, or `r.value` for part of a record.
    pub name: String,
    pub ty: Type,
    /// `Some(k)` for an array of k words.
    pub len: Option<usize>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A `var` or a `counter`: its changes appear in traces.
    State,
    /// A controller `let` or scratch space: never traced.
    Hidden,
    /// The copy behind `initial(x)`: never traced or counted, and only made if `used`.
    Initial { used: bool },
}

/// A list of packets at every processor. Packets move only between queues with the same columns.
#[derive(Clone, Debug)]
pub struct Queue {
    pub name: String,
    pub columns: Vec<Column>,
    /// `State` or `Initial`.
    pub role: Role,
}

/// PRAM memory: `cells` cells of one word per column, all zero at first.
#[derive(Clone, Debug)]
pub struct Memory {
    pub name: String,
    pub cells: usize,
    pub columns: Vec<Column>,
    /// ROM is read concurrently under any access rule, and never written.
    pub rom: bool,
    /// `State` or `Initial`.
    pub role: Role,
}

/// The values that `observe` has added under one name. They are outside the machine.
#[derive(Clone, Debug)]
pub struct Collection {
    pub name: String,
    /// `Int` or `Float`.
    pub ty: Type,
}

/// One word of a record. Nested parts are named `a.b` and `a[0]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Storage {
    Field(FieldId),
    Queue(QueueId),
    Memory(MemoryId),
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub span: Span,
    /// For a variable, every word of its fields in order.
    pub columns: Vec<Column>,
    pub target: InputTarget,
    pub default: InputDefault,
}

#[derive(Clone, Debug)]
pub enum InputTarget {
    Fields(Vec<FieldId>),
    Queue(QueueId),
    Memory(MemoryId),
}

#[derive(Clone, Debug)]
pub enum InputDefault {
    /// The caller of the machine turns this into [`Rows`]. Only a queue has `per` other than 1.
    Pattern { name: String, per: usize },
    /// Untimed ops (`Each`, `Fill`, uniform control) that make the input. Their `random` calls use
    /// a stream of their own and are not counted. Packets that they push get `id` = serial.
    Computed(Block),
    /// No initialiser: zeros, or an empty queue.
    Empty,
}

/// An `assume`. It is observer code that sets a register and then fails, so executors need not know it.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// Zero, until the condition fails. Then it is 2 more than the number of the row or processor
    /// to blame, which is −1 for a packet that was in no input.
    pub broken: RegisterId,
    /// The name of the input that it is about.
    pub input: Option<String>,
    pub blamed: Blamed,
    /// Set by whoever reads that input from a file.
    pub origin: Option<Arc<dyn Origin>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blamed {
    Row,
    Processor,
    Whole,
}

/// Where an input's rows came from.
pub trait Origin: std::fmt::Debug + Send + Sync {
    fn file(&self) -> &str;
    /// The file, and the row's place in it.
    fn place(&self, row: usize) -> String;
}

/// A table of words, stored by column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub columns: Vec<Vec<Word>>,
    /// For a queue's input, where each row starts. Without it, each processor in turn takes
    /// ⌈rows ÷ processors⌉ rows.
    pub sources: Option<Vec<u32>>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    /// For `Packets`, the first two are `node` and `id`.
    pub columns: Vec<Column>,
    pub shape: OutputShape,
    /// The height and width that the program states with `shape:`, for images and matrices.
    pub size: Option<[usize; 2]>,
    /// Observer ops that must run first, such as the reductions that `rows` uses.
    pub prepare: Block,
    pub rows: Listing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputShape {
    /// One row per processor in order of `id`, so it can be drawn as the grid.
    Grid,
    /// One row per packet.
    Packets,
    /// Any other list of rows.
    List,
}
