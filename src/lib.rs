//! Mesh: a small language for synchronous parallel algorithms.

#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod cli;
mod completion;
#[doc(hidden)]
pub mod data;
mod figure;
#[doc(hidden)]
pub mod format;
mod hunt;
#[doc(hidden)]
pub mod ir;
mod lsp;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod network;
mod picture;
mod repl;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod source;
mod sweep;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod verify;
#[doc(hidden)]
pub mod view;

pub use ir::Parameter;
pub use session::{
    CheckResult, Error, PhaseFigures, PramFigures, Program, QueuePeak, Report, Run, Seconds, Value,
};
