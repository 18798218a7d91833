//! Giving out the links of one tile.
//!
//! Each link has a seat, which names a lane. First all lanes take the seats that they ask for, whoever
//! sits there. Most find them free, and only those that are turned out are compared with their rivals.
//! Each contest numbers its lanes after those of the last, so seats seldom need clearing.

use super::code::{NO_SEAT, UNSOUND};
use super::columns::in_fours;
use crate::ir::{ToUsize, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::vectors::lane::Lane;
use std::hint::select_unpredictable;

/// More than any tile has, so that 16 bits find a seat unchecked. The last two stand for no seat.
const SEATS: usize = 1 << u16::BITS;

/// The most lanes that narrow seats can name. More of those fit the first cache.
const MOST_NARROW: Threshold = Threshold::new(i16::MAX as usize, 2);

#[derive(Default)]
pub struct Contest {
    narrow: Seats<i16>,
    wide: Seats<i32>,
    losers: Vec<u32>,
    /// By lane: which of its later choices comes next.
    turns: Vec<u8>,
}

#[derive(Default)]
struct Seats<T> {
    numbers: Vec<T>,
    /// The first number that no lane has had since the seats were cleared.
    unused: Word,
}

/// What decides between lanes.
#[derive(Clone, Copy)]
pub struct Merits<'a> {
    /// Empty unless ranks have two digits.
    upper: &'a [i32],
    lower: &'a [i32],
    serials: &'a [i32],
}

/// Larger wins.
pub type Merit = (i32, u64);

impl<'a> Merits<'a> {
    /// From the digits of the ranks, the least first.
    #[inline(always)]
    pub fn new(digits: &'a [Vec<i32>], serials: &'a [i32]) -> Self {
        let upper = digits.get(1).map_or(&[][..], Vec::as_slice);
        Self { upper, lower: &digits[0][..serials.len()], serials }
    }

    #[inline(always)]
    pub fn of(self, lane: usize) -> Merit {
        let rest = u64::from(self.lower[lane] as u32) << 32 | u64::from(!self.serials[lane] as u32);
        (self.upper.get(lane).copied().unwrap_or(0), rest)
    }

    #[inline(always)]
    fn beats(self, lane: usize, other: usize) -> bool {
        let (own, theirs) = (self.of(lane), self.of(other));
        if self.upper.is_empty() { own.1 > theirs.1 } else { own > theirs }
    }
}

impl Contest {
    /// `won` comes with the seat that each lane asks for first, and is left with the one that it gets.
    /// Returns how many get one, or `None` if one is unsound.
    pub fn hold(&mut self, merits: Merits, won: &mut [i32], later: &[Vec<i32>]) -> Option<usize> {
        let Self { narrow, wide, losers, turns } = self;
        match won.len() <= MOST_NARROW.get() {
            true => narrow.lay(merits, won).hold(later, losers, turns),
            false => wide.lay(merits, won).hold(later, losers, turns),
        }
    }
}

impl<T: Lane> Seats<T> {
    #[inline(always)]
    fn lay<'a>(&'a mut self, merits: Merits<'a>, won: &'a mut [i32]) -> Table<'a, T> {
        let [least, most] = [Word::MIN, Word::MAX].map(T::saturate);
        if self.numbers.is_empty() || self.unused + won.len() as Word > most.word() {
            self.numbers.clear();
            self.numbers.resize(SEATS, least);
            self.unused = least.word() + 1;
        }
        let first = self.unused;
        self.unused += won.len() as Word;
        let seats = self.numbers.first_chunk_mut().expect("they have been made");
        // With equal lengths, one test of a lane's bounds serves all.
        let (lower, serials) = (&merits.lower[..won.len()], &merits.serials[..won.len()]);
        Table { seats, first, won, merits: Merits { lower, serials, ..merits } }
    }
}

struct Table<'a, T> {
    seats: &'a mut [T; SEATS],
    /// The number of lane 0.
    first: Word,
    won: &'a mut [i32],
    merits: Merits<'a>,
}

impl<T: Lane> Table<'_, T> {
    #[inline(never)]
    fn hold(
        mut self,
        later: &[Vec<i32>],
        losers: &mut Vec<u32>,
        turns: &mut Vec<u8>,
    ) -> Option<usize> {
        losers.resize(losers.len().max(self.won.len() + 1), 0);
        let mut losing = rush(self.seats, self.first, self.won, losers);
        for lane in &mut losers[..losing] {
            let seat = self.won[*lane as usize];
            (seat != UNSOUND).then_some(())?;
            *lane = self.claim(*lane, seat).0;
        }

        // All seats rank lanes alike, so this ends as choosing in order of rank would.
        let mut winners = self.won.len();
        turns.clear();
        turns.resize(if later.is_empty() { 0 } else { winners }, 0);
        let (losers, turns) = (&mut losers[..], &mut turns[..]);
        while losing > 0 && !later.is_empty() {
            for index in 0..std::mem::take(&mut losing) {
                let (lane, turn) = (losers[index], &mut turns[losers[index] as usize]);
                let Some(seats) = later.get(usize::from(*turn)) else {
                    winners -= 1;
                    continue;
                };
                *turn += 1;
                let (loser, has_lost) = self.claim(lane, seats[lane as usize]);
                losers[losing] = loser;
                losing += usize::from(has_lost);
            }
        }
        Some(winners - losing)
    }

    /// Returns a lane, and whether that is now without a seat. Nothing could predict who wins.
    #[inline(always)]
    fn claim(&mut self, lane: u32, seat: i32) -> (u32, bool) {
        if seat < 0 {
            self.won[lane as usize] = NO_SEAT;
            return (lane, true);
        }
        let (lane, named) = (lane as usize, &mut self.seats[usize::from(seat as u16)]);
        // A lane that claims a seat which may be free has won none, so it can stand for nobody.
        let holder = (named.word() - self.first).to_usize();
        let holder = select_unpredictable(holder < self.won.len(), holder, lane);
        let is_taken = self.won[holder] == seat;
        let holder = select_unpredictable(is_taken, holder, lane);
        let winner = select_unpredictable(self.merits.beats(lane, holder), lane, holder);
        let loser = lane ^ holder ^ winner;
        (self.won[loser], self.won[winner]) = (NO_SEAT, seat);
        *named = T::wrap(self.first + winner as Word);
        (loser as u32, is_taken)
    }
}

/// Seats each lane in turn, and returns how many are left without a seat. Those begin `losers`.
#[inline(never)]
fn rush<T: Lane>(seats: &mut [T; SEATS], first: Word, asked: &[i32], losers: &mut [u32]) -> usize {
    let (mut number, mut losing) = (first, 0);
    let mut take = |seat: i32, number: Word| {
        let ousted = std::mem::replace(&mut seats[usize::from(seat as u16)], T::wrap(number));
        losers[losing] = (ousted.word() - first) as u32;
        losing += usize::from(ousted.word() >= first);
    };
    in_fours(asked, |seat| {
        take(seat, number);
        number += 1;
    });
    [NO_SEAT, UNSOUND].into_iter().for_each(|seat| take(seat, first - 1));
    losing
}
