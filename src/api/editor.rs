//! What `mesh lsp` tells an editor, for a program that is one text. Places are offsets in bytes.

use crate::check::Analysis;
use crate::session::{Error, Script, with_stack};
use crate::source::{SourceFile, Sources};
use crate::tools::explanation::{self, MAIN};
use crate::tools::{completion, format};
use std::ops::Range;
use std::sync::Arc;

pub use crate::tools::completion::{Candidate, Role};

const NAME: &str = "program.mesh";

/// A text, and what the checker makes of it with its default parameters.
pub struct Document {
    text: String,
    sources: Sources,
    analysis: Analysis,
}

/// Something to say about a part of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// Empty and at the start for an error that lies in an import.
    pub place: Range<usize>,
    /// An error with its hint, or a name's declaration.
    pub text: String,
    /// A name's `///` comment.
    pub doc: Option<String>,
}

impl Document {
    /// Checks the text.
    pub fn new(text: &str) -> Self {
        let (sources, analysis) = analyse(text).unwrap_or_else(|error| {
            (error.sources, Analysis { diagnostics: error.diagnostics, ..Analysis::default() })
        });
        Self { text: text.into(), sources, analysis }
    }

    /// What was checked.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// All that keeps it from running.
    pub fn errors(&self) -> Vec<Remark> {
        let explained =
            self.analysis.diagnostics.iter().map(|it| explanation::error(it, &self.sources));
        explained
            .map(|(span, text)| Remark { place: span.unwrap_or_default().range(), text, doc: None })
            .collect()
    }

    /// What the name at the cursor means.
    pub fn hover(&self, cursor: usize) -> Option<Remark> {
        let name = explanation::name_at(&self.analysis, cursor)?;
        Some(Remark { place: name.span.range(), text: name.summary.clone(), doc: name.doc.clone() })
    }
}

/// Where the word at the cursor starts, and all that could replace it, whatever its first letters.
pub fn completions(text: &str, cursor: usize) -> (usize, Vec<Candidate>) {
    let cursor = (0..=cursor.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    completion::candidates(text, cursor, &|text| analyse(text).ok())
}

/// The text as `mesh fmt` lays it out.
pub fn formatted(text: &str) -> Result<String, Error> {
    with_stack(|| format::format(MAIN, text)).map_err(|error| {
        let file = SourceFile { name: NAME.into(), text: text.into() };
        Error::refused(vec![error], &Sources { files: vec![Arc::new(file)] })
    })
}

fn analyse(text: &str) -> Result<(Sources, Analysis), Error> {
    let script = with_stack(|| Script::from_text(NAME, text))?;
    Ok((script.sources().clone(), script.analyse()))
}
