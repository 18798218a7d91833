//! Text to syntax tree.

pub mod ast;

use crate::source::{Diagnostic, FileId};

/// Parses a file or a REPL entry.
pub fn parse(_file: FileId, _text: &str) -> Result<ast::Module, Diagnostic> {
    Err(Diagnostic::new("the parser is not built yet"))
}
