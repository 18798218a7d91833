//! The targets of a plain route, found without starting it.

use super::{Departure, rank_lanes};
use crate::ir::Word;
use crate::machine::kernel::{Batch, Effects, Kernel, LANES, Offers};
use crate::machine::route::plan::{Plan, Priority};
use crate::machine::route::rank::Rank;
use crate::machine::tasks::each_task;
use crate::machine::world::World;

/// The handles that one task covers.
const TASK: usize = 64 * LANES;

/// What one task found out about its packets.
struct Survey {
    count: usize,
    in_order: bool,
    moves: bool,
}

impl Departure {
    /// `None` unless the route qualifies and its start cannot fail.
    pub fn prepare(world: &World, plan: &Plan, route: usize) -> Option<Self> {
        let is_plain = matches!(&plan.itinerary.stops[..], [stop] if stop.live.is_empty());
        let mut this =
            (is_plain && !plan.uses.random).then(|| Self::blank(world, plan, route))??;
        let ranks = this.ranks.iter_mut().flat_map(|(ranks, _)| ranks.chunks_mut(TASK));
        let shares = ranks.chain(std::iter::repeat_with(Default::default));
        let survey =
            |(task, (targets, ranks))| survey(world, plan, (task * TASK) as u32, targets, ranks);
        let tasks = this.targets.chunks_mut(TASK).zip(shares).enumerate().collect();
        let surveys: Vec<Survey> = each_task(tasks, survey).into_iter().collect::<Option<_>>()?;
        this.count = surveys.iter().map(|survey| survey.count).sum();
        this.in_order = surveys.iter().all(|survey| survey.in_order);
        (this.is_worthwhile(world) && surveys.iter().any(|survey| survey.moves)).then_some(this)
    }
}

/// Fills in the targets, and the ranks unless that is empty, of the handles from `first` on.
fn survey(
    world: &World,
    plan: &Plan,
    first: u32,
    targets: &mut [u32],
    ranks: &mut [Rank],
) -> Option<Survey> {
    let (packets, route, priority) = (&*world.state.packets, &plan.route, &plan.stages[0].priority);
    let everywhere = route.domain.len() == packets.loads.len();
    let (mut survey, mut effects) =
        (Survey { count: 0, in_order: true, moves: false }, Effects::default());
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
        for start in (first..end).step_by(LANES) {
            let takes_part = |&packet: &u32| {
                packets.queue(packet) == Some(route.queue)
                    && (everywhere || route.domain.contains(packets.node(packet)))
            };
            picked.clear();
            picked.extend(start..end.min(start + LANES as u32));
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
            if picked.len() == LANES {
                own.iter_mut().zip(found).for_each(|(own, &target)| *own = target as u32);
                let serials = packets.serial[start as usize..][..LANES].iter();
                survey.in_order &= serials.zip(&picked).fold(true, |all, (a, b)| all & (a == b));
            } else {
                for (&packet, &target) in picked.iter().zip(found) {
                    own[(packet - start) as usize] = target as u32;
                    survey.in_order &= packets.serial_of(packet) == packet;
                }
            }
            survey.moves = survey.moves || found != batch.nodes();
            survey.count += picked.len();
            if !ranks.is_empty() {
                let run =
                    |batch: &mut Batch, it: &Priority, left| run(batch, &it.kernel, &picked, left);
                rank_lanes(plan, batch, run, |lane, rank| {
                    ranks[(picked[lane] - first) as usize] = rank
                })?;
            }
        }
        Some(survey)
    })
}
