//! `route` and the statements of an itinerary.

use super::*;
use crate::ir::{Piece, Travel, Uses, Way};

impl<'a> Checker<'a> {
    pub fn route(&mut self, route: &'a ast::Route, span: Span) -> Res<()> {
        self.controller_only(keyword(span, "route"), "`route`")?;
        self.whole(span)?;
        if self.program.topology.access().is_some() {
            let hint = "a PRAM's processors meet in `shared` memory";
            return error(keyword(span, "route"), "a PRAM has no links to route over", hint);
        }
        let value = self.value(&route.queue)?;
        let (queue, contents) = self.as_queue(&value, route.queue.span)?;
        let lasting = route
            .lasting
            .as_ref()
            .map(|steps| self.route_option(steps, 0, "`lasting`"))
            .transpose()?;
        let size = route
            .bundles
            .as_ref()
            .map(|b| self.route_option(&b.size, 1, "a bundle's size"))
            .transpose()?;
        let (packet, handle) = self.storage.state_local(Type::Int);
        let journey = Journey { packet, bundled: size.is_some(), visiting: false, left: None };
        let env = self.names.locals();
        self.bind(
            &route.packet,
            Kind::Fixed("the travelling packet"),
            Value::Packet(handle, contents.clone()),
        );
        let built = self.timed(span, |this| {
            this.verb.contents = Some(contents);
            let filter = route
                .filter
                .as_ref()
                .map(|filter| this.effectless(filter, "`where`", Some(Type::Bool)));
            let filter = filter.transpose()?.and_then(|mut words| words.pop());
            let keys = route
                .bundles
                .as_ref()
                .map(|b| this.effectless(&b.key, "a bundle's key", None))
                .transpose()?;
            let bundles = size.zip(keys).map(|(size, keys)| ir::Bundles { size, keys });
            let (body, _) = this.rule(Code::Itinerary, span, |this| {
                this.with(
                    |mode| mode.journey = Some(journey),
                    |this| this.block(&route.body, Want::NOTHING),
                )
            })?;
            let (domain, offers) = (this.domain(span)?, std::mem::take(&mut this.verb.offers));
            Ok(OpKind::Route(Box::new(ir::Route {
                domain,
                queue,
                packet,
                filter,
                bundles,
                lasting,
                offers,
                body,
            })))
        });
        self.names.switch_to(env);
        built
    }

    fn route_option(&mut self, expr: &'a ast::Expr, least: usize, what: &str) -> Res<Expr> {
        let value = self.value(expr)?;
        self.uniform(&value, expr.span, what)?;
        if value.is_static() && self.is_certain() {
            self.known_count(&value, least, expr.span, what)?;
        }
        Ok(self.as_type(&value, Type::Int, expr.span)?.expr())
    }

    /// Words that the machine may evaluate any number of times: one of a type, or else keys.
    fn effectless(&mut self, expr: &'a ast::Expr, what: &str, ty: Option<Type>) -> Res<Vec<Expr>> {
        let words = self.terms(|this| match ty {
            Some(ty) => Ok(vec![this.typed(expr, ty)?]),
            None => this.value(expr).and_then(|keys| this.ordered_words(&keys, expr.span)),
        })?;
        if words.iter().any(|word| self.facts_of(word).random) {
            return error(
                expr.span,
                format!("{what} cannot be random"),
                "draw into a `let` or a field of the packet first",
            );
        }
        Ok(words.iter().map(|word| self.spend(word)).collect())
    }

    fn journey(&mut self, span: Span, word: &str) -> Res<Journey> {
        let span = keyword(span, word);
        self.may_act(span, &format!("use `{word}`"))?;
        match self.mode.journey {
            None => error(
                span,
                format!("`{word}` is legal only in a route"),
                "write `route p in q { … }`",
            ),
            Some(journey) if journey.visiting && word != "copy" => error(
                span,
                "a packet cannot travel inside a loop over a queue",
                "finish the loop first",
            ),
            Some(journey) => Ok(journey),
        }
    }

    /// Emits a travel. `left` replaces the machine's own count of the hops left.
    fn travel(
        &mut self,
        way: Way,
        priority: Option<&'a ast::Expr>,
        own_left: Option<Scalar>,
        span: Span,
    ) -> Res<()> {
        let (left, counted) = self.storage.state_local(Type::Int);
        let (seen, prelude) = match &own_left {
            Some(own) => {
                let (seen, _) = self.storage.state_local(Type::Int);
                (seen, vec![Stmt::Set(seen, own.expr())])
            }
            None => (left, Vec::new()),
        };
        let priority = match priority {
            None => vec![own_left.unwrap_or(counted).expr()],
            Some(priority) => {
                let count = |mode: &mut Mode| {
                    mode.journey.iter_mut().for_each(|journey| journey.left = Some(seen))
                };
                let keys =
                    self.with(count, |this| this.effectless(priority, "a priority", None))?;
                keys.into_iter()
                    .map(|key| emit::after(&prelude, &Scalar::new(Type::Int, key)).expr())
                    .collect()
            }
        };
        self.emit(Stmt::Travel(Travel { way, priority, left, span }));
        Ok(())
    }

    pub fn toward(
        &mut self,
        target: &'a ast::Expr,
        order: Option<&'a ast::Expr>,
        priority: Option<&'a ast::Expr>,
        span: Span,
    ) -> Res<()> {
        self.journey(span, "toward")?;
        let (mut node, view) = (self.typed(target, Type::Node)?, self.current(span)?);
        let first = order.map_or(Ok(Vec::new()), |order| self.axis_order(order, &view))?;
        let ruling = self
            .verb
            .view
            .clone()
            .filter(|ruling| !Rc::ptr_eq(ruling, &view) && ruling.domain != view.domain);
        for part in [&view]
            .into_iter()
            .chain(&ruling)
            .filter(|part| part.is_path() || !part.is_everything())
        {
            node = self.spill(&node);
            let inside = node.is_below(self.program.topology.size()).and(part.contains(&node));
            let message = vec![
                Piece::Literal("node ".into()),
                node.clone().typed(Type::Int).piece(),
                Piece::Literal(" is outside this packet's part of the view".into()),
            ];
            let hint =
                "a packet cannot leave its part; `node_at` and `node_of` name nodes inside it"
                    .into();
            self.emit(Stmt::If(
                (!inside).expr(),
                vec![Stmt::Fail { message, hint, span: target.span }],
                Vec::new(),
            ));
        }
        self.program.topology.has_routing_table |= self.program.topology.graph.is_some();
        if !view.is_path() {
            return self.travel(
                Way::Toward { target: node.expr(), axes: view.legs(&first) },
                priority,
                None,
                span,
            );
        }
        let (goal, place) = (self.spill(&view.pos_of(0, node)), view.pos(0));
        let ahead = place.clone().less(goal.clone());
        let left = ahead.clone().select(goal.clone() - place.clone(), place.clone() - goal.clone());
        let link = ahead.select(view.link(0, true), view.link(0, false)).expr();
        let (body, hopped) = self.collect(|this| {
            this.emit_break_if(span, &place.equals(goal));
            this.travel(Way::Hop { link }, priority, Some(left), span)
        });
        self.emit_loop(span, body);
        hopped
    }

    fn axis_order(&mut self, order: &'a ast::Expr, view: &View) -> Res<Vec<usize>> {
        let (value, mut axes) = (self.value(order)?, Vec::new());
        for (present, axis) in self.known_items(&value, order.span, "an `order`")? {
            self.known_word(&present, order.span, "an `order`")?;
            let axis = self.known_count(&axis, 0, order.span, "an axis of `order`")?;
            if axis >= view.dimensions() || axes.contains(&axis) {
                let hint = format!("list axes of 0..{}, each at most once", view.dimensions());
                return error(order.span, format!("`order` cannot have axis {axis} here"), hint);
            }
            axes.push(axis);
        }
        Ok(axes)
    }

    pub fn hop(
        &mut self,
        link: &'a ast::Expr,
        priority: Option<&'a ast::Expr>,
        span: Span,
    ) -> Res<()> {
        self.journey(span, "hop")?;
        let choose =
            |this: &mut Self| this.value(link).and_then(|way| this.confined(&way, link.span));
        let link = self.with(|mode| mode.reach = Reach::Hop, |this| this.term(choose))?.expr();
        self.travel(Way::Hop { link }, priority, None, span)
    }

    pub fn wait(&mut self, steps: &'a ast::Expr, span: Span) -> Res<()> {
        self.journey(span, "wait")?;
        let now = Scalar::new(Type::Int, Expr::Now);
        let steps = self.typed(steps, Type::Int)?;
        let end = self.arithmetic(ir::Binary::Add, now.clone(), steps, span)?;
        let condition = now.less(self.spill(&end)).expr();
        self.travel(Way::Wait { condition }, None, None, span)
    }

    pub fn wait_while(&mut self, condition: &'a ast::Expr, span: Span) -> Res<()> {
        self.journey(span, "wait")?;
        let condition =
            self.effectless(condition, "the condition of `wait`", Some(Type::Bool))?.swap_remove(0);
        self.travel(Way::Wait { condition }, None, None, span)
    }

    pub fn copy(&mut self, name: &'a ast::Name, body: &'a ast::Block, span: Span) -> Res<()> {
        let journey = self.journey(span, "copy")?;
        self.may_edit(&journey.handle(), keyword(span, "copy"))?;
        let Some(contents) = self.verb.contents.clone() else { return Err(Stop::Reported) };
        let before = self.words(&Value::Packet(journey.handle(), contents.clone()), span)?;
        let kept: Vec<_> = before.iter().map(|word| self.storage.state_local(word.ty())).collect();
        let packet = self.storage.add_local(Local { state: true, ..Local::default() });
        let copy = Journey { packet, visiting: false, ..journey };
        self.verb
            .originals
            .push((journey.packet, kept.iter().map(|(_, word)| word.clone()).collect()));
        let targets = self.flow.targets();
        let built = self.region(span, Blame::Run, |this| {
            let (stmts, built) = this.collect(|this| {
                this.with(
                    |mode| (mode.journey, mode.first_target) = (Some(copy), targets),
                    |this| {
                        this.scope(span, None, |this| {
                            this.bind(
                                name,
                                Kind::Fixed("the travelling packet"),
                                Value::Packet(copy.handle(), contents.clone()),
                            );
                            this.block(body, Want::NOTHING)
                        })
                    },
                )
            });
            built.map(|_| stmts.stmts)
        });
        self.verb.originals.pop();
        let body = built?;
        let read = Uses::of_body(&body).locals_read;
        for ((local, _), word) in
            kept.iter().zip(&before).filter(|((local, _), _)| read.contains(local))
        {
            self.emit(Stmt::Set(*local, word.expr()));
        }
        self.emit(Stmt::Copy { packet, body, span });
        Ok(())
    }
}
