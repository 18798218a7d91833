//! Priorities, packed so that nearly every contest is one comparison of two words.

use super::traveller::Table;
use crate::ir::Word;
use std::cmp::Ordering;
use std::sync::Arc;

/// The shift and width of a priority's first three parts in a [`Rank`].
const PARTS: [(u32, u32); 3] = [(38, 26), (18, 20), (2, 16)];

/// The last two bits, when nothing was left out; otherwise they give the sign of what was.
const EXACT: u64 = 2;

/// Orders as priorities do. Only ranks that are equal and not exact leave the order open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64);

/// What a rank gains with each hop that is left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slope(u64);

impl Rank {
    #[inline]
    pub fn of(mut priority: impl Iterator<Item = Word>) -> Self {
        let mut packed = 0;
        for (shift, width) in PARTS {
            let top = (1 << width) - 1;
            let code = priority.next().unwrap_or(0).saturating_add(1 << (width - 1)).clamp(0, top);
            packed |= (code as u64) << shift;
            if code == 0 || code == top {
                return Self(packed);
            }
        }
        Self(
            packed
                | priority
                    .find(|&part| part != 0)
                    .map_or(EXACT, |part| if part > 0 { 3 } else { 0 }),
        )
    }

    #[inline]
    pub fn is_exact(self) -> bool {
        self.0 & 3 == EXACT
    }

    /// Meaningful while every part stays exact.
    #[inline]
    pub fn with_left(self, slope: Slope, left: u32) -> Self {
        Self(self.0.wrapping_add(slope.0.wrapping_mul(left.into())))
    }
}

impl Slope {
    pub fn of(slopes: &[Word]) -> Self {
        let parts = slopes.iter().zip(PARTS).map(|(&slope, (shift, _))| (slope as u64) << shift);
        Self(parts.fold(0, u64::wrapping_add))
    }
}

/// A message that asks for a link.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bid {
    pub rank: Rank,
    pub serial: u32,
    pub packet: u32,
}

impl Bid {
    /// Winners first. `priorities` has the whole priority of every bid that is not exact.
    #[inline]
    pub fn order(&self, other: &Self, priorities: &Table) -> Ordering {
        if self.rank == other.rank && !self.rank.is_exact() {
            let whole = priorities.row(other.packet).cmp(priorities.row(self.packet));
            return whole.then(self.serial.cmp(&other.serial));
        }
        (other.rank, self.serial).cmp(&(self.rank, other.serial))
    }

    #[inline]
    pub fn beats(&self, other: &Self, priorities: &Table) -> bool {
        self.order(other, priorities).is_lt()
    }
}

/// A priority that stands by itself, for the flits that follow a head.
#[derive(Clone, Debug, Default)]
pub struct Precedence {
    rank: Rank,
    /// Only if the rank is not exact.
    whole: Option<Arc<[Word]>>,
}

impl Precedence {
    pub fn of(bid: Bid, priorities: &Table) -> Self {
        Self {
            rank: bid.rank,
            whole: (!bid.rank.is_exact()).then(|| priorities.row(bid.packet).into()),
        }
    }

    /// Winners first.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank).then_with(|| {
            let (Some(own), Some(others)) = (&self.whole, &other.whole) else {
                return Ordering::Equal;
            };
            let part = |parts: &[Word], index: usize| parts.get(index).copied().unwrap_or(0);
            let indices = 0..own.len().max(others.len());
            indices
                .clone()
                .map(|index| part(others, index))
                .cmp(indices.map(|index| part(own, index)))
        })
    }
}
