//! Edges in the formats of other tables: a matrix's entries, or rows of two values.

use super::{Builder, named_ends};
use crate::data::table::{Cell, Kind, Table};
use crate::data::{Fields, Format, counted};
use crate::ir::{Column, ToUsize, Type, Word};
use crate::source::Diagnostic;

pub fn read(graph: &mut Builder, format: Format, bytes: &[u8]) -> Result<(), Diagnostic> {
    let names = ["from", "to", "source", "target", "src", "dst"];
    let columns = names.map(|name| Column { name: name.into(), ty: Type::Int });
    let mut table = Table::named(graph.name);
    format.read(&mut table, bytes, &Fields::new("edges", &columns))?;
    match (table.kind, table.shape.as_deref()) {
        (Kind::Sparse | Kind::Dense, Some(&[height, width])) => {
            if height != width {
                return Err(table
                    .error(format!("it is a {height}×{width} matrix, and a graph's is square"))
                    .hint("give a row and a column for each vertex"));
            }
            read_matrix(graph, &table, height, Word::from(format == Format::MatrixMarket))
        }
        _ => read_rows(graph, &table),
    }
}

/// Each entry that is not zero is an edge. The file calls its first vertex `first`.
fn read_matrix(
    graph: &mut Builder,
    table: &Table,
    side: usize,
    first: Word,
) -> Result<(), Diagnostic> {
    graph.allow_vertices(side)?;
    for vertex in 0..side {
        graph.numbered_vertex(first + vertex as Word)?;
    }
    let stride = if table.kind == Kind::Sparse { table.width } else { 1 };
    for start in (0..table.len()).step_by(stride) {
        let index = |at| table.word(at, table.cell(at), Type::Int).map(ToUsize::to_usize);
        let [row, column] = match table.kind {
            Kind::Sparse => [index(start)?, index(start + 1)?],
            _ => [start / side, start % side],
        };
        let last = start + stride - 1;
        let value = match table.cell(last) {
            Cell::Int(value) => value as f64,
            cell => f64::from_bits(table.word(last, cell, Type::Float)? as u64),
        };
        if value != 0.0 && !(table.is_mirrored && row < column) {
            graph.edge(row as u32, column as u32)?;
        }
    }
    Ok(())
}

pub fn read_rows(graph: &mut Builder, table: &Table) -> Result<(), Diagnostic> {
    let named = table.header.as_ref().and_then(|header| named_ends(&header.names));
    let is_pairs = table.width == 2 && matches!(table.kind, Kind::Plain | Kind::Array);
    let Some(ends) = named.or(is_pairs.then_some([0, 1])) else {
        return Err(table
            .error(format!("a row has {}, and an edge has 2", counted(table.width, "value")))
            .hint("name two columns `from` and `to`, or save a matrix as .mtx"));
    };
    for row in 0..table.height() {
        let [from, to] = ends.map(|column| {
            let index = row * table.width + column;
            match table.cell(index) {
                Cell::Text("" | "null") => {
                    Err(table.error_at(index, "a vertex is missing").hint("fill in every cell"))
                }
                Cell::Text(name) => graph.vertex(name),
                cell => graph.numbered_vertex(table.word(index, cell, Type::Int)?),
            }
        });
        graph.edge(from?, to?)?;
    }
    Ok(())
}
