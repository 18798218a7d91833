//! Mesh: a small language for synchronous parallel algorithms.

#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod comparators;
#[doc(hidden)]
pub mod data;
mod figure;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod machine;
mod picture;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod tools;
#[doc(hidden)]
pub mod trace;

pub use ir::Parameter;
pub use session::{
    CheckResult, Error, PhaseFigures, PramFigures, Program, QueuePeak, Report, Run, Seconds, Value,
};
