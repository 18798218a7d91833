//! The names that the checker itself provides. Whatever can be written in Mesh is in the prelude.

use crate::ir::Measure;

/// A built-in as editors and the reference show it.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinDoc {
    pub name: &'static str,
    pub signature: &'static str,
    pub doc: &'static str,
}

macro_rules! builtins {
    ($($variant:ident $name:literal $arguments:literal $doc:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Builtin { $($variant),* }

        const TABLE: &[(Builtin, BuiltinDoc)] = &[$((
            Builtin::$variant,
            BuiltinDoc { name: $name, signature: concat!($name, $arguments), doc: $doc },
        )),*];

        impl Builtin {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

builtins! {
    Mesh "mesh" "(sides…, diagonals:, words:, queue:)" "A grid of any dimension."
    Torus "torus" "(sides…, diagonals:, words:, queue:)" "A grid whose axes wrap around."
    Hypercube "hypercube" "(d, ports:, words:, queue:)" "2^d processors, each linked to those that differ in one bit."
    Butterfly "butterfly" "(d, dilation:, ports:, words:, queue:)" "A wrapped butterfly of 2^d rows and d levels."
    Complete "complete" "(n, words:, queue:)" "All pairs are linked; each processor sends and receives once per step."
    Graph "graph" "(n or edges, links:, at:, directed:, ports:, words:, queue:, buffer:, channels:)" "Any network: n processors and a function that gives the neighbours of each, or a list of edges."
    Pram "pram" "(p, access:, cells:, words:)" "Processors that share a memory."
    One "one" "" "`ports: one`: one send and one receive per processor and step."
    Weak "weak" "" "`ports: weak`: one decision, packing or unpacking per processor and step."
    Erew "erew" "" "`access: erew`: exclusive reads and writes."
    Crew "crew" "" "`access: crew`: concurrent reads, exclusive writes."
    Common "common" "" "`access: common`: concurrent writes must agree."
    Arbitrary "arbitrary" "" "`access: arbitrary`: some writer wins."
    Priority "priority" "" "`access: priority`: the lowest-numbered writer wins."

    InputRows "input_rows" "" "The rows of the first input that has a file; absent without one."
    RowsOf "rows_of" "(input)" "The rows of this input's file; absent without one."
    ShapeOf "shape_of" "(input, axis)" "The height (axis 0) or width (1) that a matrix or image file declares; else absent."
    Pattern "pattern" "(name, per: 1)" "A generated input, with `per` packets for each processor."

    Id "id" "" "This processor's row-major number in its part."
    Here "here" "" "This processor, as a node."
    Row "row" "" "The coordinate along the last axis but one; row 0 is north."
    Col "col" "" "The coordinate along the last axis."
    Pos "pos" "(k)" "The coordinate along axis k."
    Size "size" "" "The number of processors in the part."
    Side "side" "(k)" "The part's length along axis k."
    Dimensions "dimensions" "" "The number of the part's axes."
    Wraps "wraps" "(k)" "Whether axis k of the part wraps around."
    Now "now" "" "The steps so far."
    NodeAt "node_at" "(coordinates…)" "The node at this place in the part."
    NodeOf "node_of" "(i)" "The node whose `id` is i."
    IdOf "id_of" "(v)" "The `id` of node v."
    RowOf "row_of" "(v)" "The `row` of node v, measured from this part."
    ColOf "col_of" "(v)" "The `col` of node v, measured from this part."
    PosOf "pos_of" "(v, k)" "The `pos(k)` of node v, measured from this part."

    Links "links" "" "The links that this processor has in its part."
    HasLink "has_link" "(l)" "Whether this processor has the link in its part."
    Opposite "opposite" "(l)" "The link that leads back, on a grid, hypercube or graph."
    Degree "degree" "" "The number of this processor's `links`."
    Port "port" "(k)" "Item k of `links`, or `none`."
    Neighbour "neighbour" "(l)" "The node at the link's far end; absent if there is no such link."
    ShortestLink "shortest_link" "(v)" "The first of `links` that begins a shortest path to node v, or `none`."
    None "none" "" "No link. As a parameter's default, no value."
    Plus "plus" "(k)" "The link forwards along axis k."
    Minus "minus" "(k)" "The link backwards along axis k."
    Next "next" "" "The link forwards along a line."
    Prev "prev" "" "The link backwards along a line."
    North "north" "" "The link to row − 1."
    South "south" "" "The link to row + 1."
    East "east" "" "The link to col + 1."
    West "west" "" "The link to col − 1."
    Northeast "northeast" "" "A diagonal link."
    Northwest "northwest" "" "A diagonal link."
    Southeast "southeast" "" "A diagonal link."
    Southwest "southwest" "" "A diagonal link."
    Dim "dim" "(k)" "The hypercube's link that flips bit k of `id`."
    Straight "straight" "" "The butterfly's link to the next level of this row."
    Cross "cross" "" "The butterfly's link that flips this level's bit of the row."
    To "to" "(j)" "On `complete`, the link to the processor whose `id` is j."

    Rows "rows" "" "A view: each row is a line. `rows(wrap: true)` on a torus makes it a ring."
    Columns "columns" "" "A view: each column is a line. `columns(wrap: true)` on a torus makes it a ring."
    Axes "axes" "(axes…, wrap:)" "A view: the lines, planes or cubes along these axes, in this order."
    Blocks "blocks" "(sides…, wrap:)" "A view: equal blocks that tile the part."
    Region "region" "(ranges…, wrap:)" "A view: one box of the part. The other processors idle."
    Snake "snake" "" "A view: one path through the part, with odd rows reversed."
    Subcubes "subcubes" "(k)" "A view: the hypercubes spanned by the k lowest bits."

    Exchange "exchange" "(x, link:, low:, by:, compare:, meet:, slots:, swap:)" "One compare-exchange step. Gives whether this processor traded."
    Push "push" "(q, item, like:)" "Adds a packet to a queue, or an item to a list."
    Sort "sort" "(q, by:)" "Sorts this processor's queue, stably."
    Tick "tick" "(counter, by: 1)" "Adds to a counter and gives the new value."
    Left "left" "" "In a priority: the hops left along this axis."
    Oldest "oldest" "" "The priority 0: ties go to the packet that was made first."
    Land "land" "" "In a route: takes the packet out of the buffers, and waits for its tail."
    Random "random" "(k)" "A uniform draw from 0..k."
    Destination "destination" "(name)" "The node that the pattern of this name gives this processor; drawn afresh for `uniform`."
    Decode "decode" "(cell, known)" "Reads a multicast and gives the one term that is not among `known`."
    Anywhere "anywhere" "(condition)" "Whether it holds at some processor. One barrier."
    Everywhere "everywhere" "(condition)" "Whether it holds at every processor. One barrier."

    Sum "sum" "(items)" "The sum of a list or of `E for x in S`."
    Mean "mean" "(items)" "The mean of a list, a collection or `E for x in S`, as a float."
    Min "min" "(items…)" "The least of some numbers or tuples, of a list, or of `E for x in S`."
    Max "max" "(items…)" "The greatest of some numbers or tuples, of a list, or of `E for x in S`."
    All "all" "(conditions)" "Whether all hold. As a word, `ports: all`."
    Any "any" "(conditions)" "Whether one holds."
    Count "count" "(items)" "The number of packets or items; of bools, the number that hold."
    Len "len" "(list)" "The length of a list, array, range or memory."
    Reverse "reverse" "(items)" "A range or list, backwards."

    Int "int" "(x)" "0 or 1 for a bool; a float rounded down."
    Float "float" "(x)" "The number as a float."
    Sqrt "sqrt" "(x)" "The square root, as a float."
    Sin "sin" "(x)" "The sine of x radians."
    Cos "cos" "(x)" "The cosine of x radians."
    Exp "exp" "(x)" "e to the power x."
    Ln "ln" "(x)" "The natural logarithm."
    CountOnes "count_ones" "(x)" "The number of bits that are set."
    LeadingZeros "leading_zeros" "(x)" "The zero bits above the highest one; 64 for 0."
    TrailingZeros "trailing_zeros" "(x)" "The zero bits below the lowest one; 64 for 0."

    Total "total" "(E)" "Observers: the sum over all processors."
    Highest "highest" "(E)" "Observers: the greatest over all processors."
    Lowest "lowest" "(E)" "Observers: the least over all processors."
    Percentile "percentile" "(collection, fraction)" "Observers: the least observed value that this fraction of them do not exceed."
    Initial "initial" "(x)" "Observers: state as it was when declared."
    At "at" "(v)" "Observers: `E@at(v)` is E at node v."
    Sorted "sorted" "(x, index:, by:, item:)" "Observers: whether x ascends in order of `index`, and has the same items as at first."
    Steps "steps" "" "Observers: synchronous steps."
    Hops "hops" "" "Observers: link crossings by packets."
    FlitHops "flit_hops" "" "Observers: link crossings by flits."
    MaxQueue "max_queue" "" "Observers: the most packets at one processor."
    MaxWords "max_words" "" "Observers: the most words over one link in one step."
    MaxMemory "max_memory" "" "Observers: the most words at one processor."
    LinkLoad "link_load" "(l)" "Observers: the steps in which this processor's link carried anything away."
    MaxLinkLoad "max_link_load" "" "Observers: the largest `link_load`."
    Work "work" "" "Observers: processor-steps with a read or a write."
    Barriers "barriers" "" "Observers: bits of global knowledge that the controller took."
    RandomDraws "random_draws" "" "Observers: calls of `random` after the input was made."
    Multicasts "multicasts" "" "Observers: multicast writes."
    Decodes "decodes" "" "Observers: calls of `decode`."
    RomReads "rom_reads" "" "Observers: reads of a `rom`."
    PhaseSteps "phase_steps" "(name)" "Observers: the steps of the phases with this name."
    PhaseMaxQueue "phase_max_queue" "(name)" "Observers: the longest queue during the phases with this name."
}

/// Every built-in. The prelude's functions are among [`Analysis::globals`](super::Analysis).
pub fn builtins() -> impl Iterator<Item = BuiltinDoc> {
    TABLE.iter().map(|(_, doc)| *doc)
}

impl Builtin {
    pub fn doc(self) -> BuiltinDoc {
        TABLE[self as usize].1
    }

    pub fn name(self) -> &'static str {
        self.doc().name
    }

    pub fn is_machine(self) -> bool {
        self as u8 <= Self::Pram as u8
    }

    /// Whether it only stands for itself, in an option of a machine.
    pub fn is_word(self) -> bool {
        (Self::One as u8..=Self::Priority as u8).contains(&(self as u8))
    }

    pub fn is_function(self) -> bool {
        self.doc().signature.ends_with(')')
    }

    /// Whether a graph's link may take its name. A call still means the function.
    pub fn may_name_a_link(self) -> bool {
        let is_link = (Self::Next as u8..=Self::Cross as u8).contains(&(self as u8));
        is_link || self == Self::Left || self.is_function()
    }

    /// For editors, where that does not depend on the arguments.
    pub fn type_and_locality(self) -> Option<&'static str> {
        Some(match self {
            Self::Id
            | Self::Degree
            | Self::Row
            | Self::Col
            | Self::Pos
            | Self::Random
            | Self::Left => "int (local)",
            Self::Here | Self::Destination => "node (local)",
            Self::Size
            | Self::MaxLinkLoad
            | Self::Side
            | Self::Dimensions
            | Self::Now
            | Self::InputRows => "int (uniform)",
            Self::Anywhere | Self::Everywhere | Self::Sorted => "bool (uniform)",
            _ => self.measure().map(|_| "int (uniform)")?,
        })
    }

    pub fn measure(self) -> Option<Measure> {
        Some(match self {
            Self::Steps => Measure::Steps,
            Self::Hops => Measure::Hops,
            Self::FlitHops => Measure::FlitHops,
            Self::MaxQueue => Measure::MaxQueue,
            Self::MaxWords => Measure::MaxWords,
            Self::MaxMemory => Measure::MaxMemory,
            Self::Work => Measure::Work,
            Self::Barriers => Measure::Barriers,
            Self::RandomDraws => Measure::RandomDraws,
            Self::Multicasts => Measure::Multicasts,
            Self::Decodes => Measure::Decodes,
            Self::RomReads => Measure::RomReads,
            _ => return Option::None,
        })
    }
}
