//! The file formats, each with its reader and its writer.

pub(super) mod image;
mod json;
mod matrix_market;
mod npy;
mod npz;
pub(super) mod text;

use super::number::leading_int;
use super::table::Table;
use super::{Fields, decode, unpacked_name};
#[cfg(feature = "tools")]
use super::{OutputFile, written};
use crate::ir::{Column, Rows, Vertex, Word};
use crate::source::Diagnostic;
use std::io::{self, Write};
use std::path::Path;

/// The fields of a matrix's entry.
pub(super) const ENTRY_FIELDS: [&str; 3] = ["row", "col", "value"];

/// Kinds of file that are not written here. Text under such a name would be taken for one.
const FOREIGN_EXTENSIONS: &str = "7z arrow avro bmp bz2 db doc docx dot dta feather gif graphml gz \
    h5 hdf hdf5 htm html jpeg jpg mat nc numbers ods orc parquet pbm pdf pgm pickle pkl ppm pq pt \
    rda rdata rds sav sqlite svg tar tgz tif tiff toml webp xls xlsb xlsm xlsx xml xz yaml yml zip zst";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Tsv,
    Json,
    JsonLines,
    Npy,
    Npz,
    MatrixMarket,
    Png,
}

/// Rows to write, and what is known of them.
#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    pub columns: &'a [Column],
    pub rows: &'a Rows,
    /// The dimensions of the image, array or matrix that the rows make.
    pub shape: Option<&'a [usize]>,
    /// Whether the columns are not just a declared record's, so that even plain text names them.
    pub labelled: bool,
    /// What nodes are called, unless by their ids.
    pub vertices: &'a [Vertex],
}

impl Format {
    /// The format in which to write the file at `path`.
    pub fn of_output(path: &Path) -> Result<Self, Diagnostic> {
        let extension = extension(path);
        if FOREIGN_EXTENSIONS.split_whitespace().any(|foreign| foreign == extension) {
            let fact =
                format!("cannot write {}: a table cannot be a .{extension} file", path.display());
            return Err(Diagnostic::new(fact).hint(
                "write .csv, which spreadsheets open; or .txt, .tsv, .json, .jsonl, .npy, .npz, \
                 .mtx or .png",
            ));
        }
        Ok(Self::of_extension(&extension))
    }

    /// A pipe has no extension, and a Matrix Market file read as text would seem to make sense.
    pub(super) fn of_input(path: &Path, bytes: &[u8]) -> Self {
        let named = Self::of_extension(&extension(path));
        match named {
            Self::Text if bytes.starts_with(npy::MAGIC) => return Self::Npy,
            Self::Text if bytes.starts_with(npz::MAGIC) => return Self::Npz,
            Self::Text if bytes.starts_with(image::MAGIC) => return Self::Png,
            Self::Text | Self::Csv | Self::Tsv | Self::Json | Self::JsonLines => {}
            _ => return named,
        }
        // A table of numbers need not be decoded to tell that it is none of these.
        if bytes.first().is_some_and(u8::is_ascii_alphanumeric) {
            return named;
        }
        let text = decode(bytes);
        match named {
            _ if matrix_market::has_banner(&text) => Self::MatrixMarket,
            Self::Text | Self::Json if json::is_lines(&text) => Self::JsonLines,
            Self::Text if json::starts_with_a_document(&text) => Self::Json,
            Self::JsonLines if json::is_one_array(&text) => Self::Json,
            _ => named,
        }
    }

    fn of_extension(extension: &str) -> Self {
        match extension {
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "mtx" => Self::MatrixMarket,
            "png" => Self::Png,
            _ => Self::Text,
        }
    }

    pub(super) fn read(
        self,
        table: &mut Table,
        bytes: &[u8],
        fields: &Fields,
    ) -> Result<(), Diagnostic> {
        match self {
            Self::Text | Self::Csv | Self::Tsv => text::read(table, &decode(bytes), fields),
            Self::Json => json::read(table, &decode(bytes), false),
            Self::JsonLines => json::read(table, &decode(bytes), true),
            Self::MatrixMarket => matrix_market::read(table, &decode(bytes)),
            Self::Npy => npy::read(table, bytes),
            Self::Npz => npz::read(table, bytes, fields),
            Self::Png => image::read(table, bytes, fields),
        }
    }

    /// Whether its cells can hold names.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Csv | Self::Tsv | Self::Json | Self::JsonLines)
    }

    /// Writes the sheet to `file`, which messages call `name`.
    #[cfg(feature = "tools")]
    pub fn write(self, sheet: Sheet, name: &str, file: &mut dyn Write) -> Result<(), Diagnostic> {
        let numbered = match self.is_text() {
            true => None,
            false => super::vertices::as_numbers(sheet.vertices, sheet.columns, sheet.rows),
        };
        let sheet = Sheet { rows: numbered.as_ref().unwrap_or(sheet.rows), ..sheet };
        let result = match self {
            Self::Text => text::write(sheet, b' ', file),
            Self::Csv => text::write(sheet, b',', file),
            Self::Tsv => text::write(sheet, b'\t', file),
            Self::Json => json::write(sheet, file),
            Self::JsonLines => json::write_lines(sheet, file),
            Self::MatrixMarket => matrix_market::write(sheet, file),
            Self::Npy => npy::write(sheet, file),
            Self::Npz => npz::write(sheet, file),
            Self::Png => {
                let png = image::encode(sheet).map_err(|mut diagnostic| {
                    diagnostic.message = format!("cannot write {name}: {}", diagnostic.message);
                    diagnostic
                })?;
                file.write_all(&png)
            }
        };
        written(name, result)
    }
}

/// Which of these columns are a matrix entry's `row`, `col` and `value`.
pub fn entry_columns(columns: &[Column]) -> Option<[usize; 3]> {
    let [row, col, value] = ENTRY_FIELDS.map(|name| columns.iter().position(|it| it.name == name));
    Some([row?, col?, value?])
}

/// In lower case, and of the file inside if it is compressed.
fn extension(path: &Path) -> String {
    unpacked_name(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Replaces the file at `path` with the sheet, in the format of its extension.
#[cfg(feature = "tools")]
pub fn write_table(path: &Path, sheet: Sheet) -> Result<(), Diagnostic> {
    let format = Format::of_output(path)?;
    let mut file = OutputFile::create_packed(path)?;
    let name = file.name().to_string();
    format.write(sheet, &name, &mut file)?;
    file.commit()
}

/// Writes `head`, then what `row` appends for each of `rows` rows, a chunk at a time.
fn write_rows(
    out: &mut dyn Write,
    head: &[u8],
    rows: usize,
    mut row: impl FnMut(&mut Vec<u8>, usize),
) -> io::Result<()> {
    const CHUNK_BYTES: usize = 1 << 17;
    let mut buffer = head.to_vec();
    for index in 0..rows {
        row(&mut buffer, index);
        if buffer.len() >= CHUNK_BYTES {
            out.write_all(&buffer)?;
            buffer.clear();
        }
    }
    out.write_all(&buffer)
}

/// Lines as any system ends them, numbered from 1.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    number: u32,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, number: 0 }
    }

    /// Passes the next line if it is a bare int and has an ending.
    #[inline(always)]
    fn next_int(&mut self) -> Option<Word> {
        let (value, len) = leading_int(self.rest.as_bytes())?;
        matches!(self.rest.as_bytes().get(len)?, b'\n' | b'\r').then(|| self.pass(len))?;
        Some(value)
    }

    /// Passes a line of `len` bytes and its ending.
    #[inline]
    fn pass(&mut self, len: usize) {
        let ending = match self.rest.as_bytes()[len..] {
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
        self.rest = &self.rest[len + ending..];
        self.number += 1;
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = (u32, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let rest = Some(self.rest).filter(|rest| !rest.is_empty())?;
        let len = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        self.pass(len);
        Some((self.number, &rest[..len]))
    }
}
