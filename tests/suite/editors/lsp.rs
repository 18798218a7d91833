//! The language server, driven over its standard input and output as an editor drives it.

use crate::support::Folder;
use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

/// The emoji takes two UTF-16 units, and `é` two bytes.
const PROGRAM: &str = r#"use "./hélper"
use "std/line"
/// The side, in Größe.
param n = 4
machine mesh(n, n)
record Packet { dest: node }
/// What each processor holds.
var key = id
let odd = row % 2 == 1
print "😀é", twice(n), key, odd, log2_ceil(n)
"#;

const HELPER: &str = "/// Doubles.\nfn twice(x) { 2 * x }\n";

struct Editor {
    folder: Folder,
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    text: String,
}

impl Editor {
    /// With `text` open as main.mesh, and its diagnostics.
    fn open(text: &str) -> (Self, Value) {
        let folder = Folder::new();
        folder.write("a b/hélper.mesh", HELPER);
        let mut server =
            folder.command("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let mut editor = Self { folder, server, input, output, text: text.into() };
        let hello =
            editor.request("initialize", json!({"capabilities": {}})).response_result.unwrap();
        assert_eq!(hello["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor.open_file("main.mesh", text);
        let diagnostics = editor.diagnostics("main.mesh");
        (editor, diagnostics)
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/a%20b/{name}", self.folder.path("").canonicalize().unwrap().display())
    }

    fn open_file(&mut self, name: &str, text: &str) {
        let document =
            json!({"uri": self.uri(name), "languageId": "mesh", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Response {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(&mut self.input)
            .unwrap();
        loop {
            if let Message::Response(response) = Message::read(&mut self.output).unwrap().unwrap() {
                return response;
            }
        }
    }

    fn diagnostics(&mut self, name: &str) -> Value {
        self.diagnostics_at(&self.uri(name))
    }

    fn diagnostics_at(&mut self, uri: &str) -> Value {
        loop {
            match Message::read(&mut self.output).unwrap().unwrap() {
                Message::Notification(it) if it.params["uri"] == uri => {
                    return it.params["diagnostics"].clone();
                }
                _ => {}
            }
        }
    }

    fn edit(&mut self, change: Value) -> Value {
        let document = json!({"uri": self.uri("main.mesh"), "version": 2});
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [change]}),
        );
        self.diagnostics("main.mesh")
    }

    fn retype(&mut self, text: &str) -> Value {
        self.text = text.into();
        self.edit(json!({"text": text}))
    }

    /// Asks with the cursor after the last `before` in the text.
    fn ask(&mut self, feature: &str, before: &str) -> Value {
        let above = &self.text[..self.text.rfind(before).unwrap() + before.len()];
        let character = above.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": above.matches('\n').count(), "character": character});
        let params = json!({"textDocument": {"uri": self.uri("main.mesh")}, "position": position});
        self.request(&format!("textDocument/{feature}"), params).response_result.unwrap()
    }

    fn hover(&mut self, before: &str) -> String {
        self.ask("hover", before)["contents"]["value"].as_str().unwrap().into()
    }

    /// What could follow `unfinished` at the end of the program.
    fn complete(&mut self, unfinished: &str) -> Vec<String> {
        self.retype(&format!("{PROGRAM}{unfinished}"));
        let items = self.ask("completion", unfinished);
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["label"].as_str().unwrap().into())
            .collect()
    }

    fn close(mut self) {
        self.request("shutdown", Value::Null).response_result.unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

#[test]
fn diagnostics_follow_the_typing() {
    let (mut editor, none) = Editor::open(PROGRAM);
    assert_eq!(none, json!([]));
    let misspelt = editor.retype(&PROGRAM.replace("), key", "), kye").replace('\n', "\r\n"));
    assert_eq!(misspelt[0]["range"], range(9, 23, 26));
    assert!(misspelt[0]["message"].as_str().unwrap().contains("`key`"), "{misspelt}");
    let foreign = editor.edit(json!({"range": range(9, 23, 26), "text": "a && b"}));
    assert_eq!(foreign[0]["range"], range(9, 25, 27));
    assert_eq!(foreign[0]["message"], "`&&` is not part of Mesh\nhelp: write `and`");
    assert_eq!(editor.edit(json!({"range": range(9, 23, 29), "text": "key"})), json!([]));
    editor.close();
}

#[test]
fn an_open_import_counts_as_it_stands_in_the_editor() {
    let (mut editor, _) = Editor::open(PROGRAM);
    editor.open_file("h%C3%A9lper.mesh", "fn thrice(x) { 3 * x }\n");
    assert_eq!(editor.diagnostics("main.mesh")[0]["range"], range(9, 13, 18));
    editor.notify(
        "textDocument/didClose",
        json!({"textDocument": {"uri": editor.uri("h%C3%A9lper.mesh")}}),
    );
    assert_eq!(editor.diagnostics("main.mesh"), json!([]));
    editor.close();
}

#[test]
fn hover_gives_type_locality_and_documentation() {
    let (mut editor, _) = Editor::open(PROGRAM);
    for (before, expected) in [
        ("twice(", &["int", "uniform", "The side, in Größe."][..]),
        ("), k", &["key", "int", "local", "What each processor holds."]),
        ("key, o", &["odd", "bool", "local"]),
        ("é\", tw", &["twice(x)", "Doubles."]),
        ("odd = r", &["row"]),
    ] {
        let hover = editor.hover(before);
        assert!(expected.iter().all(|part| hover.contains(part)), "{hover}");
    }
    assert_eq!(editor.ask("hover", "), k")["range"], range(9, 23, 26));
    assert_eq!(editor.ask("hover", "What e"), Value::Null);
    editor.close();
}

#[test]
fn definitions_are_found_here_in_imports_and_in_the_library() {
    let (mut editor, _) = Editor::open(PROGRAM);
    assert_eq!(
        editor.ask("definition", "), k"),
        json!({"uri": editor.uri("main.mesh"), "range": range(7, 4, 7)})
    );
    let helper = json!({"uri": editor.uri("h%C3%A9lper.mesh"), "range": range(1, 3, 8)});
    assert_eq!(editor.ask("definition", "é\", tw"), helper);
    let library = editor.ask("definition", "log2");
    let text =
        std::fs::read_to_string(&library["uri"].as_str().unwrap()["file://".len()..]).unwrap();
    let line = text.lines().nth(library["range"]["start"]["line"].as_u64().unwrap() as usize);
    assert!(line.unwrap().starts_with("fn log2_ceil("), "{line:?}");
    editor.close();
}

#[test]
fn completion_works_in_code_that_does_not_parse() {
    let (mut editor, _) = Editor::open(PROGRAM);
    let names = editor
        .complete("each { let gone = 1 }\nproc p(limit) {\n  let nearby = 1\n  each { key = ");
    for name in ["key", "twice", "log2_ceil", "exchange", "within", "limit", "nearby"] {
        assert!(names.contains(&name.into()), "{name}");
    }
    assert!(!names.contains(&"gone".into()));
    assert_eq!(editor.complete("route p in q { toward p.d"), ["src", "id", "dest"]);
    assert!(editor.complete("use \"std/").contains(&"std/line".into()));
    assert!(editor.complete("input var v: int = pattern(\"").contains(&"bitrev".into()));
    editor.close();
}

#[test]
fn the_names_of_a_graphs_links_are_known() {
    let graph = "record Ways { ahead: node }
        machine graph(3, links: v => Ways(v + 1))
        var x = 0
        step { x = x@ahead ?? 0 }";
    let (mut editor, _) = Editor::open(graph);
    assert!(editor.hover("x@ah").contains("ahead: link"));
    let offered = editor.ask("completion", "x@");
    assert!(offered.as_array().unwrap().iter().any(|item| item["label"] == "ahead"));
    editor.close();
}

#[test]
fn completion_knows_choices_overrides_and_import_lists() {
    let (mut editor, _) = Editor::open(PROGRAM);
    for place in ["if way == ", "case \"a\" (way: d"] {
        assert_eq!(editor.complete(&format!("param way in [up, down]\n{place}")), ["up", "down"]);
    }
    let procs = editor.complete("use \"std/line\"\noverride proc ");
    assert!(procs.contains(&"sort_line".into()) && !procs.contains(&"pair_link".into()));
    assert!(editor.complete("override fn twice(x) { rep").contains(&"replaced".into()));
    let offered = editor.complete("use \"std/lists\" (in_turns, ");
    assert!(offered.contains(&"sum_along".into()));
    assert!(!offered.contains(&"by_lanes".into()) && !offered.contains(&"abs".into()));
    editor.close();
}

#[test]
fn formatting_replaces_the_text() {
    let (mut editor, _) = Editor::open("var x=1\nprint  \"😀\"");
    let params = json!({"textDocument": {"uri": editor.uri("main.mesh")}, "options": {"tabSize": 4, "insertSpaces": true}});
    let whole = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 11}});
    let edits = editor.request("textDocument/formatting", params.clone()).response_result.unwrap();
    assert_eq!(edits, json!([{"range": whole, "newText": "var x = 1\nprint \"😀\"\n"}]));
    editor.retype("each {");
    assert_eq!(
        editor.request("textDocument/formatting", params).response_result.unwrap(),
        Value::Null
    );
    editor.close();
}

#[test]
fn bad_requests_are_refused_and_the_server_goes_on() {
    let (mut editor, _) = Editor::open(PROGRAM);
    assert_eq!(
        editor.request("textDocument/rename", json!({})).response_result.unwrap_err().code,
        -32601
    );
    assert_eq!(
        editor
            .request("textDocument/hover", json!({"position": 3}))
            .response_result
            .unwrap_err()
            .code,
        -32602
    );
    let far = json!({"textDocument": {"uri": editor.uri("main.mesh")}, "position": {"line": 99, "character": 99}});
    assert_eq!(editor.request("textDocument/hover", far).response_result.unwrap(), Value::Null);
    editor.close();
    Folder::new().mesh_with_stdin("lsp", "hello\n\n").exits(1).says("for an editor to start");
}

#[test]
fn every_spelling_of_a_file_address_finds_its_imports() {
    let (mut editor, _) = Editor::open("");
    for start in ["file:/", "file://localhost/", "FILE:///"] {
        let uri = editor.uri("other.mesh").replace("file:///", start);
        let document = json!({"uri": uri, "languageId": "mesh", "version": 1, "text": PROGRAM});
        editor.notify("textDocument/didOpen", json!({"textDocument": document}));
        assert_eq!(editor.diagnostics_at(&uri), json!([]), "{uri}");
    }
    editor.close();
}

#[test]
fn an_import_that_changes_on_disk_is_read_again() {
    let (mut editor, _) = Editor::open(PROGRAM);
    std::fs::remove_file(editor.folder.path("a b/hélper.mesh")).unwrap();
    assert!(editor.diagnostics("main.mesh").to_string().contains("there is no file"));
    editor.folder.write("a b/hélper.mesh", HELPER.replace("Doubles", "Twofold"));
    assert!(editor.hover("twi").contains("Twofold"));
    editor.close();
}

#[test]
fn the_exit_status_tells_whether_shutdown_came_first() {
    let (mut editor, _) = Editor::open(PROGRAM);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));

    let (mut editor, _) = Editor::open(PROGRAM);
    assert_eq!(editor.request("shutdown", Value::Null).response_result.unwrap(), Value::Null);
    editor.notify("$/cancelRequest", json!({"id": 1}));
    let late = editor.request("textDocument/hover", json!({}));
    assert_eq!(late.response_result.unwrap_err().code, -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
}
