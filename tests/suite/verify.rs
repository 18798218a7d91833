//! `mesh verify` and `mesh import`.

mod prover;
mod queues;

use crate::support::{Folder, mesh, shared};

/// Odd-even transposition on a line of 6, with something in place of `BODY`.
const LINE: &str = r#"
param n = 6
machine mesh(n)
input var key: int = pattern("random")
output key
fn link(t) { if (id + t) % 2 == 0 { next } else { prev } }
fn leads(t) { (id + t) % 2 == 0 }
BODY
check sorted(key, index: id), "the keys ascend"
"#;
const SORT: &str = "for t in 0..n { exchange(key, link: link(t), low: leads(t)) }";

fn folder_with(program: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.mesh", program);
    folder
}

#[track_caller]
fn assert_proved(program: &str) {
    folder_with(program).mesh("verify p.mesh").exits(0).prints("proved");
}

/// The input that refutes it must make `mesh run` fail the check.
#[track_caller]
fn assert_refuted(program: &str, params: &str) {
    let folder = folder_with(program);
    let verdict = folder.mesh(&format!("verify p.mesh {params} -o bad.txt")).exits(1);
    assert!(!verdict.prints("refuted").stdout.contains("proved"));
    folder.mesh(&format!("run p.mesh {params} --input bad.txt")).exits(1).says("a check failed");
}

#[test]
fn shearsort_is_proved_on_64_inputs() {
    let report = mesh("verify shearsort -p n=8 --json").exits(0).json();
    assert_eq!(report["verdict"], "proved");
    // Seven phases, in each of which 8 lines make 28 comparisons in 8 steps.
    assert_eq!((&report["comparators"], &report["depth"]), (&1568.into(), &56.into()));
}

#[test]
fn shearsort_without_its_last_phase_is_refuted() {
    let source = mesh("source shearsort").exits(0).stdout;
    let last = source.rfind("phase \"rows\"").unwrap();
    let end = last + source[last..].find('\n').unwrap();
    assert_refuted(&format!("{}{}", &source[..last], &source[end..]), "-p n=8");
}

#[test]
fn keys_are_followed_through_swaps() {
    let report = mesh("verify sort/bitonic -p n=8 --json").exits(0).json();
    assert_eq!((&report["comparators"], &report["depth"]), (&(21 * 32).into(), &21.into()));
}

#[test]
fn a_long_line_is_proved_and_one_step_fewer_is_refuted() {
    mesh("verify odd_even -p n=100").exits(0).prints("proved");
    assert_refuted(&LINE.replace("BODY", &SORT.replace("0..n", "0..n - 1")), "-p n=100");
}

#[test]
fn the_order_comes_from_the_check() {
    let descending = LINE.replace("BODY", &SORT.replace("leads(t)", "not leads(t)"));
    assert_refuted(&descending, "");
    assert_proved(&descending.replace("index: id", "index: n - 1 - id"));
    let by_negation = LINE.replace("BODY", &SORT.replace("leads(t)", "leads(t), by: k => -k"));
    assert_refuted(&by_negation, "");
    assert_proved(&by_negation.replace("index: id", "index: id, by: k => -k"));
}

#[test]
fn floats_and_records_are_keys_too() {
    let floats = LINE.replace("key: int", "key: float");
    assert_proved(&floats.replace("BODY", SORT));
    assert_refuted(&floats.replace("BODY", ""), "");
    let records = LINE
        .replace("input var key: int", "record Row { tag: int, rank: int }\ninput var key: Row")
        .replace("index: id", "index: id, by: r => r.rank");
    let by = |field: &str| SORT.replace("leads(t)", &format!("leads(t), by: r => r.{field}"));
    assert_proved(&records.replace("BODY", &by("rank")));
    assert_refuted(&records.replace("BODY", &by("rank").replace("0..n", "0..2")), "");
    folder_with(&records.replace("BODY", &by("tag")))
        .mesh("verify p.mesh")
        .exits(2)
        .says("other fields");
}

#[test]
fn keys_are_followed_through_copies_and_routes() {
    let mirror = "record P { key: int }\nqueue q: P\neach { push(q, P(key: key)) }
        route p in q { toward node_of(n - 1 - id) }\neach { for p in q { key = p.key; drop p } }";
    assert_refuted(&LINE.replace("BODY", &format!("{SORT}\n{mirror}")), "");
    assert_proved(
        &LINE.replace("BODY", &format!("{}\n{mirror}", SORT.replace("leads(t)", "not leads(t)"))),
    );
    assert_refuted(&LINE.replace("BODY", &format!("{SORT}\nstep {{ key = key@link(0) }}")), "");
}

#[test]
fn programs_that_are_not_oblivious_are_refused_with_the_reason() {
    let cases = [
        (format!("if anywhere(key > 3) {{ {SORT} }}"), "which steps run depends on the keys"),
        (SORT.replace("link(t)", "if key < 0 { none } else { link(t) }"), "`link` depends on the keys"),
        (SORT.replace("leads(t)", "leads(t), swap: key > 9"), "`swap` depends on the keys"),
        (format!("{SORT}\neach {{ if key == 77 {{ key = 0 }} }}"), "a condition depends on the keys"),
        (format!("each {{ key = min(key, 1000) }}\n{SORT}"), "a computed value depends on the keys"),
        (format!("if anywhere(destination(\"random\") == here) {{ {SORT} }}"), "is random"),
        (format!("let coin = random(2)\n{SORT}"), "is random"),
        (SORT.replace("leads(t)", "leads(t), by: k => k % 64"), "cannot tell"),
        (SORT.replace("leads(t)", "leads(t), meet: (lo, hi) => { lo = 0 }"), "`meet`"),
        (
            "let moved = exchange(key, link: link(0), low: leads(0))\nif anywhere(moved) { step {} }".into(),
            "whether an exchange traded",
        ),
        (format!("var old = key\n{SORT}\neach {{ key = old }}"), "exactly once"),
        (format!("step {{ key = key@next ?? key }}\n{SORT}"), "copy"),
        (format!("each {{ if id == 0 {{ key = 0 }} }}\n{SORT}"), "a constant"),
    ];
    for (body, reason) in cases {
        let refusal = folder_with(&LINE.replace("BODY", &body)).mesh("verify p.mesh").exits(2);
        assert_eq!(refusal.says(reason).stdout, "");
    }
    mesh("verify greedy").exits(2).says("oblivious");
    let unchecked = LINE.replace("BODY", SORT).replace("check sorted", "// ");
    folder_with(&unchecked).mesh("verify p.mesh").exits(2).says("no `sorted` check");
}

/// A right sort, with this in place of its check.
fn ending_with(end: &str) -> String {
    LINE.replace("BODY", SORT).replace("check sorted(key, index: id), \"the keys ascend\"", end)
}

#[test]
fn only_a_check_makes_a_claim() {
    for observer in
        ["figure up = int(sorted(key))", "print sorted(key)", "check sorted(key) or n > 1"]
    {
        assert_refuted(&ending_with(&format!("check sorted(key, index: -id)\n{observer}")), "");
        let unclaimed = folder_with(&ending_with(observer));
        unclaimed.mesh("verify p.mesh").exits(2).says("no `sorted` check");
    }
    folder_with(&ending_with("check not sorted(key)")).mesh("verify p.mesh").exits(2);
    assert_proved(&ending_with("check sorted(key)\nfigure down = sorted(key, index: -id)"));
    assert_proved(&ending_with("check sorted(key) and steps <= n"));
    assert_proved(&ending_with("fn done(x) { steps <= n and sorted(x) }\ncheck done(key)"));
}

#[test]
fn a_program_whose_other_checks_fail_is_not_proved() {
    for end in [
        "check sorted(key, index: -id)\ncheck sorted(key)",
        "check sorted(key)\ncheck steps < n",
        "check sorted(key) and steps < n",
        "check sorted(key)\ncheck key < 3",
    ] {
        assert_refuted(&ending_with(end), "");
    }
}

#[test]
fn what_the_proof_leaves_out_is_named() {
    let end = "check sorted(key)\ncheck steps <= n\ncheck key < 99\noutput before = initial(key)";
    let report = folder_with(&ending_with(end)).mesh("verify p.mesh --json").exits(0).json();
    let outside = serde_json::json!(["the check at p.mesh:11", "the output `before`"]);
    assert_eq!(report["outside_the_proof"], outside);
}

#[test]
fn the_keys_that_are_checked_are_the_keys_that_come_out() {
    for (after, reason) in [
        ("key = 3 - key", "changes what it has checked"),
        ("if n > 1 { each { if id == 9 { key = 0 } } }", "changes what it has checked"),
        ("each { assert key < 1000, \"small\" }", "depends on the keys"),
    ] {
        let program = ending_with(&format!("check sorted(key)\n{after}"));
        folder_with(&program).mesh("verify p.mesh").exits(2).says(reason);
    }
    let with_output = |output: &str| {
        let program = ending_with(&format!("check sorted(key, index: id)\n{output}"));
        program.replacen("output key\n", "var old = key\n", 1)
    };
    for output in [
        "output out = 3 - key",
        "output out = -key",
        "output out = key, index: -id",
        "output out = key, where: id > 0",
        "output out = key@at(n - 1 - id)",
        "output out = if key == 77 { 0 } else { key }",
        "output out = initial(key)",
        "output old",
    ] {
        folder_with(&with_output(output)).mesh("verify p.mesh").exits(2).says("no output");
    }
    assert_proved(&with_output("var result = key\noutput result"));
    assert_proved(&with_output("output out = key, index: 2 * id"));
}

#[test]
fn an_input_that_is_assumed_away_refutes_nothing() {
    let zero_one =
        LINE.replace("random", "zero-one").replace("BODY", &format!("assume key < 2\n{SORT}"));
    assert_proved(&zero_one);
    let unsorted = folder_with(&LINE.replace("BODY", "assume key == id"));
    unsorted.mesh("verify p.mesh").exits(2).says("breaks an `assume`");
}

#[test]
fn comparators_that_never_trade_are_named() {
    let one_more = folder_with(&LINE.replace("BODY", &SORT.replace("0..n", "0..=n")));
    one_more
        .mesh("verify p.mesh")
        .exits(0)
        .prints("3 comparators never trade:\n  step 7, processors 0 and 1, p.mesh:8\n");
    let folder = Folder::new();
    folder.write("four.cn", "0:1,2:3,0:2,1:3,1:2,0:3");
    let report = folder.mesh("verify four.cn --json").exits(0).json();
    assert_eq!(report["never_trade"], serde_json::json!([{"layer": 3, "wires": [0, 3]}]));
}

#[test]
fn a_program_that_breaks_the_model_is_wrong() {
    let program = LINE.replace("BODY", "exchange(key, link: link(0), low: true)");
    folder_with(&program).mesh("verify p.mesh").exits(1);
}

#[test]
fn sampling_is_never_a_proof() {
    let refusal = mesh("verify shearsort -p n=16").exits(2).says("no proof");
    assert!(!format!("{}{}", refusal.stdout, refusal.stderr).contains("proved"));
    mesh("verify shearsort -p n=128").exits(2).says("the limit is 4096");
}

#[test]
#[ignore = "needs ../shared"]
fn published_networks_have_their_size_and_depth() {
    let networks = shared("data/networks");
    let files = [
        (6, 12, 5),
        (8, 19, 6),
        (9, 25, 7),
        (13, 45, 10),
        (16, 60, 10),
        (16, 61, 9),
        (20, 91, 12),
        (24, 120, 13),
    ]
    .map(|(wires, size, depth)| (format!("Sort_{wires}_{size}_{depth}.json"), size, depth));
    for (name, size, depth) in files.into_iter().chain([("8-input-bitonic.cn".into(), 24, 6)]) {
        let folder = Folder::new();
        folder.write(&name, std::fs::read(networks.join(&name)).unwrap());
        folder.mesh(&format!("import {name} -o p.mesh")).exits(0);
        for subject in [&name[..], "p.mesh"] {
            let report = folder.mesh(&format!("verify {subject} --json")).exits(0).json();
            assert_eq!(
                (&report["comparators"], &report["depth"]),
                (&size.into(), &depth.into()),
                "{name}"
            );
        }
        // Bitonic sort has comparators to spare, but not its last.
        let network = meshlang::comparators::read(&folder.path(&name)).unwrap();
        let first = if name.ends_with(".cn") { size - 1 } else { 0 };
        (first..size).for_each(|gone| prover::assert_refuted_without(&network, gone));
    }
}

#[test]
fn an_imported_network_runs_and_is_tidy() {
    let folder = Folder::new();
    folder.write("four.cn", "0:1,2:3\n0:2,1:3\n1:2\n").write("in.txt", "7 -2 7 0");
    let program = folder.mesh("import four.cn").exits(0).stdout;
    insta::assert_snapshot!(program);
    folder.write("four.mesh", program).mesh("fmt --check four.mesh").exits(0);
    assert_eq!(folder.report("four.mesh --input in.txt --output out.txt")["steps"], 3);
    assert_eq!(folder.numbers::<i64>("out.txt"), [-2, 0, 7, 7]);
    folder.mesh("import four.cn -o four.cn").exits(2).says("would replace");
}

#[test]
fn a_refuted_network_file_gives_an_input_for_its_program() {
    let folder = Folder::new();
    folder.write("broken.json", r#"{"N": 4, "L": 5, "D": 3, "nw": [[0,1],[2,3],[0,2],[1,3]]}"#);
    folder.mesh("verify broken.json -o bad.txt").exits(1).prints("refuted");
    folder.mesh("import broken.json -o p.mesh").exits(0);
    folder.mesh("run p.mesh --input bad.txt").exits(1).says("the keys ascend");
}

#[test]
fn network_files_may_be_laid_out_in_any_usual_way() {
    for text in [
        "0:1,2:3,0:2,1:3,1:2",
        "\u{feff}# four inputs\r\n0:1; 2:3\r\n\r\n0:2 1:3,\r\n1 : 2\r\n",
        "[(0,1),(2,3)]\n[(0,2),(1,3)]\n[(1,2)]\n",
    ] {
        let report =
            Folder::new().write("net.txt", text).mesh("verify net.txt --json").exits(0).json();
        assert_eq!((&report["comparators"], &report["depth"]), (&5.into(), &3.into()), "{text}");
    }
}

#[test]
fn bad_network_files_are_refused() {
    for (text, cause) in [
        ("", "no comparators"),
        ("0:1\n2:x", "line 2: `x`"),
        ("0:1:2,3", "line 1"),
        ("0:1,2", "two wires"),
        ("0:1,1:1", "comparator 2"),
        ("2:3,3:4", "wire 0"),
        ("0:4000000000", "limits"),
        (r#"{"N": 2, "nw": [[0,2]]}"#, "from 0 to 1"),
        (r#"{"N": 2}"#, "`nw`"),
    ] {
        Folder::new()
            .write("net.cn", text)
            .mesh("verify net.cn")
            .exits(2)
            .says("net.cn")
            .says(cause);
    }
}

#[test]
fn a_diagram_too_large_for_tex_is_refused() {
    let folder = Folder::new();
    folder.mesh("view sort/bitonic -p n=16 --network -o net.tex").exits(2).says("TeX's memory");
    assert!(!folder.path("net.tex").exists());
    folder.mesh("view sort/bitonic -p n=4 --network -o net.tex").exits(0);
}
