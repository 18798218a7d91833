//! Doing the runs that a plan's table lacks, here or on a cluster.

use super::slurm::{self, Cluster, Slurm};
use super::store::Store;
use super::{Plan, Shard, Table};
use crate::data::counted;
use crate::machine::Control;
use crate::source::Diagnostic;
use rayon::prelude::*;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// Where the runs are done, and who hears of them.
pub struct Orders<'a> {
    /// Where the table goes, and resumes from.
    pub output: Option<&'a Path>,
    pub shard: Option<Shard>,
    pub slurm: Option<&'a Slurm>,
    pub control: &'a Arc<Control>,
    pub say: &'a dyn Fn(&str),
    /// Is told the runs that are done and their total, from any thread.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Plan {
    /// Gives the table, and how many runs an interruption has left out of it.
    pub fn carry_out(&self, orders: &Orders) -> Result<(Table, usize), Diagnostic> {
        let &Orders { output, control, say, progress, .. } = orders;
        let command = orders.slurm.map(|slurm| slurm.command(self.request())).transpose()?;
        let runs = self.runs(orders.shard);
        let mut store = match output {
            Some(path) => Store::open(path, self, &runs)?,
            None => Store::in_memory(self),
        };
        if let Some((output, aside)) = output.zip(store.set_aside.as_ref()) {
            let (output, aside) = (output.display(), aside.display());
            say(&format!(
                "{output} held rows of another sweep or of a changed program; it is kept as {aside}"
            ));
        }
        let missing = store.missing(&runs);
        let done = runs.len() - missing.len();
        if done > 0 {
            say(&format!("resuming: {done} of {} done", counted(runs.len(), "run")));
        }
        let progress = |missing: usize| progress((runs.len() - missing) as u64, runs.len() as u64);
        progress(missing.len());
        match orders.slurm.zip(command) {
            None => self.run_here(&missing, &mut store, control, &progress)?,
            Some((slurm, command)) => Cluster {
                folder: slurm::folder(output.unwrap_or("-".as_ref()), self),
                shards: self.len().min(slurm.shards.into()),
                throttle: slurm.throttle,
                threads: slurm.threads,
                command,
                options: &slurm.sbatch,
                control,
                say,
                progress: &progress,
            }
            .run(self, &mut store)?,
        }
        let left = store.missing(&runs).len();
        Ok((store.finish()?, left))
    }

    /// Uses all threads. `progress` is told how many runs are still missing.
    fn run_here(
        &self,
        runs: &[usize],
        store: &mut Store,
        control: &Arc<Control>,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<(), Diagnostic> {
        let shared = Mutex::new((store, runs.len()));
        // Bridging hands out runs in order, so rows come out nearly in order and no thread idles early.
        runs.iter().take_while(|_| !control.is_interrupted()).par_bridge().try_for_each(|&run| {
            if let Some(row) = self.row(run, control) {
                let (store, missing) = &mut *shared.lock().expect("no thread panics");
                store.add(run, row)?;
                *missing -= 1;
                progress(*missing);
            }
            Ok(())
        })
    }
}
