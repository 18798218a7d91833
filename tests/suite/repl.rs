//! The REPL and debugger, with piped entries.

#[cfg(unix)]
mod terminal;

use crate::support::{Folder, Ran};

const GRID: &str = "machine mesh(2, 3)\nvar x = id\n";

/// Line 8 is the exchange, line 11 the call and line 14 the route.
const TOUR: &str = r#"param n = 4
machine mesh(n, n)
record Packet { dest: node }
input queue q: Packet = pattern("transpose")
var key = size - id
proc sort_line(x) {
  for t in 0..size {
    exchange(x, link: if (id + t) % 2 == 0 { next } else { prev }, low: (id + t) % 2 == 0)
  }
}
phase "rows" { within rows { sort_line(key) } }
phase "columns" { within columns { sort_line(key) } }
let target = 0
route p in q {
  toward p.dest
}
"#;

fn repl(entries: &str) -> Ran {
    Folder::new().write("tour.mesh", TOUR).mesh_with_stdin("repl", entries)
}

/// What the last entry prints, after the others have succeeded.
#[track_caller]
fn answer(entries: &str, last: &str) -> String {
    let stdout = repl(&format!("{entries}\n\"-----\"\n{last}\n")).exits(0).stdout;
    stdout.rsplit_once("-----").unwrap().1.split_once('\n').unwrap().1.into()
}

#[test]
fn entries_show_what_they_change() {
    let entries = "const k = 2\nk * 21\nmachine mesh(k, 3)\nvar x = id\nvar y = 1\n\
        step {\n  x = x@west ?? -1\n}\nx * 2 + y\ntotal(x)\n(k, 1.5)\nprint \"x is\", x\n\
        check x < 9, \"x is small\"\nfigure top = highest(x)\n:node 1 2\n:report\n";
    insta::assert_snapshot!(repl(entries).exits(0).stdout);
}

#[test]
fn a_failed_entry_leaves_nothing_behind() {
    for (entry, status) in [
        ("var y = nothing", 2),
        ("var y = 1; each { x = 7 }; repeat 3 { step { x += 1 } }; step { x = x@west }", 1),
        ("var y = 1; step { x = random(5) }; check x > 9, \"no\"", 1),
        ("var y = 1 / id", 1),
        ("var y = (", 2),
    ] {
        let after = ":where\nvar y = random(100)\nstep { x += y }\n:back\n:run\n:report\n:save -\n";
        let failed = repl(&format!("{GRID}{entry}\n{after}")).exits(status);
        assert_eq!(
            failed.stdout.replace("entry 6", "entry 5"),
            repl(&format!("{GRID}{after}")).exits(0).stdout,
            "{entry}"
        );
    }
}

#[test]
fn a_failed_load_keeps_the_session() {
    let ran = repl(&format!(
        "{GRID}:load shearsrot\n:load shearsort m=3\n:load tour n\ntotal(x) + 100\n"
    ));
    ran.exits(2).says("did you mean `shearsort`").says("`m`").says("has no `=`").prints("115");
}

#[test]
fn piped_entries_span_lines_as_in_a_file() {
    let entries = "\u{feff}// a remark\r\nconst a = 1 +\r\n  2\r\nif a == 1 { print \"one\" }\n\n\
        // otherwise\nelse { print \"other\" }\n:help step\na";
    let ran = repl(entries).exits(0);
    assert!(ran.stdout.starts_with("other\n") && ran.stdout.ends_with("\n3\n"), "{}", ran.stdout);
    repl("each {\n  x = 1\n").exits(2).says("never closed");
    assert_eq!(repl("1\n:quit\n2\n").exits(0).stdout, "1\n");
}

#[test]
fn large_grids_are_cropped_with_a_note() {
    for (machine, note) in [
        ("mesh(300, 200)", "of 300×200"),
        ("mesh(9, 9, 9)", "3×9×9 of 9×9×9"),
        ("hypercube(12)", "first 256 of 4096"),
    ] {
        let grid = answer(&format!("machine {machine}"), "id");
        assert!(grid.contains(note) && grid.lines().count() <= 36, "{grid}");
        assert!(grid.lines().all(|line| line.chars().count() <= 100), "{grid}");
    }
}

#[test]
fn every_way_to_a_step_gives_the_same_state() {
    let look = ":show\n:report\n:where";
    for step in [0, 3, 8, 10, 14] {
        let direct = answer(&format!(":load tour\n:step {step}"), look);
        assert_eq!(answer(&format!(":load tour\n{}", ":step\n".repeat(step)), look), direct);
        assert_eq!(answer(&format!(":load tour\n:run\n:back {}", 14 - step), look), direct);
        assert_eq!(
            answer(&format!(":load tour\n:step 12\n:back 99\n:until now == {step}"), look),
            direct
        );
    }
}

#[test]
fn going_back_works_after_checkpoints_are_thinned() {
    let entries =
        format!("{GRID}repeat 400 {{ step {{ x += 1 }} }}\n:back 400\n{}", ":step\n".repeat(300));
    assert_eq!(answer(&format!("{entries}:back 277"), "lowest(x)"), "23\n");
}

#[test]
fn stepping_to_the_end_gives_the_report_of_a_plain_run() {
    for program in ["shearsort", "greedy", "adaptive"] {
        let run = Folder::new().mesh(&format!("run {program} -p n=6 --seed 3")).exits(0).stdout;
        let report = answer(
            &format!(":load {program} n=6 seed=3\n:step 3\n:back\n:until now < 0"),
            ":report",
        );
        assert!(report.lines().count() > 4);
        for line in report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
            assert!(
                run.lines().any(|it| it.split_whitespace().eq(line.iter().copied())),
                "{line:?}\n{run}"
            );
        }
    }
}

#[test]
fn breakpoints_stop_each_time_their_statement_begins() {
    for (place, steps) in [
        ("8", &[0, 1, 2, 3, 4, 5, 6, 7, 14][..]),
        ("7", &[0, 4, 14]),
        ("11", &[0, 14]),
        ("columns", &[4, 14]),
        ("13", &[8, 14]),
        ("tour.mesh:15", &[8, 14]),
    ] {
        let runs = ":run\nnow + 1000\n".repeat(steps.len());
        let stdout = repl(&format!(":load tour\n:break {place}\n{runs}")).exits(0).stdout;
        let stops: Vec<_> =
            stdout.lines().filter_map(|line| Some(line.parse::<i32>().ok()? - 1000)).collect();
        assert_eq!(stops, steps, "{place}");
    }
    assert_eq!(answer(":load tour\n:break 8\n:delete 8\n:run", "now"), "14\n");
}

#[test]
fn a_paused_run_can_be_examined() {
    let entries = ":load tour\n:step 6\n:where\n:show t\n:until count(q) > 2\n:node 1 1\n:run\n:packet 3\nq\n";
    insta::assert_snapshot!(repl(entries).exits(0).stdout);
}

#[test]
fn a_packet_says_whom_it_waited_for() {
    let entries = "machine mesh(4, 4)\nrecord P { dest: node }\nqueue q: P\n\
        each { if id == 0 { push(q, P(dest: 1)); push(q, P(dest: 11)) } }\nroute p in q { toward p.dest }";
    insta::assert_snapshot!(answer(entries, ":packet 0\n:packet 1"));
}

#[test]
fn a_fault_leaves_the_run_just_before_it() {
    let program = "machine mesh(3)\nvar x = 3\nrepeat 9 { step { x -= 1; let y = 1 / x } }\n";
    let ran = Folder::new()
        .write("p.mesh", program)
        .mesh_with_stdin("repl p.mesh", ":run\nnow * 100 + total(x)\n");
    ran.exits(1).says("division by zero").prints("203");
}

#[test]
fn reset_returns_to_what_was_loaded() {
    assert_eq!(
        answer(":load tour n=2\n:run\nvar z = 1\n:reset\n:step 99\nvar z = 2", "total(z)"),
        "8\n"
    );
    assert_eq!(answer(&format!("{GRID}:reset\nmachine mesh(5)"), "size"), "5\n");
}

#[test]
fn a_saved_session_runs_to_the_same_state() {
    let folder = Folder::new();
    folder.write("lib/twice.mesh", "fn twice(x) { 2 * x }").write("out/keep", "");
    folder.write("lib/main.mesh", format!("use \"./twice\"\n{TOUR}"));
    let entries = ":load lib/main.mesh n=2\n:run\nkey + 1\nvar bad = oops\n\
        step { key = twice(key) + random(9) }\nfigure sum = total(key)\n:save out/saved.mesh\ntotal(key)\n";
    let stdout = folder.mesh_with_stdin("repl", entries).exits(2).stdout;
    let report = folder.report("out/saved.mesh");
    assert_eq!((&report["processors"], &report["steps"]), (&4.into(), &7.into()));
    assert_eq!(report["figures"]["sum"].to_string(), stdout.lines().last().unwrap());
    folder.mesh("fmt --check out").exits(0);
}

#[test]
fn a_saved_session_keeps_each_meaning_of_a_name() {
    let entries = r#"machine mesh(2)
        fn f(a) { a + 1 }
        var x = f(abs(-id))
        fn f(a) { if a > 9 { f(a - 9) } else { 10 * a } }
        fn abs(a) { 1000 }
        record R { v: int }
        record R { w: int }
        var f_2: R = R(w: 3)
        var x = (x) * f(11) + abs(1) + f_2.w
        output x; output y = x
        output x
        output y = x + 1
        print "x is {total(x)}"
        figure sum = total(x)
        :save saved.mesh
    "#;
    let folder = Folder::new();
    folder.mesh_with_stdin("repl", entries).exits(0).prints("sum = 2066");
    assert_eq!(folder.report("saved.mesh")["figures"]["sum"], 2066);
}

#[test]
fn view_draws_the_run() {
    let folder = Folder::new();
    let entries = ":load greedy n=4\n:view all.html\n:step 2\n:view \"so far.svg\"\n";
    folder.mesh_with_stdin("repl", entries).exits(0).prints("the whole run").prints("up to step 2");
    assert!(
        folder.read("all.html").contains("<script") && folder.read("so far.svg").contains("<svg")
    );
}

#[test]
fn mistaken_commands_say_how_to_go_on() {
    let mistakes = [
        ":stpe",
        ":step -1",
        ":run 3",
        ":until",
        ":until key",
        ":until kye > 1",
        ":break 99",
        ":break row",
        ":node 4 0",
        ":packet 16",
        ":show sort_line(key)",
        "var other = key",
        ":view x.doc",
        ":save no/x.mesh",
        ":help exchnage",
    ];
    let ran = repl(&format!(":load tour\n{}\n", mistakes.join("\n"))).exits(2);
    assert_eq!(ran.stderr.matches("help: ").count(), mistakes.len(), "{}", ran.stderr);
    insta::assert_snapshot!(ran.stderr);
}

#[test]
fn nothing_that_the_session_reads_is_written_over() {
    let folder = Folder::new();
    let files =
        [("lib.mesh", "const k = 2\n"), ("late.mesh", "const j = 3\n"), ("x.txt", "1\n2\n")];
    files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    folder.write("p.mesh", "use \"./lib\"\nmachine mesh(k)\ninput var x: int\n");
    for (name, text) in files {
        let entries = format!("use \"./late\"\n:save ./{name}\n");
        folder.mesh_with_stdin("repl p.mesh -i x.txt", &entries).exits(2).says("would be lost");
        assert_eq!(folder.read(name), text);
    }
    folder.mesh_with_stdin("repl p.mesh", "var y = k\n:save p.mesh\n").exits(0);
    assert!(folder.read("p.mesh").contains("var y = k"));
}

#[test]
fn where_follows_the_calls_out_to_the_main_file() {
    let folder = Folder::new();
    folder.write(
        "lib.mesh",
        "proc inner() {\n  repeat 9 {\n    step {}\n  }\n}\nproc outer() {\n  inner()\n}\n",
    );
    folder.write("p.mesh", "use \"./lib\"\nmachine mesh(2)\nphase \"all\" {\n  outer()\n}\n");
    let ran = folder.mesh_with_stdin("repl p.mesh", ":step\n:where\n").exits(0);
    let chain = "  next  lib.mesh:3  step {}\n  in    lib.mesh:2  repeat 9 {\n  from  lib.mesh:7  inner()\n  \
        from  p.mesh:4    outer()\n  in    p.mesh:3    phase \"all\" {\n";
    assert!(ran.stdout.ends_with(chain), "{}", ran.stdout);
}

#[test]
fn where_gives_each_branch_its_own_chain() {
    let program = "machine mesh(2)\nproc idle() {\n  wait 5\n}\ntogether {\n  idle()\n} and {\n  \
        repeat 2 {\n    idle()\n  }\n}\n";
    let ran = Folder::new().write("p.mesh", program).mesh_with_stdin("repl p.mesh", ":where\n");
    let chains = "step 0\n  next  p.mesh:3  wait 5\n  from  p.mesh:6  idle()\n  next  p.mesh:3  wait 5\n  \
        from  p.mesh:9  idle()\n  in    p.mesh:8  repeat 2 {\n  in    p.mesh:5  together {\n";
    assert!(ran.stdout.ends_with(chains), "{}", ran.stdout);
}

const SHIFTING: &str = "machine mesh(4)\nvar x = id\nlet gain = 1\n\
    for t in 0..300 { step { x = (x@next ?? 0) + gain } }\nfigure last = x@at(node_of(0))";

#[test]
fn a_what_if_changes_the_run_from_its_step_on() {
    let folder = Folder::new();
    folder.write("p.mesh", SHIFTING);
    let last = |entries: &str| {
        let entries = format!("{entries}\n:run\nx@at(node_of(0))\n");
        let ran = folder.mesh_with_stdin("repl p.mesh", &entries).exits(0);
        ran.stdout.lines().last().unwrap().to_string()
    };
    assert_eq!(last(""), "4");
    assert_eq!(last(":step 298\nx = 1000 * t + id"), "298004");
    assert_eq!(last(":step 298\nx = 10\n:step\neach { x *= 2 }\n:run\n:back"), "23");
    assert_eq!(last(":step 298\nx = 10\n:step\nx = 50\n:back"), "12");
    assert_eq!(last(":step 298\nx = 10\n:run\n:back 3"), "4");
    assert_eq!(last(":step 298\nx = 10\n:reset"), "4");
    assert_eq!(last(":step 298\nx = 10\n:run\ninput var y: int\n:view run.svg"), "12");
}

#[test]
fn a_what_if_that_fails_or_cannot_run_leaves_nothing() {
    let folder = Folder::new();
    folder.write("p.mesh", SHIFTING);
    for (entry, status, cause) in [
        ("gain = 2", 2, "`gain` cannot change"),
        ("x = 7; step {}", 2, "cannot take a step"),
        ("if true { var y = 7; x = y }", 2, "cannot declare state"),
        ("var y = 7", 2, "the run is paused"),
        ("each { cut next }", 2, "cannot cut a link"),
        ("x = 7; x = 1 / (id - 2)", 1, "division by zero"),
        ("x = 7; check x == 8", 1, "a check failed"),
    ] {
        let entries = format!(":step 299\n{entry}\n:run\n:report\n");
        let ran = folder.mesh_with_stdin("repl p.mesh", &entries).exits(status).says(cause);
        assert!(
            ran.stdout.lines().any(|line| line.split_whitespace().eq(["last", "4"])),
            "{}",
            ran.stdout
        );
        assert!(!ran.stdout.contains("what-if"));
    }
}

#[test]
fn a_what_if_acts_as_another_branch_would() {
    let setting = "machine mesh(12, 12)\nrecord P { dest: node }\ninput queue q: P = pattern(\"random\")\n\
        var x = (id * 37) % 101\nvar open = true\n";
    let digest = "(steps, hops, max_queue, total(x * id), total(sum(p.id * id for p in q)))";
    for (verb, change) in [
        ("repeat 40 { step { x = (x + (x@east ?? 1)) % 7 } }", "x += 100000 * row"),
        (
            "for t in 0..12 { let f = (col + t) % 2 == 0; exchange(x, link: if f { east } else { west }, low: f) }",
            "x = -x",
        ),
        (
            "route p in q { toward p.dest; toward p.dest }",
            "each { for p in q { p.dest = node_of(p.id % 5) } }",
        ),
        ("route p in q { toward p.dest }", "each { push(q, P(dest: here)) }"),
        ("route p in q { wait while open and now < 50; toward p.dest }", "open = false"),
    ] {
        let folder = Folder::new();
        folder.write("alone.mesh", format!("{setting}{verb}"));
        let beside = format!("together {{ {verb} }} and {{ repeat 5 {{ step {{}} }}; {change} }}");
        folder.write("both.mesh", format!("{setting}{beside}"));
        let end = |program: &str, entries: &str| {
            let entries = format!("{entries}:run\n:back 2\n:run\n{digest}\n");
            let ran = folder.mesh_with_stdin(&format!("repl {program}"), &entries).exits(0);
            ran.stdout.lines().last().unwrap().to_string()
        };
        let changed = end("alone.mesh", &format!(":step 5\n{change}\n"));
        assert_eq!(changed, end("both.mesh", ""), "{verb}");
        assert_ne!(changed, end("alone.mesh", ""), "{verb}");
    }
}
