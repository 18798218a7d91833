//! When the sender of a head knows whether it landed.
//!
//! A head that lands frees its place for the very next step. The sender can work that out if it follows
//! from the packet, the place and the time. If it follows from what the far end holds, the news has to
//! cross the link first.

use crate::ir::{Expr, LocalId, Node, Route, Slot, Stmt, Way};
use std::collections::BTreeSet;

/// Whether a processor's state may decide if a head that has just arrived there lands.
pub fn lands_by_state(route: &Route) -> bool {
    let mut learnt = Learnt::default();
    loop {
        let before = learnt.clone();
        learnt.visit(&route.body, false, false);
        if learnt == before {
            return learnt.steers;
        }
    }
}

/// What may depend on state that a packet saw while it was in a buffer.
#[derive(Clone, Default, PartialEq)]
struct Learnt {
    locals: BTreeSet<LocalId>,
    columns: BTreeSet<usize>,
    steers: bool,
}

impl Learnt {
    /// Returns whether the packet may be in a buffer afterwards. `by_state` says that state decides whether `body` runs.
    fn visit(&mut self, body: &[Stmt], mut is_inside: bool, by_state: bool) -> bool {
        for statement in body {
            let reads_state = |this: &Self, node| is_inside && (by_state || this.is_in(node));
            is_inside = match statement {
                Stmt::If(condition, then, otherwise) => {
                    let by_state = reads_state(self, Node::Expr(condition));
                    self.visit(then, is_inside, by_state)
                        | self.visit(otherwise, is_inside, by_state)
                }
                Stmt::Loop(body, _) => {
                    let crosses =
                        Node::Stmt(statement).any(|it| matches!(it, Node::Stmt(Stmt::Travel(_))));
                    let leaves_by_state = !crosses && reads_state(self, Node::Stmt(statement));
                    self.visit(body, is_inside || crosses, by_state || leaves_by_state);
                    is_inside || crosses
                }
                Stmt::Copy { body, .. } => {
                    self.visit(body, false, false);
                    is_inside
                }
                Stmt::Travel(travel) => {
                    self.steers |= match &travel.way {
                        // A `toward` for this very processor leads straight on to what follows.
                        Way::Toward { target, .. } => reads_state(self, Node::Expr(target)),
                        _ => is_inside && by_state,
                    };
                    !matches!(travel.way, Way::Land | Way::Wait { .. })
                }
                Stmt::Break => {
                    self.steers |= is_inside && by_state;
                    is_inside
                }
                _ => {
                    if reads_state(self, Node::Stmt(statement)) {
                        self.note_changes(statement);
                    }
                    is_inside
                }
            };
        }
        is_inside
    }

    fn is_in(&self, code: Node) -> bool {
        code.any(|node| match node {
            Node::Expr(Expr::Local(local)) => self.locals.contains(local),
            Node::Expr(Expr::Packet(_, Slot::Column(column))) => self.columns.contains(column),
            Node::Expr(Expr::Field(_) | Expr::Count(_) | Expr::Nth(..))
            | Node::Stmt(Stmt::Tick { .. } | Stmt::ForPackets { .. }) => true,
            _ => false,
        })
    }

    fn note_changes(&mut self, statement: &Stmt) {
        Node::Stmt(statement).walk(&mut |node| match node {
            Node::Stmt(Stmt::Set(local, _) | Stmt::Tick { into: local, .. }) => {
                _ = self.locals.insert(*local)
            }
            Node::Stmt(Stmt::StorePacket { column, .. }) => _ = self.columns.insert(*column),
            _ => {}
        });
    }
}
