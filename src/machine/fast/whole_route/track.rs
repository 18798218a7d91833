//! The whole schedule of one line of links in one direction.
//!
//! Think of the links as a belt of numbered seats: seat s is at position p once s + p − side steps
//! are complete. The sweep goes along the line, not through time. At each position the array of
//! seats is that link's entire timetable, and a packet that joins there takes the first seat, from
//! its own on, that is free or held by a packet that it beats, which looks for the next in turn.

use crate::machine::base::counting::Grouped;
use std::collections::BinaryHeap;

/// With this many packets in want of a seat at one position, one pass with a heap serves them all.
const HEAP_FROM: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mover {
    /// The larger wins.
    pub key: u64,
    pub start: u32,
    pub exit: u32,
    /// The seat that is at `start` when it joins.
    pub first_seat: u32,
    /// The free seat that its joining filled, with it or with another packet.
    pub filled_seat: u32,
    pub last_seat: u32,
    pub trip: u32,
}

/// A seat is free from `exit` on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Holder {
    key: u64,
    exit: u32,
    mover: u32,
}

/// Scratch space for [`Seating::run`].
#[derive(Default)]
pub struct Seating {
    pub boarding: Boarding,
    seats: Vec<Holder>,
    blocked: Vec<u32>,
    waiting: BinaryHeap<Holder>,
}

/// Scratch space for making movers.
#[derive(Default)]
pub struct Boarding {
    /// By trip.
    pub ways: [Vec<u32>; 2],
    pub serials: Vec<u32>,
    pub movers: Vec<Mover>,
}

impl Seating {
    /// Seats `movers`, which are in order of `start`. Tells `waits` of the positions at which
    /// packets wait, with no fewer than do so at once.
    pub fn run(&mut self, movers: &mut [Mover], mut waits: impl FnMut(u32, u32)) {
        let (lowest, highest) = movers.iter().fold((u32::MAX, 0), |(low, high), mover| {
            (low.min(mover.first_seat), high.max(mover.first_seat))
        });
        let (lowest, highest) = (lowest as usize, highest as usize);
        if self.seats.len() <= highest + movers.len() {
            self.seats.resize(highest + movers.len() + 1, Holder::default());
        }
        let (mut position, mut used) = (0, highest);
        for index in 0..=movers.len() {
            let start = movers.get(index).map_or(u32::MAX, |mover| mover.start);
            if !self.blocked.is_empty() && start != position {
                let (most, last) = match self.blocked.len() {
                    ..HEAP_FROM => self.seat_one_by_one(movers, position),
                    _ => self.seat_together(movers, position),
                };
                waits(position, most);
                used = used.max(last);
            }
            let Some(mover) = movers.get_mut(index) else { break };
            let seat = &mut self.seats[mover.first_seat as usize];
            if seat.exit <= start {
                *seat = Holder { key: mover.key, exit: mover.exit, mover: index as u32 };
                (mover.filled_seat, mover.last_seat) = (mover.first_seat, mover.first_seat);
            } else {
                self.blocked.push(index as u32);
                position = start;
            }
        }
        self.seats[lowest.min(used)..=used].fill(Holder::default());
    }

    /// Returns the most that may wait at once, and the last seat filled.
    fn seat_one_by_one(&mut self, movers: &mut [Mover], position: u32) -> (u32, usize) {
        let (count, mut last) = (self.blocked.len() as u32, 0);
        for index in self.blocked.drain(..) {
            let Mover { key, exit, first_seat, .. } = movers[index as usize];
            let (mut waiter, mut seat) = (Holder { key, exit, mover: index }, first_seat as usize);
            while waiter.exit > position {
                let holder = &mut self.seats[seat];
                if holder.exit <= position || holder.key < waiter.key {
                    movers[waiter.mover as usize].last_seat = seat as u32;
                    std::mem::swap(holder, &mut waiter);
                }
                seat += 1;
            }
            movers[index as usize].filled_seat = seat as u32 - 1;
            last = last.max(seat - 1);
        }
        (count, last)
    }

    fn seat_together(&mut self, movers: &mut [Mover], position: u32) -> (u32, usize) {
        self.blocked.sort_unstable_by_key(|&index| movers[index as usize].first_seat);
        let (mut seat, mut filled, mut most) = (0, 0, 0);
        for (joined, &index) in self.blocked.iter().enumerate() {
            let Mover { key, exit, first_seat, .. } = movers[index as usize];
            self.waiting.push(Holder { key, exit, mover: index });
            most = most.max(self.waiting.len());
            let next =
                self.blocked.get(joined + 1).map(|&next| movers[next as usize].first_seat as usize);
            seat = seat.max(first_seat as usize);
            let end = next.unwrap_or(self.seats.len());
            while let Some(mut best) = self.waiting.peek_mut() {
                let yields = |holder: &Holder| holder.exit <= position || holder.key < best.key;
                let Some(passed) = self.seats[seat.min(end)..end].iter().position(yields) else {
                    break;
                };
                seat += passed;
                movers[best.mover as usize].last_seat = seat as u32;
                let holder = std::mem::replace(&mut self.seats[seat], *best);
                if holder.exit > position {
                    *best = holder;
                } else {
                    std::collections::binary_heap::PeekMut::pop(best);
                    movers[self.blocked[filled] as usize].filled_seat = seat as u32;
                    filled += 1;
                }
                seat += 1;
            }
        }
        self.blocked.clear();
        (most as u32, seat - 1)
    }
}

/// Which seats of a finished schedule are taken, at a position that can be moved either way.
#[derive(Clone, Default)]
pub struct Cursor {
    /// A bit for each seat, as it arrives at `position`.
    taken: Vec<u64>,
    position: u32,
    /// The seats that are filled or vacated, by position.
    changes: Grouped<u32>,
}

impl Cursor {
    pub fn open(&mut self, movers: &[Mover], side: u32) {
        let ends = |mover: &Mover| {
            [(mover.start as usize, mover.filled_seat), (mover.exit as usize, mover.last_seat)]
        };
        self.changes.sort(side as usize + 1, movers.iter().flat_map(ends));
        let end = movers.iter().map(|mover| mover.filled_seat + 1).max().unwrap_or(0);
        self.taken.clear();
        self.taken.resize(end.div_ceil(64) as usize, 0);
        self.position = 0;
    }

    pub fn seek(&mut self, position: u32) {
        let passed = self.position.min(position) as usize..self.position.max(position) as usize;
        for &seat in self.changes.with_keys(passed) {
            self.taken[seat as usize / 64] ^= 1 << (seat % 64);
        }
        self.position = position;
    }

    /// From the first seat that is taken to the last.
    pub fn span(&self) -> Option<std::ops::Range<u32>> {
        let first = self.taken.iter().position(|&word| word != 0)?;
        let last = self.taken.iter().rposition(|&word| word != 0)?;
        let start = 64 * first as u32 + self.taken[first].trailing_zeros();
        Some(start..64 * (last as u32 + 1) - self.taken[last].leading_zeros())
    }

    /// The 64 seats from `first` on.
    #[inline]
    pub fn taken(&self, first: u32) -> u64 {
        let word = |index: u32| u128::from(self.taken.get(index as usize).copied().unwrap_or(0));
        ((word(first / 64 + 1) << 64 | word(first / 64)) >> (first % 64)) as u64
    }
}
