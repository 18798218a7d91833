//! The identities of the operators, for everything that builds expressions.
//!
//! Callers keep their operands in different forms, so they say which are constants and are told what
//! to use instead. Whether an operand that is left out had to be evaluated is for them to know.

use crate::ir::{Binary, Word};

/// What an operation comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simpler {
    Const(Word),
    First,
    Second,
}

/// What `if condition { then } else { otherwise }` comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Then,
    Otherwise,
    Condition,
    NotCondition,
}

impl Binary {
    /// An operation that fails on constants is left as it is, to fail when it runs.
    pub fn simplify(self, a: Option<Word>, b: Option<Word>, are_bools: bool) -> Option<Simpler> {
        use Binary::*;
        use Simpler::*;
        Some(match (a, self, b) {
            (Some(a), _, Some(b)) => Const(self.apply(a, b).ok()?),
            (_, Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (_, Mul | Div, Some(1)) => First,
            (Some(0), Add | Or | Xor, _) | (Some(1), Mul, _) => Second,
            (_, Min, Some(Word::MAX)) | (_, Max, Some(Word::MIN)) => First,
            (Some(Word::MAX), Min, _) | (Some(Word::MIN), Max, _) => Second,
            (_, Mul | And, Some(0)) | (Some(0), Mul | And, _) | (_, Rem, Some(1)) => Const(0),
            (_, And | Eq, Some(1)) | (_, Ne, Some(0)) if are_bools => First,
            (Some(1), And | Eq, _) | (Some(0), Ne, _) if are_bools => Second,
            (_, Or, Some(1)) | (Some(1), Or, _) if are_bools => Const(1),
            _ => return None,
        })
    }
}

impl Choice {
    /// From those of the condition and the two branches that are constants.
    pub fn simplify(constants: [Option<Word>; 3], branches_are_same: bool) -> Option<Self> {
        Some(match constants {
            [Some(0), ..] => Self::Otherwise,
            [Some(_), ..] => Self::Then,
            _ if branches_are_same => Self::Then,
            [_, Some(1), Some(0)] => Self::Condition,
            [_, Some(0), Some(1)] => Self::NotCondition,
            _ => return None,
        })
    }
}
