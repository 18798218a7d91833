//! How many words a rule's `@`s may put on a link.
//!
//! Reads are counted one by one, which is slow, until the run's record meets this bound.

use super::shown::Values;
use crate::ir::{Expr, Node, Stmt, Word};
use rustc_hash::{FxHashMap, FxHashSet};

/// By link, where `None` stands for every link that is not listed.
pub fn most_words_by_link(body: &[Stmt]) -> FxHashMap<Option<Word>, usize> {
    let values = Values::of(body);
    let mut offers: FxHashMap<_, FxHashSet<usize>> =
        [(None, FxHashSet::default())].into_iter().collect();
    for statement in body {
        Node::Stmt(statement).walk(&mut |node| {
            let Node::Expr(Expr::Across { offer, link, .. }) = node else { return };
            let links =
                values.links(link).map_or(vec![None], |it| it.into_iter().map(Some).collect());
            links.into_iter().for_each(|link| _ = offers.entry(link).or_default().insert(*offer));
        });
    }
    let words = |(&link, own): (&Option<Word>, &FxHashSet<usize>)| {
        let reads = Reads { values: &values, link };
        (link, own.union(&offers[&None]).count().min(reads.in_turn(body)))
    };
    offers.iter().map(words).collect()
}

/// Counts the most reads that one processor makes over a link.
struct Reads<'a> {
    values: &'a Values<'a>,
    link: Option<Word>,
}

impl<'a> Reads<'a> {
    fn in_turn(&self, body: &'a [Stmt]) -> usize {
        body.iter().map(|it| self.of(Node::Stmt(it))).fold(0, usize::saturating_add)
    }

    fn of(&self, node: Node<'a>) -> usize {
        let of = |expr| self.of(Node::Expr(expr));
        let mut count = match node {
            Node::Stmt(Stmt::If(condition, then, otherwise)) => {
                return of(condition)
                    .saturating_add(self.in_turn(then).max(self.in_turn(otherwise)));
            }
            Node::Expr(Expr::If(condition, then, otherwise)) => {
                return of(condition).saturating_add(of(then).max(of(otherwise)));
            }
            Node::Expr(Expr::Across { link, .. }) => {
                let links = self.values.links(link);
                usize::from(
                    links.is_none_or(|links| self.link.is_some_and(|it| links.contains(&it))),
                )
            }
            _ => 0,
        };
        node.children(&mut |child| count = count.saturating_add(self.of(child)));
        let repeats = matches!(
            node,
            Node::Stmt(Stmt::Loop(..) | Stmt::ForPackets { .. } | Stmt::Sort { .. })
        );
        if repeats && count > 0 { usize::MAX } else { count }
    }
}
