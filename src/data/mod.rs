//! Tables in files, patterns, and outputs that are replaced whole.
//!
//! A program's size may depend on its input's, so a file is read in two stages: into a [`Table`],
//! which knows no types, and from there into the [`Rows`](crate::ir::Rows) of a declared input.

mod bind;
mod file;
mod formats;
mod number;
#[cfg(feature = "cli")]
mod output;
mod pattern;
mod show;
mod table;

pub use crate::source::closest;
pub use bind::Extent;
pub use file::*;
pub use formats::{Format, Sheet};
#[cfg(feature = "cli")]
pub use output::*;
pub use pattern::{PATTERNS, Pattern};
pub use show::*;
pub use table::Table;
