//! What may stand where, and how much work is allowed.

use super::*;

use crate::check::modules::PRELUDE;
use std::hash::BuildHasher;

impl<'a> Checker<'a> {
    pub fn with<T>(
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
    pub fn sealed<T>(&mut self, why: Purity, run: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, targets) = (self.names.serials(), self.flow.targets());
        let seal = |mode: &mut Mode| {
            mode.pure = Some(match (why, mode.pure) {
                (Purity::Expression, Some(outer)) => outer,
                _ => why,
            });
            (mode.first_assignable, mode.first_target) = (variables, targets);
        };
        self.with(seal, run)
    }

    pub fn in_rule(&self) -> bool {
        self.mode.code != Code::Controller
    }

    /// Whether the code being evaluated is sure to run, so that a failure is known now.
    pub fn is_certain(&self) -> bool {
        self.flow.level() == 0
    }

    pub fn site(&self, span: Span) -> Site {
        rustc_hash::FxBuildHasher.hash_one((self.mode.path, span))
    }

    /// The place that a run-time error should name: never one inside the prelude.
    pub fn shown(&self, span: Span) -> Span {
        if span.file == PRELUDE { self.mode.caller } else { span }
    }

    /// Refuses where nothing may change. `what` completes "cannot …".
    pub fn may_act(&mut self, span: Span, what: &str) -> Res<()> {
        self.flow.note_change();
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

    pub fn impure<T>(&self, span: Span, what: &str, why: Purity) -> Res<T> {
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
    pub fn controller_only(&mut self, span: Span, what: &str) -> Res<()> {
        self.may_act(span, &format!("use {what}"))?;
        if self.in_rule() {
            let message = format!("{what} cannot stand inside a rule");
            return error(span, message, "move it out of the enclosing `each`, `step` or `route`");
        }
        Ok(())
    }

    /// Admits a statement that only rules have.
    pub fn rule_only(&mut self, span: Span, what: &str) -> Res<()> {
        self.may_act(span, &format!("use {what}"))?;
        if !self.in_rule() {
            let message = format!("{what} runs at a processor, not in the controller");
            return error(span, message, "put it inside `each { … }`");
        }
        Ok(())
    }

    pub fn burn(&mut self, fuel: u64, span: Span) -> Res<()> {
        self.budget.charge(fuel);
        if self.budget.is_exhausted() {
            return self.budget.refuse(self.shown(span));
        }
        Ok(())
    }
}
