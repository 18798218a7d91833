//! Running an exchange's kernels on many items.

use super::pairing::Pair;
use super::plan::{ExchangePlan, swap_local};
use crate::ir::{Exchange, Order, Word};
use crate::machine::base::tasks::{each_task, split_columns};
use crate::machine::rules::{BATCH, Batch, Effects, Env, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use std::ops::Range;

pub fn as_words(handles: &[u32]) -> impl Iterator<Item = Word> {
    handles.iter().map(|&packet| packet.into())
}

impl ExchangePlan {
    /// A column for each key of `rows` items. `words` gives one word of some rows' items.
    pub fn keys<I: Iterator<Item = Word>>(
        &self,
        world: &World,
        rows: usize,
        words: impl Fn(usize, Range<usize>) -> I + Sync,
        node: impl Fn(usize) -> u32 + Sync,
        effects: &mut Effects,
    ) -> Vec<Vec<Word>> {
        let mut keys: Vec<_> = (0..self.keys.output_count()).map(|_| vec![0; rows]).collect();
        let run = |(task, mut keys): (Range<usize>, Vec<&mut [Word]>)| {
            let mut effects = Effects::default();
            let mut env = world.read_only_env(Offers::NONE, &mut effects);
            Batch::with(|batch| {
                for start in task.clone().step_by(BATCH.get()) {
                    let chunk = start..task.end.min(start + BATCH.get());
                    batch.begin(&self.keys, chunk.clone().map(&node));
                    for (index, &local) in self.lo.iter().enumerate() {
                        batch.set(&self.keys, local, words(index, chunk.clone()));
                    }
                    batch.run(&self.keys, &mut env);
                    for (k, key) in keys.iter_mut().enumerate() {
                        key[start - task.start..][..chunk.len()]
                            .copy_from_slice(batch.output(&self.keys, k));
                    }
                }
            });
            effects
        };
        each_task(split_columns(&mut keys, rows), run)
            .into_iter()
            .for_each(|later| effects.absorb(later));
        keys
    }

    /// Whether each pair trades. `items` has the words of the low ends and then of the high ones,
    /// and gets what `meet` leaves of them.
    pub fn compare(
        &self,
        world: &mut World,
        exchange: &Exchange,
        pairs: &[Pair],
        items: &mut [Vec<Word>],
    ) -> Outcome<Vec<bool>> {
        let (kernel, mut effects) = (&self.pair, world.effects());
        let run = |(task, mut items): (Range<usize>, Vec<&mut [Word]>), env: &mut Env| {
            let (pairs, mut trades) = (&pairs[task], Vec::new());
            Batch::with(|batch| {
                for (start, pairs) in (0..).step_by(BATCH.get()).zip(pairs.chunks(BATCH.get())) {
                    batch.begin(kernel, pairs.iter().map(|pair| pair.low));
                    for (&local, column) in exchange.lo.iter().chain(&exchange.hi).zip(&items) {
                        batch.set(kernel, local, column[start..].iter().copied());
                    }
                    if let Order::Swap(_) = exchange.order {
                        batch.set(kernel, swap_local(), pairs.iter().map(|pair| pair.swap.into()));
                    }
                    batch.run(kernel, env);
                    trades.extend(batch.output(kernel, 0).iter().map(|&trades| trades != 0));
                    for (output, column) in (1..kernel.output_count()).zip(&mut items) {
                        column[start..][..pairs.len()]
                            .copy_from_slice(batch.output(kernel, output));
                    }
                }
            });
            trades
        };
        let (tasks, mut trades) = (split_columns(items, pairs.len()), Vec::new());
        if kernel.uses.random || kernel.uses.edits_packets || kernel.uses.rearranges_packets {
            let mut env = world.env(Offers::NONE, &mut effects);
            tasks.into_iter().for_each(|task| trades.extend(run(task, &mut env)));
        } else {
            let apart = |task| {
                let mut own = effects.fresh();
                (run(task, &mut world.read_only_env(Offers::NONE, &mut own)), own)
            };
            for (some, own) in each_task(tasks, apart) {
                trades.extend(some);
                effects.absorb(own);
            }
        }
        world.settle(&mut effects).map(|()| trades)
    }
}
