//! Proofs about a program.

use crate::session::{Error, Exit, Program, with_stack};
use crate::tools::verify;
use std::panic::{self, AssertUnwindSafe};

/// What `mesh verify` finds.
#[derive(Clone, Debug)]
pub struct Proof {
    /// False if it is refuted, or not proved.
    pub holds: bool,
    /// For people.
    pub text: String,
    /// As `--json` gives it.
    pub json: serde_json::Value,
}

impl Program {
    /// Decides what `mesh verify` does. It is an error if the program is of another kind, or too
    /// large.
    pub fn verify(&self) -> Result<Proof, Error> {
        let compiled = self.compile()?;
        let monitor = self.options.monitor.clone().unwrap_or_default();
        // A proof has no state to keep, so it is left by unwinding, which is silent unlike a panic.
        let progress = |done, total| match monitor.refuse_if_interrupted() {
            Ok(()) => monitor.count(done, total, "states"),
            Err(interruption) => panic::resume_unwind(Box::new(interruption)),
        };
        let prove = AssertUnwindSafe(|| verify::of_program(&compiled, &progress));
        let answer = with_stack(|| panic::catch_unwind(prove)).unwrap_or_else(|cause| {
            Err(*cause.downcast().unwrap_or_else(|bug| panic::resume_unwind(bug)))
        })?;
        let failure = answer.error.map(|error| error.to_string()).unwrap_or_default();
        Ok(Proof {
            holds: answer.exit == Exit::Done,
            text: answer.text + &failure,
            json: answer.json,
        })
    }
}
