//! Running a machine to its end, and judging how it ended.

use super::{Error, Exit, Report, RunStatus, bug};
use crate::machine::{Check, Fault, Machine, Sink, Stop};
use crate::source::Diagnostic;
use crate::trace::{End, Failure, Filter, Form, Place, Status, Writer};
use std::sync::atomic::Ordering;

/// A text trace in memory is a snapshot, which people read and commit.
const MAX_SNAPSHOT_BYTES: u64 = 64 << 20;
/// A check whose message varies in a loop can fail in any number of ways.
const MAX_FAILURES_SHOWN: usize = 10;

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: Status,
    pub report: Report,
    /// The failed checks and the fault, if the status is `Failed`.
    pub error: Option<Error>,
    /// Where and when each of them happened.
    pub failures: Vec<Failure>,
}

pub fn finish(machine: &mut Machine, sink: Option<&mut dyn Sink>) -> Outcome {
    match bug::advance(machine, u64::MAX, sink) {
        Ok(stop) => Outcome::of(machine, stop),
        Err(bug) => Outcome::failed(machine, bug),
    }
}

/// Runs to the end, recording the compact text trace. Past a limit on size the run is refused.
pub fn text_trace(machine: &mut Machine) -> (String, Outcome) {
    let (executable, settings) = (machine.executable().clone(), machine.settings().clone());
    let program = &executable.program;
    let refused = |machine: &Machine, diagnostic: Diagnostic| {
        (String::new(), Outcome::failed(machine, diagnostic.into()))
    };
    let mut writer =
        match Writer::new(Vec::new(), Form::Text, program, settings.seed, Filter::default()) {
            Ok(writer) => writer,
            Err(diagnostic) => return refused(machine, diagnostic),
        };
    writer.limit = MAX_SNAPSHOT_BYTES;
    writer.on_error(|_| settings.control.interrupt.store(true, Ordering::Relaxed));
    let outcome = finish(machine, Some(&mut writer));
    match writer.finish(outcome.end()) {
        Ok(bytes) => (String::from_utf8_lossy(&bytes).into_owned(), outcome),
        Err(_) => {
            let fact =
                format!("the trace is longer than the limit of {} MiB", MAX_SNAPSHOT_BYTES >> 20);
            refused(
                machine,
                Diagnostic::new(fact)
                    .hint("give the case a smaller size or `trace: false`, or look for a loop without end"),
            )
        }
    }
}

impl Outcome {
    /// Judges a machine by what `advance` returned.
    pub fn of(machine: &Machine, stop: Result<Stop, Fault>) -> Self {
        let failed = machine.observations().checks.iter().filter(|check| !check.ok);
        let sources = &machine.program().sources;
        let mut diagnostics = Vec::new();
        let mut failures = Vec::new();
        let mut fail = |diagnostic: Diagnostic, step, node, circle| {
            let place = diagnostic.labels.first().map(|&(span, _)| Place::new(span, sources));
            failures.push(Failure {
                message: diagnostic.message.clone(),
                step,
                node,
                place,
                circle,
            });
            diagnostics.push(diagnostic);
        };
        for check in failed.take(MAX_FAILURES_SHOWN) {
            fail(failure(machine, check), check.step, check.node, Vec::new());
        }
        let mut report = Report::of(machine);
        let mut status = Status::Finished;
        let is_deadlock = stop.as_ref().is_err_and(|fault| !fault.circle.is_empty());
        let refusal = stop.as_ref().err().and_then(|fault| super::refusal(machine, fault));
        let error = if refusal.is_some() { Error::refused } else { Error::wrong };
        match stop {
            Err(fault) => {
                fail(refusal.unwrap_or(fault.diagnostic), fault.step, fault.node, fault.circle)
            }
            Ok(Stop::Finished) => report.status = RunStatus::Ok,
            Ok(Stop::Paused) => report.status = RunStatus::Paused,
            Ok(Stop::Interrupted) => {
                status = Status::Interrupted;
                report.status = RunStatus::Interrupted;
                report.error = Some(interruption(&report));
            }
        }
        if status == Status::Interrupted || diagnostics.is_empty() {
            return Self { status, report, error: None, failures };
        }
        let mut outcome = Self { failures, ..Self::failed(machine, error(diagnostics, sources)) };
        if is_deadlock {
            outcome.report.status = RunStatus::Deadlock;
        }
        outcome
    }

    fn failed(machine: &Machine, error: Error) -> Self {
        // After a fault in Mesh, even the figures may be past reading.
        let mut report = bug::guarded(|| Report::of(machine)).unwrap_or_default();
        report.status = RunStatus::Failed;
        report.error = Some(error.message().into());
        Self { status: Status::Failed, report, error: Some(error), failures: Vec::new() }
    }

    /// Whether Mesh itself failed, so that the machine's state means nothing.
    pub fn is_bug(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.exit == Exit::Bug)
    }

    /// A trace's closing record.
    pub fn end(&self) -> End {
        let report = Report { seconds: None, ..self.report.clone() };
        End {
            t: report.steps,
            status: self.status,
            error: self.error.as_ref().map(|error| error.message().into()),
            failures: self.failures.clone(),
            report: serde_json::to_value(report).expect("a report has only string keys"),
        }
    }

    /// The report of a run that finished and passed its checks.
    pub fn into_result(self) -> Result<Report, Error> {
        match (self.status, self.error) {
            (_, Some(error)) => Err(error),
            (Status::Interrupted, _) => {
                let fact = Diagnostic::new(interruption(&self.report));
                Err(Error { exit: Exit::Interrupted, ..fact.into() })
            }
            _ => Ok(self.report),
        }
    }
}

fn interruption(report: &Report) -> String {
    format!("interrupted at step {}", report.steps)
}

pub fn failure(machine: &Machine, check: &Check) -> Diagnostic {
    let topology = &machine.program().topology;
    let place = check.node.map_or(String::new(), |node| format!(" at {}", topology.describe(node)));
    let diagnostic = Diagnostic::new(format!("a check failed: {}", check.message))
        .label(check.span, format!("false{place} after step {}", check.step));
    match (&check.bound, check.node) {
        (Some((measure, bound)), _) => diagnostic.hint(format!(
            "the figure is {}, and its bound is {bound}",
            machine.figures().measure(measure)
        )),
        (_, Some(node)) => diagnostic
            .hint(format!("see what happened there with --trace - --trace-only node={node}")),
        _ => diagnostic.hint(
            "see each step with --trace - at a small size, or step through it in `mesh repl`",
        ),
    }
}
