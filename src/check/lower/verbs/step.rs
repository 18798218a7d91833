//! `step`, and reading other processors: `E@link`, and for observers `E@at(V)`.

use super::*;
use crate::check::value::same;
use crate::ir::{Ports, Rule};

impl<'a> Checker<'a> {
    pub fn step(&mut self, body: &'a ast::Block, span: Span) -> Res<()> {
        self.controller_only(keyword(span, "step"), "`step`")?;
        self.timed(span, |this| {
            let (body, _) = this.rule(Code::Step, span, |this| this.block(body, Want::NOTHING))?;
            let rule = Rule { domain: this.domain(span)?, body };
            Ok(OpKind::Step(ir::Step { rule, offers: std::mem::take(&mut this.verb.offers) }))
        })
    }

    /// `wait k` in the controller: k steps in which nothing happens.
    pub fn idle(&mut self, steps: &'a ast::Expr, span: Span) -> Res<()> {
        self.controller_only(keyword(span, "wait"), "`wait`")?;
        let range =
            Range { from: Scalar::int(0), to: self.typed(steps, Type::Int)?, reversed: false };
        self.uniform(&range.to.clone().into(), steps.span, "the number of steps")?;
        self.over_range(&range, steps.span, &mut |this, _, _| this.plain_step(Vec::new(), span))
    }

    /// A step of the checker's own, which reads no neighbour.
    pub fn plain_step(&mut self, body: Vec<Stmt>, span: Span) -> Res<()> {
        let rule = Rule { domain: self.domain(span)?, body };
        self.timed(span, |_| Ok(OpKind::Step(ir::Step { rule, offers: Vec::new() })))
    }

    pub fn across(
        &mut self,
        expr: &'a ast::Expr,
        link: &'a ast::Expr,
        span: Span,
    ) -> Res<Value<'a>> {
        let way = self.value(link)?;
        if let Value::Remote(node) = way {
            return self.at_node(expr, node, span);
        }
        self.may_reach(span)?;
        let rest = &self.job.sources.file(span.file).text[link.span.end as usize..];
        if !matches!(way, Value::Scalar(_)) && rest.starts_with(['[', '.']) {
            let part = if rest.starts_with('[') { "[…]" } else { ".…" };
            let message =
                format!("`@` takes only `{}`, which is {}", self.source(link.span), way.describe());
            let hint = format!(
                "put the link in parentheses: `{}@({}{part})`",
                self.source(expr.span),
                self.source(link.span)
            );
            return error(link.span, message, hint);
        }
        let (way, span) = (self.confined(&way, link.span)?, self.shown(span));
        let facts = self.facts_of(&way);
        let one_port = self.program.topology.ports == Ports::One && self.mode.reach == Reach::Step;
        if one_port && (facts.state || facts.packet || facts.random || facts.scratch) {
            let hint = "the sender must know whom to serve: compute the link from `id` and uniform values, or `send` a packet";
            return error(link.span, "with one port, the link of `@` cannot depend on state", hint);
        }
        let (shape, offers) = self.offers(expr)?;
        self.burn((offers.len() * (offers.len() + self.verb.offers.len())) as u64 / 8, span)?;
        let way = if offers.len() > 1 { self.share(way) } else { way };
        let mut offers = offers.into_iter();
        Ok(shape.build(&mut |ty| {
            let offered = offers.next().unwrap_or(Scalar::zero(ty));
            let offered = self.spend(&offered);
            let known = &mut self.verb.offers;
            let offer = known.iter().position(|other| same(other, &offered)).unwrap_or_else(|| {
                known.push(offered);
                known.len() - 1
            });
            Scalar::new(ty, Expr::Across { offer, link: way.operand(), otherwise: None, span })
        }))
    }

    fn may_reach(&self, span: Span) -> Res<()> {
        let hint = match (self.mode.reach, self.mode.code) {
            (Reach::Step | Reach::Hop, _) => return Ok(()),
            (Reach::Offer, _) => {
                let hint = "a step reaches only a neighbour: store the inner value in a `var`, and take another step";
                return error(span, "`@` does not nest", hint);
            }
            _ if self.mode.observing => {
                "an observer reads any processor with `E@at(V)`, as in `x@at(node_of(0))`"
            }
            (_, Code::Each) => "reading a neighbour takes a step: change `each` to `step`",
            (_, Code::Itinerary) => "in a route, only the link of a `hop` may look at neighbours",
            _ => "reading a neighbour takes a step: write `step { … }`",
        };
        error(span, "`@` is legal only in a `step` or a `hop`", hint)
    }

    /// Evaluates `expr` as another processor would, word by word.
    fn elsewhere(&mut self, expr: &'a ast::Expr, reach: Reach) -> Res<(Shape, Vec<Scalar>)> {
        let elsewhere =
            Elsewhere { first_variable: self.names.serials(), home: self.blocks.rule_depth() };
        let mut shape = Shape::INT;
        let go = |mode: &mut Mode| (mode.reach, mode.elsewhere) = (reach, Some(elsewhere));
        let words = self.with(go, |this| {
            this.terms(|this| {
                let value = this.value(expr)?;
                let Some(own) = value.shape() else {
                    let hint = "read numbers, tuples, records or arrays; for a queue, `count(q)@link` or `q[0]@link`";
                    return error(expr.span, format!("{} cannot be read from another processor", value.describe()), hint);
                };
                shape = own.contents();
                this.check_row_width(&shape, expr.span)?;
                this.words_as(&value, &shape, expr.span)
            })
        })?;
        Ok((shape, words))
    }

    fn offers(&mut self, expr: &'a ast::Expr) -> Res<(Shape, Vec<Scalar>)> {
        let (shape, mut words) = self.elsewhere(expr, Reach::Offer)?;
        for word in &mut words {
            let facts = self.facts_of(word);
            if facts.random {
                let hint = "let the neighbour draw into a `var` first";
                return error(expr.span, "what a neighbour offers cannot be random", hint);
            }
            if facts.outer.iter().any(|id| {
                let local = self.storage.local(*id);
                local.state || local.position
            }) {
                return Err(self.lessons.demand(facts.blame, not_the_neighbours(expr.span)));
            }
            *word = self.detach(word, || not_the_neighbours(expr.span))?;
        }
        Ok((shape, words))
    }

    fn at_node(&mut self, expr: &'a ast::Expr, node: Scalar, span: Span) -> Res<Value<'a>> {
        if !self.mode.observing {
            let hint = "a processor reads only its neighbours, as in `x@east`; to reach farther, `route` a packet";
            return error(span, "only an observer can read any processor", hint);
        }
        self.pure(Purity::Expression, span, |this| {
            let (node, span) = (this.share(node).operand(), this.shown(span));
            let (shape, words) = this.elsewhere(expr, Reach::Nowhere)?;
            let mut words = words.into_iter();
            Ok(shape.build(&mut |ty| {
                Scalar::new(
                    ty,
                    Expr::At(
                        node.clone(),
                        words.next().unwrap_or(Scalar::zero(ty)).operand(),
                        span,
                    ),
                )
            }))
        })
    }

    /// A variable of this processor's rule, named where another processor evaluates. An argument that
    /// names state means that processor's state.
    pub fn take_along(
        &mut self,
        value: Value<'a>,
        variable: &Variable<'a>,
        elsewhere: Elsewhere,
        span: Span,
    ) -> Res<Value<'a>> {
        let mut names_state = matches!(variable.kind, Kind::Argument | Kind::State);
        value.visit(&mut |leaf| names_state &= matches!(leaf.term(), None | Some(Expr::Field(_))));
        let facts = self.facts(&value);
        if names_state || !facts.is_local() {
            return Ok(value);
        }
        if !self.mode.observing {
            return Err(self.lessons.demand(facts.blame, not_the_neighbours(span)));
        }
        let away = self.blocks.suspend(elsewhere.home);
        let kept = self.spill_all(&value);
        self.blocks.resume(away);
        Ok(kept)
    }
}

fn not_the_neighbours(span: Span) -> Diagnostic {
    Diagnostic::at(span, "the neighbour cannot see this processor's own values").hint(
        "in `E@link`, E uses only the neighbour's state and uniform values; keep the value in a `var`, or move it outside the `@`",
    )
}
