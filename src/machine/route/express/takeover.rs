//! A route that has started, but has not taken a step, as a departure.

use super::{Departure, rank_lanes};
use crate::ir::{Kind, Stmt};
use crate::machine::kernel::{Batch, Effects, LANES, Offers};
use crate::machine::route::Router;
use crate::machine::route::plan::{Motion, Priority};
use crate::machine::route::traveller::Site;
use crate::machine::world::World;

/// Each line keeps a timetable, so packets may wait only for this many times the diameter.
const LONGEST_WAIT: u64 = 16;
/// A `wait` may be tested this often, on average, before its end is given up as unforeseeable.
const MOST_TESTS: usize = 3;

impl Router {
    /// `None` unless every message is at the route's `toward`, or waits just before it. The router
    /// is left as it is.
    pub(super) fn take_over(&mut self, world: &mut World) -> Option<Departure> {
        let &[index] = &self.running[..] else { return None };
        (self.routes[index].untried.take()? == world.state.now).then_some(())?;
        let (route, travellers) = (&self.routes[index], &self.travellers);
        let plan = &*route.plan;
        let sites = &travellers.sites[route.first_site..][..plan.stages.len()];
        let (toward, wait) = match sites {
            [toward] => (toward, None),
            [wait, toward] if matches!(wait.stage.motion, Motion::Wait { .. }) => {
                (toward, Some(wait))
            }
            _ => return None,
        };
        let may_wait =
            plan.map.kind != Kind::Hypercube && plan.itinerary.stops[toward.stop].live.is_empty();
        let waits_once =
            plan.route.body.iter().filter(|it| matches!(it, Stmt::Travel(_))).count() == 2;
        (plan.is_foreseeable && (wait.is_none() || may_wait && waits_once)).then_some(())?;
        let mut departure = Departure::blank(world, plan, index)?;
        departure.count = route.under_way;
        departure.is_worthwhile(world).then_some(())?;
        self.asking.iter().for_each(|&it| departure.targets[it as usize] = travellers[it].target);
        if let Some(wait) = wait {
            let now = world.state.now;
            let foreseen = self.foresee(world, [wait, toward], &mut departure);
            world.state.now = now;
            foreseen?;
        }

        let packets: Vec<u32> = departure.packets().map(|(packet, _)| packet).collect();
        departure.in_order = packets.iter().all(|&packet| travellers[packet].serial == packet);
        let (Some((ranks, _)), mut effects) = (&mut departure.ranks, Effects::default()) else {
            return Some(departure);
        };
        for packets in packets.chunks(LANES) {
            let run = |batch: &mut Batch, priority: &Priority, left| {
                travellers.load(batch, &priority.kernel, toward, packets);
                batch.set(&priority.kernel, priority.left, std::iter::repeat(left));
                batch.run(&priority.kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
                effects.failures.is_empty().then_some(())
            };
            let note = |lane: usize, rank| ranks[packets[lane] as usize] = rank;
            Batch::with(|batch| rank_lanes(plan, batch, run, note))?;
        }
        Some(departure)
    }

    /// Finds when each sleeper sets out and where for, by turning the clock forward.
    fn foresee(
        &self,
        world: &mut World,
        [wait, toward]: [&Site; 2],
        departure: &mut Departure,
    ) -> Option<()> {
        let (kernel, start, mut effects) =
            (&wait.plan.itinerary, world.state.now, Effects::default());
        let (mut sleepers, mut tests) = (self.sleepers.clone(), MOST_TESTS * departure.count);
        let horizon = start + LONGEST_WAIT * u64::from(wait.plan.map.diameter + 1);
        departure.releases = vec![0; departure.targets.len()];
        while let Some((alarm, packets)) = sleepers.pop_first() {
            tests =
                tests.checked_sub(packets.len()).filter(|_| start < alarm && alarm <= horizon)?;
            world.state.now = alarm;
            for packets in packets.chunks(LANES) {
                Batch::with(|batch| {
                    self.travellers.load(batch, kernel, wait, packets);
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
                    (effects.failures.is_empty() && batch.stopped.len() == packets.len())
                        .then_some(())
                })?;
            }
        }
        Some(())
    }

    /// Forgets the messages of a route that was taken over.
    pub(super) fn dismiss(&mut self, world: &mut World, departure: &Departure) {
        let routed = &mut world.state.packets_mut().routed;
        departure.packets().for_each(|(packet, _)| routed[packet as usize] = false);
        self.asking.clear();
        self.sleepers.clear();
        self.presence.forget();
        self.presence.forget_sleepers();
    }
}
