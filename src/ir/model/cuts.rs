//! When cutting a link tells something.
//!
//! Both ends notice a cut at once, without a step or a word. As a fault, by position or by chance,
//! that is the machine's doing. Chosen by what a processor knows, it is a signal, and counts a barrier.

use crate::ir::{Expr, Node, Stmt};

/// Whether a rule cuts, and reads any state. The links are state once some have been cut.
pub fn cuts_by_state(body: &[Stmt], after_cuts: bool) -> bool {
    let has = |test: &dyn Fn(Node) -> bool| body.iter().any(|stmt| Node::Stmt(stmt).any(test));
    let reads_state = |node: Node| match node {
        Node::Expr(Expr::Network(query, ..)) if query.ignores_cuts() => false,
        Node::Expr(Expr::HasLink(_) | Expr::Network(..)) => after_cuts,
        Node::Expr(Expr::Field(_) | Expr::Count(_) | Expr::Nth(..) | Expr::Across { .. }) => true,
        Node::Stmt(Stmt::Tick { .. } | Stmt::ForPackets { .. }) => true,
        _ => false,
    };
    has(&|node| matches!(node, Node::Stmt(Stmt::Cut { .. }))) && has(&reads_state)
}
