//! Mesh: a small language for synchronous parallel algorithms.

#![allow(dead_code, unused_imports)]

#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod completion;
#[doc(hidden)]
pub mod data;
#[doc(hidden)]
pub mod figure;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod hunt;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod lsp;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod network;
#[doc(hidden)]
pub mod picture;
#[doc(hidden)]
pub mod repl;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod sweep;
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
