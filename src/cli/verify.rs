//! `mesh verify`.

use super::shared::{self, Threads};
use super::{progress, replay};
use crate::comparators::{self, Network};
use crate::data::{self, counted, show_parameter};
use crate::ir::{Column, Parameter, Rows, Type, Word};
use crate::session::{Error, Exit, Script};
use crate::source::Diagnostic;
use crate::tools::verify::{self, Verdict};
use indexmap::IndexMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Prove that a compare-exchange sort is right for every input, or find one that fails
#[derive(clap::Args)]
pub struct Args {
    /// A path or a bundled name; or a sorting network file
    program: String,
    /// Set a parameter
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = shared::assignment)]
    params: Vec<(String, String)>,
    /// Save the failing input, if there is one
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

type ToInput = dyn Fn(&[bool]) -> Rows;

/// A program or a network file, ready to be proved.
struct Subject {
    name: String,
    params: IndexMap<String, Parameter>,
    network: Network,
    columns: Vec<Column>,
    /// Turns the values on the wires into an input.
    rows: Box<ToInput>,
    /// The input's name, if there are several.
    input: Option<String>,
    is_program: bool,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    args.threads.apply()?;
    let path = Path::new(&args.program);
    let subject =
        if comparators::is_network_file(path) { from_file(args)? } else { from_program(args)? };
    args.output.iter().try_for_each(|output| replay::check_output(output, [path]))?;
    let Subject { name, network, columns, .. } = &subject;

    let bar = progress::bar(0, "states");
    let verdict = verify::prove(network, &|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();

    let (wires, size, depth) = (network.wires, network.size(), network.depth());
    let params = subject.params.iter().map(|(name, it)| format!(", {name}={}", show_parameter(it)));
    let mut text = format!("{name}{}\n", params.collect::<String>());
    text += &format!("inputs       {wires}\ncomparators  {size}\ndepth        {depth}\n");
    let mut json = serde_json::json!({
        "program": name, "params": subject.params, "inputs": wires, "comparators": size, "depth": depth,
    });
    let exit = match verdict {
        Verdict::Proved { states } => {
            let states_text = counted(states as usize, "state");
            text += &format!(
                "proved: it sorts every input ({states_text} cover all 2^{wires} of zeros and ones)\n"
            );
            (json["verdict"], json["states"]) = ("proved".into(), states.into());
            Exit::Done
        }
        Verdict::Refuted { input } => {
            let rows = (subject.rows)(&input);
            text +=
                &format!("refuted: it does not sort this input\n{}", replay::show(columns, &rows));
            (json["verdict"], json["counterexample"]) =
                ("refuted".into(), replay::json(columns, &rows));
            if let Some(output) = &args.output {
                replay::save(output, columns, &rows)?;
            }
            if subject.is_program {
                let (input, file) = (subject.input.as_deref(), args.output.as_deref());
                text += &replay::advice(&args.program, &args.params, &[], input, file);
            }
            Exit::Wrong
        }
        Verdict::TooLarge { states, sampled } => {
            let fact = format!(
                "`{name}` is too large to decide: {states:.1e} states of its {wires} inputs remain, \
                 times {size} comparators, and the limit is {:.1e}",
                verify::MAX_WORK
            );
            let hint = format!(
                "{sampled} random inputs were sorted, which is no proof; choose a smaller size"
            );
            return Err(Diagnostic::new(fact).hint(hint).into());
        }
    };
    replay::report(&if args.json { format!("{json:#}\n") } else { text }, args.output.as_deref())?;
    Ok(exit)
}

fn from_file(args: &Args) -> Result<Subject, Error> {
    if let Some((name, _)) = args.params.first() {
        let fact = format!("a network file has no parameter `{name}`");
        return Err(Diagnostic::new(fact).hint("leave out -p").into());
    }
    let column = |bits: &[bool]| bits.iter().map(|&bit| Word::from(bit)).collect();
    Ok(Subject {
        name: data::input_name(args.program.as_ref()),
        params: IndexMap::new(),
        network: comparators::read(args.program.as_ref())?,
        columns: vec![Column { name: "key".into(), ty: Type::Int }],
        rows: Box::new(move |bits| Rows { columns: vec![column(bits)], sources: None }),
        input: None,
        is_program: false,
    })
}

fn from_program(args: &Args) -> Result<Subject, Error> {
    let compiled = Script::load(&args.program)?.compile(&args.params, &[])?;
    let program = compiled.program();
    let sort = comparators::extract_sort(program).map_err(|refusal| match refusal {
        comparators::Refusal::Unsuitable(reason) => Error::refused(vec![reason], &program.sources),
        comparators::Refusal::Fault(fault) => Error::wrong(vec![fault], &program.sources),
    })?;
    let input = &program.inputs[sort.input.index()];
    Ok(Subject {
        name: program.name.clone(),
        params: program.params.clone(),
        network: sort.network.clone(),
        columns: input.columns.clone(),
        rows: Box::new(move |bits| sort.rows(bits)),
        input: (program.inputs.len() > 1).then(|| input.name.clone()),
        is_program: true,
    })
}
