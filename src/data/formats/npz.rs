//! NumPy's `.npz`: a zip archive of named arrays. SciPy keeps a sparse matrix in one.

use super::{Sheet, npy};
use crate::data::contents::MAX_FILE_BYTES;
use crate::data::table::{Cell, Header, Table, excerpt};
use crate::data::{Fields, counted, inflate};
use crate::ir::{Rows, Word};
use crate::source::Diagnostic;
use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};
use std::io::{self, Write};

pub const MAGIC: &[u8] = b"PK\x03\x04";

/// The `.npy` files in an archive, by the arrays' names.
type Arrays = indexmap::IndexMap<String, Vec<u8>>;

/// The table is a sparse matrix, the only array, the array that is named as the input, or else has
/// each array as a column.
pub fn read(table: &mut Table, bytes: &[u8], fields: &Fields) -> Result<(), Diagnostic> {
    let arrays = unzip(table, bytes)?;
    if let (Some(format), true) = (arrays.get("format"), arrays.contains_key("shape")) {
        return read_sparse(table, &arrays, &npy::text(format).unwrap_or_default());
    }
    let places_rows = arrays.keys().any(|name| fields.role(name).is_some() && !fields.has(name));
    let is_one_field = fields.columns.len() > 1 && fields.has(fields.input);
    let own = arrays.get(fields.input).filter(|_| !places_rows && !is_one_field);
    if let Some(array) = own.or(arrays.values().next().filter(|_| arrays.len() == 1)) {
        return npy::read(table, array);
    }
    if !arrays.keys().any(|name| fields.has(name)) {
        let names: Vec<_> = arrays.keys().take(10).map(|name| excerpt(name)).collect();
        let hint =
            format!("name one `{}`, or give one for each of {}", fields.input, fields.listed());
        return Err(table.error(format!("its arrays are {}", names.join(", "))).hint(hint));
    }
    read_columns(table, &arrays)
}

fn unzip(table: &Table, bytes: &[u8]) -> Result<Arrays, Diagnostic> {
    let damaged =
        |_| table.error("it is not a whole zip archive").hint("write it again with numpy.savez");
    let archive = ZipArchive::from_slice(bytes).map_err(damaged)?;
    let mut entries = archive.entries();
    let mut arrays = Arrays::new();
    let mut room = MAX_FILE_BYTES;
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        let path = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        let Some(name) = path.strip_suffix(".npy") else { continue };
        let member = archive.get_entry(entry.wayfinder()).map_err(damaged)?;
        let array = if entry.compression_method() == CompressionMethod::DEFLATE {
            inflate(
                table.name(),
                member.verifying_reader(DeflateDecoder::new(member.data())),
                room,
            )?
        } else {
            inflate(table.name(), member.verifying_reader(member.data()), room)?
        };
        room -= array.len() as u64;
        arrays.insert(name.into(), array);
    }
    if arrays.is_empty() {
        return Err(table
            .error("it is a workbook or an archive, and holds no NumPy array")
            .hint("save the table as CSV"));
    }
    Ok(arrays)
}

/// One array of the archive, which must be of plain numbers.
fn member(table: &Table, arrays: &Arrays, name: &str) -> Result<Table, Diagnostic> {
    let mut array = Table::named(&format!("{}, array {}", table.name(), excerpt(name)));
    let bytes = arrays.get(name).ok_or_else(|| array.error("it is missing").hint(SAVE_AGAIN))?;
    npy::read(&mut array, bytes)?;
    if array.header.is_some() {
        return Err(array.error("it has fields of its own").hint("save it alone, with numpy.save"));
    }
    Ok(array)
}

fn read_columns(table: &mut Table, arrays: &Arrays) -> Result<(), Diagnostic> {
    let mut columns: Vec<Table> = Vec::new();
    for name in arrays.keys() {
        let column = member(table, arrays, name)?;
        if let Some(first) = columns.first().filter(|first| first.shape != column.shape) {
            let fact = format!(
                "its shape differs from that of the first, with {}",
                counted(first.len(), "value")
            );
            return Err(column.error(fact).hint("give every column the same shape"));
        }
        table.allow(column.len().saturating_mul(arrays.len()))?;
        columns.push(column);
    }
    for row in 0..columns[0].len() {
        for column in &columns {
            table.push(column.cell(row));
        }
    }
    table.width = columns.len();
    table.header = Some(Header { names: arrays.keys().cloned().collect(), line: 0 });
    table.shape = columns[0].shape.clone();
    Ok(())
}

const SAVE_AGAIN: &str = "write it with scipy.sparse.save_npz(FILE, a.tocsr())";

fn read_sparse(table: &mut Table, arrays: &Arrays, format: &str) -> Result<(), Diagnostic> {
    let damaged = || table.error("its indices do not fit its shape and values").hint(SAVE_AGAIN);
    let indices = |name: &str| {
        let array = member(table, arrays, name)?;
        let index = |at| match array.cell(at) {
            Cell::Int(index) => usize::try_from(index).ok(),
            _ => None,
        };
        (0..array.len()).map(index).collect::<Option<Vec<usize>>>().ok_or_else(damaged)
    };
    let values = member(table, arrays, "data")?;
    let compressed = || expand(&indices("indptr")?, values.len()).ok_or_else(damaged);
    let (rows, columns) = match format {
        "csr" => (compressed()?, indices("indices")?),
        "csc" => (indices("indices")?, compressed()?),
        "coo" => (indices("row")?, indices("col")?),
        _ => {
            let fact = format!("{} matrices cannot be read", excerpt(format));
            return Err(table.error(fact).hint(SAVE_AGAIN));
        }
    };
    let shape = indices("shape")?;
    let fits = |indices: &[usize], side: usize| {
        indices.len() == values.len() && indices.iter().all(|&index| index < side)
    };
    if !matches!(shape[..], [height, width] if fits(&rows, height) && fits(&columns, width)) {
        return Err(damaged());
    }
    table.allow(shape[0].max(shape[1]).max(3 * values.len()))?;
    table.make_sparse();
    table.shape = Some(shape);
    for entry in 0..values.len() {
        table.push(Cell::Int(rows[entry] as Word));
        table.push(Cell::Int(columns[entry] as Word));
        table.push(values.cell(entry));
    }
    Ok(())
}

/// For each of `len` entries its row, given the entry at which each row starts.
fn expand(starts: &[usize], len: usize) -> Option<Vec<usize>> {
    if starts.first() != Some(&0) || starts.last() != Some(&len) || !starts.is_sorted() {
        return None;
    }
    let mut rows = Vec::with_capacity(len);
    for (row, &end) in starts[1..].iter().enumerate() {
        rows.resize(end, row);
    }
    Some(rows)
}

/// An array for each column, under the column's name.
pub fn write(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let mut archive = ZipArchiveWriter::new(io::BufWriter::new(out));
    for (column, words) in sheet.columns.iter().zip(&sheet.rows.columns) {
        let name = format!("{}.npy", column.name);
        let file = archive.new_file(name.as_str()).compression_method(CompressionMethod::DEFLATE);
        let (mut entry, checksum) = file.start().map_err(as_io)?;
        let mut array = checksum.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        let rows = Rows { columns: vec![words.clone()], sources: None };
        npy::write(
            Sheet { columns: std::slice::from_ref(column), rows: &rows, ..sheet },
            &mut array,
        )?;
        let (encoder, descriptor) = array.finish().map_err(as_io)?;
        encoder.finish()?;
        entry.finish(descriptor).map_err(as_io)?;
    }
    archive.finish().map_err(as_io)?.flush()
}

/// Keeps the cause, such as a full disk, for the message.
fn as_io(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error,
        other => io::Error::other(other.to_string()),
    }
}
