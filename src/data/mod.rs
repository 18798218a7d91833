//! Tables in files, patterns, and outputs that are replaced whole.

mod file;
mod show;

pub use file::*;
pub use show::*;
