//! The tools as the library offers them, on top of [`Program`](crate::Program).

pub mod editor;
mod picture;
mod proof;
mod repl;

pub use proof::Proof;
pub use repl::Repl;
