//! Conditions: taken now if they are static, and otherwise emitted.

use super::*;
use crate::check::lower::emit::write::fits;
use crate::check::value::Sparse;

/// Evaluates the branch for a condition that holds, or for one that does not.
pub type Arms<'f, 'a> = &'f mut dyn FnMut(&mut Checker<'a>, bool) -> Res<Value<'a>>;

impl<'a> Checker<'a> {
    pub fn conditional(
        &mut self,
        (condition, then, otherwise): (&'a ast::Expr, &'a ast::Block, Option<&'a ast::Expr>),
        want: Want,
    ) -> Res<Value<'a>> {
        let holds = self.typed(condition, Type::Bool)?;
        self.branch(holds, condition.span, &mut |this, holds| {
            let value = match otherwise {
                _ if holds => this.block(then, want)?,
                Some(otherwise) => this.eval(otherwise, want)?,
                None => Value::Unit,
            };
            Ok(if want.value && otherwise.is_some() { value } else { Value::Unit })
        })
    }

    pub fn branch(&mut self, condition: Scalar, span: Span, arms: Arms<'_, 'a>) -> Res<Value<'a>> {
        if let Some(holds) = condition.word() {
            return arms(self, holds != 0);
        }
        let facts = self.facts_of(&condition);
        if !self.in_rule() && !facts.is_uniform() {
            return self
                .pure(Purity::LocalBranch(span), span, |this| this.branch(condition, span, arms));
        }
        let [(mut then, a), (mut otherwise, b)] = self.region(span, facts.blame, |this| {
            let mut arm = |holds| match this.collect(|this| arms(this, holds)) {
                (body, Ok(value)) => Ok((body, Some(value))),
                (body, Err(Stop::Diverged)) => Ok((body, None)),
                (_, Err(stop)) => Err(stop),
            };
            match arm(true) {
                Err(Stop::Reported) => arm(false).and(Err(Stop::Reported)),
                first => Ok([first?, arm(false)?]),
            }
        })?;
        let diverged = a.is_none() && b.is_none();
        let (a, b) = (a.unwrap_or(Value::Never), b.unwrap_or(Value::Never));
        if then.is_empty() && otherwise.is_empty() {
            let condition = if a.words() > 1 { self.share(condition) } else { condition };
            return self.select(&condition, &a, &b, span);
        }
        let value = match (&a, &b) {
            (Value::Unit, _) | (_, Value::Unit) => Value::Unit,
            (Value::Never, only) | (only, Value::Never) if only.is_static() => only.clone(),
            _ => self.join_arms([(&mut then, &a), (&mut otherwise, &b)], facts.blame, span)?,
        };
        self.emit_if(span, &condition, then, otherwise);
        if diverged { Err(Stop::Diverged) } else { Ok(value) }
    }

    /// Has both arms leave their values in the same storage.
    fn join_arms(
        &mut self,
        arms: [(&mut Body, &Value<'a>); 2],
        blame: Blame,
        span: Span,
    ) -> Res<Value<'a>> {
        let [a, b] = [arms[0].1, arms[1].1];
        let shape = match (a, b) {
            (Value::Never, only) | (only, Value::Never) => only.shape(),
            _ => a.shape().zip(b.shape()).and_then(|(a, b)| a.join(&b)),
        };
        let Some(shape) = shape else { return Err(self.unlike_arms(a, b, blame, span)) };
        let facts = self.facts(&Value::tuple(vec![a.clone(), b.clone()]));
        let blame = blame.min(facts.blame);
        let kept = match self.mode.code {
            Code::Controller if facts.is_uniform() => self.registers(&shape, false, blame, span)?,
            Code::Controller => self.frozen_fields(&shape.contents(), span)?,
            _ => self.locals(&shape, false, blame, span)?,
        };
        for (body, value) in arms {
            // In an itinerary, a local that one arm leaves unset would seem to travel from the start.
            let value = match value {
                Value::Never if self.mode.code != Code::Itinerary => continue,
                Value::Never => &shape.zero(),
                _ => value,
            };
            let stored;
            (*body, stored) =
                self.extend(std::mem::take(body), |this| this.initialise(&kept, value, span));
            stored?;
        }
        Ok(kept)
    }

    fn unlike_arms(&mut self, a: &Value<'a>, b: &Value<'a>, blame: Blame, span: Span) -> Stop {
        let (message, hint) = if a.shape().is_none() && b.shape().is_none() {
            let message = format!("{} cannot be chosen as the program runs", a.describe());
            (message, "put the code that uses it inside the branches")
        } else {
            let message = format!("one branch gives {}, the other {}", a.describe(), b.describe());
            (message, "both branches must give the same type")
        };
        self.lessons.demand(blame, Diagnostic::at(span, message).hint(hint))
    }

    /// One of two values, leaf by leaf. Only the chosen leaves are evaluated.
    pub fn select(
        &mut self,
        condition: &Scalar,
        a: &Value<'a>,
        b: &Value<'a>,
        span: Span,
    ) -> Res<Value<'a>> {
        self.burn(1, span)?;
        let choose = |a: &Scalar, b: &Scalar| condition.clone().select(a.clone(), b.clone());
        Ok(match (a, b) {
            _ if condition.word().is_some() => {
                if condition.word() == Some(0) { b } else { a }.clone()
            }
            (Value::Never, only) | (only, Value::Never) => only.clone(),
            (Value::Unit, _) | (_, Value::Unit) => Value::Unit,
            (Value::Scalar(x), Value::Scalar(y)) => {
                match Shape::Word(x.ty()).join(&Shape::Word(y.ty())) {
                    Some(Shape::Word(ty)) => {
                        let [a, b] = [a, b].map(|it| self.as_shared_type(it, ty, span));
                        choose(&a?, &b?).into()
                    }
                    _ => return Err(self.unlike_choice(condition, a, b, span)),
                }
            }
            (Value::Packet(x, contents), Value::Packet(y, other)) if contents == other => {
                Value::Packet(choose(x, y), contents.clone())
            }
            (Value::Packet(..), _) | (_, Value::Packet(..)) => {
                self.select(condition, &self.contents(a), &self.contents(b), span)?
            }
            (Value::Range(x), Value::Range(y)) if x.reversed == y.reversed => {
                let (from, to) = (choose(&x.from, &y.from), choose(&x.to, &y.to));
                Value::Range(Rc::new(Range { from, to, reversed: x.reversed }))
            }
            (Value::Group(group), _) if fits(group, b) => {
                let items = (0..group.items.len())
                    .map(|i| self.select(condition, &a.item(i, span), &b.item(i, span), span));
                Group::of(group.kind.clone(), items.collect::<Res<_>>()?)
            }
            (Value::Array(array), _) if b.len() == Some(array.len) => {
                let items = (0..array.len).map(|i| a.item(i, span)).collect();
                self.select(condition, &Value::list(items), b, span)?
            }
            _ => match (
                guarded_items(a, condition.clone(), span),
                guarded_items(b, !condition.clone(), span),
            ) {
                (Some(mut items), Some(others)) if self.facts_of(condition).blame == Blame::Run => {
                    items.extend(others);
                    Value::Sparse(Rc::new(Sparse { items, never_empty: false }))
                }
                _ => return Err(self.unlike_choice(condition, a, b, span)),
            },
        })
    }

    fn unlike_choice(
        &mut self,
        condition: &Scalar,
        a: &Value<'a>,
        b: &Value<'a>,
        span: Span,
    ) -> Stop {
        let blame = self.facts_of(condition).blame;
        self.unlike_arms(a, b, blame, span)
    }

    /// The value where the condition holds, and zeros where evaluating it might fail.
    pub fn only_if(&self, condition: &Scalar, value: &Value<'a>) -> Value<'a> {
        value.map_leaves(|leaf| condition.clone().select(leaf.clone(), Scalar::zero(leaf.ty())))
    }

    /// `and` and `or`, which evaluate their right side only if they must.
    pub fn logical(
        &mut self,
        is_and: bool,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
    ) -> Res<Value<'a>> {
        let first = self.typed(left, Type::Bool)?;
        let mut second = None;
        let chosen = self.branch(first.clone(), left.span, &mut |this, holds| {
            if holds != is_and {
                return Ok(Scalar::bool(holds).into());
            }
            let before = this.mark();
            let value = this.typed(right, Type::Bool)?;
            second = (this.mark() == before).then(|| value.clone());
            Ok(value.into())
        })?;
        Ok(match second {
            Some(second) if is_and => first.and(second).into(),
            Some(second) => first.or(second).into(),
            None => chosen,
        })
    }
}

/// The items of a list, each present only where the condition also holds.
pub fn guarded_items<'a>(
    list: &Value<'a>,
    condition: Scalar,
    span: Span,
) -> Option<Vec<(Scalar, Value<'a>)>> {
    match list {
        Value::Sparse(sparse) => {
            let narrow = |(present, item): &(Scalar, Value<'a>)| {
                (condition.clone().and(present.clone()), item.clone())
            };
            Some(sparse.items.iter().map(narrow).collect())
        }
        _ => Some((0..list.len()?).map(|i| (condition.clone(), list.item(i, span))).collect()),
    }
}
