//! A rule's reads over links as a listing, which needs no state.

use super::shown::{Values, reads_alone};
use crate::ir::{Expr, LocalId, NO_LINK, Node, Span, Stmt, Topology, Uses, Word};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Reads {
    /// Emits a row for each read: the place among `sites` as its index, and the link.
    pub listing: Vec<Stmt>,
    /// The offer and the place of each `@`.
    pub sites: Vec<(usize, Span)>,
    /// What it takes of the locals that are set before the code in hand.
    needed: BTreeSet<LocalId>,
}

impl Reads {
    /// Of a rule that the checker has accepted.
    pub fn of(body: &[Stmt], topology: &Topology) -> Self {
        let mut reads = Self::default();
        reads.listing = reads.prune(&reads_alone(body, topology).unwrap_or_default().0);
        reads
    }

    /// Whether a processor may read the same offer twice.
    pub fn may_repeat(&self) -> bool {
        let offers: BTreeSet<usize> = self.sites.iter().map(|&(offer, _)| offer).collect();
        offers.len() < self.sites.len() || Uses::of_body(&self.listing).loops
    }

    /// Whether the processors that read anything all name one and the same link.
    pub fn take_one_link(&self) -> bool {
        let (values, mut links) = (Values::of(&self.listing), Vec::new());
        for statement in &self.listing {
            Node::Stmt(statement).walk(&mut |node| {
                if let Node::Stmt(Stmt::Emit { values: row, .. }) = node {
                    links.extend(values.sources(&row[0]));
                }
            });
        }
        links.retain(|&link| *link != Expr::Const(NO_LINK));
        let uses = Uses::of_exprs(links.iter().copied());
        !uses.here && uses.locals_read.is_empty() && links.iter().all(|&link| link == links[0])
    }

    /// Leaves out what no read depends on, so that the listing repeats as often as it can.
    fn prune(&mut self, slice: &[Stmt]) -> Vec<Stmt> {
        let mut kept: Vec<Stmt> = slice.iter().rev().filter_map(|it| self.keep(it)).collect();
        kept.reverse();
        kept
    }

    fn keep(&mut self, statement: &Stmt) -> Option<Stmt> {
        let kept = match statement {
            Stmt::Set(_, Expr::Across { offer, link, span, .. }) => {
                let index = Some(Expr::Const(self.sites.len() as Word));
                self.sites.push((*offer, *span));
                Stmt::Emit { index, values: vec![(**link).clone()] }
            }
            Stmt::Set(local, _) if !self.needed.contains(local) => return None,
            Stmt::If(condition, then, otherwise) => {
                match [then, otherwise].map(|it| self.prune(it)) {
                    [then, otherwise] if then.is_empty() && otherwise.is_empty() => return None,
                    [then, otherwise] => Stmt::If(condition.clone(), then, otherwise),
                }
            }
            Stmt::Loop(body, span) => {
                let matters = |node: Node| match node {
                    Node::Stmt(Stmt::Set(local, _)) => self.needed.contains(local),
                    _ => matches!(node, Node::Expr(Expr::Across { .. })),
                };
                Node::Stmt(statement).any(matters).then_some(())?;
                // A round may need what the end of the round before has set.
                self.needed.extend(Uses::of_body(body).locals_read);
                Stmt::Loop(self.prune(body), *span)
            }
            _ => statement.clone(),
        };
        self.needed.extend(Uses::of([Node::Stmt(&kept)]).locals_read);
        Some(kept)
    }
}
