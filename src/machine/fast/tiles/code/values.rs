//! What lanes compute: a graph of values without branches, each known to fit 32 bits.

use super::inputs::{Assumptions, Column, Input, Plane, Scalar};
use crate::ir::{Binary, Choice, Range, Simpler, Unary, Word};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// A value's place in its graph; operands come before their users.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Const(i32),
    Column(Column),
    Scalar(Scalar),
    Gather(Plane, Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
}

pub const FALSE: Id = 0;
pub const TRUE: Id = 1;

/// Whatever gives `None` here is beyond lanes: it might fail, or need more than 32 bits.
pub struct Values<'a> {
    pub all: IndexMap<Value, Range, FxBuildHasher>,
    pub assumed: &'a mut Assumptions,
    measure: &'a dyn Fn(Input) -> Range,
}

impl Value {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Gather(_, a) | Self::Unary(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [a, b, c].map(Some),
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}

impl<'a> Values<'a> {
    pub fn new(assumed: &'a mut Assumptions, measure: &'a dyn Fn(Input) -> Range) -> Self {
        let all = [0, 1].map(|bit| (Value::Const(bit), Range::of(bit.into())));
        Self { all: all.into_iter().collect(), assumed, measure }
    }

    pub fn range(&self, id: Id) -> Range {
        self.all[id]
    }

    fn add(&mut self, value: Value, range: Range) -> Option<Id> {
        let value = match range.constant() {
            _ if range.lane_bits() > 32 => return None,
            Some(word) => Value::Const(word as i32),
            None => value,
        };
        let entry = self.all.entry(value);
        let id = entry.index();
        entry.or_insert(range);
        Some(id)
    }

    pub fn constant(&mut self, word: Word) -> Option<Id> {
        self.add(Value::Const(0), Range::of(word))
    }

    pub fn column(&mut self, column: Column) -> Option<Id> {
        let range = self.assumed.of(Input::Column(column), self.measure);
        self.add(Value::Column(column), range)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Option<Id> {
        let range = self.assumed.of(Input::Scalar(scalar), self.measure);
        self.add(Value::Scalar(scalar), range)
    }

    /// An index outside the plane gives nonsense.
    pub fn gather(&mut self, plane: Plane, index: Id) -> Option<Id> {
        let range = self.assumed.of(Input::Plane(plane), self.measure);
        self.add(Value::Gather(plane, index), range)
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Option<Id> {
        match op {
            Unary::Not => Some(self.not(a)),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
                self.add(Value::Unary(op, a), Range::below(65))
            }
            _ => None,
        }
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        let (first, second) = (self.range(a), self.range(b));
        let range = op.on_ranges(first, second)?;
        let are_bools = Range::BOOL.contains(first.join(second));
        match (op.simplify(first.constant(), second.constant(), are_bools), op, second.constant()) {
            (Some(Simpler::Const(word)), ..) => self.constant(word),
            (Some(Simpler::First), ..) => Some(a),
            (Some(Simpler::Second), ..) => Some(b),
            (_, Binary::And | Binary::Or, _) if a == b => Some(a),
            (_, Binary::Max, _) if first.least >= second.most => Some(a),
            (_, Binary::Rem, Some(divisor)) if range.contains(first) && divisor > 0 => Some(a),
            (_, Binary::Div, Some(divisor)) if divisor.count_ones() == 1 => {
                self.with(Binary::Shr, a, divisor.ilog2().into())
            }
            (_, Binary::Rem, Some(divisor)) if divisor.count_ones() == 1 => {
                self.with(Binary::And, a, divisor - 1)
            }
            // Only what is not negative can be divided by multiplying.
            (_, Binary::Div | Binary::Rem, Some(divisor)) if first.least < 0 => {
                let multiples = -first.least.div_euclid(divisor);
                let raised = self.with(Binary::Add, a, multiples * divisor)?;
                let result = self.binary(op, raised, b)?;
                self.with(Binary::Sub, result, if op == Binary::Div { multiples } else { 0 })
            }
            _ => self.add(Value::Binary(op, a, b), range),
        }
    }

    /// With a constant as the second operand.
    pub fn with(&mut self, op: Binary, a: Id, b: Word) -> Option<Id> {
        let b = self.constant(b)?;
        self.binary(op, a, b)
    }

    /// An operation whose range is known better than its operands tell. It cannot fail.
    pub fn known(&mut self, op: Binary, a: Id, b: Id, range: Range) -> Option<Id> {
        self.add(Value::Binary(op, a, b), range)
    }

    /// A comparison, or an operation on bools.
    pub fn test(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.binary(op, a, b).expect("a bool fits a lane")
    }

    pub fn is(&mut self, a: Id, word: Word) -> Id {
        self.with(Binary::Eq, a, word).unwrap_or(FALSE)
    }

    pub fn both(&mut self, a: Id, b: Id) -> Id {
        self.test(Binary::And, a, b)
    }

    pub fn either(&mut self, a: Id, b: Id) -> Id {
        if self.negated(a) == Some(b) || self.negated(b) == Some(a) {
            return TRUE;
        }
        self.test(Binary::Or, a, b)
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.negated(a).unwrap_or_else(|| self.test(Binary::Xor, a, TRUE))
    }

    fn negated(&self, a: Id) -> Option<Id> {
        match self.all.get_index(a)? {
            (&Value::Binary(Binary::Xor, inner, TRUE), _) => Some(inner),
            _ => None,
        }
    }

    pub fn is_within(&mut self, a: Id, range: Range) -> Id {
        let clamped = |word: Word| word.clamp(i32::MIN.into(), i32::MAX.into());
        let [least, most] =
            [range.least, range.most].map(|end| self.constant(clamped(end)).unwrap_or(FALSE));
        let (above, below) = (self.test(Binary::Le, least, a), self.test(Binary::Le, a, most));
        self.both(above, below)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        if let Some(opposite) = self.negated(condition) {
            return self.select(opposite, b, a);
        }
        match Choice::simplify([condition, a, b].map(|id| self.range(id).constant()), a == b) {
            Some(Choice::Then) => a,
            Some(Choice::Otherwise) => b,
            Some(Choice::Condition) => condition,
            Some(Choice::NotCondition) => self.not(condition),
            None => {
                let range = self.range(a).join(self.range(b));
                self.add(Value::Select(condition, a, b), range).expect("both sides fit")
            }
        }
    }

    /// By value: whether one of `roots` needs it.
    pub fn needed_by(&self, roots: &[Id]) -> Vec<bool> {
        let mut needed = vec![false; self.all.len()];
        roots.iter().for_each(|&id| needed[id] = true);
        for (id, value) in self.all.keys().enumerate().rev() {
            if needed[id] {
                value.operands().for_each(|operand| needed[operand] = true);
            }
        }
        needed
    }
}
