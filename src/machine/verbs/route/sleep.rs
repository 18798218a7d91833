//! Messages at a `wait`. Only those whose condition may change at any step are tested at every step.

use super::Router;
use super::changing::Change;
use super::plan::{Motion, Timers};
use super::traveller::Site;
use super::watchers::Watchers;
use crate::ir::Word;
use crate::machine::base::counting::sort_by_small_key;
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::{BATCH, Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// No run lasts this long: a message that would wake later never does, unless something changes.
pub const NEVER: u64 = 1 << 60;

/// Watching a word costs many tests, so waits are handed to the watchers only every so many steps.
const WATCH_PERIOD: Threshold = Threshold::new(16, 2);

/// Messages by the step after which they are tested again.
pub type Alarms = BTreeMap<u64, Vec<u32>>;

#[derive(Clone, Default)]
pub struct Sleepers {
    /// Those whose condition reads a variable, which another branch may change.
    exposed: Alarms,
    sheltered: Alarms,
    watchers: Watchers,
    len: usize,
    /// Changes whenever one comes or goes.
    pub version: u64,
}

impl Sleepers {
    /// An alarm may come twice.
    pub fn alarms(&self) -> impl Iterator<Item = (u64, &[u32])> {
        let by_time = self.exposed.iter().chain(&self.sheltered);
        by_time.map(|(&alarm, packets)| (alarm, &packets[..])).chain(self.watchers.alarms())
    }

    pub fn next_alarm(&self) -> Option<u64> {
        let by_time = self.exposed.keys().take(1).chain(self.sheltered.keys().take(1));
        by_time.copied().chain(self.watchers.alarms().take(1).map(|(alarm, _)| alarm)).min()
    }

    pub fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        self.alarms().flat_map(|(_, packets)| packets).copied()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn add(&mut self, site: &Site, alarm: u64, packets: impl ExactSizeIterator<Item = u32>) {
        let uses = &site.at.way_uses;
        let is_sheltered = uses.fields_read.is_empty() && uses.registers.is_empty();
        let alarms = if is_sheltered { &mut self.sheltered } else { &mut self.exposed };
        self.len += packets.len();
        self.version += 1;
        alarms.entry(alarm).or_default().extend(packets);
    }

    /// Adds packets, each after the steps that it sleeps.
    fn add_timed(&mut self, site: &Site, now: u64, timed: &mut Vec<(u32, u32)>) {
        sort_by_small_key(timed, |(steps, _)| steps);
        for alike in timed.chunk_by(|a, b| a.0 == b.0) {
            self.add(site, now + u64::from(alike[0].0), alike.iter().map(|&(_, packet)| packet));
        }
    }

    fn add_watcher(&mut self, alarm: u64, packet: u32) {
        self.watchers.add(alarm, packet);
        self.len += 1;
        self.version += 1;
    }

    /// Has code note what it writes of the variables that are watched.
    pub(super) fn listen(&self, effects: &mut Effects) {
        effects.watched = self.watchers.fields();
    }

    /// Takes out those that watch what the code has written.
    pub(super) fn rouse(&mut self, effects: &Effects) -> Vec<u32> {
        let mut roused = Vec::new();
        for &(field, place, _) in &effects.overwritten {
            self.watchers.wake_by_word((field, place), &mut roused);
        }
        self.note_woken(roused.len());
        roused
    }

    fn note_woken(&mut self, count: usize) {
        self.len -= count;
        self.version += u64::from(count > 0);
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        for alarms in [&mut self.exposed, &mut self.sheltered] {
            alarms.values_mut().for_each(|packets| packets.retain(|&packet| keep(packet)));
            alarms.retain(|_, packets| !packets.is_empty());
        }
        self.watchers.retain(keep);
        self.len = self.messages().count();
        self.version += 1;
    }

    pub fn clear(&mut self) {
        *self = Self { version: self.version + 1, ..Self::default() };
    }

    /// Takes out those whose conditions are due for a test.
    pub fn wake(&mut self, now: u64, woken: &mut Vec<u32>) {
        let before = woken.len();
        for alarms in [&mut self.exposed, &mut self.sheltered] {
            while let Some(due) = alarms.first_entry().filter(|due| *due.key() <= now) {
                woken.append(&mut due.remove());
            }
        }
        self.watchers.wake_by_time(now, woken);
        self.note_woken(woken.len() - before);
    }

    /// Has every condition that may have changed tested after step `step`.
    pub fn bring_forward(&mut self, step: u64, change: Change) {
        let watchers = std::mem::take(&mut self.watchers);
        for (_, packets) in watchers.alarms() {
            self.exposed.entry(step).or_default().extend(packets);
        }
        let sheltered = (change == Change::Anything).then_some(&mut self.sheltered);
        for alarms in sheltered.into_iter().chain([&mut self.exposed]) {
            let all: Vec<u32> = std::mem::take(alarms).into_values().flatten().collect();
            alarms.extend((!all.is_empty()).then_some((step, all)));
        }
    }
}

impl Router {
    /// Takes from `packets` those at a wait that other messages may end.
    pub(super) fn hold_back_dependants(&mut self, packets: &mut Vec<u32>) {
        if !self.changing.has_dependants {
            return;
        }
        packets.retain(|&packet| {
            let waits = self.travellers.site(packet).at.waits_on_others();
            if waits {
                self.scratch.drowsy.push(self.travellers[packet].site, packet);
            }
            !waits
        });
    }

    /// Has the watchers whose words were written tested: at once, or after the next step if a route is
    /// only starting.
    pub(super) fn heed_writes(&mut self, roused: Vec<u32>, now: u64, is_starting: bool) {
        for packet in roused {
            if is_starting {
                self.sleepers.add(self.travellers.site(packet), now + 1, [packet].into_iter());
            } else {
                self.scratch.drowsy.push(self.travellers[packet].site, packet);
            }
        }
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
        let mut settled = std::mem::take(&mut self.scratch.settled);
        settled.drain_whole(|site, packets| self.set_alarms(world, site, packets));
        self.scratch.settled = settled;
    }

    fn set_alarms(&mut self, world: &World, site: usize, packets: &[u32]) {
        let (travellers, sleepers, now) = (&self.travellers, &mut self.sleepers, world.state.now);
        let (site, may_watch) =
            (&travellers.sites[site], now.is_multiple_of(WATCH_PERIOD.get() as u64));
        let (condition, timers) = match &site.at.motion {
            Motion::Wait { condition, timers: Some(timers), .. }
                if site.way_holds || site.is_watching && may_watch =>
            {
                (condition, timers)
            }
            _ => return sleepers.add(site, now + 1, packets.iter().copied()),
        };
        let mut timed = Vec::with_capacity(packets.len());
        for packets in packets.chunks(BATCH.get()) {
            Batch::with(|batch| {
                let mut effects = Effects { noting_words: site.is_watching, ..Effects::default() };
                if site.is_watching {
                    travellers.load(batch, condition, site, packets);
                    batch.run(condition, &mut world.read_only_env(Offers::NONE, &mut effects));
                }
                travellers.load(batch, &timers.sides, site, packets);
                batch.run(&timers.sides, &mut world.read_only_env(Offers::NONE, &mut effects));
                // The condition itself may have guarded against the failure.
                if !effects.failures.is_empty() {
                    return timed.extend(packets.iter().map(|&packet| (1, packet)));
                }
                for (packet, field, place) in effects.word_reads {
                    if self.changing.fields.contains(&field) {
                        sleepers.watchers.watch((field, place), packet);
                    }
                }
                for (&packet, steps) in packets.iter().zip(timers.steps_unchanged(batch)) {
                    let alarm = now.saturating_add(steps).min(NEVER);
                    match u32::try_from(alarm - now) {
                        _ if site.is_watching => sleepers.add_watcher(alarm, packet),
                        Ok(steps) => timed.push((steps, packet)),
                        Err(_) => sleepers.add(site, alarm, [packet].into_iter()),
                    }
                }
            });
        }
        sleepers.add_timed(site, now, &mut timed);
    }
}

impl Timers {
    /// By lane of a batch that has run `sides`: after how many steps a comparison first flips.
    fn steps_unchanged(&self, batch: &Batch) -> Vec<u64> {
        let mut steps = vec![NEVER; batch.nodes().len()];
        for (first, &gain) in (0..).step_by(2).zip(&self.gains) {
            let [left, right] = [first, first + 1].map(|side| batch.output(&self.sides, side));
            for ((steps, &a), &b) in steps.iter_mut().zip(left).zip(right) {
                *steps = steps_unchanged(a, b, gain).min(*steps);
            }
        }
        steps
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
