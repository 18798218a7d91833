//! Writes the table of bundled programs that `src/session/bundled.rs` includes.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=programs");
    let mut entries = String::new();
    list("", &mut entries)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("programs.rs"), format!("&[\n{entries}]\n"))
}

/// Adds a name and a text for each `.mesh` file below `programs/{prefix}`.
fn list(prefix: &str, entries: &mut String) -> io::Result<()> {
    let mut files =
        fs::read_dir(Path::new("programs").join(prefix))?.collect::<io::Result<Vec<_>>>()?;
    files.sort_by_key(fs::DirEntry::file_name);
    for file in files {
        let path = format!("{prefix}{}", file.file_name().to_string_lossy());
        if file.path().is_dir() {
            list(&format!("{path}/"), entries)?;
        } else if let Some(name) = path.strip_suffix(".mesh") {
            let source = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/programs/", {path:?})"#);
            _ = writeln!(entries, "({name:?}, include_str!({source})),");
        }
    }
    Ok(())
}
