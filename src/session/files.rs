//! Finding and reading `.mesh` files.

use crate::data;
use crate::source::Diagnostic;
use crate::syntax::MAX_SOURCE_BYTES;
use std::path::{Path, PathBuf};

/// A source file's text, or standard input's for `-`.
pub fn read_source(path: &Path) -> Result<String, Diagnostic> {
    Ok(data::decode(&data::read_bytes(path, MAX_SOURCE_BYTES as u64)?).into_owned())
}

pub fn is_mesh_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "mesh")
}

pub fn mesh_files(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    Ok(files_in(folder)?.into_iter().filter(|path| is_mesh_file(path)).collect())
}

/// The files in a folder and below it, in order. Hidden ones and `target` are passed over, and links to
/// folders are not followed.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let cannot = |error| data::cannot("read", &folder.display().to_string(), &error);
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(cannot)? {
        let entry = entry.map_err(cannot)?;
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") || name == "target" {
            continue;
        }
        if entry.file_type().map_err(cannot)?.is_dir() {
            files.extend(files_in(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
