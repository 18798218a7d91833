//! `mesh hunt`.

use super::shared::{self, RunOptions};
use super::{progress, replay};
use crate::data::{self, counted, describe_run, show_parameter};
use crate::figure::Value;
use crate::ir::Program;
use crate::machine::Control;
use crate::session::{self, Error, Exit, Options, Script};
use crate::tools::hunt::{self, Class, Finding, Request, SeedFinding};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

/// A larger input is only written to a file.
const MAX_ROWS_SHOWN: usize = 1024;

/// Search inputs or seeds for a failed check or a deadlock, or for the largest value of a figure
#[derive(clap::Args)]
pub struct Args {
    /// A path or a bundled name
    program: String,
    /// The figure to make large, such as max_queue or steps
    #[arg(long, value_name = "FIGURE")]
    maximize: Option<String>,
    /// Try every input of the class, which proves the checks for that class
    #[arg(long)]
    all: bool,
    /// How many runs to search for [default: up to 80000, fewer for long runs]
    #[arg(long, value_name = "RUNS", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
    /// Save the input that is found
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The input to vary [default: the first]
    #[arg(long, value_name = "INPUT")]
    vary: Option<String>,
    /// Which inputs to try [default: by the input's type and default]
    #[arg(long, value_enum)]
    class: Option<Class>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunOptions,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    let options = args.run.clone().apply()?;
    let script = Script::load(&args.program)?;
    let compiled = script.compile(&options.params, &session::read_inputs(&options.inputs)?)?;
    if let Some(output) = &args.output {
        let used = options.inputs.iter().map(|input| input.path.as_path());
        replay::check_output(output, used.chain(script.files()))?;
    }
    let request = Request {
        input: args.vary.clone(),
        class: args.class,
        all: args.all,
        maximize: args.maximize.clone(),
        budget: args.budget,
        ..Request::of(&options)
    };
    let control = Arc::new(Control::default());
    session::interrupt_on_ctrl_c(&control);
    let bar = progress::bar(0, "runs");
    let show = |runs, budget, best: Option<Value>| {
        bar.set_length(budget);
        bar.set_position(runs);
        bar.set_message(best.map_or(String::new(), |best| format!("(largest so far: {best})")));
    };
    if request.is_over_seeds(compiled.program()) && args.output.is_none() {
        let finding = hunt::hunt_seeds(&compiled, &request, &control, &show);
        bar.finish_and_clear();
        let exit = report_seed(args, &options, &request, compiled.program(), &finding?)?;
        return Ok(if control.is_interrupted() { Exit::Interrupted } else { exit });
    }
    let finding = hunt::hunt(&compiled, &request, &control, &show);
    bar.finish_and_clear();
    let (finding, program) = (finding?, compiled.program());

    if let (Some(output), Some(rows)) = (&args.output, &finding.rows) {
        replay::save(
            output,
            &program.inputs[finding.input.index()].columns,
            rows,
            program.topology.vertices(),
        )?;
    }
    finding.failure.iter().for_each(shared::print_error);
    if let Some(bugs) = &finding.bugs {
        shared::print_error(&bugs.error);
        shared::note(&format!("It spoilt {}.\n", counted(bugs.runs as usize, "run")));
        if bugs.rows.len() <= MAX_ROWS_SHOWN {
            let rows = data::found::show(
                &program.inputs[finding.input.index()].columns,
                &bugs.rows,
                program.topology.vertices(),
            );
            shared::note(&format!("One of them had this input:\n{rows}"));
        }
    }
    let result = if args.json {
        format!("{:#}\n", finding.json(program, &request))
    } else {
        text(args, &options, program, &finding)
    };
    replay::report(&result, args.output.as_deref())?;
    Ok(match finding.failure {
        _ if control.is_interrupted() => Exit::Interrupted,
        Some(_) => Exit::Wrong,
        None if finding.bugs.is_some() => Exit::Bug,
        None => Exit::Done,
    })
}

fn report_seed(
    args: &Args,
    options: &Options,
    request: &Request,
    program: &Program,
    finding: &SeedFinding,
) -> Result<Exit, Error> {
    finding.failure.iter().for_each(shared::print_error);
    let exit = finding.failure.as_ref().map_or(Exit::Done, |failure| failure.exit);
    if args.json {
        let json = finding.json(program, request);
        return shared::print(&format!("{json:#}\n")).map(|()| exit);
    }
    let found = match (&finding.failure, &args.maximize, finding.value) {
        (Some(failure), ..) => failure.message().to_string(),
        (None, Some(figure), Some(value)) => format!("{figure} {value}"),
        (None, Some(_), None) => "no run gave the figure a value".into(),
        (None, None, _) => "every check held, which is evidence but no proof".into(),
    };
    let runs = counted(finding.runs as usize, "run");
    let mut text = format!("{}\n{runs} over seeds\n{found}\n", describe_run(program, options.seed));
    if let Some(seed) = finding.seed {
        let mut extra = vec![format!("--seed={seed}")];
        extra.extend(finding.exceeded.map(|limit| format!("--max-steps={limit}")));
        text += &replay::command(&args.program, &options.params, &extra, &options.inputs);
    }
    shared::print(&text).map(|()| exit)
}

fn text(args: &Args, options: &Options, program: &Program, finding: &Finding) -> String {
    let input = &program.inputs[finding.input.index()];
    let (runs, class) = (counted(finding.runs as usize, "run"), finding.class.describe());
    let mut text = format!(
        "{}\n{runs} over {class} for `{}`\n",
        describe_run(program, options.seed),
        input.name
    );
    if finding.illegal > 0 {
        text += &format!("{} more broke an `assume`, and were passed over\n", finding.illegal);
    }
    if let Some(proof) = &finding.proof {
        text += &format!("proved: every check holds on all {} {}", finding.runs, proof.inputs);
        if finding.illegal > 0 {
            text += " that are legal";
        }
        if proof.depends_on_seed {
            text += &format!(", for the random choices of seed {}", options.seed);
        }
        if program.inputs.len() > 1 {
            text += ", with the other inputs as they are";
        }
        text += "\n";
    }
    let Some(rows) = &finding.rows else {
        return match finding.bugs {
            None if finding.proof.is_some() => text,
            None => text + "every check held, which is evidence but no proof\n",
            Some(_) => text + "no check failed in the runs that Mesh could finish\n",
        };
    };
    text += &match (&finding.failure, &args.maximize, finding.value) {
        (Some(failure), ..) => failure.message().to_string(),
        (None, Some(figure), Some(value)) if finding.proof.is_some() => {
            format!("{figure} {value}, and none gives more")
        }
        (None, Some(figure), Some(value)) => format!("{figure} {value}"),
        (None, ..) => "no run gave the figure a value".into(),
    };
    text += &format!(
        "\nfound by {}, shrunk in {}\n",
        finding.origin,
        counted(finding.shrinking_runs as usize, "run")
    );
    if args.output.is_none() && rows.len() <= MAX_ROWS_SHOWN {
        text += &data::found::show(&input.columns, rows, program.topology.vertices());
    }

    let mut extra = Vec::new();
    if options.seed != 0 {
        extra.push(format!("--seed={}", options.seed));
    }
    extra.extend(finding.exceeded.map(|limit| format!("--max-steps={limit}")));
    let files = replay::with_found(&options.inputs, program, finding.input, args.output.as_deref());
    // With packets left out, a size that follows the input's rows would change.
    let every = program.params.iter().map(|(name, value)| (name.clone(), show_parameter(value)));
    let params = if finding.is_deadlock { every.collect() } else { options.params.clone() };
    text + &replay::advice(&args.program, &params, &extra, files)
}
