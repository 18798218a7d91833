//! A run of exchanges on the same items, which the clock has counted but nobody has looked at yet.

use super::items::{Items, load_with};
use super::odd_even::{self, Rounds};
use super::packed::{LineSet, Packed, TAG};
use super::{one_step, sort};
use crate::ir::{Domain, Exchange, Span, ToUsize, Uses, Word};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::executor::require;
use crate::machine::state::World;
use crate::machine::state::packets::Load;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::exchange::lines::{Group, Lines};
use crate::machine::verbs::exchange::pairing::Pairing;
use crate::machine::verbs::exchange::{ExchangePlan, Subject};
use std::sync::Arc;

/// A set of this many bytes stays in the first cache.
const SET_BYTES: Threshold = Threshold::new(16 << 10, 64);
/// Fewer items than this are not worth waking other threads for.
const PARALLEL_ITEMS: Threshold = Threshold::new(1 << 14, 4);

#[derive(Clone)]
pub struct Backlog {
    /// The latest exchange.
    pub span: Span,
    pub domain: Domain,
    pub subject: Subject,
    pub plan: Arc<ExchangePlan>,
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
    /// Or else: lines whose two pairings share each owed step, and those steps.
    at_once: Option<(Arc<Lines>, u64)>,
    /// Lines that are sorted as they stand.
    sorted: Vec<Arc<Lines>>,
    /// For packets, by rank: whether it has been in a pair, and the most packets that it has held.
    paired: Vec<bool>,
    peaks: Option<Vec<u32>>,
    hops: u64,
}

impl Backlog {
    pub fn open(
        world: &World,
        span: Span,
        exchange: &Exchange,
        plan: &Arc<ExchangePlan>,
        subject: Subject,
    ) -> Result<Self, Refusal> {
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
                require(
                    u64::from(most_load.packets) <= world.tally.figures.max_queue,
                    "its free slots could fill up to a new `max_queue`",
                )?;
                peaks = Some(vec![0; domain.len()]);
            }
            paired = vec![false; domain.len()];
        }
        let Some(items) = Items::pack(world, exchange, plan, &subject) else {
            return refuse("a step of it may fail, or most of its slots are free");
        };
        let (key_inputs, declared_words) = (plan.key_inputs(world), world.tally.declared_words);
        let (pairings, sorted) = Default::default();
        Ok(Self {
            span,
            domain,
            subject,
            plan: plan.clone(),
            key_inputs,
            declared_words,
            most_load,
            items,
            pairings,
            owed: 0,
            at_once: None,
            sorted,
            paired,
            peaks,
            hops: 0,
        })
    }

    pub fn is_touched_by(&self, domain: &Domain, uses: &Uses) -> bool {
        self.subject.is_touched_by(uses) && self.domain.overlaps(domain)
    }

    pub fn might_raise_memory(&self, world: &World, declared_words: u64) -> bool {
        self.most_load.words > 0
            && declared_words + u64::from(self.most_load.words) > world.tally.figures.max_memory
    }

    /// Owes one more step, which is an exchange's first unless the last exchange is unfinished.
    pub fn owe(&mut self, pairing: &Arc<Pairing>) {
        if self.at_once.is_some() {
            self.pay();
        }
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
                self.run(&Lines::of(&first), slots, false);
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

    /// Owes one more step, which takes every link of these lines.
    pub fn owe_at_once(&mut self, lines: Arc<Lines>) {
        match &mut self.at_once {
            Some((owed, steps)) if Arc::ptr_eq(owed, &lines) => *steps += 1,
            _ => {
                self.pay();
                self.at_once = Some((lines, 1));
            }
        }
    }

    /// Whether at least three whole exchanges are owed along lines, the last with this pairing.
    pub fn alternates_with(&self, pairing: &Arc<Pairing>) -> bool {
        let exchanges = self.owed / self.subject.slots() as u64;
        exchanges >= 3 && Arc::ptr_eq(&self.pairings[((exchanges - 1) % 2).to_usize()], pairing)
    }

    /// Owes more steps, in which the two pairings go on alternating.
    pub fn repeat(&mut self, world: &mut World, steps: u64) {
        self.owed += steps;
        self.pairings.iter().for_each(|pairing| world.note_wires(pairing.clone(), steps / 2));
    }

    /// Takes the owed steps on the packed items.
    fn pay(&mut self) {
        if let Some((lines, steps)) = self.at_once.take() {
            return self.run(&lines, steps, true);
        }
        let (pairings, mut owed) =
            (std::mem::take(&mut self.pairings), std::mem::take(&mut self.owed));
        let slots = self.subject.slots() as u64;
        if let [first, second] = &pairings[..]
            && owed > 2 * slots
            && let Some(lines) = Lines::woven(first, second)
        {
            return self.run(&lines, owed, false);
        }
        for pairing in pairings.iter().cycle().take(owed.div_ceil(slots).to_usize()) {
            self.run(&Lines::of(pairing), owed.min(slots), false);
            owed = owed.saturating_sub(slots);
        }
    }

    fn is_sorted(&self, lines: &Arc<Lines>) -> bool {
        self.sorted.iter().any(|sorted| Arc::ptr_eq(sorted, lines))
    }

    fn run(&mut self, lines: &Arc<Lines>, steps: u64, at_once: bool) {
        if self.is_sorted(lines) {
            return;
        }
        let (slots, mut moved, mut sorts_all) = (self.subject.slots(), false, true);
        for group in &lines.groups {
            let sorts = slots == 1
                && (steps >= group.line_length() as u64
                    || (group.line_length() == 2 && group.starts_even));
            let job = Job { group, steps, slots, at_once, sorts };
            let peaks = self.peaks.as_deref_mut().map(Disjoint::new);
            let hops = match &mut self.items {
                Items::Narrow { words, .. } => job.run(words, false, None),
                Items::Wide { words, .. } => job.run(words, false, None),
                Items::Records(words) => job.run(words, true, None),
                Items::Packets { words, .. } => {
                    // Hops are counted by making them.
                    let hops = Job { sorts: false, ..job }.run(words, true, peaks.as_ref());
                    group.copies().offsets().iter().for_each(|offset| {
                        group
                            .ranks()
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
    at_once: bool,
    /// Whether to sort the lines outright.
    sorts: bool,
}

impl Job<'_> {
    /// Returns the hops; after a sort, just some positive number if anything moved.
    fn run<T: Packed>(self, words: &mut [T], tagged: bool, peaks: Option<&Disjoint<u32>>) -> u64 {
        let Self { group, steps, slots, at_once, sorts } = self;
        let ignored = T::from_bits(if tagged { TAG } else { 0 });
        if sorts && group.line_length() == 2 {
            return one_step::step(words, group, ignored).into();
        }
        let (len, words, offsets) =
            (group.line_length(), Disjoint::new(words), group.copies().offsets());
        let count = group.ranks().len() / len * offsets.len();
        let lanes = match sorts {
            true if len <= sort::LONGEST.get() => T::LANES,
            true => 1,
            false => (SET_BYTES.get() / (len * slots * size_of::<T>())).max(1),
        };
        let rounds =
            Rounds { steps, slots, starts_even: group.starts_even, at_once, ignored, peaks };
        let run_set = |buffer: &mut Vec<T>, index: usize| {
            let first = index * lanes;
            // SAFETY: each index is run once, so no other set has these lines.
            let mut set =
                unsafe { LineSet::new(&words, group, &offsets, first..count.min(first + lanes)) };
            if sorts {
                sort::sort_set(&mut set, tagged, buffer).into()
            } else {
                // SAFETY: every task has these slots, and ranks of its own.
                unsafe { odd_even::run(&mut set, rounds, buffer) }
            }
        };
        let sets = count.div_ceil(lanes);
        // Each task has a buffer of its own, so there are just enough to keep the threads busy.
        let tasks =
            if count * len < PARALLEL_ITEMS.get() { 1 } else { 8 * rayon::current_num_threads() };
        let share = sets.div_ceil(tasks).max(1);
        let run_task = |first: usize| {
            let mut buffer = Vec::new();
            (first..sets.min(first + share)).map(|index| run_set(&mut buffer, index)).sum::<u64>()
        };
        each_task((0..sets).step_by(share).collect(), run_task).into_iter().sum()
    }
}
