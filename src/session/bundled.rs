//! The programs that come with `mesh`.

use crate::source::Diagnostic;
use std::path::{Path, PathBuf};

#[derive(rust_embed::Embed)]
#[folder = "programs"]
struct Embedded;

/// A folder to read in place of the embedded one, for working on the programs without rebuilding.
fn replacement() -> Option<PathBuf> {
    std::env::var_os("MESH_PROGRAMS").filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Every bundled file in order, `std/` included, as its path under `programs/` without `.mesh`.
pub fn names() -> Vec<String> {
    let files: Vec<String> = match replacement() {
        None => Embedded::iter().map(Into::into).collect(),
        Some(root) => (super::mesh_files(&root).unwrap_or_default().iter())
            .filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_str()?.replace('\\', "/")))
            .collect(),
    };
    let mut names: Vec<_> =
        files.iter().filter_map(|file| file.strip_suffix(".mesh")).map(String::from).collect();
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
    let file = format!("{name}.mesh");
    match replacement() {
        None => Some(crate::data::decode(&Embedded::get(&file)?.data).into_owned()),
        Some(_) if name.split('/').any(|part| matches!(part, "" | "..")) => None,
        Some(root) => super::read_source(&root.join(file)).ok(),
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
