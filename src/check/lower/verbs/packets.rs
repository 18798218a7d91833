//! Packets and queues in a rule, and the PRAM's multicast.

use super::*;
use crate::ir::{MemoryId, QueueId, Slot};

impl<'a> Checker<'a> {
    /// The value with each packet replaced by what it holds.
    pub fn contents(&self, value: &Value<'a>) -> Value<'a> {
        let (handle, contents) = match value {
            Value::Packet(handle, contents) => (handle, contents),
            Value::Group(group) if !group.is_static => {
                return Group::of(
                    group.kind.clone(),
                    group.items.iter().map(|item| self.contents(item)).collect(),
                );
            }
            _ => return value.clone(),
        };
        let (original, mut columns) = (self.original(handle), 0..);
        contents.build(&mut |ty| {
            let column = columns.next().unwrap_or_default();
            match original {
                Some(words) => words[column].clone(),
                None => Scalar::new(ty, Expr::Packet(handle.operand(), Slot::Column(column))),
            }
        })
    }

    /// Inside a `copy`, the packet that was copied is known only by the words that it had then.
    fn original(&self, handle: &Scalar) -> Option<&[Scalar]> {
        let found =
            self.verb.originals.iter().find(|(id, _)| handle.term() == Some(&Expr::Local(*id)));
        found.map(|(_, words)| &words[..])
    }

    /// A handle through which `id` and `src` can be read; a copy keeps both.
    pub fn current_handle(&self, handle: &Scalar) -> Scalar {
        match (self.original(handle), self.mode.journey) {
            (Some(_), Some(journey)) => journey.handle(),
            _ => handle.clone(),
        }
    }

    fn is_foreign(&self, handle: &Scalar) -> bool {
        self.mode.journey.is_some_and(|journey| !journey.handle().same(handle))
    }

    /// Handles last only for one run of a rule, at one processor. So the controller keeps a packet's
    /// contents, and so does a traveller for any packet but its own.
    pub fn leave_foreign_packets(&self, value: Value<'a>) -> Value<'a> {
        if !self.in_rule() {
            return self.contents(&value);
        }
        let travels =
            self.mode.pure.is_none() && self.mode.journey.is_some_and(|journey| !journey.visiting);
        match &value {
            Value::Packet(handle, _)
                if travels && self.is_foreign(handle) && self.original(handle).is_none() =>
            {
                self.contents(&value)
            }
            Value::Group(group) if travels && !group.is_static => {
                let items = group.items.iter().map(|item| self.leave_foreign_packets(item.clone()));
                Group::of(group.kind.clone(), items.collect())
            }
            _ => value,
        }
    }

    /// The handle, for storing in a variable.
    pub fn own_or_resident(&self, handle: &Scalar, span: Span) -> Res<Scalar> {
        if self.mode.journey.is_some() && self.mode.pure.is_none() {
            let hint = "keep its index or its fields instead";
            return error(span, "in a route, a `let` cannot be changed to hold a packet", hint);
        }
        Ok(handle.clone())
    }

    pub fn may_edit(&self, handle: &Scalar, span: Span) -> Res<()> {
        if self.original(handle).is_some() {
            return error(
                span,
                "a copy cannot change its original",
                "change the copy, by its own name",
            );
        }
        if self.mode.journey.is_some_and(|journey| journey.bundled) && !self.is_foreign(handle) {
            let hint = "it stands for the whole bundle; change the packets in an `each` before or after the route";
            return error(span, "the packet of a route with `bundles` is read-only", hint);
        }
        Ok(())
    }

    fn packet(&mut self, expr: &'a ast::Expr, verb: &str) -> Res<(Expr, Rc<Shape>)> {
        let Value::Packet(handle, contents) = self.value(expr)? else {
            let hint =
                "name a packet of a queue, as `q[0]`, `for p in q` or `route p in q` gives it";
            return error(expr.span, format!("`{verb}` needs a packet"), hint);
        };
        if self.is_foreign(&handle) {
            let message = format!("a route may {verb} only its own packet");
            return error(
                expr.span,
                message,
                "deal with the others in an `each` before or after the route",
            );
        }
        self.may_edit(&handle, expr.span)?;
        Ok((handle.expr(), contents))
    }

    pub fn as_queue(&self, value: &Value<'a>, span: Span) -> Res<(QueueId, Rc<Shape>)> {
        match value {
            Value::Queue(queue, contents) => Ok((*queue, contents.clone())),
            _ => self.mismatch("a queue", value, span),
        }
    }

    pub fn send(&mut self, packet: &'a ast::Expr, link: &'a ast::Expr, span: Span) -> Res<()> {
        self.may_act(keyword(span, "send"), "send a packet")?;
        if self.mode.code == Code::Itinerary {
            return error(keyword(span, "send"), "a route does not `send`", "write `hop LINK`");
        }
        self.in_step(keyword(span, "send"), "a packet is sent")?;
        let ((packet, _), way) = (self.packet(packet, "send")?, self.value(link)?);
        let link = self.confined(&way, link.span)?.expr();
        self.emit(Stmt::Send { packet, link, span });
        Ok(())
    }

    pub fn move_packet(
        &mut self,
        packet: &'a ast::Expr,
        target: &'a ast::Expr,
        span: Span,
    ) -> Res<()> {
        self.rule_only(keyword(span, "move"), "`move`")?;
        let ((packet, held), value) = (self.packet(packet, "move")?, self.value(target)?);
        let (queue, contents) = self.as_queue(&value, target.span)?;
        if held != contents {
            let message = format!("this queue holds `{contents}`, but the packet is `{held}`");
            return error(target.span, message, "`push` a new record there, and `drop` the packet");
        }
        self.emit(Stmt::Move { packet, queue, span });
        Ok(())
    }

    pub fn drop_packet(&mut self, packet: &'a ast::Expr, span: Span) -> Res<()> {
        self.rule_only(keyword(span, "drop"), "`drop`")?;
        let (packet, _) = self.packet(packet, "drop")?;
        self.land_first(span, "drop")?;
        self.emit(Stmt::Drop { packet, span });
        Ok(())
    }

    pub fn push(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let ([target, item], [like]) = call.take(["q", "item"], ["like"])?;
        let container = self.arg(target)?;
        if let (Value::Group(_), Some(list), None) = (&container, target.syntax(), like) {
            drop(container);
            let item = self.arg(item)?;
            return self.push_to_list(list, item, call.span).map(|()| Value::Unit);
        }
        let (queue, contents) = self.as_queue(&container, target.span)?;
        self.rule_only(call.span, "`push`")?;
        let value = self.arg(item)?;
        let like = match self.optional_arg(like)? {
            Some((like @ Value::Packet(..), _)) => like,
            Some((other, span)) => return self.mismatch("a packet", &other, span),
            None => value.clone(),
        };
        self.push_packet((queue, &contents), &value, &like, item.span).map(|()| Value::Unit)
    }

    pub fn push_packet(
        &mut self,
        (queue, contents): (QueueId, &Shape),
        item: &Value<'a>,
        like: &Value<'a>,
        span: Span,
    ) -> Res<()> {
        let values =
            self.words_as(&self.contents(item), contents, span)?.iter().map(Scalar::expr).collect();
        let like = match like {
            Value::Packet(handle, _) => Some(self.current_handle(handle).expr()),
            _ => None,
        };
        self.emit(Stmt::Push { queue, values, like, span: self.shown(span) });
        Ok(())
    }

    /// A list's length is static, so it can grow only where no run-time condition intervenes.
    fn push_to_list(&mut self, list: &'a ast::Expr, item: Value<'a>, span: Span) -> Res<()> {
        let (path, item) = (self.path(list)?, self.hold(item, span)?);
        let variable =
            path.variable.as_ref().filter(|v| matches!(v.kind, Kind::Let | Kind::Argument));
        let Some(variable) = variable else {
            return error(list.span, "this list cannot grow", "push to a `let`, or to a queue");
        };
        self.may_assign(variable, span)?;
        let blame = self.flow.blame_inside(variable.level);
        let mut slot = variable.slot.borrow_mut();
        if blame.is_some() || slot.home != Home::Nowhere {
            let complaint = Diagnostic::at(span, "a list's length must be known before the run");
            return Err(self.lessons.demand(
                blame.unwrap_or(Blame::Run),
                complaint.hint("use an array and a count, or a queue"),
            ));
        }
        let mut part = &mut slot.value;
        for step in path.steps.iter().map(Some).chain([None]) {
            let Value::Group(group) = part else { break };
            let (position, group) =
                (step.map(|step: &Step| step.position_in(group)), Rc::make_mut(group));
            group.note(&item);
            match position {
                Some(Some(position)) => part = &mut group.items[position],
                None if group.kind == GroupKind::List => {
                    group.items.push(item);
                    return self.bounded(slot.value.clone(), span).map(drop);
                }
                _ => break,
            }
        }
        error(
            list.span,
            "this is not a list whose place is known before the run",
            "push to a list, or to a queue",
        )
    }

    pub fn sort(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let ([target], [by]) = call.take(["q"], ["by"])?;
        let value = self.arg(target)?;
        let (queue, contents) = self.as_queue(&value, target.span)?;
        self.rule_only(call.span, "`sort`")?;
        if self.mode.journey.is_some() {
            return error(
                call.span,
                "a route may reorder only its own packet",
                "sort in an `each` before or after the route",
            );
        }
        let (function, (packet, handle)) =
            (self.optional_arg(by)?, self.storage.state_local(Type::Int));
        let keys = self.terms(|this| {
            let key = this.mapped(function.as_ref(), &Value::Packet(handle, contents))?;
            this.ordered_words(&key, by.unwrap_or(target).span)
        })?;
        self.emit(Stmt::Sort {
            queue,
            packet,
            keys: keys.iter().map(Scalar::expr).collect(),
            span: call.span,
        });
        Ok(Value::Unit)
    }

    fn multicast_cell(&mut self, cell: &Given<'a>) -> Res<(MemoryId, Scalar)> {
        let value = cell.syntax().map_or(Ok(Value::Never), |expr| self.unloaded(expr))?;
        if let Value::Scalar(word) = &value
            && let Some(Expr::Cell { memory, index, .. }) = word.term()
            && let [ir::Column { ty: Type::Int | Type::Node, .. }] =
                self.storage.memory(*memory).columns[..]
        {
            return Ok((*memory, Scalar::new(Type::Int, (**index).clone())));
        }
        error(
            cell.span,
            "a multicast needs a shared cell that holds one int",
            "declare `shared channel[m]: int`, and name `channel[i]`",
        )
    }

    fn terms_of(&mut self, list: &Given<'a>) -> Res<()> {
        self.pour(list, &|value| matches!(value, Value::Scalar(_)), &mut |this, term| {
            let term = this.as_type(&term, Type::Int, list.span)?;
            this.emit(Stmt::Term(term.expr()));
            Ok(())
        })
    }

    pub fn multicast(&mut self, terms: &'a ast::Expr, cell: &'a ast::Expr, span: Span) -> Res<()> {
        self.may_act(keyword(span, "multicast"), "multicast")?;
        self.in_step(keyword(span, "multicast"), "a multicast is sent")?;
        let given = |expr: &'a ast::Expr| Given {
            name: None,
            source: Source::Syntax(expr),
            span: expr.span,
        };
        let (memory, index) = self.multicast_cell(&given(cell))?;
        self.may_write_cell(memory, cell.span)?;
        self.terms_of(&given(terms))?;
        self.emit(Stmt::Multicast { memory, index: index.expr(), span });
        Ok(())
    }

    pub fn decode(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let ([cell, known], []) = call.take(["cell", "known"], [])?;
        self.in_step(call.span, "a multicast is decoded")?;
        let (memory, index) = self.multicast_cell(cell)?;
        self.terms_of(known)?;
        let (into, term) = self.storage.state_local(Type::Int);
        self.emit(Stmt::Decode { memory, index: index.expr(), into, span: call.span });
        Ok(term.into())
    }
}
