//! What the subcommands have in common: options, threads, printing and exit statuses.

use crate::data;
use crate::machine::{Machine, Sink};
use crate::session::{self, Error, Exit, NamedPath, Options, Outcome};
use crate::source::Diagnostic;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// The checker and the machine recurse over programs, whose depth is limited to fit in this.
/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 64 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const MAX_THREADS: i64 = 1024;

/// The command line that starts `mesh`, where that is not just this process's executable.
pub static ITSELF: OnceLock<Vec<OsString>> = OnceLock::new();

/// The options that set up one run.
#[derive(clap::Args, Clone, Debug)]
pub struct RunOptions {
    /// Set a parameter
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    pub params: Vec<(String, String)>,
    /// Read an input from a .txt, .csv, .tsv, .json, .npy, .mtx or .png file, or `-`
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    pub inputs: Vec<NamedPath>,
    /// Make the input from a pattern, such as random, transpose or bitrev
    #[arg(long, value_name = "NAME")]
    pub pattern: Option<String>,
    /// The seed of patterns and of `random`
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Stop with an error if the run needs more steps than this
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    #[command(flatten)]
    pub threads: Threads,
}

impl RunOptions {
    /// Also sets the number of threads.
    pub fn apply(self) -> Result<Options, Error> {
        let Self { params, inputs, pattern, seed, max_steps, threads } = self;
        threads.apply()?;
        Ok(Options { params, inputs, pattern, seed, max_steps, monitor: None })
    }
}

#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct Threads {
    /// How many threads to use [default: one per core]
    #[arg(long, value_name = "T", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
}

impl Threads {
    /// Starts the process's thread pool; call it once, before any run.
    pub fn apply(self) -> Result<(), Error> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into());
        pool.stack_size(session::RUN_STACK_BYTES).build_global().map_err(|error| {
            let message = format!("cannot start the threads: {error}");
            Diagnostic::new(message).hint("ask for fewer with --threads").into()
        })
    }
}

/// The command line that starts `mesh` again.
pub fn itself() -> Result<Vec<OsString>, Diagnostic> {
    let executable = || Ok(vec![std::env::current_exe()?.into()]);
    let words = ITSELF.get().cloned().map_or_else(executable, Ok);
    words.map_err(|error| data::cannot("find", "mesh itself", &error))
}

/// Parses `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write NAME=VALUE, as in `-p n=32`".into()),
    }
}

/// Runs a machine to its end or to Ctrl-C, showing the progress of a long run on a terminal.
pub fn watch(machine: &mut Machine, sink: Option<&mut dyn Sink>) -> Outcome {
    let (control, name) = (machine.settings().control.clone(), machine.program().name.clone());
    session::interrupt_on_ctrl_c(&control);
    if !std::io::stderr().is_terminal() {
        return session::finish(machine, sink);
    }
    std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let spinner = indicatif::ProgressBar::new_spinner();
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let (steps, seconds) = (control.steps.load(Ordering::Relaxed), spinner.elapsed());
                spinner.set_message(format!("{name}: step {steps}, {} s", seconds.as_secs()));
                spinner.tick();
            }
            spinner.finish_and_clear();
        });
        session::finish(machine, sink)
    })
}

pub fn on_large_stack(command: impl FnOnce() -> ExitCode + Send + 'static) -> ExitCode {
    session::silence_panics();
    let command = || session::guarded(command).unwrap_or_else(|bug| finish(Err(bug)));
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(command) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => finish(Err(Diagnostic::new(format!("cannot start: {error}")).into())),
    }
}

/// Prints a command's error, if any, and gives its exit status.
pub fn finish(result: Result<Exit, Error>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        print_error(&error);
        error.exit
    });
    ExitCode::from(exit as u8)
}

/// Writes results to standard output. Unlike `print!`, it survives a closed pipe or a full disk.
pub fn print(text: &str) -> Result<(), Error> {
    let mut out = std::io::stdout().lock();
    let result = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    Ok(data::written("standard output", result)?)
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn print_error(error: &Error) {
    let colour = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    note(&error.render(colour));
}
