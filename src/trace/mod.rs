//! Stored traces: writing, filtering, reading and replaying a run's events.
//!
//! A stored trace comes back as what a live run gives, an [`ir::Program`](crate::ir::Program) and
//! [`Event`](crate::machine::Event)s for a [`Sink`](crate::machine::Sink), so one consumer serves
//! both. docs/files.md defines the format.

mod filter;
mod header;
mod jsonl;
mod read;
mod state;
mod text;
mod writer;

pub use filter::{Filter, step_range};
pub use read::Reader;
pub use state::State;
pub use writer::{Form, Writer};

/// The version of the JSONL form. Adding a key or a kind of event keeps it; nothing else does.
const FORMAT: u64 = 1;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Finished,
    /// A check failed, or the run stopped with an error.
    Failed,
    Interrupted,
}

/// A trace's closing record.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct End {
    pub t: u64,
    pub status: Status,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The report, without its timings.
    pub report: serde_json::Value,
}
