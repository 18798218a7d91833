//! Blocks and statements.

mod assign;
pub mod branches;
mod jumps;
pub mod loops;
mod together;

use super::*;
use crate::check::lower::expressions::text;

use crate::check::resolve::declared_names;
use ast::StmtKind;

impl<'a> Checker<'a> {
    pub fn block(&mut self, block: &'a ast::Block, want: Want) -> Res<Value<'a>> {
        self.scope(block.span, None, |this| this.statements(&block.stmts, want))
    }

    pub fn statements(&mut self, stmts: &'a [ast::Stmt], want: Want) -> Res<Value<'a>> {
        let (mut value, mut failed) = (Value::Unit, false);
        for (i, stmt) in stmts.iter().enumerate() {
            let rest = &stmts[i + 1..];
            let result = match early_exit(stmt, want) {
                Some((condition, then)) => match self.typed(condition, Type::Bool) {
                    Ok(holds) if holds.word() == Some(0) => Ok(Value::Unit),
                    Ok(holds) => {
                        let result = self.exit_or_go_on(holds, condition.span, then, rest, want);
                        return if failed { result.and(Err(Stop::Reported)) } else { result };
                    }
                    Err(stop) => Err(stop),
                },
                None => self.statement(stmt, if rest.is_empty() { want } else { Want::NOTHING }),
            };
            match result {
                Ok(last) => value = last,
                Err(stop) if self.mode.pure.is_some() => return Err(stop),
                Err(stop) => {
                    self.recover(stmt, stop)?;
                    failed = true;
                }
            }
        }
        if failed { Err(Stop::Reported) } else { Ok(value) }
    }

    /// `if C { …; return }` makes the rest of the block an `else`, which needs no jump.
    fn exit_or_go_on(
        &mut self,
        holds: Scalar,
        span: Span,
        then: &'a ast::Block,
        rest: &'a [ast::Stmt],
        want: Want,
    ) -> Res<Value<'a>> {
        self.branch(holds, span, &mut |this, holds| {
            let stmts = if holds { &then.stmts } else { rest };
            this.scope(then.span, None, |this| this.statements(stmts, want))
        })
    }

    /// Records a statement's error, so that independent ones after it are found too.
    pub fn recover(&mut self, stmt: &'a ast::Stmt, stop: Stop) -> Res<()> {
        match stop {
            Stop::Error(error) if self.findings.errors.is_full() => {
                return Err(Stop::Fatal(error));
            }
            Stop::Error(error) => self.findings.errors.record(*error),
            Stop::Reported => {}
            _ => return Err(stop),
        }
        for name in declared_names(stmt) {
            self.bind(name, Kind::Failed, Value::Never);
        }
        Ok(())
    }

    pub fn statement(&mut self, stmt: &'a ast::Stmt, want: Want) -> Res<Value<'a>> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Expr(expr) => return self.expression_statement(expr, want),
            StmtKind::Let { pattern, ty, value } => {
                let value = self.declared_value(ty.as_ref(), value)?;
                let value = self.hold(value, span)?;
                // A substituted value fails where it is used, so one without uses is evaluated here.
                if !value.is_static()
                    && !self.job.resolution.used.contains(&pattern.span())
                    && matches!(pattern, ast::Pattern::Name(_))
                {
                    self.evaluate_unused(&value, span)?;
                }
                self.bind_pattern(pattern, Kind::Let, value)
            }
            StmtKind::Assign { target, op, value } => self.assign(target, *op, value, span),
            StmtKind::For { pattern, source, body } => self.for_loop(pattern, source, body),
            StmtKind::Repeat { count, body } => self.repeat_loop(count, body),
            StmtKind::While { condition, body } => self.while_loop(condition, body),
            StmtKind::Break => self.jump(Exit::Break, Value::Unit, span),
            StmtKind::Continue if want.exit == Some(Exit::Continue) => Ok(()),
            StmtKind::Continue => self.jump(Exit::Continue, Value::Unit, span),
            StmtKind::Return(value) => {
                let value = value
                    .as_ref()
                    .map_or(Ok(Value::Unit), |value| self.eval(value, Want::VALUE))?;
                if want.exit == Some(Exit::Return) {
                    return Ok(if want.value { value } else { Value::Unit });
                }
                self.jump(Exit::Return, value, span)
            }
            StmtKind::Assert(claim) => self.assert(claim),
            StmtKind::Require(claim) => self.require(claim),
            _ => self.other_statement(stmt),
        }?;
        Ok(Value::Unit)
    }

    /// Apart from `statement`, to keep its stack frame and its dispatch small.
    #[inline(never)]
    fn other_statement(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Each(body) => {
                self.controller_only(keyword(span, "each"), "`each`")?;
                self.each(span, |this| this.block(body, Want::NOTHING).map(drop))
            }
            StmtKind::Step(body) => self.step(body, span),
            StmtKind::Route(route) => self.route(route, span),
            StmtKind::Within { view, body } => self.within(view, body),
            StmtKind::Pardo { name, range, body } => self.pardo(name, range, body, span),
            StmtKind::Phase { names, body } => self.phase(names, body, span),
            StmtKind::Together(branches) => self.together(branches, span),
            StmtKind::TogetherFor { pattern, source, body } => {
                self.together_for(pattern, source, body, span)
            }

            StmtKind::Toward(travel) => self.toward(travel, span),
            StmtKind::Hop(travel) => self.hop(travel, None, span),
            StmtKind::Wait(steps) if self.mode.journey.is_none() => self.idle(steps, span),
            StmtKind::Wait(steps) => self.wait(steps, span),
            StmtKind::WaitWhile(condition) => self.wait_while(condition, span),
            StmtKind::Copy { name, body } => self.copy(name, body, span),
            StmtKind::Send { packet, link } => self.send(packet, link, span),
            StmtKind::Move { packet, queue } => self.move_packet(packet, queue, span),
            StmtKind::Drop(packet) => self.drop_packet(packet, span),
            StmtKind::Cut(link) => self.cut(link, span),
            StmtKind::Multicast { terms, cell } => self.multicast(terms, cell, span),
            StmtKind::Observe { name, value } => self.add_observed(name, value, span),

            StmtKind::Assume(claim) => self.assume(claim, span),
            StmtKind::Check(claim) => self.check(claim, span),
            StmtKind::Figure { name, value } => self.figure(name, value, span),
            StmtKind::Print(values) => self.print(values, span),
            _ => self.declaration(stmt),
        }
    }

    fn expression_statement(&mut self, expr: &'a ast::Expr, want: Want) -> Res<Value<'a>> {
        use ast::ExprKind::{Binary, Call, If};
        let value = self.eval(expr, want)?;
        match &expr.kind {
            _ if want.value => Ok(value),
            Call(..) | If { .. } => Ok(Value::Unit),
            // `land` is a name that acts.
            _ if matches!(value, Value::Unit) => Ok(value),
            _ if want.exit == Some(Exit::Return) => Ok(Value::Unit),
            _ if self.mode.calls > 0 && !matches!(expr.kind, Binary(ast::BinaryOp::Eq, ..)) => {
                Ok(Value::Unit)
            }
            Binary(ast::BinaryOp::Eq, ..) => {
                error(expr.span, "this comparison has no effect", "to assign, write `=`")
            }
            _ if matches!(value, Value::Function(_)) => error(
                expr.span,
                "this function is not called",
                format!("write `{}()`", self.source(expr.span)),
            ),
            _ => error(expr.span, "this value is not used", "assign it, or `print` it"),
        }
    }

    fn evaluate_unused(&mut self, value: &Value<'a>, span: Span) -> Res<()> {
        if matches!(self.job.purpose, Purpose::Session { .. }) && self.is_top_level() {
            // A later entry may use it, and must not change this one.
            return Ok(());
        }
        self.pure(Purity::Expression, span, |this| {
            this.spill_all(value);
            Ok(Value::Unit)
        })
        .map(drop)
    }

    /// The value of a `let` or `const`, as its stated type if it has one.
    pub fn declared_value(
        &mut self,
        ty: Option<&'a ast::Type>,
        expr: &'a ast::Expr,
    ) -> Res<Value<'a>> {
        let value = self.value(expr)?;
        let Some(ty) = ty else { return Ok(value) };
        let shape = self.shape(ty)?;
        self.convert(&value, &shape, expr.span)
    }

    fn require(&mut self, claim: &'a ast::Claim) -> Res<()> {
        let span = claim.condition.span;
        let holds = self.typed(&claim.condition, Type::Bool)?;
        match holds.word() {
            Some(0) => {
                let message = self.claim_message(claim)?;
                let message = self.known_text(&message, span, "the message")?;
                let params: Vec<_> = self
                    .program
                    .params
                    .iter()
                    .map(|(name, value)| {
                        format!("{name} = {}", declarations::parameters::show_parameter(value))
                    })
                    .collect();
                let hint = match &params[..] {
                    [] => "this program cannot run as it stands".into(),
                    _ => {
                        format!("here {}; set a parameter with `-p NAME=VALUE`", params.join(", "))
                    }
                };
                fatal(span, message, hint)
            }
            Some(_) => Ok(()),
            None if self.in_rule() => self.fail_unless(holds, claim),
            None => {
                if self.facts_of(&holds).is_local() {
                    let hint = "`require` is for parameters; to stop on state use `assert`, and to report it `check`";
                    return error(span, "a requirement cannot differ between processors", hint);
                }
                self.fail_unless(holds, claim)
            }
        }
    }

    fn assert(&mut self, claim: &'a ast::Claim) -> Res<()> {
        let span = claim.condition.span;
        let holds = self.typed(&claim.condition, Type::Bool)?;
        if holds.word() == Some(0) && self.is_certain() && self.mode.pure.is_some() {
            let message = self.claim_message(claim)?;
            let message = self.known_text(&message, span, "the message")?;
            return error(span, message, self.claim_hint(claim));
        }
        self.fail_unless(holds, claim)
    }

    fn fail_unless(&mut self, holds: Scalar, claim: &'a ast::Claim) -> Res<()> {
        if holds.word() == Some(1) {
            return Ok(());
        }
        let (span, hint) = (self.shown(claim.condition.span), self.claim_hint(claim));
        let test = |this: &mut Self| {
            let (mut failure, message) =
                this.capture(Purity::Expression, |this| this.claim_message(claim))?;
            failure.push(Stmt::Fail { message: text::pieces(&message), hint: hint.clone(), span });
            this.emit(Stmt::If((!holds.clone()).expr(), failure, Vec::new()));
            Ok(Value::Unit)
        };
        if self.in_rule() {
            return test(self).map(drop);
        }
        self.region(span, Blame::Nothing, |this| this.pure(Purity::Expression, span, test))
            .map(drop)
    }

    pub fn claim_message(&mut self, claim: &'a ast::Claim) -> Res<Value<'a>> {
        let Some(message) = &claim.message else {
            return Ok(Value::text(self.source(claim.condition.span)));
        };
        match self.value(message)? {
            text @ Value::Text(_) => Ok(text),
            other => self.mismatch("a string", &other, message.span),
        }
    }

    fn claim_hint(&self, claim: &ast::Claim) -> String {
        format!("`{}` must hold here", self.source(claim.condition.span))
    }
}

/// The word with which a statement starts.
pub fn keyword(statement: Span, word: &str) -> Span {
    Span { end: statement.end.min(statement.start + word.len() as u32), ..statement }
}

/// The condition and block of an `if` that ends with the jump that its block's end amounts to.
fn early_exit(stmt: &ast::Stmt, want: Want) -> Option<(&ast::Expr, &ast::Block)> {
    let exit = want.exit?;
    let StmtKind::Expr(expr) = &stmt.kind else { return None };
    let ast::ExprKind::If { condition, then, otherwise: None } = &expr.kind else { return None };
    let jumps = matches!(
        (&then.stmts.last()?.kind, exit),
        (StmtKind::Return(_), Exit::Return) | (StmtKind::Continue, Exit::Continue)
    );
    jumps.then_some((condition, then))
}
