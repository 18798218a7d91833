//! Which routes may share the buffers, and what the rest of the program can do to their packets.

use crate::ir::{Expr, Items, LocalId, Node, Op, OpKind, Program, Route, Span, Stmt};
use std::collections::{BTreeMap, BTreeSet};

/// Routes that may run at once. A route that ends leaves the buffers empty.
pub struct Group<'a> {
    pub routes: Vec<(&'a Route, Span)>,
    /// The columns that something other than a packet's own itinerary may change on the way.
    pub edited: BTreeSet<usize>,
    /// The `node` columns that may hold other numbers, with a verb that writes them.
    pub strays: BTreeMap<usize, Span>,
    /// Whether every packet sets out from its `src`.
    pub starts_at_src: bool,
}

pub fn groups(program: &Program) -> Vec<Group<'_>> {
    let starts_at_src = !may_set_out_again(program);
    let strays = super::strays::strays(program);
    let mut groups = Vec::new();
    let mut pending: Vec<&Op> = program.body.iter().rev().collect();
    while let Some(op) = pending.pop() {
        if !matches!(op.kind, OpKind::Together(_) | OpKind::Route(_)) {
            pending.extend(op.blocks().into_iter().flat_map(|block| block.iter()).rev());
            continue;
        }
        let mut group = Group {
            routes: Vec::new(),
            edited: BTreeSet::new(),
            strays: strays.clone(),
            starts_at_src,
        };
        op.walk(&mut |op| {
            let mut own = None;
            if let OpKind::Route(route) = &op.kind {
                group.routes.push((route, op.span));
                own = Some(route.packet);
            }
            for statement in rule_of(op) {
                note_edits(Node::Stmt(statement), own, &mut group.edited);
            }
        });
        if !group.routes.is_empty() {
            groups.push(group);
        }
    }
    groups
}

pub fn rule_of(op: &Op) -> &[Stmt] {
    match &op.kind {
        OpKind::Each(rule) => &rule.body,
        OpKind::Step(step) => &step.rule.body,
        OpKind::Exchange(exchange) => exchange.meet.as_deref().unwrap_or_default(),
        OpKind::Route(route) => &route.body,
        _ => &[],
    }
}

/// `own` holds the handle of the packet that runs this code.
fn note_edits(node: Node, mut own: Option<LocalId>, edited: &mut BTreeSet<usize>) {
    match node {
        Node::Stmt(Stmt::Copy { packet, .. }) => own = Some(*packet),
        Node::Stmt(Stmt::StorePacket { packet, column, .. })
            if own.is_none_or(|own| *packet != Expr::Local(own)) =>
        {
            edited.insert(*column);
        }
        _ => {}
    }
    node.children(&mut |child| note_edits(child, own, edited));
}

/// Whether a route might take a packet that has travelled, or one made like it.
fn may_set_out_again(program: &Program) -> bool {
    let mut routes = 0;
    let mut found = false;
    let moves = |node: Node| {
        matches!(
            node,
            Node::Stmt(Stmt::Send { .. } | Stmt::Move { .. } | Stmt::Push { like: Some(_), .. })
        )
    };
    for op in program.body.iter() {
        op.walk(&mut |op| {
            found |= rule_of(op).iter().any(|statement| Node::Stmt(statement).any(moves));
            match &op.kind {
                OpKind::Route(_) => routes += 1,
                OpKind::Exchange(it) => found |= matches!(it.items, Items::Packets { .. }),
                OpKind::For { .. } | OpKind::Loop(_) => {
                    op.walk(&mut |inner| found |= matches!(inner.kind, OpKind::Route(_)));
                }
                _ => {}
            }
        });
    }
    found || routes > 1
}
