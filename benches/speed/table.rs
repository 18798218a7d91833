//! Markdown tables, and the numbers in them.

use crate::process::Outcome;

pub struct Table {
    title: &'static str,
    columns: &'static [&'static str],
    /// Each with how bad it is.
    rows: Vec<(f64, String)>,
}

impl Table {
    pub fn new(title: &'static str, columns: &'static [&'static str]) -> Self {
        Self { title, columns, rows: Vec::new() }
    }

    /// `cells` follow the name.
    pub fn row(&mut self, name: &str, cells: Outcome<Vec<String>>) {
        self.ranked(name, cells.map(|cells| (0.0, cells)));
    }

    /// Rows are printed worst first, and otherwise as they came.
    pub fn ranked(&mut self, name: &str, row: Outcome<(f64, Vec<String>)>) {
        let (badness, mut cells) = row.unwrap_or_else(|reason| (f64::INFINITY, vec![reason]));
        cells.resize(self.columns.len() - 1, String::new());
        let line = format!("| {name} | {} |", cells.join(" | "));
        eprintln!("  {line}");
        self.rows.push((badness, line));
    }

    pub fn print(mut self) {
        if !self.rows.is_empty() {
            self.rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            println!("\n### {}\n\n| {} |", self.title, self.columns.join(" | "));
            println!("|{}", "---|".repeat(self.columns.len()));
            self.rows.iter().for_each(|(_, line)| println!("{line}"));
        }
    }
}

/// To two significant digits, or as a whole number.
pub fn number(value: f64) -> String {
    format!("{value:.*}", (1.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", number(1e3 * seconds))
    } else {
        format!("{} s", number(seconds))
    }
}

pub fn times(ratio: f64) -> String {
    format!("{}×", number(ratio))
}

pub fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes.div_ceil(1_000_000))
}

pub fn target(text: impl std::fmt::Display, met: bool) -> String {
    format!("{text}: {}", if met { "met" } else { "**missed**" })
}
