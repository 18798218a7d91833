//! Keeps stepped packets out of their queue's lists, for as long as nothing walks those.
//!
//! The queue is held, so they still count where they stand. What is saved is sorting those that
//! cross, and linking each twice.

use super::executor::Need;
use crate::ir::{QueueId, Storage};
use crate::machine::base::thresholds::Threshold;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::crossing::Crossing;

/// Holding a queue takes a pass over the processors, so it waits for a step with a hop for so many.
const SPARSEST: Threshold = Threshold::new(64, 8);

#[derive(Clone, Default)]
pub struct Loose {
    held: Option<QueueId>,
    /// Whether something in this step needs the lists.
    is_watched: bool,
}

impl Loose {
    /// Moves and counts the routed packets that cross in this step, or returns false.
    pub fn carry(&mut self, stepper: &mut Stepper, crossings: &[Crossing]) -> bool {
        let is_watched = std::mem::take(&mut self.is_watched);
        let Some(queue) = Self::queue_to_hold(stepper).filter(|_| !is_watched) else {
            return false;
        };
        let world = &mut stepper.world;
        if self.held.is_none() {
            if crossings.len().saturating_mul(SPARSEST.get()) < world.program().topology.size() {
                return false;
            }
            world.state.packets_mut().hold(queue);
            self.held = Some(queue);
        }
        world.tally.figures.hops += crossings.len() as u64;
        let packets = world.state.packets_mut();
        for &Crossing { packet, to } in crossings {
            packets.lift(packet);
            packets.put(packet, to, packets.stamp);
        }
        packets.grown.extend(crossings.iter().map(|crossing| crossing.to));
        true
    }

    /// The one queue in which messages travel, if they may be loose.
    fn queue_to_hold(Stepper { world, router, .. }: &Stepper) -> Option<QueueId> {
        let carried = &router.changing.carried;
        let suits = world.settings.fast_paths
            && !world.is_tracing()
            && router.travellers.followers.is_empty()
            && carried.len() == 1
            && router.changing.visited.is_disjoint(carried);
        carried.first().copied().filter(|_| suits)
    }

    pub fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        let is_needed = match need {
            Need::Everything => true,
            Need::Code { uses, .. } => {
                !uses.queues_walked.is_disjoint(&stepper.router.changing.carried)
            }
            Need::Storage(storage) => self.held.map(Storage::Queue) == Some(storage),
            _ => false,
        };
        if is_needed {
            self.stop(stepper);
        }
    }

    /// Puts every packet back in its list. If a step is under way, they stay there until it ends.
    pub fn stop(&mut self, Stepper { world, router, .. }: &mut Stepper) {
        self.is_watched = world.stepping;
        if self.held.take().is_some() {
            let packets = world.state.packets_mut();
            packets.list_all_again(router.messages());
            packets.let_go();
        }
    }
}
