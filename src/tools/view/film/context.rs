//! What the controller is doing in a step, and what a reader is told of a run.

use crate::data::{show_dims, show_parameter};
use crate::ir::{Access, Kind, Ports, Program, Span};
use crate::machine::Doing;
use crate::source::Sources;
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Context {
    /// The open phases, outermost first.
    pub phases: Vec<String>,
    /// For each verb at work: the calls that led to it, outermost first, and then the verb.
    pub verbs: Vec<Vec<Lines>>,
    /// The tracks of the variables and memories that exist.
    pub live: Vec<usize>,
}

/// A file, and a first and a last line in it.
pub type Lines = [usize; 3];

/// Finds the lines of each span once.
pub struct Liner<'p> {
    sources: &'p Sources,
    known: FxHashMap<Span, Lines>,
}

impl<'p> Liner<'p> {
    pub fn new(sources: &'p Sources) -> Self {
        Self { sources, known: FxHashMap::default() }
    }

    pub fn lines(&mut self, span: Span) -> Lines {
        *self.known.entry(span).or_insert_with(|| {
            let end = Span { start: span.end, ..span };
            [span.file.0 as usize, self.sources.line(span), self.sources.line(end)]
        })
    }

    /// A branch that only lets time pass is left out, unless all do.
    pub fn verbs(&mut self, verbs: &[Doing]) -> Vec<Vec<Lines>> {
        let all_idle = verbs.iter().all(|verb| verb.idles);
        let mut chains: Vec<Vec<Lines>> = Vec::new();
        for verb in verbs.iter().filter(|verb| all_idle || !verb.idles) {
            let spans = verb.callers.iter().chain([&verb.span]);
            chains.push(spans.map(|&span| self.lines(span)).collect());
        }
        chains.sort_unstable();
        chains.dedup();
        chains
    }
}

/// The machine and the parameters, in a line.
pub fn describe(program: &Program) -> String {
    let topology = &program.topology;
    let (sides, is_line) = (show_dims(&topology.dims), topology.dims.len() == 1);
    let ports = match topology.ports {
        Ports::All => "",
        Ports::One => "one-port ",
        Ports::Weak => "weak ",
    };
    let machine = match topology.kind {
        Kind::Grid { wrap: false, .. } if is_line => format!("line of {sides}"),
        Kind::Grid { wrap: true, .. } if is_line => format!("ring of {sides}"),
        Kind::Grid { .. } => format!("{sides} {}", topology.name()),
        Kind::Hypercube => format!("{ports}hypercube of {}", topology.size()),
        Kind::Butterfly { .. } => format!("{ports}{sides} butterfly"),
        Kind::Graph => format!("{ports}graph of {sides}"),
        Kind::Complete => format!("complete network of {sides}"),
        Kind::Pram { access } => {
            let access = match access {
                Access::Erew => "EREW",
                Access::Crew => "CREW",
                Access::Common => "common CRCW",
                Access::Arbitrary => "arbitrary CRCW",
                Access::Priority => "priority CRCW",
            };
            format!("{access} PRAM of {sides}")
        }
    };
    let params = program.params.iter();
    let params = params.map(|(name, value)| format!("{name} = {}", show_parameter(value)));
    [machine].into_iter().chain(params).collect::<Vec<_>>().join(" · ")
}
