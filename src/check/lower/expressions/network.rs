//! Built-ins that ask the network itself, and `cut`.

use super::operators::NO_NEIGHBOUR;
use super::*;
use crate::check::lower::statements::loops::Visit;
use crate::check::value::Sparse;
use crate::ir::{Graph, Piece, Query, ToUsize};
use std::sync::Arc;

impl<'a> Checker<'a> {
    fn query(&self, query: Query, operand: &Scalar, ty: Type, span: Span) -> Scalar {
        Scalar::new(ty, Expr::Network(query, operand.operand(), self.shown(span)))
    }

    pub fn declared_graph(&self) -> Option<Arc<Graph>> {
        self.program.topology.graph.clone()
    }

    /// Whether an expression is the `links` of a graph. A rule then visits only the processor's own,
    /// where a list would have an item for each link of the largest processor.
    pub fn is_graphs_links(&self, expr: &ast::Expr) -> bool {
        self.program.topology.graph.is_some()
            && matches!(expr.kind, ExprKind::Name(_))
            && matches!(self.meaning(expr.span), Ok(Meaning::Builtin(Builtin::Links)))
    }

    pub fn counts_graphs_links(&self, call: &Call<'a>) -> bool {
        matches!(&call.args[..], [only] if only.syntax().is_some_and(|it| self.is_graphs_links(it)))
    }

    pub fn over_own_links(&mut self, span: Span, visit: Visit<'_, 'a>) -> Res<()> {
        let ports = Range { from: Scalar::int(0), to: self.degree(span)?, reversed: false };
        self.iterate(&Value::Range(Rc::new(ports)), span, &mut |this, k, present| {
            let k = this.as_scalar(&k, span)?;
            let link = this.port(k, span)?;
            visit(this, link.into(), present)
        })
    }

    pub fn graph_links(&mut self, graph: &Graph, span: Span) -> Res<Value<'a>> {
        let degree = self.degree(span)?;
        let mut items = Vec::new();
        for k in (0..graph.largest_degree()).map(Scalar::count) {
            items.push((k.clone().less(degree.clone()), self.port(k, span)?.into()));
        }
        Ok(match degree.word() {
            Some(_) => Value::list(items.into_iter().map(|(_, link)| link).collect()),
            None => Value::Sparse(Rc::new(Sparse { items, never_empty: false })),
        })
    }

    pub fn degree(&mut self, span: Span) -> Res<Scalar> {
        let Some(graph) = self.declared_graph() else {
            let links = self.place_value(Builtin::Links, span)?;
            let degree = self.pure(Purity::Expression, span, |this| {
                this.length(&links, span).map(Value::from)
            })?;
            return Ok(self.as_scalar(&degree, span)?.typed(Type::Int));
        };
        if graph.is_regular() && !self.program.topology.may_fail {
            return Ok(Scalar::count(graph.largest_degree()));
        }
        Ok(self.query(Query::Degree, &Scalar::int(0), Type::Int, span))
    }

    /// Item k of `links`, or `none`.
    pub fn port(&mut self, k: Scalar, span: Span) -> Res<Scalar> {
        let Some(graph) = self.declared_graph() else { return self.listed_link(k, span) };
        let is_fixed = graph.names.is_empty() && !self.program.topology.may_fail;
        Ok(match k.word() {
            Some(k) if k.to_usize() >= graph.largest_degree() => Scalar::NO_LINK,
            Some(_) if is_fixed && graph.is_regular() => k.typed(Type::Link),
            _ => self.query(Query::NthLink, &k, Type::Link, span),
        })
    }

    fn listed_link(&mut self, k: Scalar, span: Span) -> Res<Scalar> {
        let links = self.place_value(Builtin::Links, span)?;
        let items = statements::branches::guarded_items(&links, Scalar::TRUE, span);
        let k = self.share(k);
        let mut before = Scalar::int(0);
        let mut chosen = Scalar::NO_LINK;
        for (present, link) in items.unwrap_or_default() {
            let is_next = present.clone().and(before.clone().equals(k.clone()));
            let link = self.as_scalar(&link, span)?;
            chosen = self.share(is_next.select(link, chosen));
            before = self.share(before + present);
        }
        Ok(chosen)
    }

    /// Verbs tell links apart by number, so they are given ports, never names.
    pub fn as_port(&self, link: Scalar, span: Span) -> Scalar {
        match &self.program.topology.graph {
            Some(graph) if !graph.names.is_empty() => {
                self.query(Query::Port, &link, Type::Link, span)
            }
            _ => link,
        }
    }

    pub fn neighbour(&mut self, call: &Call<'a>) -> Res<Scalar> {
        let arg = call.only("l")?;
        let link = self.arg(arg)?;
        let link = self.confined(&link, arg.span)?;
        let far = self.query(Query::Neighbour, &link, Type::Node, call.span);
        let far = self.share(far);
        let message = vec![Piece::Literal("there is no neighbour over this link".into())];
        let failure = Scalar::failure(Type::Node, message, NO_NEIGHBOUR, self.shown(call.span));
        Ok(Scalar::int(0).at_most(far.clone()).select(far, failure))
    }

    pub fn way_back(&mut self, call: &Call<'a>) -> Res<Scalar> {
        if self.declared_graph().is_some_and(|graph| graph.directed) {
            let hint = "list the way back as a link of its own, or leave out `directed: true`";
            return error(call.span, "no link of a directed graph has an `opposite`", hint);
        }
        let link = self.typed_arg(call.only("l")?, Type::Link)?;
        Ok(self.query(Query::Opposite, &link, Type::Link, call.span))
    }

    pub fn shortest_link(&mut self, view: &View, call: &Call<'a>) -> Res<Scalar> {
        if !view.has_every_link() {
            let hint = "it would lead out of the part; use it outside the `within`";
            return error(call.span, "`shortest_link` knows only the whole machine", hint);
        }
        let target = self.typed_arg(call.only("v")?, Type::Node)?;
        self.program.topology.has_routing_table |= !self.mode.observing;
        Ok(self.query(Query::ShortestLink, &target, Type::Link, call.span))
    }

    pub fn cut(&mut self, link: &'a ast::Expr, span: Span) -> Res<()> {
        let word = keyword(span, "cut");
        self.rule_only(word, "`cut`")?;
        if !matches!(self.mode.code, Code::Each | Code::Step) {
            let hint = "to cut links while packets travel, use another branch of a `together`";
            return error(word, "`cut` is legal only in an `each` or a `step`", hint);
        }
        // So far, links were taken to last, and a torus to have all of them.
        if !std::mem::replace(&mut self.lessons.links_may_fail, true) {
            return Err(Stop::Restart);
        }
        let way = self.value(link)?;
        let link = self.confined(&way, link.span)?.expr();
        self.emit(Stmt::Cut { link, span });
        Ok(())
    }
}
