//! A whole route on a grid, one axis after the other.
//!
//! Every packet takes the axes in the same order, so traffic along one axis never delays traffic
//! along an earlier one, and each line can be scheduled by itself, in cache and on any thread.

use super::line::{Lines, Schedule, Traffic, Trip};
use super::peak::{self, Search};
use super::track::Sweep;
use super::{Arrival, Departure, Peak, STAYS};
use crate::ir::Leg;
use crate::machine::route::map::Map;
use crate::machine::world::World;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

/// The lines along an axis are cut into at most this many tasks, each of this many packets or more.
const MOST_TASKS: usize = 16;
const SMALLEST_TASK: usize = 1 << 13;

/// The lines along one axis.
pub struct Stage<'a> {
    pub lines: Lines<'a>,
    /// What each task of the stage before handed on. The first stage reads the queues instead.
    pub inbound: Vec<Sorted>,
    // Filled in for all but the last stage.
    pub traffic: Vec<Traffic>,
    /// Made again for the few lines that the search for the longest queue asks about.
    pub schedules: Vec<OnceLock<Schedule>>,
}

/// Trips in order of the line that they take next.
pub struct Sorted {
    trips: Vec<Trip>,
    offsets: Vec<u32>,
}

/// Scratch space for one line.
#[derive(Default)]
pub struct Bench {
    pub trips: Vec<Trip>,
    pub schedule: Schedule,
    pub sweep: Sweep,
}

/// What one task of a stage but the last found.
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
    let (mut stages, mut inbound, mut waiters, mut hops) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (leg, next) in earlier.iter().zip(&legs[1..]) {
        let mut stage =
            Stage { lines: lines(leg), inbound, traffic: Vec::new(), schedules: Vec::new() };
        let run = |task| stage.hand_on(world, task, &lines(next));
        let handovers = each_task(stage.tasks(MOST_TASKS), run)?;
        inbound = Vec::new();
        for handover in handovers {
            inbound.push(handover.sorted);
            stage.traffic.extend(handover.traffic);
            hops += handover.hops;
            waiters.resize(if handover.waits.is_empty() { waiters.len() } else { size }, 0);
            handover.waits.into_iter().for_each(|(node, most)| waiters[node as usize] += most);
        }
        stage.schedules.resize_with(stage.traffic.len(), OnceLock::new);
        stages.push(stage);
    }

    let stage = Stage { lines: lines(last), inbound, traffic: Vec::new(), schedules: Vec::new() };
    let record = Mutex::new(Peak { packets: floor, step: 0, node: 0 });
    // The longest queue is usually near the middle, and once it is known few others need a look.
    // Each task has cursors of its own to open, so there are few. The outcome is the same however many.
    let mut tasks = stage.tasks(2 * rayon::current_num_threads());
    let middle = tasks.len() / 2;
    tasks.rotate_left(middle);
    let finish = |task: Range<u32>| {
        let (mut bench, mut arrival) = (Bench::default(), Arrival::default());
        let mut search = Search::new(&stages, stage.lines, residents, &waiters, &record);
        for line in task {
            (!world.settings.is_interrupted()).then_some(())?;
            stage.gather(line, &mut bench.trips);
            if !bench.trips.is_empty() {
                let Bench { trips, schedule, sweep } = &mut bench;
                arrival.hops += stage.lines.run(trips, schedule, sweep, |position, most| {
                    search.note_waiters(position, most)
                })?;
            } else {
                bench.schedule.0.iter_mut().for_each(Vec::clear);
            }
            search.along(line, &bench.trips, &bench.schedule, &mut arrival);
        }
        Some(arrival)
    };
    let mut arrival = Arrival { hops, ..Arrival::default() };
    for mut part in each_task(tasks, finish)? {
        (arrival.steps, arrival.hops) = (arrival.steps.max(part.steps), arrival.hops + part.hops);
        arrival.in_turn.append(&mut part.in_turn);
    }
    Some(Arrival { peak: record.into_inner().ok()?, ..arrival })
}

fn each_task<T: Send>(
    tasks: Vec<Range<u32>>,
    run: impl Fn(Range<u32>) -> Option<T> + Sync + Send,
) -> Option<Vec<T>> {
    match tasks.len() {
        1 => tasks.into_iter().map(run).collect(),
        _ => tasks.into_par_iter().with_max_len(1).map(run).collect(),
    }
}

impl Stage<'_> {
    fn tasks(&self, most: usize) -> Vec<Range<u32>> {
        let lines = self.lines.packets.loads.len() as u32 / self.lines.axis.side;
        let length =
            lines.div_ceil((self.lines.departure.count / SMALLEST_TASK).clamp(1, most) as u32);
        (0..lines).step_by(length as usize).map(|first| first..lines.min(first + length)).collect()
    }

    /// The trips that take a line, in order of position. Returns whether all start at once, each
    /// from its own processor.
    pub fn gather(&self, line: u32, trips: &mut Vec<Trip>) -> bool {
        trips.clear();
        for Sorted { trips: all, offsets } in &self.inbound {
            trips.extend_from_slice(
                &all[offsets[line as usize] as usize..offsets[line as usize + 1] as usize],
            );
        }
        let (Lines { departure, packets, axis, .. }, mut apart) =
            (self.lines, self.inbound.is_empty());
        if self.inbound.is_empty() {
            let origin = axis.origin(line);
            for node in (0..axis.side).map(|position| origin + position * axis.stride) {
                let before = trips.len();
                for packet in packets.iter(departure.queue, node) {
                    let target = departure.targets[packet as usize];
                    if target != STAYS {
                        trips.push(Trip { packet, node, target, time: 0 });
                    }
                }
                apart &= trips.len() <= before + 1;
            }
        }
        apart
    }

    fn hand_on(&self, world: &World, task: Range<u32>, next: &Lines) -> Option<Handover> {
        let (axis, mut bench) = (self.lines.axis, Bench::default());
        let (mut hops, mut traffic, mut waits) = (0, Vec::new(), Vec::new());
        let size = self.lines.packets.loads.len();
        let mut done = Vec::with_capacity(
            self.lines.departure.count * task.len() / (size / axis.side as usize),
        );
        for line in task {
            (!world.settings.is_interrupted()).then_some(())?;
            let Bench { trips, schedule, sweep } = &mut bench;
            let (made, passing) = if self.gather(line, trips) {
                self.lines.run_freely(trips)
            } else {
                let note =
                    |position, most| waits.push((axis.origin(line) + position * axis.stride, most));
                (self.lines.run(trips, schedule, sweep, note)?, self.lines.traffic(schedule))
            };
            hops += made;
            traffic.push(passing);
            done.extend_from_slice(trips);
        }

        let mut offsets = vec![0; size / next.axis.side as usize + 2];
        let lines: Vec<u32> = done.iter().map(|trip| next.axis.line(trip.node)).collect();
        lines.iter().for_each(|&line| offsets[line as usize + 2] += 1);
        (1..offsets.len()).for_each(|line| offsets[line] += offsets[line - 1]);
        let mut trips = vec![Trip::default(); done.len()];
        for (&trip, line) in done.iter().zip(lines) {
            let next = &mut offsets[line as usize + 1];
            trips[*next as usize] = trip;
            *next += 1;
        }
        Some(Handover { sorted: Sorted { trips, offsets }, hops, traffic, waits })
    }

    pub fn schedule(&self, line: u32) -> &Schedule {
        self.schedules[line as usize].get_or_init(|| {
            let Bench { mut trips, mut schedule, mut sweep } = Bench::default();
            self.gather(line, &mut trips);
            self.lines.run(&mut trips, &mut schedule, &mut sweep, |_, _| {});
            schedule
        })
    }
}
