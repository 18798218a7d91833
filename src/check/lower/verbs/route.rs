//! `route`, and the copies that packets make in it.

use super::*;
use crate::ir::Uses;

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
        self.refuse_clashing_clauses(route)?;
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
            let flits = route
                .flits
                .as_ref()
                .map(|flits| this.effectless(flits, "`flits`", Some(Type::Int)));
            let flits = flits.transpose()?.and_then(|mut words| words.pop());
            let (body, _) = this.rule(Code::Itinerary, span, |this| {
                this.with(
                    |mode| mode.journey = Some(journey),
                    |this| this.itinerary(&route.body, span),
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
                flits,
                is_ongoing: route.is_ongoing,
                offers,
                body,
            })))
        });
        self.names.switch_to(env);
        built
    }

    fn refuse_clashing_clauses(&self, route: &ast::Route) -> Res<()> {
        let topology = &self.program.topology;
        if let Some(flits) = &route.flits {
            self.needs_buffers(flits.span, "`flits`")?;
        }
        match (&route.bundles, &route.lasting) {
            (Some(bundles), _) if topology.buffers.is_some() => error(
                bundles.size.span,
                "a machine with buffers has no `bundles`",
                "make long packets with `flits`",
            ),
            (Some(bundles), _) if route.is_ongoing => error(
                bundles.size.span,
                "an `ongoing` route has no `bundles`",
                "its packets come one at a time: leave out one of the two",
            ),
            (_, Some(steps)) if route.is_ongoing && topology.ports == ir::Ports::Weak => error(
                steps.span,
                "on weak nodes, `lasting` cannot cut an `ongoing` route short",
                "leave out `lasting`: the route ends when its packets have",
            ),
            _ => Ok(()),
        }
    }

    fn itinerary(&mut self, body: &'a ast::Block, span: Span) -> Res<Value<'a>> {
        let value = self.block(body, Want::NOTHING)?;
        self.land_first(span, "route").map(|()| value)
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
    pub(super) fn effectless(
        &mut self,
        expr: &'a ast::Expr,
        what: &str,
        ty: Option<Type>,
    ) -> Res<Vec<Expr>> {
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

    pub(super) fn journey(&mut self, span: Span, word: &str) -> Res<Journey> {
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

    pub fn copy(&mut self, name: &'a ast::Name, body: &'a ast::Block, span: Span) -> Res<()> {
        let journey = self.journey(span, "copy")?;
        self.may_edit(&journey.handle(), keyword(span, "copy"))?;
        self.land_first(span, "copy")?;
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
                            this.itinerary(body, span)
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
