//! A whole route on a grid, one axis after the other.
//!
//! Every packet takes the axes in the same order, so traffic along one axis never delays traffic
//! along an earlier one, and each line can be scheduled by itself, in cache and on any thread.

use super::line::{Lines, Schedule, Traffic};
use super::peak::{self, Search};
use super::track::Seating;
use super::trips::{Trip, Trips};
use super::windows::{self, Window};
use super::{Arrival, Departure, Peak, STAYS};
use crate::ir::Leg;
use crate::ir::{Axis, Map};
use crate::machine::base::counting::Grouped;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use fearless_simd::Level;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

/// The lines along an axis are cut into at most this many tasks, each of this many packets or more.
const MOST_TASKS: usize = 16;
const SMALLEST_TASK: Threshold = Threshold::new(1 << 13, 2);

/// The lines along one axis.
pub struct AxisRun<'a> {
    pub lines: Lines<'a>,
    /// What each task of the axis before handed on. The first axis reads the queues instead.
    pub inbound: Vec<Sorted>,
    // Filled in for all but the last axis.
    pub traffic: Vec<Traffic>,
    /// Made again for the few lines that the search for the longest queue asks about.
    pub schedules: Vec<OnceLock<Schedule>>,
    pub windows: Vec<OnceLock<Vec<[Window; 2]>>>,
}

/// Trips by the line that they take next.
pub type Sorted = Grouped<Trip>;

/// Scratch space for one line.
#[derive(Default)]
pub struct Scratch {
    pub trips: Trips,
    /// The same, on their way from the axis before.
    inbound: Vec<Trip>,
    pub schedule: Schedule,
    pub seating: Seating,
}

/// What one task of a axis but the last found.
struct Handover {
    sorted: Sorted,
    hops: u64,
    traffic: Vec<Traffic>,
    /// Processors, with the most packets that may wait there at once for one link.
    waits: Vec<(u32, u32)>,
}

/// `residents` are by processor: the packets that take no part. It may be empty if there are none.
pub fn solve<'a>(
    world: &World,
    departure: &Departure,
    map: &Map,
    legs: &'a [Leg],
    residents: &[u32],
    floor: u32,
) -> Option<Arrival> {
    let (packets, size) = (&*world.state.packets, world.program().topology.size());
    let lines = |leg: &'a Leg| Lines { departure, packets, axis: &map.axes[leg.axis], leg };
    let (last, earlier) = legs.split_last().filter(|_| legs.len() <= peak::MOST_AXES)?;
    let (mut runs, mut inbound, mut waiters, mut hops) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (leg, next) in earlier.iter().zip(&legs[1..]) {
        let mut axis_run = AxisRun::new(lines(leg), inbound);
        let run = |task| axis_run.hand_on(world, task, &lines(next));
        let handovers = each_task(axis_run.tasks(MOST_TASKS), run);
        inbound = Vec::new();
        for handover in handovers {
            let handover = handover?;
            inbound.push(handover.sorted);
            axis_run.traffic.extend(handover.traffic);
            hops += handover.hops;
            waiters.resize(if handover.waits.is_empty() { waiters.len() } else { size }, 0);
            handover.waits.into_iter().for_each(|(node, most)| waiters[node as usize] += most);
        }
        axis_run.schedules.resize_with(axis_run.traffic.len(), OnceLock::new);
        axis_run.windows.resize_with(axis_run.traffic.len(), OnceLock::new);
        runs.push(axis_run);
    }

    let axis_run = AxisRun::new(lines(last), inbound);
    let mut held = vec![0; if departure.releases.is_empty() { 0 } else { size }];
    for (packet, _) in (0..).zip(&departure.releases).filter(|(_, release)| **release > 0) {
        held[packets.node(packet) as usize] += 1;
    }
    let record = Mutex::new(Peak { packets: floor, step: 0, node: 0 });
    // The longest queue is usually near the middle, and once it is known few others need a look.
    // Each task has cursors of its own to open, so there are few. The outcome is the same however many.
    let mut tasks = axis_run.tasks(2 * rayon::current_num_threads());
    let middle = tasks.len() / 2;
    tasks.rotate_left(middle);
    let finish = |task: Range<u32>| {
        let (mut scratch, mut arrival) = (Scratch::default(), Arrival::default());
        let mut search = Search::new(&runs, axis_run.lines, [residents, &waiters, &held], &record);
        for line in task {
            (!world.settings.is_interrupted()).then_some(())?;
            axis_run.gather(line, &mut scratch);
            if scratch.trips.len() > 0 {
                let Scratch { trips, schedule, seating, .. } = &mut scratch;
                arrival.hops +=
                    axis_run.lines.run(trips, schedule, seating, |position, most| {
                        search.note_waiters(position, most)
                    })?;
            } else {
                scratch.schedule.0.iter_mut().for_each(Vec::clear);
            }
            search.along(line, &scratch.trips, &scratch.schedule, &mut arrival);
        }
        Some(arrival)
    };
    let mut arrival = Arrival { hops, ..Arrival::default() };
    for part in each_task(tasks, finish) {
        let mut part = part?;
        (arrival.steps, arrival.hops) = (arrival.steps.max(part.steps), arrival.hops + part.hops);
        arrival.in_turn.append(&mut part.in_turn);
        arrival.times.append(&mut part.times);
    }
    Some(Arrival { peak: record.into_inner().ok()?, ..arrival })
}

impl<'a> AxisRun<'a> {
    fn new(lines: Lines<'a>, inbound: Vec<Sorted>) -> Self {
        Self { lines, inbound, traffic: Vec::new(), schedules: Vec::new(), windows: Vec::new() }
    }

    fn tasks(&self, most: usize) -> Vec<Range<u32>> {
        let lines = self.lines.packets.loads.len() as u32 / self.lines.axis.side;
        let length = lines
            .div_ceil((self.lines.departure.count / SMALLEST_TASK.get()).clamp(1, most) as u32);
        (0..lines).step_by(length as usize).map(|first| first..lines.min(first + length)).collect()
    }

    /// The trips that take a line, in order of position. Returns whether all start at once, each
    /// from its own processor.
    pub fn gather(&self, line: u32, Scratch { trips, inbound, .. }: &mut Scratch) -> bool {
        let Lines { departure, packets, axis, .. } = self.lines;
        inbound.clear();
        for sorted in &self.inbound {
            inbound.extend_from_slice(sorted.with_keys(line as usize..line as usize + 1));
        }
        trips.fill(inbound);
        if !self.inbound.is_empty() {
            return false;
        }
        let origin = axis.origin(line);
        let nodes = (0..axis.side).map(|position| origin + position * axis.stride);
        packets.list_all(departure.queue, nodes, &mut trips.packets, &mut trips.nodes);
        trips.targets.extend(trips.packets.iter().map(|&it| departure.targets[it as usize]));
        trips.times.resize(trips.len(), 0);
        if trips.targets.contains(&STAYS) {
            inbound.extend(trips.iter().filter(|trip| trip.target != STAYS));
            trips.fill(inbound);
        }
        if !departure.releases.is_empty() {
            let release =
                |(time, &packet): (&mut u32, &u32)| *time = departure.releases[packet as usize];
            trips.times.iter_mut().zip(&trips.packets).for_each(release);
            return false;
        }
        trips.nodes.iter().zip(trips.nodes.iter().skip(1)).fold(true, |all, (a, b)| all & (a != b))
    }

    fn hand_on(&self, world: &World, task: Range<u32>, next: &Lines) -> Option<Handover> {
        let (axis, mut scratch) = (self.lines.axis, Scratch::default());
        let (mut hops, mut traffic, mut waits) = (0, Vec::new(), Vec::new());
        let size = self.lines.packets.loads.len();
        let share = self.lines.departure.count * task.len() / (size / axis.side as usize);
        let mut done = Trips::default();
        done.columns().into_iter().for_each(|column| column.reserve(share));
        for line in task {
            (!world.settings.is_interrupted()).then_some(())?;
            let are_apart = self.gather(line, &mut scratch);
            let Scratch { trips, schedule, seating, .. } = &mut scratch;
            let (made, passing) = if are_apart {
                self.lines.run_freely(trips, seating)
            } else {
                let note =
                    |position, most| waits.push((axis.origin(line) + position * axis.stride, most));
                (self.lines.run(trips, schedule, seating, note)?, self.lines.traffic(schedule))
            };
            hops += made;
            traffic.push(passing);
            done.append(trips);
        }

        let mut lines = vec![0; done.len()];
        vectorised!(Level::new(), _simd => next.axis.for_all(&mut lines, &done.nodes, Axis::line));
        let mut sorted = Sorted::default();
        let keyed = lines.iter().map(|&line| line as usize).zip(done.iter());
        sorted.sort(size / next.axis.side as usize, keyed);
        Some(Handover { sorted, hops, traffic, waits })
    }

    pub fn schedule(&self, line: u32) -> &Schedule {
        self.schedules[line as usize].get_or_init(|| self.run_again(line))
    }

    #[inline]
    pub fn windows_at(&self, node: u32) -> [Window; 2] {
        let (line, position) = (self.lines.axis.line(node), self.lines.axis.position(node));
        let make = || match self.schedules[line as usize].get() {
            Some(schedule) => windows::of_line(&self.lines, schedule),
            None => windows::of_line(&self.lines, &self.run_again(line)),
        };
        self.windows[line as usize].get_or_init(make)[position as usize]
    }

    fn run_again(&self, line: u32) -> Schedule {
        let mut scratch = Scratch::default();
        self.gather(line, &mut scratch);
        self.lines.run(&mut scratch.trips, &mut scratch.schedule, &mut scratch.seating, |_, _| {});
        scratch.schedule
    }
}
