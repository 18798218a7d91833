//! What neighbours must send for `@`.
//!
//! A neighbour knows the reader's position and the uniform values, which are *public*, but not its
//! state. So it sends whatever the reader's code might read, with every other condition taken both ways.

use crate::ir::{
    Binary, Domain, Expr, LocalId, NO_LINK, Node, Ports, Query, Route, Span, Stmt, Topology, Unary,
    Word,
};
use crate::source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A rule that reads all that `body` might, and does nothing else; `None` if that is just what `body`
/// reads. It runs code that `body` may skip, so an operation that fails in it gives 0 instead.
pub fn shown_by_neighbours(
    body: &[Stmt],
    topology: &Topology,
) -> Result<Option<Vec<Stmt>>, Diagnostic> {
    reads_alone(body, topology).map(|(slice, differs)| differs.then_some(slice))
}

/// That rule in any case, and whether it can read more than `body` does.
pub(super) fn reads_alone(
    body: &[Stmt],
    topology: &Topology,
) -> Result<(Vec<Stmt>, bool), Diagnostic> {
    let mut slicer = Slicer {
        topology,
        values: Values::of(body),
        private: FxHashSet::default(),
        is_unsure: false,
        is_in_private_loop: false,
        differs: false,
        scratch: 0,
        open_link: None,
    };
    let slice = slicer.statements(body);
    match slicer.open_link {
        Some(span) => Err(Diagnostic::at(span, "without all ports, the link of `@` cannot depend on state").hint(
            "the sender must know whom to serve: compute the link from `id` and uniform values, or `send` a packet",
        )),
        None => Ok((slice, slicer.differs)),
    }
}

struct Slicer<'a> {
    topology: &'a Topology,
    values: Values<'a>,
    private: FxHashSet<LocalId>,
    /// Whether it is private that the code in hand runs.
    is_unsure: bool,
    /// Whether the innermost loop ends by a private condition. It is then taken once.
    is_in_private_loop: bool,
    /// Whether any read was private, in its link or in whether it happens.
    differs: bool,
    scratch: usize,
    /// A read that would take all of a processor's one port.
    open_link: Option<Span>,
}

impl<'a> Slicer<'a> {
    fn statements(&mut self, body: &'a [Stmt]) -> Vec<Stmt> {
        let mut slice = Vec::new();
        body.iter().for_each(|statement| self.statement(statement, &mut slice));
        slice
    }

    fn statement(&mut self, statement: &'a Stmt, slice: &mut Vec<Stmt>) {
        match statement {
            Stmt::Set(local, value) => match self.expr(value, slice) {
                Some(value) => {
                    self.private.remove(local);
                    slice.push(Stmt::Set(*local, value));
                }
                None => _ = self.private.insert(*local),
            },
            Stmt::If(condition, then, otherwise) => match self.expr(condition, slice) {
                Some(condition) => {
                    let [then, otherwise] =
                        self.either([then, otherwise], |this, body| this.statements(body));
                    slice.push(Stmt::If(condition, then, otherwise));
                }
                None => {
                    for body in [then, otherwise] {
                        slice.extend(
                            self.unsurely(statement_nodes(body), |this| this.statements(body)),
                        );
                    }
                }
            },
            Stmt::Loop(body, span) => self.repeat(body, *span, slice),
            Stmt::ForPackets { packet, body, .. } => {
                self.private.insert(*packet);
                slice.extend(self.once(body));
            }
            Stmt::Break if self.is_in_private_loop => {}
            Stmt::Break => slice.push(Stmt::Break),
            _ => {
                self.operands(Node::Stmt(statement), slice);
                self.private.extend(assigned([Node::Stmt(statement)]));
            }
        }
    }

    fn repeat(&mut self, body: &'a [Stmt], span: Span, slice: &mut Vec<Stmt>) {
        let outer = std::mem::replace(&mut self.is_in_private_loop, false);
        let round = loop {
            let before = self.private.clone();
            let round = self.statements(body);
            self.private.extend(&before);
            if self.private.len() == before.len() {
                break round;
            }
        };
        // A `break` under a private condition has come out in the open, or been left out.
        if std::mem::replace(&mut self.is_in_private_loop, outer) {
            slice.extend(self.once(body));
        } else {
            slice.push(Stmt::Loop(round, span));
        }
    }

    /// The body of a loop whose rounds are private: whatever it assigns may be anything at its start.
    fn once(&mut self, body: &'a [Stmt]) -> Vec<Stmt> {
        self.private.extend(assigned(statement_nodes(body)));
        let outer = std::mem::replace(&mut self.is_in_private_loop, true);
        let slice = self.unsurely(statement_nodes(body), |this| this.statements(body));
        self.is_in_private_loop = outer;
        slice
    }

    /// Slices code that may run or not. Afterwards, all that it assigns is private.
    fn unsurely<T>(
        &mut self,
        code: impl IntoIterator<Item = Node<'a>> + Clone,
        slice: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.is_in_private_loop |= code.clone().into_iter().any(breaks);
        let outer = std::mem::replace(&mut self.is_unsure, true);
        let result = slice(self);
        self.is_unsure = outer;
        self.private.extend(assigned(code));
        result
    }

    /// Slices the two sides of a public condition.
    fn either<A, T>(
        &mut self,
        [then, otherwise]: [A; 2],
        slice: impl Fn(&mut Self, A) -> T,
    ) -> [T; 2] {
        let before = self.private.clone();
        let then = slice(self, then);
        let after_then = std::mem::replace(&mut self.private, before);
        let otherwise = slice(self, otherwise);
        self.private.extend(after_then);
        [then, otherwise]
    }

    /// Adds the expression's reads to the slice, and returns its value if that is public.
    fn expr(&mut self, expr: &'a Expr, slice: &mut Vec<Stmt>) -> Option<Expr> {
        let mut operand = |this: &mut Self, expr: &'a Expr| this.expr(expr, slice).map(Arc::new);
        match expr {
            Expr::Const(_) | Expr::Register(_) | Expr::Now | Expr::Here => Some(expr.clone()),
            Expr::Local(local) => (!self.private.contains(local)).then(|| expr.clone()),
            Expr::Unary(op, a, span) => Some(Expr::Unary(*op, operand(self, a)?, *span)),
            Expr::Binary(op, a, b, span) => {
                let [a, b] = [a, b].map(|side| operand(self, side));
                Some(Expr::Binary(*op, a?, b?, *span))
            }
            Expr::Table(table, index, span) => {
                Some(Expr::Table(*table, operand(self, index)?, *span))
            }
            Expr::HasLink(link) => {
                Some(Expr::HasLink(operand(self, link)?)).filter(|_| !self.topology.may_fail)
            }
            Expr::Network(query, a, span) => {
                // A neighbour does not know which of the reader's other links were cut.
                let is_fixed = !self.topology.may_fail || query.ignores_cuts();
                Some(Expr::Network(*query, operand(self, a)?, *span)).filter(|_| is_fixed)
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.expr(condition, slice);
                self.choice(condition, [Some(then), Some(otherwise)], slice)
            }
            Expr::Block(body, value) => {
                slice.extend(self.statements(body));
                self.expr(value, slice)
            }
            Expr::Across { offer, link, otherwise, span } => {
                let public = self.expr(link, slice);
                self.differs |= self.is_unsure || public.is_none();
                match &public {
                    Some(link) => slice.push(self.read(*offer, link.clone(), *span)),
                    None => self.read_any(*offer, link, *span, slice),
                }
                let is_there = public.filter(|_| !self.topology.may_fail);
                let is_there = is_there.map(|link| Expr::HasLink(Arc::new(link)));
                self.choice(is_there, [None, otherwise.as_ref()], slice);
                None
            }
            _ => {
                self.operands(Node::Expr(expr), slice);
                None
            }
        }
    }

    fn choice(
        &mut self,
        condition: Option<Expr>,
        sides: [Option<&'a Arc<Expr>>; 2],
        slice: &mut Vec<Stmt>,
    ) -> Option<Expr> {
        let Some(condition) = condition else {
            for side in sides.into_iter().flatten() {
                self.unsurely([Node::Expr(side)], |this| this.expr(side, slice));
            }
            return None;
        };
        let [(mut then, a), (mut otherwise, b)] = self.either(sides, |this, side| {
            let mut slice = Vec::new();
            let value = side.and_then(|side| this.expr(side, &mut slice));
            (slice, value)
        });
        let result = self.scratch();
        let is_public = a.is_some() && b.is_some();
        then.extend(a.filter(|_| is_public).map(|a| Stmt::Set(result, a)));
        otherwise.extend(b.filter(|_| is_public).map(|b| Stmt::Set(result, b)));
        slice.push(Stmt::If(condition, then, otherwise));
        is_public.then_some(Expr::Local(result))
    }

    fn operands(&mut self, node: Node<'a>, slice: &mut Vec<Stmt>) {
        node.children(&mut |child| {
            if let Node::Expr(operand) = child {
                self.expr(operand, slice);
            }
        });
    }

    /// Reads over every link that a private `link` may be.
    fn read_any(&mut self, offer: usize, link: &'a Expr, span: Span, slice: &mut Vec<Stmt>) {
        if let Some(links) = self.values.links(link) {
            return slice
                .extend(links.into_iter().map(|link| self.read(offer, Expr::Const(link), span)));
        }
        if self.topology.ports != Ports::All {
            self.open_link.get_or_insert(span);
        }
        let counter = self.scratch();
        let link = || Arc::new(Expr::Local(counter));
        let ask = |query, operand| Expr::Network(query, operand, span);
        let (count, nth) = match self.topology.graph {
            Some(_) => (
                ask(Query::Degree, Arc::new(Expr::Const(0))),
                ask(Query::Port, Arc::new(ask(Query::NthLink, link()))),
            ),
            None => (Expr::Const(self.topology.links() as Word), Expr::Local(counter)),
        };
        let count = Arc::new(count);
        let is_past =
            Expr::Unary(Unary::Not, Arc::new(Expr::Binary(Binary::Lt, link(), count, span)), span);
        let next = Expr::Binary(Binary::Add, link(), Arc::new(Expr::Const(1)), span);
        let round = vec![
            Stmt::If(is_past, vec![Stmt::Break], Vec::new()),
            self.read(offer, nth, span),
            Stmt::Set(counter, next),
        ];
        slice.extend([Stmt::Set(counter, Expr::Const(0)), Stmt::Loop(round, span)]);
    }

    fn read(&mut self, offer: usize, link: Expr, span: Span) -> Stmt {
        let otherwise = Some(Arc::new(Expr::Const(0)));
        Stmt::Set(self.scratch(), Expr::Across { offer, link: Arc::new(link), otherwise, span })
    }

    fn scratch(&mut self) -> LocalId {
        self.scratch += 1;
        LocalId::scratch(self.scratch)
    }
}

fn statement_nodes(body: &[Stmt]) -> impl Iterator<Item = Node<'_>> + Clone {
    body.iter().map(Node::Stmt)
}

fn assigned<'a>(code: impl IntoIterator<Item = Node<'a>>) -> Vec<LocalId> {
    let mut locals = Vec::new();
    for node in code {
        node.walk(&mut |node| {
            if let Node::Stmt(Stmt::Set(local, _) | Stmt::Tick { into: local, .. }) = node {
                locals.push(*local);
            }
        });
    }
    locals
}

/// Whether the code may leave the loop that it is in.
fn breaks(node: Node) -> bool {
    match node {
        Node::Stmt(Stmt::Break) => true,
        Node::Stmt(Stmt::If(_, then, otherwise)) => {
            statement_nodes(then).chain(statement_nodes(otherwise)).any(breaks)
        }
        _ => false,
    }
}

/// Everything that some code assigns to each local.
pub(super) struct Values<'a>(FxHashMap<LocalId, Vec<&'a Expr>>);

impl<'a> Values<'a> {
    pub(super) fn of(body: &'a [Stmt]) -> Self {
        let mut values: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for node in statement_nodes(body) {
            node.walk(&mut |node| {
                if let Node::Stmt(Stmt::Set(local, value)) = node {
                    values.entry(*local).or_default().push(value);
                }
            });
        }
        Self(values)
    }

    /// The expressions of which this one gives some one's value.
    pub(super) fn sources(&self, expr: &'a Expr) -> Vec<&'a Expr> {
        let (mut sources, mut followed, mut open) = (Vec::new(), FxHashSet::default(), vec![expr]);
        while let Some(expr) = open.pop() {
            match expr {
                Expr::If(_, then, otherwise) => open.extend([&**then, &**otherwise]),
                Expr::Block(_, value) => open.push(value),
                Expr::Local(local) if self.0.contains_key(local) => {
                    open.extend(self.0[local].iter().filter(|_| !followed.contains(local)));
                    followed.insert(*local);
                }
                _ => sources.push(expr),
            }
        }
        sources
    }

    /// The links that an expression may give, unless that is any.
    pub(super) fn links(&self, link: &'a Expr) -> Option<BTreeSet<Word>> {
        let constant = |it: &Expr| if let Expr::Const(link) = it { Some(*link) } else { None };
        self.sources(link).into_iter().map(constant).filter(|&it| it != Some(NO_LINK)).collect()
    }
}

/// What the processors of a route send for the `@`s of its `hop`s. No processor knows when a packet
/// next door will ask, so they do in every step in which the route has a packet under way.
#[derive(Debug)]
pub struct Offering {
    pub domain: Domain,
    /// By offer: the reader's links over which it may be read, unless that is any.
    links: Vec<Option<BTreeSet<Word>>>,
}

impl Offering {
    pub fn of(route: &Route) -> Self {
        let values = Values::of(&route.body);
        let mut links = BTreeMap::new();
        for node in statement_nodes(&route.body) {
            node.walk(&mut |node| {
                if let Node::Expr(Expr::Across { offer, link, .. }) = node {
                    let known = links.entry(*offer).or_insert(Some(BTreeSet::new()));
                    *known =
                        known.take().zip(values.links(link)).map(|(known, more)| &known | &more);
                }
            });
        }
        Self { domain: route.domain.clone(), links: links.into_values().collect() }
    }

    /// No link carries more.
    pub fn most_words(&self) -> usize {
        self.links.len()
    }

    /// The words that `reader` gets from the `neighbour` over its `link`.
    #[inline]
    pub fn words(&self, reader: u32, link: Word, neighbour: u32) -> usize {
        if link == NO_LINK || !self.domain.contains(reader) || !self.domain.contains(neighbour) {
            return 0;
        }
        self.links
            .iter()
            .filter(|links| links.as_ref().is_none_or(|links| links.contains(&link)))
            .count()
    }
}
