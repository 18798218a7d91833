//! A run of exchanges on the same items, which the clock has counted but nobody has looked at yet.

use super::items::{Items, load_with};
use super::lines::{Group, Lines};
use super::packed::{Bundle, Packed, TAG};
use super::pairing::Pairing;
use super::plan::{Plan, Subject};
use super::wave::{self, Wave};
use super::{network, once};
use crate::ir::{Domain, Exchange, Word};
use crate::machine::disjoint::Disjoint;
use crate::machine::packets::Load;
use crate::machine::world::World;
use rayon::prelude::*;
use std::sync::Arc;

/// A bundle of this many bytes stays in the first cache.
const BUNDLE_BYTES: usize = 16 << 10;
/// Fewer items than this are not worth waking other threads for.
const PARALLEL_ITEMS: usize = 1 << 14;

#[derive(Clone)]
pub struct Stream {
    pub domain: Domain,
    pub subject: Subject,
    pub plan: Arc<Plan>,
    /// The values of the registers that the keys read.
    pub key_inputs: Vec<Word>,
    /// The words of variables that every processor held while the steps were taken.
    pub declared_words: u64,
    /// No processor of the domain can hold more than this, whatever the exchanges do.
    pub most_load: Load,
    items: Items,
    /// The pairings of the owed steps, which alternate between them.
    pairings: Vec<Arc<Pairing>>,
    owed: u64,
    /// Lines that are sorted as they stand.
    sorted: Vec<Arc<Lines>>,
    /// For packets, by rank: whether it has been in a pair, and the most packets that it has held.
    paired: Vec<bool>,
    peaks: Option<Vec<u32>>,
    hops: u64,
}

impl Stream {
    /// `None` if the exchange has to be stepped.
    pub fn open(
        world: &World,
        exchange: &Exchange,
        plan: &Arc<Plan>,
        subject: Subject,
    ) -> Option<Self> {
        let (domain, mut most_load, mut peaks, mut paired) =
            (exchange.domain.clone(), Load::default(), None, Vec::new());
        if let Subject::Queue { queue, slots } = subject {
            let count = |node| world.state.packets.count(queue, node);
            if domain.nodes().any(|node| count(node) != slots) {
                let most = slots.min(domain.nodes().map(count).sum()) as u32;
                most_load = domain
                    .nodes()
                    .map(|node| load_with(world, queue, node, most))
                    .fold(most_load, Load::max);
                // A new record for the run needs its step, which is not kept.
                (u64::from(most_load.packets) <= world.tally.figures.max_queue).then_some(())?;
                peaks = Some(vec![0; domain.len()]);
            }
            paired = vec![false; domain.len()];
        }
        let items = Items::pack(world, exchange, plan, &subject)?;
        let (key_inputs, declared_words) = (plan.key_inputs(world), world.tally.declared_words);
        let (pairings, sorted) = Default::default();
        Some(Self {
            domain,
            subject,
            plan: plan.clone(),
            key_inputs,
            declared_words,
            most_load,
            items,
            pairings,
            owed: 0,
            sorted,
            paired,
            peaks,
            hops: 0,
        })
    }

    /// Owes one more step, which is an exchange's first unless the last exchange is unfinished.
    pub fn owe(&mut self, pairing: &Arc<Pairing>) {
        let slots = self.subject.slots() as u64;
        let turn = (self.owed / slots % 2) as usize;
        match self.pairings.get(turn) {
            Some(expected) if Arc::ptr_eq(expected, pairing) => {}
            None if self.pairings.iter().all(|earlier| !Arc::ptr_eq(earlier, pairing)) => {
                self.pairings.push(pairing.clone())
            }
            // The second of just two may be the start of the next run.
            Some(_) if self.owed == 2 * slots => {
                let first = self.pairings.remove(0);
                self.run(&Lines::of(&first), slots);
                self.owed = slots;
                return self.owe(pairing);
            }
            _ => {
                self.pay();
                self.pairings.push(pairing.clone());
            }
        }
        self.owed += 1;
        // Without lines nothing is gained by waiting, and the debt could grow without bound.
        if self.owed == 3 * slots && Lines::woven(&self.pairings[0], &self.pairings[1]).is_none() {
            self.pay();
        }
    }

    /// Whether at least three whole exchanges are owed along lines, the last with this pairing.
    pub fn alternates_with(&self, pairing: &Arc<Pairing>) -> bool {
        let exchanges = self.owed / self.subject.slots() as u64;
        exchanges >= 3 && Arc::ptr_eq(&self.pairings[(exchanges as usize - 1) % 2], pairing)
    }

    /// Owes more steps, in which the two pairings go on alternating.
    pub fn repeat(&mut self, steps: u64) {
        self.owed += steps;
    }

    /// Takes the owed steps on the packed items.
    fn pay(&mut self) {
        let (pairings, mut owed) =
            (std::mem::take(&mut self.pairings), std::mem::take(&mut self.owed));
        let slots = self.subject.slots() as u64;
        if let [first, second] = &pairings[..]
            && owed > 2 * slots
            && let Some(lines) = Lines::woven(first, second)
        {
            return self.run(&lines, owed);
        }
        for pairing in pairings.iter().cycle().take(owed.div_ceil(slots) as usize) {
            self.run(&Lines::of(pairing), owed.min(slots));
            owed = owed.saturating_sub(slots);
        }
    }

    fn is_sorted(&self, lines: &Arc<Lines>) -> bool {
        self.sorted.iter().any(|sorted| Arc::ptr_eq(sorted, lines))
    }

    fn run(&mut self, lines: &Arc<Lines>, steps: u64) {
        if self.is_sorted(lines) {
            return;
        }
        let (slots, mut moved, mut sorts_all) = (self.subject.slots(), false, true);
        for group in &lines.groups {
            let sorts =
                slots == 1 && (steps >= group.len as u64 || (group.len == 2 && group.starts_even));
            let job = Job { group, steps, slots, sorts };
            let peaks = self.peaks.as_deref_mut().map(Disjoint::new);
            let hops = match &mut self.items {
                Items::Narrow { words, .. } => job.run(words, false, None),
                Items::Wide { words, .. } => job.run(words, false, None),
                Items::Records(words) => job.run(words, true, None),
                Items::Packets { words, .. } => {
                    // Hops are counted by making them.
                    let hops = Job { sorts: false, ..job }.run(words, true, peaks);
                    group.copies.offsets().iter().for_each(|offset| {
                        group
                            .ranks
                            .iter()
                            .for_each(|rank| self.paired[(rank + offset) as usize] = true)
                    });
                    self.hops += hops;
                    hops
                }
            };
            (moved, sorts_all) = (moved || hops > 0, sorts_all && (sorts || hops == 0));
        }
        if moved || self.sorted.len() > 8 {
            self.sorted.clear();
        }
        self.sorted.extend(sorts_all.then(|| lines.clone()));
    }

    /// Brings the state and the figures up to date.
    pub fn close(mut self, world: &mut World) {
        self.pay();
        if let (Some(peaks), &Subject::Queue { queue, .. }) = (&self.peaks, &self.subject) {
            let loads = self
                .domain
                .nodes()
                .zip(peaks)
                .map(|(node, &peak)| load_with(world, queue, node, peak));
            world.tally.note_past_load(loads.fold(Load::default(), Load::max), self.declared_words);
        }
        world.tally.figures.hops += self.hops;
        self.items.unpack(world, &self.domain, &self.subject, &self.paired);
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    group: &'a Group,
    steps: u64,
    slots: usize,
    /// Whether to sort the lines outright.
    sorts: bool,
}

impl Job<'_> {
    /// Returns the hops; after a sort, just some positive number if anything moved.
    fn run<T: Packed>(self, words: &mut [T], tagged: bool, peaks: Option<Disjoint<u32>>) -> u64 {
        let Self { group, steps, slots, sorts } = self;
        let ignored = T::from_bits(if tagged { TAG } else { 0 });
        if sorts && group.len == 2 {
            return once::step(words, group, ignored).into();
        }
        let (len, words, offsets) = (group.len, Disjoint::new(words), group.copies.offsets());
        let count = group.ranks.len() / len * offsets.len();
        let lanes = match sorts {
            true if len <= network::LONGEST => T::LANES,
            true => 1,
            false => (BUNDLE_BYTES / (len * slots * size_of::<T>())).max(1),
        };
        let wave = Wave { steps, slots, starts_even: group.starts_even, ignored, peaks };
        let run_bundle = |buffer: &mut Vec<T>, index: usize| {
            let (first, mut bundle) =
                (index * lanes, Bundle { words, len, lanes: Vec::with_capacity(lanes) });
            let (mut line, mut copy) = (first / offsets.len(), first % offsets.len());
            for _ in first..count.min(first + lanes) {
                bundle.lanes.push((&group.ranks[line * len..][..len], offsets[copy]));
                (line, copy) =
                    if copy + 1 == offsets.len() { (line + 1, 0) } else { (line, copy + 1) };
            }
            if sorts {
                network::sort_bundle(&mut bundle, tagged, buffer).into()
            } else {
                wave::run(&mut bundle, wave, buffer)
            }
        };
        let bundles = 0..count.div_ceil(lanes);
        if count * len < PARALLEL_ITEMS {
            let mut buffer = Vec::new();
            return bundles.map(|index| run_bundle(&mut buffer, index)).sum();
        }
        bundles.into_par_iter().map_init(Vec::new, run_bundle).sum()
    }
}
