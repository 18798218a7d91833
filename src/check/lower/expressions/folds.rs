//! `E for x in S if C`, and what is made of it: folds, lists, and streams of items.

use super::operators::{NO_ITEMS, fill};
use super::*;
use crate::check::builtins::Builtin;
use crate::check::lower::observers::assume::NO_OFFENDER;
use crate::check::lower::statements::loops::Visit;
use crate::check::value::Sparse;
use crate::ir::{Binary, Piece, Slot, Word};

/// A fold's result so far. `found` matters only to `min` and `max`.
#[derive(Clone)]
struct Partial<'a> {
    found: Scalar,
    value: Value<'a>,
}

/// Items that come up in straight-line code join one expression; those in loops go through locals.
struct Fold<'a> {
    kind: Builtin,
    span: Span,
    level: usize,
    straight: Option<Partial<'a>>,
    stored: Option<Partial<'a>>,
}

pub fn generator_in<'a>(arg: &Given<'a>) -> Option<&'a ast::Generator> {
    match &arg.syntax()?.kind {
        ast::ExprKind::Generator(generator) | ast::ExprKind::List(generator) => Some(generator),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// Gives each item to `visit`, with the condition under which it may be evaluated.
    pub fn generate(
        &mut self,
        generator: &'a ast::Generator,
        depth: usize,
        unroll: bool,
        visit: Visit<'_, 'a>,
    ) -> Res<bool> {
        let clause = &generator.clauses[depth];
        let span = clause.source.span;
        let is_listed = unroll || !self.is_graphs_links(&clause.source);
        let source = is_listed.then(|| self.value(&clause.source)).transpose()?;
        let is_last = depth + 1 == generator.clauses.len();
        let body = &mut |this: &mut Self, item: Value<'a>, mut present: Scalar| {
            this.scope(span, None, |this| {
                let item = if item.is_static() {
                    item
                } else {
                    this.hold(this.only_if(&present, &item), span)?
                };
                this.bind_pattern(&clause.pattern, Kind::Fixed("a loop variable"), item)?;
                if let Some(filter) = &clause.filter {
                    let passes = this.branch(present.clone(), span, &mut |this, present| {
                        Ok(if present { this.typed(filter, Type::Bool)? } else { Scalar::FALSE }
                            .into())
                    })?;
                    present = this.share(this.as_scalar(&passes, span)?);
                }
                if !is_last && unroll {
                    this.known_word(&present, span, "an outer `if` of a list")?;
                }
                let item =
                    this.branch(present.clone(), generator.item.span, &mut |this, present| {
                        match present {
                            false => Ok(Value::Never),
                            true if is_last => this.value(&generator.item),
                            true => this
                                .generate(generator, depth + 1, unroll, visit)
                                .map(|_| Value::Never),
                        }
                    })?;
                if !matches!(item, Value::Never) {
                    visit(this, item, present.clone())?;
                }
                Ok(Value::Unit)
            })
            .map(drop)
        };
        let Some(source) = source else { return self.over_own_links(span, body).map(|()| false) };
        match &source {
            Value::Range(range) if unroll && range.len().is_some() => {
                let len = range.len().unwrap_or(0);
                self.check_length(if clause.filter.is_none() { len } else { 0 }, span)?;
                (0..len).try_for_each(|i| {
                    body(self, range.nth(Scalar::count(i)).into(), Scalar::TRUE)
                })?
            }
            _ if unroll => {
                let items = self.known_items(&source, span, "a list's length")?;
                items.into_iter().try_for_each(|(present, item)| body(self, item, present))?
            }
            _ => self.iterate(&source, span, body)?,
        }
        Ok(is_last
            && clause.filter.is_none()
            && matches!(&source, Value::Sparse(list) if list.never_empty))
    }

    pub fn comprehension(&mut self, generator: &'a ast::Generator, span: Span) -> Res<Value<'a>> {
        self.pure(Purity::Expression, span, |this| {
            let (mut items, mut words) = (Vec::new(), 0);
            let never_empty = this.generate(generator, 0, true, &mut |this, item, present| {
                words += item.words();
                if words > crate::check::limits::MAX_LIST_WORDS {
                    this.check_length(words, span)?;
                }
                let item =
                    if present.word().is_some() { item } else { this.only_if(&present, &item) };
                items.push((present, item));
                Ok(())
            })?;
            if items.iter().any(|(present, _)| present.word().is_none()) {
                return Ok(Value::Sparse(Rc::new(Sparse { items, never_empty })));
            }
            this.new_list(items.into_iter().map(|(_, item)| item).collect(), span)
        })
    }

    /// Hands the items of a list to `take` as the rule runs, without ever building the list.
    /// Anything that is not a list is one item.
    pub fn pour(
        &mut self,
        list: &Given<'a>,
        is_item: &dyn Fn(&Value<'a>) -> bool,
        take: &mut dyn FnMut(&mut Self, Value<'a>) -> Res<()>,
    ) -> Res<()> {
        let span = list.span;
        if let Some(ast::Expr { kind: ast::ExprKind::If { condition, then, otherwise }, .. }) =
            list.syntax()
            && let [ast::Stmt { kind: ast::StmtKind::Expr(first), .. }] = &then.stmts[..]
        {
            let second = otherwise.as_deref().map(|otherwise| match &otherwise.kind {
                ast::ExprKind::Block(ast::Block { stmts, .. }) => match &stmts[..] {
                    [ast::Stmt { kind: ast::StmtKind::Expr(only), .. }] => only,
                    _ => otherwise,
                },
                _ => otherwise,
            });
            let holds = self.typed(condition, Type::Bool)?;
            let mut arm = |this: &mut Self, holds| {
                if let Some(expr) = if holds { Some(first) } else { second } {
                    this.pour(
                        &Given { name: None, source: Source::Syntax(expr), span: expr.span },
                        is_item,
                        take,
                    )?;
                }
                Ok(Value::Unit)
            };
            return self.branch(holds, condition.span, &mut arm).map(drop);
        }
        let visit = &mut |this: &mut Self, item: Value<'a>, present: Scalar| {
            let mut arm = |this: &mut Self, present| {
                if present { take(this, item.clone()) } else { Ok(()) }.map(|()| Value::Unit)
            };
            this.branch(present, span, &mut arm).map(drop)
        };
        self.sealed(Purity::Expression, |this| {
            if let Some(generator) = generator_in(list) {
                return this.generate(generator, 0, false, visit).map(drop);
            }
            match this.arg(list)? {
                item if is_item(&item) => visit(this, item, Scalar::TRUE),
                items => this.iterate(&items, span, visit),
            }
        })
    }

    pub fn fold(&mut self, kind: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        let span = call.span;
        if call.args.len() > 1 && matches!(kind, Builtin::Min | Builtin::Max) {
            return self.extreme(kind, call);
        }
        let arg = call.only("items")?;
        let source = match generator_in(arg) {
            Some(_) => None,
            None => Some(self.arg(arg)?),
        };
        if let Some(Value::Collection(name)) = source {
            return self.fold_observed(kind, name, span).map(Value::from);
        }
        self.pure(Purity::Expression, span, |this| {
            let of_bools = |list: &Value<'a>| {
                match list {
                    Value::Sparse(list) => list.items.first().map(|(_, item)| item.clone()),
                    _ => list.len().filter(|&len| len > 0).map(|_| list.item(0, span)),
                }
                .is_some_and(|item| item.shape() == Some(Shape::Word(Type::Bool)))
            };
            if let Some(list) =
                source.as_ref().filter(|list| kind == Builtin::Count && !of_bools(list))
            {
                return this.length(list, arg.span).map(Value::from);
            }
            let (start, level) = (this.mark(), this.flow.level());
            let new = |kind| Fold { kind, span, level, straight: None, stored: None };
            // A mean is a sum over a number of items, and both come from one pass.
            let mut fold = new(if kind == Builtin::Mean { Builtin::Sum } else { kind });
            let mut number = (kind == Builtin::Mean).then(|| new(Builtin::Count));
            let add = &mut |this: &mut Self, item, present: Scalar| {
                if let Some(number) = &mut number {
                    this.add_item(number, Scalar::TRUE.into(), present.clone())?;
                }
                this.add_item(&mut fold, item, present)
            };
            let never_empty = match (&source, generator_in(arg)) {
                (Some(list), _) => this.iterate(list, arg.span, add).map(|()| false)?,
                (_, Some(generator)) => this.generate(generator, 0, false, add)?,
                _ => false,
            };
            let folded = this.finish_fold(fold, start, never_empty)?;
            let Some(number) = number else { return Ok(folded) };
            let number = this.finish_fold(number, start, never_empty)?;
            this.mean(&folded, &number, span).map(Value::from)
        })
    }

    fn mean(&mut self, sum: &Value<'a>, number: &Value<'a>, span: Span) -> Res<Scalar> {
        let number = self.as_scalar(number, span)?;
        let number = self.share(number);
        let sum = self.as_type(sum, Type::Float, span)?;
        let divisor = self.as_type(&number.clone().into(), Type::Float, span)?;
        let mean = sum.binary(Binary::FloatDiv, divisor, Type::Float, self.shown(span));
        Ok(self.absent_unless(Scalar::int(0).less(number), mean, Builtin::Mean, span))
    }

    /// What a fold of this kind gives if it `found` items. Otherwise `??` can replace it.
    pub fn absent_unless(&self, found: Scalar, word: Scalar, kind: Builtin, span: Span) -> Scalar {
        let verb = if kind == Builtin::Mean { "average" } else { "choose from" };
        let message = vec![Piece::Literal(format!("`{}` has no items to {verb}", kind.name()))];
        let failure = Scalar::failure(word.ty(), message, NO_ITEMS, self.shown(span));
        found.select(word, failure)
    }

    /// The lowest row of an input's queue, memory or table for which the generator's item is false.
    pub fn first_row_that_fails(
        &mut self,
        source: &Value<'a>,
        generator: &'a ast::Generator,
        span: Span,
    ) -> Res<Scalar> {
        let clause = &generator.clauses[0];
        let rows = match source {
            Value::Queue(..) => source.clone(),
            _ => {
                let to = self.length(source, span)?;
                Value::Range(Rc::new(Range { from: Scalar::int(0), to, reversed: false }))
            }
        };
        let holds_for = |this: &mut Self, item: Value<'a>| {
            let item = this.hold(item, span)?;
            this.bind_pattern(&clause.pattern, Kind::Fixed("a loop variable"), item)?;
            let filter = clause.filter.as_ref();
            let applies = filter.map_or(Ok(Scalar::TRUE), |it| this.typed(it, Type::Bool))?;
            this.branch(applies, span, &mut |this, applies| {
                Ok(if applies { this.typed(&generator.item, Type::Bool)? } else { Scalar::TRUE }
                    .into())
            })
        };
        let lowest = self.pure(Purity::Expression, span, |this| {
            let start = this.mark();
            let level = this.flow.level();
            let mut fold = Fold { kind: Builtin::Min, span, level, straight: None, stored: None };
            this.iterate(&rows, span, &mut |this, row, _| {
                let (number, item) = match &row {
                    Value::Packet(handle, _) => (
                        Scalar::new(Type::Int, Expr::Packet(handle.operand(), Slot::Id)),
                        row.clone(),
                    ),
                    index => (
                        this.as_scalar(index, span)?,
                        this.descend(source, &Step::Index(index.clone(), span), span)?,
                    ),
                };
                let holds = this.scope(span, None, |this| holds_for(this, item.clone()))?;
                let number = this.as_scalar(&holds, span)?.select(Scalar::int(NO_OFFENDER), number);
                this.add_item(&mut fold, number.into(), Scalar::TRUE)
            })?;
            // Of no rows, the minimum is the largest int, which blames nobody.
            this.finish_fold(fold, start, true)
        })?;
        self.as_scalar(&lowest, span)
    }

    fn extreme(&mut self, kind: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        call.split().1.take([], [])?;
        let mut values = Vec::with_capacity(call.args.len());
        for arg in &call.args {
            let value = self.arg(arg)?;
            values.push(self.contents(&value));
        }
        let mut partials = values.into_iter().map(|value| Partial { found: Scalar::TRUE, value });
        let Some(first) = partials.next() else { return call.missing("items") };
        Ok(partials.try_fold(first, |best, next| self.merge(kind, best, next, call.span))?.value)
    }

    fn add_item(&mut self, fold: &mut Fold<'a>, item: Value<'a>, present: Scalar) -> Res<()> {
        let (kind, span) = (fold.kind, fold.span);
        let value = match kind {
            Builtin::Count => self
                .as_type(&item, Type::Bool, span)
                .unwrap_or(Scalar::TRUE)
                .typed(Type::Int)
                .into(),
            Builtin::All | Builtin::Any => self.as_type(&item, Type::Bool, span)?.into(),
            Builtin::Sum => self.as_number(&item, span)?.into(),
            _ => self.contents(&item),
        };
        let value = match value {
            _ if present.word().is_some() => value,
            Value::Scalar(word) => {
                self.or_identity(&present, word.clone(), identity(kind, word.ty())).into()
            }
            _ => self.only_if(&present, &value),
        };
        let next = Partial { found: present, value };
        if self.flow.level() == fold.level {
            let merged = match fold.straight.take() {
                Some(so_far) => self.merge(kind, so_far, next, span)?,
                None => next,
            };
            let mut tidy =
                |word: &Scalar| if word.size() > 100 { self.spill(word) } else { word.clone() };
            let found = if matches!(kind, Builtin::Min | Builtin::Max) {
                tidy(&merged.found)
            } else {
                Scalar::TRUE
            };
            fold.straight = Some(Partial { found, value: merged.value.map_leaves(tidy) });
            return Ok(());
        }
        if fold.stored.is_none() {
            let Some(shape) = next.value.shape() else {
                return self.not_storable(&next.value, span);
            };
            let blame = self.flow.blame_inside(fold.level).unwrap_or_default();
            let mut local = |ty| {
                let state = blame == Blame::Run || self.mode.code != Code::Term;
                let local = Local { assignable: true, state, blame, ..Default::default() };
                Scalar::new(ty, Expr::Local(self.storage.add_local(local)))
            };
            fold.stored =
                Some(Partial { found: local(Type::Bool), value: shape.build(&mut local) });
        }
        let Some(stored) = fold.stored.clone() else { return Ok(()) };
        let merged = self.merge(kind, stored.clone(), next, span)?;
        self.write(&stored.value, &merged.value, span)?;
        if matches!(kind, Builtin::Min | Builtin::Max) {
            self.write(&stored.found.into(), &merged.found.into(), span)?;
        }
        Ok(())
    }

    /// Over `links`, an absent neighbour gives the identity, which keeps a stencil straight-line.
    fn or_identity(&self, present: &Scalar, word: Scalar, identity: Scalar) -> Scalar {
        let over_that_link = matches!(
            (present.term(), word.term()),
            (Some(Expr::HasLink(a)), Some(Expr::Across { link: b, .. })) if crate::check::value::same(a, b)
        );
        let filled = (over_that_link && self.mode.reach == Reach::Step)
            .then(|| fill(&word, &identity))
            .flatten();
        filled.unwrap_or_else(|| present.clone().select(word, identity))
    }

    fn merge(
        &mut self,
        kind: Builtin,
        a: Partial<'a>,
        b: Partial<'a>,
        span: Span,
    ) -> Res<Partial<'a>> {
        let found = a.found.clone().or(b.found.clone());
        let value = match (&a.value, &b.value) {
            (Value::Scalar(x), Value::Scalar(y)) => {
                let (x, y) = (x.clone(), y.clone());
                let op = match kind {
                    Builtin::All => return Ok(Partial { found, value: x.and(y).into() }),
                    Builtin::Any => return Ok(Partial { found, value: x.or(y).into() }),
                    Builtin::Min => Binary::Min,
                    Builtin::Max => Binary::Max,
                    _ => Binary::Add,
                };
                if x.ty() != y.ty() {
                    self.as_number(&a.value, span).and(self.as_number(&b.value, span))?;
                }
                self.arithmetic(op, x, y, span)?.into()
            }
            _ => {
                let [best, next] = [a.value, b.value]
                    .map(|value| value.map_leaves(|leaf| self.share(leaf.clone())));
                let [low, high] =
                    if kind == Builtin::Min { [&next, &best] } else { [&best, &next] };
                let better = (!a.found).or(self.precedes((low, span), (high, span), false)?);
                let better = self.share(b.found.and(better));
                self.select(&better, &next, &best, span)?
            }
        };
        Ok(Partial { found, value })
    }

    fn finish_fold(&mut self, fold: Fold<'a>, start: usize, never_empty: bool) -> Res<Value<'a>> {
        let Fold { kind, span, straight, stored, .. } = fold;
        let extreme = matches!(kind, Builtin::Min | Builtin::Max);
        if let Some(Partial { found, value }) = &stored {
            let first = value.map_leaves(|leaf| identity(kind, leaf.ty()));
            self.insert(start, |this| {
                this.write(value, &first, span)?;
                if extreme {
                    this.write(&found.clone().into(), &Scalar::FALSE.into(), span)
                } else {
                    Ok(())
                }
            })?;
        }
        let all = match (straight, stored) {
            (Some(a), Some(b)) => self.merge(kind, a, b, span)?,
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => {
                let ty = if matches!(kind, Builtin::All | Builtin::Any) {
                    Type::Bool
                } else {
                    Type::Int
                };
                Partial { found: Scalar::FALSE, value: identity(kind, ty).into() }
            }
        };
        if !extreme || never_empty || all.found.word() == Some(1) {
            return Ok(all.value);
        }
        let mut words = self.words(&all.value, span)?.into_iter();
        let shape = all.value.shape().unwrap_or(Shape::INT);
        Ok(shape.build(&mut |ty| {
            let word = words.next().unwrap_or(Scalar::zero(ty));
            self.absent_unless(all.found.clone(), word, kind, span)
        }))
    }
}

fn identity(kind: Builtin, ty: Type) -> Scalar {
    match (kind, ty) {
        (Builtin::Min, Type::Float) => Scalar::float(f64::MAX),
        (Builtin::Max, Type::Float) => Scalar::float(f64::MIN),
        (Builtin::Min | Builtin::All, Type::Bool) => Scalar::TRUE,
        (Builtin::Min, _) => Scalar::Const(ty, Word::MAX),
        (Builtin::Max, Type::Int | Type::Node | Type::Link) => Scalar::Const(ty, Word::MIN),
        _ => Scalar::Const(ty, 0),
    }
}
