//! The language, by small programs that check their own results, and its reference.

mod modules;
mod pardo;
mod staging;

use crate::support::run_source;
use meshlang::check::{self, Arguments, limits};
use meshlang::ir::{Expr, OpKind, Program, Uses};
use meshlang::session::Script;
use meshlang::source::FileId;
use meshlang::syntax::{self, ast::Mark, ast::StmtKind};
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The programs in a file of `tests/suite`, each under a line `== its name`.
pub fn cases(file: &str) -> Vec<(String, String)> {
    let text =
        format!("\n{}", std::fs::read_to_string(root().join("tests/suite").join(file)).unwrap());
    let cases = text.split("\n== ").skip(1).map(|case| case.split_once('\n').unwrap());
    cases.map(|(name, source)| (name.into(), source.into())).collect()
}

fn all_pass(file: &str) {
    for (name, source) in cases(file) {
        let machine = run_source(&source, &[]).unwrap_or_else(|error| panic!("{name}\n{error}"));
        assert!(!machine.observations().checks.is_empty(), "{name} checks nothing");
    }
}

#[test]
fn values() {
    all_pass("language/values.txt");
}

#[test]
fn control() {
    all_pass("language/control.txt");
}

#[test]
fn observed() {
    all_pass("language/observed.txt");
}

#[test]
fn machines() {
    all_pass("language/machines.txt");
}

fn compiled(name: &str) -> Program {
    check::Script::compile(&Script::load(name).unwrap(), &Arguments::default()).unwrap()
}

/// The machine's fast paths depend on this shape.
#[test]
fn a_line_sort_stays_a_rolled_loop_of_position_and_counter() {
    let mut loops = 0;
    for op in compiled("shearsort").body.iter() {
        op.walk(&mut |op| {
            let OpKind::For { body, .. } = &op.kind else { return };
            let Some(OpKind::Exchange(exchange)) = body.last().map(|op| &op.kind) else { return };
            let uses = Uses::of_exprs([&exchange.link, &exchange.low]);
            assert!(uses.fields_read.is_empty() && uses.locals_read.is_empty());
            assert!(body.len() <= 2 && matches!(exchange.link, Expr::If(..)));
            loops += 1;
        });
    }
    assert_eq!(loops, 3);
}

#[test]
fn parameters_take_the_type_of_their_default() {
    let source = "param n = 1\nparam x = 0.5\nparam fast = false\nparam ports = all\nparam k = none
        check (n, x, fast) == (300, 2.0, true) and ports == weak and k == 7";
    let given = [("n", "3e2"), ("x", "2"), ("fast", "true"), ("ports", "weak"), ("k", "7")];
    run_source(source, &given).unwrap();
    for (wrong, says) in [(("n", "1.5"), "whole number"), (("port", "one"), "did you mean `ports`")]
    {
        let error = run_source(source, &[wrong]).err().unwrap().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_module_runs_once_and_its_state_waits_for_the_machine() {
    let folder = crate::support::Folder::new();
    folder.write(
        "marks.mesh",
        "var marks = id\nlet calls = 0\nproc mark() { calls += 1; each { marks += 1 } }",
    );
    folder.write("twice.mesh", "use \"./marks\"\nproc twice() { mark(); mark() }");
    let main = "use \"./marks\"\nuse \"./twice\"\nmachine mesh(3)\ntwice()\ncheck calls == 2 and marks == id + 2";
    folder.write("main.mesh", main).mesh("run main.mesh").exits(0);
    folder
        .write("marks.mesh", "use \"./twice\"")
        .mesh("run main.mesh")
        .exits(2)
        .says("use each other");
}

#[test]
fn limits_admit_what_they_state() {
    let calls = |depth| {
        format!(
            "fn f(n) {{ if n == 1 {{ 1 }} else {{ 1 + f(n - 1) }} }}\ncheck f({depth}) == {depth}"
        )
    };
    run_source(&calls(limits::MAX_CALL_DEPTH), &[]).unwrap();
    assert!(run_source(&calls(limits::MAX_CALL_DEPTH + 1), &[]).is_err());

    let fits = |source: String| {
        check::Script::compile(&Script::from_text("test", &source).unwrap(), &Arguments::default())
            .is_ok()
    };
    let processors = |count| format!("machine mesh({count})");
    assert!(
        fits(processors(limits::MAX_PROCESSORS)) && !fits(processors(limits::MAX_PROCESSORS + 1))
    );
    let words = |count| format!("machine mesh(1)\nvar x: [int; {count}]");
    assert!(fits(words(limits::MAX_STATE_WORDS)) && !fits(words(limits::MAX_STATE_WORDS + 1)));
    assert!(fits("const squares = [i * i % 1009 for i in 0..1000000]".into()));
}

#[test]
fn the_reference_names_every_built_in() {
    let page = std::fs::read_to_string(root().join("docs/language.md")).unwrap();
    for builtin in check::builtins() {
        let named = ["`", "("].iter().any(|end| page.contains(&format!("`{}{end}", builtin.name)));
        assert!(named, "docs/language.md lacks `{}`", builtin.name);
    }
}

/// A module's section of the library page: its documented declarations.
fn library_section(path: &Path) -> String {
    let text = std::fs::read_to_string(path).unwrap();
    let module = syntax::parse(FileId(0), &text).unwrap();
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let name = path.strip_prefix(root().join("programs")).unwrap().with_extension("");
    let summary = module.doc.unwrap_or_else(|| panic!("{} has no doc comment", name.display()));
    let mut section =
        format!("\n## {}\n\n{summary}\n\n| Item | Meaning |\n|---|---|\n", name.display());
    for stmt in module.stmts.iter().filter(|stmt| stmt.mark != Some(Mark::Private)) {
        let end = match &stmt.kind {
            StmtKind::Fn(function) | StmtKind::Proc(function) => function.body.span.start,
            StmtKind::Const { name, .. } | StmtKind::Record { name, .. } => name.span.end,
            StmtKind::Let { pattern, .. } => pattern.span().end,
            StmtKind::State(state) => state.name.span.end,
            StmtKind::Param { .. } => stmt.span.end,
            _ => continue,
        };
        let heading = one_line(&text[stmt.span.start as usize..end as usize]);
        let doc = one_line(stmt.doc.as_deref().unwrap_or_default());
        section +=
            &format!("| `{}` | {} |\n", heading.replace('|', "\\|"), doc.replace('|', "\\|"));
    }
    section
}

/// `INSTA_UPDATE=always` rewrites the page.
#[test]
fn the_library_page_follows_the_doc_comments() {
    let modules = std::fs::read_dir(root().join("programs/std")).unwrap();
    let mut modules: Vec<PathBuf> = modules.map(|entry| entry.unwrap().path()).collect();
    modules.sort_by_key(|path| (!path.ends_with("prelude.mesh"), path.clone()));
    let opening = "# The library\n\n`use \"std/line\"` imports a module, and `mesh source std/line` prints it. \
        The built-ins are in\n[the language](language.md). This page is made from the modules' doc comments:\n\
        `INSTA_UPDATE=always cargo test library_page` rewrites it.\n";
    let expected =
        modules.iter().fold(opening.to_string(), |page, path| page + &library_section(path));
    let page = root().join("docs/library.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&page, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(page).unwrap() == expected,
        "docs/library.md is out of date; its opening says how to rewrite it"
    );
}
