//! Searches inputs for one that makes a program fail, or that makes a figure large.
//!
//! The named patterns go first. Then a few climbers each change their input a little at a time, and
//! keep a change unless it lowers their figure; so they drift across plateaus, which is where most
//! of the search is. What is found is then made as plain as it can be while it still does the same.
//! Every choice comes from the seed, never from the clock or the threads.

mod class;
mod dice;
mod every;
mod json;
mod moves;
mod search;
mod seeds;
mod shrink;

pub use class::Class;
pub use seeds::{SeedFinding, hunt_seeds};

use crate::data::{closest, quoted};
use crate::figure::{Figure, Value};
use crate::ir::{Access, InputId, Kind, Program, Rows, Span};
use crate::machine::{Control, Settings, Stop};
use crate::session::{self, Compiled, Error, Options};
use crate::source::Diagnostic;
use class::Space;
use every::Every;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// The default budget is about this many processor-steps, within the limits below.
const DEFAULT_WORK: u64 = 1 << 29;
const DEFAULT_RUNS: std::ops::RangeInclusive<u64> = 50..=80_000;

/// Without `--max-steps`, a run is taken to be endless once it is this many times as long as the
/// first, and longer than [`LEAST_STEP_LIMIT`].
const STEP_LIMIT_FACTOR: u64 = 1000;
const LEAST_STEP_LIMIT: u64 = 1_000_000;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The input to vary; without it, the first.
    pub input: Option<String>,
    pub class: Option<Class>,
    /// Whether to try every input of the class, and not to search.
    pub all: bool,
    pub maximize: Option<String>,
    pub budget: Option<u64>,
    pub shrinking_budget: Option<u64>,
    pub pattern: Option<String>,
    pub seed: u64,
    pub max_steps: Option<u64>,
}

impl Request {
    /// A search for a failure, with runs that are set up so.
    pub fn of(options: &Options) -> Self {
        let &Options { ref pattern, seed, max_steps, .. } = options;
        Self { pattern: pattern.clone(), seed, max_steps, ..Self::default() }
    }

    /// Whether it is for [`hunt_seeds`]: the program has no input, and nothing is asked about one.
    pub fn is_over_seeds(&self, program: &Program) -> bool {
        let is_about_inputs =
            self.all || self.input.is_some() || self.class.is_some() || self.pattern.is_some();
        program.inputs.is_empty() && !is_about_inputs
    }

    /// Where a run is taken to be endless, if the first took this many steps.
    fn step_limit(&self, steps: u64) -> u64 {
        self.max_steps.unwrap_or(steps.saturating_mul(STEP_LIMIT_FACTOR).max(LEAST_STEP_LIMIT))
    }
}

/// The default budget for runs of this many processors or rows, and steps.
fn affordable_runs(size: usize, steps: u64) -> u64 {
    let work = (size as u64).saturating_mul(steps).max(size as u64).max(1);
    (DEFAULT_WORK / work).clamp(*DEFAULT_RUNS.start(), *DEFAULT_RUNS.end())
}

pub struct Finding {
    pub input: InputId,
    pub class: Class,
    /// The runs of the search, and those spent on shrinking.
    pub runs: u64,
    pub shrinking_runs: u64,
    /// The inputs that were passed over, since they broke an `assume`. They are not in `runs`.
    pub illegal: u64,
    /// The input that fails, or that gives the largest figure; `None` if the search was for a
    /// failure and found none.
    pub rows: Option<Rows>,
    /// A pattern's name, or how else the search came by it.
    pub origin: String,
    pub value: Option<Value>,
    pub failure: Option<Error>,
    pub is_deadlock: bool,
    /// The step limit, if a run hit it.
    pub exceeded: Option<u64>,
    pub bugs: Option<Bugs>,
    pub proof: Option<Proof>,
}

/// Every input of a class was run to its end, and none failed.
pub struct Proof {
    /// What the inputs were, in the plural.
    pub inputs: String,
    /// Whether another seed could make the same inputs run otherwise.
    pub depends_on_seed: bool,
}

/// The runs that met a fault in Mesh itself, which the search passes over.
pub struct Bugs {
    pub runs: u64,
    /// The least of their inputs, which is the same whatever thread came first, and its error.
    pub rows: Rows,
    pub error: Error,
}

/// Is told the runs so far, the budget, and the largest figure.
pub type Progress<'a> = &'a dyn Fn(u64, u64, Option<Value>);

/// Stops early, with the best so far, when `control` interrupts.
pub fn hunt(
    compiled: &Compiled,
    request: &Request,
    control: &Arc<Control>,
    progress: Progress,
) -> Result<Finding, Error> {
    let goal = request.maximize.as_deref().map(|name| figure_named(compiled, name)).transpose()?;
    let mut space = Space::new(compiled, request)?;
    let every = request.all.then(|| Every::of(&mut space, request.class.is_some(), request.budget));
    let every = every.transpose()?;
    let settings = Settings {
        seed: request.seed,
        max_steps: request.max_steps,
        control: control.clone(),
        ..Settings::default()
    };
    let mut arena = Arena {
        compiled,
        space: &space,
        settings,
        bugs: Mutex::default(),
        has_drawn: false.into(),
    };
    arena.settings.max_steps.get_or_insert(LEAST_STEP_LIMIT);
    let steps = arena.trial(&space.start, None).map_or(0, |trial| trial.steps);
    arena.settings.max_steps = Some(request.step_limit(steps));
    let affordable =
        affordable_runs(space.start.len().max(compiled.program().topology.size()), steps);
    let budget = request.budget.unwrap_or(affordable);

    let (best, tried) = match &every {
        Some(every) => every.try_all(&arena, goal.as_ref(), progress),
        None => search::search(&arena, goal.as_ref(), budget, progress),
    };
    let runs = tried.runs - tried.illegal;
    if runs == 0 && tried.illegal > 0 {
        let refusal = session::finish(&mut arena.machine(&space.start), None).error;
        let fact = Diagnostic::new("every input that was tried breaks an `assume`");
        return Err(refusal.unwrap_or(fact.hint("choose another --class").into()));
    }
    let best = best.filter(|best| goal.is_some() || best.trial.failure.is_some());
    let mut finding = Finding {
        input: space.input,
        class: space.class,
        runs,
        shrinking_runs: 0,
        illegal: tried.illegal,
        rows: None,
        origin: String::new(),
        value: None,
        failure: None,
        exceeded: None,
        is_deadlock: false,
        bugs: None,
        proof: None,
    };
    if let Some(mut best) = best {
        // Each try at shrinking an endless run would go on to the limit.
        let is_endless =
            best.trial.failure.is_some() && Some(best.trial.steps) >= arena.settings.max_steps;
        if !is_endless {
            let budget = request.shrinking_budget.unwrap_or(affordable / 8);
            finding.shrinking_runs = shrink::shrink(&arena, goal.as_ref(), &mut best, budget);
        }
        if best.trial.failure.is_some() {
            // An interrupt has ended the search; it must not hide what the search found.
            arena.settings.control = Arc::default();
            finding.failure = session::finish(&mut arena.machine(&best.rows), None).error;
        }
        finding.is_deadlock = best.trial.is_deadlock;
        finding.exceeded = arena.settings.max_steps.filter(|_| is_endless);
        (finding.value, finding.origin) = (best.trial.value, best.origin.into());
        finding.rows = Some(best.rows);
    }
    finding.bugs = arena.bugs.into_inner().unwrap_or_else(PoisonError::into_inner);
    let is_clean = finding.failure.is_none() && finding.bugs.is_none();
    finding.proof =
        every.filter(|every| is_clean && tried.runs == every.count).map(|every| Proof {
            inputs: every.describe(&space),
            depends_on_seed: arena.has_drawn.into_inner()
                || compiled.program().destinations.iter().any(|it| it.depend_on_seed())
                || matches!(
                    compiled.program().topology.kind,
                    Kind::Pram { access: Access::Arbitrary, .. }
                ),
        });
    Ok(finding)
}

fn figure_named(compiled: &Compiled, name: &str) -> Result<Figure, Diagnostic> {
    let mut figures = Figure::all_of(compiled.program());
    figures.retain(|figure| matches!(figure, Figure::Count(_) | Figure::Own(_)));
    let names: Vec<String> = figures.iter().map(Figure::name).collect();
    let found = names.iter().position(|it| it == name).map(|index| figures.swap_remove(index));
    found.ok_or_else(|| {
        let near = closest(name, names.iter().map(String::as_str));
        let hint = near.map_or_else(
            || format!("it has {}", quoted(&names)),
            |it| format!("did you mean `{it}`?"),
        );
        Diagnostic::new(format!("`{}` has no figure `{name}`", compiled.program().name)).hint(hint)
    })
}

/// Runs the program on inputs of the space.
struct Arena<'a> {
    compiled: &'a Compiled,
    space: &'a Space<'a>,
    settings: Settings,
    bugs: Mutex<Option<Bugs>>,
    /// Whether any run has called `random`.
    has_drawn: AtomicBool,
}

#[derive(Clone, Copy, Default)]
struct Tried {
    runs: u64,
    /// Those of the runs whose input broke an `assume`.
    illegal: u64,
}

impl Tried {
    fn count(&mut self, trial: &Trial) {
        self.runs += 1;
        self.illegal += u64::from(trial.is_illegal);
    }
}

#[derive(Clone, Debug, Default)]
struct Trial {
    /// An `assume` refused the input, so it neither fails nor has a value.
    is_illegal: bool,
    /// The check or statement that failed.
    failure: Option<Span>,
    is_deadlock: bool,
    value: Option<Value>,
    steps: u64,
}

impl Trial {
    fn score(&self) -> f64 {
        self.value.map_or(f64::NEG_INFINITY, Value::number)
    }
}

#[derive(Clone)]
struct Candidate {
    rows: Rows,
    trial: Trial,
    origin: &'static str,
}

impl Arena<'_> {
    fn machine(&self, rows: &Rows) -> crate::machine::Machine {
        let mut inputs = self.space.others.clone();
        inputs[self.space.input.index()] = Some(rows.clone());
        self.compiled.machine(inputs, self.settings.clone())
    }

    /// `None` if it was interrupted.
    fn trial(&self, rows: &Rows, figure: Option<&Figure>) -> Option<Trial> {
        let mut machine = self.machine(rows);
        let stop = match session::advance(&mut machine, u64::MAX, None) {
            Ok(stop) => stop,
            Err(error) => {
                self.note_bug(rows, error);
                return Some(Trial::default());
            }
        };
        let is_deadlock = stop.as_ref().is_err_and(|fault| !fault.circle.is_empty());
        let failure = match stop {
            Ok(Stop::Finished) => {
                machine.observations().checks.iter().find(|it| !it.ok).map(|it| it.span)
            }
            Ok(_) => return None,
            Err(fault) if session::refusal(&machine, &fault).is_some() => {
                return Some(Trial { is_illegal: true, ..Trial::default() });
            }
            Err(fault) => Some(fault.diagnostic.labels.first().map_or(Span::default(), |it| it.0)),
        };
        let counts = machine.figures();
        if counts.random_draws > 0 {
            self.has_drawn.store(true, Ordering::Relaxed);
        }
        let value = figure.and_then(|figure| figure.read(&machine, &counts));
        let is_interrupted = self.settings.control.is_interrupted();
        (!is_interrupted).then(|| Trial {
            failure,
            is_deadlock,
            value,
            steps: machine.now(),
            is_illegal: false,
        })
    }

    fn note_bug(&self, rows: &Rows, error: Error) {
        let mut bugs = self.bugs.lock().unwrap_or_else(PoisonError::into_inner);
        let runs = bugs.as_ref().map_or(0, |bugs| bugs.runs) + 1;
        match &mut *bugs {
            Some(known) if known.rows.columns <= rows.columns => known.runs = runs,
            _ => *bugs = Some(Bugs { runs, rows: rows.clone(), error }),
        }
    }
}
