//! Mesh: a small language for synchronous parallel algorithms.
//!
//! Start with [`Program`]. Without default features this is the language and the machine alone,
//! which also build for `wasm32`. The feature `tools` adds pictures, proofs, the REPL and help for
//! editors, `cli` adds the `mesh` command, and `jit` adds machine code for stencils on x86-64.

// Much of the core is there for the tools.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "tools")]
pub use api::{Array, Elements, Proof, Repl, editor};
#[cfg(feature = "cli")]
pub use api::{Hunt, Slurm, Sweep};
pub use ir::{Parameter, Vertex};
pub use session::{
    CheckResult, Error, ErrorKind, Listing, Monitor, ParamListing, PhaseFigures, PramFigures,
    Program, QueuePeak, RUN_STACK_BYTES as STACK_BYTES, Report, Run, RunStatus, Seconds, Value,
    guarded,
};

// The compiler cannot tell when something public is dead, so only tests see these modules.
#[cfg(not(feature = "internals"))]
mod check;
#[cfg(feature = "internals")]
pub mod check;
#[cfg(not(feature = "internals"))]
mod data;
#[cfg(feature = "internals")]
pub mod data;
#[cfg(not(feature = "internals"))]
mod ir;
#[cfg(feature = "internals")]
pub mod ir;
#[cfg(not(feature = "internals"))]
mod machine;
#[cfg(feature = "internals")]
pub mod machine;
#[cfg(not(feature = "internals"))]
mod session;
#[cfg(feature = "internals")]
pub mod session;
#[cfg(not(feature = "internals"))]
mod source;
#[cfg(feature = "internals")]
pub mod source;
#[cfg(not(feature = "internals"))]
mod syntax;
#[cfg(feature = "internals")]
pub mod syntax;
#[cfg(not(feature = "internals"))]
mod trace;
#[cfg(feature = "internals")]
pub mod trace;

// The tools.
#[cfg(feature = "tools")]
mod api;
#[cfg(all(feature = "tools", not(feature = "internals")))]
mod comparators;
#[cfg(all(feature = "tools", feature = "internals"))]
pub mod comparators;
#[cfg(feature = "tools")]
mod picture;
#[cfg(all(feature = "tools", not(feature = "internals")))]
mod tools;
#[cfg(all(feature = "tools", feature = "internals"))]
pub mod tools;

// The command line.
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod figure;
