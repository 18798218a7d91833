//! What a user asks of Slurm, and the command that each task runs.

use crate::session::NamedPath;
use crate::source::Diagnostic;
use crate::tools::sweep::{Entrant, Request};
use std::ffi::OsString;

/// Slurm's own default limit on an array's size is 1,001.
pub const MAX_SHARDS: u16 = 1000;
pub const SHARDS: u16 = 8;

/// How to run a sweep as a Slurm job array.
#[derive(Clone, Debug)]
pub struct Slurm {
    /// The command line that starts `mesh` on a node.
    pub mesh: Vec<OsString>,
    /// The most tasks in the array.
    pub shards: u16,
    /// The most tasks that run at one time.
    pub throttle: Option<u32>,
    /// For each task; without it, as many as Slurm gives the task processors.
    pub threads: Option<u16>,
    /// More options for `sbatch`.
    pub sbatch: Vec<OsString>,
}

impl Slurm {
    /// The command that makes the same plan.
    pub(in crate::tools::sweep) fn command(
        &self,
        request: &Request,
    ) -> Result<Vec<OsString>, Diagnostic> {
        if !(1..=MAX_SHARDS).contains(&self.shards) {
            return Err(Diagnostic::new(format!("an array cannot have {} shards", self.shards))
                .hint(format!("ask for 1 to {MAX_SHARDS}")));
        }
        let unseen = |what: String| {
            Diagnostic::new(format!("Slurm's nodes cannot see the {what}, which is in no file"))
                .hint("save it, and give its path")
        };
        if let Some((name, _)) = request.held_inputs.first() {
            return Err(unseen(format!("input `{name}`")));
        }
        let programs = request.programs.iter().map(|program| match program {
            Entrant::Named(name) if name.starts_with('-') => Ok(format!("./{name}")),
            Entrant::Named(name) => Ok(name.clone()),
            Entrant::Text { name, .. } => Err(unseen(format!("program `{name}`"))),
        });
        let mut words = vec!["sweep".to_string()];
        words.extend(programs.collect::<Result<Vec<_>, _>>()?);
        let Request { params, patterns, first_seed, seeds, max_steps, .. } = request;
        words.extend([format!("--seed={first_seed}"), format!("--seeds={seeds}")]);
        words.extend(params.iter().map(|(name, it)| format!("--param={name}={}", it.join(","))));
        words.extend(patterns.iter().map(|pattern| format!("--pattern={pattern}")));
        words.extend(max_steps.map(|steps| format!("--max-steps={steps}")));
        let inputs = request.inputs.iter().map(|NamedPath { name, path }| {
            let name = name.as_ref().map_or(String::new(), |name| format!("{name}="));
            let mut word = OsString::from(format!("--input={name}"));
            word.push(path);
            word
        });
        let words = words.into_iter().map(OsString::from);
        Ok(self.mesh.iter().cloned().chain(words).chain(inputs).collect())
    }
}
