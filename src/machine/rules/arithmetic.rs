//! Operators over whole columns, in the widest vectors that the processor has.

use crate::ir::{Binary, Divider, ToUsize, Topology, Unary, Word};
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::{LONG, each_task};
use fearless_simd::Level;

#[derive(Clone, Copy)]
pub enum Side<'a> {
    Uniform(Word),
    Lanes(&'a [Word]),
}

/// Returns whether any lane's result is invalid.
pub fn binary(level: Level, op: Binary, out: &mut [Word], a: Side, b: Side) -> bool {
    vectorised!(level, _simd => binary_loops(op, out, a, b))
}

/// Returns whether any lane's result is invalid.
pub fn unary(level: Level, op: Unary, out: &mut [Word], a: &[Word]) -> bool {
    macro_rules! specialise {
        ($($name:ident)*) => {
            match op {
                $(Unary::$name => map(out, a, |a| Unary::$name.flagged(a)),)*
                Unary::Sin | Unary::Cos | Unary::Exp | Unary::Ln => map_remembering(op, out, a),
            }
        };
    }
    vectorised!(level, _simd => specialise!(Not CountOnes LeadingZeros TrailingZeros ToFloat Floor Sqrt FloatOrder))
}

/// For an operator that is slow. Its arguments often come from a few small ints, as energies do.
#[inline(never)]
fn map_remembering(op: Unary, out: &mut [Word], a: &[Word]) -> bool {
    const BITS: u32 = 6;
    let Some(&first) = a.first() else { return false };
    let mut known = [(first, op.flagged(first)); 1 << BITS];
    store(out, a.iter().copied(), |a| {
        // Such floats may differ only in their exponents, which only a product's top bits show.
        let hash = (a as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BITS);
        let slot = &mut known[hash as usize];
        if slot.0 != a {
            *slot = (a, op.flagged(a));
        }
        slot.1
    })
}

/// Counts from `first`, by `step`.
pub fn fill(level: Level, out: &mut [Word], first: Word, step: Word) {
    vectorised!(level, _simd => {
        // Through the closure's reference, the step would be read again after every store.
        let (mut next, step) = (first, step);
        for out in out {
            *out = next;
            next += step;
        }
    })
}

pub fn select(level: Level, out: &mut [Word], condition: &[Word], then: Side, otherwise: Side) {
    #[inline(always)]
    fn pick(out: &mut [Word], condition: &[Word], sides: impl Iterator<Item = (Word, Word)>) {
        for ((out, &holds), (then, otherwise)) in out.iter_mut().zip(condition).zip(sides) {
            *out = if holds != 0 { then } else { otherwise };
        }
    }
    use Side::*;
    vectorised!(level, _simd => match (then, otherwise) {
        (Lanes(a), Lanes(b)) => pick(out, condition, a.iter().copied().zip(b.iter().copied())),
        (Lanes(a), Uniform(b)) => pick(out, condition, a.iter().map(|&a| (a, b))),
        (Uniform(a), Lanes(b)) => pick(out, condition, b.iter().map(|&b| (a, b))),
        (Uniform(a), Uniform(b)) => pick(out, condition, condition.iter().map(|_| (a, b))),
    })
}

/// The words at these indices. An index that is outside gives nonsense.
pub fn gather<T: Copy + Into<Word>>(level: Level, out: &mut [Word], words: &[T], indices: &[Word]) {
    let (Some(last), Some(&first)) = (words.len().checked_sub(1), indices.first()) else { return };
    let indices = &indices[..out.len()];
    let gaps = vectorised!(level, _simd => {
        indices.iter().zip(0..).fold(0, |gaps, (index, at)| gaps | index.wrapping_sub(at) ^ first)
    });
    match words.get(first.to_usize()..).filter(|run| gaps == 0 && run.len() >= out.len()) {
        Some(run) => out.iter_mut().zip(run).for_each(|(out, &word)| *out = word.into()),
        // Plain loads keep more cache misses in flight than vectors would.
        None => {
            for (out, &index) in out.iter_mut().zip(indices) {
                *out = words[last.min(index.to_usize())].into();
            }
        }
    }
}

/// Whether a word is below zero where the guard, if there is one, holds.
pub fn any_negative(level: Level, words: &[Word], guard: Option<&[Word]>) -> bool {
    vectorised!(level, _simd => match guard {
        Some(guard) => words.iter().zip(guard).fold(0, |all, (word, on)| all | word & on.wrapping_neg()),
        None => words.iter().fold(0, |all, word| all | word),
    }) < 0
}

/// Whether every word is in `0..limit`.
pub fn all_below(level: Level, words: &[Word], limit: usize) -> bool {
    vectorised!(level, _simd => words.iter().fold(0, |most, &word| (word as u64).max(most)) < limit as u64)
}

/// The least and the greatest word.
pub fn bounds(words: &[Word]) -> (Word, Word) {
    let join = |a: (Word, Word), b: (Word, Word)| (a.0.min(b.0), a.1.max(b.1));
    if words.len() > LONG.get() {
        let pieces = each_task(words.chunks(LONG.get()).collect(), bounds);
        return pieces.into_iter().fold((Word::MAX, Word::MIN), join);
    }
    vectorised!(Level::new(), _simd => words.iter().fold((Word::MAX, Word::MIN), |so_far, &word| join(so_far, (word, word))))
}

pub fn sum(level: Level, words: &[Word]) -> Word {
    vectorised!(level, _simd => words.iter().fold(0, |sum: Word, &word| sum.wrapping_add(word)))
}

/// Of one batch's words.
pub fn exact_sum(words: &[Word]) -> i128 {
    let add =
        |(high, low): (Word, Word), word: &Word| (high + (word >> 32), low + (word & 0xffff_ffff));
    let (high, low) = vectorised!(Level::new(), _simd => words.iter().fold((0, 0), add));
    (i128::from(high) << 32) + i128::from(low)
}

/// The node over each link, or −1. Nodes outside the machine give nonsense.
pub fn neighbours(
    level: Level,
    topology: &Topology,
    out: &mut [Word],
    nodes: &[Word],
    links: &[Word],
) {
    vectorised!(level, _simd => topology.neighbours(out, nodes, links))
}

#[inline(always)]
fn binary_loops(op: Binary, out: &mut [Word], a: Side, b: Side) -> bool {
    const SMALL: Word = 1 << 31;
    match (op, a, b) {
        (Binary::Div, Side::Lanes(a), Side::Uniform(b)) if b > 0 && b.count_ones() == 1 => {
            return map(out, a, |a| (a >> b.trailing_zeros(), false));
        }
        (Binary::Rem, Side::Lanes(a), Side::Uniform(b)) if b > 0 && b.count_ones() == 1 => {
            return map(out, a, |a| (a & (b - 1), false));
        }
        // These try 32 bits first, and fall through if any lane needs more.
        (Binary::Div | Binary::Rem, Side::Lanes(a), Side::Uniform(b @ 1..SMALL)) => {
            let (divider, large) = (Divider::new(b.to_usize()), |a: Word| a as u64 >= SMALL as u64);
            let failed = match op {
                Binary::Div => map(out, a, |a| (divider.quotient(a as u32).into(), large(a))),
                _ => map(out, a, |a| (divider.remainder(a as u32).into(), large(a))),
            };
            if !failed {
                return false;
            }
        }
        (Binary::Mul, ..) => {
            let narrow = |word: Word| Word::from(word as i32);
            if !zip(out, a, b, |a, b| (narrow(a) * narrow(b), (narrow(a) != a) | (narrow(b) != b)))
            {
                return false;
            }
        }
        _ => {}
    }
    macro_rules! specialise {
        ($($name:ident)*) => {
            match op {
                $(Binary::$name => zip(out, a, b, #[inline(always)] |a, b| Binary::$name.flagged(a, b)),)*
            }
        };
    }
    specialise!(Add Sub Mul Div Rem Min Max And Or Xor Shl Shr Eq Ne Lt Le
        FloatAdd FloatSub FloatMul FloatDiv FloatMin FloatMax FloatEq FloatLt FloatLe)
}

#[inline(always)]
fn map(out: &mut [Word], a: &[Word], op: impl Fn(Word) -> (Word, bool)) -> bool {
    store(out, a.iter().copied(), op)
}

#[inline(always)]
fn zip(out: &mut [Word], a: Side, b: Side, op: impl Fn(Word, Word) -> (Word, bool)) -> bool {
    use Side::*;
    match (a, b) {
        (Lanes(a), Lanes(b)) => store(
            out,
            a.iter().zip(b),
            #[inline(always)]
            |(&a, &b)| op(a, b),
        ),
        (Lanes(a), Uniform(b)) => map(
            out,
            a,
            #[inline(always)]
            |a| op(a, b),
        ),
        (Uniform(a), Lanes(b)) => map(
            out,
            b,
            #[inline(always)]
            |b| op(a, b),
        ),
        (Uniform(a), Uniform(b)) => {
            let (word, is_invalid) = op(a, b);
            out.fill(word);
            is_invalid
        }
    }
}

#[inline(always)]
fn store<T>(
    out: &mut [Word],
    operands: impl Iterator<Item = T>,
    mut op: impl FnMut(T) -> (Word, bool),
) -> bool {
    let mut invalid = 0;
    for (out, operands) in out.iter_mut().zip(operands) {
        let (value, flag) = op(operands);
        (*out, invalid) = (value, invalid | Word::from(flag));
    }
    invalid != 0
}
