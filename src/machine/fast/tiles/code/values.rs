//! What lanes compute: a graph of values without branches, each with its range.

use super::inputs::{Assumptions, Column, Input, Plane, Scalar};
use crate::ir::{Binary, Choice, Range, Simpler, Unary, Word};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// A value's place in its graph; operands come before their users.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Const(Word),
    Column(Column),
    Scalar(Scalar),
    Gather(Plane, Id),
    /// From the drawer, its count of draws and the bound.
    Draw(Id, Id, Id),
    /// Another value, which is in this range in all lanes where it matters.
    Known(Id, Range),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
}

pub const FALSE: Id = 0;
pub const TRUE: Id = 1;

/// What one column can hold.
const HALF: Range = Range { least: i32::MIN as Word, most: i32::MAX as Word };

/// Whatever gives `None` here is beyond lanes, mostly because it might fail.
pub struct Values<'a> {
    pub all: IndexMap<Value, Range, FxBuildHasher>,
    assumed: &'a mut Assumptions,
    measure: &'a dyn Fn(Input) -> Range,
}

impl Value {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Gather(_, a) | Self::Known(a, _) | Self::Unary(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) | Self::Draw(a, b, c) => [a, b, c].map(Some),
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }

    pub fn is_on_floats(self) -> bool {
        matches!(self, Self::Binary(op, ..) if op.is_on_floats())
    }
}

impl<'a> Values<'a> {
    pub fn new(assumed: &'a mut Assumptions, measure: &'a dyn Fn(Input) -> Range) -> Self {
        let all = [0, 1].map(|bit| (Value::Const(bit), Range::of(bit)));
        Self { all: all.into_iter().collect(), assumed, measure }
    }

    pub fn value(&self, id: Id) -> Value {
        *self.all.get_index(id).expect("an id is a place in the graph").0
    }

    pub fn range(&self, id: Id) -> Range {
        self.all[id]
    }

    fn add(&mut self, value: Value, range: Range) -> Id {
        let entry = self.all.entry(range.constant().map_or(value, Value::Const));
        let id = entry.index();
        entry.or_insert(range);
        id
    }

    pub fn constant(&mut self, word: Word) -> Id {
        self.add(Value::Const(word), Range::of(word))
    }

    /// The whole word, even if it takes two columns.
    pub fn column(&mut self, column: Column) -> Option<Id> {
        let range = self.assumed.of(Input::Column(column), self.measure);
        if range.lane_bits() <= 32 {
            return Some(self.add(Value::Column(column), range));
        }
        let [lower, upper] = [column, column.upper()?].map(|it| self.add(Value::Column(it), HALF));
        let lower = self.with(Binary::And, lower, u32::MAX.into())?;
        let upper = self.with(Binary::Shl, upper, 32)?;
        let word = self.binary(Binary::Add, upper, lower)?;
        Some(self.known(word, range))
    }

    /// The upper half of a word that is too wide for one column.
    pub fn upper(&mut self, word: Id) -> Option<Id> {
        (self.range(word).lane_bits() > 32).then(|| self.sure_with(Binary::Shr, word, 32))
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        let range = self.assumed.of(Input::Scalar(scalar), self.measure);
        let scalar = self.add(Value::Scalar(scalar), range);
        // Machine code is better at logic on comparisons than on other bools.
        if range == Range::BOOL { self.sure(Binary::Lt, FALSE, scalar) } else { scalar }
    }

    /// An index outside the plane gives nonsense.
    pub fn gather(&mut self, plane: Plane, index: Id) -> Id {
        if let Value::Select(_, inside, outside) = self.value(index)
            && self.range(outside).most < 0
        {
            return self.gather(plane, inside);
        }
        let range = self.range_of(plane);
        self.add(Value::Gather(plane, index), range)
    }

    pub fn range_of(&mut self, plane: Plane) -> Range {
        self.assumed.of(Input::Plane(plane), self.measure)
    }

    /// A bound below 1 gives nonsense.
    pub fn draw(&mut self, drawer: Id, count: Id, bound: Id) -> Id {
        let range = Range { least: 0, most: self.range(bound).most.max(1) - 1 };
        self.add(Value::Draw(drawer, count, bound), range)
    }

    pub fn known(&mut self, a: Id, range: Range) -> Id {
        if range.contains(self.range(a)) { a } else { self.add(Value::Known(a, range), range) }
    }

    /// The result, and where it is sound.
    pub fn unary(&mut self, op: Unary, a: Id) -> (Id, Id) {
        let range = match op {
            Unary::Not => return (self.not(a), TRUE),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => Range::below(65),
            _ => Range::ANY,
        };
        let result = self.add(Value::Unary(op, a), range);
        match op {
            // Nothing is known of a float's size, so larger results are left to the interpreter.
            Unary::Floor => (self.known(result, HALF), self.is_within(result, HALF)),
            _ if op.can_fail() => (result, self.is_finite(result)),
            _ => (result, TRUE),
        }
    }

    fn is_finite(&mut self, a: Id) -> Id {
        let zero_if_finite = self.sure(Binary::FloatSub, a, a);
        self.is(zero_if_finite, 0)
    }

    /// An operation on floats may give one that is not finite.
    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        let (first, second, value) = (self.range(a), self.range(b), Value::Binary(op, a, b));
        let range = match op {
            Binary::FloatEq | Binary::FloatLt | Binary::FloatLe => Range::BOOL,
            _ if op.is_on_floats() => Range::ANY,
            _ => op.on_ranges(first, second)?,
        };
        let are_bools = Range::BOOL.contains(first.join(second));
        match (op.simplify(first.constant(), second.constant(), are_bools), op, second.constant()) {
            (Some(Simpler::Const(word)), ..) => Some(self.constant(word)),
            (Some(Simpler::First), ..) => Some(a),
            (Some(Simpler::Second), ..) => Some(b),
            (_, Binary::And | Binary::Or, _) if a == b => Some(a),
            (_, Binary::Max, _) if first.least >= second.most => Some(a),
            (_, Binary::Div, Some(divisor)) => self.quotient(a, divisor),
            (_, Binary::Rem, Some(divisor)) => self.remainder(a, divisor),
            _ => Some(self.by_cases(op, a, b).unwrap_or_else(|| self.add(value, range))),
        }
    }

    /// The result, and where it is sound: a shift or division that might fail is done only for the
    /// second operands with which it cannot.
    pub fn where_safe(&mut self, op: Binary, a: Id, b: Id) -> Option<(Id, Id)> {
        if let Some(result) = self.binary(op, a, b) {
            let may_fail = op.is_on_floats() && op.can_fail();
            return Some((result, if may_fail { self.is_finite(result) } else { TRUE }));
        }
        let (least, most) = match op {
            Binary::Div | Binary::Rem => (1, Word::MAX),
            Binary::Shl => (0, 63 - Word::from(self.range(a).bits())),
            Binary::Shr => (0, 63),
            _ => return None,
        };
        let safe =
            Range { least: least.max(self.range(b).least), most: most.min(self.range(b).most) };
        (safe.least <= safe.most).then_some(())?;
        let safe_operand = self.known(b, safe);
        Some((self.binary(op, a, safe_operand)?, self.is_within(b, safe)))
    }

    /// An operation that gives a constant for each side of a select.
    fn by_cases(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        let (condition, cases) = match (self.value(a), self.value(b)) {
            (Value::Select(it, then, otherwise), _) => (it, [(then, b), (otherwise, b)]),
            (_, Value::Select(it, then, otherwise)) => (it, [(a, then), (a, otherwise)]),
            _ => return None,
        };
        let [then, otherwise] =
            cases.map(|(a, b)| op.on_ranges(self.range(a), self.range(b))?.constant());
        let (then, otherwise) = (self.constant(then?), self.constant(otherwise?));
        Some(self.select(condition, then, otherwise))
    }

    fn quotient(&mut self, a: Id, divisor: Word) -> Option<Id> {
        let (range, b) = (self.range(a), self.constant(divisor));
        if divisor.count_ones() == 1 {
            return self.with(Binary::Shr, a, divisor.ilog2().into());
        } else if range.least >= 0 {
            let range = Binary::Div.on_ranges(range, Range::of(divisor))?;
            return Some(self.add(Value::Binary(Binary::Div, a, b), range));
        }
        // Only what is not negative can be divided by multiplying.
        let multiples = range.least.div_euclid(divisor);
        let raised = self.with(Binary::Sub, a, multiples.checked_mul(divisor)?)?;
        let quotient = self.quotient(raised, divisor)?;
        self.with(Binary::Add, quotient, multiples)
    }

    fn remainder(&mut self, a: Id, divisor: Word) -> Option<Id> {
        let (Range { least, most }, range) = (self.range(a), Range { least: 0, most: divisor - 1 });
        let rest = if least >= 0 && most < divisor {
            a
        } else if divisor.count_ones() == 1 {
            self.with(Binary::And, a, divisor - 1)?
        } else if least >= -divisor && most < divisor {
            let is_negative = self.sure(Binary::Lt, a, FALSE);
            let raised = self.with(Binary::Add, a, divisor)?;
            self.select(is_negative, raised, a)
        } else {
            let quotient = self.quotient(a, divisor)?;
            let multiple = self.with(Binary::Mul, quotient, divisor)?;
            self.binary(Binary::Sub, a, multiple)?
        };
        Some(self.known(rest, range))
    }

    /// With a constant as the second operand.
    pub fn with(&mut self, op: Binary, a: Id, b: Word) -> Option<Id> {
        let b = self.constant(b);
        self.binary(op, a, b)
    }

    /// A comparison, or an operation on numbers that are too small for it to fail.
    pub fn sure(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.binary(op, a, b).expect("the operation cannot fail")
    }

    pub fn sure_with(&mut self, op: Binary, a: Id, b: impl Into<Word>) -> Id {
        let b = self.constant(b.into());
        self.sure(op, a, b)
    }

    pub fn is(&mut self, a: Id, word: Word) -> Id {
        self.sure_with(Binary::Eq, a, word)
    }

    pub fn both(&mut self, a: Id, b: Id) -> Id {
        self.sure(Binary::And, a, b)
    }

    pub fn either(&mut self, a: Id, b: Id) -> Id {
        let covers = |a, b| self.negated(a).is_some_and(|otherwise| self.implies(otherwise, b));
        if covers(a, b) || covers(b, a) {
            return TRUE;
        }
        // The two ways from a branch meet again.
        if let (Value::Binary(Binary::And, before, way), Value::Binary(Binary::And, same, other)) =
            (self.value(a), self.value(b))
            && before == same
        {
            let ways = self.either(way, other);
            return self.both(before, ways);
        }
        self.sure(Binary::Or, a, b)
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.negated(a).unwrap_or_else(|| self.sure(Binary::Xor, a, TRUE))
    }

    /// It looks only at the latest terms, so it may say no wrongly.
    fn implies(&self, a: Id, b: Id) -> bool {
        a == b || matches!(self.value(a), Value::Binary(Binary::And, x, y) if x == b || y == b)
    }

    fn negated(&self, a: Id) -> Option<Id> {
        match self.value(a) {
            Value::Binary(Binary::Xor, inner, TRUE) if self.is_bool(inner) => Some(inner),
            _ => None,
        }
    }

    fn is_bool(&self, a: Id) -> bool {
        Range::BOOL.contains(self.range(a))
    }

    pub fn is_within(&mut self, a: Id, range: Range) -> Id {
        let least = self.constant(range.least);
        let above = self.sure(Binary::Le, least, a);
        let below = self.sure_with(Binary::Le, a, range.most);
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
            None if b == FALSE && self.is_bool(a) => self.both(condition, a),
            None => self.add(Value::Select(condition, a, b), self.range(a).join(self.range(b))),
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
