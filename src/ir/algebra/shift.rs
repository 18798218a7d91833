//! Proves that expressions repeat or grow evenly: in a loop's counter, in time, or along an axis of the machine.
//!
//! The one question is by how much an expression changes when one of its inputs is shifted. If the
//! answer is "by nothing", what was worked out before the shift still holds after it.

use crate::ir::{Binary, Expr, LocalId, Node, RegisterId, Stmt, Topology, Uses, Word};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Larger shifts and constants are not followed, since they might overflow on one side only.
const MODEST: Word = 1 << 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    Register(RegisterId),
    Local(LocalId),
    Now,
    /// The coordinate along an axis, which stays within its side.
    Axis {
        stride: Word,
        side: Word,
    },
}

impl Variable {
    pub fn axis(topology: &Topology, axis: usize) -> Self {
        Self::Axis { stride: topology.stride(axis) as Word, side: topology.dims[axis] as Word }
    }
}

/// The uniform values of one moment.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub registers: &'a [Word],
    pub tables: &'a [Arc<[Word]>],
}

/// Whether shifting `variable` by `by` changes none of `exprs`. At a given moment, more can be proved.
pub fn repeats(exprs: &[&Expr], variable: Variable, by: Word, moment: Option<Moment>) -> bool {
    let mut shift = Shift { variable, by, moment, locals: FxHashMap::default() };
    exprs.iter().all(|expr| shift.of(expr) == Some(0))
}

/// How much `expr` grows when `variable` grows by one, if that is always the same and small.
pub fn slope(expr: &Expr, variable: Variable) -> Option<Word> {
    let mut shift = Shift { variable, by: 1, moment: None, locals: FxHashMap::default() };
    shift.of(expr).filter(|&slope| i32::try_from(slope).is_ok())
}

/// The uniform values that some code reads, each with a period after which it repeats.
pub struct Periods(Vec<(Variable, Option<Word>)>);

impl Periods {
    pub fn of(exprs: &[&Expr]) -> Self {
        let uses = Uses::of_exprs(exprs.iter().copied());
        let registers = uses.registers.into_iter().map(Variable::Register);
        let period = |input| (input, (1..=4).find(|&period| repeats(exprs, input, period, None)));
        Self(registers.chain(uses.now.then_some(Variable::Now)).map(period).collect())
    }

    /// Whether the code repeats whenever `input` has grown by two.
    pub fn alternates_in(&self, input: Variable) -> bool {
        self.0.iter().all(|&(own, period)| own != input || matches!(period, Some(1 | 2)))
    }

    /// The code gives the same whenever these are the same.
    pub fn turns(&self, registers: &[Word], now: u64) -> impl Iterator<Item = Word> {
        self.0.iter().map(move |&(input, period)| {
            let value = match input {
                Variable::Register(register) => registers[register.index()],
                _ => now as Word,
            };
            // Far from zero, one of two equal turns might overflow.
            period.filter(|_| i32::try_from(value).is_ok()).map_or(value, |it| value.rem_euclid(it))
        })
    }
}

struct Shift<'a> {
    variable: Variable,
    by: Word,
    moment: Option<Moment<'a>>,
    locals: FxHashMap<LocalId, Known>,
}

#[derive(Clone, Copy)]
struct Known {
    change: Option<Word>,
    digits: Option<Digits>,
    value: Option<Word>,
}

/// The value `here / unit % modulus`.
#[derive(Clone, Copy)]
struct Digits {
    unit: Word,
    modulus: Option<Word>,
}

impl Shift<'_> {
    fn of(&mut self, expr: &Expr) -> Option<Word> {
        if let (Variable::Axis { stride, side }, Some(Digits { unit, modulus })) =
            (self.variable, self.digits(expr))
        {
            let (moved, block) = (self.by * stride, stride * side);
            let period = modulus.and_then(|modulus| unit.checked_mul(modulus));
            if unit % block == 0 || period.is_some_and(|period| moved % period == 0) {
                return Some(0);
            }
            let never_wraps = modulus.is_none() || period.is_some_and(|period| period % block == 0);
            return (moved % unit == 0 && never_wraps).then_some(moved / unit);
        }
        let on_axis = matches!(self.variable, Variable::Axis { .. });
        match expr {
            Expr::Register(register) if self.variable == Variable::Register(*register) => {
                Some(self.by)
            }
            Expr::Now if self.variable == Variable::Now => Some(self.by),
            Expr::Local(local) => match self.locals.get(local) {
                Some(known) => known.change,
                None if self.variable == Variable::Local(*local) => Some(self.by),
                None => Some(0),
            },
            Expr::Binary(op, a, b, _) => {
                self.of_binary(*op, a, b).filter(|change| change.abs() < MODEST)
            }
            Expr::If(condition, a, b) => {
                let (condition, a, b) = (self.of(condition)?, self.of(a)?, self.of(b)?);
                (condition == 0 && a == b).then_some(a)
            }
            Expr::Block(body, value) => {
                for statement in body {
                    if let Stmt::Set(local, value) = statement {
                        let (change, digits) = (Some(self.of(value)?), self.digits(value));
                        let known = Known { change, digits, value: self.constant(value) };
                        self.locals.insert(*local, known);
                    } else {
                        self.forget_values_set_by(statement);
                        self.is_still(Node::Stmt(statement)).then_some(())?;
                    }
                }
                self.of(value)
            }
            Expr::Field(_) | Expr::Count(_) | Expr::Nth(..) | Expr::HasLink(_) if on_axis => None,
            Expr::Network(..) if on_axis => None,
            _ => self.are_children_still(Node::Expr(expr)).then_some(0),
        }
    }

    fn of_binary(&mut self, op: Binary, a: &Expr, b: &Expr) -> Option<Word> {
        let (x, y) = (self.of(a)?, self.of(b)?);
        let (left, right) = (self.constant(a), self.constant(b));
        if (x, y) == (0, 0) {
            return Some(0);
        } else if [left, right]
            .into_iter()
            .flatten()
            .any(|constant| constant.unsigned_abs() > MODEST as u64)
        {
            return None;
        }
        match (op, left, right, self.as_division(op, b)) {
            (Binary::Add, ..) => Some(x + y),
            (Binary::Sub, ..) => Some(x - y),
            (Binary::Mul, Some(factor), ..) => y.checked_mul(factor),
            (Binary::Mul, _, Some(factor), _) => x.checked_mul(factor),
            (Binary::Shl, _, Some(bits @ 0..20), _) => Some(x << bits),
            (Binary::Min | Binary::Max, ..) if x == y => Some(x),
            (Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le, ..) if x == y => Some(0),
            (.., Some((Binary::Div, divisor))) if x % divisor == 0 => Some(x / divisor),
            (.., Some((Binary::Rem, divisor))) if x % divisor == 0 => Some(0),
            _ => None,
        }
    }

    fn forget_values_set_by(&mut self, statement: &Stmt) {
        Node::Stmt(statement).walk(&mut |node| {
            if let Node::Stmt(Stmt::Set(local, _)) = node {
                self.locals.entry(*local).and_modify(|known| known.value = None);
            }
        });
    }

    /// For code whose parts may run or not: whether nothing in it changes.
    fn is_still(&mut self, node: Node) -> bool {
        match node {
            Node::Expr(expr) => self.of(expr) == Some(0),
            Node::Stmt(Stmt::Set(local, _))
                if self.locals.get(local).is_some_and(|known| known.change != Some(0)) =>
            {
                false
            }
            Node::Stmt(Stmt::ForPackets { .. })
                if matches!(self.variable, Variable::Axis { .. }) =>
            {
                false
            }
            Node::Stmt(_) => self.are_children_still(node),
        }
    }

    fn are_children_still(&mut self, node: Node) -> bool {
        let mut still = true;
        node.children(&mut |child| still = still && self.is_still(child));
        still
    }

    fn digits(&self, expr: &Expr) -> Option<Digits> {
        let (inner, op, divisor) = match expr {
            Expr::Here => return Some(Digits { unit: 1, modulus: None }),
            Expr::Local(local) => {
                return self.locals.get(local).filter(|known| known.change != Some(0))?.digits;
            }
            Expr::Binary(op, a, b, _) => {
                let (op, divisor) = self.as_division(*op, b)?;
                (self.digits(a)?, op, divisor)
            }
            _ => return None,
        };
        let divides = inner.modulus.is_none_or(|modulus| modulus % divisor == 0);
        match op {
            Binary::Div if divides => Some(Digits {
                unit: inner.unit.checked_mul(divisor)?,
                modulus: inner.modulus.map(|modulus| modulus / divisor),
            }),
            Binary::Rem if divides => Some(Digits { modulus: Some(divisor), ..inner }),
            _ => None,
        }
    }

    /// `x op b` as a quotient or remainder by a positive constant.
    fn as_division(&self, op: Binary, b: &Expr) -> Option<(Binary, Word)> {
        match (op, self.constant(b)?) {
            (Binary::Div | Binary::Rem, divisor @ 1..) => Some((op, divisor)),
            (Binary::Shr, bits @ 0..40) => Some((Binary::Div, 1 << bits)),
            (Binary::And, mask @ 0..MODEST) if (mask + 1).count_ones() == 1 => {
                Some((Binary::Rem, mask + 1))
            }
            _ => None,
        }
    }

    fn constant(&self, expr: &Expr) -> Option<Word> {
        match expr {
            Expr::Const(word) => Some(*word),
            Expr::Local(local) => self.locals.get(local)?.value,
            Expr::Register(register) => Some(self.moment?.registers[register.index()]),
            Expr::Table(table, index, _) => {
                let index = usize::try_from(self.constant(index)?).ok()?;
                self.moment?.tables[table.index()].get(index).copied()
            }
            Expr::Binary(op, a, b, _) => op.apply(self.constant(a)?, self.constant(b)?).ok(),
            _ => None,
        }
    }
}
