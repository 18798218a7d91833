//! Building blocks of IR, and taking them back.

pub mod facts;
mod legality;
mod storage;
mod variables;
pub mod write;

use super::*;
use crate::check::limits::MAX_RUN_TIME_NESTING;
use crate::check::value::size_of_node;
use crate::ir::{Domain, Node, Rule};

pub const TOO_DEEP: &str = "calls and branches nest too deeply here";

/// A block, without a needless one around it.
pub fn block(ops: Vec<Op>) -> ir::Block {
    match &ops[..] {
        [Op { kind: OpKind::Block(inner), .. }] => inner.clone(),
        _ => ops.into(),
    }
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    lengths: [usize; 2],
    errors: usize,
    offers: usize,
    cells: usize,
    storage: Extent,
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
    pub fn op(&mut self, span: Span, kind: OpKind) -> Op {
        self.budget.grow(4);
        let op = Op { id: self.blocks.new_id(), span: self.shown(span), kind };
        let is_verb = matches!(op.kind, OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_));
        if is_verb || !op.blocks().is_empty() {
            self.program.calls.insert(op.id, self.flow.calls[..].into());
        }
        op
    }

    pub fn emit_op(&mut self, span: Span, kind: OpKind) {
        let op = self.op(span, kind);
        self.blocks.push_op(self.blocks.depth(), op);
    }

    pub fn emit(&mut self, stmt: Stmt) {
        self.budget.grow(1);
        Node::Stmt(&stmt).children(&mut |child| {
            if let Node::Expr(_) = child {
                self.budget.grow(size_of_node(child) as usize);
            }
        });
        if let Some(accesses) = &mut self.verb.accesses {
            accesses.note(&stmt);
        }
        self.blocks.push_stmt(stmt);
    }

    /// The expression of a scalar that an op holds.
    pub fn spend(&mut self, scalar: &Scalar) -> Expr {
        self.budget.grow(scalar.size() as usize);
        scalar.expr()
    }

    pub fn emit_if(&mut self, span: Span, condition: &Scalar, then: Body, otherwise: Body) {
        if self.in_rule() {
            return self.emit(Stmt::If(condition.expr(), then.stmts, otherwise.stmts));
        }
        let condition = self.spend(condition);
        self.emit_op(span, OpKind::If(condition, block(then.ops), block(otherwise.ops)));
    }

    pub fn emit_loop(&mut self, span: Span, body: Body) {
        if self.in_rule() {
            return self.emit(Stmt::Loop(body.stmts, self.shown(span)));
        }
        self.emit_op(span, OpKind::Loop(block(body.ops)));
    }

    pub fn emit_break(&mut self, span: Span) {
        if self.in_rule() { self.emit(Stmt::Break) } else { self.emit_op(span, OpKind::Break) }
    }

    pub fn emit_break_if(&mut self, span: Span, condition: &Scalar) {
        if condition.word() != Some(0) {
            let (leave, ()) = self.collect(|this| this.emit_break(span));
            self.emit_if(span, condition, leave, Body::default());
        }
    }

    /// Runs `build` on a new block of the current kind.
    pub fn collect<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Body, T) {
        self.extend(Body::default(), build)
    }

    pub fn extend<T>(&mut self, body: Body, build: impl FnOnce(&mut Self) -> T) -> (Body, T) {
        let code = self.mode.code;
        self.blocks.open(code, body);
        let cells = self.cells_in_hand();
        let result = build(self);
        // What the block has read is not there on other paths.
        self.drop_cells(cells);
        (self.blocks.close(code), result)
    }

    /// The length of the current block.
    pub fn mark(&self) -> usize {
        self.blocks.lengths()[usize::from(self.in_rule())]
    }

    /// Emits what `build` does at an earlier mark of the current block.
    pub fn insert<T>(&mut self, mark: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        let later = self.blocks.split_off(self.mode.code, mark);
        let result = build(self);
        self.blocks.append(later);
        result
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            lengths: self.blocks.lengths(),
            errors: self.findings.errors.count(),
            offers: self.verb.offers.len(),
            cells: self.cells_in_hand(),
            storage: self.storage.extent(),
            size: self.budget.size(),
            promotions: self.names.promotions(),
            rolled: self.lessons.rolled(),
        }
    }

    /// Takes back everything since the checkpoint but assignments to variables without storage.
    pub fn roll_back(&mut self, to: Checkpoint) {
        self.names.undo_promotions(to.promotions, |depth, id| self.blocks.retract(depth, id));
        self.blocks.truncate(to.lengths);
        self.findings.errors.truncate(to.errors);
        self.verb.offers.truncate(to.offers);
        self.drop_cells(to.cells);
        self.storage.shrink_to(to.storage);
        self.budget.shrink_to(to.size);
    }

    /// Evaluates code that runs conditionally or repeatedly. Outer variables that it assigns get
    /// storage first, so `build` may run several times.
    pub fn region<T>(
        &mut self,
        span: Span,
        blame: Blame,
        mut build: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<T> {
        let (site, level) = (self.site(span), self.flow.level());
        if level >= MAX_RUN_TIME_NESTING {
            return self.too_deep(span);
        }
        for (declaration, local) in self.lessons.promoted(site) {
            if let Some(variable) = self.find(declaration).filter(|found| found.level == level) {
                self.promote(&variable, local, None, blame, span)?;
            }
        }
        loop {
            let start = self.checkpoint();
            self.flow.enter_region(blame);
            let result = build(self);
            self.flow.leave_region();
            match result {
                Err(Stop::Redo(blamed)) if start.precedes(blamed) => self.roll_back(start),
                Err(Stop::Promote) => {
                    let Some(needed) = self.names.take_needed(level) else {
                        return result;
                    };
                    self.roll_back(start);
                    self.promote(&needed.variable, needed.local, needed.shape, blame, needed.span)?;
                    self.lessons.promote(site, needed.variable.span, needed.local);
                }
                _ => return result,
            }
        }
    }

    /// Recursion on a loop's variable ends once that loop is unrolled; any other is refused.
    pub fn too_deep<T>(&mut self, span: Span) -> Res<T> {
        let complaint = Diagnostic::at(self.shown(span), TOO_DEEP)
            .hint("recursion must end on values known before the run; otherwise write a loop");

        match self.lessons.demand(self.flow.innermost_loop(), complaint) {
            Stop::Error(complaint) => Err(Stop::Fatal(complaint)),
            stop => Err(stop),
        }
    }

    /// Builds the statements of a rule that the controller starts.
    pub fn rule<T>(
        &mut self,
        code: Code,
        span: Span,
        mut build: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<(Vec<Stmt>, T)> {
        self.region(span, Blame::Nothing, |this| {
            let (targets, regions) = (this.flow.targets(), this.flow.level());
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
    pub fn each<T>(&mut self, span: Span, build: impl FnMut(&mut Self) -> Res<T>) -> Res<T> {
        let domain = self.domain(span)?;
        let (body, result) = self.rule(Code::Each, span, build)?;
        self.emit_each(span, domain, body);
        Ok(result)
    }

    pub fn emit_each(&mut self, span: Span, domain: Domain, body: Vec<Stmt>) {
        if !body.is_empty() {
            self.emit_op(span, OpKind::Each(Rule { domain, body }));
        }
    }

    /// Computes a value without effects, and keeps apart the statements that it needs.
    pub fn capture<T>(
        &mut self,
        why: Purity,
        compute: impl FnOnce(&mut Self) -> Res<T>,
    ) -> Res<(Vec<Stmt>, T)> {
        let regions = self.flow.level();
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
    pub fn terms(
        &mut self,
        compute: impl FnOnce(&mut Self) -> Res<Vec<Scalar>>,
    ) -> Res<Vec<Scalar>> {
        let (stmts, words) = self.capture(Purity::Expression, compute)?;
        Ok(words.iter().map(|word| after(&stmts, word)).collect())
    }

    pub fn term(&mut self, compute: impl FnOnce(&mut Self) -> Res<Scalar>) -> Res<Scalar> {
        let (stmts, word) = self.capture(Purity::Expression, compute)?;
        Ok(after(&stmts, &word))
    }

    /// Computes a value without effects, in a rule or for the controller.
    pub fn pure(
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
    pub fn scope(
        &mut self,
        span: Span,
        phase: Option<String>,
        build: impl FnOnce(&mut Self) -> Res<Value<'a>>,
    ) -> Res<Value<'a>> {
        let env = self.names.locals();
        if self.in_rule() {
            let result = build(self);
            self.names.switch_to(env);
            return result;
        }
        let words = self.storage.words;
        let (mut body, mut result) = self.collect(build);
        self.names.switch_to(env);
        let declares = body.ops.iter().any(|op| matches!(op.kind, OpKind::Declare { .. }));
        if declares {
            self.storage.words = words;
            match &mut result {
                Ok(value) => (body, *value) = self.carry_out(body, value, span)?,
                Err(Stop::Jump(_)) => {
                    let mut returned = self.flow.take_returned();
                    (body, returned) = self.carry_out(body, &returned, span)?;
                    self.flow.set_returned(returned);
                }
                Err(_) => {}
            }
        }
        match phase {
            Some(name) => self.emit_op(span, OpKind::Phase(name, block(body.ops))),
            None if declares => self.emit_op(span, OpKind::Block(body.ops.into())),
            None => self.blocks.append(body),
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
    pub fn storable(&self, value: &Value<'a>, span: Span, what: &str) -> Res<Value<'a>> {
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
