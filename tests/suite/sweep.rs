//! `mesh sweep`.

mod analysis;
mod resume;
mod slurm;

use crate::support::{Folder, mesh, report};
use std::collections::HashMap;

/// A program that takes `2n + 3` steps, unless it is edited.
const TIMED: &str = r#"
param n = 4
require n != 13, "13 is unlucky"
machine mesh(2)
repeat 2 * n + 3 { step {} }
figure half = n * 0.5
check steps <= 3 * n + 3, "it is linear"
"#;

fn rows(table: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn column(table: &str, name: &str) -> Vec<String> {
    rows(table).iter().map(|row| row[name].clone()).collect()
}

#[test]
fn every_row_has_the_figures_of_its_own_run() {
    let table =
        mesh("sweep greedy shearsort -p n=2,4 --pattern random,reverse --seeds 2").exits(0).stdout;
    let rows = rows(&table);
    assert_eq!(rows.len(), 16);
    for row in rows {
        let [program, n, pattern, seed] =
            ["program", "n", "pattern", "seed"].map(|name| &row[name]);
        let report = report(&format!("{program} -p n={n} --pattern {pattern} --seed {seed}"));
        assert_eq!(row["status"], "ok");
        for (name, value) in
            report.as_object().unwrap().iter().filter(|(_, value)| value.is_number())
        {
            assert_eq!(row[name], value.to_string(), "{name}");
        }
    }
}

#[test]
fn the_table_is_the_same_on_any_number_of_threads() {
    let sweep =
        |threads| mesh(&format!("sweep greedy -p n=2..=5 --seeds 5 --threads {threads}")).exits(0);
    assert_eq!(sweep(1).stdout, sweep(4).stdout);
}

#[test]
fn a_failed_run_is_a_row_and_the_sweep_goes_on() {
    let folder = Folder::new();
    folder.write(
        "p.mesh",
        format!("{TIMED}check n != 2, \"=two, \\\"quoted\\\"\"\nfigure inverse = 1 / (n - 3)"),
    );
    let ran = folder
        .mesh("sweep p.mesh -p n=1,2,3,13,50,4 --max-steps 40")
        .exits(1)
        .says("4 of 6 runs failed");
    assert_eq!(column(&ran.stdout, "status"), ["ok", "failed", "failed", "failed", "failed", "ok"]);
    let causes = ["", "two, \"quoted\"", "division by zero", "unlucky", "40", ""];
    for (reason, cause) in column(&ran.stdout, "reason").iter().zip(causes) {
        assert!(reason.contains(cause), "{reason}");
    }
    assert_eq!(column(&ran.stdout, "half")[..2], ["0.5", "1.0"]);
    assert_eq!(column(&ran.stdout, "bound.steps")[..2], ["6", "9"]);
    assert_eq!(
        column(&mesh("sweep greedy -p n=3,4 --pattern bitrev").exits(1).stdout, "status"),
        ["failed", "ok"]
    );
}

#[test]
fn ranges_have_steps_and_exact_decimal_values() {
    let folder = Folder::new();
    folder.write("p.mesh", "param rate = 0.5\nparam k = 1\nmachine mesh(1)");
    for (name, range, values) in [
        ("rate", "0.1..0.5:0.1", "0.1 0.2 0.3 0.4"),
        ("rate", "0.1..=0.7:0.2,1", "0.1 0.3 0.5 0.7 1.0"),
        ("rate", "-0.05..=0.05:5e-2", "-0.05 0.0 0.05"),
        ("rate", "0..1:0.25", "0.0 0.25 0.5 0.75"),
        ("k", "8..=32:8", "8 16 24 32"),
        ("k", "-3..4:3", "-3 0 3"),
    ] {
        let table = folder.mesh(&format!("sweep p.mesh -p {name}={range}")).exits(0).stdout;
        assert_eq!(column(&table, name).join(" "), values);
    }
    for (range, cause) in [
        ("0.1..0.5", "needs a step"),
        ("0..1:0", "needs a step"),
        ("1..0:-0.1", "needs a step"),
        ("0.5..0.5:0.1", "no values"),
        ("0..1:1e-9", "more than"),
        ("0..1:1e-99", "too many digits"),
    ] {
        folder.mesh(&format!("sweep p.mesh -p rate={range}")).exits(2).says(cause);
    }
}

#[test]
fn programs_take_only_their_own_parameters() {
    let table = mesh("sweep greedy bitfix -p n=2,3 -p d=4").exits(0).stdout;
    assert_eq!(column(&table, "n"), ["2", "3", ""]);
    assert_eq!(column(&table, "d"), ["", "", "4"]);
}

#[test]
fn names_that_clash_are_kept_apart_and_text_is_never_a_formula() {
    let folder = Folder::new();
    folder.write(
        "a/p.mesh",
        "param seed = 7\nparam note = \"x\"\nmachine mesh(1)\nfigure status = 5",
    );
    folder.write("=b/p.mesh", "machine mesh(1)");
    let table = folder.mesh("sweep a/p.mesh =b/p.mesh -p note=@SUM(A1)").exits(0).stdout;
    assert_eq!(column(&table, "program"), ["a/p.mesh", "'=b/p.mesh"]);
    let first = &rows(&table)[0];
    let cells =
        ["params.seed", "seed", "figures.status", "status", "note"].map(|name| &first[name][..]);
    assert_eq!(cells, ["7", "0", "5", "ok", "'@SUM(A1)"]);
}

#[test]
fn shards_together_are_the_whole_table() {
    let (folder, sweep) = (Folder::new(), "sweep greedy shearsort -p n=2,3 --seeds 2");
    let whole = folder.mesh(sweep).exits(0).stdout;
    for shard in 1..=3 {
        folder.mesh(&format!("{sweep} --shard {shard}/3 -o {shard}.csv")).exits(0);
        folder.mesh(&format!("{sweep} --shard {shard}/3 -o all.csv")).exits(0);
    }
    assert_eq!([1, 2, 3].map(|shard| rows(&folder.read(&format!("{shard}.csv"))).len()), [3, 3, 2]);
    assert_eq!(folder.mesh("sweep 1.csv 2.csv 3.csv 1.csv").exits(0).stdout, whole);
    assert_eq!(folder.read("all.csv"), whole);
    folder.mesh("sweep 1.csv 2.csv -o 3.csv").exits(2).says("would be lost");
}

#[test]
fn mistakes_are_refused_before_any_run() {
    let folder = Folder::new();
    folder.write("bad.mesh", "param n = 1\nmachine mesh(n)\nrepeat nothing { step {} }");
    for (arguments, cause) in [
        ("greedy bad.mesh -p n=2,3", "nothing"),
        ("greedy -p m=2", "no program has a parameter `m`"),
        ("greedy -p n=2,,3", "a value is missing"),
        ("greedy -p n=two,three", "two"),
        ("greedy -p n=1..1000000000", "more than"),
        ("greedy --seeds 4000000000", "more than"),
        ("greedy --seeds 0", "seeds"),
        ("greedy --pattern randm", "did you mean `random`"),
        ("greedy --shard 0/2", "K from 1 to N"),
        ("greedy --shard 3/2", "K from 1 to N"),
        ("greedy --input -", "save it in a file"),
        ("greedy --plot x.jpg", ".svg, .png, .pdf or .tex"),
        ("greedy --plot no/x.svg", "cannot write"),
        ("greedy --plot x.svg --figure step", "did you mean `steps`"),
        ("greedy --fit=n!", "not a term"),
    ] {
        folder.mesh(&format!("sweep {arguments} -o out.csv")).exits(2).says(cause);
        assert!(!folder.path("out.csv").exists(), "{arguments}");
    }
}
