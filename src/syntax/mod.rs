//! Text to syntax tree.
//!
//! [`token`] cuts the text into words and symbols. [`layout`] matches the brackets, caps their
//! nesting and blanks what the grammar should not see. pest parses the result by
//! `grammar/mesh.pest`, and [`tree`] turns its pairs into the [`ast`]. If pest fails, [`explain`]
//! says why in the language's words.

pub mod ast;
mod entry;
mod explain;
mod expression;
mod layout;
mod literal;
mod statement;
pub mod token;
mod tree;

pub use entry::Entry;
pub use explain::{CLAUSE_WORDS, STATEMENT_FORMS};

use crate::source::{Diagnostic, FileId, Span};
use token::{Kind, Token};
use tree::{Builder, Fragment, Rule};

/// A thousand times the usual program, and room for a generated one.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;

/// Brackets within brackets. The parser recurses on them.
pub const MAX_NESTING: usize = 64;

/// The height of the tree, on which every later pass recurses. Each operator in a chain and each
/// `else if` adds a level.
pub const MAX_DEPTH: usize = 256;

/// Parses a file or a REPL entry.
pub fn parse(file: FileId, text: &str) -> Result<ast::Module, Diagnostic> {
    let fragment = Fragment::whole(file, text)?;
    Builder::new(&fragment, 0).module(fragment.parse(Rule::module)?)
}

/// The tokens of a valid program, with its keywords and signs told from names and subtractions.
pub fn classify(file: FileId, text: &str) -> Result<Vec<Token>, Diagnostic> {
    let fragment = Fragment::whole(file, text)?;
    let module = fragment.parse(Rule::module)?;
    Builder::new(&fragment, 0).module(module.clone())?;
    let mut tokens = fragment.tokens.clone();
    for leaf in module.into_inner().flatten().filter(|pair| pair.clone().into_inner().is_empty()) {
        let start = leaf.as_span().start();
        let Ok(index) = tokens.binary_search_by_key(&start, |token| token.start) else { continue };
        let kind = &mut tokens[index].kind;
        match leaf.as_rule() {
            Rule::negate => *kind = Kind::Sign,
            Rule::name | Rule::label | Rule::boolean => {}
            _ if *kind == Kind::Word => *kind = Kind::Keyword,
            _ => {}
        }
    }
    Ok(tokens)
}

fn too_long(file: FileId) -> Diagnostic {
    let message = format!("the program is longer than {} MiB", MAX_SOURCE_BYTES >> 20);
    Diagnostic::at(Span { file, start: 0, end: 0 }, message)
        .hint("compute tables with a `fn`, and pass data with `--input`")
}
