//! Finding a program and its imports, among the user's files or the bundled ones.

use super::{Error, bundled, read_source};
use crate::source::{Diagnostic, SourceFile};
use crate::{check, data};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A parsed program, and where it came from. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Script {
    parsed: check::Script,
    path: Option<PathBuf>,
}

impl Script {
    /// `program` is a bundled name or a path. A file that has a bundled program's name is `./NAME`.
    pub fn load(program: impl AsRef<Path>) -> Result<Self, Error> {
        let path = program.as_ref();
        let unknown = match bundled::resolve(&path.to_string_lossy()) {
            Ok(name) => {
                let text = bundled::text(&name).unwrap_or_default();
                let file = SourceFile { name: name.clone(), text };
                return Self::parse(bundled::last_part(&name), file, None);
            }
            Err(unknown) => unknown,
        };
        match [with_extension(path), path.into()].iter().find(|path| path.exists()) {
            Some(path) => Self::from_file(path),
            None if data::is_standard(path) => Self::from_file(path),
            None => Err(unknown.into()),
        }
    }

    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let file = SourceFile { name: data::input_name(path), text: read_source(path)? };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&name, file, Some(path.into()))
    }

    /// Its relative imports count from the current folder.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        let name = name.strip_suffix(".mesh").unwrap_or(name);
        Self::parse(name, SourceFile { name: format!("{name}.mesh"), text: text.into() }, None)
    }

    fn parse(name: &str, file: SourceFile, path: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self { parsed: check::Script::load(name, file, &mut import)?, path })
    }

    /// The file that it was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// `name` is what the user calls it.
    pub fn refuse_a_library(&self, name: &str) -> Result<(), Diagnostic> {
        if !self.is_library() {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{name} has nothing to run")).hint(
            "a program starts with a line such as `machine mesh(8, 8)`; a library is for `use`",
        ))
    }

    /// Whether the files that it was read from still hold the same text.
    pub fn is_current(&self) -> bool {
        let is_unchanged = |file: &Arc<SourceFile>| {
            let text = bundled::text(&file.name).or_else(|| read_source(file.name.as_ref()).ok());
            text.is_some_and(|text| text == file.text)
        };
        self.sources().files.iter().skip(self.path.is_none().into()).all(is_unchanged)
    }

    /// This program as a task, with the answer in that file. `loader` finds what that imports.
    pub fn with_answer(&self, answer: &Path, loader: check::Loader) -> Result<Self, Error> {
        let file = SourceFile { name: data::input_name(answer), text: read_source(answer)? };
        Ok(Self { parsed: self.parsed.with_answer(file, loader)?, path: self.path.clone() })
    }

    /// The user's files that it was read from, imports included.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let imports = self.sources().files.iter().skip(1).map(|file| Path::new(&file.name));
        self.path().into_iter().chain(imports.filter(|path| path.is_file()))
    }
}

impl std::ops::Deref for Script {
    type Target = check::Script;

    fn deref(&self) -> &check::Script {
        &self.parsed
    }
}

/// The [`check::Loader`] of every command. It reads nothing but `.mesh` files.
pub fn import(importer: &SourceFile, path: &str) -> Result<SourceFile, String> {
    let folder = Path::new(&importer.name).parent().unwrap_or(Path::new(""));
    let file = with_extension(&folder.join(path));
    let name = path.strip_suffix(".mesh").unwrap_or(path);
    if !path.starts_with(['.', '/']) {
        return bundled_module(name).ok_or_else(|| {
            let names = bundled::names();
            let in_std =
                names.iter().map(String::as_str).find(|it| it.strip_prefix("std/") == Some(name));
            let full = bundled::resolve(bundled::last_part(name)).ok();
            let near = (in_std.or(full.as_deref()))
                .or_else(|| data::closest(name, names.iter().map(String::as_str)));
            match near {
                _ if file.is_file() => {
                    format!("it is not bundled; for your file write \"./{path}\"")
                }
                Some(near) if bundled::last_part(near) == name => {
                    format!("write its folder too: \"{near}\"")
                }
                Some(near) => format!("it is not bundled; did you mean \"{near}\"?"),
                None => {
                    "it is not bundled, and the path of your own file starts with \"./\"".into()
                }
            }
        });
    }
    // Only bundled files are named without an extension.
    if bundled::text(&importer.name).is_some() {
        let mut parts: Vec<_> = importer.name.split('/').collect();
        for part in [".."].into_iter().chain(name.split('/')) {
            match part {
                "." => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        return bundled_module(&parts.join("/")).ok_or_else(|| "it is not bundled".into());
    }
    // One file has one name, however it is reached.
    let real = file.canonicalize().ok().filter(|real| real.is_file());
    let real = real.ok_or_else(|| format!("there is no file {}", file.display()))?;
    if real.extension() != file.extension() {
        return Err(format!("{} is a link to something that is not a .mesh file", file.display()));
    }
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let name = real.strip_prefix(here).unwrap_or(&real).display().to_string();
    Ok(SourceFile { name, text: read_source(&real).map_err(|error| error.message)? })
}

fn bundled_module(name: &str) -> Option<SourceFile> {
    bundled::text(name).map(|text| SourceFile { name: name.into(), text })
}

fn with_extension(path: &Path) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    if Path::new(&path).extension().is_none_or(|extension| extension != "mesh") {
        path.push(".mesh");
    }
    path.into()
}
