//! Many runs as one table.

use crate::session::{Error, Monitor, NamedPath, with_stack};
use crate::source::Diagnostic;
use crate::tools::sweep::slurm::Slurm;
use crate::tools::sweep::{self, Entrant, Orders, Plan, Request};
use std::path::PathBuf;

/// What `mesh sweep` does: programs × parameters × patterns × seeds.
///
/// ```
/// let sweep = meshlang::Sweep::default().program("greedy").pattern("transpose");
/// let table = sweep.param("n", "2..=4")?.run()?;
/// assert_eq!(table["steps"], serde_json::json!([2, 4, 6]));
/// # Ok::<(), meshlang::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    request: Request,
    output: Option<PathBuf>,
    slurm: Option<Slurm>,
    monitor: Monitor,
}

impl Default for Sweep {
    fn default() -> Self {
        let request = Request { seeds: 1, ..Request::default() };
        Self { request, output: None, slurm: None, monitor: Monitor::default() }
    }
}

impl Sweep {
    /// Adds a bundled program, or the file at a path.
    pub fn program(mut self, program: &str) -> Self {
        self.request.programs.push(Entrant::Named(program.into()));
        self
    }

    /// Adds source text; `name` is what the table calls it.
    pub fn source(mut self, name: &str, text: &str) -> Self {
        self.request.programs.push(Entrant::Text { name: name.into(), text: text.into() });
        self
    }

    /// Gives a parameter values such as `16,32` or `0.02..0.5:0.02`.
    pub fn param(mut self, name: &str, values: &str) -> Result<Self, Error> {
        let refused = |why| Diagnostic::new(format!("the parameter `{name}`: {why}"));
        self.request.params.push((name.into(), sweep::values(values).map_err(refused)?));
        Ok(self)
    }

    /// Adds a pattern. Without any, each program has its own.
    pub fn pattern(mut self, pattern: &str) -> Self {
        self.request.patterns.push(pattern.into());
        self
    }

    /// Runs `count` seeds from `first` on, and not seed 0 alone.
    pub fn seeds(mut self, first: u64, count: usize) -> Self {
        (self.request.first_seed, self.request.seeds) = (first, count);
        self
    }

    /// Reads an input from a file, for every run.
    pub fn input_file(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.request.inputs.push(NamedPath { name: Some(name.into()), path: path.into() });
        self
    }

    /// The same from the bytes of a file, which must show their format.
    pub fn input_bytes(mut self, name: &str, bytes: Vec<u8>) -> Self {
        self.request.held_inputs.push((name.into(), bytes));
        self
    }

    /// Fails a run that needs more steps than this.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.request.max_steps = Some(steps);
        self
    }

    /// Also keeps the table in a CSV file, and resumes from the rows that it has.
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// Does the runs on a cluster.
    pub fn slurm(self, slurm: Slurm) -> Self {
        Self { slurm: Some(slurm), ..self }
    }

    /// Lets another thread follow and stop it.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: monitor.clone(), ..self }
    }

    /// Gives the table as an object of columns. A run that fails is a row with its reason. It uses
    /// the current rayon pool, whose threads need [`STACK_BYTES`](crate::STACK_BYTES) each.
    pub fn run(self) -> Result<serde_json::Value, Error> {
        let Self { request, output, slurm, monitor } = self;
        if request.programs.is_empty() || request.seeds == 0 {
            let fact = Diagnostic::new("the sweep has no runs");
            return Err(fact.hint("give it at least one program and one seed").into());
        }
        let orders = Orders {
            output: output.as_deref(),
            shard: None,
            slurm: slurm.as_ref(),
            control: &monitor.control,
            say: &|news| monitor.note(news),
            progress: &|done, total| monitor.count(done, total, "runs"),
        };
        let (table, _) = with_stack(|| Ok::<_, Error>(Plan::new(request)?.carry_out(&orders)?))?;
        monitor.refuse_if_interrupted()?;
        table.describe_failures().lines().for_each(|line| monitor.note(line));
        Ok(table.to_json())
    }
}
