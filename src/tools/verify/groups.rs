//! The zero-one states that a network can reach, as a product of sets over groups of wires.

use super::lanes::{self, LANES, Lanes};
use super::trades::{Numbered, Trades};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

/// The most 64-bit words in the states of one group, which keeps a merge under a second or so.
const MAX_GROUP_WORDS: usize = 1 << 22;

/// Wires that comparators have linked, with the values that they can hold together.
struct Group {
    wires: Vec<u32>,
    /// The words in a set of bits that has one bit for every wire of the network.
    words: usize,
    /// For each state, its bits and then those of one input that leads to it.
    rows: Vec<u64>,
}

fn bit(bits: &[u64], wire: u32) -> bool {
    bits[wire as usize / 64] >> (wire % 64) & 1 == 1
}

fn flip(bits: &mut [u64], wire: u32) {
    bits[wire as usize / 64] ^= 1 << (wire % 64);
}

impl Group {
    fn single(wire: u32, words: usize) -> Self {
        let mut rows = vec![0; 4 * words];
        rows[2 * words..].chunks_mut(words).for_each(|bits| flip(bits, wire));
        Self { wires: vec![wire], words, rows }
    }

    fn len(&self) -> usize {
        self.rows.len() / (2 * self.words)
    }

    fn state(&self, index: usize) -> &[u64] {
        &self.rows[2 * index * self.words..][..self.words]
    }

    fn input(&self, index: usize) -> &[u64] {
        &self.rows[(2 * index + 1) * self.words..][..self.words]
    }

    /// Every state of this group beside every state of the other.
    fn times(&self, other: &Self) -> Self {
        let mut rows = Vec::with_capacity(self.rows.len() * other.len());
        for ours in self.rows.chunks(2 * self.words) {
            for theirs in other.rows.chunks(2 * self.words) {
                rows.extend(ours.iter().zip(theirs).map(|(a, b)| a | b));
            }
        }
        Self { wires: [&self.wires[..], &other.wires].concat(), words: self.words, rows }
    }

    fn apply(&mut self, comparators: &[Numbered], seen: &Trades) {
        self.rows.par_chunks_mut(2 * self.words).with_min_len(1 << 10).for_each(|state| {
            for &Numbered { number, low, high } in comparators {
                let trades = u64::from(bit(state, low) & !bit(state, high));
                seen.note(number, || trades == 1);
                state[low as usize / 64] ^= trades << (low % 64);
                state[high as usize / 64] ^= trades << (high % 64);
            }
        });
        let mut seen = FxHashSet::default();
        let distinct =
            self.rows.chunks(2 * self.words).filter(|row| seen.insert(&row[..self.words]));
        self.rows = distinct.flatten().copied().collect();
    }
}

/// The comparators still to come on each wire. Those on other wires may be done in any order.
struct Schedule<'a> {
    comparators: &'a [Numbered],
    waiting: Vec<VecDeque<u32>>,
}

impl Schedule<'_> {
    /// The next comparator on `wire`, if it is also the next on its other wire.
    fn ready(&self, wire: u32) -> Option<Numbered> {
        let comparator = self.comparators[*self.waiting[wire as usize].front()? as usize];
        let [low, high] =
            [comparator.low, comparator.high].map(|w| self.waiting[w as usize].front());
        (low == high).then_some(comparator)
    }

    /// Takes all that can be done on these wires alone; `inside` tells them from the others.
    fn take(&mut self, wires: &[u32], inside: impl Fn(u32) -> bool) -> Vec<Numbered> {
        let (mut taken, mut pending) = (Vec::new(), wires.to_vec());
        while let Some(wire) = pending.pop() {
            if let Some(comparator) = self.ready(wire).filter(|c| inside(c.low) && inside(c.high)) {
                for end in [comparator.low, comparator.high] {
                    self.waiting[end as usize].pop_front();
                    pending.push(end);
                }
                taken.push(comparator);
            }
        }
        taken
    }
}

/// The states after part of a network, and the rest of it.
pub struct Reduced {
    groups: Vec<Group>,
    pub rest: Vec<Numbered>,
}

impl Reduced {
    /// Joins groups, cheapest first, for as long as their sets stay small.
    pub fn of(wires: usize, comparators: &[Numbered], trades: &Trades) -> Self {
        let mut schedule = Schedule { comparators, waiting: vec![VecDeque::new(); wires] };
        for (index, comparator) in (0..).zip(comparators) {
            schedule.waiting[comparator.low as usize].push_back(index);
            schedule.waiting[comparator.high as usize].push_back(index);
        }
        let words = wires.div_ceil(64);
        let mut groups: Vec<Group> = (0..wires as u32).map(|w| Group::single(w, words)).collect();
        let mut group_of: Vec<usize> = (0..wires).collect();

        // The last join would shrink nothing that is still needed, and lanes do it faster.
        while groups.len() > 2 {
            let joins =
                (0..wires as u32).filter_map(|wire| schedule.ready(wire)).map(|comparator| {
                    let [a, b] =
                        [comparator.low, comparator.high].map(|wire| group_of[wire as usize]);
                    (groups[a].len() * groups[b].len(), a.min(b), a.max(b))
                });
            let cheapest = joins.min().filter(|(states, ..)| states * words <= MAX_GROUP_WORDS);
            let Some((_, kept, gone)) = cheapest else { break };
            let other = groups.swap_remove(gone);
            groups[kept] = groups[kept].times(&other);
            for moved in [kept, gone].into_iter().filter(|&moved| moved < groups.len()) {
                groups[moved].wires.iter().for_each(|&wire| group_of[wire as usize] = moved);
            }
            let inside = schedule.take(&groups[kept].wires, |wire| group_of[wire as usize] == kept);
            groups[kept].apply(&inside, trades);
        }
        let every_wire: Vec<u32> = (0..wires as u32).collect();
        Self { groups, rest: schedule.take(&every_wire, |_| true) }
    }

    pub fn states(&self) -> f64 {
        self.groups.iter().map(|group| group.len() as f64).product()
    }

    /// An input that leads to a state which the rest of the network does not sort.
    pub fn first_unsorted(
        mut self,
        order: &[u32],
        trades: &Trades,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Option<Vec<bool>> {
        // One group's states fill the lanes, beside one state of each other group.
        let total = self.states() as u64;
        self.groups.sort_by_key(Group::len);
        let mut inner = self.groups.pop()?;
        while inner.len() < LANES && !self.groups.is_empty() {
            inner = inner.times(&self.groups.remove(0));
        }
        let state_in = |batch: usize, lane: usize| (batch * LANES + lane).min(inner.len() - 1);
        let batch = |batch| {
            let mut wires = vec![Lanes::all(false); order.len()];
            for &wire in &inner.wires {
                let value = |lane| bit(inner.state(state_in(batch, lane)), wire);
                wires[wire as usize] = Lanes::from_fn(value);
            }
            wires
        };
        let batches: Vec<Vec<Lanes>> = (0..inner.len().div_ceil(LANES)).map(batch).collect();
        let choices = |mut number: usize| {
            self.groups.iter().map(move |group| {
                let index = number % group.len();
                number /= group.len();
                (group, index)
            })
        };

        let done = AtomicU64::new(0);
        let outer: usize = self.groups.iter().map(Group::len).product();
        let (number, index) =
            (0..outer).into_par_iter().by_exponential_blocks().find_map_first(|number| {
                let mut wires = Vec::new();
                for (batch, start) in batches.iter().enumerate() {
                    wires.clone_from(start);
                    for (group, index) in choices(number) {
                        let state = group.state(index);
                        group
                            .wires
                            .iter()
                            .for_each(|&w| wires[w as usize] = Lanes::all(bit(state, w)));
                    }
                    if let Some(lane) = lanes::first_unsorted(&mut wires, &self.rest, order, trades)
                    {
                        return Some((number, state_in(batch, lane)));
                    }
                }
                progress(done.fetch_add(inner.len() as u64, Ordering::Relaxed), total);
                None
            })?;
        let inputs: Vec<&[u64]> = choices(number)
            .chain([(&inner, index)])
            .map(|(group, index)| group.input(index))
            .collect();
        Some(
            (0..order.len() as u32).map(|wire| inputs.iter().any(|bits| bit(bits, wire))).collect(),
        )
    }
}
