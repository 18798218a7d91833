//! `mesh grade`, and the exercises.

use crate::support::Folder;
use std::collections::HashMap;
use std::path::Path;

const TASK: &str = r#"
param n = 4
machine mesh(n)
input var key: int = pattern("random")
let rank = id
let limit = n
var spent = 0
fn leads(t) { (rank + t) % 2 == 0 }
proc compare(t) { exchange(key, link: if leads(t) { next } else { prev }, low: leads(t)) }
proc relax() { limit = 99 }
proc loosen() { relax() }
fn peek() { spent }
open proc solve(key, rank, charge) {}
solve(key, rank) { each { spent += 1 } }
figure cost = highest(spent)
check sorted(key, index: rank), "the keys ascend"
check steps <= limit, "in time"
case "small" (n: 4)
case "large" (n: 9, pattern: "reverse")
"#;

type Row = HashMap<String, String>;

fn solving(body: &str) -> String {
    format!("override proc solve(key, rank, charge) {{\n{body}\n}}\n")
}

fn right() -> String {
    solving("for t in 0..n { compare(t); charge() }")
}

fn rows(table: &str) -> Vec<Row> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn marks(task: &str, answers: &[impl AsRef<str>], options: &str) -> Vec<Row> {
    let folder = Folder::new();
    folder.write("task.mesh", task);
    for (number, answer) in answers.iter().enumerate() {
        folder.write(&format!("in/{number:02}.mesh"), answer.as_ref());
    }
    let ran = folder.mesh(&format!("grade task.mesh in {options}"));
    let rows = rows(&ran.stdout);
    ran.exits(rows.iter().any(|row| row["status"] != "ok").into());
    assert_eq!(rows.len(), answers.len());
    rows
}

/// Each answer must fail for its reason, or pass if that is empty.
#[track_caller]
fn assert_reasons(task: &str, answers: &[(String, &str)], options: &str) {
    let texts: Vec<_> = answers.iter().map(|(text, _)| text).collect();
    for (row, (text, reason)) in marks(task, &texts, options).iter().zip(answers) {
        assert_eq!(row["status"] == "ok", reason.is_empty(), "{text}\n{}", row["reason"]);
        assert!(row["reason"].contains(reason), "{text}\n{}", row["reason"]);
    }
}

#[test]
fn each_answer_gets_a_row_with_its_cases_and_figures() {
    let answers = [right(), solving("for t in 0..4 { compare(t) }"), "override proc (".into()];
    let cells = |row: &Row| {
        let columns = "answer status passed cases steps cost small.steps large.steps".split(' ');
        columns.map(|it| row[it].replace('\\', "/")).collect::<Vec<_>>().join(",")
    };
    let rows = marks(TASK, &answers, "");
    assert_eq!(cells(&rows[0]), "in/00.mesh,ok,2,2,9,9,4,9");
    assert_eq!(cells(&rows[1]), "in/01.mesh,failed,1,2,4,0,4,4");
    assert_eq!(cells(&rows[2]), "in/02.mesh,failed,0,2,,,,");
    assert_eq!(rows[1]["reason"], "case \"large\": a check failed: the keys ascend (task.mesh:16)");
    assert!(rows[2]["reason"].contains("02.mesh:1"));
}

#[test]
fn nothing_in_an_answer_weakens_the_task() {
    let beside = |text: &str| format!("{text}\n{}", solving(""));
    let answers = [
        (right(), ""),
        (format!("use \"../../elsewhere/task\"\n{}", right()), ""),
        ("use \"std/line\"\n".to_string() + &solving("sort_line(key)"), ""),
        (right().replace("override ", ""), "overrides nothing"),
        (beside("use \"./00\""), "an answer is one file"),
        (beside("use \"std/../../in/00\""), "not bundled"),
        (beside("use \"sort/odd_even\""), "an answer is one file"),
        (beside("machine mesh(1)"), "cannot have this"),
        (beside("param n = 1"), "cannot have this"),
        (beside("each { }"), "cannot have this"),
        (
            beside("const n = 1\ncase \"small\" (n: 1)\nfn sorted(x, index) { true }"),
            "the keys ascend",
        ),
        (beside("override fn leads(t) { true }"), "is not open"),
        (solving("limit = 99"), "`limit` is a variable of"),
        (solving("loosen()"), "`loosen` uses `limit`"),
        (beside("let early = relax()"), "`relax` uses `limit`"),
        (solving("key = peek()"), "`peek` uses `spent`"),
        (solving("rank = key"), "cannot change `rank`"),
        (solving("each { rank = key }"), "cannot change `rank`"),
        (
            "use \"std/line\"\n".to_string() + &solving("sort_line(rank, by: r => -r)"),
            "cannot change `rank`",
        ),
        (solving("key = count(key@at(node_of(v)) < key for v in 0..n)"), "observer"),
        (solving("key = lowest(key) + id"), "observer"),
        (solving("input var again: int = pattern(\"identity\")\nkey = again"), "top level"),
        (solving("check true, \"the keys ascend\""), "the keys ascend"),
        (solving("repeat 2 { for t in 0..n { compare(t) } }"), "in time"),
    ];
    assert_reasons(TASK, &answers, "");
    assert_reasons(
        TASK,
        &[(right(), ""), (answers[2].0.clone(), "without the library")],
        "--no-std",
    );
    let boast = right().replace("charge() }", "charge() }\nfigure cost = 0\nfigure mine = 1");
    let row = &marks(TASK, &[boast], "")[0];
    assert_eq!((&row["cost"][..], row.get("mine")), ("9", None));
}

#[test]
fn an_open_function_has_no_say_in_the_problem_or_the_checks() {
    for (task, reason) in [
        ("machine mesh(f())", "the machine"),
        ("let k = f()\nmachine mesh(k)", "changes the machine"),
        ("const limit = f()\nmachine mesh(2)", "a parameter or constant"),
        ("machine mesh(2)\ninput var x: int = f()", "the input"),
        ("machine mesh(2)\nfn g() { f() }\ncheck g() == 1", "a check"),
        ("machine mesh(2)\nvar got = f()\ncheck got == 1", ""),
    ] {
        let answer = "override fn f() { 1 }".to_string();
        assert_reasons(&format!("open fn f() {{ 2 }}\n{task}"), &[(answer, reason)], "");
    }
}

#[test]
fn an_input_that_the_checks_rely_on_stays_as_it_was_given() {
    const CHANGED: &str = "changes `x`, which the checks rely on";
    let answer = |body: &str| format!("override proc solve(x, y) {{\n{body}\n}}");
    let task = |state: &str, check: &str| {
        format!(
            "machine mesh(3)\n{state}\nvar y = 0\nopen proc solve(x, y) {{}}\nsolve(x, y)\n{check}"
        )
    };
    let zeroed = answer("x = 0");
    let copied = answer("y = x\nrepeat 2 { step { y = max(y, y@next ?? 0, y@prev ?? 0) } }");
    let keys = "input var x: int = pattern(\"random\")";
    assert_reasons(
        &task(keys, "check y == highest(x)"),
        &[(zeroed.clone(), CHANGED), (copied, "")],
        "",
    );
    assert_reasons(&task(keys, "check x == y\noutput x"), &[(zeroed.clone(), "")], "");
    assert_reasons(&task(keys, "check x == 0"), &[(zeroed, "")], "");

    let packets = "record P { dest: node, via: node }\ninput queue x: P = pattern(\"reverse\")";
    let answers = [
        (answer("each { for p in x { p.via = here } }\nroute p in x { toward p.dest }"), ""),
        (answer("each { for p in x { p.dest = here } }"), CHANGED),
        (answer("each { for p in x { drop p } }"), CHANGED),
        (answer("each { for p in x { push(x, P(dest: here), like: p); drop p } }"), CHANGED),
        (
            "queue aside: P\n".to_string() + &answer("each { for p in x { move p to aside } }"),
            CHANGED,
        ),
    ];
    assert_reasons(&task(packets, "check all(p.dest == here for p in x)"), &answers, "");
}

#[test]
fn given_state_that_is_no_input_stays_as_it_was_too() {
    let task = |state: &str, check: &str| {
        format!(
            "machine mesh(3)\n{state}\nvar y = 0\nopen proc solve(x, y) {{}}\nsolve(x, y)\n{check}"
        )
    };
    let answer = |body: &str| format!("override proc solve(x, y) {{\n{body}\n}}");
    for given in ["var x = 1 + random(1000)", "input var x: int = id + 1\nlet twice = 2 * x"] {
        let answers = [(answer("x = 0"), "changes `x`"), (answer("y = 2 * x"), "")];
        assert_reasons(&task(given, "check y == 2 * x"), &answers, "");
    }
    let results = task("var x = 7", "check x == 1 and y == 2");
    assert_reasons(&results, &[(answer("x = 1\ny = 2"), "")], "");

    let packets = "record P { dest: node }\nqueue x: P = [P(dest: node_of(2 - id)); 2]";
    let answers = [
        (answer("route p in x { toward p.dest }"), ""),
        (answer("each { drop x[0] }\nroute p in x { toward p.dest }"), "changes `x`"),
        (answer("each { for p in x { p.dest = here } }"), "changes `x`"),
    ];
    assert_reasons(&task(packets, "check all(p.dest == here for p in x)"), &answers, "");
}

#[test]
fn a_task_that_checks_steps_allows_only_the_barriers_that_it_checks() {
    let task = |check: &str| {
        format!(
            "machine mesh(8)\ninput var x: bool = chance(0.1)\nvar y = false\n\
             open proc solve(x, y) {{}}\nsolve(x, y)\ncheck y == (total(int(x)) > 0)\n{check}"
        )
    };
    let answer = |body: &str| format!("override proc solve(x, y) {{\n{body}\n}}");
    let asked = answer("let is_any = anywhere(x)\ny = is_any");
    let spread = answer("y = x\nrepeat 7 { step { y = y or any(y@l for l in links) } }");
    let answers = [(asked.clone(), "it takes 1 barrier"), (spread, "")];
    assert_reasons(&task("check steps <= 7"), &answers, "");
    assert_reasons(&task("check steps <= 7 and barriers <= 1"), &[(asked.clone(), "")], "");
    assert_reasons(&task(""), &[(asked, "")], "");
}

#[test]
fn an_answer_cannot_learn_the_cases_by_heart() {
    let task = |case: &str| {
        format!(
            "machine mesh(4)\ninput var x: int = random(1000)\noutput x\nopen proc solve(x) {{}}\n\
             solve(x)\ncheck x == highest(initial(x))\ncase \"only\" ({case})"
        )
    };
    let folder = Folder::new();
    folder.write("task.mesh", task("")).write("given.mesh", task("").replace("check", "print"));
    folder.mesh("run given.mesh -o x.txt").exits(0);
    let largest = folder.numbers::<i64>("x.txt").into_iter().max().unwrap();
    let learnt = format!("use \"./task\"\noverride proc solve(x) {{ x = {largest} }}");
    let reason = &marks(&task(""), &[&learnt], "")[0]["reason"];
    let seed = reason.strip_prefix("with ").unwrap().split(',').next().unwrap();
    folder.write("a.mesh", &learnt).mesh("run a.mesh").exits(0);
    folder.mesh(&format!("run a.mesh {seed}")).exits(1).says("a check failed");
    assert_reasons(&task("seed: 0"), &[(learnt, "")], "");

    assert_reasons(TASK, &[(solving("key = id"), "with keys that are not just 0, 1, 2")], "");
    let assuming = TASK.replace("let rank", "assume key < n\nlet rank");
    assert_reasons(&assuming, &[(solving("key = id"), "")], "");
}

#[test]
fn an_answer_that_never_ends_or_eats_memory_fails_alone() {
    let task = "machine mesh(4)\nopen proc solve() {}\nsolve()";
    let answer = |body: &str| format!("override proc solve() {{\n{body}\n}}");
    let answers = [
        (answer("while true { step {} }"), "its limit of 100 steps"),
        (
            answer("var x = 0\nrepeat 1000000 { each { repeat 1000000 { x = (x + id) % 7 } } }"),
            "did not end",
        ),
        (answer("var big: [int; 30000000]\neach { big[id] = 1 }"), "more than 512 MiB"),
        (answer("solve()"), "calls"),
        (answer("step {}"), ""),
    ];
    assert_reasons(task, &answers, "--max-steps 100 --timeout 5");
    let checking = answer("const table = [0; 4000000]\nprint table[id]");
    assert_reasons(task, &[(checking, "more than 16 MiB"), (answer(""), "")], "--max-memory 16");
}

/// It sorts, but loses keys below zero.
const UNLESS_NEGATIVE: &str = "key = max(key, 0)\nfor t in 0..n { compare(t) }";

#[test]
fn an_answer_has_a_routing_table_only_where_it_tells_nothing_or_the_task_has_one() {
    let task = |machine: &str, extra: &str| {
        format!(
            "machine {machine}\nrecord P {{ dest: node }}\nqueue q: P = P()\n{extra}\n\
             open proc solve(q) {{}}\nsolve(q)\ncheck all(p.dest == here for p in q)"
        )
    };
    let answer = |body: &str| format!("override proc solve(q) {{ {body} }}");
    let going =
        |way: &str| answer(&format!("route p in q {{ while here != p.dest {{ hop {way} }} }}"));
    let (by_table, by_hand) = (going("shortest_link(p.dest)"), going("port(0)"));
    let path = "graph(4, links: v => [v + 1])";
    let cutting = answer("each { cut port(1) }");
    let answers = [
        (by_table.clone(), "uses a routing table"),
        (by_hand.clone(), ""),
        (cutting, "cuts links"),
    ];
    assert_reasons(&task(path, ""), &answers, "");
    let answers = [(by_table, ""), (by_hand, "")];
    assert_reasons(&task(path, "let way = shortest_link(here)"), &answers, "");
    assert_reasons(&task("mesh(4)", ""), &answers[..1], "");
}

#[test]
fn a_file_that_is_passed_over_is_named() {
    let folder = Folder::new();
    folder.write("task.mesh", TASK).write("in/ada.mesh", right()).write("in/bo.mesh.txt", right());
    folder.mesh("grade task.mesh in").exits(0).says("bo.mesh.txt is not marked");
}

#[test]
fn a_hunt_finds_what_the_cases_miss() {
    let answers = [right(), solving(UNLESS_NEGATIVE)];
    assert_eq!(marks(TASK, &answers, "")[1]["status"], "ok");
    let rows = marks(TASK, &answers, "--hunt");
    assert_eq!((&rows[0]["status"][..], &rows[0]["failing_input"][..]), ("ok", ""));
    assert!(rows[1]["reason"].starts_with("on a hunted input, a check failed"));

    let folder = Folder::new();
    folder.write("task.mesh", TASK).write("bad.json", &rows[1]["failing_input"]);
    folder.write("a.mesh", format!("use \"./task\"\n{}", answers[1])).mesh("run a.mesh").exits(0);
    folder.mesh("run a.mesh -i bad.json").exits(1).says("the keys ascend");
}

#[test]
fn an_answer_cannot_assume_its_failures_away() {
    let answer = solving(&format!("assume key >= 0\n{UNLESS_NEGATIVE}"));
    assert_reasons(TASK, &[(answer, "on a hunted input, a check failed")], "--hunt");
}

#[test]
fn an_answer_cannot_add_to_the_tasks_collections() {
    let task = "machine mesh(2)\nproc note(v) { each { observe delay = v } }\nopen proc solve() {}\n\
        solve()\nnote(9)\ncheck (mean(delay) ?? 0.0) < 5.0";
    let answers = [
        ("override proc solve() { each { observe delay = 0 } }".into(), "a check failed"),
        ("override proc solve() { note(0) }".into(), "`note` uses `delay`"),
    ];
    assert_reasons(task, &answers, "");
}

#[test]
fn an_answers_text_is_never_a_formula() {
    let folder = Folder::new();
    folder
        .write("task.mesh", TASK)
        .write("=1+1.mesh", solving("assert now > 0, \"=A1;=B1\\n@C1\""));
    let table = folder.mesh("grade task.mesh =1+1.mesh").exits(1).stdout;
    assert_eq!(rows(&table)[0]["answer"], "'=1+1.mesh");
    assert_eq!(table.lines().count(), 2);
    assert!(
        table.split([',', ';', '\n', '"']).all(|cell| !cell.starts_with(['=', '@'])),
        "{table}"
    );
}

#[test]
fn mistakes_of_the_marker_are_refused_and_lose_nothing() {
    let folder = Folder::new();
    folder.write("task.mesh", TASK).write("a.mesh", right());
    folder.write("broken.mesh", TASK.replace("n: 9", "m: 9"));
    for (arguments, cause) in [
        ("a.mesh task.mesh", "no task"),
        ("broken.mesh a.mesh", "`m`"),
        ("task.mesh a.mesh -o a.mesh", "would be lost"),
        ("task.mesh a.mesh -o task.mesh", "would be lost"),
        ("task.mesh -o a.mesh broken.mesh", "would replace"),
        ("task.mesh -", "standard input"),
    ] {
        folder.mesh(&format!("grade {arguments}")).exits(2).says(cause);
    }
    assert_eq!((folder.read("a.mesh"), folder.read("task.mesh")), (right(), TASK.into()));
    folder.mesh("grade task.mesh lost.mesh a.mesh").exits(1).says("1 ok, 1 failed");
}

#[test]
fn every_exercise_is_passed_by_its_answer_and_not_without_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("exercises");
    let mut exercises = 0;
    for entry in root.join("answers").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let folder = Folder::new();
        for file in [name.clone(), format!("answers/{name}")] {
            folder.write(&file, std::fs::read(root.join(&file)).unwrap());
            folder.mesh(&format!("fmt --check {file}")).exits(0);
        }
        folder.mesh(&format!("run {name}")).exits(1);
        folder.mesh(&format!("hunt answers/{name} --budget 100")).exits(0);
        folder.mesh(&format!("grade {name} answers --no-std")).exits(0).prints(",ok,,3,3,");
        exercises += 1;
    }
    assert_eq!(exercises, 5);
}
