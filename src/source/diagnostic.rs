//! An error in the user's terms: the fact, the place and a way out.

use super::{Sources, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// The first label is the main place.
    pub labels: Vec<(Span, String)>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), labels: Vec::new(), hint: None }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).label(span, "")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The text that a user sees, with the source lines.
    pub fn render(&self, sources: &Sources, _colour: bool) -> String {
        let place = self.labels.first().map_or(String::new(), |(span, _)| {
            format!("{}:{}: ", sources.file(span.file).name, sources.line(*span))
        });
        format!("{place}{}\n{}\n", self.message, self.hint.as_deref().unwrap_or(""))
    }
}
