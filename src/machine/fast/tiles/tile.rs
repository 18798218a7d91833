//! The lanes of one tile, and the three sweeps over them that make a step.

use super::code::inputs::{Assumptions, Column, Input};
use super::code::passes::{BATCH, Bound, Vector};
use super::code::{Code, LEAVES_LIST, MOVED, NODE, PACKET, SEAT, SERIAL};
use super::parking::Parking;
use crate::machine::base::simd::vectorised;
use crate::machine::state::packets::Load;
use fearless_simd::Level;
use std::cell::RefCell;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Tile {
    pub nodes: Range<usize>,
    pub columns: Vec<Vec<i32>>,
    pub parking: Parking,
    /// After [`Self::advance`]: for each lane that has left, what happened to it and then its words.
    pub outbox: Vec<i32>,
    /// Likewise, the packets that have made their first hop.
    pub unlisted: Vec<u32>,
    /// In the last step.
    pub hops: usize,
    /// Whether any of its processors has a count.
    is_counted: bool,
}

/// What a thread needs for one tile at a time.
#[derive(Default)]
pub struct Scratch {
    pub vectors: Vec<Vector>,
    /// By seat, the best bid; and last one that is never free.
    seats: Vec<u64>,
    /// Every bid so far is below this, so the seats need no clearing until bids run out.
    ceiling: u64,
    /// Those of one batch.
    bids: Vec<u64>,
    losers: Vec<u64>,
    /// By turn, then lane: the seats that it asks for after the first.
    later: Vec<Vec<i32>>,
    turns: Vec<u8>,
    leaving: Vec<(usize, i32)>,
}

thread_local! {
    pub static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The sizes of a bid's parts: a rank, an inverted serial and a lane.
#[derive(Clone, Copy)]
pub struct BidBits {
    pub rank: u32,
    pub serial: u32,
}

impl BidBits {
    pub fn new(code: &Code, assumed: &Assumptions) -> Self {
        Self { rank: code.ranks.bits(), serial: assumed.0[&Input::Column(Column::Serial)].bits() }
    }
    /// Larger wins.
    #[inline]
    pub fn merit(self, rank: i32, serial: i32) -> u64 {
        (rank as u64) << self.serial | (serial as u64) ^ ((1 << self.serial) - 1)
    }
}

pub fn batches(lanes: usize) -> impl Iterator<Item = Range<usize>> {
    let batch = BATCH.get();
    (0..lanes).step_by(batch).map(move |first| first..lanes.min(first + batch))
}

impl Tile {
    pub fn new(nodes: Range<usize>, columns: usize) -> Self {
        Self { nodes, columns: vec![Vec::new(); columns], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.columns[PACKET].len()
    }

    pub fn is_idle(&self) -> bool {
        self.len() == 0 && !self.is_counted && self.parking.is_empty()
    }

    #[inline]
    pub fn push(&mut self, row: &[i32]) {
        self.columns.iter_mut().zip(row).for_each(|(column, &word)| column.push(word));
    }

    /// Its place goes to the last lane.
    #[inline]
    pub fn remove(columns: &mut [Vec<i32>], lane: usize) -> impl Iterator<Item = i32> {
        columns.iter_mut().map(move |column| column.swap_remove(lane))
    }

    /// Gives each lane the seat that it wins, and changes nothing else. Returns false if some lane
    /// needs the interpreter.
    pub fn contest(
        &mut self,
        choose: &Bound,
        bits: BidBits,
        links: usize,
        scratch: &mut Scratch,
    ) -> bool {
        let lanes = self.len();
        let lane_bits = usize::BITS - lanes.leading_zeros();
        let Some(span) =
            1u64.checked_shl(bits.rank + bits.serial + lane_bits).filter(|&it| it < 1 << 63)
        else {
            return false;
        };
        let floor = scratch.open_seats(self.nodes.len() * links, span);
        let Scratch { vectors, seats, bids, losers, later, turns, .. } = scratch;
        let mut contest = Contest { seats, first: (self.nodes.start * links) as i32, floor };
        let outputs = &choose.passes.outputs;
        losers.resize(losers.len().max(lanes + 1), 0);
        later.resize_with(outputs.len() - 3, Vec::new);
        later.iter_mut().for_each(Vec::clear);

        let mut lost = 0;
        choose.prepare(vectors);
        for batch in batches(lanes) {
            choose.run(vectors, &self.columns, batch.clone());
            let output = |index: usize| outputs[index].lanes(vectors, batch.len());
            if output(0).iter().fold(1, |all, is_sound| all & is_sound) == 0 {
                return false;
            }
            let merits = output(1).iter().zip(&self.columns[SERIAL][batch.clone()]);
            bids.resize(batch.len(), 0);
            vectorised!(Level::new(), _simd => {
                for ((bid, (&rank, &serial)), lane) in bids.iter_mut().zip(merits).zip(batch.clone()) {
                    *bid = floor | bits.merit(rank, serial) << lane_bits | lane as u64;
                }
            });
            lost += contest.bid_all(output(2), bids, &mut losers[lost..]);
            self.columns[SEAT][batch.clone()].copy_from_slice(output(2));
            later
                .iter_mut()
                .zip(3..)
                .for_each(|(seats, index)| seats.extend_from_slice(output(index)));
        }

        // All seats rank lanes alike, so this ends as choosing in order of rank would.
        let (won, lane_of) =
            (&mut self.columns[SEAT], |bid: u64| (bid & ((1 << lane_bits) - 1)) as u32 as usize);
        turns.clear();
        turns.resize(if later.is_empty() { 0 } else { lanes }, 0);
        while lost > 0 {
            for index in 0..std::mem::take(&mut lost) {
                let (bid, lane) = (losers[index], lane_of(losers[index]));
                let Some((turn, seats)) = turns
                    .get_mut(lane)
                    .and_then(|turn| later.get(usize::from(*turn)).map(|seats| (turn, seats)))
                else {
                    won[lane] = -1;
                    continue;
                };
                *turn += 1;
                won[lane] = seats[lane];
                lost += contest.bid(seats[lane], bid, &mut losers[lost]);
            }
        }
        true
    }

    /// Moves the winners and runs them on, and takes out the lanes that leave. Returns the hops.
    pub fn advance(&mut self, code: &Code, advance: &Bound, scratch: &mut Scratch) -> usize {
        let Scratch { vectors, leaving, .. } = scratch;
        let outputs = &advance.passes.outputs;
        self.hops =
            self.columns[SEAT].iter().map(|&seat| u32::from(seat >= 0)).sum::<u32>() as usize;
        advance.prepare(vectors);
        for batch in batches(self.len()) {
            advance.run(vectors, &self.columns, batch.clone());
            for (&column, output) in code.changed.iter().zip(&outputs[1..]) {
                self.columns[column][batch.clone()]
                    .copy_from_slice(output.lanes(vectors, batch.len()));
            }
            let happened = outputs[0].lanes(vectors, batch.len());
            vectorised!(Level::new(), _simd => for (first, happened) in batch.step_by(32).zip(happened.chunks(32)) {
                let mut notable = (0..)
                    .zip(happened)
                    .fold(0u32, |set, (bit, &it)| set | u32::from(it != 0) << bit);
                while notable != 0 {
                    let lane = notable.trailing_zeros() as usize;
                    leaving.push((first + lane, happened[lane]));
                    notable &= notable - 1;
                }
            });
        }
        for (lane, happened) in leaving.drain(..).rev() {
            if happened & LEAVES_LIST != 0 {
                self.unlisted.push(self.columns[PACKET][lane] as u32);
            }
            if happened != LEAVES_LIST {
                self.outbox.push(happened);
                self.outbox.extend(Self::remove(&mut self.columns, lane));
            }
        }
        self.hops
    }

    /// Counts by processor the lanes that are in no list, and returns the processors at which they
    /// and the `loads` come to more than `limit`.
    pub fn count(
        &mut self,
        counts: &mut [u32],
        loads: &[Load],
        weight: Load,
        limit: Load,
    ) -> Vec<u32> {
        self.parking.count(counts);
        self.is_counted = self.len() > 0 || !self.parking.is_empty();
        let place = |node: i32| (node as u32 as usize).wrapping_sub(self.nodes.start);
        let loads = &loads[..counts.len()];
        for (&node, &moved) in self.columns[NODE].iter().zip(&self.columns[MOVED]) {
            counts[place(node)] += u32::from(moved != 0);
        }
        let most = vectorised!(Level::new(), _simd => {
            let mut most = Load::default();
            for (&load, &count) in loads.iter().zip(&*counts) {
                // Only where lanes stand. A mask vectorises, and a branch would not.
                let (load, mask) = (load + weight * count, ((count as i32).wrapping_neg() >> 31) as u32);
                most = most.max(Load { packets: load.packets & mask, words: load.words & mask });
            }
            most
        });
        let exceeds = |load: Load| load.max(limit) != limit;
        let is_crowded = |&node: &i32| exceeds(loads[place(node)] + weight * counts[place(node)]);
        let suspects = if exceeds(most) { &self.columns[NODE][..] } else { &[] };
        suspects.iter().copied().filter(is_crowded).map(|node| node as u32).collect()
    }
}

impl Scratch {
    /// Frees this many seats for bids below `span`, and returns what to add to those.
    fn open_seats(&mut self, count: usize, span: u64) -> u64 {
        let floor = self.ceiling.max(1).checked_next_multiple_of(span);
        let floor =
            floor.filter(|floor| floor.checked_add(span).is_some() && self.seats.len() > count);
        let floor = floor.unwrap_or_else(|| {
            self.seats.clear();
            self.seats.resize(count, 0);
            self.seats.push(u64::MAX);
            span
        });
        self.ceiling = floor + span;
        floor
    }
}

struct Contest<'a> {
    seats: &'a mut [u64],
    first: i32,
    /// A seat with less is free.
    floor: u64,
}

impl Contest<'_> {
    /// Returns how many lose. Inlined, it would run out of registers.
    #[inline(never)]
    fn bid_all(&mut self, seats: &[i32], bids: &[u64], losers: &mut [u64]) -> usize {
        let mut contest = Contest { seats: &mut *self.seats, ..*self };
        let bids = seats.iter().zip(bids);
        bids.fold(0, |lost, (&seat, &bid)| lost + contest.bid(seat, bid, &mut losers[lost]))
    }
    /// Returns how many lose, which is 0 or 1. It has no branch, as nothing could predict one.
    #[inline(always)]
    fn bid(&mut self, seat: i32, bid: u64, loser: &mut u64) -> usize {
        let place = (seat.wrapping_sub(self.first) as u32 as usize).min(self.seats.len() - 1);
        let holder = self.seats[place];
        self.seats[place] = holder.max(bid);
        *loser = holder.min(bid);
        usize::from(holder >= self.floor)
    }
}
