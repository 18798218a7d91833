//! What a stage does on tiles of one shape, as operations on whole tiles that name their operands.
//!
//! It comes from [`words`] or from [`gates`], and is put in order as a [`program`].

mod gates;
pub mod program;
pub mod routines;
pub mod tables;
mod words;

use super::layout::tiles::Mask;
use crate::ir::{Binary, RegisterId, Unary, Word};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// An operation's index.
    Result(usize),
    Plane {
        plane: usize,
        link: Option<usize>,
    },
    /// An index into the [`Patterns`].
    Pattern(usize),
}

/// A tile's worth of lanes that is the same for every tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Const(Word),
    /// A register or else the clock, with the least and most that the code allows.
    Scalar(Option<RegisterId>, Word, Word),
    Mask(Mask),
}

/// The first two are [`Value::FALSE`] and [`Value::TRUE`].
pub type Patterns = IndexSet<Pattern, FxBuildHasher>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Copy,
    /// One that provably cannot fail, or a float's, whose result is tested later.
    Plain(Binary),
    /// Subtracts the second operand from the first, unless that would give less than zero.
    Reduce,
    /// A shift, or the quotient or remainder of a number below 2^31, by a constant.
    By(Binary, Word),
    Select,
    /// On bit planes: any function of three operands, as its truth table.
    Table(u8),
    /// On 64-bit lanes. A failure counts where the last operand holds.
    Checked(Binary),
    CheckedUnary(Unary),
    Gather(usize),
    /// From the drawer, its count and the bound.
    Draw,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// Only those that the rest of the code needs are done.
    pub operations: IndexSet<(Action, Vec<Value>), FxBuildHasher>,
    /// Planes, and their next states.
    pub stores: Vec<(usize, Value)>,
    /// Not zero where the stage fails.
    pub failing: Value,
    /// What each processor adds to the stage's count.
    pub counted: Value,
    /// Checked operations, which are done even if their results are not needed.
    pub checks: Vec<Value>,
    /// Planes that get the same words as a stored plane, and so share its memory.
    pub twins: Vec<(usize, usize)>,
    /// Planes that get the words that another had before the stage.
    pub inherited: Vec<(usize, usize)>,
}

impl Code {
    pub fn push(&mut self, action: Action, operands: &[Value]) -> Value {
        Value::Result(self.operations.insert_full((action, operands.to_vec())).0)
    }
}

impl Value {
    pub const FALSE: Self = Self::Pattern(0);
    pub const TRUE: Self = Self::Pattern(1);
}

impl Default for Value {
    fn default() -> Self {
        Self::FALSE
    }
}

impl Pattern {
    pub fn among(self, patterns: &mut Patterns) -> Value {
        Value::Pattern(patterns.insert_full(self).0)
    }
}
