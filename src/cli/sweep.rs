//! `mesh sweep`.

use super::progress;
use super::shared::{self, Threads, note};
use crate::data::{self, OutputFile, counted};
use crate::machine::Control;
use crate::picture::{Still, Theme};
use crate::session::{self, Error, Exit, NamedPath};
use crate::source::Diagnostic;
use crate::tools::sweep::slurm::{MAX_SHARDS, SHARDS, Slurm};
use crate::tools::sweep::{
    self, Entrant, Orders, Plan, Quantity, Request, Shard, Table, Terms, View,
};
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

/// Run programs × parameters × patterns × seeds, and tabulate, plot or fit their figures
#[derive(clap::Args)]
pub struct Args {
    /// Paths or bundled names; or the .csv tables of earlier sweeps, to join, plot or fit
    #[arg(value_name = "PROGRAM", required = true)]
    programs: Vec<String>,
    /// Values of a parameter, such as n=16,32,64, d=4..=10 or rate=0.02..0.5:0.02
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUES", value_parser = value_list)]
    params: Vec<(String, Vec<String>)>,
    /// Patterns for the input
    #[arg(long = "pattern", value_name = "A,B", value_delimiter = ',')]
    patterns: Vec<String>,
    /// How many seeds to run
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Read an input from a file, for every run
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    inputs: Vec<NamedPath>,
    /// Fail a run that needs more steps than this
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Write the table here, and resume from the rows that it has [default: standard output]
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    analysis: Analysis,
    #[command(flatten)]
    spread: Spread,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Plots and fits")]
struct Analysis {
    /// Draw the figures in a .svg, .png, .pdf or .tex file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Fit a leading and a lower-order term; or these terms, as in --fit='n,n^(2/3),1'
    #[arg(long, value_name = "TERMS", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    fit: Option<Terms>,
    /// What to plot and fit, such as steps/n,max_queue [default: steps and max_queue, or a load curve]
    #[arg(long = "figure", value_name = "A,B", value_delimiter = ',')]
    figures: Vec<Quantity>,
    /// The horizontal axis [default: the first parameter that varies]
    #[arg(long, value_name = "PARAMETER")]
    against: Option<String>,
    /// Show this program's figure divided by each other program's
    #[arg(long, value_name = "PROGRAM")]
    gain_over: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    theme: Theme,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Several machines")]
struct Spread {
    /// Do only every N-th run, starting with the K-th
    #[arg(long, value_name = "K/N", conflicts_with = "slurm")]
    shard: Option<Shard>,
    /// Run the shards as a Slurm job array, and gather their rows
    #[arg(long)]
    slurm: bool,
    /// The most tasks in the array
    #[arg(long, value_name = "N", default_value_t = SHARDS, requires = "slurm")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_SHARDS)))]
    shards: u16,
    /// The most tasks that run at one time
    #[arg(long, value_name = "K", requires = "slurm", value_parser = clap::value_parser!(u32).range(1..))]
    throttle: Option<u32>,
    /// An option for sbatch, as in --sbatch=--time=2:00:00
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, requires = "slurm")]
    sbatch: Vec<OsString>,
}

fn value_list(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, list) = shared::assignment(text)?;
    Ok((name, sweep::values(&list)?))
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(args))
}

fn run(args: Args) -> Result<Exit, Error> {
    args.threads.apply()?;
    let is_table = |program: &String| has_extension(Path::new(program), "csv");
    let (table, is_printed) = match args.programs.iter().all(is_table) {
        true => join(&args)?,
        false => match sweep(&args)? {
            Some(table) => (table, args.output.as_deref().is_none_or(data::is_standard_output)),
            None => return Ok(Exit::Interrupted),
        },
    };
    let failures = table.failures().count();
    note(&table.describe_failures());
    if let Err(error) = args.analysis.show(&table, is_printed) {
        // With nothing but failed runs, those are the news.
        if failures < table.rows.len() {
            return Err(error);
        }
        shared::print_error(&error);
    }
    if table.failures().any(|row| table.is_bug(row)) {
        return Ok(Exit::Bug);
    }
    Ok(if failures > 0 { Exit::Wrong } else { Exit::Done })
}

fn plot_format(path: &Path) -> Result<Still, Diagnostic> {
    Still::of(path).ok_or_else(|| {
        let fact = format!("cannot tell what kind of picture {} is to be", path.display());
        Diagnostic::new(fact).hint("end its name with .svg, .png, .pdf or .tex")
    })
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// The table, unless the sweep was interrupted.
fn sweep(args: &Args) -> Result<Option<Table>, Error> {
    let plan = Plan::new(Request {
        programs: args.programs.iter().cloned().map(Entrant::Named).collect(),
        params: args.params.clone(),
        patterns: args.patterns.clone(),
        first_seed: args.seed,
        seeds: args.seeds as usize,
        inputs: args.inputs.clone(),
        held_inputs: Vec::new(),
        max_steps: args.max_steps,
    })?;
    args.analysis.validate(args, plan.empty_table(), &plan.programs())?;
    let output = args.output.as_deref().unwrap_or("-".as_ref());
    let Spread { shard, slurm, shards, throttle, ref sbatch } = args.spread;
    let slurm = slurm.then(shared::itself).transpose()?.map(|mesh| Slurm {
        mesh,
        shards,
        throttle,
        threads: args.threads.threads,
        sbatch: sbatch.clone(),
    });

    let control = Arc::new(Control::default());
    session::interrupt_on_ctrl_c(&control);
    let bar = progress::bar(0, "runs");
    // Rows on the terminal show the progress themselves.
    if slurm.is_none() && data::is_standard_output(output) && std::io::stdout().is_terminal() {
        bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
    let progress = |done, total| {
        bar.set_position(done);
        // The rows that were there at the start took no time.
        if bar.length() != Some(total) {
            bar.set_length(total);
            bar.reset_eta();
        }
    };
    let table = plan.carry_out(&Orders {
        output: Some(output),
        shard,
        slurm: slurm.as_ref(),
        control: &control,
        say: &|news| bar.suspend(|| note(&format!("{news}\n"))),
        progress: &progress,
    });
    bar.finish_and_clear();
    let (table, left) = table?;
    if left > 0 {
        let resume = if args.output.is_some() { "; the same command resumes" } else { "" };
        note(&format!("interrupted with {} to go{resume}\n", counted(left, "run")));
        return Ok(None);
    }
    if !data::is_standard_output(output) {
        note(&format!("{} in {}\n", counted(table.rows.len(), "row"), output.display()));
    }
    Ok(Some(table))
}

/// The rows of stored tables together, and whether they went to standard output.
fn join(args: &Args) -> Result<(Table, bool), Error> {
    let Args { params, patterns, inputs, spread, .. } = args;
    let runs_more =
        !params.is_empty() || !patterns.is_empty() || !inputs.is_empty() || args.seeds > 1;
    if runs_more || spread.slurm || spread.shard.is_some() {
        return Err(Diagnostic::new("tables can be joined, plotted and fitted, but not run")
            .hint("to add runs, name the programs, and the table with -o")
            .into());
    }
    let tables = args.programs.iter().map(|path| Table::read(path.as_ref()));
    let table = Table::merge(tables.collect::<Result<_, _>>()?)?;
    args.analysis.validate(args, &table, &table.programs())?;
    let is_analysed = args.analysis.plot.is_some() || args.analysis.fit.is_some();
    let output = args.output.as_deref().or((!is_analysed).then_some("-".as_ref()));
    if let Some(output) = output {
        table.save(output)?;
    }
    Ok((table, output.is_some_and(data::is_standard_output)))
}

impl Analysis {
    fn view(&self) -> View {
        View {
            figures: self.figures.clone(),
            against: self.against.clone(),
            variable: self.fit.as_ref().and_then(|terms| terms.variable.clone()),
            gain_over: self.gain_over.clone(),
        }
    }

    /// Finds what would go wrong before the runs, not after them.
    fn validate(&self, args: &Args, table: &Table, programs: &[&str]) -> Result<(), Diagnostic> {
        if let Some(plot) = &self.plot {
            plot_format(plot)?;
            let mut others = args.inputs.iter().map(|input| &input.path).chain(&args.output);
            if others.any(|other| data::same_file(other, plot)) {
                let fact =
                    format!("the plot would replace {}, which the sweep uses", plot.display());
                return Err(Diagnostic::new(fact).hint("give the plot a name of its own"));
            }
            OutputFile::create(plot)?;
        }
        self.view().validate(table, programs)
    }

    fn show(&self, table: &Table, follows_table: bool) -> Result<(), Error> {
        if self.plot.is_none() && self.fit.is_none() {
            return Ok(());
        }
        let chart = self.view().chart(table)?;
        if let Some(path) = &self.plot {
            let scene = sweep::plot(&chart, self.theme.palette());
            data::write_file(path, &plot_format(path)?.encode(&scene)?)?;
        }
        if let Some(terms) = &self.fit {
            let fits = sweep::describe_fits(&chart, terms);
            if follows_table {
                note(&fits);
            } else {
                shared::print(&fits)?;
            }
        }
        Ok(())
    }
}
