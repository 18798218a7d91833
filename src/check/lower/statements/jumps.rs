//! `break`, `continue` and `return`.
//!
//! A jump with no run-time condition before it is simply taken. The IR has only `Break`, so a target
//! that is left conditionally is wrapped in a loop that runs once, and a flag carries the jump
//! through the loops between.

use super::*;

impl<'a> Checker<'a> {
    pub fn is_guarded(&self, exit: Exit, span: Span) -> bool {
        self.lessons.is_guarded(exit, || self.site(span))
    }

    /// Evaluates code that a jump may leave. A `return` gives its value.
    pub fn target(
        &mut self,
        exit: Exit,
        span: Span,
        mut build: impl FnMut(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        if self.is_guarded(exit, span) {
            return self.wrapped_target(exit, span, &mut build);
        }
        let (index, rolled) = (self.flow.targets(), self.lessons.rolled());
        self.flow.enter_target(exit, None);
        let result = build(self);
        self.flow.leave_target();
        match result {
            Err(Stop::Jump(to)) if to == index => Ok(self.flow.take_returned()),
            Err(Stop::Guard(to)) if to == index => {
                self.lessons.guard(exit, self.site(span));
                Err(Stop::Redo(rolled))
            }
            _ => result,
        }
    }

    fn wrapped_target(
        &mut self,
        exit: Exit,
        span: Span,
        build: &mut dyn FnMut(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        let once = &mut |this: &mut Self| {
            let value = build(this)?;
            this.jump(exit, value, span)
        };
        // Blaming an enclosing loop is right if the jump's condition depends on it, and else harmless.
        let blame = self.flow.innermost_loop();
        self.ir_loop(exit, span, blame, once, |this, body| this.emit_loop(span, body))
    }

    /// Builds the body of an IR loop, which `emit` then emits, and lets outer jumps go on after it.
    pub fn ir_loop(
        &mut self,
        exit: Exit,
        span: Span,
        blame: Blame,
        build: &mut dyn FnMut(&mut Self) -> Res<()>,
        emit: impl FnOnce(&mut Self, Body),
    ) -> Res<Value<'a>> {
        let flag = self.variable(span, Kind::Let, Scalar::FALSE.into());
        let result = self.variable(span, Kind::Let, Value::Never);
        let (body, passing) = self.region(span, blame, |this| {
            let emitted = Emitted { flag: flag.clone(), result: result.clone() };
            this.flow.enter_target(exit, Some(emitted));
            let (body, built) = this.collect(&mut *build);
            let passing = this.flow.leave_target();
            match built {
                Ok(()) | Err(Stop::Diverged) => Ok((body, passing)),
                Err(stop) => Err(stop),
            }
        })?;
        emit(self, body);
        for target in passing {
            let flag =
                self.flow.target(target).emitted.as_ref().map(|emitted| emitted.flag.value());
            let under_way = self.as_scalar(&flag.unwrap_or(Value::Never), span)?;
            self.emit_break_if(span, &under_way);
        }
        Ok(match result.value() {
            Value::Never => Value::Unit,
            value => value,
        })
    }

    pub fn jump<T>(&mut self, exit: Exit, value: Value<'a>, span: Span) -> Res<T> {
        let Some(index) = self.flow.nearest_target(exit) else {
            return misplaced(exit, span);
        };
        if index < self.mode.first_target {
            if let Some(why @ Purity::LocalBranch(_)) = self.mode.pure {
                return self.impure(span, "jump", why);
            }
            return misplaced(exit, span);
        }
        let Some(Emitted { flag, result }) = self.flow.target(index).emitted.clone() else {
            if self.flow.level() > self.flow.target(index).level {
                return Err(Stop::Guard(index));
            }
            self.flow.set_returned(value);
            return Err(Stop::Jump(index));
        };

        if !matches!(value, Value::Unit) {
            if value.shape().is_none() {
                return self.not_storable(&value, span);
            }
            self.update(&result, &[], value, span, span)?;
        }
        if self.flow.pass_loops_up_to(index) {
            self.update(&flag, &[], Scalar::TRUE.into(), span, span)?;
        }
        self.emit_break(span);
        Err(Stop::Diverged)
    }
}

fn misplaced<T>(exit: Exit, span: Span) -> Res<T> {
    let (word, what) = match exit {
        Exit::Break => ("break", "loop"),
        Exit::Continue => ("continue", "loop"),
        Exit::Return => ("return", "`fn` or `proc`"),
    };
    let hint = "no jump leaves a rule, a `copy`, a function or a branch of `together`; use `if` to skip code";
    error(span, format!("this `{word}` has no {what} to leave"), hint)
}
