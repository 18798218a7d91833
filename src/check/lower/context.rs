//! Where the evaluator stands, and so what it allows.

use super::*;
use crate::check::limits::{MAX_EVALUATION, MAX_PROGRAM_SIZE};
use crate::check::modules::PRELUDE;
use std::hash::BuildHasher;

/// The kind of code being emitted. All but the controller's is made of statements.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Code {
    #[default]
    Controller,
    /// An expression that the controller needs.
    Term,
    Each,
    Step,
    Itinerary,
}

/// What `E@link` may do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    #[default]
    Nowhere,
    Step,
    Hop,
    /// This is the E.
    Offer,
}

/// Why nothing may change here.
#[derive(Clone, Copy, Debug)]
pub enum Purity {
    Function,
    Expression,
    /// A branch of the controller on this local condition.
    LocalBranch(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Exit {
    Break,
    Continue,
    Return,
}

/// What is asked of an expression or block.
#[derive(Clone, Copy)]
pub struct Want {
    pub value: bool,
    /// The jump that its end amounts to.
    pub exit: Option<Exit>,
}

impl Want {
    pub const VALUE: Self = Self { value: true, exit: None };
    pub const NOTHING: Self = Self { value: false, exit: None };
}

/// The E of `E@link` or `E@at(V)`, which another processor evaluates.
#[derive(Clone, Copy)]
pub struct Elsewhere {
    /// Variables from this one on are the other processor's.
    pub first_variable: u32,
    /// The block of statements that is still this processor's.
    pub home: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub code: Code,
    pub reach: Reach,
    pub pure: Option<Purity>,
    pub observing: bool,
    /// Inside `initial(…)`.
    pub initial: bool,
    pub elsewhere: Option<Elsewhere>,
    /// Variables below this cannot be assigned.
    pub first_assignable: u32,
    /// Targets below this cannot be jumped to.
    pub first_target: usize,
    /// The regions that enclosed the current rule or term.
    pub outer_regions: usize,
    /// The product of the lengths of the enclosing loops that were unrolled for being short.
    pub copies: usize,
    pub calls: usize,
    /// A hash of the calls that led here.
    pub path: Site,
    /// The latest call made from outside the prelude.
    pub caller: Span,
    pub journey: Option<route::Journey>,
}

impl<'a> Checker<'a> {
    pub(super) fn with<T>(
        &mut self,
        change: impl FnOnce(&mut Mode),
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.mode;
        change(&mut self.mode);
        let result = run(self);
        self.mode = outer;
        result
    }

    /// Lets `run` assign only its own variables, and jump only within itself.
    pub(super) fn sealed<T>(&mut self, why: Purity, run: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, targets) = (self.counts.variables, self.targets.len());
        let seal = |mode: &mut Mode| {
            mode.pure = Some(match (why, mode.pure) {
                (Purity::Expression, Some(outer)) => outer,
                _ => why,
            });
            (mode.first_assignable, mode.first_target) = (variables, targets);
        };
        self.with(seal, run)
    }

    pub(super) fn in_rule(&self) -> bool {
        self.mode.code != Code::Controller
    }

    /// Whether the code being evaluated is sure to run, so that a failure is known now.
    pub(super) fn is_certain(&self) -> bool {
        self.regions.is_empty()
    }

    pub(super) fn site(&self, span: Span) -> Site {
        rustc_hash::FxBuildHasher.hash_one((self.mode.path, span))
    }

    /// The place that a run-time error should name: never one inside the prelude.
    pub(super) fn shown(&self, span: Span) -> Span {
        if span.file == PRELUDE { self.mode.caller } else { span }
    }

    /// Refuses where nothing may change. `what` completes "cannot …".
    pub(super) fn may_act(&mut self, span: Span, what: &str) -> Res<()> {
        self.counts.changes += 1;
        if self.mode.observing {
            let hint =
                "`check`, `figure`, `print` and `output` only look; make the change before them";
            return error(span, format!("an observer cannot {what}"), hint);
        }
        match self.mode.pure {
            None => Ok(()),
            Some(why) => self.impure(span, what, why),
        }
    }

    pub(super) fn impure<T>(&self, span: Span, what: &str, why: Purity) -> Res<T> {
        match why {
            Purity::Function => {
                error(span, format!("a `fn` cannot {what}"), "return a value, or make it a `proc`")
            }
            Purity::Expression => error(
                span,
                format!("this expression cannot {what}"),
                "it only computes a value; do this in a statement of its own",
            ),
            Purity::LocalBranch(condition) => Err(Diagnostic::at(
                condition,
                "the controller cannot branch on a local value",
            )
            .label(span, "not every processor would get here")
            .hint("put the `if` inside `each` or `step`, or test `anywhere(…)` or `everywhere(…)`")
            .into()),
        }
    }

    /// Admits a statement that only the controller has.
    pub(super) fn controller_only(&mut self, span: Span, what: &str) -> Res<()> {
        self.may_act(span, &format!("use {what}"))?;
        if self.in_rule() {
            let message = format!("{what} cannot stand inside a rule");
            return error(span, message, "move it out of the enclosing `each`, `step` or `route`");
        }
        Ok(())
    }

    /// Admits a statement that only rules have.
    pub(super) fn rule_only(&mut self, span: Span, what: &str) -> Res<()> {
        self.may_act(span, &format!("use {what}"))?;
        if !self.in_rule() {
            let message = format!("{what} runs at a processor, not in the controller");
            return error(span, message, "put it inside `each { … }`");
        }
        Ok(())
    }

    pub(super) fn burn(&mut self, fuel: u64, span: Span) -> Res<()> {
        self.memo.fuel_spent += fuel;
        if self.memo.fuel_spent > MAX_EVALUATION || self.counts.size > MAX_PROGRAM_SIZE {
            return self.exhausted(span);
        }
        Ok(())
    }

    #[cold]
    pub(super) fn exhausted<T>(&self, span: Span) -> Res<T> {
        let span = self.shown(span);
        if self.memo.fuel_spent > MAX_EVALUATION {
            return fatal(
                span,
                format!("this takes more than {MAX_EVALUATION} operations before the run"),
                "look for a loop or recursion that never ends, or move the work into `each`",
            );
        }
        fatal(
            span,
            format!("the program unrolls to more than {MAX_PROGRAM_SIZE} operations"),
            "calls are inlined, and a loop is unrolled when a view, a size or a name depends on it",
        )
    }
}
