//! Finding and reading `.mesh` files.

use crate::data;
use crate::source::Diagnostic;
use crate::syntax::MAX_SOURCE_BYTES;
use std::path::{Path, PathBuf};

/// A source file's text, or standard input's for `-`.
pub fn read_source(path: &Path) -> Result<String, Diagnostic> {
    Ok(data::decode(&data::read_bytes(path, MAX_SOURCE_BYTES as u64)?).into_owned())
}

/// The `.mesh` files in a folder and below it, in order. Hidden folders, `target` and links to
/// folders are passed over.
pub fn mesh_files(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let cannot = |error| data::cannot("read", &folder.display().to_string(), &error);
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(cannot)? {
        let entry = entry.map_err(cannot)?;
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") || name == "target" {
            continue;
        }
        if entry.file_type().map_err(cannot)?.is_dir() {
            files.extend(mesh_files(&path)?);
        } else if path.extension().is_some_and(|it| it == "mesh") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
