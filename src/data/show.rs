//! Words, grids and counts as text.

use crate::ir::{Kind, Parameter, Program, Topology, Type, Word};

/// Machines that are not grids, and lists, are drawn this many to a line.
const LIST_WIDTH: usize = 16;
/// One crowded cell should not widen all the others.
const MAX_PADDING: usize = 12;

/// Appends a word as files hold it, JSON too. A float has the fewest digits that read back exactly.
#[inline(always)]
pub fn write_word(out: &mut Vec<u8>, ty: Type, word: Word) {
    match ty {
        Type::Bool => out.extend_from_slice(if word == 0 { b"false" } else { b"true" }),
        Type::Float => write_float(out, f64::from_bits(word as u64)),
        Type::Int | Type::Node | Type::Link => {
            let (mut text, start) = ([0; INT_BYTES], out.len());
            let len = put_int(&mut text, word);
            // A copy of fixed length needs no call.
            out.extend_from_slice(&text);
            out.truncate(start + len);
        }
    }
}

fn write_float(out: &mut Vec<u8>, value: f64) {
    serde_json::to_writer(out, &value).expect("a Vec takes all that is written");
}

/// Room for any int and one more byte.
pub const INT_BYTES: usize = 24;

/// Writes an int at the start of `out`, and nonsense after it. Returns its length.
///
/// It takes eight digits at a time, since large files are mostly short ints.
#[inline(always)]
pub fn put_int(out: &mut [u8; INT_BYTES], word: Word) -> usize {
    const EIGHT: u64 = 100_000_000;
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    let mut put_short = |value: u64| {
        let digits = eight_digits(value);
        // A zero keeps its last digit.
        let unused = (digits | 1 << 56).trailing_zeros() / 8;
        out[..8].copy_from_slice(&((digits | ZEROS) >> (8 * unused)).to_le_bytes());
        8 - unused as usize
    };
    match word as u64 {
        value @ ..EIGHT => put_short(value),
        value if value < EIGHT * EIGHT => {
            let len = put_short(value / EIGHT);
            out[len..][..8].copy_from_slice(&(eight_digits(value % EIGHT) | ZEROS).to_le_bytes());
            len + 8
        }
        _ => {
            let mut buffer = itoa::Buffer::new();
            let text = buffer.format(word).as_bytes();
            out[..text.len()].copy_from_slice(text);
            text.len()
        }
    }
}

/// A digit in each byte, the first in the lowest.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    static THREE_DIGITS: [u32; 1000] = {
        let (mut table, mut value) = ([0; 1000], 0);
        while value < 1000 {
            table[value as usize] = (value / 100) | (value / 10 % 10) << 8 | (value % 10) << 16;
            value += 1;
        }
        table
    };
    let digits = |part: u32| u64::from(THREE_DIGITS[part as usize]);
    let (millions, thousands) = (value as u32 / 1_000_000, value as u32 / 1000);
    digits(millions) >> 8
        | digits(thousands - 1000 * millions) << 16
        | digits(value as u32 % 1000) << 40
}

pub fn show_word(ty: Type, word: Word) -> String {
    let mut out = Vec::new();
    write_word(&mut out, ty, word);
    String::from_utf8_lossy(&out).into_owned()
}

/// A parameter's value as `-p` takes it.
pub fn show_parameter(value: &Parameter) -> String {
    match value {
        Parameter::Bool(value) => value.to_string(),
        Parameter::Int(value) => value.to_string(),
        Parameter::Float(value) => show_word(Type::Float, value.to_bits() as Word),
        Parameter::Text(text) => text.clone(),
    }
}

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `8×8`.
pub fn show_dims(dims: &[usize]) -> String {
    dims.iter().map(ToString::to_string).collect::<Vec<_>>().join("×")
}

/// `8×8 mesh`, `hypercube of 64 processors`.
pub fn describe_machine(topology: &Topology) -> String {
    match topology.kind {
        Kind::Grid { .. } if topology.dims.len() > 1 => {
            format!("{} {}", show_dims(&topology.dims), topology.name())
        }
        Kind::Complete => format!("complete graph of {}", counted(topology.size(), "processor")),
        _ => format!("{} of {}", topology.name(), counted(topology.size(), "processor")),
    }
}

/// `greedy: 8×8 mesh, n=8, seed 0`.
pub fn describe_run(program: &Program, seed: u64) -> String {
    let params = program.params.iter();
    let params: String =
        params.map(|(name, value)| format!(", {name}={}", show_parameter(value))).collect();
    format!("{}: {}{params}, seed {seed}", program.name, describe_machine(&program.topology))
}

/// One cell per processor, laid out as the machine is; an empty cell shows as a dot. The planes of
/// a grid with more than two dimensions follow one another with a blank line between.
pub fn draw_grid(topology: &Topology, cells: &[String]) -> String {
    match topology.plane() {
        Some([rows, columns]) => draw(cells, columns, rows),
        None => draw_list(cells),
    }
}

pub fn draw_list(cells: &[String]) -> String {
    draw(cells, LIST_WIDTH, usize::MAX)
}

fn draw(cells: &[String], columns: usize, rows_per_plane: usize) -> String {
    let width = cells.iter().map(String::len).filter(|&len| len <= MAX_PADDING).max().unwrap_or(1);
    let mut picture = String::new();
    for (index, row) in cells.chunks(columns).enumerate() {
        if index > 0 && index % rows_per_plane == 0 {
            picture.push('\n');
        }
        let padded =
            |cell: &String| format!("{:>width$}", if cell.is_empty() { "." } else { cell });
        picture += &row.iter().map(padded).collect::<Vec<_>>().join(" ");
        picture.push('\n');
    }
    picture
}

/// `` `a`, `b` ``.
pub fn quoted(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
