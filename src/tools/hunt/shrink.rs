//! Makes an input as plain as it can be while it fails in the same place, or keeps its figure.
//!
//! Plain means: in a permutation, rows in ascending order; among values, zeros and small numbers; in
//! a list, each node followed by the next. Rows are made plain in ever shorter stretches.
//! A deadlock is told by the packets that make it, so there all others are left out instead.

use super::class::{Class, Space};
use super::{Arena, Candidate};
use crate::figure::Figure;
use crate::ir::{InputTarget, Rows, Type, Unary, Word};
use std::ops::Range;

/// Returns the runs that it made, at most `budget`.
pub fn shrink(arena: &Arena, goal: Option<&Figure>, best: &mut Candidate, budget: u64) -> u64 {
    let space = arena.space;
    let plain = plainest(space, &best.rows);
    let mut shrinker = Shrinker { arena, goal, best, runs: 0, budget };
    let is_queue =
        matches!(space.program().inputs[space.input.index()].target, InputTarget::Queue(_));
    if is_queue && shrinker.best.trial.is_deadlock {
        shrinker.leave_out_packets();
        return shrinker.runs;
    }
    loop {
        let before = shrinker.best.rows.clone();
        let count = before.len();
        let mut length = count.next_power_of_two();
        while length > 0 {
            for start in (0..count).step_by(length) {
                shrinker.attempt(|rows| {
                    simplify(space, rows, &plain, start..count.min(start + length))
                });
            }
            length /= 2;
        }
        if space.class == Class::Values {
            shrinker.lower_values();
        }
        if shrinker.best.rows == before || shrinker.runs == shrinker.budget {
            return shrinker.runs;
        }
    }
}

struct Shrinker<'a> {
    arena: &'a Arena<'a>,
    goal: Option<&'a Figure>,
    best: &'a mut Candidate,
    runs: u64,
    budget: u64,
}

impl Shrinker<'_> {
    /// Keeps the change if the input still does what it did.
    fn attempt(&mut self, change: impl FnOnce(&mut Rows)) -> bool {
        if self.runs == self.budget {
            return false;
        }
        let mut rows = self.best.rows.clone();
        change(&mut rows);
        if rows == self.best.rows {
            return false;
        }
        let Some(trial) = self.arena.trial(&rows, self.goal) else {
            self.budget = self.runs;
            return false;
        };
        self.runs += 1;
        let old = &self.best.trial;
        let is_kept = !trial.is_illegal
            // Which of a circle's statements is blamed is a matter of chance.
            && if old.is_deadlock { trial.is_deadlock } else { trial.failure == old.failure }
            && (old.failure.is_some() || trial.score() >= old.score());
        if is_kept {
            (self.best.rows, self.best.trial) = (rows, trial);
        }
        is_kept
    }

    /// Until no single packet can go.
    fn leave_out_packets(&mut self) {
        let count = self.best.rows.len();
        let per = count.div_ceil(self.arena.space.program().topology.size());
        self.best
            .rows
            .sources
            .get_or_insert_with(|| (0..count).map(|row| (row / per) as u32).collect());
        let mut length = count.div_ceil(2);
        while self.runs < self.budget {
            let before = self.best.rows.len();
            // From the end, so that the rows still to be tried keep their places.
            for start in (0..before).step_by(length).rev() {
                self.attempt(|rows| {
                    let stretch = start..rows.len().min(start + length);
                    rows.columns.iter_mut().for_each(|column| _ = column.drain(stretch.clone()));
                    rows.sources.iter_mut().for_each(|sources| _ = sources.drain(stretch.clone()));
                });
            }
            if length == 1 && self.best.rows.len() == before {
                return;
            }
            length = length.div_ceil(2);
        }
    }

    /// Tries ranks in place of the values, and then a smaller number in place of each value.
    fn lower_values(&mut self) {
        let space = self.arena.space;
        let distinct = |rows: &Rows| {
            let mut values = rows.columns[0].clone();
            values.sort_unstable_by_key(|&value| order(space.first_type(), value));
            values.dedup();
            values
        };
        let values = distinct(&self.best.rows);
        let ranks: rustc_hash::FxHashMap<Word, Word> = values.into_iter().zip(0..).collect();
        self.attempt(|rows| rows.columns[0].iter_mut().for_each(|it| *it = space.word(ranks[it])));
        for old in distinct(&self.best.rows) {
            let size = if space.first_type() == Type::Float {
                f64::from_bits(old as u64) as Word
            } else {
                old
            };
            let smaller = [0, size.signum(), size / 2, size - size.signum()];
            smaller.into_iter().any(|new| {
                self.attempt(|rows| {
                    rows.columns[0]
                        .iter_mut()
                        .filter(|it| **it == old)
                        .for_each(|it| *it = space.word(new));
                })
            });
        }
    }
}

fn order(ty: Type, word: Word) -> Word {
    if ty == Type::Float { Unary::FloatOrder.flagged(word).0 } else { word }
}

/// The plainest input of the class, as far as it is known beforehand.
fn plainest(space: &Space, rows: &Rows) -> Rows {
    let mut plain = rows.clone();
    match space.class {
        Class::Permutation => {
            plain.columns[0].sort_unstable_by_key(|&it| order(space.first_type(), it))
        }
        Class::Values => plain.columns[0].fill(0),
        Class::Links => {}
        Class::Drawn => {
            let size = |rows: &Rows, k: usize| -> Vec<u64> {
                rows.columns.iter().map(|column| column[k].unsigned_abs()).collect()
            };
            let is_alike = |it: &&Rows| it.sources == rows.sources && it.len() == rows.len();
            for sample in space.samples.iter().filter(is_alike) {
                for k in 0..rows.len() {
                    if size(sample, k) < size(&plain, k) {
                        copy_row(&mut plain, sample, k);
                    }
                }
            }
        }
    }
    plain
}

fn copy_row(to: &mut Rows, from: &Rows, k: usize) {
    to.columns.iter_mut().zip(&from.columns).for_each(|(to, from)| to[k] = from[k]);
}

fn simplify(space: &Space, rows: &mut Rows, plain: &Rows, stretch: Range<usize>) {
    match space.class {
        Class::Values | Class::Drawn => stretch.for_each(|k| copy_row(rows, plain, k)),
        Class::Permutation => {
            let wanted = &plain.columns[0];
            let mut astray: rustc_hash::FxHashMap<Word, Vec<usize>> = Default::default();
            for (k, &value) in
                rows.columns[0].iter().enumerate().filter(|(k, it)| **it != wanted[*k])
            {
                astray.entry(value).or_default().push(k);
            }
            for k in stretch {
                let displaced = rows.columns[0][k];
                let holders = astray.entry(wanted[k]).or_default();
                let holds =
                    |&from: &usize| rows.columns[0][from] == wanted[k] && wanted[from] != wanted[k];
                if displaced != wanted[k]
                    && let Some(from) = std::iter::from_fn(|| holders.pop()).find(holds)
                {
                    space.trade(rows, k, from);
                    astray.entry(displaced).or_default().push(from);
                }
            }
        }
        // Renumbering scans every link, so only single rows are tried.
        Class::Links if stretch.len() == 1 => {
            let (k, ahead) = (stretch.start, rows.columns[0][stretch.start] as usize);
            if ahead > k + 1 {
                space.trade(rows, k + 1, ahead);
            }
        }
        Class::Links => {}
    }
}
