//! `mesh verify`.

use super::shared::{self, Threads};
use super::{progress, replay};
use crate::comparators::{self, Network};
use crate::data;
use crate::session::{self, Compiled, Error, Exit, NamedPath, Script};
use crate::source::Diagnostic;
use crate::tools::deadlock;
use crate::tools::verify::{self, Answer, Counterexample};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Prove that a compare-exchange sort is right for every input, or that a router cannot deadlock
#[derive(clap::Args)]
pub struct Args {
    /// A path or a bundled name; or a sorting network file
    program: String,
    /// Set a parameter
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = shared::assignment)]
    params: Vec<(String, String)>,
    /// Read an input, such as the edges of a graph, from a file
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    inputs: Vec<NamedPath>,
    /// Save an input that a sort fails on, if there is one
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    args.threads.apply()?;
    let path = Path::new(&args.program);
    let compiled = (!comparators::is_network_file(path)).then(|| compile(args)).transpose()?;
    let bar = progress::bar(0, "states");
    let progress = |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    };
    let answer = match &compiled {
        Some(compiled) => verify::of_program(compiled, &progress),
        None => verify::of_network(&data::input_name(path), &read_network(args)?, &progress),
    };
    bar.finish_and_clear();
    let mut answer = answer?;
    answer.error.iter().for_each(shared::print_error);
    hand_over(args, compiled.as_ref(), &mut answer)?;
    let result = if args.json { format!("{:#}\n", answer.json) } else { answer.text };
    replay::report(&result, args.output.as_deref())?;
    Ok(answer.exit)
}

fn read_network(args: &Args) -> Result<Network, Error> {
    if let Some((name, _)) = args.params.first() {
        let fact = format!("a network file has no parameter `{name}`");
        return Err(Diagnostic::new(fact).hint("leave out -p").into());
    }
    if !args.inputs.is_empty() {
        return Err(Diagnostic::new("a network file has no input").hint("leave out -i").into());
    }
    let path = Path::new(&args.program);
    args.output.iter().try_for_each(|output| replay::check_output(output, [path]))?;
    Ok(comparators::read(path)?)
}

fn compile(args: &Args) -> Result<Compiled, Error> {
    let script = Script::load(&args.program)?;
    if let Some(output) = &args.output {
        let inputs = args.inputs.iter().map(|input| input.path.as_path());
        replay::check_output(output, inputs.chain(script.files()))?;
    }
    let compiled = script.compile(&args.params, &session::read_inputs(&args.inputs)?)?;
    if args.output.is_some() && deadlock::applies_to(compiled.program()) {
        let fact = "a proof about deadlock has no failing input to save";
        let hint = "leave out -o; `mesh hunt` finds a run that deadlocks";
        return Err(Diagnostic::new(fact).hint(hint).into());
    }
    Ok(compiled)
}

/// Saves the input that refutes, if there is one, and says how to replay it.
fn hand_over(args: &Args, compiled: Option<&Compiled>, answer: &mut Answer) -> Result<(), Error> {
    let Some(Counterexample { input, columns, rows }) = &answer.counterexample else {
        return Ok(());
    };
    let (program, file) = (compiled.map(Compiled::program), args.output.as_deref());
    if let Some(file) = file {
        replay::save(file, columns, rows, program.map_or(&[], |it| it.topology.vertices()))?;
    }
    if let Some((program, input)) = program.zip(*input) {
        let inputs = replay::with_found(&args.inputs, program, input, file);
        answer.text += &replay::advice(&args.program, &args.params, &[], inputs);
    }
    Ok(())
}
