//! Loops, rolled or unrolled.
//!
//! The controller's loops stay rolled until something needs their variable to be static. Rules
//! unroll short loops. A `fn` or fold runs its loop now for as long as everything in it is static.

use super::branches::guarded_items;
use super::*;
use crate::ir::QueueId;

/// In a rule, a loop this short is unrolled, unless that makes more than `MOST_COPIES` of its body.
const SHORT_LOOP: usize = 8;
const MOST_COPIES: usize = 64;

/// A longer list is visited by index, in a loop that may be rolled.
const SHORT_LIST: usize = 32;

/// An empty iteration takes about as long as this many expressions.
const ITERATION_FUEL: u64 = 3;

/// A loop's body, given an item and the condition under which the item is there.
pub type Visit<'f, 'a> = &'f mut dyn FnMut(&mut Checker<'a>, Value<'a>, Scalar) -> Res<()>;

impl<'a> Checker<'a> {
    pub fn for_loop(
        &mut self,
        pattern: &'a ast::Pattern,
        source: &'a ast::Expr,
        body: &'a ast::Block,
    ) -> Res<()> {
        let visit: Visit<'_, 'a> = &mut |this, item, present| {
            this.branch(present, source.span, &mut |this, present| {
                if !present {
                    return Ok(Value::Unit);
                }
                this.scope(body.span, None, |this| {
                    let item = this.hold(item.clone(), source.span)?;
                    this.bind_pattern(pattern, Kind::Fixed("a loop variable"), item)?;
                    this.iteration(body)
                })
            })
            .map(drop)
        };
        if self.in_rule() && self.is_graphs_links(source) {
            return self.over_own_links(source.span, visit);
        }
        let items = self.value(source)?;
        self.iterate(&items, source.span, visit)
    }

    pub fn repeat_loop(&mut self, count: &'a ast::Expr, body: &'a ast::Block) -> Res<()> {
        let range =
            Range { from: Scalar::int(0), to: self.typed(count, Type::Int)?, reversed: false };
        self.over_range(&range, count.span, &mut |this, _, _| this.iteration(body).map(drop))
    }

    fn iteration(&mut self, body: &'a ast::Block) -> Res<Value<'a>> {
        let want = Want { value: false, exit: Some(Exit::Continue) };
        self.target(Exit::Continue, body.span, |this| this.block(body, want))
    }

    pub fn iterate(&mut self, source: &Value<'a>, span: Span, visit: Visit<'_, 'a>) -> Res<()> {
        let indexed = match source {
            Value::Range(range) => return self.over_range(range, span, visit),
            Value::Queue(queue, contents) => {
                return self.over_packets(*queue, contents, span, visit);
            }
            Value::Collection(name) => return self.over_observed(*name, span, visit),
            Value::Group(list) if list.is_static => source.len().filter(|&len| len > SHORT_LIST),
            Value::Array(array) => Some(array.len),
            Value::Memory(memory, _) if self.mode.observing => {
                Some(self.storage.memory(*memory).cells)
            }
            _ => None,
        };
        if let Some(len) = indexed {
            let range = Range { from: Scalar::int(0), to: Scalar::count(len), reversed: false };
            return self.over_range(&range, span, &mut |this, index, present| {
                let item = this.descend(source, &Step::Index(index, span), span)?;
                visit(this, item, present)
            });
        }
        // The list is evaluated once, whatever the body changes.
        let source = if self.mode.pure.is_some() {
            source.clone()
        } else {
            self.hold(source.clone(), span)?
        };
        let Some(items) = guarded_items(&source, Scalar::TRUE, span) else {
            let hint = "loop over a range such as `0..n`, a list, an array, a queue or `links`";
            return error(span, format!("cannot loop over {}", source.describe()), hint);
        };
        self.unrolled(items.len(), span, |this| {
            items.iter().try_for_each(|(present, item)| visit(this, item.clone(), present.clone()))
        })
    }

    fn unrolled(
        &mut self,
        copies: usize,
        span: Span,
        mut all: impl FnMut(&mut Self) -> Res<()>,
    ) -> Res<()> {
        let copies =
            if self.in_rule() { self.mode.copies.max(1).saturating_mul(copies) } else { 1 };
        let all = |this: &mut Self| all(this).map(|()| Value::Unit);
        self.with(|mode| mode.copies = copies, |this| this.target(Exit::Break, span, all)).map(drop)
    }

    pub fn over_range(&mut self, range: &Range, span: Span, visit: Visit<'_, 'a>) -> Res<()> {
        let bounds = Value::Range(Rc::new(range.clone()));
        let Some(len) = range.len() else {
            if !self.in_rule() {
                self.uniform(&bounds, span, "a controller loop's bound")?;
            }
            if self.roll_range(range, span, visit)? {
                return Ok(());
            }
            return Err(self.cannot_unroll(&bounds, span));
        };
        let short =
            self.in_rule() && len <= SHORT_LOOP && len * self.mode.copies.max(1) <= MOST_COPIES;
        let may_roll = len > 1 && !short;
        let guarded = self.is_guarded(Exit::Break, span);
        if (may_roll && self.mode.pure.is_none() || guarded && len > 1)
            && self.roll_range(range, span, visit)?
        {
            return Ok(());
        }
        self.unrolled(if short { len } else { 1 }, span, |this| {
            let (terms, mut may_roll) = (this.flow.terms(), may_roll);
            for done in 0..len {
                this.burn(ITERATION_FUEL, span)?;
                if may_roll && this.flow.terms() != terms {
                    let mut rest = range.clone();
                    if rest.reversed {
                        rest.to = rest.to - done
                    } else {
                        rest.from = rest.from + done
                    }
                    if this.roll_range(&rest, span, visit)? {
                        break;
                    }
                    may_roll = false;
                }
                visit(this, range.nth(Scalar::count(done)).into(), Scalar::TRUE)?;
            }
            Ok(())
        })
    }

    /// Something needs this loop unrolled, but its bounds or condition are not static.
    fn cannot_unroll(&mut self, bounds: &Value<'a>, span: Span) -> Stop {
        let blame = self.facts(bounds).blame;
        let complaint = self.lessons.why_unrolled(self.site(span)).cloned();
        let complaint = complaint.unwrap_or(Diagnostic::new("this must be known before the run"));
        self.lessons.demand(
            blame,
            complaint.label(span, "it depends on this loop, which only the run can count"),
        )
    }

    /// Tries a rolled loop. Gives false, with nothing emitted, if the loop must be unrolled.
    fn roll(&mut self, span: Span, build: impl FnOnce(&mut Self, Blame) -> Res<()>) -> Res<bool> {
        let site = self.site(span);
        if self.lessons.must_unroll(site) {
            return Ok(false);
        }
        let (start, index) = (self.checkpoint(), self.lessons.rolled());
        self.lessons.roll(site);
        let accesses = self.accesses_so_far();
        let built = build(self, Blame::Loop(index));
        match built.and_then(|()| self.unroll_if_accessed(accesses, index, span)) {
            Err(Stop::Redo(blamed)) if blamed == index && self.lessons.must_unroll(site) => {
                self.roll_back(start);
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }

    fn roll_range(&mut self, range: &Range, span: Span, visit: Visit<'_, 'a>) -> Res<bool> {
        self.roll(span, |this, blame| {
            let bounds = this.facts(&Value::Range(Rc::new(range.clone())));
            let blame = blame.min(bounds.blame);
            if this.in_rule() {
                let position = bounds.position;
                let state = !Facts { position: false, ..bounds }.is_uniform();
                let counter = Local { position, state, blame, ..Local::default() };
                return this.count_in_rule(range, counter, span, visit);
            }
            let counter = this.storage.add_register(false, blame);
            let (from, to) = (
                this.hold_scalar(range.from.clone(), span)?,
                this.hold_scalar(range.to.clone(), span)?,
            );
            let item = Value::Scalar(Scalar::new(Type::Int, Expr::Register(counter)));
            let body = &mut |this: &mut Self| visit(this, item.clone(), Scalar::TRUE);
            this.ir_loop(Exit::Break, span, blame, body, |this, body| {
                let (from, to, body) = (this.spend(&from), this.spend(&to), emit::block(body.ops));
                this.emit_op(
                    span,
                    OpKind::For { counter, from, to, reversed: range.reversed, body },
                );
            })
            .map(drop)
        })
    }

    fn count_in_rule(
        &mut self,
        range: &Range,
        counter: Local,
        span: Span,
        visit: Visit<'_, 'a>,
    ) -> Res<()> {
        let (first, end) =
            if range.reversed { (&range.to, &range.from) } else { (&range.from, &range.to) };
        let (blame, id) = (counter.blame, self.storage.add_local(counter));
        let counter = Scalar::new(Type::Int, Expr::Local(id));
        self.emit(Stmt::Set(id, first.expr()));
        let end = self.hold_scalar(end.clone(), span)?;
        let body = &mut |this: &mut Self| {
            if range.reversed {
                this.emit_break_if(span, &counter.clone().at_most(end.clone()));
                this.emit(Stmt::Set(id, (counter.clone() - 1).expr()));
                return visit(this, counter.clone().into(), Scalar::TRUE);
            }
            this.emit_break_if(span, &end.clone().at_most(counter.clone()));
            visit(this, counter.clone().into(), Scalar::TRUE)?;
            this.emit(Stmt::Set(id, (counter.clone() + 1).expr()));
            Ok(())
        };
        self.ir_loop(Exit::Break, span, blame, body, |this, body| this.emit_loop(span, body))
            .map(drop)
    }

    /// A rolled loop of the checker's own, in a rule.
    pub fn count_through(
        &mut self,
        len: usize,
        span: Span,
        mut body: impl FnMut(&mut Self, Scalar) -> Res<()>,
    ) -> Res<()> {
        let range = Range { from: Scalar::int(0), to: Scalar::count(len), reversed: false };
        self.count_in_rule(&range, Local::default(), span, &mut |this, index, _| {
            let index = this.as_scalar(&index, span)?;
            body(this, index)
        })
    }

    fn over_packets(
        &mut self,
        queue: QueueId,
        contents: &Rc<Shape>,
        span: Span,
        visit: Visit<'_, 'a>,
    ) -> Res<()> {
        if !self.in_rule() {
            let hint = "each processor has its own: put the loop inside `each { … }`";
            return error(span, "the controller cannot loop over a queue", hint);
        }
        let (packet, handle) = self.storage.state_local(Type::Int);
        let stay =
            |mode: &mut Mode| mode.journey.iter_mut().for_each(|journey| journey.visiting = true);
        let body = &mut |this: &mut Self| {
            this.with(stay, |this| {
                visit(this, Value::Packet(handle.clone(), contents.clone()), Scalar::TRUE)
            })
        };
        self.ir_loop(Exit::Break, span, Blame::Run, body, |this, body| {
            this.emit(Stmt::ForPackets { queue, packet, body: body.stmts })
        })
        .map(drop)
    }

    pub fn while_loop(&mut self, condition: &'a ast::Expr, body: &'a ast::Block) -> Res<()> {
        let span = condition.span;
        let at_once = self.mode.pure.is_none() || self.is_guarded(Exit::Break, span);
        if at_once && self.roll_while(condition, body)? {
            return Ok(());
        }
        self.unrolled(1, span, |this| {
            let terms = this.flow.terms();
            loop {
                this.burn(ITERATION_FUEL, span)?;
                let start = this.checkpoint();
                let holds = this.typed(condition, Type::Bool)?;
                if holds.word() == Some(0) {
                    return Ok(());
                }
                if !at_once && (holds.word().is_none() || this.flow.terms() != terms) {
                    let site = this.site(span);
                    if !this.lessons.must_unroll(site) {
                        this.roll_back(start);
                        if this.roll_while(condition, body)? {
                            return Ok(());
                        }
                        continue;
                    }
                }
                if holds.word().is_none() {
                    return Err(this.cannot_unroll(&holds.into(), span));
                }
                this.iteration(body)?;
            }
        })
    }

    fn roll_while(&mut self, condition: &'a ast::Expr, body: &'a ast::Block) -> Res<bool> {
        let span = condition.span;
        self.roll(span, |this, blame| {
            let round = &mut |this: &mut Self| {
                let holds = this.typed(condition, Type::Bool)?;
                if !this.in_rule() {
                    this.uniform(&holds.clone().into(), span, "a controller loop's condition")?;
                }
                if holds.word() == Some(0) {
                    return this.jump(Exit::Break, Value::Unit, span);
                }
                this.emit_break_if(span, &!holds);
                this.iteration(body).map(drop)
            };
            this.ir_loop(Exit::Break, span, blame, round, |this, body| this.emit_loop(span, body))
                .map(drop)
        })
    }

    /// Every item of a source, which must have a known length.
    pub fn known_items(
        &mut self,
        source: &Value<'a>,
        span: Span,
        what: &str,
    ) -> Res<Vec<(Scalar, Value<'a>)>> {
        match source {
            Value::Range(range) => {
                self.known(source, span, what)?;
                let len = range.len().unwrap_or(0);
                self.check_length(len, span)?;
                Ok((0..len).map(|i| (Scalar::TRUE, range.nth(Scalar::count(i)).into())).collect())
            }
            Value::Queue(..) => {
                let hint = "a queue's length varies: fold over it with `sum`, `min` or `count`, or use `for`";
                error(span, format!("{what} must be known before the run"), hint)
            }
            _ => {
                self.check_length(source.len().unwrap_or(0), span)?;
                guarded_items(source, Scalar::TRUE, span)
                    .map_or_else(|| self.mismatch("a range or list", source, span), Ok)
            }
        }
    }
}
