//! What stands between a user's text and the checker: the parser, the formatter and the editors.

mod format;
mod lsp;
mod parser;

use crate::support::{Folder, mesh};
use meshlang::syntax::{CLAUSE_WORDS, STATEMENT_FORMS};

#[test]
fn fmt_rewrites_files_and_check_only_reports() {
    let folder = Folder::new();
    folder.write("a.mesh", "var x=1 // é\n").write("more/b.mesh", "var y = 2\n");
    folder.mesh("fmt --check a.mesh more").exits(1).prints("-var x=1 // é\n+var x = 1 // é\n");
    assert_eq!(folder.read("a.mesh"), "var x=1 // é\n");
    folder.mesh("fmt .").exits(0);
    assert_eq!(folder.read("a.mesh"), "var x = 1 // é\n");
    assert_eq!(folder.mesh("fmt --check .").exits(0).stdout, "");
    assert_eq!(folder.mesh_with_stdin("fmt -", "let  a=1").exits(0).stdout, "let a = 1\n");
}

#[test]
fn fmt_leaves_alone_what_it_cannot_read() {
    let folder = Folder::new();
    let latin = b"var  x // caf\xe9\n";
    folder
        .write("broken.mesh", "each  {\n")
        .write("latin.mesh", latin)
        .write("good.mesh", "var  x");
    let ran = folder.mesh("fmt broken.mesh latin.mesh absent.mesh good.mesh").exits(2);
    ran.says("broken.mesh:1:7")
        .says("latin.mesh is not valid UTF-8")
        .says("cannot read absent.mesh");
    assert_eq!(folder.read("broken.mesh"), "each  {\n");
    assert_eq!(std::fs::read(folder.path("latin.mesh")).unwrap(), latin);
    assert_eq!(folder.read("good.mesh"), "var x\n");
}

#[test]
fn bundled_programs_are_formatted() {
    let mut command = Folder::new().command("fmt --check programs");
    let ran = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    crate::support::Ran::from(ran).exits(0);
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        mesh(&format!("completions {shell}")).exits(0).prints("sweep").prints("max-steps");
    }
    mesh("completions cmd").exits(2).says("bash");
}

#[test]
fn the_textmate_grammar_has_every_keyword() {
    let text = include_str!("../../grammar/mesh.tmLanguage.json");
    let grammar: serde_json::Value = serde_json::from_str(text).unwrap();
    assert_eq!(grammar["scopeName"], "source.mesh");
    let listed: Vec<_> = text.split(['(', '|', ')']).collect();
    for word in STATEMENT_FORMS.map(|(word, _)| word).iter().chain(&CLAUSE_WORDS) {
        assert!(listed.contains(word), "{word}");
    }
}
