//! Suel's sorts against a plain sort, and against the figures that their docs give.

use crate::support::{Folder, mesh, report};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

/// Each program at a small size, with its number of processors.
const SORTS: [(&str, usize); 13] = [
    ("suel_sort", 64),
    ("suel_sort -p a=4", 256),
    ("suel_sort -p counting=false", 256),
    ("randomsort", 256),
    ("suel_sort_torus", 256),
    ("suel_sort_3d", 512),
    ("suel_sort_3d -p short_queues=true", 512),
    ("suel_sort_torus_3d", 512),
    ("suel_sort_rd", 256),
    ("suel_sort_rd -p r=2", 1024),
    ("suel_sort_torus -p method=blocks", 256),
    ("suel_sort_torus_3d -p method=blocks", 512),
    // Small cubes fold the centre's corners in, and need many rounds of merging.
    ("suel_sort_rd -p r=2 -p b=8", 4096),
];

fn figure(report: &Value, name: &str) -> u64 {
    report["figures"].get(name).unwrap_or(&report[name]).as_u64().unwrap()
}

#[test]
fn any_keys_come_out_as_from_a_plain_sort() {
    let (folder, mut runner) = (Folder::new(), TestRunner::deterministic());
    for (program, size) in SORTS {
        let extremes = prop_oneof![Just(i64::MIN), Just(i64::MAX), Just(0)].boxed();
        let mut inputs: Vec<Vec<i64>> = [any::<i64>().boxed(), (0..5i64).boxed(), extremes]
            .map(|key| prop::collection::vec(key, size).new_tree(&mut runner).unwrap().current())
            .into();
        inputs.extend([vec![7; size], (0..size as i64).rev().collect()]);
        for mut keys in inputs {
            folder.write_lines("keys.txt", &keys);
            let report =
                folder.report(&format!("{program} --input keys.txt --output sorted=out.txt"));
            keys.sort_unstable();
            assert_eq!(folder.numbers::<i64>("out.txt"), keys, "{program}");
            assert_eq!(figure(&report, "random_draws") > 0, program == "randomsort");
        }
    }
}

#[test]
fn long_range_steps_and_queues_are_within_their_bounds() {
    for (run, most_steps, most_queue) in [
        ("suel_sort -p n=64", 2.05 * 64.0 + 16.0, 25),
        ("suel_sort -p n=32 -p counting=false", 2.05 * 32.0 + 8.0, 25),
        ("suel_sort -p n=64 --pattern reverse", 2.05 * 64.0 + 16.0, 25),
        ("randomsort -p n=64", 2.2 * 64.0 + 16.0, 45),
        ("suel_sort_torus -p n=64", 1.25 * 64.0 + 2.0 * 16.0, 12),
        ("suel_sort_torus -p n=64 -p method=blocks", 1.25 * 64.0, 12),
        ("suel_sort_3d -p n=16 -p short_queues=true", 3.5 * 16.0, 24),
        ("suel_sort_torus_3d -p n=16", 2.0 * 16.0 + 3.0 * 4.0, 20),
        ("suel_sort_torus_3d -p n=16 -p method=blocks", 2.15 * 16.0, 16),
        ("suel_sort_rd -p r=4 -p n=8", 5.0 * 8.0, 40),
    ] {
        let report = report(run);
        let (long_range, queue) =
            (figure(&report, "long_range_steps"), figure(&report, "max_queue"));
        assert!(
            long_range as f64 <= most_steps && queue <= most_queue,
            "{run}: {long_range}, {queue}"
        );
        assert_eq!(long_range + figure(&report, "local_steps"), figure(&report, "steps"));
    }
}

#[test]
fn sort_checks_the_papers_lemmas_and_names_its_steps() {
    let report = report("suel_sort -p n=32 -p b=4 --pattern transpose");
    let names = |list: &str, field: &str| -> Vec<String> {
        report[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it[field].as_str().unwrap().into())
            .collect()
    };
    for lemma in ["Lemma 4.1", "Lemma 4.2", "Lemma 4.3", "Theorem 4.1"] {
        assert!(names("checks", "message").iter().any(|it| it.starts_with(lemma)), "{lemma}");
    }
    for step in 1..=11 {
        assert!(
            names("phases", "name").iter().any(|it| it.starts_with(&format!("{step}. "))),
            "{step}"
        );
    }
}

#[test]
fn other_sizes_are_refused_with_the_nearest_good_ones() {
    for program in
        ["suel_sort", "randomsort", "suel_sort_torus", "suel_sort_3d", "suel_sort_torus_3d"]
    {
        mesh(&format!("run {program} -p n=24")).exits(2).says("16 and 32");
    }
}
