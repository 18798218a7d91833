//! Runs kernels over whole domains, on several threads where that is safe and worth it.

use super::batch::Batch;
use super::code::Kernel;
use super::column::{BATCH, LANES};
use super::env::{Effects, Env, Offers, Reach};
use crate::ir::{Domain, FieldId, ToUsize, Word};
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Outcome};
use std::ops::Range;
use std::sync::Arc;

/// The processor numbers that one task covers. Tasks never depend on the number of threads.
const TASK: Threshold = Threshold::new(16 * LANES, 3);

/// The ranges of processor numbers that the tasks for `domain` cover. Only the last may be shorter
/// than the others.
fn tasks(domain: &Domain) -> Vec<Range<u32>> {
    let (Some(first), Some(last)) = (domain.runs().first(), domain.runs().last()) else {
        return Vec::new();
    };
    let length = TASK.get();
    if domain.len() < 4 * length {
        return std::iter::once(first.start..last.end).collect();
    }
    (first.start..last.end)
        .step_by(length)
        .map(|start| start..last.end.min(start + length as u32))
        .collect()
}

/// Runs the processors of `domain` that lie in `task`, a batch at a time, showing each to `visit`.
fn run_task(
    kernel: &Kernel,
    domain: &Domain,
    task: &Range<u32>,
    env: &mut Env,
    mut visit: impl FnMut(&Batch),
) {
    let runs = &domain.runs()[domain.runs().partition_point(|run| run.end <= task.start)..];
    let runs = runs.iter().take_while(|run| run.start < task.end);
    Batch::with(|batch| {
        let mut run_batch = |batch: &mut Batch| {
            // After a failure that is final, higher processors cannot change what is reported.
            let last = env.effects.failures.last();
            if !last.is_some_and(|failure| {
                matches!(
                    failure.cause,
                    Cause::Interrupted | Cause::Endless(_) | Cause::TooManyPackets
                )
            }) {
                batch.run(kernel, env);
                visit(batch);
            }
        };
        let lanes = BATCH.get();
        let mut scattered: Vec<u32> = Vec::new();
        for run in runs {
            let mut run = run.start.max(task.start)..run.end.min(task.end);
            while !run.is_empty() {
                let piece = run.start..run.end.min(run.start + (lanes - scattered.len()) as u32);
                run.start = piece.end;
                if scattered.is_empty() && (piece.len() > lanes / 4 || domain.runs().len() == 1) {
                    batch.begin_run(kernel, piece);
                    run_batch(batch);
                    continue;
                }
                scattered.extend(piece);
                if scattered.len() == lanes {
                    batch.begin(kernel, scattered.drain(..));
                    run_batch(batch);
                }
            }
        }
        if !scattered.is_empty() {
            batch.begin(kernel, scattered.into_iter());
            run_batch(batch);
        }
    });
}

impl World {
    /// Runs a rule at every processor of `domain`. The caller settles `effects`.
    pub fn run_rule(
        &mut self,
        kernel: &Kernel,
        domain: &Domain,
        offers: &Offers,
        effects: &mut Effects,
    ) {
        let (tasks, uses) = (tasks(domain), &kernel.uses);
        if tasks.len() <= 1
            || uses.rearranges_packets
            || rayon::current_num_threads() == 1
            || (uses.edits_packets && (effects.tracing || kernel.reads_its_edits()))
        {
            return self.run_rule_serially(kernel, domain, offers, effects);
        }
        let size = self.program().topology.size();
        let names =
            uses.fields_written.iter().copied().map(Some).chain(uses.random.then_some(None));
        let take = |name: Option<FieldId>| match name {
            Some(field) => (name, self.state.replace_field(field, Arc::default())),
            None if self.state.draws.is_empty() => (name, Arc::new(vec![0; size])),
            None => (name, std::mem::take(&mut self.state.draws)),
        };
        let mut taken: Vec<_> = names.map(take).collect();
        let mut shares: Vec<Vec<_>> = tasks.iter().map(|_| Vec::new()).collect();
        for (name, words) in &mut taken {
            let width = if name.is_some() { words.len() / size } else { 1 };
            let slices = Arc::make_mut(words)[tasks[0].start as usize * width..]
                .chunks_mut((tasks[0].len() * width).max(1));
            shares.iter_mut().zip(slices).for_each(|(share, slice)| share.push((*name, slice)));
        }
        let run = |(task, owned): (&Range<u32>, Vec<_>)| {
            let mut own = effects.fresh();
            let reach = Reach::Part { state: &self.state, first: task.start as usize, owned };
            let mut env = Env { reach, ..self.read_only_env(offers, &mut own) };
            run_task(kernel, domain, task, &mut env, |_| {});
            own
        };
        let results: Vec<Effects> = each_task(tasks.iter().zip(shares).collect(), run);
        for later in results {
            if !later.edits.is_empty() {
                let columns = &mut self.state.packets_mut().columns;
                later.edits.iter().for_each(|&(column, packet, word)| {
                    columns[column as usize][packet as usize] = word
                });
            }
            effects.absorb(later);
        }
        for (name, words) in taken {
            match name {
                Some(field) => _ = self.state.replace_field(field, words),
                None => self.state.draws = words,
            }
        }
    }

    pub fn run_rule_serially(
        &mut self,
        kernel: &Kernel,
        domain: &Domain,
        offers: &Offers,
        effects: &mut Effects,
    ) {
        let mut env = self.env(offers, effects);
        tasks(domain).iter().for_each(|task| run_task(kernel, domain, task, &mut env, |_| {}));
    }

    /// Evaluates a kernel that changes nothing. Each task folds its batches into a value made by
    /// `start`; the values come back in order of processor.
    pub fn fold<T: Send>(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Batch) + Sync,
    ) -> (Vec<T>, Effects) {
        let mut effects = Effects::default();
        let values =
            self.fold_apart(kernel, domain, start, visit).into_iter().map(|(value, later)| {
                effects.absorb(later);
                value
            });
        (values.collect(), effects)
    }

    /// [`Self::fold`], with each task's own effects.
    pub(super) fn fold_apart<T: Send>(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Batch) + Sync,
    ) -> Vec<(T, Effects)> {
        let run = |task: Range<u32>| {
            let (mut value, mut effects) = (start(), Effects::default());
            let mut env = self.read_only_env(Offers::NONE, &mut effects);
            run_task(kernel, domain, &task, &mut env, |batch| visit(&mut value, batch));
            (value, effects)
        };
        each_task(tasks(domain), run)
    }

    /// [`Self::fold`], failing if any processor does.
    pub fn try_fold<T: Send>(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Batch) + Sync,
    ) -> Outcome<Vec<T>> {
        let (values, effects) = self.fold(kernel, domain, start, visit);
        self.check(&effects).map(|()| values)
    }

    /// Evaluates a kernel that changes nothing. Its first output goes to `column`, by processor.
    pub(super) fn evaluate(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        column: &mut [Word],
    ) -> Effects {
        let run = |(task, words): (&Range<u32>, &mut [Word])| {
            let mut effects = Effects::default();
            run_task(
                kernel,
                domain,
                task,
                &mut self.read_only_env(Offers::NONE, &mut effects),
                |batch| {
                    let (nodes, values) = (batch.nodes(), batch.output(kernel, 0));
                    let place = |node: Word| node.to_usize() - task.start as usize;
                    match &mut words[place(nodes[0])..=place(nodes[nodes.len() - 1])] {
                        run if run.len() == nodes.len() => run.copy_from_slice(values),
                        _ => nodes
                            .iter()
                            .zip(values)
                            .for_each(|(&node, &word)| words[place(node)] = word),
                    }
                },
            );
            effects
        };
        let (tasks, mut effects) = (tasks(domain), Effects::default());
        let column = &mut column[tasks.first().map_or(0, |task| task.start as usize)..];
        let share = tasks.first().map_or(1, Range::len);
        let results = each_task(tasks.iter().zip(column.chunks_mut(share)).collect(), run);
        results.into_iter().for_each(|later| effects.absorb(later));
        effects
    }
}
