//! The controller's code: the common clock and the verbs that it starts.
//!
//! An [`Expr`] that stands directly in a control op is *uniform*: it uses only constants,
//! registers, tables, `Now`, operators, and locals that it sets itself.

use super::{
    CollectionId, Domain, Expr, FieldId, InputId, LocalId, MemoryId, OpId, Place, QueueId,
};
use super::{RegisterId, Span, Stmt, Storage, Text, Type, Word};
use std::sync::Arc;

pub type Block = Arc<[Op]>;

#[derive(Clone, Debug)]
pub struct Op {
    pub id: OpId,
    pub span: Span,
    pub kind: OpKind,
}

#[derive(Clone, Debug)]
pub enum OpKind {
    /// Storage starts zero or empty, and every processor holds `words` more, until the enclosing
    /// block ends; then packets still in these queues are dropped. The program's body never ends
    /// in this sense. `words` also covers `let`s that were substituted and need no storage.
    Declare {
        storage: Vec<Storage>,
        words: usize,
    },
    /// Fills declared storage from the caller's rows, or else by the input's default.
    Load(InputId),
    /// Gives each cell its first value, free of charge; `Here` is the cell's index.
    Fill {
        memory: MemoryId,
        values: Vec<Expr>,
    },
    /// Copies storage to its `Role::Initial` twin, which needs no `Declare`.
    Remember {
        from: Storage,
        to: Storage,
    },
    Set(RegisterId, Expr),
    Block(Block),
    If(Expr, Block, Block),
    /// Over `from..to`, which are evaluated once; the body never assigns `counter`.
    For {
        counter: RegisterId,
        from: Expr,
        to: Expr,
        reversed: bool,
        body: Block,
    },
    /// Repeats until `Break`.
    Loop(Block),
    /// Leaves the innermost `For` or `Loop`, never across a `Together`.
    Break,

    /// Sets the register to whether `condition` holds anywhere, and counts one barrier.
    Barrier {
        into: RegisterId,
        domain: Domain,
        condition: Expr,
    },
    /// A phase's `steps` are those during which one of its name is open.
    Phase(String, Block),
    /// Branches on one clock. It ends with the last of them.
    Together(Vec<Block>),

    /// Runs at each processor, and takes no step.
    Each(Rule),
    Step(Step),
    Exchange(Box<Exchange>),
    Route(Box<Route>),

    /// Observer code, outside the machine and its timing: uniform control, `Each` on hidden fields
    /// declared here with 0 words, and the ops below, which stand nowhere else.
    Observe(Block),
    /// Floats are summed in order of processor.
    Reduce {
        into: RegisterId,
        reduction: Reduction,
        domain: Domain,
        value: Expr,
    },
    /// A figure of the report as it stands now.
    Measure(RegisterId, Measure),
    /// The largest [`Expr::LinkLoad`]. Fails unless loads have been counted from the first step.
    MaxLinkLoad(RegisterId),
    /// Of a collection as it stands now; zero if that is empty.
    Summarise(RegisterId, CollectionId, Summary),
    /// Sets the register to whether the test holds.
    Sorted(RegisterId, Box<Sorted>),
    /// Sets the register to the lowest cell at which two accesses clash, or else to the number of cells.
    FirstClash(RegisterId, AccessLogs),
    /// Records whether `condition` holds on the whole domain; the run goes on either way. Without
    /// a domain it is uniform. `message` is uniform. If the condition is `steps <= E` or the like,
    /// `bound` has the figure and the uniform E, for plots.
    Check {
        domain: Option<Domain>,
        condition: Expr,
        message: Text,
        bound: Option<(Measure, Expr, Type)>,
    },
    /// The figure is absent unless `present` holds, and only then is `value` evaluated.
    Figure {
        name: String,
        present: Expr,
        value: Expr,
        ty: Type,
    },
    /// A line of text; then, if there is a listing, its rows, one per processor, drawn as the grid.
    Print {
        text: Text,
        grid: Option<(Listing, Vec<super::Column>)>,
    },
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub domain: Domain,
    pub body: Vec<Stmt>,
}

/// One step. A rule sees its own writes at once, and all else as it was before the step.
/// [`model`](super::model) says what it may send, and what its `@`s put on the links.
#[derive(Clone, Debug)]
pub struct Step {
    pub rule: Rule,
    /// The distinct Es of `E@link`, over the domain. They have no effects and use no outer locals.
    /// One that fails is an error only if it is read.
    pub offers: Vec<Expr>,
}

/// One compare-exchange step, or `slots` of them.
///
/// `link`, `low` and `Order::Swap` have no effects, and are evaluated at each processor before the
/// first step. A processor whose link is absent sits out. It is an error if the far end does not
/// point back, or if both ends have the same `low`. A pair claims its link both ways, with the
/// item's words on each.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub domain: Domain,
    pub link: Expr,
    pub low: Expr,
    pub items: Items,
    /// Locals that get the low end's item: one per place, or just the packet's handle.
    pub lo: Vec<LocalId>,
    pub hi: Vec<LocalId>,
    pub order: Order,
    /// Runs on a pair that compares equal, or under `Order::Swap` on a pair that does not trade.
    /// What it leaves in `lo` and `hi` is stored; packets are changed through their handles.
    pub meet: Option<Vec<Stmt>>,
    /// A scalar field that gets, over the domain, whether that processor traded at all.
    pub traded: Option<FieldId>,
}

impl Exchange {
    /// What each processor evaluates for itself: `link`, `low`, and any `Order::Swap`.
    pub fn at_ends(&self) -> Vec<&Expr> {
        let swap = if let Order::Swap(condition) = &self.order { Some(condition) } else { None };
        [&self.link, &self.low].into_iter().chain(swap).collect()
    }

    /// What is evaluated on a pair's items to order them.
    pub fn compared(&self) -> &[Expr] {
        match &self.order {
            Order::Compare(order) => std::slice::from_ref(order),
            _ => self.keys(),
        }
    }

    /// Empty unless the order is by key.
    pub fn keys(&self) -> &[Expr] {
        match &self.order {
            Order::Key(keys) => keys,
            Order::Compare(_) | Order::Swap(_) => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub enum Items {
    /// Words that travel together. Indices are uniform.
    Places { name: String, places: Vec<Place> },
    /// More than `slots` (uniform, at least 1) packets at either end is an error. Each step compares
    /// the low end's largest with the high end's smallest; a free slot is larger than any packet.
    /// Before each step and after the last, both queues are put in order of key, then serial. With
    /// `Order::Compare`, `Order::Swap` or `meet`, `slots` is 1.
    Packets { queue: QueueId, slots: Expr },
}

/// Keys, comparisons and `meet` use only `lo`, `hi` and uniform values.
#[derive(Clone, Debug)]
pub enum Order {
    /// Ints, compared in turn, written in terms of `lo`. A pair trades if the high end's is smaller.
    Key(Vec<Expr>),
    /// An int; a pair trades if it is positive.
    Compare(Expr),
    /// A pair trades if this holds; its ends must agree.
    Swap(Expr),
}

#[derive(Clone, Debug)]
pub struct Route {
    pub domain: Domain,
    pub queue: QueueId,
    /// Holds the travelling packet's handle in `filter`, `bundles` and `body`.
    pub packet: LocalId,
    /// Has no effects.
    pub filter: Option<Expr>,
    pub bundles: Option<Bundles>,
    /// Uniform. Without it, the route's end counts as a barrier.
    pub lasting: Option<Expr>,
    /// With buffers: how many flits long a packet is, if not one. Has no effects, and is evaluated
    /// when the packet is picked. A copy is as long as its original.
    pub flits: Option<Expr>,
    /// Whether it also takes the packets that later come into its queue.
    pub is_ongoing: bool,
    /// As in [`Step`], but evaluated one step before they are read.
    pub offers: Vec<Expr>,
    /// The itinerary. `Drop` of its own packet ends it. The words that cross a link are the
    /// packet's own, the locals live across that travel (handles aside), and one for a target.
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Bundles {
    /// Uniform: the most packets in one message.
    pub size: Expr,
    pub keys: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Total,
    FloatTotal,
    /// Of ints; floats go through `Unary::FloatOrder`.
    Highest,
    Lowest,
}

/// Each but `Count` and `Mean` has the type of the collection.
#[derive(Clone, Debug)]
pub enum Summary {
    Count,
    /// Floats are added in order.
    Sum,
    /// A float: the sum, which may pass the largest int, over the count.
    Mean,
    Least,
    Greatest,
    /// The r-th smallest of n values, for the least r ≥ 1 with r ÷ n ≥ this uniform float in `0..=1`.
    Percentile(Expr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Measure {
    Steps,
    Hops,
    MaxQueue,
    MaxWords,
    MaxMemory,
    Work,
    Barriers,
    RandomDraws,
    Multicasts,
    Decodes,
    RomReads,
    FlitHops,
    /// Zero if no phase of this name has begun.
    PhaseSteps(String),
    PhaseMaxQueue(String),
}

/// The rows that a rule emits: in order of processor and emission, then stably sorted by their
/// indices if they have any. For a PRAM memory, the domain numbers its cells.
#[derive(Clone, Debug)]
pub struct Listing {
    pub rule: Rule,
    /// The values in each row.
    pub width: usize,
}

/// The accesses of a `pardo`'s virtual processors to one memory in one turn.
#[derive(Clone, Debug)]
pub struct AccessLogs {
    /// Accesses to cells beyond these are left out.
    pub cells: usize,
    /// Each word of these fields is 0, or for an access its cell ^ [`Self::MARK`].
    pub entries: Vec<FieldId>,
    /// For each of those, the field with the words written. If there are any, two accesses to a cell
    /// clash only if their words differ.
    pub words: Vec<FieldId>,
}

impl AccessLogs {
    pub const MARK: Word = Word::MIN;
}

/// Holds if the rows of `items` ascend by their first `keys` values (ints, compared in turn), and
/// are the rows of `original` in some order.
#[derive(Clone, Debug)]
pub struct Sorted {
    pub items: Listing,
    pub original: Listing,
    pub keys: usize,
    /// What is sorted.
    pub storage: Vec<Storage>,
}
