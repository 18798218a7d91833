//! Suel's routers, the k-k programs, Schnorr-Shamir, selection, and the library under them.

mod library;
mod routers;
mod selection;
mod sorts;

use crate::support::Folder;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;

/// Runs `test` on `cases` seeded draws of `strategy`.
fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

/// A count or a program's own figure in a report.
#[track_caller]
fn figure(report: &Value, name: &str) -> usize {
    let value = report.get(name).unwrap_or(&report["figures"][name]);
    value.as_u64().unwrap_or_else(|| panic!("no figure {name} in {report}")) as usize
}

#[track_caller]
fn parameter(report: &Value, name: &str) -> usize {
    report["params"][name].as_u64().unwrap() as usize
}

/// Writes `in.csv`: a queue whose one field is `field`, from (source, value) pairs.
fn write_queue(folder: &Folder, field: &str, packets: &[(usize, usize)]) {
    let rows = packets.iter().map(|(source, value)| format!("{source},{value}"));
    folder.write_lines("in.csv", std::iter::once(format!("src,{field}")).chain(rows));
}

/// Reads `out.csv`, a queue of one field, as (node, id, value).
fn read_queue(folder: &Folder) -> Vec<[usize; 3]> {
    let text = folder.read("out.csv");
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<_>>();
    text.lines().skip(1).map(|line| row(line).try_into().unwrap()).collect()
}
