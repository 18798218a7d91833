//! A route that has started, but has not taken a step, as a departure.

use super::{Departure, NOT_ALONE, rank_lanes};
use crate::ir::Stmt;
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::executor::require;
use crate::machine::rules::{BATCH, Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::{Motion, Priority};
use crate::machine::verbs::route::traveller::Site;

const UNFORESEEABLE: &str = "its `wait` does not end at a near step that is known beforehand";

/// Each line keeps a timetable, so packets may wait only for this many times the diameter.
const LONGEST_WAIT: Threshold = Threshold::new(16, 2);
/// A `wait` may be tested this often, on average, before its end is given up as unforeseeable.
const MOST_TESTS: Threshold = Threshold::new(3, 1);

/// Every message must be at the route's `toward`, or wait just before it. The router is left as it is.
pub fn departure_of(
    router: &Router,
    world: &mut World,
    index: usize,
) -> Result<Departure, Refusal> {
    require(router.routes.running == [index], NOT_ALONE)?;
    let (route, travellers) = (&router.routes[index], &router.travellers);
    let plan = &*route.plan;
    let sites = &travellers.sites[route.first_site..][..plan.stops.len()];
    let (toward, wait) = match sites {
        [toward] => (toward, None),
        [wait, toward] if matches!(wait.at.motion, Motion::Wait { .. }) => (toward, Some(wait)),
        _ => return refuse("it travels more than once"),
    };
    let may_wait = plan.map.topology.is_grid() && plan.itinerary.stops[toward.stop].live.is_empty();
    let waits_once = plan.route.body.iter().filter(|it| matches!(it, Stmt::Travel(_))).count() == 2;
    require(plan.is_foreseeable, "it draws, or looks at a queue, after setting out")?;
    require(wait.is_none() || may_wait && waits_once, UNFORESEEABLE)?;
    let mut departure = Departure::blank(world, plan, index)?;
    departure.count = route.under_way;
    departure.check_worthwhile(world)?;
    router.asking.iter().for_each(|&it| departure.targets[it as usize] = travellers[it].target);
    if let Some(wait) = wait {
        let now = world.state.now;
        let foreseen = foresee(router, world, [wait, toward], &mut departure);
        world.state.now = now;
        require(foreseen.is_some(), UNFORESEEABLE)?;
    }

    let packets: Vec<u32> = departure.packets().map(|(packet, _)| packet).collect();
    departure.in_order = packets.iter().all(|&packet| travellers[packet].serial == packet);
    let (Some((ranks, _)), mut effects) = (&mut departure.ranks, Effects::default()) else {
        return Ok(departure);
    };
    for packets in packets.chunks(BATCH.get()) {
        let run = |batch: &mut Batch, priority: &Priority, left| {
            travellers.load(batch, &priority.kernel, toward, packets);
            batch.set(&priority.kernel, priority.left, std::iter::repeat(left));
            batch.run(&priority.kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            effects.failures.is_empty().then_some(())
        };
        let note = |lane: usize, rank| ranks[packets[lane] as usize] = rank;
        let ranked = Batch::with(|batch| rank_lanes(plan, batch, run, note));
        require(ranked.is_some(), "its priority is too large, or may fail")?;
    }
    Ok(departure)
}

/// Finds when each sleeper sets out and where for, by turning the clock forward.
fn foresee(
    router: &Router,
    world: &mut World,
    [wait, toward]: [&Site; 2],
    departure: &mut Departure,
) -> Option<()> {
    let (kernel, start, mut effects) = (&wait.plan.itinerary, world.state.now, Effects::default());
    let (mut sleepers, mut tests) =
        (router.sleepers.by_alarm.clone(), MOST_TESTS.get() * departure.count);
    let horizon = start + LONGEST_WAIT.get() as u64 * u64::from(wait.plan.map.diameter + 1);
    departure.releases = vec![0; departure.targets.len()];
    while let Some((alarm, packets)) = sleepers.pop_first() {
        tests = tests.checked_sub(packets.len()).filter(|_| start < alarm && alarm <= horizon)?;
        world.state.now = alarm;
        for packets in packets.chunks(BATCH.get()) {
            Batch::with(|batch| {
                router.travellers.load(batch, kernel, wait, packets);
                batch.resume(
                    kernel,
                    wait.stop,
                    &mut world.read_only_env(Offers::NONE, &mut effects),
                );
                for &(lane, stop) in &batch.stopped {
                    let (packet, target) =
                        (packets[lane as usize], batch.output(kernel, 0)[lane as usize]);
                    if stop as usize == toward.stop {
                        departure.targets[packet as usize] = target as u32;
                        departure.releases[packet as usize] = (alarm - start) as u32;
                    } else {
                        sleepers.entry(alarm + 1).or_default().push(packet);
                    }
                }
                (effects.failures.is_empty() && batch.stopped.len() == packets.len()).then_some(())
            })?;
        }
    }
    Some(())
}

/// Forgets the messages of a route that was taken over.
pub fn dismiss(router: &mut Router, world: &mut World, departure: &Departure) {
    let routed = &mut world.state.packets_mut().routed;
    departure.packets().for_each(|(packet, _)| routed[packet as usize] = false);
    router.asking.clear();
    router.sleepers.clear();
}
