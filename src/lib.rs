//! Mesh: a small language for synchronous parallel algorithms.

#![allow(dead_code, unused_imports)]

pub mod check;
pub mod cli;
pub mod completion;
pub mod data;
pub mod format;
pub mod hunt;
pub mod ir;
pub mod lsp;
pub mod machine;
pub mod network;
pub mod picture;
pub mod repl;
pub mod session;
pub mod snapshot;
pub mod source;
pub mod sweep;
pub mod syntax;
pub mod trace;
pub mod verify;
pub mod view;
