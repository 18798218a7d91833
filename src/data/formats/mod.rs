//! The file formats, each with its reader and its writer.

pub(super) mod image;
mod json;
mod matrix_market;
mod npy;
mod text;

use super::decode;
use super::table::Table;
#[cfg(feature = "cli")]
use super::{OutputFile, written};
use crate::ir::{Column, Rows};
use crate::source::Diagnostic;
use std::io::{self, Write};
use std::path::Path;

/// The fields of a matrix's entry.
pub(super) const ENTRY_FIELDS: [&str; 3] = ["row", "col", "value"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Tsv,
    Json,
    Npy,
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
}

impl Format {
    /// By extension; any other is text.
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Self::Csv,
            Some("tsv" | "tab") => Self::Tsv,
            Some("json") => Self::Json,
            Some("npy") => Self::Npy,
            Some("mtx") => Self::MatrixMarket,
            Some("png") => Self::Png,
            _ => Self::Text,
        }
    }

    /// A pipe has no extension, and a Matrix Market file read as text would seem to make sense.
    pub(super) fn of_input(path: &Path, bytes: &[u8]) -> Self {
        match Self::of(path) {
            Self::Text if bytes.starts_with(b"%%MatrixMarket") => Self::MatrixMarket,
            Self::Text if bytes.starts_with(npy::MAGIC) => Self::Npy,
            Self::Text if bytes.starts_with(b"\x89PNG") => Self::Png,
            Self::Text if json::is_whole_document(bytes) => Self::Json,
            format => format,
        }
    }

    pub(super) fn read(self, table: &mut Table, bytes: &[u8]) -> Result<(), Diagnostic> {
        match self {
            Self::Text | Self::Csv | Self::Tsv => text::read(table, &decode(bytes)),
            Self::Json => json::read(table, &decode(bytes)),
            Self::MatrixMarket => matrix_market::read(table, &decode(bytes)),
            Self::Npy => npy::read(table, bytes),
            Self::Png => image::read(table, bytes),
        }
    }

    /// Writes the sheet to `file`, and leaves the commit to the caller.
    #[cfg(feature = "cli")]
    pub fn write(self, sheet: Sheet, file: &mut OutputFile) -> Result<(), Diagnostic> {
        let result = match self {
            Self::Text => text::write(sheet, b' ', file),
            Self::Csv => text::write(sheet, b',', file),
            Self::Tsv => text::write(sheet, b'\t', file),
            Self::Json => json::write(sheet, file),
            Self::MatrixMarket => matrix_market::write(sheet, file),
            Self::Npy => npy::write(sheet, file),
            Self::Png => {
                let png = image::encode(sheet).map_err(|mut diagnostic| {
                    diagnostic.message =
                        format!("cannot write {}: {}", file.name(), diagnostic.message);
                    diagnostic
                })?;
                file.write_all(&png)
            }
        };
        written(file.name(), result)
    }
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
struct Lines<'a> {
    rest: &'a str,
    number: u32,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text, number: 0 }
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
