//! Variables that packets only add to.
//!
//! If all that messages do with a variable is to count in it, or to keep a maximum, any order gives
//! the same. Lanes then need not take [`turns`](super::super::turns).

use crate::ir::{Binary, Expr, FieldId, Node, Place, Route, Stmt, Way, Word};
use std::collections::BTreeMap;

/// No step can overflow a count of this many bits, since its terms are small constants.
pub const MOST_BITS: u32 = 61;
const LARGEST_TERM: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Count,
    Most,
    Least,
    /// Every store is of this constant, or else of `now`.
    Mark(Option<Word>),
}

pub type Tallies = BTreeMap<FieldId, Tally>;

impl Tally {
    /// The variables of these routes that are tallies.
    pub fn find<'a>(routes: impl Iterator<Item = &'a Route>) -> Tallies {
        let mut found = BTreeMap::new();
        routes.flat_map(|route| &route.body).for_each(|it| look(Node::Stmt(it), &mut found));
        found.into_iter().filter_map(|(field, tally)| Some((field, tally?))).collect()
    }

    /// What a lane takes the variable for, so that what it stores is its own share.
    pub fn neutral(self) -> Word {
        match self {
            Self::Count | Self::Mark(_) => 0,
            Self::Most => Word::MIN,
            Self::Least => Word::MAX,
        }
    }

    #[inline]
    pub fn add(self, word: &mut Word, share: Word) {
        *word = match self {
            Self::Count => *word + share,
            Self::Most => share.max(*word),
            Self::Least => share.min(*word),
            Self::Mark(_) => share,
        }
    }

    /// The kind of a store, and the term that it adds.
    fn of<'a>(place: &Place, value: &'a Expr) -> Option<(Self, &'a Expr)> {
        let is_plain = |index: &Expr| {
            !Node::Expr(index)
                .any(|it| matches!(it, Node::Expr(Expr::Random(..) | Expr::Block(..))))
        };
        let is_own = |expr: &Expr| {
            matches!(expr, Expr::Field(own) if (own.field, &own.index) == (place.field, &place.index))
                && place.index.as_deref().is_none_or(is_plain)
        };
        let (op, term) = match value {
            Expr::Const(word) => return Some((Self::Mark(Some(*word)), value)),
            Expr::Now => return Some((Self::Mark(None), value)),
            Expr::Binary(op, own, term, _) if is_own(own) => (*op, &**term),
            Expr::Binary(op, term, own, _) if is_own(own) && *op != Binary::Sub => (*op, &**term),
            _ => return None,
        };
        let is_small = matches!(term, Expr::Const(word) if word.unsigned_abs() <= LARGEST_TERM);
        match op {
            Binary::Add | Binary::Sub if is_small => Some((Self::Count, term)),
            Binary::Max => Some((Self::Most, term)),
            Binary::Min => Some((Self::Least, term)),
            _ => None,
        }
    }
}

/// Notes each variable that the code touches while it runs on; as `None` if it is no tally.
fn look(node: Node, found: &mut BTreeMap<FieldId, Option<Tally>>) {
    match node {
        Node::Stmt(Stmt::Store(place, value)) => {
            let (tally, rest) = Tally::of(place, value).unzip();
            let known = found.entry(place.field).or_insert(tally);
            *known = known.filter(|&known| Some(known) == tally);
            let parts = place.index.as_deref().into_iter().chain([rest.unwrap_or(value)]);
            return parts.for_each(|part| look(Node::Expr(part), found));
        }
        Node::Stmt(Stmt::Tick { place, .. }) | Node::Expr(Expr::Field(place)) => {
            found.insert(place.field, None);
        }
        // A `hop` is evaluated between steps, when all shares are in.
        Node::Stmt(Stmt::Travel(it)) if matches!(it.way, Way::Hop { .. } | Way::Choose(_)) => {
            return;
        }
        _ => {}
    }
    node.children(&mut |child| look(child, found));
}
