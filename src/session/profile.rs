//! A run's time by source line, with what ran each line and what kept it from a faster way.

use super::readable;
use crate::machine::{Cost, Machine};
use crate::source::{FileId, Sources, Span, printable};
use indexmap::IndexMap;
use serde::Serialize;

/// The readable profile leaves out lines that take less than this share of the time.
const NOTABLE_SHARE: f64 = 0.005;

/// Longest first.
#[derive(Serialize)]
pub struct Profile(Vec<Line>);

#[derive(Serialize)]
struct Line {
    file: String,
    line: usize,
    code: String,
    seconds: f64,
    /// Absent for the controller's and the observers' code.
    executor: Option<&'static str>,
    reason: Option<&'static str>,
    /// `FILE:LINE` of the code that the reason is about.
    reason_at: Option<String>,
}

impl Profile {
    pub fn of(machine: &Machine) -> Self {
        let sources = &machine.program().sources;
        let mut costs = IndexMap::<(FileId, usize), (Span, Cost)>::new();
        for (&span, cost) in machine.profile() {
            let (_, sum) =
                costs.entry((span.file, sources.line(span))).or_insert((span, Cost::default()));
            sum.seconds += cost.seconds;
            cost.ways.iter().for_each(|&way| sum.add(way));
        }
        let mut lines: Vec<_> =
            costs.values().map(|(span, cost)| Line::new(sources, *span, cost)).collect();
        lines.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Self(lines)
    }

    pub fn readable(&self) -> String {
        let total = self.0.iter().map(|line| line.seconds).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut rows = Vec::new();
        for line in self.0.iter().filter(|line| line.seconds >= NOTABLE_SHARE * total) {
            let place = format!("{}:{}", line.file, line.line);
            rows.push(vec![
                format!("{:8.1} ms", 1e3 * line.seconds),
                format!("{:3.0}%", 100.0 * line.seconds / total),
                line.executor.unwrap_or_default().into(),
                printable(&place).to_string(),
                printable(&line.code).chars().take(80).collect(),
            ]);
            if let Some(reason) = line.reason {
                let elsewhere = line.reason_at.as_ref().filter(|&at| *at != place);
                let at = elsewhere.map_or(String::new(), |at| format!(" ({})", printable(at)));
                let mut row = vec![String::new(); 4];
                row.push(format!("↳ no faster, because {reason}{at}"));
                rows.push(row);
            }
        }
        format!("\ntime by source line\n{}", readable::aligned(&rows))
    }
}

impl Line {
    fn new(sources: &Sources, span: Span, cost: &Cost) -> Self {
        let file = sources.file(span.file);
        let line = sources.line(span);
        let way = cost.main_way();
        let refusal = way.and_then(|way| way.refusal);
        let place = |span: Span| format!("{}:{}", sources.file(span.file).name, sources.line(span));
        Self {
            file: file.name.to_string(),
            line,
            code: file.text.lines().nth(line - 1).unwrap_or_default().trim().into(),
            seconds: cost.seconds,
            executor: way.map(|way| way.executor),
            reason: refusal.map(|refusal| refusal.reason),
            reason_at: refusal.map(|refusal| place(refusal.span.unwrap_or(span))),
        }
    }
}
