//! Messages at a `wait`. Only those whose condition may change at any step are tested at every step.

use super::Router;
use super::plan::Motion;
use crate::ir::Word;
use crate::machine::rules::{Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// No run lasts this long: a message that would wake later never does, unless something changes.
pub const NEVER: u64 = 1 << 60;

#[derive(Clone, Default)]
pub struct Sleepers {
    /// By the step after which they are tested again.
    pub by_alarm: BTreeMap<u64, Vec<u32>>,
    /// Changes whenever one comes or goes.
    pub version: u64,
}

impl Sleepers {
    pub fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        self.by_alarm.values().flatten().copied()
    }

    pub fn len(&self) -> usize {
        self.by_alarm.values().map(Vec::len).sum()
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.by_alarm.values_mut().for_each(|packets| packets.retain(|&packet| keep(packet)));
        self.by_alarm.retain(|_, packets| !packets.is_empty());
        self.version += 1;
    }

    pub fn clear(&mut self) {
        self.by_alarm.clear();
        self.version += 1;
    }
}

impl Router {
    /// Takes from `packets` those at a wait that other messages may end.
    pub(super) fn hold_back_watchers(&mut self, packets: &mut Vec<u32>) {
        packets.retain(|&packet| {
            let waits = self.travellers.site(packet).at.waits_on_others();
            if waits {
                self.scratch.drowsy.push(self.travellers[packet].site, packet);
            }
            !waits
        });
    }

    /// Tests the waits that other messages may end, and puts in `released` those that are over. Returns
    /// whether there are any.
    pub(super) fn find_released(
        &mut self,
        world: &World,
        released: &mut Vec<u32>,
    ) -> Outcome<bool> {
        let travellers = &self.travellers;
        let mut waiting = Vec::new();
        let mut effects = Effects::default();
        self.scratch.drowsy.drain(|number, packets| {
            let site = &travellers.sites[number];
            let Motion::Wait { condition, is_on_others: true, .. } = &site.at.motion else {
                return packets
                    .iter()
                    .for_each(|&packet| self.scratch.settled.push(number as u32, packet));
            };
            Batch::with(|batch| {
                travellers.load(batch, condition, site, packets);
                batch.run(condition, &mut world.read_only_env(Offers::NONE, &mut effects));
                for (&packet, &holds) in packets.iter().zip(batch.output(condition, 0)) {
                    if holds != 0 { waiting.push(packet) } else { released.push(packet) }
                }
            });
        });
        world.check(&effects)?;
        // Only where a message runs on can anything change.
        let stirred: FxHashSet<u32> =
            released.iter().map(|&packet| travellers[packet].node).collect();
        for packet in waiting {
            let may_end = stirred.contains(&travellers[packet].node);
            let list = if may_end { &mut self.scratch.drowsy } else { &mut self.scratch.settled };
            list.push(travellers[packet].site, packet);
        }
        Ok(!released.is_empty())
    }

    /// Sets the alarms of the messages that have just stopped at a `wait`.
    pub fn put_to_sleep(&mut self, world: &World) {
        if !self.scratch.settled.is_empty() {
            self.sleepers.version += 1;
        }
        let (travellers, sleepers, now) =
            (&self.travellers, &mut self.sleepers.by_alarm, world.state.now);
        self.scratch.settled.drain(|site, packets| {
            let site = &travellers.sites[site];
            let timers = match &site.at.motion {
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
    pub fn wake(&mut self, now: u64) {
        while let Some(due) = self.sleepers.by_alarm.first_entry().filter(|due| *due.key() <= now) {
            self.arrived.append(&mut due.remove());
            self.sleepers.version += 1;
        }
    }

    /// Has every condition tested after step `step`.
    pub fn bring_alarms_forward(&mut self, step: u64) {
        let all: Vec<u32> =
            std::mem::take(&mut self.sleepers.by_alarm).into_values().flatten().collect();
        self.sleepers.by_alarm.extend((!all.is_empty()).then_some((step, all)));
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
