//! `check`, `assume`, `figure` and `print`, and the functions that only they may use.

pub mod assume;
mod collections;
mod initial;
mod link_loads;
mod outputs;
mod probe;

pub use probe::Probed;

use super::*;
use crate::check::builtins::Builtin;
use crate::check::lower::expressions::{operators, text};
use crate::ir::{Binary, Domain, Measure, Reduction, Unary};

impl<'a> Checker<'a> {
    /// Builds observer ops, which may read everything and assign only their own variables.
    pub fn observing<T>(&mut self, build: impl FnOnce(&mut Self) -> Res<T>) -> Res<(Vec<Op>, T)> {
        let (variables, targets, words) =
            (self.names.serials(), self.flow.targets(), self.storage.words);
        let enter = |mode: &mut Mode| {
            (mode.observing, mode.first_assignable, mode.first_target) = (true, variables, targets)
        };
        let (body, result) = self.with(enter, |this| this.collect(build));
        self.storage.words = words;
        Ok((body.ops, result?))
    }

    fn observe(
        &mut self,
        word: &str,
        span: Span,
        build: impl FnOnce(&mut Self) -> Res<OpKind>,
    ) -> Res<()> {
        if self.in_rule() {
            let hint = match (self.mode.pure, word) {
                (Some(Purity::Function), _) => "move it out of the `fn`, or make that a `proc`",
                (_, "check") => "put it after the rule, or write `assert`, which stops the run",
                _ => "put it after the rule; it then covers every processor",
            };
            if let Some(why @ Purity::LocalBranch(_)) = self.mode.pure {
                return self.impure(keyword(span, word), "observe", why);
            }
            return error(
                keyword(span, word),
                format!("`{word}` cannot stand inside a rule or a `fn`"),
                hint,
            );
        }
        let (ops, ()) = self.observing(|this| build(this).map(|kind| this.emit_op(span, kind)))?;
        if self.mode.observing {
            self.blocks.append(Body { ops, stmts: Vec::new() });
        } else {
            self.emit_op(span, OpKind::Observe(ops.into()));
        }
        Ok(())
    }

    pub fn check(&mut self, claim: &'a ast::Claim, span: Span) -> Res<()> {
        self.observe("check", span, |this| {
            let holds = this.typed(&claim.condition, Type::Bool)?;
            let message = this.claim_message(claim)?;
            let message = this.seen_once(
                &message,
                claim.message.as_ref().map_or(span, |m| m.span),
                "a check's message",
            )?;
            let local = this.facts_of(&holds).is_local();
            let holds = if local { holds } else { this.word_seen_once(&holds, span) };
            let domain = local.then(|| this.domain(span)).transpose()?;
            let bound = holds.term().filter(|_| !local).and_then(|condition| this.bound(condition));
            Ok(OpKind::Check {
                domain,
                condition: this.spend(&holds),
                message: text::pieces(&message),
                bound,
            })
        })
    }

    /// The figure and the bound in `steps <= E` and the like.
    fn bound(&self, condition: &Expr) -> Option<(Measure, Expr, Type)> {
        let (figure, bound, ty) = match condition {
            Expr::Binary(Binary::Le | Binary::Lt | Binary::Eq, figure, bound, _) => {
                (&**figure, bound, Type::Int)
            }
            Expr::Binary(Binary::FloatLe | Binary::FloatLt, figure, bound, _) => match &**figure {
                Expr::Unary(Unary::ToFloat, figure, _) => (&**figure, bound, Type::Float),
                _ => return None,
            },
            _ => return None,
        };
        let Expr::Register(register) = figure else { return None };
        Some((self.storage.measures.get(register)?.clone(), (**bound).clone(), ty))
    }

    pub fn figure(&mut self, name: &ast::Name, expr: &'a ast::Expr, span: Span) -> Res<()> {
        let is_reported =
            |measure| measure != Measure::FlitHops || self.program.topology.buffers.is_some();
        if name.text == "seconds"
            || Builtin::named(&name.text).and_then(Builtin::measure).is_some_and(is_reported)
        {
            let message = format!("the report already has a figure called `{}`", name.text);
            return error(
                name.span,
                message,
                format!("give yours another name, such as `my_{}`", name.text),
            );
        }
        // An answer must not set the figures by which it is marked.
        if self.mode.in_answer {
            return Ok(());
        }
        self.observe("figure", span, |this| {
            let value = this.value(expr)?;
            let (present, word) = if operators::is_none(&value) {
                (Scalar::FALSE, Scalar::int(0))
            } else {
                let word = this.as_scalar(&value, expr.span)?;
                (operators::presence(&word), word)
            };
            let ty = word.ty();
            let value = present.clone().select(word, Scalar::zero(ty)).into();
            let value = this.seen_once(&value, expr.span, "a figure")?;
            let value = this.as_scalar(&value, expr.span)?;
            let present = this.word_seen_once(&present, expr.span);
            Ok(OpKind::Figure {
                name: name.text.clone(),
                present: this.spend(&present),
                value: this.spend(&value),
                ty,
            })
        })
    }

    /// One value for the whole machine, as a uniform one.
    pub fn seen_once(&mut self, value: &Value<'a>, span: Span, what: &str) -> Res<Value<'a>> {
        if self.facts(value).is_local() {
            let hint = "reduce it with `total(…)`, `highest(…)` or `lowest(…)`, or pick one with `E@at(V)`";
            return error(
                span,
                format!("{what} is one value, but this differs between processors"),
                hint,
            );
        }
        Ok(value.map_leaves(|leaf| self.word_seen_once(leaf, span)))
    }

    /// The controller cannot evaluate `E@at(V)` or read a cell, so one processor does.
    fn word_seen_once(&mut self, word: &Scalar, span: Span) -> Scalar {
        if !self.facts_of(word).observed {
            return word.clone();
        }
        self.reduction(Reduction::Highest, Domain::first(1), word, span)
    }

    fn reduction(
        &mut self,
        reduction: Reduction,
        domain: Domain,
        word: &Scalar,
        span: Span,
    ) -> Scalar {
        let (into, value) = (self.storage.add_register(false, Blame::Run), self.spend(word));
        self.emit_op(span, OpKind::Reduce { into, reduction, domain, value });
        Scalar::new(word.ty(), Expr::Register(into))
    }

    pub fn print(&mut self, exprs: &'a [ast::Expr], span: Span) -> Res<()> {
        self.observe("print", span, |this| {
            let (mut parts, mut words, mut columns) = (Vec::new(), Vec::new(), Vec::new());
            for expr in exprs {
                let value = match this.value(expr)? {
                    Value::Memory(memory, shape) => {
                        let (cells, whole) =
                            (this.storage.memory(memory).cells, Value::Memory(memory, shape));
                        let all = Value::Range(Rc::new(Range {
                            from: Scalar::int(0),
                            to: Scalar::count(cells),
                            reversed: false,
                        }));
                        this.descend(&whole, &Step::Index(all, expr.span), expr.span)?
                    }
                    Value::Collection(name) => {
                        let count = this.observed_count(name, expr.span)?;
                        Value::Text(Rc::new([Part::Value(count), Part::Literal(" values".into())]))
                    }
                    queue @ Value::Queue(..) => this.length(&queue, expr.span)?.into(),
                    value => value,
                };
                match value.shape().filter(|_| this.facts(&value).is_local()) {
                    Some(shape) => {
                        this.check_row_width(&shape.contents(), expr.span)?;
                        columns.extend(shape.contents().columns(this.source(expr.span)));
                        words.extend(this.words(&value, expr.span)?.iter().map(Scalar::expr));
                    }
                    None => {
                        let space = if parts.is_empty() { "" } else { " " };
                        text::append(&mut parts, space);
                        let value = this.seen_once(&value, expr.span, "a printed string")?;
                        this.show(&value, &mut parts, expr.span)?;
                    }
                }
            }
            let grid = match columns.len() {
                0 => None,
                width => {
                    let rule = ir::Rule {
                        domain: this.domain(span)?,
                        body: vec![Stmt::Emit { index: None, values: words }],
                    };
                    Some((ir::Listing { rule, width }, columns))
                }
            };
            Ok(OpKind::Print { text: text::pieces(&Value::Text(parts.into())), grid })
        })
    }

    pub fn observers_only(&self, name: &str, span: Span) -> Res<()> {
        if self.mode.observing {
            return Ok(());
        }
        let hint = match name {
            "steps" => "the machine's own clock is `now`",
            "total" | "highest" | "lowest" => {
                "the machine must pay for this: see `reduce` in \"std/scan\", or `anywhere(…)`; \
                 to name it for a check, put it in a `fn`"
            }
            _ => "use it in `check`, `figure`, `print` or `output`",
        };
        error(span, format!("only an observer can use `{name}`"), hint)
    }

    pub fn measure(&mut self, measure: Measure, name: &str, span: Span) -> Res<Value<'a>> {
        self.observers_only(name, span)?;
        let register = self.storage.add_register(false, Blame::Run);
        self.storage.measures.insert(register, measure.clone());
        self.emit_op(span, OpKind::Measure(register, measure));
        Ok(Scalar::new(Type::Int, Expr::Register(register)).into())
    }

    /// An argument that every processor evaluates, ahead of the expression around it.
    fn over_all(
        &mut self,
        arg: &Given<'a>,
        read: impl FnOnce(&mut Self, &Value<'a>) -> Res<Scalar>,
    ) -> Res<Scalar> {
        let word = self.with(
            |mode| mode.elsewhere = None,
            |this| this.term(|this| this.arg(arg).and_then(|value| read(this, &value))),
        )?;
        self.detach(&word, || {
            Diagnostic::at(
                arg.span,
                "a sum over all processors cannot depend on one processor's loop or `let`",
            )
            .hint("fold over the processors instead: `sum(E@at(v) for v in 0..size)`")
        })
    }

    pub fn reduce(&mut self, builtin: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        let (arg, span) = (call.only("E")?, call.span);
        self.observers_only(builtin.name(), span)?;
        let word = self.over_all(arg, |this, value| this.as_number(value, arg.span))?;
        let (domain, float) = (self.domain(span)?, word.ty() == Type::Float);
        Ok(match builtin {
            Builtin::Total if float => self.reduction(Reduction::FloatTotal, domain, &word, span),
            Builtin::Total => {
                self.reduction(Reduction::Total, domain, &word, span).typed(Type::Int)
            }
            _ => {
                let reduction = if builtin == Builtin::Highest {
                    Reduction::Highest
                } else {
                    Reduction::Lowest
                };
                let extreme = self.reduction(reduction, domain, &word.ordered(), span);
                if float { extreme.unary(Unary::FloatOrder, Type::Float, span) } else { extreme }
            }
        }
        .into())
    }

    /// For an observer, `anywhere` and `everywhere` are no barriers.
    pub fn observed_anywhere(
        &mut self,
        everywhere: bool,
        arg: &Given<'a>,
        span: Span,
    ) -> Res<Value<'a>> {
        let holds = self.over_all(arg, |this, value| this.as_type(value, Type::Bool, arg.span))?;
        let (reduction, domain) =
            (if everywhere { Reduction::Lowest } else { Reduction::Highest }, self.domain(span)?);
        Ok(self.reduction(reduction, domain, &holds, span).into())
    }

    pub fn initial(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        self.observers_only("initial", call.span)?;
        let arg = call.only("x")?;
        self.with(|mode| mode.initial = true, |this| this.arg(arg))
    }
}
