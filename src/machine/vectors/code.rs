//! Operations on whole tiles that name their operands. They are put in order as a [`program`](super::program).

use crate::ir::{Binary, Unary, Word};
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
    /// A *pattern* is the same for every tile. This one's lanes are all alike; 0 is false and 1 true.
    Uniform(usize),
    /// A pattern whose lanes differ.
    Mask(usize),
}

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
    /// Worked out in 64 bits. A failure counts where the last operand holds.
    Checked(Binary),
    CheckedUnary(Unary),
    /// From whatever the caller knows by this number.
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
}

impl Code {
    pub fn push(&mut self, action: Action, operands: &[Value]) -> Value {
        Value::Result(self.operations.insert_full((action, operands.to_vec())).0)
    }
}

impl Value {
    pub const FALSE: Self = Self::Uniform(0);
    pub const TRUE: Self = Self::Uniform(1);
}

impl Default for Value {
    fn default() -> Self {
        Self::FALSE
    }
}
