//! Why evaluation stops: an error, a jump, or a hope that proved wrong.

use crate::source::{Diagnostic, Span};

/// Why evaluation does not simply go on.
pub enum Stop {
    Error(Box<Diagnostic>),
    /// An error after which further ones would be noise.
    Fatal(Box<Diagnostic>),
    /// The error is already on record.
    Reported,
    /// A variable needs storage, and [`Names`](super::context::Names) knows which.
    Promote,
    /// Start again from before this rolled loop was met.
    Redo(u32),
    /// Start again from the top.
    Restart,
    /// This target is left under a run-time condition.
    Guard(usize),
    /// A jump to this target, taken now.
    Jump(usize),
    /// A jump was emitted, so the rest of this branch never runs.
    Diverged,
}

pub type Res<T> = Result<T, Stop>;

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(Box::new(diagnostic))
    }
}

pub fn error<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Res<T> {
    Err(Diagnostic::at(span, message).hint(hint).into())
}

pub fn fatal<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Res<T> {
    Err(Stop::Fatal(Box::new(Diagnostic::at(span, message).hint(hint))))
}
