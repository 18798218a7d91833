//! The tools as the library offers them, on top of [`Program`](crate::Program).

mod arrays;
pub mod editor;
#[cfg(feature = "cli")]
mod hunt;
mod picture;
mod proof;
mod repl;
#[cfg(feature = "cli")]
mod sweep;

pub use arrays::{Array, Elements};
pub use proof::Proof;
pub use repl::Repl;
#[cfg(feature = "cli")]
pub use {crate::tools::sweep::slurm::Slurm, hunt::Hunt, sweep::Sweep};
