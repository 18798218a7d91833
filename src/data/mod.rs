//! Tables in files, patterns, and outputs that are replaced whole.
//!
//! A program's size may depend on its input's, so a file is read in stages. Its [`Contents`] are
//! bytes. The names of an input's [`Fields`] make a [`Table`] of them, whose size the program may
//! use. The compiled program then turns the table into [`Rows`](crate::ir::Rows).

mod bind;
mod contents;
mod edges;
mod fields;
mod file;
mod formats;
#[cfg(feature = "tools")]
pub mod found;
mod number;
mod origin;
#[cfg(feature = "tools")]
mod output;
mod pattern;
mod plan;
mod show;
mod table;
mod vertices;

pub use crate::ir::{PATTERNS, Pattern};
pub use crate::source::closest;
pub use contents::Contents;
#[cfg(feature = "internals")]
pub use edges::Graph;
pub use fields::Fields;
pub use file::*;
#[cfg(feature = "tools")]
pub use formats::write_table;
pub use formats::{Format, Sheet, entry_columns};
#[cfg(feature = "tools")]
pub use output::*;
pub use show::*;
pub use table::Table;
pub use vertices::{beside_vertices, vertex_in};
