//! An input that a tool has found, spelt so that it can be read again.

use super::show_word;
use super::vertices::{as_json, vertex_in, write_cell};
use crate::ir::{Column, Rows, Vertex};
use crate::source::printable;

/// With a column `src` if the rows say where they start.
pub fn with_sources(columns: &[Column], rows: &Rows) -> (Vec<Column>, Rows) {
    let (mut columns, mut rows) = (columns.to_vec(), rows.clone());
    if let Some(sources) = rows.sources.take() {
        columns.insert(0, Column { name: "src".into(), ty: crate::ir::Type::Node });
        rows.columns.insert(0, sources.into_iter().map(Into::into).collect());
    }
    (columns, rows)
}

/// As an input file: single values on one line, and records under a header.
pub fn show(columns: &[Column], rows: &Rows, vertices: &[Vertex]) -> String {
    let (columns, rows) = with_sources(columns, rows);
    let cell = |ty, word| {
        let Some(vertex) = vertex_in(vertices, ty, word) else { return show_word(ty, word) };
        let mut text = Vec::new();
        write_cell(&mut text, vertex);
        printable(&String::from_utf8_lossy(&text))
    };
    let row = |k: usize| {
        let cells =
            columns.iter().zip(&rows.columns).map(|(column, words)| cell(column.ty, words[k]));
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
pub fn json(columns: &[Column], rows: &Rows, vertices: &[Vertex]) -> serde_json::Value {
    let (columns, rows) = with_sources(columns, rows);
    let value = |column: usize, k: usize| -> serde_json::Value {
        let (ty, word) = (columns[column].ty, rows.columns[column][k]);
        let plain = || show_word(ty, word).parse().unwrap_or_default();
        vertex_in(vertices, ty, word).map_or_else(plain, as_json)
    };
    let object = |k| {
        (0..columns.len()).map(|column| (columns[column].name.clone(), value(column, k))).collect()
    };
    (0..rows.len()).map(|k| if columns.len() == 1 { value(0, k) } else { object(k) }).collect()
}
