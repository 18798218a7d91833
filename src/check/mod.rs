//! The checker: from syntax trees to the IR. It does no I/O.

mod incremental;
mod script;

pub use incremental::{Answer, Incremental};
pub use script::*;
