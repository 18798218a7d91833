//! `mesh verify`.

mod router;

use super::shared::{self, Threads};
use super::{progress, replay};
use crate::comparators::{self, Comparator, Network, Sort};
use crate::data::{self, Pattern, counted, show_parameter};
use crate::ir::{Column, Parameter, Rows, Span, Type, Word};
use crate::machine::Settings;
use crate::session::{self, Compiled, Error, Exit, Script};
use crate::source::{Diagnostic, printable};
use crate::tools::deadlock;
use crate::tools::verify::{self, Verdict};
use indexmap::IndexMap;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const MAX_IDLE_SHOWN: usize = 10;

/// Prove that a compare-exchange sort is right for every input, or that a router cannot deadlock
#[derive(clap::Args)]
pub struct Args {
    /// A path or a bundled name; or a sorting network file
    program: String,
    /// Set a parameter
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = shared::assignment)]
    params: Vec<(String, String)>,
    /// Save an input that a sort fails on, if there is one
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

enum Subject {
    File(Network),
    Program(Compiled, Box<Sort>),
}

/// A result, for people and for scripts.
struct Answer {
    text: String,
    json: serde_json::Value,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    args.threads.apply()?;
    let (answer, exit) = if comparators::is_network_file(Path::new(&args.program)) {
        verify_sort(args, from_file(args)?)?
    } else {
        let compiled = compile(args)?;
        match deadlock::applies_to(compiled.program()) {
            true => router::verify(args, &compiled)?,
            false => verify_sort(args, from_program(compiled)?)?,
        }
    };
    let result = if args.json { format!("{:#}\n", answer.json) } else { answer.text };
    replay::report(&result, args.output.as_deref())?;
    Ok(exit)
}

fn verify_sort(args: &Args, subject: Subject) -> Result<(Answer, Exit), Error> {
    let network = subject.network();
    let bar = progress::bar(0, "states");
    let verdict = verify::prove(network, &|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();

    let mut answer = heading(args, &subject);
    let exit = match verdict {
        Verdict::Proved { states, idle } => match subject.failing_run()? {
            None => {
                answer.proved(&subject, states);
                answer.idle(&subject, &idle, if args.json { usize::MAX } else { MAX_IDLE_SHOWN });
                Exit::Done
            }
            Some((rows, error)) => {
                shared::print_error(&error);
                answer.json["error"] = error.message().into();
                answer.refuted(
                    args,
                    &subject,
                    "it sorts, but its run fails on this input",
                    &rows,
                )?;
                Exit::Wrong
            }
        },
        Verdict::Refuted { input } => {
            subject.refuse_if_assumed_away(&input)?;
            answer.refuted(args, &subject, "it does not sort this input", &subject.rows(&input))?;
            Exit::Wrong
        }
        Verdict::TooLarge { states, sampled } => {
            let fact = format!(
                "`{}` is too large to decide: {states:.1e} states of its {} inputs remain, \
                 times {} comparators, and the limit is {:.1e}",
                args.program,
                network.wires,
                network.size(),
                verify::MAX_WORK
            );
            let hint = format!(
                "{sampled} random inputs were sorted, which is no proof; choose a smaller size"
            );
            return Err(Diagnostic::new(fact).hint(hint).into());
        }
    };
    Ok((answer, exit))
}

fn from_file(args: &Args) -> Result<Subject, Error> {
    if let Some((name, _)) = args.params.first() {
        let fact = format!("a network file has no parameter `{name}`");
        return Err(Diagnostic::new(fact).hint("leave out -p").into());
    }
    let path = Path::new(&args.program);
    args.output.iter().try_for_each(|output| replay::check_output(output, [path]))?;
    Ok(Subject::File(comparators::read(path)?))
}

fn compile(args: &Args) -> Result<Compiled, Error> {
    let script = Script::load(&args.program)?;
    args.output.iter().try_for_each(|output| replay::check_output(output, script.files()))?;
    script.compile(&args.params, &[])
}

fn from_program(compiled: Compiled) -> Result<Subject, Error> {
    let program = compiled.program();
    let sort = comparators::extract_sort(program).map_err(|refusal| match refusal {
        comparators::Refusal::Unsuitable(reason) => Error::refused(vec![reason], &program.sources),
        comparators::Refusal::Fault(fault) => Error::wrong(vec![fault], &program.sources),
    })?;
    Ok(Subject::Program(compiled, Box::new(sort)))
}

impl Subject {
    fn network(&self) -> &Network {
        match self {
            Self::File(network) => network,
            Self::Program(_, sort) => &sort.network,
        }
    }

    fn columns(&self) -> Vec<Column> {
        match self {
            Self::File(_) => vec![Column { name: "key".into(), ty: Type::Int }],
            Self::Program(compiled, sort) => {
                compiled.program().inputs[sort.input.index()].columns.clone()
            }
        }
    }

    /// Turns the values on the wires into an input.
    fn rows(&self, bits: &[bool]) -> Rows {
        match self {
            Self::File(_) => {
                let keys = bits.iter().map(|&bit| Word::from(bit)).collect();
                Rows { columns: vec![keys], sources: None }
            }
            Self::Program(_, sort) => sort.rows(bits),
        }
    }

    /// An input that the program is not meant for refutes nothing.
    fn refuse_if_assumed_away(&self, bits: &[bool]) -> Result<(), Error> {
        let Self::Program(compiled, sort) = self else { return Ok(()) };
        if compiled.program().assumptions.is_empty() {
            return Ok(());
        }
        let mut inputs = compiled.inputs(None, 0)?;
        inputs[sort.input.index()] = Some(sort.rows(bits));
        let error = session::finish(&mut compiled.machine(inputs, Settings::default()), None).error;
        if error.is_none_or(|error| error.exit != Exit::Refused) {
            return Ok(());
        }
        Err(Diagnostic::new(
            "cannot decide: it does not sort every input, but the one found breaks an `assume`",
        )
        .hint("try the inputs that it is meant for with `mesh hunt`, or `mesh hunt --all`")
        .into())
    }

    /// Runs a program with all its observers, on its default input and on distinct keys. That
    /// decides its checks of steps and the like, and tries the others.
    fn failing_run(&self) -> Result<Option<(Rows, Error)>, Error> {
        let Self::Program(compiled, sort) = self else { return Ok(None) };
        let default = compiled.inputs(None, 0)?;
        let mut trials = vec![default.clone()];
        // A first field that is a bool cannot be a permutation.
        if let Ok(keys) = Pattern::Random.rows(compiled.program(), sort.input, 1, 0) {
            let mut distinct = default;
            distinct[sort.input.index()] = Some(keys);
            trials.push(distinct);
        }
        trials.dedup();
        for (number, inputs) in trials.into_iter().enumerate() {
            let settings = Settings { keep_inputs: true, ..Settings::default() };
            let mut machine = compiled.machine(inputs, settings);
            let Some(error) = session::finish(&mut machine, None).error else { continue };
            // An `assume` may rule the distinct keys out.
            if number > 0 && error.exit == Exit::Refused {
                continue;
            }
            return match machine.input(sort.input).filter(|_| error.exit == Exit::Wrong) {
                Some(rows) => Ok(Some((rows.clone(), error))),
                None => Err(error),
            };
        }
        Ok(None)
    }
}

fn heading(args: &Args, subject: &Subject) -> Answer {
    let (name, params) = match subject {
        Subject::File(_) => (data::input_name(args.program.as_ref()), Default::default()),
        Subject::Program(it, _) => (it.program().name.clone(), it.program().params.clone()),
    };
    let network = subject.network();
    let counts =
        [("inputs", network.wires), ("comparators", network.size()), ("depth", network.depth())];
    Answer::new(&name, &params, &counts)
}

fn place(compiled: &Compiled, span: Span) -> String {
    let sources = &compiled.program().sources;
    format!("{}:{}", sources.file(span.file).name, sources.line(span))
}

impl Answer {
    fn new(name: &str, params: &IndexMap<String, Parameter>, counts: &[(&str, usize)]) -> Self {
        let settings = params.iter().map(|(name, it)| format!(", {name}={}", show_parameter(it)));
        let settings: String = settings.collect();
        let mut text = format!("{name}{settings}\n");
        let mut json = json!({"program": name, "params": params});
        for &(what, count) in counts {
            text += &format!("{what:<13}{count}\n");
            json[what] = count.into();
        }
        Self { text, json }
    }

    fn proved(&mut self, subject: &Subject, states: u64) {
        self.text += &format!(
            "proved: it sorts every input ({} cover all 2^{} of zeros and ones)\n",
            counted(states as usize, "state"),
            subject.network().wires
        );
        self.json["verdict"] = "proved".into();
        self.json["states"] = states.into();
        let Subject::Program(compiled, sort) = subject else { return };
        let checks =
            sort.other_checks.iter().map(|&it| format!("the check at {}", place(compiled, it)));
        let outputs = sort.other_outputs.iter().map(|name| format!("the output `{name}`"));
        self.outside(checks.chain(outputs).collect());
    }

    fn outside(&mut self, outside: Vec<String>) {
        if !outside.is_empty() {
            self.text += &printable(&format!("outside the proof: {}\n", outside.join(", ")));
        }
        self.json["outside_the_proof"] = outside.into();
    }

    fn idle(&mut self, subject: &Subject, idle: &[usize], most: usize) {
        let layers = (1..).zip(&subject.network().layers);
        let layered = layers.flat_map(|(layer, all)| all.iter().map(move |&it| (layer, it)));
        let named = layered.enumerate().filter(|(number, _)| idle.binary_search(number).is_ok());
        if !idle.is_empty() {
            let verb = if idle.len() == 1 { "trades" } else { "trade" };
            // Some files count their wires from 1.
            let base =
                if matches!(subject, Subject::File(_)) { " (wires count from 0)" } else { "" };
            self.text += &format!("{} never {verb}{base}:\n", counted(idle.len(), "comparator"));
        }
        let mut entries = Vec::new();
        for (number, (layer, Comparator { low, high })) in named.take(most) {
            match subject {
                Subject::File(_) => {
                    entries.push(json!({"layer": layer, "wires": [low, high]}));
                    self.text += &format!("  layer {layer}, wires {low} and {high}\n");
                }
                Subject::Program(compiled, sort) => {
                    let origin = sort.origins.of(number);
                    let [a, b] = origin.processors;
                    let at = place(compiled, origin.exchange);
                    entries.push(json!({"step": origin.step, "processors": [a, b], "at": at}));
                    let line = format!("  step {}, processors {a} and {b}, {at}\n", origin.step);
                    self.text += &printable(&line);
                }
            }
        }
        if idle.len() > most {
            self.text += &format!("  and {} more; --json lists them\n", idle.len() - most);
        }
        self.json["never_trade"] = entries.into();
    }

    fn refuted(
        &mut self,
        args: &Args,
        subject: &Subject,
        why: &str,
        rows: &Rows,
    ) -> Result<(), Error> {
        let columns = subject.columns();
        self.text += &format!("refuted: {why}\n{}", replay::show(&columns, rows));
        self.json["verdict"] = "refuted".into();
        self.json["counterexample"] = replay::json(&columns, rows);
        if let Some(output) = &args.output {
            let vertices = match subject {
                Subject::Program(compiled, _) => compiled.program().topology.vertices(),
                _ => &[],
            };
            replay::save(output, &columns, rows, vertices)?;
        }
        if let Subject::Program(compiled, sort) = subject {
            let inputs = &compiled.program().inputs;
            let input = (inputs.len() > 1).then_some(&inputs[sort.input.index()].name[..]);
            let file = args.output.as_deref();
            self.text += &replay::advice(&args.program, &args.params, &[], input, file);
        }
        Ok(())
    }
}
