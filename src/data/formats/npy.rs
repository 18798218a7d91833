//! NumPy's `.npy`: arrays of ints, floats or bools, and structured arrays of them.

use super::{Sheet, write_rows};
use crate::data::table::{Cell, Header, Kind, Table};
use crate::ir::{Column, Type};
use crate::source::Diagnostic;
use serde::Deserialize;
use std::io::{self, Write};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// Room for a structured array of the widest row.
const MAX_HEADER_BYTES: usize = 1 << 22;

/// What an array's file says of its data.
#[derive(Deserialize)]
struct Description {
    descr: Element,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// Types are written as `<i8` is: the byte order, the kind and the size.
#[derive(Deserialize)]
#[serde(untagged)]
enum Element {
    Plain(String),
    /// Names and types.
    Structured(Vec<(String, String)>),
    /// With arrays or records as fields.
    Nested(serde::de::IgnoredAny),
}

#[derive(Clone, Copy)]
struct Scalar {
    kind: char,
    bytes: usize,
    big_endian: bool,
}

pub fn read(table: &mut Table, bytes: &[u8]) -> Result<(), Diagnostic> {
    let Some((Description { descr, fortran_order, shape }, data)) = split(bytes) else {
        return Err(table.error("it is not a NumPy array file").hint("write it with numpy.save"));
    };
    let (names, types): (Vec<String>, Vec<String>) = match descr {
        Element::Plain(ty) => (Vec::new(), vec![ty]),
        Element::Structured(fields) if !fields.is_empty() => fields.into_iter().unzip(),
        _ => (Vec::new(), vec![String::new()]),
    };
    let scalar = |ty: &String| {
        Scalar::of(ty).ok_or_else(|| {
            let fact = "its elements are not ints, bools, or floats of 32 or 64 bits";
            table.error(fact).hint(conversion(ty))
        })
    };
    let scalars: Vec<Scalar> = types.iter().map(scalar).collect::<Result<_, _>>()?;
    let items = shape.iter().fold(1usize, |items, &side| items.saturating_mul(side));
    table.allow(items.saturating_mul(scalars.len()))?;
    // An array without items may claim any sides.
    table.allow(shape.iter().copied().max().unwrap_or(0))?;
    let item_bytes: usize = scalars.iter().map(|scalar| scalar.bytes).sum();
    let needed = items * item_bytes;
    if data.len() != needed {
        return Err(table
            .error(format!(
                "it holds {} bytes of data, where its header needs {needed}",
                data.len()
            ))
            .hint("it is cut off or damaged; save it again"));
    }
    if types.iter().all(|ty| ty == "<i8") {
        table.push_ints(data.as_chunks().0.iter().map(|&int| i64::from_le_bytes(int)));
    } else if types.iter().all(|ty| ty == "<i4") {
        table.push_ints(data.as_chunks().0.iter().map(|&int| i32::from_le_bytes(int).into()));
    } else {
        for mut item in data.chunks_exact(item_bytes) {
            for scalar in &scalars {
                scalar.push(item.split_off(..scalar.bytes).unwrap_or_default(), table);
            }
        }
    }
    if fortran_order {
        let fields = scalars.len();
        table.reorder(|index| fortran_index(index / fields, &shape) * fields + index % fields);
    }
    if names.is_empty() {
        table.width = shape.iter().skip(1).last().copied().unwrap_or(1).max(1);
        table.kind = if shape.len() == 2 { Kind::Array } else { Kind::Plain };
    } else {
        table.width = names.len();
        table.header = Some(Header { names, line: 0 });
    }
    table.shape = Some(shape).filter(|shape| !shape.is_empty());
    Ok(())
}

/// The text in an array of one string of ASCII.
pub fn text(bytes: &[u8]) -> Option<String> {
    let (_, data) = split(bytes)?;
    Some(data.iter().filter(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect())
}

/// The header, and the data after it.
fn split(bytes: &[u8]) -> Option<(Description, &[u8])> {
    let (len, rest) = match *bytes.strip_prefix(MAGIC)? {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(len as usize)?;
    if header.len() > MAX_HEADER_BYTES {
        return None;
    }
    let json = python_to_json(&String::from_utf8_lossy(header));
    Some((serde_json::from_str(&json).ok()?, data))
}

/// The header is a Python literal, which is JSON but for its spelling.
fn python_to_json(literal: &str) -> String {
    let mut json = String::new();
    let mut quoted = false;
    for c in literal.chars() {
        match c {
            '\'' | '"' => {
                quoted = !quoted;
                json.push('"');
            }
            _ if quoted => json.push(c),
            '(' => json.push('['),
            ')' | ']' | '}' => {
                json.truncate(json.trim_end_matches(',').len());
                json.push(if c == '}' { c } else { ']' });
            }
            // Python 2 ends a long int with an `L`.
            ' ' | 'L' => {}
            _ => json.push(c.to_ascii_lowercase()),
        }
    }
    json
}

/// How to turn an array of this type into one that can be read, without losing its values.
fn conversion(ty: &str) -> &'static str {
    match ty.chars().nth(1) {
        Some('f') => "convert the array first, as in a.astype(\"float64\")",
        Some('c') => "save the two parts as columns, as in numpy.column_stack([a.real, a.imag])",
        _ => {
            "make it an array of numbers first, as in a.astype(\"float64\") or a.astype(\"int64\")"
        }
    }
}

/// Where column-major order keeps the item that is at `index` in row-major order.
fn fortran_index(mut index: usize, shape: &[usize]) -> usize {
    shape.iter().rev().fold(0, |place, &side| {
        let coordinate = index % side;
        index /= side;
        place * side + coordinate
    })
}

impl Scalar {
    fn of(ty: &str) -> Option<Self> {
        let mut chars = ty.chars();
        let big_endian = chars.next()? == '>';
        let kind = chars.next()?;
        let bytes = chars.as_str().parse().ok()?;
        let known = matches!((kind, bytes), ('b' | 'i' | 'u', 1..=8) | ('f', 4 | 8));
        known.then_some(Self { kind, bytes, big_endian })
    }

    #[inline]
    fn push(self, bytes: &[u8], table: &mut Table) {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match self.big_endian {
            true => bytes.iter().fold(0, shift_in),
            false => bytes.iter().rev().fold(0, shift_in),
        };
        let spare = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            ('f', 4) => table.push(Cell::Float(f32::from_bits(bits as u32).into())),
            ('f', _) => table.push(Cell::Float(f64::from_bits(bits))),
            ('i', _) => table.push(Cell::Int((bits << spare) as i64 >> spare)),
            _ if i64::try_from(bits).is_ok() => table.push(Cell::Int(bits as i64)),
            _ => table.push(Cell::Text(&bits.to_string())),
        }
    }
}

/// One column is a plain array, and several are a structured one.
pub fn write(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let dtype = |column: &Column| match column.ty {
        Type::Float => "'<f8'",
        Type::Bool => "'|b1'",
        Type::Int | Type::Node | Type::Link => "'<i8'",
    };
    let field = |column: &Column| format!("('{}', {}), ", column.name, dtype(column));
    let descr = match sheet.columns {
        [column] => dtype(column).to_string(),
        columns => format!("[{}]", columns.iter().map(field).collect::<String>()),
    };
    let rows = [sheet.rows.len()];
    let shape = sheet.shape.filter(|shape| shape.iter().product::<usize>() == rows[0]);
    let shape: String = shape.unwrap_or(&rows).iter().map(|side| format!("{side},")).collect();
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}");
    // Version 1 has a length of two bytes and Latin-1 text; version 3 has four and UTF-8.
    let (version, length_bytes) =
        if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    let mut head = [MAGIC, &[version, 0]].concat();
    let start = head.len() + length_bytes;
    let end = (start + text.len() + 1).next_multiple_of(64);
    head.extend(&(end - start).to_le_bytes()[..length_bytes]);
    head.extend(text.bytes());
    head.resize(end - 1, b' ');
    head.push(b'\n');
    write_rows(out, &head, rows[0], |buffer, row| {
        for (column, words) in sheet.columns.iter().zip(&sheet.rows.columns) {
            match column.ty {
                Type::Bool => buffer.push(words[row] as u8),
                _ => buffer.extend_from_slice(&words[row].to_le_bytes()),
            }
        }
    })
}
