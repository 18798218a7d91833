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
use std::hint::{black_box, select_unpredictable};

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
    /// The digits of the ranks; empty where all have the same.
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
        let [lower, upper] = [0, 1].map(|it| digits.get(it).map_or(&[][..], Vec::as_slice));
        Self { upper, lower, serials }
    }

    #[inline(always)]
    pub fn of(self, lane: usize) -> Merit {
        (self.upper.get(lane).copied().unwrap_or(0), self.rest(lane))
    }

    #[inline(always)]
    fn rest(self, lane: usize) -> u64 {
        u64::from(self.lower.get(lane).copied().unwrap_or(0) as u32) << 32
            | u64::from(!self.serials[lane] as u32)
    }
}

impl Contest {
    /// `won` comes with the seat that each lane asks for first, and is left with the one that it gets.
    /// Returns how many get one, or `None` if one is unsound.
    pub fn hold(&mut self, merits: Merits, won: &mut [i32], later: &[Vec<i32>]) -> Option<usize> {
        let serials = &merits.serials[..won.len()];
        match (merits.lower, merits.upper) {
            ([], _) => self.hold_by(|lane| !serials[lane] as u32, won, later),
            (_, []) => self.hold_by(|lane| merits.rest(lane), won, later),
            _ => self.hold_by(|lane| merits.of(lane), won, later),
        }
    }

    fn hold_by<M: Ord>(
        &mut self,
        merit: impl Fn(usize) -> M,
        won: &mut [i32],
        later: &[Vec<i32>],
    ) -> Option<usize> {
        let Self { narrow, wide, losers, turns } = self;
        match won.len() <= MOST_NARROW.get() {
            true => narrow.lay(won.len()).hold(merit, (won, later), losers, turns),
            false => wide.lay(won.len()).hold(merit, (won, later), losers, turns),
        }
    }
}

impl<T: Lane> Seats<T> {
    #[inline(always)]
    fn lay(&mut self, lanes: usize) -> Table<'_, T> {
        let [least, most] = [Word::MIN, Word::MAX].map(T::saturate);
        if self.numbers.is_empty() || self.unused + lanes as Word > most.word() {
            self.numbers.clear();
            self.numbers.resize(SEATS, least);
            self.unused = least.word() + 1;
        }
        let first = self.unused;
        self.unused += lanes as Word;
        Table { seats: self.numbers.first_chunk_mut().expect("they have been made"), first }
    }
}

struct Table<'a, T> {
    seats: &'a mut [T; SEATS],
    /// The number of lane 0.
    first: Word,
}

impl<T: Lane> Table<'_, T> {
    #[inline(never)]
    fn hold<M: Ord>(
        mut self,
        merit: impl Fn(usize) -> M,
        (won, later): (&mut [i32], &[Vec<i32>]),
        losers: &mut Vec<u32>,
        turns: &mut Vec<u8>,
    ) -> Option<usize> {
        losers.resize(losers.len().max(won.len() + 1), 0);
        let mut losing = rush(self.seats, self.first, won, losers);
        for lane in &mut losers[..losing] {
            let seat = won[*lane as usize];
            (seat != UNSOUND).then_some(())?;
            *lane = self.claim(&merit, *lane, seat).0;
        }

        // All seats rank lanes alike, so this ends as choosing in order of rank would.
        let mut winners = won.len();
        turns.clear();
        turns.resize(if later.is_empty() { 0 } else { winners }, 0);
        let (losers, turns) = (&mut losers[..], &mut turns[..]);
        while losing > 0 && !later.is_empty() {
            for index in 0..std::mem::take(&mut losing) {
                let (lane, turn) = (losers[index], &mut turns[losers[index] as usize]);
                let Some(seats) = later.get(usize::from(*turn)) else {
                    (won[lane as usize], winners) = (NO_SEAT, winners - 1);
                    continue;
                };
                (won[lane as usize], *turn) = (seats[lane as usize], *turn + 1);
                let (loser, has_lost) = self.claim(&merit, lane, seats[lane as usize]);
                losers[losing] = loser;
                losing += usize::from(has_lost);
            }
        }
        // Only now, since a store to a place that a comparison picks holds up all later loads.
        losers[..losing].iter().for_each(|&lane| won[lane as usize] = NO_SEAT);
        Some(winners - losing)
    }

    /// Returns a lane, and whether that is now without a seat. Nothing could predict who wins.
    #[inline(always)]
    fn claim<M: Ord>(&mut self, merit: impl Fn(usize) -> M, lane: u32, seat: i32) -> (u32, bool) {
        if seat < 0 {
            return (lane, true);
        }
        let (lane, named) = (lane as usize, &mut self.seats[usize::from(seat as u16)]);
        let is_taken = named.word() >= self.first;
        let holder = select_unpredictable(is_taken, (named.word() - self.first).to_usize(), lane);
        // Told that this is a select, the compiler makes a branch of it all the same.
        let wins = black_box(usize::from(merit(lane) > merit(holder)).wrapping_neg());
        let winner = holder ^ (lane ^ holder) & wins;
        *named = T::wrap(self.first + winner as Word);
        ((lane ^ holder ^ winner) as u32, is_taken)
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
