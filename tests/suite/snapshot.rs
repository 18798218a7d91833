//! `mesh test`.

use crate::support::Folder;

const COUNT: &str = "param n = 2
machine mesh(n, n)
var x = id
repeat 3 { step { x += 1 } }
check x >= 3, \"x has grown\"
";

fn recorded() -> Folder {
    let folder = Folder::new();
    folder.write("count.mesh", COUNT).mesh("test --update").exits(0).prints("recorded");
    folder
}

#[test]
fn a_missing_snapshot_fails_and_says_how_to_record_it() {
    let folder = Folder::new();
    folder.write("count.mesh", COUNT).mesh("test").exits(1).prints("mesh test count.mesh --update");
    assert!(!folder.path("count.trace").exists());
}

#[test]
fn a_snapshot_survives_comments_and_line_ends() {
    let folder = recorded();
    folder.write("count.mesh", format!("// A note.\n\n{COUNT}"));
    folder.write("count.trace", folder.read("count.trace").replace('\n', "\r\n"));
    folder.mesh("test count.mesh").exits(0).prints("1 passed");
}

#[test]
fn a_mismatch_shows_the_first_step_and_overwrites_nothing() {
    let folder = recorded();
    let stored = folder.read("count.trace");
    folder.write("count.mesh", COUNT.replace("x += 1", "x += 1 + int(id == 3 and x == 4)"));
    insta::assert_snapshot!(folder.mesh("test").exits(1).stdout);
    assert_eq!(folder.read("count.trace"), stored);
    folder.mesh("test --update").exits(0).prints("updated");
    folder.mesh("test").exits(0);
}

#[test]
fn a_failed_run_is_never_recorded() {
    let folder = recorded();
    let stored = folder.read("count.trace");
    folder.write("count.mesh", COUNT.replace("repeat 3", "repeat 2"));
    folder.mesh("test --update").exits(1).says("x has grown").prints("step 3");
    assert_eq!(folder.read("count.trace"), stored);
}

#[test]
fn each_case_has_a_snapshot_beside_its_program() {
    let folder = Folder::new();
    let program = "use \"./helpers\"
param n = 8
machine mesh(n)
input var x: int = pattern(\"random\")
case \"Small, reversed\" (n: 3, pattern: \"reverse\")
case \"../seeded\" (seed: 9)
";
    folder.write("sub/a.mesh", program).write("sub/helpers.mesh", "fn twice(x) { 2 * x }");
    folder.mesh("test --update").exits(0).prints("2 passed");
    assert!(folder.read("sub/a.small-reversed.trace").contains("2 1 0"));
    assert!(folder.read("sub/a.seeded.trace").contains("seed 9"));
    folder
        .write("sub/a.mesh", format!("{program}case \"SEEDED\""))
        .mesh("test")
        .exits(2)
        .says("share");
}

#[test]
fn a_broken_program_does_not_stop_the_others() {
    let folder = recorded();
    folder.write("broken.mesh", "machine mesh(").mesh("test").exits(1).prints("1 passed, 1 failed");
}

#[test]
fn nothing_to_test_is_an_error() {
    Folder::new().mesh("test").exits(2).says("no .mesh program");
    Folder::new().mesh("test absent.mesh").exits(2).says("cannot read absent.mesh");
}

#[test]
fn a_case_names_input_files_beside_its_program() {
    let folder = Folder::new();
    let program = "param n = input_rows ?? 2\nmachine mesh(n)\ninput var a: int\n\
        figure sum = total(a)\ncase \"one\" (input: \"data/a.txt\")\n";
    folder
        .write("sub/data/a.txt", "5\n6\n7\n")
        .write("sub/p.mesh", program)
        .write("b.txt", "1\n1\n1\n");
    let two = "machine mesh(3)\ninput var a: int\ninput var b: int\ncheck total(a + b) == 21\n\
        case \"two\" (a: \"data/a.txt\", b: \"../b.txt\")";
    folder.write("sub/q.mesh", two).mesh("test --update").exits(0);
    assert!(folder.read("sub/p.one.trace").contains("5 6 7"));
    folder.write("sub/data/a.txt", "5\n7\n6\n").mesh("test sub/p.mesh").exits(1).prints("5 7 6");

    let inside = folder.command("test q.mesh").current_dir(folder.path("sub")).output().unwrap();
    crate::support::Ran::from(inside).exits(2).says("outside both");
    folder.write("sub/p.mesh", program.replace("data/a", "lost"));
    folder.mesh("test sub/p.mesh").exits(2).says("lost.txt").says("p.mesh:5");
}

#[test]
fn a_case_can_keep_only_its_report() {
    let folder = Folder::new();
    let program = format!("{COUNT}case \"large\" (n: 300, trace: false)");
    folder
        .write("count.mesh", &program)
        .mesh("test --update")
        .exits(0)
        .prints("count.large.report");
    assert!(folder.read("count.large.report").len() < 300);
    folder.mesh("test").exits(0);
    folder.write("count.mesh", program.replace("repeat 3", "repeat 4"));
    folder.mesh("test").exits(1).prints("-   steps       3").prints("+   steps       4");
}
