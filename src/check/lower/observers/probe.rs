//! The expressions that a session asks for.

use super::*;

/// What a session's expression is worth.
pub enum Probed {
    Constant(String),
    Rows(ir::Output, bool),
    /// It is a statement after all.
    Acts,
}

impl<'a> Checker<'a> {
    /// Keeps the scope of the verb at which a session is paused.
    pub fn note_pause(&mut self, op: OpId) {
        if self.job.purpose == (Purpose::Session { paused: Some(op) }) {
            self.findings.paused =
                Some(Paused { names: self.names.freeze(), view: self.view.clone() });
        }
    }

    /// The local names at the pause, outermost first.
    pub fn paused_names(&self) -> Vec<(&'a str, Span)> {
        let locals = self.findings.paused.iter().flat_map(|paused| &paused.names.locals);
        locals.map(|(name, _)| (name.text.as_str(), name.span)).collect()
    }

    /// Evaluates one more expression as an observer. `resolution` covers it too.
    pub fn probe(
        &mut self,
        expr: &'a ast::Expr,
        sources: &'a Sources,
        resolution: &'a Resolution,
    ) -> Option<Probed> {
        self.at_pause(expr.span, sources, resolution, |this| this.probed(expr))
    }

    /// Builds statements that run at the pause, and leave nothing declared.
    pub fn what_if(
        &mut self,
        stmts: &'a [ast::Stmt],
        sources: &'a Sources,
        resolution: &'a Resolution,
    ) -> Option<Vec<Op>> {
        let span = stmts.first()?.span;
        self.findings.variables_at_pause = self.names.serials();
        self.at_pause(span, sources, resolution, |this| {
            let (body, result) = this.collect(|this| {
                this.scope(span, None, |this| this.statements(stmts, Want::NOTHING))
            });
            result.map(|_| body.ops)
        })
    }

    /// The program has been compiled with its `let`s' values in their place.
    pub fn keep_paused_lets(&self, variable: &Variable<'a>, span: Span) -> Res<()> {
        if variable.serial >= self.findings.variables_at_pause {
            return Ok(());
        }
        error(
            span,
            format!("`{}` cannot change while the run is paused", self.source(variable.span)),
            "only a `var`, a queue or a counter can; set a parameter with `:load`",
        )
    }

    fn at_pause<T>(
        &mut self,
        span: Span,
        sources: &'a Sources,
        resolution: &'a Resolution,
        build: impl Fn(&mut Self) -> Res<T>,
    ) -> Option<T> {
        self.job = Job { sources, resolution, ..self.job };
        self.lessons.settle_loops();
        if let Some(paused) = self.findings.paused.take() {
            self.names.thaw(paused.names);
            self.view = paused.view;
        }
        let start = self.checkpoint();
        loop {
            match build(self) {
                Ok(built) => return Some(built),
                Err(Stop::Redo(_)) => self.roll_back(start),
                Err(Stop::Error(error) | Stop::Fatal(error)) => self.findings.errors.record(*error),
                Err(Stop::Restart)
                    if self.lessons.links_may_fail && !self.program.topology.may_fail =>
                {
                    let fact = "an entry cannot cut a link while the run is paused";
                    let hint = "that needs a program that has a `cut` of its own; or `:run` to the end first";
                    self.findings.errors.record(Diagnostic::at(span, fact).hint(hint));
                }
                Err(Stop::Restart) => self
                    .findings
                    .errors
                    .record(Diagnostic::at(span, "the first value of a proc's state was not kept")),
                Err(_) => return None,
            }
            if self.findings.errors.count() > 0 {
                return None;
            }
        }
    }

    fn probed(&mut self, expr: &'a ast::Expr) -> Res<Probed> {
        let (span, start) = (expr.span, self.checkpoint());
        if let ast::ExprKind::Call(..) | ast::ExprKind::If { .. } = expr.kind {
            let changes = self.flow.changes();
            let (_, value) = self.collect(|this| this.eval(expr, Want::VALUE));
            self.roll_back(start);
            if self.flow.changes() != changes || matches!(value, Ok(Value::Unit)) {
                return Ok(Probed::Acts);
            }
        }
        let (_, value) = self.observing(|this| this.value(expr))?;
        let stored = matches!(value, Value::Queue(..) | Value::Memory(..) | Value::Collection(_));
        if value.is_static() && !stored {
            let mut parts = Vec::new();
            if self.show(&value, &mut parts, span).is_err() {
                return Ok(Probed::Constant(value.describe()));
            }
            return self.known_text(&Value::Text(parts.into()), span, "this").map(Probed::Constant);
        }
        let uniform = !stored && !self.facts(&value).is_local();
        self.roll_back(start);
        let subject = Given { name: None, source: Source::Syntax(expr), span };
        let output = self.rows(self.source(span), &subject, &Call::written("", &[], span, true))?;
        Ok(Probed::Rows(output, uniform))
    }
}
