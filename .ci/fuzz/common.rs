//! What the targets share.

use meshlang::data::{Contents, Fields};
use meshlang::ir::{Column, Input, InputDefault, InputTarget, Program, QueueId, Topology, Type};
use meshlang::source::{Diagnostic, Sources};
use std::sync::LazyLock;

/// A 2×2 mesh with an input of each kind that binding treats differently.
static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    let input = |target, columns: &[(&str, Type)]| Input {
        name: "input".into(),
        span: Default::default(),
        columns: columns.iter().map(|&(name, ty)| Column { name: name.into(), ty }).collect(),
        target,
        default: InputDefault::Empty,
    };
    let (var, queue) = (|| InputTarget::Fields(Vec::new()), || InputTarget::Queue(QueueId(0)));
    let inputs = vec![
        input(var(), &[("key", Type::Int)]),
        input(var(), &[("x", Type::Float)]),
        input(queue(), &[("dest", Type::Node)]),
        input(queue(), &[("row", Type::Int), ("col", Type::Int), ("value", Type::Float)]),
        input(queue(), &[("r", Type::Int), ("g", Type::Int), ("a", Type::Bool)]),
    ];
    let topology = Topology { dims: vec![2, 2], ..Topology::default() };
    Program { topology, inputs, ..Program::default() }
});

/// Reads the bytes, as a file of this name, as each input in turn. Rows that are accepted must be as many as announced.
pub fn read_table(name: &str, bytes: &[u8]) {
    let Ok(contents) = Contents::of_file(name.as_ref(), bytes.into()) else { return };
    let program = &*PROGRAM;
    for input in &program.inputs {
        let fields = Fields::new(&input.name, &input.columns);
        let Ok(table) = contents.table(&fields) else { continue };
        if let Ok(rows) = table.rows(input, program) {
            let extent = table.extent(&fields).unwrap();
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
