//! Generated routers, whose verdicts are held against runs under a crushing load.

use crate::support::Folder;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::BTreeMap;

const ROUTERS: usize = 120;

const PRELUDE: &str = "
record Packet { dest: node, via: node, is_odd: bool, kind: int }
var seen = id % 3
fn across(to) { if col_of(to) > col { east } else if col_of(to) < col { west } else { none } }
fn along(to) { if row_of(to) > row { south } else if row_of(to) < row { north } else { none } }
fn xy(to) { if col_of(to) != col { across(to) } else { along(to) } }
fn yx(to) { if row_of(to) != row { along(to) } else { across(to) } }
fn some() {
  Packet(dest: random(size), via: random(size), is_odd: chance(0.5), kind: random(3))
}
queue q: Packet = [some() for k in 0..40]
";

fn condition() -> impl Strategy<Value = &'static str> {
    select(&[
        "p.is_odd",
        "p.kind == 1",
        "chance(0.5)",
        "random(2) == 0",
        "seen % 2 == 0",
        "now % 3 == 0",
        "col % 2 == 0",
        "p.dest < here",
        "col_of(p.dest) < col",
        "p.src < p.dest",
    ])
}

fn channels() -> impl Strategy<Value = String> {
    let fixed = select(&["0", "0", "1", "1", "0..2"]).prop_map(String::from);
    prop_oneof![4 => fixed, 1 => condition().prop_map(|it| format!("int({it})"))]
}

/// Code that takes a packet to `to`.
fn leg(to: &'static str) -> impl Strategy<Value = String> {
    let order = || select(&["xy", "xy", "yx"]);
    let hops = move |way: String| format!("while here != {to} {{ hop {way} }}");
    prop_oneof![
        (select(&["", "", "order [0, 1]"]), channels())
            .prop_map(move |(order, c)| format!("toward {to} {order} channel {c}")),
        (condition(), order(), order(), channels()).prop_map(move |(test, a, b, c)| {
            hops(format!("(if {test} {{ {a}({to}) }} else {{ {b}({to}) }}) channel {c}"))
        }),
        channels().prop_map(move |c| hops(format!("[across({to}), along({to})] channel {c}"))),
        (channels(), order(), channels()).prop_map(move |(c, escape, e)| {
            hops(format!("[(across({to}), {c}), (along({to}), {c}), ({escape}({to}), {e})]"))
        }),
    ]
}

fn itinerary() -> impl Strategy<Value = String> {
    let between = select(&["", "", "land", "seen += 1", "if p.is_odd { land }", "wait 1"]);
    prop_oneof![
        leg("p.dest"),
        (condition(), leg("p.dest"), leg("p.dest"))
            .prop_map(|(test, a, b)| format!("if {test} {{ {a} }} else {{ {b} }}")),
        (leg("p.via"), between, leg("p.dest")).prop_map(|(a, stop, b)| format!("{a}\n{stop}\n{b}")),
        (leg("p.via"), leg("p.dest"))
            .prop_map(|(a, b)| format!("copy c {{ {} }}\n{b}", a.replace("p.", "c."))),
    ]
}

fn router() -> impl Strategy<Value = String> {
    let machine = select(&["mesh(3, 3", "mesh(3, 3", "mesh(2, 4", "torus(3, 4"]);
    (machine, 1..=3, select(&[1, 2, 5]), itinerary()).prop_map(|(machine, buffer, flits, way)| {
        format!(
            "machine {machine}, buffer: {buffer}, channels: 2, words: 16){PRELUDE}\
             route p in q flits {flits} {{\n{way}\n}}\n"
        )
    })
}

#[test]
fn no_router_that_is_proved_deadlocks() {
    let mut runner = TestRunner::deterministic();
    let mut tally = BTreeMap::<_, usize>::new();
    for _ in 0..ROUTERS {
        let program = router().new_tree(&mut runner).unwrap().current();
        let folder = Folder::new();
        let verified = folder.write("p.mesh", &program).mesh("verify p.mesh --json");
        assert!(!verified.stdout.is_empty(), "{program}\n{}", verified.stderr);
        let report = verified.json();
        let verdict = report.get("method").unwrap_or(&report["verdict"]).as_str().unwrap();
        let hunted = folder.mesh("hunt p.mesh --budget 4 --threads 1");
        let deadlocks = hunted.stderr.contains("deadlock");
        assert!(deadlocks || hunted.code == 0, "{program}\n{}", hunted.stderr);
        assert!(!deadlocks || verified.code != 0, "{program}\n{}", hunted.stderr);
        *tally.entry((verdict.to_owned(), deadlocks)).or_default() += 1;
    }
    // Otherwise the comparison would say little.
    for kind in [("acyclic", false), ("escape", false), ("refuted", true), ("not proved", true)] {
        assert!(tally.get(&(kind.0.into(), kind.1)) >= Some(&4), "{tally:?}");
    }
    println!("{tally:?}");
}
