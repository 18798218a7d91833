//! A program without inputs can differ only in what it draws, so the hunt tries one seed after another.

use super::{Progress, Request, affordable_runs, figure_named};
use crate::figure::Value;
use crate::machine::{Control, Settings};
use crate::session::{self, Compiled, Error};
use crate::source::Diagnostic;
use crate::trace::Status;
use rayon::prelude::*;
use std::sync::Arc;

/// The most seeds that are tried at once. Those after a failure are not counted.
const LARGEST_ROUND: u64 = 64;

#[derive(Default)]
pub struct SeedFinding {
    pub runs: u64,
    /// The first that fails, or else the first with the largest figure.
    pub seed: Option<u64>,
    pub value: Option<Value>,
    pub failure: Option<Error>,
    /// The step limit, if the run that failed hit it.
    pub exceeded: Option<u64>,
}

struct Run {
    seed: u64,
    value: Option<Value>,
    failure: Option<Error>,
    steps: u64,
    has_drawn: bool,
}

pub fn hunt_seeds(
    compiled: &Compiled,
    request: &Request,
    control: &Arc<Control>,
    progress: Progress,
) -> Result<SeedFinding, Error> {
    let program = compiled.program();
    let goal = request.maximize.as_deref().map(|name| figure_named(compiled, name)).transpose()?;
    // Nothing if it is interrupted.
    let run = |number: u64, limit: u64| {
        let seed = request.seed.wrapping_add(number);
        let settings = Settings {
            seed,
            max_steps: Some(limit),
            control: control.clone(),
            ..Settings::default()
        };
        let mut machine = compiled.machine(Vec::new(), settings);
        let outcome = session::finish(&mut machine, None);
        let report = &outcome.report;
        let is_read = outcome.status == Status::Finished;
        let figure = goal.as_ref().filter(|_| is_read);
        (outcome.status != Status::Interrupted).then(|| Run {
            seed,
            value: figure.and_then(|figure| figure.read(&machine, &machine.figures())),
            steps: report.steps,
            has_drawn: report.random_draws > 0,
            failure: outcome.error.clone(),
        })
    };

    let mut finding = SeedFinding::default();
    let mut limit = request.step_limit(0);
    let Some(first) = run(0, limit) else { return Ok(finding) };
    if !first.has_drawn && !program.destinations.iter().any(|it| it.depend_on_seed()) {
        let fact = format!("`{}` has no input to vary, and draws nothing", program.name);
        let hint = "declare one, as in `input var key: int = pattern(\"random\")`";
        return Err(Diagnostic::new(fact).hint(hint).into());
    }
    let steps = first.steps;
    let budget = request.budget.unwrap_or(affordable_runs(program.topology.size(), steps));
    finding.note(first, limit);
    limit = request.step_limit(steps);
    while finding.runs < budget && finding.failure.is_none() && !control.is_interrupted() {
        let round = finding.runs..budget.min(finding.runs + finding.runs.min(LARGEST_ROUND));
        let runs: Vec<_> = round.into_par_iter().map(|number| run(number, limit)).collect();
        for run in runs.into_iter().map_while(|run| run) {
            if finding.failure.is_none() {
                finding.note(run, limit);
            }
        }
        progress(finding.runs, budget, finding.value);
    }
    Ok(finding)
}

impl SeedFinding {
    fn note(&mut self, run: Run, limit: u64) {
        self.runs += 1;
        if run.failure.is_some() || run.value.map(Value::number) > self.value.map(Value::number) {
            self.exceeded = (run.failure.is_some() && run.steps >= limit).then_some(limit);
            self.seed = Some(run.seed);
            self.value = run.value;
            self.failure = run.failure;
        }
    }
}
