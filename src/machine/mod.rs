//! The synchronous machine: runs IR, enforces the model and counts.

mod event;

pub use event::{Event, Sink};
