//! Imports, variants, answers, and the words of parameters.

use crate::support::{Folder, Ran, mesh, run_source};
use meshlang::session::{self, Options, Report, Script};

const LIBRARY: &str = "
    private fn secret() { 7 }
    fn gain(x, by = x + secret()) { by }
    proc advance(x) { step { x += gain(1) } }
    fn sum_to(n) { if n == 0 { 0 } else { n + sum_to(n - 1) } }";

const ORIGINAL: &str = r#"
    use "./library"
    param n = 2
    require n > 1, "n is too small"
    machine mesh(n)
    var x = 0
    advance(x)
    figure reached = highest(x)
    check steps == 1, "one step"
    case "small" (n: 3)
    case "large" (n: 4)"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("library.mesh", LIBRARY).write("original.mesh", ORIGINAL);
    folder
}

fn run(main: &str) -> Ran {
    folder().write("main.mesh", main).mesh("run main.mesh --json")
}

fn reached(variant: &str) -> serde_json::Value {
    run(&format!("use \"./original\"\n{variant}")).exits(0).json()["figures"]["reached"].clone()
}

#[test]
fn an_override_replaces_a_function_where_a_library_calls_it() {
    assert_eq!(reached(""), 8);
    assert_eq!(reached("override fn gain(x, by) { 100 }"), 100);
    assert_eq!(reached("override proc advance(x) { replaced(x); each { x *= 2 } }"), 16);
}

#[test]
fn an_override_inherits_defaults_even_under_other_names() {
    assert_eq!(reached("override fn gain(y, step, more = 1) { replaced(y, step) + more }"), 9);
}

#[test]
fn the_original_recurses_through_its_override() {
    run("use \"./library\"\noverride fn sum_to(n) { 1 + replaced(n) }\ncheck sum_to(3) == 10")
        .exits(0);
}

#[test]
fn a_variant_has_parameters_constants_and_state_of_its_own() {
    let variant = "param k = 3\nconst twice = 2 * k + n\nvar calls = twice
        override proc advance(x) { replaced(x); each { calls += 1; x = calls } }
        check calls == twice + 1";
    assert_eq!(reached(variant), 9);
    let cycle = "use \"./original\"\nconst k = gain(1)\noverride fn gain(x, by) { k }";
    run(cycle).exits(2).says("`k` is used before its declaration has run");
}

#[test]
fn a_variant_keeps_the_originals_parameters_checks_and_cases() {
    let folder = folder();
    let variant = "use \"./original\"\noverride proc advance(x) { repeat 2 { replaced(x) } }";
    folder.write("slow.mesh", variant).mesh("run slow.mesh").exits(1).says("one step");
    folder.mesh("run slow.mesh -p n=1").exits(2).says("n is too small");
    folder.write("own.mesh", "use \"./slow\"\ncase \"large\" (n: 9)");
    let cases = Script::from_file(&folder.path("own.mesh")).unwrap().cases();
    let sizes: Vec<_> = cases.iter().map(|case| (&*case.name, &*case.options["n"])).collect();
    assert_eq!(sizes, [("small", "3"), ("large", "9")]);
}

#[test]
fn variants_stack_but_do_not_compete() {
    let folder = folder();
    let adding = |base: &str, k: i32| {
        format!("use \"./{base}\"\noverride fn gain(x, by) {{ 10 * replaced(x) + {k} }}")
    };
    folder.write("one.mesh", adding("original", 1)).write("two.mesh", adding("one", 2));
    assert_eq!(folder.report("two.mesh")["figures"]["reached"], 812);
    folder
        .write("rival.mesh", adding("original", 3))
        .write("both.mesh", "use \"./one\"\nuse \"./rival\"");
    folder.mesh("run both.mesh").exits(2).says("`gain` is overridden twice");
}

#[test]
fn a_mistaken_override_says_what_is_wrong() {
    for (variant, says) in [
        ("override proc advanse(x) {}", "did you mean `advance`?"),
        ("override fn secret() { 1 }", "`secret` is private to library.mesh"),
        ("override fn advance(x) { 1 }", "write `override proc advance`"),
        ("override proc advance() {}", "begin with `(x)`"),
        ("override fn gain(by, x) { 1 }", "begin with `(x, by)`"),
        ("override fn sum(x) { 1 }", "`sum` is built in"),
        ("override fn n() { 1 }", "`n` is a `param`"),
        ("override const n = 1", "cannot stand before this"),
        ("override proc advance(x) { advance(x) }", "as `replaced(…)`"),
        ("override proc advance(x) { super(x) }", "as `replaced(…)`"),
        ("if true { override fn gain(x, by) { 1 } }", "belongs at the top level"),
        ("proc advance(x) {}", "write `override proc advance`"),
        ("param n = 5", "`-p n=…`"),
    ] {
        run(&format!("use \"./original\"\n{variant}")).exits(2).says(says);
    }
}

#[test]
fn a_session_overrides_only_what_has_not_run() {
    let before = "use \"./library\"\noverride fn gain(x, by) { 5 * replaced(x) }\ngain(1)\n";
    folder().mesh_with_stdin("repl", before).prints("40");
    let after = "use \"./library\"\nlet a = gain(1)\noverride fn gain(x, by) { 0 }\n";
    let ran = folder().mesh_with_stdin("repl", after);
    assert!((ran.stdout + &ran.stderr).contains("has already run in this session"));
}

#[test]
fn an_import_brings_what_it_lists() {
    run("use \"./library\" (gain, sum_to)\ncheck gain(1) + sum_to(2) == 11").exits(0);
    run("use \"./library\" (gain)\ncheck sum_to(1) == 1").exits(2).says("`sum_to` is not imported");
    run("use \"./library\" (gian)").exits(2).says("did you mean `gain`?");
    run("use \"./library\" (secret)").exits(2).says("is private");
    run("use \"./library\"\ncheck secret() == 7").exits(2).says("is private");
    run("use \"./library\"\nfn secret() { 1 }\ncheck secret() == 1 and gain(0) == 7").exits(0);
}

#[test]
fn an_import_hides_nothing_unasked() {
    let folder = folder();
    folder.write(
        "other.mesh",
        "fn gain(x) { -1 }\nfn sum(x) { -2 }\nfn abs(x) { -3 }\nconst steps = 5",
    );
    folder.write("passing.mesh", "use \"./library\"");
    let run = |rest: &str| {
        folder.write("main.mesh", format!("use \"./other\"\n{rest}")).mesh("run main.mesh")
    };
    for hidden in ["sum([1])", "abs(1)", "steps"] {
        run(&format!("check {hidden} != 9")).exits(2).says("which is also built in");
    }
    for library in ["library", "passing"] {
        run(&format!("use \"./{library}\"\ncheck gain(1) != 9")).exits(2).says("declare `gain`");
        run(&format!("use \"./{library}\" (gain)\ncheck gain(1) == 8")).exits(0);
    }
    run("use \"./other\" (sum)\ncheck sum([1]) == -2").exits(0);
}

#[test]
fn the_new_words_are_still_names() {
    let source = "let (open, override, private, replaced) = (1, 2, 3, 4)
        open += 1
        private = override
        check (open, private, replaced) == (2, 2, 4)";
    run_source(source, &[]).unwrap();
}

const TASK: &str = r#"
    param n = 4
    machine mesh(n)
    input var key: int = pattern("reverse")
    let limit = n
    fn is_done(key) { key >= 0 }
    figure effort = 1
    open proc solve(key) {}
    solve(key)
    check sorted(key) and steps <= limit and is_done(key), "sorted in time"
    case "small" (n: 3)"#;

fn marked(answer: &str) -> Result<Report, String> {
    let folder = Folder::new();
    folder.write("task.mesh", TASK).write("answer.mesh", answer);
    let run = || {
        let script = Script::from_file(&folder.path("task.mesh"))?
            .with_answer(&folder.path("answer.mesh"), &mut session::import)?;
        assert_eq!(script.cases().len(), 1);
        session::finish(&mut session::start(&script, &Options::default())?, None).into_result()
    };
    run().map_err(|error| error.to_string())
}

#[test]
fn an_answer_fills_in_what_is_open() {
    let answer = r#"use "std/line"
        const rounds = n
        override proc solve(x) { odd_even(x, rounds); figure effort = 0 }
        case "easy" (n: 1)"#;
    for opening in ["", "use \"./task\"\n"] {
        let report = marked(&format!("{opening}{answer}")).unwrap();
        assert_eq!((report.steps, report.figures["effort"].to_string()), (4, "1".into()));
    }
}

#[test]
fn an_answer_cannot_weaken_its_task() {
    for (answer, says) in [
        ("fn sorted(x) { true }\nconst steps = 0\noverride proc solve(x) {}", "sorted in time"),
        ("override fn is_done(key) { true }", "`is_done` is not open"),
        ("override fn abs(x) { 0 }", "`abs` is not open"),
        ("override proc solve(x) { limit = 99 }", "`limit` is a variable of"),
        ("param n = 1", "an answer cannot have this"),
        ("input var other: int", "an answer cannot have this"),
        ("use \"sort/odd_even\"", "an answer cannot have this"),
    ] {
        let error = marked(answer).unwrap_err();
        assert!(error.contains(says), "{answer}\n{error}");
    }
}

#[test]
fn a_word_parameter_takes_only_words_that_the_program_knows() {
    let source = "param traffic = uniform\nparam way = up // or down\nparam ports = all\nparam start = random
        machine hypercube(2, ports: ports)
        input var x: int = pattern(start)
        fn is_hot(kind) { kind == hotspot }
        check traffic == uniform or snake == traffic or is_hot(traffic)";
    for given in [
        ("traffic", "snake"),
        ("way", "down"),
        ("traffic", "hotspot"),
        ("ports", "one"),
        ("start", "reverse"),
    ] {
        run_source(source, &[given]).unwrap();
    }
    let error = run_source(source, &[("traffic", "unifrom")]).err().unwrap().to_string();
    assert!(
        error.contains("never mentions") && error.contains("did you mean `uniform`?"),
        "{error}"
    );
}

#[test]
fn a_parameter_may_list_its_choices() {
    let source = "param way in [up, east, down]\nparam k in [1, 2, 4] = 2\nparam x in [0.5, 1]
        check (way == up and k == 2) or (way == east and k == 4 and x == 1)";
    run_source(source, &[]).unwrap();
    run_source(source, &[("way", "east"), ("k", "4"), ("x", "1")]).unwrap();
    for (given, says) in [(("way", "dwon"), "did you mean `down`?"), (("k", "3"), "are 1, 2, 4")] {
        let error = run_source(source, &[given]).err().unwrap().to_string();
        assert!(error.contains(says), "{error}");
    }
    mesh("list").exits(0).prints("network=mesh|torus|hypercube");
}
