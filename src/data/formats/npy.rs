//! NumPy's `.npy`: arrays of ints, floats or bools, and structured arrays of them.

use super::{Sheet, write_rows};
use crate::data::table::{Cell, Header, Table};
use crate::ir::{Column, Type};
use crate::source::Diagnostic;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::io::{self, Write};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit on a header that it reads.
const MAX_HEADER_BYTES: usize = 10_000;
/// A structured array needs three levels, and the header's parser slows exponentially with more.
const MAX_HEADER_NESTING: i32 = 4;

#[derive(Clone, Copy)]
struct Scalar {
    kind: TypeChar,
    bytes: usize,
    big_endian: bool,
}

pub fn read(table: &mut Table, bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut data = bytes;
    let header = has_sane_header(bytes).then(|| NpyHeader::from_reader(&mut data).ok()).flatten();
    let header = header.ok_or_else(|| {
        table.error("it is not a NumPy array file").hint("write it with numpy.save")
    })?;
    let (names, dtypes) = match header.dtype() {
        DType::Record(fields) => fields.into_iter().map(|it| (it.name, it.dtype)).unzip(),
        plain => (Vec::new(), vec![plain]),
    };
    let scalars: Option<Vec<_>> = dtypes.iter().map(Scalar::of).collect();
    let scalars = scalars.filter(|scalars| !scalars.is_empty()).ok_or_else(|| {
        table
            .error("its elements are not ints, bools, or floats of 32 or 64 bits")
            .hint("convert the array first, as in a.astype(\"int64\")")
    })?;
    let shape: Vec<usize> = header.shape().iter().map(|&side| side as usize).collect();
    let items = shape.iter().fold(1usize, |items, &side| items.saturating_mul(side));
    table.allow(items.saturating_mul(scalars.len()))?;
    let item_bytes: usize = scalars.iter().map(|scalar| scalar.bytes).sum();
    if data.len() != items * item_bytes {
        let (found, needed) = (data.len(), items * item_bytes);
        return Err(table
            .error(format!("it holds {found} bytes of data, where its header needs {needed}"))
            .hint("it is cut off or damaged; save it again"));
    }
    for mut item in data.chunks_exact(item_bytes) {
        for scalar in &scalars {
            scalar.push(item.split_off(..scalar.bytes).unwrap_or_default(), table);
        }
    }
    if header.order() == Order::Fortran {
        let fields = scalars.len();
        table.reorder(|index| fortran_index(index / fields, &shape) * fields + index % fields);
    }
    if names.is_empty() {
        table.width = shape.iter().skip(1).last().copied().unwrap_or(1).max(1);
    } else {
        table.width = names.len();
        table.header = Some(Header { names, line: 0, optional: false });
    }
    table.shape = Some(shape).filter(|shape| !shape.is_empty());
    Ok(())
}

/// npyz trusts the header's length and nesting, so they are checked first.
fn has_sane_header(bytes: &[u8]) -> bool {
    let (len, rest) = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => (u32::from_le_bytes([a, b, 0, 0]), rest),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return false,
    };
    let Some(text) = rest.get(..len as usize).filter(|it| it.len() <= MAX_HEADER_BYTES) else {
        return false;
    };
    let (mut depth, mut quoted) = (0, false);
    text.iter().all(|byte| {
        match byte {
            b'"' | b'\\' => return false,
            b'\'' => quoted = !quoted,
            b'(' | b'[' | b'{' if !quoted => depth += 1,
            b')' | b']' | b'}' if !quoted => depth -= 1,
            _ => {}
        }
        (0..=MAX_HEADER_NESTING).contains(&depth)
    })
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
    fn of(dtype: &DType) -> Option<Self> {
        let DType::Plain(ty) = dtype else { return None };
        let (kind, bytes) = (ty.type_char(), ty.num_bytes()?);
        let known = matches!(
            (kind, bytes),
            (TypeChar::Bool | TypeChar::Int | TypeChar::Uint, 1..=8) | (TypeChar::Float, 4 | 8)
        );
        known.then_some(Self { kind, bytes, big_endian: ty.endianness() == Endianness::Big })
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
            (TypeChar::Float, 4) => table.push(Cell::Float(f32::from_bits(bits as u32).into())),
            (TypeChar::Float, _) => table.push(Cell::Float(f64::from_bits(bits))),
            (TypeChar::Int, _) => table.push(Cell::Int((bits << spare) as i64 >> spare)),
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
