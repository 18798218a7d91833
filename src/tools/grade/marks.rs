//! The table of marks: one row for each answer.

use super::attempt::figures_of;
use super::{Mark, Task};
use crate::session::Error;
use crate::tools::sweep::{csv_lines, text_cell};
use csv::StringRecord;
use indexmap::IndexSet;

const FIRST_COLUMNS: [&str; 5] = ["answer", "status", "reason", "passed", "cases"];
const FAILING_INPUT: &str = "failing_input";
/// In characters. An answer writes the messages of its own `assert`s.
const MAX_REASON: usize = 400;

pub struct Marks {
    cases: Vec<String>,
    figures: IndexSet<String>,
    has_inputs: bool,
    rows: Vec<StringRecord>,
}

impl Marks {
    /// Compiles every case, so a mistake in the task is never blamed on the answers.
    pub fn new(task: &Task, hunts: bool) -> Result<Self, Error> {
        let mut figures = IndexSet::new();
        for case in &task.cases {
            let (compiled, _) = task.compile(case)?;
            compiled.inputs(case.options.pattern.as_deref(), case.options.seed)?;
            figures.extend(figures_of(&compiled).iter().map(|figure| figure.name()));
        }
        let cases = task.cases.iter().map(|case| case.name.clone()).collect();
        Ok(Self { cases, figures, has_inputs: hunts, rows: Vec::new() })
    }

    /// `marks` go by case.
    pub fn add(&mut self, answer: &str, marks: &[Mark]) {
        let failure = self.cases.iter().zip(marks).find(|(_, mark)| mark.reason.is_some());
        let passed = marks.iter().filter(|mark| mark.reason.is_none()).count();
        let reason = failure.map_or(String::new(), |(case, mark)| {
            let is_common = marks.iter().all(|other| other.reason == mark.reason);
            let case = if is_common { String::new() } else { format!("case \"{case}\": ") };
            let run = match (&mark.failing_input, &mark.unseen) {
                (Some(_), _) => "on a hunted input, ".into(),
                (None, Some(unseen)) => format!("{unseen}, "),
                (None, None) => String::new(),
            };
            let reason = format!("{case}{run}{}", mark.reason.as_deref().unwrap_or_default());
            reason.chars().take(MAX_REASON).collect()
        });

        let mut row = StringRecord::new();
        row.push_field(&text_cell(answer));
        row.push_field(if failure.is_none() { "ok" } else { "failed" });
        row.push_field(&text_cell(&reason));
        row.push_field(&passed.to_string());
        row.push_field(&marks.len().to_string());
        for figure in &self.figures {
            // The worst of some cases would pass for the worst of all.
            let cells: Option<Vec<&String>> =
                marks.iter().map(|it| it.figures.get(figure)).collect();
            let size = |cell: &str| cell.parse().unwrap_or(f64::from(cell == "true"));
            let largest = cells.into_iter().flatten().max_by(|a, b| size(a).total_cmp(&size(b)));
            row.push_field(largest.map_or("", String::as_str));
        }
        for mark in marks.iter().filter(|_| marks.len() > 1) {
            row.extend(
                self.figures.iter().map(|it| mark.figures.get(it).map_or("", String::as_str)),
            );
        }
        if self.has_inputs {
            let input = failure.and_then(|(_, mark)| mark.failing_input.as_deref());
            row.push_field(input.unwrap_or_default());
        }
        self.rows.push(row);
    }

    /// Each failed answer with its reason.
    pub fn failures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rows.iter().filter(|row| &row[1] != "ok").map(|row| (&row[0], &row[2]))
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let mut header = StringRecord::from(&FIRST_COLUMNS[..]);
        for figure in &self.figures {
            let is_taken = FIRST_COLUMNS.contains(&&figure[..]) || figure == FAILING_INPUT;
            header.push_field(&if is_taken { format!("figures.{figure}") } else { figure.clone() });
        }
        for case in self.cases.iter().filter(|_| self.cases.len() > 1) {
            for figure in &self.figures {
                header.push_field(&text_cell(&format!("{case}.{figure}")));
            }
        }
        header.extend(self.has_inputs.then_some(FAILING_INPUT));
        csv_lines([&header].into_iter().chain(&self.rows))
    }
}
