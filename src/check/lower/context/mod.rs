//! The checker's state, one type for each responsibility. Each keeps its own invariants, and none
//! evaluates syntax.

mod blocks;
mod budget;
mod catalogue;
mod findings;
mod flow;
mod lessons;
mod mode;
mod names;

pub use blocks::{Blocks, Body};
pub use budget::Budget;
pub use catalogue::{Catalogue, Extent, FieldUse, Local};
pub use findings::{Findings, Paused};
pub use flow::{Emitted, Exit, Flow};
pub use lessons::{Blame, Lessons, Site};
pub use mode::{Code, Elsewhere, Journey, Mode, Purity, Reach, Want};
pub use names::{Env, Frozen, Holding, Home, Kind, Names, Promotion, Undo, Variable};
