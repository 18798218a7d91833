//! What the targets share.

use meshlang::data::{Format, Table};
use meshlang::session::{Compiled, Script};
use meshlang::source::{Diagnostic, Sources};
use std::sync::LazyLock;

/// An input of each kind that binding treats differently.
const INPUTS: &str = "machine mesh(2, 2)
record Packet { dest: node }
record Entry { row: int, col: int, value: float }
record Pixel { r: int, g: int, b: int, a: bool }
input var key: int
input var x: float
input queue q: Packet
input queue matrix: Entry
input queue image: Pixel";

static COMPILED: LazyLock<Compiled> =
    LazyLock::new(|| Script::from_text("inputs", INPUTS).unwrap().compile(&[], &[]).unwrap());

/// Reads the bytes as each input in turn. Rows that are accepted must be as many as announced.
pub fn read_table(format: Format, bytes: &[u8]) {
    let Ok(table) = Table::parse("file", format, bytes) else { return };
    let program = COMPILED.program();
    for input in &program.inputs {
        if let Ok(rows) = table.rows(input, program) {
            let extent = table.extent(&input.name, &input.columns).unwrap();
            assert_eq!(rows.columns.len(), input.columns.len());
            assert!(rows.columns.iter().all(|column| column.len() == extent.rows));
        }
    }
}

/// An error must be one that can be shown.
pub fn render(diagnostic: &Diagnostic, text: &str) {
    let mut sources = Sources::default();
    sources.add("file", text);
    diagnostic.render(&sources, false);
}
