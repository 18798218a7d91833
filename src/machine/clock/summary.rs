//! What observers ask of a collection.

use super::Engine;
use crate::ir::{Arithmetic, CollectionId, Span, Summary, ToUsize, Type, Word};
use crate::machine::state::fault::{Cause, Outcome};
use std::cmp::Ordering;

impl Engine {
    pub(super) fn summarise(
        &self,
        span: Span,
        id: CollectionId,
        summary: &Summary,
    ) -> Outcome<Word> {
        let world = self.world();
        let values = &world.state.collections[id.index()][..];
        let are_floats = world.program().collections[id.index()].ty == Type::Float;
        let order = |a: &Word, b: &Word| -> Ordering {
            if are_floats { float(*a).total_cmp(&float(*b)) } else { a.cmp(b) }
        };
        let int_sum = || values.iter().map(|&value| i128::from(value)).sum::<i128>();
        let float_sum = || values.iter().fold(0.0, |sum, &value| sum + float(value));
        let result = match summary {
            _ if values.is_empty() => Ok(0),
            Summary::Count => Ok(values.len() as Word),
            Summary::Sum if are_floats => finite(float_sum()),
            Summary::Sum => int_sum().try_into().map_err(|_| Arithmetic::Overflow),
            Summary::Mean if are_floats => finite(float_sum() / values.len() as f64),
            Summary::Mean => finite(int_sum() as f64 / values.len() as f64),
            Summary::Least => Ok(values.iter().copied().min_by(order).unwrap_or(0)),
            Summary::Greatest => Ok(values.iter().copied().max_by(order).unwrap_or(0)),
            Summary::Percentile(fraction) => {
                let rank = rank_of(float(self.uniform(fraction)?), values.len());
                Ok(*values.to_vec().select_nth_unstable_by(rank - 1, order).1)
            }
        };
        result.map_err(|error| world.controller_fault(span, &Cause::Arithmetic(error)))
    }
}

/// The least r ≥ 1 with r ÷ count ≥ fraction. Rounding a product up would miss it: 0.07 × 100 > 7.
fn rank_of(fraction: f64, count: usize) -> usize {
    let near = ((fraction * count as f64) as u64).to_usize();
    let reaches = |&rank: &usize| rank as f64 / count as f64 >= fraction;
    (near.max(2) - 1..count).find(reaches).unwrap_or(count)
}

fn float(word: Word) -> f64 {
    f64::from_bits(word as u64)
}

fn finite(value: f64) -> Result<Word, Arithmetic> {
    if value.is_finite() { Ok(value.to_bits() as Word) } else { Err(Arithmetic::NotFinite) }
}
