//! What users do with a program besides running it. Each tool runs programs as `mesh run` does.

pub(crate) mod completion;
pub(crate) mod deadlock;
pub(crate) mod explanation;
pub mod format;
#[cfg(feature = "cli")]
pub(crate) mod grade;
mod heads;
#[cfg(feature = "cli")]
pub(crate) mod hunt;
#[cfg(feature = "cli")]
pub(crate) mod lsp;
pub(crate) mod repl;
#[cfg(feature = "cli")]
pub mod snapshot;
#[cfg(feature = "cli")]
pub(crate) mod sweep;
pub mod verify;
pub mod view;
