//! The ways of weakening a task that show only once its calls are inlined.

use super::*;

impl<'a> Checker<'a> {
    /// Called from an observer, an answer would see the whole machine for free, and decide a check.
    /// Called from these declarations, it would choose its own problem.
    pub fn keep_answer_in_place(&self, function: &Function<'a>, call: Span) -> Res<()> {
        let (Callee::Fn(code) | Callee::Proc(code)) = function.code else { return Ok(()) };
        if self.mode.in_answer || !self.job.modules.is_of_answer(code.name.span.file) {
            return Ok(());
        }
        let running = self.job.statements.iter().find(|stmt| stmt.span == self.top.running);
        let what = match running.map(|stmt| &stmt.kind) {
            _ if self.mode.observing => "a check or another observer",
            Some(StmtKind::Param { .. } | StmtKind::Const { .. }) => "a parameter or constant",
            Some(StmtKind::Machine(_)) => "the machine",
            Some(StmtKind::State(state)) if state.input => "the input",
            _ => return Ok(()),
        };
        error(
            call,
            format!("the task calls `{}` for {what}, where an answer has no say", code.name.text),
            "in the task, keep what the answer gives in a `var`, and check that",
        )
    }

    /// A task's `let` names something that it relies on, such as the order to sort into.
    pub fn keep_answer_from_assigning(&self, variable: &Variable<'a>, span: Span) -> Res<()> {
        let modules = self.job.modules;
        let is_forbidden = self.mode.in_answer
            && variable.kind == Kind::Let
            && self.names.is_top_level(variable.span)
            && modules.is_program(variable.span.file)
            && !modules.is_program(span.file);
        if !is_forbidden {
            return Ok(());
        }
        error(
            span,
            format!(
                "an answer cannot change `{}`, a `let` of the task",
                self.source(variable.span)
            ),
            "work on a copy; a task that wants it changed declares it with `var`",
        )
    }
}
