//! What users do with a program besides running it. Each tool runs programs as `mesh run` does.

pub(crate) mod completion;
pub(crate) mod deadlock;
pub mod format;
pub(crate) mod grade;
mod heads;
pub(crate) mod hunt;
pub(crate) mod lsp;
pub(crate) mod repl;
pub mod snapshot;
pub(crate) mod sweep;
pub mod verify;
pub mod view;
