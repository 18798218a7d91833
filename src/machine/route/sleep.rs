//! Messages at a `wait`. Only those whose condition may change at any step are tested at every step.

use super::Router;
use super::plan::Motion;
use crate::ir::Word;
use crate::machine::kernel::{Batch, Effects, Offers};
use crate::machine::world::World;
use std::collections::BTreeMap;

/// No run lasts this long: a message that would wake later never does, unless something changes.
pub const NEVER: u64 = 1 << 60;

/// By the step after which they are tested again.
pub type Sleepers = BTreeMap<u64, Vec<u32>>;

impl Router {
    /// Sets the alarms of the messages that have just stopped at a `wait`.
    pub(super) fn put_to_sleep(&mut self, world: &World) {
        if !self.drowsy.is_empty() {
            self.presence.forget_sleepers();
        }
        let (travellers, sleepers, now) = (&self.travellers, &mut self.sleepers, world.state.now);
        self.drowsy.drain(|site, packets| {
            let site = &travellers.sites[site];
            let timers = match &site.stage.motion {
                Motion::Wait { timers: Some(timers), .. } if site.way_holds => timers,
                _ => return sleepers.entry(now + 1).or_default().extend(packets),
            };
            Batch::with(|batch| {
                let mut effects = Effects::default();
                travellers.load(batch, &timers.sides, site, packets);
                batch.run(&timers.sides, &mut world.read_only_env(Offers::NONE, &mut effects));
                // The condition itself may have guarded against the failure.
                if !effects.failures.is_empty() {
                    return sleepers.entry(now + 1).or_default().extend(packets);
                }
                for (lane, &packet) in packets.iter().enumerate() {
                    let side = |index| batch.output(&timers.sides, index)[lane];
                    let steps = (0..)
                        .zip(&timers.gains)
                        .map(|(k, &gain)| steps_unchanged(side(2 * k), side(2 * k + 1), gain));
                    let alarm =
                        steps.min().map_or(NEVER, |steps| now.saturating_add(steps).min(NEVER));
                    sleepers.entry(alarm).or_default().push(packet);
                }
            });
        });
    }

    /// Adds the messages whose conditions are due for a test to those that run on.
    pub(super) fn wake(&mut self, now: u64) {
        while let Some(due) = self.sleepers.first_entry().filter(|due| *due.key() <= now) {
            self.arrived.append(&mut due.remove());
            self.presence.forget_sleepers();
        }
    }

    /// Has every condition tested after step `step`.
    pub(super) fn bring_alarms_forward(&mut self, step: u64) {
        let all: Vec<u32> = std::mem::take(&mut self.sleepers).into_values().flatten().collect();
        self.sleepers.extend((!all.is_empty()).then_some((step, all)));
    }
}

/// After how many steps `a` and `b` first compare otherwise than now, if `a` gains `gain` in each.
fn steps_unchanged(a: Word, b: Word, gain: Word) -> u64 {
    match (a.cmp(&b), gain.cmp(&0)) {
        (_, gaining) if gaining.is_eq() => NEVER,
        (order, gaining) if order == gaining => NEVER,
        _ => a.abs_diff(b).div_ceil(gain.unsigned_abs()).max(1),
    }
}
