//! Places at which `:run` and `:until` stop.
//!
//! A run can pause only between steps, so a breakpoint is met just before the first step of its
//! statement or phase, each time that begins.

use crate::data;
use crate::ir::{Op, OpKind, Program};
use crate::machine::Machine;
use crate::source::{Diagnostic, FileId, Span};
use std::fmt;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakpoint {
    Line { file: String, line: usize, statements: Vec<Span> },
    Phase(String),
}

impl Breakpoint {
    /// From `LINE`, `FILE:LINE` or a phase's name.
    pub fn new(program: &Program, place: &str) -> Result<Self, Diagnostic> {
        let mut timed = Vec::new();
        for op in program.body.iter() {
            collect_timed(op, &mut timed);
        }
        let mut phases: Vec<_> = timed.iter().filter_map(|op| phase_name(op)).collect();
        let name = super::command::unquoted(place);
        if phases.contains(&name) && (name != place || place.parse::<usize>().is_err()) {
            return Ok(Self::Phase(name.into()));
        }
        let (file, line) =
            place.rsplit_once(':').map_or((None, place), |(file, line)| (Some(file), line));
        if let Ok(line) = line.parse() {
            return Self::at_line(
                program,
                &timed,
                file.map_or(Ok(FileId(0)), |file| find_file(program, file))?,
                line,
            );
        }
        phases.sort_unstable();
        phases.dedup();
        Err(Diagnostic::new(format!("no phase that takes steps is called `{name}`")).hint(
            match phases[..] {
                [] => "this program has no phases; give a line number".into(),
                _ => format!("give a line number, or one of {}", data::quoted(phases)),
            },
        ))
    }

    /// A line inside a verb stands for the verb, and one that takes no step for the next that does.
    fn at_line(
        program: &Program,
        timed: &[&Op],
        file: FileId,
        wanted: usize,
    ) -> Result<Self, Diagnostic> {
        let source = program.sources.file(file);
        let start: usize =
            source.text.split_inclusive('\n').take(wanted.saturating_sub(1)).map(str::len).sum();
        let is_reached = |op: &&&Op| {
            op.span.file == file
                && start <= if is_verb(op) { op.span.end } else { op.span.start } as usize
        };
        let Some(first) =
            timed.iter().filter(is_reached).map(|op| op.span).min().filter(|_| wanted > 0)
        else {
            return Err(Diagnostic::new(format!(
                "no step is taken at or after line {wanted} of {}",
                source.name
            ))
            .hint("name a line of the loaded program that takes steps, or a phase"));
        };
        let line_end = source.text[first.range().start..]
            .find('\n')
            .map_or(u32::MAX, |end| first.start + end as u32);
        let starts_on_line =
            |span: &Span| span.file == file && (first.start..line_end).contains(&span.start);
        let mut statements: Vec<_> =
            timed.iter().map(|op| op.span).filter(starts_on_line).collect();
        statements.sort_unstable();
        statements.dedup();
        Ok(Self::Line { file: source.name.clone(), line: program.sources.line(first), statements })
    }

    pub fn is_met(&self, machine: &Machine) -> bool {
        let mut beginning =
            machine.position().ops.into_iter().filter(|op| op.since == machine.now());
        beginning.any(|op| match self {
            Self::Line { statements, .. } => statements.contains(&op.span),
            Self::Phase(name) => op.phase.as_ref() == Some(name),
        })
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line { file, line, .. } => write!(f, "line {line} of {file}"),
            Self::Phase(name) => write!(f, "phase {name}"),
        }
    }
}

fn is_verb(op: &Op) -> bool {
    matches!(op.kind, OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_))
}

fn phase_name(op: &Op) -> Option<&str> {
    match &op.kind {
        OpKind::Phase(name, _) => Some(name),
        _ => None,
    }
}

/// Adds the ops within `op` that can take a step, and says whether `op` is one.
fn collect_timed<'a>(op: &'a Op, timed: &mut Vec<&'a Op>) -> bool {
    let inner = op.blocks().into_iter().flat_map(|block| block.iter());
    let is_timed = inner.fold(is_verb(op), |any, op| collect_timed(op, timed) | any);
    timed.extend(is_timed.then_some(op));
    is_timed
}

fn find_file(program: &Program, name: &str) -> Result<FileId, Diagnostic> {
    let files = &program.sources.files;
    let stem = |name: &str| Path::new(name).with_extension("");
    let found = files.iter().position(|file| stem(&file.name).ends_with(stem(name)));
    found.map(|index| FileId(index as u32)).ok_or_else(|| {
        Diagnostic::new(format!("the program has no file `{name}`"))
            .hint(format!("its files are {}", data::quoted(files.iter().map(|file| &file.name))))
    })
}
