//! The search itself: patterns, then climbers.

use super::dice::Dice;
use super::{Arena, Candidate, Progress, Tried};
use crate::figure::Figure;
use crate::ir::Measure;
use rayon::prelude::*;

/// Fixed, so that the result does not depend on the number of threads.
const CLIMBERS: usize = 8;
/// The most runs that a climber makes before the climbers are compared.
const ROUND: u64 = 128;
/// A climber starts afresh after this many runs per row without a gain.
const PATIENCE_PER_ROW: u64 = 32;

const SEARCHED: &str = "local search";
const RANDOM: &str = "a random input";

struct Climber<'a> {
    dice: Dice,
    /// What it makes large. Without a figure it tries a fresh input every time.
    figure: Option<&'a Figure>,
    current: Option<Candidate>,
    best: Option<Candidate>,
    tried: Tried,
    runs_without_gain: u64,
}

/// The first input that fails, or else the one with the largest `goal`; and the runs made.
pub fn search(
    arena: &Arena,
    goal: Option<&Figure>,
    budget: u64,
    progress: Progress,
) -> (Option<Candidate>, Tried) {
    let mut best = None;
    let mut tried = Tried::default();
    let has_failed =
        |best: &Option<Candidate>| best.as_ref().is_some_and(|it| it.trial.failure.is_some());
    for (origin, rows) in arena.space.patterns(arena.settings.seed) {
        if tried.runs == budget || has_failed(&best) {
            break;
        }
        let Some(trial) = arena.trial(&rows, goal) else { return (best, tried) };
        tried.count(&trial);
        keep_better(&mut best, &Candidate { rows, trial, origin });
        progress(tried.runs, budget, best.as_ref().and_then(|best| best.trial.value));
    }

    let guides = guides(arena);
    let climber = |number: usize| Climber {
        dice: Dice::new(arena.settings.seed, number as u32),
        figure: goal.or((number % 2 == 1).then(|| &guides[number / 2 % guides.len()])),
        current: best.clone().filter(|_| number == 0 && goal.is_some()),
        best: None,
        tried: Tried::default(),
        runs_without_gain: 0,
    };
    let mut climbers: Vec<Climber> = (0..CLIMBERS).map(climber).collect();
    let patterns = tried;
    while tried.runs < budget && !has_failed(&best) && !arena.settings.control.is_interrupted() {
        let runs = tried.runs;
        // Short rounds at first, and where the runs are few, since each may be slow.
        let round = (budget - runs).min(CLIMBERS as u64 * ROUND).min(runs).min(budget.div_ceil(16));
        climbers.par_iter_mut().enumerate().with_max_len(1).for_each(|(number, climber)| {
            let turn = (number as u64 + runs) % CLIMBERS as u64;
            climber.climb(arena, (round + turn) / CLIMBERS as u64);
        });
        for found in climbers.iter().filter_map(|climber| climber.best.as_ref()) {
            if goal.is_some() || found.trial.failure.is_some() {
                keep_better(&mut best, found);
            }
        }
        tried = patterns;
        for climber in &climbers {
            tried.runs += climber.tried.runs;
            tried.illegal += climber.tried.illegal;
        }
        progress(tried.runs, budget, best.as_ref().and_then(|best| best.trial.value));
    }
    if goal.is_none() {
        best.iter_mut().for_each(|best| best.trial.value = None);
    }
    (best, tried)
}

/// A failure beats any figure, and the earlier of two equals stays.
pub fn keep_better(best: &mut Option<Candidate>, other: &Candidate) {
    let is_better = |best: &Candidate| {
        best.trial.failure.is_none()
            && (other.trial.failure.is_some() || other.trial.score() > best.trial.score())
    };
    if !other.trial.is_illegal && best.as_ref().is_none_or(is_better) {
        *best = Some(other.clone());
    }
}

/// The figures whose extremes are likeliest to break a program: those that it bounds, then its load.
fn guides(arena: &Arena) -> Vec<Figure> {
    let program = arena.compiled.program();
    let bounded = Figure::all_of(program).into_iter().filter_map(|figure| match figure {
        Figure::Bound(measure) => Some(measure),
        _ => None,
    });
    let own = Figure::all_of(program).into_iter().filter(|figure| matches!(figure, Figure::Own(_)));
    let queue = Some(Measure::MaxQueue).filter(|_| !program.queues.is_empty());
    bounded.chain(queue).chain([Measure::Steps]).map(Figure::Count).chain(own).collect()
}

impl Climber<'_> {
    fn climb(&mut self, arena: &Arena, runs: u64) {
        let patience = PATIENCE_PER_ROW * arena.space.start.len() as u64;
        for _ in 0..runs {
            if self.figure.is_none() || self.runs_without_gain > patience {
                self.current = None;
            }
            let (rows, origin) = match self.current.as_ref().filter(|it| !it.rows.is_empty()) {
                Some(current) => {
                    let mut rows = current.rows.clone();
                    arena.space.mutate(&mut rows, &mut self.dice);
                    (rows, SEARCHED)
                }
                None => (arena.space.fresh(&mut self.dice), RANDOM),
            };
            let Some(trial) = arena.trial(&rows, self.figure) else { return };
            self.tried.count(&trial);
            let candidate = Candidate { rows, trial, origin };
            keep_better(&mut self.best, &candidate);
            if candidate.trial.failure.is_some() {
                return;
            }
            let before = self.current.as_ref().map(|current| current.trial.score());
            let score = Some(candidate.trial.score());
            self.runs_without_gain = if score > before { 0 } else { self.runs_without_gain + 1 };
            if score >= before {
                self.current = Some(candidate);
            }
        }
    }
}
