//! The tools in the library give what the commands do.

use crate::support::{Folder, mesh};
use meshlang::editor::{self, Document};
use meshlang::{Program, Repl};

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
