//! The tools in the library give what the commands do.

use crate::support::{Folder, mesh};
use meshlang::editor::{self, Document};
use meshlang::{Elements, ErrorKind, Hunt, Monitor, Program, Repl, Sweep};
use serde_json::json;

const SHORT_SORT: &str = "machine mesh(3)
input var key: int = pattern(\"identity\")
exchange(key, link: if id == 0 { next } else if id == 1 { prev } else { none }, low: id == 0)
check sorted(key, index: id)
";

#[test]
fn pictures_outputs_and_text_are_those_of_the_commands() {
    let folder = Folder::new();
    let program = Program::load("shearsort").unwrap().param("n", 4).seed(3);
    for file in ["run.html", "run.svg", "run.tex"] {
        folder.mesh(&format!("view shearsort -p n=4 --seed 3 -o {file}")).exits(0);
        assert!(program.picture(file).unwrap() == folder.read(file).as_bytes(), "{file}");
    }

    let keys = "4 3\n2 1\n";
    folder.write("keys.txt", keys).mesh("run shearsort -i keys.txt -o sorted.txt").exits(0);
    let program = Program::load("shearsort").unwrap();
    assert_eq!(program.input_names(), ["key"]);
    let mut run = program.input_bytes("key", "keys.txt", keys.into()).unwrap().start().unwrap();
    run.finish().unwrap();
    assert_eq!(
        run.output_bytes("key", "sorted.txt").unwrap(),
        folder.read("sorted.txt").as_bytes()
    );
    let timeless = |text: &str| -> Vec<String> {
        text.lines().filter(|line| !line.contains("seconds")).map(String::from).collect()
    };
    assert_eq!(timeless(&run.text()), timeless(&folder.mesh("run shearsort -i keys.txt").stdout));
}

#[test]
fn a_sort_is_proved_or_refuted() {
    let proof = Program::load("shearsort").unwrap().param("n", 4).verify().unwrap();
    assert!(proof.holds);
    assert_eq!(proof.json, mesh("verify shearsort -p n=4 --json").json());

    let proof = Program::from_text("short", SHORT_SORT).unwrap().verify().unwrap();
    assert!(!proof.holds && proof.text.contains("refuted"), "{}", proof.text);
}

#[test]
fn a_failed_entry_leaves_the_session_as_it_was() {
    let (mut repl, mut out) = (Repl::new().unwrap(), String::new());
    repl.enter("machine mesh(3)\nvar x = id", &mut out).unwrap();
    assert!(repl.enter("each { x = 6 / (x - 2) }", &mut out).is_err());
    out.clear();
    repl.enter("total(x)", &mut out).unwrap();
    assert_eq!(out, "3\n");
    assert!(Repl::is_unfinished("step {") && !Repl::is_unfinished("step {\n}"));
}

#[test]
fn editors_get_errors_meanings_words_and_layout() {
    let text = "/// É\nmachine mesh(4)\nvar x = id + nothing\n";
    let document = Document::new(text);
    assert_eq!(&text[document.errors()[0].place.clone()], "nothing");
    assert_eq!(&text[document.hover(text.find("id").unwrap()).unwrap().place], "id");

    let (start, words) = editor::completions("machine mesh(4)\nvar x = ra", 99);
    assert!(start == 24 && words.iter().any(|it| it.word == "random"));
    assert!(editor::completions(text, 5).1.is_empty(), "a cursor inside a character");

    assert_eq!(editor::formatted("var  x=1").unwrap(), "var x = 1\n");
    assert!(editor::formatted("var x = (").unwrap_err().to_string().contains("var x = ("));
}

#[test]
fn a_compilation_is_shared_only_by_runs_that_would_make_the_same() {
    let program = Program::load("odd_even").unwrap();
    for keys in [&[3, 1, 2][..], &[9, 8, 7], &[5, 4], &[3, 1, 2]] {
        let mut run = program.clone().input("key", 1, keys.to_vec()).start().unwrap();
        run.finish().unwrap();
        let mut sorted: Vec<i64> = keys.to_vec();
        sorted.sort();
        assert_eq!(run.output_arrays("key").unwrap()[0].elements, Elements::Int(sorted));
        assert_eq!(program.clone().param("n", 5).start().unwrap().finish().unwrap().steps, 5);
    }
}

#[test]
fn a_monitor_stops_runs_and_tools() {
    let monitor = Monitor::default();
    let program = Program::load("shearsort").unwrap().param("n", 6).monitor(&monitor);
    let mut run = program.start().unwrap();
    let mut checkpoint = run.clone();
    monitor.interrupt();
    let errors = [
        run.step(1).unwrap_err(),
        program.verify().unwrap_err(),
        program.hunt(&Hunt::default()).unwrap_err(),
        Sweep::default().program("greedy").monitor(&monitor).run().unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Interrupted; 4]);
    monitor.reset();
    assert_eq!(run.finish().unwrap_err().kind(), ErrorKind::Refused);
    checkpoint.step(2).unwrap();
    assert_eq!(monitor.progress(), "step 2");
}

#[test]
fn a_sweep_takes_text_and_bytes() {
    let sweep = Sweep::default().program("odd_even").source("short", SHORT_SORT);
    let table = sweep.input_bytes("key", b"3 2 1".into()).run().unwrap();
    assert_eq!(table["status"], json!(["ok", "failed"]));
    assert_eq!(table["n"], json!([3, null]));
}
