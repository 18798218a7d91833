//! An output in the shape that its file should have.

use super::Error;
use crate::check::InputShape;
use crate::data::{self, Format, Sheet};
use crate::ir::{Output, OutputShape, Program, Rows};
use crate::machine::Machine;
use indexmap::IndexMap;
use std::io::Write;

/// `given` are the inputs that had files, and `name` is what messages call `file`.
pub fn write_output(
    machine: &Machine,
    given: &IndexMap<String, InputShape>,
    output: &Output,
    format: Format,
    name: &str,
    file: &mut dyn Write,
) -> Result<(), Error> {
    let program = machine.program();
    let rows = machine.output(output);
    let rows = rows.map_err(|fault| Error::wrong(vec![fault.diagnostic], &program.sources))?;
    let own = match format {
        Format::Png if output.shape == OutputShape::Grid => Some(&program.topology.dims[..]),
        Format::MatrixMarket => matrix_given(program, given, output, &rows),
        _ => None,
    };
    let shape = own.filter(|_| output.size.is_none()).or(array_shape(program, given, output));
    let labelled = output.shape == OutputShape::Packets;
    let vertices = program.topology.vertices();
    let (columns, rows) = match format.is_text() && !vertices.is_empty() {
        true => data::beside_vertices(output, rows),
        false => (output.columns.clone(), rows),
    };
    let labelled = labelled || columns.len() > output.columns.len();
    let sheet = Sheet { columns: &columns, rows: &rows, shape, labelled, vertices };
    Ok(format.write(sheet, name, file)?)
}

/// An array comes out flat, unless it states a shape or an input went in as the grid.
pub fn array_shape<'p>(
    program: &'p Program,
    given: &IndexMap<String, InputShape>,
    output: &'p Output,
) -> Option<&'p [usize]> {
    let grid = &program.topology.dims[..];
    let as_grid = output.shape == OutputShape::Grid && given.values().any(|it| it.dims == grid);
    output.size.as_ref().map(|size| &size[..]).or(as_grid.then_some(grid))
}

/// A sparse matrix's last rows and columns may be empty, so its entries do not show its shape.
/// This is the shape of the first matrix that was read in which they fit.
fn matrix_given<'g>(
    program: &Program,
    given: &'g IndexMap<String, InputShape>,
    output: &Output,
    rows: &Rows,
) -> Option<&'g [usize]> {
    let [row, col, _] = data::entry_columns(&output.columns)?;
    let matrices = program.inputs.iter().filter(|it| data::entry_columns(&it.columns).is_some());
    let mut shapes = matrices.filter_map(|input| Some(&given.get(&input.name)?.dims[..]));
    let fits = |column: usize, side: usize| rows.columns[column].iter().all(|&it| it < side as i64);
    shapes.find(|shape| matches!(**shape, [height, width] if fits(row, height) && fits(col, width)))
}
