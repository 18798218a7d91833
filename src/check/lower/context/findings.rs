//! What checking finds out besides the program: its errors, and what editors and sessions ask for.

use super::Frozen;
use crate::check::InputSignature;
use crate::check::limits::MAX_ERRORS;
use crate::check::view::View;
use crate::source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Findings<'a> {
    pub errors: Errors,
    pub signatures: Vec<InputSignature>,
    /// Each variable's type and whether it is local, by the span of its name.
    pub descriptions: FxHashMap<Span, String>,
    pub paused: Option<Paused<'a>>,
    /// In a what-if, the variables below this are the paused program's.
    pub variables_at_pause: u32,
}

/// What the verb sees at which a session is paused.
pub struct Paused<'a> {
    pub names: Frozen<'a>,
    pub view: Option<Rc<View>>,
}

/// At most one for each place, since inlining can meet one mistake many times.
#[derive(Default)]
pub struct Errors(Vec<Diagnostic>);

impl Errors {
    pub fn record(&mut self, error: Diagnostic) {
        if place(&error).is_none() || self.0.iter().all(|known| place(known) != place(&error)) {
            self.0.push(error);
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn is_full(&self) -> bool {
        self.count() >= MAX_ERRORS
    }

    /// Those after the first `count`.
    pub fn after(&mut self, count: usize) -> &mut [Diagnostic] {
        self.0.get_mut(count..).unwrap_or_default()
    }

    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }

    /// The first few of these and the others, in order of place.
    pub fn together_with(mut self, others: &[Diagnostic]) -> Vec<Diagnostic> {
        self.0.extend_from_slice(others);
        self.0.sort_by_key(place);
        self.0.truncate(MAX_ERRORS);
        self.0
    }
}

fn place(error: &Diagnostic) -> Option<Span> {
    error.labels.first().map(|(span, _)| *span)
}
