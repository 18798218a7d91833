//! The programs that come with `mesh`.

use crate::source::Diagnostic;
use std::path::{Path, PathBuf};

/// The name and text of each file in `programs/`, listed by `build.rs`.
static EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// A folder to read in place of the embedded one, for working on the programs without rebuilding.
fn replacement() -> Option<PathBuf> {
    std::env::var_os("MESH_PROGRAMS").filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Every bundled file in order, `std/` included, as its path under `programs/` without `.mesh`.
pub fn names() -> Vec<String> {
    let mut names: Vec<String> = match replacement() {
        None => EMBEDDED.iter().map(|&(name, _)| name.into()).collect(),
        Some(root) => (super::mesh_files(&root).unwrap_or_default().iter())
            .filter_map(|path| path.strip_prefix(&root).ok()?.to_str()?.strip_suffix(".mesh"))
            .map(|name| name.replace('\\', "/"))
            .collect(),
    };
    names.sort();
    names
}

/// The names of those that run: all but the library.
pub fn programs() -> Vec<String> {
    names().into_iter().filter(|name| !is_library(name)).collect()
}

fn is_library(name: &str) -> bool {
    name.starts_with("std/")
}

/// The text of the file with exactly this name, such as `std/scan`.
pub fn text(name: &str) -> Option<String> {
    match replacement() {
        None => EMBEDDED.iter().find(|(own, _)| *own == name).map(|&(_, text)| text.into()),
        Some(_) if name.split('/').any(|part| matches!(part, "" | "..")) => None,
        Some(root) => super::read_source(&root.join(format!("{name}.mesh"))).ok(),
    }
}

/// The full name that `wanted` stands for: itself, or the one that ends with it.
pub fn resolve(wanted: &str) -> Result<String, Diagnostic> {
    let names = names();
    let mut found: Vec<_> =
        names.iter().filter(|&name| name == wanted || last_part(name) == wanted).collect();
    if found.iter().any(|name| !is_library(name)) {
        found.retain(|name| !is_library(name));
    }
    match found[..] {
        [name] => Ok(name.clone()),
        [] => {
            let stem = Path::new(wanted).file_stem().unwrap_or_default().to_string_lossy();
            let near = crate::data::closest(&stem, names.iter().map(|name| last_part(name)));
            let guess = near.map_or(String::new(), |name| format!("did you mean `{name}`? "));
            Err(Diagnostic::new(format!("there is no file or bundled program `{wanted}`"))
                .hint(format!("{guess}`mesh list` shows the bundled programs")))
        }
        _ => Err(Diagnostic::new(format!("several bundled programs are called `{wanted}`"))
            .hint(format!("name one in full: {}", crate::data::quoted(found)))),
    }
}

pub fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
