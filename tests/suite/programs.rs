//! The bundled programs' traces, the first programs' answers, and the libraries that they use.

mod collectives;
mod libraries;

use crate::support::{Folder, mesh, report, seeded};
use meshlang::session::{self, Options, Report, Script};
use meshlang::{Program, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use sha2::{Digest, Sha256};

/// A longer trace is cut to its first and last lines, and a digest of it all.
const FIRST_LINES: usize = 70;
const LAST_LINES: usize = 10;
const WIDEST: usize = 120;

fn abridged(trace: &str) -> String {
    let lines: Vec<String> =
        trace.lines().map(|line| line.chars().take(WIDEST).collect()).collect();
    let shown = match lines.len().checked_sub(FIRST_LINES + LAST_LINES) {
        Some(cut @ 2..) => {
            [&lines[..FIRST_LINES], &[format!("… {cut} lines …")], &lines[FIRST_LINES + cut..]]
                .concat()
        }
        _ => lines,
    }
    .join("\n");
    if shown == trace.trim_end() {
        return shown;
    }
    let digest: String =
        Sha256::digest(trace).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    format!("{shown}\n\nSHA-256 of the whole trace: {digest}…")
}

/// The options of a program's first `case`.
pub fn first_case(script: &Script) -> Options {
    let options = |case| meshlang::tools::snapshot::Setup::of(script, case).unwrap().options;
    script.cases().first().map(options).unwrap_or_default()
}

/// The figures and the trace of a run in which all checks hold.
fn record(script: &Script) -> Result<String, session::Error> {
    let (trace, outcome) = session::text_trace(&mut session::start(script, &first_case(script))?);
    let report = outcome.into_result()?;
    let counts = report.counts().into_iter().map(|(name, count)| format!("{name} {count}"));
    let figures = report.figures.iter().map(|(name, value)| format!("{name} {value}"));
    Ok(format!("{}\n\n{}", counts.chain(figures).collect::<Vec<_>>().join(", "), abridged(&trace)))
}

#[test]
fn traces() {
    let mut errors = String::new();
    insta::glob!("../../programs", "**/*.mesh", |path| {
        let script = Script::from_file(path).unwrap();
        match (!script.is_library()).then(|| record(&script)) {
            Some(Ok(record)) => insta::with_settings!({ omit_expression => true }, {
                insta::assert_snapshot!(record);
            }),
            Some(Err(error)) => errors += &format!("{}\n{error}\n", path.display()),
            None => {}
        }
    });
    assert!(errors.is_empty(), "{errors}");
}

/// Runs a bundled program on one column of input, and gives the last column of an output.
#[track_caller]
pub fn answer(program: Program, input: &str, values: &[i64], output: &str) -> (Vec<i64>, Report) {
    let mut run = program.input(input, 1, values.iter().copied()).start().unwrap();
    let report = run.finish().unwrap();
    let int = |value| if let Value::Int(int) = value { int } else { panic!("{value:?} is no int") };
    (run.output(output).unwrap().pop().unwrap().1.into_iter().map(int).collect(), report)
}

pub fn bundled(name: &str) -> Program {
    Program::load(name).unwrap()
}

pub fn sorted(values: &[i64]) -> Vec<i64> {
    let mut values = values.to_vec();
    values.sort();
    values
}

#[test]
fn routers_and_shearsort_take_meshes_that_are_not_square() {
    for program in ["greedy", "adaptive"] {
        let report = report(&format!("{program} -p n=3 -p width=8 --pattern reverse"));
        assert_eq!((&report["processors"], &report["hops"]), (&24.into(), &128.into()));
    }
    let keys: Vec<i64> = (0..15).map(|k| k * 7 % 15).collect();
    let (rows, wide) =
        answer(bundled("shearsort").param("n", 3).param("width", 5), "key", &keys, "key");
    assert_eq!(rows, [0, 1, 2, 3, 4, 9, 8, 7, 6, 5, 10, 11, 12, 13, 14]);
    assert_eq!(wide.steps, 3 * 5 + 2 * 3);
}

#[test]
fn one_packet_takes_the_shortest_way_row_first() {
    let folder = Folder::new();
    folder.write("one.csv", format!("src,dest\n0,{}\n", 3 * 8 + 5));
    assert_eq!(folder.report("greedy -p n=8 --input one.csv --trace t.jsonl")["steps"], 8);
    let trace = folder.read("t.jsonl");
    let events = trace.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let path: Vec<_> =
        events.filter(|event| event["ev"] == "hop").map(|hop| hop["to"].clone()).collect();
    assert_eq!(path, [1, 2, 3, 4, 5, 13, 21, 29]);
}

#[test]
fn greedy_transposes_in_21824_hops() {
    let report = report("greedy -p n=32 --pattern transpose");
    assert_eq!([&report["steps"], &report["hops"], &report["max_queue"]], [62, 21_824, 3]);
}

#[test]
fn a_broadcast_takes_the_diameter() {
    for (network, steps) in [("mesh", 14), ("torus", 8), ("hypercube", 6)] {
        let report = report(&format!("broadcast -p network={network}"));
        assert_eq!([&report["processors"], &report["steps"]], [64, steps], "{network}");
    }
}

#[test]
fn bit_reversal_needs_a_power_of_two() {
    mesh("run greedy -p n=10 --pattern bitrev").exits(2).says("power of two").says("10×10");
}

#[test]
fn bitonic_sort_takes_linear_time_in_shuffled_order() {
    let steps = |order: &str| {
        report(&format!("sort/bitonic -p n=64 -p order={order}"))["steps"].as_u64().unwrap()
    };
    assert!(steps("shuffled") <= 14 * 64 && 14 * 64 < steps("row_major"));
}

/// A side, and a value for each processor of that mesh.
fn grids(
    sides: impl Strategy<Value = usize>,
    values: std::ops::Range<i64>,
) -> impl Strategy<Value = (usize, Vec<i64>)> {
    sides.prop_flat_map(move |n| (Just(n), vec(values.clone(), n * n)))
}

/// A destination for each processor; several may share one.
fn deliveries(size: impl Strategy<Value = usize>) -> impl Strategy<Value = Vec<i64>> {
    size.prop_flat_map(|size| vec(0..size as i64, size))
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn odd_even_sorts(keys in vec(-20..20i64, 1..40)) {
        let (found, report) = answer(bundled("odd_even"), "key", &keys, "key");
        prop_assert_eq!((found, report.steps), (sorted(&keys), keys.len() as u64));
    }

    #[test]
    fn shearsort_sorts_into_a_snake((n, keys) in grids(1..12usize, -50..50)) {
        let mut snake = sorted(&keys);
        snake.chunks_mut(n).skip(1).step_by(2).for_each(<[_]>::reverse);
        prop_assert_eq!(answer(bundled("shearsort"), "key", &keys, "key").0, snake);
    }

    #[test]
    fn bitonic_sorts((_, keys) in grids((0..5).prop_map(|bits| 1usize << bits), -50..50)) {
        prop_assert_eq!(answer(bundled("sort/bitonic"), "key", &keys, "key").0, sorted(&keys));
    }

    #[test]
    fn mesh_routers_deliver(destinations in deliveries((1..4usize).prop_map(|k| 16 * k * k))) {
        let n = destinations.len().isqrt() as i64;
        let distance = |(from, to): (i64, &i64)| (from / n - to / n).abs() + (from % n - to % n).abs();
        let shortest = (0..).zip(&destinations).map(distance).sum::<i64>() as u64;
        for (router, is_minimal) in [("greedy", true), ("adaptive", true), ("valiant_brebner", false), ("counter_scheme", false)] {
            let (by_node, report) = answer(bundled(router), "q", &destinations, "q");
            prop_assert_eq!(by_node, sorted(&destinations));
            prop_assert!(report.hops == shortest || (report.hops > shortest && !is_minimal));
        }
    }

    #[test]
    fn bit_fixing_delivers(destinations in deliveries((1..8).prop_map(|d| 1usize << d))) {
        let (by_node, report) = answer(bundled("bitfix"), "q", &destinations, "q");
        let bits: u32 = (0..).zip(&destinations).map(|(from, to): (i64, _)| (from ^ to).count_ones()).sum();
        prop_assert_eq!((by_node, report.hops), (sorted(&destinations), bits.into()));
    }

    #[test]
    fn life_follows_conways_rule((n, first) in grids(1..14usize, 0..2)) {
        let mut cells = first.clone();
        for _ in 0..n {
            let nine = |i: usize| (0..9).map(|k| cells[(i / n + n + k / 3 - 1) % n * n + (i + n + k % 3 - 1) % n]).sum::<i64>();
            cells = (0..n * n).map(|i| i64::from(nine(i) == 3 || nine(i) - cells[i] == 3)).collect();
        }
        prop_assert_eq!(answer(bundled("life"), "alive", &first, "alive").0, cells);
    }

    #[test]
    fn distance_finds_the_cheapest_short_paths((n, costs) in grids(2..14usize, 1..100)) {
        let mut best = vec![1 << 30; n * n];
        best[0] = 0;
        for _ in 0..2 * n {
            let is_near = |i: usize, j: usize| (i / n).abs_diff(j / n) + (i % n).abs_diff(j % n) == 1;
            let paths = |i: usize| (0..n * n).filter(|&j| is_near(i, j)).map(|j| best[j] + costs[i]).fold(best[i], i64::min);
            best = (0..n * n).map(paths).collect();
        }
        prop_assert_eq!(answer(bundled("distance"), "cost", &costs, "d").0, best);
    }

    #[test]
    fn prefix_sums_are_running_totals((_, values) in grids(1..10usize, -50..50)) {
        let totals: Vec<i64> = (0..values.len()).map(|i| values[..=i].iter().sum()).collect();
        prop_assert_eq!(answer(bundled("prefix_sum"), "value", &values, "value").0, totals);
    }
}

#[test]
fn a_barrier_may_draw_at_random() {
    let source = "machine mesh(2, 2)\nif anywhere(random(1) == 0) { step {} }";
    let figures = crate::support::run_source(source, &[]).unwrap().figures();
    assert_eq!((figures.steps, figures.barriers, figures.random_draws), (1, 1, 4));
}

#[test]
fn a_fault_in_the_middle_of_a_route_is_reported() {
    let source = "machine mesh(8, 8)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"transpose\")
        output q
        route p in q { toward p.dest; hop north }";
    let folder = crate::support::Folder::new();
    folder.write("astray.mesh", source).mesh("run astray.mesh").exits(1).says("no neighbour");
}

#[test]
fn a_swap_needs_no_low_end() {
    for (machine, link) in [
        ("mesh(4)", "if id % 2 == 0 { next } else { prev }"),
        ("hypercube(2)", "dim(0)"),
        ("complete(4)", "to(id ^ 1)"),
    ] {
        let source = format!(
            "machine {machine}\nvar x = id\noutput x\nexchange(x, link: {link}, swap: id < 2)"
        );
        let machine = crate::support::run_source(&source, &[]).unwrap();
        assert_eq!(crate::support::column(&machine, "x"), [1, 0, 2, 3]);
    }
}
