//! `mesh run`, `list`, `source` and `check`.

mod faults;
mod traces;

use crate::support::{Folder, mesh, report};
use serde_json::json;

const TWO_OF_EACH: &str = "machine mesh(2)
input var a: int
input var b: int
output sum = a + b
output gap = a - b
print \"hello\"
figure half = 0.5";

#[test]
fn the_json_report_has_the_promised_names() {
    let report = report("greedy -p n=32 --pattern transpose --seed 7");
    let names: Vec<_> = report.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        names.join(" "),
        "program status error params seed processors steps hops max_queue max_queue_at max_words max_memory \
         barriers random_draws phases figures checks seconds"
    );
    let head =
        ["program", "params", "seed", "processors", "steps", "hops"].map(|name| &report[name]);
    assert_eq!(json!(head), json!(["greedy", {"n": 32}, 7, 1024, 62, 21824]));
    assert_eq!(report["checks"][0], json!({"message": "every packet is delivered", "ok": true}));
    assert!(report["seconds"]["simulate"].as_f64() <= report["seconds"]["total"].as_f64());
}

#[test]
fn a_pram_reports_its_work() {
    let folder = Folder::new();
    folder.write("a.mesh", "machine pram(4, access: erew)\nshared a[4]: int\nstep { a[id] = id }");
    assert_eq!(folder.report("a.mesh")["work"], 4);
}

#[test]
fn the_readable_report_draws_a_small_grid() {
    let reports =
        ["run shearsort -p n=4", "run greedy -p n=3 --pattern transpose"].map(|command| {
            let stdout = mesh(command).exits(0).stdout;
            let lines = stdout.lines().filter(|line| !line.contains("seconds"));
            format!("$ mesh {command}\n{}\n", lines.collect::<Vec<_>>().join("\n"))
        });
    insta::assert_snapshot!(reports.join("\n"));
    assert!(mesh("run shearsort -p n=32").exits(0).stdout.lines().count() < 20);
}

#[test]
fn files_go_in_and_out() {
    let folder = Folder::new();
    folder.write_lines("keys.txt", [9, 4, 7, 1]);
    folder.mesh("run shearsort --input keys.txt --output a.txt --output key=a.csv").exits(0);
    assert_eq!(folder.read("a.txt"), "1\n4\n9\n7\n");
    assert_eq!(folder.read("a.csv"), "key\n1\n4\n9\n7\n");
    folder
        .write_lines("to.txt", [3, 0, 0, 1])
        .mesh("run greedy --input to.txt --output q.csv")
        .exits(0);
    assert_eq!(folder.read("q.csv"), "node,id,dest\n0,1,0\n0,2,0\n1,3,1\n3,0,3\n");
}

#[test]
fn a_column_of_remarks_is_passed_over_with_a_note() {
    let ran = Folder::new().mesh_with_stdin("run shearsort -i - -o -", "Key,Remarks\n5,checked\n");
    assert_eq!(ran.exits(0).says("`Remarks`").stdout, "5\n");
}

#[test]
fn standard_output_holds_only_the_data() {
    let ran = Folder::new().mesh_with_stdin("run shearsort --input - --output -", "9 4 7 1");
    assert_eq!(ran.exits(0).says("steps").stdout, "1\n4\n9\n7\n");
}

#[test]
fn several_inputs_and_outputs_go_by_name() {
    let folder = Folder::new();
    folder.write("two.mesh", TWO_OF_EACH).write("a.txt", "10 20").write("b.json", "[1, 2]");
    let ran =
        folder.mesh("run two.mesh --input b=b.json --input a=a.txt --output gap=gap.txt --json");
    assert_eq!(ran.exits(0).says("hello").json()["figures"], json!({"half": 0.5}));
    assert_eq!(folder.read("gap.txt"), "9\n18\n");
    folder.mesh("run two.mesh --input a=a.txt --pattern reverse --output sum=-").prints("11\n20\n");
    folder.mesh("run two.mesh --input a.txt").exits(2).says("--input a=FILE");
    folder.mesh("run two.mesh --output summ=x.txt").exits(2).says("`sum`, `gap`");
    folder.mesh("run two.mesh --input a=a.txt --input a=a.txt").exits(2).says("twice");
    folder.mesh("run two.mesh --input a=a.txt --pattern a=few").exits(2).says("both");
}

#[test]
fn images_and_arrays_keep_their_shape() {
    let folder = Folder::new();
    folder.write("flip.mesh", "machine mesh(2, 3)\ninput var x: int = 10 * id\noutput y = 255 - x");
    folder.mesh("run flip.mesh --output a.png").exits(0);
    folder.mesh("run flip.mesh --input a.png --output b.npy").exits(0);
    assert!(
        String::from_utf8_lossy(&std::fs::read(folder.path("b.npy")).unwrap()).contains("(2,3,)")
    );
    folder.mesh("run flip.mesh --input b.npy --output -").exits(0).prints("255\n245\n235\n");
    folder
        .write("big.txt", "0 0 0 0 0 256")
        .mesh("run flip.mesh --input big.txt --output c.png")
        .exits(2)
        .says("row 1, column 2 is -1");
    assert!(!folder.path("c.png").exists());
}

#[test]
fn results_do_not_depend_on_threads() {
    let run = |threads| {
        mesh(&format!("run valiant_brebner -p n=24 --seed 5 --output - --threads {threads}"))
    };
    assert_eq!(run(1).exits(0).stdout, run(3).exits(0).stdout);
}

#[test]
fn the_profile_names_source_lines() {
    mesh("run greedy -p n=16 --profile").exits(0).prints("route/greedy:").prints("toward p.dest");
}

#[test]
fn list_gives_names_summaries_and_parameters() {
    mesh("list").exits(0).prints("route/greedy");
    let listed = mesh("list --json").exits(0).json();
    let entries = listed.as_array().unwrap();
    assert!(entries.iter().all(|entry| entry["summary"] != ""));
    let greedy = entries.iter().find(|entry| entry["name"] == "route/greedy").unwrap();
    assert_eq!(greedy["params"][0]["name"], "n");
}

#[test]
fn every_bundled_program_checks_as_a_copy_elsewhere() {
    let folder = Folder::new();
    folder.write("mine.mesh", mesh("source greedy").exits(0).stdout);
    assert_eq!(folder.report("mine.mesh")["hops"], report("route/greedy")["hops"]);
    for name in meshlang::session::bundled::programs() {
        let text = meshlang::session::bundled::text(&name).unwrap();
        meshlang::session::Script::from_text("copy", &text).unwrap();
    }
}

#[test]
fn an_unknown_program_gets_a_guess() {
    mesh("run gredy").exits(2).says("did you mean `greedy`");
    mesh("source shearsrot").exits(2).says("did you mean `shearsort`");
}

#[test]
fn check_goes_through_all_files_without_running() {
    let folder = Folder::new();
    folder.write("endless.mesh", "machine mesh(2)\nwhile true { step {} }");
    folder.write("bad.mesh", "machine mesh(2)\neach { missing = 1 }");
    folder.write("library.mesh", "fn twice(x) { 2 * x }");
    folder.mesh("check endless.mesh library.mesh").exits(0);
    folder.mesh("run library.mesh").exits(2).says("nothing to run");
    folder.mesh("check bad.mesh endless.mesh").exits(2).says("missing").prints("endless.mesh: ok");
}

#[test]
fn imports_count_from_the_importing_file_and_read_only_mesh_files() {
    let folder = Folder::new();
    folder.write("a/main.mesh", "use \"./lib/one\"\nuse \"../two\"\nmachine mesh(one + two)");
    folder.write("a/lib/one.mesh", "use \"../../two.mesh\"\nconst one = two - 1");
    folder.write("two.mesh", "const two = 2");
    assert_eq!(folder.report("a/main.mesh")["processors"], 3);
    folder.write("notes.txt", "private").write("nosy.mesh", "use \"./notes.txt\"\nmachine mesh(1)");
    assert!(!folder.mesh("run nosy.mesh").exits(2).stderr.contains("private"));
}

#[test]
fn a_program_saved_on_windows_runs() {
    let text = "\u{feff}// größe\r\nmachine mesh(3)\r\nstep {}\r\n";
    let folder = Folder::new();
    folder.write("a.mesh", text);
    folder.write("b.mesh", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!([&folder.report("a.mesh")["steps"], &folder.report("b.mesh")["steps"]], [1, 1]);
}

#[test]
fn the_library_steps_a_bundled_program_on_a_file() {
    use meshlang::{Program, Value};
    let folder = Folder::new();
    folder.write_lines("to.txt", [3, 2, 1, 0]);
    let program = Program::load("greedy").unwrap().input_file("q", folder.path("to.txt")).unwrap();
    let mut run = program.start().unwrap();
    assert!(!run.step(1).unwrap());
    assert_eq!(run.output("q").unwrap()["id"], [1, 0, 3, 2].map(Value::Int));
    assert_eq!((run.report().hops, run.finish().unwrap().hops), (4, 8));
    assert!(program.max_steps(1).start().unwrap().finish().is_err());

    let sort = Program::load("shearsort").unwrap().input("key", 1, [9, 4, 7, 1]);
    assert_eq!(sort.start().unwrap().var("key").unwrap(), [9, 4, 7, 1].map(Value::Int));
    assert!(sort.param("n", 3).start().err().unwrap().message().contains("needs 9"));
}
