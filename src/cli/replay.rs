//! Handing over an input that `verify` or `hunt` has found, so that `mesh run` can replay it.

use super::shared;
use crate::data::{self, Format, OutputFile, Sheet, show_word};
use crate::ir::{Column, Rows, Vertex};
use crate::session::Error;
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

/// With a column `src` if the rows say where they start.
fn with_sources(columns: &[Column], rows: &Rows) -> (Vec<Column>, Rows) {
    let (mut columns, mut rows) = (columns.to_vec(), rows.clone());
    if let Some(sources) = rows.sources.take() {
        columns.insert(0, Column { name: "src".into(), ty: crate::ir::Type::Node });
        rows.columns.insert(0, sources.into_iter().map(Into::into).collect());
    }
    (columns, rows)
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

/// As an input file: single values on one line, and records under a header.
pub fn show(columns: &[Column], rows: &Rows) -> String {
    let (columns, rows) = with_sources(columns, rows);
    let row = |k: usize| {
        let cells =
            columns.iter().zip(&rows.columns).map(|(column, words)| show_word(column.ty, words[k]));
        cells.collect::<Vec<_>>().join(" ")
    };
    let lines = (0..rows.len()).map(row).collect::<Vec<_>>();
    if columns.len() == 1 {
        return lines.join(" ") + "\n";
    }
    let header: Vec<&str> = columns.iter().map(|column| &column.name[..]).collect();
    format!("{}\n{}\n", header.join(" "), lines.join("\n"))
}

/// As a JSON input file: a list of values, or of objects.
pub fn json(columns: &[Column], rows: &Rows) -> serde_json::Value {
    let (columns, rows) = with_sources(columns, rows);
    let value = |column: usize, k: usize| -> serde_json::Value {
        show_word(columns[column].ty, rows.columns[column][k]).parse().unwrap_or_default()
    };
    let object = |k| {
        (0..columns.len()).map(|column| (columns[column].name.clone(), value(column, k))).collect()
    };
    (0..rows.len()).map(|k| if columns.len() == 1 { value(0, k) } else { object(k) }).collect()
}

/// The command that replays the input in `file`, or how to get one.
pub fn advice(
    program: &str,
    params: &[(String, String)],
    options: &[String],
    input: Option<&str>,
    file: Option<&Path>,
) -> String {
    let Some(file) = file else {
        return "save it with -o FILE, for `mesh run --input FILE`\n".into();
    };
    let name = input.map_or(String::new(), |name| format!("{name}="));
    let input = ["--input".into(), format!("{name}{}", file.display())];
    command(program, params, &[options, &input].concat())
}

pub fn command(program: &str, params: &[(String, String)], options: &[String]) -> String {
    let mut words = vec!["mesh".into(), "run".into(), program.to_string()];
    words.extend(params.iter().flat_map(|(name, value)| ["-p".into(), format!("{name}={value}")]));
    words.extend_from_slice(options);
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
