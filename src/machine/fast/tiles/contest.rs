//! Giving out the links of one tile.
//!
//! Each link has a seat, which names a lane. First all lanes take the seats that they ask for, without
//! looking. Most find afterwards that they still have them, and only the others are compared with their
//! rivals. Seats are never cleared: one is taken only if the lane that it names has won it.

use super::code::{NO_SEAT, UNSOUND};
use super::columns::Columns;
use crate::machine::base::thresholds::Threshold;
use crate::machine::vectors::lane::{Buffer, Lane};
use std::hint::select_unpredictable;

/// More than any tile has, so that 16 bits find a seat unchecked. The last two stand for no seat.
const SEATS: usize = 1 << u16::BITS;

/// The most lanes that narrow seats can name. More of those fit the first cache.
const MOST_NARROW: Threshold = Threshold::new(i16::MAX as usize, 2);

pub struct Contest {
    seats: Buffer,
    /// By lane: not zero if another has taken its seat.
    unseated: Columns,
    losers: Vec<u32>,
    /// By lane: which of its later choices comes next.
    turns: Vec<u8>,
}

impl Default for Contest {
    fn default() -> Self {
        let (unseated, losers, turns) = Default::default();
        Self { seats: Buffer::filled(SEATS, 0i32), unseated, losers, turns }
    }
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
        let is_narrow = won.len() <= MOST_NARROW.get();
        let hold = if is_narrow { Self::hold_with::<i16> } else { Self::hold_with::<i32> };
        hold(self, merits, won, later)
    }

    fn hold_with<T: Lane>(
        &mut self,
        merits: Merits,
        won: &mut [i32],
        later: &[Vec<i32>],
    ) -> Option<usize> {
        let Self { seats, unseated, losers, turns } = self;
        let seats = seats.lanes_mut::<T>().first_chunk_mut().expect("there is room for wide seats");
        unseated.reshape(1, won.len());
        rush(seats, won, unseated.split_first_mut().0);
        unseated.find(0, losers);

        // With equal lengths, one test of a lane's bounds serves all.
        let Merits { lower, serials, .. } = merits;
        let merits =
            Merits { lower: &lower[..won.len()], serials: &serials[..won.len()], ..merits };
        let mut table = Table { seats, won, merits };
        for lane in losers.iter_mut() {
            let seat = table.won[*lane as usize];
            (seat != UNSOUND).then_some(())?;
            *lane = table.claim(*lane, seat).0;
        }

        // All seats rank lanes alike, so this ends as choosing in order of rank would.
        let (mut winners, mut losing) = (table.won.len(), losers.len());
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
                let (loser, has_lost) = table.claim(lane, seats[lane as usize]);
                losers[losing] = loser;
                losing += usize::from(has_lost);
            }
        }
        Some(winners - losing)
    }
}

#[inline(never)]
fn rush<T: Lane>(seats: &mut [T; SEATS], asked: &[i32], unseated: &mut [i32]) {
    let place = |seat: i32| usize::from(seat as u16);
    (0..).zip(asked).for_each(|(lane, &seat)| seats[place(seat)] = T::wrap(lane));
    [NO_SEAT, UNSOUND].into_iter().for_each(|seat| seats[place(seat)] = T::wrap(-1));
    for ((unseated, &seat), lane) in unseated.iter_mut().zip(asked).zip(0..) {
        *unseated = seats[place(seat)].word() as i32 ^ lane;
    }
}

struct Table<'a, T> {
    seats: &'a mut [T; SEATS],
    won: &'a mut [i32],
    merits: Merits<'a>,
}

impl<T: Lane> Table<'_, T> {
    /// Returns a lane, and whether that is now without a seat. Nothing could predict who wins.
    #[inline(always)]
    fn claim(&mut self, lane: u32, seat: i32) -> (u32, bool) {
        if seat < 0 {
            self.won[lane as usize] = NO_SEAT;
            return (lane, true);
        }
        let (lane, named) = (lane as usize, &mut self.seats[usize::from(seat as u16)]);
        // A lane that claims a seat which may be free has won none, so it can stand for nobody.
        let holder = named.word() as u32 as usize;
        let holder = select_unpredictable(holder < self.won.len(), holder, lane);
        let is_taken = self.won[holder] == seat;
        let holder = select_unpredictable(is_taken, holder, lane);
        let winner = select_unpredictable(self.merits.beats(lane, holder), lane, holder);
        let loser = lane ^ holder ^ winner;
        (self.won[loser], self.won[winner]) = (NO_SEAT, seat);
        *named = T::wrap((winner as u32).into());
        (loser as u32, is_taken)
    }
}
