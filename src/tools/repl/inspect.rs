//! Looking at a run without moving it.

use super::command::{self, Command};
use super::display;
use super::journey::Journey;
use super::state::interrupted;
use super::timeline::Timeline;
use super::worms;
use crate::data;
use crate::ir::{Output, Program, Rows, Topology, Vertex};
use crate::machine::{ActiveOp, Executable, Machine, Position, Stop};
use crate::session::{Error, Report, readable};
use crate::source::{Diagnostic, Sources, Span, printable};
use rustc_hash::FxHashSet;
use std::path::Path;
use std::sync::Arc;

/// The most verbs in a position; `together for` can wait at thousands.
const MAX_VERBS: usize = 12;
const MAX_LINE_WIDTH: usize = 100;

/// Evaluates `output`, which belongs to a longer program, on a copy of the machine.
pub fn observe(
    machine: &Machine,
    executable: &Arc<Executable>,
    output: &Output,
) -> Result<Rows, Error> {
    let mut copy = machine.clone();
    copy.extend(executable.clone());
    copy.output(output)
        .map_err(|fault| Error::wrong(vec![fault.diagnostic], &executable.program.sources))
}

/// The step, the phases and the statements that come next; with `callers`, also those around them.
pub fn position(timeline: &Timeline, callers: bool) -> String {
    let (machine, now) = (timeline.machine(), timeline.now());
    if timeline.is_finished() {
        return format!("step {now}, finished\n");
    }
    let position = machine.position();
    let sources = &machine.program().sources;
    let mut text = format!("step {now}");
    if !position.phases.is_empty() {
        text += &format!(", phase {}", position.phases.join(" > "));
    }
    let lines = if callers {
        chains(machine.program(), &position)
    } else {
        let mut verbs = once_each(sources, position.verbs.iter().map(|&span| ("next", span)));
        verbs.truncate(MAX_VERBS);
        verbs
    };
    let lines: Vec<_> =
        lines.into_iter().map(|(role, span)| source_line(sources, role, span)).collect();
    printable(&format!("{text}\n{}", readable::aligned(&lines)))
}

/// A source line, and the word that stands before it.
type Line = (&'static str, Span);

fn once_each(sources: &Sources, lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let mut seen = indexmap::IndexSet::new();
    lines.into_iter().filter(|(_, span)| seen.insert((span.file, sources.line(*span)))).collect()
}

/// Each waiting verb and what stands around it. What several have in common follows the last of them.
fn chains(program: &Program, position: &Position) -> Vec<Line> {
    let verbs: FxHashSet<_> = position.verbs.iter().collect();
    let mut chains = Vec::new();
    let mut open = Vec::new();
    for op in &position.ops {
        open.truncate(op.depth);
        open.push(op);
        if verbs.contains(&op.span) && chains.len() < MAX_VERBS {
            let lines = [("next", op.span)].into_iter().chain(around(program, &open));
            let chain = once_each(&program.sources, lines);
            if !chains.contains(&chain) {
                chains.push(chain);
            }
        }
    }
    let mut lines = Vec::new();
    for (index, chain) in chains.iter().enumerate() {
        let next = chains.get(index + 1).into_iter().flatten().rev();
        let shared = chain[1..].iter().rev().zip(next).take_while(|(a, b)| a == b).count();
        lines.extend(&chain[..chain.len() - shared]);
    }
    lines
}

/// These ops, each inside the one before, and the calls between them; from the inside out.
fn around(program: &Program, ops: &[&ActiveOp]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut inner: &[Span] = &[];
    for op in ops.iter().rev() {
        let calls = program.callers(op.id);
        let shared = inner.iter().zip(calls).take_while(|(a, b)| a == b).count();
        lines.extend(inner[shared..].iter().rev().map(|&call| ("from", call)));
        lines.push(("in", op.span));
        inner = calls;
    }
    lines.extend(inner.iter().rev().map(|&call| ("from", call)));
    lines
}

fn source_line(sources: &Sources, role: &str, span: Span) -> Vec<String> {
    let (file, line) = (sources.file(span.file), sources.line(span));
    let code = file.text.lines().nth(line - 1).unwrap_or("").trim().chars().take(MAX_LINE_WIDTH);
    vec![role.into(), format!("{}:{line}", file.name), code.collect()]
}

/// `place` is a processor's coordinates, its number, or its name in an edge file.
pub fn node(machine: &Machine, place: &str) -> Result<String, Diagnostic> {
    let topology = &machine.program().topology;
    let name = Vertex::Name(command::unquoted(place).into());
    let named = topology.vertices().iter().position(|vertex| *vertex == name);
    let node = named.map_or_else(|| node_at(topology, place), |node| Ok(node as u32))?;
    Ok(display::node(machine, node) + &worms::at_node(machine, node))
}

fn node_at(topology: &Topology, place: &str) -> Result<u32, Diagnostic> {
    let words = place.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty());
    let numbers = words.map(|word| Command::Node.number(word)).collect::<Result<Vec<_>, _>>()?;
    let sides = if numbers.len() == 1 { vec![topology.size()] } else { topology.dims.clone() };
    if numbers.len() != sides.len()
        || numbers.iter().zip(&sides).any(|(&at, &side)| at >= side as u64)
    {
        let ranges: Vec<_> = topology.dims.iter().map(|side| format!("0..{side}")).collect();
        let coordinates = if ranges.len() > 1 {
            format!("coordinates in {}, or ", ranges.join(" and "))
        } else {
            String::new()
        };
        return Err(Diagnostic::new(format!(
            "the {} has no processor {place}",
            data::describe_machine(topology)
        ))
        .hint(format!("give {coordinates}a number in 0..{}", topology.size())));
    }
    let node = numbers.iter().zip(&sides).fold(0, |node, (at, &side)| node * side as u64 + at);
    Ok(node as u32)
}

pub fn packet(timeline: &Timeline, serial: u64) -> Result<String, Error> {
    let mut journey = Journey::new(serial.try_into().unwrap_or(u32::MAX), timeline.machine());
    if timeline.start().advance(timeline.now(), Some(&mut journey)) == Ok(Stop::Interrupted) {
        return Err(interrupted("interrupted"));
    }
    let flits = worms::of_packet(timeline.machine(), serial);
    journey.tell().map(|story| story + &flits).ok_or_else(|| {
        Diagnostic::new(format!("there has been no packet {serial} by step {}", timeline.now()))
            .hint("a packet's number is its row in the input, from 0; `:node` lists a processor's packets")
            .into()
    })
}

pub fn report(timeline: &Timeline) -> String {
    let machine = timeline.machine();
    // Time spent on replays and checkpoints says nothing about the program.
    let report = Report { seconds: None, ..Report::of(machine) };
    let state = if timeline.is_finished() { "" } else { ", so far" };
    let mut heading = printable(&data::describe_run(machine.program(), report.seed));
    if timeline.what_ifs() > 0 {
        heading += &format!(", changed by {}", data::counted(timeline.what_ifs(), "what-if"));
    }
    format!("{heading}{state}\n{}", readable::report(&report, &machine.program().topology))
}

/// Draws the run so far; before the first step, all of it.
pub fn view(timeline: &Timeline, path: &Path) -> Result<String, Error> {
    let (steps, what) = match timeline.now() {
        now if now == 0 || timeline.is_finished() => (u64::MAX, "the whole run".into()),
        now => (now, format!("the run up to step {now}")),
    };
    let note = crate::tools::view::save(timeline.start(), steps, path)?
        .map_or(String::new(), |note| note + "\n");
    Ok(printable(&format!("drew {what} in {}\n{note}", path.display())))
}
