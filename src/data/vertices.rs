//! Where a graph comes from a file, all other files call its processors as that one does.

use super::number::leading_int;
use super::table::Cell;
use crate::ir::{Column, Output, OutputShape, Rows, ToUsize, Type, Vertex, Word};

/// What starts a formula in a spreadsheet. An apostrophe before it keeps the cell text.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Numbers come first, by value, and then names.
pub(super) fn place_in_order(vertex: &Vertex) -> f64 {
    match vertex {
        Vertex::Int(number) => *number as f64,
        Vertex::Name(name) => number_in(name).unwrap_or(f64::INFINITY),
    }
}

pub(super) fn number_in(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// `3.0` and `3e+00` are the vertex `3`, as pandas and NumPy write it. `03` keeps its spelling.
pub(super) fn as_int(text: &str) -> Option<Word> {
    if let Some((number, len)) = leading_int(text.as_bytes())
        && len == text.len()
        && (len == 1 || !text.trim_start_matches('-').starts_with('0'))
    {
        return Some(number);
    }
    // Without a point or a sign, `12e3` is more likely a name in hexadecimal.
    let number = number_in(text).filter(|_| text.contains(['.', '+']))?;
    (number.fract() == 0.0 && number.abs() < 2f64.powi(53)).then_some(number as Word)
}

/// The id of the vertex in a cell.
pub(super) fn id_of(vertices: &[Vertex], cell: Cell) -> Option<Word> {
    let find = |wanted: Vertex| {
        let place = place_in_order(&wanted);
        let order =
            |it: &Vertex| place_in_order(it).total_cmp(&place).then_with(|| it.cmp(&wanted));
        vertices.binary_search_by(order).ok()
    };
    // A table keeps only the value of a number, which may have been spelt `03` or `1.50`.
    let by_value = |number: f64| {
        let first = vertices.partition_point(|it| place_in_order(it) < number);
        let is_it = |at| vertices.get(at).map(place_in_order) == Some(number);
        (is_it(first) && !is_it(first + 1)).then_some(first)
    };
    let id = match cell {
        Cell::Int(number) => find(Vertex::Int(number)).or_else(|| {
            by_value(number as f64).filter(|&id| matches!(vertices[id], Vertex::Name(_)))
        }),
        Cell::Float(number) => by_value(number),
        Cell::Text(text) => find(as_int(text).map_or(Vertex::Name(text.into()), Vertex::Int))
            .or_else(|| find(Vertex::Name(text.strip_prefix('\'')?.into()))),
    };
    id.map(|id| id as Word)
}

/// What the file calls the processor in a word, if that is a node.
pub fn vertex_in(vertices: &[Vertex], ty: Type, word: Word) -> Option<&Vertex> {
    vertices.get(word.to_usize()).filter(|_| ty == Type::Node)
}

/// An output's columns and rows. If it has a row for each processor, a first column says which.
pub fn beside_vertices(output: &Output, mut rows: Rows) -> (Vec<Column>, Rows) {
    let mut columns = output.columns.clone();
    if output.shape == OutputShape::Grid && columns.iter().all(|it| it.name != "vertex") {
        columns.insert(0, Column { name: "vertex".into(), ty: Type::Node });
        rows.columns.insert(0, (0..rows.len() as Word).collect());
    }
    (columns, rows)
}

/// For formats that hold only numbers. Unless every vertex is an int, they keep the ids.
pub(super) fn as_numbers(vertices: &[Vertex], columns: &[Column], rows: &Rows) -> Option<Rows> {
    let int = |vertex: &Vertex| if let Vertex::Int(number) = vertex { Some(*number) } else { None };
    let numbers: Vec<Word> = vertices.iter().map(int).collect::<Option<_>>()?;
    if numbers.is_empty() {
        return None;
    }
    let mut rows = rows.clone();
    for (_, words) in columns.iter().zip(&mut rows.columns).filter(|(it, _)| it.ty == Type::Node) {
        for word in words {
            *word = numbers.get(word.to_usize()).copied().unwrap_or(*word);
        }
    }
    Some(rows)
}

/// Appends a vertex as a cell of a text table, where it can be neither two cells nor a formula.
pub(super) fn write_cell(out: &mut Vec<u8>, vertex: &Vertex) {
    let mut text = vertex.to_string();
    if text.starts_with(FORMULA_STARTS) && number_in(&text).is_none() {
        text.insert(0, '\'');
    }
    if text.is_empty() || text.contains(|c: char| c.is_whitespace() || "\",;#%".contains(c)) {
        text = format!("\"{}\"", text.replace('"', "\"\""));
    }
    out.extend_from_slice(text.as_bytes());
}

pub(super) fn as_json(vertex: &Vertex) -> serde_json::Value {
    match vertex {
        Vertex::Int(number) => (*number).into(),
        Vertex::Name(name) => (**name).into(),
    }
}

pub(super) fn write_json(out: &mut Vec<u8>, vertex: &Vertex) {
    out.extend_from_slice(as_json(vertex).to_string().as_bytes());
}
