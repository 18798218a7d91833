//! The longest queue of a route that was scheduled line by line.
//!
//! After any step a processor holds its residents, the packets delivered so far, those that wait,
//! and those that have just arrived. A cheap bound on each term rules out nearly all processors.
//! If it does not, their [windows] do. For the others, the arrivals from each direction are read off
//! the schedules as bits in time.

use super::grid::AxisRun;
use super::line::{Lines, Schedule};
use super::track::{Cursor, Mover};
use super::trips::Trips;
use super::windows::{self, Column, Overlap};
use super::{Arrival, Peak};
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use fearless_simd::Level;
use smallvec::SmallVec;
use std::sync::{Mutex, PoisonError};

pub const MOST_AXES: usize = 4;

/// Windows cost a pass over every line. That pays if more than one processor in so many needs the
/// earlier axes, and is begun once the excess begins to fill this many lines.
const RARE: usize = 16;
const PATIENCE: Threshold = Threshold::new(16, 1);

/// Looks along the lines of the last axis, as each is scheduled.
pub struct Search<'a> {
    earlier: &'a [AxisRun<'a>],
    lines: Lines<'a>,
    /// By processor, or empty: the packets that take no part, the most that may wait at once for
    /// links of the earlier axes, and those that set out late.
    residents: &'a [u32],
    waiters: &'a [u32],
    held: &'a [u32],
    record: &'a Mutex<Peak>,
    /// By position on the present line.
    stops: Vec<Stop>,
    bounds: Vec<u32>,
    /// The positions whose bounds reach the record.
    hopeful: Vec<u32>,
    /// How many processors have needed the earlier axes, beyond the rare ones, since the record
    /// reached this many packets. Each rise rules out most of those that needed them before.
    effort: usize,
    level: u32,
    cursors: [Cursor; 2],
    /// Kept for their memory.
    windows: Vec<Column>,
    /// By earlier run and line.
    others: Vec<Vec<Option<Box<[Cursor; 2]>>>>,
    /// From which step on one more or one fewer packet is parked at the processor in question.
    changes: Vec<(u32, i32)>,
}

#[derive(Clone, Copy, Default)]
struct Stop {
    /// No fewer than wait at once.
    waiters: u32,
    delivered: u32,
    last_delivery: u32,
}

/// The arrivals from one direction at one processor.
#[derive(Clone, Copy)]
struct Inflow<'a> {
    cursor: &'a Cursor,
    /// The seat that is there at time 0.
    seat: u32,
    /// There are no arrivals outside these steps.
    first: u32,
    end: u32,
}

type Inflows<'a> = SmallVec<[Inflow<'a>; 2 * MOST_AXES]>;

impl<'a> Search<'a> {
    pub fn new(
        earlier: &'a [AxisRun<'a>],
        lines: Lines<'a>,
        [residents, waiters, held]: [&'a [u32]; 3],
        record: &'a Mutex<Peak>,
    ) -> Self {
        let (stops, (bounds, hopeful, cursors, changes)) =
            (vec![Stop::default(); lines.axis.side as usize], Default::default());
        let others = earlier.iter().map(|run| vec![None; run.traffic.len()]).collect();
        Self {
            earlier,
            lines,
            residents,
            waiters,
            held,
            record,
            stops,
            bounds,
            hopeful,
            effort: 0,
            level: 0,
            cursors,
            windows: (0..2 * earlier.len() + 3).map(|_| Column::default()).collect(),
            others,
            changes,
        }
    }

    pub fn note_waiters(&mut self, position: u32, most: u32) {
        self.stops[position as usize].waiters += most;
    }

    /// `trips` have reached their targets on `line`. Also notes their order and times in `arrival`.
    pub fn along(&mut self, line: u32, trips: &Trips, schedule: &Schedule, arrival: &mut Arrival) {
        let (axis, mut shared, mut last) = (*self.lines.axis, false, 0);
        for trip in trips.iter() {
            let stop = &mut self.stops[axis.position(trip.node) as usize];
            (stop.delivered, stop.last_delivery) =
                (stop.delivered + 1, stop.last_delivery.max(trip.time));
            (shared, last) = (shared | (stop.delivered > 1), last.max(trip.time));
        }
        arrival.steps = arrival.steps.max(last);
        if self.lines.departure.needs_times {
            arrival.times.extend(trips.iter().map(|trip| (trip.packet, trip.time)));
        }
        let mut in_turn = Vec::new();
        if shared {
            let sharing = trips
                .iter()
                .filter(|trip| self.stops[axis.position(trip.node) as usize].delivered > 1);
            in_turn.extend(sharing.map(|trip| {
                (
                    trip.node,
                    trip.time,
                    self.lines.departure.serial(self.lines.packets, trip.packet),
                    trip.packet,
                )
            }));
            in_turn.sort_unstable();
            arrival.in_turn.extend(in_turn.iter().map(|&(.., packet)| packet));
        }
        if self.lines.departure.drops {
            self.stops
                .iter_mut()
                .for_each(|it| *it = Stop { waiters: it.waiters, ..Stop::default() });
        }

        let origin = axis.origin(line);
        let highest = vectorised!(Level::new(), _simd => self.bound(origin, schedule));
        let (mut record, mut opened) =
            (*self.record.lock().unwrap_or_else(PoisonError::into_inner), false);
        // Few have a chance, and they are picked without a branch.
        let (mut hopeful, mut count) = (std::mem::take(&mut self.hopeful), 0);
        hopeful.resize(self.bounds.len(), 0);
        for (position, &bound) in (0..).zip(&self.bounds).take_while(|_| highest >= record.packets)
        {
            hopeful[count] = position;
            count += usize::from(bound >= record.packets);
        }
        if std::mem::replace(&mut self.level, record.packets) < record.packets {
            self.effort = 0;
        }
        let is_regular = self.effort >= (PATIENCE.get() - 1) * self.stops.len();
        if !is_regular {
            self.effort = self.effort.saturating_sub(self.stops.len() / RARE);
        }
        let overlaps = (is_regular && count > 0).then(|| self.overlaps(origin, schedule));
        for &position in &hopeful[..count] {
            let bound = self.bounds[position as usize];
            let stop = self.stops[position as usize];
            // The bound counts on every delivery, so it cannot be reached before the last.
            let node = origin + position * axis.stride;
            if record.higher(Peak { packets: bound, step: stop.last_delivery + 1, node }) == record
            {
                continue;
            }
            if let Some(overlaps) = &overlaps
                && record.higher(overlaps[position as usize].peak(node, self.parked(node, stop)))
                    == record
            {
                continue;
            }
            if !std::mem::replace(&mut opened, true) {
                self.cursors
                    .iter_mut()
                    .zip(&schedule.0)
                    .for_each(|(cursor, movers)| cursor.open(movers, axis.side));
            }
            self.changes.clear();
            if stop.waiters > 0 {
                note_waits(&self.lines, schedule, node, &mut self.changes);
            }
            match stop.delivered {
                0 => {}
                1 => self.changes.push((stop.last_delivery + 1, 1)),
                count => {
                    let sharing = &in_turn[in_turn.partition_point(|&(at, ..)| at < node)..]
                        [..count as usize];
                    self.changes.extend(sharing.iter().map(|&(_, time, ..)| (time + 1, 1)));
                }
            }
            record = self.examine(node, record, is_regular);
        }
        let mut shared = self.record.lock().unwrap_or_else(PoisonError::into_inner);
        *shared = record.higher(*shared);
        self.stops.fill(Stop::default());
        self.hopeful = hopeful;
    }

    /// Sets `bounds` to no less than the most packets that each processor of a line ever holds, and
    /// returns the highest.
    #[inline(always)]
    fn bound(&mut self, origin: u32, schedule: &Schedule) -> u32 {
        let (axis, traffic) = (self.lines.axis, self.lines.traffic(schedule));
        self.bounds.resize(self.stops.len(), 0);
        for (position, (bound, stop)) in self.bounds.iter_mut().zip(&self.stops).enumerate() {
            *bound = stop.waiters + stop.delivered + traffic.at(position as u32);
        }
        for run in self.earlier {
            // A step along this line moves to another line of the earlier axis, at the same position.
            let (across, position) = (run.lines.axis, run.lines.axis.position(origin));
            let pitch =
                if axis.stride < across.stride { axis.stride } else { axis.stride / across.side };
            let crossed = &run.traffic[across.line(origin) as usize..];
            add(
                &mut self.bounds,
                crossed,
                pitch.max(1),
                #[inline(always)]
                |it| it.at(position),
            );
        }
        for others in [self.residents, self.waiters, self.held] {
            let others = others.get(origin as usize..).unwrap_or_default();
            add(
                &mut self.bounds,
                others,
                axis.stride,
                #[inline(always)]
                |&more| more,
            );
        }
        self.bounds.iter().fold(0, |highest, &bound| bound.max(highest))
    }

    /// By position: how the windows of all directions overlap, with that of the last delivery.
    fn overlaps(&mut self, origin: u32, schedule: &Schedule) -> Vec<Overlap> {
        let (axis, (pairs, delivery)) = (self.lines.axis, self.windows.as_chunks_mut::<2>());
        let nodes = (0..axis.side).map(|position| origin + position * axis.stride);
        let earlier =
            self.earlier.iter().map(|run| nodes.clone().map(|it| run.windows_at(it)).collect());
        for (columns, windows) in
            pairs.iter_mut().zip(earlier.chain([windows::of_line(&self.lines, schedule)]))
        {
            (0..2).for_each(|way| columns[way].fill(windows.iter().map(|both| both[way])));
        }
        let stays =
            |stop: &Stop| [stop.last_delivery + 1, if stop.delivered > 0 { u32::MAX } else { 0 }];
        delivery[0].fill(self.stops.iter().map(stays));
        windows::overlaps(&self.windows)
    }

    /// No fewer than a processor holds besides those in windows.
    #[inline]
    fn parked(&self, node: u32, stop: Stop) -> u32 {
        let at_node = |counts: &[u32]| counts.get(node as usize).copied().unwrap_or(0);
        let others = at_node(self.residents) + at_node(self.waiters) + at_node(self.held);
        others + stop.waiters + stop.delivered.saturating_sub(1)
    }

    /// The record, or this processor's peak if that is higher. `changes` has those of the last axis.
    fn examine(&mut self, node: u32, record: Peak, is_regular: bool) -> Peak {
        let at_node = |counts: &[u32]| counts.get(node as usize).copied().unwrap_or(0);
        let residents = at_node(self.residents);
        let Lines { departure, packets, .. } = self.lines;
        if at_node(self.held) > 0 {
            let releases =
                packets.iter(departure.queue, node).map(|it| departure.releases[it as usize]);
            self.changes
                .extend(releases.filter(|&it| it > 0).flat_map(|it| [(1, 1), (it + 1, -1)]));
        }
        let mut inflows = Inflows::new();
        add_inflows(&self.lines, &mut self.cursors, node, &mut inflows);

        // Most fall short even if the earlier axes, which are dear to ask, bring all that they can.
        let traffic = |run: &AxisRun| {
            run.traffic[run.lines.axis.line(node) as usize].at(run.lines.axis.position(node))
        };
        let (mut most, mut loose) = (residents + at_node(self.waiters), SmallVec::<[_; 8]>::new());
        if is_regular {
            let windows = self.earlier.iter().flat_map(|run| run.windows_at(node));
            for [first, last] in windows.filter(|[first, last]| first <= last) {
                loose.extend([(first, 1), (last + 1, -1)]);
            }
        } else {
            most += self.earlier.iter().map(traffic).sum::<u32>();
        }
        loose.extend_from_slice(&self.changes);
        if highest(node, most, &mut loose, &inflows, record) == record {
            return record;
        }
        self.effort += 1;
        for (run, cursors) in self.earlier.iter().zip(&mut self.others) {
            let line = run.lines.axis.line(node);
            let open = |movers: &Vec<Mover>| {
                let mut cursor = Cursor::default();
                cursor.open(movers, run.lines.axis.side);
                cursor
            };
            let open = || Box::new(run.schedule(line).0.each_ref().map(open));
            add_inflows(
                &run.lines,
                cursors[line as usize].get_or_insert_with(open),
                node,
                &mut inflows,
            );
            if at_node(self.waiters) > 0 {
                note_waits(&run.lines, run.schedule(line), node, &mut self.changes);
            }
        }
        highest(node, residents, &mut self.changes, &inflows, record)
    }
}

/// Adds to each bound a term for one of `items`, which are `stride` apart.
#[inline(always)]
fn add<T>(bounds: &mut [u32], items: &[T], stride: u32, term: impl Fn(&T) -> u32) {
    let add = |(bound, item): (&mut u32, &T)| *bound += term(item);
    match stride {
        1 => bounds.iter_mut().zip(items).for_each(add),
        _ => bounds.iter_mut().zip(items.iter().step_by(stride as usize)).for_each(add),
    }
}

/// Adds the directions along one line from which any packet arrives.
#[inline(always)]
fn add_inflows<'a>(
    lines: &Lines,
    cursors: &'a mut [Cursor; 2],
    node: u32,
    inflows: &mut Inflows<'a>,
) {
    for (minus, cursor) in cursors.iter_mut().enumerate() {
        let entrance = lines.entrance(lines.axis.position(node), minus == 1);
        cursor.seek(entrance);
        if let (seat, Some(taken)) = (lines.axis.side - entrance, cursor.span()) {
            let (first, end) = (taken.start.saturating_sub(seat), taken.end - seat);
            inflows.push(Inflow { cursor, seat, first, end });
        }
    }
}

/// Adds the beginning and end of each wait at `node` for a link of this line.
fn note_waits(lines: &Lines, schedule: &Schedule, node: u32, changes: &mut Vec<(u32, i32)>) {
    for (movers, minus) in schedule.0.iter().zip([false, true]) {
        let start = lines.oriented(lines.axis.position(node), minus);
        let joining = movers[movers.partition_point(|mover| mover.start < start)..]
            .iter()
            .take_while(|mover| mover.start == start);
        for mover in joining.filter(|mover| mover.filled_seat != mover.first_seat) {
            let after = |seat: u32| seat + start + 1 - lines.axis.side;
            changes.extend([(after(mover.first_seat), 1), (after(mover.filled_seat), -1)]);
        }
    }
}

/// The record, or if it is higher, the peak of `parked` packets with their changes and the inflows.
fn highest(
    node: u32,
    mut parked: u32,
    changes: &mut [(u32, i32)],
    inflows: &[Inflow],
    mut record: Peak,
) -> Peak {
    changes.sort_unstable();
    let mut begins = 1;
    for &(ends, change) in changes.iter().chain(&[(u32::MAX, 0)]) {
        if begins < ends && parked + inflows.len() as u32 >= record.packets {
            record = record.higher(Peak { packets: parked, step: begins, node });
            record = busiest(node, parked, begins..ends, inflows, record);
        }
        (parked, begins) = (parked.wrapping_add_signed(change), ends);
    }
    record
}

/// Like [`highest`], over steps in which `parked` does not change.
fn busiest(
    node: u32,
    parked: u32,
    steps: std::ops::Range<u32>,
    inflows: &[Inflow],
    mut record: Peak,
) -> Peak {
    let mut step = steps.start;
    while step < steps.end {
        let needed =
            (record.packets + u32::from(step > record.step)).saturating_sub(parked).max(1) as usize;
        let (mut flowing, mut next) = (0, u32::MAX);
        for inflow in inflows {
            let is_later = inflow.first >= step + 64;
            flowing += usize::from(!is_later & (step < inflow.end));
            next = next.min(if is_later { inflow.first } else { u32::MAX });
        }
        if flowing < needed {
            step = next;
            continue;
        }
        let mut at_least = [0; 2 * MOST_AXES + 1];
        at_least[0] = !0 >> 64u32.saturating_sub(steps.end - step);
        for (seen, inflow) in inflows.iter().enumerate() {
            let arrivals = inflow.cursor.taken(step + inflow.seat);
            (0..=seen).rev().for_each(|count| at_least[count + 1] |= at_least[count] & arrivals);
        }
        if let Some(count) = (needed..=inflows.len()).rev().find(|&count| at_least[count] != 0) {
            record = record.higher(Peak {
                packets: parked + count as u32,
                step: step + at_least[count].trailing_zeros(),
                node,
            });
        }
        step += 64;
    }
    record
}
