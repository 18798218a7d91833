//! A panic in one run is reported as a fault in Mesh, and the rest goes on. Only in the tests' own
//! build can a program cause one: by failing a check called "panic now".

use crate::support::Folder;

const FAULT: &str = "a fault in Mesh: as the test asked";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write(
        "p.mesh",
        "param n = 2\nmachine mesh(n)\nstep {}\ncheck n != 2, \"panic now\"\n\
         case \"a\" (n: 2)\ncase \"b\" (n: 3)",
    );
    folder
}

#[test]
fn a_run_reports_it() {
    let ran = folder().mesh("run p.mesh --json").exits(70).says(FAULT).says("bug.rs");
    assert!(!ran.stderr.contains("panicked") || std::env::var_os("RUST_BACKTRACE").is_some());
    assert_eq!(ran.json()["status"], "failed");
    assert_eq!(ran.json()["error"], FAULT);
}

#[test]
fn the_other_cases_are_tested() {
    folder().mesh("test --update").exits(70).says(FAULT).prints("1 passed, 1 failed");
}

#[test]
fn a_sweep_goes_on_and_tries_that_run_again_next_time() {
    let folder = folder();
    folder
        .mesh("sweep p.mesh -p n=1..=4 -o t.csv")
        .exits(70)
        .says("1 of 4 runs failed")
        .says(FAULT);
    assert_eq!(folder.read("t.csv").matches(",ok,").count(), 3);
    folder.mesh("sweep p.mesh -p n=1..=4 -o t.csv").exits(70).says("3 of 4 runs done");
}

#[test]
fn a_hunt_goes_on_and_does_not_blame_the_program() {
    let folder = Folder::new();
    folder.write(
        "p.mesh",
        "machine mesh(4)\ninput var next_one: node = pattern(\"random\")\n\
         figure first = id_of(next_one@at(0))\ncheck id_of(next_one@at(0)) != 1, \"panic now\"",
    );
    let ran = folder.mesh("hunt p.mesh --maximize first --budget 99 --json").exits(70).says(FAULT);
    let found = ran.says("had this input:\n1 ").json();
    assert_eq!(found["runs"], 99);
    assert_eq!(found["value"], 3);
    assert!(found["failure"].is_null());
}

#[test]
fn the_repl_undoes_the_entry() {
    let entries = "machine mesh(2)\nvar x = 7\n\
        if true { step { x = 0 }; check x == 7, \"panic now\" }\nstep { x += 1 }\ntotal(x) + steps\n";
    let ran = Folder::new().mesh_with_stdin("repl", entries).exits(70).says(FAULT);
    assert!(ran.stdout.ends_with("\n17\n"), "{}", ran.stdout);
    folder().mesh_with_stdin("repl p.mesh", ":run\nn + 40\n").exits(70).says(FAULT).prints("42");
}
