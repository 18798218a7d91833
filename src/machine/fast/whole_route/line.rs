//! One row, column or other line of a grid: both directions, and the way round a torus.

use super::Departure;
use super::track::{Boarding, Mover, Seating};
use super::trips::Trips;
use crate::ir::Leg;
use crate::ir::{Axis, Map};
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::packets::Packets;
use fearless_simd::Level;
use std::hint::select_unpredictable;

/// A ring is swept again until the times at which packets pass its seam are right. Each lap gets
/// `side` more steps right; with the default priority, the second lap is always the last.
const MOST_LAPS: Threshold = Threshold::new(12, 2);

/// What all lines along one axis share.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub departure: &'a Departure,
    pub packets: &'a Packets,
    pub axis: &'a Axis,
    pub leg: &'a Leg,
}

/// The movers of each direction. Those going `minus` count positions from the far end.
#[derive(Clone, Default)]
pub struct Schedule(pub [Vec<Mover>; 2]);

/// The positions at which packets arrive going `plus`, and going `minus`, or a wider range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic([[u32; 2]; 2]);

impl Traffic {
    /// From how many directions packets may reach this position.
    #[inline(always)]
    pub fn at(&self, position: u32) -> u32 {
        let passes = |[first, count]: [u32; 2]| u32::from(position.wrapping_sub(first) < count);
        passes(self.0[0]) + passes(self.0[1])
    }
}

impl Lines<'_> {
    /// `position` as packets going in this direction count it, and back.
    #[inline]
    pub fn oriented(&self, position: u32, minus: bool) -> u32 {
        if minus { self.axis.side - 1 - position } else { position }
    }

    /// Where packets going one way arrive at `position`. Round a ring, that is never 0.
    #[inline]
    pub fn entrance(&self, position: u32, minus: bool) -> u32 {
        match self.oriented(position, minus) {
            0 if self.leg.wrap => self.axis.side,
            position => position,
        }
    }

    /// Takes `trips`, which are in order of position, to their targets' positions on this line.
    /// Returns the hops that they make, or `None` if the line is too hard for this method.
    pub fn run(
        &self,
        trips: &mut Trips,
        schedule: &mut Schedule,
        seating: &mut Seating,
        mut waits: impl FnMut(u32, u32),
    ) -> Option<u64> {
        let (side, hops) = (self.axis.side, self.cross(trips, &mut seating.boarding.ways));
        self.board(trips, schedule, &mut seating.boarding);
        for (movers, minus) in schedule.0.iter_mut().zip([false, true]) {
            let seams = if self.leg.wrap { cut_at_seam(movers, side) } else { Vec::new() };
            self.rank(trips, movers);
            if !seams.is_empty() {
                (0..MOST_LAPS.get()).find(|_| lap(movers, &seams, side, seating))?;
            }
            seating.run(movers, |position, most| waits(self.oriented(position, minus), most));
            // The part of a trip beyond the seam comes first among the movers, and so last here.
            for mover in movers.iter().rev() {
                trips.times[mover.trip as usize] = mover.last_seat + mover.exit - side;
            }
        }
        Some(hops)
    }

    /// Moves each trip to its target's position along the axis, and returns the hops of all. By trip,
    /// `ways` gets where it started, as its direction counts positions; and twice its hops, plus one
    /// if they go `minus`.
    fn cross(&self, trips: &mut Trips, ways: &mut [Vec<u32>; 2]) -> u64 {
        ways.iter_mut().for_each(|column| column.resize(trips.len(), 0));
        let [starts, ways] = ways;
        for (positions, nodes) in [(&mut *starts, &trips.nodes), (&mut *ways, &trips.targets)] {
            vectorised!(Level::new(), _simd => self.axis.for_all(positions, nodes, Axis::position));
        }
        let rows = trips.nodes.iter_mut().zip(starts).zip(ways);
        vectorised!(Level::new(), _simd => {
            let (axis, leg, mut hops) = (*self.axis, *self.leg, 0);
            for ((node, start), way) in rows {
                let (from, to) = (*start, *way);
                let (left, minus) = Map::way(&leg, axis.side, from, to);
                *node = node.wrapping_add(to.wrapping_sub(from).wrapping_mul(axis.stride));
                *start = if minus { axis.side - 1 - from } else { from };
                (*way, hops) = (left << 1 | u32::from(minus), hops + u64::from(left));
            }
            hops
        })
    }

    /// Makes a mover of each trip that has a way to go along this line.
    fn board(&self, trips: &Trips, schedule: &mut Schedule, scratch: &mut Boarding) {
        let (Boarding { ways: [starts, ways], serials, movers }, side) = (scratch, self.axis.side);
        movers.resize(movers.len().max(trips.len() + 1), Mover::default());
        serials.clear();
        let serials = match self.departure.in_order {
            true => &trips.packets,
            false => {
                serials.extend(trips.packets.iter().map(|&packet| self.packets.serial_of(packet)));
                serials
            }
        };
        // Those going minus fill in from the far end, which puts them in order too.
        let (movers, mut front, mut back) = (&mut movers[..], 0, trips.len());
        let rows = starts.iter().zip(&ways[..]).zip(serials).zip(&trips.times);
        for (trip, (((&start, &way), &serial), &time)) in rows.enumerate() {
            let (exit, minus, moves) = (start + (way >> 1), way & 1 == 1, way > 1);
            let (key, first_seat) =
                (u64::from(exit) << 32 | u64::from(!serial), time + side - start);
            movers[select_unpredictable(minus, back, front)] =
                Mover { key, start, exit, first_seat, trip: trip as u32, ..Mover::default() };
            (front, back) =
                (front + usize::from(moves & !minus), back - usize::from(moves & minus));
        }
        for (own, boarded) in schedule.0.iter_mut().zip([0..front, back + 1..trips.len() + 1]) {
            own.clear();
            own.extend_from_slice(&movers[boarded]);
        }
    }

    /// Like [`Self::run`] for trips that all start at once, each from its own processor: none
    /// ever meets another.
    pub fn run_freely(&self, trips: &mut Trips, seating: &mut Seating) -> (u64, Traffic) {
        let (hops, [starts, ways]) =
            (self.cross(trips, &mut seating.boarding.ways), &seating.boarding.ways);
        let span = |minus: u32| {
            vectorised!(Level::new(), _simd => {
                let (mut first, mut last) = (u32::MAX, 0);
                for (&start, &way) in starts.iter().zip(ways) {
                    let mask = u32::from((way & 1 == minus) & (way > 1)).wrapping_neg();
                    (first, last) = (first.min(start | !mask), last.max((start + (way >> 1)) & mask));
                }
                [first, last]
            })
        };
        trips.times.iter_mut().zip(ways).for_each(|(time, way)| *time = way >> 1);
        (hops, self.traffic_between([span(0), span(1)]))
    }

    pub fn traffic(&self, schedule: &Schedule) -> Traffic {
        self.traffic_between(schedule.0.each_ref().map(|movers| {
            [
                movers.first().map_or(u32::MAX, |mover| mover.start),
                movers.iter().fold(0, |last, mover| mover.exit.max(last)),
            ]
        }))
    }

    /// For each direction, from the first start to the last exit.
    fn traffic_between(&self, spans: [[u32; 2]; 2]) -> Traffic {
        let range = |[start, exit]: [u32; 2], minus: bool| match exit {
            0 => [0, 0],
            _ if exit >= self.axis.side => [0, self.axis.side],
            _ => [if minus { self.oriented(exit, true) } else { start + 1 }, exit - start],
        };
        Traffic([range(spans[0], false), range(spans[1], true)])
    }

    /// Replaces the keys of the default priority by those of the program's, if it has one.
    fn rank(&self, trips: &Trips, movers: &mut [Mover]) {
        let Some((ranks, slope)) = &self.departure.ranks else { return };
        let place = |(index, mover): (u32, &Mover)| {
            let rank = ranks[trips.packets[mover.trip as usize] as usize]
                .with_left(*slope, (mover.key >> 32) as u32);
            (rank, mover.key as u32, index)
        };
        let mut order: Vec<_> = (0..).zip(&*movers).map(place).collect();
        order.sort_unstable();
        (0..).zip(order).for_each(|(key, (_, _, index))| movers[index as usize].key = key);
    }
}

/// Splits each mover that goes on past position `side`, which is position 0 again. The later parts
/// are put first; returns where the earlier part of each is.
fn cut_at_seam(movers: &mut Vec<Mover>, side: u32) -> Vec<usize> {
    let seams: Vec<usize> = (0..movers.len()).filter(|&index| movers[index].exit > side).collect();
    let cut = |&index: &usize| {
        let whole = movers[index];
        movers[index].exit = side;
        let (key, first_seat) = (whole.key - (u64::from(side) << 32), whole.first_seat + side);
        Mover { key, start: 0, exit: whole.exit - side, first_seat, ..whole }
    };
    let beyond: Vec<Mover> = seams.iter().map(cut).collect();
    movers.splice(..0, beyond);
    seams.iter().map(|index| index + seams.len()).collect()
}

/// Sweeps a ring once, and returns whether the times at the seam were right already.
fn lap(movers: &mut [Mover], seams: &[usize], side: u32, seating: &mut Seating) -> bool {
    seating.run(movers, |_, _| {});
    let mut settled = true;
    for (beyond, &before) in seams.iter().enumerate() {
        let seat = movers[before].last_seat + side;
        settled &= std::mem::replace(&mut movers[beyond].first_seat, seat) == seat;
    }
    settled
}
