//! A session as a program that runs.

use super::state::Session;
use crate::ir::Parameter;
use crate::session::{self, Error, bundled};
use crate::source::{FileId, SourceFile, printable};
use crate::syntax::ast::{ExprKind, StmtKind};
use crate::tools::format;
use crate::{data, syntax};
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

pub fn save(session: &Session, path: &Path) -> Result<String, Error> {
    session.refuse_to_replace(path)?;
    let folder = std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
    let mut unwritten: Vec<_> = session.options.params.iter().collect();
    let (mut text, mut outputs) = (String::new(), HashSet::new());
    for part in session.checker.parts()?.iter().rev() {
        let part = standalone(session, part, folder.as_deref(), &mut unwritten, &mut outputs);
        text.insert_str(0, &(part + "\n"));
    }
    let text = format::format(FileId::default(), &text).unwrap_or(text);
    if data::is_standard(path) {
        return Ok(printable(&text));
    }
    data::write_file(path, text.as_bytes())?;
    let caveat = if session.timeline.what_ifs() > 0 { ", but for its what-ifs" } else { "" };
    let options = &session.options;
    let mut command = vec![format!("mesh run {}", path.display())];
    command.extend(unwritten.iter().map(|(name, value)| format!("-p {name}={value}")));
    command.extend(options.inputs.iter().map(|input| {
        let name = input.name.as_ref().map_or(String::new(), |name| format!("{name}="));
        format!("--input {name}{}", input.path.display())
    }));
    command.extend(options.pattern.iter().map(|pattern| format!("--pattern {pattern}")));
    command.extend((options.seed != 0).then(|| format!("--seed {}", options.seed)));
    Ok(printable(&format!("saved; `{}` repeats this run{caveat}\n", command.join(" "))))
}

/// `part` with the session's parameters as its defaults, and imports that hold from `folder`.
/// It loses the `outputs` that later parts replace.
fn standalone(
    session: &Session,
    part: &SourceFile,
    folder: Option<&Path>,
    unwritten: &mut Vec<&(String, String)>,
    outputs: &mut HashSet<String>,
) -> String {
    let mut text = part.text.clone();
    let module = syntax::parse(FileId::default(), &part.text).unwrap_or_default();
    for stmt in module.stmts.iter().rev() {
        match &stmt.kind {
            StmtKind::Param { name, choices, default, .. }
                if unwritten.iter().any(|it| it.0 == name.text) =>
            {
                let value = match session.machine().program().params.get(&name.text) {
                    Some(Parameter::Text(value)) if matches!(default.kind, ExprKind::Text(_)) => {
                        quoted(value)
                    }
                    Some(value) => data::show_parameter(value),
                    None => continue,
                };
                if choices.contains(default) {
                    text.insert_str(stmt.span.end as usize, &format!(" = {value}"));
                } else {
                    text.replace_range(default.span.range(), &value);
                }
                unwritten.retain(|it| it.0 != name.text);
            }
            StmtKind::Use(path, _) if path.text.starts_with('.') => {
                if let Some(moved) = folder.and_then(|folder| import_from(folder, part, &path.text))
                {
                    text.replace_range(path.span.range(), &quoted(&moved));
                }
            }
            StmtKind::Output { name, .. } if !outputs.insert(name.text.clone()) => {
                text.replace_range(stmt.span.range(), "");
            }
            _ => {}
        }
    }
    // A part of several lines stands apart from its neighbours.
    let is_long = text.trim().contains('\n');
    if is_long {
        format!("\n{}\n", text.trim_start_matches('\u{feff}').trim())
    } else {
        text.trim().into()
    }
}

/// How a file in `folder` names what `importer` calls `path`.
fn import_from(folder: &Path, importer: &SourceFile, path: &str) -> Option<String> {
    let name = session::import(importer, path).ok()?.name;
    if bundled::text(&name).is_some() {
        return Some(name);
    }
    let target = Path::new(&name).canonicalize().ok()?.with_extension("");
    let shared = folder.components().zip(target.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(target.components().skip(shared)).collect();
    Some(format!(
        "{}{}",
        if path.starts_with("..") { "" } else { "./" },
        path.to_str()?.replace('\\', "/")
    ))
}

fn quoted(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("\"", "\\\""), ("\n", "\\n"), ("{", "{{"), ("}", "}}")];
    format!(
        "\"{}\"",
        escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped))
    )
}
