//! `mesh run`.

use super::shared::{self, RunOptions};
use crate::check::InputShape;
use crate::data::{self, Format, OutputFile};
use crate::ir::{Output, Program};
use crate::machine::{Machine, Settings};
use crate::session::{
    self, Error, Exit, NamedPath, Options, Outcome, Profile, Script, Seconds, readable,
};
use crate::source::Diagnostic;
use crate::trace::{Filter, Form, Status, Writer};
use indexmap::IndexMap;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Instant;

/// Run a program and report its figures
#[derive(clap::Args)]
pub struct Args {
    /// A .mesh file, or a bundled program's name
    program: PathBuf,
    #[command(flatten)]
    options: RunOptions,
    /// Write an output, in the format of the file's extension, or to `-`
    #[arg(short, long = "output", value_name = "[NAME=]FILE")]
    outputs: Vec<NamedPath>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Record the run: every event for a .jsonl file, the grid at each step for any other
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Trace only some of it: any of steps=A..B,node=V,packet=ID
    #[arg(long, value_name = "FILTER", requires = "trace")]
    trace_only: Option<Filter>,
    /// Show the time taken by each source line, what ran it, and what kept it from a faster way
    #[arg(long)]
    profile: bool,
}

/// An output and its file, opened before the run so that a bad path costs no time.
struct Destination<'p> {
    output: &'p Output,
    format: Format,
    file: OutputFile,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    let start = Instant::now();
    session::exit_on_ctrl_c();
    let options = args.options.clone().apply()?;
    let script = Script::load(&args.program)?;
    args.refuse_clashes(&script, &options)?;
    let compiled = script.compile(&options.params, &session::read_inputs(&options.inputs)?)?;
    script.refuse_a_library(&args.program.to_string_lossy())?;
    compiled.notes.iter().for_each(|note| shared::note(&format!("note: {note}\n")));
    let (executable, compiling) = (compiled.executable().clone(), compiled.seconds());
    let program = &executable.program;
    let given = compiled.arguments().inputs.clone();
    let settings = Settings { profile: args.profile, ..options.settings() };
    let mut machine = compiled.start(options.pattern.as_deref(), settings)?;
    let destinations = args.destinations(program)?;

    let mut outcome = match &args.trace {
        None => shared::watch(&mut machine, None),
        Some(path) => args.traced(path, &mut machine)?,
    };
    // The input was refused, so there is nothing to report.
    if let Some(error) = outcome.error.take_if(|error| error.exit == Exit::Refused) {
        return Err(error);
    }
    args.show(&readable::prints(&machine))?;
    if outcome.status == Status::Finished {
        write_outputs(&machine, destinations, &given)?;
    }
    let simulate = compiling + machine.seconds();
    outcome.report.seconds = Some(Seconds { simulate, total: start.elapsed().as_secs_f64() });
    args.report(&machine, &outcome)?;
    if let (Some(error), false) = (&outcome.error, args.outputs.is_empty()) {
        shared::print_error(error);
        shared::note("The run failed, so no output was written.\n");
        return Ok(error.exit);
    }
    outcome.into_result().map(|_| Exit::Done)
}

impl Args {
    fn written(&self) -> impl Iterator<Item = &Path> {
        self.outputs.iter().map(|output| output.path.as_path()).chain(self.trace.as_deref())
    }

    /// An output may replace its input, which has been read in full by then. Nothing else may.
    fn refuse_clashes(&self, script: &Script, options: &Options) -> Result<(), Diagnostic> {
        for (index, path) in self.written().enumerate() {
            data::protect(path, script.files(), "the program's source")?;
            data::protect(path, self.written().take(index), "another output")?;
        }
        if let Some(trace) = &self.trace {
            data::protect(trace, options.inputs.iter().map(|it| it.path.as_path()), "an input")?;
        }
        Ok(())
    }

    fn destinations<'p>(&self, program: &'p Program) -> Result<Vec<Destination<'p>>, Diagnostic> {
        let names: Vec<_> = program.outputs.iter().map(|output| output.name.as_str()).collect();
        let open = |NamedPath { name, path }: &NamedPath| {
            let output = &program.outputs[session::choose("output", name.as_deref(), &names)?];
            let format = Format::of_output(path)?;
            Ok(Destination { output, format, file: OutputFile::create_packed(path)? })
        };
        self.outputs.iter().map(open).collect()
    }

    /// A failed or interrupted run's trace is kept too: its closing record says how it ended.
    fn traced(&self, path: &Path, machine: &mut Machine) -> Result<Outcome, Error> {
        let (executable, settings) = (machine.executable().clone(), machine.settings().clone());
        let (mut file, filter) =
            (OutputFile::create_packed(path)?, self.trace_only.clone().unwrap_or_default());
        let name = file.name().to_string();
        let form = Form::of(&data::unpacked_name(path));
        let mut writer = Writer::new(&mut file, form, &executable.program, settings.seed, filter)?;
        // Once a pipe's reader has gone, the run goes on only if something else is asked of it.
        let wanted = !self.outputs.is_empty() || !data::is_standard_output(path);
        writer.on_error(move |error| {
            if error.kind() != ErrorKind::BrokenPipe || !wanted {
                settings.control.interrupt.store(true, Ordering::Relaxed);
            }
        });
        let outcome = shared::watch(machine, Some(&mut writer));
        let result = writer.finish(outcome.end()).map(drop);
        let abandoned = result.is_err() && outcome.status == Status::Interrupted && !wanted;
        data::written(&name, result)?;
        if abandoned {
            return Err(Error::quiet(Exit::Done));
        }
        file.commit()?;
        Ok(outcome)
    }

    /// Text for people keeps out of the way of JSON and data on standard output.
    fn show(&self, text: &str) -> Result<(), Error> {
        if self.json || self.written().any(data::is_standard_output) {
            shared::note(text);
            return Ok(());
        }
        shared::print(text)
    }

    fn report(&self, machine: &Machine, outcome: &Outcome) -> Result<(), Error> {
        let profile = self.profile.then(|| Profile::of(machine));
        if self.json {
            let mut json = serde_json::json!(outcome.report);
            if let Some(profile) = profile {
                json["profile"] = serde_json::json!(profile);
            }
            return shared::print(&(json.to_string() + "\n"));
        }
        let mut text = readable::run(machine, outcome, self.outputs.is_empty());
        text.extend(profile.map(|profile| profile.readable()));
        self.show(&text)
    }
}

/// No file is replaced until all are written.
fn write_outputs(
    machine: &Machine,
    mut destinations: Vec<Destination>,
    given: &IndexMap<String, InputShape>,
) -> Result<(), Error> {
    for Destination { output, format, file } in &mut destinations {
        let name = file.name().to_string();
        session::write_output(machine, given, output, *format, &name, file)?;
    }
    if machine.settings().control.is_interrupted() {
        return Err(Error::quiet(Exit::Interrupted));
    }
    Ok(destinations.into_iter().try_for_each(|destination| destination.file.commit())?)
}
