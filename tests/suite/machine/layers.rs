//! The source keeps to the tables of folders in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// By name, the row of each folder in the table that has this heading.
fn rows(heading: &str) -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let mut rows = BTreeMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).skip(2).enumerate() {
        let names = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
        rows.extend(names.map(|name| (name.to_string(), row)));
    }
    rows
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|it| rust_files(&it.unwrap().path())).collect();
    }
    path.extension().filter(|&it| it == "rs").map(|_| path.to_path_buf()).into_iter().collect()
}

/// The modules directly inside `parent` that a file's code names.
fn modules_named(file: &Path, parent: &[&str]) -> BTreeSet<String> {
    let own = file.strip_prefix(root().join("src")).unwrap().with_extension("");
    let own: Vec<&str> =
        own.iter().map(|it| it.to_str().unwrap()).filter(|&it| it != "mod").collect();
    let text = std::fs::read_to_string(file).unwrap();
    let code: String =
        text.lines().map(|line| line.split("//").next().unwrap().to_owned() + " ").collect();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut named = BTreeSet::new();
    for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        if code[..start].ends_with("::") {
            continue;
        }
        let mut path = own.clone();
        let mut rest = &code[start..];
        loop {
            let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap());
            match word {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                // `parent::{a, b::c}` names each of them.
                "" if path == parent => {
                    let list = after[1..].split('}').next().unwrap().split(',');
                    named.extend(
                        list.map(|it| it.trim().chars().take_while(|&c| is_word(c)).collect()),
                    );
                }
                _ => path.push(word),
            }
            let Some(more) = after.strip_prefix("::") else { break };
            rest = more;
        }
        named.extend(path.strip_prefix(parent).and_then(<[_]>::first).map(|it| it.to_string()));
    }
    named
}

/// Each folder is in the table, and uses only those in rows below its own.
fn check_layers(parent: &[&str]) {
    let folder = format!("src/{}", parent.iter().map(|it| format!("{it}/")).collect::<String>());
    let rows = rows(&format!("In `{folder}`"));
    let mut found = BTreeSet::new();
    let mut uses = 0;
    for entry in root().join(&folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_string();
        if ["lib", "main", "mod"].contains(&name.as_str()) {
            continue;
        }
        let row = rows.get(&name).unwrap_or_else(|| panic!("the table lacks {folder}{name}"));
        for file in rust_files(&path) {
            for used in modules_named(&file, parent).iter().filter(|&used| *used != name) {
                // What is in no row is an item of the parent, which stands above all its folders.
                let is_below = rows.get(used).is_some_and(|other| other > row);
                assert!(is_below, "{} uses `{used}`", file.display());
                uses += 1;
            }
        }
        found.insert(name);
    }
    assert_eq!(found, rows.into_keys().collect());
    assert!(uses > 0);
}

#[test]
fn folders_use_only_those_below_them() {
    check_layers(&[]);
    check_layers(&["machine"]);
}

#[test]
fn only_the_chooser_knows_the_executors() {
    let fast = root().join("src/machine/fast");
    let folders =
        fast.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_dir());
    let executors: Vec<_> =
        folders.map(|it| it.file_name().unwrap().to_str().unwrap().to_string()).collect();
    for file in rust_files(&root().join("src/machine")) {
        for used in modules_named(&file, &["machine", "fast"]) {
            let may_know = file == fast.join("mod.rs") || file.starts_with(fast.join(&used));
            assert!(may_know || !executors.contains(&used), "{} uses `{used}`", file.display());
        }
    }
}
