//! Running an exchange's kernels on many items.

use super::pairing::Pair;
use super::plan::{ExchangePlan, swap_local};
use crate::ir::{Exchange, Order, Word};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::tasks::{LONG, each_task, split_columns};
use crate::machine::rules::{BATCH, Batch, Effects, Env, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use std::ops::Range;

pub fn as_words(handles: &[u32]) -> impl Iterator<Item = Word> {
    handles.iter().map(|&packet| packet.into())
}

/// Runs of pairs are at most this long, which is a line of the cache.
pub const LONGEST_RUN: usize = 8;

/// Visits the first pair of each run with the run's lanes, whose number the compiler then knows.
#[inline(always)]
pub fn each_run(pairs: &[Pair], run: usize, mut visit: impl FnMut(&Pair, Range<usize>)) {
    macro_rules! each {
        ($run:expr) => {
            for (index, pair) in pairs.iter().enumerate() {
                visit(pair, index * $run..index * $run + $run)
            }
        };
    }
    match run {
        1 => each!(1),
        2 => each!(2),
        4 => each!(4),
        _ => each!(LONGEST_RUN),
    }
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

    /// [`Self::compare`], where `items` has the words of the low ends and then of the high ones.
    pub fn compare_columns(
        &self,
        world: &mut World,
        exchange: &Exchange,
        pairs: &[Pair],
        items: &mut [Vec<Word>],
    ) -> Outcome<Vec<bool>> {
        let items: Vec<_> = items.iter_mut().map(|column| Disjoint::new(column)).collect();
        // SAFETY: each row is in one batch, and no slice outlasts its statement.
        let part =
            |item: usize, rows: &Range<usize>| unsafe { items[item].part(rows.start, rows.len()) };
        let load = |batch: &mut Batch, rows: Range<usize>| {
            for (item, &local) in exchange.lo.iter().chain(&exchange.hi).enumerate() {
                batch.set(&self.pair, local, part(item, &rows).iter().copied());
            }
        };
        let store = |batch: &Batch, rows: Range<usize>| {
            for item in (0..items.len()).filter(|_| exchange.meet.is_some()) {
                part(item, &rows).copy_from_slice(batch.output(&self.pair, 1 + item));
            }
        };
        self.compare(world, exchange, (pairs, 1), load, store)
    }

    /// Each of `pairs` stands for a `run` of them. `load` sets the items of some runs, and `store`
    /// takes what `meet` leaves of them. For runs of one, it returns whether each trades.
    pub fn compare(
        &self,
        world: &mut World,
        exchange: &Exchange,
        (pairs, run): (&[Pair], usize),
        load: impl Fn(&mut Batch, Range<usize>) + Sync,
        store: impl Fn(&Batch, Range<usize>) + Sync,
    ) -> Outcome<Vec<bool>> {
        let (kernel, mut effects) = (&self.pair, world.effects());
        let (per_task, per_batch) = (LONG.get().div_ceil(run), BATCH.get() / run);
        let run_task = |first: usize, env: &mut Env| {
            let (end, mut trades) = (pairs.len().min(first + per_task), Vec::new());
            Batch::with(|batch| {
                for start in (first..end).step_by(per_batch) {
                    let rows = start..end.min(start + per_batch);
                    let pairs = &pairs[rows.clone()];
                    let nodes = batch.begin_anywhere(kernel, pairs.len() * run);
                    each_run(
                        pairs,
                        run,
                        #[inline(always)]
                        |pair, lanes| {
                            (pair.low..)
                                .zip(&mut nodes[lanes])
                                .for_each(|(low, node)| *node = low.into())
                        },
                    );
                    load(batch, rows.clone());
                    if let Order::Swap(_) = exchange.order {
                        let swaps = (0..pairs.len() * run)
                            .map(|lane| pairs[lane >> run.ilog2()].swap.into());
                        batch.set(kernel, swap_local(), swaps);
                    }
                    batch.run(kernel, env);
                    if run == 1 {
                        trades.extend(batch.output(kernel, 0).iter().map(|&trades| trades != 0));
                    }
                    store(batch, rows);
                }
            });
            trades
        };
        let (tasks, mut trades): (Vec<_>, _) =
            ((0..pairs.len()).step_by(per_task).collect(), Vec::new());
        if kernel.uses.random || kernel.uses.edits_packets || kernel.uses.rearranges_packets {
            let mut env = world.env(Offers::NONE, &mut effects);
            tasks.into_iter().for_each(|task| trades.extend(run_task(task, &mut env)));
        } else {
            let apart = |task| {
                let mut own = effects.fresh();
                (run_task(task, &mut world.read_only_env(Offers::NONE, &mut own)), own)
            };
            for (some, own) in each_task(tasks, apart) {
                trades.extend(some);
                effects.absorb(own);
            }
        }
        world.settle(&mut effects).map(|()| trades)
    }
}
