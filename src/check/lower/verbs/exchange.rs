//! `exchange`: one compare-exchange step.

use super::*;
use crate::ir::{Binary, Items, Order, Uses};

/// What each end holds, as its functions see it.
struct Ends<'a> {
    locals: [Vec<LocalId>; 2],
    values: [Value<'a>; 2],
}

impl<'a> Checker<'a> {
    pub fn exchange(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let span = call.span;
        self.controller_only(span, "`exchange`")?;
        let ([subject, link], [low, by, compare, meet, slots, swap]) =
            call.take(["x", "link"], ["low", "by", "compare", "meet", "slots", "swap"])?;
        if low.is_none() && (swap.is_none() || meet.is_some()) {
            return call.missing("low");
        }
        if let [_, second, ..] = [by, compare, swap].into_iter().flatten().collect::<Vec<_>>()[..] {
            return error(
                second.span,
                "`by`, `compare` and `swap` exclude each other",
                "keep one of them",
            );
        }
        let slots = slots.map(|slots| self.slots(slots)).transpose()?;
        let single = compare.or(swap).or(meet);
        let (items, ends) = self.exchanged(subject, slots.clone())?;
        if let (Some(option), Some(slots), Items::Packets { .. }) = (single, &slots, &items)
            && self.known_word(slots, option.span, "`slots`")? != 1
        {
            return error(
                option.span,
                "this option needs `slots: 1`",
                "with several slots, only `by` gives the order",
            );
        }
        let traded =
            call.wanted.then(|| self.frozen_fields(&Shape::Word(Type::Bool), span)).transpose()?;
        let traded_field = traded.as_ref().map(|_| self.storage.latest_field());
        self.timed(span, |this| {
            let link = this.steady(link, |this, value| this.confined(value, link.span))?;
            let low = match low {
                Some(low) => {
                    this.steady(low, |this, value| this.as_type(value, Type::Bool, low.span))?
                }
                None => this.one_end(&link, span),
            };
            let order = match (compare, swap) {
                (_, Some(swap)) => Order::Swap(
                    this.steady(swap, |this, value| this.as_type(value, Type::Bool, swap.span))?,
                ),
                (Some(compare), _) => Order::Compare(this.three_way(compare, &ends)?),
                _ => Order::Key(this.keys(by, &ends, subject.span)?),
            };
            let meet = meet.map(|meet| this.meeting(meet, &ends)).transpose()?;
            let ([lo, hi], domain) = (ends.locals, this.domain(span)?);
            Ok(OpKind::Exchange(Box::new(ir::Exchange {
                domain,
                link,
                low,
                items,
                lo,
                hi,
                order,
                meet,
                traded: traded_field,
            })))
        })?;
        Ok(traded.unwrap_or(Value::Unit))
    }

    /// Holds at exactly one end of a link, for a trade in which it does not matter which.
    fn one_end(&self, link: &Expr, span: Span) -> Expr {
        let binary = |op, a: Expr, b: Expr| Expr::Binary(op, a.into(), b.into(), span);
        let number = binary(Binary::Max, link.clone(), Expr::Const(0));
        match self.program.topology.kind {
            ir::Kind::Complete => binary(Binary::Lt, Expr::Here, number),
            ir::Kind::Graph => {
                let far = Expr::Network(ir::Query::Neighbour, link.clone().into(), span);
                binary(Binary::Lt, Expr::Here, far)
            }
            ir::Kind::Hypercube => {
                binary(Binary::And, binary(Binary::Shr, Expr::Here, number), Expr::Const(1))
            }
            _ => binary(Binary::And, number, Expr::Const(1)),
        }
    }

    fn slots(&mut self, arg: &Given<'a>) -> Res<Scalar> {
        let value = self.arg(arg)?;
        self.uniform(&value, arg.span, "`slots`")?;
        if value.is_static() {
            self.known_count(&value, 1, arg.span, "`slots`")?;
        }
        self.as_type(&value, Type::Int, arg.span)
    }

    /// An argument that each processor evaluates before the step, without effects.
    fn steady(
        &mut self,
        arg: &Given<'a>,
        read: impl FnOnce(&mut Self, &Value<'a>) -> Res<Scalar>,
    ) -> Res<Expr> {
        let word = self.term(|this| this.arg(arg).and_then(|value| read(this, &value)))?;
        if self.facts_of(&word).random {
            return error(
                arg.span,
                "an argument of `exchange` cannot be random",
                "draw into a `let` first",
            );
        }
        Ok(self.spend(&word))
    }

    fn exchanged(&mut self, arg: &Given<'a>, slots: Option<Scalar>) -> Res<(Items, Ends<'a>)> {
        let span = arg.span;
        let value = match arg.syntax() {
            Some(expr) => self.changeable(expr)?,
            None => self.arg(arg)?,
        };
        let (items, shape) = match &value {
            Value::Queue(queue, contents) => {
                let slots = slots.unwrap_or(Scalar::int(1)).expr();
                (Items::Packets { queue: *queue, slots }, Shape::Packet(contents.clone()))
            }
            _ => self.exchanged_places(&value, span)?,
        };
        let mut locals = [Vec::new(), Vec::new()];
        let values = locals.each_mut().map(|locals| {
            shape.build(&mut |ty| {
                let id = self.storage.add_local(Local { assignable: true, ..Local::default() });
                locals.push(id);
                Scalar::new(ty, Expr::Local(id))
            })
        });
        Ok((items, Ends { locals, values }))
    }

    /// The storage that an expression names. A local `let` gets some.
    fn changeable(&mut self, expr: &'a ast::Expr) -> Res<Value<'a>> {
        if !matches!(
            expr.kind,
            ast::ExprKind::Name(_) | ast::ExprKind::Field(..) | ast::ExprKind::Index(..)
        ) {
            return self.value(expr);
        }
        let path = self.path(expr)?;
        if let Some(variable) = path.variable.as_ref().filter(|variable| variable.kind == Kind::Let)
            && variable.value().shape().is_some()
        {
            self.may_assign(variable, expr.span)?;
            self.house(variable, true, &Value::Never, expr.span)?;
        }
        self.follow(&path, expr.span)
    }

    fn exchanged_places(&mut self, value: &Value<'a>, span: Span) -> Res<(Items, Shape)> {
        let not_state = || {
            error(
                span,
                "`exchange` needs a variable or a queue",
                "pass a `var`, a part of one, or a `queue`",
            )
        };
        let Some(shape) = value.shape() else { return not_state() };
        self.check_words(&shape, "this item", span)?;
        let mut places = Vec::new();
        for word in self.words(value, span)? {
            let Some(Expr::Field(place)) = word.term() else { return not_state() };
            if self.storage.usage(place.field) == FieldUse::Frozen {
                return not_state();
            }
            if let Some(index) = &place.index {
                self.uniform(
                    &Scalar::new(Type::Int, (**index).clone()).into(),
                    span,
                    "the index of an exchanged item",
                )?;
            }
            places.push(place.clone());
        }
        let Some(first) = places.first() else { return not_state() };
        let full = &self.storage.field(first.field).name;
        let name = if places.len() == 1 { full } else { full.split('.').next().unwrap_or(full) };
        Ok((Items::Places { name: name.into(), places }, shape))
    }

    fn keys(&mut self, by: Option<&Given<'a>>, ends: &Ends<'a>, subject: Span) -> Res<Vec<Expr>> {
        let (function, span) = (self.optional_arg(by)?, by.map_or(subject, |by| by.span));
        let keys = self.terms(|this| {
            let key = this.mapped(function.as_ref(), &ends.values[0])?;
            this.ordered_words(&key, span)
        })?;
        keys.iter().map(|key| self.blind(key, span)).collect()
    }

    /// Ints that order as the value does.
    pub fn ordered_words(&mut self, value: &Value<'a>, span: Span) -> Res<Vec<Scalar>> {
        Ok(self.words(value, span)?.into_iter().map(Scalar::ordered).collect())
    }

    fn three_way(&mut self, compare: &Given<'a>, ends: &Ends<'a>) -> Res<Expr> {
        let function = self.arg(compare)?;
        let order = self.term(|this| {
            let order = this.apply(&function, ends.values.clone(), compare.span)?;
            Ok(this.as_number(&order, compare.span)?.ordered())
        })?;
        self.blind(&order, compare.span)
    }

    fn blind(&mut self, word: &Scalar, span: Span) -> Res<Expr> {
        let facts = self.facts_of(word);
        sees_only_arguments(&facts, span)?;
        Ok(self.spend(word))
    }

    fn meeting(&mut self, meet: &Given<'a>, ends: &Ends<'a>) -> Res<Vec<Stmt>> {
        let function = self.arg(meet)?;
        let variables = self.names.serials();
        let (body, ()) = self.rule(Code::Term, meet.span, |this| {
            let args = ends.values.clone().map(|value| Given {
                name: None,
                source: Source::Value(value),
                span: meet.span,
            });
            let call = Call {
                name: "meet",
                args: args.into_iter().collect(),
                span: meet.span,
                wanted: false,
            };
            this.with(
                |mode| mode.first_assignable = variables,
                |this| this.invoke(&function, &call).map(drop),
            )
        })?;
        let mut facts = self.facts_of_body(&body);
        facts.state |= Uses::of_body(&body).rearranges_packets;
        sees_only_arguments(&facts, meet.span)?;
        if body.is_empty()
            && matches!(&function, Value::Function(f) if matches!(f.code, Callee::Fn(_)))
        {
            return self.impure(meet.span, "change the pair", Purity::Function);
        }
        Ok(body)
    }
}

fn sees_only_arguments(facts: &Facts, span: Span) -> Res<()> {
    if facts.position || facts.state || facts.random {
        let hint = "both ends must compute the same: put what it needs into the exchanged record";
        return error(
            span,
            "a function of `exchange` sees only its arguments and uniform values",
            hint,
        );
    }
    Ok(())
}
