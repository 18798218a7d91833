//! Dorband's sort computation: each program against a sequential answer, on both sorters.

mod applications;
mod lisp;

use crate::support::{Folder, report};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use std::collections::BTreeMap;

fn config(cases: u32) -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1988),
        failure_persistence: None,
        ..Config::with_cases(cases)
    }
}

fn sorter() -> impl Strategy<Value = &'static str> {
    prop_oneof![Just("bitonic"), Just("shearsort")]
}

/// From 2 to 32 items, and a power of two of them.
fn machineful<T: Strategy + Clone>(item: T) -> impl Strategy<Value = Vec<T::Value>> {
    (1..=5).prop_flat_map(move |d| prop::collection::vec(item.clone(), 1usize << d))
}

/// The rows of an output that has a header, with `true` as 1.
fn read_rows(folder: &Folder, name: &str) -> Vec<Vec<i64>> {
    let number = |cell: &str| cell.parse().unwrap_or_else(|_| cell.parse::<bool>().unwrap().into());
    folder.read(name).lines().skip(1).map(|line| line.split(',').map(number).collect()).collect()
}

/// Runs a program that has one input and one output.
fn run(arguments: &str, rows: impl IntoIterator<Item = String>) -> Vec<Vec<i64>> {
    let folder = Folder::new();
    folder
        .write_lines("in.txt", rows)
        .report(&format!("{arguments} --input in.txt --output out.csv"));
    read_rows(&folder, "out.csv")
}

fn totals(rows: impl IntoIterator<Item = (i64, i64)>) -> BTreeMap<i64, i64> {
    let mut totals = BTreeMap::new();
    rows.into_iter().for_each(|(key, value)| *totals.entry(key).or_insert(0) += value);
    totals
}

/// What SUM leaves: the rows by key, with each key's total in its last.
fn summed(rows: &[(i64, i64)]) -> Vec<Vec<i64>> {
    let group = |(key, total)| {
        let count = rows.iter().filter(|row| row.0 == key).count();
        (1..=count).map(move |place| vec![key, if place == count { total } else { 0 }])
    };
    totals(rows.iter().copied()).into_iter().flat_map(group).collect()
}

/// Rows for COPY, whose flagged values agree; and each row as it should end.
fn flagged(rows: &[(i64, bool)]) -> (Vec<String>, Vec<Vec<i64>>) {
    let value = |key: i64, flag: bool| if flag { 100 + key } else { 0 };
    let given = rows.iter().map(|&(key, flag)| format!("{key} {} {flag}", value(key, flag)));
    let ending = |&(key, _): &(i64, bool)| {
        let flag = rows.contains(&(key, true));
        vec![key, value(key, flag), flag.into()]
    };
    (given.collect(), rows.iter().map(ending).collect())
}

fn phase_steps(report: &Value, name: &str) -> Value {
    let phases = report["phases"].as_array().unwrap();
    phases.iter().find(|phase| phase["name"] == name).unwrap()["steps"].clone()
}

#[test]
fn stage_counts_are_the_papers() {
    for (program, sorts) in [
        ("sort_sum", 1),
        ("sort_copy", 1),
        ("ranges", 2),
        ("aggregate_distribution -p method=trail", 2),
    ] {
        assert_eq!(report(&format!("{program} -p d=8"))["steps"], 36 * sorts, "{program}");
        assert_eq!(
            report(&format!("{program} -p d=8 -p sorter=shearsort"))["steps"],
            144 * sorts,
            "{program}"
        );
    }
    assert_eq!(report("aggregate_distribution -p d=8")["steps"], 36);
    assert_eq!(phase_steps(&report("table_lookup -p d=8 -p presorted=true"), "look up"), 16);
    let on_a_mesh = report("table_lookup -p d=8 -p presorted=true -p sorter=shearsort");
    assert_eq!(phase_steps(&on_a_mesh, "look up"), 2 * (16 + 16));
    assert_eq!(phase_steps(&report("local_sorts -p d=8 -p b=4"), "look up"), 10);
    assert_eq!(phase_steps(&report("spmv -p m=64"), "product"), 4 * 36);
    let stages = report("early_stop -p d=8 -p keys=1")["figures"]["stages"].as_u64().unwrap();
    assert!((8..36).contains(&stages), "{stages}");
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn sort_sum_leaves_each_total_in_the_last_record(rows in machineful((-3..6i64, -50..50i64)), sorter in sorter()) {
        let lines = rows.iter().map(|(key, value)| format!("{key} {value}"));
        prop_assert_eq!(run(&format!("sort_sum -p sorter={sorter}"), lines), summed(&rows));
    }

    #[test]
    fn copies_reach_whole_groups(rows in machineful((0..7i64, prop::bool::weighted(0.3))), sorter in sorter()) {
        let (lines, mut expected) = flagged(&rows);
        prop_assert_eq!(&run(&format!("early_stop -p sorter={sorter}"), lines.clone()), &expected);
        expected.sort();
        prop_assert_eq!(run(&format!("sort_copy -p sorter={sorter}"), lines), expected);
    }

    #[test]
    fn every_record_gets_its_groups_total(rows in machineful((0..5i64, -50..50i64)), sorter in sorter()) {
        let (lines, totals) = (rows.iter().map(|(key, value)| format!("{key} {value}")), totals(rows.clone()));
        let mut expected: Vec<_> = rows.iter().map(|(key, _)| vec![*key, totals[key]]).collect();
        let by_trail = format!("aggregate_distribution -p sorter={sorter} -p method=trail");
        prop_assert_eq!(&run(&by_trail, lines.clone()), &expected);
        expected.sort();
        prop_assert_eq!(run("aggregate_distribution", lines), expected);
    }

    /// Range k, if there is one, is 10k..=10k + 6.
    #[test]
    fn points_are_summed_by_range(rows in machineful((0..60i64, 1..9i64, prop::bool::weighted(0.25))), sorter in sorter()) {
        let mut ranges = std::collections::BTreeSet::new();
        let rows: Vec<_> = rows.into_iter().map(|(at, weight, wants)| (at, weight, wants && ranges.insert(at / 10))).collect();
        let line = |&(at, weight, is_range): &(i64, i64, bool)| match is_range {
            true => format!("{} {} true {weight}", at / 10 * 10, at / 10 * 10 + 6),
            false => format!("{at} {at} false {weight}"),
        };
        let key = |at: i64, is_range| if is_range || (at % 10 <= 6 && ranges.contains(&(at / 10))) { at / 10 * 10 } else { at };
        let keyed: Vec<_> = rows.iter().map(|&(at, weight, is_range)| (key(at, is_range), weight)).collect();
        let found = run(&format!("ranges -p sorter={sorter}"), rows.iter().map(line));
        prop_assert_eq!(found.iter().map(|row| vec![row[0], row[3]]).collect::<Vec<_>>(), summed(&keyed));
    }

    #[test]
    fn look_ups_return_in_order(
        table in prop::collection::btree_map(-9..20i64, -99..99i64, 1..20),
        mut queries in prop::collection::vec(-12..24i64, 1..20),
        presorted: bool,
        sorter in sorter(),
    ) {
        if presorted {
            queries.sort_by_key(|key| -key);
        }
        let folder = Folder::new();
        folder.write_lines("table.txt", table.iter().map(|(key, value)| format!("{key} {value}")));
        folder.write_lines("queries.txt", &queries).report(&format!(
            "table_lookup -p presorted={presorted} -p sorter={sorter} --input table=table.txt --input queries=queries.txt --output out.csv"
        ));
        let answer = |key: &i64| vec![*key, table.get(key).copied().unwrap_or(0), table.contains_key(key).into()];
        prop_assert_eq!(read_rows(&folder, "out.csv"), queries.iter().map(answer).collect::<Vec<_>>());
    }

    #[test]
    fn local_sorts_look_up_and_sum_within_blocks(rows in prop::collection::vec((0..4i64, any::<bool>()), 32)) {
        let blocks: Vec<_> = rows.chunks(8).map(flagged).collect();
        let found = run("local_sorts -p b=3", blocks.iter().flat_map(|(lines, _)| lines.clone()));
        let sums = |(_, answers): &(_, Vec<Vec<i64>>)| summed(&answers.iter().map(|row| (row[0], row[1])).collect::<Vec<_>>());
        prop_assert_eq!(found.iter().map(|row| row[..2].to_vec()).collect::<Vec<_>>(), blocks.iter().flat_map(sums).collect::<Vec<_>>());
    }
}

/// The library takes a sorter that it has never seen: odd-even transposition on a line.
#[test]
fn any_sorting_network_will_do() {
    let folder = Folder::new();
    folder.write(
        "line.mesh",
        r#"use "std/sortcomp"
        machine mesh(7)
        record Row { key: int, value: int }
        var r = Row(key: id % 3, value: id)
        output totals = r.value
        let stage = t => if (id + t) % 2 == 0 { (next, true) } else { (prev, false) }
        let rank = i => i
        aggregate(r, (size, stage, rank), (a, b) => a + b, 0)"#,
    );
    folder.report("line.mesh --output out.txt");
    assert_eq!(folder.numbers::<i64>("out.txt"), [9, 5, 7, 9, 5, 7, 9]);
}
