//! The checker: from syntax trees to the IR. It does no I/O.
//!
//! [`modules`] parses a program and its imports, [`resolve`] finds what each name means, and
//! [`lower`] evaluates the program for given parameters, with the values of [`value`] and the
//! geometry of [`view`].

mod builtins;
mod incremental;
pub mod limits;
mod lower;
mod modules;
mod rename;
mod resolve;
mod script;
mod suggest;
mod value;
mod view;

pub use builtins::builtins;
pub use incremental::{Answer, Incremental};
pub use modules::Loader;
#[cfg(feature = "tools")]
pub use resolve::REPLACED;
pub use script::*;
