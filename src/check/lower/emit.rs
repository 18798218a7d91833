//! Building blocks of IR, and taking them back.

use super::context::Purity;
use super::*;
use crate::check::limits::MAX_RUN_TIME_NESTING;
use crate::check::value::size_of_node;
use crate::ir::{Domain, Node, Rule};

/// A block of the controller or of a rule; the other list is empty.
#[derive(Default)]
pub struct Body {
    pub ops: Vec<Op>,
    pub stmts: Vec<Stmt>,
}

impl Body {
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.stmts.is_empty()
    }
}

/// A block, without a needless one around it.
pub fn block(ops: Vec<Op>) -> ir::Block {
    match &ops[..] {
        [Op { kind: OpKind::Block(inner), .. }] => inner.clone(),
        _ => ops.into(),
    }
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    ops: usize,
    stmts: usize,
    errors: usize,
    offers: usize,
    stores: [usize; 3],
    state_words: usize,
    size: usize,
    promotions: usize,
    rolled: u32,
}

impl Checkpoint {
    /// Whether starting again from here answers `Stop::Redo(blame)`.
    pub fn precedes(&self, blame: u32) -> bool {
        self.rolled <= blame
    }
}

impl<'a> Checker<'a> {
    pub(super) fn op(&mut self, span: Span, kind: OpKind) -> Op {
        self.counts.ops += 1;
        self.counts.size += 4;
        Op { id: OpId(self.counts.ops - 1), span: self.shown(span), kind }
    }

    pub(super) fn emit_op(&mut self, span: Span, kind: OpKind) {
        let op = self.op(span, kind);
        self.ops.last_mut().expect("the program's body is always open").push(op);
    }

    pub(super) fn emit(&mut self, stmt: Stmt) {
        self.counts.size += 1;
        Node::Stmt(&stmt).children(&mut |child| {
            if let Node::Expr(_) = child {
                self.counts.size += size_of_node(child) as usize;
            }
        });
        self.stmts.last_mut().expect("statements are emitted only in rules").push(stmt);
    }

    /// The expression of a scalar that an op holds.
    pub(super) fn spend(&mut self, scalar: &Scalar) -> Expr {
        self.counts.size += scalar.size() as usize;
        scalar.expr()
    }

    pub(super) fn emit_if(&mut self, span: Span, condition: &Scalar, then: Body, otherwise: Body) {
        if self.in_rule() {
            return self.emit(Stmt::If(condition.expr(), then.stmts, otherwise.stmts));
        }
        let condition = self.spend(condition);
        self.emit_op(span, OpKind::If(condition, block(then.ops), block(otherwise.ops)));
    }

    pub(super) fn emit_loop(&mut self, span: Span, body: Body) {
        if self.in_rule() {
            return self.emit(Stmt::Loop(body.stmts, self.shown(span)));
        }
        self.emit_op(span, OpKind::Loop(block(body.ops)));
    }

    pub(super) fn emit_break(&mut self, span: Span) {
        if self.in_rule() { self.emit(Stmt::Break) } else { self.emit_op(span, OpKind::Break) }
    }

    pub(super) fn emit_break_if(&mut self, span: Span, condition: &Scalar) {
        if condition.word() != Some(0) {
            let (leave, ()) = self.collect(|this| this.emit_break(span));
            self.emit_if(span, condition, leave, Body::default());
        }
    }

    /// Runs `build` on a new block of the current kind.
    pub(super) fn collect<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Body, T) {
        self.extend(Body::default(), build)
    }

    pub(super) fn extend<T>(
        &mut self,
        mut body: Body,
        build: impl FnOnce(&mut Self) -> T,
    ) -> (Body, T) {
        if self.in_rule() {
            self.stmts.push(body.stmts);
            let result = build(self);
            body.stmts = self.stmts.pop().unwrap_or_default();
            return (body, result);
        }
        self.ops.push(body.ops);
        let result = build(self);
        body.ops = self.ops.pop().unwrap_or_default();
        (body, result)
    }

    pub(super) fn append(&mut self, body: Body) {
        self.ops.last_mut().into_iter().zip([body.ops]).for_each(|(all, more)| all.extend(more));
        self.stmts
            .last_mut()
            .into_iter()
            .zip([body.stmts])
            .for_each(|(all, more)| all.extend(more));
    }

    /// The length of the current block.
    pub(super) fn mark(&self) -> usize {
        if self.in_rule() { self.stmts.last().map_or(0, Vec::len) } else { self.ops_len() }
    }

    fn ops_len(&self) -> usize {
        self.ops.last().map_or(0, Vec::len)
    }

    /// Emits what `build` does at an earlier mark of the current block.
    pub(super) fn insert<T>(&mut self, mark: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        let mut later = Body::default();
        match (self.mode.code, self.ops.last_mut(), self.stmts.last_mut()) {
            (Code::Controller, Some(ops), _) => later.ops = ops.split_off(mark),
            (_, _, Some(stmts)) => later.stmts = stmts.split_off(mark),
            _ => {}
        }
        let result = build(self);
        self.append(later);
        result
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        let program = &self.program;
        Checkpoint {
            ops: self.ops_len(),
            stmts: self.stmts.last().map_or(0, Vec::len),
            errors: self.errors.len(),
            offers: self.verb.offers.len(),
            stores: [program.fields.len(), program.queues.len(), program.memories.len()],
            state_words: self.storage.words,
            size: self.counts.size,
            promotions: self.promotions.len(),
            rolled: self.rolled.len() as u32,
        }
    }

    /// Takes back everything since the checkpoint but assignments to variables without storage.
    pub(super) fn roll_back(&mut self, to: Checkpoint) {
        self.undo_promotions(to.promotions);
        self.ops.last_mut().into_iter().for_each(|ops| ops.truncate(to.ops));
        self.stmts.last_mut().into_iter().for_each(|stmts| stmts.truncate(to.stmts));
        self.errors.truncate(to.errors);
        self.verb.offers.truncate(to.offers);
        self.forget_stores(to.stores);
        self.storage.words = to.state_words;
        self.memo.fuel_spent += self.counts.size.saturating_sub(to.size) as u64;
        self.counts.size = to.size;
    }

    /// Evaluates code that runs conditionally or repeatedly. Outer variables that it assigns get
    /// storage first, so `build` may run several times.
    pub(super) fn region<T>(
        &mut self,
        span: Span,
        blame: Blame,
        mut build: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<T> {
        let (site, level) = (self.site(span), self.regions.len());
        if level >= MAX_RUN_TIME_NESTING {
            return self.too_deep(span);
        }
        for (declaration, local) in self.memo.promoted.get(&site).cloned().unwrap_or_default() {
            if let Some(variable) = self.find(declaration).filter(|found| found.level == level) {
                self.promote(&variable, local, None, blame, span)?;
            }
        }
        loop {
            let start = self.checkpoint();
            self.regions.push(blame);
            let result = build(self);
            self.regions.pop();
            match result {
                Err(Stop::Redo(blamed)) if start.precedes(blamed) => self.roll_back(start),
                Err(Stop::Promote) => {
                    let Some(needed) = self.promotion.take_if(|p| p.variable.level == level) else {
                        return result;
                    };
                    self.roll_back(start);
                    self.promote(&needed.variable, needed.local, needed.shape, blame, needed.span)?;
                    let known = self.memo.promoted.entry(site).or_default();
                    known.push((needed.variable.span, needed.local));
                }
                _ => return result,
            }
        }
    }

    /// Recursion on a loop's variable ends once that loop is unrolled; any other is refused.
    pub(super) fn too_deep<T>(&mut self, span: Span) -> Res<T> {
        let complaint = Diagnostic::at(self.shown(span), "calls and branches nest too deeply here")
            .hint("recursion must end on values known before the run; otherwise write a loop");
        let blames = self.regions.iter().filter(|blame| matches!(blame, Blame::Loop(_)));
        match self.demand(blames.max().copied().unwrap_or(Blame::Run), complaint) {
            Stop::Error(complaint) => Err(Stop::Fatal(complaint)),
            stop => Err(stop),
        }
    }

    /// Builds the statements of a rule that the controller starts.
    pub(super) fn rule<T>(
        &mut self,
        code: Code,
        span: Span,
        mut build: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<(Vec<Stmt>, T)> {
        self.region(span, Blame::Nothing, |this| {
            let (targets, regions) = (this.targets.len(), this.regions.len());
            let enter = |mode: &mut Mode| {
                mode.code = code;
                mode.reach = if code == Code::Step { Reach::Step } else { Reach::Nowhere };
                (mode.first_target, mode.outer_regions) = (targets, regions);
            };
            let (body, result) = this.with(enter, |this| this.collect(&mut build));
            Ok((body.stmts, result?))
        })
    }

    /// Emits an `Each` over the current view.
    pub(super) fn each<T>(&mut self, span: Span, build: impl FnMut(&mut Self) -> Res<T>) -> Res<T> {
        let domain = self.domain(span)?;
        let (body, result) = self.rule(Code::Each, span, build)?;
        self.emit_each(span, domain, body);
        Ok(result)
    }

    pub(super) fn emit_each(&mut self, span: Span, domain: Domain, body: Vec<Stmt>) {
        if !body.is_empty() {
            self.emit_op(span, OpKind::Each(Rule { domain, body }));
        }
    }

    /// Computes a value without effects, and keeps apart the statements that it needs.
    pub(super) fn capture<T>(
        &mut self,
        why: Purity,
        compute: impl FnOnce(&mut Self) -> Res<T>,
    ) -> Res<(Vec<Stmt>, T)> {
        let regions = self.regions.len();
        let enter = |mode: &mut Mode| {
            if mode.code == Code::Controller {
                (mode.code, mode.outer_regions) = (Code::Term, regions);
            }
        };
        let (body, result) =
            self.with(enter, |this| this.collect(|this| this.sealed(why, compute)));
        Ok((body.stmts, result?))
    }

    /// Computes words that stand alone: each carries the statements that it needs.
    pub(super) fn terms(
        &mut self,
        compute: impl FnOnce(&mut Self) -> Res<Vec<Scalar>>,
    ) -> Res<Vec<Scalar>> {
        let (stmts, words) = self.capture(Purity::Expression, compute)?;
        Ok(words.iter().map(|word| after(&stmts, word)).collect())
    }

    pub(super) fn term(&mut self, compute: impl FnOnce(&mut Self) -> Res<Scalar>) -> Res<Scalar> {
        let (stmts, word) = self.capture(Purity::Expression, compute)?;
        Ok(after(&stmts, &word))
    }

    /// Computes a value without effects, in a rule or for the controller.
    pub(super) fn pure(
        &mut self,
        why: Purity,
        span: Span,
        compute: impl FnOnce(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        if self.in_rule() {
            return self.sealed(why, compute);
        }
        let (mut stmts, value) = self.capture(why, compute)?;
        if stmts.is_empty() {
            return Ok(value);
        }
        let value = self.contents(&value);
        let code = self.facts_of_body(&stmts);
        let once_only = code.random || code.scratch || value.is_static();
        if !once_only && (value.words() == 1 || code.is_uniform()) {
            return Ok(value.map_leaves(|leaf| after(&stmts, leaf)));
        }
        if code.is_uniform() {
            self.evaluate_for_failure(&after(&stmts, &Scalar::int(0)), span);
            return Ok(value);
        }
        let domain = self.domain(span)?;
        let (kept, value) = self.capture(why, |this| this.freeze_all(&value, span))?;
        stmts.extend(kept);
        self.emit_each(span, domain, stmts);
        Ok(value)
    }

    /// Evaluates a block of the controller, at whose end its storage goes. A phase has a name.
    pub(super) fn scope(
        &mut self,
        span: Span,
        phase: Option<String>,
        build: impl FnOnce(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        let env = self.env.clone();
        if self.in_rule() {
            let result = build(self);
            self.env = env;
            return result;
        }
        let words = self.storage.words;
        let (mut body, mut result) = self.collect(build);
        self.env = env;
        let declares = body.ops.iter().any(|op| matches!(op.kind, OpKind::Declare { .. }));
        if declares {
            self.storage.words = words;
            match &mut result {
                Ok(value) => (body, *value) = self.carry_out(body, value, span)?,
                Err(Stop::Jump(_)) => {
                    (body, self.returned) = self.carry_out(body, &self.returned.clone(), span)?
                }
                Err(_) => {}
            }
        }
        match phase {
            Some(name) => self.emit_op(span, OpKind::Phase(name, block(body.ops))),
            None if declares => self.emit_op(span, OpKind::Block(body.ops.into())),
            None => self.append(body),
        }
        result
    }

    /// Copies a block's value to storage that outlives the block.
    fn carry_out(&mut self, body: Body, value: &Value<'a>, span: Span) -> Res<(Body, Value<'a>)> {
        let value =
            self.contents(&self.storable(value, span, "leave a block that declares state")?);
        let facts = self.facts(&value);
        if !facts.state && !facts.scratch {
            return Ok((body, value));
        }
        let Some(shape) = value.shape() else { return self.not_storable(&value, span) };
        let kept = self.frozen_fields(&shape, span)?;
        let (body, stored) = self.extend(body, |this| this.initialise(&kept, &value, span));
        stored.map(|()| (body, kept))
    }

    /// Refuses names of storage and functions, which might outlive what they refer to.
    pub(super) fn storable(&self, value: &Value<'a>, span: Span, what: &str) -> Res<Value<'a>> {
        fn refers(value: &Value) -> bool {
            match value {
                Value::Queue(..) | Value::Memory(..) | Value::Function(_) => true,
                Value::Group(group) => group.items.iter().any(refers),
                _ => false,
            }
        }
        if refers(value) {
            let message = format!("{} cannot {what}", value.describe());
            return error(span, message, "pass it as an argument instead");
        }
        Ok(value.clone())
    }
}

/// The word, once the statements have run.
pub fn after(stmts: &[Stmt], word: &Scalar) -> Scalar {
    if stmts.is_empty() {
        return word.clone();
    }
    Scalar::new(word.ty(), Expr::Block(stmts.to_vec(), word.operand()))
}
