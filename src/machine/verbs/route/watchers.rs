//! Messages whose `wait` reads variables that routes write. Each sleeps until its alarm, or until one
//! of the words that it read is written.

use super::sleep::NEVER;
use crate::ir::FieldId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// A field, and a place in it.
pub type Address = (FieldId, usize);

#[derive(Clone, Default)]
pub struct Watchers {
    alarm_of: FxHashMap<u32, u64>,
    /// But for those that only a write can wake, which are most.
    by_alarm: BTreeSet<(u64, u32)>,
    /// May name a message that has since woken. At worst that is then tested once more than it need be.
    by_word: FxHashMap<Address, SmallVec<[u32; 4]>>,
    fields: BTreeSet<FieldId>,
}

impl Watchers {
    pub fn add(&mut self, alarm: u64, packet: u32) {
        self.alarm_of.insert(packet, alarm);
        self.by_alarm.extend((alarm < NEVER).then_some((alarm, packet)));
    }

    pub fn watch(&mut self, word: Address, packet: u32) {
        self.fields.insert(word.0);
        let packets = self.by_word.entry(word).or_default();
        // One that its alarm has woken may come again.
        if packets.len() == packets.capacity() {
            packets.sort_unstable();
            packets.dedup();
            packets.reserve(packets.len());
        }
        packets.push(packet);
    }

    /// Those in which a word is watched.
    pub fn fields(&self) -> Vec<FieldId> {
        self.fields.iter().copied().collect()
    }

    /// Earliest first.
    pub fn alarms(&self) -> impl Iterator<Item = (u64, &[u32])> {
        let timed = self.by_alarm.iter().map(|(alarm, packet)| (packet, alarm));
        let all = timed.chain(self.alarm_of.iter().filter(|&(_, &alarm)| alarm == NEVER));
        all.map(|(packet, &alarm)| (alarm, std::slice::from_ref(packet)))
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.alarm_of.retain(|&packet, _| keep(packet));
        self.by_alarm.retain(|&(_, packet)| keep(packet));
    }

    /// Takes out those whose alarms have come.
    pub fn wake_by_time(&mut self, now: u64, woken: &mut Vec<u32>) {
        while let Some(&(_, packet)) = self.by_alarm.first().filter(|(alarm, _)| *alarm <= now) {
            self.wake(packet, woken);
        }
    }

    /// Takes out those that watch this word.
    pub fn wake_by_word(&mut self, word: Address, woken: &mut Vec<u32>) {
        self.by_word
            .remove(&word)
            .into_iter()
            .flatten()
            .for_each(|packet| self.wake(packet, woken));
    }

    fn wake(&mut self, packet: u32, woken: &mut Vec<u32>) {
        let Some(alarm) = self.alarm_of.remove(&packet) else { return };
        self.by_alarm.remove(&(alarm, packet));
        woken.push(packet);
        if self.alarm_of.is_empty() {
            *self = Self::default();
        }
    }
}
