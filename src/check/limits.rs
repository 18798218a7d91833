//! How large a program may grow. Past one of these the checker refuses, quickly.

/// A 4096 × 4096 mesh, the largest that the papers tabulate.
pub const MAX_PROCESSORS: usize = 1 << 24;

/// Axes of a machine. With sides of 2, more would exceed [`MAX_PROCESSORS`].
pub const MAX_AXES: usize = 24;

/// Links that a graph lists, repeats included.
pub const MAX_EDGES: usize = 1 << 24;

/// Operations for a graph's functions, over all its processors: enough for a few million edges.
pub const MAX_GRAPH_EVALUATION: u64 = 200_000_000;

/// Words of variables, counters and memory that exist at one time over all processors: 1 GiB.
pub const MAX_STATE_WORDS: usize = 1 << 27;

/// Words in one list that the checker holds, such as a `const` table.
pub const MAX_LIST_WORDS: usize = 1 << 22;

/// Words in a packet, a cell or an input's row, each of which becomes a column.
pub const MAX_ROW_WORDS: usize = 1 << 16;

/// Lists, tuples and records within one another.
pub const MAX_VALUE_DEPTH: u8 = 32;

/// Calls within calls. Every call is inlined, so recursion must end before the run.
pub const MAX_CALL_DEPTH: usize = 256;

/// Branches, loops and rules within one another, once calls are inlined. Executors recurse on them.
pub const MAX_RUN_TIME_NESTING: usize = 200;

/// Nodes of IR, once calls are inlined and loops unrolled.
pub const MAX_PROGRAM_SIZE: usize = 1 << 21;

/// Operations while checking: enough for a table of a million entries, and over within a second.
/// An expression is one, and a call or a loop's round a few.
pub const MAX_EVALUATION: u64 = 15_000_000;

/// Each row of an `input const` file allows this many more: about ten folds over the table.
pub const EVALUATION_PER_TABLE_ROW: u64 = 100;

/// Files in one program.
pub const MAX_MODULES: usize = 256;

/// Expressions within expressions, across calls. Each level takes a few kilobytes of [`STACK_BYTES`].
pub(super) const MAX_EVALUATION_DEPTH: usize = 4096;

/// The checker runs on a stack of its own, so that its limits hold whatever thread calls it.
pub(super) const STACK_BYTES: usize = 96 << 20;

/// More errors than anyone reads at once.
pub(super) const MAX_ERRORS: usize = 20;

/// On one link. Routers are built with a few, and studied with up to 16 or so.
pub const MAX_CHANNELS: usize = 64;

/// In the whole machine. Their links take four bytes each, even if they are never used.
pub const MAX_BUFFERS: usize = 1 << 28;
