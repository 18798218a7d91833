//! What is given for an input, before anything is known of the program.

use super::edges::{self, Graph};
use super::table::{Cell, Table};
use super::{Fields, Format, input_name, read_bytes, unpack};
use crate::ir::{Type, Word};
use crate::source::Diagnostic;
use std::borrow::Cow;
use std::path::Path;

/// Room for `MAX_VALUES` values of 15 digits.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Contents(Given);

#[derive(Clone, Debug)]
enum Given {
    File { name: String, format: Format, bytes: Vec<u8> },
    Values(Table),
}

impl Contents {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::of_file(path, read_bytes(path, MAX_FILE_BYTES)?)
    }

    /// As if a file at `path` held these bytes.
    pub fn of_file(path: &Path, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let name = input_name(path);
        let bytes = unpack(&name, bytes, MAX_FILE_BYTES)?;
        let format = Format::of_input(path, &bytes);
        Ok(Self(Given::File { name, format, bytes }))
    }

    /// Rows of `width` words.
    pub fn of_words(name: &str, width: usize, words: impl Iterator<Item = (Word, Type)>) -> Self {
        let mut table = Table::named(name);
        table.width = width.max(1);
        for (word, ty) in words {
            table.push(match ty {
                Type::Float => Cell::Float(f64::from_bits(word as u64)),
                _ => Cell::Int(word),
            });
        }
        // A short last row is then refused like any other missing value.
        while !table.len().is_multiple_of(table.width) {
            table.push(Cell::Text(""));
        }
        Self(Given::Values(table))
    }

    /// As an edge file.
    pub fn graph(&self) -> Result<Graph, Diagnostic> {
        match &self.0 {
            Given::File { name, format, bytes } => edges::read(name, *format, bytes),
            Given::Values(table) => edges::of_table(table),
        }
    }

    /// The fields' names tell a header from a title, and pick an array out of an archive.
    pub fn table(&self, fields: &Fields) -> Result<Cow<'_, Table>, Diagnostic> {
        match &self.0 {
            Given::Values(table) => Ok(Cow::Borrowed(table)),
            Given::File { name, format, bytes } => {
                let mut table = Table::named(name);
                format.read(&mut table, bytes, fields)?;
                Ok(Cow::Owned(table))
            }
        }
    }
}
