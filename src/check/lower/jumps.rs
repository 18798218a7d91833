//! `break`, `continue` and `return`.
//!
//! A jump with no run-time condition before it is simply taken. The IR has only `Break`, so a target
//! that is left conditionally is wrapped in a loop that runs once, and a flag carries the jump
//! through the loops between.

use super::emit::Body;
use super::*;

pub struct Target<'a> {
    exit: Exit,
    level: usize,
    /// Present if an IR loop stands for it.
    emitted: Option<Emitted<'a>>,
}

struct Emitted<'a> {
    /// Whether a jump to it is under way.
    flag: Rc<Variable<'a>>,
    result: Rc<Variable<'a>>,
    /// The targets beyond it that jumps pass it for.
    passing: Vec<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn is_guarded(&self, exit: Exit, span: Span) -> bool {
        !self.memo.guarded.is_empty()
            && self.memo.guarded.contains(&(self.site(span) ^ exit as u64))
    }

    /// Evaluates code that a jump may leave. A `return` gives its value.
    pub(super) fn target(
        &mut self,
        exit: Exit,
        span: Span,
        mut build: impl FnMut(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        if self.is_guarded(exit, span) {
            return self.wrapped_target(exit, span, &mut build);
        }
        let (index, rolled) = (self.targets.len(), self.rolled.len() as u32);
        self.targets.push(Target { exit, level: self.regions.len(), emitted: None });
        let result = build(self);
        self.targets.pop();
        match result {
            Err(Stop::Jump(to)) if to == index => {
                Ok(std::mem::replace(&mut self.returned, Value::Unit))
            }
            Err(Stop::Guard(to)) if to == index => {
                self.memo.guarded.insert(self.site(span) ^ exit as u64);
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
        let loops = self.regions.iter().filter(|blame| matches!(blame, Blame::Loop(_)));
        let blame = loops.max().copied().unwrap_or(Blame::Run);
        self.ir_loop(exit, span, blame, once, |this, body| this.emit_loop(span, body))
    }

    /// Builds the body of an IR loop, which `emit` then emits, and lets outer jumps go on after it.
    pub(super) fn ir_loop(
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
            let emitted =
                Emitted { flag: flag.clone(), result: result.clone(), passing: Vec::new() };
            this.targets.push(Target { exit, level: this.regions.len(), emitted: Some(emitted) });
            let (body, built) = this.collect(&mut *build);
            let passing = this.targets.pop().and_then(|target| target.emitted).map(|e| e.passing);
            match built {
                Ok(()) | Err(Stop::Diverged) => Ok((body, passing.unwrap_or_default())),
                Err(stop) => Err(stop),
            }
        })?;
        emit(self, body);
        for target in passing {
            let flag = self.targets[target].emitted.as_ref().map(|emitted| emitted.flag.value());
            let under_way = self.as_scalar(&flag.unwrap_or(Value::Never), span)?;
            self.emit_break_if(span, &under_way);
        }
        Ok(match result.value() {
            Value::Never => Value::Unit,
            value => value,
        })
    }

    pub(super) fn jump<T>(&mut self, exit: Exit, value: Value<'a>, span: Span) -> Res<T> {
        let Some(index) = self.targets.iter().rposition(|target| target.exit == exit) else {
            return misplaced(exit, span);
        };
        if index < self.mode.first_target {
            if let Some(why @ context::Purity::LocalBranch(_)) = self.mode.pure {
                return self.impure(span, "jump", why);
            }
            return misplaced(exit, span);
        }
        let Some(Emitted { flag, result, .. }) = &self.targets[index].emitted else {
            if self.regions.len() > self.targets[index].level {
                return Err(Stop::Guard(index));
            }
            self.returned = value;
            return Err(Stop::Jump(index));
        };
        let (flag, result) = (flag.clone(), result.clone());
        if !matches!(value, Value::Unit) {
            if value.shape().is_none() {
                return self.not_storable(&value, span);
            }
            self.update(&result, &[], value, span, span)?;
        }
        let mut passes = false;
        for between in self.targets[index + 1..].iter_mut().filter_map(|t| t.emitted.as_mut()) {
            passes = true;
            if !between.passing.contains(&index) {
                between.passing.push(index);
            }
        }
        if passes {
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
