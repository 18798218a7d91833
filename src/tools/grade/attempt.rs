//! One answer on one case.

use super::limits::Alarm;
use super::trust::Trusted;
use super::{Case, Task, unseen};
use crate::figure::Figure;
use crate::ir::Topology;
use crate::machine::{Machine, Settings};
use crate::session::{self, Compiled, Error, Exit, Script};
use crate::source::{Diagnostic, FileId, SourceFile};
use crate::tools::hunt::{self, Finding};
use indexmap::IndexMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A hunt takes about this many processor-steps, within the limits below.
const HUNT_WORK: u64 = 1 << 24;
const HUNT_RUNS: std::ops::RangeInclusive<u64> = 20..=2000;

pub struct Rules {
    pub timeout: Duration,
    /// For a case that has no limit of its own.
    pub max_steps: u64,
    pub allows_std: bool,
    pub hunts: bool,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    /// Why the case is not passed.
    pub reason: Option<String>,
    /// Whether Mesh is to blame for that.
    pub is_bug: bool,
    /// As cells, by name; none unless the run came to its end.
    pub figures: IndexMap<String, String>,
    /// How the run that failed differs from the case's own, if it does.
    pub unseen: Option<String>,
    /// What a hunt has found, as a JSON input file.
    pub failing_input: Option<String>,
}

impl Mark {
    pub fn failed(reason: String) -> Self {
        Self { reason: Some(reason), ..Self::default() }
    }

    fn fail(&mut self, error: &Error) {
        let first = error.diagnostics.first().and_then(|it| it.labels.first());
        let place = first.map_or(String::new(), |&(span, _)| {
            format!(" ({}:{})", error.sources.file(span.file).name, error.sources.line(span))
        });
        // The hints of a run are about options that `mesh grade` does not have.
        let hint = error.diagnostics.first().and_then(|it| it.hint.as_ref());
        let hint = hint.filter(|_| error.exit == Exit::Refused).map(|hint| format!("; {hint}"));
        self.reason = Some(format!("{}{place}{}", error.message(), hint.unwrap_or_default()));
        self.is_bug = error.exit == Exit::Bug;
    }
}

/// `show` spells the input that a hunt has found. If time runs out, the process ends.
pub fn attempt(
    task: &Task,
    case: &Case,
    answer: &Path,
    rules: &Rules,
    show: impl Fn(&Compiled, &Finding) -> Option<String>,
) -> Mark {
    let alarm = Alarm::after(rules.timeout);
    let mut mark = Mark::default();
    let result = session::guarded(|| {
        let (unanswered, files) = task.compile(case)?;
        let script = with_answer(&task.script, answer, rules.allows_std)?;
        let compiled = script.compile(&case.options.params, &files)?;
        refuse_another_problem(&unanswered, &compiled)?;

        let start = Instant::now();
        let max_steps = case.options.max_steps.or(Some(rules.max_steps));
        let trusted = Trusted::by(unanswered.program());
        let inputs = |seed| compiled.inputs(case.options.pattern.as_deref(), seed);
        let run = |inputs, seed| {
            let settings = Settings { max_steps, seed, ..case.options.settings() };
            let mut machine = compiled.machine(inputs, settings);
            let stop = session::advance(&mut machine, u64::MAX, None)?;
            Ok::<_, Error>((machine, stop))
        };
        let judge = |machine: &Machine, stop| {
            session::Outcome::of(machine, stop).into_result()?;
            Ok::<_, Error>(trusted.confirm(machine)?)
        };
        let (machine, stop) = run(inputs(case.options.seed)?, case.options.seed)?;
        if stop.is_ok() {
            mark.figures = figures(&unanswered, &machine);
        }
        judge(&machine, stop)?;
        let (steps, time) = (machine.now(), start.elapsed());
        drop(machine);

        let text = &script.sources().files[task.script.sources().files.len()].text;
        for seed in unseen::seeds(text).filter(|_| !case.names_seed) {
            alarm.reset(rules.timeout);
            let mut inputs = inputs(seed)?;
            let is_spread =
                files.is_empty() && unseen::spread_keys(compiled.program(), &mut inputs, seed);
            mark.unseen = Some(match is_spread {
                true => "with keys that are not just 0, 1, 2 and so on".into(),
                false => format!("with --seed {seed}"),
            });
            match run(inputs, seed)? {
                (machine, Err(fault)) if session::refusal(&machine, &fault).is_some() => {}
                (machine, stop) => judge(&machine, stop)?,
            }
        }
        mark.unseen = None;
        if !rules.hunts || compiled.program().inputs.is_empty() {
            return Ok(());
        }

        let work = (compiled.program().topology.size() as u64).saturating_mul(steps.max(1));
        let runs = (HUNT_WORK / work).clamp(*HUNT_RUNS.start(), *HUNT_RUNS.end());
        // Searching and shrinking take `runs` each, and some inputs are slower than the case's.
        alarm.reset(rules.timeout + time * 4 * runs as u32);
        let request = hunt::Request {
            budget: Some(runs),
            shrinking_budget: Some(runs),
            seed: case.options.seed,
            max_steps,
            ..hunt::Request::default()
        };
        let finding = hunt::hunt(&compiled, &request, &Arc::default(), &|_, _, _| {})?;
        mark.failing_input = show(&compiled, &finding);
        finding.failure.or(finding.bugs.map(|bugs| bugs.error)).map_or(Ok(()), Err)
    });
    if let Err(error) = result.flatten() {
        mark.fail(&error);
    }
    mark
}

/// An answer reads no file but its own, so not another answer either. It may name the files of its
/// task, wherever its author kept them, and gets the task's own.
fn with_answer(task: &Script, answer: &Path, allows_std: bool) -> Result<Script, Error> {
    let files = &task.sources().files;
    let is_std = |name: &str| name.starts_with("std/") && session::bundled::text(name).is_some();
    let stem = |path: &str| Path::new(path).file_stem().map(ToOwned::to_owned);
    task.with_answer(answer, &mut |importer, path| {
        let from_std = is_std(&importer.name) && Path::new(&importer.name) != answer;
        let known = files.iter().find(|file| match path.starts_with("std/") {
            true => file.name == path,
            false => !is_std(&file.name) && stem(&file.name) == stem(path),
        });
        match known {
            _ if from_std => session::import(importer, path),
            Some(file) => Ok(SourceFile { name: file.name.clone(), text: file.text.clone() }),
            None if !path.starts_with("std/") => Err(format!(
                "an answer is one file, which may use only {} and `std/`",
                task.sources().file(FileId::default()).name
            )),
            None if !allows_std => Err("this task is to be solved without the library".into()),
            None => session::bundled::text(path.trim_end_matches(".mesh"))
                .map(|text| SourceFile { name: path.trim_end_matches(".mesh").into(), text })
                .ok_or_else(|| "it is not bundled".into()),
        }
    })
}

/// A task might work out its machine or parameters from what an answer returns. And an answer's
/// `cut` or routing table would make it another machine.
fn refuse_another_problem(unanswered: &Compiled, answered: &Compiled) -> Result<(), Diagnostic> {
    let [task, program] = [unanswered, answered].map(Compiled::program);
    let (given, used) = (&task.topology, &program.topology);
    if used.may_fail && !given.may_fail {
        return Err(Diagnostic::new("the answer cuts links, and the task does not"));
    }
    // Anywhere else, a processor could work its shortest ways out from its position.
    let ways_are_news = used.graph.is_some() || used.may_fail;
    if ways_are_news && used.has_routing_table && !given.has_routing_table {
        let fact = "the answer uses a routing table, by `shortest_link` or `toward` on a graph";
        return Err(Diagnostic::new(fact).hint("a task allows that only if its own rules use one"));
    }
    let Topology { may_fail, has_routing_table, .. } = *given;
    if *given != (Topology { may_fail, has_routing_table, ..used.clone() })
        || task.params != program.params
    {
        return Err(Diagnostic::new("the answer changes the machine or the parameters"));
    }
    Ok(())
}

/// The figures that the marks show: the report's counts, and the task's own.
pub(super) fn figures_of(unanswered: &Compiled) -> Vec<Figure> {
    let mut figures = Figure::all_of(unanswered.program());
    figures.retain(|figure| figure.is_total() || matches!(figure, Figure::Own(_)));
    figures
}

fn figures(unanswered: &Compiled, machine: &Machine) -> IndexMap<String, String> {
    let counts = machine.figures();
    let cell = |it: Figure| Some((it.name(), it.read(machine, &counts)?.to_string()));
    figures_of(unanswered).into_iter().filter_map(cell).collect()
}
