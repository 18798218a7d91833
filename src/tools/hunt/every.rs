//! Every input of a small class, numbered, so that threads can share them and agree on the first.

use super::class::{Class, Space};
use super::search::keep_better;
use super::{Arena, Candidate, Progress, Tried};
use crate::data::Pattern;
use crate::figure::Figure;
use crate::ir::{Rows, Type, Word};
use crate::source::Diagnostic;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Without `--budget`: a little over 11!, and some minutes of the smallest runs.
const MAX_INPUTS: u64 = 50_000_000;
/// Keys take all values by default only up to this many inputs; 7⁷ is within it.
const FEW_INPUTS: u64 = 1_000_000;
/// The runs between two looks at what they found.
const ROUND: u64 = 4096;

pub struct Every {
    kind: Kind,
    pub count: u64,
}

enum Kind {
    /// Every order of these distinct rows, each of which occurs so often.
    Orders(Vec<(Vec<Word>, u64)>),
    /// Every numbering of a linked structure's nodes.
    Numberings,
    /// In each row, every value below this.
    Values(u64),
}

impl Every {
    /// Keys whose class was not chosen, and whose values are too many, get all their orders.
    pub fn of(space: &mut Space, is_chosen: bool, budget: Option<u64>) -> Result<Self, Diagnostic> {
        let limit = budget.unwrap_or(MAX_INPUTS);
        let mut kind = Kind::of(space)?;
        let rows = space.start.len();
        let is_few = kind.count(rows).is_some_and(|count| count <= FEW_INPUTS.min(limit));
        let is_key = matches!(space.first_type(), Type::Int | Type::Float);
        if space.class == Class::Values && is_key && !is_chosen && !is_few {
            space.class = Class::Permutation;
            kind = Kind::of(space)?;
        }
        match kind.count(rows) {
            Some(count) if count <= limit => Ok(Self { kind, count }),
            count => {
                let count = count.map_or("over 10^19".into(), |count| count.to_string());
                let what = kind.describe(space);
                let fact = format!("there are {count} {what}, and the limit is {limit}");
                Err(Diagnostic::new(fact).hint(
                    "choose a smaller size with -p, raise the limit with --budget, or leave out --all",
                ))
            }
        }
    }

    pub fn describe(&self, space: &Space) -> String {
        self.kind.describe(space)
    }

    /// The first input that fails, or else the first with the largest `goal`; and the runs made.
    pub fn try_all(
        &self,
        arena: &Arena,
        goal: Option<&Figure>,
        progress: Progress,
    ) -> (Option<Candidate>, Tried) {
        let mut best = None;
        let mut tried = Tried::default();
        while tried.runs < self.count {
            let runs = tried.runs;
            let run = |number| arena.trial(&self.input(arena.space, number), goal);
            // Short rounds at first, since a wrong program's runs may all last to the step limit.
            let round = runs..self.count.min(runs + runs.clamp(1, ROUND));
            for trial in round.into_par_iter().map(run).collect::<Vec<_>>() {
                let Some(trial) = trial else { return (best, tried) };
                let number = tried.runs;
                tried.count(&trial);
                let has_failed = trial.failure.is_some();
                if has_failed || goal.is_some() {
                    let rows = self.input(arena.space, number);
                    keep_better(
                        &mut best,
                        &Candidate { rows, trial, origin: "trying each in turn" },
                    );
                }
                if has_failed {
                    return (best, tried);
                }
            }
            progress(tried.runs, self.count, best.as_ref().and_then(|best| best.trial.value));
        }
        (best, tried)
    }

    fn input(&self, space: &Space, mut number: u64) -> Rows {
        let mut rows = space.start.clone();
        let len = rows.len();
        match &self.kind {
            Kind::Values(values) => {
                for value in rows.columns[0].iter_mut().rev() {
                    *value = space.word((number % values) as Word);
                    number /= values;
                }
            }
            Kind::Numberings => {
                for row in 1..len {
                    let choices = row as u64 + 1;
                    space.trade(&mut rows, row, row - (number % choices) as usize);
                    number /= choices;
                }
            }
            Kind::Orders(distinct) => {
                let mut left: Vec<u64> = distinct.iter().map(|(_, times)| *times).collect();
                let mut orders = self.count;
                for row in 0..len {
                    for ((values, _), left) in distinct.iter().zip(&mut left) {
                        // Of the orders that remain, so many have these values in this row.
                        let share = u128::from(orders) * u128::from(*left) / (len - row) as u128;
                        if number >= share as u64 {
                            number -= share as u64;
                            continue;
                        }
                        orders = share as u64;
                        *left -= 1;
                        rows.columns.iter_mut().zip(values).for_each(|(to, &it)| to[row] = it);
                        break;
                    }
                }
            }
        }
        rows
    }
}

impl Kind {
    fn of(space: &Space) -> Result<Self, Diagnostic> {
        let start = &space.start;
        let size = space.program().topology.size() as u64;
        Ok(match (space.class, space.first_type(), space.pattern.map(|it| it.0)) {
            (Class::Permutation, ..) => {
                let mut distinct = BTreeMap::new();
                for row in 0..start.len() {
                    let values: Vec<Word> = start.columns.iter().map(|it| it[row]).collect();
                    *distinct.entry(values).or_default() += 1;
                }
                Self::Orders(distinct.into_iter().collect())
            }
            (Class::Links, ..) => Self::Numberings,
            (Class::Values, Type::Bool, _) | (Class::Drawn, _, Some(Pattern::ZeroOne)) => {
                Self::Values(2)
            }
            (Class::Values, Type::Node, _) | (Class::Drawn, _, Some(Pattern::Uniform)) => {
                Self::Values(size)
            }
            (Class::Values, ..) => Self::Values(start.len() as u64),
            (Class::Drawn, ..) => {
                return Err(Diagnostic::new("cannot list all that the default input might draw")
                    .hint("choose --class permutation or --class values"));
            }
        })
    }

    fn count(&self, rows: usize) -> Option<u64> {
        match self {
            Self::Values(values) => values.checked_pow(rows.try_into().ok()?),
            Self::Numberings => (1..=rows as u64).try_fold(1, u64::checked_mul),
            Self::Orders(distinct) => {
                // The multinomial, a row at a time, so that every division is exact.
                let repeats = distinct.iter().flat_map(|(_, times)| 1..=*times);
                (1u128..).zip(repeats).try_fold(1u64, |count, (row, repeat)| {
                    (u128::from(count) * row / u128::from(repeat)).try_into().ok()
                })
            }
        }
    }

    fn describe(&self, space: &Space) -> String {
        match self {
            Self::Orders(_) => "permutations".into(),
            Self::Numberings => "numberings of one linked structure".into(),
            Self::Values(values) if space.start.columns.len() == 1 => {
                format!("inputs with values from 0 to {}", values - 1)
            }
            Self::Values(values) => format!("inputs with first fields from 0 to {}", values - 1),
        }
    }
}
