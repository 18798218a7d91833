//! The targets of a plain route, found without starting it.

use super::{Departure, rank_lanes};
use crate::ir::{Feature, Features, Word};
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;

use crate::machine::rules::{BATCH, Batch, Effects, Kernel, LANES, Offers};
use crate::machine::state::World;

use crate::machine::verbs::route::plan::RoutePlan;
use crate::machine::verbs::route::rank::Rank;

/// The handles that one task covers.
const TASK: Threshold = Threshold::new(64 * LANES, 3);

/// All that a plain itinerary has.
const PLAIN: Features =
    Features::of(&[Feature::Loop, Feature::ReadPacket, Feature::ReadQueue, Feature::Toward]);

/// What one task found out about its packets.
struct Found {
    count: usize,
    in_order: bool,
    moves: bool,
}

impl Departure {
    /// `None` if the route's start might fail, or leaves anything to remember.
    pub(super) fn prepare(world: &World, plan: &RoutePlan, route: usize) -> Option<Self> {
        let is_plain = matches!(&plan.itinerary.stops[..], [stop] if stop.live.is_empty());
        if !is_plain || plan.needs.beyond(PLAIN).is_some() || plan.itinerary.onward(0).goes_on {
            return None;
        }
        let mut this = Self { words: plan.stops[0].words, ..Self::blank(world, plan, route).ok()? };
        let ranks = this.ranks.iter_mut().flat_map(|(ranks, _)| ranks.chunks_mut(TASK.get()));
        let shares = ranks.chain(std::iter::repeat_with(Default::default));
        let share = |(task, (targets, ranks))| {
            find_targets(world, plan, (task * TASK.get()) as u32, targets, ranks)
        };
        let tasks = this.targets.chunks_mut(TASK.get()).zip(shares).enumerate().collect();
        let findings: Vec<Found> = each_task(tasks, share).into_iter().collect::<Option<_>>()?;
        this.count = findings.iter().map(|share| share.count).sum();
        this.in_order = findings.iter().all(|share| share.in_order);
        this.check_worthwhile(world).ok()?;
        findings.iter().any(|share| share.moves).then_some(this)
    }
}

/// Fills in the targets, and the ranks unless that is empty, of the handles from `first` on.
fn find_targets(
    world: &World,
    plan: &RoutePlan,
    first: u32,
    targets: &mut [u32],
    ranks: &mut [Rank],
) -> Option<Found> {
    let (packets, route, priority) = (&*world.state.packets, &plan.route, &plan.stops[0].priority);
    let everywhere = route.domain.len() == packets.loads.len();
    let (mut share, mut effects) =
        (Found { count: 0, in_order: true, moves: false }, Effects::default());
    let mut picked = Vec::with_capacity(LANES);
    Batch::with(|batch| {
        let mut run = |batch: &mut Batch, kernel: &Kernel, picked: &[u32], left: Word| {
            batch.begin(kernel, picked.iter().map(|&packet| packets.node(packet)));
            batch.set(kernel, route.packet, picked.iter().map(|&packet| packet.into()));
            batch.set(kernel, priority.left, std::iter::repeat(left));
            batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            effects.failures.is_empty().then_some(())
        };
        let end = first + targets.len() as u32;
        let lanes = BATCH.get();
        for start in (first..end).step_by(lanes) {
            let takes_part = |&packet: &u32| {
                packets.queue(packet) == Some(route.queue)
                    && (everywhere || route.domain.contains(packets.node(packet)))
            };
            picked.clear();
            picked.extend(start..end.min(start + lanes as u32));
            if !(everywhere && packets.are_all_in(route.queue, start, picked.len())) {
                picked.retain(takes_part);
            }
            if let Some(filter) = plan.filter.as_ref().filter(|_| !picked.is_empty()) {
                run(batch, filter, &picked, 0)?;
                let mut holds = batch.output(filter, 0).iter();
                picked.retain(|_| holds.next() != Some(&0));
            }
            if picked.is_empty() {
                continue;
            }
            run(batch, &plan.itinerary, &picked, 0)?;
            // The itinerary has no effects, so a packet that passes its `toward` by takes no part.
            if batch.stopped.len() < picked.len() {
                let mut travels = [false; LANES];
                batch.stopped.iter().for_each(|&(lane, _)| travels[lane as usize] = true);
                let mut travels = travels.iter();
                picked.retain(|_| travels.next() == Some(&true));
                if picked.is_empty() {
                    continue;
                }
                run(batch, &plan.itinerary, &picked, 0)?;
            }
            let (found, own) =
                (batch.output(&plan.itinerary, 0), &mut targets[(start - first) as usize..]);
            if picked.len() == lanes {
                own.iter_mut().zip(found).for_each(|(own, &target)| *own = target as u32);
                let serials = packets.serial[start as usize..][..lanes].iter();
                share.in_order &= serials.zip(&picked).fold(true, |all, (a, b)| all & (a == b));
            } else {
                for (&packet, &target) in picked.iter().zip(found) {
                    own[(packet - start) as usize] = target as u32;
                    share.in_order &= packets.serial_of(packet) == packet;
                }
            }
            share.moves = share.moves || found != batch.nodes();
            share.count += picked.len();
            if !ranks.is_empty() {
                let run = |batch: &mut Batch, left| run(batch, &priority.kernel, &picked, left);
                rank_lanes(plan, priority, batch, run, |lane, rank| {
                    ranks[(picked[lane] - first) as usize] = rank
                })?;
            }
        }
        Some(share)
    })
}
