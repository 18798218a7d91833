//! Mistakes and their messages. Each snapshot has the programs beside what the user sees.

use crate::language::cases;
use crate::support::Folder;

fn snapshot(topic: &str, exit: i32) {
    let folder = Folder::new();
    let shown = cases(&format!("errors/{topic}.txt")).into_iter().map(|(name, source)| {
        let ran = folder.write("mistake.mesh", &source).mesh("run mistake.mesh").exits(exit);
        format!("== {name}\n\n{}\n\n{}\n", source.trim_end(), ran.stderr.trim_end())
    });
    insta::assert_snapshot!(topic, shown.collect::<Vec<_>>().join("\n"));
}

#[test]
fn syntax() {
    snapshot("syntax", 2);
}

#[test]
fn names() {
    snapshot("names", 2);
}

#[test]
fn types() {
    snapshot("types", 2);
}

#[test]
fn model() {
    snapshot("model", 2);
}

#[test]
fn limits() {
    snapshot("limits", 2);
}

#[test]
fn running() {
    snapshot("running", 1);
}
