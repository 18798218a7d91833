//! Priorities, packed so that nearly every contest is one comparison of two words.

use super::traveller::Table;
use crate::ir::Word;
use crate::machine::base::counting::sort_by_bits;
use std::cmp::Ordering;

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
        if self.is_tied_with(other) {
            return self.order_in_full(other, priorities);
        }
        other.key().cmp(&self.key())
    }

    #[inline]
    pub fn beats(&self, other: &Self, priorities: &Table) -> bool {
        if self.is_tied_with(other) {
            return self.order_in_full(other, priorities).is_lt();
        }
        self.key() > other.key()
    }

    /// One number, so that comparing takes no branch: nothing could predict who wins.
    #[inline(always)]
    fn key(&self) -> u128 {
        u128::from(self.rank.0) << 64 | u128::from(!self.serial)
    }

    #[inline(always)]
    fn is_tied_with(&self, other: &Self) -> bool {
        !self.rank.is_exact() && self.rank == other.rank
    }

    #[cold]
    fn order_in_full(&self, other: &Self, priorities: &Table) -> Ordering {
        let whole = priorities.row(other.packet).cmp(priorities.row(self.packet));
        whole.then(self.serial.cmp(&other.serial))
    }
}

/// Sorts bids, each of which has something with it.
pub fn sort_winners_last(bids: &mut Vec<(Bid, u32)>, priorities: &Table) {
    // Mostly, ranks and serials differ in so few bits that both fit in a word.
    let Some(&(first, _)) = bids.first() else { return };
    let (mut ranks, mut serials) = (0, 0);
    for (bid, _) in bids.iter() {
        ranks |= bid.rank.0 ^ first.rank.0;
        serials |= bid.serial ^ first.serial;
    }
    let (shift, serial_bits) = (ranks.trailing_zeros() % 64, 32 - serials.leading_zeros());
    let rank_bits = 64 - (ranks >> shift).leading_zeros();
    let are_exact = first.rank.is_exact() && ranks & 3 == 0;
    if !are_exact || rank_bits + serial_bits > 32 {
        return bids.sort_unstable_by(|a, b| b.0.order(&a.0, priorities));
    }
    let low = |word: u64, bits: u32| word & ((1 << bits) - 1);
    let keys = bids.iter().zip(0..).map(|((bid, _), row)| {
        let rank = low(bid.rank.0 >> shift, rank_bits);
        [(rank << serial_bits | low((!bid.serial).into(), serial_bits)) as u32, row]
    });
    let mut order: Vec<[u32; 2]> = keys.collect();
    sort_by_bits(&mut order, rank_bits + serial_bits, |[key, _]| key);
    *bids = order.iter().map(|&[_, row]| bids[row as usize]).collect();
}
