//! Input files, output files and patterns.

mod assumptions;
mod commands;
mod edges;
mod formats;
mod patterns;
mod tables;
mod text;

use meshlang::data::Contents;
use meshlang::ir::Rows;
use meshlang::session::{Error, InputFile, Script};
use std::sync::Arc;

const KEYS: &str = "param n = sqrt_ceil(input_rows ?? 4)\nmachine mesh(n, n)\ninput var key: int";
const FLOATS: &str = "machine mesh(input_rows ?? 4)\ninput var x: float";
const PAIRS: &str = "machine mesh(input_rows ?? 4)
record Row { key: int, value: int }
input var r: Row";
const PACKETS: &str = "param n = sqrt_ceil(input_rows ?? 4)
machine mesh(n, n)
record Packet { dest: node }
input queue q: Packet";
const ENTRIES: &str = "machine mesh(4)
record Entry { row: int, col: int, value: int }
input queue matrix: Entry";

/// The rows that the program's one input gets from a file of this name.
fn load(program: &str, name: &str, contents: impl AsRef<[u8]>) -> Result<Rows, Error> {
    let contents = Arc::new(Contents::of_file(name.as_ref(), contents.as_ref().into())?);
    let script = Script::from_text("test", program)?;
    let compiled = script.compile(&[], &[InputFile { name: None, contents }])?;
    Ok(compiled.inputs(None, 0)?.remove(0).unwrap())
}

#[track_caller]
fn columns(program: &str, name: &str, contents: impl AsRef<[u8]>) -> Vec<Vec<i64>> {
    let shown = String::from_utf8_lossy(contents.as_ref()).into_owned();
    load(program, name, contents).unwrap_or_else(|error| panic!("{shown:?}\n{error}")).columns
}

#[track_caller]
fn assert_refused(program: &str, name: &str, contents: impl AsRef<[u8]>, fact: &str) {
    let shown = String::from_utf8_lossy(contents.as_ref()).into_owned();
    match load(program, name, contents) {
        Ok(rows) => panic!("{shown:?} was read as {rows:?}"),
        Err(error) => assert!(error.message().contains(fact), "{shown:?}\n{error}"),
    }
}

fn bits(floats: &[f64]) -> Vec<i64> {
    floats.iter().map(|float| float.to_bits() as i64).collect()
}
