//! Handing over an input that `verify` or `hunt` has found, so that `mesh run` can replay it.

use super::shared;
use crate::data::found::with_sources;
use crate::data::{self, Format, OutputFile, Sheet};
use crate::ir::{Column, InputId, Program, Rows, Vertex};
use crate::session::{Error, NamedPath};
use crate::source::Diagnostic;
use crate::tools::sweep::slurm::shell_word;
use std::path::Path;

/// Fails now if the file could not be written later, or is one that the command reads.
pub fn check_output<'a>(
    output: &Path,
    used: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Diagnostic> {
    if used.into_iter().any(|path| data::same_file(path, output)) {
        let fact = format!("the input found would replace {}", output.display());
        return Err(Diagnostic::new(fact).hint("name another file"));
    }
    Format::of_output(output)?;
    OutputFile::create_packed(output).map(drop)
}

pub fn save(
    path: &Path,
    columns: &[Column],
    rows: &Rows,
    vertices: &[Vertex],
) -> Result<(), Diagnostic> {
    let labelled = rows.sources.is_some();
    let (columns, rows) = with_sources(columns, rows);
    data::write_table(
        path,
        Sheet { columns: &columns, rows: &rows, shape: None, labelled, vertices },
    )
}

/// The files that replay a run: those `given`, but the one `saved` for the input that was found.
pub fn with_found(
    given: &[NamedPath],
    program: &Program,
    found: InputId,
    saved: Option<&Path>,
) -> Option<Vec<NamedPath>> {
    let name = &program.inputs[found.index()].name;
    let is_other = |file: &&NamedPath| file.name.as_ref().is_some_and(|it| it != name);
    let mut files: Vec<_> = given.iter().filter(is_other).cloned().collect();
    // A graph's edges may be an input too.
    let is_alone =
        program.inputs.len() + program.free_tables.len() == 1 && program.topology.graph.is_none();
    files.push(NamedPath { name: (!is_alone).then(|| name.clone()), path: saved?.into() });
    Some(files)
}

/// The command that replays a run on these files, or how to get them.
pub fn advice(
    program: &str,
    params: &[(String, String)],
    options: &[String],
    files: Option<Vec<NamedPath>>,
) -> String {
    match files {
        Some(files) => command(program, params, options, &files),
        None => "save it with -o FILE, for `mesh run --input FILE`\n".into(),
    }
}

pub fn command(
    program: &str,
    params: &[(String, String)],
    options: &[String],
    files: &[NamedPath],
) -> String {
    let mut words = vec!["mesh".into(), "run".into(), program.to_string()];
    words.extend(params.iter().flat_map(|(name, value)| ["-p".into(), format!("{name}={value}")]));
    words.extend_from_slice(options);
    for NamedPath { name, path } in files {
        let name = name.as_ref().map_or(String::new(), |name| format!("{name}="));
        words.extend(["--input".into(), format!("{name}{}", path.display())]);
    }
    let words: Vec<Vec<u8>> = words.iter().map(|word| shell_word(word.as_ref())).collect();
    format!("replay it with: {}\n", String::from_utf8_lossy(&words.join(&b' ')))
}

/// Prints a command's result, out of the way if standard output is taken by the input found.
pub fn report(text: &str, output: Option<&Path>) -> Result<(), Error> {
    if output.is_some_and(data::is_standard_output) {
        shared::note(text);
        return Ok(());
    }
    shared::print(text)
}
