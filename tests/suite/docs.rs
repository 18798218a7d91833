//! The examples in README.md and docs/.
//!
//! A `mesh` block that declares a machine must run and pass its checks; any other must parse.
//! `mesh file=NAME` also writes the block to a file, and `mesh wrong` must be refused or fail.
//! In a `console` block, `$ ` starts a shell command, `mesh> ` and `  ... ` type into the latest one,
//! and the other lines are its output, with a lone `…` for any lines. A page has one folder.

use crate::support::Folder;
use meshlang::source::FileId;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Default)]
struct Transcript {
    command: String,
    typed: String,
    expected: Vec<String>,
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md")])
        .filter(|path| path.is_file() && path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// Each fenced block's info string and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn try_program(folder: &Folder, info: &str, text: &str) {
    let name = info
        .split_once("file=")
        .map_or("example.mesh", |(_, name)| name.trim_end_matches(" wrong"));
    folder.write(name, format!("{text}\n"));
    if info.ends_with("wrong") {
        assert!(matches!(folder.mesh(&format!("run {name}")).code, 1 | 2), "this runs:\n{text}");
    } else if text.lines().any(|line| line.starts_with("machine ")) {
        let ran = folder.mesh(&format!("run {name}"));
        assert_eq!(ran.code, 0, "{text}\n{}", ran.stderr);
    } else if let Err(error) = meshlang::syntax::parse(FileId(0), text) {
        panic!("{text}\n{}", error.message);
    }
}

impl Transcript {
    fn replay(self, folder: &Folder) {
        let binaries = Path::new(env!("CARGO_BIN_EXE_mesh")).parent().unwrap().into();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([binaries].into_iter().chain(std::env::split_paths(&path)))
            .unwrap();
        let (mut reader, writer) = std::io::pipe().unwrap();
        folder.write(".typed", &self.typed);
        let mut shell = std::process::Command::new("sh")
            .args(["-c", &self.command])
            .current_dir(folder.path(""))
            .env("PATH", path)
            .env("NO_COLOR", "1")
            .stdin(std::fs::File::open(folder.path(".typed")).unwrap())
            .stderr(writer.try_clone().unwrap())
            .stdout(writer)
            .spawn()
            .unwrap();
        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        shell.wait().unwrap();
        let (expected, actual) =
            (comparable(self.expected.iter().map(String::as_str)), comparable(output.lines()));
        let difference = similar::TextDiff::from_lines(&expected.join("\n"), &actual.join("\n"))
            .unified_diff()
            .to_string();
        assert!(matches(&expected, &actual), "$ {}\n{difference}", self.command);
    }
}

/// Without timings and blank lines.
fn comparable<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    lines
        .map(str::trim_end)
        .filter(|line| !line.is_empty() && !line.trim_start().starts_with("seconds"))
        .collect()
}

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((first, rest)) if first.trim() == "…" => {
            (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..]))
        }
        Some((first, rest)) => actual.first() == Some(first) && matches(rest, &actual[1..]),
    }
}

fn try_page(path: &Path) -> usize {
    let (page, folder) = (std::fs::read_to_string(path).unwrap(), Folder::new());
    let mut running: Option<Transcript> = None;
    let mut examples = 0;
    for (info, text) in blocks(&page) {
        if info.split(' ').next() == Some("mesh") {
            try_program(&folder, info, text);
            examples += 1;
        }
        for line in text.lines().filter(|_| info == "console" && cfg!(unix)) {
            if let Some(command) = line.strip_prefix("$ ") {
                let next = Transcript { command: command.into(), ..Transcript::default() };
                running.replace(next).into_iter().for_each(|previous| previous.replay(&folder));
                examples += 1;
                continue;
            }
            let transcript = running.as_mut().expect("a transcript starts with a `$ ` line");
            match line.strip_prefix("mesh> ").or(line.strip_prefix("  ... ")) {
                Some(typed) => transcript.typed += &format!("{typed}\n"),
                None => transcript.expected.push(line.into()),
            }
        }
    }
    running.into_iter().for_each(|last| last.replay(&folder));
    examples
}

#[test]
fn examples_do_what_the_pages_say() {
    let tried = |page: &PathBuf| {
        println!("{}", page.display());
        try_page(page)
    };
    assert!(pages().iter().map(tried).sum::<usize>() > 0);
}

#[test]
fn links_lead_to_files() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let exists = target.contains("://") || page.with_file_name("").join(target).exists();
            assert!(exists, "{} links to {target}", page.display());
        }
    }
}
