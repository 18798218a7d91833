//! Operators on words. Constant folding and every executor share these definitions.

use super::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of a bool.
    Not,
    CountOnes,
    /// 64 for zero.
    LeadingZeros,
    /// 64 for zero.
    TrailingZeros,
    ToFloat,
    /// Float to int, rounding down.
    Floor,
    Sqrt,
    Sin,
    Cos,
    Exp,
    Ln,
    /// An int that orders as the float does, with −0 equal to 0. It undoes itself but for −0.
    FloatOrder,
}

/// Negation is `0 - x`, and `>` is `<` with its sides swapped. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Rounds down.
    Div,
    /// Has the divisor's sign.
    Rem,
    Min,
    Max,
    /// Bitwise, and so also the eager `and` of bools.
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatMin,
    FloatMax,
    FloatEq,
    FloatLt,
    FloatLe,
}

/// Why an operator has no result. Floats are always finite: anything else is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Overflow,
    DivisionByZero,
    BadShift,
    NotFinite,
}

impl Arithmetic {
    pub fn message(self) -> &'static str {
        match self {
            Self::Overflow => "integer overflow",
            Self::DivisionByZero => "division by zero",
            Self::BadShift => "a shift by less than 0 or more than 63 bits",
            Self::NotFinite => "the result is not a finite number",
        }
    }

    pub fn hint(self) -> &'static str {
        match self {
            Self::Overflow => "an int has 64 bits; reduce with `%` sooner, or use a float",
            Self::DivisionByZero => "test the divisor first: `if d == 0 { … } else { … }`",
            Self::BadShift => "keep the shift in 0..64",
            Self::NotFinite => "keep the argument within the operation's range",
        }
    }
}

#[inline(always)]
fn float(word: Word) -> f64 {
    f64::from_bits(word as u64)
}

#[inline(always)]
fn finite(value: f64) -> (Word, bool) {
    (value.to_bits() as Word, !value.is_finite())
}

impl Unary {
    pub fn apply(self, a: Word) -> Result<Word, Arithmetic> {
        match self.flagged(a) {
            (value, false) => Ok(value),
            _ if self == Self::Floor => Err(Arithmetic::Overflow),
            _ => Err(Arithmetic::NotFinite),
        }
    }

    /// The result and whether it is invalid. Never exits early, so that loops over it vectorise.
    #[inline(always)]
    pub fn flagged(self, a: Word) -> (Word, bool) {
        match self {
            Self::Not => (a ^ 1, false),
            Self::CountOnes => (a.count_ones().into(), false),
            Self::LeadingZeros => (a.leading_zeros().into(), false),
            Self::TrailingZeros => (a.trailing_zeros().into(), false),
            Self::ToFloat => finite(a as f64),
            Self::Floor => {
                let floor = float(a).floor();
                (floor as Word, !(Word::MIN as f64..Word::MAX as f64).contains(&floor))
            }
            Self::Sqrt => finite(float(a).sqrt()),
            // The platform's own functions differ in the last bit between machines.
            Self::Sin => finite(libm::sin(float(a))),
            Self::Cos => finite(libm::cos(float(a))),
            Self::Exp => finite(libm::exp(float(a))),
            Self::Ln => finite(libm::log(float(a))),
            Self::FloatOrder => (if a < 0 { Word::MIN.wrapping_sub(a) } else { a }, false),
        }
    }

    pub fn can_fail(self) -> bool {
        matches!(self, Self::Floor | Self::Sqrt | Self::Exp | Self::Ln)
    }
}

impl Binary {
    pub fn apply(self, a: Word, b: Word) -> Result<Word, Arithmetic> {
        match (self.flagged(a, b), self) {
            ((value, false), _) => Ok(value),
            (_, Self::Div | Self::Rem) if b == 0 => Err(Arithmetic::DivisionByZero),
            (_, Self::FloatDiv) if float(b) == 0.0 => Err(Arithmetic::DivisionByZero),
            (_, Self::Shl | Self::Shr) if !(0..64).contains(&b) => Err(Arithmetic::BadShift),
            (_, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Shl) => {
                Err(Arithmetic::Overflow)
            }
            _ => Err(Arithmetic::NotFinite),
        }
    }

    /// The result and whether it is invalid. Never exits early, so that loops over it vectorise.
    #[inline(always)]
    pub fn flagged(self, a: Word, b: Word) -> (Word, bool) {
        let exact = |value: Word| (value, false);
        match self {
            Self::Add => {
                let sum = a.wrapping_add(b);
                (sum, (a ^ sum) & (b ^ sum) < 0)
            }
            Self::Sub => {
                let difference = a.wrapping_sub(b);
                (difference, (a ^ b) & (a ^ difference) < 0)
            }
            Self::Mul => a.overflowing_mul(b),
            Self::Div | Self::Rem if b == 0 => (0, true),
            Self::Div => {
                let (quotient, overflow) = a.overflowing_div(b);
                let inexact_below_zero = a.wrapping_rem(b) != 0 && (a ^ b) < 0;
                (quotient - Word::from(inexact_below_zero), overflow)
            }
            Self::Rem => {
                let rest = a.wrapping_rem(b);
                exact(if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest })
            }
            Self::Min => exact(a.min(b)),
            Self::Max => exact(a.max(b)),
            Self::And => exact(a & b),
            Self::Or => exact(a | b),
            Self::Xor => exact(a ^ b),
            Self::Shl => {
                let shifted = a << (b & 63);
                (shifted, (b as u64 > 63) | (shifted >> (b & 63) != a))
            }
            Self::Shr => (a >> (b & 63), b as u64 > 63),
            Self::Eq => exact((a == b).into()),
            Self::Ne => exact((a != b).into()),
            Self::Lt => exact((a < b).into()),
            Self::Le => exact((a <= b).into()),
            Self::FloatAdd => finite(float(a) + float(b)),
            Self::FloatSub => finite(float(a) - float(b)),
            Self::FloatMul => finite(float(a) * float(b)),
            Self::FloatDiv => finite(float(a) / float(b)),
            Self::FloatMin => exact(if float(b) < float(a) { b } else { a }),
            Self::FloatMax => exact(if float(a) < float(b) { b } else { a }),
            Self::FloatEq => exact((float(a) == float(b)).into()),
            Self::FloatLt => exact((float(a) < float(b)).into()),
            Self::FloatLe => exact((float(a) <= float(b)).into()),
        }
    }

    pub fn is_on_floats(self) -> bool {
        use Binary::*;
        matches!(self, FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMin | FloatMax)
            || matches!(self, FloatEq | FloatLt | FloatLe)
    }

    pub fn can_fail(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Add | Sub | Mul | Div | Rem | Shl | Shr | FloatAdd | FloatSub | FloatMul | FloatDiv
        )
    }
}
