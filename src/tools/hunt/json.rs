//! Findings as scripts read them.

use super::{Finding, Request, SeedFinding};
use crate::data::found;
use crate::figure::Value;
use crate::ir::Program;
use crate::session::Error;
use serde_json::json;

impl Finding {
    pub fn json(&self, program: &Program, request: &Request) -> serde_json::Value {
        let input = &program.inputs[self.input.index()];
        let vertices = program.topology.vertices();
        json!({
            "program": program.name,
            "params": program.params,
            "seed": request.seed,
            "class": self.class.name(),
            "runs": self.runs,
            "illegal": self.illegal,
            "shrinking_runs": self.shrinking_runs,
            "figure": request.maximize,
            "value": number(self.value),
            "failure": self.failure.as_ref().map(Error::message),
            "proved_for": self.proof.as_ref().map(|proof| &proof.inputs),
            "depends_on_seed": self.proof.as_ref().map(|proof| proof.depends_on_seed),
            "faults_in_mesh": self.bugs.as_ref().map_or(0, |bugs| bugs.runs),
            "input": self.rows.as_ref().map(|rows| found::json(&input.columns, rows, vertices)),
        })
    }
}

impl SeedFinding {
    pub fn json(&self, program: &Program, request: &Request) -> serde_json::Value {
        json!({
            "program": program.name,
            "params": program.params,
            "seed": request.seed,
            "runs": self.runs,
            "figure": request.maximize,
            "value": number(self.value),
            "failure": self.failure.as_ref().map(Error::message),
            "found_seed": self.seed,
        })
    }
}

fn number(value: Option<Value>) -> Option<serde_json::Value> {
    value?.to_string().parse().ok()
}
