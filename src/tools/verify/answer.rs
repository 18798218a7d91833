//! The verdict on a program or a network file, as people and scripts are told it.

use super::{MAX_WORK, Verdict, prove, router};
use crate::comparators::{self, Comparator, Network, Sort};
use crate::data::{Pattern, counted, found, show_parameter};
use crate::ir::{Column, InputId, Parameter, Rows, Span, Type, Word};
use crate::machine::Settings;
use crate::session::{self, Compiled, Error, Exit};
use crate::source::{Diagnostic, printable};
use crate::tools::deadlock;
use indexmap::IndexMap;
use serde_json::json;

const MAX_IDLE_SHOWN: usize = 10;

enum Subject<'a> {
    /// With what messages call the file.
    File(&'a str, &'a Network),
    Program(&'a Compiled, &'a Sort),
}

pub struct Answer {
    pub text: String,
    pub json: serde_json::Value,
    pub exit: Exit,
    /// Of a run that fails although the program sorts.
    pub error: Option<Error>,
    pub counterexample: Option<Counterexample>,
}

pub struct Counterexample {
    /// Of a program: the input that it is for.
    pub input: Option<InputId>,
    pub columns: Vec<Column>,
    pub rows: Rows,
}

/// Is told the states done and their total, from any thread.
type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Whether a router cannot deadlock, or else whether a sort sorts.
pub fn of_program(compiled: &Compiled, progress: Progress) -> Result<Answer, Error> {
    let program = compiled.program();
    if deadlock::applies_to(program) {
        return router::verify(compiled);
    }
    let sort = comparators::extract_sort(program).map_err(|refusal| match refusal {
        comparators::Refusal::Unsuitable(reason) => Error::refused(vec![reason], &program.sources),
        comparators::Refusal::Fault(fault) => Error::wrong(vec![fault], &program.sources),
    })?;
    decide(&Subject::Program(compiled, &sort), progress)
}

/// Whether the network in the file of this name sorts.
pub fn of_network(name: &str, network: &Network, progress: Progress) -> Result<Answer, Error> {
    decide(&Subject::File(name, network), progress)
}

fn decide(subject: &Subject, progress: Progress) -> Result<Answer, Error> {
    let network = subject.network();
    let (name, params) = match subject {
        Subject::File(name, _) => (*name, &IndexMap::new()),
        Subject::Program(it, _) => (it.program().name.as_str(), &it.program().params),
    };
    let counts =
        [("inputs", network.wires), ("comparators", network.size()), ("depth", network.depth())];
    let mut answer = Answer::new(name, params, &counts);
    match prove(network, progress) {
        Verdict::Proved { states, mut idle } => match subject.failing_run()? {
            None => {
                answer.proved(subject, states);
                if let Subject::Program(_, sort) = subject {
                    idle.retain(|&comparator| sort.crosses_a_link(comparator));
                }
                answer.idle(subject, &idle);
            }
            Some((rows, error)) => {
                answer.json["error"] = error.message().into();
                answer.error = Some(error);
                answer.refuted(subject, "it sorts, but its run fails on this input", rows);
            }
        },
        Verdict::Refuted { input } => {
            subject.refuse_if_assumed_away(&input)?;
            answer.refuted(subject, "it does not sort this input", subject.rows(&input));
        }
        Verdict::TooLarge { states, sampled } => {
            let fact = format!(
                "`{name}` is too large to decide: {states:.1e} states of its {} inputs remain, \
                 times {} comparators, and the limit is {:.1e}",
                network.wires,
                network.size(),
                MAX_WORK
            );
            let hint = format!(
                "{sampled} random inputs were sorted, which is no proof; choose a smaller size"
            );
            return Err(Diagnostic::new(fact).hint(hint).into());
        }
    }
    Ok(answer)
}

impl Subject<'_> {
    fn network(&self) -> &Network {
        match self {
            Self::File(_, network) => network,
            Self::Program(_, sort) => &sort.network,
        }
    }

    fn columns(&self) -> Vec<Column> {
        match self {
            Self::File(..) => vec![Column { name: "key".into(), ty: Type::Int }],
            Self::Program(compiled, sort) => {
                compiled.program().inputs[sort.input.index()].columns.clone()
            }
        }
    }

    /// Turns the values on the wires into an input.
    fn rows(&self, bits: &[bool]) -> Rows {
        match self {
            Self::File(..) => {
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
        let per = sort.per.unwrap_or(1);
        // A first field that is a bool cannot be a permutation.
        if let Ok(keys) = Pattern::Random.rows(compiled.program(), sort.input, per, 0) {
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

pub(super) fn place(compiled: &Compiled, span: Span) -> String {
    let sources = &compiled.program().sources;
    format!("{}:{}", sources.file(span.file).name, sources.line(span))
}

impl Answer {
    pub(super) fn new(
        name: &str,
        params: &IndexMap<String, Parameter>,
        counts: &[(&str, usize)],
    ) -> Self {
        let settings = params.iter().map(|(name, it)| format!(", {name}={}", show_parameter(it)));
        let settings: String = settings.collect();
        let mut text = format!("{name}{settings}\n");
        let mut json = json!({"program": name, "params": params});
        for &(what, count) in counts {
            text += &format!("{what:<13}{count}\n");
            json[what] = count.into();
        }
        Self { text, json, exit: Exit::Done, error: None, counterexample: None }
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
        let layouts = sort.per.map(|per| {
            format!("inputs without exactly {} at each processor", counted(per, "packet"))
        });
        self.outside(checks.chain(outputs).chain(layouts).collect());
    }

    pub(super) fn outside(&mut self, outside: Vec<String>) {
        if !outside.is_empty() {
            self.text += &printable(&format!("outside the proof: {}\n", outside.join(", ")));
        }
        self.json["outside_the_proof"] = outside.into();
    }

    fn idle(&mut self, subject: &Subject, idle: &[usize]) {
        let layers = (1..).zip(&subject.network().layers);
        let layered = layers.flat_map(|(layer, all)| all.iter().map(move |&it| (layer, it)));
        let named = layered.enumerate().filter(|(number, _)| idle.binary_search(number).is_ok());
        if !idle.is_empty() {
            let verb = if idle.len() == 1 { "trades" } else { "trade" };
            // Some files count their wires from 1.
            let base =
                if matches!(subject, Subject::File(..)) { " (wires count from 0)" } else { "" };
            self.text += &format!("{} never {verb}{base}:\n", counted(idle.len(), "comparator"));
        }
        let mut entries = Vec::new();
        for (number, (layer, Comparator { low, high })) in named {
            let line = match subject {
                Subject::File(..) => {
                    entries.push(json!({"layer": layer, "wires": [low, high]}));
                    format!("  layer {layer}, wires {low} and {high}\n")
                }
                Subject::Program(compiled, sort) => {
                    let origin = sort.origins.of(number);
                    let [a, b] = origin.processors;
                    let at = place(compiled, origin.exchange);
                    entries.push(json!({"step": origin.step, "processors": [a, b], "at": at}));
                    format!("  step {}, processors {a} and {b}, {at}\n", origin.step)
                }
            };
            if entries.len() <= MAX_IDLE_SHOWN {
                self.text += &printable(&line);
            }
        }
        if idle.len() > MAX_IDLE_SHOWN {
            self.text +=
                &format!("  and {} more; --json lists them\n", idle.len() - MAX_IDLE_SHOWN);
        }
        self.json["never_trade"] = entries.into();
    }

    fn refuted(&mut self, subject: &Subject, why: &str, rows: Rows) {
        let columns = subject.columns();
        let vertices = match subject {
            Subject::Program(compiled, _) => compiled.program().topology.vertices(),
            Subject::File(..) => &[],
        };
        self.text += &format!("refuted: {why}\n{}", found::show(&columns, &rows, vertices));
        self.json["verdict"] = "refuted".into();
        self.json["counterexample"] = found::json(&columns, &rows, vertices);
        self.exit = Exit::Wrong;
        let input = if let Subject::Program(_, sort) = subject { Some(sort.input) } else { None };
        self.counterexample = Some(Counterexample { input, columns, rows });
    }
}
