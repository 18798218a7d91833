//! Reports and rows for people to read.

use super::{Outcome, Report};
use crate::data::{
    beside_vertices, counted, describe_run, draw_grid, draw_list, show_word, vertex_in,
};
use crate::ir::{Column, Output, OutputShape, Rows, ToUsize, Topology, Type, Word};
use crate::machine::{Machine, Print};
use crate::source::printable;
use crate::trace::Status;

/// Outputs with more rows or processors than this are left to `--output`.
pub const MAX_DRAWN: usize = 256;

/// Lines of cells, each column as wide as its widest cell, indented by two.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| column + 1 < row.len());
        cells.map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}"));
        cells.collect::<String>().trim_end().to_string() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A run's heading and report, and between them its small outputs if they are to be drawn.
pub fn run(machine: &Machine, outcome: &Outcome, draws_outputs: bool) -> String {
    let program = machine.program();
    let mut text = format!("{}\n\n", printable(&describe_run(program, outcome.report.seed)));
    if draws_outputs && outcome.status != Status::Interrupted && !outcome.is_bug() {
        text += &small_outputs(machine);
    }
    text + &report(&outcome.report, &program.topology)
}

fn small_outputs(machine: &Machine) -> String {
    let program = machine.program();
    let small = |rows: &Rows| rows.len() <= 2 * MAX_DRAWN && rows.columns.len() <= 8;
    let outputs = program.outputs.iter().filter(|_| program.topology.size() <= MAX_DRAWN);
    let drawn = outputs.filter_map(|output| {
        let rows = machine.output(output).ok().filter(small)?;
        Some(self::output(output, &rows, &program.topology) + "\n")
    });
    drawn.collect()
}

/// All that a run has printed.
pub fn prints(machine: &Machine) -> String {
    let prints = machine.observations().prints.iter();
    prints.map(|it| print(it, &machine.program().topology)).collect()
}

/// The figures, phases and checks. Counts that are zero, bar the steps, are left out.
pub fn report(report: &Report, topology: &Topology) -> String {
    let mut figures = Vec::new();
    for (name, count) in report.counts().into_iter().filter(|&(name, it)| it > 0 || name == "steps")
    {
        let peak = report.max_queue_at.filter(|_| name == "max_queue");
        let peak = peak.map(|it| format!(" at {}, step {}", topology.describe(it.node), it.step));
        figures.push(vec![name.into(), format!("{count}{}", peak.unwrap_or_default())]);
    }
    for (name, value) in &report.figures {
        let shown = if value.is_null() { String::new() } else { value.to_string() };
        figures.push(vec![name.clone(), shown]);
    }
    if report.routing_table {
        figures.push(vec!["routing_table".into(), "known everywhere for free".into()]);
    }
    figures.extend(report.seconds.map(|it| vec!["seconds".into(), format!("{:.3}", it.simulate)]));
    let mut text = aligned(&figures);
    let phases = report.phases.iter().map(|phase| {
        let queue = (report.max_queue > 0).then(|| format!("max_queue {}", phase.max_queue));
        let name = format!("phase \"{}\"", printable(&phase.name));
        [name, counted(phase.steps.to_usize(), "step")].into_iter().chain(queue).collect()
    });
    let checks = report.checks.iter().map(|check| {
        vec![if check.ok { "ok" } else { "FAILED" }.into(), printable(&check.message).to_string()]
    });
    let tables = report.tables.iter().map(|(name, &rows)| {
        vec![
            format!("table {name}"),
            format!("{}, known everywhere for free", counted(rows, "row")),
        ]
    });
    for section in [tables.collect::<Vec<_>>(), phases.collect(), checks.collect()] {
        if !section.is_empty() {
            text += &format!("\n{}", aligned(&section));
        }
    }
    text
}

/// An output under its name: as the grid if it has a row for each processor, or for each packet.
pub fn output(output: &Output, rows: &Rows, topology: &Topology) -> String {
    if !topology.vertices().is_empty() {
        return by_vertex(output, rows, topology);
    }
    let (columns, picture) = match output.shape {
        OutputShape::Grid => {
            (&output.columns[..], draw_grid(topology, &cells(&output.columns, rows, topology)))
        }
        OutputShape::List => {
            (&output.columns[..], draw_list(&cells(&output.columns, rows, topology)))
        }
        OutputShape::Packets => {
            // A packet's place is seen, so its id says more than a destination would.
            let shown =
                if output.columns.get(2).is_some_and(|it| it.ty != Type::Node) { 2 } else { 1 };
            let mut cells = vec![String::new(); topology.size()];
            for (&node, &word) in rows.columns[0].iter().zip(&rows.columns[shown]) {
                let cell = &mut cells[node.to_usize()];
                *cell += if cell.is_empty() { "" } else { "," };
                *cell += &show_word(output.columns[shown].ty, word);
            }
            (&output.columns[shown..=shown], draw_grid(topology, &cells))
        }
    };
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let fields =
        if names == [&output.name] { String::new() } else { format!("({})", names.join(", ")) };
    format!("  {}{fields}\n{}", output.name, indented(&picture, "    "))
}

/// A table, since a processor's place in a list does not say what its file calls it.
fn by_vertex(output: &Output, rows: &Rows, topology: &Topology) -> String {
    let (columns, rows) = beside_vertices(output, rows.clone());
    let mut lines = vec![columns.iter().map(|column| column.name.clone()).collect()];
    lines.extend((0..rows.len()).map(|row| words(&columns, &rows, row, topology)));
    format!("  {}\n{}", output.name, indented(&aligned(&lines), "  "))
}

/// What a `print` statement printed.
pub fn print(print: &Print, topology: &Topology) -> String {
    let lines = print.text.split('\n').filter(|_| !print.text.is_empty() || print.grid.is_none());
    let text: String = lines.map(|line| format!("{}\n", printable(line))).collect();
    match &print.grid {
        Some((rows, columns)) => text + &draw_grid(topology, &cells(columns, rows, topology)),
        None => text,
    }
}

fn cells(columns: &[Column], rows: &Rows, topology: &Topology) -> Vec<String> {
    (0..rows.len()).map(|row| words(columns, rows, row, topology).join(",")).collect()
}

fn words(columns: &[Column], rows: &Rows, row: usize, topology: &Topology) -> Vec<String> {
    let show = |(column, words): (&Column, &Vec<Word>)| match (
        vertex_in(topology.vertices(), column.ty, words[row]),
        column.ty,
    ) {
        (Some(vertex), _) => printable(&vertex.to_string()).to_string(),
        (None, Type::Link) => topology.link_name(words[row]),
        (None, ty) => show_word(ty, words[row]),
    };
    columns.iter().zip(&rows.columns).map(show).collect()
}

pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{line}").trim_end().to_string() + "\n").collect()
}
