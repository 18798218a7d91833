//! Why a command stops, and the exit status that says so.

use crate::check::Rejection;
use crate::source::{Diagnostic, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    /// A check, proof or snapshot failed, or the run broke the model or hit an error.
    Wrong = 1,
    /// Usage, syntax, types, parameters, files or a stated limit.
    Refused = 2,
    /// A fault in Mesh itself; `EX_SOFTWARE` in sysexits.h.
    Bug = 70,
    Interrupted = 130,
}

/// Who is to blame for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A check failed, or the run broke the model or hit an error.
    Wrong,
    /// The program, a parameter or an input was not accepted, or a limit was passed.
    Refused,
    /// A fault in Mesh itself.
    Bug,
    /// A [`Monitor`](super::Monitor) stopped the work.
    Interrupted,
}

/// What went wrong, with the source text that it points at. `Display` gives what `mesh` prints.
#[derive(Clone)]
pub struct Error {
    pub(crate) exit: Exit,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) sources: Sources,
}

impl Error {
    pub(crate) fn refused(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        Self { exit: Exit::Refused, diagnostics, sources: sources.clone() }
    }

    pub(crate) fn wrong(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        Self { exit: Exit::Wrong, diagnostics, sources: sources.clone() }
    }

    /// Stops a command that has nothing more to say.
    pub(crate) fn quiet(exit: Exit) -> Self {
        Self { exit, diagnostics: Vec::new(), sources: Sources::default() }
    }

    /// What `mesh` tells by its exit status.
    pub fn kind(&self) -> ErrorKind {
        match self.exit {
            Exit::Wrong => ErrorKind::Wrong,
            Exit::Done | Exit::Refused => ErrorKind::Refused,
            Exit::Bug => ErrorKind::Bug,
            Exit::Interrupted => ErrorKind::Interrupted,
        }
    }

    /// The first fact, on one line.
    pub fn message(&self) -> &str {
        self.diagnostics.first().map_or("", |diagnostic| &diagnostic.message)
    }

    pub(crate) fn render(&self, colour: bool) -> String {
        let rendered = self.diagnostics.iter().map(|it| it.render(&self.sources, colour));
        rendered.collect::<Vec<_>>().join("\n")
    }
}

/// For a diagnostic that points at no source: nothing ran.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::refused(vec![diagnostic], &Sources::default())
    }
}

impl From<Rejection> for Error {
    fn from(Rejection { sources, diagnostics }: Rejection) -> Self {
        Self { exit: Exit::Refused, diagnostics, sources }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// `unwrap` and a `main` that returns `Result` print this, so it is as readable as `Display`.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
