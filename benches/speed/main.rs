//! `cargo bench [-- SECTION... [WORD...]]` times the `mesh` binary and prints Markdown tables.
//!
//! The sections are `baselines`, `routes`, `variants`, `edits`, `programs`, `ways` and `scale`;
//! without one, all run. Any other word keeps only the rows that have it in their name.

mod baselines;
mod edits;
mod process;
mod programs;
mod routes;
mod scale;
mod table;
mod variants;
mod ways;

use process::Bench;
use std::process::ExitCode;

type Section = fn(&Bench);

const SECTIONS: [(&str, Section); 7] = [
    ("baselines", baselines::run),
    ("routes", routes::run),
    ("variants", variants::run),
    ("edits", edits::run),
    ("programs", programs::run),
    ("ways", ways::run),
    ("scale", scale::run),
];

fn main() -> ExitCode {
    // `cargo test --all-targets` starts this too, with an unoptimized binary and without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let (chosen, words): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| SECTIONS.iter().any(|(name, _)| name == argument));
    let bench = Bench::new(words);
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            section(&bench);
        }
    }
    // A missed target is a figure to report. Only a wrong or failed run fails the benchmark.
    if bench.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
