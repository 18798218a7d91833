//! A program with what the page has set for it.

use meshlang::{Error, Program};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
pub struct Job {
    name: String,
    text: String,
    params: BTreeMap<String, String>,
    pattern: Option<String>,
    seed: u64,
    /// By input, the path of its file.
    inputs: BTreeMap<String, String>,
}

impl Job {
    pub fn program(&self) -> Result<Program, Error> {
        let mut program = Program::from_text(&self.name, &self.text)?.seed(self.seed);
        for (name, value) in &self.params {
            program = program.param(name, value);
        }
        for (name, path) in &self.inputs {
            program = program.input_file(name, path)?;
        }
        Ok(self.pattern.iter().fold(program, |program, pattern| program.pattern(pattern)))
    }
}
