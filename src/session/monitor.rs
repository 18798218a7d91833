//! Following long work from another thread, and stopping it.

use super::{Error, Exit};
use crate::machine::Control;
use crate::source::Diagnostic;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Follows and stops the work of a [`Program`](super::Program) that was given it, or a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    pub(crate) control: Arc<Control>,
    news: Arc<Mutex<News>>,
}

#[derive(Debug, Default)]
struct News {
    /// For work that is more than one run: how much is done, of how much, of what.
    count: Option<(u64, u64, &'static str)>,
    notes: Vec<String>,
}

impl Monitor {
    /// Makes the work end soon with an error. A run that is stopped so cannot go on.
    pub fn interrupt(&self) {
        self.control.interrupt.store(true, Relaxed);
    }

    /// Makes it fit for new work, after an interruption too.
    pub fn reset(&self) {
        self.control.interrupt.store(false, Relaxed);
        *self.news() = News::default();
    }

    /// How far the work has come, such as `step 120` or `30 of 400 runs`.
    pub fn progress(&self) -> String {
        match self.news().count {
            Some((done, total, unit)) => format!("{done} of {total} {unit}"),
            None => format!("step {}", self.control.steps.load(Relaxed)),
        }
    }

    /// What the `mesh` command would have noted on standard error since the last call.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.news().notes)
    }

    pub(crate) fn count(&self, done: u64, total: u64, unit: &'static str) {
        self.news().count = Some((done, total, unit));
    }

    pub(crate) fn note(&self, note: &str) {
        self.news().notes.push(note.into());
    }

    pub(crate) fn refuse_if_interrupted(&self) -> Result<(), Error> {
        if !self.control.is_interrupted() {
            return Ok(());
        }
        Err(Error { exit: Exit::Interrupted, ..Diagnostic::new("interrupted").into() })
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
