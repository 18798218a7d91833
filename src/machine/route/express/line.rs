//! One row, column or other line of a grid: both directions, and the way round a torus.

use super::Departure;
use super::track::{Mover, Sweep};
use crate::ir::Leg;
use crate::machine::packets::Packets;
use crate::machine::route::map::{Axis, Map};

/// A ring is swept again until the times at which packets pass its seam are right. Each lap gets
/// `side` more steps right; with the default priority, the second lap is always the last.
const MOST_LAPS: usize = 12;

/// A packet between two axes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trip {
    pub packet: u32,
    pub node: u32,
    pub target: u32,
    /// The steps that it took to get to `node`.
    pub time: u32,
}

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
    #[inline]
    pub fn at(&self, position: u32) -> u32 {
        self.0.iter().map(|&[first, count]| u32::from(position.wrapping_sub(first) < count)).sum()
    }
}

impl Lines<'_> {
    /// `position` as packets going in this direction count it, and back.
    #[inline]
    pub fn oriented(&self, position: u32, minus: bool) -> u32 {
        if minus { self.axis.side - 1 - position } else { position }
    }

    /// Takes `trips`, which are in order of position, to their targets' positions on this line.
    /// Returns the hops that they make, or `None` if the line is too hard for this method.
    pub fn run(
        &self,
        trips: &mut [Trip],
        schedule: &mut Schedule,
        sweep: &mut Sweep,
        mut waits: impl FnMut(u32, u32),
    ) -> Option<u64> {
        let (axis, leg, side, mut hops) = (*self.axis, *self.leg, self.axis.side, 0);
        schedule.0.iter_mut().for_each(Vec::clear);
        for (index, trip) in (0..).zip(trips.iter_mut()) {
            let (from, to) = (axis.position(trip.node), axis.position(trip.target));
            let (left, minus) = Map::way(&leg, side, from, to);
            if left > 0 {
                let (start, serial) =
                    (self.oriented(from, minus), self.departure.serial(self.packets, trip.packet));
                let (exit, first_seat) = (start + left, trip.time + side - start);
                let key = u64::from(exit) << 32 | u64::from(!serial);
                schedule.0[usize::from(minus)].push(Mover {
                    key,
                    start,
                    exit,
                    first_seat,
                    trip: index,
                    ..Mover::default()
                });
                trip.node = trip.node.wrapping_add(to.wrapping_sub(from).wrapping_mul(axis.stride));
                hops += u64::from(left);
            }
        }
        schedule.0[1].reverse();
        for (movers, minus) in schedule.0.iter_mut().zip([false, true]) {
            let seams = if self.leg.wrap { cut_at_seam(movers, side) } else { Vec::new() };
            self.rank(trips, movers);
            if !seams.is_empty() {
                (0..MOST_LAPS).find(|_| lap(movers, &seams, side, sweep))?;
            }
            sweep.run(movers, |position, most| waits(self.oriented(position, minus), most));
            // The part of a trip beyond the seam comes first among the movers, and so last here.
            for mover in movers.iter().rev() {
                trips[mover.trip as usize].time = mover.last_seat + mover.exit - side;
            }
        }
        Some(hops)
    }

    /// Like [`Self::run`] for trips that all start at once, each from its own processor: none
    /// ever meets another.
    pub fn run_freely(&self, trips: &mut [Trip]) -> (u64, Traffic) {
        let (axis, leg, mut hops) = (*self.axis, *self.leg, 0);
        let (mut plus_span, mut minus_span) = ([u32::MAX, 0], [u32::MAX, 0]);
        for trip in trips {
            let (from, to) = (axis.position(trip.node), axis.position(trip.target));
            let (left, minus) = Map::way(&leg, axis.side, from, to);
            let widen = |[first, last]: [u32; 2], going: bool, start: u32| {
                let mask = u32::from(going & (left > 0)).wrapping_neg();
                [first.min(start | !mask), last.max((start + left) & mask)]
            };
            plus_span = widen(plus_span, !minus, from);
            minus_span = widen(minus_span, minus, axis.side - 1 - from);
            let node = trip.node.wrapping_add(to.wrapping_sub(from).wrapping_mul(axis.stride));
            *trip = Trip { node, time: left, ..*trip };
            hops += u64::from(left);
        }
        (hops, self.traffic_between([plus_span, minus_span]))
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
    fn rank(&self, trips: &[Trip], movers: &mut [Mover]) {
        let Some((ranks, slope)) = &self.departure.ranks else { return };
        let place = |(index, mover): (u32, &Mover)| {
            let rank = ranks[trips[mover.trip as usize].packet as usize]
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
fn lap(movers: &mut [Mover], seams: &[usize], side: u32, sweep: &mut Sweep) -> bool {
    sweep.run(movers, |_, _| {});
    let mut settled = true;
    for (beyond, &before) in seams.iter().enumerate() {
        let seat = movers[before].last_seat + side;
        settled &= std::mem::replace(&mut movers[beyond].first_seat, seat) == seat;
    }
    settled
}
