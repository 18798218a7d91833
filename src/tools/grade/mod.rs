//! Marking answers to a task: a program with `open` functions, checks and cases.
//!
//! Each case of each answer is an [`attempt`] in a process of its own, within [`limits`], so no
//! answer can harm another's marks. The checker keeps an answer from the task's names; [`trust`]
//! keeps it from changing the input, or taking barriers, behind the checks' back; and [`unseen`]
//! inputs keep it from knowing the results.

mod attempt;
pub mod limits;
mod marks;
mod trust;
mod unseen;

pub use attempt::{Mark, Rules, attempt};
pub use marks::Marks;

use super::snapshot::Setup;
use crate::session::{self, Compiled, Error, InputFile, Options, Script};
use crate::source::Diagnostic;

pub struct Task {
    pub script: Script,
    /// Never empty.
    pub cases: Vec<Case>,
}

pub struct Case {
    /// Empty for the one run of a task that has no cases.
    pub name: String,
    pub options: Options,
    /// Then it is run with no other.
    pub names_seed: bool,
}

impl Task {
    pub fn load(program: &str) -> Result<Self, Error> {
        let script = Script::load(program)?;
        if script.open_functions().is_empty() {
            let fact = format!("{program} leaves nothing open, so it is no task");
            let hint = "name the task first; it marks what is to be written, as in `open proc solve(key) {}`";
            return Err(Diagnostic::new(fact).hint(hint).into());
        }
        let mut cases = Vec::new();
        for case in script.cases() {
            let (options, names_seed) =
                (Setup::of(&script, &case)?.options, case.options.contains_key("seed"));
            cases.push(Case { name: case.name, options, names_seed });
        }
        if cases.is_empty() {
            cases.push(Case {
                name: String::new(),
                options: Options::default(),
                names_seed: false,
            });
        }
        Ok(Self { script, cases })
    }

    /// The task without any answer, and the case's input files.
    fn compile(&self, case: &Case) -> Result<(Compiled, Vec<InputFile>), Error> {
        let files = session::read_inputs(&case.options.inputs)?;
        let compiled = self.script.compile(&case.options.params, &files)?;
        Ok((compiled, files))
    }
}
