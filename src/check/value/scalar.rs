//! One typed word: known now, or an IR expression for it. The constructors fold constants.

use crate::ir::{Binary, Expr, NO_LINK, Node, Operand, Piece, Span, Stmt, Type, Unary, Word};
use crate::ir::{Choice, Simpler};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Scalar {
    Const(Type, Word),
    /// With the number of its nodes, a shared one counted each time it stands.
    Term(Type, u32, Operand),
}

impl Scalar {
    pub const TRUE: Self = Self::Const(Type::Bool, 1);
    pub const FALSE: Self = Self::Const(Type::Bool, 0);
    pub const NO_LINK: Self = Self::Const(Type::Link, NO_LINK);

    pub fn int(value: Word) -> Self {
        Self::Const(Type::Int, value)
    }

    pub fn count(value: usize) -> Self {
        Self::int(value as Word)
    }

    pub fn bool(value: bool) -> Self {
        Self::Const(Type::Bool, value.into())
    }

    pub fn float(value: f64) -> Self {
        Self::Const(Type::Float, value.to_bits() as Word)
    }

    pub fn link(number: usize) -> Self {
        Self::Const(Type::Link, number as Word)
    }

    /// What a variable holds before it is set.
    pub fn zero(ty: Type) -> Self {
        if ty == Type::Link { Self::NO_LINK } else { Self::Const(ty, 0) }
    }

    pub fn here() -> Self {
        Self::new(Type::Node, Expr::Here)
    }

    pub fn new(ty: Type, expr: Expr) -> Self {
        match expr {
            Expr::Const(word) => Self::Const(ty, word),
            Expr::Here | Expr::Now | Expr::Local(_) | Expr::Register(_) => {
                Self::Term(ty, 1, Arc::new(expr))
            }
            _ => Self::Term(ty, size_of_node(Node::Expr(&expr)), Arc::new(expr)),
        }
    }

    /// Stops the run if it is ever evaluated.
    pub fn failure(ty: Type, message: Vec<Piece>, hint: &str, span: Span) -> Self {
        let fail = Stmt::Fail { message, hint: hint.into(), span };
        Self::new(ty, Expr::Block(vec![fail], Arc::new(Expr::Const(0))))
    }

    pub fn ty(&self) -> Type {
        let (Self::Const(ty, _) | Self::Term(ty, ..)) = self;
        *ty
    }

    /// The same word, read as another type.
    pub fn typed(mut self, new: Type) -> Self {
        let (Self::Const(ty, _) | Self::Term(ty, ..)) = &mut self;
        *ty = new;
        self
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.ty(), Type::Int | Type::Node)
    }

    pub fn word(&self) -> Option<Word> {
        match self {
            Self::Const(_, word) => Some(*word),
            Self::Term(..) => None,
        }
    }

    pub fn term(&self) -> Option<&Expr> {
        match self {
            Self::Const(..) => None,
            Self::Term(_, _, expr) => Some(expr),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Const(..) => 1,
            Self::Term(_, size, _) => *size,
        }
    }

    pub fn expr(&self) -> Expr {
        match self {
            Self::Const(_, word) => Expr::Const(*word),
            Self::Term(_, _, expr) => (**expr).clone(),
        }
    }

    pub fn operand(&self) -> Operand {
        match self {
            Self::Const(_, word) => Arc::new(Expr::Const(*word)),
            Self::Term(_, _, expr) => expr.clone(),
        }
    }

    pub fn piece(&self) -> Piece {
        Piece::Value(self.expr(), self.ty())
    }

    /// The condition and branches, if this is a choice.
    pub fn as_choice(&self) -> Option<[Self; 3]> {
        let Some(Expr::If(condition, then, otherwise)) = self.term() else { return None };
        let part = |ty, expr: &Operand| Self::new(ty, (**expr).clone());
        Some([part(Type::Bool, condition), part(self.ty(), then), part(self.ty(), otherwise)])
    }

    /// An operation that fails on constants is kept, to fail when it runs.
    pub fn unary(self, op: Unary, ty: Type, span: Span) -> Self {
        match self.word().map(|word| op.apply(word)) {
            Some(Ok(word)) => Self::Const(ty, word),
            _ => Self::Term(ty, self.size() + 1, Arc::new(Expr::Unary(op, self.operand(), span))),
        }
    }

    pub fn binary(self, op: Binary, other: Self, ty: Type, span: Span) -> Self {
        // An operand that may fail is never dropped.
        let harmless = || self.is_harmless() && other.is_harmless();
        match op.simplify(self.word(), other.word(), self.ty() == Type::Bool) {
            Some(Simpler::Const(word)) if harmless() => return Self::Const(ty, word),
            Some(Simpler::First) => return self.typed(ty),
            Some(Simpler::Second) => return other.typed(ty),
            Some(Simpler::Const(_)) | None => {}
        }
        let size = self.size().saturating_add(other.size()).saturating_add(1);
        Self::Term(ty, size, Arc::new(Expr::Binary(op, self.operand(), other.operand(), span)))
    }

    /// Evaluates only the branch that `self` picks.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let ty = if then.ty() == otherwise.ty() { then.ty() } else { Type::Int };
        let are_same =
            then.word().is_some() && then.word() == otherwise.word() && self.is_harmless();
        match Choice::simplify([self.word(), then.word(), otherwise.word()], are_same) {
            Some(Choice::Then) => then.typed(ty),
            Some(Choice::Otherwise) => otherwise.typed(ty),
            // The model must see which links a choice has, even if their numbers are 0 and 1.
            Some(Choice::Condition) if ty != Type::Link => self.typed(ty),
            Some(Choice::NotCondition) if ty != Type::Link => (!self).typed(ty),
            _ => {
                let size = self.size().saturating_add(then.size()).saturating_add(otherwise.size());
                let choice = Expr::If(self.operand(), then.operand(), otherwise.operand());
                Self::Term(ty, size.saturating_add(1), Arc::new(choice))
            }
        }
    }

    /// `other` is evaluated only if needed, unless that makes no difference.
    pub fn and(self, other: Self) -> Self {
        if other.is_harmless() {
            return self.safely(Binary::And, other, Type::Bool);
        }
        self.select(other, Self::FALSE)
    }

    pub fn or(self, other: Self) -> Self {
        if other.is_harmless() {
            return self.safely(Binary::Or, other, Type::Bool);
        }
        self.select(Self::TRUE, other)
    }

    pub fn less(self, other: Self) -> Self {
        self.safely(Binary::Lt, other, Type::Bool)
    }

    pub fn at_most(self, other: Self) -> Self {
        self.safely(Binary::Le, other, Type::Bool)
    }

    pub fn equals(self, other: Self) -> Self {
        self.safely(Binary::Eq, other, Type::Bool)
    }

    /// Whether the value lies in `0..end`.
    pub fn is_below(&self, end: usize) -> Self {
        let always = match self.term() {
            Some(Expr::Binary(Binary::Rem, _, divisor, _)) => {
                matches!(**divisor, Expr::Const(d) if (1..=end as Word).contains(&d))
            }
            _ => false,
        };
        if always {
            return Self::TRUE;
        }
        let (low, high) = (Self::int(0).at_most(self.clone()), self.clone().less(Self::count(end)));
        low.safely(Binary::And, high, Type::Bool)
    }

    /// An int that orders as this value does.
    pub fn ordered(self) -> Self {
        match self.ty() {
            Type::Float => self.unary(Unary::FloatOrder, Type::Int, Span::default()),
            _ => self,
        }
    }

    /// For the checker's own arithmetic, which cannot fail and so needs no place in the source.
    fn safely(self, op: Binary, other: Self, ty: Type) -> Self {
        self.binary(op, other, ty, Span::default())
    }

    /// Whether evaluating it can neither fail nor be noticed.
    fn is_harmless(&self) -> bool {
        fn harmless(expr: &Expr) -> bool {
            match expr {
                Expr::Const(_) | Expr::Register(_) | Expr::Local(_) | Expr::Now | Expr::Here => {
                    true
                }
                Expr::Count(_) => true,
                Expr::Field(place) => place.index.is_none(),
                Expr::HasLink(a) => harmless(a),
                Expr::Unary(op, a, _) => !op.can_fail() && harmless(a),
                Expr::Binary(op, a, b, span) => {
                    let divides =
                        matches!((op, &**b), (Binary::Div | Binary::Rem, Expr::Const(1..)));
                    (divides || !op.can_fail() || *span == Span::default())
                        && harmless(a)
                        && harmless(b)
                }
                Expr::If(a, b, c) => harmless(a) && harmless(b) && harmless(c),
                _ => false,
            }
        }
        self.term().is_none_or(harmless)
    }

    /// Whether both are the same expression, wherever they were written.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Const(_, a), Self::Const(_, b)) => a == b,
            (Self::Term(_, _, a), Self::Term(_, _, b)) => same(a, b),
            _ => false,
        }
    }
}

pub fn same(a: &Expr, b: &Expr) -> bool {
    use Expr::*;
    match (a, b) {
        (Unary(p, a, _), Unary(q, b, _)) => p == q && same(a, b),
        (Binary(p, a, c, _), Binary(q, b, d, _)) => p == q && same(a, b) && same(c, d),
        (If(a, c, e), If(b, d, f)) => same(a, b) && same(c, d) && same(e, f),
        (Table(p, a, _), Table(q, b, _)) => p == q && same(a, b),
        (Nth(p, a, _), Nth(q, b, _)) => p == q && same(a, b),
        (Packet(a, p), Packet(b, q)) => p == q && same(a, b),
        (HasLink(a), HasLink(b)) => same(a, b),
        (Network(p, a, _), Network(q, b, _)) => p == q && same(a, b),
        (Field(p), Field(q)) => {
            p.field == q.field && p.index.iter().zip(&q.index).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}

pub fn size_of_node(node: Node) -> u32 {
    let mut size = 0;
    node.walk(&mut |_| size += 1);
    size
}

macro_rules! arithmetic {
    ($($op:ident $method:ident),*) => {$(
        impl std::ops::$op for Scalar {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.safely(Binary::$op, other, Type::Int)
            }
        }

        impl std::ops::$op<usize> for Scalar {
            type Output = Self;
            fn $method(self, other: usize) -> Self {
                self.safely(Binary::$op, Self::count(other), Type::Int)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl std::ops::Not for Scalar {
    type Output = Self;

    fn not(self) -> Self {
        match &self {
            Self::Term(_, size, expr) => match &**expr {
                Expr::Unary(Unary::Not, inner, _) => {
                    Self::Term(Type::Bool, size - 1, inner.clone())
                }
                _ => self.unary(Unary::Not, Type::Bool, Span::default()),
            },
            Self::Const(_, word) => Self::bool(*word == 0),
        }
    }
}
