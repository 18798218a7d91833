//! Walking over rules, and what they read and change.

use super::{
    Block, Expr, FieldId, LocalId, MemoryId, Op, OpKind, Piece, Place, QueueId, RegisterId, Route,
    Stmt, Summary,
};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

type Operands<'a> = SmallVec<[&'a Expr; 3]>;

#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl<'a> Node<'a> {
    /// Visits this node and everything in it, parents first.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        self.children(&mut |child| child.walk(visit));
    }

    /// Whether this node, or anything in it, passes the test.
    pub fn any(self, test: impl Fn(Node<'a>) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= test(node));
        found
    }

    /// Visits the nodes directly inside this one, in order of evaluation.
    pub fn children(self, visit: &mut dyn FnMut(Node<'a>)) {
        let index = |place: &'a Place| place.index.as_deref();
        let (before, statements, after): (Operands, [&[Stmt]; 2], Option<&Expr>) = match self {
            Node::Expr(Expr::Block(body, value)) => (smallvec![], [body, &[]], Some(value)),
            Node::Stmt(Stmt::If(condition, then, otherwise)) => {
                (smallvec![condition], [then, otherwise], None)
            }
            Node::Stmt(
                Stmt::Loop(body, _) | Stmt::ForPackets { body, .. } | Stmt::Copy { body, .. },
            ) => (smallvec![], [body, &[]], None),
            Node::Expr(expr) => {
                let operands: Operands = match expr {
                    Expr::Unary(_, a, _)
                    | Expr::Table(_, a, _)
                    | Expr::Packet(a, _)
                    | Expr::Nth(_, a, _)
                    | Expr::HasLink(a)
                    | Expr::Network(_, a, _)
                    | Expr::Random(a, _)
                    | Expr::Destination(_, a)
                    | Expr::Observed(_, a)
                    | Expr::LinkLoad(a)
                    | Expr::Cell { index: a, .. } => smallvec![&**a],
                    Expr::Binary(_, a, b, _) | Expr::At(a, b, _) => smallvec![&**a, &**b],
                    Expr::If(a, b, c) => smallvec![&**a, &**b, &**c],
                    Expr::Field(place) => index(place).into_iter().collect(),
                    Expr::Across { link, otherwise, .. } => {
                        [&**link].into_iter().chain(otherwise.as_deref()).collect()
                    }
                    _ => smallvec![],
                };
                (operands, [&[], &[]], None)
            }
            Node::Stmt(statement) => {
                let operands: Operands = match statement {
                    Stmt::Set(_, a)
                    | Stmt::Term(a)
                    | Stmt::Observe { value: a, .. }
                    | Stmt::Cut { link: a, .. }
                    | Stmt::Move { packet: a, .. }
                    | Stmt::Drop { packet: a, .. }
                    | Stmt::Read { index: a, .. }
                    | Stmt::Multicast { index: a, .. }
                    | Stmt::Decode { index: a, .. } => smallvec![a],
                    Stmt::Store(place, a) | Stmt::Tick { place, by: a, .. } => {
                        index(place).into_iter().chain([a]).collect()
                    }
                    Stmt::StorePacket { packet: a, value: b, .. }
                    | Stmt::Send { packet: a, link: b, .. } => smallvec![a, b],
                    Stmt::Push { values, like, .. } => values.iter().chain(like).collect(),
                    Stmt::Sort { keys, .. } => keys.iter().collect(),
                    Stmt::Write { index, values, .. } => {
                        [index].into_iter().chain(values.iter().flatten()).collect()
                    }
                    Stmt::Emit { index, values } => index.iter().chain(values).collect(),
                    Stmt::Fail { message, .. } => message.iter().filter_map(Piece::value).collect(),
                    Stmt::Travel(travel) => {
                        travel.way.exprs().into_iter().chain(&travel.priority).collect()
                    }
                    _ => smallvec![],
                };
                (operands, [&[], &[]], None)
            }
        };
        before.into_iter().for_each(|expr| visit(Node::Expr(expr)));
        statements.into_iter().flatten().for_each(|statement| visit(Node::Stmt(statement)));
        after.into_iter().for_each(|expr| visit(Node::Expr(expr)));
    }
}

impl Op {
    /// The blocks directly inside this op.
    pub fn blocks(&self) -> Vec<&Block> {
        match &self.kind {
            OpKind::Block(body)
            | OpKind::For { body, .. }
            | OpKind::Loop(body)
            | OpKind::Phase(_, body)
            | OpKind::Observe(body) => vec![body],
            OpKind::If(_, then, otherwise) => vec![then, otherwise],
            OpKind::Together(branches) => branches.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Visits this op and every op in it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        visit(self);
        self.blocks().into_iter().flat_map(|block| block.iter()).for_each(|op| op.walk(visit));
    }
}

impl Piece {
    pub fn value(&self) -> Option<&Expr> {
        match self {
            Piece::Literal(_) => None,
            Piece::Value(value, _) => Some(value),
        }
    }
}

/// Everything that some code may touch. Executors choose their fast paths from this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub registers: BTreeSet<RegisterId>,
    pub locals_read: BTreeSet<LocalId>,
    pub fields_read: BTreeSet<FieldId>,
    pub fields_written: BTreeSet<FieldId>,
    /// Queues that are counted, indexed, visited or sorted.
    pub queues_read: BTreeSet<QueueId>,
    /// Those of them that are more than counted.
    pub queues_walked: BTreeSet<QueueId>,
    /// Queues that are sorted, or that packets are pushed or moved to.
    pub queues_written: BTreeSet<QueueId>,
    pub memories: BTreeSet<MemoryId>,
    /// Changes a packet's columns.
    pub edits_packets: bool,
    /// Pushes, copies, moves, drops or sorts packets.
    pub rearranges_packets: bool,
    pub sends: bool,
    pub cuts: bool,
    pub across: bool,
    pub here: bool,
    pub now: bool,
    pub random: bool,
    /// Has a loop that might not end.
    pub loops: bool,
}

impl Uses {
    pub fn of_exprs<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self::of(exprs.into_iter().map(Node::Expr))
    }

    pub fn of_body(body: &[Stmt]) -> Self {
        Self::of(body.iter().map(Node::Stmt))
    }

    /// A route also rearranges its own queue.
    pub fn of_route(route: &Route) -> Self {
        let keys = route.bundles.iter().flat_map(|bundles| &bundles.keys);
        let exprs = route
            .filter
            .iter()
            .chain(&route.flits)
            .chain(&route.offers)
            .chain(keys)
            .map(Node::Expr);
        Self {
            rearranges_packets: true,
            ..Self::of(exprs.chain(route.body.iter().map(Node::Stmt)))
        }
    }

    /// `None` if the observer lists storage, which may be any.
    pub fn of_observer(observer: &Op) -> Option<Self> {
        let (mut exprs, mut statements, mut lists) = (Vec::new(), Vec::new(), false);
        observer.walk(&mut |op| match &op.kind {
            OpKind::Set(_, value)
            | OpKind::If(value, ..)
            | OpKind::Reduce { value, .. }
            | OpKind::Summarise(_, _, Summary::Percentile(value)) => exprs.push(value),
            OpKind::For { from, to, .. } => exprs.extend([from, to]),
            OpKind::Each(rule) => statements.extend(&rule.body),
            OpKind::Check { condition, message, bound, .. } => {
                exprs.push(condition);
                exprs.extend(message.iter().filter_map(Piece::value));
                exprs.extend(bound.iter().map(|(_, limit, _)| limit));
            }
            OpKind::Figure { present, value, .. } => exprs.extend([present, value]),
            OpKind::Print { text, grid: None } => {
                exprs.extend(text.iter().filter_map(Piece::value))
            }
            OpKind::Observe(_)
            | OpKind::Block(_)
            | OpKind::Loop(_)
            | OpKind::Break
            | OpKind::Declare { .. }
            | OpKind::Measure(..)
            | OpKind::MaxLinkLoad(_)
            | OpKind::FirstClash(..)
            | OpKind::Summarise(..) => {}
            _ => lists = true,
        });
        let nodes = exprs.into_iter().map(Node::Expr).chain(statements.into_iter().map(Node::Stmt));
        (!lists).then(|| Self::of(nodes))
    }

    pub fn of<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut uses = Self::default();
        for node in nodes {
            node.walk(&mut |node| match node {
                Node::Expr(expr) => uses.note_expr(expr),
                Node::Stmt(statement) => uses.note_statement(statement),
            });
        }
        uses
    }

    pub fn walk(&mut self, queue: QueueId) {
        self.queues_read.insert(queue);
        self.queues_walked.insert(queue);
    }

    pub fn touches(&self, field: FieldId) -> bool {
        self.fields_read.contains(&field) || self.fields_written.contains(&field)
    }

    fn note_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Register(register) => _ = self.registers.insert(*register),
            Expr::Local(local) => _ = self.locals_read.insert(*local),
            Expr::Field(place) => _ = self.fields_read.insert(place.field),
            Expr::Count(queue) => _ = self.queues_read.insert(*queue),
            Expr::Nth(queue, ..) => self.walk(*queue),
            Expr::Cell { memory, .. } => _ = self.memories.insert(*memory),
            Expr::Across { .. } => self.across = true,
            Expr::Here | Expr::HasLink(_) | Expr::Network(..) => self.here = true,
            Expr::Now => self.now = true,
            Expr::Random(..) => self.random = true,
            _ => {}
        }
    }

    fn note_statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Store(place, _) => _ = self.fields_written.insert(place.field),
            Stmt::Tick { place, .. } => {
                self.fields_read.insert(place.field);
                self.fields_written.insert(place.field);
            }
            Stmt::Loop(..) => self.loops = true,
            Stmt::ForPackets { queue, .. } => self.walk(*queue),
            Stmt::StorePacket { .. } => self.edits_packets = true,
            Stmt::Push { queue, .. } | Stmt::Move { queue, .. } | Stmt::Sort { queue, .. } => {
                if matches!(statement, Stmt::Sort { .. }) {
                    self.walk(*queue);
                }
                self.queues_written.insert(*queue);
                self.rearranges_packets = true;
            }
            Stmt::Drop { .. } | Stmt::Copy { .. } => self.rearranges_packets = true,
            Stmt::Send { .. } => self.sends = true,
            Stmt::Cut { .. } => self.cuts = true,
            Stmt::Read { memory, .. }
            | Stmt::Write { memory, .. }
            | Stmt::Multicast { memory, .. }
            | Stmt::Decode { memory, .. } => _ = self.memories.insert(*memory),
            _ => {}
        }
    }
}
