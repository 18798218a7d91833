//! The operators, by way of wider integers.

use super::Reason;
use meshlang::ir::{Binary, Unary, Word};

pub fn float(word: Word) -> f64 {
    f64::from_bits(word as u64)
}

pub fn from_float(value: f64) -> Result<Word, Reason> {
    if value.is_finite() { Ok(value.to_bits() as Word) } else { Err("not finite") }
}

pub fn from_wide(value: i128) -> Result<Word, Reason> {
    value.try_into().map_err(|_| "overflow")
}

pub fn unary(op: Unary, a: Word) -> Result<Word, Reason> {
    let is_set = |bit: &i32| a >> bit & 1 == 1;
    match op {
        Unary::Not => Ok((a == 0).into()),
        Unary::CountOnes => Ok((0..64).filter(is_set).count() as Word),
        Unary::LeadingZeros => Ok((0..64).rev().take_while(|bit| !is_set(bit)).count() as Word),
        Unary::TrailingZeros => Ok((0..64).take_while(|bit| !is_set(bit)).count() as Word),
        Unary::ToFloat => from_float(a as f64),
        Unary::Floor => from_wide(float(a).floor() as i128),
        Unary::Sqrt => from_float(float(a).sqrt()),
        Unary::Sin => from_float(libm::sin(float(a))),
        Unary::Cos => from_float(libm::cos(float(a))),
        Unary::Exp => from_float(libm::exp(float(a))),
        Unary::Ln => from_float(libm::log(float(a))),
        Unary::FloatOrder => Ok(if a < 0 { -(a & Word::MAX) } else { a }),
    }
}

pub fn binary(op: Binary, a: Word, b: Word) -> Result<Word, Reason> {
    let (wide_a, wide_b, x, y) = (i128::from(a), i128::from(b), float(a), float(b));
    let quotient = || match b {
        0 => Err("division by zero"),
        _ => Ok((wide_a * wide_b.signum()).div_euclid(wide_b.abs())),
    };
    let power = || if (0..64).contains(&b) { Ok(1i128 << b) } else { Err("bad shift") };
    match op {
        Binary::Add => from_wide(wide_a + wide_b),
        Binary::Sub => from_wide(wide_a - wide_b),
        Binary::Mul => from_wide(wide_a * wide_b),
        Binary::Div => from_wide(quotient()?),
        Binary::Rem => from_wide(wide_a - quotient()? * wide_b),
        Binary::Shl => from_wide(wide_a * power()?),
        Binary::Shr => from_wide(wide_a.div_euclid(power()?)),
        Binary::Min => Ok(a.min(b)),
        Binary::Max => Ok(a.max(b)),
        Binary::And => Ok(a & b),
        Binary::Or => Ok(a | b),
        Binary::Xor => Ok(a ^ b),
        Binary::Eq => Ok((a == b).into()),
        Binary::Ne => Ok((a != b).into()),
        Binary::Lt => Ok((a < b).into()),
        Binary::Le => Ok((a <= b).into()),
        Binary::FloatAdd => from_float(x + y),
        Binary::FloatSub => from_float(x - y),
        Binary::FloatMul => from_float(x * y),
        Binary::FloatDiv => from_float(x / y),
        Binary::FloatMin => Ok(if y < x { b } else { a }),
        Binary::FloatMax => Ok(if y > x { b } else { a }),
        Binary::FloatEq => Ok((x == y).into()),
        Binary::FloatLt => Ok((x < y).into()),
        Binary::FloatLe => Ok((x <= y).into()),
    }
}
