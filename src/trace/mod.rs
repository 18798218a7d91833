//! Stored traces: writing, filtering, reading and replaying a run's events.
//!
//! A stored trace comes back as what a live run gives, an [`ir::Program`](crate::ir::Program) and
//! [`Event`](crate::machine::Event)s for a [`Sink`](crate::machine::Sink), so one consumer serves
//! both. docs/files.md defines the format.

mod across;
mod filter;
mod graph;
mod header;
mod jsonl;
mod read;
mod state;
mod text;
mod writer;

pub use filter::{Filter, step_range};
pub use read::{Reader, Recording};
pub use state::State;
pub use writer::{Form, Writer};

use crate::source::{FileId, Sources, Span};
use serde::{Deserialize, Serialize};

/// The version of the JSONL form. Adding a key or a kind of event keeps it; nothing else does.
const FORMAT: u64 = 1;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Finished,
    /// A check failed, or the run stopped with an error.
    Failed,
    Interrupted,
}

/// A trace's closing record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub t: u64,
    pub status: Status,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The failed checks, then the fault. Traces of earlier releases have only `error`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// The report, without its timings.
    pub report: serde_json::Value,
}

/// Where and when a check failed, or a run stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// The step that failed, or else the steps that were complete.
    pub step: u64,
    pub node: Option<u32>,
    pub place: Option<Place>,
    /// Empty unless it is a deadlock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub circle: Vec<crate::machine::Blocked>,
}

/// A stretch of source, as traces name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    file: u32,
    /// For other readers of a trace; ours goes by the bytes.
    #[serde(default)]
    line: usize,
    start: u32,
    end: u32,
}

impl Place {
    pub fn new(span: Span, sources: &Sources) -> Self {
        Self { file: span.file.0, line: sources.line(span), start: span.start, end: span.end }
    }

    /// `None` if it lies outside the sources.
    pub fn span(self, sources: &Sources) -> Option<Span> {
        let span = Span { file: FileId(self.file), start: self.start, end: self.end };
        sources.files.get(self.file as usize)?.text.get(span.range()).map(|_| span)
    }
}
