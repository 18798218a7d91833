//! Proofs about a program.

use crate::session::{Error, Exit, Program, with_stack};
use crate::tools::verify;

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
        let answer = with_stack(|| verify::of_program(&compiled, &|_, _| {}))?;
        let failure = answer.error.map(|error| error.to_string()).unwrap_or_default();
        Ok(Proof {
            holds: answer.exit == Exit::Done,
            text: answer.text + &failure,
            json: answer.json,
        })
    }
}
