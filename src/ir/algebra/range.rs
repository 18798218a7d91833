//! What operators do to whole ranges of words.

use crate::ir::{Binary, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub least: Word,
    pub most: Word,
}

impl Range {
    pub const ANY: Self = Self { least: Word::MIN, most: Word::MAX };
    pub const BOOL: Self = Self { least: 0, most: 1 };

    pub fn of(word: Word) -> Self {
        Self { least: word, most: word }
    }

    pub fn below(end: usize) -> Self {
        Self { least: 0, most: end as Word - 1 }
    }

    /// Its only word, if it has just one.
    pub fn constant(self) -> Option<Word> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn join(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    pub fn contains(self, other: Self) -> bool {
        self.join(other) == self
    }

    /// The width of the narrowest signed lane that holds it.
    pub fn lane_bits(self) -> u32 {
        let fits = |&bits: &u32| self.least >> (bits - 1) >= -1 && self.most >> (bits - 1) <= 0;
        [8, 16, 32].into_iter().find(fits).unwrap_or(64)
    }

    /// The bits of its largest word in size, without the sign.
    pub fn bits(self) -> u32 {
        Word::BITS - self.most.max(!self.least).max(0).leading_zeros()
    }

    /// Room for values up to `2^bits` in size.
    pub fn widened(self, bits: u32) -> Self {
        let most = Word::MAX >> (63 - bits);
        self.join(Self { least: if self.least < 0 { !most } else { 0 }, most })
    }
}

impl Binary {
    /// The range of the results. `None` for floats, and for whatever might fail.
    pub fn on_ranges(self, a: Range, b: Range) -> Option<Range> {
        let corners = || {
            let corners =
                [(a.least, b.least), (a.least, b.most), (a.most, b.least), (a.most, b.most)];
            let results = corners.map(|(x, y)| self.apply(x, y).ok().map(Range::of));
            results.into_iter().reduce(|all, one| Some(all?.join(one?)))?
        };
        let truth =
            |always: bool, never: bool| Some(Range { least: always.into(), most: (!never).into() });
        let are_apart = a.most < b.least || b.most < a.least;
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Min | Self::Max | Self::Shl | Self::Shr => {
                corners()
            }
            Self::Div if b.least > 0 => corners(),
            Self::Rem if b.least > 0 => Some(Range { least: 0, most: b.most - 1 }),
            Self::And if a.least >= 0 && b.least >= 0 => {
                Some(Range { least: 0, most: a.most.min(b.most) })
            }
            Self::And if a.least >= 0 || b.least >= 0 => {
                Some(Range { least: 0, most: if a.least >= 0 { a.most } else { b.most } })
            }
            Self::And | Self::Or | Self::Xor => Some(a.join(b).widened(a.join(b).bits())),
            Self::Eq => truth(false, are_apart),
            Self::Ne => truth(are_apart, false),
            Self::Lt => truth(a.most < b.least, a.least >= b.most),
            Self::Le => truth(a.most <= b.least, a.least > b.most),
            _ => None,
        }
    }
}
