//! A program with its imports, parsed once and compiled for any parameters.

use crate::ir::{Column, Program};
use crate::source::{Diagnostic, SourceFile, Sources, Span};
use indexmap::IndexMap;

/// Finds the module that the given file imports by the given path, or says why it cannot. Files
/// that it gives the same name are the same module.
pub type Loader<'a> = &'a mut dyn FnMut(&SourceFile, &str) -> Result<SourceFile, String>;

/// Errors, with the text that they point into.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

/// What a compilation depends on besides the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// As typed after `-p`.
    pub params: IndexMap<String, String>,
    /// The inputs that have a file, by name.
    pub inputs: IndexMap<String, InputShape>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputShape {
    pub rows: usize,
    /// The size that the file declares, such as a matrix's rows and columns; else empty.
    pub dims: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamSignature {
    pub name: String,
    /// The default's source text.
    pub default: String,
    pub doc: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputSignature {
    pub name: String,
    pub kind: InputKind,
    pub columns: Vec<Column>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Var,
    Queue,
    Memory,
}

/// A `case`: one run for `mesh test`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: String,
    /// Parameters, `pattern`, `seed` and so on, as they would be typed on the command line.
    pub options: IndexMap<String, String>,
    pub span: Span,
}

/// What an editor shows.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub diagnostics: Vec<Diagnostic>,
    /// Every use and declaration of a name in the main file, in order of place.
    pub names: Vec<NameUse>,
    /// The top-level names that the main file can see, built-ins aside; `span` is the declaration.
    pub globals: Vec<NameUse>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameUse {
    pub name: String,
    pub span: Span,
    /// Absent for a built-in.
    pub definition: Option<Span>,
    /// One line, such as `let first: bool (local)` or `fn bit(x, k)`.
    pub summary: String,
    pub doc: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct BuiltinDoc {
    pub name: &'static str,
    pub signature: &'static str,
    pub doc: &'static str,
}

/// The names that the checker itself provides. The prelude's are among [`Analysis::globals`].
pub fn builtins() -> impl Iterator<Item = BuiltinDoc> {
    std::iter::empty()
}

/// Cheap to clone. The main file is `FileId(0)`.
#[derive(Clone, Debug)]
pub struct Script {
    name: String,
    sources: Sources,
}

impl Script {
    /// `name` is what reports call the program.
    pub fn load(name: &str, main: SourceFile, _loader: Loader) -> Result<Self, Rejection> {
        let mut sources = Sources::default();
        sources.add(main.name, main.text);
        Ok(Self { name: name.into(), sources })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The doc comment that opens the main file.
    pub fn summary(&self) -> Option<&str> {
        None
    }

    pub fn params(&self) -> Vec<ParamSignature> {
        Vec::new()
    }

    pub fn cases(&self) -> Vec<Case> {
        Vec::new()
    }

    /// The inputs in order of `InputId`. Only the width of an array depends on `params`.
    pub fn inputs(&self, _params: &IndexMap<String, String>) -> Vec<InputSignature> {
        Vec::new()
    }

    pub fn compile(&self, _arguments: &Arguments) -> Result<Program, Vec<Diagnostic>> {
        Err(vec![Diagnostic::new("the checker is not written yet")])
    }

    /// Checks with default parameters, and keeps what it learns about names.
    pub fn analyse(&self) -> Analysis {
        Analysis::default()
    }
}
