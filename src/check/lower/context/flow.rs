//! The constructs around the code being evaluated: those that decide whether it runs, and those
//! that a jump may leave.

use super::{Blame, Variable};
use crate::check::value::Value;
use std::rc::Rc;

#[derive(Default)]
pub struct Flow<'a> {
    /// The constructs whose code runs conditionally or repeatedly, outermost first.
    regions: Vec<Blame>,
    targets: Vec<Target<'a>>,
    /// The calls under way, outermost first.
    pub calls: Vec<crate::source::Span>,
    /// Travels outwards with `Stop::Jump`.
    returned: Option<Value<'a>>,
    terms: u64,
    changes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    Break,
    Continue,
    Return,
}

pub struct Target<'a> {
    exit: Exit,
    /// The regions around it.
    pub level: usize,
    /// Present if an IR loop stands for it.
    pub emitted: Option<Emitted<'a>>,
    /// The targets beyond it that jumps pass it for.
    passing: Vec<usize>,
}

#[derive(Clone)]
pub struct Emitted<'a> {
    /// Whether a jump to it is under way.
    pub flag: Rc<Variable<'a>>,
    pub result: Rc<Variable<'a>>,
}

impl<'a> Flow<'a> {
    /// The number of enclosing regions.
    pub fn level(&self) -> usize {
        self.regions.len()
    }

    pub fn enter_region(&mut self, blame: Blame) {
        self.regions.push(blame);
    }

    pub fn leave_region(&mut self) {
        self.regions.pop();
    }

    /// What keeps it from being known whether code runs, for the regions inside `level`.
    pub fn blame_inside(&self, level: usize) -> Option<Blame> {
        self.regions[level..].iter().copied().min()
    }

    /// The innermost rolled loop, or else the run.
    pub fn innermost_loop(&self) -> Blame {
        let loops = self.regions.iter().filter(|blame| matches!(blame, Blame::Loop(_)));
        loops.max().copied().unwrap_or(Blame::Run)
    }

    /// The number of enclosing targets, which is also the index of the next.
    pub fn targets(&self) -> usize {
        self.targets.len()
    }

    pub fn target(&self, index: usize) -> &Target<'a> {
        &self.targets[index]
    }

    pub fn nearest_target(&self, exit: Exit) -> Option<usize> {
        self.targets.iter().rposition(|target| target.exit == exit)
    }

    pub fn enter_target(&mut self, exit: Exit, emitted: Option<Emitted<'a>>) {
        self.targets.push(Target { exit, level: self.level(), emitted, passing: Vec::new() });
    }

    /// Gives the outer targets that jumps have passed this one for.
    pub fn leave_target(&mut self) -> Vec<usize> {
        self.targets.pop().map(|target| target.passing).unwrap_or_default()
    }

    /// Notes a jump to a target in the IR loops that it passes, and gives whether there are any.
    pub fn pass_loops_up_to(&mut self, index: usize) -> bool {
        let mut passes = false;
        for between in self.targets[index + 1..].iter_mut().filter(|it| it.emitted.is_some()) {
            passes = true;
            if !between.passing.contains(&index) {
                between.passing.push(index);
            }
        }
        passes
    }

    pub fn set_returned(&mut self, value: Value<'a>) {
        self.returned = Some(value);
    }

    pub fn take_returned(&mut self) -> Value<'a> {
        self.returned.take().unwrap_or(Value::Unit)
    }

    /// Rises with each value that is not static.
    pub fn terms(&self) -> u64 {
        self.terms
    }

    pub fn note_term(&mut self) {
        self.terms += 1;
    }

    pub fn forget_terms_since(&mut self, terms: u64) {
        self.terms = terms;
    }

    /// Rises with each statement that may change what an expression reads.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn note_change(&mut self) {
        self.changes += 1;
    }
}
