//! Mesh: a small language for synchronous parallel algorithms.
//!
//! Start with [`Program`]. Without default features this is the language and the machine alone,
//! which also build for `wasm32`. The feature `cli` adds the `mesh` command, and `jit` adds machine
//! code for stencils on x86-64.

// Much of the core is there for the tools.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub use ir::Parameter;
pub use session::{
    CheckResult, Error, PhaseFigures, PramFigures, Program, QueuePeak, Report, Run, RunStatus,
    Seconds, Value,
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

// The command line.
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(all(feature = "cli", not(feature = "internals")))]
mod comparators;
#[cfg(all(feature = "cli", feature = "internals"))]
pub mod comparators;
#[cfg(feature = "cli")]
mod figure;
#[cfg(feature = "cli")]
mod picture;
#[cfg(all(feature = "cli", not(feature = "internals")))]
mod tools;
#[cfg(all(feature = "cli", feature = "internals"))]
pub mod tools;
